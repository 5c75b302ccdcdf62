import numpy as np
import pytest
from numba import config

from tracker.core.jit import lanes
from tracker.core.jit.compile import entry
from tracker.core.jit.lanes import LANES, load, load_pairs, store, store_pairs


@entry
def copy(source, target, start, count):
    store(target, 0, LANES, load(source, start, count))
    store(target, LANES, count, lanes.everywhere(-1.0))


@pytest.mark.parametrize("count", range(1, LANES + 3))
def test_an_access_touches_only_so_many_items(count):
    source, target, used = np.arange(1.0, 30.0), np.full(3 * LANES, 9.0), min(count, LANES)
    copy(source, target, 3, count)
    assert list(target[:LANES]) == [*source[3 : 3 + used], *[0] * (LANES - used)]
    assert list(target[LANES:]) == [-1] * used + [9] * (2 * LANES - used)


@pytest.mark.skipif(not config.BOUNDSCHECK or config.DISABLE_JIT, reason="needs NUMBA_BOUNDSCHECK=1")
def test_an_overrun_is_caught():
    source, target = np.zeros(20)[:6], np.zeros(2 * LANES)
    copy(source, target, 4, 2)
    with pytest.raises(IndexError):
        copy(source, target, 4, 3)


@entry
def calculate(re, im, out_re, out_im):
    a, b, x = load_pairs(re, im, 0, LANES), load_pairs(re, im, LANES, LANES), load(re, 0, LANES)
    results = (
        a * b - x,
        (2.0 - 1.0j) * a + 3 * x,
        0.5 - x * lanes.conjugate(b),
        lanes.times_j(a),
        lanes.lesser(x, lanes.imaginary_part(b)) + 1j * lanes.real_part(b),
    )
    for row in range(len(results)):
        store_pairs(out_re[row], out_im[row], 0, LANES, results[row])
    return lanes.total(a)


def test_each_lane_is_a_number():
    rng = np.random.default_rng(0)
    (re, im), out = rng.normal(size=(2, 2 * LANES)), np.zeros((2, 5, LANES))
    z = re + 1j * im
    a, b, x = z[:LANES], z[LANES:], re[:LANES]
    assert calculate(re, im, *out) == pytest.approx(a.sum())
    expected = [a * b - x, (2 - 1j) * a + 3 * x, 0.5 - x * b.conj(), 1j * a]
    np.testing.assert_allclose(out[0] + 1j * out[1], [*expected, np.minimum(x, b.imag) + 1j * b.real])
