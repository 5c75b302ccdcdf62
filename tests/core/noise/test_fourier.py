import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core import twins
from tracker.core.jit.compile import entry
from tracker.core.noise.fourier import fast_size, new_fourier, run_fourier

SIZES = sorted({fast_size(least) for least in range(4, 2050)} | {2**13})


@entry
def run(fourier, re, im, weight):
    run_fourier(fourier, re, im, weight)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_it_is_numpys_transform(size, real):
    rng = np.random.default_rng(size)
    for n in (size, size - 1, size // 2, size // 2 - 1):
        fourier = new_fourier(size, real)
        for weight in (np.zeros(0), rng.uniform(size=n)):  # the second run finds what the first has left
            samples = twins.noise(rng, n, real)
            run(fourier, samples.real.copy(), samples.imag.copy(), weight)
            expected = np.fft.fft(samples * weight if len(weight) else samples, size)
            expected = expected[: size // 2 + 1] if real else expected
            assert_allclose(
                (fourier.re + 1j * fourier.im)[: len(expected)], expected, rtol=0, atol=1e-14 * size
            )
