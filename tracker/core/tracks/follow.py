"""In each window a track is predicted, paired with a line, and corrected; or it is begun, or dropped."""

import math

import numpy as np

from tracker.core.arithmetic import cis
from tracker.core.faint.recursion import ROWS
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import clear_row, copy_row
from tracker.core.solver.extent import centre_amp
from tracker.core.solver.model import Fit, Line, drift, offset_between
from tracker.core.tracks import tuning
from tracker.core.tracks.association import freq_noise, handicap, is_crossing, is_stray, level_of, match
from tracker.core.tracks.evidence import count_window, first_evidence, learn_shape, more_evidence
from tracker.core.tracks.grid import empty, put
from tracker.core.tracks.memory import Tracks
from tracker.core.tracks.motion import BANK_SIZE, advance, correct, outlast, set_elapsed, start, variance


@kernel
def drop(tracks: Tracks, index: int) -> None:
    tracks.count -= 1
    copy_row(tracks.rows[index], tracks.rows[tracks.count])
    for m in range(BANK_SIZE):
        copy_row(tracks.banks[index, m], tracks.banks[tracks.count, m])
    for row in range(ROWS if tracks.rows[index].on_path else 0):
        for i in range(tracks.paths.shape[1]):
            tracks.paths[ROWS * index + row, i] = tracks.paths[ROWS * tracks.count + row, i]


@kernel
def predict(tracks: Tracks, elapsed: float, hop: float) -> None:
    """Move every track on to the present window. Drop those that expire, and then `arrange` the rest."""
    tracks.elapsed, tracks.hop = elapsed, hop
    tracks.novelty = min(1.0, tuning.LOOKS_PER_LENGTH * elapsed)
    set_elapsed(tracks.models, elapsed)
    for index in range(tracks.count):
        track, bank = tracks.rows[index], tracks.banks[index]
        advance(tracks.models, bank)
        if not track.present:
            track.best = outlast(tracks.models, bank, track.absent + elapsed, track.best)
        best = bank[track.best]
        if track.present:  # a wiggle's last value is a better start for the solver than its mean
            travel = 0.5 * (track.drift + best.drift) * elapsed
            track.amp *= cis((track.freq + 0.5 * travel) * elapsed)
            track.freq += travel
        else:
            track.freq = best.centre + best.wiggle
        track.freq_var, track.drift, track.drift_var = variance(best), best.drift, best.dd
        track.age += elapsed
        track.absent += elapsed
        track.keyed -= elapsed
        track.fading -= elapsed
        track.untried = hop / (hop + track.on_for)  # Laplace's rule of succession
        track.handicap = handicap(tracks, track)


@kernel
def arrange(tracks: Tracks) -> None:
    empty(tracks.grid)
    for index in range(tracks.count):
        put(tracks.grid, tracks.rows[index].freq)


@kernel
def _drift_noise(line: Line) -> float:
    """The variance of a line's drift; infinite unless that was fitted to the whole window."""
    if line.phase_degree < 2 or line.segments:
        return np.inf
    return tuning.DRIFT_VARIANCE * line.freq_var * line.floor


@kernel
def _follow_filter(tracks: Tracks, index: int, best: int) -> None:
    track, one = tracks.rows[index], tracks.banks[index, best]
    track.best, track.freq = best, one.centre + one.wiggle
    track.freq_var, track.drift, track.drift_var = variance(one), one.drift, one.dd


@kernel
def _begin(tracks: Tracks, fit: Fit, line: Line) -> None:
    index = line.track = tracks.count
    track = tracks.rows[index]
    clear_row(track)
    track.id, track.level, track.level_var = tracks.next_id, level_of(line), tuning.FIRST_LEVEL_SD**2
    first_evidence(tracks, fit, track, line)
    noise = freq_noise(line)
    _follow_filter(
        tracks,
        index,
        start(tracks.models, tracks.banks[index], line.freq, noise, drift(line), _drift_noise(line)),
    )
    tracks.count += 1
    tracks.next_id += 1


@kernel
def _move(tracks: Tracks, line: Line) -> bool:
    """Correct a track by its line's frequency. True if that was about where it was expected."""
    track = tracks.rows[line.track]
    miss = offset_between(tracks.window, line.freq, track.freq)
    crossing = is_crossing(tracks, track)
    blur = tuning.CROSSING_SD**2 if crossing else 0.0
    drift_noise = np.inf if crossing else _drift_noise(line)
    bank, noise = tracks.banks[line.track], freq_noise(line) + blur
    best = correct(tracks.models, bank, line.freq, noise, drift(line), drift_noise, not crossing)
    _follow_filter(tracks, line.track, best)
    return miss * miss < tuning.ON_COURSE_BINS**2 + tuning.EXPECTED_SIGMAS**2 * (
        line.freq_var * line.floor + blur
    )


@kernel
def _continue(tracks: Tracks, line: Line) -> None:
    track = tracks.rows[line.track]
    is_news = line.phase_degree > 0 or line.on_path  # else it was pinned where the track expected it
    on_course = _move(tracks, line) if is_news else True
    more_evidence(tracks, track, line, on_course)
    change, pace = level_of(line) - track.level, min(tracks.hop, 1.0) / tuning.LEVEL_MEMORY
    change = math.copysign(min(abs(change), tuning.LEVEL_STEP), change)
    track.level += pace * change
    track.level_var += pace * (change * change - track.level_var)


@kernel
def update(tracks: Tracks, fit: Fit) -> None:
    """Tell the tracks of the window's lines, and start tracks for new ones."""
    match(tracks, fit)
    empty(tracks.line_grid)
    for k in range(fit.count):
        put(tracks.line_grid, fit.lines[k].freq)
    for k in range(fit.count):
        line = fit.lines[k]
        if line.nuisance:
            continue
        if line.track < 0:
            _begin(tracks, fit, line)
        else:
            _continue(tracks, line)
        track = tracks.rows[line.track]
        track.line, track.absent, track.amp = k, 0.0, centre_amp(tracks.window, line)
        track.on_for += tracks.hop
        learn_shape(tracks, fit, track, line)
        track.added, track.vouched = line.added, line.joint or (track.vouched and track.present)
        if line.family:
            track.family, track.harmonic = line.family, line.harmonic
            track.distinct |= line.bound
            if line.gathered and line.bound:  # the family has the evidence that no one member could gather
                track.evidence = max(track.evidence, tuning.CONFIRMED)
        if not track.distinct:  # a source that steps within a window gives a second line
            track.distinct = track.on_for >= tuning.STRAY_LIFE or not is_stray(
                tracks, track, tuning.STRAY_BINS
            )
    for index in range(tracks.count):
        track = tracks.rows[index]
        track.present = track.line >= 0
        count_window(tracks, fit, track)
        if (
            track.absent > tuning.LEAST_HOLD
            and not track.family
            and is_stray(tracks, track, tuning.SAME_PLACE)
        ):
            track.distinct = False  # or the two would share one source for ever
