"""The move that adds lines, at the residual's peaks. It errs towards too many, since they hide the floor."""

import math

import numpy as np

from tracker.core.arithmetic import count_above
from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import cell_noise, cell_of, flank_noise, noise_at
from tracker.core.noise.spectrum import (
    Spectrum,
    delay_at,
    energy_near,
    is_peak,
    peak_at,
    point_of,
    strongest,
    sweep_at,
    width_at,
)
from tracker.core.noise.valleys import measure_valleys, valley_noise
from tracker.core.noise.weights import leak_of_gaps, strike_at
from tracker.core.search.bans import is_in_skirts
from tracker.core.search.budget import has_work_left
from tracker.core.search.contest import try_keying
from tracker.core.search.detector import Detector, usual_noise
from tracker.core.solver.edit import add, lift, remove
from tracker.core.solver.gate import start_at
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import distance, is_full, set_degrees
from tracker.core.tuning import (
    BURST_SHARE,
    CANDIDATE,
    CLUSTER_BINS,
    CONTRAST,
    HIDDEN,
    LIKE_SIZE,
    NEAR_BINS,
    RECALL,
    SIDELOBE,
    SKIRT_CELLS,
    SPLIT_BINS,
    STEEPEST_DECAY,
    WIDE_PEAK,
)

_BLOCK = 32
"""Cells that are passed over together if none is high."""


@kernel
def _list_peak(detector: Detector, count: int, freq: float, power: float, width: float, least: float) -> int:
    """Keep the list sorted by falling power, dropping the weakest if it is full."""
    freqs, powers, widths = detector.peak_freq, detector.peak_power, detector.peak_width
    if count == len(powers) and power <= powers[count - 1]:
        return count
    i = min(count, len(powers) - 1)
    while i and powers[i - 1] < power:
        freqs[i], powers[i], widths[i] = freqs[i - 1], powers[i - 1], widths[i - 1]
        detector.peak_least[i], i = detector.peak_least[i - 1], i - 1
    freqs[i], powers[i], widths[i], detector.peak_least[i] = freq, power, width, least
    return min(count + 1, len(powers))


@kernel
def _shoulders(spectrum: Spectrum, freq: float, width: float) -> float:
    """The power just outside a peak of this width: the geometric mean of its two sides."""
    reach = 0.5 * (NEAR_BINS - CLUSTER_BINS)
    apart = max(CLUSTER_BINS, width) + reach
    sides = energy_near(spectrum, freq - apart, reach) * energy_near(spectrum, freq + apart, reach)
    return math.sqrt(sides) / (2.0 * reach)


@kernel
def _consider(detector: Detector, count: int, point: int, probing: bool) -> int:
    """List a peak if it may be a line, and stands clear of higher ones.

    The noise about it includes it, and any cluster that it is in, so it is held against lower ones too.
    """
    floor, spectrum, wanted = detector.floor, detector.spectrum, CANDIDATE * detector.threshold
    freq, power = peak_at(spectrum, point)
    noise, dof = noise_at(floor, freq)
    least = plainly = -noise * dof * math.expm1(-wanted / dof)
    if floor.surprised:
        least = min(least, wanted * flank_noise(floor, freq, SKIRT_CELLS))
    if probing:
        least = min(least, HIDDEN * valley_noise(detector.valleys, point // 2))
    least = max(least, wanted * floor.least)
    width = width_at(spectrum, point) if power > least else 0.0
    # The long shots are tried only while there is work for them.
    is_tried = width > 0.0 and (
        power > plainly or has_work_left(detector) or power > CONTRAST * _shoulders(spectrum, freq, width)
    )
    return _list_peak(detector, count, freq, power, width, least) if is_tried else count


@kernel
def _least_noise(detector: Detector, lowest: float, probing: bool) -> None:
    """Fill `excess` with `lowest` times the least noise that a peak in each cell could be held against."""
    floor, limits = detector.floor, detector.excess
    noise, shape, levels, surprised = detector.noise, floor.shape, floor.bands.level, floor.surprised
    scale, reach = lowest * floor.level, min(SKIRT_CELLS, floor.cells // 2)
    for cell in range(len(limits)):
        limits[cell] = noise[cell] = scale * shape[cell] * (levels[cell] if surprised else 1.0)
    inner, far = limits[reach:-reach], noise[2 * reach :]
    for i in range(len(inner) if surprised else 0):
        inner[i] = min(inner[i], max(noise[i], far[i]))
    for edge in range(-reach, reach if surprised else -reach):
        cell = edge % floor.cells
        limits[cell] = lowest * flank_noise(floor, cell / floor.per_bin, SKIRT_CELLS)
    for cell in range(len(limits) if probing else 0):
        limits[cell] = min(limits[cell], HIDDEN * valley_noise(detector.valleys, cell))


@kernel
def _list_peaks(detector: Detector, probing: bool) -> int:
    floor, spectrum, count = detector.floor, detector.spectrum, 0
    # No peak under this many times its own noise can pass, unless it passes against a lower noise nearby.
    lowest = -floor.dof * math.expm1(-0.5 * detector.threshold / floor.dof)
    if floor.flat and not (probing or floor.surprised or count_above(spectrum.power, lowest * floor.level)):
        return 0
    excess, power = detector.excess, spectrum.power[1:]
    _least_noise(detector, lowest, probing)
    for cell in range(floor.cells):
        excess[cell] = max(power[2 * cell], power[2 * cell + 1]) - excess[cell]
    for first in range(0, floor.cells, _BLOCK):
        block = excess[first : first + _BLOCK]
        for i in range(len(block) if count_above(block, 0.0) else 0):
            start = 2 * (first + i)
            for point in range(start, min(start + 2, spectrum.points) if block[i] > 0.0 else 0):
                if is_peak(spectrum, point):
                    count = _consider(detector, count, point, probing)
    return count


@kernel
def _is_sidelobe(detector: Detector, i: int) -> bool:
    """Whether a stronger peak could leak this much: a line's far spectrum is under P (width / pi d)^2."""
    wide, reached = detector.peak_width[i] > WIDE_PEAK, 0.0
    if detector.peak_power[i] < leak_of_gaps(detector.fit) * detector.peak_power[0]:
        return True
    for other in range(i):
        apart = distance(detector.fit.window, detector.peak_freq[i], detector.peak_freq[other])
        leak = math.sqrt(SIDELOBE * detector.peak_power[other]) * max(detector.peak_width[other], 1.0) / apart
        reached = reached + leak if wide else leak  # the skirts of wide lines add up to wide humps
        if apart < SPLIT_BINS or detector.peak_power[i] < reached * reached:
            return True
    return wide and is_in_skirts(detector.fit, detector.peak_freq[i], detector.peak_power[i], 0.0)


@kernel
def _is_taken(detector: Detector, freq: float, power: float) -> bool:
    """Whether a line lies there, or a stronger one so near that the place is for its contest to try."""
    fit = detector.fit
    for k in range(fit.count):
        line = fit.lines[k]
        reach = NEAR_BINS if line.contested_at and line.energy > power else SPLIT_BINS
        if not line.nuisance and distance(fit.window, freq, line.freq) < reach + half_width(line):
            return True
    return False


@kernel
def _free_shape(detector: Detector, k: int, width: float, strike: int) -> None:
    """Let a new line drift and decay. At a strike or an end, start from the decay of its width."""
    fit, line = detector.fit, detector.fit.lines[k]
    delay = delay_at(detector.spectrum, point_of(detector.spectrum, line.freq))
    early = abs(delay - strike / fit.window.n) < min(0.25, 1.0 / width)
    freq, drift = sweep_at(detector.spectrum, line.freq, width) if width > WIDE_PEAK else (line.freq, 0.0)
    early &= not drift
    steep = width > WIDE_PEAK and not drift and (early or delay > 1.0 - 1.0 / (np.pi + width))
    lift(fit, k)
    set_degrees(line, 1 if steep else 2, 1)
    if steep:
        line.terms[1], line.amp = (
            min(0.5 * np.pi * width, 0.5 * STEEPEST_DECAY) * (-1.0 if early else 1.0),
            0.0,
        )
    if drift:
        line.freq, line.terms[2], line.amp = freq, 0.25j * np.pi * drift, 0.0
    if early:
        start_at(fit.window, line, strike, np.inf)


@kernel
def add_peaks(detector: Detector, may_be_masked: bool) -> bool:
    """Add a line at each peak that might be one. True if any."""
    fit, floor, changed = detector.fit, detector.floor, False
    probing = (may_be_masked or floor.surprised) and has_work_left(detector)
    if probing:
        measure_valleys(detector.valleys, fit, fit.re, fit.im, fit.rss)
    count = _list_peaks(detector, probing)
    burst = False
    if detector.uneven and (may_be_masked or floor.surprised):  # a short burst is as wide as a band of noise
        freq, power = strongest(detector.spectrum, 0.0, np.inf, np.inf)
        burst = energy_near(detector.spectrum, freq, SKIRT_CELLS) > BURST_SHARE * fit.rss
        missed = not count or (burst and detector.peak_power[0] < power)
        if missed and (burst or probing) and power > detector.threshold * floor.least:
            count = _list_peak(detector, count, freq, power, 1.0, 0.0)
    rings = detector.uneven and count > 0 and detector.peak_least[0] > 0.0
    for k in range(fit.count):
        rings &= fit.lines[k].envelope_degree == 0  # else the peaks are what those modes leave
    strike = strike_at(fit) if count and detector.uneven else 0
    for i in range(count):
        freq, power = detector.peak_freq[i], detector.peak_power[i]
        cell = cell_of(floor, freq)
        if is_full(fit) or 2.0 * cell_noise(floor, cell) > detector.tried_at[cell]:
            continue
        if _is_taken(detector, freq, power) or _is_sidelobe(detector, i):
            continue
        detector.tried_at[cell], detector.stale = cell_noise(floor, cell), True
        k = add(fit, freq)
        line = fit.lines[k]
        if line.energy < CANDIDATE * detector.peak_least[i]:  # an earlier line has taken it
            remove(fit, k)
            continue
        detector.surveyed &= power > RECALL * cell_noise(floor, cell)  # else the noise there is in doubt
        line.floor = max(min(usual_noise(detector, freq, np.inf), power / detector.threshold), floor.least)
        width = detector.peak_width[i]
        keyed = not changed and (burst or has_work_left(detector)) and try_keying(detector, k)
        if keyed and not fit.lines[k].envelope_degree:
            return True  # the other peaks may be its sidebands
        if not keyed and (width > WIDE_PEAK or (rings and power > LIKE_SIZE * detector.peak_power[0])):
            _free_shape(detector, k, width, strike)
        changed = True
    return changed
