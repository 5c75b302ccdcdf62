"""Says which band is due for a joint fit. Each keeps its own wait, so that no band can starve another."""

import numpy as np

from tracker.core.arithmetic import greatest
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State
from tracker.core.noise.floor import cell_noise, cell_of, is_white
from tracker.core.noise.valleys import MARGIN, valley_noise
from tracker.core.search.detector import Detector, take_hann
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.model import distance
from tracker.core.tuning import (
    FIRST_WAIT,
    HIDDEN,
    JOINT_INCOME,
    LEAN_JOINT_WORK,
    MOST_WAIT,
    NEW_CONTRAST,
    SPLIT_BINS,
    VALLEY_CELLS,
    WAIT_GROWTH,
)


class Schedule(State):
    saved_work: float
    """For fits that do not wait. It is apart from the search's, whose contests they must not starve."""
    eager: bool
    """Whether the present window may have such a fit."""
    contrast: Floats
    """This and the rest are for each block of the valleys."""
    stood: Floats
    """For how long that has been high, since the last fit."""
    wait: Floats
    tried_at: Floats
    """The greatest contrast at which it has had a fit."""


def new_schedule(blocks: int) -> Schedule:
    contrast, stood, wait, tried_at = np.zeros((4, blocks))
    return Schedule(saved_work=LEAN_JOINT_WORK, contrast=contrast, stood=stood, wait=wait, tried_at=tried_at)


@kernel
def _forget_bands(schedule: Schedule) -> None:
    schedule.contrast[:] = schedule.stood[:] = schedule.wait[:] = schedule.tried_at[:] = 0.0


@kernel
def reset_schedule(schedule: Schedule) -> None:
    schedule.saved_work = LEAN_JOINT_WORK
    _forget_bands(schedule)


@kernel
def _note_bands(schedule: Schedule, detector: Detector) -> None:
    """Measure how far what the search calls noise stands over the valleys."""
    floor, elapsed = detector.floor, detector.tracks.elapsed
    if is_white(floor):
        _forget_bands(schedule)
        return
    take_hann(detector)
    for block in range(len(schedule.contrast)):
        first = VALLEY_CELLS * block
        noise = max(cell_noise(floor, first + 2), cell_noise(floor, first + VALLEY_CELLS - 3))
        valley = valley_noise(detector.hann, first)
        if noise > HIDDEN * valley:  # unless it is only leakage
            noise = min(noise, greatest(detector.hann.power[MARGIN + 2 * first :][: 2 * VALLEY_CELLS]))
        contrast = schedule.contrast[block] = noise / valley
        schedule.stood[block] = (schedule.stood[block] + elapsed) * (contrast > HIDDEN)


@kernel
def _note_new_clusters(schedule: Schedule, detector: Detector) -> None:
    """Lines that share a lobe were found one at a time, and fewer of another kind may do."""
    fit, contrast = detector.fit, schedule.contrast
    for k in range(fit.count):
        line = fit.lines[k]
        for other in range(fit.count if line.track < 0 and not line.nuisance else 0):
            rival = fit.lines[other]
            if other != k and not rival.nuisance and distance(fit.window, line.freq, rival.freq) < SPLIT_BINS:
                block = min(cell_of(detector.floor, line.freq) // VALLEY_CELLS, len(contrast) - 1)
                contrast[block] = max(contrast[block], energy_alone(fit.window, line) / line.clear_floor)


@kernel
def due_block(schedule: Schedule, detector: Detector) -> int:
    """The most prominent block that has waited long enough, or -1. In a quiet stream, none need wait."""
    schedule.saved_work = min(schedule.saved_work + JOINT_INCOME, LEAN_JOINT_WORK)
    is_quiet = not (detector.hurried or detector.on_loan)
    schedule.eager, best = not detector.warm_start or (is_quiet and schedule.saved_work > 0.0), -1
    _note_bands(schedule, detector)
    if schedule.eager:
        _note_new_clusters(schedule, detector)
    for block in range(len(schedule.contrast)):
        contrast = schedule.contrast[block]
        is_new = contrast > NEW_CONTRAST * schedule.tried_at[block]
        is_due = schedule.eager or schedule.stood[block] > (FIRST_WAIT if is_new else schedule.wait[block])
        if is_due and contrast > HIDDEN and (best < 0 or contrast > schedule.contrast[best]):
            best = block
    return best


@kernel
def note_fit(schedule: Schedule, block: int, reach: int) -> None:
    """A block and its neighbours have had their fit. The next one there must wait longer."""
    contrast = schedule.contrast[block]
    is_new = contrast > NEW_CONTRAST * schedule.tried_at[block]
    wait = min(WAIT_GROWTH * (FIRST_WAIT if is_new else schedule.wait[block]), MOST_WAIT)
    for near in range(max(block - reach, 0), min(block + reach + 1, len(schedule.contrast))):
        schedule.stood[near], schedule.wait[near] = 0.0, wait
        schedule.tried_at[near] = max(schedule.tried_at[near], contrast)
