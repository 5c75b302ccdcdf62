"""The core's one door: windows of one channel in, rows of results out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, slots=True)
class Rungs:
    """The full ladder of one window."""

    ladder: np.ndarray
    """L(q) for q = 0 .. max_order."""
    fisher_rcond: np.ndarray
    """Inverse condition number of each rung's Fisher matrix; 1 for rung 0."""
    criteria: dict[str, int]
    tones: tuple[np.ndarray, ...] = ()
    """TONE rows of each rung, with track -1. Saved results do not hold them."""


class Fitted(NamedTuple):
    tones: np.ndarray
    """TONE rows, window after window, sorted by frequency in each."""
    events: np.ndarray
    """TRACK rows: tracks that were announced or ended, in order of time."""
    rungs: list[Rungs] | None
    """One per window, with the full ladder only."""


class View(NamedTuple):
    """The last window, for display. Powers are scaled so that a tone peaks at its amplitude squared."""

    freq_hz: np.ndarray
    spectrum: np.ndarray
    floor: np.ndarray
    ladder: np.ndarray


class Engine:
    """Fits the windows of one channel, and remembers its noise floor and tracks between them."""

    def __init__(
        self,
        *,
        window: int,
        real: bool,
        max_order: int,
        criterion: str = "auto",
        false_alarm: float = 1e-3,
        full_ladder: bool = False,
        warm_start: bool = True,
        min_snr_db: float | None = None,
        dynamic_range_db: float | None = None,
        min_duration_s: float = 0.0,
        clip_level: float | None = None,
    ) -> None:
        raise NotImplementedError

    def tune(
        self,
        rate_hz: float,
        *,
        shift_hz: float = 0.0,
        band_hz: tuple[float, float] | None = None,
        ignore_hz: float | None = None,
        gain: float = 1.0,
        noise_gain: float = 1.0,
    ) -> None:
        """Say how the samples given to `run` relate to the user's input.

        A tone of f cycles per sample is reported at `shift_hz + f * rate_hz`, with its amplitude times
        `gain`. Noise power is reported times `noise_gain`, and SNR times `gain**2 / noise_gain`. Tones
        outside `band_hz`, or at `ignore_hz`, are fitted but neither counted nor reported.
        """
        raise NotImplementedError

    def run(self, samples: np.ndarray, hop: int, windows: np.ndarray) -> Fitted:
        """Fit `len(windows)` windows, the i-th starting at `samples[i * hop]`, and complete their rows.

        `samples` is contiguous and writable: float64 if real, else complex128. It is left unchanged.
        The core reads the passing of time from `time_s`, so a gap of known length needs no other notice.
        """
        raise NotImplementedError

    def forget(self) -> np.ndarray:
        """Drop all history, and return the TRACK rows that this ends. Track ids go on counting."""
        raise NotImplementedError

    def live_tracks(self) -> np.ndarray:
        """TRACK rows of the tracks that were announced and have not ended."""
        raise NotImplementedError

    def view(self) -> View:
        """The last window's spectrum, floor and ladder."""
        raise NotImplementedError
