"""Many lone lines are stepped together, and must end where they would one at a time."""

import numpy as np
import pytest

from tests.core import compiled, twins
from tests.core.twins import Term

N, SIGMA = 1024, 0.1


def settled(samples, starts, tapered, together):
    fit = compiled.fit_of(samples, starts, tapered)
    fit.local_noise, fit.tolerance = True, 0.002
    fit.lines["floor"] = SIGMA**2 if together else 0.0  # with no floor, no line is known to suit the grid
    fit.lines["mass"] = fit.lines["spread"] = 1.0
    compiled.minimise(fit)
    return fit, fit.lines[: fit.count]


@pytest.mark.parametrize("tapered", [False, True])
@pytest.mark.parametrize(
    ("real", "count", "spacing", "miss"),
    [(False, 40, 3.3, 0.003), (True, 40, 3.3, 0.003), (True, 40, 11.7, 0.003), (False, 16, 30.0, 0.001)],
    ids=["dense", "dense, real", "real", "in one step"],
)
def test_they_end_at_the_same_minimum(tapered, real, count, spacing, miss):
    rng = np.random.default_rng(0)
    freqs = 20 + spacing * np.arange(count) + rng.uniform(-0.1, 0.1, count)
    terms = [Term(freq, np.exp(2j * np.pi * rng.random())) for freq in freqs]
    samples = twins.total(terms, N, real) + SIGMA * twins.noise(rng, N, real)
    starts = [Term(term.freq + rng.normal(0, miss), term.amp * rng.normal(1, miss)) for term in terms]
    (fit, lines), (alone, expected) = (settled(samples, starts, tapered, on) for on in (True, False))

    left = samples - twins.total(list(map(Term, lines["freq"], lines["amp"])), N, real)
    np.testing.assert_allclose(fit.re + 1j * fit.im, left, rtol=0, atol=2e-4 * SIGMA)
    assert np.all(abs(lines["freq"] - expected["freq"]) < 0.2 * SIGMA * np.sqrt(expected["freq_var"]))
    assert fit.rss == pytest.approx(alone.rss, abs=0.1 * SIGMA**2)
    assert fit.window.nufft.fourier.filled and not alone.window.nufft.fourier.filled
