"""The present and the recent past of one run, in bounded memory, for a live view.

One thread writes and another may read: entries are never changed, and `serial` moves on only after them.
"""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.results import Results
from tracker.results.columns import RATE_UNKNOWN
from tracker.results.gathering import Gatherer
from tracker.results.records import Counters, End, Header, Signal, Status, Track, Window
from tracker.views.history import History, lasting_power
from tracker.views.roster import Roster
from tracker.views.status_windows import stand_ins
from tracker.views.stream_facts import Stream

_WINDOWS_PER_SECOND = 40
_WINDOWS_PER_FILE = 1200


class Moment(NamedTuple):
    """One window, with what it takes to describe it."""

    window: Window
    stream: Stream
    roster: Roster


@dataclass(slots=True)
class Channel:
    latest: Moment
    history: History
    loudest: tuple[float, Results]
    """The window of greatest lasting power so far, with that power."""


class Board:
    """Takes everything that a sink is told, at little cost, and keeps what there is room to show."""

    def __init__(self) -> None:
        self.header: Header | None = None
        self.serial = 0
        self._gatherer = Gatherer(self._take, seconds=0.1, rows=1 << 17)
        self._digested = time.monotonic()
        self._clear()

    def _clear(self) -> None:
        self.channels: dict[str, Channel] = {}
        self.phase = "waiting"
        """Or `running`, the reason for the run's end, or `lost` when a listener's publisher has gone."""
        self.counters = Counters()
        self.lag_s = 0.0
        self.samples_per_s: float | None = None
        self._rosters: dict[str, Roster] = defaultdict(Roster)
        self._received = self._withheld = 0
        self._rate_from = (0.0, 0)

    def start(self, header: Header) -> None:
        self.flush()
        if self.header and self.header.run_id != header.run_id:
            self._clear()
        self.header = header

    def write(self, results: Results) -> None:
        self._gatherer.add(results)

    def flush(self) -> None:
        self._gatherer.flush()

    def status(self, status: Status) -> None:
        self.flush()
        self._refresh(status.tracks, status.signals)
        withheld = status.counters.windows - self._received
        if status.emit == "changes" and withheld > self._withheld:
            self._withheld = withheld
            self._digest(Results.from_records(stand_ins(status)))
        self.lag_s = status.lag_s
        self.phase = "waiting" if status.counters == self.counters else "running"
        self._count(status.counters, status.elapsed_s)

    def finish(self, end: End) -> None:
        self.flush()
        self._refresh([], [])
        self._rate_from = (0.0, 0)
        self._count(end.counters, end.elapsed_s)
        self.phase = end.reason

    def lose(self) -> None:
        self.flush()
        self.phase = "lost"

    @property
    def windows(self) -> int:
        """Of the whole run, of which a listener may have had only some."""
        return max(self._received, self.counters.windows)

    @property
    def is_over(self) -> bool:
        return self.phase in ("finished", "stopped", "failed")

    def progress(self) -> tuple[float, float | None] | None:
        """For a file, the share that is done and the seconds left, once they can be told."""
        length = self.length()
        if not length:
            return None
        latest = [channel.latest for channel in list(self.channels.values())]
        seen = min((one.window.start_sample + one.stream.window for one in latest), default=0)
        if self.header and self.header.source.get("origins", {}).get("length") == "flag":
            seen = 0  # with --time, indices count from before the stretch
        reached = max(seen, self.counters.samples_analysed + self.counters.samples_skipped)
        done = 1.0 if self.phase == "finished" else min(reached / length, 1.0)
        if self.phase == "running" and self.samples_per_s and self._rate_from[0] >= 1:
            return done, (1 - done) * length / self.samples_per_s
        return done, None

    def length(self) -> int | None:
        """Of the source, in samples, if it has an end."""
        source = self.header.source if self.header else {}
        return source.get("length") or source.get("estimated_length")

    def _refresh(self, tracks: list[Track], signals: list[Signal]) -> None:
        for name in {*self._rosters, *(each.channel for each in tracks), *(each.channel for each in signals)}:
            self._rosters[name].tracks.refresh(each for each in tracks if each.channel == name)
            self._rosters[name].signals.refresh(each for each in signals if each.channel == name)
        self.serial += 1

    def _count(self, counters: Counters, elapsed_s: float) -> None:
        then_s, then_samples = self._rate_from
        # A window may take seconds to fill.
        if counters.samples_analysed > then_samples and elapsed_s > then_s:
            self.samples_per_s = (counters.samples_analysed - then_samples) / (elapsed_s - then_s)
            self._rate_from = (elapsed_s, counters.samples_analysed)
        self.counters = counters

    def _take(self, results: Results) -> None:
        self._received += len(results)
        self._digest(results)
        if len(results):
            self.phase = "running"

    def _digest(self, results: Results) -> None:
        now = time.monotonic()
        least = _WINDOWS_PER_SECOND * min(now - self._digested, 1.0)
        self._digested = now
        events: list[Track | Signal] = [*results.track_records(), *results.signal_records()]
        for event in events:
            self._rosters[event.channel].follow(event)
        for number, (_, name) in enumerate(results.streams):
            if len(indices := np.flatnonzero(results.stream == number)):
                self._add(name, results, indices, least)
        self.serial += 1

    def _add(self, name: str, results: Results, indices: np.ndarray, least: float) -> None:
        window = results[indices[-1]]
        stream, channel = Stream.of(self.header, window), self.channels.get(name)
        alike = (results.flags[indices] & RATE_UNKNOWN == 0) == stream.rate_known
        if not alike.all() or (channel and channel.latest.stream.rate_known != stream.rate_known):
            # A rate was learned late, and samples and seconds do not share an axis.
            channel, self._rosters[name] = None, Roster()
        history = channel.history if channel else History()
        history.add(self.serial + 1, results[self._pick(results, indices[alike], least)])
        self._rosters[name].families.add(results, name)
        power = lasting_power(results, indices[alike])
        loudest = channel.loudest if channel else (-1.0, Results())
        if power.max() > loudest[0]:
            loudest = float(power.max()), results[indices[alike][[power.argmax()]]].without_events()
        self.channels[name] = Channel(Moment(window, stream, self._rosters[name]), history, loudest)

    def _pick(self, results: Results, indices: np.ndarray, least: float) -> np.ndarray:
        """Evenly spaced windows, the last among them, and those that announced a track: bursts must show."""
        length, events = self.length(), results.events
        covered = results.start_sample[indices[-1]] - results.start_sample[indices[0]]
        count = max(1, round(least), round(_WINDOWS_PER_FILE * min(covered / length, 1)) if length else 0)
        even = indices[np.arange(1, count + 1) * len(indices) // count - 1]
        announced = (events["stream"] == results.stream[indices[0]]) & (events["ended"] == 0)
        announcing = np.isin(results.time_s[indices], events["time_s"][announced])
        return np.union1d(even, indices[announcing][:count])
