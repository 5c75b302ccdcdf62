"""A peak that stands plainly in a Hann spectrum has a line. Else a line once missed is learned as floor."""

from tracker.core.arithmetic import count_above
from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import is_white
from tracker.core.noise.spectrum import BLOCK, point_of, power_near
from tracker.core.noise.valleys import MARGIN
from tracker.core.noise.weights import leak_of_gaps
from tracker.core.search.detector import Detector, take_hann
from tracker.core.solver.edit import add
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.model import Fit, distance, is_full
from tracker.core.tuning import PLAIN_PEAK, PLAIN_RANGE, PLAIN_SHARE

_SIDE = 11
"""The points from 3 to 8 bins away, which end at the margin."""


@kernel
def list_plain_peaks(detector: Detector) -> None:
    hann, spectrum, count = detector.hann, detector.spectrum, 0
    detector.plain_count = 0
    if is_white(detector.floor):  # no such peak can be left
        return
    take_hann(detector)
    padded, sides, excess = hann.power, hann.sides, hann.sides[: spectrum.points]
    spurs = max(PLAIN_RANGE, leak_of_gaps(detector.fit)) * detector.fit.window.energy
    least = max(detector.threshold * detector.floor.least, spurs)
    for i in range(len(padded) - _SIDE + 1):
        total = 0.0
        for j in range(_SIDE):
            total += padded[i + j]
        sides[i] = total
    before, power, above = padded[MARGIN - 1 :], padded[MARGIN:], sides[2 * MARGIN - _SIDE + 1 :]
    for point in range(len(excess)):
        excess[point] = power[point] - max(PLAIN_PEAK / _SIDE * max(excess[point], above[point]), least)
    for first in range(0, len(excess), BLOCK):
        stop = min(first + BLOCK, len(excess))
        for point in range(first, stop if count_above(excess[first:stop], 0.0) else 0):
            is_peak = excess[point] > 0.0 and before[point] < power[point] >= power[point + 1]
            if is_peak and count < len(detector.plain_freq):
                detector.plain_freq[count], count = point / spectrum.per_bin, count + 1
    detector.plain_count = count


@kernel
def _height(detector: Detector, freq: float) -> float:
    return detector.hann.power[MARGIN + point_of(detector.spectrum, freq)]


@kernel
def _strongest_near(fit: Fit, freq: float) -> int:
    """The strongest line within a bin, or -1."""
    best = -1
    for k in range(fit.count):
        line = fit.lines[k]
        if distance(fit.window, line.freq, freq) < 1.0 and (best < 0 or line.energy > fit.lines[best].energy):
            best = k
    return best


@kernel
def vouch_for_plain_peaks(detector: Detector) -> None:
    """Mark the line of each, if it has about the peak's power: else it is fitting leakage, or nothing."""
    fit = detector.fit
    for freq in detector.plain_freq[: detector.plain_count]:
        k = _strongest_near(fit, freq)
        if k >= 0:
            share = energy_alone(fit.window, fit.lines[k]) / _height(detector, freq)
            fit.lines[k].vouched |= PLAIN_SHARE < share < 1.0 / PLAIN_SHARE


@kernel
def add_plain_peaks(detector: Detector) -> bool:
    """Add a line at each that has none, unless the lines about it have explained it. True if any."""
    fit, spectrum, changed = detector.fit, detector.spectrum, False
    for freq in detector.plain_freq[: detector.plain_count]:
        height = _height(detector, freq)
        if (
            power_near(spectrum, freq) > PLAIN_SHARE * height
            and _strongest_near(fit, freq) < 0
            and not is_full(fit)
        ):
            fit.lines[add(fit, freq)].floor = height / PLAIN_PEAK
            detector.stale, detector.surveyed, changed = True, False, True
    return changed
