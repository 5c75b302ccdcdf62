"""Interpolates rows at uneven times onto an even step, by cubic splines."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sources.files.timing.even_grid import Grid
from sources.files.timing.stretch import Rows, Stretch

_MARGIN = 32
"""Rows. A spline does not feel what lies further away, so chunks leave no seams."""
_BLOCK = 1 << 16
_MAX_OVERSAMPLING = 16


def even_step(times: np.ndarray) -> tuple[float, float]:
    """A round step as fine as the finest tenth of the time has; and the least length of a pause."""
    times = _row_times(times)
    spans = np.diff(times)
    pause = 8 * float(np.quantile(spans[spans > 0], 0.95))
    spans = np.sort(spans[(spans > 0) & ~_breaks(times, pause)])
    fine = spans[np.searchsorted(np.cumsum(spans), 0.1 * spans.sum())]
    return float(f"{max(fine, spans.mean() / _MAX_OVERSAMPLING):.2g}"), pause


class Resampler:
    """Nothing is made up within a pause, or beside a missing value."""

    def __init__(self, step: float, pause: float) -> None:
        self._step, self._pause = step, pause
        self.held: Rows | None = None
        self._start = math.nan
        self._next = 0
        """The number of the next sample, counted from `_start`."""
        self._lost, self._gap = 0, False

    def feed(self, chunk: Rows, last: bool) -> Iterator[Stretch]:
        self.held = held = chunk.after(self.held)
        if not np.isfinite(held.times).any():
            return
        times = _row_times(held.times)
        edges = [0, *(np.flatnonzero(_breaks(times, self._pause)) + 1).tolist(), times.size]
        for begin, end in pairwise(edges):
            if begin or math.isnan(self._start):
                self._resume(times[begin])
            rows = begin + self._thinned(times[begin:end])
            open_end = end == times.size and not last
            if rows.size > (_MARGIN if open_end else 1):
                until = times[rows[-_MARGIN if open_end else -1]]
                yield from self._interpolated(times[rows], held.values[:, rows], until)
        self.held = held.since(rows[-2 * _MARGIN :][0])

    def _resume(self, time: float) -> None:
        index = math.ceil((time - self._start) / self._step - 1e-6) if time > self._start else -1
        if index >= self._next:
            self._lost, self._next = self._lost + index - self._next, index
        else:
            self._gap, self._start, self._next = not math.isnan(self._start), time, 0

    def _thinned(self, times: np.ndarray) -> np.ndarray:
        """Rows at nearly one time would make a spline magnify their noise."""
        rows = np.flatnonzero(np.diff(np.rint((times - self._start) / (self._step / 2)), prepend=-np.inf))
        return rows[np.diff(times[rows], prepend=-np.inf) > self._step / 4]

    def _interpolated(self, times: np.ndarray, values: np.ndarray, until: float) -> Iterator[Stretch]:
        from scipy.interpolate import CubicSpline

        places, end = (
            (times - self._start) / self._step,
            math.floor((until - self._start) / self._step + 1e-6) + 1,
        )
        good = np.isfinite(values)
        splines = [
            CubicSpline(places[ok], row[ok]) if ok.sum() > 1 else None
            for row, ok in zip(values, good, strict=True)
        ]
        for first in range(self._next, end, _BLOCK):
            wanted = np.arange(first, min(first + _BLOCK, end))
            even = np.full((len(values), wanted.size), np.nan, values.dtype)
            for row, spline, ok in zip(even, splines, good, strict=True):
                if spline:
                    row[:] = np.where(np.interp(wanted, places, ~ok) > 1e-6, np.nan, spline(wanted))
            yield Stretch(even, self._lost, self._gap)
            self._next, self._lost, self._gap = first + wanted.size, 0, False


def _row_times(times: np.ndarray) -> np.ndarray:
    """A row whose stamp is missing, repeated or out of order is placed evenly between the others."""
    rows, stamps = Grid(0.0).distinct(times)
    before, here, after = stamps[:-2], stamps[1:-1], stamps[2:]
    wild = np.flatnonzero((before < after) & ((here < before) | (here > after))) + 1
    return np.interp(np.arange(times.size), np.delete(rows, wild), np.delete(stamps, wild))


def _breaks(times: np.ndarray, pause: float) -> np.ndarray:
    """Which steps go back, or are pauses. A simulator's long step is none, as it grows from those before."""
    spans = np.diff(times)
    before = np.append(spans[1:2].sum(), spans[:-1])
    result: np.ndarray = (spans < 0) | ((spans > pause) & (spans > 10 * before))
    return result
