"""Inner products between the waveforms of a group, and the Gauss-Newton matrix made of them.

Every derivative of a line is a complex `direction` times P_m(u) times its waveform, so all entries follow
from the sums of u^m conj(wave_k) wave_l. The gradient is always exact; this matrix only steers the step, so
it may leave out couplings that are weak and dear to compute.
"""

import cmath
import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Complexes
from tracker.core.solver.model import LEGENDRE, Fit, Line, Window, drift, is_steady, offset_between
from tracker.core.solver.quadrature import TABLE_STEPS
from tracker.core.solver.waves import PART_SEED, WHOLE_SEED, products, seed, shaped_wave, spell_out
from tracker.core.tuning import COUPLED_BINS, TINY, WEAK_COUPLING

_NODE_BINS = 28.0
"""A beat of d bins is a polynomial of degree a little over pi d, and the nodes must leave room for u^8."""
_SERIES_BELOW, _SERIES_DEGREE = 0.03, 6
"""Under this spacing, in bins, the closed form loses its digits. The table has powers of u to 2 + 6."""


@inlined
def _dirichlet(window: Window, whole: complex, part: complex, out: Complexes) -> None:
    """Sums of u^m exp(j pi spacing u), m = 0, 1, 2, given exp(j pi spacing) and exp(j pi spacing / n)."""
    n, cosecant = window.n, 1.0 / part.imag
    cotangent = part.real * cosecant / n
    value = whole.imag * cosecant
    slope = whole.real * cosecant - value * cotangent
    out[0], out[1], out[2] = (
        value,
        complex(0.0, -slope),
        value * (1.0 - 1.0 / (n * n)) + 2.0 * cotangent * slope,
    )


@kernel
def _mode_sums(window: Window, rate: complex, out: Complexes) -> None:
    """The same sums of u^m exp(rate u), for a rate that has a real part too."""
    n, cosecant = window.n, 1.0 / cmath.sinh(rate * window.per_n)
    cotangent = cmath.cosh(rate * window.per_n) * cosecant * window.per_n
    out[0] = cmath.sinh(rate) * cosecant
    out[1] = cmath.cosh(rate) * cosecant - out[0] * cotangent
    out[2] = out[0] * (1.0 - 1.0 / (n * n)) - 2.0 * cotangent * out[1]


@kernel
def _tabulated(window: Window, spacing: float, tapered: bool, out: Complexes) -> None:
    """The same sums by Taylor's series from a table: under the taper, or near a spacing of 0."""
    wrapped = offset_between(window, spacing, 0.0)
    row = int(np.rint(abs(wrapped) * TABLE_STEPS))
    if row >= len(window.taper_table):
        out[0] = out[1] = out[2] = 0.0
        return
    sign = -1.0 if int(np.rint((spacing - wrapped) / window.n)) * (window.n - 1) % 2 else 1.0
    step = np.pi * (abs(wrapped) - row / TABLE_STEPS)
    table, sums, n = window.taper_table[row], window.power_sums[int(tapered)], window.n
    for m in range(3):
        total = 0.0j
        for k in range(_SERIES_DEGREE, -1, -1):
            term, share = table[m + k] if row else sums[m + k], step * (1.0 / (k + 1))
            total = complex(term.real - share * total.imag, term.imag + share * total.real)
        total *= n if row else 1.0
        out[m] = sign * (total if wrapped > 0.0 else total.conjugate())


@kernel
def top_degree(line: Line) -> int:
    return max(line.phase_degree, line.envelope_degree)


@kernel
def decay_width(line: Line) -> float:
    """The half width at half power, in bins, of the Lorentzian that its decay makes."""
    return abs(line.terms[1].real) / np.pi


@kernel
def half_width(line: Line) -> float:
    """How many bins to either side, beyond a steady line's lobe, this one spreads."""
    bend = abs(line.terms[2].real) + abs(line.terms[3].imag) + abs(line.terms[4].imag)
    confined = (1.0 / math.sqrt(line.spread) - 1.0) / np.pi if line.segments else 0.0
    return max(decay_width(line), confined) + 0.5 * (abs(drift(line)) + bend + line.segments)


@inlined
def _coupled_within(first: Line, second: Line) -> float:
    """Two Lorentzians d apart have a correlation of 2 sqrt(w1 w2) / d, so decays reach far."""
    lobes = COUPLED_BINS + half_width(first) + half_width(second)
    return lobes + 2.0 * math.sqrt(decay_width(first) * decay_width(second)) / WEAK_COUPLING


@inlined
def _has_nodes(fit: Fit) -> bool:
    """Whether sums over the samples may be taken at the nodes, which know of no weight but the taper."""
    return fit.window.nodes.size > 0 and fit.blanked + fit.window.missing == 0


@kernel
def _sample_at_nodes(fit: Fit, k: int) -> None:
    window = fit.window
    if not window.at_nodes[k]:
        shaped_wave(
            window.node_re[k], window.node_im[k], window.nodes[int(fit.tapered)], fit.lines[window.members[k]]
        )
    window.at_nodes[k] = True


@kernel
def _gated_powers(window: Window, line: Line, top: int, out: Complexes) -> None:
    """Sums of u^m |gate|^2: the integrals, less what the lower powers add to them within each sample."""
    for m in range(top + 1):
        out[m] = 0.0
    for i in range(line.segments):
        start, stop = 2.0 * line.edge[i] / window.n - 1.0, 2.0 * line.edge[i + 1] / window.n - 1.0
        low = high = 0.5 * window.n * norm(line.level[i])
        for m in range(top + 1):
            low, high = low * start, high * stop
            out[m] += (high - low) / (m + 1)
    for m in range(2, top + 1):
        share = 1.0
        for k in range(2, m + 1, 2):
            share *= (m - k + 2) * (m - k + 1) / (k * (k + 1)) * window.per_n**2
            out[m] -= share * out[m - k]


@inlined
def _products(fit: Fit, k: int, other: int, mirror: bool) -> None:
    """Fill a row of `gram` with sums of u^m conj(wave_k) wave_other; or wave_k wave_other, for the mirror."""
    window = fit.window
    first, second = fit.lines[window.members[k]], fit.lines[window.members[other]]
    out = window.gram[int(mirror)]
    top = top_degree(first) + top_degree(second)
    spacing = second.freq + first.freq if mirror else second.freq - first.freq
    is_own_power = k == other and not mirror and first.envelope_degree == 0
    are_modes = max(top_degree(first), top_degree(second)) < 2 and first.segments + second.segments == 0
    if is_own_power and first.segments == 0:
        for m in range(top + 1):
            out[m] = window.power_sums[int(fit.tapered), m]
    elif is_own_power and not fit.weighted:
        _gated_powers(window, first, top, out)
    elif is_steady(first) and is_steady(second):
        if fit.tapered or abs(offset_between(window, spacing, 0.0)) < _SERIES_BELOW:
            _tabulated(window, spacing, fit.tapered, out)
            return
        whole, part = seed(window, k, WHOLE_SEED), seed(window, k, PART_SEED)
        if not mirror:
            whole, part = whole.conjugate(), part.conjugate()
        _dirichlet(
            window, whole * seed(window, other, WHOLE_SEED), part * seed(window, other, PART_SEED), out
        )
    elif are_modes and not fit.weighted and abs(offset_between(window, spacing, 0.0)) > COUPLED_BINS:
        _mode_sums(window, complex(first.terms[1].real + second.terms[1].real, np.pi * spacing), out)
    elif abs(offset_between(window, spacing, 0.0)) < _coupled_within(first, second):
        smooth = abs(spacing) + half_width(first) + half_width(second) < _NODE_BINS
        if smooth and _has_nodes(fit) and first.segments + second.segments == 0:
            nodes, weight = window.nodes[int(fit.tapered)], window.node_weights[int(fit.tapered)]
            _sample_at_nodes(fit, k)
            _sample_at_nodes(fit, other)
            products(window, window.node_re, window.node_im, nodes, weight, k, other, mirror, top)
        else:
            spell_out(window, k)
            spell_out(window, other)
            weight = fit.weight[: window.n if fit.weighted else 0]
            products(window, window.wave_re, window.wave_im, window.u, weight, k, other, mirror, top)
    else:
        for m in range(top + 1):
            out[m] = 0.0


@inlined
def in_basis(sums: Complexes, i: int, j: int) -> complex:
    """Turn sums of u^m x into the sum of P_i P_j x."""
    total = sums[i + j]
    if i >= 2 or j >= 2:
        total -= (LEGENDRE[i] + LEGENDRE[j]) * sums[i + j - 2]
        if i >= 2 and j >= 2:
            total += LEGENDRE[i] * LEGENDRE[j] * sums[i + j - 4]
    return total


@kernel
def list_parameters(fit: Fit, size: int, linear: bool) -> int:
    """Number the free parameters: two for each amplitude first, then each line's others. Return how many."""
    window = fit.window
    count = 2 * size
    for k in range(size):
        line = fit.lines[window.members[k]]
        window.direction[2 * k], window.direction[2 * k + 1] = 1.0, 1j
        for p in range(2 * k, 2 * k + 2):
            window.owner[p], window.degree[p] = k, 0
        for term in range(0 if linear else line.phase_degree + line.envelope_degree):
            in_phase = term < line.phase_degree
            window.owner[count] = k
            window.degree[count] = term + 1 if in_phase else term + 1 - line.phase_degree
            window.direction[count] = 1j * line.amp if in_phase else line.amp
            count += 1
    return count


@kernel
def own_parameters(fit: Fit, k: int, linear: bool) -> int:
    """How many parameters member k has besides its amplitude."""
    line = fit.lines[fit.window.members[k]]
    return 0 if linear else line.phase_degree + line.envelope_degree


@inlined
def _row(direct: Complexes, mirrored: Complexes, real: bool, direction: complex, i: int, j: int) -> complex:
    """The number whose product with the other parameter's direction has the entry as its real part."""
    entry = direction.conjugate() * in_basis(direct, i, j)
    return 0.5 * (entry + direction * in_basis(mirrored, i, j)) if real else entry


@inlined
def _note_extent(fit: Fit, line: Line, sums: Complexes) -> None:
    """Set where in the window a line lies, from the sums of u^m |wave|^2."""
    line.mass, line.centre, line.spread = 1.0, 0.0, 1.0
    if line.envelope_degree or line.segments:
        total = max(sums[0].real, TINY)
        line.mass, line.centre = total / fit.window.power_sums[int(fit.tapered), 0], sums[1].real / total
        line.spread = max((sums[2].real / total - line.centre**2) / LEGENDRE[2], 1.0 / fit.window.n**2)


@kernel
def gauss_newton(fit: Fit, size: int, linear: bool) -> None:
    """Fill the upper triangle of `hessian`, for the parameters as listed."""
    window = fit.window
    hessian, degree, direction = window.hessian, window.degree, window.direction
    direct, mirrored, real = window.gram[0], window.gram[1], window.real
    window.work += size * (size + 1) // 4
    start_k = 2 * size
    for k in range(size):
        own_k, window.at_nodes[k] = own_parameters(fit, k, linear), False
        start_other = 2 * size
        for other in range(k + 1):
            own_other = own_parameters(fit, other, linear)
            _products(fit, k, other, False)
            if real:
                _products(fit, k, other, True)
            if other == k:
                _note_extent(fit, fit.lines[window.members[k]], direct)
            for i in range(-2, own_k):
                p = 2 * k + 2 + i if i < 0 else start_k + i
                left, m = direction[p], degree[p]
                both = _row(direct, mirrored, real, left, m, 0)
                if p >= 2 * other:
                    hessian[2 * other, p] = both.real
                if p > 2 * other:
                    hessian[2 * other + 1, p] = -both.imag
                for q in range(start_other, start_other + (i + 1 if other == k else own_other)):
                    entry = _row(direct, mirrored, real, left, m, degree[q]) * direction[q]
                    hessian[min(p, q), max(p, q)] = entry.real
            start_other += own_other
        start_k += own_k
