"""Gives windows their speed and tones their shaft order, in windows of revolutions or of time."""

from dataclasses import replace
from typing import Any

import numpy as np

from tracker.core.resampling import PASSBAND
from tracker.results import Results
from tracker.results.columns import BAD_SAMPLES, CLIPPED, NO_UTC, SHAFT_UNKNOWN
from tracker.settings import DEFAULT_WINDOW, Revolutions, Settings
from tracker.stream.shaft.history import AngleHistory, History
from tracker.stream.shaft.revolutions import RevolutionCutter, Turned
from tracker.stream.tracker import Tracker

_IDLE_HOP_S = 0.5


class RevolutionTracker(Tracker):
    """Fits windows that were resampled by the shaft's angle, so that orders stay in their bins.

    The core is tuned to each window's own rate, so it reports tones and tracks in hertz and seconds.
    """

    def __init__(
        self, settings: Settings, size: Revolutions, angles: AngleHistory, real: bool, **facts: Any
    ) -> None:
        """`settings` counts resampled samples. `angles` must reach as far as the samples pushed."""
        self._size, self._angles = size, angles
        self._band, self._rail = settings.band, facts.pop("clip_level")
        self._band_is_rf = bool(settings.band_origin_hz(real, facts["center_hz"]))
        self._windows = 0
        self._revolutions: RevolutionCutter | None = None
        super().__init__(replace(settings, band=None), **facts)

    @property
    def needs_from(self) -> int:
        """The stream index of the oldest angle that it will yet read."""
        return self._revolutions.needs_from if self._revolutions else 0

    def _begin(self, real: bool, start: int) -> None:
        super()._begin(real, start)
        self._levels = None  # their bands are in hertz, and a change of speed takes the orders across them
        idle_hop = max(round(_IDLE_HOP_S * self.sample_rate_hz), DEFAULT_WINDOW // 16)
        self._revolutions = RevolutionCutter(self._size, self._angles, real, start, idle_hop)
        self._cutter = self._revolutions  # type: ignore[assignment]  # for its `counts` and `reset`

    def _push_piece(self, samples: np.ndarray) -> Results:
        if self._revolutions is None or self._position is None or not len(samples):
            return self._only_events()
        self._position += len(samples)
        parts = [self._fit_turned(window) for window in self._revolutions.cut(samples)]
        return Results.concatenate(parts) if parts else self._only_events()

    def _fit_turned(self, window: Turned) -> Results:
        assert self._fitter
        rate_hz, row = self.sample_rate_hz, self._stamp(window)
        if window.samples is None:  # to the core it is a window of bad samples, across which tracks may hold
            results = self._fit(np.full(self.window, np.nan, float if self._real else complex), row)
            results.windows["flags"] = results.flags & ~BAD_SAMPLES | SHAFT_UNKNOWN
            return results
        step = 1 / (window.speed * self._size.samples_per_rev)
        top_hz = PASSBAND * rate_hz / step * min(window.shortest_step, 1.0)
        low_hz, high_hz = self._band_hz()
        self._fitter.follow(rate_hz / step, (max(low_hz, -top_hz), min(high_hz, top_hz)), noise_gain=step)
        results = self._fit(window.samples, row)
        rows, tones = results.windows, results.tones
        rows["rpm"] = 60 * window.speed * rate_hz
        rows["noise_power"] /= min(step, 1.0)  # upsampled noise has all its power, in less of the spectrum
        if self._rail and window.peak >= self._rail:
            rows["flags"] |= CLIPPED
        tones["shaft_order"] = tones["freq_hz"] / (window.speed * rate_hz)
        tones["drift_hz_per_s"] += tones["shaft_order"] * window.acceleration * rate_hz**2
        return results

    def _stamp(self, window: Turned) -> np.ndarray:
        row = self._clock.stamp(window.start, 1)
        later_s = (window.centre - window.start - (self.window - 1) / 2) / self.sample_rate_hz
        row["time_s"] += later_s
        row["utc_ns"][row["utc_ns"] != NO_UTC] += round(1e9 * later_s)
        row["window_index"], self._windows = self._windows, self._windows + 1
        return row

    def _band_hz(self) -> tuple[float, float]:
        low_hz, high_hz = self._band or (-np.inf, np.inf)
        origin_hz = self.center_hz if self._band_is_rf and self.center_hz else 0.0
        return low_hz - origin_hz, high_hz - origin_hz


def add_orders(results: Results, angles: History, window: int) -> None:
    """For windows of so many input samples: each gets its mean speed, or the flag `shaft_unknown`."""
    if not len(results):
        return
    first = int(results.start_sample.min())
    starts, span = results.start_sample - first, angles.between(first, angles.stop)
    unknown = np.append(0, np.cumsum(np.isnan(span)))
    lost = unknown[starts + window] > unknown[starts]
    turned = np.where(lost, np.nan, span[starts + window - 1] - span[starts])
    shaft_hz = turned * results.sample_rate_hz / (window - 1)
    results.windows["rpm"] = 60 * shaft_hz
    results.windows["flags"][lost] |= SHAFT_UNKNOWN
    results.tones["shaft_order"] = results.tones["freq_hz"] / shaft_hz[results.tone_window]
