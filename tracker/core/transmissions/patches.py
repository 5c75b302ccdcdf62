"""Cuts what stands over the floor into patches: boxes with no dip in frequency, and no step in time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tracker.core.transmissions.cutting import PATCH, Cutter, cut_boxes
from tracker.core.transmissions.measures import load_measures
from tracker.core.transmissions.regions import find_regions
from tracker.core.transmissions.stretch import Stretch
from tracker.core.transmissions.tuning import CELL

_BRIDGED = 2
"""Cells. A weak signal flickers for so long."""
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
    cutter = _new_cutter(stretch)
    find_regions(cutter)
    while cutter.box_count:
        count, done = cut_boxes(cutter), 0
        pulses = list(map(tuple, cutter.pulses[: cutter.pulse_count].tolist()))
        for row, energy in zip(cutter.patches[:count].tolist(), cutter.energies[:count].copy(), strict=True):
            yield Patch(*row[:-1], pulses=pulses[done : row[-1]], energy=energy)  # type: ignore[misc]
            done = row[-1]


def _new_cutter(stretch: Stretch) -> Cutter:
    (frames, width), cells = stretch.power.shape, stretch.cells
    return Cutter(
        power=stretch.power,
        cells=stretch.cells,
        floor=stretch.floor,
        gain=stretch.gain,
        longest_pulse=stretch.longest_pulse,
        lines=np.array(stretch.lines, int).reshape(-1, 2),
        level=np.empty(cells.shape),
        on=np.empty(cells.shape, bool),
        regions=np.empty(cells.shape, np.int32),
        seeds=np.empty((cells.size, 2), int),
        bridged=_BRIDGED if stretch.hold is None else int(np.clip(stretch.hold / CELL - 2, 0, _BRIDGED)),
        boxes=np.empty((2 * cells.size, 6), int),  # more than the cuts can leave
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
    find_regions(Cutter())
    cut_boxes(Cutter())
    load_measures()
