import numpy as np
import pytest

from tests.core import twins
from tracker.core.arithmetic import sum_of_squares
from tracker.core.fourier import fast_size, new_fourier, run_fourier
from tracker.core.jit.compile import entry

SIZES = sorted({fast_size(least) for least in range(4, 2050)} | {2**13})


@entry
def run(fourier, re, im, weight):
    run_fourier(fourier, re, im, weight, sum_of_squares(re, im))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_it_is_numpys_transform(size, real):
    rng = np.random.default_rng(size)
    fourier = new_fourier(size, real)  # each run finds what the last has left
    for n in (size, size - 1, size // 2, size // 2 - 1, size):
        for weight in (np.zeros(0), rng.uniform(size=n)):
            samples = twins.noise(rng, n, real) * 10.0 ** rng.integers(-60, 60)
            run(fourier, samples.real.copy(), samples.imag.copy(), weight)
            expected = np.fft.fft(samples * weight if len(weight) else samples, size)
            expected = expected[: size // 2 + 1] if real else expected
            found = fourier.unit * (fourier.re + 1j * fourier.im).astype(complex)[: len(expected)]
            assert np.linalg.norm(found - expected) < 10 ** (-130 / 20) * np.linalg.norm(expected)
