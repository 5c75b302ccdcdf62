"""Opens families on a hint. They are reported only once their members have shown along their phase."""

import numpy as np

from tracker.core.families import tuning
from tracker.core.families.members import learn_slot
from tracker.core.families.memory import (
    NONE,
    Families,
    open_family,
    reach_to,
    renumber,
    rescale,
)
from tracker.core.families.motion import move
from tracker.core.families.pool import Pool
from tracker.core.jit.compile import kernel
from tracker.core.solver.model import Fit, Line
from tracker.core.tracks.association import freq_noise
from tracker.core.tracks.tuning import EXPECTED_SIGMAS


@kernel
def _is_worth_probing(families: Families, line: Line) -> bool:
    if line.family or line.nuisance or line.segments or line.energy < tuning.FIRM * line.floor:
        return False
    if line.track < 0:
        return families.tracks.next_id > 0  # a stream's first window has only new lines
    track = families.tracks.rows[line.track]
    moves = line.phase_degree > 1 or track.drift**2 > EXPECTED_SIGMAS**2 * track.drift_var
    return not track.family and (moves or not track.present)


@kernel
def probe(families: Families, fit: Fit, turn: int, is_spare: bool) -> bool:
    """Propose the strongest new or moving stranger as a member: its harmonics may be too smeared to see.

    Unless there is work to spare, it must hold most of the window's power.
    """
    best = NONE
    for k in range(fit.count):
        if (best == NONE or fit.lines[k].energy > fit.lines[best].energy) and _is_worth_probing(
            families, fit.lines[k]
        ):
            best = k
    if best == NONE or not (is_spare or 2.0 * fit.lines[best].energy > fit.window.energy):
        return False
    line, number = fit.lines[best], tuning.PROBED_NUMBERS[turn % len(tuning.PROBED_NUMBERS)]
    number = number if abs(line.freq + families.origin) > number * tuning.LOWEST_DIVIDED else 1
    freq = (line.freq + families.origin) / number
    index = open_family(families) if abs(freq) > tuning.LOWEST_FUNDAMENTAL else 0
    if index:
        family = families.rows[index]
        renumber(families, index, freq, number)
        reach_to(families, index, tuning.PROBED_MULTIPLES * number)
        family.proposed, family.grouped, family.moving = True, True, tuning.MOVING_FOR
        family.freq, family.freq_var, family.drift_var = freq, freq_noise(line) / number**2, np.inf
        line.family, line.harmonic = index, number
        if line.track >= 0:
            track = families.tracks.rows[line.track]
            family.drift, track.family, track.harmonic = track.drift / number, index, number
        families.saved_work -= tuning.PROBE_COST * families.unit
    return True


@kernel
def propose_comb(pool: Pool, fit: Fit) -> None:
    """Make the comb that was found in the mean spectrum a family, for later windows to bear out."""
    families, comb = pool.families, pool.combs[0]
    index = 0
    for other in range(
        1, len(families.rows)
    ):  # it may be the odd members of a family that was taken too high
        family = families.rows[other]
        if (
            family.present
            and abs(family.freq - 2.0 * comb.freq) < tuning.PEAK_SD
            and 2 * family.top <= tuning.MOST_HARMONICS
        ):
            index = other
    is_known = index > 0
    index = index or open_family(families)
    if is_known:
        rescale(families, fit, index, 1, 2)
        reach_to(families, index, comb.top)
    elif index:
        family = families.rows[index]
        renumber(families, index, comb.freq, (comb.top + 1) // 2)
        reach_to(families, index, comb.top)
        family.proposed, family.grouped, family.faintest = True, True, tuning.FAINTEST
        family.freq, family.freq_var, family.slack = comb.freq, comb.var, comb.slack
        family.term_vars[2] = np.inf
        move(families, index)
    for i in range(pool.count):
        if index and pool.peaks[i].number:
            learn_slot(families, index, pool.peaks[i].number, True, 1.0 + pool.peaks[i].energy)
