"""Pairs a window's lines with tracks, the likeliest pairs first, and tells which tracks are neighbours."""

import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Fit, Line, distance, freq_variance
from tracker.core.tracks import tuning
from tracker.core.tracks.evidence import is_awaited, is_confirmed
from tracker.core.tracks.grid import END, cells_near, first_in
from tracker.core.tracks.memory import Track, Tracks
from tracker.core.tracks.motion import likelihood
from tracker.core.tuning import TINY


@kernel
def freq_noise(line: Line) -> float:
    """The variance of a line's frequency: the noise's part, and a share of the width of a shaped line."""
    bound = freq_variance(line)
    return (bound if 0.0 <= bound < 1.0 else 1.0) + (tuning.WIDTH_SHARE * half_width(line)) ** 2


@kernel
def level_of(line: Line) -> float:
    """ln of its r.m.s. amplitude."""
    return 0.5 * math.log(norm(line.amp) * (line.mass if line.envelope_degree else 1.0) + TINY)


@kernel
def _mismatch(tracks: Tracks, index: int, line: Line, noise: float) -> float:
    """-ln of the odds that a line is the track's, and not new. Infinite if it is more likely new."""
    track = tracks.rows[index]
    if line.bound and track.family == line.family:  # it is another member's
        return np.inf
    density = likelihood(tracks.models, tracks.banks[index], line.freq, noise, track.untried)
    density /= min(max(track.absent / tracks.hop, 1.0), tuning.RETURN_ODDS)
    if not density > tuning.NEW_DENSITY:
        return np.inf
    unlike = 0.5 * (level_of(line) - track.level) ** 2 / (track.level_var + tuning.LEAST_LEVEL_SD**2)
    cost = math.log(tuning.NEW_DENSITY / density) + min(unlike, tuning.LEVEL_PRICE)
    return cost + track.handicap if cost < 0.0 else np.inf


@kernel
def handicap(tracks: Tracks, track: Track) -> float:
    """Of tracks that suit a line alike, the one seen last and longest should have it."""
    youth = tuning.YOUTH_PRICE / (1.0 + track.on_for) + (
        0.0 if is_confirmed(track) and track.distinct else tuning.CHANCE_PRICE
    )
    return (
        youth if track.present else youth + math.log(max(track.absent / tracks.hop / tuning.RETURN_ODDS, 1.0))
    )


@kernel
def _best_track(tracks: Tracks, line: Line) -> tuple[int, float]:
    """The track that suits a line best, of those that no other line suits better."""
    best, least, noise = -1, np.inf, freq_noise(line)
    reach = tuning.REACH_BINS + half_width(line)
    low, high = cells_near(tracks.grid, line.freq, reach)
    for cell in range(low, high):
        index = first_in(tracks.grid, cell)
        while index != END:
            if distance(tracks.window, tracks.rows[index].freq, line.freq) < reach:
                cost = _mismatch(tracks, index, line, noise)
                if cost < min(least, tracks.rows[index].cost):
                    best, least = index, cost
            index = tracks.grid.after[index]
    return best, least


@kernel
def match(tracks: Tracks, fit: Fit) -> None:
    """Set `line.track` and `track.line`; -1 for those left over. This is Gale and Shapley's matching."""
    for index in range(tracks.count):
        tracks.rows[index].line, tracks.rows[index].cost = -1, np.inf
    for k in range(fit.count):  # a family or a path names a line's track, however far it has moved
        line = fit.lines[k]
        if (line.bound or line.on_path) and line.track >= 0 and tracks.rows[line.track].line < 0:
            tracks.rows[line.track].line, tracks.rows[line.track].cost = k, -np.inf
    for first in range(fit.count):
        line = fit.lines[first]
        is_named = (line.bound or line.on_path) and line.track >= 0 and tracks.rows[line.track].line == first
        k = -1 if line.nuisance or is_named else first
        while k >= 0:  # a line that loses its track looks for another
            line = fit.lines[k]
            line.track, cost = _best_track(tracks, line)
            if line.track < 0:
                break
            track = tracks.rows[line.track]
            k, track.line, track.cost = track.line, k, cost


@kernel
def _passes(tracks: Tracks, track: Track, rival: Track) -> bool:
    closing = abs(track.drift - rival.drift)
    doubt = tuning.GATE_SIGMAS**2 * (track.drift_var + rival.drift_var)
    return (
        closing * closing > tuning.SLOWEST_CROSSING**2 + doubt
        and distance(tracks.window, track.freq, rival.freq) < 1.0 + 0.5 * closing
        and is_confirmed(rival)
        and min(track.age, rival.age) > tuning.ESTABLISHED
    )


@kernel
def is_crossing(tracks: Tracks, track: Track) -> bool:
    """Whether the track is passing another, when the two may be fitted as one, or as one that bends."""
    low, high = cells_near(tracks.grid, track.freq, tuning.CROSSING_BINS)
    for cell in range(low, high):
        other = first_in(tracks.grid, cell)
        while other != END:
            if _passes(tracks, track, tracks.rows[other]):
                return True
            other = tracks.grid.after[other]
    return False


@kernel
def is_stray(tracks: Tracks, track: Track, reach: float) -> bool:
    """Whether an older track within `reach` could own its lines. Not if those are stronger by a neper."""
    low, high = cells_near(tracks.grid, track.freq, reach)
    for cell in range(low, high):
        other = first_in(tracks.grid, cell)
        while other != END:
            rival = tracks.rows[other]
            is_near = rival.id < track.id and distance(tracks.window, track.freq, rival.freq) < reach
            if is_near and rival.distinct and is_awaited(rival) and track.level < rival.level + 1.0:
                return True
            other = tracks.grid.after[other]
    return False
