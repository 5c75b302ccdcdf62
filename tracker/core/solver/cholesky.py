"""Small symmetric systems. `factor` holds U, where U'U is the matrix, and `scales` 1 over its diagonal."""

import math

from tracker.core.jit.compile import kernel
from tracker.core.jit.lanes import LANES, load, store
from tracker.core.jit.state import Floats
from tracker.core.solver.model import Window
from tracker.core.tuning import RIDGE


@kernel
def factorise(window: Window, count: int, amplitudes: int, damping: float) -> bool:
    """Factor `hessian`, with damping on all but the amplitudes. False if it is not positive definite.

    An amplitude that the others already account for (at 0 Hz, or where two lines coincide) is frozen.
    """
    hessian, factor = window.hessian, window.factor
    for j in range(count):
        row, first = factor[j], j // LANES * LANES
        for start in range(first, count, LANES):  # what falls outside the triangle is never read
            rest = load(hessian[j], start, LANES)
            for k in range(j):
                rest = rest - factor[k, j] * load(factor[k], start, LANES)
            store(row, start, LANES, rest)
        pivot = row[j]
        if j < amplitudes:
            scale = (
                1.0 / math.sqrt(pivot)
                if pivot > window.least_pivot * (hessian[j, j] + hessian[j ^ 1, j ^ 1])
                else 0.0
            )
        else:
            pivot += damping * window.reach_scale[j] + RIDGE * abs(hessian[j, j])
            if not pivot > 0.0:
                return False
            scale = 1.0 / math.sqrt(pivot)
        for start in range(first, count, LANES):
            store(row, start, LANES, scale * load(row, start, LANES))
        window.scales[j] = scale
    return True


@kernel
def forward(window: Window, x: Floats, start: int, stop: int) -> float:
    """Overwrite x[start:stop] with inverse(U') x, for an x that is zero before `start`. Return its square."""
    factor, scales, square = window.factor, window.scales, 0.0
    for i in range(start, stop):
        rest = x[i]
        for k in range(start, i):
            rest -= factor[k, i] * x[k]
        x[i] = rest * scales[i]
        square += x[i] * x[i]
    return square


@kernel
def solve(window: Window, count: int) -> float:
    """Fill `step` from `gradient`, and return the fall in the sum of squares that it promises."""
    step = window.step
    for i in range(count):
        step[i] = window.gradient[i]
    gain = forward(window, step, 0, count)
    for i in range(count - 1, -1, -1):
        value = step[i] = step[i] * window.scales[i]
        for j in range(i):
            step[j] -= value * window.factor[j, i]
    return gain
