"""LabVIEW's measurement text, through lvm_read. Only its parser is used, as its `read` unpickles a cache."""

import re
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from sources.block import Source, SourceError, SourceOptions
from sources.extras import require
from sources.files.arrays.array_file import ArrayFile
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import check_size, opening
from sources.files.arrays.variable import own_axis, utc_ns_of, with_unit
from sources.files.binary import file_size
from sources.files.text import Text
from sources.files.timing.labels import axis_unit_s
from sources.files.timing.stated_clock import Segment, rounded_rate
from sources.log import log

MAX_BYTES = 100_000_000
_X = "X_Value"
Parsed = dict[str, Any]
"""A segment's fields and rows."""


def open_lvm(name: str, file: BinaryIO, options: SourceOptions) -> Source:
    lvm_read, contents = require("lvm_read", "instruments"), Contents("LabVIEW measurement")
    check_size(
        name, file_size(file), MAX_BYTES, "save it as TDMS, or add --format text to stream it as a table"
    )
    decoded = Text(name, file)
    contents.close = decoded.close
    text, newline, unfinished = decoded.whole().rpartition("\n")
    if unfinished.strip():
        log.warning(f"{name} is cut off within its last row; reading the rows before it")
    with opening(name, contents.container):
        parsed = lvm_read.read_str(text + newline)
        segments = [parsed[k] for k in range(parsed["Segments"]) if len(parsed[k].get("data", ()))]
        _spell_intervals(segments, text, parsed["Decimal_Separator"])
        names = segments[0]["Channel names"]
        if any(segment["Channel names"] != names for segment in segments):
            raise SourceError(f"{name} changes its channels between segments: split it there")
        origins: dict[int, float] = {}
        for column in range(min(len(names), segments[0]["data"].shape[1])):
            if names[column] not in (_X, "Comment"):
                _add_channel(contents, segments, column, origins)
    return ArrayFile(name, file, contents, options)


def _spell_intervals(segments: list[Parsed], text: str, decimal: str) -> None:
    """Put back each `Delta_X` as it is written, since lvm_read drops the zeros that tell its precision."""
    rows = " ".join(re.findall(r"\nDelta_X(.*)", text)).replace(decimal, ".")
    spellings = {float(cell): cell for cell in re.findall(r"\d[\d.]*(?:[Ee][-+]?\d+)?", rows)}
    for segment in segments:
        segment["Delta_X"] = [step and spellings.get(step) for step in segment.get("Delta_X", ())]


def _add_channel(contents: Contents, segments: list[Parsed], column: int, origins: dict[int, float]) -> None:
    """`origins` holds the first `X0` met with each time of day. Any other `X0` counts from that one."""
    names = segments[0]["Channel names"]
    x = max((k for k in range(column) if names[k] == _X), default=None)

    def field(segment: Parsed, key: str) -> Any:
        with suppress(LookupError):
            return segment[key][column - (x is not None)]  # the fields begin after the first X column
        return ""

    label = with_unit(names[column], field(segments[0], "Y_Unit_Label"))
    parts: list[np.ndarray] = []
    times_s: list[np.ndarray] = []
    stated, zeros_ns, row = [], [], 0
    for segment in segments:
        unit, quantity = field(segment, "X_Unit_Label"), field(segment, "X_Dimension")
        if (unit_s := axis_unit_s(unit, quantity)) is None:
            contents.add_untimed(label, unit or quantity)
            return
        known = np.flatnonzero(~np.isnan(segment["data"][:, column]))
        if not known.size:
            continue
        rows = segment["data"][: known[-1] + 1]  # a slower channel ends early
        moment = f"{field(segment, 'Date').replace('/', '-')}T{field(segment, 'Time').replace(',', '.')}"
        utc_ns = utc_ns_of(moment) or 0
        x0_s = unit_s * np.nan_to_num((field(segment, "X0") or 0.0) if x is None else rows[0, x])
        zeros_ns.append(utc_ns and utc_ns - round(origins.setdefault(utc_ns, x0_s) * 1e9))
        if x is not None:
            restarts = times_s and x0_s <= times_s[-1][-1]
            times_s.append(rows[:, x] * unit_s + ((zeros_ns[-1] - zeros_ns[0]) / 1e9 if restarts else 0))
        elif interval := field(segment, "Delta_X"):
            stated.append(Segment(row, *rounded_rate(interval, unit_s), zeros_ns[-1] + round(x0_s * 1e9)))
        parts.append(rows[:, column])
        row += len(rows)
    if parts:
        axis = own_axis(np.concatenate(times_s), 1.0, zeros_ns[0] or None) if times_s else None
        contents.add(label, np.concatenate(parts), segments=stated, axis=axis)
