"""`--demod`: turns each window into its envelope or its instantaneous frequency, before it is fitted.

As in `band.py`, a window's own samples are read and no others, and its outputs share its centre. So nothing
reaches across a gap, and indices and times stay those of the input. The price is the filter's length.
"""

import numpy as np

from tracker.core.fourier import fast_size, hann
from tracker.stream.filtering import low_pass

_KAISER_BETA, _TAPS_TIMES_TRANSITION = 10.06, 6.41  # for 100 dB of rejection
_WINDOW_PER_TAP = 16
_WHITENING_POINTS = 256
"""Fine enough to flatten a gear's mesh, and too coarse to touch the spacing of a fault's impacts."""
_WHITENING_RANGE = 1e-10
_DERIVATIVE = np.array([3 / 640, -29 / 480, 1067 / 960, -29 / 480, 3 / 640])
"""Turns differences into slopes, within 1 % up to a quarter of the rate."""
_HALF_BAND = 0.5 * np.sinc(np.arange(-26, 27) / 2) * np.kaiser(53, 8.0)
_HALF_BAND_CLEAR = 0.4
"""The share of its output's rate that is flat and free of aliases."""


class Demodulator:
    """Frequencies are in cycles per input sample.

    factor  input samples from one output to the next
    length  outputs per window
    top     the highest frequency that they hold
    """

    def __init__(self, kind: str, band: tuple[float, float] | None, window: int, real: bool) -> None:
        self._is_fm, self._real, self._window = kind == "fm", real, window
        self._whitens = real and band is None and not self._is_fm
        self._filters = real or band is not None
        taps = min(max(window // _WINDOW_PER_TAP, _WHITENING_POINTS), window // 4) | 1 if self._filters else 1
        low, high = band or (0.0 if real else -0.5, 0.5)
        transition = _TAPS_TIMES_TRANSITION / taps
        # Twice the band's width holds the beat of any two lines within it.
        most = 1 / max(2 * (high - low), high - low + 2 * transition)
        self._stride = 2 if self._whitens else 1 << max(int(most).bit_length() - 1, 0)
        self._step = 2 if self._whitens else 1
        self._smoothing = _HALF_BAND if self._whitens else _DERIVATIVE if self._is_fm else np.ones(1)
        reach = len(self._smoothing) + self._is_fm  # analytic samples behind one output
        self.factor = self._stride * self._step
        self.length = ((window - taps) // self._stride + 1 - reach) // self._step + 1
        self.top = (_HALF_BAND_CLEAR if self._whitens else 0.5) / self.factor
        self._count = (self.length - 1) * self._step + reach
        self._middle = 0.0
        if self._filters:
            self._design(low - transition / 2, high + transition / 2, taps)

    def demodulate(self, samples: np.ndarray, rate_hz: float) -> np.ndarray:
        """The envelope over its mean, or the frequency in hertz. It is NaN where samples are missing."""
        size, lost = np.abs(samples.view(float)).max(), np.empty(0, int)
        kept = samples
        if not np.isfinite(size):
            lost = np.flatnonzero(~np.isfinite(samples))
            kept = np.nan_to_num(samples, posinf=0.0, neginf=0.0)
            size = np.abs(kept.view(float)).max()
            if self._real and len(lost) < len(kept):
                kept[lost] = np.delete(kept, lost).mean()
        analytic = self._analytic(kept / (size or 1.0))
        if self._is_fm:
            turns = np.angle(analytic[1:] * analytic[:-1].conj()) / (2 * np.pi * self._stride)
            detected = rate_hz * (self._middle + turns)
        else:
            detected = np.abs(analytic)
            detected /= detected.mean() or 1.0
        outputs = np.empty(self.length)
        low_pass(detected, self._smoothing, self._step, outputs)
        if len(lost):
            places = np.rint((lost - (self._window - 1) / 2) / self.factor + (self.length - 1) / 2)
            outputs[places.astype(int).clip(0, self.length - 1)] = np.nan
        return outputs

    def _design(self, low: float, high: float, taps: int) -> None:
        """The bins that the band needs, and a filter with those cut-offs that also centres the outputs."""
        if self._real:  # the mean and the mirror images stay out
            margin = _TAPS_TIMES_TRANSITION / taps / 2
            low, high = max(low, margin), min(high, 0.5 - margin)
        points = fast_size(-(-self._window // self._stride))
        self._size = size = points * self._stride
        middle = round((low + high) / 2 * size)
        self._middle = middle / size
        bins = middle + (np.arange(points) + points // 2) % points - points // 2
        width, lags = min(max(high - low, 0.0), 1.0), np.arange(taps) - taps // 2
        impulse = width * np.sinc(width * lags) * np.kaiser(taps, _KAISER_BETA)
        response = np.fft.fft(impulse * np.exp(1j * np.pi * (low + high) * lags), size)[bins % size]
        first = (self._window - 1 - (self._count - 1) * self._stride) / 2
        self._response = response * np.exp(2j * np.pi * bins / size * (first + taps // 2))
        self._bins = bins.clip(0, size // 2) if self._real else bins % size
        self._response[(self._bins != bins) & self._real] = 0.0

    def _analytic(self, samples: np.ndarray) -> np.ndarray:
        if not self._filters:
            return samples
        if self._real:
            samples = samples - samples.mean()
        spectrum = (np.fft.rfft if self._real else np.fft.fft)(samples, self._size)
        if self._whitens:
            spectrum *= _whitening(samples, len(spectrum))
        return np.fft.ifft(spectrum[self._bins] * self._response)[: self._count]


def _whitening(samples: np.ndarray, points: int) -> np.ndarray:
    """The gain at so many frequencies, from 0 to half the rate, that makes the mean spectrum flat."""
    pieces = samples[: len(samples) // _WHITENING_POINTS * _WHITENING_POINTS].reshape(-1, _WHITENING_POINTS)
    spectra = np.fft.rfft(pieces * hann(_WHITENING_POINTS))
    power = (spectra.real**2 + spectra.imag**2).sum(axis=0)
    gain = (power + (_WHITENING_RANGE * power.max() or 1.0)) ** -0.5
    return np.interp(np.linspace(0, len(gain) - 1, points), np.arange(len(gain)), gain)
