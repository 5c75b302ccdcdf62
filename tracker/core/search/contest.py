"""The moves that change a line's kind, split it or merge its cluster. The cheapest explanation is kept."""

import math

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import degrees_taken
from tracker.core.noise.spectrum import Spectrum, energy_near, strongest, transform
from tracker.core.search.budget import contest_work, has_work_left, refund
from tracker.core.search.cost import cost, focus, gate_price, term_energy, term_price
from tracker.core.search.detector import Detector, refresh, usual_noise
from tracker.core.search.keying import key
from tracker.core.search.priors import expects_fading, is_as_expected
from tracker.core.solver.edit import add, lift, note_all, remove, settle
from tracker.core.solver.extent import is_on, samples_on
from tracker.core.solver.gate import fit_onset, start_at
from tracker.core.solver.gram import decay_width, half_width
from tracker.core.solver.lone import is_lone
from tracker.core.solver.model import (
    MAX_DEGREE,
    Line,
    copy_fit,
    distance,
    drift,
    is_confined,
    is_full,
    is_steady,
    must_stop,
    nearest_line,
    set_degrees,
)
from tracker.core.solver.newton import near_noise
from tracker.core.tuning import (
    ASIDE,
    CLUSTER_BINS,
    COSTED_BINS,
    FEWEST_CELLS,
    NEAR_BINS,
    REFUND,
    ROUGH_TOLERANCE,
    SOME_KEYING,
    STEEPEST_DECAY,
    TRUE_KEYING,
)

_GATE, _RING, _BEND, _SPLIT = range(4)


@kernel
def _is_aside(line: Line) -> bool:
    """Whether it is far from the window's centre, where a drift would give it a frequency it never had."""
    return line.centre**2 > ASIDE**2 * line.spread


@kernel
def _best_degree(line: Line, envelope: bool, noise: float) -> int:
    best = 0 if envelope else min(line.phase_degree, 1)
    profit = most = 0.0
    if _is_aside(line) and not envelope:
        return best
    for degree in range(best + 1, (line.envelope_degree if envelope else line.phase_degree) + 1):
        profit += term_energy(line, degree, envelope) / noise
        profit -= term_price(line, degree, envelope, noise)
        if profit > most:
            best, most = degree, profit
    return best


@kernel
def trim(detector: Detector, k: int, noise: float) -> bool:
    """Take from a line the top terms of its shape, and a gate, that do not earn their price."""
    fit = detector.fit
    line = fit.lines[k]
    if is_steady(line):
        return False
    phase, envelope = _best_degree(line, False, noise), _best_degree(line, True, noise)
    idle_gate = line.segments > 0 and line.gate_gain < gate_price(fit, line, noise) * noise
    if phase == line.phase_degree and envelope == line.envelope_degree and not idle_gate:
        return False
    _reshape(detector, k, phase, envelope, not idle_gate)
    detector.surveyed = False
    return True


@kernel
def _reshape(detector: Detector, k: int, phase: int, envelope: int, keep_gate: bool) -> None:
    line = detector.fit.lines[k]
    lift(detector.fit, k)
    set_degrees(line, phase, envelope)
    line.segments *= keep_gate


@kernel
def _leftover(spectrum: Spectrum, line: Line) -> float:
    """The residual's energy in a line's lobe."""
    return energy_near(spectrum, line.freq, CLUSTER_BINS + half_width(line))


@kernel
def _is_unexplained(detector: Detector, spectrum: Spectrum, line: Line, noise: float) -> bool:
    """Whether a line leaves more in its lobe than noise would."""
    room = 2.0 * (CLUSTER_BINS + half_width(line)) - degrees_taken(line)
    return _leftover(spectrum, line) > noise * (max(room, 0.0) + detector.known_threshold - 1.0)


@kernel
def _is_rival(detector: Detector, host: Line, line: Line) -> bool:
    """Whether a line may be only a part of how a stronger one changes."""
    reach = CLUSTER_BINS + half_width(host) + half_width(line)
    return (
        line.energy < host.energy
        and distance(detector.fit.window, line.freq, host.freq) < reach
        and not (line.nuisance or line.joint)
        and not (is_as_expected(detector, line) and is_as_expected(detector, host))
    )


@kernel
def _count_rivals(detector: Detector, host: Line) -> int:
    fit, count, reach = detector.fit, 0, CLUSTER_BINS + half_width(host)
    for k in range(fit.count):
        line = fit.lines[k]
        if not is_steady(line) or distance(fit.window, line.freq, host.freq) < reach:
            count += _is_rival(detector, host, line)
    return count


@kernel
def _offer(detector: Detector) -> bool:
    """The acceptance test: keep the present fit as the best if it costs less."""
    fit = detector.fit
    if math.isnan(detector.least_cost):
        refresh(detector, detector.best)
        detector.least_cost = cost(detector, detector.best, detector.spectrum) - 0.5
    transform(detector.trial_spectrum, fit)
    total = cost(detector, fit, detector.trial_spectrum)
    if not total < detector.least_cost:
        return False
    detector.least_cost, detector.improved = total, True
    copy_fit(detector.best, fit)
    return True


@kernel
def _gate(detector: Detector, host: int, noise: float, least_share: float) -> bool:
    """Offer the host as keyed, if a gate explains that share of its changes."""
    return key(detector, host, noise, least_share) and _offer(detector)


@kernel
def _seek_onset(detector: Detector, host: int) -> None:
    for _ in range(2):
        moved = fit_onset(detector.fit, host)
        settle(detector.fit)
        if not moved:
            return


@kernel
def _ring(detector: Detector, host: int) -> bool:
    """Offer a host whose gate has one pulse as a mode that is struck where the pulse begins."""
    fit, line = detector.fit, detector.fit.lines[host]
    pulses = onset = 0
    for i in range(line.segments):
        if is_on(line, i) and not (i and is_on(line, i - 1)):
            pulses, onset = pulses + 1, line.edge[i]
    if pulses != 1 or is_on(line, line.segments - 1):
        return False
    decay = min(0.5 * fit.window.n / samples_on(fit.window, line), 0.5 * STEEPEST_DECAY)
    _reshape(detector, host, 1, 1, False)
    line.terms[1], line.amp = -decay, 0.0
    start_at(fit.window, line, onset, np.inf)
    settle(fit)
    _seek_onset(detector, host)
    return _offer(detector)


@kernel
def _bend(detector: Detector, host: int, noise: float) -> bool:
    """Offer the host with a free shape, drift and decay first, less the terms that it does not need."""
    fit, line = detector.fit, detector.fit.lines[host]
    for stage in range(2):
        if stage and (is_confined(line) or fit.window.n < FEWEST_CELLS):
            break
        phase = max(line.phase_degree, MAX_DEGREE if stage else 1 if _is_aside(line) else 2)
        envelope = max(line.envelope_degree, MAX_DEGREE if stage else 1)
        if phase > line.phase_degree or envelope > line.envelope_degree:
            set_degrees(line, phase, envelope)
            line.slack = np.inf
            settle(fit)
    if line.terms[1].real < 0.0 and (
        line.segments == 2 and line.level[0] == 0.0 if line.segments else is_confined(line)
    ):
        _seek_onset(detector, host)
    if trim(detector, host, near_noise(fit, noise)):
        settle(fit)
    return _offer(detector)


@kernel
def _split(detector: Detector, host: int, noise: float, most: int) -> bool:
    """Offer the host with one more line beside it, then two, ...: a cluster may pay only when it is whole."""
    fit, spectrum, accepted = detector.fit, detector.trial_spectrum, False
    centre, reach = fit.lines[host].freq, NEAR_BINS + 2.0 * half_width(fit.lines[host])
    transform(spectrum, fit)
    for added in range(most):
        freq, power = strongest(spectrum, centre, reach, np.inf)
        if is_full(fit) or power < (detector.known_threshold if added else 2.0) * min(
            noise, fit.rss / fit.window.n
        ):
            break
        k = add(fit, freq)
        fit.lines[k].floor = noise
        if decay_width(fit.lines[host]) > 1.0:
            _reshape(detector, k, 1, 1, False)
            start_at(
                fit.window, fit.lines[k], fit.lines[host].edge[1] if fit.lines[host].segments else 0, np.inf
            )
            fit.lines[k].terms[1], fit.lines[k].amp = fit.lines[host].terms[1].real, 0.0
        settle(fit)
        accepted |= _offer(detector)
        if must_stop(fit.window):
            break
    return accepted


@kernel
def _merge(detector: Detector, host: int) -> int:
    """Start afresh from the host alone, with only such shape as makes it wide. Return its new index."""
    fit = detector.fit
    for k in range(fit.count):
        fit.lines[k].dissolved = _is_rival(detector, fit.lines[host], fit.lines[k])
    for k in range(fit.count - 1, -1, -1):
        if fit.lines[k].dissolved:
            host = k if host == fit.count - 1 else host
            remove(fit, k)
    line = fit.lines[host]
    rings = decay_width(line) > 1.0
    _reshape(detector, host, 1 + (abs(drift(line)) > 1.0), int(rings), rings)
    settle(fit)
    return host


@kernel
def _open(detector: Detector, host: int, noise: float) -> None:
    fit, line = detector.fit, detector.fit.lines[host]
    focus(detector, line.freq, COSTED_BINS + 2.0 * NEAR_BINS * half_width(line))
    copy_fit(detector.best, fit)
    detector.least_cost, detector.improved = np.nan, False
    fit.window.work_stop = fit.window.work + contest_work(detector)
    fit.far_rss = fit.rss - energy_near(detector.spectrum, line.freq, NEAR_BINS + 2.0 * decay_width(line))
    detector.best.tolerance, fit.tolerance, line.floor = fit.tolerance, ROUGH_TOLERANCE, noise


@kernel
def _close(detector: Detector) -> bool:
    fit = detector.fit
    copy_fit(fit, detector.best)
    fit.far_rss, fit.tolerance, fit.window.work_stop = np.inf, detector.best.tolerance, np.inf
    detector.stale |= detector.improved
    detector.surveyed &= not detector.improved
    return detector.improved


@kernel
def try_keying(detector: Detector, host: int) -> bool:
    """Gate a new line if it is plainly keyed, before its sidebands are taken for lines."""
    noise = detector.fit.lines[host].floor
    _open(detector, host, noise)
    detector.fit.far_rss = np.inf
    if _gate(detector, host, noise, TRUE_KEYING):
        _ring(detector, host)
    return _close(detector)


@kernel
def _contest(detector: Detector, host: int) -> bool:
    """Try every move on a line as it is, and on its cluster merged into one. True if any is cheaper."""
    fit, line = detector.fit, detector.fit.lines[host]
    noise, rivals = usual_noise(detector, line.freq, line.clear_floor), _count_rivals(detector, line)
    line.contested_at = _leftover(detector.spectrum, line) + noise
    bare = rivals == 0 and is_steady(line)
    unexplained = bare or _is_unexplained(detector, detector.spectrum, line, noise)
    _open(detector, host, noise)
    for merged in range(0 if unexplained else 1, 1 if bare else 2):
        if merged:
            if unexplained:
                copy_fit(fit, detector.start)
            host = _merge(detector, host)
        else:
            copy_fit(detector.start, fit)
        copy_fit(detector.origin, fit)
        line = fit.lines[host]
        for move in range(_SPLIT + 1):
            if move > _RING:  # which goes on from the gate
                copy_fit(fit, detector.origin)
            if move == _GATE:
                won = _gate(detector, host, noise, SOME_KEYING)
            elif move == _RING:
                won = _ring(detector, host)
            elif move == _BEND:
                won = _bend(detector, host, noise)
            else:
                won = _split(detector, host, noise, min(rivals, 2) + 2 if merged else 1 + bare * 2)
            # No move could undercut a gate or a drift that leaves nothing.
            plain = move != _SPLIT and line.envelope_degree == 0 and line.phase_degree <= 2
            final = won and plain and line.track >= 0 and (merged or not rivals)
            final = final and not _is_unexplained(detector, detector.trial_spectrum, line, noise)
            if final or must_stop(fit.window):
                return _close(detector)
    return _close(detector)


@kernel
def _is_due(detector: Detector, line: Line, lone: bool) -> bool:
    """Whether another explanation of a line might cost less, and none has been sought in this noise."""
    if line.nuisance or line.joint:
        return False
    noise = usual_noise(detector, line.freq, line.clear_floor)
    if line.contested_at and 2.0 * (_leftover(detector.spectrum, line) + noise) > line.contested_at:
        return False
    if detector.floor.cells <= FEWEST_CELLS and not (line.contested_at or is_as_expected(detector, line)):
        return line.significance > 0.5 * detector.threshold  # what it leaves lifts the one level
    if line.energy < detector.threshold * noise:
        return False
    fades = line.envelope_degree > (line.track >= 0) and not expects_fading(detector, line)
    return (
        fades
        or _is_unexplained(detector, detector.spectrum, line, noise)
        or (not lone and _count_rivals(detector, line) > 0)
    )


@kernel
def hold_contests(detector: Detector) -> bool:
    """Contest the lines that are due, strongest first, while work lasts. True on any change."""
    fit, changed = detector.fit, False
    if not has_work_left(detector):
        return False
    note_all(fit)
    for k in range(fit.count):
        line = fit.lines[k]
        line.judged = not _is_due(detector, line, is_lone(fit, line.freq, CLUSTER_BINS + half_width(line)))
    while has_work_left(detector):
        host = -1
        for k in range(fit.count):
            if not fit.lines[k].judged and (host < 0 or fit.lines[k].energy > fit.lines[host].energy):
                host = k
        if host < 0:
            break
        refresh(detector, fit)
        centre, reach = fit.lines[host].freq, CLUSTER_BINS + half_width(fit.lines[host])
        fit.lines[host].judged = True
        if _is_due(detector, fit.lines[host], False):
            began, noise = fit.window.work, usual_noise(detector, centre, fit.lines[host].clear_floor)
            changed |= _contest(detector, host)
            refresh(detector, fit)
            heir = fit.lines[nearest_line(fit, centre)[0]]
            if not _is_unexplained(detector, detector.spectrum, heir, noise):
                refund(detector, began, REFUND)  # the budget is there to limit fruitless work
            for k in range(fit.count):
                line = fit.lines[k]
                if distance(fit.window, line.freq, centre) < reach or not line.significance:
                    line.judged = True
    return changed
