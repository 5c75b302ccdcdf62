"""The FFT of weighted, zero-padded samples, on eight lanes at once.

A library's FFT of one row runs two lanes wide at most, and would be the dearest part of a window. Here lane j
transforms samples j, j + 8, j + 16, ... by decimation in time, and a last pass joins the eight.

It works in single precision, which doubles its speed. Its rounding is over 130 dB under the samples' power.
"""

import functools
import math
from typing import Annotated

import numpy as np

from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.lanes import (
    MOST_LANES,
    SinglePairs,
    evens,
    load_pairs,
    odds,
    store_pairs,
    times_j,
)
from tracker.core.jit.state import Floats, Ints, Singles, State, aligned
from tracker.core.tuning import TINY

_ODD_FACTORS = (1, 3, 5, 9, 15)
_EIGHTH, _THREE_EIGHTHS = (1 - 1j) * math.sqrt(0.5), (-1 - 1j) * math.sqrt(0.5)
_HALF = np.float32(0.5)
_ROW = 2 * MOST_LANES

Roots = Annotated[np.ndarray, np.complex64, 1]
Four = tuple[SinglePairs, SinglePairs, SinglePairs, SinglePairs]


class Fourier(State):
    size: int
    re: Singles
    im: Singles
    unit: float
    """The transform is this times `re + j im`. Of real samples, it only goes up to Nyquist."""
    halved: bool
    """Real samples go in as the parts of half as many complex ones, whose transforms are then parted."""
    stuffing: int
    """A length that the lanes do not divide is made so many times longer, by zeros between the samples."""
    given_re: Singles
    given_im: Singles
    filled: int
    """Beyond so many, they are zero."""
    mixed_re: Singles
    mixed_im: Singles
    """The transform before it is parted."""
    rows: Singles
    """Each is the real parts of the lanes, and then the imaginary ones."""
    first_rows: Ints
    first_roots: Annotated[np.ndarray, np.complex64, 2]
    """The shortest transforms are of four rows, or take up every factor but 4. Their inputs, and matrix."""
    roots: Roots
    """For the rows."""
    joining: Annotated[np.ndarray, np.float32, 2]
    parting: Annotated[np.ndarray, np.float32, 2]
    """[real or imaginary, point]: the roots for the lanes, and for `halved`."""


def fast_size(least: int) -> int:
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in _ODD_FACTORS)


@functools.lru_cache(maxsize=8)
def hann(n: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2


def _roots(count: int, per_turn: int) -> np.ndarray:
    return np.exp(-2j * np.pi / per_turn * np.arange(count)).astype(np.complex64)


@functools.lru_cache(maxsize=8)
def _tables(rows: int, parted: int) -> dict[str, np.ndarray]:
    order = np.zeros(1, int)
    while rows % (4 * len(order)) == 0 and rows > 4 * len(order):
        order = (order[:, None] + len(order) * np.arange(4)).ravel()
    radix = rows // len(order)
    joining, parting = (
        _roots(rows + MOST_LANES, MOST_LANES * rows),
        -0.5j * _roots(parted // 2, max(parted, 1)),
    )
    return {
        "first_rows": order,
        "first_roots": _roots(radix, radix)[np.outer(range(radix), range(radix)) % radix],
        "roots": _roots(rows, rows),
        "joining": np.array([joining.real, joining.imag]),
        "parting": np.array([parting.real, parting.imag]),
    }


def new_fourier(size: int, real: bool) -> Fourier:
    halved = real and size % 2 == 0
    points = size // 2 if halved else size
    length = math.lcm(points, MOST_LANES)
    re, im, given_re, given_im, mixed_re, mixed_im = aligned(6, length + 2, np.float32)
    return Fourier(
        size=size,
        re=re,
        im=im,
        halved=halved,
        stuffing=length // points,
        given_re=given_re,
        given_im=given_im,
        mixed_re=mixed_re,
        mixed_im=mixed_im,
        rows=aligned(1, 2 * length + MOST_LANES * _ROW, np.float32)[0],
        **_tables(length // MOST_LANES, size * halved),
    )


@inlined
def _row(rows: Singles, index: int) -> SinglePairs:
    return load_pairs(rows, rows[MOST_LANES:], _ROW * index, MOST_LANES)


@inlined
def _set_row(rows: Singles, index: int, z: SinglePairs) -> None:
    store_pairs(rows, rows[MOST_LANES:], _ROW * index, MOST_LANES, z)


@inlined
def _butterfly(a: SinglePairs, b: SinglePairs, c: SinglePairs, d: SinglePairs) -> Four:
    """The transform of four points."""
    even, odd, turned = a + c, b + d, times_j(b - d)
    return even + odd, a - c - turned, even - odd, a - c + turned


@kernel
def _take(fourier: Fourier, re: Floats, im: Floats, weight: Floats) -> None:
    """Fill `given`."""
    to_re, to_im, count, weighted = fourier.given_re, fourier.given_im, len(re), len(weight) > 0
    scale = 1.0 / fourier.unit
    if fourier.halved:
        for i in range(count // 2):
            to_re[i] = scale * re[2 * i] * (weight[2 * i] if weighted else 1.0)
            to_im[i] = scale * re[2 * i + 1] * (weight[2 * i + 1] if weighted else 1.0)
        if count % 2:
            to_re[count // 2], to_im[count // 2] = scale * re[-1] * (weight[-1] if weighted else 1.0), 0.0
        count = (count + 1) // 2
    else:
        for i in range(count):
            times = scale * weight[i] if weighted else scale
            to_re[i], to_im[i] = times * re[i], times * im[i]
    for i in range(count - 1 if fourier.stuffing > 1 else 0, 0, -1):
        to_re[i * fourier.stuffing], to_im[i * fourier.stuffing] = to_re[i], to_im[i]
        to_re[i] = to_im[i] = 0.0
    for i in range(count * fourier.stuffing, fourier.filled):
        to_re[i] = to_im[i] = 0.0
    fourier.filled = count * fourier.stuffing


@inlined
def _set_rows(rows: Singles, first: int, apart: int, four: Four) -> None:
    _set_row(rows, first, four[0])
    _set_row(rows, first + apart, four[1])
    _set_row(rows, first + 2 * apart, four[2])
    _set_row(rows, first + 3 * apart, four[3])


@kernel
def _begin_lanes(fourier: Fourier) -> None:
    """Fill `rows` with the shortest transforms."""
    rows, matrix, firsts = fourier.rows, fourier.first_roots, fourier.first_rows
    re, im, radix, apart = fourier.given_re, fourier.given_im, len(matrix), MOST_LANES * len(firsts)
    terms = (fourier.filled + apart - 1) // apart
    for block in range(len(firsts) if radix == 4 else 0):
        at = MOST_LANES * firsts[block]
        a, b = load_pairs(re, im, at, MOST_LANES), load_pairs(re, im, at + apart, MOST_LANES)
        c, d = load_pairs(re, im, at + 2 * apart, MOST_LANES), load_pairs(re, im, at + 3 * apart, MOST_LANES)
        _set_rows(rows, 4 * block, 1, _butterfly(a, b, c, d))
    for k in range(0 if radix == 4 else radix):
        for block in range(len(firsts)):
            at = MOST_LANES * firsts[block]
            z = load_pairs(re, im, at, MOST_LANES)
            for term in range(1, terms):
                z = z + matrix[k, term] * load_pairs(re, im, at + term * apart, MOST_LANES)
            _set_row(rows, block * radix + k, z)


@kernel
def _merge_lanes(fourier: Fourier) -> None:
    """Make one transform of each four, until only one is left."""
    rows, roots, span, parts = fourier.rows, fourier.roots, len(fourier.first_roots), len(fourier.first_rows)
    while parts > 1:
        parts //= 4
        for part in range(parts):
            for k in range(span):
                i, step = 4 * span * part + k, k * parts
                a, b = _row(rows, i), roots[step] * _row(rows, i + span)
                c, d = roots[2 * step] * _row(rows, i + 2 * span), roots[3 * step] * _row(rows, i + 3 * span)
                _set_rows(rows, i, span, _butterfly(a, b, c, d))
        span *= 4


@inlined
def _deal(rows: Singles, first: int) -> Four:
    """Deal the lanes of four rows into four hands."""
    a, b, c, d = _row(rows, first), _row(rows, first + 1), _row(rows, first + 2), _row(rows, first + 3)
    low_even, low_odd, high_even, high_odd = evens(a, b), odds(a, b), evens(c, d), odds(c, d)
    return (
        evens(low_even, high_even),
        evens(low_odd, high_odd),
        odds(low_even, high_even),
        odds(low_odd, high_odd),
    )


@inlined
def _write_halves(
    re: Singles, im: Singles, at: int, rows: int, count: int, even: SinglePairs, odd: SinglePairs
) -> None:
    store_pairs(re, im, at, count, even + odd)
    store_pairs(re, im, at + 4 * rows, count, even - odd)


@kernel
def _join_lanes(fourier: Fourier, re: Singles, im: Singles) -> None:
    """Point k + q rows is the sum over lanes j of row k times root^(j (k + q rows))."""
    rows, count = fourier.rows, len(fourier.roots)
    for block in range((count + MOST_LANES - 1) // MOST_LANES):
        k = MOST_LANES * block
        a, b, c, d = _deal(rows, k)
        e, f, g, h = _deal(rows, k + 4)
        root = load_pairs(fourier.joining[0], fourier.joining[1], k, MOST_LANES)
        once = root * root
        twice = once * once
        thrice = once * twice
        even = _butterfly(evens(a, e), once * evens(c, g), twice * odds(a, e), thrice * odds(c, g))
        odd = _butterfly(evens(b, f), once * evens(d, h), twice * odds(b, f), thrice * odds(d, h))
        _write_halves(re, im, k, count, count - k, even[0], root * odd[0])
        _write_halves(re, im, k + count, count, count - k, even[1], root * _EIGHTH * odd[1])
        _write_halves(re, im, k + 2 * count, count, count - k, even[2], times_j(root * odd[2]) * -1.0)
        _write_halves(re, im, k + 3 * count, count, count - k, even[3], root * _THREE_EIGHTHS * odd[3])


@kernel
def _part(fourier: Fourier, re: Singles, im: Singles) -> None:
    """Make the transform of the real samples from that of their pairs."""
    half, to_re, to_im = fourier.size // 2, fourier.re, fourier.im
    root_re, root_im = fourier.parting[0], fourier.parting[1]
    re[half], im[half] = re[0], im[0]
    for i in range(half):
        sum_re, sum_im = re[i] + re[half - i], im[i] - im[half - i]
        gap_re, gap_im = re[i] - re[half - i], im[i] + im[half - i]
        to_re[i] = _HALF * sum_re + root_re[i] * gap_re - root_im[i] * gap_im
        to_im[i] = _HALF * sum_im + root_re[i] * gap_im + root_im[i] * gap_re
    to_re[half], to_im[half] = re[0] - im[0], 0.0


@kernel
def run_fourier(fourier: Fourier, re: Floats, im: Floats, weight: Floats, energy: float) -> None:
    """An empty `weight` stands for ones. A rough `energy` of the samples keeps them in range."""
    fourier.unit = math.sqrt(energy + TINY)
    _take(fourier, re, im, weight)
    _begin_lanes(fourier)
    _merge_lanes(fourier)
    re, im = (fourier.mixed_re, fourier.mixed_im) if fourier.halved else (fourier.re, fourier.im)
    _join_lanes(fourier, re, im)
    if fourier.halved:
        _part(fourier, re, im)


@kernel
def write_powers(fourier: Fourier, first: int, scale: float, powers: Floats) -> None:
    """The squared sizes of the points from `first` on."""
    re, im = fourier.re[first:], fourier.im[first:]
    scale *= fourier.unit**2
    for i in range(len(powers)):
        powers[i] = scale * (re[i] * re[i] + im[i] * im[i])
