"""The FFT of weighted, zero-padded samples, on eight lanes at once.

A library's FFT of one row runs two lanes wide at most, and would be the dearest part of a window. Here lane j
transforms samples j, j + 8, j + 16, ... by decimation in time, and a last pass joins the eight.
"""

import functools
import math

import numpy as np

from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.lanes import (
    LANES,
    Pairs,
    evens,
    imaginary_part,
    load,
    load_pairs,
    odds,
    pairs,
    real_part,
    store,
    store_pairs,
    times_j,
)
from tracker.core.jit.state import Complexes, Complexes2D, Floats, Floats2D, Ints, State, aligned

_ODD_FACTORS = (1, 3, 5, 9, 15)
_EIGHTH = complex(math.sqrt(0.5), -math.sqrt(0.5))
_ROW = 2 * LANES

Four = tuple[Pairs, Pairs, Pairs, Pairs]


class Fourier(State):
    size: int
    re: Floats
    im: Floats
    """The transform. Of real samples, only up to Nyquist."""
    halved: bool
    """Real samples go in as the parts of half as many complex ones, whose transforms are then parted."""
    stuffing: int
    """A length that the lanes do not divide is made so many times longer, by zeros between the samples."""
    given_re: Floats
    given_im: Floats
    mixed_re: Floats
    mixed_im: Floats
    """The transform before it is parted."""
    rows: Floats
    """Each is the real parts of the lanes, and then the imaginary ones."""
    first_rows: Ints
    first_roots: Complexes2D
    """The shortest transforms take up every factor but 4, and are plain sums. Their inputs, and matrix."""
    roots: Complexes
    """For the rows."""
    joining: Floats2D
    parting: Floats2D
    """[real or imaginary, point]: the roots for the lanes, and for `halved`."""


def fast_size(least: int) -> int:
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in _ODD_FACTORS)


def hann(n: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2


def _roots(count: int, per_turn: int) -> np.ndarray:
    return np.exp(-2j * np.pi / per_turn * np.arange(count))


@functools.lru_cache(maxsize=8)
def _tables(rows: int, parted: int) -> dict[str, np.ndarray]:
    order = np.zeros(1, int)
    while rows % (4 * len(order)) == 0:
        order = (order[:, None] + len(order) * np.arange(4)).ravel()
    radix = rows // len(order)
    joining, parting = _roots(rows + LANES, LANES * rows), -0.5j * _roots(parted // 2, max(parted, 1))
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
    length = math.lcm(points, LANES)
    re, im, given_re, given_im, mixed_re, mixed_im = aligned(6, length + 2)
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
        rows=aligned(1, 2 * length + LANES * _ROW)[0],
        **_tables(length // LANES, size * halved),
    )


@inlined
def _row(rows: Floats, index: int) -> Pairs:
    return pairs(load(rows, _ROW * index, LANES), load(rows, _ROW * index + LANES, LANES))


@inlined
def _set_row(rows: Floats, index: int, z: Pairs) -> None:
    store(rows, _ROW * index, LANES, real_part(z))
    store(rows, _ROW * index + LANES, LANES, imaginary_part(z))


@inlined
def _butterfly(a: Pairs, b: Pairs, c: Pairs, d: Pairs) -> Four:
    """The transform of four points."""
    even, odd, turned = a + c, b + d, times_j(b - d)
    return even + odd, a - c - turned, even - odd, a - c + turned


@kernel
def _take(fourier: Fourier, re: Floats, im: Floats, weight: Floats) -> int:
    """Fill `given`, and return how far."""
    to_re, to_im, count, weighted = fourier.given_re, fourier.given_im, len(re), len(weight) > 0
    if fourier.halved:
        for i in range(count // 2):
            to_re[i] = re[2 * i] * (weight[2 * i] if weighted else 1.0)
            to_im[i] = re[2 * i + 1] * (weight[2 * i + 1] if weighted else 1.0)
        if count % 2:
            to_re[count // 2], to_im[count // 2] = re[-1] * (weight[-1] if weighted else 1.0), 0.0
        count = (count + 1) // 2
    else:
        for i in range(count):
            scale = weight[i] if weighted else 1.0
            to_re[i], to_im[i] = scale * re[i], scale * im[i]
    for i in range(count - 1 if fourier.stuffing > 1 else 0, 0, -1):
        to_re[i * fourier.stuffing], to_im[i * fourier.stuffing] = to_re[i], to_im[i]
        to_re[i] = to_im[i] = 0.0
    return count * fourier.stuffing


@inlined
def _merge(rows: Floats, roots: Complexes, first: int, span: int, stride: int) -> None:
    """Make one transform of four, each of `span` rows."""
    for k in range(span):
        i, step = first + k, k * stride
        a, b, c, d = _butterfly(
            _row(rows, i),
            roots[step] * _row(rows, i + span),
            roots[2 * step] * _row(rows, i + 2 * span),
            roots[3 * step] * _row(rows, i + 3 * span),
        )
        _set_row(rows, i, a)
        _set_row(rows, i + span, b)
        _set_row(rows, i + 2 * span, c)
        _set_row(rows, i + 3 * span, d)


@kernel
def _transform_lanes(fourier: Fourier, filled: int) -> None:
    """Each transform is merged as soon as its parts are done, while they are still in the cache."""
    rows, roots, matrix, firsts = fourier.rows, fourier.roots, fourier.first_roots, fourier.first_rows
    re, im, radix, apart = fourier.given_re, fourier.given_im, len(matrix), LANES * len(firsts)
    terms = (filled + apart - 1) // apart
    for block in range(len(firsts)):
        at, done = LANES * firsts[block], (block + 1) * radix
        for k in range(radix):
            z = load_pairs(re, im, at, LANES)
            for term in range(1, terms):
                z = z + matrix[k, term] * load_pairs(re, im, at + term * apart, LANES)
            _set_row(rows, block * radix + k, z)
        parts, stride = 1, len(firsts)
        while (block + 1) & (4 * parts - 1) == 0:
            stride >>= 2
            _merge(rows, roots, done - 4 * parts * radix, parts * radix, stride)
            parts *= 4


@inlined
def _deal(rows: Floats, first: int) -> Four:
    """Deal the lanes of four rows into four hands."""
    a, b, c, d = _row(rows, first), _row(rows, first + 1), _row(rows, first + 2), _row(rows, first + 3)
    low_even, low_odd, high_even, high_odd = evens(a, b), odds(a, b), evens(c, d), odds(c, d)
    return (
        evens(low_even, high_even),
        evens(low_odd, high_odd),
        odds(low_even, high_even),
        odds(low_odd, high_odd),
    )


@kernel
def _join_lanes(fourier: Fourier, re: Floats, im: Floats) -> None:
    """Point k + q rows is the sum over lanes j of row k times root^(j (k + q rows))."""
    rows, count = fourier.rows, len(fourier.roots)
    for block in range((count + LANES - 1) // LANES):
        k = LANES * block
        a, b, c, d = _deal(rows, k)
        e, f, g, h = _deal(rows, k + 4)
        root = load_pairs(fourier.joining[0], fourier.joining[1], k, LANES)
        once = root * root
        twice = once * once
        thrice = once * twice
        even = _butterfly(evens(a, e), once * evens(c, g), twice * odds(a, e), thrice * odds(c, g))
        odd = _butterfly(evens(b, f), once * evens(d, h), twice * odds(b, f), thrice * odds(d, h))
        for q in range(4):
            store_pairs(re, im, k + q * count, count - k, even[q] + root * odd[q])
            store_pairs(re, im, k + (q + 4) * count, count - k, even[q] - root * odd[q])
            root = root * _EIGHTH


@kernel
def _part(fourier: Fourier, re: Floats, im: Floats) -> None:
    """Make the transform of the real samples from that of their pairs."""
    half, to_re, to_im, root_re, root_im = (
        fourier.size // 2,
        fourier.re,
        fourier.im,
        fourier.parting[0],
        fourier.parting[1],
    )
    re[half], im[half] = re[0], im[0]
    for i in range(half):
        here, mirrored = complex(re[i], im[i]), complex(re[half - i], -im[half - i])
        z = 0.5 * (here + mirrored) + complex(root_re[i], root_im[i]) * (here - mirrored)
        to_re[i], to_im[i] = z.real, z.imag
    to_re[half], to_im[half] = re[0] - im[0], 0.0


@kernel
def run_fourier(fourier: Fourier, re: Floats, im: Floats, weight: Floats) -> None:
    """An empty `weight` stands for ones."""
    _transform_lanes(fourier, _take(fourier, re, im, weight))
    re, im = (fourier.mixed_re, fourier.mixed_im) if fourier.halved else (fourier.re, fourier.im)
    _join_lanes(fourier, re, im)
    if fourier.halved:
        _part(fourier, re, im)


@kernel
def write_powers(fourier: Fourier, first: int, scale: float, powers: Floats) -> None:
    """The squared sizes of the points from `first` on."""
    re, im = fourier.re[first:], fourier.im[first:]
    for i in range(len(powers)):
        powers[i] = scale * (re[i] * re[i] + im[i] * im[i])
