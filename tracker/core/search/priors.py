"""What the tracks lead the search to expect: where to start, and what needs less proof."""

import math

import numpy as np

from tracker.core.arithmetic import cis, norm
from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import cell_noise, cell_of, noise_at
from tracker.core.noise.spectrum import power_near
from tracker.core.search.detector import Detector, usual_noise
from tracker.core.solver.edit import add
from tracker.core.solver.extent import centre_amp
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import LEGENDRE, Line, append, distance, fold, is_full, nearest_line
from tracker.core.tracks.association import level_of, match
from tracker.core.tracks.evidence import (
    comes_later,
    doubt_after,
    is_awaited,
    is_established,
    is_intermittent,
    is_known,
    is_weak,
)
from tracker.core.tracks.memory import Track
from tracker.core.tracks.tuning import (
    DOUBT_LIMIT,
    EXPECTED_SIGMAS,
    HELD_BINS,
    LEAST_SEEN,
    PLAIN_DRIFT,
    RETURN_LEVEL,
    STEADY_BINS,
    STEADY_SHARE,
)
from tracker.core.tuning import CANDIDATE, CARRIER_RATIO, EXPECTED_BINS, RECALL


@kernel
def _shape_as_expected(line: Line, track: Track) -> None:
    line.phase_degree, line.envelope_degree = track.phase_degree, track.envelope_degree
    if track.family and track.strength < CARRIER_RATIO:  # higher terms come more cheaply from the family
        line.phase_degree = min(line.phase_degree, 2)
    if track.strength * (track.drift**2 - EXPECTED_SIGMAS**2 * track.drift_var) > PLAIN_DRIFT:
        line.phase_degree = max(line.phase_degree, 2)  # the drift would be significant
    if line.phase_degree > 1:
        line.terms[2] = 0.25j * np.pi * track.drift
        line.amp *= cis(LEGENDRE[2] * line.terms[2].imag / (2.0 * np.pi))
    if line.envelope_degree:
        line.terms[1] = min(max(track.decay, -2.0), 2.0)


@kernel
def carry_over(detector: Detector) -> None:
    """Start from the lines that the tracks expect. A cold start takes only those too weak to find."""
    fit, tracks = detector.fit, detector.tracks
    if not math.isnan(detector.ignored_freq):
        line = fit.lines[append(fit, detector.ignored_freq)]
        line.nuisance, line.phase_degree = True, 0
    for index in range(tracks.count):
        track = tracks.rows[index]
        weak = is_weak(track) and is_known(track) and track.keyed <= 0.0
        if track.present and (detector.warm_start or weak) and not (comes_later(track) or is_full(fit)):
            line = fit.lines[append(fit, track.freq)]
            line.track, line.amp = index, track.amp
            line.floor = cell_noise(detector.floor, cell_of(detector.floor, track.freq))
            if weak:
                line.phase_degree, line.pinned_var = 0, track.freq_var
            else:
                _shape_as_expected(line, track)
            fold(fit.window, line)


@kernel
def recall(detector: Detector) -> bool:
    """Add a line for each absent track whose frequency shows some power. True if any."""
    fit, tracks = detector.fit, detector.tracks
    changed, absent = False, tracks.count
    for k in range(fit.count):
        absent -= fit.lines[k].track >= 0
    if not absent:
        return False
    match(tracks, fit)
    for index in range(tracks.count):
        track = tracks.rows[index]
        if track.line >= 0 or comes_later(track) or not is_awaited(track) or is_full(fit):
            continue
        noise = noise_at(detector.floor, track.freq)[0]
        if track.keyed > 0.0:  # a pulse is wide, and would be taken for its own noise
            noise = usual_noise(detector, track.freq, np.inf)
        least = noise * (RECALL if is_intermittent(track) else CANDIDATE * detector.known_threshold)
        if power_near(detector.spectrum, track.freq) > least and nearest_line(fit, track.freq)[1] > 1.0:
            line = fit.lines[add(fit, track.freq)]
            line.track, line.floor, changed = index, noise, True
    return changed


@kernel
def is_where_expected(detector: Detector, line: Line) -> bool:
    """Whether a known track named its frequency, so that the whole band was not searched for it."""
    if line.track < 0:
        return False
    track = detector.tracks.rows[line.track]
    off = distance(detector.fit.window, line.freq, track.freq) - half_width(line)
    is_back = track.returns > 0 and level_of(line) > track.level - RETURN_LEVEL
    return is_awaited(track) and off < EXPECTED_BINS and (track.present or is_back)


@kernel
def is_as_expected(detector: Detector, line: Line) -> bool:
    """Whether it has the frequency and the level of a track that has been steady."""
    if line.track < 0:
        return False
    window, track = detector.fit.window, detector.tracks.rows[line.track]
    doubt = EXPECTED_SIGMAS * math.sqrt(min(line.floor * max(1.0 / line.energy, 6.0 * line.freq_var), 1.0))
    return (
        is_established(track)
        and abs(math.sqrt(norm(centre_amp(window, line)) / norm(track.amp)) - 1.0) < STEADY_SHARE + doubt
        and distance(window, line.freq, track.freq) < STEADY_BINS + 0.5 * doubt
    )


@kernel
def expects_fading(detector: Detector, line: Line) -> bool:
    return line.track >= 0 and detector.tracks.rows[line.track].fading > 0.0


@kernel
def expects_keying(detector: Detector, line: Line) -> bool:
    return line.track >= 0 and detector.tracks.rows[line.track].keyed > 0.0


@kernel
def is_held(detector: Detector, line: Line) -> bool:
    """Whether past windows vouch for a line too faint for this one to show."""
    if line.track < 0:
        return False
    track, seen = detector.tracks.rows[line.track], line.energy / line.floor
    faint = is_known(track) and track.present and not line.segments and seen > LEAST_SEEN
    in_place = distance(detector.fit.window, line.freq, track.freq) < HELD_BINS
    return faint and in_place and doubt_after(detector.tracks, track, seen) < DOUBT_LIMIT
