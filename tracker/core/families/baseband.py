"""Demodulates the residual along each multiple of a family's phase, to a few values a member.

This is the families' one pass over the samples. All that follows works on BLOCKS values.
"""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.arithmetic import cis, fill
from tracker.core.families.memory import Families, Family
from tracker.core.families.tuning import BLOCKS
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Complexes2D, Floats, Floats2D, Ints, Singles, State
from tracker.core.solver.model import LEGENDRE, MAX_DEGREE, Fit, Line, polynomial
from tracker.core.tuning import TINY

TURN = 2.0 * np.pi

MEMBER = np.dtype(
    [
        ("amp", "c16"),  # along the family's phase
        ("moments", "c16", 4),  # the mean of its values times each P_m
        ("seen", "f8"),  # its energy over the noise
        ("noise", "f8"),
        ("dof", "f8"),  # the values behind that
        ("between", "f8"),  # the noise that it leaves beside itself
        ("values", "i8"),  # the bins on each side that this comes from
        ("offsets", "f8", 4),  # what it alone would add to each term of the family's phase
        ("weights", "f8", 4),  # their inverse variances
    ]
)
Member = Annotated[Any, MEMBER, 0]


class Baseband(State):
    families: Families
    first: int
    last: int
    """The slots that were demodulated."""
    edges: Ints
    basis: Floats2D
    """[m, block]: P_m at the block's centre."""
    weighted_basis: Floats2D
    """The same, times the block's share of the weight."""
    squares: Floats
    """The mean square of each P_m, under the weights."""
    energy: float
    """Of a line of amplitude 1."""
    values: Complexes2D
    """[harmonic, block]: the mean, along the phase in `along`. A line there has its amplitude."""
    along: Floats
    """pi freq, and the terms."""
    turns: Complexes2D
    """[2, block]: what the family's phase has since gained on that, for the fundamental and the next slot."""
    members: Annotated[np.ndarray, MEMBER, 1]
    re: Singles
    im: Singles
    step_re: Singles
    step_im: Singles


def new_baseband(families: Families) -> Baseband:
    n, slots = families.window.n, families.slots.shape[1]
    edges = np.arange(BLOCKS + 1) * n // BLOCKS
    u = (edges[:-1] + edges[1:]) / n - 1.0
    basis = [np.ones(BLOCKS), u, *(u**m - LEGENDRE[m] * u ** (m - 2) for m in range(2, MAX_DEGREE + 1))]
    re, im, step_re, step_im = np.zeros((4, n), np.float32)
    return Baseband(
        families=families,
        edges=edges,
        basis=np.array(basis),
        weighted_basis=np.zeros((4, BLOCKS)),
        squares=np.zeros(4),
        values=np.empty((slots + 1, BLOCKS), complex),
        along=np.zeros(4),
        turns=np.zeros((2, BLOCKS), complex),
        members=np.empty(slots, MEMBER),
        re=re,
        im=im,
        step_re=step_re,
        step_im=step_im,
    )


@kernel
def _write_wave(re: Singles, im: Singles, u: Floats, along: Floats, multiple: float, shift: float) -> None:
    """exp(-j (multiple phase - pi shift u))."""
    scale = -multiple / TURN
    c1, c2, c3 = scale * along[1] + 0.5 * shift, scale * along[2], scale * along[3]
    for i in range(len(u)):
        z = cis(c1 * u[i] + c2 * polynomial(2, u[i]) + c3 * polynomial(3, u[i]))
        re[i], im[i] = z.real, z.imag


@inlined
def _turn_twice(re: Singles, im: Singles, by_re: Singles, by_im: Singles) -> tuple[complex, complex]:
    """Multiply by a wave twice over, and return the sums after each. Two at once halve the loads."""
    first_re = first_im = second_re = second_im = np.float32(0.0)
    for i in range(len(re)):
        x, y = by_re[i], by_im[i]
        a, b = re[i] * x - im[i] * y, re[i] * y + im[i] * x
        re[i] = c = a * x - b * y
        im[i] = d = a * y + b * x
        first_re, first_im, second_re, second_im = first_re + a, first_im + b, second_re + c, second_im + d
    return complex(first_re, first_im), complex(second_re, second_im)


@kernel
def demodulate(baseband: Baseband, fit: Fit, family: Family) -> None:
    """Fill `values` from the residual. Each harmonic is the last one, turned once more."""
    window, along, edges, origin = fit.window, baseband.along, baseband.edges, baseband.families.origin
    re, im, step_re, step_im = baseband.re, baseband.im, baseband.step_re, baseband.step_im
    along[1], along[2], along[3] = np.pi * family.freq, family.terms[2], family.terms[3]
    size = math.sqrt(fit.rss / window.n) + TINY  # keeps single precision in range
    from_re, from_im, weights, weighted = fit.re, fit.im, fit.weight, fit.weighted
    for i in range(window.n):
        scale = (weights[i] if weighted else 1.0) / size
        re[i], im[i] = scale * from_re[i], scale * from_im[i]
    if origin or baseband.first > 1:
        _write_wave(step_re, step_im, window.u, along, 0.5 * (baseband.first - 1), 0.5 * origin)
        _turn_twice(re, im, step_re, step_im)
    _write_wave(step_re, step_im, window.u, along, 1.0, 0.0)
    share, total = 0.5 if window.real else 1.0, fit.kept * window.power_sums[int(fit.tapered), 0]
    baseband.energy = share * total
    basis, weighted_basis, values = baseband.basis, baseband.weighted_basis, baseband.values
    fill(baseband.squares, 0.0)
    for b in range(BLOCKS):
        start, stop = edges[b], edges[b + 1]
        weight = 0.0 if weighted else float(stop - start)
        for i in range(start, stop if weighted else start):
            weight += weights[i]
        scale = size / (share * weight) if weight else 0.0
        for m in range(4):
            weighted_basis[m, b] = basis[m, b] * weight / total
            baseband.squares[m] += weighted_basis[m, b] * basis[m, b]
        own_re, own_im, by_re, by_im = (
            re[start:stop],
            im[start:stop],
            step_re[start:stop],
            step_im[start:stop],
        )
        for number in range(baseband.first, baseband.last + 1, 2):
            first, second = _turn_twice(own_re, own_im, by_re, by_im)
            values[number, b], values[number + 1, b] = scale * first, scale * second


@kernel
def put_back(baseband: Baseband, number: int, line: Line) -> None:
    """Add a member's own line, which the residual lacks."""
    along, basis, values = baseband.along, baseband.basis, baseband.values[number]
    terms, amp = line.terms, line.amp
    c1 = (np.pi * (line.freq + baseband.families.origin) - number * along[1]) / TURN
    c2, c3 = (terms[2].imag - number * along[2]) / TURN, (terms[3].imag - number * along[3]) / TURN
    c4, wave = terms[4].imag / TURN, baseband.turns[0]
    for b in range(BLOCKS):
        wave[b] = amp * cis(c1 * basis[1, b] + c2 * basis[2, b] + c3 * basis[3, b] + c4 * basis[4, b])
    for b in range(BLOCKS):
        level = 0.0
        for m in range(1, line.envelope_degree + 1):
            level += terms[m].real * basis[m, b]
        values[b] += wave[b] * math.exp(level) if level else wave[b]


@kernel
def leakage(baseband: Baseband, fit: Fit, family: Family) -> float:
    """The energy that `turn` brings to a member from the loud part of the residual, near 0 Hz.

    It turns by steps of k slope 2 / BLOCKS, and that sawtooth has a line every BLOCKS bins.
    """
    along = baseband.along
    slope = (
        abs(along[1] - np.pi * family.freq)
        + abs(along[2] - family.terms[2])
        + abs(along[3] - family.terms[3])
    )
    return fit.rss * (slope / (np.pi * family.freq)) ** 2 / BLOCKS


@kernel
def turn(baseband: Baseband, family: Family) -> None:
    """Find each member's `amp` and `moments` along the family's present phase."""
    along, basis, weights = baseband.along, baseband.basis, baseband.weighted_basis
    step, gained = baseband.turns[0], baseband.turns[1]
    c1, c2, c3 = along[1] - np.pi * family.freq, along[2] - family.terms[2], along[3] - family.terms[3]
    for b in range(BLOCKS):
        turns = (c1 * basis[1, b] + c2 * basis[2, b] + c3 * basis[3, b]) / TURN
        step[b], gained[b] = cis(turns), cis(baseband.first * turns)
    for number in range(baseband.first, baseband.last + 1):
        member, values = baseband.members[number], baseband.values[number]
        m0 = m1 = m2 = m3 = 0.0j
        for b in range(BLOCKS):
            z = values[b] * gained[b]
            gained[b] *= step[b]
            m0, m1 = m0 + z * weights[0, b], m1 + z * weights[1, b]
            m2, m3 = m2 + z * weights[2, b], m3 + z * weights[3, b]
        member.amp, member.moments[1], member.moments[2], member.moments[3] = m0, m1, m2, m3
