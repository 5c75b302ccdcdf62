"""The recent values of a stream, by their stream index."""

import numpy as np


class History:
    """Holds the values from `start` up to `stop`, in one contiguous buffer that grows as needed."""

    def __init__(self, dtype: type = float) -> None:
        self._buffer: np.ndarray = np.empty(0, dtype)
        self.reset(0)

    def reset(self, start: int) -> None:
        """Drop all: the next value has stream index `start`."""
        self._origin = self.start = self.stop = start

    def append(self, values: np.ndarray) -> None:
        if self.stop + len(values) - self._origin > len(self._buffer):
            held = self.between(self.start, self.stop)
            self._buffer = np.empty(2 * (len(held) + len(values)), held.dtype)
            self._buffer[: len(held)], self._origin = held, self.start
        self._buffer[self.stop - self._origin :][: len(values)] = values
        self.stop += len(values)

    def between(self, start: int, stop: int) -> np.ndarray:
        """A view of the values that have come, from `start` up to `stop`."""
        assert start >= self.start
        return self._buffer[start - self._origin : min(stop, self.stop) - self._origin]

    def forget_before(self, index: int) -> None:
        self.start = min(max(self.start, index), self.stop)


class AngleHistory(History):
    """The shaft's angles, and the jitter of each."""

    def __init__(self) -> None:
        self.jitters = History()
        super().__init__()

    def reset(self, start: int) -> None:
        super().reset(start)
        self.jitters.reset(start)

    def forget_before(self, index: int) -> None:
        super().forget_before(index)
        self.jitters.forget_before(index)
