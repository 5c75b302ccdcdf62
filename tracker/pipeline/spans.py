"""Lengths as people write them: a number of samples, or a time."""

import math
import re
from typing import Any

_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_TIME = re.compile(rf"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{{1,2}})?)\s*({'|'.join(_SECONDS)})")
_REVOLUTIONS = re.compile(r"(\d{1,9}(?:\.\d*)?|\.\d+)\s*revs?")


def parse_seconds(text: str) -> float | None:
    """The seconds in "0.5s", "20ms" or "31d", or None if the text is no time."""
    match = _TIME.fullmatch(text.strip())
    return float(match[1]) * _SECONDS[match[2]] if match else None


def parse_stretch(stretch: object) -> tuple[float, float]:
    """The seconds of "10:20", "90s:2min" or "1h:", or of a pair of numbers, either of which may be None."""
    ends: Any = stretch.split(":") if isinstance(stretch, str) else stretch
    try:
        first, last = (
            default if end in ("", None) else _seconds(end)
            for end, default in zip(ends, (0.0, math.inf), strict=True)
        )
    except (TypeError, ValueError):
        raise ValueError(f"{stretch!r} is not a stretch of time: write it as 10:20 or 90s:2min") from None
    return first, last


def _seconds(time: Any) -> float:
    seconds = parse_seconds(time) if isinstance(time, str) else None
    return float(time) if seconds is None else seconds


def parse_revolutions(span: object) -> float | None:
    """The revolutions in "32rev", or None if the span is given otherwise."""
    match = _REVOLUTIONS.fullmatch(span.strip()) if isinstance(span, str) else None
    return float(match[1]) if match else None


def to_samples(name: str, span: int | str, rate_hz: float | None) -> int:
    """The samples in the setting `name`, given as 1024, "1024" or "0.5s"."""
    if not isinstance(span, str):
        return span
    if re.fullmatch(r"[-+]?\d{1,18}", span):
        return int(span)
    if parse_revolutions(span) is not None:
        raise ValueError(f"{name} {span} is in revolutions, which needs --tacho and a window such as 32rev")
    if (seconds := parse_seconds(span)) is None:
        raise ValueError(f"{name} {span!r} is neither a number of samples nor a time such as 0.5s or 20ms")
    if rate_hz is None:
        raise ValueError(f"{name} {span} is a time, but the sample rate is unknown: give --rate")
    return round(seconds * rate_hz)
