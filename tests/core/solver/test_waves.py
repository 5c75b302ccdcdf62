from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core import compiled, twins
from tests.core.twins import Term

SIZES = [8, 9, 15, 16, 17, 33, 251, 1024, 4099]
TERMS = {
    "steady": Term(2.37, 0.6 - 1.1j),
    "drifting": Term(-1.2, 1j, phase=(2.5,)),
    "decaying": Term(3.9, -2.0, envelope=(-1.5,)),
    "every term": Term(0.4, 0.3 + 1j, phase=(1.0, -0.7, 0.4), envelope=(0.8, -0.5, 0.3, 0.6)),
    "gated": Term(1.6, 1 + 1j, gate=((0.25, 0), (0.6, 1), (0.75, 0), (1, 0.9j))),
}


def first_wave(fit):
    compiled.make_waves(fit)
    compiled.spell_out(fit)
    return (fit.window.wave_re[0] + 1j * fit.window.wave_im[0])[: fit.window.n]


def test_cis_is_the_complex_exponential():
    turns = np.concatenate([np.arange(-16, 17) / 8, np.random.default_rng(0).uniform(-1e6, 1e6, 1001)])
    out = np.empty(len(turns), complex)
    compiled.cis(turns, out)
    assert_allclose(out, np.exp(2j * np.pi * np.fmod(turns, 1)), rtol=0, atol=2e-14)


@pytest.mark.parametrize("n", [*range(8, 70), 4099, 65537])
def test_a_steady_wave_at_any_length(n):
    term = Term(np.random.default_rng(n).uniform(-n / 2, n / 2))
    # The rounding of one sample's turn is multiplied by the number of samples.
    assert_allclose(first_wave(compiled.fit_of(np.ones(n), [term])), term.wave(n), rtol=0, atol=2e-14 * n)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", TERMS)
def test_shaped_and_gated_waves(kind, n):
    term = TERMS[kind]
    assert_allclose(term.amp * first_wave(compiled.fit_of(np.ones(n), [term])), term.wave(n), rtol=1e-9)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("tapered", [False, True])
def test_the_residual_and_its_energy(n, real, tapered):
    samples, term = twins.noise(np.random.default_rng(n), n, real), TERMS["steady"]
    fit = compiled.fit_of(samples, [term], tapered)
    compiled.make_waves(fit)
    compiled.subtract_first(fit)
    residual = samples - twins.total([term], n, real)
    assert_allclose(fit.re + 1j * fit.im, residual, rtol=0, atol=1e-10)
    assert fit.rss == pytest.approx(np.sum((twins.taper(n) if tapered else 1) * abs(residual) ** 2))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("tapered", [False, True])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("kind", ["steady", "drifting"])
def test_projections_of_the_residual(n, tapered, real, kind):
    samples, term = twins.noise(np.random.default_rng(n), n), replace(TERMS[kind], amp=1)
    samples = samples.real if real else samples
    fit = compiled.fit_of(samples, [term], tapered)
    compiled.make_waves(fit)
    expected = sums_of_powers(samples * term.wave(n).conj(), tapered)
    for top in range(5):
        out, filled = np.zeros(5, complex), max(top, 2) + 1
        compiled.project(fit, top, out)
        assert_allclose(out[:filled], expected[:filled], rtol=0, atol=1e-12 * n)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("tapered", [False, True])
@pytest.mark.parametrize("mirror", [False, True])
def test_products_of_two_waves(n, tapered, mirror):
    first, second = (replace(TERMS["drifting"], amp=1, freq=freq) for freq in (2.3, 3.1))
    fit = compiled.fit_of(np.ones(n, complex), [first, second], tapered)
    compiled.make_waves(fit)
    expected = sums_of_powers((first.wave(n) if mirror else first.wave(n).conj()) * second.wave(n), tapered)
    for top in range(9):
        compiled.products(fit, mirror, top)
        assert_allclose(fit.window.gram[int(mirror), : top + 1], expected[: top + 1], rtol=0, atol=1e-11 * n)


def sums_of_powers(values, tapered):
    n = len(values)
    return (values * (twins.taper(n) if tapered else 1)) @ twins.times(n)[:, None] ** np.arange(9)


@pytest.mark.parametrize("n", [16, 17])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("kind", TERMS)
@pytest.mark.parametrize("laps", [-2.1, -1, -0.4, 0, 0.6, 1, 3])
def test_folding_a_frequency_leaves_the_samples_unchanged(n, real, kind, laps):
    term = replace(TERMS[kind], freq=TERMS[kind].freq + laps * n)
    samples = twins.total([term], n, real)
    fit = compiled.fit_of(samples, [term])
    compiled.fold_first(fit)
    compiled.make_waves(fit)
    compiled.subtract_first(fit)
    assert (0 if real else -n / 2) <= fit.lines[0]["freq"] <= n / 2
    assert fit.rss < 1e-18 * fit.window.energy
