"""Raises a `novel` signal while a run of adjoining bands, or all of them, is louder than was usual."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.results.columns import SIGNALS, Tables
from tracker.results.records import SIGNAL_KINDS
from tracker.settings import LEVEL_NOVEL_DB, Settings
from tracker.stream.fitter import Fitter
from tracker.stream.levels import BANDS, BLOCK, Levels, band_powers, edges_hz
from tracker.stream.sample_clock import Clock

_IN_A_ROW = 3
"""Loud blocks start an alarm, so that a knock does not; and quiet ones end it."""
_RANGE_DB = 20.0
"""A rise counts if the power that it adds is within this of the usual variance."""
_SHORTEST_BLOCK = 32
_MOST_RISE = 1e30
"""Over digital silence."""


class _Block(NamedTuple):
    start: int
    stop: int
    powers: np.ndarray


@dataclass
class _Alarm:
    signal: int
    bands: slice
    start: int
    stop: int
    """Of its first and its last loud block."""
    powers: np.ndarray
    """Summed over those."""
    blocks: int
    quiet: int = 0


class LevelAlarms:
    """Cuts one channel into blocks, and learns from or judges each.

    usual_at  gives the levels at a rate: those to add to while learning, and later those to judge by
    """

    def __init__(
        self,
        settings: Settings,
        learn_s: float | None,
        usual_at: Callable[[float, bool], Levels],
        clock: Clock,
        fitter: Fitter,
    ) -> None:
        self._settings, self._usual_at, self._clock, self._fitter = settings, usual_at, clock, fitter
        self._learn_s, self._until_s = learn_s, math.nan
        self._rise = 10 ** ((settings.novel_db or LEVEL_NOVEL_DB) / 10)
        self._least_share = 10 ** (-min(settings.dynamic_range_db or _RANGE_DB, _RANGE_DB) / 10)
        self._held, self._start = np.empty(0), 0
        self._blocks = 0  # since the last break
        self._alarms: list[_Alarm] = []
        self._events: list[np.ndarray] = []

    def tune(self, rate_hz: float, band_hz: tuple[float, float]) -> None:
        """Before the first sample, and after `end`. Only bands wholly within `band_hz` are judged."""
        self._rate_hz, self._edges_hz = rate_hz, edges_hz(rate_hz)
        self._is_inside = (band_hz[0] <= self._edges_hz[:-1]) & (self._edges_hz[1:] <= band_hz[1])
        self._length = 0  # of the blocks that the limits are set for
        needed = max(_IN_A_ROW, math.ceil(min(self._settings.min_duration_s * rate_hz / BLOCK, 2**31)))
        self._recent: deque[_Block] = deque(maxlen=needed)
        self._streaks = np.zeros(BANDS + 1, int)

    def push(self, samples: np.ndarray, start: int) -> Iterator[int]:
        """Yield how many samples precede each event, before it happens.

        The caller fits those first, so that ids and the order of events do not depend on chunking.
        """
        if start != self._start + len(self._held):
            self._held, self._start = self._held[:0], start
        if self._learn_s is not None:
            if math.isnan(self._until_s):
                self._until_s = self._clock.time_s(start) + self._learn_s
            count = int(
                np.clip(np.rint((self._until_s - self._clock.time_s(start)) * self._rate_hz), 0, 2**62)
            )
            self._learn(self._cut(samples[:count]), BLOCK)
            if count > len(samples):
                return
            self.end()
            self._learn_s, self._start, samples = None, start + count, samples[count:]
        first = self._start
        for stop in self._judge(self._cut(samples), first, BLOCK):
            yield stop - start

    def end(self) -> None:
        """At a break. A stretch too short for the usual proof is judged by all that it has."""
        length, blocks = len(self._held), self._blocks
        if not blocks and length >= _SHORTEST_BLOCK:
            powers, blocks = band_powers(self._held[np.newaxis]), 1
            if self._learn_s is None:
                deque(self._judge(powers, self._start, length))
            else:
                self._learn(powers, length)
        if self._recent and self._recent[-1].stop - self._recent[0].start >= self._least_samples:
            self._open(blocks)
        self._events += [self._row(alarm, ended=True) for alarm in self._alarms]
        self._alarms, self._held, self._blocks = [], self._held[:0], 0
        self._calm()

    def take_events(self) -> Tables:
        events, self._events = self._events, []
        return {"signal_events": SIGNALS.join(events)} if events else {}

    def live(self) -> Tables:
        return {"signal_events": SIGNALS.join(self._row(alarm, ended=False) for alarm in self._alarms)}

    @property
    def _least_samples(self) -> float:
        return self._settings.min_duration_s * self._rate_hz

    def _cut(self, samples: np.ndarray) -> np.ndarray:
        """The powers of the blocks that these samples complete."""
        held = np.concatenate([self._held, samples], dtype=float)
        count = len(held) // BLOCK
        self._held = held[count * BLOCK :]
        self._start, self._blocks = self._start + count * BLOCK, self._blocks + count
        return band_powers(held[: count * BLOCK].reshape(count, BLOCK)) if count else np.empty((0, BANDS + 1))

    def _learn(self, powers: np.ndarray, length: int) -> None:
        if len(powers := powers[np.isfinite(powers[:, -1])]):
            usual = self._usual_at(self._rate_hz, True)
            if not usual.samples or usual.suits(length):
                usual.learn(powers, length)

    def _set_limits(self, length: int) -> None:
        usual, self._length = self._usual_at(self._rate_hz, False), length
        self._mean = np.array(usual.mean)
        is_known = usual.samples > 0 and usual.suits(length)
        is_judged = self._is_inside & np.isfinite(self._mean[:-1]) & is_known
        self._ceiling = np.full(BANDS + 1, np.inf)
        self._least = self._least_share * np.nansum(self._mean[:-1][self._is_inside])
        if is_judged.any():
            self._ceiling = np.where(np.r_[is_judged, is_judged.all()], usual.ceiling(length), np.inf)

    def _judge(self, powers: np.ndarray, start: int, length: int) -> Iterator[int]:
        """Yield the stream index at which an alarm is about to start or end."""
        if len(powers) and length != self._length:
            self._set_limits(length)
        for number in np.flatnonzero(np.isfinite(powers[:, -1])).tolist():
            block = _Block(start + number * length, start + (number + 1) * length, powers[number])
            is_loud = block.powers > self._rise * self._ceiling
            if is_loud.any():
                self._streaks = (self._streaks + 1) * is_loud
                self._recent.append(block)
            elif self._recent:
                self._calm()
            for alarm in self._alarms.copy():
                if not self._goes_on(alarm, block):
                    yield block.stop
                    self._alarms.remove(alarm)
                    self._events.append(self._row(alarm, ended=True))
            if len(self._recent) == self._recent.maxlen and self._new_runs(len(self._recent)):
                yield block.stop
                self._open(len(self._recent))

    def _calm(self) -> None:
        self._streaks[:] = 0
        self._recent.clear()

    def _goes_on(self, alarm: _Alarm, block: _Block) -> bool:
        """Half the rise in decibels keeps it on, so that a level near the limit is one alarm."""
        alarm.quiet += 1
        judged = slice(None) if alarm.bands == slice(0, BANDS) else alarm.bands
        is_loud = block.powers[judged] > math.sqrt(self._rise) * self._ceiling[judged]
        if (block.powers[judged] - self._mean[judged])[is_loud].sum() > self._least / 2:
            alarm.stop, alarm.quiet = block.stop, 0
            alarm.powers, alarm.blocks = alarm.powers + block.powers, alarm.blocks + 1
        return alarm.quiet < _IN_A_ROW

    def _new_runs(self, blocks: int) -> list[slice]:
        """The runs of bands that have been loud for so many blocks, and that no alarm stands for."""
        is_loud, is_free = self._streaks[:-1] >= blocks, np.ones(BANDS, bool)
        for alarm in self._alarms:
            is_free[alarm.bands] = False
        if not is_free.any():
            return []
        powers = np.array([block.powers for block in self._recent])
        is_broad = np.sum(powers.mean(axis=0) > math.sqrt(self._rise) * self._mean) > BANDS / 2
        if self._streaks[-1] >= blocks and (is_broad or not is_loud.any()):
            runs = [slice(0, BANDS)]
        else:
            ends = np.flatnonzero(np.diff(is_loud, prepend=False, append=False)).tolist()
            runs = list(map(slice, ends[::2], ends[1::2]))
        excess = powers - self._mean
        return [
            run
            for run in runs
            if is_free[run][excess[-1, run].argmax()] and excess[:, run].sum(axis=1).min() > self._least
        ]

    def _open(self, blocks: int) -> None:
        first, last, powers = self._recent[0], self._recent[-1], np.array([b.powers for b in self._recent])
        for run in self._new_runs(blocks):
            signal = self._fitter.take_signal_id()
            self._alarms.append(_Alarm(signal, run, first.start, last.stop, powers.sum(axis=0), len(powers)))
            self._events.append(self._row(self._alarms[-1], ended=False))

    def _row(self, alarm: _Alarm, ended: bool) -> np.ndarray:
        powers = alarm.powers[:-1][alarm.bands] / alarm.blocks
        edges, power = self._edges_hz[alarm.bands.start : alarm.bands.stop + 1], powers.sum()
        row = SIGNALS.blank(1)
        row["signal"], row["ended"] = alarm.signal, ended
        row["kind"], row["novel"] = SIGNAL_KINDS.index("wide"), True
        row["start_s"], row["end_s"] = self._clock.time_s(alarm.start), self._clock.time_s(alarm.stop)
        row["center_hz"], row["utc_ns"] = self._clock.center_hz, self._clock.utc_ns(alarm.stop, 0.0)
        row["low_hz"], row["high_hz"], row["power"] = edges[0], edges[-1], power
        row["freq_hz"] = (edges[:-1] + edges[1:]) / 2 @ (powers / power)
        usual = max(self._mean[:-1][alarm.bands].sum(), power / _MOST_RISE, np.finfo(float).tiny)
        row["rise_db"] = row["snr_db"] = 10 * np.log10(power / usual)
        return row
