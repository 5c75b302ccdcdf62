"""What a family's windows say of it and its record does not: its THD, its harmonics, how far it moved."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tracker.results import Results
from tracker.results.live import Key

_REMEMBERED = 5000
_USUAL_SHARE = 0.1
"""Of a family's windows: a harmonic that is in fewer is not named."""


@dataclass(slots=True)
class Family:
    low_hz: float = math.inf
    high_hz: float = -math.inf
    """Of its fundamental."""
    windows: int = 0
    sightings: Counter[int] = field(default_factory=Counter)
    thd_logs: float = 0.0
    thd_windows: int = 0

    @property
    def thd(self) -> float | None:
        """The geometric mean, as a window whose first harmonic has faded would swamp a plain one."""
        return math.exp(self.thd_logs / self.thd_windows) if self.thd_windows else None

    @property
    def harmonics(self) -> list[int]:
        seen = dict(self.sightings)  # another thread may be counting
        return [number for number, count in seen.items() if count >= _USUAL_SHARE * self.windows]


class Families(dict[Key, Family]):
    """Those that were seen last."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        """Each track's harmonic number."""

    def add(self, results: Results, channel: str | None = None) -> None:
        """Take in the windows of every channel, or of that one."""
        for number, stream in enumerate(results.streams):
            if channel not in (None, stream[1]):
                continue
            is_own = results.stream == number
            parts = results.signals[is_own.repeat(results.signal_count)]
            parts = parts[np.isfinite(parts["fundamental_hz"])]
            is_member = is_own.repeat(results.tone_count) & (results.tones["harmonic"] > 0)
            owners, tracks, numbers = (
                results.tones[name][is_member] for name in ("signal", "track", "harmonic")
            )
            for signal in np.unique(parts["signal"]).tolist():
                own, family = parts[parts["signal"] == signal], self.get((*stream, signal)) or Family()
                thds = own["thd"][own["thd"] > 0]
                family.low_hz = float(own["fundamental_hz"].min(initial=family.low_hz))
                family.high_hz = float(own["fundamental_hz"].max(initial=family.high_hz))
                family.windows += len(own)
                family.sightings.update(numbers[owners == signal].tolist())
                family.thd_logs += float(np.log(thds).sum())
                family.thd_windows += len(thds)
                _remember(self, (*stream, signal), family)
            for track, harmonic in dict(zip(tracks.tolist(), numbers.tolist(), strict=True)).items():
                _remember(self.numbers, (*stream, track), harmonic)


def _remember(latest: dict[Key, Any], key: Key, value: object) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > _REMEMBERED:
        del latest[next(iter(latest))]
