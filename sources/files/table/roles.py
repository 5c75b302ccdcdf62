"""Decides which columns of a table tell the time, and which are channels."""

from dataclasses import dataclass

import numpy as np

from sources.channels import distinct_labels
from sources.files.column_source import Channel
from sources.files.table import dates
from sources.files.table.cells import Kind
from sources.files.table.dialect import Dialect
from sources.files.table.header import Header
from sources.files.table.parser import Columns
from sources.files.timing import labels
from sources.files.timing.ramps import advances, counts_rows, is_even_ramp
from sources.files.timing.time_axis import TimeColumn


@dataclass(frozen=True, slots=True)
class Roles:
    channels: list[Channel]
    time: TimeColumn | None = None
    time_number: int | None = None
    """Which column of numbers is the time."""
    time_dates: tuple[int, ...] = ()
    """Or which columns of dates: one, or a day and a time of day."""


def find_roles(dialect: Dialect, header: Header, first: Columns, wanted: tuple[str, ...]) -> Roles:
    """By their names where they have any, checked against the `first` rows."""
    numeric = list(dialect.decimals)
    names = [header.names[k] if header.names else "" for k in numeric]
    units = [header.units[k] or dialect.units[k] or "" for k in numeric]
    stamps = _date_columns(first.dates)
    times: list[tuple[int, TimeColumn]] = []
    counters: list[tuple[int, TimeColumn]] = []
    for row, (k, name, values) in enumerate(zip(numeric, names, first.numbers, strict=True)):
        label = f"the column {name!r}" if name else f"column {k + 1}"
        unit_s = labels.time_unit_s(units[row]) or labels.named_unit_s(name)
        if len(numeric) == 1 or not values.size or (name and name in wanted):
            continue
        # `T` may be a temperature and `Rise time (ms)` a measurement, so a name alone is not enough.
        surely = row == 0 and labels.names_time(name) and len(labels.words(name)[0]) > 1
        if surely or ((unit_s or labels.names_time(name)) and advances(values, 0.8)):
            times.append((row, TimeColumn(label, unit_s, dated="date" in labels.words(name))))
        elif (row == 0 or (name and labels.names_counter(name))) and counts_rows(values):
            counter = labels.names_counter(name) or header.units[k].lower() == "sequence"
            (counters if counter else times).append((row, TimeColumn(label, counter=counter)))
        elif (row == len(counters) or not name) and not times and not stamps and is_even_ramp(values):
            times.append((row, TimeColumn(label)))

    taken = {row for row, _ in times + counters}
    rows = [row for row in range(len(numeric)) if row not in taken] or [len(numeric) - 1]
    titled = zip(distinct_labels([names[row] for row in rows]), rows, strict=True)
    channels = [Channel(title, row, unit=units[row]) for title, row in titled]
    # Numbers in a known unit are finer than dates, as a rule.
    times.sort(key=lambda time: time[1].unit_s is None)
    if stamps and not (times and times[0][1].unit_s):
        k = [k for k, kind in enumerate(dialect.kinds) if kind is Kind.DATE][stamps[-1]]
        return Roles(channels, TimeColumn(f"the time in column {k + 1}", 1.0), time_dates=stamps)
    for row, time in times + counters:
        if row not in rows:
            return Roles(channels, time, time_number=row)
    return Roles(channels)


def _date_columns(columns: list[np.ndarray]) -> tuple[int, ...]:
    samples = [[cell.strip() for cell in column[:200]] for column in columns]
    days = [k for k, sample in enumerate(samples) if any(map(dates.has_day, sample))]
    clocks = [k for k, sample in enumerate(samples) if any(map(dates.has_clock, sample))]
    if both := [k for k in days if k in clocks]:
        return (both[0],)
    return (*days[:1], *clocks[:1])
