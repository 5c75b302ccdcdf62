"""Brings the spectrum, the noise and each line's weight up to date after a move."""

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import degrees_taken, noise_at, survey
from tracker.core.noise.rounding import rounding_energy
from tracker.core.noise.spectrum import patch, transform
from tracker.core.noise.weights import blank_clicks, is_uneven
from tracker.core.search.budget import fineness, has_work_left
from tracker.core.search.cost import weigh
from tracker.core.search.detector import Detector
from tracker.core.search.keying import key_as_expected
from tracker.core.solver.edit import remove, settle
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Line, distance, is_steady
from tracker.core.tracks.tuning import WEAK
from tracker.core.tuning import DRIFT_PROOF, DRIFT_SHARE, LOOKS, NEAR_BINS, SLIGHT_SHARE


@kernel
def _is_slight(detector: Detector, line: Line) -> bool:
    """Whether it is too faint to change the noise that was measured about it, or the spectrum far from it."""
    window = detector.fit.window
    noise, dof = noise_at(detector.floor, line.freq)
    mirrored = window.real and distance(window, line.freq, -line.freq) < 2.0 * NEAR_BINS
    plain = window.nodes.size > 0 and line.segments == 0 and half_width(line) < 1.0 and not mirrored
    return plain and energy_alone(window, line) < min(WEAK, SLIGHT_SHARE * dof) * noise


@kernel
def _shift(detector: Detector, line: Line, sign: float) -> None:
    """Move a slight line into the noise, or out of it."""
    floor = detector.floor
    patch(detector.spectrum, detector.fit, line, sign)
    if not floor.surprised:
        excess = line.energy / noise_at(floor, line.freq)[0] - degrees_taken(line)
        floor.level *= 1.0 + sign * excess / floor.dof


@kernel
def withdraw(detector: Detector, k: int) -> None:
    """Remove a line, and give a slight one back to the spectrum."""
    line = detector.fit.lines[k]
    if line.subtracted and detector.surveyed and _is_slight(detector, line):
        _shift(detector, line, 1.0)
    elif line.subtracted:
        detector.stale, detector.surveyed = True, False
    remove(detector.fit, k)


@kernel
def _glance(detector: Detector) -> bool:
    """Keep the spectrum and the survey if only slight lines have come or gone. False if others have."""
    fit, taken = detector.fit, 0.0
    for k in range(fit.count):
        line = fit.lines[k]
        if not line.subtracted:
            taken += line.energy / noise_at(detector.floor, line.freq)[0]
            if taken > SLIGHT_SHARE * detector.floor.dof or not _is_slight(detector, line):
                return False
    for k in range(fit.count):
        line = fit.lines[k]
        if not line.subtracted:
            _shift(detector, line, -1.0)
        line.subtracted = True
        weigh(detector, fit, line)
    detector.stale = False
    return True


@kernel
def _free_plain_drifts(detector: Detector) -> None:
    """A line that plainly sweeps needs no contest. Left steady, it would have a skirt and pass for noise."""
    fit, freed = detector.fit, False
    for k in range(fit.count):
        line = fit.lines[k]
        plain = line.drift_gain > max(DRIFT_SHARE * line.energy, DRIFT_PROOF * line.floor)
        if plain and is_steady(line) and line.phase_degree and not (line.subtracted or line.nuisance):
            line.phase_degree, line.slack, freed = 2, np.inf, True
    if freed:
        settle(fit)


@kernel
def look(detector: Detector) -> None:
    """Settle the fit, measure the noise from what it leaves, and weigh each line."""
    fit, floor = detector.fit, detector.floor
    fit.window.work_limit = detector.saved_work
    for _ in range(LOOKS):
        settle(fit)
        key_as_expected(detector)
        _free_plain_drifts(detector)
        if detector.surveyed and _glance(detector):
            return
        detector.uneven = is_uneven(fit)
        if detector.uneven and blank_clicks(fit):
            settle(fit)
            detector.uneven = is_uneven(fit)
        floor.least = max(floor.least, rounding_energy(fit) / detector.threshold)
        transform(detector.spectrum, fit)
        survey(floor, fit)
        detector.stale, loose = False, False
        for k in range(fit.count):
            line = fit.lines[k]
            weigh(detector, fit, line)
            line.subtracted = True
            loose |= line.slack > 0.5 * line.floor
        fit.tolerance = fineness(detector, floor.surprised, fit.count)
        # If the noise has fallen so far that the fit must be finer, look again.
        detector.surveyed = not loose
        if not loose or not has_work_left(detector):
            return
