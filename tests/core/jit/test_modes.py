"""What kernels may rely on. CI runs these compiled, with bounds checks, and uncompiled."""

import math
from typing import Annotated, Any

import numpy as np
import pytest
from numba import config

from tracker.core.jit.compile import entry, inlined, kernel
from tracker.core.jit.state import Complexes, Floats, Floats2D, State, clear_row, copy_row

SPAN = np.dtype([("low", "f8"), ("high", "f8")], align=True)
# `flags` and `size` are also attributes of any NumPy scalar.
ROW = np.dtype([("flags", "i4"), ("size", "i4"), ("on", "?"), ("terms", "f8", 3), ("span", SPAN)], align=True)
Row = Annotated[Any, ROW, 0]


class Held(State):
    count: int
    values: Floats
    grid: Floats2D
    rows: Annotated[np.ndarray, ROW, 1]


@pytest.fixture
def held():
    # Each array has spare memory behind it, so that an overrun which is not caught does no harm.
    return Held(values=np.zeros(9)[:3], grid=np.zeros((9, 3))[:3], rows=np.zeros(9, ROW)[:3])


@kernel
def _mark(row: Row) -> None:
    row.flags |= 4
    row.size, row.on, row.terms[1], row.span.high = 2**30, True, 0.5, 2.0


@entry
def shuffle(held, rows):
    _mark(rows[0])
    copy_row(held.rows[1], rows[0])
    clear_row(rows[0])
    row = held.rows[1]
    held.count = row.on + row.on
    return row.size * row.size


def test_rows_have_their_fields_as_attributes_and_arithmetic_on_them_has_64_bits(held):
    rows = np.zeros(1, ROW)
    rows["flags"] = 1
    assert (shuffle(held, rows), held.count) == (2**60, 2)
    assert held.rows[1] == np.array((5, 2**30, True, (0, 0.5, 0), (0, 2)), ROW)
    assert rows == np.zeros(1, ROW)


@kernel
def _out_of_range(zero: float, none: int, out: Floats) -> None:
    mean = 1.0
    mean /= none
    out[0], out[1], out[2], out[3] = mean, zero / zero, 7 // none, (zero + 1e200) ** 2
    out[4], out[5], out[6] = math.log(zero), math.sqrt(zero - 1.0), math.exp(zero + 1e3)
    out[7], out[8] = (zero - 1.0) ** 0.5, (out[0] > 0.0) - (out[4] > 0.0)


@entry
def out_of_range(zero, none, out):
    _out_of_range(zero, none, out)


@pytest.mark.filterwarnings("error")
def test_arithmetic_never_raises():
    out_of_range(0.0, 0, out := np.zeros(9))
    np.testing.assert_array_equal(out, [np.inf, np.nan, 0, np.inf, -np.inf, np.nan, np.inf, np.nan, 1])


@kernel
def _walk(values: Floats, start: int, stop: int, step: int) -> float:
    total = values[-1]
    for i in range(start, stop, step):
        total = 10.0 * total + values[i]
    return total


@entry
def walk(values, start, stop, step):
    return _walk(values, start, stop, step)


@pytest.mark.parametrize(
    ("span", "digits"),
    [((0, 4, 1), 51234), ((3, -1, -2), 542), ((1, 2, 7), 52), ((2, 2, 1), 5), ((3, 0, 1), 5)],
)
def test_ranges_and_a_constant_index_from_the_end(span, digits):
    assert walk(np.arange(1.0, 6.0), *span) == digits


@kernel
def _scaled(z: complex, x: float, count: int, out: Complexes) -> None:
    out[0], out[1], out[2], out[3] = z * x, count * z, z / x, x / z


@entry
def scaled(z, x, count, out):
    _scaled(z, x, count, out)


def test_a_complex_number_with_a_real_one():
    scaled(3 - 4j, 0.5, 3, out := np.zeros(4, complex))
    np.testing.assert_allclose(out, [1.5 - 2j, 9 - 12j, 6 - 8j, 0.06 + 0.08j])


@inlined
def _write(values: Floats, index: int) -> None:
    values[index] = 1.0


@kernel
def _reach(held: Held, where: int, index: int) -> None:
    if where == 0:
        _write(held.values, index)
    elif where == 1:
        held.grid[0, index] = 1.0
    elif where == 2:
        _mark(held.rows[index])
    else:
        held.rows[0].terms[index] = 1.0


@entry
def reach(held, where, index):
    _reach(held, where, index)


@pytest.mark.skipif(not (config.BOUNDSCHECK or config.DISABLE_JIT), reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("where", range(4), ids=["array", "matrix", "rows", "field"])
def test_an_overrun_is_caught(held, where):
    reach(held, where, 2)
    with pytest.raises(IndexError):
        reach(held, where, 3)


@pytest.mark.skipif(not config.BOUNDSCHECK or config.DISABLE_JIT, reason="needs NUMBA_BOUNDSCHECK=1")
def test_a_computed_index_may_not_count_from_the_end(held):
    with pytest.raises(IndexError):
        reach(held, 0, -1)
