"""Fits each rung of the ladder to the samples, in white noise: the full ladder, and that of a short window.

The search's lines are one rung. Lower rungs come of removing its weakest lines and higher ones of adding the
residual's peaks.
"""

import math

import numpy as np

from tracker.core.arithmetic import fill
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import clear_row, copy_row
from tracker.core.noise.spectrum import strongest, transform
from tracker.core.paper.criteria import TONE_PARAMETERS
from tracker.core.paper.ladder import Ladder, in_band, is_term, rung_start, set_rung, sharpest_bend
from tracker.core.solver.edit import add, lift, remove, settle
from tracker.core.solver.extent import is_too_high, samples_on
from tracker.core.solver.model import (
    Fit,
    append,
    copy_fit,
    copy_weights,
    distance,
    is_full,
    is_steady,
    make_steady,
    reset_fit,
)
from tracker.core.tuning import (
    BEYOND_DOUBT,
    EXACT_RUNG,
    KNEE_CAUTION,
    MORE_RUNGS,
    NEARBY_FIRST,
    RIVAL_PEAK,
    ROUGH_RUNG,
    RUNG_STARTS,
    SHORT_RIVAL_PEAK,
    SHORT_WINDOW,
    SPLIT_OFFSET,
)


@kernel
def _terms(fit: Fit) -> int:
    count = 0
    for k in range(fit.count):
        count += not fit.lines[k].nuisance
    return count


@kernel
def _record(ladder: Ladder, fit: Fit) -> bool:
    """Make the fit its rung's, if it is the best so far."""
    q = _terms(fit)
    if q > ladder.max_order or not fit.rss < ladder.rss[q]:
        return False
    set_rung(ladder, q, fit.rss)
    kept, count = ladder.kept[rung_start(q) :], 0
    for k in range(fit.count):
        line = fit.lines[k]
        if not line.nuisance:
            copy_row(kept[count], line)
            count += 1
        elif line.phase_degree == 0:
            ladder.offsets[q] = line.amp.real
    return True


@kernel
def _is_plain(fit: Fit) -> bool:
    """Whether the fit is the paper's kind: steady lines, with weight on every sample that there is."""
    plain = not fit.tapered and not fit.blanked
    for k in range(fit.count):
        plain &= is_steady(fit.lines[k])
    return plain


@kernel
def _has_sure_shape(fit: Fit) -> bool:
    """Whether it has left out a click, or has a changing line that is too strong to be a pair in noise."""
    sure = fit.blanked > 0
    for k in range(fit.count):
        line = fit.lines[k]
        sure |= not is_steady(line) and line.energy > BEYOND_DOUBT * line.floor
    return sure


@kernel
def _adopt(ladder: Ladder, found: Fit) -> None:
    """Make the top rung from the search's lines. They become steady, unless their shapes are kept."""
    top, shaped = ladder.top, not ladder.full and _has_sure_shape(found)
    as_found = shaped or _is_plain(found)
    for fit in (top, ladder.other, ladder.origin, ladder.trial):
        fit.tolerance, fit.local_noise = EXACT_RUNG if ladder.full else ROUGH_RUNG, False
        if as_found:
            copy_weights(fit, found)
        else:
            reset_fit(fit)
    if as_found:
        copy_fit(top, found)
    top.count = found.count
    for k in range(top.count):
        line = top.lines[k]
        if not as_found:
            copy_row(line, found.lines[k])
            line.amp *= (
                0.0 if line.envelope_degree and line.segments else samples_on(top.window, line) / top.window.n
            )
            line.placed, line.slack = False, np.inf
        if not (shaped or line.nuisance) and not (is_steady(line) and line.phase_degree):
            make_steady(line)
            line.slack = np.inf
        line.nuisance |= not (in_band(ladder, line.freq) if ladder.full else is_term(ladder, top, line))
    settle(top)


@kernel
def _descend(ladder: Ladder) -> None:
    """Fit the rungs under the top one, leaving rung 0 in `other`."""
    fit = ladder.other
    copy_fit(fit, ladder.top)
    while True:
        _record(ladder, fit)
        weakest = -1
        for k in range(fit.count):
            line = fit.lines[k]
            if not line.nuisance and (weakest < 0 or line.energy < fit.lines[weakest].energy):
                weakest = k
        if weakest < 0:
            return
        remove(fit, weakest)
        settle(fit)


@kernel
def _step_up(ladder: Ladder, fit: Fit, starts: int) -> bool:
    """Add the line that explains most, trying the highest peaks and a line split in two. False if none."""
    window, origin = fit.window, ladder.origin
    if is_full(fit) or fit.rss <= window.least_energy:
        return False
    transform(ladder.spectrum, fit)
    freq, power = strongest(ladder.spectrum, ladder.band_centre, ladder.band_reach, np.inf)
    if power == 0.0:
        return False
    if starts > 1:
        copy_fit(origin, fit)
    highest = power
    add(fit, freq)
    settle(fit)
    for start in range(1, starts):
        trial = ladder.trial
        if start < starts - 1:
            freq, power = strongest(ladder.spectrum, ladder.band_centre, ladder.band_reach, power)
            if power < (SHORT_RIVAL_PEAK if window.n <= SHORT_WINDOW else RIVAL_PEAK) * highest:
                continue
            copy_fit(trial, origin)
            add(trial, freq)
        elif not _split(ladder, trial, fit.lines[fit.count - 1].freq):
            continue
        settle(trial)
        if trial.rss < fit.rss:
            copy_fit(fit, trial)
    return True


@kernel
def _split(ladder: Ladder, trial: Fit, near: float) -> bool:
    """Start from the strongest line near a frequency, or else of all, as two lines half a bin apart."""
    copy_fit(trial, ladder.origin)
    best, most = -1, 0.0
    for k in range(trial.count):
        line = trial.lines[k]
        claim = line.energy * (NEARBY_FIRST if distance(trial.window, line.freq, near) < 2.0 else 1.0)
        if not line.nuisance and claim > most:
            best, most = k, claim
    if best < 0:
        return False
    lift(trial, best)
    line = trial.lines[best]
    twin = trial.lines[append(trial, line.freq + SPLIT_OFFSET)]
    line.freq -= SPLIT_OFFSET
    twin.amp = line.amp = 0.5 * line.amp
    return True


@kernel
def _is_past_knee(ladder: Ladder, height: int) -> bool:
    """Whether it has bent far more than the last rung fell, or than one of mere noise would."""
    window = ladder.top.window
    dof = 0.5 * window.n if window.real else window.n
    by_noise = window.n * math.log1p((math.log(dof) + 1.0) / max(dof - 0.5 * TONE_PARAMETERS * height, 1.0))
    fall = ladder.values[height - 1] - ladder.values[height]
    return sharpest_bend(ladder, height) > KNEE_CAUTION * max(fall, by_noise)


@kernel
def needs_fitting(ladder: Ladder, found: Fit) -> bool:
    """Whether a short window's knee may turn on how lines and peaks interact: any is faint, or changes."""
    faintest = np.inf
    for k in range(found.count):
        line = found.lines[k]
        faintest = faintest if line.nuisance else min(faintest, line.energy / line.floor)
    return not (_is_plain(found) and BEYOND_DOUBT < faintest < np.inf)


@kernel
def _repeat_rung(ladder: Ladder, q: int) -> None:
    """When no better is found, a rung is the one below and a line of no amplitude."""
    set_rung(ladder, q, ladder.rss[q - 1])
    kept, below = ladder.kept[rung_start(q) :], ladder.kept[rung_start(q - 1) :]
    for k in range(q - 1):
        copy_row(kept[k], below[k])
    clear_row(kept[q - 1])
    ladder.offsets[q] = ladder.offsets[q - 1]


@kernel
def fit_rungs(ladder: Ladder, found: Fit) -> None:
    """Fill `values` up to `height`: `max_order` for the full ladder, and else just past the knee."""
    top = ladder.top
    top.window.work_limit = np.inf
    _adopt(ladder, found)
    fill(ladder.rss, np.inf)
    _descend(ladder)
    height = known = min(_terms(top), ladder.max_order)
    for _ in range(known):  # the best few lines need not be among the search's
        if not _step_up(ladder, ladder.other, RUNG_STARTS):
            break
        if _record(ladder, ladder.other) and _terms(ladder.other) == _terms(top):
            copy_fit(top, ladder.other)
    while height < ladder.max_order:
        is_surplus = height >= known + MORE_RUNGS
        if not ladder.full and height > known and (is_surplus or _is_past_knee(ladder, height)):
            break
        height += 1
        if not (_step_up(ladder, top, 1 if is_surplus else RUNG_STARTS) and _record(ladder, top)):
            _repeat_rung(ladder, height)
        elif height == known + 1 and not _is_plain(found):
            _descend(ladder)  # a changing line may have been two, either of which is the better rung below
    ladder.height = height
    for q in range(1, height + 1):
        if ladder.rss[q] > ladder.rss[q - 1]:
            _repeat_rung(ladder, q)


@kernel
def fitted_rung(ladder: Ladder, q: int) -> Fit:
    """Rung q's lines."""
    fit, kept = ladder.other, ladder.kept[rung_start(q) :]
    fit.count, fit.rss = q, ladder.rss[q]
    for k in range(q):
        copy_row(fit.lines[k], kept[k])
    return fit


@kernel
def limit_amplitudes(ladder: Ladder, fit: Fit) -> None:
    """Give lines that cancel at heights that the samples cannot hold the amplitudes that each has alone."""
    scratch, window = ladder.trial, fit.window
    reset_fit(scratch)
    for k in range(fit.count):
        line = fit.lines[k]
        if is_too_high(window, line):
            line.amp, line.unconverged = scratch.lines[add(scratch, line.freq)].amp, True
