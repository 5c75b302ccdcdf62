"""Cuts a stream into windows of so many revolutions, each resampled at even steps of the shaft's angle."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker.core.jit.compile import entry
from tracker.core.resampling import REACH, resample
from tracker.settings import MAX_WINDOW, Revolutions
from tracker.stream.shaft.dejitter import dejittered
from tracker.stream.shaft.history import AngleHistory, History
from tracker.stream.windows import Counts

_MARGIN = REACH + 4
"""Samples and steps kept clear of a stretch's ends, for the sinc. A changing speed takes the 4."""
_SCAN = 1 << 14
_SPEED_POINTS = 65


class Turned(NamedTuple):
    """One window. Places are stream indices, and times are in samples."""

    start: int
    stop: int
    centre: float
    samples: np.ndarray | None = None
    """None if the shaft's angle is unknown here."""
    speed: float = math.nan
    """In revolutions per sample, at the centre."""
    acceleration: float = math.nan
    shortest_step: float = math.nan
    peak: float = 0.0
    """The greatest real or imaginary part among the input's samples."""


class RevolutionCutter:
    """`angles` must reach as far as the samples given to `cut`, and back to `needs_from`."""

    rest = np.empty(0)
    """What follows the last window is never resampled."""

    def __init__(
        self, size: Revolutions, angles: AngleHistory, real: bool, start: int, idle_hop: int
    ) -> None:
        """While the angle is unknown, a window comes every `idle_hop` samples, until a true hop is known."""
        self._size, self._angles, self._idle_hop = size, angles, idle_hop
        self._parts = [History() for _ in range(1 if real else 2)]
        self._slowest = size.window / MAX_WINDOW  # any slower, and a window could not be held
        self._received = self._analysed = 0
        self.reset(start)

    def reset(self, start: int) -> None:
        """Drop what is held: the next sample has stream index `start`."""
        for part in self._parts:
            part.reset(start)
        self._covered = start
        self._seek_from(start)

    @property
    def needs_from(self) -> int:
        return self._from

    @property
    def counts(self) -> Counts:
        pending = max(self._parts[0].stop - max(self._covered, self._from), 0)
        return Counts(self._analysed, self._received - self._analysed - pending, pending)

    def cut(self, samples: np.ndarray) -> Iterator[Turned]:
        """Take in samples, and yield the windows that they complete."""
        for part, values in zip(self._parts, (samples.real, samples.imag), strict=False):
            part.append(values)
        self._received += len(samples)
        while window := self._next():
            self._analysed += max(window.stop - max(window.start, self._covered), 0)
            self._covered = max(window.stop, self._covered)
            yield window
        for part in self._parts:
            part.forget_before(self._from)

    def _seek_from(self, index: int) -> None:
        self._from = self._known_to = index  # the angle is known, and rising, between these
        self._is_lost = False  # whether it is unknown at `_known_to`
        self._begins_at: float | None = None  # the next window's first angle

    def _is_turning(self, start: int, stop: int) -> np.ndarray:
        """For each sample but the last of that span."""
        turning: np.ndarray = np.diff(self._angles.between(start, stop)) >= self._slowest
        return turning

    def _next(self) -> Turned | None:
        size, available = self._size, self._parts[0].stop
        margin = _MARGIN / size.samples_per_rev
        while True:
            angles = self._angles.between(self._from, self._known_to)
            if self._begins_at is None and len(angles) > _MARGIN:
                self._begins_at = float(angles[_MARGIN]) + margin
            if self._begins_at is not None and len(angles) > _MARGIN:
                end = int(np.searchsorted(angles, self._begins_at + size.window + margin)) + _MARGIN
                if end <= len(angles):
                    return self._turned(angles[:end], self._begins_at)
            if self._is_lost:
                return self._unknown(available)
            if self._known_to >= available - 1:
                return None
            turning = self._is_turning(self._known_to, min(self._known_to + _SCAN, available))
            self._is_lost = not turning.all()
            self._known_to += int(turning.argmin()) if self._is_lost else len(turning)

    def _turned(self, angles: np.ndarray, first: float) -> Turned:
        size, origin = self._size, self._from
        wanted = first + np.arange(size.samples) / size.samples_per_rev
        positions = np.interp(wanted, angles, np.arange(len(angles), dtype=float))
        jitter = self._angles.jitters.between(origin, origin + len(angles)).mean()
        positions = dejittered(positions, jitter)
        start, stop = math.floor(positions[0]), math.ceil(positions[-1]) + 1
        centre = float(positions[(size.samples - 1) // 2] + positions[size.samples // 2]) / 2
        made, peak = np.empty((len(self._parts), size.samples)), 0.0
        for part, out in zip(self._parts, made, strict=True):
            resample_part(samples := part.between(origin, origin + len(angles)), positions, out)
            sizes = abs(samples[start:stop])
            peak = sizes.max(initial=peak, where=np.isfinite(sizes))

        self._begins_at = first + size.hop
        self._idle_hop = max(round((stop - start) * size.hop / size.window), 2)
        needed = int(np.searchsorted(angles, self._begins_at - _MARGIN / size.samples_per_rev))
        self._from += max(min(needed, len(angles) - _MARGIN) - _MARGIN, 0)
        every = max(size.samples // _SPEED_POINTS, 1)
        return Turned(
            origin + start,
            origin + stop,
            origin + centre,
            made[0] if len(made) == 1 else made.T.copy().view(complex)[:, 0],
            *_motion(positions - centre, wanted - first),
            float(np.diff(positions[::every]).min()) / every,
            peak,
        )

    def _unknown(self, available: int) -> Turned | None:
        """A window that marks where the angle was lost. The next begins once it is known again."""
        start, stop = self._known_to, self._known_to + self._idle_hop
        if stop >= available:
            return None
        found = start + int(np.flatnonzero(~self._is_turning(start, stop + 1))[-1]) + 1
        self._seek_from(max(found, (start + stop + 1) // 2))
        return Turned(start, stop, (start + stop - 1) / 2)


def _motion(times: np.ndarray, angles: np.ndarray) -> tuple[float, float]:
    """Speed and acceleration at time 0, from a parabola that favours the middle and so smooths jitter."""
    picked = np.linspace(0, len(times) - 1, _SPEED_POINTS).round().astype(int)
    times, angles, span = times[picked], angles[picked], times[-1] - times[0]
    weights = np.hanning(_SPEED_POINTS + 2)[1:-1]
    half, speed, _ = np.polyfit(times / span, angles, 2, w=weights)
    return float(speed / span), float(2 * half / span**2)


@entry
def resample_part(samples: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None:
    resample(samples, positions, out)
