"""Refines a group of lines jointly, by Newton's method in a trust region, with all other lines held still."""

import cmath
import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import copy_row
from tracker.core.solver.assess import assess, nearest_member
from tracker.core.solver.cholesky import factorise, solve
from tracker.core.solver.extent import height, is_trend, most_height
from tracker.core.solver.gram import gauss_newton, in_basis, list_parameters, top_degree
from tracker.core.solver.model import (
    Fit,
    fold,
    is_confined,
    is_hurried,
    is_steady,
    polynomial,
)
from tracker.core.solver.waves import add_wave, make_wave, measure, project
from tracker.core.tuning import (
    DAMPING_AIM,
    DAMPING_RISE,
    DAMPING_TRIES,
    DEGENERATE,
    GOOD_STEP,
    HURRIED_STEPS,
    INDEFINITE_DAMPING,
    INDEFINITE_RISE,
    INEXACT_GAIN,
    LEAST_DAMPING,
    LEAST_NOISE,
    LEAST_PIVOT,
    LEAST_RADIUS,
    LEAST_SPACING,
    MOST_BEND,
    MOST_CANCELLATION,
    MOST_OVERSHOOT,
    MOST_STEPS,
    NEAR_BINS,
    NEAR_LIMIT,
    PARTING,
    RADIUS_SHRINK,
    RSS_ROUNDING,
    SETTLED_SLACK,
    STALE_AMPLITUDE,
    STEP_WORK,
    TINY,
    TRUST_RADIUS,
    TWIN_BINS,
)

_BEAT = 0.82
"""pi^2 / 12. Lines a and b, d bins apart, have a mean power of about |a + b|^2 + (pi d)^2 |a - b|^2 / 12."""
_SECOND_ORDER = 0.1
"""A step s leaves out (s u)^2 / 2, of mean square s^4 / 20. This is twice that."""
_PIVOT_POWER = 1.5
"""The least pivot falls as this power of the leeway."""
_FACTOR_OVERHEAD, _PRODUCTS_PER_PASS = 50, 40_000
"""Factoring for p parameters takes about p^2 (p + 50) / 40,000 passes."""


@kernel
def near_noise(fit: Fit, floor: float) -> float:
    """The floor, or the mean of what is left in the neighbourhood being searched if that is more."""
    if fit.far_rss == np.inf:
        return floor
    return max(min(floor, fit.rss / fit.window.n), (fit.rss - fit.far_rss) / (2.0 * NEAR_BINS))


@kernel
def tolerance(fit: Fit, floor: float) -> float:
    """The least gain worth a step, for lines on this floor, or 0 if that is not known."""
    noise = fit.rss / fit.window.n
    if fit.local_noise and 0.0 < floor < np.inf:
        noise = near_noise(fit, floor)
    return fit.tolerance * (noise + LEAST_NOISE * fit.window.least_energy)


@kernel
def _lift_group(fit: Fit, size: int) -> None:
    """Make `base`, unless that is done. Many a group proves to need no step, and so no base."""
    window, base = fit.window, (fit.window.base_re, fit.window.base_im)
    for k in range(0 if window.lifted else size):
        line = fit.lines[window.members[k]]
        add_wave(window, base, base if k else (fit.re, fit.im), k, line.amp * line.placed)
        line.placed = True
    window.lifted = True


@kernel
def _subtract_group(fit: Fit, size: int, moved: bool) -> None:
    window, residual = fit.window, (fit.re, fit.im)
    for k in range(size):
        line = fit.lines[window.members[k]]
        if moved and top_degree(line):
            make_wave(window, line, k)
        add_wave(window, residual, residual if k else (window.base_re, window.base_im), k, -line.amp)
    measure(fit)
    window.work += size


@kernel
def _project(fit: Fit, size: int) -> bool:
    """Correlate the residual with each waveform. True if an amplitude is too far out to steer by."""
    window = fit.window
    stale = False
    for k in range(size):
        line = fit.lines[window.members[k]]
        project(fit, k, top_degree(line), window.projections[k])
        stale |= (
            norm(window.projections[k, 0]) > STALE_AMPLITUDE * (window.n * line.mass) ** 2 * norm(line.amp)
            and not line.nuisance
        )
    return stale


@kernel
def _build(fit: Fit, size: int, linear: bool) -> int:
    window = fit.window
    count = list_parameters(fit, size, linear)
    gauss_newton(fit, size, linear)
    for p in range(count):
        window.reach_scale[p] = fit.lines[window.members[window.owner[p]]].spread
        along = in_basis(window.projections[window.owner[p]], window.degree[p], 0)
        window.gradient[p] = (window.direction[p].conjugate() * along).real
    return count


@kernel
def _add_curvature(fit: Fit, size: int, count: int, sign: float) -> None:
    """Add the residual's share of the exact Hessian for steady lines, or take it out again."""
    window = fit.window
    for p in range(2 * size, count):
        k = window.owner[p]
        line = fit.lines[window.members[k]]
        if is_steady(line):
            window.hessian[2 * k, p] -= sign * window.projections[k, 1].imag
            window.hessian[2 * k + 1, p] += sign * window.projections[k, 1].real
            window.hessian[p, p] += sign * (line.amp.conjugate() * window.projections[k, 2]).real


@kernel
def _plan_step(fit: Fit, size: int, count: int, radius: float) -> tuple[float, float, bool]:
    """Find a step within `radius`. Return its promised gain, its length, and whether it was damped."""
    window = fit.window
    _add_curvature(fit, size, count, 1.0)
    least = damping = LEAST_DAMPING * tolerance(fit, window.group_floor)
    for attempt in range(DAMPING_TRIES):
        window.work += STEP_WORK + count * count * (count + _FACTOR_OVERHEAD) // _PRODUCTS_PER_PASS
        if factorise(window, count, 2 * size, damping):
            gain = solve(window, count)
            length = 0.0
            for p in range(2 * size, count):
                length = max(length, window.step[p] ** 2 * window.reach_scale[p])
            length = math.sqrt(length)
            if length <= radius:
                return gain, length, attempt > 0
            overshoot = min(length / radius - DAMPING_AIM, MOST_OVERSHOOT)
            damping = max(DAMPING_RISE * damping, 0.5 * gain / (length * length) * overshoot)
        elif attempt == 0:
            _add_curvature(fit, size, count, -1.0)
        else:
            damping = max(INDEFINITE_RISE * damping, INDEFINITE_DAMPING * least)
    return 0.0, 0.0, True


@kernel
def _linearisation_error(fit: Fit, size: int) -> float:
    """The energy that `step` will miss because it is linear, for lines that are well apart."""
    window, total, p = fit.window, 0.0, 2 * size
    for k in range(size):
        line = fit.lines[window.members[k]]
        bend = 0.0
        for _ in range(line.phase_degree + line.envelope_degree):
            bend, p = bend + window.step[p] ** 2, p + 1
        resize = window.step[2 * k] ** 2 + window.step[2 * k + 1] ** 2
        total += window.hessian[2 * k, 2 * k] * bend * (0.5 * resize + _SECOND_ORDER * bend * norm(line.amp))
    return total


@kernel
def _take_step(fit: Fit, size: int, count: int) -> None:
    """Move the members by `step`. A line confined to part of the window pivots about that part."""
    window, p = fit.window, 2 * size
    _lift_group(fit, size)
    for k in range(size):
        line = fit.lines[window.members[k]]
        planned = taken = 0.0j
        for term in range(line.phase_degree + line.envelope_degree if count > 2 * size else 0):
            m, step = window.degree[p], window.step[p]
            lever = polynomial(m, line.centre) if is_confined(line) else 0.0
            if term >= line.phase_degree:
                bend = min(max(line.terms[m].real + step, -MOST_BEND[m]), MOST_BEND[m])
                planned, taken = planned + lever * step, taken + lever * (bend - line.terms[m].real)
                line.terms[m] = complex(bend, line.terms[m].imag)
            else:
                planned, taken = planned + 1j * lever * step, taken + 1j * lever * step
                if m > 1:
                    line.terms[m] += 1j * step
                else:
                    line.freq += step / np.pi
            p += 1
        line.amp += complex(window.step[2 * k], window.step[2 * k + 1]) + planned * line.amp
        if is_confined(line):
            line.amp *= cmath.exp(-taken)
    _subtract_group(fit, size, count > 2 * size)


@kernel
def _solve_amplitudes(fit: Fit, size: int) -> None:
    """Make the amplitudes the best for the present waveforms, from fresh projections."""
    count = _build(fit, size, True)
    factorise(fit.window, count, count, 0.0)
    gain, rss = solve(fit.window, count), fit.rss
    _take_step(fit, size, count)
    if fit.rss > rss + RSS_ROUNDING * gain:
        # The matrix left out too much: go back to the lowest point on the way.
        back = gain / (fit.rss - rss + 2.0 * gain) - 1.0
        for p in range(count):
            fit.window.step[p] *= back
        _take_step(fit, size, count)


@kernel
def _cancellation(fit: Fit, size: int) -> float:
    """Above 1, lines have fallen together into huge amplitudes that cancel, to mimic a ramp."""
    window, worst = fit.window, 0.0
    for k in range(size):
        line = fit.lines[window.members[k]]
        if not line.nuisance and line.segments == 0:
            if not is_trend(window, line):
                worst = max(worst, (height(window, line) / most_height(window, line)) ** 2)
            for other in range(k):
                twin = fit.lines[window.members[other]]
                apart = abs(line.freq - twin.freq)
                if apart < TWIN_BINS:
                    together = norm(line.amp + twin.amp) + _BEAT * apart * apart * norm(line.amp - twin.amp)
                    worst = max(
                        worst, (norm(line.amp) + norm(twin.amp)) / (MOST_CANCELLATION * together + TINY)
                    )
    return worst / fit.leeway


@kernel
def _separate_pairs(fit: Fit, size: int) -> bool:
    """Start no two lines so close that only huge amplitudes could tell them apart. True if any moves."""
    window, least, moved = fit.window, LEAST_SPACING / np.sqrt(fit.leeway), False
    for k in range(size):
        line = fit.lines[window.members[k]]
        for other in range(size if line.phase_degree and line.segments == 0 else 0):
            twin = fit.lines[window.members[other]]
            if other != k and twin.segments == 0 and abs(line.freq - twin.freq) < least:
                line.freq = twin.freq + (PARTING if line.freq >= twin.freq else -PARTING) * least
                make_wave(window, line, k)
                moved = True
                if not twin.nuisance:
                    line.amp = twin.amp = 0.5 * (line.amp + twin.amp)
    return moved


@kernel
def refine(fit: Fit, size: int) -> None:
    """Bring the first `size` of `window.members` to the nearest minimum of the sum of squares."""
    window = fit.window
    window.lifted = False
    window.group_floor, window.least_pivot = np.inf, LEAST_PIVOT / fit.leeway**_PIVOT_POWER
    all_placed, exact, crowded = True, not fit.weighted, False
    for k in range(size):
        line = fit.lines[window.members[k]]
        make_wave(window, line, k)
        all_placed &= line.placed
        window.group_floor = min(window.group_floor, line.floor if line.floor > 0.0 else np.inf)
        exact &= is_steady(line)
        crowded |= nearest_member(fit, size, k) < 2.0
    if not all_placed or crowded:
        _lift_group(fit, size)
    if (crowded and _separate_pairs(fit, size)) or not all_placed:
        _subtract_group(fit, size, False)
    if crowded and fit.rss > 2.0 * window.energy:  # amplitudes that were meant to cancel no longer do
        for k in range(size):
            fit.lines[window.members[k]].amp = 0.0
        _subtract_group(fit, size, False)

    radius, left, factored = TRUST_RADIUS, np.inf, False
    for attempt in range(HURRIED_STEPS if is_hurried(window) else MOST_STEPS):
        if (_project(fit, size) or crowded) and attempt == 0:
            _solve_amplitudes(fit, size)
            _project(fit, size)
        count = _build(fit, size, False)
        gain, length, damped = _plan_step(fit, size, count, radius)
        factored = not damped and not crowded
        left = gain
        if gain < tolerance(fit, window.group_floor):
            break
        rss, allowed = fit.rss, max(1.0, _cancellation(fit, size)) if crowded else np.inf
        for k in range(size):
            copy_row(window.before[k], fit.lines[window.members[k]])
        left = (
            np.inf
            if damped or crowded
            else _linearisation_error(fit, size) + (0.0 if exact else INEXACT_GAIN * gain)
        )
        _take_step(fit, size, count)
        if rss - fit.rss < GOOD_STEP * gain:
            # Close lines lie in a curved valley, whose floor the amplitudes must find again.
            _project(fit, size)
            _solve_amplitudes(fit, size)
            factored, left = False, np.inf
        if fit.rss < rss and (allowed == np.inf or _cancellation(fit, size) <= allowed):
            left = min(left, rss - fit.rss)
            radius = min(TRUST_RADIUS, max(radius, 2.0 * length))
            if left < tolerance(fit, window.group_floor):
                break
        else:
            for k in range(size):
                copy_row(fit.lines[window.members[k]], window.before[k])
            _subtract_group(fit, size, True)
            radius, left = RADIUS_SHRINK * length, gain
            if radius < LEAST_RADIUS or (allowed < np.inf and _cancellation(fit, size) > NEAR_LIMIT):
                left = 0.0
                break
    assess(fit, size, factored, LEAST_DAMPING * tolerance(fit, window.group_floor))
    degenerate = crowded and _cancellation(fit, size) * fit.leeway > DEGENERATE
    for k in range(size):
        line = fit.lines[window.members[k]]
        line.slack = min(left, SETTLED_SLACK * tolerance(fit, window.group_floor))
        line.unconverged = degenerate or left * fit.tolerance > 0.5 * tolerance(fit, window.group_floor)
        fold(window, line)
