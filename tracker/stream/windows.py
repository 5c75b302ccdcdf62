"""Cuts a stream that arrives in pieces of any size into overlapping windows."""

from mmap import mmap
from typing import Any, NamedTuple

import numpy as np

PIECE = 1 << 16
"""Samples converted at a time: few enough to stay in the processor's cache."""
_NUMBERS = "fciub"


class Counts(NamedTuple):
    """What became of the samples pushed. The three add up to their number."""

    analysed: int = 0
    """In at least one window."""
    skipped: int = 0
    """In none: they were cut off by a gap or a retune, or lay between windows."""
    pending: int = 0
    """Waiting for their first window to fill."""


def as_samples(samples: Any) -> np.ndarray:
    """Anything that holds one channel of numbers, as a 1-D array. An array is not copied."""
    if type(samples) is np.ndarray and samples.ndim == 1 and samples.dtype.kind in _NUMBERS:
        return samples
    if isinstance(samples, np.ma.MaskedArray):
        samples = np.where(samples.mask, np.nan, samples.data)
    if isinstance(samples, bytearray | mmap) or (isinstance(samples, memoryview) and samples.format == "B"):
        raise ValueError(
            f"samples must be real or complex numbers, not the bytes of a {type(samples).__name__}; "
            "give them their type with numpy.frombuffer"
        )
    array = np.asarray(samples)
    if array.dtype.kind not in _NUMBERS:
        array = np.asarray(array.tolist()) if array.dtype.kind == "O" else array
        if array.dtype.kind not in _NUMBERS:
            raise ValueError(
                f"samples must be real or complex numbers, not {array.dtype.name}; "
                "use NaN for a missing one, and numpy.frombuffer for bytes"
            )
    if sum(length > 1 for length in array.shape) > 1:
        raise ValueError(
            f"samples must be one channel, not an array of shape {array.shape}; "
            "use a Tracker per channel, or i + 1j * q for I/Q pairs"
        )
    return array.reshape(-1)


class WindowCutter:
    """Holds the samples that later windows still need, in one contiguous buffer."""

    def __init__(self, window: int, hop: int, real: bool, start: int) -> None:
        self._window, self._hop = window, hop
        self._capacity = 2 * window + PIECE
        self._buffer = np.empty(self._capacity, np.float64 if real else np.complex128)
        self._received = self._analysed = 0
        self.reset(start)

    def reset(self, start: int) -> None:
        """Drop what is held: the next sample has stream index `start`, and begins a window."""
        self._start = self._covered = start  # of the next window; of the first sample in no window yet
        self._head = self._tail = 0  # the samples held; the head may lie ahead when the hop skips some

    @property
    def counts(self) -> Counts:
        held = self._tail - self._head
        pending = max(min(held, self._start + held - self._covered), 0)
        return Counts(self._analysed, self._received - self._analysed - pending, pending)

    @property
    def rest(self) -> np.ndarray:
        """The pending samples, if they follow straight on from a window."""
        follows = self._covered > self._start or (self._hop == self._window and self._analysed)
        return self._buffer[self._tail - (self.counts.pending if follows else 0) : self._tail]

    def cut(self, samples: np.ndarray) -> tuple[np.ndarray | None, int, int]:
        """Take in up to `PIECE` samples. Returns (span, start, count), with no span if `count` is 0.

        The `count` windows completed, a hop apart, fill the span, whose first sample has stream index
        `start`. It is borrowed until the next call.
        """
        window, hop, taken = self._window, self._hop, len(samples)
        if self._tail + taken > self._capacity:
            self._make_room()
        head, start, tail = self._head, self._start, self._tail + taken
        self._buffer[self._tail : tail] = samples
        self._tail = tail
        self._received += taken
        if tail - head < window:
            return None, start, 0
        count = (tail - head - window) // hop + 1
        step = count * hop
        length = step - hop + window
        self._analysed += count * window if hop > window else start + length - self._covered
        self._head, self._start, self._covered = head + step, start + step, start + length
        return self._buffer[head : head + length], start, count

    def _make_room(self) -> None:
        spent = min(self._head, self._tail)
        self._buffer[: self._tail - spent] = self._buffer[spent : self._tail]
        self._head -= spent
        self._tail -= spent
