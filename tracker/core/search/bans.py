"""Lines that are no tones at any price: they cannot be, or they only imitate how a stronger one changes."""

import cmath
import math

import numpy as np

from tracker.core.arithmetic import cis
from tracker.core.jit.compile import kernel
from tracker.core.solver.extent import is_too_high, is_trend
from tracker.core.solver.gram import decay_width, half_width
from tracker.core.solver.model import Fit, Line, Window, distance, is_steady, offset_between
from tracker.core.tuning import (
    CLUSTER_BINS,
    FAINT_TWIN,
    LEAST_SPACING,
    MOST_SWING,
    SAME_MODE,
    SHORTEST_BURST,
    STEEPEST_DECAY,
    TWIN_HEIGHT,
    WIDE_LINE,
)


@kernel
def is_impossible(window: Window, line: Line) -> bool:
    """Whether it is too short to have a frequency, or higher than the samples can hold."""
    too_short = line.spread * window.n**2 < SHORTEST_BURST**2 or abs(line.terms[1].real) >= STEEPEST_DECAY
    if line.segments and not line.envelope_degree:  # under the taper's edge, samples count for little
        too_short |= line.mass * window.n < SHORTEST_BURST
    return not line.nuisance and (too_short or (is_too_high(window, line) and not is_trend(window, line)))


@kernel
def _cancel(line: Line, twin: Line, apart: float) -> bool:
    """Whether steady twins stand far higher than their sum ever does."""
    most = abs(line.amp + twin.amp) + abs(line.amp - twin.amp) * math.sin(0.5 * np.pi * apart)
    return is_steady(line) and is_steady(twin) and abs(twin.amp) > TWIN_HEIGHT * most


@kernel
def _lobe_sum(fit: Fit, carrier: Line, u: float) -> tuple[complex, int]:
    """The sum at a time of the lines in a carrier's lobe, less its own turning; and how many there are."""
    total, count = 0.0j, 0
    for k in range(fit.count):
        line = fit.lines[k]
        offset = offset_between(fit.window, line.freq, carrier.freq)
        if abs(offset) < CLUSTER_BINS and not (line.nuisance or line.dissolved):
            total, count = total + line.amp * cis(0.5 * offset * u), count + 1
    return total, count


@kernel
def _is_modulated(fit: Fit, carrier: Line) -> bool:
    """Whether its lobe holds more than a pair, or a pair and a bend, whose sum is nearly one steady line."""
    middle, count = _lobe_sum(fit, carrier, 0.0)
    if count + (carrier.phase_degree > 2 or carrier.envelope_degree > 1) < 3:
        return False
    across = _lobe_sum(fit, carrier, 1.0)[0] * _lobe_sum(fit, carrier, -1.0)[0].conjugate()
    turns, swing = cmath.phase(across) / (4.0 * np.pi), 0.0
    for u in (-1.0, -0.5, 0.5, 1.0):
        swing = max(swing, abs(_lobe_sum(fit, carrier, u)[0] - middle * cis(turns * u)))
    return swing < MOST_SWING * abs(middle)


@kernel
def is_in_skirts(fit: Fit, freq: float, power: float, energy: float) -> bool:
    """Whether a wide peak lies under the Lorentzians of the changing lines that have more than `energy`.

    A real mode is no exact exponential, and further poles there would only trim it.
    """
    skirts = 0.0
    for k in range(fit.count):
        line = fit.lines[k]
        if line.energy > energy and not (is_steady(line) or line.dissolved):
            width, apart = half_width(line) + 1.0 / np.pi, distance(fit.window, freq, line.freq)
            skirts += line.energy * width / (np.pi * (width * width + apart * apart))
    return power < SAME_MODE * skirts


@kernel
def is_allowed(fit: Fit, k: int) -> bool:
    window, line = fit.window, fit.lines[k]
    for other in range(0 if line.nuisance else fit.count):
        stronger = fit.lines[other]
        if stronger.energy <= line.energy or stronger.nuisance or stronger.dissolved:
            continue
        apart = distance(window, line.freq, stronger.freq)
        widths = max(decay_width(line), decay_width(stronger)) if line.envelope_degree else 0.0
        coincide = apart < max(LEAST_SPACING, widths) and line.segments + stronger.segments == 0
        if coincide or (apart < CLUSTER_BINS and _is_modulated(fit, stronger)):
            return False
        if apart < 0.5 and abs(stronger.amp) < FAINT_TWIN * window.peak and _cancel(line, stronger, apart):
            return False
    width = half_width(line)
    # A joint fit has shown that its modes leave only noise, and so are exact.
    may_trim = (
        width > WIDE_LINE and line.envelope_degree + line.segments > 0 and not (line.joint or line.vouched)
    )
    trims = may_trim and is_in_skirts(fit, line.freq, line.energy / (1.0 + np.pi * width), line.energy)
    return not (trims or is_impossible(window, line))
