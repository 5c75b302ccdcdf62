"""A Hann spectrum, and the noise in its valleys, which does not depend on what the floor has learned.

A cluster of lines that are not yet fitted lifts the floor about it, and would never stand out of that. This
estimate is a rank opening: it follows slopes and wide plateaus, and passes under anything narrower.
"""

import numpy as np

from tracker.core.arithmetic import copy_floats, fill
from tracker.core.fourier import Fourier, hann, new_fourier, run_fourier, write_powers
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, Floats2D, State
from tracker.core.noise.floor import Floor
from tracker.core.noise.spectrum import wrap_point
from tracker.core.solver.model import Fit
from tracker.core.tuning import VALLEY_CELLS, VALLEY_DEPTH, VALLEY_RANK, VALLEY_REACH

MARGIN = 16
"""Points: 8 bins."""


class Valleys(State):
    floor: Floor
    hann: Floats
    """Scaled so that the power of noise is the same as without it."""
    fourier: Fourier
    power: Floats
    """At the points of the floor's spectrum, with `MARGIN` more at either end."""
    sides: Floats
    """Scratch space of the same length."""
    minima: Floats
    """The least power in each block of cells, with `VALLEY_REACH` more at either end."""
    lowest: Floats2D
    """[rank, block]"""
    noise: Floats
    """For each block."""


def new_valleys(floor: Floor) -> Valleys:
    window, size = floor.spectrum.window, floor.spectrum.fourier.size
    taper = hann(window.n)
    blocks = max(1, floor.cells // VALLEY_CELLS)
    return Valleys(
        floor=floor,
        hann=taper * np.sqrt((1 + window.real) / (taper @ taper)),
        fourier=new_fourier(size, window.real),
        power=np.zeros(floor.spectrum.points + 2 * MARGIN),
        sides=np.zeros(floor.spectrum.points + 2 * MARGIN),
        minima=np.zeros(blocks + 2 * VALLEY_REACH),
        lowest=np.zeros((VALLEY_RANK, blocks)),
        noise=np.zeros(blocks),
    )


@kernel
def _pad(valleys: Valleys, values: Floats) -> None:
    """Continue the blocks' values to either side: round the circle, or in the mirror for real samples."""
    blocks = len(valleys.noise)
    period = 2 * blocks if valleys.floor.spectrum.window.real else blocks
    for edge in range(-VALLEY_REACH, VALLEY_REACH):
        block = edge if edge < 0 else blocks + edge
        source = block % period
        values[VALLEY_REACH + block] = values[
            VALLEY_REACH + (source if source < blocks else period - 1 - source)
        ]


@kernel
def measure_valleys(valleys: Valleys, fit: Fit, re: Floats, im: Floats, energy: float) -> None:
    """Of the samples or the residual. The fit says which samples have no weight."""
    spectrum = valleys.floor.spectrum
    minima, lowest, power, taper = valleys.minima, valleys.lowest, valleys.power[MARGIN:-MARGIN], valleys.hann
    if fit.kept < 1.0:
        taper, weight = fit.window.scratch_re, fit.weight
        for i in range(len(taper)):
            taper[i] = valleys.hann[i] * (weight[i] != 0.0)
    run_fourier(valleys.fourier, re, im, taper, energy + fit.window.least_energy)
    write_powers(valleys.fourier, 0, 1.0, power)
    for edge in range(-MARGIN, MARGIN):
        point = edge if edge < 0 else len(power) + edge
        valleys.power[MARGIN + point] = power[wrap_point(spectrum, point)]
    blocks = len(valleys.noise)
    for block in range(blocks):
        least = np.inf
        for i in range(VALLEY_CELLS):
            least = min(least, power[min(2 * (block * VALLEY_CELLS + i), len(power) - 1)])
        minima[VALLEY_REACH + block] = least
    _pad(valleys, minima)
    for rank in range(VALLEY_RANK):
        fill(lowest[rank], np.inf)
    passed = valleys.noise
    for offset in range(2 * VALLEY_REACH + 1):
        copy_floats(passed, minima[offset : offset + blocks])
        for rank in range(VALLEY_RANK):  # an insertion sort, of all the blocks' neighbours at once
            kept = lowest[rank]
            for block in range(blocks):
                kept[block], passed[block] = min(kept[block], passed[block]), max(kept[block], passed[block])
    copy_floats(minima[VALLEY_REACH:], lowest[VALLEY_RANK - 1])
    _pad(valleys, minima)
    noise = valleys.noise
    fill(noise, valleys.floor.least)
    for offset in range(VALLEY_RANK - 1, 2 * VALLEY_REACH + 2 - VALLEY_RANK):
        ranked = minima[offset:]
        for block in range(blocks):
            noise[block] = max(noise[block], VALLEY_DEPTH * ranked[block])


@kernel
def valley_noise(valleys: Valleys, cell: int) -> float:
    return valleys.noise[min(cell // VALLEY_CELLS, len(valleys.noise) - 1)]
