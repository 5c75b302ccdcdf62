"""Single records that are short or crowded: `CROWDS[name](rng) -> samples, order`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from tools.scenes.catalogue import coloured, white
from tools.scenes.truth import wrap

Record = tuple[np.ndarray, int]


def _lines(
    rng: Generator, n: int, bins: np.ndarray, heights: np.ndarray, decays: np.ndarray | float = 0
) -> np.ndarray:
    waves = np.exp(np.outer(np.arange(n) / n, 2j * np.pi * bins - decays))
    return waves @ (heights * np.exp(2j * np.pi * rng.random(len(bins))))


def scattered(rng: Generator, n: int, count: int, snr_db: float) -> Record:
    """Lines of like height, a bin or more apart. The SNR is that of all together."""
    bins = np.sort(rng.uniform(0, n - count, count)) + np.arange(count) + rng.uniform(0, n)
    samples = _lines(rng, n, bins, rng.normal(1, 0.3, count))
    return samples + white(rng, n) * np.sqrt(np.mean(abs(samples) ** 2) / 10 ** (snr_db / 10)), count


def cluster(rng: Generator, n: int, count: int, apart: float, snr_db: float, damped: bool = False) -> Record:
    """Heights are 0.5 to 1 at the start, to which the SNR refers. Modes fall by 2 to 6 nepers."""
    bins = rng.uniform(0, n) + apart * (np.arange(count) + rng.uniform(-0.05, 0.05, count))
    samples = _lines(rng, n, bins, rng.uniform(0.5, 1, count), rng.uniform(2, 6, count) * damped)
    return samples + white(rng, n) * 10 ** (-snr_db / 20), count


def hump(rng: Generator, n: int, bins: float) -> Record:
    """Butterworth's of four poles, 30 dB high."""
    centre = rng.random()
    return coloured(rng, 16 * n, lambda f: 1 + 1e3 / (1 + (2 * n * wrap(f - centre) / bins) ** 8))[:n], 0


CROWDS: dict[str, Callable[[Generator], Record]] = {
    "5 lines in 21 samples, 10 dB": partial(scattered, n=21, count=5, snr_db=10),
    "5 lines in 21 samples, 20 dB": partial(scattered, n=21, count=5, snr_db=20),
    "12 lines in 64 samples, 10 dB": partial(scattered, n=64, count=12, snr_db=10),
    "a pair 0.3 bin apart in 51 samples, 10 dB": partial(cluster, n=51, count=2, apart=0.3, snr_db=10),
    "6 lines a bin apart, 37 dB": partial(cluster, n=256, count=6, apart=1, snr_db=37),
    "2 modes a bin apart, 60 dB": partial(cluster, n=256, count=2, apart=1, snr_db=60, damped=True),
    "5 modes 2 bins apart, 40 dB": partial(cluster, n=256, count=5, apart=2, snr_db=40, damped=True),
    "15 modes in 128 samples, 60 dB": partial(cluster, n=128, count=15, apart=4, snr_db=60, damped=True),
    "white noise, 21 samples": partial(cluster, n=21, count=0, apart=0, snr_db=0),
    "white noise, 256 samples": partial(cluster, n=256, count=0, apart=0, snr_db=0),
    "a hump of noise, 8 bins of 256": partial(hump, n=256, bins=8),
}
"""Records have 256 samples unless they say otherwise."""
