"""The state of the search, and what it asks of the noise about a line."""

import math

import numpy as np

from tracker.core.faint.paths import Paths, new_paths, reset_paths
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, Ints, State
from tracker.core.noise.bands import Bands, new_bands
from tracker.core.noise.floor import Floor, cell_of, flank_noise, new_floor, noise_at, reset_floor
from tracker.core.noise.spectrum import Spectrum, new_spectrum, transform
from tracker.core.noise.valleys import Valleys, measure_valleys, new_valleys
from tracker.core.solver.model import Fit, Window, new_fit
from tracker.core.tracks.memory import Tracks, new_tracks
from tracker.core.tuning import (
    MOST_SAVED,
    OCCAM_ENERGY,
    SKIRT_CELLS,
)


class Detector(State):
    fit: Fit
    spectrum: Spectrum
    """Of the fit's residual, unless `stale`."""
    stale: bool
    surveyed: bool
    """Whether the floor and the spectrum are those of the fit, but for lines that are not `subtracted`."""
    floor: Floor
    valleys: Valleys
    hann: Valleys
    """Of the residual, for probing; and of the samples, if `has_hann`."""
    has_hann: bool
    tracks: Tracks
    threshold: float
    """The significance that noise passes with the chance `false_alarm` per window."""
    known_threshold: float
    """The same for a line that is looked for at one frequency."""
    warm_start: bool
    ignored_freq: float
    """NaN for none."""

    # Carried from window to window.
    saved_work: float
    """For moves that a window could do without. Within a window, `work` counts against it."""
    failed_probes: int
    """In a row."""
    last_level: float
    taper_for: float
    """Time left for which to keep the taper on."""
    paths: Paths

    # The present window.
    hurried: bool
    """It began with no work to spare, so what it must do is not charged."""
    on_loan: bool
    """It is a probe that the savings could not pay for."""
    put_by: float
    """Savings that it may not spend."""
    uneven: bool
    """The residual is gathered in part of the window."""
    doubting: bool
    """Whether to doubt what the floor has learned, and look under it."""
    tried_at: Floats
    """For each cell, the noise in which a line was last tried there; infinite if none was."""
    noise: Floats
    excess: Floats
    """Scratch space, for each cell."""
    peak_freq: Floats
    peak_power: Floats
    peak_width: Floats
    peak_least: Floats
    plain_freq: Floats
    plain_count: int
    """The peaks that stand plainly in the Hann spectrum."""
    crowd: Ints

    # The neighbourhood being costed: a stretch of cells, and the explanations on trial.
    first_cell: int
    cell_count: int
    bands: Bands
    start: Fit
    origin: Fit
    best: Fit
    trial_spectrum: Spectrum
    least_cost: float
    """That of `best`; NaN until it is needed."""
    improved: bool


def new_detector(window: Window, warm_start: bool) -> Detector:
    spectrum = new_spectrum(window)
    floor = new_floor(spectrum)
    detector = Detector(
        **{name: new_fit(window) for name in ("fit", "start", "origin", "best")},
        **{
            name: np.zeros(len(window.gap))
            for name in ("peak_freq", "peak_power", "peak_width", "peak_least", "plain_freq")
        },
        spectrum=spectrum,
        trial_spectrum=new_spectrum(window),
        floor=floor,
        valleys=new_valleys(floor),
        hann=new_valleys(floor),
        bands=new_bands(floor.cells),
        tracks=new_tracks(window),
        warm_start=warm_start,
        crowd=np.zeros(len(window.gap), int),
        **{name: np.zeros(floor.cells) for name in ("tried_at", "noise", "excess")},
        paths=new_paths(spectrum),
    )
    reset_detector(detector)
    return detector


@kernel
def reset_detector(detector: Detector) -> None:
    detector.taper_for = detector.last_level = 0.0
    detector.saved_work, detector.failed_probes = MOST_SAVED, 0
    reset_floor(detector.floor)
    reset_paths(detector.paths)


def threshold_for(false_alarm: float, bins: float) -> float:
    """Solve bins sqrt(pi x / 3) exp(-x) = false_alarm: Rice's rate for peaks of a periodogram above x."""
    x = OCCAM_ENERGY
    for _ in range(8):
        x = max(1.0, math.log((bins * math.sqrt(math.pi * x / 3) + 1) / -math.log1p(-false_alarm)))
    return x


@kernel
def refresh(detector: Detector, fit: Fit) -> None:
    """Make the spectrum that of this fit, which is the detector's or a copy of it."""
    if detector.stale:
        transform(detector.spectrum, fit)
        detector.stale = detector.surveyed = False


@kernel
def take_hann(detector: Detector) -> None:
    window = detector.fit.window
    if not detector.has_hann:
        measure_valleys(detector.hann, detector.fit, window.re, window.im, window.energy)
    detector.has_hann = True


@kernel
def usual_noise(detector: Detector, freq: float, clear: float) -> float:
    """What the noise at a frequency should come down to, once the lines there are explained.

    `clear` is the noise beyond their skirts, if that is known.
    """
    floor = detector.floor
    if detector.doubting:
        return min(flank_noise(floor, freq, SKIRT_CELLS), clear)
    return max(min(noise_at(floor, freq)[0], floor.level * floor.shape[cell_of(floor, freq)]), floor.least)
