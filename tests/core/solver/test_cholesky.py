import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core import compiled
from tracker.core.solver.model import new_window


def solved(matrix, gradient, amplitudes, damping=0.0):
    window, count = new_window(8, False, 8), len(gradient)
    window.hessian[:] = window.factor[:] = np.nan  # only the upper triangle may be read
    upper = np.triu_indices(count)
    window.hessian[upper], window.gradient[:count] = matrix[upper], gradient
    gain = compiled.solve(window, count, amplitudes, damping)
    return window.step[:count], gain


@pytest.mark.parametrize("count", [2, 3, 4, 5, 9, 16, 37, 72])
@pytest.mark.parametrize("damping", [0.0, 2.5])
def test_it_solves_the_damped_system(count, damping):
    rng = np.random.default_rng(count)
    jacobian, gradient = rng.normal(size=(count, 2 * count + 3)), rng.normal(size=count)
    matrix, amplitudes = jacobian @ jacobian.T, 2 * max(count // 3, 1)
    step, gain = solved(matrix, gradient, amplitudes, damping)
    expected = np.linalg.solve(matrix + damping * np.diag(np.arange(count) >= amplitudes), gradient)
    assert_allclose(step, expected, rtol=0, atol=1e-8)
    assert gain == pytest.approx(gradient @ expected)


def test_an_indefinite_matrix_is_refused_until_it_is_damped():
    matrix = np.diag([1.0, 1.0, -2.0])
    assert np.isnan(solved(matrix, np.ones(3), 2)[1])
    assert_allclose(solved(matrix, np.ones(3), 2, damping=6.0)[0], [1, 1, 0.25])


def test_amplitudes_that_repeat_others_are_frozen():
    rng = np.random.default_rng(0)
    basis, samples = rng.normal(size=(2, 20)), rng.normal(size=20)
    twice = np.vstack([basis, basis])
    step, _ = solved(twice @ twice.T, twice @ samples, 4)
    assert_allclose(step, [*np.linalg.lstsq(basis.T, samples)[0], 0, 0], atol=1e-12)
