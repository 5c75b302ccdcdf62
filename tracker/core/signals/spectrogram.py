"""The Hann spectrum of a window, in blocks, with the part of each that lies in lines.

A point is an index into `power`, which starts at the band's lower edge. Power is in the user's units, and
sums to the mean square.
"""

import math

import numpy as np

from tracker.core.arithmetic import sum_of_squares
from tracker.core.fourier import Fourier, fast_size, hann, new_fourier, run_fourier, write_powers
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, Floats2D, State
from tracker.core.signals.tuning import (
    BLOCK,
    HISTORY,
    LINE_OVER_FLOOR,
    LINE_PROMINENCE,
    LINE_REACH,
    SHOULDER_NOISE,
)


class Spectrogram(State):
    real: bool
    taper: Floats
    fourier: Fourier
    """Of the window's length, or a little more if that is slow."""
    first: int
    """The bin of point 0."""
    points: int
    blocks: int
    first_hz: float
    point_hz: float
    scale: float
    power: Floats
    between: Floats
    """`power`, with each line cut down to its shoulders."""
    totals: Floats2D
    """[look % HISTORY, block]"""
    in_lines: Floats2D
    """The part of `totals` that lies in lines."""
    looks: int
    """So far, the present one included."""
    step: float
    """The least change from one sample to the next so far: the converter's step."""


def new_spectrogram(n: int, real: bool) -> Spectrogram:
    size = fast_size(n)
    points = size // 2 if real else size
    return Spectrogram(
        real=real,
        taper=hann(n),
        fourier=new_fourier(size, real),
        power=np.zeros(points),
        between=np.zeros(points),
        totals=np.zeros((HISTORY, 0)),
        in_lines=np.zeros((HISTORY, 0)),
    )


def tune_spectrogram(
    gram: Spectrogram, low: float, high: float, bin_hz: float, shift_hz: float, gain: float
) -> None:
    """Cover the window's bins from `low` to `high`, with power times `gain`."""
    n = len(gram.taper)
    per_bin = gram.fourier.size / n
    gram.first = min(math.ceil(low * per_bin), gram.fourier.size // 2)
    gram.points = max(int(high * per_bin) - gram.first, 0)
    gram.blocks = gram.points // BLOCK
    if gram.totals.shape[1] != gram.blocks:
        gram.totals, gram.in_lines = np.zeros((2, HISTORY, gram.blocks))
    gram.point_hz = bin_hz / per_bin
    gram.first_hz = shift_hz + gram.first * gram.point_hz
    gram.scale = gain * (2 if gram.real else 1) / (gram.fourier.size * 3 / 8 * n)  # Hann's mean square is 3/8


@inlined
def point_at(gram: Spectrogram, freq_hz: float) -> float:
    return (freq_hz - gram.first_hz) / gram.point_hz


@inlined
def block_at(gram: Spectrogram, freq_hz: float) -> int:
    return max(min(int((point_at(gram, freq_hz) + 0.5) / BLOCK), gram.blocks - 1), 0)


@inlined
def past(gram: Spectrogram, ago: int) -> int:
    """The row of `totals` and `in_lines` that holds the look so many before the present one."""
    return (gram.looks - 1 - ago) % HISTORY


@inlined
def total(values: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@kernel
def take_look(gram: Spectrogram, re: Floats, im: Floats) -> None:
    fourier, power, points = gram.fourier, gram.power, gram.points
    run_fourier(fourier, re, im, gram.taper, sum_of_squares(re, im))
    negative = min(max(-gram.first, 0), points)
    write_powers(fourier, fourier.size + gram.first, gram.scale, power[:negative])
    write_powers(fourier, max(gram.first, 0), gram.scale, power[negative:points])
    gram.looks += 1
    totals, lines, between = gram.totals[past(gram, 0)], gram.in_lines[past(gram, 0)], gram.between
    for b in range(len(totals)):
        block = 0.0
        for i in range(BLOCK):
            block += power[BLOCK * b + i]
        totals[b], lines[b] = block, 0.0
    for i in range(points):
        between[i] = power[i]


@kernel
def measure_step(gram: Spectrogram, samples: Floats) -> None:
    step, later = gram.step, samples[1:]
    for i in range(len(later)):
        change = abs(later[i] - samples[i])
        step = change if 0.0 < change < step else step
    gram.step = step


@kernel
def rounding_noise(gram: Spectrogram) -> float:
    """The power in a block of an error that is even over one step: step^2 / 12 in each part."""
    per_sample = (1.0 if gram.real else 2.0) * gram.step**2 / 12.0 if gram.step < np.inf else 0.0
    return BLOCK * gram.scale * per_sample * len(gram.taper) * 3.0 / 8.0


@kernel
def cut_line(gram: Spectrogram, point: float, reach: float, level: float) -> None:
    """Count what stands over `level`, within `reach` of a point, as a line's."""
    between, lines = gram.between, gram.in_lines[past(gram, 0)]
    for i in range(max(math.ceil(point - reach), 0), min(int(point + reach) + 1, BLOCK * gram.blocks)):
        over = max(between[i] - level, 0.0)
        between[i] -= over
        lines[i // BLOCK] += over


@inlined
def _shoulder(power: Floats, peak: int, side: int) -> float:
    """The lower of two means of two bins just outside a line. Beyond the band there is nothing."""
    near = peak + side * LINE_REACH
    if not 0 <= near + 2 * side < len(power):
        return 0.0
    return 0.5 * (power[near + side] + min(power[near], power[near + 2 * side]))


@kernel
def find_lines(gram: Spectrogram, floor: Floats) -> None:
    """Cut out each peak that stands clear of the floor, and of the spectrum on both its sides."""
    totals, power, last = gram.totals[past(gram, 0)], gram.power[: BLOCK * gram.blocks], gram.blocks - 1
    for b in range(gram.blocks):
        # A line may have got into its own block's floor.
        noise = min(floor[max(b - 2, 0)], floor[b], floor[min(b + 2, last)]) / BLOCK
        if totals[b] <= LINE_OVER_FLOOR * noise:
            continue
        peak = BLOCK * b
        for i in range(peak + 1, peak + BLOCK):
            peak = i if power[i] > power[peak] else peak
        height = power[peak]
        if height < max(
            power[max(peak - 1, 0)], power[min(peak + 1, len(power) - 1)], LINE_OVER_FLOOR * noise
        ):
            continue
        left, right = _shoulder(power, peak, -1), _shoulder(power, peak, 1)
        if max(left, right) < height / LINE_PROMINENCE + SHOULDER_NOISE * noise:
            cut_line(gram, float(peak), float(LINE_REACH), 0.5 * (left + right))


@kernel
def share_edges(power: Floats, share: float) -> tuple[float, float]:
    """The points between which that share of the power lies, with half the rest on each side."""
    tail = 0.5 * (1.0 - share) * total(power)
    low, left = 0, tail
    while low < len(power) - 1 and power[low] <= left:
        left -= power[low]
        low += 1
    high, right = len(power) - 1, tail
    while high > 0 and power[high] <= right:
        right -= power[high]
        high -= 1
    if not tail > 0.0:
        return 0.0, 0.0
    return low - 0.5 + left / power[low], high + 0.5 - right / power[high]
