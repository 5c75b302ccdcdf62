"""How a track moves: a bank of Kalman filters, each for one kind of source, weighted by how well it predicts.

Each filter has a centre c, a drift d, and a wiggle w about the centre. A line's frequency measures c + w. The
drift moves the centre, or, in a filter that swings, the wiggle: that one follows anything within a few bins,
and yet stays in place through a pause.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import State, clear_row
from tracker.core.solver.model import Window, offset_between
from tracker.core.tracks.tuning import (
    FORGETTING,
    GATE_SIGMAS,
    MISS_PRICE,
    MOTIONS,
    WANDER,
    WIGGLE_TIME,
    Motion,
)
from tracker.core.tuning import TINY

_PROPAGATION = (
    *("c_by_d", "d_by_d", "d_by_w", "w_by_d", "w_by_w"),  # F
    *("noise_cc", "noise_cd", "noise_dd", "noise_dw", "noise_ww"),  # Q
)
MODEL = np.dtype([(name, "f8") for name in (*Motion._fields, *_PROPAGATION)])
FILTER = np.dtype(
    [
        *((name, "f8") for name in ("centre", "drift", "wiggle")),
        *((name, "f8") for name in ("cc", "cd", "cw", "dd", "dw", "ww")),  # their covariances
        ("score", "f8"),  # the log likelihood of its recent predictions
        ("weight", "f8"),
        ("misses", "i8"),  # lines in a row outside its gate
    ]
)
Model = Annotated[Any, MODEL, 0]
Filter = Annotated[Any, FILTER, 0]
Bank = Annotated[np.ndarray, FILTER, 1]
BANK_SIZE = len(MOTIONS)

_GATE = GATE_SIGMAS**2
_ROOT_TURN = math.sqrt(2.0 * math.pi)
_SPAN_VARIANCE = 1 / 3
"""Noise q in the drift gives the centre a variance of q t^3 / 3."""


class Models(State):
    """The kinds of motion, and what the time since the last window does to each."""

    window: Window
    rows: Annotated[np.ndarray, MODEL, 1]
    elapsed: float


def new_models(window: Window, motions: Sequence[Motion] = MOTIONS) -> Models:
    rows = np.array([(*motion, *[0.0] * len(_PROPAGATION)) for motion in motions], MODEL)
    return Models(window=window, rows=rows)


@kernel
def _set_drifting(model: Model, t: float) -> None:
    """c <- c + t d and w <- exp(-t / WIGGLE_TIME) w, with white noise in the rate of each."""
    kept = math.exp(-t / WIGGLE_TIME)
    model.c_by_d, model.d_by_d, model.w_by_w = t, 1.0, kept
    model.noise_cc = (WANDER + _SPAN_VARIANCE * model.agility * t * t) * t
    model.noise_cd, model.noise_dd = 0.5 * model.agility * t * t, model.agility * t
    model.noise_ww = model.wiggle_sd**2 * (1.0 - kept * kept)


@kernel
def _set_swinging(model: Model, t: float) -> None:
    """A critically damped oscillator. Q = P - F P F' keeps its lasting covariance P = diag(ww, dd)."""
    pace = 1.0 / WIGGLE_TIME
    kept, ww, dd = math.exp(-pace * t), model.wiggle_sd**2, (pace * model.wiggle_sd) ** 2
    model.w_by_w, model.w_by_d = kept * (1.0 + pace * t), kept * t
    model.d_by_w, model.d_by_d = -kept * pace * pace * t, kept * (1.0 - pace * t)
    model.noise_cc = WANDER * t
    model.noise_ww = max(ww * (1.0 - model.w_by_w**2) - dd * model.w_by_d**2, 0.0)
    model.noise_dd = dd * (1.0 - model.d_by_d**2) - ww * model.d_by_w**2
    model.noise_dw = -ww * model.w_by_w * model.d_by_w - dd * model.w_by_d * model.d_by_d


@kernel
def set_elapsed(models: Models, elapsed: float) -> None:
    """Work out each model's F and Q."""
    for m in range(0 if elapsed == models.elapsed else BANK_SIZE):
        if models.rows[m].swings:
            _set_swinging(models.rows[m], elapsed)
        else:
            _set_drifting(models.rows[m], elapsed)
    models.elapsed = elapsed


@kernel
def _restart(model: Model, one: Filter, freq: float, noise: float, drift: float, drift_noise: float) -> None:
    """Know only one line. A filter that expects no drift ignores a fitted one."""
    one.centre, one.wiggle, one.cd, one.dw, one.misses = freq, 0.0, 0.0, 0.0, 0
    one.ww = model.wiggle_sd**2
    one.cc, one.cw = noise + one.ww, -one.ww
    one.drift, one.dd = 0.0, model.first_drift_sd**2
    if drift_noise + model.drift_slack < np.inf:
        one.drift, one.dd = drift, drift_noise + model.drift_slack**2


@kernel
def _weigh(models: Models, bank: Bank) -> int:
    """weight ~ prior exp(score). Return the index of the greatest."""
    top, total, best = -np.inf, 0.0, 0
    for m in range(BANK_SIZE):
        top = max(top, bank[m].score)
    for m in range(BANK_SIZE):
        bank[m].weight = models.rows[m].prior * math.exp(bank[m].score - top)
        total += bank[m].weight
        best = m if bank[m].weight > bank[best].weight else best
    for m in range(BANK_SIZE):
        bank[m].weight /= total
    return best


@kernel
def start(models: Models, bank: Bank, freq: float, noise: float, drift: float, drift_noise: float) -> int:
    """Begin at a line, and return the best filter. The noises are variances; infinite if not fitted."""
    for m in range(BANK_SIZE):
        clear_row(bank[m])
        _restart(models.rows[m], bank[m], freq, noise, drift, drift_noise)
    return _weigh(models, bank)


@inlined
def variance(one: Filter) -> float:
    """Of the frequency that it predicts."""
    return one.cc + 2.0 * one.cw + one.ww


@kernel
def advance(models: Models, bank: Bank) -> None:
    """x <- F x and P <- F P F' + Q."""
    for m in range(BANK_SIZE):
        f, one = models.rows[m], bank[m]
        one.centre += f.c_by_d * one.drift
        one.drift, one.wiggle = (
            f.d_by_d * one.drift + f.d_by_w * one.wiggle,
            f.w_by_d * one.drift + f.w_by_w * one.wiggle,
        )
        cd, cw = one.cd + f.c_by_d * one.dd, one.cw + f.c_by_d * one.dw  # these six are of F P
        dd, dw = f.d_by_d * one.dd + f.d_by_w * one.dw, f.d_by_d * one.dw + f.d_by_w * one.ww
        wd, ww = f.w_by_d * one.dd + f.w_by_w * one.dw, f.w_by_d * one.dw + f.w_by_w * one.ww
        one.cc += f.c_by_d * (one.cd + cd) + f.noise_cc
        one.cd, one.cw = f.d_by_d * cd + f.d_by_w * cw + f.noise_cd, f.w_by_d * cd + f.w_by_w * cw
        one.dd, one.dw = (
            f.d_by_d * dd + f.d_by_w * dw + f.noise_dd,
            f.w_by_d * dd + f.w_by_w * dw + f.noise_dw,
        )
        one.ww = f.w_by_d * wd + f.w_by_w * ww + f.noise_ww


@kernel
def outlast(models: Models, bank: Bank, pause: float, best: int) -> int:
    """Rank last any filter that cannot coast through such a pause, and return the best."""
    for m in range(BANK_SIZE):
        if pause - models.elapsed <= models.rows[m].coasts_for < pause:
            for other in range(BANK_SIZE):
                bank[m].score = min(bank[m].score, bank[other].score)
            bank[m].score -= MISS_PRICE
            best = _weigh(models, bank)
    return best


@kernel
def likelihood(models: Models, bank: Bank, freq: float, noise: float, untried: float) -> float:
    """The density, per bin, of a line at `freq`: the sum of weight Normal(freq - c - w; variance + noise).

    `untried` is the chance that the source now does what it never has, when the priors stand for the weights.
    """
    total = 0.0
    for m in range(BANK_SIZE):
        one = bank[m]
        miss, spread = offset_between(models.window, freq, one.centre + one.wiggle), variance(one) + noise
        if miss * miss < _GATE * spread:
            weight = one.weight + untried * (models.rows[m].prior - one.weight)
            total += weight * math.exp(-0.5 * miss * miss / spread) / math.sqrt(spread)
    return total / _ROOT_TURN


@inlined
def _update(one: Filter, miss: float, spread: float, with_c: float, with_d: float, with_w: float) -> None:
    """x <- x + P h miss / spread and P <- P - P h h' P / spread, where P h = (with_c, with_d, with_w)."""
    to_c, to_d, to_w = with_c / spread, with_d / spread, with_w / spread
    one.centre += to_c * miss
    one.drift += to_d * miss
    one.wiggle += to_w * miss
    one.cc -= to_c * with_c
    one.cd -= to_c * with_d
    one.cw -= to_c * with_w
    one.dd -= to_d * with_d
    one.dw -= to_d * with_w
    one.ww -= to_w * with_w


@kernel
def correct(
    models: Models, bank: Bank, freq: float, noise: float, drift: float, drift_noise: float, scored: bool
) -> int:
    """Take in a line, and return the best filter.

    A line outside a filter's gate never changes its drift. The first is taken for an odd window, and a second
    for a step of the centre. After a third it is the drift that is wrong, and the filter starts again.
    """
    for m in range(BANK_SIZE):
        model, one = models.rows[m], bank[m]
        miss = offset_between(models.window, freq, one.centre + one.wiggle)
        spread = variance(one) + noise
        surprise = miss * miss / spread
        if scored:
            fit = max(-0.5 * (surprise + math.log(spread + TINY)), -MISS_PRICE)
            one.score = FORGETTING * one.score + fit
        if surprise < _GATE:
            one.misses = 0
            _update(one, miss, spread, one.cc + one.cw, one.cd + one.dw, one.cw + one.ww)
            miss, spread = drift - one.drift, one.dd + drift_noise + model.drift_slack**2
            if drift_noise + model.drift_slack < np.inf and miss * miss < _GATE * spread:
                _update(one, miss, spread, one.cd, one.dd, one.dw)
            continue
        one.misses += 1
        if one.misses > 2:
            _restart(model, one, freq, noise, drift, drift_noise)
        elif one.misses == 2:
            one.centre, one.wiggle = freq, 0.0
            one.cc, one.cw, one.cd, one.dw = noise + one.ww, -one.ww, 0.0, 0.0
    return _weigh(models, bank)
