"""A sample of one channel's recent windows, in bounded memory."""

import math
from collections import deque

import numpy as np

from tracker.results import Results

HISTORY_WINDOWS = 3000


class History:
    """Pieces of results, each with the serial number of the update that brought it."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[int, Results]] = deque()
        self._windows = 0
        self.dropped_s = -math.inf
        """The time of the last window that had to make room."""

    def add(self, serial: int, results: Results) -> None:
        self._pieces.append((serial, results.without_events()))
        self._windows += len(results)
        while self._windows > HISTORY_WINDOWS and len(self._pieces) > 1:
            _, dropped = self._pieces.popleft()
            self._windows, self.dropped_s = self._windows - len(dropped), dropped.time_s[-1]

    @property
    def start_s(self) -> float:
        return float(self._pieces[0][1].time_s[0])

    def pieces(self, serials: range | None = None) -> list[Results]:
        """All of them, or those of these updates."""
        return [piece for serial, piece in list(self._pieces) if serials is None or serial in serials]


def power_of(windows: Results) -> np.ndarray:
    """Of each window's tones or of its signals, whichever is greater."""
    positions = np.arange(len(windows))
    tones = np.bincount(windows.tone_window, windows.tones["amplitude"] ** 2, len(windows))
    signals = np.bincount(positions.repeat(windows.signal_count), windows.signals["power"], len(windows))
    return np.fmax(np.nan_to_num(tones), signals)


def lasting_power(results: Results, indices: np.ndarray) -> np.ndarray:
    """Of those consecutive windows. A click or an onset, louder than the windows beside it, counts little."""
    power = np.pad(power_of(results)[indices], 1, "reflect")
    return np.maximum(np.minimum.reduce([power[:-2], power[1:-1], power[2:]]), 1e-9 * power[1:-1])
