"""What a column's or a variable's name says about time."""

import re

_SECONDS = {
    "ps": 1e-12,
    "ns|nsecs?|nanos|nanoseconds?": 1e-9,
    "[uµμ]s|[uµμ]secs?|micros|microseconds?": 1e-6,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "s|secs?|seconds?|sek|sekunden?": 1.0,
    "mins?|minutes?|minuten": 60.0,
    "h|hrs?|hours?|std|stunden?": 3600.0,
}
_TIME = re.compile(
    r"time|timestamps?|datetime|date|elapsed|epoch|unix|utc|uptime|x-axis|zeit|zeitstempel|temps|tiempo|tempo|tijd"
    r"|tid|czas|время|时间|時間|時刻"
)
_COUNTER = re.compile(
    r"|#|n|no|nr|k|id|idx|index|row|samples?|seq|sequence|count|counter|point|scan|record|unnamed 0"
)


def words(label: str) -> list[str]:
    """`elapsedTime_ms` as elapsed, time, ms."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", label)
    return re.findall(r"x-axis|[^\W_]+", spaced.lower())


def time_unit_s(text: str) -> float | None:
    """The seconds in a unit such as `ms`; None if it is no unit of time."""
    unit = text.strip("()[] .").lower()
    return next((seconds for pattern, seconds in _SECONDS.items() if re.fullmatch(pattern, unit)), None)


def axis_unit_s(unit: str, quantity: str = "") -> float | None:
    """The seconds in the unit that a format gives for an axis; None if that axis is not time."""
    if unit.strip().lower() in ("", "time"):
        return 1.0 if not quantity.strip() or names_time(quantity) else None
    return 86_400.0 if re.fullmatch(r"(?i)\s*d(ays?)?\s*", unit) else time_unit_s(unit) or named_unit_s(unit)


def named_unit_s(label: str) -> float | None:
    """The unit of `Time (ms)`, `t_us`, `t/s` or `Seconds since start`, but not that of `Speed (m/s)`."""
    parts = words(label)
    if not parts or (len(parts) == 1 and len(parts[0]) == 1):
        return None
    if bracketed := re.search(r"[(\[]([^()\[\]]*)[)\]]\s*$", label):
        inside = bracketed[1]
        return time_unit_s(inside if "/" in inside else (words(inside) or [""])[0])
    units = [time_unit_s(part) for part in parts]
    if units[0] and len(parts[0]) > 1 and (len(parts) == 1 or len(parts[0]) > 3):
        return units[0]
    return next((unit for unit in reversed(units[1:]) if unit), None) if names_time(label) else None


def names_time(label: str) -> bool:
    parts = words(label)
    return any(map(_TIME.fullmatch, parts)) or parts[:1] in (["t"], ["ts"])


def names_counter(label: str) -> bool:
    parts = words(label)
    return bool(_COUNTER.fullmatch(" ".join(parts))) or (len(parts) == 2 and all(map(_counts, parts)))


def _counts(word: str) -> bool:
    return word in ("number", "num") or bool(_COUNTER.fullmatch(word))
