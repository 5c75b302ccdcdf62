"""A look: the Hann spectrum of a window, from which a baseline is learned.

A point is an index into `power`, which starts at the band's lower edge. Power is in the user's units, and
sums to the mean square.
"""

import math

import numpy as np

from tracker.core.arithmetic import sum_of_squares
from tracker.core.fourier import Fourier, fast_size, hann, new_fourier, run_fourier, write_powers
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, State


class Spectrogram(State):
    real: bool
    taper: Floats
    fourier: Fourier
    """Of the window's length, or a little more if that is slow."""
    first: int
    """The bin of point 0."""
    points: int
    first_hz: float
    point_hz: float
    scale: float
    power: Floats


def new_spectrogram(n: int, real: bool) -> Spectrogram:
    size = fast_size(n)
    points = size // 2 if real else size
    return Spectrogram(
        real=real,
        taper=hann(n),
        fourier=new_fourier(size, real),
        power=np.zeros(points),
    )


def tune_spectrogram(
    gram: Spectrogram, low: float, high: float, bin_hz: float, shift_hz: float, gain: float
) -> None:
    """Cover the window's bins from `low` to `high`, with power times `gain`."""
    n = len(gram.taper)
    per_bin = gram.fourier.size / n
    gram.first = min(math.ceil(low * per_bin), gram.fourier.size // 2)
    gram.points = max(int(high * per_bin) - gram.first, 0)
    gram.point_hz = bin_hz / per_bin
    gram.first_hz = shift_hz + gram.first * gram.point_hz
    gram.scale = gain * (2 if gram.real else 1) / (gram.fourier.size * 3 / 8 * n)  # Hann's mean square is 3/8


@inlined
def point_at(gram: Spectrogram, freq_hz: float) -> float:
    return (freq_hz - gram.first_hz) / gram.point_hz


@kernel
def take_look(gram: Spectrogram, re: Floats, im: Floats) -> None:
    fourier, power, points = gram.fourier, gram.power, gram.points
    run_fourier(fourier, re, im, gram.taper, sum_of_squares(re, im))
    negative = min(max(-gram.first, 0), points)
    write_powers(fourier, fourier.size + gram.first, gram.scale, power[:negative])
    write_powers(fourier, max(gram.first, 0), gram.scale, power[negative:points])
