"""A table's columns of times. Each channel may have its own, to the left of it: `t1,a,t2,b`."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sources.block import SourceError
from sources.files.column_source import Channel
from sources.files.table.dates import DateReader
from sources.files.table.parser import Columns
from sources.files.timing.stated_clock import skew_s
from sources.files.timing.time_axis import TimeColumn
from sources.log import log


class Clock(NamedTuple):
    column: TimeColumn
    stem: str = ""
    """The letters of its name."""
    number: int | None = None
    """Which column of numbers it is."""
    dates: tuple[int, ...] = ()
    """Or which columns of dates: one, or a day and a time of day."""

    def read(self, columns: Columns, reader: DateReader) -> np.ndarray:
        if self.number is not None:
            return np.asarray(columns.numbers[self.number])
        *days, cells = (columns.dates[k] for k in self.dates)
        return reader.seconds(np.where(cells == "", "", days[0] + " " + cells) if days else cells)


def choose_clock(
    name: str, usual: Clock, picked: Mapping[Channel, Clock], first: Columns
) -> tuple[Clock, dict[int, float]]:
    """The one clock for the channels `picked`, which each name their own; and their skews, by column."""
    clocks = {clock.column.label: clock for clock in (usual, *picked.values())}
    seconds = {label: _seconds(clock, first) for label, clock in clocks.items()}

    def disagree(one: Clock, other: Clock) -> bool:
        """An unlike column, such as a machine's hours of running, may time nothing."""
        alike = one.stem == other.stem or one.column.unit_s == other.column.unit_s
        return alike and _rates_differ([seconds[each.column.label] for each in (one, other)])

    own = next(iter(picked.values()))
    common, skews_s = own if disagree(own, usual) else usual, {}
    label = common.column.label
    for channel, own in picked.items():
        if disagree(own, common):
            raise SourceError(
                f"{name} times {channel.label!r} by {own.column.label}, at another rate than {label}: "
                "pick the channels of one with --channel"
            )
        skews_s[channel.i] = 0.0 if own is common else skew_s(seconds[own.column.label], seconds[label])
    if strays := [own.column.label for channel, own in picked.items() if skews_s[channel.i] is None]:
        log.warning(f"{name}: timing all channels by {label}, though {strays[0]} differs from it")
    return common, {row: lag_s or 0.0 for row, lag_s in skews_s.items()}


def _seconds(clock: Clock, columns: Columns) -> np.ndarray:
    times = clock.read(columns, reader := DateReader())
    return times * (clock.column.unit_s or 1.0) + (reader.zero_ns or 0) / 1e9


def _rates_differ(columns: Sequence[np.ndarray]) -> bool:
    """By more than coarse or late stamps explain, and not by thousands, as unnamed units may."""
    logs, doubt = [], 0.005
    for times in columns:
        rows = np.flatnonzero(np.isfinite(times))
        if not (rows.size and (span := abs(times[rows[-1]] - times[rows[0]]))):
            return False
        logs.append(np.log(span / np.ptp(rows)))
        doubt += np.abs(np.diff(times[rows])).max() / span
    return bool(abs(math.remainder(logs[0] - logs[1], math.log(1000))) > doubt)
