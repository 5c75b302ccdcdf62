"""The queue between the reader and the analysis, and the one place where overload loses samples."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from threading import Condition
from typing import NamedTuple

import numpy as np

from sources.block import Block

LIVE_BYTES = 256 * 2**20
LOSSLESS_BYTES = 16 * 2**20
_BLOCK_OVERHEAD_BYTES = 512  # so that a flood of tiny messages is bounded too


class Arrival(NamedTuple):
    block: Block
    at: float
    """When its first samples came in, by `time.monotonic`."""


class Intake(NamedTuple):
    """Samples per channel. What is neither dropped nor queued has been taken."""

    received: int
    dropped: int
    queued: int


class Backlog:
    """Blocks in order, bounded in bytes, for one producer and one consumer.

    Without `max_wait_s` a full backlog makes the producer wait. With it the producer never waits: once the
    oldest block has waited that long, or the backlog is full, all but the newest are dropped. Dropping
    everything at once leaves a few long gaps, where dropping just enough would leave one in every window.
    """

    def __init__(self, max_wait_s: float | None = None, limit_bytes: int | None = None) -> None:
        self._max_wait_s = max_wait_s
        self._limit_bytes = limit_bytes or (LOSSLESS_BYTES if max_wait_s is None else LIVE_BYTES)
        self.spared = 0
        """So many samples may wait for any length of time."""
        self.kept_until = 0.0
        """A stream index. Nothing is late while earlier samples wait, and later waits count from then."""
        self._excused_at = -float("inf")
        self._arrivals: deque[Arrival] = deque()
        self._changed = Condition()
        self._closed = False
        self._lost: Block | None = None  # the last block dropped, until the next is taken
        self._bytes = self._received = self._dropped = self._queued = 0

    def put(self, block: Block) -> None:
        with self._changed:
            if self._max_wait_s is None:
                self._changed.wait_for(lambda: self._bytes < self._limit_bytes or self._closed)
            if self._closed:
                return
            self._received += block.samples.shape[1]
            self._arrivals.append(Arrival(block, time.monotonic()))
            self._account(block, 1)
            self._shed()
            self._changed.notify()

    def take(self, limit: int, timeout_s: float, hop: int = 1) -> Arrival | None:
        """Up to `limit` consecutive samples as one block, or None if none come in time.

        After a drop they resume at a multiple of `hop`, so that the windows stay where they would have been.
        """
        with self._changed:
            if not self._changed.wait_for(lambda: self._arrivals or self._closed, timeout_s):
                return None
            self._shed()
            while self._lost and self._arrivals and (excess := -self._arrivals[0].block.start % hop):
                self._drop(self._pop(excess))
            if not self._arrivals:
                return None
            at = self._arrivals[0].at
            parts, self._lost = [_inherit(self._pop(limit), self._lost)], None
            while (limit := limit - parts[-1].samples.shape[1]) and self._arrivals:
                coming = self._arrivals[0].block
                if not follows(parts[-1], coming) or coming.utc_ns is not None:
                    break
                parts.append(self._pop(limit))
            self._changed.notify()
        if len(parts) == 1:
            return Arrival(parts[0], at)
        return Arrival(replace(parts[0], samples=np.concatenate([p.samples for p in parts], axis=1)), at)

    def put_back(self, arrivals: Sequence[Arrival]) -> None:
        """The last that were taken, in their order."""
        with self._changed:
            self._arrivals.extendleft(reversed(arrivals))
            for arrival in arrivals:
                self._account(arrival.block, 1)

    def close(self) -> None:
        """Accept no more. What is queued can still be taken."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def exhausted(self) -> bool:
        return self._closed and not self._arrivals

    def intake(self) -> Intake:
        with self._changed:
            return Intake(self._received, self._dropped, self._queued)

    def _account(self, block: Block, sign: int) -> None:
        self._queued += sign * block.samples.shape[1]
        self._bytes += sign * (block.samples.nbytes + _BLOCK_OVERHEAD_BYTES)

    def _pop(self, limit: int = sys.maxsize) -> Block:
        block, at = self._arrivals.popleft()
        self._account(block, -1)
        if block.samples.shape[1] <= limit:
            return block
        head, rest = split(block, limit)
        self._arrivals.appendleft(Arrival(rest, at))
        self._account(rest, 1)
        return head

    def _shed(self) -> None:
        if self._max_wait_s is None or len(self._arrivals) < 2:
            return
        now, oldest = time.monotonic(), self._arrivals[0]
        if oldest.block.start < self.kept_until:
            self._excused_at = now
        late = self._queued > self.spared and now - max(oldest.at, self._excused_at) > self._max_wait_s
        if self._bytes <= self._limit_bytes and not late:
            return
        while len(self._arrivals) > 1:
            self._drop(self._pop())

    def _drop(self, block: Block) -> None:
        self._dropped += block.samples.shape[1]
        self._lost = _inherit(block, self._lost)


def split(block: Block, size: int) -> tuple[Block, Block]:
    """The first `size` samples, and the rest."""
    samples, rate_hz, center_hz = block.samples, block.rate_hz, block.center_hz
    head = Block(samples[:, :size], block.start, rate_hz, center_hz, block.utc_ns, block.gap)
    return head, Block(samples[:, size:], block.start + size, rate_hz, center_hz)


def unbroken_spans(blocks: Iterable[Block]) -> list[tuple[int, int]]:
    """Start and stop of each run of samples with no gap or retune inside."""
    spans: list[tuple[int, int]] = []
    before = None
    for block in blocks:
        start = spans.pop()[0] if before and follows(before, block) else block.start
        spans.append((start, block.stop))
        before = block
    return spans


def follows(before: Block, block: Block) -> bool:
    """Whether a window may reach from one block into the next."""
    return (
        block.start == before.stop
        and not block.gap
        and (block.rate_hz, block.center_hz) == (before.rate_hz, before.center_hz)
    )


def _inherit(block: Block, dropped: Block | None) -> Block:
    """Keep what only an earlier, dropped block said: the time of day, or that the sender restarted."""
    if dropped is None:
        return block
    if block.utc_ns is None and dropped.utc_ns is not None and block.rate_hz and not block.gap:
        elapsed_ns = round((block.start - dropped.start) * 1e9 / block.rate_hz)
        block = replace(block, utc_ns=dropped.utc_ns + elapsed_ns)
    return replace(block, gap=True) if dropped.gap else block
