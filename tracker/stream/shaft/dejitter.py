"""Takes the jitter of sharp pulses out of a window's resampling, and leaves the shaft's own unevenness in.

A sheer edge is timed only to the nearest sample. That error repeats, so it would put sidebands on each order.
"""

import numpy as np
from numpy.polynomial.polynomial import polyder, polyvander

_LEAST_JITTER = 1e-6
"""In samples squared. Less gives sidebands that are over 55 dB down, even at the top of the band."""
_MARGIN = 1.2
_TREND_DEGREE = 3


def dejittered(positions: np.ndarray, jitter: float) -> np.ndarray:
    """The smoothest motion that lies within `jitter`, a variance, of these places at even steps of angle."""
    if jitter < _LEAST_JITTER:
        return positions
    from scipy.fft import dct, idct  # a run with no sharp pulses is spared its import

    # The trend is of angle against time, in which a steady run-up is a parabola.
    span, steps = positions[-1] - positions[0], np.arange(len(positions), dtype=float)
    powers = polyvander(2 * (positions - positions[0]) / span - 1, _TREND_DEGREE)
    trend = np.linalg.solve(powers.T @ powers, powers.T @ steps)
    speeds = powers[:, :-1] @ polyder(trend) * 2 / span
    speeds = np.maximum(speeds, 0.1 * len(positions) / span)  # a trend may turn back near a rest
    ripple = dct((powers @ trend - steps) / speeds, norm="ortho")
    beyond = np.cumsum(ripple[::-1] ** 2) / len(ripple)
    # What jitter cannot explain is the shaft's, and goes on more faintly: keep twice as much.
    ripple[: 2 * np.count_nonzero(beyond > _MARGIN * jitter)] = 0
    smooth: np.ndarray = positions - idct(ripple, norm="ortho")
    return smooth
