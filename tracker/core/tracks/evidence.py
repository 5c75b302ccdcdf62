"""What a track's past says: that it is real, that it is still there, and what shape to expect of its line."""

import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.faint.tuning import FAINTEST
from tracker.core.jit.compile import kernel
from tracker.core.solver.model import Fit, Line, distance
from tracker.core.tracks import tuning
from tracker.core.tracks.grid import END, cells_near, first_in
from tracker.core.tracks.memory import Track, Tracks
from tracker.core.tuning import SPLIT_BINS, TINY

_BEND_ENERGY = 1 / 45
"""The share of a line's energy in a bend b of its envelope is b^2 times this: the variance of u^2 / 2."""


@kernel
def is_confirmed(track: Track) -> bool:
    return track.evidence >= tuning.CONFIRMED


@kernel
def is_known(track: Track) -> bool:
    """Whether it is more than a chance peak of the noise."""
    return is_confirmed(track) or track.gathered or track.on_path


@kernel
def comes_later(track: Track) -> bool:
    """Whether its family or its path gives it a line after the search, and for far less work."""
    return track.added or track.on_path


@kernel
def is_weak(track: Track) -> bool:
    return track.strength < tuning.WEAK


@kernel
def is_intermittent(track: Track) -> bool:
    return track.returns >= 2 and track.credit > 0.0


@kernel
def is_awaited(track: Track) -> bool:
    """Whether to look for it at its own frequency. Not for all of a long hold, or noise would renew that."""
    return is_known(track) and track.absent <= (
        tuning.KEYED_WAIT if is_intermittent(track) else tuning.LEAST_HOLD
    )


@kernel
def is_established(track: Track) -> bool:
    """Whether it has kept its level and frequency for longer than narrow-band noise would."""
    return track.steady_for >= tuning.ESTABLISHED


@kernel
def is_crowded_out(tracks: Tracks, track: Track) -> bool:
    """Whether an absent track must go early, to keep room for a whole window of new lines."""
    return tracks.count + len(tracks.window.gap) > len(tracks.rows) and not track.present


@kernel
def has_expired(tracks: Tracks, track: Track) -> bool:
    """Whether its pause is longer than the time that it has been on, or than the user allows."""
    if track.on_path and math.isnan(tracks.hold):
        return False
    if not (is_known(track) and track.distinct):
        hold = 1.0
    elif not math.isnan(tracks.hold):
        hold = tracks.hold + tracks.hop
    elif is_awaited(track):
        return False
    else:
        hold = tuning.MOST_HOLD if track.family else min(track.on_for, tuning.MOST_HOLD)
    return track.absent > max(hold, tracks.hop) + 0.5 / tracks.window.n


@kernel
def presence(strength: float, seen: float) -> float:
    """The log likelihood ratio of a line of strength s to nothing: ln I0(2 sqrt(s seen)) - s (Rice)."""
    z = 2.0 * math.sqrt(strength * seen)
    log_bessel = (0.5 * z) ** 2 if z < 1.0 else z - 0.5 * math.log(2.0 * np.pi * z) + 0.125 / z
    return log_bessel - strength


@kernel
def doubt_after(tracks: Tracks, track: Track, seen: float) -> float:
    """The track's doubt once a window has shown `seen` times the floor: a CUSUM for its end."""
    return max(0.0, track.doubt - tracks.novelty * presence(track.strength, seen))


@kernel
def _is_convex(line: Line) -> bool:
    """Whether the envelope plainly bends upwards, which that of two beating lines of like size never does."""
    bend = line.terms[1].real ** 2 + 2.0 * line.terms[2].real
    return bend > 0.0 and line.energy * bend * bend * _BEND_ENERGY > tuning.PLAIN_BEND * line.floor


@kernel
def _has_twin(tracks: Tracks, fit: Fit, line: Line, reach: float) -> bool:
    count = 0
    low, high = cells_near(tracks.line_grid, line.freq, reach)
    for cell in range(low, high):
        k = first_in(tracks.line_grid, cell)
        while k != END:
            count += distance(fit.window, fit.lines[k].freq, line.freq) < reach and not fit.lines[k].nuisance
            k = tracks.line_grid.after[k]
    return count > 1


@kernel
def _proof(tracks: Tracks, fit: Fit, track: Track, line: Line) -> float:
    """The window's evidence for a track. A line split in two by chance makes both halves look significant."""
    if not is_confirmed(track) and _has_twin(tracks, fit, line, SPLIT_BINS):
        return min(line.significance, tuning.TWIN_PROOF)
    return line.significance


@kernel
def first_evidence(tracks: Tracks, fit: Fit, track: Track, line: Line) -> None:
    track.size, track.gathered = math.sqrt(norm(line.amp)), line.gathered
    track.strength = tuning.GATHERED_STRENGTH if line.gathered else line.energy / line.floor
    track.evidence = 0.0 if line.gathered else _proof(tracks, fit, track, line)
    if tracks.rough:  # one window whose search was cut short confirms nothing
        track.evidence = min(track.evidence, tuning.CONFIRMED - 1.0)


@kernel
def _learn_strength(tracks: Tracks, track: Track, line: Line) -> None:
    seen = line.energy / line.floor
    is_faint = track.present and line.significance < tuning.WEAK and not line.gathered
    track.doubt = doubt_after(tracks, track, seen) if is_faint else 0.0
    if line.gathered:
        track.gathered, track.strength = True, min(track.strength, tuning.GATHERED_STRENGTH)
    if seen > tuning.NEVER_WEAK:
        track.strength = max(track.strength, tuning.STRONG_SHARE * seen)
    memory = min(1.0 + track.age + track.lead, tuning.WEAK_MEMORY) if is_weak(track) else 2.0
    track.strength += min(tracks.elapsed, 1.0) / memory * (seen - 1.0 - track.strength)
    track.strength = max(track.strength, FAINTEST if track.on_path else tuning.LEAST_STRENGTH)


@kernel
def more_evidence(tracks: Tracks, track: Track, line: Line, on_course: bool) -> None:
    """Take in a further line, before the track is marked as present."""
    elapsed, size = tracks.elapsed, math.sqrt(norm(line.amp)) + TINY
    allowed = tuning.STEADY_SHARE + tuning.STEADY_SIGMAS / math.sqrt(line.energy / line.floor + 1.0)
    if on_course and abs(track.size / size - 1.0) < allowed and line.segments == 0:
        track.steady_for = min(track.steady_for + min(elapsed, 1.0), tuning.MOST_STEADY)
    else:
        track.steady_for *= 0.5
    track.size += min(elapsed, tuning.SIZE_PACE) * (size - track.size)
    track.returns += track.absent - elapsed > tuning.AWAY and is_known(track)
    _learn_strength(tracks, track, line)


@kernel
def learn_shape(tracks: Tracks, fit: Fit, track: Track, line: Line) -> None:
    """Note the terms that its line needed, and whether it is keyed or fading."""
    if line.segments:
        track.keyed, track.convex_for = tuning.LEAST_HOLD, 0.0
        track.phase_degree, track.envelope_degree = 1, 0
        return
    track.phase_degree, track.envelope_degree = max(line.phase_degree, 1), line.envelope_degree
    track.decay, convex = line.terms[1].real, _is_convex(line)
    change = min(tracks.elapsed, 1.0) * (1.0 if convex else -tuning.CONVEX_DRAIN)
    track.convex_for = max(track.convex_for + change, 0.0)
    lasts = track.convex_for > tuning.ONSET_LENGTH or track.age < tuning.YOUNG or track.fading > 0.0
    if track.fading > 0.0 and line.envelope_degree == 0 and _has_twin(tracks, fit, line, tuning.BEAT_BINS):
        track.fading = 0.0
    elif convex and lasts:
        track.fading, track.convex_for = tuning.FADE_MEMORY, min(track.convex_for, 2.0)


@kernel
def count_window(tracks: Tracks, fit: Fit, track: Track) -> None:
    """Wald's sum. Windows without a line count too, or the lucky ones would keep a track of noise alive."""
    shown = _proof(tracks, fit, track, fit.lines[track.line]) if track.present else 1.0
    gain = tuning.EVIDENCE_SHARE * min(tracks.elapsed, 1.0) * (shown - tuning.DRAIN)
    track.credit = min(max(track.credit + gain, tuning.LEAST_CREDIT), tuning.CONFIRMED)
    if track.age > 0.0 and not is_confirmed(track):
        track.evidence = max(0.0, track.evidence + gain)
