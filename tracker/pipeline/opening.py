"""The first stretch of a pipe or a live stream, from which `--window auto` chooses."""

import math
import time

from tracker.pipeline.backlog import Arrival, Backlog

_SAMPLES, _SECONDS = 1 << 17, 30.0
_VALUES = 1 << 22
"""Over all channels, to bound the memory."""


class Opening:
    """Takes it from the backlog. The seconds are the stream's own, or the clock's if those pass sooner."""

    def __init__(self, backlog: Backlog, channels: int) -> None:
        self.arrivals: list[Arrival] = []
        self.is_whole = False
        """Whether the stream has ended within it."""
        self._backlog, self._left = backlog, min(_SAMPLES, _VALUES // channels)
        self._deadline = math.inf

    def gather(self, timeout_s: float) -> bool:
        """Take what comes within that time. Return whether more is wanted."""
        if arrival := self._backlog.take(self._left if self.arrivals else 1, timeout_s):
            if not self.arrivals:  # the first sample tells the rate
                self._left = math.ceil(min(self._left, _SECONDS * (arrival.block.rate_hz or math.inf)))
                self._deadline = arrival.at + _SECONDS
            self.arrivals.append(arrival)
            self._left -= arrival.block.samples.shape[1]
        self.is_whole = self._left > 0 and self._backlog.exhausted
        return self._left > 0 and not self.is_whole and time.monotonic() < self._deadline
