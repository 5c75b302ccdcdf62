import numpy as np
import pytest

from tests.core import twins
from tests.core.twins import Term
from tracker.core.jit.compile import entry
from tracker.core.solver.nufft import interpolate, new_nufft, spread, subtract_spread, take_spectrum

SIZES = [8, 37, 250, 1024]


@entry
def subtract(nufft, freqs, amps, re, im, real):
    for k in range(len(freqs)):
        spread(nufft, freqs[k], amps[k])
    subtract_spread(nufft, re, im, real)


@entry
def read(nufft, re, im, weight, freqs, out):
    take_spectrum(nufft, re, im, weight, 1.0)
    for k in range(len(freqs)):
        interpolate(nufft, freqs[k], out[k])


def frequencies(rng, n):
    return np.array([0, -0.3, n / 2, -n / 2, *rng.uniform(-n / 2, n / 2, 8)])


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("real", [False, True])
def test_spread_lines_become_their_samples(n, real):
    rng, nufft = np.random.default_rng(n), new_nufft(n)
    for _ in range(2):  # the second finds an empty grid
        freqs = frequencies(rng, n)
        amps = twins.noise(rng, len(freqs))
        samples = twins.total(list(map(Term, freqs, amps)), n, real)
        re, im = samples.real.copy(), samples.imag.copy()
        subtract(nufft, freqs, amps, re, im, real)
        assert np.linalg.norm(re + 1j * im) < 10 ** (-125 / 20) * np.linalg.norm(samples)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("tapered", [False, True])
def test_projections_are_read_off_the_spectrum(n, tapered):
    rng = np.random.default_rng(n)
    samples, freqs, weight = twins.noise(rng, n), frequencies(rng, n), twins.taper(n)
    out = np.zeros((len(freqs), 3), complex)
    read(new_nufft(n), samples.real.copy(), samples.imag.copy(), weight[: n * tapered], freqs, out)
    u = twins.times(n)
    waves = np.exp(-1j * np.pi * np.outer(freqs, u))
    expected = (waves * samples * (weight if tapered else 1)) @ u[:, None] ** np.arange(3)
    np.testing.assert_allclose(out, expected, rtol=0, atol=1e-4 * np.linalg.norm(samples))
