"""The frames that are judged together, and the measures that all steps share."""

from dataclasses import dataclass, field

import numpy as np

from tracker.core.transmissions.tuning import CELL


@dataclass(slots=True)
class Stretch:
    power: np.ndarray
    fine: np.ndarray
    followed: np.ndarray
    in_families: np.ndarray
    """As `Frames` has them."""
    rounding: float
    """The power in a bin of a converter's rounding."""
    real: bool
    zero_bin: float
    """Where the input's 0 Hz lies."""
    was_real: bool
    """Whether the input is real, though mixing may have made these samples complex."""
    window: int
    longest_pulse: float
    hold: float | None
    """The longest pause within a transmission, in frames, if the user has set it."""
    cells: np.ndarray = field(init=False)
    floor: np.ndarray = field(init=False)
    noise: np.ndarray = field(init=False)
    """The floor without its lines."""
    lines: list[tuple[int, int]] = field(init=False)
    """The bins in which steady lines have raised the floor."""
    gain: np.ndarray = field(init=False)
    """For each cell, how far the whole floor has risen."""

    def __post_init__(self) -> None:
        self.cells = pooled(self.power, CELL)


def pooled(rows: np.ndarray, count: int) -> np.ndarray:
    """The means of each so many rows. A rest is left out."""
    whole = len(rows) // count
    means: np.ndarray = np.full(count, 1 / count) @ rows[: whole * count].reshape(whole, count, rows.shape[1])
    return means


def smoothed(rows: np.ndarray) -> np.ndarray:
    """The mean of each row and its two neighbours."""
    sums = rows.copy()
    sums[1:] += rows[:-1]
    sums[:-1] += rows[1:]
    sums[0] += rows[0]
    sums[-1] += rows[-1]
    sums *= 1 / 3
    return sums


def runs(on: np.ndarray, bridged: int = 0) -> list[tuple[int, int]]:
    """The start and stop of each run of true values, across gaps of up to `bridged`."""
    padded = np.zeros(len(on) + 2, bool)
    padded[1:-1] = on
    turns = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    found: list[tuple[int, int]] = []
    for start, stop in zip(turns[::2], turns[1::2], strict=True):
        if found and start - found[-1][1] <= bridged:
            found[-1] = found[-1][0], stop
        else:
            found.append((start, stop))
    return found


def ranked(values: np.ndarray, share: float) -> np.ndarray:
    """That quantile along the last axis, without `numpy.quantile`'s overhead."""
    return np.sort(values)[..., int(share * values.shape[-1])]
