"""Numbers the windows and gives them their times. The integer sample index is the only clock."""

from typing import Any

import numpy as np

from tracker.results.columns import NO_UTC, RATE_UNKNOWN, WINDOW, WINDOWS, packing

_STAMPED = ("window_index", "start_sample", "time_s", "sample_rate_hz", "flags", "center_hz", "utc_ns")
_ONE_ROW = packing(WINDOW, _STAMPED)
"""It zeroes the cells between those, which the core fills."""


class Clock:
    """Makes the WINDOW rows that the core completes."""

    def __init__(self, window: int, hop: int, rate_hz: float | None, center_hz: float | None) -> None:
        self._hop, self._half = hop, (window - 1) / 2
        self._rate_hz, self.center_hz = rate_hz, center_hz
        self._epoch, self._epoch_s = 0, 0.0  # the sample at which this rate began, and its time
        self._utc: tuple[int, int] | None = None  # a sample, and its time of day
        self._next_index = 0
        self.next_flags = 0
        """Flags for the next window alone."""

    def set_utc(self, sample: int, utc_ns: int | None) -> None:
        """That sample was taken at that time of day; None if that is no longer known."""
        self._utc = None if utc_ns is None else (sample, utc_ns)

    def retune(self, sample: int, rate_hz: float | None, center_hz: float | None) -> None:
        """From that sample on, the stream has this rate and centre."""
        if rate_hz != self._rate_hz and self._rate_hz is not None:  # a rate learned late held all along
            self._epoch, self._epoch_s = sample, self._epoch_s + (sample - self._epoch) / self._rate_hz
            self.set_utc(sample, self.utc_ns(sample, 0.0) if self._utc else None)
        self._rate_hz, self.center_hz = rate_hz, center_hz

    def time_s(self, sample: int) -> float:
        return self._epoch_s + (sample - self._epoch) / (self._rate_hz or 1.0)

    def stamp(self, start: int, count: int) -> np.ndarray:
        """Rows for `count` windows, a hop apart, from stream index `start`."""
        first = max(-(-start // self._hop), self._next_index)
        self._next_index = first + count
        steps = np.arange(count) if count > 1 else 0  # plain numbers are quicker for a single window
        starts = start + steps * self._hop
        rate_hz = self._rate_hz or 1.0
        columns = (
            first + steps,
            starts,
            self._epoch_s + (starts - self._epoch + self._half) / rate_hz,
            rate_hz,
            0 if self._rate_hz else RATE_UNKNOWN,
            np.nan if self.center_hz is None else self.center_hz,
            self.utc_ns(starts, self._half) if self._utc else NO_UTC,
        )
        if count == 1:
            row = WINDOWS.blank_bytes.copy()
            _ONE_ROW.pack_into(row, 0, *columns)
            rows: np.ndarray = np.ndarray(1, WINDOW, row)
        else:
            rows = WINDOWS.blank(count)
            for name, column in zip(_STAMPED, columns, strict=True):
                rows[name] = column
        if self.next_flags:
            rows["flags"][0] |= self.next_flags
            self.next_flags = 0
        return rows

    def utc_ns(self, samples: Any, fraction: float) -> Any:
        if self._utc is None or self._rate_hz is None:
            return NO_UTC
        since_ns = (samples - self._utc[0] + fraction) * (1e9 / self._rate_hz)
        rounded = round(since_ns) if isinstance(since_ns, float) else np.rint(since_ns).astype(np.int64)
        return self._utc[1] + rounded
