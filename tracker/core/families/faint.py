"""Proposes combs too faint for any one line: those in the peaks of the residual's mean spectrum."""

import math

import numpy as np

from tracker.core.arithmetic import fill
from tracker.core.families import tuning
from tracker.core.families.grouping import take_best
from tracker.core.families.pool import Pool
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State
from tracker.core.loading import HUGE
from tracker.core.noise.spectrum import Spectrum, point_of
from tracker.core.search.detector import Detector
from tracker.core.solver.model import nearest_line
from tracker.core.tuning import NEAR_BINS, SPLIT_BINS


class Faint(State):
    pool: Pool
    sums: Floats
    """Of the residual's power at each point of its spectrum, over the floor's level."""
    looks: float
    """Independent windows in them."""


def new_faint(pool: Pool, spectrum: Spectrum) -> Faint:
    return Faint(pool=pool, sums=np.zeros(spectrum.points))


@kernel
def add_look(faint: Faint, detector: Detector) -> None:
    fit, novelty = detector.fit, detector.tracks.novelty
    sums, power, scale = faint.sums, detector.spectrum.power[1:], novelty / detector.floor.level
    for point in range(len(sums)):
        sums[point] += scale * power[point]
    for k in range(fit.count):  # a line that is found now and then must not hide by being subtracted
        line = fit.lines[k]
        if line.energy < tuning.FIRM * line.floor and not line.nuisance:
            sums[point_of(detector.spectrum, line.freq)] += scale * line.energy
    faint.looks += novelty


@kernel
def _list_peaks(faint: Faint, detector: Detector) -> None:
    """Those that stand out of the mean about them, by rising frequency. Their `energy` is their strength."""
    pool, sums, fit, per_bin = faint.pool, faint.sums, detector.fit, detector.spectrum.per_bin
    families, reach = pool.families, tuning.GROUND_POINTS
    least, ground, pool.count = 1.0 + tuning.PEAK_SIGMAS / math.sqrt(faint.looks), 0.0, 0
    first = 0 if fit.window.real else -(len(sums) // 2)  # an index under 0 is a negative frequency
    for point in range(first + 1, first + len(sums) - 1):
        if (point - first) % reach == 1:
            start, ground = max(min(point - reach, first + len(sums) - 3 * reach), first), 0.0
            for beside in range(start, start + 3 * reach):
                ground += sums[beside % len(sums)] / (3 * reach)
        left, height, right = (
            sums[(point - 1) % len(sums)],
            sums[point % len(sums)],
            sums[(point + 1) % len(sums)],
        )
        if height <= max(least * ground, left, right) or pool.count == len(pool.peaks):
            continue
        freq = (point + 0.5 * (right - left) / (2.0 * height - left - right)) / per_bin
        nearest, gap = nearest_line(fit, freq)
        line = fit.lines[max(nearest, 0)]
        is_taken = gap < NEAR_BINS and (
            gap < SPLIT_BINS if line.family else line.energy > tuning.FIRM * line.floor
        )
        is_in_band = families.low <= freq <= families.high
        if is_in_band and not is_taken and abs(freq + families.origin) > tuning.LOWEST_FUNDAMENTAL:
            peak, pool.count = pool.peaks[pool.count], pool.count + 1
            peak.price, peak.family = 0.0, 0
            peak.freq, peak.var, peak.energy = (
                freq + families.origin,
                tuning.PEAK_SD**2,
                height / ground - 1.0,
            )


@kernel
def find_comb(faint: Faint, detector: Detector) -> bool:
    """Leave the best comb first in the pool, with its peaks numbered, and start the sums afresh."""
    pool = faint.pool
    pool.found = pool.count = 0
    pool.energy = HUGE  # most of the power is in the noise
    if len(faint.sums) >= 3 * tuning.GROUND_POINTS and pool.families.saved_work > 0.0:
        _list_peaks(faint, detector)
    fill(faint.sums, 0.0)
    faint.looks = 0.0
    return pool.count >= tuning.FEWEST_TEETH and take_best(pool, False, tuning.SEEDS) >= tuning.FEWEST_TEETH
