"""Narrows windows to a band before they are fitted: mix down, low-pass, decimate.

The filter reads a window's own samples and no others. Its n outputs, `factor` apart, span the window
exactly and share its centre. So there is no start-up transient, nothing reaches across a gap, and indices
and times are those of the input. The price is the filter's length, at most 8 % of the window.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.settings import BAND_GUARD
from tracker.stream.filtering import low_pass, mix_down

_REJECTION_DB = 140.0
_TAPS_TIMES_TRANSITION = (_REJECTION_DB - 7.95) / 14.36  # Kaiser's estimate, transition in cycles per sample
_KAISER_BETA = 0.1102 * (_REJECTION_DB - 8.7)
_WINDOW_PER_TAP = 16
_MIXER_STEPS = 64
"""The mixer's frequency is a multiple of the output rate over this, so its phase is exact at any index."""


class Stage(NamedTuple):
    step: int
    taps: int


class Plan(NamedTuple):
    """How to decimate. Frequencies are in cycles per input sample."""

    factor: int
    length: int
    """Output samples per window."""
    middle: float | None
    """The middle of the passband; None for a real stream whose band starts near 0, which stays real."""
    stages: tuple[Stage, ...]


def plan_band(low: float, high: float, window: int, hop: int, real: bool) -> Plan | None:
    """The most decimation that keeps `low` to `high` free of aliases; None if there is nothing to gain."""
    transition = max(BAND_GUARD * (high - low), _TAPS_TIMES_TRANSITION * _WINDOW_PER_TAP / window)
    stays_real = real and low < transition  # mixing would bring the mean and the mirror images along
    width = 2 * high if stays_real else high - low
    most = int(1 / (width + transition))
    if most < 2:
        return None
    # Windows share their outputs when the factor divides the hop; otherwise each is filtered by itself.
    factor = next((f for f in range(most, max(2 * most // 3, 1), -1) if hop % f == 0), most)
    # A short filter that takes most of the factor, then a sharp one at the lower rate, halves the work.
    coarse = next((factor // f for f in range(4, 9) if factor % f == 0 and factor >= 4 * f), 1)

    stages, length, done = [], window, 1
    for step in (coarse, factor // coarse) if coarse > 1 else (factor,):
        least_taps = math.ceil(_TAPS_TIMES_TRANSITION / (1 / step - width * done)) + 1
        steps, spare = divmod(length - least_taps, step)
        stages.append(Stage(step, least_taps + spare))
        length, done = steps + 1, done * step
    return Plan(factor, length, None if stays_real else (low + high) / 2, tuple(stages))


class Decimator:
    """Carries out a plan on the windows of one stream."""

    def __init__(self, plan: Plan, window: int) -> None:
        self.plan, self._window = plan, window
        self._reach = window - (plan.length - 1) * plan.factor  # input samples behind one output
        self._filters = [(stage.step, _design(stage)) for stage in plan.stages]
        step, taps = self._filters[-1]
        self.noise_kept = step * float(taps @ taps)
        """The power of white noise that comes out, over what a filter with square edges would leave."""
        self._period = _MIXER_STEPS * plan.factor
        self._turns = round((plan.middle or 0.0) * self._period)
        self.shift = self._turns / self._period
        """The input frequency, in cycles per sample, that comes out at 0."""
        phases = 2 * np.pi * (np.arange(self._period) * self._turns % self._period) / self._period
        self._mixer = np.array([np.cos(phases), np.sin(phases)])
        self._mixed = _aligned(0), _aligned(0)  # kept, as fresh pages cost more than the mixing
        self._made = np.empty(0, np.float64 if plan.middle is None else np.complex128)
        self._made_from = 0

    def decimate(self, span: np.ndarray, start: int) -> np.ndarray:
        """The outputs that lie wholly in `span`, whose first sample has stream index `start`."""
        factor = self.plan.factor
        spent, misaligned = divmod(start - self._made_from, factor)
        kept = self._made[:0] if misaligned else self._made[spent:]  # from the last call's overlap
        made = np.empty((len(span) - self._reach) // factor + 1, self._made.dtype)
        made[: len(kept)] = kept
        new, skip = made[len(kept) :], len(kept) * factor
        if self.plan.middle is None:
            new[:] = self._filter(span[skip:])
        else:
            new.real, new.imag = map(self._filter, self._mix(span[skip:], start + skip))
        self._made, self._made_from = made, start
        return made

    def mixer_phase(self, starts: np.ndarray) -> np.ndarray:
        """What the mixer took from the phase at the centre of the windows that begin at `starts`."""
        halves = (2 * (starts % self._period) + self._window - 1) * self._turns % (2 * self._period)
        return np.pi * halves / self._period

    def _mix(self, samples: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
        if len(self._mixed[0]) < len(samples):
            self._mixed = _aligned(len(samples)), _aligned(len(samples))
        real, imag = self._mixed
        mix_down(samples, self._mixer, start % self._period, real, imag)
        return real[: len(samples)], imag[: len(samples)]

    def _filter(self, samples: np.ndarray) -> np.ndarray:
        for step, taps in self._filters:
            out = np.empty((len(samples) - len(taps)) // step + 1)
            low_pass(samples, taps, step, out)
            samples = out
        return samples


def _design(stage: Stage) -> np.ndarray:
    """Cutting off at the output's Nyquist frequency leaves white noise nearly white."""
    from_middle = np.arange(stage.taps) - (stage.taps - 1) / 2
    taps = np.sinc(from_middle / stage.step) * np.kaiser(stage.taps, _KAISER_BETA)
    return np.divide(taps, taps.sum(), out=_aligned(stage.taps))


def _aligned(count: int) -> np.ndarray:
    """Floats that begin on a cache line. Loads that straddle two would halve the filter's speed."""
    spare = np.empty(count + 8)
    return spare[-spare.ctypes.data // 8 % 8 :][:count]
