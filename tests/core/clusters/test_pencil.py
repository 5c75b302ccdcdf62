import numpy as np
import pytest
from pytest import approx

from tests.core.runs import noise
from tracker.core.clusters.pencil import find_poles, new_pencil


def poles_of(samples, first, count):
    """In bins, and in nepers a window."""
    n, pencil = len(samples), new_pencil(count)
    found = pencil.poles[: find_poles(pencil, np.fft.fft(samples)[first : first + count], n, count // 4)] * n
    found = found[np.argsort(found.imag)]
    return first + count // 2 + found.imag / (2 * np.pi), -found.real


@pytest.mark.parametrize(("n", "first", "count"), [(37, 0, 37), (1000, 80, 48)])
def test_it_finds_modes_a_growing_line_and_one_that_lies_on_a_bin(n, first, count):
    bins, decays = first + np.array([12.4, 14.1, 17, 21.3]), np.array([3, 5, 0, -1])
    samples = np.exp(np.outer(np.arange(n) / n, 2j * np.pi * bins - decays)) @ [1, 1j, 0.5, -0.2]
    freqs, found = poles_of(samples + noise(n, 1e-6), first, count)
    assert freqs == approx(bins, abs=1e-3)
    assert found == approx(decays, abs=1e-2)


def test_white_noise_has_no_poles():
    assert sum(len(poles_of(noise(256, seed=seed), 10, 48)[0]) > 0 for seed in range(10)) == 0
