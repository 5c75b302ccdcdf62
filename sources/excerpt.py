"""`--time`: one stretch of a recording, whose samples keep their indices and so their times."""

import math
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

import numpy as np

from sources.block import Block, Source, SourceError

_ROUNDING = 1e-6
_ENDLESS = 1 << 62


class Excerpt(Source):
    """The samples of `source` that were taken from `time_s[0]` up to `time_s[1]`."""

    def __init__(self, source: Source, time_s: tuple[float, float]) -> None:
        info = source.info
        if source.live:
            raise SourceError(f"--time picks from a recording, and {info.name} is live: try --windows")
        if info.rate_hz is None:
            raise SourceError(f"--time needs the sample rate of {info.name}: give --rate")
        self._source, self._rate_hz = source, info.rate_hz
        self._first, self._stop = (
            math.ceil(min(seconds * info.rate_hz - _ROUNDING, info.length or _ENDLESS)) for seconds in time_s
        )
        if info.length is not None and self._first >= info.length:
            raise SourceError(
                f"{info.name} lasts {info.length / info.rate_hz:.6g} s, "
                f"so --time cannot start at {time_s[0]:.6g} s"
            )
        self._outline = source.outline()
        if any(each.rate_hz != info.rate_hz and each.start < self._stop for each in self._outline or ()):
            raise SourceError(f"{info.name} changes its rate, and --time must end before it first does")
        self.info = replace(info, length=info.length and self._stop - self._first)
        self.info.origins = info.origins | {"length": "flag"}
        if info.estimated_length:
            self.info.estimated_length = max(min(info.estimated_length, self._stop) - self._first, 1)
        # After a gap of unknown length, the time of day at the file's start says nothing.
        if any(each.gap and each.start <= self._first for each in self._outline or ()):
            self.info.utc_ns = None

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        for block in self._source.blocks(stop, max(start, self._first)):
            if part := within(block, self._first, self._stop):
                yield part
            if block.stop >= self._stop:
                return

    def outline(self) -> list[Block] | None:
        if self._outline is not None:
            return [part for block in self._outline if (part := within(block, self._first, self._stop))]
        if self.info.length is None:
            return None
        return [Block(np.empty((0, self.info.length)), self._first, self._rate_hz, self.info.center_hz)]

    def close(self) -> None:
        self._source.close()


def within(block: Block, first: int, stop: int) -> Block | None:
    """The part of a block between those stream indices, if it has one."""
    skipped, kept = max(first - block.start, 0), min(stop, block.stop) - block.start
    if kept <= skipped:
        return None
    utc_ns = block.utc_ns
    if utc_ns is not None and skipped:
        utc_ns = utc_ns + round(skipped * 1e9 / block.rate_hz) if block.rate_hz else None
    return replace(
        block,
        samples=block.samples[:, skipped:kept],
        start=block.start + skipped,
        utc_ns=utc_ns,
        gap=block.gap and not skipped,
    )
