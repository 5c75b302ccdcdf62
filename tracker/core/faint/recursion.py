"""The forward recursion over the paths of a faint tone through a spectrogram.

For each kind of motion there is a row `a` over the points of the spectrum, two to a bin. Once a length,

    a <- T * (L a) + seed

where T is the motion's stencil, and L the likelihood ratio of a tone to noise at each point. `a` is then the
ratio of a tone that has come there by any path, and from any start, to noise (Shiryaev and Roberts).
"""

from typing import Annotated

import numpy as np

from tracker.core.faint.tuning import CEILING, SLOPE, STENCILS
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Singles

Rows = Annotated[np.ndarray, np.float32, 2]
ROWS, REACH = len(STENCILS), 2
_STENCILS = np.array(STENCILS, np.float32)


@kernel
def write_ratios(ratios: Singles, powers: Singles, strength: float, variance: float) -> None:
    """L = (1 + c y)^4 over its mean in noise, for powers y of mean 1 that have a gamma distribution.

    It is within a few per cent of Rice's ratio in what it gains, and needs no exponential.
    """
    c, v = SLOPE * strength, variance
    mean = 1.0 + 4.0 * c + c * c * (1.0 + v) * (6.0 + c * (1.0 + 2.0 * v) * (4.0 + c * (1.0 + 3.0 * v)))
    scale = mean**-0.25
    base, slope, most = np.float32(scale), np.float32(scale * c), np.float32(CEILING + strength)
    for i in range(len(ratios)):
        root = base + slope * min(powers[i], most)
        ratios[i] = (root * root) * (root * root)


@kernel
def advance(rows: Rows, row: int, ratios: Singles, seed: float, scratch: Singles) -> None:
    """One step of one row. Its ends are joined, as those of a spectrum are."""
    a, born = rows[row], np.float32(seed)
    width, first, second, third, fourth = len(a), scratch[1:], scratch[2:], scratch[3:], scratch[4:]
    for i in range(width):
        second[i] = a[i] * ratios[i]
    for i in range(REACH):
        scratch[i], second[width + i] = second[width - REACH + i], second[i]
    t0, t1, t2 = _STENCILS[row, 0], _STENCILS[row, 1], _STENCILS[row, 2]
    t3, t4 = _STENCILS[row, 3], _STENCILS[row, 4]
    for i in range(width):
        a[i] = born + t4 * scratch[i] + t3 * first[i] + t2 * second[i] + t1 * third[i] + t0 * fourth[i]


@kernel
def add_rows(total: Singles, rows: Rows) -> None:
    """The evidence at each point, whatever the motion."""
    for i in range(len(total)):
        total[i] = 0.0
    for row in range(ROWS):
        a = rows[row]
        for i in range(len(total)):
            total[i] += a[i]
