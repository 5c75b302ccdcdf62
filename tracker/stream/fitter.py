"""Sets the core up for a stream's settings and tuning, and gives its results in the input's terms."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.core.engine import Engine, Fitted, View
from tracker.core.resampling import PASSBAND
from tracker.core.signals.novelty import Novelty
from tracker.results.columns import CLIPPED, Tables, join_tables
from tracker.settings import Settings, most_tones
from tracker.stream.band import Decimator, plan_band
from tracker.stream.demodulation import Demodulator
from tracker.stream.filtering import reaches

MakeEngine = Callable[[Settings, bool, float | None], Engine]


class Fitter:
    """Fits whole windows. `settings` has its defaults filled in."""

    def __init__(
        self,
        settings: Settings,
        real: bool,
        clip_level: float | None,
        center_hz: float | None,
        make_engine: MakeEngine,
    ) -> None:
        self._make_engine = make_engine
        assert settings.window and settings.hop and settings.max_order
        self._window, self._hop, self._max_order = settings.window, settings.hop, settings.max_order
        self._settings, self._clip_level, self._real = settings, clip_level, real
        self._ignore_hz = 0.0 if settings.ignore_dc and not real else None
        self._open(center_hz)
        self.tune(settings.sample_rate_hz or 1.0, center_hz)

    def tune(self, rate_hz: float, center_hz: float | None) -> None:
        """Follow a retune, after `reset`."""
        self._engine.tune(rate_hz, ignore_hz=self._ignore_hz)

    def follow(self, rate_hz: float, band_hz: tuple[float, float], noise_gain: float) -> None:
        """The next window was resampled to this rate. Tracks go on, in the bins where they were."""
        top_hz = PASSBAND * rate_hz * (1 + 1e-9)  # clear of a bin's edge, which rounding would cross
        self._engine.tune(
            rate_hz, band_hz=(-top_hz, top_hz), ignore_hz=self._ignore_hz, noise_gain=noise_gain
        )
        self._engine.count_within(*band_hz)

    def run(self, span: np.ndarray, windows: np.ndarray) -> Fitted:
        """Fit the windows that fill `span`, and complete their rows."""
        return self._engine.run(span, self._hop, windows)

    def hear_rest(self, samples: np.ndarray) -> None:
        """The stream ends with these samples, which follow the last window."""
        self._engine.hear_rest(samples)

    def catch_up(self) -> None:
        self._engine.catch_up()

    def reset(self) -> Tables:
        return self._engine.reset()

    def live(self) -> Tables:
        return self._engine.live()

    def take_signal_id(self) -> int:
        """For a signal that is found outside the core."""
        return self._engine.take_signal_id()

    @property
    def novelty(self) -> Novelty:
        return self._engine.novelty

    def view(self) -> View:
        return self._engine.view()

    def _open(self, center_hz: float | None) -> None:
        self._engine = self._make_engine(self._settings, self._real, self._clip_level)


class BandFitter(Fitter):
    """Counts only within `settings.band`, and decimates first when the band is narrow enough.

    A retune may change the decimation, so each tuning gets a new engine, whose ids are moved up.
    """

    def _open(self, center_hz: float | None) -> None:
        self._is_rf = bool(self._settings.band_origin_hz(self._real, center_hz))
        self._next_ids = {"track": 0, "signal": 0}

    def tune(self, rate_hz: float, center_hz: float | None) -> None:
        self._first_ids = self._next_ids.copy()
        low, high = self._place_band(rate_hz, center_hz)
        plan = plan_band(low, high, self._window, self._hop, self._real) if low < high else None
        self._decimator = plan and Decimator(plan, self._window)
        if self._decimator is None:
            self._engine = self._make_engine(self._settings, self._real, self._clip_level)
            self._engine.tune(rate_hz, band_hz=self._band_hz, ignore_hz=self._ignore_hz)
            return
        plan = self._decimator.plan
        # Mixing keeps one half of a real sinusoid, whose power is in turn half its peak squared.
        halves = 2 if self._real and plan.middle is not None else 1
        real = plan.middle is None
        max_order = min(self._max_order, most_tones(plan.length, real))
        self._engine = self._make_engine(
            replace(self._settings, window=plan.length, max_order=max_order), real, None
        )
        self._engine.tune(
            rate_hz / plan.factor,
            shift_hz=self._decimator.shift * rate_hz,
            band_hz=self._band_hz,
            ignore_hz=self._ignore_hz,
            gain=halves,
            noise_gain=halves * plan.factor,
        )

    def run(self, span: np.ndarray, windows: np.ndarray) -> Fitted:
        if self._decimator is None:
            fitted = super().run(span, windows)
        else:
            fitted = self._run_decimated(self._decimator, span, windows)
            self._add_what_the_filter_hides(self._decimator, span, windows)
        self._renumbered(fitted.tables)
        return fitted

    def hear_rest(self, samples: np.ndarray) -> None:
        """They are not narrowed, so they go unheard."""

    def reset(self) -> Tables:
        return self._renumbered(super().reset())

    def live(self) -> Tables:
        return self._renumbered(super().live())

    def take_signal_id(self) -> int:
        signal = super().take_signal_id() + self._first_ids["signal"]
        self._next_ids["signal"] = signal + 1
        return signal

    def view(self) -> View:
        freq_hz, spectrum, floor, ladder = super().view()
        inside = (self._band_hz[0] <= freq_hz) & (freq_hz <= self._band_hz[1])
        return View(freq_hz[inside], spectrum[inside], floor[inside], ladder)

    def _place_band(self, rate_hz: float, center_hz: float | None) -> tuple[float, float]:
        """Its edges in cycles per sample. A retune may have left it partly or wholly out of reach."""
        assert self._settings.band
        origin_hz = center_hz if self._is_rf and center_hz else 0.0
        low_hz, high_hz = self._band_hz = (
            self._settings.band[0] - origin_hz,
            self._settings.band[1] - origin_hz,
        )
        return max(low_hz / rate_hz, 0.0 if self._real else -0.5), min(high_hz / rate_hz, 0.5)

    def _run_decimated(self, decimator: Decimator, span: np.ndarray, windows: np.ndarray) -> Fitted:
        factor, starts = decimator.plan.factor, windows["start_sample"]
        hop = max(round(self._hop / factor), 1)  # in decimated samples
        if self._hop % factor == 0:
            fitted = self._run_narrowed(decimator, span, hop, windows)
        else:
            singles = [
                self._run_narrowed(decimator, span[i * self._hop :][: self._window], hop, windows[i : i + 1])
                for i in range(len(windows))
            ]
            fitted = _joined(singles)
        if decimator.shift:
            lost = decimator.mixer_phase(starts)
            turn(fitted.tables["tones"], lost.repeat(windows["tone_count"]))
            for rungs, phase in zip(fitted.rungs or (), lost, strict=False):
                for tones in rungs.tones:
                    turn(tones, phase)
        return fitted

    def _run_narrowed(self, decimator: Decimator, span: np.ndarray, hop: int, windows: np.ndarray) -> Fitted:
        return self._engine.run(decimator.decimate(span, int(windows["start_sample"][0])), hop, windows)

    def _flag_clipping(self, span: np.ndarray, windows: np.ndarray) -> None:
        if self._clip_level is not None:
            parts, clipped = 1 if self._real else 2, np.empty(len(windows), bool)
            reaches(span.view(float), parts * self._window, parts * self._hop, self._clip_level, clipped)
            windows["flags"][clipped] |= CLIPPED

    def _add_what_the_filter_hides(self, decimator: Decimator, span: np.ndarray, windows: np.ndarray) -> None:
        self._flag_clipping(span, windows)
        windows["noise_power"] /= decimator.noise_kept
        if self._real and decimator.plan.middle is not None:
            windows["noise_power"] /= 2  # `noise_gain` holds a factor that is meant for the SNR alone
            with np.errstate(invalid="ignore", over="ignore"):
                means = sliding_window_view(span, self._window)[:: self._hop].mean(axis=1)
            for i in np.flatnonzero(~np.isfinite(means) & (windows["order"] >= 0)):
                means[i] = np.ma.masked_invalid(span[i * self._hop :][: self._window]).mean()
            windows["offset"] = np.where(windows["order"] < 0, np.nan, means)

    def _renumbered(self, tables: Tables) -> Tables:
        for table in tables.values():
            for name, first in self._first_ids.items():
                if len(table) and name in (table.dtype.names or ()):
                    ids = table[name]
                    ids[ids >= 0] += first
                    self._next_ids[name] = max(self._next_ids[name], int(ids.max()) + 1)
        return tables


class DemodFitter(BandFitter):
    """Fits the envelope or the instantaneous frequency of each window. Each tuning gets a new engine."""

    def tune(self, rate_hz: float, center_hz: float | None) -> None:
        assert self._settings.demod
        self._first_ids, self._rate_hz = self._next_ids.copy(), rate_hz
        band = self._settings.band and self._place_band(rate_hz, center_hz)
        self._demodulator = demodulator = Demodulator(self._settings.demod, band, self._window, self._real)
        self._band_hz = 0.0, demodulator.top * rate_hz
        max_order = min(self._max_order, most_tones(demodulator.length, True))
        settings = replace(self._settings, window=demodulator.length, max_order=max_order, demod=None)
        self._engine = self._make_engine(settings, True, None)
        self._engine.tune(rate_hz / demodulator.factor, band_hz=self._band_hz)

    def run(self, span: np.ndarray, windows: np.ndarray) -> Fitted:
        hop, singles = max(round(self._hop / self._demodulator.factor), 1), []
        for i in range(len(windows)):
            samples = self._demodulator.demodulate(span[i * self._hop :][: self._window], self._rate_hz)
            singles.append(self._engine.run(samples, hop, windows[i : i + 1]))
        self._flag_clipping(span, windows)
        fitted = _joined(singles)
        self._renumbered(fitted.tables)
        return fitted


def _joined(singles: list[Fitted]) -> Fitted:
    rungs = [rungs for single in singles for rungs in single.rungs or ()]
    return Fitted(join_tables([single.tables for single in singles]), rungs or None)


def open_fitter(
    settings: Settings, real: bool, clip_level: float | None, center_hz: float | None, make_engine: MakeEngine
) -> Fitter:
    kind = DemodFitter if settings.demod else BandFitter if settings.band else Fitter
    return kind(settings, real, clip_level, center_hz, make_engine)


def turn(tones: np.ndarray, phase: np.ndarray) -> None:
    tones["phase_rad"] = (tones["phase_rad"] + phase + np.pi) % (2 * np.pi) - np.pi
