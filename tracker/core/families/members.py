"""Decides which slots of a family's comb hold a member, and adds the lines that the search missed."""

import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.families import tuning
from tracker.core.families.baseband import Baseband, demodulate, leakage, put_back
from tracker.core.families.memory import NONE, Families, Family, reach_to
from tracker.core.families.phase import TERM_PER_DRIFT, fit_phase, is_partial
from tracker.core.jit.compile import inlined, kernel
from tracker.core.noise.floor import is_white, noise_at, significance
from tracker.core.noise.spectrum import Spectrum, point_of
from tracker.core.search.detector import Detector
from tracker.core.solver.model import Fit, Line, append, is_full, nearest_line
from tracker.core.tracks.association import freq_noise
from tracker.core.tracks.evidence import is_awaited, presence
from tracker.core.tracks.tuning import DOUBT_LIMIT, LEAST_STRENGTH, WEAK
from tracker.core.tuning import SPLIT_BINS


@kernel
def _choose_slots(baseband: Baseband, index: int) -> None:
    """Those in the band, up to a little beyond the top member."""
    families = baseband.families
    family, top, count = families.rows[index], 0, 0
    for number in range(1, family.top + 1):
        slot = families.slots[index, number]
        if slot.on or slot.line != NONE or slot.track != NONE:
            top, count = number, count + 1
    edge = 0.5 * families.window.n - 1.0
    low = (max(families.low, -edge) + families.origin) / family.freq
    high = (min(families.high, edge) + families.origin) / family.freq
    baseband.first = max(math.ceil(min(low, high)), 1)
    top += max(tuning.SPARE_SLOTS, top // 4)
    if family.proposed:
        top = max(top, family.top)
    most = baseband.first + tuning.LEAST_SLOTS + tuning.SLOTS_EACH * count
    baseband.last = min(int(max(low, high)), top, most, tuning.MOST_HARMONICS)
    reach_to(families, index, baseband.last)


@kernel
def _adopt_strays(baseband: Baseband, fit: Fit, index: int) -> None:
    """Give empty slots the lines that lie in them, but were too unsure or too smeared to be grouped."""
    families = baseband.families
    family = families.rows[index]
    for k in range(fit.count):
        line = fit.lines[k]
        freq = line.freq + families.origin
        place = np.rint(freq / family.freq)
        is_stranger = family.proposed and line.energy > tuning.ECHO * line.floor
        if line.family or line.nuisance or is_stranger or not baseband.first <= place <= baseband.last:
            continue
        number, slot = int(place), families.slots[index, int(place)]
        is_new = (
            line.track < 0
            or line.track == slot.track
            or families.tracks.rows[line.track].on_for < tuning.YOUNG
        )
        if not (is_new or family.settled):
            continue
        spread = place * place * family.freq_var + freq_noise(line) + is_new * family.slack**2
        spread += (tuning.SMEAR * place * family.terms[2]) ** 2
        reach = math.sqrt(tuning.GATE * spread) + (
            tuning.OWN_REACH if line.track == slot.track != NONE else 0.0
        )
        if slot.line == NONE and abs(freq - place * family.freq) < min(reach, SPLIT_BINS):
            slot.line, line.family, line.harmonic = k, index, number


@inlined
def _power_at(spectrum: Spectrum, point: int) -> float:
    is_plain = 0 <= point < spectrum.points
    return spectrum.power[1 + (point if is_plain else point_of(spectrum, point / spectrum.per_bin))]


@kernel
def _noise_between(spectrum: Spectrum, freq: float, nearest: float, count: int) -> float:
    """From so many bins on each side. On a slope it is the sides' geometric mean that holds in the middle."""
    below = above = 0.0
    low, high = (
        int(np.rint((freq - nearest) * spectrum.per_bin)),
        int(np.rint((freq + nearest) * spectrum.per_bin)),
    )
    points = 2 * count - 1
    for i in range(points):
        below += _power_at(spectrum, low - i)
        above += _power_at(spectrum, high + i)
    return math.sqrt(below) * math.sqrt(above) / (points * (1.0 - 0.25 / count))


@kernel
def _measure_noise(baseband: Baseband, detector: Detector, family: Family) -> None:
    """The search takes the members that it missed for noise, so read the noise between them."""
    members, floor, origin = baseband.members, detector.floor, baseband.families.origin
    for number in range(baseband.first, baseband.last + 1):
        member, freq = members[number], number * family.freq - origin
        member.noise, member.dof = noise_at(floor, freq)
        clear = min(
            tuning.CLEAR_BINS + 0.5 * number * abs(family.terms[2]) / TERM_PER_DRIFT, 0.5 * abs(family.freq)
        )
        member.values = min(int(abs(family.freq) - 2.0 * clear) + 1, tuning.NOISE_BINS)
        member.between = _noise_between(detector.spectrum, freq, clear, member.values)
    unlike = tuning.UNLIKE_FLOOR if is_white(floor) else 1.0
    for number in range(
        baseband.first, baseband.last + 1 if abs(family.freq) > 2.0 * tuning.CLEAR_BINS else 0
    ):
        member, between = members[number], floor.least
        side = (tuning.NOISE_BINS - 1) // member.values  # neighbours make up for a short gap
        start, stop = max(number - side, baseband.first), min(number + side, baseband.last) + 1
        for beside in range(start, stop):
            between += members[beside].between / (stop - start)
        if max(between, member.noise) > unlike * min(between, member.noise):
            member.noise, member.dof = between, member.values * (stop - start + 1)


@kernel
def _tie(baseband: Baseband, fit: Fit, family: Family, number: int, line: Line) -> None:
    """Make a line that multiple of the family's phase."""
    member = baseband.members[number]
    line.amp, line.freq = member.amp, number * family.freq - baseband.families.origin
    line.phase_degree = family.degree
    line.added = member.seen < tuning.LEAKS and abs(family.freq) > tuning.LEAKS_WITHIN
    line.terms[2], line.terms[3] = 1j * number * family.terms[2], 1j * number * family.terms[3]
    energy = baseband.energy * norm(member.amp)
    fit.rss = max(fit.rss - (energy - line.energy), 0.5 * fit.rss)
    line.floor, line.clear_floor = member.noise, min(line.clear_floor or np.inf, member.noise)
    line.gathered |= family.faintest < LEAST_STRENGTH
    line.energy, line.significance, line.prominence = energy, member.seen, member.seen
    line.freq_var = min(
        1.5 / (np.pi**2 * energy), (number**2 * family.freq_var + family.slack**2) / member.noise
    )


@kernel
def _is_better_tied(baseband: Baseband, family: Family, number: int, line: Line) -> bool:
    if line.segments or line.envelope_degree or line.phase_degree > family.degree:
        return False
    member = baseband.members[number]
    if line.phase_degree == 0 or line.gathered:
        return True
    is_stiff = line.phase_degree == 1 < family.degree
    return is_stiff and baseband.energy * norm(member.amp) > line.energy - member.noise


@kernel
def _judge(baseband: Baseband, detector: Detector, index: int, number: int) -> bool:
    """Whether a slot for which the search has no line holds a member."""
    tracks = baseband.families.tracks
    slot, seen = baseband.families.slots[index, number], baseband.members[number].seen
    if slot.on:
        slot.doubt = max(slot.doubt - tracks.novelty * presence(slot.strength, seen), 0.0)
        return seen > tuning.STILL_THERE or (slot.strength < WEAK and slot.doubt < DOUBT_LIMIT)
    member = baseband.members[number]
    seen = significance(seen, 1.0, member.dof)
    threshold = detector.known_threshold + math.log(baseband.last - baseband.first + 1)
    slot.hope = max(
        slot.hope + tracks.novelty * presence(baseband.families.rows[index].faintest, min(seen, threshold)),
        0.0,
    )
    is_back = slot.track != NONE and is_awaited(tracks.rows[slot.track]) and seen > tuning.BACK_AGAIN
    return is_back or seen > threshold or slot.hope > threshold


@kernel
def learn_slot(families: Families, index: int, number: int, on: bool, seen: float) -> None:
    slot, family = families.slots[index, number], families.rows[index]
    if on and not slot.on:
        slot.strength, slot.doubt, slot.hope = max(seen - 1.0, family.faintest), 0.0, 0.0
    elif on:
        memory = min(2.0 + family.on_for, tuning.STRENGTH_MEMORY) if slot.strength < tuning.FIRM else 2.0
        slot.strength += min(families.tracks.elapsed, 1.0) / memory * (seen - 1.0 - slot.strength)
        slot.strength = max(slot.strength, family.faintest)
        slot.doubt *= seen < tuning.FIRM
    slot.on = on


@kernel
def measure_members(baseband: Baseband, detector: Detector, index: int) -> float:
    """Fit the family's phase. Return the log likelihood ratio of its ungrouped members being there."""
    families, fit = baseband.families, detector.fit
    family = families.rows[index]
    _choose_slots(baseband, index)
    _adopt_strays(baseband, fit, index)
    demodulate(baseband, fit, family)
    for number in range(baseband.first, baseband.last + 1):
        k = families.slots[index, number].line
        if k != NONE and not is_partial(fit.lines[k]):
            put_back(baseband, number, fit.lines[k])
    _measure_noise(baseband, detector, family)
    evidence = -fit_phase(baseband, fit, index)
    leaked = leakage(baseband, fit, family)
    for number in range(baseband.first, baseband.last + 1):
        slot, member = families.slots[index, number], baseband.members[number]
        member.seen, member.noise = (
            member.seen * member.noise / (member.noise + leaked),
            member.noise + leaked,
        )
        line = fit.lines[max(slot.line, 0)]
        is_grouped = family.grouped and slot.line != NONE and line.energy > tuning.ECHO * line.floor
        if slot.on and not is_grouped:
            shown = presence(min(slot.strength, tuning.ECHO), member.seen)
            evidence += min(max(shown, -tuning.TOOTH_DOUBT), tuning.TOOTH_PROOF)
    return evidence


@kernel
def complete(baseband: Baseband, detector: Detector, index: int) -> None:
    """Add the members that `measure_members` has shown."""
    families, fit = baseband.families, detector.fit
    family = families.rows[index]
    for number in range(baseband.first, baseband.last + 1):
        slot, seen = families.slots[index, number], baseband.members[number].seen
        freq = number * family.freq - families.origin
        if slot.line == NONE and _judge(baseband, detector, index, number) and not is_full(fit):
            if nearest_line(fit, freq)[1] < SPLIT_BINS:  # a stranger hides it, so it keeps its state
                continue
            slot.line = append(fit, freq)
            line = fit.lines[slot.line]
            line.family, line.harmonic, line.slack = index, number, 0.0
            _tie(baseband, fit, family, number, line)
        learn_slot(families, index, number, slot.line != NONE, seen)


@kernel
def tie_members(baseband: Baseband, fit: Fit, index: int) -> None:
    """Give the family's phase to the members that the search found stiff, or faint."""
    family = baseband.families.rows[index]
    for number in range(baseband.first, baseband.last + 1):
        k = baseband.families.slots[index, number].line
        if k != NONE and _is_better_tied(baseband, family, number, fit.lines[k]):
            _tie(baseband, fit, family, number, fit.lines[k])
