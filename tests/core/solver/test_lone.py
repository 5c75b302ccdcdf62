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


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("tapered", [False, True])
@pytest.mark.parametrize("spacing", [3.3, 11.7])
def test_they_end_at_the_same_minimum(real, tapered, spacing):
    rng = np.random.default_rng(0)
    freqs = 20 + spacing * np.arange(40) + rng.uniform(-0.1, 0.1, 40)
    terms = [Term(freq, np.exp(2j * np.pi * rng.random())) for freq in freqs]
    samples = twins.total(terms, N, real) + SIGMA * twins.noise(rng, N, real)
    starts = [Term(term.freq + rng.normal(0, 0.003), term.amp * rng.normal(1, 0.005)) for term in terms]
    (fit, lines), (alone, expected) = (settled(samples, starts, tapered, on) for on in (True, False))

    left = samples - twins.total(list(map(Term, lines["freq"], lines["amp"])), N, real)
    np.testing.assert_allclose(fit.re + 1j * fit.im, left, rtol=0, atol=2e-4 * SIGMA)
    assert np.all(abs(lines["freq"] - expected["freq"]) < 0.2 * SIGMA * np.sqrt(expected["freq_var"]))
    assert fit.rss == pytest.approx(alone.rss, abs=0.1 * SIGMA**2)
    assert fit.window.work < alone.window.work
