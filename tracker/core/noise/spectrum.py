"""The spectrum of a residual, on a grid of two or a little more points per bin."""

import cmath
import math

import numpy as np

from tracker.core.arithmetic import cis, count_above, greatest, norm
from tracker.core.fourier import Fourier, fast_size, new_fourier, run_fourier, write_powers
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.lanes import LANES, everywhere, load_pairs, store_pairs, total
from tracker.core.jit.state import Floats, State
from tracker.core.solver.model import Fit, Line, Window, distance
from tracker.core.solver.quadrature import NODES
from tracker.core.solver.waves import shaped_wave
from tracker.core.tuning import (
    FFT_WORK,
    GRID_LOSS,
    NEAR_BINS,
    OFF_NYQUIST,
    OFF_ZERO,
    PATCH_WORK,
    SWEEP_FIT,
    SWEEP_SPAN,
)

BLOCK = 32
"""Points that are passed over together if none is high."""


class Spectrum(State):
    window: Window
    fourier: Fourier
    power: Floats
    """The energy that a steady line at each point would explain. It has one spare point at either end."""
    points: int
    """Points that are no mirror image of another."""
    per_bin: float


def new_spectrum(window: Window) -> Spectrum:
    size = 4 * fast_size((window.n + 1) // 2)
    points = size // 2 + 1 if window.real else size
    fourier = new_fourier(size, window.real)
    return Spectrum(
        window=window, fourier=fourier, power=np.zeros(points + 2), points=points, per_bin=size / window.n
    )


@inlined
def _scale(fit: Fit) -> float:
    return (2.0 if fit.window.real else 1.0) / (fit.kept * fit.window.power_sums[int(fit.tapered), 0])


@inlined
def _fill_spares(spectrum: Spectrum) -> None:
    power, points = spectrum.power, spectrum.points
    power[0], power[points + 1] = power[1 + wrap_point(spectrum, -1)], power[1 + wrap_point(spectrum, points)]


@kernel
def _value_at(spectrum: Spectrum, point: int) -> complex:
    at, fourier = wrap_point(spectrum, point), spectrum.fourier
    is_mirrored = spectrum.window.real and at != point and (at - point) % fourier.size != 0
    return complex(
        fourier.unit * fourier.re[at], fourier.unit * fourier.im[at] * (-1.0 if is_mirrored else 1.0)
    )


@kernel
def transform(spectrum: Spectrum, fit: Fit) -> None:
    window, fourier = spectrum.window, spectrum.fourier
    run_fourier(fourier, fit.re, fit.im, fit.weight[: window.n * fit.weighted], fit.rss + window.least_energy)
    write_powers(fourier, 0, _scale(fit), spectrum.power[1:-1])
    _fill_spares(spectrum)
    window.work += FFT_WORK * spectrum.points // fourier.size


@kernel
def patch(spectrum: Spectrum, fit: Fit, line: Line, sign: float) -> None:
    """Add a faint line to the spectrum, or subtract it, as far out as it matters."""
    window, fourier = spectrum.window, spectrum.fourier
    re, im, nodes = window.node_re[0], window.node_im[0], window.nodes[int(fit.tapered)]
    weights, scale = window.node_weights[int(fit.tapered)], _scale(fit)
    shaped_wave(re, im, nodes, line)
    amp = sign * fit.kept * (0.5 if window.real else 1.0) * line.amp
    middle, reach = int(np.rint(line.freq * spectrum.per_bin)), int((NEAR_BINS - 1.0) * spectrum.per_bin)
    turn_re, turn_im, first = window.scratch_re, window.scratch_im, (middle - reach) / spectrum.per_bin
    for i in range(len(nodes)):
        z = weights[i] * complex(re[i], im[i]) * cis(-0.5 * first * nodes[i])
        re[i], im[i] = z.real, z.imag
    for i in range(len(nodes)):
        z = cis(-0.5 / spectrum.per_bin * nodes[i])
        turn_re[i], turn_im[i] = z.real, z.imag
    for unwrapped in range(middle - reach, middle + reach + 1):
        freq, sums = unwrapped / spectrum.per_bin, everywhere(0.0j)
        for i in range(0, NODES, LANES):
            terms = load_pairs(re, im, i, LANES)
            store_pairs(re, im, i, LANES, terms * load_pairs(turn_re, turn_im, i, LANES))
            sums = sums + terms
        point = wrap_point(spectrum, unwrapped)
        value = _value_at(spectrum, point) + amp * total(sums) * cis(-0.5 * freq * (window.n - 1) / window.n)
        fourier.re[point], fourier.im[point] = value.real / fourier.unit, value.imag / fourier.unit
        spectrum.power[point + 1] = scale * norm(value)
    _fill_spares(spectrum)
    window.work += PATCH_WORK


@inlined
def wrap_point(spectrum: Spectrum, point: int) -> int:
    """The point itself, round the circle, or its mirror image for real samples."""
    size = spectrum.fourier.size
    point += size * (point < 0)
    if not 0 <= point < size:  # seldom, and a division is slow
        point %= size
    return point if point < spectrum.points else size - point


@inlined
def point_of(spectrum: Spectrum, freq: float) -> int:
    return wrap_point(spectrum, int(np.rint(freq * spectrum.per_bin)))


@kernel
def power_near(spectrum: Spectrum, freq: float) -> float:
    """The greatest power within one point of a frequency."""
    power = spectrum.power[point_of(spectrum, freq) :]
    return max(power[0], power[1], power[2])


@kernel
def is_peak(spectrum: Spectrum, point: int) -> bool:
    power = spectrum.power
    return power[point + 1] > power[point] and power[point + 1] >= power[point + 2]


@kernel
def peak_at(spectrum: Spectrum, point: int) -> tuple[float, float]:
    """Frequency and power of the peak at a point, from a parabola through the magnitudes."""
    power = spectrum.power
    left, middle, right = math.sqrt(power[point]), math.sqrt(power[point + 1]), math.sqrt(power[point + 2])
    shift = (
        0.5 * (right - left) / (2.0 * middle - left - right)
        if middle >= max(left, right) > 0.0 and middle > min(left, right)
        else 0.0
    )
    window = spectrum.window
    freq = (point + shift) / spectrum.per_bin
    if window.real:
        freq = min(max(freq, OFF_ZERO), 0.5 * window.n - OFF_NYQUIST)
    elif freq >= 0.5 * window.n:
        freq -= window.n
    return freq, (middle + 0.27 * (right - left) * shift) ** 2


@kernel
def width_at(spectrum: Spectrum, point: int) -> float:
    """A peak's width in bins at half its power, or 0 if a higher one lies within that."""
    size, top, steps = spectrum.fourier.size, spectrum.power[point + 1], 0
    for side in (-1, 1):
        for step in range(1, size // 2):
            power = spectrum.power[1 + wrap_point(spectrum, point + side * step)]
            if power > top:
                return 0.0
            if power < 0.5 * top:
                break
            steps += 1
    return (steps + 1) / spectrum.per_bin


@kernel
def delay_at(spectrum: Spectrum, point: int) -> float:
    """The group delay: when the energy at a point comes, as a share of the window from its start."""
    here = _value_at(spectrum, point)
    turn = (
        _value_at(spectrum, point - 1) * here.conjugate() + here * _value_at(spectrum, point + 1).conjugate()
    )
    return 0.5 + spectrum.per_bin * cmath.phase(turn * cis(-0.5 / spectrum.per_bin)) / (2.0 * np.pi)


@kernel
def sweep_at(spectrum: Spectrum, freq: float, width: float) -> tuple[float, float]:
    """The middle frequency and the drift of a wide peak whose parts come one after another; else 0 drift.

    They are the regression of frequency on group delay, weighted by power.
    """
    middle, steps = int(np.rint(freq * spectrum.per_bin)), int((width + 1.0) * spectrum.per_bin)
    total = f = t = ff = ft = tt = 0.0
    for step in range(-steps, steps + 1):
        point = wrap_point(spectrum, middle + step)
        weight, offset = spectrum.power[point + 1], step / spectrum.per_bin
        time = delay_at(spectrum, point) - 0.5
        total, f, t = total + weight, f + weight * offset, t + weight * time
        ff, ft, tt = ff + weight * offset * offset, ft + weight * offset * time, tt + weight * time * time
    f, t = f / total, t / total
    ff, ft, tt = ff / total - f * f, ft / total - f * t, tt / total - t * t
    if not ft * ft > SWEEP_FIT * ff * tt or tt < SWEEP_SPAN:
        return freq, 0.0
    return middle / spectrum.per_bin + f - t * ft / tt, ft / tt


@kernel
def next_peak(spectrum: Spectrum, point: int, least: float) -> int:
    """The first peak from a point on that is higher than `least`; or `points`, if there is none."""
    power, points = spectrum.power[1:], spectrum.points
    while point < points:
        stop = min(point + BLOCK, points)
        for at in range(point, stop if count_above(power[point:stop], least) else 0):
            if power[at] > least and is_peak(spectrum, at):
                return at
        point = stop
    return points


@kernel
def strongest(spectrum: Spectrum, centre: float, reach: float, ceiling: float) -> tuple[float, float]:
    """Frequency and power of the highest peak under `ceiling` within `reach` bins of `centre`; or power 0."""
    power, best_freq, best = spectrum.power[1:], centre, 0.0
    if reach < BLOCK < spectrum.window.n // 4:
        middle, steps = int(np.rint(centre * spectrum.per_bin)), int(reach * spectrum.per_bin) + 1
        for unwrapped in range(middle - steps, middle + steps + 1):
            point = wrap_point(spectrum, unwrapped)
            if is_peak(spectrum, point):
                freq, height = peak_at(spectrum, point)
                if best < height < ceiling and distance(spectrum.window, freq, centre) <= reach:
                    best_freq, best = freq, height
        return best_freq, best
    if ceiling == np.inf and 2.0 * reach >= spectrum.window.n * (0.5 if spectrum.window.real else 1.0):
        best = GRID_LOSS * greatest(power[: spectrum.points])  # the whole band is searched, so start high
    point = next_peak(spectrum, 0, GRID_LOSS * best)
    while point < spectrum.points:
        freq, height = peak_at(spectrum, point)
        if best < height < ceiling and distance(spectrum.window, freq, centre) <= reach:
            best_freq, best = freq, height
        point = next_peak(spectrum, point + 1, GRID_LOSS * best)
    return best_freq, best


@kernel
def energy_near(spectrum: Spectrum, centre: float, reach: float) -> float:
    """The energy within `reach` bins of a frequency."""
    size, real = spectrum.fourier.size, spectrum.window.real
    middle, steps = int(np.rint(centre * spectrum.per_bin)), int(reach * spectrum.per_bin)
    start, stop = middle - steps, middle + steps + 1
    if real:
        start, stop = max(start, 0), min(stop, spectrum.points)
    total = 0.0
    for unwrapped in range(start, min(stop, start + size)):
        point = wrap_point(spectrum, unwrapped)
        total += spectrum.power[point + 1] * (0.5 if real and (point == 0 or 2 * point == size) else 1.0)
    return total / spectrum.per_bin
