"""Finds the poles of a band's bins all at once, by a Loewner pencil.

The DFT of K damped lines is Y(w) = c + sum r_j / (w - p_j), where w puts the bins on a circle. So the
matrix (Y_i - Y_l) / (w_i - w_l), of even against odd bins, has rank K, and its rows are sums of the vectors
v_j = 1 / (w_l - p_j). Since w v_j = 1 + p_j v_j, the poles are the eigenvalues of w on that space.
"""

import cmath
import math

import numpy as np

from tracker.core.arithmetic import cis, norm
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Complexes, Complexes2D, Floats, State
from tracker.core.tuning import RANK_GAP, TINY

_MIXING = 0.6180339887
"""The golden ratio, whose multiples give phases with no pattern that a line could share."""
_RANGE = 1e-7
"""Of singular values. Beyond it lies the rounding of single-precision samples."""
_DEFLATED, _MOST_SHIFTS = 1e-10, 30


class Pencil(State):
    nodes: Complexes
    loewner: Complexes2D
    adjoint: Complexes2D
    basis: Complexes2D
    mixed: Complexes2D
    sizes: Floats
    poles: Complexes
    """Each line's logarithm per sample, from the middle bin."""


def new_pencil(bins: int) -> Pencil:
    half = bins // 2 + 1
    loewner, adjoint, basis, mixed = np.zeros((4, half, half), complex)
    return Pencil(
        nodes=np.zeros(bins, complex),
        loewner=loewner,
        adjoint=adjoint,
        basis=basis,
        mixed=mixed,
        sizes=np.zeros(half),
        poles=np.zeros(half, complex),
    )


@kernel
def _inner(first: Complexes, second: Complexes, length: int) -> complex:
    re = im = 0.0
    for m in range(length):
        product = first[m] * second[m].conjugate()
        re, im = re + product.real, im + product.imag
    return complex(re, im)


@kernel
def _multiply(out: Complexes2D, a: Complexes2D, b: Complexes2D, rows: int, columns: int, length: int) -> None:
    """out = a times the conjugate transpose of b."""
    for i in range(rows):
        for j in range(columns):
            out[i, j] = _inner(a[i], b[j], length)


@kernel
def _orthonormalise(vectors: Complexes2D, count: int, length: int, sizes: Floats) -> None:
    """By Gram and Schmidt. `sizes` gets what each row adds to those before it."""
    for i in range(count):
        row = vectors[i]
        for j in range(i):
            earlier = vectors[j]
            along = _inner(row, earlier, length)
            for m in range(length):
                row[m] -= along * earlier[m]
        sizes[i] = math.sqrt(_inner(row, row, length).real) + TINY
        for m in range(length):
            row[m] *= 1.0 / sizes[i]


@kernel
def _find_rank(pencil: Pencil, half: int, most: int) -> int:
    """Fill `basis` by subspace iteration. The rank is at the last singular value well over the next."""
    basis, mixed, sizes, rank = pencil.basis, pencil.mixed, pencil.sizes, 0
    for k in range(most + 1):
        for i in range(half):
            mixed[k, i] = cis(_MIXING * (k * half + i) ** 2)
    for turn in range(2):
        if turn:
            _multiply(mixed, basis, pencil.loewner, most + 1, half, half)
            _orthonormalise(mixed, most + 1, half, sizes)
        _multiply(basis, mixed, pencil.adjoint, most + 1, half, half)
        _orthonormalise(basis, most + 1, half, sizes)
    rest = _RANGE * sizes[0]
    for k in range(most, 0, -1):
        rest = max(rest, sizes[k])
        rank = max(rank, k * (sizes[k - 1] > RANK_GAP * rest))
    return rank


@kernel
def _find_eigenvalues(pencil: Pencil, matrix: Complexes2D, count: int) -> None:
    """Put them in `poles`, by the QR algorithm with Rayleigh's shift."""
    unitary, product = pencil.basis, pencil.mixed
    for size in range(count, 0, -1):
        last = size - 1
        for _ in range(_MOST_SHIFTS):
            coupling = 0.0
            for i in range(last):
                coupling += norm(matrix[i, last])
            if coupling < _DEFLATED:
                break
            for i in range(size):
                for j in range(size):
                    unitary[i, j] = matrix[i, j] - matrix[last, last] * (i == j)
            _orthonormalise(unitary, size, size, pencil.sizes)
            _multiply(product, unitary, matrix, size, size, size)
            _multiply(matrix, unitary, product, size, size, size)
        pencil.poles[last] = matrix[last, last]


@kernel
def find_poles(pencil: Pencil, bins: Complexes, n: int, most: int) -> int:
    """Fill `poles` from adjoining bins of a DFT of n samples, whose time starts at 0. Return how many."""
    nodes, half, per_bin = pencil.nodes, len(bins) // 2, 2j * np.pi / n
    for k in range(2 * half):  # about k - half, so that the matrices keep their scale at any n
        nodes[k] = (cis((k - half) / n) - 1.0) / per_bin
    for i in range(half):
        for m in range(half):
            apart = nodes[2 * i] - nodes[2 * m + 1]
            entry = (bins[2 * i] - bins[2 * m + 1]) * apart.conjugate() * (1.0 / norm(apart))
            pencil.loewner[i, m], pencil.adjoint[m, i] = entry, entry.conjugate()
    rank = _find_rank(pencil, half, min(most, half - 1))
    basis, shifted, matrix = pencil.basis, pencil.mixed, pencil.loewner
    for m in range(half):
        for k in range(rank):
            shifted[k, m] = basis[k, m] * nodes[2 * m + 1]
        shifted[rank, m] = basis[rank, m] = 1.0
    _orthonormalise(basis, rank + 1, half, pencil.sizes)
    _multiply(matrix, shifted, basis, rank + 1, rank + 1, half)
    for i in range(rank):  # take out the part that is the vector of ones
        share = matrix[i, rank] * (1.0 / (matrix[rank, rank].real + TINY))
        for j in range(rank):
            matrix[i, j] -= share * matrix[rank, j]
    _find_eigenvalues(pencil, matrix, rank)
    for k in range(rank):
        pencil.poles[k] = cmath.log(1.0 + per_bin * pencil.poles[k])
    return rank
