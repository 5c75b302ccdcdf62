"""Sets the core up for a stream's settings and tuning, and hands it the windows."""

import numpy as np

from tracker.core.engine import Engine, Fitted, View
from tracker.settings import Settings


class Fitter:
    """The core as one channel uses it. `settings` has its defaults filled in."""

    def __init__(self, settings: Settings, real: bool, clip_level: float | None) -> None:
        assert settings.window and settings.hop and settings.max_order
        self._settings, self._hop, self.real = settings, settings.hop, real
        self._engine = Engine(
            window=settings.window,
            real=real,
            max_order=settings.max_order,
            criterion=settings.criterion,
            false_alarm=settings.false_alarm,
            full_ladder=settings.full_ladder,
            warm_start=settings.warm_start,
            min_snr_db=settings.min_snr_db,
            dynamic_range_db=settings.dynamic_range_db,
            min_duration_s=settings.min_duration_s,
            clip_level=clip_level,
        )

    def tune(self, rate_hz: float, band_hz: tuple[float, float] | None) -> None:
        ignore_hz = 0.0 if self._settings.ignore_dc and not self.real else None
        self._engine.tune(rate_hz, band_hz=band_hz, ignore_hz=ignore_hz)

    def run(self, span: np.ndarray, rows: np.ndarray) -> Fitted:
        return self._engine.run(span, self._hop, rows)

    def forget(self) -> np.ndarray:
        return self._engine.forget()

    def live_tracks(self) -> np.ndarray:
        return self._engine.live_tracks()

    def view(self) -> View:
        return self._engine.view()
