import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core import compiled, twins
from tests.core.twins import Term
from tracker.core.noise.spectrum import new_spectrum


@pytest.mark.parametrize("n", [8, 9, 31, 100, 257])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("tapered", [False, True])
def test_the_power_is_a_direct_fourier_sum_with_a_spare_point_at_each_end(n, real, tapered):
    samples = twins.noise(np.random.default_rng(n), n, real)
    fit = compiled.fit_of(samples, tapered=tapered)
    spectrum = new_spectrum(fit.window)
    compiled.highest_peak(spectrum, fit, 0.0, np.inf)
    weight = twins.taper(n) if tapered else np.ones(n)
    bins = np.arange(-1, spectrum.points + 1) / spectrum.per_bin
    sums = np.exp(-1j * np.pi * np.outer(bins, twins.times(n))) @ (weight * samples)
    assert spectrum.per_bin >= 2
    expected = (2 if real else 1) * abs(sums) ** 2 / weight.sum()
    assert_allclose(np.sqrt(spectrum.power), np.sqrt(expected), rtol=0, atol=1e-6)  # single precision


@pytest.mark.parametrize("n", [64, 101])
@pytest.mark.parametrize("freq", [-31.9, -7.3, -0.1, 0.0, 0.24, 12.13, 31.8])
def test_a_peak_is_placed_between_the_points_and_found_within_reach(n, freq):
    fit = compiled.fit_of(Term(freq, 2j).wave(n))
    spectrum = new_spectrum(fit.window)
    found, power = compiled.highest_peak(spectrum, fit, 0.0, np.inf)
    assert found == pytest.approx(freq, abs=0.03)
    assert power == pytest.approx(4 * n, rel=0.05)  # the nearest point alone can be 19 % low
    assert compiled.highest_peak(spectrum, fit, freq + 10, 5.0)[1] < 0.01 * power


@pytest.mark.parametrize("n", [200, 1024])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("tapered", [False, True])
def test_patching_a_faint_line_out_is_nearly_a_new_transform(n, real, tapered):
    term = Term(40.3, (3 + 2j) * (2 if real else 1) / n**0.5, phase=(0.5,))
    noise = twins.noise(np.random.default_rng(n), n, real)
    fits = [compiled.fit_of(each, [term], tapered) for each in (noise + twins.total([term], n, real), noise)]
    patched, fresh = (new_spectrum(fit.window) for fit in fits)
    for spectrum, fit in zip((patched, fresh), fits, strict=True):
        compiled.highest_peak(spectrum, fit, 0.0, np.inf)
    lobe = slice(round(37 * fresh.per_bin), round(44 * fresh.per_bin))
    assert abs(patched.power - fresh.power)[lobe].max() > 3
    compiled.patch_out_first(patched, fits[0])
    assert_allclose(patched.power[lobe] ** 0.5, fresh.power[lobe] ** 0.5, atol=0.03 if real else 1e-4)
