"""Elementary functions and sums over arrays, written so that their loops vectorise."""

import math
from typing import Any

import numpy as np

from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, Single

Octet = tuple[float, float, float, float, float, float, float, float]
_SINE: Any = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8))
_COSINE: Any = tuple((-1) ** k / math.factorial(2 * k) for k in range(8))
_EXP: Any = tuple(1 / math.factorial(k) for k in range(8))
_SQUARINGS = 10
_MANTISSA_BITS = 23
_LOG_TWO, _ATANH = np.float32(math.log(2.0)), np.array([2.0, 2 / 3, 2 / 5, 2 / 7], np.float32)


@inlined
def _series(c: Octet, x: float) -> float:
    """By Estrin's scheme, whose chain of dependent steps is half as long as Horner's."""
    square = x * x
    low, high = c[0] + x * c[1] + square * (c[2] + x * c[3]), c[4] + x * c[5] + square * (c[6] + x * c[7])
    return low + square * square * high


@inlined
def cis(turns: float) -> complex:
    """exp(2 pi j turns), to 1e-14. Unlike the library's sine, it vectorises."""
    quarter = 0.5 * np.pi * (turns - np.rint(turns))
    z = complex(_series(_COSINE, quarter * quarter), quarter * _series(_SINE, quarter * quarter))
    z *= z
    return z * z


@inlined
def exponential(x: float) -> float:
    """exp(x), to 1e-8 for |x| < 150, and vectorisable. The fit uses the same function throughout."""
    y = _series(_EXP, x * 0.5**_SQUARINGS)
    for _ in range(_SQUARINGS):
        y *= y
    return y


@inlined
def log_ratio(top: Single, bottom: Single) -> Single:
    """ln(top / bottom) of positive numbers. Unlike the library's logarithm, it vectorises."""
    bits = np.float32(top).view(np.int32)
    octaves = np.int32(bits - np.float32(bottom).view(np.int32) + (1 << _MANTISSA_BITS - 1)) >> _MANTISSA_BITS
    scaled = np.int32(bits - (octaves << _MANTISSA_BITS)).view(np.float32)
    s = (scaled - bottom) / (scaled + bottom)
    square = s * s
    series = _ATANH[0] + square * (_ATANH[1] + square * (_ATANH[2] + square * _ATANH[3]))
    return np.float32(np.int32(octaves)) * _LOG_TWO + s * series


@kernel
def copy_floats(target: Floats, source: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@inlined
def sum_of(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def greatest(values: Floats) -> float:
    """Positive floats order as their bits do, and a maximum of integers vectorises."""
    bits, most = values.view(np.int64), 0
    for i in range(len(bits)):
        most = max(most, bits[i])
    return np.int64(most).view(np.float64)


@kernel
def norm(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel
def count_above(values: Floats, limit: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] > limit
    return count


@kernel
def sum_of_squares(re: Floats, im: Floats) -> float:
    energy = 0.0
    for i in range(len(re)):
        energy += re[i] * re[i] + im[i] * im[i]
    return energy
