"""The power of real samples in third octaves, and how much of it is usual. No window has a say in it."""

from collections.abc import Iterable
from typing import Self

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.core.fourier import hann

BLOCK, SEGMENT = 2048, 512
"""A level is that of a block, by Welch's method on segments."""
_EDGES = np.r_[0, 2, 4, 6, np.rint(8 * 2 ** (np.arange(15) / 3)).astype(int), SEGMENT // 2 + 1]
"""In a segment's bins. The lowest bands are wider than a third of an octave, to hold two bins."""
BANDS = len(_EDGES) - 1
_LOBE = 2
_SIGMAS = 3.0


def edges_hz(rate_hz: float) -> np.ndarray:
    return np.clip((_EDGES - 0.5) / SEGMENT, 0.0, 0.5) * rate_hz


def band_powers(blocks: np.ndarray) -> np.ndarray:
    """[block, band], and last the sum of all bands, which is the block's variance."""
    length = min(blocks.shape[1], SEGMENT)
    taper = hann(length)
    with np.errstate(invalid="ignore", over="ignore"):
        centred = blocks - blocks.mean(axis=1, keepdims=True)
        spectra = np.fft.rfft(
            sliding_window_view(centred, length, axis=1)[:, :: length // 2] * taper, SEGMENT
        )
        parts = np.square(spectra.view(float), out=spectra.view(float)).mean(axis=1)
        parts[:, 2:-2] *= 2  # for the negative frequencies
        powers = np.add.reduceat(parts, 2 * _EDGES[:-1], axis=1) / (SEGMENT * (taper**2).sum())
        return np.column_stack([powers, powers.sum(axis=1)])


class Levels(msgspec.Struct):
    """What was usual at one rate: the mean and the most of each column of `band_powers`."""

    rate_hz: float
    mean: list[float]
    most: list[float]
    samples: int = 0
    shortest: int = SEGMENT
    """Of the segments."""

    @classmethod
    def blank(cls, rate_hz: float) -> Self:
        return cls(rate_hz, [0.0] * (BANDS + 1), [0.0] * (BANDS + 1))

    @classmethod
    def of_spectra(cls, rate_hz: float, spectra: Iterable[tuple[float, float, int, list[float]]]) -> Self:
        """From mean spectra, each a first frequency, a step, looks and powers. NaN where there is none."""
        edges, (mean, most), samples = edges_hz(rate_hz), np.full((2, BANDS), np.nan), 0
        for first_hz, step_hz, looks, powers in spectra:
            grid = first_hz + step_hz * (np.arange(len(powers) + 1) - 0.5)
            summed = np.r_[0.0, np.cumsum(powers)]
            is_held = (edges[:-1] >= grid[0] - step_hz) & (edges[1:] <= grid[-1] + step_hz)
            # A line near a band's edge may fall on its other side in a spectrum of another resolution.
            for found, reach_hz in (mean, 0.0), (most, _LOBE * max(step_hz, rate_hz / SEGMENT)):
                low, high = (
                    np.interp(at, grid, summed) for at in (edges[:-1] - reach_hz, edges[1:] + reach_hz)
                )
                np.fmax(found, high - low, out=found, where=is_held)
            samples = max(samples, round(looks * rate_hz / step_hz / 2))
        return cls(rate_hz, [*mean, mean.sum()], [*most, mean.sum()], samples)

    @property
    def is_sound(self) -> bool:
        sizes = len(self.mean), len(self.most)
        return sizes == (BANDS + 1, BANDS + 1) and min(self.mean + self.most) >= 0 and self.rate_hz > 0

    def suits(self, length: int) -> bool:
        """A far shorter block than any that was learned smears lines into further bands."""
        return 2 * length > self.shortest

    def learn(self, powers: np.ndarray, length: int) -> None:
        """Take in blocks of that length. They are added one by one, so that chunking changes no digit."""
        mean = np.array(self.mean)
        for row in powers:
            self.samples += length
            mean += (row - mean) * (length / self.samples)
        self.mean, self.most = mean.tolist(), np.vstack([powers, self.most]).max(axis=0).tolist()
        self.shortest = min(self.shortest, length)

    def ceiling(self, length: int) -> np.ndarray:
        """The most that is usual in a block of that length. A short stretch cannot have shown it all."""
        variance = SEGMENT / np.diff(_EDGES) * (2 / self.samples + 1 / length - 1 / BLOCK)
        errors = np.array(self.mean[:-1]) * np.sqrt(variance)
        return np.maximum(self.most, np.array(self.mean) + _SIGMAS * np.r_[errors, np.hypot.reduce(errors)])
