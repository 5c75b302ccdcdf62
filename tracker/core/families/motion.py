"""How a family moves: the tracks' filters, with motions of its own, on a multiple of its fundamental."""

import math

import numpy as np

from tracker.core.families import tuning
from tracker.core.families.memory import (
    NONE,
    Families,
    Family,
)
from tracker.core.families.phase import TERM_PER_DRIFT
from tracker.core.jit.compile import kernel
from tracker.core.solver.model import LEGENDRE
from tracker.core.tracks.motion import advance, correct, set_elapsed, start, variance
from tracker.core.tracks.tuning import EXPECTED_SIGMAS, LEAST_HOLD, MOST_HOLD
from tracker.core.tuning import TINY


@kernel
def _expect(families: Families, index: int, best: int) -> None:
    family, one = families.rows[index], families.banks[index, best]
    family.best, family.expected = best, (one.centre + one.wiggle) / family.scale
    family.expected_var = variance(one) / family.scale**2
    family.drift, family.drift_var = one.drift / family.scale, one.dd / family.scale**2


@kernel
def _is_crowded_out(families: Families, family: Family) -> bool:
    """The family that has paused for longest makes room, or a melody's past notes would keep out the next."""
    if families.count < tuning.MOST_FAMILIES or family.absent <= tuning.COASTS_FOR + families.tracks.elapsed:
        return False
    for index in range(1, len(families.rows)):
        if families.rows[index].live and families.rows[index].absent > family.absent:
            return False
    return True


@kernel
def predict_family(families: Families, index: int) -> bool:
    """Move a family on to the present window, after the tracks. False if its pause has been too long."""
    family, tracks = families.rows[index], families.tracks
    if family.best != NONE:
        set_elapsed(families.models, tracks.elapsed)
        advance(families.models, families.banks[index])
        _expect(families, index, family.best)
    if family.absent > tuning.COASTS_FOR:
        family.best, family.expected, family.moving = NONE, family.last, 0.0
        family.named = False  # what comes back may be another note
    family.absent, family.moving = family.absent + tracks.elapsed, family.moving - tracks.elapsed
    family.alone += tracks.elapsed
    family.grouped, family.present, family.profit = False, False, 0.0
    if family.on_for < tuning.FIRST_LIFE or not family.settled:
        hold = 1.0
    elif math.isnan(tracks.hold):
        hold = min(max(family.on_for, LEAST_HOLD), MOST_HOLD)
    else:
        hold = tracks.hold + tracks.hop
    is_plausible = (
        abs(family.expected) > 0.5 * tuning.LOWEST_FUNDAMENTAL and family.proof > -tuning.FAMILY_DOUBT
    )
    is_held = family.absent <= max(hold, tracks.hop) + 0.5 / families.window.n
    return is_plausible and is_held and not _is_crowded_out(families, family)


@kernel
def move(families: Families, index: int) -> None:
    """Tell its filters of the window."""
    family, models, bank = families.rows[index], families.models, families.banks[index]
    freq, var = family.freq, family.freq_var
    if not family.grouped:  # the filters must not hear their own prediction back
        var = 1.0 / max(1.0 / var - 1.0 / family.expected_var, TINY)
        freq = family.expected + (freq - family.expected) * var / family.freq_var
    scale, drift = family.scale, family.scale * family.fitted[2] / TERM_PER_DRIFT
    drift_var = (scale / TERM_PER_DRIFT) ** 2 * family.term_vars[2]
    if family.best == NONE:
        best = start(models, bank, scale * freq, scale**2 * var, drift, drift_var)
    else:
        best = correct(models, bank, scale * freq, scale**2 * var, drift, drift_var, True)
    _expect(families, index, best)
    family.last = family.expected
    is_fitted = family.fitted[2] ** 2 > 2.0 * tuning.DRIFT_PRICE * family.term_vars[2]
    if is_fitted or family.drift**2 > EXPECTED_SIGMAS**2 * family.drift_var:
        family.moving = tuning.MOVING_FOR


@kernel
def fundamental(family: Family) -> tuple[float, float]:
    """At the window's centre, and its variance. `freq` is the mean over the window."""
    lever = LEGENDRE[3] / np.pi
    if abs(lever * family.terms[3]) > tuning.MOST_BEND * abs(family.freq):
        return family.freq, family.freq_var + (lever * family.terms[3]) ** 2
    bend_var = lever**2 * family.bend_var if family.terms[3] else 0.0
    return family.freq - lever * family.terms[3], family.freq_var + bend_var
