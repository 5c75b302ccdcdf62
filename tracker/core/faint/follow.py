"""Gives each faint tone a line in every window, for as long as the evidence along its path holds.

A tone that has been found takes the evidence about it into rows of its own, which are kept as chances. They
say where it is, and what they gain or lose in each step says whether it is still there.
"""

import math

import numpy as np

from tracker.core.faint import tuning
from tracker.core.faint.paths import (
    WIDTH,
    Paths,
    add_line,
    add_look,
    age_at,
    close,
    forget,
    hand_over,
    learn_ground,
    power_at,
    reset_paths,
    take_step,
    variance_of_looks,
)
from tracker.core.faint.recursion import ROWS, Rows, add_rows, advance, write_ratios
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Singles
from tracker.core.noise.floor import footprint, is_white
from tracker.core.noise.spectrum import point_of, wrap_point
from tracker.core.search.cost import wanders
from tracker.core.search.detector import Detector
from tracker.core.search.look import look
from tracker.core.solver.edit import add
from tracker.core.solver.model import Line, is_full, is_steady, nearest_line
from tracker.core.tracks.association import match
from tracker.core.tracks.evidence import is_known, is_weak
from tracker.core.tracks.memory import Track
from tracker.core.tracks.tuning import CONFIRMED, DOUBT_LIMIT, HELD_BINS
from tracker.core.tuning import CARRIER_BINS, CARRIER_RATIO, NEAR_BINS, RUMBLE_BINS, TINY

_GRID_VARIANCE = 1 / 12
_MOST_EVIDENCE = 60.0
"""Single precision holds e^88."""


@kernel
def _is_followed(detector: Detector, line: Line) -> bool:
    """Whether the search itself keeps hold of a line."""
    if line.track < 0:
        return line.nuisance
    track = detector.tracks.rows[line.track]
    return (is_known(track) or not is_weak(track)) and not track.on_path


@kernel
def _observe(detector: Detector) -> None:
    """Add the window to the looks, with its doubtful lines, and close the places of the rest."""
    paths, fit, floor = detector.paths, detector.fit, detector.floor
    add_look(paths, floor)
    for k in range(fit.count):
        line = fit.lines[k]
        if _is_followed(detector, line):
            is_carrier = wanders(line) and line.energy > CARRIER_RATIO * line.floor
            skirt = CARRIER_BINS if is_carrier else 0.0 if is_steady(line) else NEAR_BINS
            close(paths, line.freq, footprint(floor, line) + skirt)
            add_line(paths, line.freq, 1.0)  # the noise that its fit took, or the ground would have a notch
        else:
            add_line(paths, line.freq, line.significance)
    if not is_white(floor):
        close(paths, 0.0, RUMBLE_BINS)
    if fit.window.real:  # where a line meets its mirror image, the noise has half the degrees of freedom
        close(paths, 0.5 * fit.window.n, 0.5)


@kernel
def _weigh_places(paths: Paths, track: Track, rows: Rows, hop: float) -> float:
    """Leave the ratios about a tone in `ratios`, and its chances with them in `powers`. Return their sum."""
    chances, ratios, total = paths.powers[:WIDTH], paths.ratios[:WIDTH], 0.0
    for i in range(WIDTH):
        chances[i] = power_at(paths, wrap_point(paths.spectrum, track.path_point + i - tuning.HALF_WIDTH))
    write_ratios(ratios, chances, track.strength, variance_of_looks(paths, hop))
    add_rows(chances, rows)
    before = 0.0
    for i in range(WIDTH):
        before += chances[i]
        chances[i] *= ratios[i]
        total += chances[i]
    return total / before


@kernel
def _likeliest(chances: Singles) -> tuple[float, float]:
    """The mean place on the highest hill, in points from the middle, and the mean square distance from it."""
    top = 0
    for i in range(WIDTH):
        top = i if chances[i] > chances[top] else top
    hill = moment = 0.0
    for i in range(max(top - 2, 0), min(top + 3, WIDTH)):
        hill, moment = hill + chances[i], moment + chances[i] * i
    place, total, scatter = moment / hill, 0.0, 0.0
    for i in range(WIDTH):
        total, scatter = total + chances[i], scatter + chances[i] * (i - place) ** 2
    return place - tuning.HALF_WIDTH, scatter / total + _GRID_VARIANCE


@kernel
def _step(paths: Paths, track: Track, rows: Rows, ratio: float, shift: int) -> None:
    """Move a tone's chances on, with their middle `shift` points along, and weigh what they gained."""
    chances, moved, total = paths.powers[:WIDTH], paths.scratch, 0.0
    for row in range(ROWS):
        advance(rows, row, paths.ratios, 0.0, paths.scratch)
    add_rows(chances, rows)
    for i in range(WIDTH):
        total += chances[i]
    for row in range(ROWS):
        own = rows[row]
        for i in range(WIDTH):
            moved[i] = (own[i] + tuning.SWITCH / ROWS * chances[i]) / total + tuning.LEAP
        for i in range(WIDTH):
            own[i] = moved[i + shift] if 0 <= i + shift < WIDTH else tuning.LEAP
    track.path_point += shift
    gain = math.log(ratio + TINY)
    track.path_doubt, track.path_proof = max(track.path_doubt - gain, 0.0), track.path_proof + gain
    if track.path_doubt == 0.0 and track.age + track.lead > tuning.LEAST_LIFE and track.path_proof > 0.0:
        track.evidence = max(track.evidence, CONFIRMED)
    track.on_path = track.path_doubt < tuning.ENDING_DOUBT and is_weak(track)


@kernel
def _give_line(detector: Detector, index: int, freq: float, variance: float) -> bool:
    """Take the search's line at a frequency for a track, or for a new one, or add one. True if it added."""
    fit, tracks = detector.fit, detector.tracks
    k, gap = nearest_line(fit, freq)
    if gap < HELD_BINS:
        line = fit.lines[k]
        if not _is_followed(detector, line) and not (line.track >= 0 and tracks.rows[line.track].on_path):
            line.on_path, line.track = True, index if index >= 0 else line.track
        return False
    if is_full(fit) or fit.rss <= 0.0:  # nothing is left of a window of zeros and clicks
        return False
    line = fit.lines[add(fit, freq)]
    line.on_path, line.track, line.phase_degree, line.pinned_var = True, index, 0, variance
    return True


@kernel
def _follow(detector: Detector, index: int, is_step: bool) -> bool:
    paths, tracks, per_bin = detector.paths, detector.tracks, detector.spectrum.per_bin
    track, rows = tracks.rows[index], tracks.paths[ROWS * index : ROWS * (index + 1)]
    ratio = _weigh_places(paths, track, rows, tracks.hop)
    place, variance = _likeliest(paths.powers)
    freq = (track.path_point + place) / per_bin
    if is_step:
        _step(paths, track, rows, ratio, int(np.rint(place)))
        close(paths, freq, HELD_BINS)
    if track.present and track.strength > tuning.FREE_STRENGTH and track.doubt > DOUBT_LIMIT:
        # The windows of a tone that is nearly plain show its end sooner than its path does.
        track.path_doubt = max(track.path_doubt, tuning.SHOWN_DOUBT + track.doubt)
    if track.line >= 0:
        detector.fit.lines[track.line].on_path = True
    if track.line >= 0 or track.added or track.path_doubt > tuning.SHOWN_DOUBT:
        return False
    return _give_line(detector, index, freq, variance / per_bin**2)


@kernel
def _next_find(detector: Detector, start: int) -> int:
    """The first peak of the evidence from a point on that is enough for a track; or the number of points."""
    paths, points = detector.paths, detector.spectrum.points
    total, count = paths.total, 0
    least = np.float32(math.exp(min(detector.threshold + tuning.FOUND_MARGIN, _MOST_EVIDENCE)))
    rest = total[start:]
    for i in range(len(rest)):
        count += rest[i] > least
    for point in range(start, points if count else 0):
        before, after = wrap_point(paths.spectrum, point - 1), wrap_point(paths.spectrum, point + 1)
        if total[point] > least and total[point] >= max(total[before], total[after]):
            return point
    return points


@kernel
def add_faint_lines(detector: Detector, index: int) -> None:
    """After the search: steps are taken by the window's index, so that runs from any start come to agree."""
    paths, fit, tracks, spectrum = detector.paths, detector.fit, detector.tracks, detector.spectrum
    if tracks.on_paths:
        match(tracks, fit)
    _observe(detector)
    is_step, added = (index + 1) % max(int(np.rint(1.0 / tracks.hop)), 1) == 0, False
    if is_step:
        learn_ground(paths, detector.floor)
    for number in range(tracks.count if tracks.on_paths else 0):
        if tracks.rows[number].on_path:
            added |= _follow(detector, number, is_step)
    if is_step:
        take_step(paths, tracks.hop)
    point = _next_find(detector, 0) if is_step else spectrum.points
    while point < spectrum.points:
        hand_over(paths, point, tracks.paths[-ROWS:])
        add_rows(paths.powers[:WIDTH], tracks.paths[-ROWS:])
        place, variance = _likeliest(paths.powers)
        added |= _give_line(detector, -1, (point + place) / spectrum.per_bin, variance / spectrum.per_bin**2)
        point = _next_find(detector, point + 1)
    if added:
        look(detector)


@kernel
def start_paths(detector: Detector) -> None:
    """Once the window's lines have tracks: date the weak ones, and give each new faint tone its own rows."""
    paths, fit, tracks, spectrum = detector.paths, detector.fit, detector.tracks, detector.spectrum
    step = max(np.rint(1.0 / tracks.hop), 1.0) * tracks.hop
    for index in range(0 if paths.looks else tracks.count):
        track = tracks.rows[index]
        if track.present and is_weak(track) and not (track.announced or track.on_path):
            track.lead = max(track.lead, step * age_at(paths, point_of(spectrum, track.freq)) - track.age)
    point = spectrum.points if paths.looks else _next_find(detector, 0)
    while point < spectrum.points:
        k, gap = nearest_line(fit, point / spectrum.per_bin)
        index = fit.lines[k].track if gap < HELD_BINS and fit.lines[k].on_path else -1
        if index >= 0 and not tracks.rows[index].on_path:
            track, age = tracks.rows[index], age_at(paths, point)
            hand_over(paths, point, tracks.paths[ROWS * index : ROWS * (index + 1)])
            track.on_path, track.path_point, track.path_doubt, track.path_proof = True, point, 0.0, 0.0
            plain = paths.rows[ROWS - 1, point] / paths.total[point]
            track.strength = tuning.FAINT + plain * (tuning.NEARLY_PLAIN - tuning.FAINT)
            track.lead = 0.0 if track.announced else step * age - track.age
        forget(paths, point)
        point = _next_find(detector, point + 1)
    tracks.on_paths = False
    for index in range(tracks.count):
        tracks.on_paths |= tracks.rows[index].on_path


@kernel
def lose_paths(detector: Detector) -> None:
    """Silence ends every tone."""
    if detector.paths.lengths or detector.paths.looks:
        reset_paths(detector.paths)
    for index in range(detector.tracks.count):
        detector.tracks.rows[index].on_path = False
