"""Reads what stands above a table's data: the names and units of its columns, and a stated rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sources.files.table import cells
from sources.files.table.cells import Kind
from sources.files.table.dialect import COMMENT, SPACES, Dialect, split
from sources.files.units import names_time, time_unit_s

_UNIT = re.compile(
    r"[(\[].*[)\]]|[numµμkc]?(?:v|volts?|a|amps?|w|pa|g|m|n|hz)|.*/s.?.?|°.?|deg.?.?|%|-|db.?|m?bar|psi|rpm"
    r"|counts?|days?|sequence|units?|a\.?u\.?",
    re.IGNORECASE,
)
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
    """Of each column; None when the table has no header."""
    units: list[str]
    rate_hz: float | None
    lines: frozenset[str]
    """As they stand in the file: a logger that restarts writes them again."""


def read_header(preamble: Sequence[str], dialect: Dialect) -> Header:
    width = len(dialect.kinds)
    used = [k for k, kind in enumerate(dialect.kinds) if kind in (Kind.NUMBER, Kind.DATE)]
    lines = [line for line in preamble if re.search(r"\w", line)]
    rows: list[list[str]] = []  # from the data upwards
    for line in lines[:-4:-1]:
        row = _labels(line, dialect)
        if len(row) <= used[-1] and rows:
            break
        if len(row) > used[-1]:
            rows.append(row + [""] * (width - len(row)))

    names, units = None, [""] * width
    for level, row in enumerate(rows):
        labels = [row[k] for k in used if row[k]]
        above = rows[level + 1 :] and sum(bool(rows[level + 1][k]) for k in used) >= max(len(used) - 1, 1)
        if above and not any(units) and _are_units(labels):
            units = row
        elif len(labels) >= len(used) / 2 and not (above and len(set(labels)) < len(labels)):
            names = row
            break
    if names is None and lines and (first := re.match(r"\W*(\w+(\s*[(\[].*?[)\]])?)", lines[-1])):
        # Names with spaces cannot be matched to columns between spaces, but the unit of time is too precious to lose.
        units[0] = (first[2] or "").strip() if names_time(first[1]) else units[0]
    rate_hz = _rigol_rate(names, units) or _stated_rate(lines)
    return Header(names and names[:width], units[:width], rate_hz, frozenset(lines))


def _labels(line: str, dialect: Dialect) -> list[str]:
    if comment := COMMENT.match(line):
        rest = line[comment.end() :]
        line = line if rest.startswith(dialect.separator) and dialect.separator != SPACES else rest
    width = len(dialect.kinds)
    if width == 1:
        return [line.strip(' \t"')]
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
    return (bool(labels) and known >= len(labels) / 2) or any(map(time_unit_s, labels[:1]))


def _rigol_rate(names: list[str] | None, units: list[str]) -> float | None:
    """Newer Rigol scopes number the rows, and put the step under the word `Increment`."""
    for name, unit in zip(names or [], units, strict=False):
        if name == "Increment" and (step := cells.to_number(unit, ".")) and 1e-15 < step < 1e15:
            return float(f"{1 / step:.12g}")
    return None


def _stated_rate(lines: list[str]) -> float | None:
    """From a title row such as `Sample rate: 2.5 kHz` or `Sample Interval,4e-6`."""
    for line in lines:
        match = _RATE.search(line[:200]) or _INTERVAL.search(line[:200])
        # `1,000` is a thousand or one, depending on who wrote it.
        if not match or re.fullmatch(r"[1-9]\d{0,2},\d{3}", match["number"]):
            continue
        value = cells.to_number(match["number"], ".") or cells.to_number(match["number"], ",")
        unit = match["named_unit"] or match["unit"]
        if not value or not 1e-15 < value < 1e15:
            continue
        if match.re is _INTERVAL and (unit_s := time_unit_s(unit or "s")):
            return float(f"{1 / (value * unit_s):.12g}")
        if match.re is _RATE and (
            prefix := re.fullmatch(r"([kKMG]?)(?i:hz|sa?/s|sps|samples/s(?:ec)?|)", unit)
        ):
            return value * {"": 1, "K": 1e3, "M": 1e6, "G": 1e9}[prefix[1].upper()]
    return None
