"""Finds lines too faint for one window, by a CUSUM of the residual's spectrum over the floor."""

from tracker.core.arithmetic import count_above
from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import footprint
from tracker.core.noise.spectrum import point_of
from tracker.core.search.cost import wanders
from tracker.core.search.detector import Detector
from tracker.core.solver.edit import add
from tracker.core.solver.model import is_full, is_steady, nearest_line
from tracker.core.tracks.evidence import is_known, is_weak
from tracker.core.tuning import CARRIER_BINS, CARRIER_RATIO, FAINT_DRAIN, FAINT_MARGIN, LOBE_CELLS, NEAR_BINS


@kernel
def _sum_at(detector: Detector, freq: float) -> float:
    return detector.faint[point_of(detector.spectrum, freq)]


@kernel
def _date_weak_tracks(detector: Detector) -> None:
    """A weak line began when its sum last left 0, which is the likeliest time of a change (Page, Hinkley)."""
    tracks, sums, ages = detector.tracks, detector.faint, detector.faint_for
    for index in range(tracks.count):
        track = tracks.rows[index]
        if track.present and is_weak(track) and not track.announced:
            track.lead = max(track.lead, ages[point_of(detector.spectrum, track.freq)] - track.age)
    elapsed = tracks.elapsed
    for point in range(len(sums)):
        ages[point] = (ages[point] + elapsed) * (sums[point] > 0.0)


@kernel
def gather(detector: Detector) -> None:
    """Add the finished window to the sums: g = max(0, g + min(power / floor, ceiling) - FAINT_DRAIN)."""
    floor, spectrum, fit, tracks = detector.floor, detector.spectrum, detector.fit, detector.tracks
    sums, power, inverse_shape = detector.faint, spectrum.power, floor.inverse_shape
    scale, ceiling, novelty = 1.0 / floor.level, detector.threshold + 2.0, tracks.novelty
    for cell in range(floor.cells - 1):
        on = power[2 * cell + 1] * inverse_shape[cell] * scale
        between = power[2 * cell + 2] * min(inverse_shape[cell], inverse_shape[cell + 1]) * scale
        sums[2 * cell] = max(0.0, sums[2 * cell] + novelty * (min(on, ceiling) - FAINT_DRAIN))
        sums[2 * cell + 1] = max(0.0, sums[2 * cell + 1] + novelty * (min(between, ceiling) - FAINT_DRAIN))
    for k in range(fit.count):
        line = fit.lines[k]
        if line.nuisance or (line.track >= 0 and is_known(tracks.rows[line.track])):
            carrier = wanders(line) and line.energy > CARRIER_RATIO * line.floor
            skirt = CARRIER_BINS if carrier else 0.0 if is_steady(line) else NEAR_BINS
            reach = int(2.0 * (footprint(floor, line) + skirt))
            for step in range(-reach, reach + 1):
                sums[point_of(spectrum, line.freq + step / spectrum.per_bin)] = 0.0
        else:  # a line found now and then must not hide from the sum by being subtracted
            sums[point_of(spectrum, line.freq)] += novelty * min(line.significance, ceiling)
    _date_weak_tracks(detector)


@kernel
def add_faint(detector: Detector) -> bool:
    """Add a line, at a fixed frequency, wherever the sum has passed the threshold in a narrow peak."""
    spectrum, fit, sums = detector.spectrum, detector.fit, detector.faint
    limit = detector.threshold + FAINT_MARGIN
    if not count_above(sums, limit):
        return False
    changed, step = False, 1.0 / spectrum.per_bin
    for point in range(spectrum.points):
        freq, height = point * step, sums[point]
        if height <= limit or is_full(fit):
            continue
        left, right = _sum_at(detector, freq - step), _sum_at(detector, freq + step)
        if height < max(left, right):
            continue
        beside = 0.0
        for bins in range(2, int(NEAR_BINS)):
            beside += _sum_at(detector, freq - bins) + _sum_at(detector, freq + bins)
        freq += 0.5 * step * (right - left) / max(2.0 * height - left - right, 1.0)
        sums[point] = 0.0
        nearest, gap = nearest_line(fit, freq)
        if beside > height:
            continue
        if gap < 0.5 and not fit.lines[nearest].nuisance:
            fit.lines[nearest].gathered = True
        elif gap > LOBE_CELLS:
            line = fit.lines[add(fit, freq)]
            line.phase_degree, line.gathered, changed = 0, True, True
    return changed
