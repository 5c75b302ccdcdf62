"""Reads what stands above a table's data: the names and units of its columns, and a stated rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sources.files.table import cells
from sources.files.table.cells import Kind
from sources.files.table.dialect import COMMENT, SPACES, Dialect, split
from sources.files.timing.labels import names_time, time_unit_s
from sources.files.timing.stated_clock import rate_of, rounding

_UNIT = re.compile(
    r"[(\[].*[)\]]|[numµμkc]?(?:v|volts?|a|amps?|w|pa|g|m|n|hz)|.*/s.?.?|°.?|deg.?.?|%|-|db.?|m?bar|psi|rpm"
    r"|counts?|days?|sequence|units?|a\.?u\.?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[^:=]{1,40}(: |=)")
_TITLE = re.compile(r"[:=]\s*[-+]?\d|\S {3,}\S")
"""Above a single column, a setting or a line of several fields is not its name."""
_IQ = re.compile(r"(?<![A-Za-z])I/?Q(?![a-z])")
_FIRST_UNIT = re.compile(r"\W*(\w+)\s*([(\[].*?[)\]])")
_SETTING = (
    r"\W*?[ \t,;:=]+\"?(?P<number>\d[\d.,]*\d(?:e[-+]?\d+)?|\d(?:e[-+]?\d+)?)[ \t,;\"]*(?P<unit>[a-zµμ/]*)"
)
_NAMED_UNIT = r"(?: ?[(\[](?P<named_unit>[^)\]]*)[)\]])?"
_RATE = re.compile(
    rf"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)(?:_hz)?|\bfs){_NAMED_UNIT}{_SETTING}", re.I
)
_INTERVAL = re.compile(
    rf"(?:sampl(?:e|ing)[ _]?(?:interval|period)|\bdelta_x|\bdt){_NAMED_UNIT}{_SETTING}", re.I
)


@dataclass(frozen=True, slots=True)
class Header:
    names: list[str] | None
    """Of each column, and perhaps of more; None when the table has no header."""
    units: list[str]
    rates_hz: dict[str, float]
    """Each rate that a title states, by where it stands."""
    lines: frozenset[str]
    """As they stand in the file: a logger that restarts writes them again."""
    margin: float
    """The share by which a stated rate may be off."""
    says_iq: bool


def read_header(preamble: Sequence[str], dialect: Dialect) -> Header:
    lines = [line for line in preamble if re.search(r"\w", line)]
    # `numpy.savetxt` writes its header as a comment; other comments are notes.
    plain = [line for line in lines if not COMMENT.match(line)]
    names, units = _names_and_units(
        [line for line in lines if line in plain or not _NOTE.match(line)], dialect
    )
    if names is None:
        names, units = _names_and_units(plain, dialect)
    # Between spaces, names with spaces may not be matched to columns; but a unit of time must not be lost.
    if names is None and lines and (first := _FIRST_UNIT.match(lines[-1])) and names_time(first[1]):
        units[0] = first[2]
    margins = dict(filter(None, [_rigol_rate(names, units), *map(_stated_rate, lines)]))
    rates_hz = list(margins)
    origins = ["header"] if len(rates_hz) == 1 else [f"title {k + 1}" for k in range(len(rates_hz))]
    says_iq = len(_IQ.findall(" ".join(lines))) > len(_IQ.findall(" ".join(names or ())))
    stated = dict(zip(origins, rates_hz, strict=True))
    return Header(names, units, stated, frozenset(lines), min(margins.values(), default=0.0), says_iq)


def _names_and_units(lines: list[str], dialect: Dialect) -> tuple[list[str] | None, list[str]]:
    width = len(dialect.kinds)
    used = [k for k, kind in enumerate(dialect.kinds) if kind in (Kind.NUMBER, Kind.DATE)]
    rows = [_labels(line, dialect) for line in lines[:-4:-1]]  # from the data upwards
    rows = [row + [""] * (width - len(row)) for row in rows if len(row) > used[-1]]
    units = [""] * width
    for row, above in zip_longest(rows, rows[1:]):
        labels = [row[k] for k in used if row[k]]
        named_above = above is not None and sum(bool(above[k]) for k in used) >= max(len(used) - 1, 1)
        if named_above and not any(units) and _are_units(labels):
            units = row
        elif len(labels) >= len(used) / 2 and not (named_above and len(set(labels)) < len(labels)):
            return row, units
    return None, units


def _labels(line: str, dialect: Dialect) -> list[str]:
    if comment := COMMENT.match(line):
        rest = line[comment.end() :]
        line = line if rest.startswith(dialect.separator) and dialect.separator != SPACES else rest
    width = len(dialect.kinds)
    if width == 1:
        return [] if _TITLE.search(line) else [line.strip(' \t"')]
    row = next(split([line], dialect.separator))
    if dialect.separator != SPACES or len(row) == width:
        return row
    for pattern in (r"\t| {2,}", r"(?<=[)\]]) +", r" +(?![(\[ ])", r" *[,;] *"):
        if len(row := re.split(pattern, line.strip())) == width:
            return row
    row = next(split([line], SPACES))
    # A date and a time under one name, or an index under none.
    if len(row) == width - 1 and not comment:
        return (
            [row[0], *row]
            if dialect.kinds[:2] == (Kind.DATE, Kind.DATE)
            else ["", *row] * line.startswith(" ")
        )
    return []


def _are_units(labels: list[str]) -> bool:
    known = sum(bool(_UNIT.fullmatch(label) or time_unit_s(label)) for label in labels)
    return (bool(labels) and known > len(labels) / 2) or any(map(time_unit_s, labels[:1]))


def _rigol_rate(names: list[str] | None, units: list[str]) -> tuple[float, float] | None:
    """Newer Rigol scopes number the rows, and put the step under the word `Increment`."""
    for name, unit in zip(names or [], units, strict=False):
        if name == "Increment" and (step := cells.to_number(unit, ".")) and 1e-15 < step < 1e15:
            return _rate_of_interval(step, 1.0)
    return None


def _stated_rate(line: str) -> tuple[float, float] | None:
    """From a title row such as `Sample rate: 2.5 kHz` or `Sample Interval,4e-6`."""
    match = _RATE.search(line[:200]) or _INTERVAL.search(line[:200])
    # `1,000` is a thousand or one, depending on who wrote it.
    if not match or re.fullmatch(r"[1-9]\d{0,2},\d{3}", match["number"]):
        return None
    value = cells.to_number(match["number"], ".") or cells.to_number(match["number"], ",")
    unit = match["named_unit"] or match["unit"]
    if not value or not 1e-15 < value < 1e15:
        return None
    if match.re is _INTERVAL:
        return _rate_of_interval(value, unit_s) if (unit_s := time_unit_s(unit or "s")) else None
    prefix = re.fullmatch(r"([kKMG]?)(?i:hz|sa?/s|sps|samples/s(?:ec)?|)", unit)
    return (value * {"": 1, "K": 1e3, "M": 1e6, "G": 1e9}[prefix[1].upper()], 0.0) if prefix else None


def _rate_of_interval(interval: float, unit_s: float) -> tuple[float, float]:
    """And its margin. A title drops zeros, so a round interval is exact, as is that of a whole rate."""
    rate_hz = rate_of(interval * unit_s)
    exact = rate_hz.is_integer() or interval.is_integer() or interval == float(f"{interval:.1g}")
    return rate_hz, 0.0 if exact else rounding(repr(interval))
