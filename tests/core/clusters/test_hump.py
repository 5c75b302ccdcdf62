import numpy as np
import pytest
import scipy.linalg
from pytest import approx

from tests.core.runs import noise
from tracker.core.clusters.hump import hump_gain, new_hump
from tracker.core.jit.compile import entry
from tracker.core.jit.state import Complexes
from tracker.core.solver.model import new_window
from tracker.core.tuning import HUMP_POLES

N = 48


@entry
def compiled_gain(hump, bins: Complexes) -> float:
    return hump_gain(hump, bins, 0.01, np.inf)


def density(freqs, centre, width, height, poles):
    return height / (1 + (2 * abs((freqs - centre + N / 2) % N - N / 2) / width) ** (2 * poles))


@pytest.mark.parametrize("seed", range(3))
def test_the_gain_is_that_of_the_samples_toeplitz_covariance(seed):
    freqs = np.arange(64 * N) / 64
    samples = np.fft.ifft(np.fft.fft(noise(64 * N, seed=seed)) * np.sqrt(1 + density(freqs, 20, 9, 1e3, 3)))[
        :N
    ]
    hump, k = new_hump(new_window(N, False, 17), N), np.arange(N)
    gain = compiled_gain(hump, np.fft.fft(samples) * np.exp(-1j * np.pi * k / N))
    centre, width, height, poles = hump.shape[0], *np.exp(hump.shape[1:])
    lags = np.fft.ifft(1 + density(freqs, centre, width, height, min(poles, HUMP_POLES)))[:N]
    covariance = scipy.linalg.toeplitz(lags)
    whitened = np.vdot(samples, np.linalg.solve(covariance, samples)).real
    expected = N * np.log(np.vdot(samples, samples).real / whitened) - np.linalg.slogdet(covariance)[1]
    assert gain == approx(expected, abs=0.2)
    assert centre == approx(20, abs=2.5)
