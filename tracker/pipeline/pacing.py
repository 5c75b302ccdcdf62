"""Ties a stream of blocks to the wall clock."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from threading import Event

from sources.block import Block
from tracker.pipeline.backlog import split

_PIECE_S = 0.02
_CLOCK_TOLERANCE_NS = 1_000_000_000


def paced(blocks: Iterable[Block], stop: Event) -> Iterator[Block]:
    """Yield the samples in short pieces, each when a receiver would have had its last sample."""
    due = time.monotonic()
    for block in blocks:
        if block.rate_hz is None:
            raise ValueError("--realtime needs the sample rate: give --rate")
        rate_hz = block.rate_hz
        while block.samples.size:
            piece, block = split(block, max(1, round(rate_hz * _PIECE_S)))
            due += piece.samples.shape[1] / rate_hz
            if stop.wait(due - time.monotonic()):
                return
            yield piece


def stamped(blocks: Iterable[Block]) -> Iterator[Block]:
    """Give live samples the system's time of day, until their source tells its own.

    Times then follow the sample count, and are set anew after a gap or once the two clocks are 1 s apart.
    """
    anchor: tuple[int, int] | None = None
    blocks = iter(blocks)
    for block in blocks:
        if block.utc_ns is not None:
            yield block
            break
        if block.rate_hz:
            period_ns = 1e9 / block.rate_hz
            utc_ns = time.time_ns() - round(block.samples.shape[1] * period_ns)
            if (
                anchor is None
                or block.gap
                or abs(utc_ns - anchor[1] - (block.start - anchor[0]) * period_ns) > _CLOCK_TOLERANCE_NS
            ):
                anchor = block.start, utc_ns
                block = replace(block, utc_ns=utc_ns)
        yield block
    yield from blocks
