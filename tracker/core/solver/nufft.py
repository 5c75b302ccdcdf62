"""Many steady lines to samples and back, at one FFT for all and eight points of its grid for each.

This is the non-uniform FFT with Kaiser and Bessel's kernel. Samples are divided by the kernel's transform, so
that the kernel interpolates their spectrum. It is good to about 125 dB.
"""

import functools

import numpy as np
from numpy.polynomial import polynomial

from tracker.core.arithmetic import cis, sum_of_squares
from tracker.core.fourier import Fourier, fast_size, new_fourier, run_fourier
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Complexes, Floats, Floats2D, State, aligned

_TAPS, _DEGREE = 8, 9
_BETA = 2.3 * _TAPS
"""Best at two points a bin."""


def _kernel_polynomials() -> np.ndarray:
    """[power, tap]: the kernel at each tap, in how far a line lies beyond the middle of them."""
    offsets = 0.5 * np.cos(np.pi * (np.arange(4 * _DEGREE) + 0.5) / (4 * _DEGREE))
    places = (np.arange(_TAPS) - (_TAPS - 1) / 2 - offsets[:, None]) / (_TAPS / 2)
    return polynomial.polyfit(offsets, np.i0(_BETA * np.sqrt(1 - places**2)) / np.i0(_BETA), _DEGREE)


_POLYNOMIALS = np.ascontiguousarray(_kernel_polynomials())


class Nufft(State):
    fourier: Fourier
    per_bin: float
    delay: float
    """The turns from one point to the next that come of timing a line from the window's centre."""
    flattening: Floats
    """For each sample, 1 over the kernel's transform."""
    weight: Floats
    re: Floats
    im: Floats
    """The conjugate of the lines that have been spread."""
    taps: Floats2D
    """[m, tap]: the kernel's m-th derivative, over m!."""


@functools.lru_cache(maxsize=8)
def _flattening(n: int, size: int) -> np.ndarray:
    root = np.sqrt(_BETA**2 - (np.pi * _TAPS * (np.arange(n) - (n - 1) / 2) / size) ** 2)
    return np.i0(_BETA) * root / (_TAPS * np.sinh(root))


def new_nufft(n: int) -> Nufft:
    size = fast_size(max(2 * n, _TAPS))
    re, im = aligned(2, size)
    return Nufft(
        fourier=new_fourier(size, False),
        per_bin=size / n,
        delay=(n - 1) / (2 * size),
        flattening=_flattening(n, size),
        weight=np.empty(n),
        re=re,
        im=im,
        taps=np.zeros((3, _TAPS)),
    )


@kernel
def _set_taps(nufft: Nufft, freq: float) -> int:
    """Return the first point, which may lie beyond either end."""
    place = freq * nufft.per_bin
    below, taps = np.floor(place), nufft.taps
    offset = place - below - 0.5
    for tap in range(_TAPS):
        value = slope = bend = 0.0
        for power in range(_DEGREE, -1, -1):
            value, slope, bend = (
                value * offset + _POLYNOMIALS[power, tap],
                slope * offset + value,
                bend * offset + slope,
            )
        taps[0, tap], taps[1, tap], taps[2, tap] = value, slope, bend
    return int(below) + 1 - _TAPS // 2


@kernel
def spread(nufft: Nufft, freq: float, amp: complex) -> None:
    first, size = _set_taps(nufft, freq), nufft.fourier.size
    z, turn, point = amp.conjugate() * cis(first * nufft.delay), cis(nufft.delay), first % size
    for tap in range(_TAPS):
        nufft.re[point] += nufft.taps[0, tap] * z.real
        nufft.im[point] += nufft.taps[0, tap] * z.imag
        z, point = z * turn, point + 1 if point + 1 < size else 0


@kernel
def subtract_spread(nufft: Nufft, re: Floats, im: Floats, real: bool) -> None:
    """Take the lines that were spread out of the samples, and empty the grid."""
    fourier, flattening = nufft.fourier, nufft.flattening
    run_fourier(fourier, nufft.re, nufft.im, nufft.weight[:0], sum_of_squares(nufft.re, nufft.im))
    unit, found_re, found_im = fourier.unit, fourier.re, fourier.im
    for i in range(len(re)):
        re[i] -= unit * flattening[i] * found_re[i]
    for i in range(0 if real else len(im)):
        im[i] += unit * flattening[i] * found_im[i]
    nufft.re[:] = nufft.im[:] = 0.0


@kernel
def take_spectrum(nufft: Nufft, re: Floats, im: Floats, weight: Floats, energy: float) -> None:
    """Prepare for `interpolate`. The arguments are as for `run_fourier`."""
    product, flattening, weighted = nufft.weight, nufft.flattening, len(weight) > 0
    for i in range(len(product)):
        product[i] = flattening[i] * (weight[i] if weighted else 1.0)
    run_fourier(nufft.fourier, re, im, product, energy)


@kernel
def interpolate(nufft: Nufft, freq: float, out: Complexes) -> None:
    """out[m] = sum of weight u^m sample exp(-j pi freq u), for m = 0, 1, 2."""
    first, fourier, taps = _set_taps(nufft, freq), nufft.fourier, nufft.taps
    z, turn, point = fourier.unit * cis(first * nufft.delay), cis(nufft.delay), first % fourier.size
    value = slope = bend = 0.0j
    for tap in range(_TAPS):
        term = z * complex(fourier.re[point], fourier.im[point])
        value, slope, bend = (
            value + taps[0, tap] * term,
            slope + taps[1, tap] * term,
            bend + taps[2, tap] * term,
        )
        z, point = z * turn, point + 1 if point + 1 < fourier.size else 0
    scale = nufft.per_bin / np.pi
    out[0], out[1], out[2] = value, 1j * scale * slope, -2.0 * scale * scale * bend
