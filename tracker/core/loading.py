"""Takes a window's samples into the core, and measures them."""

import math

import numpy as np

from tracker.core.arithmetic import greatest, sum_of_squares
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats
from tracker.core.solver.model import Window
from tracker.core.tuning import MOST_MISSING
from tracker.results import columns

_LEAST, HUGE = 1e-140, 1e140
"""Energies whose squares can still be held."""
_ROUNDING = 4e-15
"""The share of the energy that covers the rounding of single-precision samples."""


@kernel
def _zero_missing(window: Window) -> None:
    re, im, present = window.re, window.im, window.present
    for i in range(window.n):
        present[i] = math.isfinite(re[i]) and math.isfinite(im[i])
        if not present[i]:
            re[i] = im[i] = 0.0
            window.missing += 1


@kernel
def _greatest_size(window: Window) -> float:
    re, im, squares = window.re, window.im, window.scratch_re
    for i in range(window.n):
        squares[i] = re[i] * re[i] + im[i] * im[i]
    return math.sqrt(greatest(squares))


@kernel
def _remove_mean(window: Window) -> None:
    re, present, total = window.re, window.present, 0.0
    for i in range(window.n):
        total += re[i]
    mean = window.mean = total / max(window.n - window.missing, 1)
    for i in range(window.n):
        re[i] -= mean * present[i] if window.missing else mean


@kernel
def load(window: Window, samples: Floats, clip_level: float) -> int:
    """Split the samples into parts, with 0 for NaN and infinity. Return the flags that they earn."""
    re, im, clipped, unknown = window.re, window.im, 0, 0
    for i in range(len(samples)):
        clipped += clip_level <= abs(samples[i]) < np.inf
        unknown += not abs(samples[i]) < np.inf
    if window.real:
        for i in range(window.n):
            re[i] = samples[i]
    else:
        for i in range(window.n):
            re[i], im[i] = samples[2 * i], samples[2 * i + 1]
    window.missing = window.work = 0
    if unknown:
        _zero_missing(window)
    window.peak = _greatest_size(window)
    if window.real:
        _remove_mean(window)
        window.peak = min(window.peak, _greatest_size(window))
    window.energy = sum_of_squares(re, im)
    window.least_energy = max(_ROUNDING * (window.energy + window.n * window.mean**2), _LEAST)
    flags = columns.CLIPPED if clipped else 0
    if window.missing > MOST_MISSING * window.n or not window.energy < HUGE:
        return flags | columns.BAD_SAMPLES
    return flags | (columns.MISSING_SAMPLES if window.missing else 0)
