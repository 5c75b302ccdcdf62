"""The rates and starts that a format states for a channel's segments. Unlike stamps, they are believed."""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sources.files.timing.stretch import Rows, Stretch
from sources.files.timing.time_axis import CERTAIN

_MAX_SKEW = 16
"""In samples. A channel that starts further from another is a recording of its own."""


class Segment(NamedTuple):
    row: int
    rate_hz: float
    margin: float = 0.0
    """The share by which the rate may be off, as its interval was rounded."""
    start_ns: int = 0
    """Since 1970 or, if that would be before 1971, since the recording began."""
    lost: int = 0
    """Samples missing before it. Below 0, time went back."""

    @property
    def utc_ns(self) -> int | None:
        return self.start_ns if self.start_ns > 365 * 86_400 * 10**9 else None


def rate_of(interval_s: float) -> float:
    """Without the last digits that a division gets wrong."""
    return float(f"{1 / interval_s:.12g}")


def rounding(number: str) -> float:
    """The share by which it may be off: half of its last digit."""
    return 0.5 / int("".join(map(str, Decimal(number).as_tuple().digits)))


def rounded_rate(interval: str, unit_s: float) -> tuple[float, float]:
    """And its margin. If just one whole rate rounds so, as 1024 Hz does to 0.000977, that is meant."""
    rate_hz, margin = rate_of(float(interval) * unit_s), rounding(interval)
    low, high = math.ceil(rate_hz / (1 + margin) - 1e-6), math.floor(rate_hz / (1 - margin) + 1e-6)
    if low == high:
        return float(low), 0.0
    return rate_hz, 0.0 if rate_hz.is_integer() and margin <= CERTAIN else margin


def breaks(stated: Sequence[Segment]) -> list[Segment]:
    """The first segment, and those that follow a pause or change the rate. A repeated start tells nothing."""
    news = [
        *stated[:1],
        *(b for a, b in pairwise(stated) if (a.rate_hz, a.start_ns) != (b.rate_hz, b.start_ns)),
    ]
    spans_s = np.array([(b.row - a.row) / a.rate_hz for a, b in pairwise(news)])
    moves_s = np.diff([segment.start_ns for segment in news]) / 1e9
    # Segments cannot overlap, so those that seem to show how rough a host's stamps are.
    jitter_s = (spans_s - moves_s)[moves_s > 0].max(initial=0.0)
    kept = [segment._replace(row=0) for segment in news[:1]]
    for segment, span_s, move_s in zip(news[1:], spans_s, moves_s, strict=True):
        on_time = not move_s or abs(move_s - span_s) <= 3 * jitter_s + kept[-1].margin * span_s
        lost = 0 if on_time else round((move_s - span_s) * segment.rate_hz)
        if lost or segment.rate_hz != kept[-1].rate_hz:
            kept.append(segment._replace(lost=lost, start_ns=segment.start_ns if move_s else 0))
    return kept


def skew_s(own_s: np.ndarray, common_s: np.ndarray, step_s: float | None = None) -> float | None:
    """How much later one's times are than the common ones. None if that is long, or changes."""
    lags_s, step_s = own_s - common_s, step_s or abs(np.nanmedian(np.diff(common_s)))
    lags_s = lags_s[np.isfinite(lags_s)]
    steady = lags_s.size and np.abs(lags_s).max() <= _MAX_SKEW * step_s and lags_s.std() <= 0.1 * step_s
    return float(lags_s.mean()) if steady else None


def stretches(segments: Sequence[Segment], chunks: Iterable[Rows]) -> Iterator[Stretch]:
    """Every row from the top, cut at these `breaks`."""
    firsts, top = np.array([segment.row for segment in segments]), 0
    for values, _ in chunks:
        cuts = firsts[(firsts > top) & (firsts < top + values.shape[1])]
        for row, part in zip([top, *cuts], np.split(values, cuts - top, axis=1), strict=True):
            segment = segments[int(firsts.searchsorted(row, "right")) - 1]
            lost, utc_ns = (segment.lost, segment.utc_ns) if row == segment.row else (0, None)
            yield Stretch(part, max(lost, 0), lost < 0, segment.rate_hz, utc_ns)
        top += values.shape[1]
