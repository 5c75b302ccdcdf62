"""What a time column says of a stream: its rate, its start, and where each row belongs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sources.block import SourceError
from sources.files.timing.even_grid import RHYTHM, FalseTimes, Grid, UnevenTimes, fit_grid
from sources.files.timing.placing import Placer
from sources.files.timing.ramps import wrap_period
from sources.files.timing.resampling import Resampler, even_step
from sources.files.timing.stalls import Stalls
from sources.files.timing.stretch import Rows, Stretch
from sources.log import log

# Counts of these units since 1970 fall between 2001 and 2096, where no elapsed time does.
_EPOCH_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
_EPOCH_RANGE_S = (1e9, 4e9)
# A spreadsheet's dates, when shown as numbers, count days from 30 December 1899. These are 1970 and 2099.
_SERIAL_DAYS = (25_569, 73_000)
_DAY_S = 86_400
CERTAIN = 0.002
"""A rate that may be off by a larger share is called uncertain."""
_LOGGER_STEPS_S = np.array(
    [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200]
)


@dataclass(slots=True)
class TimeColumn:
    label: str
    unit_s: float | None = None
    """None when the unit is not known."""
    counter: bool = False
    """It numbers the rows: it shows losses, but no rate."""
    zero_ns: int | None = None
    """For dates, the moment that reads 0."""
    dated: bool = False
    """Its name says that it holds dates."""


class TimeAxis:
    """Learns from the `head` of a column. A rate that is stated elsewhere overrules uneven times."""

    def __init__(self, name: str, column: TimeColumn, head: Rows, stated_hz: float | None) -> None:
        self._name, self._head_rows = name, head.times.size
        self._period = wrap_period(head.times) if column.unit_s is None else None
        self.column = column = replace(column, counter=column.counter or self._period is not None)
        self._needed = stated_hz is None and not column.counter
        self._grid: Grid | None = None
        self._pause: float | None = None
        """Set if the rows are resampled."""
        self.rate_hz: float | None = None
        self.utc_ns: int | None = None

        times = self._unwrapped(head.times, math.nan)
        first = float(next(iter(times[np.isfinite(times)]), 0))
        for unit_s in _EPOCH_UNITS_S:
            if column.unit_s in (None, unit_s) and _EPOCH_RANGE_S[0] < first * unit_s < _EPOCH_RANGE_S[1]:
                column.unit_s, column.zero_ns = unit_s, column.zero_ns or 0
        stated_step = 1 / (stated_hz * column.unit_s) if stated_hz and column.unit_s else None
        # Rows that mostly keep the stated step were stamped by the sample clock, and so were the others.
        self._on_step = stated_step and np.mean(np.abs(np.diff(times) / stated_step - 1) < 0.01) > 0.5
        self._stalls = Stalls(name, times)
        try:
            self._grid = fit_grid(self._stalls.corrected(times), head.values, stated_step)
        except UnevenTimes as error:
            if self._resamples(error):
                step, self._pause = even_step(times)
                self._grid = Grid(stated_step or step, start=first)
        if column.counter:
            return
        if self._grid:
            self._notice_day_numbers(self._grid)
            self.rate_hz = self._grid.rate_hz(column.unit_s or 1.0)
            first = self._grid.start
            if self._needed and self._pause is None:
                self._notice_doubt(self._grid, times, self.rate_hz)
        if column.unit_s and column.zero_ns is not None:
            utc_ns = column.zero_ns + round(first * column.unit_s * 1e6) * 1000
            self.utc_ns = utc_ns if abs(utc_ns) < 2**63 else None  # a model may count from the year 1

    def stretches(self, chunks: Iterable[Rows]) -> Iterator[Stretch]:
        """Every row of the column, from its top."""
        follower: Placer | Resampler | None = None
        if grid := self._grid:
            follower = (
                Placer(grid, self._head_rows) if self._pause is None else Resampler(grid.step, self._pause)
            )
        marked = self._with_end(chunks)
        for rows, last in self._stalls.mended(marked) if isinstance(follower, Placer) else marked:
            try:
                yield from follower.feed(rows, last) if follower else [Stretch(rows.values)]
            except UnevenTimes as error:
                assert grid and follower and follower.held
                rows = follower.held
                error = FalseTimes(*error.args) if grid.rough else error
                follower = Resampler(grid.step, 16 * grid.step) if self._resamples(error) else None
                yield from follower.feed(rows, last) if follower else [Stretch(rows.values)]

    def _with_end(self, chunks: Iterable[Rows]) -> Iterator[tuple[Rows, bool]]:
        rows, before = None, math.nan
        for rows in chunks:
            times = self._unwrapped(rows.times, before)
            if self._period and np.isfinite(times).any():
                before = times[np.isfinite(times)][-1]
            yield Rows(rows.values, times), False
        if rows is not None:
            yield rows.since(rows.times.size), True

    def _unwrapped(self, times: np.ndarray, before: float) -> np.ndarray:
        if self._period is None:
            return times
        counts = np.append(before, times)
        known = counts[np.isfinite(counts)]
        counts[np.isfinite(counts)] = known[:1] + np.cumsum(np.diff(known, prepend=known[:1]) % self._period)
        return counts[1:]

    def _resamples(self, error: UnevenTimes) -> bool:
        """Say what becomes of uneven times. Raises if they are needed, and of no use."""
        label = self.column.label
        if not self._needed and (
            isinstance(error, FalseTimes) or self._stalls.suspected or not self._on_step
        ):
            log.warning(f"{self._name}: ignoring {label}, as {error}")
            return False
        if isinstance(error, FalseTimes):
            raise SourceError(
                f"{self._name}: {label} is not evenly spaced, as {error}: "
                "mend it, or give --rate to ignore it"
            ) from error
        log.warning(f"{self._name}: {label} is uneven, as {error}; resampling the rows to an even step")
        return True

    def _notice_day_numbers(self, grid: Grid) -> None:
        column = self.column
        if column.unit_s is None and _SERIAL_DAYS[0] < grid.start < _SERIAL_DAYS[1]:
            # An hour is 0.041667 days, which is no usual step in seconds or milliseconds.
            usual = np.isclose(grid.step * _DAY_S, _LOGGER_STEPS_S, rtol=1e-4, atol=0).any()
            if column.dated or usual:
                column.unit_s, column.zero_ns = _DAY_S, -_SERIAL_DAYS[0] * _DAY_S * 10**9

    def _notice_doubt(self, grid: Grid, times: np.ndarray, rate_hz: float) -> None:
        """Bursts of samples look like long bunches of stamps, and a few rough stamps give a rough rate."""
        lost = grid.breaks(*grid.distinct(times))[1]
        margin = grid.margin + abs(rate_hz * grid.step * (self.column.unit_s or 1.0) - 1)
        frequent = lost.size > 2 or (lost.size > 0 and times.size <= RHYTHM * (lost.size + 1))
        if frequent and np.median(lost) * lost.size > times.size:
            mean_hz = rate_hz * times.size / (times.size + lost.sum())
            log.warning(
                f"{self._name}: {self.column.label} shows bursts at {rate_hz:.7g} rows a second; "
                f"if they only arrived in bunches, give --rate (about {mean_hz:.3g})"
            )
        elif grid.rough and margin > CERTAIN:
            log.warning(
                f"{self._name}: {self.column.label} is too rough to fix the rate: {rate_hz:.7g} is uncertain "
                f"by {math.ceil(1000 * margin) / 10:g} %, as is every frequency; give --rate if you know it"
            )
