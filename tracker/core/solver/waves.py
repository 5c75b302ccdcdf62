"""The passes over the samples, which are held as split real and imaginary parts.

A steady wave is the same in each group of `LANES` samples, but for a rotation. So it is kept `compact`, as
its first group and a phasor for each group, and a pass then reads little but the residual.
"""

import numpy as np

from tracker.core.arithmetic import cis, exponential, norm
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.lanes import (
    LANES,
    Pairs,
    conjugate,
    everywhere,
    imaginary_part,
    load,
    load_pairs,
    real_part,
    store,
    store_pairs,
    times_j,
    total,
)
from tracker.core.jit.state import Complexes, Floats, Floats2D
from tracker.core.solver.model import LEGENDRE, MAX_DEGREE, Fit, Line, Window

Parts = tuple[Floats, Floats]
_BLOCKS = 32
"""A parabola is continued in at most this many blocks, of at least as many samples, to bound rounding."""
_STRIDE = 2 * LANES
_TURN_SEED, WHOLE_SEED, PART_SEED = range(3 * LANES, 3 * LANES + 3)
_SEED_SAMPLES, _SEED_HALVES = np.zeros((2, 4 * LANES))
_SEED_SAMPLES[:_TURN_SEED] = *range(LANES), *(LANES * np.arange(_STRIDE) + 0.5)
_SEED_SAMPLES[[_TURN_SEED, PART_SEED]] = _STRIDE * LANES, 0.5
_SEED_HALVES[LANES:_TURN_SEED], _SEED_HALVES[WHOLE_SEED] = -0.5, 0.5
"""The times of a steady wave's seeds, as samples and as shares of a window.

It grows from its first group of samples, the phasors of its first groups, and its turn in so many. Its
products with others follow from its turns in half a window and in half a sample."""


@kernel
def _scale(re: Floats, im: Floats, z: complex) -> None:
    for i in range(len(re)):
        re[i], im[i] = re[i] * z.real - im[i] * z.imag, re[i] * z.imag + im[i] * z.real


@kernel
def _steady_wave(window: Window, slot: int, freq: float) -> None:
    seed_re, seed_im, per_sample = window.seed_re[slot], window.seed_im[slot], freq / window.n
    for i in range(4 * LANES):
        z = cis(per_sample * _SEED_SAMPLES[i] + freq * _SEED_HALVES[i])
        seed_re[i], seed_im[i] = z.real, z.imag
    re, im, turn = window.wave_re[slot], window.wave_im[slot], seed(window, slot, _TURN_SEED)
    first, second = load_pairs(seed_re, seed_im, LANES, LANES), load_pairs(seed_re, seed_im, 2 * LANES, LANES)
    third, fourth, turn = first * turn, second * turn, turn * turn
    for i in range(0, (window.n + LANES - 1) // LANES, 4 * LANES):
        store_pairs(re, im, i, LANES, first)
        store_pairs(re, im, i + LANES, LANES, second)
        store_pairs(re, im, i + 2 * LANES, LANES, third)
        store_pairs(re, im, i + 3 * LANES, LANES, fourth)
        first, second, third, fourth = first * turn, second * turn, third * turn, fourth * turn


@inlined
def seed(window: Window, slot: int, which: int) -> complex:
    return complex(window.seed_re[slot, which], window.seed_im[slot, which])


@inlined
def _factor(window: Window, slot: int) -> Pairs:
    """A wave is this times what `_wave_at` gives."""
    if window.compact[slot]:
        return load_pairs(window.seed_re[slot], window.seed_im[slot], 0, LANES)
    return everywhere(1.0 + 0.0j)


@inlined
def _wave_at(re: Floats, im: Floats, compact: bool, group: int) -> Pairs:
    return everywhere(complex(re[group], im[group])) if compact else load_pairs(re, im, LANES * group, LANES)


@kernel
def spell_out(window: Window, slot: int) -> None:
    """Make a wave's rows hold each of its samples."""
    re, im, factor = window.wave_re[slot], window.wave_im[slot], _factor(window, slot)
    for group in range((window.n - 1) // LANES if window.compact[slot] else -1, -1, -1):
        store_pairs(re, im, LANES * group, LANES, factor * complex(re[group], im[group]))
    window.compact[slot] = False


@kernel
def shaped_wave(re: Floats, im: Floats, u: Floats, line: Line) -> None:
    c4, c3 = line.terms[4], line.terms[3]
    c2 = line.terms[2] - LEGENDRE[4] * c4
    c1 = line.terms[1] - LEGENDRE[3] * c3 + 1j * np.pi * line.freq
    c0 = -LEGENDRE[2] * line.terms[2]
    for i in range(len(u)):
        t = u[i]
        z = cis((c0.imag + t * (c1.imag + t * (c2.imag + t * (c3.imag + t * c4.imag)))) / (2.0 * np.pi))
        re[i], im[i] = z.real, z.imag
    if line.envelope_degree:
        for i in range(len(u)):
            t = u[i]
            size = exponential(c0.real + t * (c1.real + t * (c2.real + t * (c3.real + t * c4.real))))
            re[i] *= size
            im[i] *= size


@kernel
def _continue_parabola(re: Floats, im: Floats, window: Window, line: Line, block: int) -> None:
    """Extend two blocks of a wave whose logarithm is a parabola: the ratio of blocks turns evenly."""
    ratio_re, ratio_im = window.scratch_re, window.scratch_im
    next_re, next_im = re[block:], im[block:]
    for i in range(block):
        first = complex(re[i], im[i])
        ratio = complex(next_re[i], next_im[i]) * first.conjugate() * (1.0 / norm(first))
        ratio_re[i], ratio_im[i] = ratio.real, ratio.imag
    bend = 2.0 * line.terms[2] * (2.0 * block / window.n) ** 2
    turn = each = exponential(bend.real) * cis(bend.imag / (2.0 * np.pi))
    for start in range(2 * block, window.n, block):
        for i in range(start, min(start + block, window.n), LANES):
            ratio_now = load_pairs(ratio_re, ratio_im, i - start, LANES) * turn
            store_pairs(re, im, i, LANES, load_pairs(re, im, i - block, LANES) * ratio_now)
        turn *= each


@kernel
def make_wave(window: Window, line: Line, slot: int) -> None:
    """Put the line's waveform at unit amplitude into a row of `wave_re` and `wave_im`."""
    re, im = window.wave_re[slot], window.wave_im[slot]
    window.compact[slot] = line.phase_degree <= 1 and line.envelope_degree == 0
    if window.compact[slot]:
        _steady_wave(window, slot, line.freq)
    else:
        block = max(_BLOCKS, window.n // (_BLOCKS * LANES) * LANES)
        direct = 2 * block if max(line.phase_degree, line.envelope_degree) <= 2 else window.n
        shaped_wave(re, im, window.u[:direct], line)
        if direct < window.n:
            _continue_parabola(re, im, window, line, block)
    if line.segments:
        spell_out(window, slot)
    for i in range(line.segments):
        start, stop = line.edge[i], line.edge[i + 1]
        if line.level[i] != 1.0:
            _scale(re[start:stop], im[start:stop], line.level[i])
    window.work += 1


@inlined
def _add_to_group(
    to: Parts, given: Parts, i: int, count: int, real: bool, factor: Pairs, wave: Pairs
) -> None:
    first, second = factor * real_part(wave), times_j(factor) * imaginary_part(wave)  # each fuses with a sum
    if real:
        store(to[0], i, count, load(given[0], i, count) + real_part(first) + real_part(second))
    else:
        store_pairs(to[0], to[1], i, count, load_pairs(given[0], given[1], i, count) + first + second)


@kernel
def add_wave(window: Window, to: Parts, given: Parts, slot: int, amp: complex) -> None:
    """Make `to` what is `given` plus amp times a waveform; only its real part if the samples are real."""
    re, im, compact, real = window.wave_re[slot], window.wave_im[slot], window.compact[slot], window.real
    factor, whole, rest = amp * _factor(window, slot), window.n // LANES, window.n % LANES
    for group in range(whole):
        _add_to_group(to, given, LANES * group, LANES, real, factor, _wave_at(re, im, compact, group))
    if rest:
        _add_to_group(to, given, LANES * whole, rest, real, factor, _wave_at(re, im, compact, whole))


@kernel
def measure(fit: Fit) -> None:
    """Set `rss` from the residual itself: a difference of energies would lose its digits on clean data."""
    re, im, weight, weighted, real = fit.re, fit.im, fit.weight, fit.weighted, fit.window.real
    energy = 0.0
    for i in range(len(re)):
        energy += (re[i] * re[i] + (0.0 if real else im[i] * im[i])) * (weight[i] if weighted else 1.0)
    fit.rss = energy


@inlined
def _term(
    samples: Parts, weight: Floats, i: int, count: int, real: bool, weighted: bool, wave: Pairs
) -> Pairs:
    """The conjugate of a projection's term, which leaves no sign to change for real samples."""
    re, im = samples
    if real:
        sample = load(re, i, count)
        return wave * (sample * load(weight, i, count) if weighted else sample)
    z = load_pairs(re, im, i, count)
    return wave * conjugate(z * load(weight, i, count) if weighted else z)


@inlined
def _project(fit: Fit, slot: int, real: bool, compact: bool, top: int, out: Complexes) -> None:
    """Each sum adds up the one before it, which takes no multiplication, and the moments follow from them.

    A term m groups from the end counts C(m + k - 1, k) times in sum k. Times m, that is (k + 1) times its
    count in sum k + 1, less k times that in sum k.
    """
    window = fit.window
    wave_re, wave_im, weighted, n = window.wave_re[slot], window.wave_im[slot], fit.weighted, window.n
    samples, weight, groups, step = (fit.re, fit.im), fit.weight, (n - 1) // LANES, 2.0 * LANES / n
    sum0 = sum1 = sum2 = sum3 = sum4 = everywhere(0.0j)
    for group in range(groups):
        sum0 = sum0 + _term(
            samples, weight, LANES * group, LANES, real, weighted, _wave_at(wave_re, wave_im, compact, group)
        )
        sum1 = sum1 + sum0
        sum2 = sum2 + sum1
        if top > 2:
            sum3 = sum3 + sum2
            sum4 = sum4 + sum3
    last = LANES * groups
    sum0 = sum0 + _term(
        samples, weight, last, n - last, real, weighted, _wave_at(wave_re, wave_im, compact, groups)
    )
    factor, u = _factor(window, slot), load(window.u, 0, n) + groups * step
    for m in range(top + 1):
        out[m] = total(factor * sum0).conjugate()
        sum0, sum1 = u * sum0 - step * sum1, (u + step) * sum1 - 2.0 * step * sum2
        if top > 2:
            sum2, sum3 = (
                (u + 2.0 * step) * sum2 - 3.0 * step * sum3,
                (u + 3.0 * step) * sum3 - 4.0 * step * sum4,
            )


@kernel
def project(fit: Fit, slot: int, top: int, out: Complexes) -> None:
    """out[m] = sum of weight u^m residual conj(wave), for m = 0 to top, or 2 if more."""
    real, compact = fit.window.real, fit.window.compact[slot]
    if top > 2:
        _project(fit, slot, real, compact, MAX_DEGREE, out)
    elif real and compact:
        _project(fit, slot, True, True, 2, out)
    elif real:
        _project(fit, slot, True, False, 2, out)
    elif compact:
        _project(fit, slot, False, True, 2, out)
    else:
        _project(fit, slot, False, False, 2, out)
    fit.window.work += 1


@kernel
def products(
    window: Window,
    re: Floats2D,
    im: Floats2D,
    u: Floats,
    weight: Floats,
    k: int,
    other: int,
    mirror: bool,
    top: int,
) -> None:
    """Fill a row of `gram` with sums of weight u^m conj(row k) (row other), or without conj for the mirror.

    An empty `weight` stands for ones.
    """
    out, n, weighted = window.gram[int(mirror)], len(u), len(weight) > 0
    first_re, first_im, second_re, second_im = re[k], im[k], re[other], im[other]
    for m in range(0, top + 1, 3):
        sum0 = sum1 = sum2 = everywhere(0.0j)
        for i in range(0, n, LANES):
            first, t = load_pairs(first_re, first_im, i, n - i), load(u, i, n - i)
            term = (first if mirror else conjugate(first)) * load_pairs(second_re, second_im, i, n - i)
            if weighted:
                term = term * load(weight, i, n - i)
            if m:
                cube = t * t * t
                term = term * (cube if m == 3 else cube * cube)
            sum0, sum1, sum2 = sum0 + term, sum1 + term * t, sum2 + term * t * t
        out[m], out[m + 1], out[m + 2] = total(sum0), total(sum1), total(sum2)
        window.work += 2 * (n == window.n)
