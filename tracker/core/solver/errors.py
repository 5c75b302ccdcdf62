"""Error bars on the amplitude, phase and decay of settled lines: the Cramer-Rao bound at their floor.

The logarithm of a line is a polynomial in time, whose real part is its level and imaginary part its phase.
Alone, each part is known like any polynomial fitted to weighted points, which takes a few multiplications.
Only a line that its neighbours disturb needs the Fisher matrix.
"""

import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.solver.cholesky import factorise, forward
from tracker.core.solver.extent import energy_alone, middle_time, start_time
from tracker.core.solver.gram import decay_width, gauss_newton, list_parameters, top_degree
from tracker.core.solver.model import LEGENDRE, Fit, Line, distance, is_confined, polynomial
from tracker.core.solver.waves import make_wave
from tracker.core.tuning import DISTURBED, ERROR_BINS, ERROR_GROUP, ERROR_WIDTHS, RIDGE, TINY

LEVEL, PHASE, START, DECAY = range(4)
"""In a line's `errors`, the variances of: ln amplitude and phase as reported, ln amplitude at its start,
and the real part of `terms[1]`."""


@kernel
def _value_variance(line: Line, degree: int, u: float, mean_var: float, slope_var: float) -> float:
    """Of a fitted polynomial's value at u. Beyond the slope, the line is taken as even over its spread."""
    total = mean_var + (slope_var * (u - line.centre) ** 2 if degree else 0.0)
    if degree > 1:
        t = (u - line.centre) / math.sqrt(line.spread)
        before, legendre = 1.0, t
        for m in range(2, degree + 1):
            before, legendre = legendre, ((2 * m - 1) * t * legendre - (m - 1) * before) / m
            total += (2 * m + 1) * legendre * legendre * mean_var
    return total


@kernel
def _own_share(line: Line) -> float:
    """The share of its energy that tells its amplitude: stretches with levels of their own tell nothing."""
    own = total = 0.0
    for i in range(line.segments):
        part = (line.edge[i + 1] - line.edge[i]) * norm(line.level[i])
        own, total = own + (part if norm(line.level[i] - 1.0) < RIDGE else 0.0), total + part
    return own / total if own else 1.0


@kernel
def _bound_alone(fit: Fit, line: Line) -> bool:
    """Set `errors` from what the solver left on the line. False if that may understate them."""
    window, sums = fit.window, fit.window.power_sums[int(fit.tapered)]
    mean_var = 0.5 * line.floor / (line.energy * _own_share(line) + TINY)
    slope_var = np.pi**2 * line.freq_var * line.floor * (window.taper_spread if fit.tapered else 1.0)
    line.errors[PHASE] = _value_variance(line, line.phase_degree, 0.0, mean_var, slope_var)
    line.errors[LEVEL], line.errors[START], line.errors[DECAY] = mean_var, mean_var, slope_var
    if line.envelope_degree:
        degree = line.envelope_degree
        line.errors[LEVEL] = _value_variance(line, degree, middle_time(window, line), mean_var, slope_var)
        line.errors[START] = _value_variance(line, degree, start_time(window, line), mean_var, slope_var)
    # A neighbour blurs the frequency before it does the amplitude, and the solver has allowed for it there.
    lever = LEGENDRE[2] * line.spread * sums[0] if line.envelope_degree or line.segments else sums[2]
    blur = 2.0 * np.pi**2 * line.freq_var * energy_alone(window, line) * fit.kept * lever / window.n
    return not (blur > DISTURBED or (top_degree(line) > 1 and is_confined(line)))


@kernel
def _factor_group(fit: Fit, first: int) -> tuple[int, int]:
    """Factor the Fisher matrix of a line and those that overlap it. Return their number and parameters'."""
    window, members = fit.window, fit.window.members
    members[0], size, done = first, 1, 0
    while done < size:
        line = fit.lines[members[done]]
        make_wave(window, line, done)
        done += 1
        for k in range(fit.count):
            reach = ERROR_BINS + ERROR_WIDTHS * (decay_width(line) + decay_width(fit.lines[k]))
            if (
                size < min(ERROR_GROUP, len(members))
                and distance(window, line.freq, fit.lines[k].freq) < reach
            ):
                members[size], place = k, 0
                while members[place] != k:
                    place += 1
                size += place == size
    count = list_parameters(fit, size, False)
    gauss_newton(fit, size, False)
    window.least_pivot = RIDGE
    return size, count if factorise(window, count, 2 * size, 0.0) else 0


@kernel
def _bound_in_group(fit: Fit, k: int, count: int, which: int, u: float) -> None:
    """Set one of member k's errors from the factor: that of a value at u, or of the decay."""
    window, slopes = fit.window, fit.window.probe[:count]
    line = fit.lines[window.members[k]]
    along = (line.amp * (1j if which == PHASE else 1.0 + 0.0j)).conjugate() / norm(line.amp)
    for p in range(2 * k, count):
        m, slopes[p] = window.degree[p], 0.0
        if window.owner[p] == k:
            shape = 1.0 * (m == 1) if which == DECAY else polynomial(m, u) if m else 1.0
            slopes[p] = shape * (window.direction[p] * along).real
    noise = 0.5 * line.floor / (fit.kept * _own_share(line))
    line.errors[which] = noise * forward(window, slopes, 2 * k, count)


@kernel
def bound_errors(fit: Fit) -> None:
    """Set the `errors` of every line of a settled and weighed fit."""
    window, disturbed = fit.window, fit.window.gap
    for k in range(fit.count):
        line = fit.lines[k]
        disturbed[k] = not (_bound_alone(fit, line) or line.nuisance or line.amp == 0.0)
    for first in range(fit.count):
        size, count = _factor_group(fit, first) if disturbed[first] else (0, 0)
        for k in range(size):
            line = fit.lines[window.members[k]]
            if count and not (line.nuisance or line.amp == 0.0):
                _bound_in_group(fit, k, count, LEVEL, middle_time(window, line))
                _bound_in_group(fit, k, count, PHASE, 0.0)
                if line.envelope_degree:
                    _bound_in_group(fit, k, count, START, start_time(window, line))
                    _bound_in_group(fit, k, count, DECAY, 0.0)
            disturbed[window.members[k]] = False
