"""Steps all the lone steady lines of a fit at once, at a cost that hardly grows with their number.

Such lines barely couple, and each one's Gauss-Newton matrix is diagonal. They are read off one spectrum of
the residual, and their changes are taken out of it with one more.
"""

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.solver.assess import assess_alone
from tracker.core.solver.model import Fit, Line, Window, distance, fold, is_steady
from tracker.core.solver.nufft import interpolate, spread, subtract_spread, take_spectrum
from tracker.core.solver.waves import measure
from tracker.core.tuning import (
    FFT_WORK,
    GRID_RANGE,
    ISOLATED_BINS,
    JOINED_BINS,
    LEAST_TOGETHER,
    LONE_ERROR,
    STALE_AMPLITUDE,
)


@kernel
def least_together(window: Window) -> int:
    """A pass over real samples takes half as long."""
    return LEAST_TOGETHER * (1 + window.real)


@kernel
def suits_grid(fit: Fit, line: Line) -> bool:
    """Whether it is steady, and faint enough for the grid's error to stay under the noise."""
    return is_steady(line) and 0.0 < norm(line.amp) * fit.window.n < GRID_RANGE * line.floor


@kernel
def place_together(fit: Fit) -> None:
    """Place the lifted lines that suit the grid, if there are enough. `rss` is left stale."""
    window, count = fit.window, 0
    for k in range(fit.count):
        count += not fit.lines[k].placed and suits_grid(fit, fit.lines[k])
    if count < least_together(window):
        return
    for k in range(fit.count):
        line = fit.lines[k]
        if not line.placed and suits_grid(fit, line):
            spread(window.nufft, line.freq, line.amp)
            line.placed = True
    subtract_spread(window.nufft, fit.re, fit.im, window.real)
    window.work += FFT_WORK


@kernel
def is_lone(fit: Fit, freq: float, within: float) -> bool:
    """Whether no other line, as noted in the window's lists, reaches so near to the one at a frequency."""
    window, freqs, reaches, near = fit.window, fit.window.freqs, fit.window.reaches, 0
    for k in range(fit.count):
        near += distance(window, freqs[k], freq) < within + reaches[k]
    return near == 1


@kernel
def _step(fit: Fit, line: Line) -> float:
    """Step one line, and spread its change. Return the gain, or NaN if it is too far out for one step."""
    window, sums = fit.window, fit.window.power_sums[int(fit.tapered)]
    found, share = window.projections[0], 0.5 if window.real else 1.0
    interpolate(window.nufft, line.freq, found)
    power = norm(line.amp)
    resize = found[0] / (share * sums[0])
    turn = (line.amp.conjugate() * found[1]).imag / (share * sums[2] * power)
    gain = share * (sums[0] * norm(resize) + sums[2] * power * turn * turn)
    if not gain < STALE_AMPLITUDE * share * sums[0] * power:
        return np.nan
    spread(window.nufft, line.freq, -line.amp)
    line.amp, line.freq = line.amp + resize, line.freq + turn / np.pi
    spread(window.nufft, line.freq, line.amp)
    assess_alone(fit, line, 0)
    line.slack, line.unconverged = LONE_ERROR * gain * (gain + line.floor) / line.energy, False
    fold(window, line)
    return gain


@kernel
def step_together(fit: Fit) -> bool:
    """Step the lone lines that have slack, if there are enough. Leave each line's gain in `gap`, or NaN.

    Every line is placed, and noted in the window's lists.
    """
    window, gains, count = fit.window, fit.window.gap, 0
    for k in range(fit.count):
        line = fit.lines[k]
        is_loose = window.slacks[k] * window.strictness[k] > 1.0 and line.phase_degree == 1
        is_mirrored = window.real and distance(window, line.freq, -line.freq) < ISOLATED_BINS
        is_due = is_loose and not is_mirrored and suits_grid(fit, line)
        is_due = is_due and is_lone(fit, line.freq, JOINED_BINS)
        gains[k], count = 0.0 if is_due else np.nan, count + is_due
    if count < least_together(window):
        return False
    take_spectrum(
        window.nufft, fit.re, fit.im, fit.weight[: window.n * fit.weighted], fit.rss + window.least_energy
    )
    for k in range(fit.count):
        if gains[k] == 0.0:
            gains[k] = _step(fit, fit.lines[k])
    subtract_spread(window.nufft, fit.re, fit.im, window.real)
    measure(fit)
    window.work += 2 * FFT_WORK
    return True
