"""One window from start to finish: carry the last window's tones over, grow, prune, and learn."""

import math

import numpy as np

from tracker.core.compile import kernel
from tracker.core.detect.contest import key
from tracker.core.detect.detector import Detector, broad_noise, out_of_time, weigh
from tracker.core.detect.gather import add_gathered, gather
from tracker.core.detect.grow import grow, recall
from tracker.core.detect.hop import try_hop
from tracker.core.detect.prune import (
    drop_crowds,
    drop_insignificant,
    mark_sidebands,
    merge_neighbours,
    split_beats,
    trim_shapes,
)
from tracker.core.noise.artefacts import blank_clicks, is_uneven, rounding_energy, set_taper
from tracker.core.noise.floor import deep_share, is_short, learn, survey
from tracker.core.noise.spectrum import transform
from tracker.core.solver.edit import lift, remove, settle
from tracker.core.solver.model import LEGENDRE, append, distance, fold, is_full, make_steady, norm, restart
from tracker.core.tracks import WEAK, is_confirmed, is_known, match, update

_TOLERANCE = 0.005
"""In log likelihood: estimates end within about a tenth of their standard deviation of the optimum."""
_GROWING_ROUNDS, _ROUNDS = 14, 60
_TAPER_DEPTH = 60.0
"""Noise this many times under the mean would be lost in the leakage of the rest."""


@kernel
def _carry_over(detector: Detector) -> None:
    """Start from the tones that the tracks expect. A cold start takes only those too weak to find."""
    fit, tracks = detector.fit, detector.tracks
    if not math.isnan(detector.ignored_freq):
        tone = fit.tones[append(fit, detector.ignored_freq)]
        tone.nuisance, tone.phase_degree = True, 0
    for index in range(tracks.count):
        track = tracks.rows[index]
        weak = track.strength < WEAK and is_known(track) and track.keyed <= 0.0
        if track.present and (detector.warm_start or weak) and not is_full(fit):
            tone = fit.tones[append(fit, track.freq)]
            tone.track, tone.amp, tone.floor = index, track.amp, broad_noise(detector, track.freq)
            tone.phase_degree, tone.envelope_degree = (
                0 if weak else track.phase_degree,
                0 if weak else track.envelope_degree,
            )
            if not weak and track.strength * track.rate**2 > 100.0 + 9.0 * track.strength * track.rate_var:
                tone.phase_degree = max(tone.phase_degree, 2)  # the drift would be significant
            if tone.phase_degree > 1:
                tone.terms[2] = 0.25j * np.pi * track.rate
                tone.amp *= complex(
                    math.cos(LEGENDRE[2] * tone.terms[2].imag), math.sin(LEGENDRE[2] * tone.terms[2].imag)
                )
            if tone.envelope_degree:
                tone.terms[1] = track.decay
            fold(fit.window, tone)


@kernel
def _expect_pulses(detector: Detector) -> None:
    """Gate the tracks that were keyed lately, even absent ones: a sliver of pulse makes no peak."""
    fit, tracks = detector.fit, detector.tracks
    for index in range(tracks.count):
        track = tracks.rows[index]
        if track.keyed <= 0.0 or not is_confirmed(track) or out_of_time(detector, 1.0):
            continue
        host, clear = -1, not is_full(fit)
        for k in range(fit.count):
            if fit.tones[k].track == index:
                host = k
            elif distance(fit.window, fit.tones[k].freq, track.freq) < 1.0:
                clear = False
        carried = host >= 0
        if not carried:
            if not clear:
                continue
            host = append(fit, track.freq)
            fit.tones[host].track = index
        tone = fit.tones[host]
        lift(fit, host)
        tone.freq = track.freq
        noise = broad_noise(detector, tone.freq)
        if not key(detector, host, noise, math.sqrt(norm(track.amp)), 0.6):
            lift(fit, host)
            tone.segments = 0
            if not carried:
                remove(fit, host)


@kernel
def _look(detector: Detector) -> None:
    """Settle the fit, measure the floor from what it leaves, and weigh each tone."""
    fit, floor = detector.fit, detector.floor
    settle(fit)
    uneven = is_uneven(fit)
    if uneven and blank_clicks(fit):
        settle(fit)
        uneven = is_uneven(fit)
    detector.least_noise = max(detector.least_noise, rounding_energy(fit) / detector.threshold)
    transform(detector.spectrum, fit)
    survey(floor, fit)
    detector.standing = 0
    for k in range(fit.count):
        weigh(detector, fit.tones[k])
        detector.standing += fit.tones[k].significance > detector.threshold
    detector.uneven = uneven


@kernel
def _search(detector: Detector) -> None:
    """Grow until nothing is left to explain, then prune until all that is left stands."""
    fit, floor = detector.fit, detector.floor
    growing, changed, looks_ahead = True, False, 0
    for round_ in range(_ROUNDS):
        fit.hurried = out_of_time(detector, 1.5)
        _look(detector)
        if changed or not detector.warm_start:
            match(detector.tracks, fit)
        if growing:
            detector.bold = floor.level > 1.5 * detector.last_level
            detector.busy = changed or floor.surprised or detector.bold
            # A short burst lifts its own floor, and in a short window so do a few tones.
            ahead = looks_ahead < 2 and (detector.uneven or (detector.busy and is_short(floor)))
            dropped = round_ == 0 and drop_insignificant(detector, 1.5)
            if dropped or (
                round_ < _GROWING_ROUNDS
                and not out_of_time(detector, 2.5)
                and grow(detector, detector.uneven or round_ == 0, False)
            ):
                changed = True
                continue
            if ahead and grow(detector, detector.uneven, True):
                changed, looks_ahead = True, looks_ahead + 1
                continue
            growing = False
            if recall(detector) | add_gathered(detector):
                changed = True
                continue
        if not (
            drop_insignificant(detector, detector.threshold)
            or trim_shapes(detector)
            or merge_neighbours(detector)
            or split_beats(detector)
            or drop_crowds(detector)
        ):
            return
        changed = True
    detector.cut_short = True
    _look(detector)


@kernel
def _wants_taper(detector: Detector) -> bool:
    floor = detector.floor
    if detector.fit.tapered:
        if floor.lowest * _TAPER_DEPTH < 2.0:
            detector.taper_for = 4.0
        return False
    return (floor.surprised or floor.lowest * _TAPER_DEPTH < 1.0) and deep_share(floor, _TAPER_DEPTH) > 0.1


@kernel
def _polish(detector: Detector) -> None:
    """Free the frequencies of weak tones that show in this window, and pin a real tone on Nyquist."""
    fit = detector.fit
    nyquist = 0.5 * fit.window.n
    for k in range(fit.count):
        tone = fit.tones[k]
        if tone.phase_degree == 0 and not tone.nuisance and tone.energy > 4.0 * tone.floor:
            tone.phase_degree, tone.slack = 1, np.inf
        elif fit.window.real and nyquist - tone.freq < min(
            0.3, 0.02 + 2.0 * math.sqrt(tone.freq_var * tone.floor)
        ):
            lift(fit, k)
            make_steady(tone)
            tone.freq, tone.phase_degree, tone.amp = nyquist, 0, 0.0
    settle(fit)


@kernel
def detect(detector: Detector, index: int) -> None:
    """Leave the window's tones in `detector.fit`, and remember them and the floor."""
    fit, floor, tracks = detector.fit, detector.floor, detector.tracks
    restart(fit)
    fit.local_noise = True
    detector.least_noise = fit.window.least_energy / detector.threshold
    detector.cut_short = fit.hurried = False
    detector.standing = 0
    detector.taper_for -= tracks.elapsed
    if detector.taper_for > 0.0:
        set_taper(fit, True)
    _carry_over(detector)
    fit.tolerance = 20.0 * _TOLERANCE
    _expect_pulses(detector)
    fit.tolerance = _TOLERANCE
    _search(detector)
    if floor.surprised and not out_of_time(detector, 2.5) and try_hop(detector):
        _search(detector)
    if floor.level > detector.least_noise and _wants_taper(detector):
        detector.taper_for = max(4.0, 2.5 * tracks.elapsed)
        set_taper(fit, True)
        _search(detector)
    _polish(detector)
    mark_sidebands(detector)
    update(tracks, fit)
    # A window that holds a step or a burst of noise says little of the next, unless they all do.
    detector.uneven_for = detector.uneven_for + tracks.elapsed if detector.uneven else 0.0
    if floor.level > 1e-3 * detector.least_noise and not 0.0 < detector.uneven_for < 2.5:
        learn(floor, tracks.novelty, index)
        gather(detector)
    detector.last_level = floor.level
