"""Cuts what stands over the floor into patches: boxes with no dip in frequency, and no pause or step in time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from tracker.core.transmissions import tuning
from tracker.core.transmissions.stretch import Stretch, band_holding, ranked, runs, smoothed
from tracker.core.transmissions.tuning import CELL, ON

_BRIDGED = 2
"""Cells. A weak signal flickers for so long."""
_CARRIER_BINS = 5


@dataclass(slots=True)
class Patch:
    first: int
    stop: int
    """Frames."""
    bins: slice
    energy: np.ndarray
    """For each bin of the whole band, its power over the floor, summed over its frames."""
    top: float
    head: float
    tail: float
    """Its power at its strongest, and at its two ends."""
    pulses: list[tuple[int, int]]
    """The frames of each, if it is a carrier that is keyed on and off."""
    region: int = 0
    """Patches that touch have the same."""
    evidence: float = 0.0


def find_patches(stretch: Stretch) -> Iterator[Patch]:
    level = stretch.cells / stretch.floor
    level /= stretch.gain[:, None]
    for low, high in stretch.lines:  # or a spur would cut every packet in two
        if low and high < level.shape[1]:
            across = np.minimum(level[:, low - 1], level[:, high])
            np.maximum(level[:, low:high], across[:, None], out=level[:, low:high])
    on = smoothed(smoothed(level).T).T > ON
    if np.count_nonzero(on) < 4:
        return
    reach = on.copy()
    reach[1:] |= on[:-1]
    reach[:-1] |= on[1:]
    used = reach.any(axis=1).nonzero()[0].tolist()  # labelling is the dearest step
    regions = ndimage.label(reach[used[0] : used[-1] + 1])[0]
    bridged = _BRIDGED if stretch.hold is None else min(int(stretch.hold / CELL) - 2, _BRIDGED)
    for region, (cells, bins) in enumerate(ndimage.find_objects(regions), 1):
        rows = slice(used[0] + cells.start, used[0] + cells.stop)
        own = (regions[cells, bins] == region) & on[rows, bins]
        if np.count_nonzero(own) < 4:
            continue
        box = np.where(own, level[rows, bins], 1.0)
        for first, stop, low, high in _cut(box, max(bridged, 0), 2):
            part = box[first:stop, low:high]
            evidence = float(np.log(np.maximum(part.mean(axis=0), 1.0)).sum()) * len(part)
            if evidence > tuning.PATCH_EVIDENCE:
                span = rows.start + first, rows.start + stop
                if patch := _measure(stretch, *span, slice(bins.start + low, bins.start + high)):
                    patch.region, patch.evidence = region, evidence
                    yield patch


def _cut(box: np.ndarray, bridged: int, rounds: int) -> Iterator[tuple[int, int, int, int]]:
    """The cells and bins of each part: cut in frequency, then in time, and each shorter part once more."""
    spectrum = box.mean(axis=0)
    for low, high in pairwise(_dips(smoothed(spectrum).tolist())):
        start, end = band_holding(np.maximum(spectrum[low:high] - 1, 1e-9), tuning.CORE)
        series = smoothed(box[:, low + int(start) : low + int(end) + 1].mean(axis=1))
        for first, stop in _bursts(series, bridged):
            if rounds == 1 or stop - first > 0.9 * len(box):
                yield first, stop, low, high
                continue
            for a, b, c, d in _cut(box[first:stop, low:high], bridged, rounds - 1):
                yield first + a, first + b, low + c, low + d


def _dips(spectrum: list[float]) -> list[int]:
    """The two ends, and each valley that lies DIP under the peaks on both its sides."""
    cuts, peak, valley = [0], spectrum[0], 0
    for k, value in enumerate(spectrum):
        if value > tuning.DIP * spectrum[valley] < peak:
            cuts.append(valley)
            peak, valley = value, k
        elif value > peak:
            peak, valley = value, k
        elif value < spectrum[valley]:
            valley = k
    return [*cuts, len(spectrum)]


def _bursts(series: np.ndarray, bridged: int) -> Iterator[tuple[int, int]]:
    """The loudest runs first, and then the loudest of what lies between them."""
    left = [(0, len(series))]
    while left:
        first, stop = left.pop()
        if stop <= first or (top := series[first:stop].max()) < ON:
            continue
        done = first
        for start, end in runs(series[first:stop] > max(0.8 * ON, top / tuning.DROP), bridged):
            yield first + start, first + end
            left.append((done, first + start - 1))
            done = first + end + 1
        left.append((done, stop))


def _measure(stretch: Stretch, first_cell: int, stop_cell: int, bins: slice) -> Patch | None:
    """Find its edges to a frame, and its pulses."""
    cells, floor = stretch.cells[first_cell:stop_cell, bins], stretch.floor[bins]
    gain = stretch.gain[first_cell:stop_cell]
    excess = np.maximum(cells.sum(axis=0) - gain.sum() * floor, 0.0)
    if not (total := excess.sum()):
        return None
    start, end = band_holding(excess, tuning.CORE)
    core = slice(int(start), int(end) + 1)
    first, stop = (
        CELL * first_cell,
        CELL * stop_cell if stop_cell < len(stretch.cells) else len(stretch.power),
    )
    series = stretch.power[first:stop, bins][:, core].sum(axis=1)
    noise, top = floor[core].sum(), float(series.max())
    typical = total / len(cells)
    pulses = runs(series > noise + max(min(typical / 2, 4 * noise), typical / 8))
    if not pulses:
        return None
    begin, finish = pulses[0][0], pulses[-1][1]
    peak = int(excess.argmax())
    is_carrier = excess[max(peak - _CARRIER_BINS // 2, 0) : peak + _CARRIER_BINS // 2 + 1].sum() > total / 2
    marks = runs(series > top / 4) if is_carrier and top > tuning.DROP * noise else []
    if marks and ranked(np.diff(marks)[:, 0], 0.5) > stretch.longest_pulse:
        marks = []
    if len(marks) > 1 and ranked(series[begin:finish], 0.15) > max(top / 100, ON * noise):
        marks = []  # it beats or fades, and is never off
    energy = np.zeros(len(stretch.floor))
    energy[bins] = CELL * excess
    ends = series[begin:finish]
    return Patch(
        first + begin,
        first + finish,
        bins,
        energy,
        float(ranked(ends, 0.95)) * total / excess[core].sum(),
        float(ends[: 2 * CELL].mean()),
        float(ends[-2 * CELL :].mean()),
        [(first + a, first + b) for a, b in marks],
    )
