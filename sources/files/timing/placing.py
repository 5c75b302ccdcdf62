"""Puts rows on their grid, chunk by chunk, with the same result however they are chunked."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sources.files.timing.even_grid import NEIGHBOURS, Grid, check_for_finer_steps
from sources.files.timing.stretch import Rows, Stretch

MAX_FILLED = 64
"""Up to so many lost rows in a row become NaN, so that windows go on across them. More are a gap."""
_CONTEXT = 2 * NEIGHBOURS
_CHECKED_STAMPS = 512
MAX_HELD = 1 << 18


class Placer:
    """Holds rows back from an odd step on, until enough have followed to tell what it was."""

    def __init__(self, grid: Grid, checked: int) -> None:
        self._grid = grid
        self._checked = checked
        """Up to this row the step is known to hold."""
        self.held: Rows | None = None
        self._first_held = 0
        self._rows, self._stamps, self._last_time = np.empty(0, np.int64), np.empty(0), np.nan

    def feed(self, chunk: Rows, last: bool) -> Iterator[Stretch]:
        """Raises `UnevenTimes`, and `held` then has every row that was not given."""
        self.held = held = chunk.after(self.held)
        first, end = self._first_held, self._first_held + held.times.size
        rows, stamps = self._with_context(chunk.times, end - chunk.times.size)
        if end > self._checked and not self._grid.rough:
            check_for_finer_steps(held.times, np.inf)
        after, lost = self._grid.breaks(rows, stamps)
        unchecked = int(np.searchsorted(rows, self._checked))
        if rows.size - unchecked >= _CHECKED_STAMPS:
            self._grid.check(rows, stamps, after, leeway=10 * self._grid.precision)
            self._checked, unchecked = end, rows.size

        if not last and held.times.size < MAX_HELD:
            recent = rows[-_CONTEXT:][self._grid.odd_steps(rows[-_CONTEXT:], stamps[-_CONTEXT:])]
            end = int(recent[recent >= first].min(initial=end))
        due = (rows[after] >= first) & (rows[after] < end)
        self.held, self._first_held = held.since(end - first), end
        kept = max(min(unchecked, rows.size - 2 * _CONTEXT), 0)
        self._rows, self._stamps = rows[kept:], stamps[kept:]
        return _stretches(held.values[:, : end - first], rows[after[due]] - first, lost[due])

    def _with_context(self, times: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct stamps of these times, after those that were kept."""
        rows, stamps = self._grid.distinct(times, self._last_time)
        if (known := times[np.isfinite(times)]).size:
            self._last_time = known[-1]
        whole = np.searchsorted(rows, self._grid.first_row - first)
        return np.concatenate([self._rows, rows[whole:] + first]), np.concatenate(
            [self._stamps, stamps[whole:]]
        )


def _stretches(values: np.ndarray, rows: np.ndarray, lost: np.ndarray) -> Iterator[Stretch]:
    filled = np.where(lost <= MAX_FILLED, lost, 0)
    if filled.any():
        values = np.insert(values, np.repeat(rows, filled), np.nan, axis=1)
    gaps = dict(
        zip((rows + np.cumsum(filled))[filled == 0].tolist(), lost[filled == 0].tolist(), strict=True)
    )
    for begin, end in pairwise(sorted({0, *gaps, values.shape[1]})):
        yield Stretch(values[:, begin:end], gaps.get(begin, 0), gaps.get(begin) == 0)
