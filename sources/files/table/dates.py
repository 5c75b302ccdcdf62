"""Dates and times of day, as seconds."""

import math
import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

import numpy as np

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)"
    rf"|\d\d?[- .]+{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = re.compile(
    rf"(?:[a-z]{{3,9}},? (?=\w+[- ]))??(?P<day>{_DAY})?(?(day)(?:(?:,? +|[T_])(?=\d)|$))"
    r"(?:(?P<hours>\d{1,4}):(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?(?:[.,](?P<fraction>\d+))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?",
    re.IGNORECASE | re.ASCII,
)
_DAY_S = 86400
_MANY_ROWS = 100
_MAX_CHARS = 56
CELL = np.dtype(f"S{_MAX_CHARS}")
"""Columns of dates are arrays of bytes, which are far cheaper to make than strings."""


def as_column(cells: Iterable[str]) -> np.ndarray:
    return np.array([cell.encode("ascii", "replace") for cell in cells], CELL)


def as_text(column: np.ndarray) -> list[str]:
    return [cell.decode("ascii", "replace").strip() for cell in column.tolist()]


def is_date(cell: str) -> bool:
    return cell != "" and _STAMP.fullmatch(cell) is not None


def has_day(cell: str) -> bool:
    return bool((match := _STAMP.fullmatch(cell)) and match["day"])


def has_clock(cell: str) -> bool:
    return bool((match := _STAMP.fullmatch(cell)) and match["hours"])


class DateReader:
    """Reads one column, chunk by chunk. Times with no zone are taken as UTC."""

    def __init__(self) -> None:
        self._day_first = [True, False]
        """The readings of 01/02/2024 that the column has not yet ruled out."""
        self._zero_days: dict[bool, int] = {}
        self._last_s = math.nan

    @property
    def zero_ns(self) -> int | None:
        """The midnight from which `seconds` counts, unless there is no date or it can be read in two ways."""
        days = {self._zero_days.get(order) for order in self._day_first}
        day = days.pop()
        return None if days or day is None else day * _DAY_S * 10**9

    def seconds(self, cells: np.ndarray) -> np.ndarray:
        """NaN for a cell that is no date."""
        if len(cells) < _MANY_ROWS or (peeled := _peel_seconds(cells)) is None:
            return self._each(cells)
        minutes, repeats, seconds = peeled
        times: np.ndarray = np.repeat(self._each(minutes), repeats) + seconds
        return times

    def _each(self, cells: np.ndarray) -> np.ndarray:
        matches = [_STAMP.fullmatch(cell) if cell else None for cell in as_text(cells)]
        clock = np.array([_clock_s(match) if match else math.nan for match in matches])
        days = [match and match["day"] for match in matches]
        if not self._zero_days and not any(days):
            return self._across_midnight(clock)
        readings = {order: clock + self._days(days, order) * _DAY_S for order in self._day_first}
        # The right order makes every date valid, and the column as short as it can be.
        costs = {order: self._cost(times) for order, times in readings.items()}
        self._day_first = [order for order, cost in costs.items() if cost == min(costs.values())]
        return readings[self._day_first[0]]

    def _days(self, texts: list[str | None], day_first: bool) -> np.ndarray:
        numbers = np.array([_day_number(text, day_first) if text else math.nan for text in texts])
        if (known := numbers[np.isfinite(numbers)]).size:
            self._zero_days.setdefault(day_first, int(known[0]))
        return numbers - self._zero_days.get(day_first, 0)

    @staticmethod
    def _cost(times: np.ndarray) -> tuple[int, float]:
        known = times[np.isfinite(times)]
        return -known.size, float(np.abs(np.diff(known, prepend=0)).sum())

    def _across_midnight(self, clock: np.ndarray) -> np.ndarray:
        known = np.isfinite(clock)
        if known.any():
            last = self._last_s if math.isfinite(self._last_s) else clock[known][0]
            steps = np.diff(clock[known], prepend=last)
            clock[known] += np.cumsum(np.rint(-steps / _DAY_S).clip(0)) * _DAY_S
            self._last_s = clock[known][-1]
        return clock


def _peel_seconds(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Cells with their seconds zeroed, how often each repeats, and the seconds taken from every cell.

    A fast log changes little but its seconds, and those can be read for all rows at once.
    """
    model = _STAMP.fullmatch(cells[len(cells) // 2].decode("ascii", "replace").rstrip())
    if model is None or model["seconds"] is None:
        return None
    text = cells.astype(CELL)  # a copy
    chars = text.view(np.uint8).reshape(-1, _MAX_CHARS)
    first, end = model.start("seconds"), max(model.end("seconds"), model.end("fraction"))
    if end - first > 18:
        return None
    places = [place for place in range(first, end) if place != first + 2]
    digits = chars[:, places] - np.uint8(ord("0"))
    # Only in rows laid out like the model are those digits the seconds.
    alike = (digits < 10).all(axis=1) & (chars[:, first - 1] == ord(":")) & (chars[:, first - 4] == ord(":"))
    if model["fraction"]:
        alike &= chars[:, first + 2] == ord(model.string[first + 2])
    digits *= alike[:, None]
    chars[:, places] -= digits
    words = chars.view(np.uint64)
    heads = np.flatnonzero(np.concatenate([[True], (words[1:] != words[:-1]).any(axis=1)]))
    seconds = digits @ 10.0 ** np.arange(1, 1 - len(places), -1)
    return text[heads], np.diff(heads, append=len(cells)), seconds


def _clock_s(match: re.Match[str]) -> float:
    _, hours, minutes, seconds, fraction, half, zone_hours, zone_minutes = match.groups()
    if hours is None:
        return 0.0
    if seconds is None and fraction is not None:  # a spreadsheet's mm:ss.0
        hours, minutes, seconds = "0", hours, minutes
    hour = int(hours) if half is None else int(hours) % 12 + 12 * (half.lower() == "pm")
    total = hour * 3600 + int(minutes) * 60 + float(f"{seconds or 0}.{fraction or 0}")
    if zone_hours is None:
        return total
    return total - int(zone_hours) * 3600 - int(zone_hours[0] + (zone_minutes or "0")) * 60


@lru_cache(maxsize=256)
def _day_number(text: str, day_first: bool) -> float:
    """Days since 1970, or NaN for a day that does not exist."""
    fields = re.findall(r"\d+", text)
    if name := re.search("[a-z]{3}", text.lower()):
        month, (day, year) = _MONTHS.index(name[0]) + 1, map(int, fields)
    elif len(fields[0]) == 4:
        year, month, day = map(int, fields)
    elif day_first or "." in text:
        day, month, year = map(int, fields)
    else:
        month, day, year = map(int, fields)
    if year < 100:
        year += 2000 if year < 70 else 1900
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return math.nan
