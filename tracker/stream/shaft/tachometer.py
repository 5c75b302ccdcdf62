"""Turns a tachometer's samples into the shaft's angle at each sample: in revolutions, or NaN if unknown.

Each serves one unbroken stretch. An angle is given once later samples cannot change it, so the angles lag
behind the samples, but do not depend on how those were chunked.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from tracker.settings import Tacho
from tracker.stream.shaft.teeth import Teeth
from tracker.stream.shaft.trigger import MOST_CHANGE, Trigger

_FIRST_LOOK_S = 1.0
"""The stretch at the start that shows the pulses' height."""
_LONGEST_PERIOD_S = 20.0
_MOST_HELD = 1 << 22
_MOST_RPM = 1e6
"""No shaft turns faster. An instrument marks an overload with a greater value, such as 9.9e37."""
_MOST_JUMP = 10.0
"""Of the greater of two speeds in a row, which no single dip of noise moves. More is a spike."""
_MADE_UP = 3
"""Pulses added beyond each end of a stretch, so that its first and last periods have neighbours."""


class Angles(NamedTuple):
    """For each sample."""

    turns: np.ndarray = np.empty(0)
    jitters: np.ndarray = np.empty(0)
    """The variance of the time at which the shaft had that angle, in samples squared."""


class SpeedChannel:
    """Integrates a channel that is proportional to the speed, in either direction."""

    def __init__(self, rpm_per_unit: float, rate_hz: float) -> None:
        self._scale, self._fastest = rpm_per_unit / 60 / rate_hz, _MOST_RPM / 60 / rate_hz
        self._angle, self._last = 0.0, np.empty(0)

    def push(self, samples: np.ndarray) -> Angles:
        if not len(samples):
            return Angles()
        speeds = samples.astype(float) * self._scale
        speeds[~(abs(speeds) < self._fastest)] = 0
        recent = np.append(self._last if self._last.size else speeds[[0, 0]], speeds)
        before, peaks = recent[1:-1], np.maximum(abs(recent[:-1]), abs(recent[1:]))
        # At rest it reads 0, or noise that keeps changing sign.
        turning = (speeds * before > 0) & _are_alike(peaks[:-1], peaks[1:], _MOST_JUMP)
        angles = np.cumsum(np.append(self._angle, turning * abs(speeds + before) / 2))[1:]
        self._angle, self._last = angles[-1], recent[-2:]
        return Angles(np.where(turning, angles, np.nan), np.zeros(len(angles)))

    def finish(self) -> Angles:
        return Angles()


class PulseChannel:
    """Puts a cubic through the pulses. Where their period jumps, the angle is unknown."""

    def __init__(self, pulses_per_rev: float, rate_hz: float) -> None:
        self._per_rev, self._rate_hz = pulses_per_rev, rate_hz
        self._first_look = min(max(round(_FIRST_LOOK_S * rate_hz), 16), _MOST_HELD)
        self._longest = min(_LONGEST_PERIOD_S * rate_hz, _MOST_HELD)
        self._first: list[np.ndarray] = []
        self._trigger: Trigger | None = None
        self._teeth = Teeth(pulses_per_rev)
        self._times = np.empty(0)  # of the last few pulses, in samples from the start
        self._jitters = np.empty(0)
        self._dropped = 0  # pulses before those
        self._received = self._given = 0

    def push(self, samples: np.ndarray) -> Angles:
        if self._trigger is None:
            wanted = self._first_look - self._received
            self._first.append(samples[:wanted])
            self._received += len(self._first[-1])
            if len(samples) < wanted:
                return Angles()
            self._trigger, samples = self._begin(), samples[wanted:]
        self._add(*self._teeth.fill(*self._trigger.pulses(samples, self._received)))
        self._received += len(samples)
        quiet_until = self._trigger.quiet_until(self._received)
        return self._angles(math.ceil(quiet_until if self._is_overdue(quiet_until) else self._times[-2]))

    def finish(self) -> Angles:
        trigger = self._trigger or self._begin()
        if not self._is_overdue(trigger.quiet_until(self._received)):
            later = _continued(self._times, _MADE_UP + 2 * (self._teeth.due - 1))
            self._add(later, np.full(len(later), self._jitters[-1]))
        return self._angles(self._received)

    def _begin(self) -> Trigger:
        first, self._first = np.concatenate([np.empty(0), *self._first]), []
        trigger = Trigger(first, self._rate_hz, self._first_look / 4, self._longest)
        times, jitters = self._teeth.fill(*trigger.pulses(first, 0), look_ahead=True)
        earlier = -_continued(-times[::-1], _MADE_UP + self._teeth.widest - 1)[::-1]
        # A trigger must first see the low level, so it may miss one pulse. More means a shaft at rest.
        if len(earlier) and earlier[1] < 0:
            self._add(earlier, np.full(len(earlier), jitters[0]))
        self._add(times, jitters)
        return trigger

    def _add(self, times: np.ndarray, jitters: np.ndarray) -> None:
        self._times, self._jitters = np.append(self._times, times), np.append(self._jitters, jitters)

    def _is_overdue(self, now: float) -> bool:
        """Whether the last period will prove irregular, whenever the next pulse comes."""
        if len(self._times) < 2:
            return True
        period, waited = self._times[-1] - self._times[-2], (now - self._times[-1]) / self._teeth.due
        return bool(waited > MOST_CHANGE * period or max(period, waited) > self._longest)

    def _angles(self, stop: int) -> Angles:
        """Of the samples not yet given, up to `stop`."""
        times, at = self._times, np.arange(self._given, stop)
        self._given += len(at)
        angles, jitters = np.full(len(at), np.nan), np.zeros(len(at))
        if len(times) >= 4 and len(at):
            periods = np.diff(times)
            before, own, after = periods[:-2], periods[1:-1], periods[2:]
            regular = _are_alike(before, own) & _are_alike(own, after)
            regular &= np.max([before, own, after], axis=0) <= self._longest
            # Slopes at a period's ends, less 1, in pulses per period: exact under constant acceleration.
            opening = own * (own - before) / (before * (before + own))
            closing = own * (own - after) / (after * (after + own))
            edges = np.clip(np.ceil(times[1:-1]).astype(int) - at[0], 0, len(at))
            each = partial(np.repeat, repeats=np.diff(edges))  # from periods to their samples
            inside = slice(edges[0], edges[-1])
            u = (at[inside] - each(times[1:-2])) / each(own)
            bend = u * (1 - u) * ((1 - u) * each(opening) - u * each(closing))
            counts = np.where(regular, self._dropped + np.arange(len(own)), np.nan)
            angles[inside] = (each(counts) + (u + bend)) / self._per_rev
            jitters[inside] = each(self._jitters[1:-2])
        spent = max(int(np.searchsorted(times, self._given, "right")) - 2, 0)
        self._times, self._dropped = times[spent:], self._dropped + spent
        self._jitters = self._jitters[spent:]
        return Angles(angles, jitters)


Tachometer = SpeedChannel | PulseChannel


def open_tachometer(tacho: Tacho, rate_hz: float) -> Tachometer:
    if tacho.pulses_per_rev:
        return PulseChannel(tacho.pulses_per_rev, rate_hz)
    assert tacho.rpm_per_unit
    return SpeedChannel(tacho.rpm_per_unit, rate_hz)


def _are_alike(one: np.ndarray, other: np.ndarray, most: float = MOST_CHANGE) -> np.ndarray:
    alike: np.ndarray = np.maximum(one, other) <= most * np.minimum(one, other)
    return alike


def _continued(times: np.ndarray, count: int) -> np.ndarray:
    """The pulses that would follow these, if their last periods are regular."""
    periods = np.diff(times[-3:])
    if len(periods) < 2 or not _are_alike(*periods):
        return np.empty(0)
    later: np.ndarray = times[-1] + np.cumsum(
        periods[1] * (periods[1] / periods[0]) ** np.arange(1, count + 1)
    )
    return later
