"""The compiled cutting of regions into patches, and the measuring of each."""

import math
from typing import Annotated

import numpy as np

from tracker.core.arithmetic import count_above, fill, greatest
from tracker.core.jit.compile import entry, kernel
from tracker.core.jit.state import Floats, Floats2D, State
from tracker.core.transmissions.tuning import CELL, CORE, DIP, DROP, ON, PATCH_EVIDENCE

_SETTLED = 32
"""Cells whose mean spectrum needs no smoothing, and so parts closer neighbours."""
_CARRIER_REACH = 2

PATCH = np.dtype(
    [
        *((name, "i8") for name in ("first", "stop", "region")),
        *((name, "f8") for name in ("top", "head", "tail", "evidence")),  # as `Patch` has them
        ("pulses", "i8"),  # the end of its rows in `Cutter.pulses`
    ]
)
Table = Annotated[np.ndarray, np.int64, 2]


class Cutter(State):
    power: Floats2D
    cells: Floats2D
    floor: Floats
    gain: Floats
    longest_pulse: float
    lines: Table
    """As `Stretch` has them."""
    level: Floats2D
    """Each cell over its floor."""
    on: Annotated[np.ndarray, np.bool_, 2]
    regions: Annotated[np.ndarray, np.int32, 2]
    """0 where a cell is off."""
    seeds: Table
    """The cell and bin of each run that a region has yet to take in."""
    bridged: int
    boxes: Table
    """Still to do: first and stop cell, low and high bin, region, and the rounds of cutting that are left."""
    box_count: int
    spans: Table
    spectrum: Floats
    series: Floats
    spare: Floats
    patches: Annotated[np.ndarray, PATCH, 1]
    energies: Floats2D
    pulses: Table
    pulse_count: int


@kernel
def _smooth(values: Floats, means: Floats) -> None:
    last = len(values) - 1
    for i in range(last + 1):
        means[i] = (values[max(i - 1, 0)] + values[i] + values[min(i + 1, last)]) / 3


@kernel
def _core(values: Floats, ground: float) -> tuple[int, int]:
    """The start and stop of the bins that hold CORE of what stands over the ground."""
    tail = 0.0
    for b in range(len(values)):
        tail += max(values[b] - ground, 0.0) * (1 - CORE) / 2
    low, left = 0, tail
    while low < len(values) - 1 and max(values[low] - ground, 0.0) < left:
        low, left = low + 1, left - max(values[low] - ground, 0.0)
    high, left = len(values) - 1, tail
    while high > low and max(values[high] - ground, 0.0) < left:
        high, left = high - 1, left - max(values[high] - ground, 0.0)
    return low, high + 1


@kernel
def _mean_spectrum(cutter: Cutter, first: int, stop: int, low: int, high: int, region: int) -> None:
    """Fill `spectrum` with the mean levels. A cell of another region counts as floor."""
    spectrum, share = cutter.spectrum[: high - low], 1 / (stop - first)
    fill(spectrum, 0.0)
    for t in range(first, stop):
        level, regions = cutter.level[t][low:high], cutter.regions[t][low:high]
        for b in range(high - low):
            spectrum[b] += share * (level[b] if regions[b] == region else 1.0)


@kernel
def push_box(cutter: Cutter, first: int, stop: int, low: int, high: int, region: int, rounds: int) -> None:
    box = cutter.boxes[cutter.box_count]
    box[0], box[1], box[2], box[3], box[4], box[5] = first, stop, low, high, region, rounds
    cutter.box_count += 1


@kernel
def _cut_in_time(
    cutter: Cutter, first: int, stop: int, low: int, high: int, region: int, rounds: int
) -> None:
    """Take the loudest runs of `series` first, and then the loudest of what lies between them."""
    series, spans, left = cutter.series, cutter.spans, 1
    spans[0, 0], spans[0, 1] = 0, stop - first
    while left:
        left -= 1
        t, end = spans[left, 0], spans[left, 1]
        top = greatest(series[t:end])
        done, least = t, max(0.8 * ON, top / DROP)
        while top >= ON and done < end:
            while t < end and series[t] <= least:
                t += 1
            start = last = t
            while t < end and t - last <= cutter.bridged + 1:
                last, t = t if series[t] > least else last, t + 1
            before = start - 1 if start < end else end
            if before > done:
                spans[left, 0], spans[left, 1], left = done, before, left + 1
            if start < end:
                is_whole = last + 1 - start > 0.9 * (stop - first)
                push_box(
                    cutter, first + start, first + last + 1, low, high, region, 0 if is_whole else rounds - 1
                )
            done = last + 2


@kernel
def _cut_band(
    cutter: Cutter, first: int, stop: int, low: int, high: int, region: int, rounds: int, at: int
) -> None:
    """The box's mean spectrum holds these bins from `at` on."""
    start, end = _core(cutter.spectrum[at : at + high - low], 1.0)
    means = cutter.spare[len(cutter.floor) :][: stop - first]
    for t in range(first, stop):
        level, regions = cutter.level[t][low:high], cutter.regions[t][low:high]
        total = 0.0
        for b in range(high - low):
            total += level[b] - 1.0 if regions[b] == region else 0.0
        means[t - first] = 1.0 + total / (end - start)
    _smooth(means, cutter.series)
    _cut_in_time(cutter, first, stop, low, high, region, rounds)


@kernel
def _cut(cutter: Cutter, first: int, stop: int, low: int, high: int, region: int, rounds: int) -> None:
    """Cut at each valley that lies DIP under the peaks on both its sides, and then each band in time."""
    _mean_spectrum(cutter, first, stop, low, high, region)
    outline = cutter.spectrum[: high - low]
    if stop - first < _SETTLED:
        _smooth(outline, cutter.spare)
        outline = cutter.spare[: high - low]
    peak, valley, done = outline[0], 0, 0
    for b in range(high - low):
        if min(outline[b], peak) > DIP * outline[valley]:
            _cut_band(cutter, first, stop, low + done, low + valley, region, rounds, done)
            peak, valley, done = outline[b], b, valley
        elif outline[b] > peak:
            peak, valley = outline[b], b
        elif outline[b] < outline[valley]:
            valley = b
    _cut_band(cutter, first, stop, low + done, high, region, rounds, done)


@kernel
def _mean(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)


@kernel
def _near_top(values: Floats) -> float:
    """What a twentieth of them exceed, by bisection."""
    low, high = 0.0, greatest(values)
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (middle, high) if 20 * count_above(values, middle) >= len(values) else (low, middle)
    return high


@kernel
def _find_pulses(cutter: Cutter, series: Floats, first: int, noise: float) -> None:
    """Add those of a carrier, unless most are too long, or it only beats or fades and is never off."""
    top, known, long = greatest(series), cutter.pulse_count, 0
    count, was_on = known, False
    for t in range(len(series)):
        is_on = series[t] > top / 4
        if is_on and not was_on:
            cutter.pulses[count, 0], count = first + t, count + 1
        if is_on:
            cutter.pulses[count - 1, 1] = first + t + 1
        was_on = is_on
    for k in range(known, count):
        long += cutter.pulses[k, 1] - cutter.pulses[k, 0] > cutter.longest_pulse
    is_keyed = count - known == 1 or count_above(series, max(top / 100, ON * noise)) < 0.85 * len(series)
    if top > DROP * noise and 2 * long < count - known and is_keyed:
        cutter.pulse_count = count


@kernel
def _measure(cutter: Cutter, index: int, first: int, stop: int, low: int, high: int) -> bool:
    """Find a patch's energy, its edges to a frame, and its pulses. Return whether anything is there."""
    patch, floor, excess = cutter.patches[index], cutter.floor[low:high], cutter.energies[index][low:high]
    fill(cutter.energies[index], 0.0)
    for t in range(first, stop):
        cells, gain = cutter.cells[t][low:high], cutter.gain[t]
        for b in range(high - low):
            excess[b] += CELL * (cells[b] - gain * floor[b])
    total, peak = 0.0, 0
    for b in range(high - low):
        excess[b] = max(excess[b], 0.0)
        total, peak = total + excess[b], b if excess[b] > excess[peak] else peak
    start, end = _core(excess, 0.0)
    noise, typical = _mean(floor[start:end]) * (end - start), total / (CELL * (stop - first))
    least = noise + max(min(typical / 2, 4 * noise), typical / 8)
    patch.first = patch.stop = -1
    for t in range(CELL * first, CELL * stop if stop < len(cutter.cells) else len(cutter.power)):
        cutter.series[t] = _mean(cutter.power[t][low + start : low + end]) * (end - start)
        if cutter.series[t] > least:
            patch.first, patch.stop = t if patch.first < 0 else patch.first, t + 1
    if patch.first < 0 or not total > 0.0:
        return False
    series = cutter.series[patch.first : patch.stop]
    patch.top = _near_top(series) * total / (_mean(excess[start:end]) * (end - start))
    patch.head, patch.tail = _mean(series[: 2 * CELL]), _mean(series[max(len(series) - 2 * CELL, 0) :])
    carrier = excess[max(peak - _CARRIER_REACH, 0) : peak + _CARRIER_REACH + 1]
    if _mean(carrier) * len(carrier) > total / 2:
        _find_pulses(cutter, series, patch.first, noise)
    patch.pulses = cutter.pulse_count
    return True


@kernel
def _cut_boxes(cutter: Cutter) -> int:
    count = cutter.pulse_count = 0
    while cutter.box_count and count < len(cutter.patches):
        if cutter.pulse_count + len(cutter.power) > len(cutter.pulses):
            break
        cutter.box_count -= 1
        box = cutter.boxes[cutter.box_count]
        first, stop, low, high, region, rounds = box[0], box[1], box[2], box[3], box[4], box[5]
        if rounds:
            _cut(cutter, first, stop, low, high, region, rounds)
            continue
        _mean_spectrum(cutter, first, stop, low, high, region)
        evidence = 0.0
        for b in range(high - low):
            evidence += math.log(max(cutter.spectrum[b], 1.0)) * (stop - first)
        if evidence > PATCH_EVIDENCE and _measure(cutter, count, first, stop, low, high):
            cutter.patches[count].region, cutter.patches[count].evidence = region, evidence
            count += 1
    return count


@entry
def cut_boxes(cutter: Cutter) -> int:
    """Go on until no box is left or `patches` is full, and return how many that holds."""
    return _cut_boxes(cutter)
