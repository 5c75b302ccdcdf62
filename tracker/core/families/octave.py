"""Keeps one octave for a family's life, and measures its distortion.

A family's comb is as fine as its members need, so it changes as they come and go. The fundamental that is
reported is `octave` times the comb's, and changes only when the pitch truly leaps.
"""

import math

import numpy as np

from tracker.core.families import tuning
from tracker.core.families.memory import NONE, WHOLE, Families, reported_number
from tracker.core.jit.compile import kernel
from tracker.core.paper.criteria import TONE_PARAMETERS
from tracker.core.report import is_trend
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.model import Fit


@kernel
def keep_octave(families: Families, fit: Fit, index: int) -> None:
    """A leap down brings strong members between the old ones, and a leap up takes a strong member 1 away."""
    family = families.rows[index]
    strongest = total = between = lowest = first = 0.0
    high = 1
    for k in range(fit.count):
        line = fit.lines[k]
        if line.family == index and line.harmonic > 0:
            number = reported_number(family, line.harmonic)
            high = line.harmonic if line.energy > strongest else high
            strongest, total = max(strongest, line.energy), total + line.energy
            between += 0.0 if number else line.energy
            lowest = line.energy if line.harmonic == 1 and not number else lowest
            first = line.energy if number == 1 else first
    is_lower = family.octave > 1.0 and abs(family.octave - np.rint(family.octave)) < WHOLE
    has_fallen = lowest > tuning.STRONG_SHARE * strongest
    has_fallen |= between > tuning.BETWEEN_SHARE * total and not is_lower
    has_fallen &= family.octave < tuning.MOST_RATIO + WHOLE
    is_sudden = 0.0 < family.strong_at >= family.on_for - max(tuning.LEAP_TIME, 1.5 * families.tracks.hop)
    has_risen = family.octave < 1.0 - WHOLE and not first and is_sudden
    # A young family follows its comb, but not down to one that only stray lines far from its strongest fill.
    slots = families.slots[index]
    is_filled = slots[1].line != NONE or slots[max(high - 1, 1)].line != NONE
    is_filled |= high < family.top and slots[high + 1].line != NONE
    is_free = not family.named and (not is_lower or (is_filled and between > tuning.YOUNG_SHARE * total))
    if abs(family.octave - 1.0) > WHOLE and (has_fallen or has_risen or is_free):
        family.octave, family.leapt, family.strong_at = 1.0, True, 0.0
    elif first > tuning.STRONG_SHARE * strongest:
        family.strong_at = family.on_for
    family.named, family.strongest = family.named or family.settled, strongest


@kernel
def measure_distortion(families: Families, fit: Fit, index: int) -> None:
    """Member 1 over all else but the mean, and over the strongest other line, reported or not."""
    family, window = families.rows[index], fit.window
    first = others = spur = 0.0
    for k in range(fit.count):
        line = fit.lines[k]
        power = energy_alone(window, line) / window.n
        if line.family == index and reported_number(family, line.harmonic) == 1:
            first = power
        elif not (
            line.nuisance or is_trend(fit, line) or abs(line.freq + families.origin) < tuning.MEAN_BINS
        ):
            others, spur = others + power, max(spur, power)
    fitted = TONE_PARAMETERS * (1.0 if window.real else 0.5) * fit.count
    noise = fit.rss / max(fit.kept * window.power_sums[int(fit.tapered), 0] - fitted, 1.0)
    family.sinad_db = family.sfdr_db = np.nan
    if first and spur:
        family.sinad_db = 10.0 * (math.log10(first) - math.log10(others + noise))
        family.sfdr_db = 10.0 * (math.log10(first) - math.log10(spur))
