"""Fits one phase to all of a family's members, by Gauss-Newton on their basebands.

Member k, of amplitude a along the phase, shows an error e P_m(u) of that phase as the part j k e a P_m(u)
of its values. Each member so gives an estimate of each term's error, and these are averaged by their weights.
"""

import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.families import tuning
from tracker.core.families.baseband import Baseband, turn
from tracker.core.families.memory import NONE, Family
from tracker.core.jit.compile import kernel
from tracker.core.solver.model import Fit, Line, is_confined
from tracker.core.tracks.association import freq_noise
from tracker.core.tuning import TINY

TERM_PER_DRIFT = 0.25 * np.pi
"""terms[2] for a drift of one bin in a window."""
_DRIFTS_PER_BEND = 6.0
"""terms[2] changes by this many times terms[3] in a window length."""


@kernel
def is_partial(line: Line) -> bool:
    """Whether it fills too little of the window for its baseband to stand for it."""
    return line.segments > 0 or is_confined(line)


@kernel
def _ask_members(baseband: Baseband, fit: Fit, index: int) -> None:
    family = baseband.families.rows[index]
    turn(baseband, family)
    spread = fit.window.taper_spread if fit.tapered else 1.0
    for number in range(1, family.top + 1):
        slot, member = baseband.families.slots[index, number], baseband.members[number]
        line, is_within = fit.lines[max(slot.line, 0)], baseband.first <= number <= baseband.last
        for m in range(1, 4):
            member.weights[m] = member.offsets[m] = 0.0
        if slot.line != NONE and (is_partial(line) or not is_within):
            member.seen = line.energy / line.floor
            member.offsets[1] = np.pi * ((line.freq + baseband.families.origin) / number - family.freq)
            member.weights[1] = (number / np.pi) ** 2 / (spread * freq_noise(line) + TINY)
        elif is_within:
            member.seen = baseband.energy * norm(member.amp) / member.noise
            if slot.line == NONE and not slot.on:
                continue
            # A faint member's amplitude is partly noise, so its say is shrunk as a Wiener filter would.
            strength = max(member.seen - 1.0, slot.strength if slot.on else 0.0)
            information = 2.0 * number * number * member.seen * strength / (1.0 + strength) / spread
            for m in range(1, 4):
                along, square = member.moments[m] * member.amp.conjugate(), baseband.squares[m]
                member.offsets[m] = along.imag / (number * square * norm(member.amp) + TINY)
                member.weights[m] = information * square
            if slot.line != NONE and line.phase_degree == 1:  # a close neighbour costs it precision
                member.weights[1] = min(
                    member.weights[1], (number / np.pi) ** 2 / (spread * line.freq_var * member.noise + TINY)
                )


@kernel
def _pool(baseband: Baseband, top: int, m: int) -> tuple[float, float]:
    """The members' mean offset of term m, and its variance.

    If they scatter by more than their noise, each gets a further variance (DerSimonian and Laird), so that
    no strong member that goes its own way decides alone.
    """
    slack = mean = total = 0.0
    for _ in range(2):
        total, moment, squares, count, own, own_squares = TINY, 0.0, 0.0, 0.0, TINY, 0.0
        for number in range(1, top + 1):
            member = baseband.members[number]
            if member.weights[m] > 0.0:
                weight = member.weights[m] / (1.0 + slack * member.weights[m] / number**2)
                total, moment = total + weight, moment + weight * member.offsets[m]
                squares, count = squares + weight * member.offsets[m] ** 2, count + 1.0
                own, own_squares = own + weight / number**2, own_squares + (weight / number) ** 2
        mean, free = moment / total, max(count - 1.0, 1.0)
        excess = squares - mean * moment - free - tuning.SCATTER_SIGMAS * math.sqrt(2.0 * free)
        if slack or excess <= 0.0:
            break
        slack = excess / max(own - own_squares / total, TINY)
    return mean, 1.0 / total


@kernel
def _take_term(family: Family, m: int, elapsed: float) -> float:
    """What to believe of term 2 or 3: nothing unless it earns its price, or the family is known to move.

    Then it is drawn towards what is expected: the filters' drift, and the bend that the drift's change gives.
    """
    estimate, var = family.fitted[m], family.term_vars[m]
    family.bend_var = var
    if family.moving <= 0.0:
        price = tuning.DRIFT_PRICE if m == 2 else tuning.BEND_PRICE
        return estimate if estimate * estimate > 2.0 * price * var else 0.0
    expected, known = TERM_PER_DRIFT * family.drift, TERM_PER_DRIFT**2 * family.drift_var
    if m == 3:
        expected = (family.fitted[2] - family.earlier) / (_DRIFTS_PER_BEND * elapsed)
        known = 2.0 * family.term_vars[2] / (_DRIFTS_PER_BEND * elapsed) ** 2
        expected = expected if known < var and not math.isnan(expected) else 0.0
    miss = estimate - expected
    prior = max(miss * miss - tuning.SHRINKING * var, known if known < var else 0.0)
    family.bend_var = prior * var / (prior + var)
    return expected + miss * prior / (prior + var)


@kernel
def fit_phase(baseband: Baseband, fit: Fit, index: int) -> float:
    """Refine the family's phase, and leave each member's amplitude along it.

    A family that no clear line has named leans on its prediction. Return the nats that its moving from there
    may have gained from noise alone.
    """
    family = baseband.families.rows[index]
    longest = tuning.LONGEST_STEP / family.scale
    prior = 0.0 if family.grouped else 1.0 / (np.pi**2 * family.expected_var)
    for attempt in range(tuning.PHASE_STEPS + 1):
        _ask_members(baseband, fit, index)
        if attempt == tuning.PHASE_STEPS:
            break
        gain = 0.0
        for m in range(1, 4):
            step, var = _pool(baseband, family.top, m)
            family.term_vars[m], step = var, min(max(step, -longest), longest)
            if m == 1:
                step = (step / var + prior * np.pi * (family.expected - family.freq)) / (1.0 / var + prior)
                family.freq += step / np.pi
            else:
                family.fitted[m] = family.terms[m] + step
                step = _take_term(family, m, baseband.families.tracks.elapsed) - family.terms[m]
                family.terms[m] += step
            gain += 0.5 * step * step / var
        if gain < tuning.SETTLED_GAIN:
            break
    family.degree = 3 if family.terms[3] else 2 if family.terms[2] else 1
    family.freq_var = 1.0 / (np.pi**2 * (1.0 / family.term_vars[1] + prior))
    if family.grouped:
        return 0.0
    moved = (family.freq - family.expected) ** 2 / family.expected_var
    return 0.5 * (moved + math.log(family.expected_var / family.freq_var))
