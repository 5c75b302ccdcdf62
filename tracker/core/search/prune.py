"""The move that removes lines: those that do not earn their price, and those that are cheaper as a band."""

import math

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import is_white
from tracker.core.search.bans import is_allowed, is_impossible
from tracker.core.search.budget import has_work_left
from tracker.core.search.contest import trim
from tracker.core.search.cost import cost, focus, line_price
from tracker.core.search.detector import Detector
from tracker.core.search.look import withdraw
from tracker.core.search.plain import vouch_for_plain_peaks
from tracker.core.search.priors import is_as_expected, is_held
from tracker.core.solver.edit import lift, remove
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Fit, distance, is_steady, make_steady, offset_between
from tracker.core.tuning import (
    BEYOND_DOUBT,
    COSTED_BINS,
    CROWD_BINS,
    FORBIDDEN,
    LEAKAGE,
    NARROWEST_BAND,
    NEAR_BINS,
    RUMBLE_PRICE,
    SIDEBAND_PRICE,
    SPLIT_BINS,
    TWINNED,
    UNSHARED,
)

_MOST_SURCHARGE = max(SIDEBAND_PRICE, RUMBLE_PRICE)


@kernel
def _remove_dissolved(detector: Detector) -> bool:
    fit = detector.fit
    before = fit.count
    for k in range(before - 1, -1, -1):
        if fit.lines[k].dissolved:
            withdraw(detector, k)
    return fit.count < before


@kernel
def _vouch(detector: Detector) -> None:
    """Mark the lines that a better test than their own price has passed, so that no band may take them."""
    fit = detector.fit
    for k in range(fit.count):
        line = fit.lines[k]
        was_joint = line.track >= 0 and detector.tracks.rows[line.track].vouched
        line.vouched = line.joint or (was_joint and line.energy > BEYOND_DOUBT * line.floor)
    vouch_for_plain_peaks(detector)


@kernel
def _is_accepted(detector: Detector, k: int, most: float) -> bool:
    """Whether a line is allowed, and stands out of the noise by its threshold, or by `most` if less."""
    fit, line = detector.fit, detector.fit.lines[k]
    is_alone = line.energy > UNSHARED * energy_alone(fit.window, line) and is_steady(line)
    if line.nuisance or (is_alone and line.prominence > min(most, detector.threshold + _MOST_SURCHARGE)):
        return not is_impossible(fit.window, line)  # no price could matter
    threshold = line_price(detector, fit, k, line.floor, 0.0)[1]
    if threshold == FORBIDDEN:
        return False
    is_known = line.vouched or (threshold <= detector.threshold and is_held(detector, line))
    return is_known or line.prominence > min(threshold, most)


@kernel
def _dissolve_unprofitable(detector: Detector, most: float) -> bool:
    """Mark lines under their threshold, or `most` if less; of twins only the lesser. True on any change."""
    fit, changed, impossible = detector.fit, False, False
    _vouch(detector)
    for k in range(fit.count):
        impossible |= is_impossible(fit.window, fit.lines[k])
    for k in range(fit.count):
        line = fit.lines[k]
        if impossible and not is_impossible(fit.window, line):
            continue  # it cannot be judged in such company
        if _is_accepted(detector, k, most):
            continue
        if (line.segments or line.envelope_degree > 1) and line.energy > detector.threshold * line.floor:
            lift(fit, k)  # its shape may be at fault, and not the line
            make_steady(line)
            changed, detector.surveyed = True, False
            continue
        line.dissolved = changed = True
        for other in range(k):
            twin = fit.lines[other]
            if twin.dissolved and distance(fit.window, line.freq, twin.freq) < SPLIT_BINS:
                (twin if twin.energy > line.energy else line).dissolved = False
    return changed


@kernel
def drop_unprofitable(detector: Detector, most: float) -> bool:
    return _dissolve_unprofitable(detector, most) | _remove_dissolved(detector)


@kernel
def drop_banned(fit: Fit) -> bool:
    """Remove a line that the last refinement has run into another. True if there was one."""
    for k in range(fit.count):
        if fit.lines[k].energy < TWINNED * energy_alone(fit.window, fit.lines[k]) and not is_allowed(fit, k):
            remove(fit, k)
            return True
    return False


@kernel
def _gather_crowd(detector: Detector, first: int) -> int:
    """List the lines chained to this one by short gaps, strongest first, and focus on them."""
    fit, crowd = detector.fit, detector.crowd
    crowd[0], fit.lines[first].judged = first, True
    size, done, low, high = 1, 0, np.inf, -np.inf
    while done < size:
        member = fit.lines[crowd[done]]
        offset, reach = offset_between(fit.window, member.freq, fit.lines[first].freq), half_width(member)
        low, high = min(low, offset - NEAR_BINS * reach), max(high, offset + NEAR_BINS * reach)
        for k in range(fit.count):
            line = fit.lines[k]
            if not line.judged and distance(
                fit.window, line.freq, member.freq
            ) < CROWD_BINS + reach + half_width(line):
                crowd[size], line.judged, size = k, True, size + 1
        done += 1
    for i in range(1, size):
        while i and fit.lines[crowd[i - 1]].energy < fit.lines[crowd[i]].energy:
            crowd[i - 1], crowd[i], i = crowd[i], crowd[i - 1], i - 1
    focus(detector, fit.lines[first].freq + 0.5 * (low + high), 0.5 * (high - low) + COSTED_BINS)
    return size


@kernel
def _keep_strongest(detector: Detector, size: int, kept: int) -> float:
    """Dissolve the rest, and return the cost of their leakage, which `cost` does not see."""
    energy, noise, flank = 0.0, 0.0, np.inf
    for i in range(size):
        line = detector.fit.lines[detector.crowd[i]]
        line.dissolved = i >= kept and not line.vouched
        if line.dissolved:
            energy, noise, flank = energy + line.energy, max(noise, line.floor), min(flank, line.clear_floor)
    louder = noise + energy / max(NARROWEST_BAND, 2 * (size - kept))
    return LEAKAGE * (math.log1p(louder / flank) ** 2 - math.log1p(noise / flank) ** 2)


@kernel
def _dissolve_crowds(detector: Detector) -> None:
    """Of each crowd of lines, keep as many of the strongest as costs least, and leave the rest to a band."""
    fit = detector.fit
    for k in range(fit.count):
        line = fit.lines[k]
        line.judged = line.nuisance or line.dissolved or is_as_expected(detector, line)
    for first in range(fit.count):
        line = fit.lines[first]
        if line.judged or line.vouched:
            continue
        size = _gather_crowd(detector, first)
        if size == 1 and (line.energy > BEYOND_DOUBT * line.floor or is_white(detector.floor)):
            continue
        least, best, kept = cost(detector, fit, detector.spectrum), size, 0
        while kept < size:
            total = _keep_strongest(detector, size, kept) + cost(detector, fit, detector.spectrum)
            if total < least:
                least, best = total, kept
            kept += max(min(kept, size - kept) // 2, 1)
        _keep_strongest(detector, size, best)


@kernel
def prune(detector: Detector) -> bool:
    """One round of cutting back. False when all that is left stands."""
    trimmed = False
    for k in range(detector.fit.count):
        trimmed |= trim(detector, k, detector.fit.lines[k].floor)
    changed = _dissolve_unprofitable(detector, np.inf) or trimmed
    if not (changed and has_work_left(detector)):  # with time to spare, crowds are judged by a fresh look
        _dissolve_crowds(detector)
    return _remove_dissolved(detector) or changed
