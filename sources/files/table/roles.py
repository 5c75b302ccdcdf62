"""Decides which columns of a table tell the time, and which are channels."""

import re
from typing import NamedTuple

import numpy as np

from sources.block import SourceOptions
from sources.channels import distinct_labels, pick_channels, without_unit
from sources.files.column_source import Channel, pair_iq
from sources.files.table import dates
from sources.files.table.cells import Kind
from sources.files.table.clocks import Clock, choose_clock
from sources.files.table.dialect import Dialect
from sources.files.table.header import Header
from sources.files.table.parser import Columns
from sources.files.timing import labels
from sources.files.timing.ramps import advances, counts_rows, is_even_ramp
from sources.files.timing.time_axis import TimeColumn


class Roles(NamedTuple):
    channels: list[Channel]
    clock: Clock | None
    timed: list[int] | slice = slice(None)
    """The columns of numbers that the clock is for."""


def find_roles(file: str, dialect: Dialect, header: Header, first: Columns, options: SourceOptions) -> Roles:
    """By their names where they have any, checked against the `first` rows."""
    numeric = list(dialect.decimals)
    names = [header.names[k] if header.names else "" for k in numeric]
    units = [header.units[k] or dialect.units[k] or "" for k in numeric]
    stamps = _date_clocks(dialect, first.dates)
    times: dict[int, Clock] = {}  # by their place in the table
    counters: dict[int, Clock] = {}
    for row, (k, name, values) in enumerate(zip(numeric, names, first.numbers, strict=True)):
        label = f"the column {name!r}" if name and names.count(name) == 1 else f"column {k + 1}"
        unit_s = labels.time_unit_s(units[row]) or labels.named_unit_s(name)
        if len(numeric) == 1 or not values.size or (name and name in options.channel):
            continue
        stem = re.sub(r"[\W\d_]", "", without_unit(name).lower())
        # `T` may be a temperature and `Rise time (ms)` a measurement, so a name alone is not enough.
        surely = row == 0 and labels.names_time(name) and len(labels.words(name)[0]) > 1
        is_first = (row == len(counters) or not name) and not times and not stamps
        if surely or ((unit_s or labels.names_time(name)) and advances(values, 0.8)):
            times[k] = Clock(TimeColumn(label, unit_s, dated="date" in labels.words(name)), stem, row)
        elif (row == 0 or (name and labels.names_counter(name))) and counts_rows(values):
            counter = labels.names_counter(name) or header.units[k].lower() == "sequence"
            (counters if counter else times)[k] = Clock(TimeColumn(label, counter=counter), stem, row)
        elif (is_first or (stem and stem in [each.stem for each in times.values()])) and is_even_ramp(values):
            times[k] = Clock(TimeColumn(label), stem, row)

    rows = [row for row, k in enumerate(numeric) if k not in times | counters] or [len(numeric) - 1]
    titled = zip(distinct_labels([names[row] for row in rows]), rows, strict=True)
    channels = [Channel(title, row, unit=units[row]) for title, row in titled]
    # Numbers in a known unit are finer than dates, as a rule.
    ranked = sorted((times | stamps | counters).values(), key=lambda clock: clock.column.unit_s is None)
    usual, clocks = next((clock for clock in ranked if clock.number not in rows), None), times | stamps
    places = {row: max((k for k in clocks if k < numeric[row]), default=-1) for row in rows}
    if usual is None or len({*places.values()} - {-1}) < 2:
        return Roles(channels, usual)

    paired = channels if options.iq else pair_iq(channels)
    picked = [paired[k] for k in pick_channels([each.label for each in paired], options.channel)]
    clock, skews_s = choose_clock(file, usual, {c: clocks.get(places[c.i], usual) for c in picked}, first)
    channels = [channel._replace(skew_s=skews_s.get(channel.i, 0.0)) for channel in channels]
    return Roles(channels, clock, list(skews_s))


def _date_clocks(dialect: Dialect, columns: list[np.ndarray]) -> dict[int, Clock]:
    samples = [[cell.strip() for cell in column[:200]] for column in columns]
    days = [k for k, sample in enumerate(samples) if any(map(dates.has_day, sample))]
    hours = [k for k, sample in enumerate(samples) if any(map(dates.has_clock, sample))]
    found: list[tuple[int, ...]] = [(k,) for k in days if k in hours]
    found = found or [(*days[n : n + 1], k) for n, k in enumerate(hours)] or [(k,) for k in days]
    places = [k for k, kind in enumerate(dialect.kinds) if kind is Kind.DATE]
    return {
        places[each[-1]]: Clock(TimeColumn(f"the time in column {places[each[-1]] + 1}", 1.0), dates=each)
        for each in found
    }
