"""The loops that touch every input sample when a band is decimated."""

import numpy as np

from tracker.core.jit.compile import entry


@entry
def mix_down(samples: np.ndarray, mixer: np.ndarray, phase: int, real: np.ndarray, imag: np.ndarray) -> None:
    """Fill `real` and `imag` with the parts of samples[i] exp(-j theta[(phase + i) % period]).

    mixer  [2, period]  cos(theta) and sin(theta)
    """
    done = 0
    while done < len(samples):
        piece = samples[done : done + mixer.shape[1] - phase]
        cos, sin, re, im = mixer[0, phase:], mixer[1, phase:], real[done:], imag[done:]
        for i in range(len(piece)):
            re[i] = piece[i].real * cos[i] + piece[i].imag * sin[i]
            im[i] = piece[i].imag * cos[i] - piece[i].real * sin[i]
        done, phase = done + len(piece), 0


@entry
def low_pass(samples: np.ndarray, taps: np.ndarray, step: int, out: np.ndarray) -> None:
    """Fill out[m] = sum_i taps[i] samples[m step + i]. All are real.

    Four outputs share each load of the taps. The last group repeats an output rather than take a second
    loop, whose sums would round differently and make results depend on how the input was chunked.
    """
    last = len(out) - 1
    for m in range(0, len(out), 4):
        m1, m2, m3 = min(m + 1, last), min(m + 2, last), min(m + 3, last)
        x0, x1, x2, x3 = samples[m * step :], samples[m1 * step :], samples[m2 * step :], samples[m3 * step :]
        sum0 = sum1 = sum2 = sum3 = 0.0
        for i in range(len(taps)):
            sum0 += taps[i] * x0[i]
            sum1 += taps[i] * x1[i]
            sum2 += taps[i] * x2[i]
            sum3 += taps[i] * x3[i]
        out[m], out[m1], out[m2], out[m3] = sum0, sum1, sum2, sum3


@entry
def reaches(parts: np.ndarray, length: int, hop: int, level: float, found: np.ndarray) -> None:
    """Fill `found` with whether each window of the real `parts` holds a finite value of that size."""
    for w in range(len(found)):
        window = parts[w * hop :]
        hits = 0
        for i in range(length):
            hits += level <= abs(window[i]) < np.inf
        found[w] = hits > 0
