"""Takes a bounded sample of a recording, without disturbing the run that follows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from threading import Event

import numpy as np

from sources.block import Block, Source, SourceError, StreamInfo
from tracker.pipeline.backlog import follows, unbroken_spans
from tracker.stream.line_share import Excerpt, normalised

SAMPLE = 1 << 20
"""Numbers looked at, over all channels. A complex sample is two."""
_LEAST_EXCERPTS = 4
_READ_AHEAD = 1 << 22
"""Values held from the start of a file in which seeking is slow."""


class ReadAhead(Source):
    """A source whose first blocks have been read already. It gives them again, so none is parsed twice."""

    def __init__(self, source: Source) -> None:
        self.info = source.info
        self.head: list[Block] = []
        self.is_whole = False
        self._source, self._halt = source, Event()
        self._rest = source.blocks(self._halt)
        self._error: Exception | None = None
        values = 0
        try:
            while values < _READ_AHEAD:
                self.head.append(next(self._rest))
                values += self.head[-1].samples.size
        except StopIteration:
            self.is_whole = True
        except Exception as error:  # it belongs after the results of what came before it
            self._error = error

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        self.head.reverse()
        while self.head and not stop.is_set():
            yield self.head.pop()
        if self._error and not stop.is_set():
            raise self._error
        while not stop.is_set() and (block := next(self._rest, None)):
            yield block

    def close(self) -> None:
        self._source.close()


def outline_of(source: Source) -> list[Block] | None:
    """The stretches of a file that can be read from anywhere, if it is worth seeking in."""
    length = source.info.length or 0
    if (outline := source.outline()) is not None:
        return outline or None
    return [Block(np.empty((0, length)), 0)] if length * len(source.info.channels) > _READ_AHEAD else None


def places(outline: Sequence[Block], length: int, info: StreamInfo) -> list[tuple[int, int, int]]:
    """Channel, start and stop of each excerpt: all there is, or pieces of `length` spread evenly over it."""
    spans, channels = unbroken_spans(outline), len(info.channels)
    most = SAMPLE if info.real else SAMPLE // 2
    ends = list(accumulate(stop - start for start, stop in spans))
    if not ends or ends[-1] * channels <= most:
        return [(channel, *span) for channel in range(channels) for span in spans]
    if len(spans) == 1 and ends[0] <= most:  # a short capture stays whole, on fewer channels
        picked = np.linspace(0, channels - 1, min(2 * most // ends[0], channels)).round().astype(int)
        return [(channel, *spans[0]) for channel in picked.tolist()]
    length = min(length, max(stop - start for start, stop in spans))
    count = min(max(most // length, _LEAST_EXCERPTS), 256)
    found = []
    for number in range(count):
        middle = (2 * number + 1) * ends[-1] // (2 * count)
        span = int(np.searchsorted(ends, middle, "right"))
        start, stop = spans[span]
        first = max(min(stop - (ends[span] - middle) - length // 2, stop - length), start)
        channel = number % channels if channels <= count else number * channels // count
        found.append((channel, first, min(first + length, stop)))
    return list(dict.fromkeys(found))


def read_excerpt(blocks: Iterator[Block], channel: int, start: int, stop: int) -> Block | None:
    """That channel's samples from `start` up to `stop`, a break, or a fault that the run will report."""
    taken: list[Block] = []
    with suppress(SourceError, OSError):
        for block in blocks:
            if taken and not follows(taken[-1], block):
                break
            if block.stop > start:
                taken.append(block)
            if block.stop >= stop:
                break
    if not taken:
        return None
    parts = [each.samples[channel, max(start - each.start, 0) : max(stop - each.start, 0)] for each in taken]
    return Block(np.concatenate(parts)[np.newaxis], start, taken[0].rate_hz, taken[0].center_hz)


def by_channel(
    info: StreamInfo, pieces: Sequence[tuple[int, np.ndarray]], ignore_dc: bool
) -> list[list[Excerpt]]:
    """The excerpts of each channel that is not silent, given each piece with its channel's number."""
    channels: dict[int, list[np.ndarray]] = {}
    for channel, samples in pieces:
        if len(samples):
            real = info.channels[channel] in info.real_channels
            channels.setdefault(channel, []).append(samples.real if real else samples)
    return [excerpts for each in channels.values() if (excerpts := normalised(each, ignore_dc))]
