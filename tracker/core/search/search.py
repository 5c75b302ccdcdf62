"""One window from start to finish: carry the last window's lines over, grow, prune, fit jointly, learn."""

import math

import numpy as np

from tracker.core.arithmetic import fill
from tracker.core.clusters.joint import AS_LINES, AS_NOISE, UNCHANGED, Joint, fit_jointly
from tracker.core.faint.follow import add_faint_lines, start_paths
from tracker.core.faint.tuning import FREE_STRENGTH
from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import deep_share, is_white
from tracker.core.noise.learning import learn
from tracker.core.noise.weights import survives_taper, taper, untaper
from tracker.core.search.budget import (
    close_account,
    fineness,
    has_work_left,
    leniency,
    open_account,
    refund,
    work_left,
)
from tracker.core.search.contest import hold_contests
from tracker.core.search.detector import Detector
from tracker.core.search.look import look
from tracker.core.search.peaks import add_peaks
from tracker.core.search.plain import add_plain_peaks, list_plain_peaks
from tracker.core.search.priors import carry_over, recall
from tracker.core.search.prune import drop_banned, drop_unprofitable, prune
from tracker.core.solver.edit import is_all_placed, lift, settle
from tracker.core.solver.model import make_steady, reset_fit
from tracker.core.tracks.association import match
from tracker.core.tuning import (
    BUSY_TOLERANCE,
    DOUBTED_FOR,
    GROWING_ROUNDS,
    HOPELESS,
    LEVEL_JUMP,
    NOISE_CELLS,
    NOISE_SHARE,
    OFF_ZERO,
    ON_NYQUIST,
    PRUNING_ROUNDS,
    RECALL,
    TAPER_DEPTH,
    TAPER_HOLD,
    TAPER_RELEASE,
    TAPER_SHARE,
    UNVEILING,
)


@kernel
def _needs_taper(detector: Detector) -> bool:
    fit = detector.fit
    depth = TAPER_DEPTH * (TAPER_RELEASE if fit.tapered else 1.0)
    return deep_share(detector.floor, depth) > TAPER_SHARE and (fit.tapered or survives_taper(fit))


@kernel
def _only_leaks_are_left(detector: Detector) -> bool:
    """Whether wide, loud noise calls for the taper. Without it, further lines would fit what that leaks."""
    fit, floor = detector.fit, detector.floor
    if fit.tapered or fit.rss < NOISE_SHARE * fit.window.energy or not _needs_taper(detector):
        return False
    return (1.0 - deep_share(floor, 1.0)) * floor.cells > NOISE_CELLS


@kernel
def _grow(detector: Detector) -> None:
    fit = detector.fit
    may_be_masked = detector.doubting or detector.floor.level > LEVEL_JUMP * detector.last_level
    if not detector.warm_start:
        match(detector.tracks, fit)
    for round_ in range(GROWING_ROUNDS):
        changed = hold_contests(detector)
        if changed:
            look(detector)
            match(detector.tracks, fit)
        dropped = drop_unprofitable(detector, HOPELESS)
        rss = fit.rss
        added = add_peaks(detector, may_be_masked)
        added |= add_plain_peaks(detector)
        goes_on = has_work_left(detector) or UNVEILING * fit.rss < rss
        last = not ((added or changed) and goes_on) or round_ == GROWING_ROUNDS - 1
        if last:
            added |= recall(detector)
        if added:
            match(detector.tracks, fit)
        if added or dropped:
            look(detector)
        if last or _only_leaks_are_left(detector):
            break


@kernel
def _cut_back(detector: Detector) -> None:
    fit = detector.fit
    for _ in range(PRUNING_ROUNDS):
        if not prune(detector):
            return
        look(detector)
        match(detector.tracks, fit)
        if not has_work_left(detector):
            break
    for _ in range(PRUNING_ROUNDS):
        drop_unprofitable(detector, np.inf)
        if is_all_placed(fit):
            return
        look(detector)  # a line that has lost its shape must not keep that shape's significance


@kernel
def _search(detector: Detector) -> None:
    fit = detector.fit
    fill(detector.tried_at, np.inf)
    detector.surveyed, began = False, fit.window.work
    look(detector)
    list_plain_peaks(detector)
    refund(detector, began, 1.0)  # no window can do without this
    credit = work_left(detector)
    _grow(detector)
    _cut_back(detector)
    if is_white(detector.floor):  # nor was it wasted, if only white noise is left
        detector.saved_work = credit + fit.window.work


@kernel
def _fit_jointly(detector: Detector, joint: Joint) -> None:
    fit, tapered = detector.fit, detector.fit.tapered
    outcome = fit_jointly(joint)
    if outcome != UNCHANGED and tapered and survives_taper(fit):
        taper(fit)
    if outcome == AS_LINES:  # they may have hidden others
        detector.doubting = True
        _search(detector)
    elif outcome == AS_NOISE:
        detector.surveyed = False
        look(detector)


@kernel
def _polish(detector: Detector) -> None:
    """Free the frequencies of faint lines that show in this window, and pin a real line on Nyquist."""
    fit, tracks = detector.fit, detector.tracks
    nyquist = 0.5 * fit.window.n
    for k in range(fit.count):
        line = fit.lines[k]
        if line.unconverged and line.slack > 0.0:
            line.slack = np.inf
        is_faint = line.on_path and (line.track < 0 or tracks.rows[line.track].strength < FREE_STRENGTH)
        if line.phase_degree == 0 and not (line.nuisance or is_faint) and line.energy > RECALL * line.floor:
            line.phase_degree, line.slack = 1, np.inf
        elif fit.window.real and nyquist - line.freq < min(
            OFF_ZERO, ON_NYQUIST + 2.0 * math.sqrt(line.freq_var * line.floor)
        ):
            lift(fit, k)
            make_steady(line)
            line.freq, line.phase_degree, line.amp = nyquist, 0, 0.0
    fit.window.work_limit = np.inf
    fit.tolerance = min(fit.tolerance, BUSY_TOLERANCE * leniency(detector))
    settle(fit)
    while drop_banned(fit):
        settle(fit)


@kernel
def detect(detector: Detector, joint: Joint, index: int, on_air: bool) -> None:
    """Leave the window's lines in `detector.fit`."""
    fit, floor, tracks = detector.fit, detector.floor, detector.tracks
    reset_fit(fit)
    detector.has_hann = False
    floor.least = fit.window.least_energy / detector.threshold
    probe_due = open_account(detector, index, on_air)
    fit.local_noise = True
    fit.tolerance = fineness(detector, floor.age < DOUBTED_FOR, tracks.count)
    due = not floor.flat and (floor.age < DOUBTED_FOR or probe_due)
    detector.doubting = detector.last_level == 0.0 or due
    floor.bands.sloped = detector.bands.sloped = detector.last_level == 0.0
    detector.taper_for -= tracks.elapsed
    if detector.taper_for > 0.0 and survives_taper(fit):
        taper(fit)
    carry_over(detector)
    _search(detector)
    if _needs_taper(detector):
        detector.taper_for = max(TAPER_HOLD, 2.0 * tracks.elapsed)
        if not fit.tapered:
            taper(fit)
            detector.doubting = True
            _search(detector)
            if not _needs_taper(detector):  # what seemed to be noise was lines
                untaper(fit)
                detector.taper_for, detector.surveyed = 0.0, False
                look(detector)
    _fit_jointly(detector, joint)
    tracks.rough = floor.surprised and not has_work_left(detector)
    began = fit.window.work
    add_faint_lines(detector, index)
    _polish(detector)
    refund(detector, began, 1.0)


@kernel
def remember(detector: Detector, index: int) -> None:
    """Learn from the finished window. This spends its floor: no line can be weighed afterwards."""
    floor, tracks = detector.floor, detector.tracks
    close_account(detector)
    learn(floor, tracks.novelty, index)
    start_paths(detector)
    detector.last_level = floor.level
