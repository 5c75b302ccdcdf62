import numpy as np
import pytest

from tests.core import compiled, twins
from tests.core.twins import Term

GATE = ((0.2, 0), (0.55, 1), (0.7, 0), (1, 0.8j))
# All lie within a few bins of each other and of their mirror images, where no coupling is left out.
GROUPS = {
    "steady": [Term(0.7, 1 - 1j), Term(1.1, 0.4j), Term(2.6, -2)],
    "drifting": [Term(1.3, 1 + 1j, phase=(1.5,)), Term(2.4, 0.5)],
    "decaying": [Term(1.3, 0.5), Term(2.4, 2j, envelope=(-1.0,))],
    "every term": [
        Term(1.3, 1j, phase=(1.0, -0.5, 0.3), envelope=(0.6, -0.4, 0.2, 0.5)),
        Term(2.0, 1.5),
        Term(2.7, 0.3 - 1j, phase=(-0.8, 0.2), envelope=(0.4, 0.3, -0.6)),
    ],
    "gated": [Term(2.2, 1 + 2j, gate=GATE), Term(0.9, -1j), Term(2.8, 1, phase=(0.7,), gate=GATE[2:])],
}


def worst_error(terms, n, real, tapered=False, linear=False):
    """The largest error in the lower triangle, with each parameter scaled to a diagonal of about 1."""
    fit = compiled.fit_of(np.ones(n, float if real else complex), terms, tapered)
    compiled.make_waves(fit)
    fit.window.hessian[:] = np.nan
    count = compiled.gauss_newton(fit, linear)
    weight = twins.taper(n) if tapered else 1.0
    expected = twins.gauss_newton(terms, n, real, weight)
    assert count == (2 * len(terms) if linear else len(expected))
    scale = np.sqrt(np.diag(twins.gauss_newton(terms, n, False, weight)))
    error = (fit.window.hessian[:count, :count] - expected[:count, :count]) / np.outer(scale, scale)[
        :count, :count
    ]
    return np.abs(error[np.triu_indices(count)]).max()


@pytest.mark.parametrize("n", [17, 64, 251])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("linear", [False, True])
def test_the_matrix_is_that_of_a_numerical_jacobian(group, n, real, linear):
    assert worst_error(GROUPS[group], n, real, linear=linear) < 1e-8


@pytest.mark.parametrize("n", [8, 9, 100, 1021])
@pytest.mark.parametrize("laps", [0, 0.5, 1, -1])
@pytest.mark.parametrize("real", [False, True])
def test_dirichlet_sums_hold_at_every_spacing_and_round_the_circle(n, laps, real):
    for spacing in [0, 1e-9, -1e-4, 0.029, 0.031, -0.029, -0.031, 0.25, 1, -2, 3.5]:
        terms = [Term(-laps * n / 2, 1 + 0.5j), Term(laps * n / 2 + spacing, 0.3 - 1j)]
        assert worst_error(terms, n, real) < 1e-7, spacing


@pytest.mark.parametrize("n", [64, 127, 256, 2000])
@pytest.mark.parametrize("real", [False, True])
def test_the_taper_table_serves_every_length(n, real):
    """It is made for one length, so it is only near for the others, and ends where the sidelobes fade."""
    for spacing, limit in [
        (0.0, 1e-3),
        (0.06, 1e-3),
        (-0.07, 1e-3),
        (1.33, 1e-3),
        (-7.81, 1e-3),
        (17.4, 0.01),
    ]:
        for first in (0.4, n / 2 - 0.9):
            terms = [Term(first, 1 + 0.5j), Term(first + spacing, 0.3 - 1j)]
            mirror_is_cut_off = real and abs(spacing) > 7
            assert worst_error(terms, n, real, tapered=True) < (0.01 if mirror_is_cut_off else limit), spacing


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("group", ["every term", "gated"])
def test_shaped_tones_under_the_taper(group, real):
    assert worst_error(GROUPS[group], 256, real, tapered=True) < 1e-6


def test_only_weak_couplings_are_left_out():
    terms = [Term(30, 1j, phase=(1.0,), envelope=(0.3,)), Term(55.5, 2), Term(90.2, 1, gate=GATE)]
    assert worst_error(terms, 256, real=True) < 0.1
