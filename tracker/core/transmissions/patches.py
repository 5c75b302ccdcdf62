"""Cuts what stands over the floor into patches: boxes with no dip in frequency, and no step in time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tracker.core.transmissions.cutting import PATCH, Cutter, cut_boxes
from tracker.core.transmissions.stretch import Stretch, smoothed
from tracker.core.transmissions.tuning import CELL, ON

_BRIDGED = 2
"""Cells. A weak signal flickers for so long."""
_ROUNDS = 2
"""A box is cut in frequency and then in time, and each shorter part once more."""
_AT_ONCE = 32


@dataclass(slots=True)
class Patch:
    first: int
    stop: int
    """Frames."""
    region: int
    """Patches that touch have the same."""
    top: float
    head: float
    tail: float
    """Its power at its strongest, and at its two ends."""
    evidence: float
    pulses: list[tuple[int, int]]
    """The frames of each, if it is a carrier that is keyed on and off."""
    energy: np.ndarray
    """For each bin of the whole band, its power over the floor, summed over its frames."""


def find_patches(stretch: Stretch) -> Iterator[Patch]:
    level = stretch.cells * (1 / stretch.floor)
    if stretch.gain.max() > 1:
        level *= 1 / stretch.gain[:, None]
    for low, high in stretch.lines:  # or a spur would cut every packet in two
        if low and high < level.shape[1]:
            across = np.minimum(level[:, low - 1], level[:, high])
            np.maximum(level[:, low:high], across[:, None], out=level[:, low:high])
    on = smoothed(smoothed(level).T).T > ON
    if np.count_nonzero(on) < 4:
        return
    cutter = _new_cutter(stretch, level, on)
    while cutter.box_count:
        count, done = cut_boxes(cutter), 0
        pulses = list(map(tuple, cutter.pulses[: cutter.pulse_count].tolist()))
        for row, energy in zip(cutter.patches[:count].tolist(), cutter.energies[:count].copy(), strict=True):
            yield Patch(*row[:-1], pulses=pulses[done : row[-1]], energy=energy)  # type: ignore[misc]
            done = row[-1]


def _new_cutter(stretch: Stretch, level: np.ndarray, on: np.ndarray) -> Cutter:
    """With a box round each region of cells that are on, or two cells apart in time."""
    reach = on.copy()
    reach[1:] |= on[:-1]
    reach[:-1] |= on[1:]
    regions = np.zeros(on.shape, np.int32)
    count = ndimage.label(reach, output=regions)
    boxes = np.empty((2 * on.size, 6), int)  # more than the cuts can leave
    for index, (cells, bins) in enumerate(ndimage.find_objects(regions, count)):
        boxes[index] = cells.start, cells.stop, bins.start, bins.stop, index + 1, _ROUNDS
    regions *= on
    frames, width = stretch.power.shape
    return Cutter(
        power=stretch.power,
        cells=stretch.cells,
        floor=stretch.floor,
        gain=stretch.gain,
        longest_pulse=stretch.longest_pulse,
        level=level,
        regions=regions,
        bridged=_BRIDGED if stretch.hold is None else int(np.clip(stretch.hold / CELL - 2, 0, _BRIDGED)),
        boxes=boxes,
        box_count=count,
        spans=np.empty((frames, 2), int),
        spectrum=np.empty(width),
        series=np.empty(frames),
        spare=np.empty(width + frames),
        patches=np.empty(_AT_ONCE, PATCH),
        energies=np.empty((_AT_ONCE, width)),
        pulses=np.empty((2 * frames, 2), int),
    )


def load_cutter() -> None:
    """Compile it, or load it from the cache, so that a stream's first transmission need not wait for that."""
    cut_boxes(Cutter())
