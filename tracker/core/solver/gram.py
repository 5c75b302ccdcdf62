"""Inner products between the waveforms of a group, and the Gauss-Newton matrix made of them.

Every derivative of a tone is a complex `direction` times P_m(u) times its waveform, so all entries follow from
the sums of u^m conj(wave_k) wave_l. The gradient is always exact; this matrix only steers the step, so it may
leave out couplings that are weak and dear to compute.
"""

import numpy as np

from tracker.core.compile import kernel
from tracker.core.solver.model import LEGENDRE, Fit, Tone, Window, drift, is_steady, offset_between
from tracker.core.solver.waves import moments
from tracker.core.state import Complexes

_COUPLED_BINS = 6.0
_SERIES_BELOW = 0.05


@kernel
def _dirichlet(window: Window, spacing: float, whole: complex, part: complex, out: Complexes) -> None:
    """Sums of u^m exp(j pi spacing u), m = 0, 1, 2, given exp(j pi spacing) and exp(j pi spacing / n)."""
    n = window.n
    wrapped = offset_between(window, spacing, 0.0)
    x = np.pi * wrapped
    if abs(x) < _SERIES_BELOW:
        sums = window.power_sums[0]
        sign = -1.0 if int(np.rint((spacing - wrapped) / n)) * (n - 1) % 2 else 1.0
        value = sign * (
            sums[0] - x * x * (sums[2] / 2.0 - x * x * (sums[4] / 24.0 - x * x * sums[6] / 720.0))
        )
        slope = -sign * x * (sums[2] - x * x * (sums[4] / 6.0 - x * x * sums[6] / 120.0))
        bend = -sign * (sums[2] - x * x * (sums[4] / 2.0 - x * x * sums[6] / 24.0))
    else:
        cosecant = 1.0 / part.imag
        cotangent = part.real * cosecant / n
        value = whole.imag * cosecant
        slope = whole.real * cosecant - value * cotangent
        bend = -value * (1.0 - 1.0 / (n * n)) - 2.0 * cotangent * slope
    out[0], out[1], out[2] = value, complex(0.0, -slope), -bend


@kernel
def top_degree(tone: Tone) -> int:
    return max(tone.phase_degree, tone.envelope_degree)


@kernel
def half_width(tone: Tone) -> float:
    """How many bins to either side, beyond a steady tone's lobe, this one spreads."""
    bend = (
        abs(tone.terms[1].real) + abs(tone.terms[2].real) + abs(tone.terms[3].imag) + abs(tone.terms[4].imag)
    )
    return 0.5 * abs(drift(tone)) + 0.5 * bend + 0.5 * tone.segments


@kernel
def products(fit: Fit, k: int, other: int, mirror: bool) -> None:
    """Fill a row of `gram` with sums of u^m conj(wave_k) wave_other; or wave_k wave_other, for the mirror."""
    window = fit.window
    first, second = fit.tones[window.members[k]], fit.tones[window.members[other]]
    out = window.gram[int(mirror)]
    top = top_degree(first) + top_degree(second)
    spacing = second.freq + first.freq if mirror else second.freq - first.freq
    if k == other and not mirror and first.envelope_degree == 0 and first.segments == 0:
        for m in range(top + 1):
            out[m] = window.power_sums[int(fit.tapered), m]
    elif is_steady(first) and is_steady(second) and not fit.tapered:
        whole, part = window.phasors[k, 0], window.phasors[k, 1]
        if not mirror:
            whole, part = whole.conjugate(), part.conjugate()
        _dirichlet(window, spacing, whole * window.phasors[other, 0], part * window.phasors[other, 1], out)
    elif abs(offset_between(window, spacing, 0.0)) < _COUPLED_BINS + half_width(first) + half_width(second):
        moments(fit, window.wave_re[other], window.wave_im[other], k, -1.0 if mirror else 1.0, top, out)
    else:
        for m in range(top + 1):
            out[m] = 0.0


@kernel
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
    """Number the free parameters: two for each amplitude first, then each tone's others. Return how many."""
    window = fit.window
    count = 2 * size
    for k in range(size):
        tone = fit.tones[window.members[k]]
        window.direction[2 * k], window.direction[2 * k + 1] = 1.0, 1j
        for p in range(2 * k, 2 * k + 2):
            window.owner[p], window.degree[p] = k, 0
        for term in range(0 if linear else tone.phase_degree + tone.envelope_degree):
            in_phase = term < tone.phase_degree
            window.owner[count] = k
            window.degree[count] = term + 1 if in_phase else term + 1 - tone.phase_degree
            window.direction[count] = 1j * tone.amp if in_phase else tone.amp
            count += 1
    return count


@kernel
def own_parameters(fit: Fit, k: int, linear: bool) -> int:
    """How many parameters member k has besides its amplitude."""
    tone = fit.tones[fit.window.members[k]]
    return 0 if linear else tone.phase_degree + tone.envelope_degree


@kernel
def gauss_newton(fit: Fit, size: int, linear: bool) -> None:
    """Fill the lower triangle of `hessian`, for the parameters as listed."""
    window = fit.window
    hessian, degree, direction = window.hessian, window.degree, window.direction
    direct, mirrored, real = window.gram[0], window.gram[1], window.real
    start_k = 2 * size
    for k in range(size):
        own_k = own_parameters(fit, k, linear)
        start_other = 2 * size
        for other in range(k + 1):
            own_other = own_parameters(fit, other, linear)
            products(fit, k, other, False)
            if real:
                products(fit, k, other, True)
            for i in range(-2, own_k):
                p = 2 * k + 2 + i if i < 0 else start_k + i
                for j in range(-2, i + 1 if other == k else own_other):
                    q = 2 * other + 2 + j if j < 0 else start_other + j
                    entry = direction[p].conjugate() * in_basis(direct, degree[p], degree[q])
                    if real:
                        entry = 0.5 * (entry + direction[p] * in_basis(mirrored, degree[p], degree[q]))
                    hessian[max(p, q), min(p, q)] = (entry * direction[q]).real
            start_other += own_other
        start_k += own_k
