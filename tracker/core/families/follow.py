"""In each window a family is predicted, found among the lines, fitted and completed; or begun, or dropped."""

import math

import numpy as np

from tracker.core.families import tuning
from tracker.core.families.association import take_combs, take_lone_members
from tracker.core.families.baseband import Baseband, new_baseband
from tracker.core.families.faint import Faint, add_look, find_comb, new_faint
from tracker.core.families.grouping import group, unlabel
from tracker.core.families.members import complete, learn_slot, measure_members, tie_members
from tracker.core.families.memory import (
    NONE,
    Families,
    Family,
    new_families,
    reach_to,
    rescale,
)
from tracker.core.families.motion import move
from tracker.core.families.octave import keep_octave, measure_distortion
from tracker.core.families.phase import TERM_PER_DRIFT
from tracker.core.families.pool import Pool, new_pool
from tracker.core.families.proposals import probe, propose_comb
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import State
from tracker.core.search.detector import Detector
from tracker.core.solver.model import Fit
from tracker.core.tracks.association import freq_noise
from tracker.core.tracks.memory import Tracks
from tracker.core.tracks.tuning import LEAST_STRENGTH
from tracker.core.tuning import TINY


class Finder(State):
    families: Families
    pool: Pool
    baseband: Baseband
    faint: Faint
    probes: int
    is_fruitful: bool
    """Whether a family has lasted, and still lives."""
    completes: bool
    """Whether it may add lines. Not if one of the paper's criteria chooses them."""
    wait: float
    waited: float
    """Before, and since, grouping afresh."""


def new_finder(detector: Detector, tracks: Tracks, completes: bool) -> Finder:
    window = detector.fit.window
    families = new_families(window, tracks)
    pool = new_pool(families)
    finder = Finder(
        families=families,
        pool=pool,
        faint=new_faint(pool, detector.spectrum),
        baseband=new_baseband(families),
        completes=completes and window.n >= tuning.SHORTEST_WINDOW,
    )
    reset_finder(finder)
    return finder


@kernel
def reset_finder(finder: Finder) -> None:
    """The families have been ended."""
    finder.wait = finder.waited = finder.faint.looks = finder.faint.sums[:] = 0.0
    finder.probes, finder.is_fruitful = 0, False
    finder.families.saved_work = tuning.SAVINGS * finder.families.unit


@kernel
def _seeds_to_try(finder: Finder, fit: Fit) -> int:
    """The strangers are worth the work if some are new, or they have not been tried for long."""
    families, count, new, strange, total = finder.families, 0, 0.0, 0.0, 0.0
    for k in range(fit.count):
        line = fit.lines[k]
        total += 0.0 if line.nuisance else line.energy
        is_echo = line.track >= 0 and families.tracks.rows[line.track].family > 0
        if not (line.family or line.nuisance or (is_echo and line.energy < tuning.FIRM * line.floor)):
            count, strange = count + 1, strange + line.energy
            is_back = (
                line.energy > tuning.FIRM * line.floor
                and not families.tracks.rows[max(line.track, 0)].present
            )
            new += line.energy if line.track < 0 or is_back else 0.0
    if 2.0 * new > total:
        finder.wait = 0.0
    if count < 2 or not (new or finder.waited >= finder.wait):
        return 0
    # Half of the savings are kept for what may be the start of a voice, say.
    reserve = 0.0 if 2.0 * strange > total else 0.5 * tuning.SAVINGS * families.unit
    if families.saved_work > reserve:
        return tuning.SEEDS
    return int(fit.count <= tuning.FEW_LINES and strange > tuning.STRONG_SHARE * total)


@kernel
def _fill_slots(families: Families, fit: Fit, index: int) -> None:
    """Note each slot's line and track, and start the phase from the lines' own drifts, or the expected."""
    family, tracks = families.rows[index], families.tracks
    for number in range(1, family.top + 1):
        families.slots[index, number].line = families.slots[index, number].track = NONE
    for number in range(tracks.count):
        if tracks.rows[number].family == index and tracks.rows[number].harmonic > 0:
            families.slots[index, tracks.rows[number].harmonic].track = number
    moment = total = 0.0
    for k in range(fit.count):
        line = fit.lines[k]
        if line.family == index and line.harmonic > 0:
            reach_to(families, index, line.harmonic)
            families.slots[index, line.harmonic].line = k
            weight = line.harmonic**2 / (freq_noise(line) + TINY) if line.phase_degree > 1 else 0.0
            moment, total = moment + weight * line.terms[2].imag / line.harmonic, total + weight
    expected = TERM_PER_DRIFT * family.drift if family.moving > 0.0 else 0.0
    family.terms[2], family.terms[3], family.degree = moment / total if total else expected, 0.0, 1
    family.earlier = family.fitted[2] if family.best != NONE and family.absent <= tracks.elapsed else np.nan
    family.term_vars[2] = family.term_vars[3] = np.inf
    if not family.grouped:
        family.freq, family.freq_var = family.expected, family.expected_var


@kernel
def _common_divisor(families: Families, fit: Fit, index: int, tried: int) -> int:
    """A number that divides those of all the members that matter, or 1.

    If the fundamental was just divided by `tried`, it takes two new members to keep it there.
    """
    slots, top = families.slots[index], families.rows[index].top
    strongest, divisor, multiples, others = 0.0, 0, 0, 0
    for number in range(1, top + 1):
        if slots[number].line != NONE:
            strongest = max(strongest, fit.lines[slots[number].line].energy)
            others += number % tried > 0
    for number in range(1, top + 1):
        if (
            slots[number].line != NONE
            and fit.lines[slots[number].line].energy >= tuning.NEGLIGIBLE * strongest
        ):
            divisor = math.gcd(divisor, number)
    for number in range(1, top + 1 if divisor > 1 else 0):
        multiples += slots[number].line != NONE and number % divisor == 0
    return divisor if multiples > 1 else tried if others < 2 else 1


@kernel
def _divisor_to_try(family: Family, is_spare: bool) -> int:
    """Members too faint or smeared for the search may show that the fundamental is lower."""
    every = 1 if family.on_for < tuning.FIRST_LIFE else tuning.DIVIDED_EVERY
    divisor = 3 if family.windows // every % 2 else 2
    has_room = abs(family.freq) > divisor * tuning.LOWEST_DIVIDED and family.top <= tuning.LEAST_SLOTS
    return (
        divisor
        if is_spare and has_room and family.grouped and not family.proposed and family.windows % every == 0
        else 1
    )


@kernel
def _weigh(family: Family, evidence: float) -> bool:
    """Whether a family with no comb of clear lines is there, by Wald's and Page's sums."""
    family.proof += evidence
    if family.proposed and family.faintest < LEAST_STRENGTH:
        family.absent = 0.0
        return family.proof > tuning.FAMILY_PROOF
    family.doubt = min(max(family.doubt - evidence, 0.0), 2.0 * tuning.FAMILY_DOUBT)
    return family.doubt < tuning.FAMILY_DOUBT


@kernel
def _follow(finder: Finder, detector: Detector, fit: Fit, index: int) -> None:
    families = finder.families
    family, tracks, first, last = families.rows[index], families.tracks, 1, 0
    _fill_slots(families, fit, index)
    completes = finder.completes and not family.stretch  # stretched members share no phase
    is_there, tried = family.grouped, _divisor_to_try(family, completes and families.saved_work > 0.0)
    if tried > 1:
        rescale(families, fit, index, 1, tried)
    if completes:
        evidence = measure_members(finder.baseband, detector, index)
        is_there |= _weigh(family, tracks.novelty * evidence)
        if is_there:
            complete(finder.baseband, detector, index)
            first, last = finder.baseband.first, finder.baseband.last
    count = 0
    for number in range(1, family.top + 1):
        slot = families.slots[index, number]
        if is_there and not first <= number <= last:
            seen = 0.0 if slot.line == NONE else fit.lines[slot.line].energy / fit.lines[slot.line].floor
            learn_slot(families, index, number, slot.line != NONE, seen)
        count += slot.line != NONE
    divisor = _common_divisor(families, fit, index, tried) if is_there and count > 1 else tried
    family.members = 0
    for number in range(divisor, family.top + 1, divisor):
        family.members += families.slots[index, number].line != NONE
    folded = 0
    for k in range(fit.count):
        folded += fit.lines[k].family == index and fit.lines[k].harmonic < 0
    is_comb = is_there and family.members + folded > 1
    family.alone *= not is_comb
    family.present = is_comb or (family.settled and family.members > 0 and family.alone <= tuning.ALONE_FOR)
    if family.present:
        family.absent, family.on_for, family.proposed = family.alone, family.on_for + tracks.hop, False
        if completes:
            tie_members(finder.baseband, fit, index)
    if not family.proposed:
        earned = tracks.novelty * (family.profit * family.present - tuning.PROOF_DRAIN)
        family.proof = (
            tuning.FAMILY_PROOF if family.settled else family.proof + earned * (family.on_for > tracks.hop)
        )
        family.settled = family.proof >= tuning.FAMILY_PROOF and family.on_for >= tuning.FIRST_LIFE
    if divisor > 1:
        rescale(families, fit, index, divisor, 1)
    family.windows += 1
    if family.present or family.grouped or (family.proposed and family.best != NONE):
        move(families, index)
    for number in range(1, family.top + 1):
        slot = families.slots[index, number]
        if slot.line != NONE:
            line = fit.lines[slot.line]
            line.family, line.track = index * family.present, slot.track if family.settled else NONE
            line.bound = family.present and family.settled
    if family.present:
        keep_octave(families, fit, index)
    else:
        for k in range(fit.count):
            fit.lines[k].family *= fit.lines[k].family != index


@kernel
def find_families(finder: Finder, detector: Detector, fit: Fit) -> None:
    """Give the members among the fit's lines their `family`, `harmonic` and `track`, and add further ones."""
    families, pool = finder.families, finder.pool
    income = families.unit * (tuning.FAMILY_INCOME if finder.is_fruitful else tuning.INCOME)
    saved = min(families.saved_work + income, tuning.SAVINGS * families.unit)
    finder.waited += families.tracks.elapsed
    pool.found = 0
    unlabel(fit)
    if families.count:
        group(pool, fit, 0)
    families.saved_work = saved
    known, seeds = pool.found, _seeds_to_try(finder, fit)
    if seeds:
        unlabel(fit)
        group(pool, fit, seeds)
        families.saved_work = families.saved_work if seeds > 1 else saved
        finder.wait, finder.waited = (
            min(max(2.0 * finder.wait, tuning.SHORTEST_WAIT), tuning.LONGEST_WAIT),
            0.0,
        )
        if pool.found > known and not finder.is_fruitful:  # the budget limits only fruitless work
            finder.wait, families.saved_work = 0.0, saved
    if pool.found:
        take_combs(finder.pool, fit)
    is_proposing = finder.is_fruitful = False
    for index in range(len(families.rows)):
        is_proposing |= families.rows[index].live and families.rows[index].proposed
        finder.is_fruitful |= families.rows[index].live and families.rows[index].settled
    if finder.completes and families.saved_work > 0.0:
        is_spare = not is_proposing and families.saved_work > 0.25 * tuning.SAVINGS * families.unit
        finder.probes += probe(families, fit, finder.probes, is_spare)
    if families.count:
        take_lone_members(families, fit)
    for index in range(1, len(families.rows)):
        family = families.rows[index]
        if family.live and (family.grouped or family.absent <= tuning.COASTS_FOR):
            _follow(finder, detector, fit, index)
    for index in range(len(families.rows) if families.count else 0):
        if families.rows[index].present:
            measure_distortion(families, fit, index)
    if finder.completes:
        add_look(finder.faint, detector)
        if finder.faint.looks >= tuning.LOOKS and find_comb(finder.faint, detector):
            propose_comb(pool, fit)
