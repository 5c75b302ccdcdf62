"""Fits all the lines of a band together. One by one, each would have the others for its noise, and fail.

The lines start from the band's poles or, in a short window, from peaks that are taken on trust. They stand if
their evidence beats both what the search has made of the band and a hump of noise.
"""

import numpy as np

from tracker.core.arithmetic import cis
from tracker.core.clusters.evidence import joint_cost
from tracker.core.clusters.hump import Hump, hump_gain, new_hump
from tracker.core.clusters.pencil import Pencil, find_poles, new_pencil
from tracker.core.clusters.schedule import (
    Schedule,
    due_block,
    new_schedule,
    note_fit,
)
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Complexes, State, clear_row
from tracker.core.noise.floor import is_white
from tracker.core.noise.spectrum import energy_near, strongest, transform
from tracker.core.search.bans import is_allowed
from tracker.core.search.budget import refund
from tracker.core.search.detector import Detector
from tracker.core.solver.edit import add, place_all, remove
from tracker.core.solver.model import (
    Fit,
    append,
    copy_fit,
    copy_weights,
    distance,
    fold,
    is_full,
    must_stop,
    new_fit,
    reset_fit,
)
from tracker.core.solver.newton import refine
from tracker.core.solver.waves import make_wave, project
from tracker.core.tuning import (
    BEYOND_DOUBT,
    FALLING_SHARE,
    HUMP_PRICE,
    JOINT_BINS,
    JOINT_DISCOUNT,
    JOINT_WORK,
    LEAN_JOINT_WORK,
    OFF_ZERO,
    PATIENCE,
    ROUGH_TOLERANCE,
    SHORT_WINDOW,
    STEEPEST_DECAY,
    VALLEY_CELLS,
    WHOLE_BINS,
)

UNCHANGED, AS_LINES, AS_NOISE = range(3)
_FLOOR_GUESS = 1e-3
"""The floor's share of a band, to start a hump from when no fit has shown it."""


class Joint(State):
    detector: Detector
    schedule: Schedule
    pencil: Pencil
    hump: Hump
    first: int
    centre: float
    bins: Complexes
    """The band's DFT, from bin `first`. Its lines are marked as `joint`."""
    found: Fit
    bare: Fit
    trial: Fit
    best: Fit
    """Its explanations, with no taper: the search's, that with no lines, the present one and the cheapest."""
    least_cost: float
    least_left: float
    left: float
    """The energy that the cheapest, and the last to be costed, leave in the band."""


def new_joint(detector: Detector) -> Joint:
    window = detector.fit.window
    bins = (window.n - 1) // 2 if window.real else window.n
    bins = bins if bins <= WHOLE_BINS else JOINT_BINS
    return Joint(
        detector=detector,
        schedule=new_schedule(len(detector.hann.noise)),
        pencil=new_pencil(bins),
        hump=new_hump(window, bins),
        bins=np.zeros(bins, complex),
        **{name: new_fit(window) for name in ("found", "bare", "trial", "best")},
    )


@kernel
def _is_inside(joint: Joint, freq: float) -> bool:
    return distance(joint.trial.window, freq, joint.centre) <= 0.5 * len(joint.bins) + 1.0


@kernel
def _enlist(fit: Fit) -> int:
    """Make the band's lines the solver's group. Return how many there are, which may be too many."""
    members, size = fit.window.members, 0
    for k in range(fit.count):
        if fit.lines[k].joint:
            members[min(size, len(members) - 1)], size = k, size + 1
    return size


@kernel
def _take_bins(joint: Joint, fit: Fit, centred: bool) -> None:
    """Fill `bins` from a residual. `centred` measures time from the middle, and alternates their signs."""
    window, probe = fit.window, joint.trial.lines[0]
    clear_row(probe)
    for k in range(len(joint.bins)):
        probe.freq = joint.first + k
        make_wave(window, probe, 0)
        project(fit, 0, 0, window.projections[0])
        joint.bins[k] = window.projections[0, 0] * cis(0.5 * k * (1.0 if centred else 1.0 + window.per_n))


@kernel
def _cost(joint: Joint, fit: Fit) -> float:
    spectrum = joint.detector.trial_spectrum
    transform(spectrum, fit)
    joint.left = energy_near(spectrum, joint.centre, 0.5 * len(joint.bins))
    return joint_cost(fit, _enlist(fit), float(len(joint.bins)), joint.left)


@kernel
def _cost_with_hump(joint: Joint, fit: Fit, bound: float) -> float:
    """The cost of a fit's lines with a hump in what they leave; or, if that is under `bound`, one that is."""
    cost = _cost(joint, fit) + HUMP_PRICE
    _take_bins(joint, fit, True)
    floor_share = joint.least_left / joint.left if joint.least_left else _FLOOR_GUESS
    return cost - hump_gain(joint.hump, joint.bins, min(floor_share, 0.5), cost - bound)


@kernel
def _offer(joint: Joint) -> float:
    """Refine the trial, keep it if it is the cheapest so far, and return its cost."""
    fit, size = joint.trial, _enlist(joint.trial)
    if size:  # the solver takes the mean of the whole residual for the noise
        fit.tolerance = ROUGH_TOLERANCE * min(joint.left * fit.window.n / (len(joint.bins) * fit.rss), 1.0)
        refine(fit, size)
    cost, allowed = _cost(joint, fit), True
    for member in range(size):
        allowed &= is_allowed(fit, fit.window.members[member])
    if allowed and cost < joint.least_cost:
        joint.least_cost, joint.least_left = cost, joint.left
        copy_fit(joint.best, fit)
    return cost


@kernel
def _has_room(joint: Joint) -> bool:
    most = min(len(joint.trial.window.members), len(joint.bins) // 3)
    return _enlist(joint.trial) < most and not is_full(joint.trial)


@kernel
def _add_peak(joint: Joint, damped: bool) -> bool:
    """Add a line at the highest peak of the trial's spectrum, as `_cost` left it."""
    fit = joint.trial
    freq, power = strongest(joint.detector.trial_spectrum, joint.centre, 0.5 * len(joint.bins), np.inf)
    if not (power > fit.window.least_energy and _has_room(joint)):
        return False
    line = fit.lines[add(fit, freq)]
    line.joint, line.envelope_degree = True, int(damped)
    return True


@kernel
def _drop_weakest(fit: Fit) -> bool:
    weakest = -1
    for k in range(fit.count):
        line = fit.lines[k]
        if line.joint and not line.nuisance and (weakest < 0 or line.energy < fit.lines[weakest].energy):
            weakest = k
    if weakest >= 0:
        remove(fit, weakest)
    return weakest >= 0


@kernel
def _walk(joint: Joint, damped: bool) -> None:
    """From the trial, add lines and then take them away, each while the cost keeps near its least."""
    least = _offer(joint)
    for adding in (True, False):
        cost = least
        while cost < least + PATIENCE * (1.0 if adding else 2.0) and not must_stop(joint.trial.window):
            if not (_add_peak(joint, damped) if adding else _drop_weakest(joint.trial)):
                break
            cost = _offer(joint)
            least = min(least, cost)


@kernel
def _start_from_peaks(joint: Joint) -> None:
    copy_fit(joint.trial, joint.found)
    _walk(joint, False)
    copy_fit(joint.trial, joint.bare)
    for _ in range(len(joint.bins) // 4):
        transform(joint.detector.trial_spectrum, joint.trial)
        _add_peak(joint, False)
    _walk(joint, False)


@kernel
def _start_from_poles(joint: Joint) -> None:
    """As modes if most of them fall, and as steady lines. A band that has waited is no ring-down."""
    fit, window, half = joint.trial, joint.trial.window, len(joint.bins) // 2
    _take_bins(joint, joint.bare, False)
    count = find_poles(joint.pencil, joint.bins, window.n, min(half // 2, len(window.members)))
    poles, level, falling = joint.pencil.poles[:count], 0, 0
    for pole in poles:
        level, falling = level + (abs(0.5 * window.n * pole.real) < 1.0), falling + (pole.real < 0.0)
    may_be_modes = joint.schedule.eager and falling > FALLING_SHARE * count
    may_be_steady = count > 0 and (joint.schedule.eager or 2 * level >= count)
    for damped in (True, False):
        if not (may_be_modes if damped else may_be_steady):
            continue
        copy_fit(fit, joint.bare)
        for pole in poles:
            freq, decay = (
                joint.first + half + pole.imag * window.n / (2.0 * np.pi),
                0.5 * window.n * pole.real,
            )
            is_mirror = window.real and not OFF_ZERO < freq < 0.5 * window.n
            if _is_inside(joint, freq) and abs(decay) < STEEPEST_DECAY and _has_room(joint) and not is_mirror:
                line = fit.lines[append(fit, freq)]
                line.joint, line.envelope_degree, line.terms[1] = True, int(damped), decay * damped
                fold(window, line)
        _walk(joint, damped)


@kernel
def _open(joint: Joint, centre: float) -> bool:
    """Choose the band, and make `found` and `bare`. False if it has too many lines to move together."""
    fit, found, count = joint.detector.fit, joint.found, len(joint.bins)
    window = fit.window
    joint.first = int(centre) - count // 2
    if window.real:
        joint.first = max(min(joint.first, (window.n + 1) // 2 - count), 1)
    joint.centre = joint.first + 0.5 * (count - 1)
    copy_fit(found, fit)
    copy_weights(found, fit)
    if fit.weighted:  # the start of a ring-down may have passed for a click
        reset_fit(found)
        found.count = fit.count
    for k in range(found.count):
        line = found.lines[k]
        line.joint, line.placed = _is_inside(joint, line.freq), not fit.weighted
    if _enlist(found) > len(window.members):
        return False
    place_all(found)
    for other in (joint.bare, joint.trial, joint.best):
        copy_weights(other, found)
    copy_fit(joint.bare, found)
    while _drop_weakest(joint.bare):
        pass
    return True


@kernel
def _is_in_doubt(joint: Joint) -> bool:
    """Whether the search's lines in the band are all faint enough to be the peaks of a hump."""
    doubt = joint.found.count > joint.bare.count and not is_white(joint.detector.floor)
    for k in range(joint.found.count):
        line = joint.found.lines[k]
        doubt &= not line.joint or line.nuisance or line.energy < BEYOND_DOUBT * line.clear_floor
    return doubt


@kernel
def _adopt(joint: Joint, source: Fit) -> None:
    detector, fit = joint.detector, joint.detector.fit
    copy_fit(fit, source)
    copy_weights(fit, source)
    for k in range(fit.count):
        line = fit.lines[k]
        line.subtracted, line.slack = False, np.inf
        if line.joint:
            line.floor = max(joint.least_left / len(joint.bins), detector.floor.least)


@kernel
def _choose(joint: Joint, by_poles: bool, by_peaks: bool) -> int:
    """Give the search the cheapest explanation of the open band, and return which that is."""
    found, bare = joint.found, joint.bare
    as_found = _cost(joint, found)
    wanted = as_found - (joint.detector.known_threshold - JOINT_DISCOUNT)
    joint.least_cost, joint.least_left = wanted, 0.0
    if by_peaks:
        _start_from_peaks(joint)
    if by_poles:
        _start_from_poles(joint)
    least = joint.least_cost
    is_best = least < wanted and least < _cost_with_hump(joint, bare, least)
    if is_best and (found.count == bare.count or least < _cost_with_hump(joint, found, least)):
        _adopt(joint, joint.best)
        return AS_LINES
    if joint.schedule.eager and _is_in_doubt(joint):
        as_noise = _cost_with_hump(joint, bare, -np.inf)
        if as_noise < as_found and as_noise < _cost_with_hump(joint, found, as_noise):
            _adopt(joint, bare)
            return AS_NOISE
    return UNCHANGED


@kernel
def fit_jointly(joint: Joint) -> int:
    """Give a joint fit to a band that is due for one. It may leave the search's fit without its weights."""
    detector, schedule, window, count = joint.detector, joint.schedule, joint.trial.window, len(joint.bins)
    block, began = due_block(schedule, detector), window.work
    # In a short window, lines that fill the band leave no valley to stand over.
    is_short = schedule.eager and count + 1 >= (window.n // 2 if window.real else window.n)
    by_poles, by_peaks = block >= 0 or (is_short and detector.uneven), is_short and count <= SHORT_WINDOW
    outcome = UNCHANGED
    if (by_poles or by_peaks) and _open(joint, VALLEY_CELLS * (block + 0.5) / detector.floor.per_bin):
        window.work_limit = np.inf
        window.work_stop = began + (JOINT_WORK if schedule.eager else LEAN_JOINT_WORK)
        outcome, window.work_stop = _choose(joint, by_poles, by_peaks), np.inf
    if block >= 0:
        note_fit(schedule, block, count // (3 * VALLEY_CELLS))
    if schedule.eager and outcome != AS_LINES:
        schedule.saved_work -= window.work - began
    refund(detector, began, 1.0)
    return outcome
