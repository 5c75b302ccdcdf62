"""The move that gates a line, in a contest or because its track is keyed."""

import math

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import copy_row
from tracker.core.search.detector import Detector, usual_noise
from tracker.core.search.priors import expects_keying
from tracker.core.solver.edit import place_all, settle
from tracker.core.solver.gate import fit_gate
from tracker.core.tuning import GATE_LEEWAY, SOME_KEYING


@kernel
def key(detector: Detector, k: int, noise: float, least_share: float) -> bool:
    """Gate a line and settle it, if a gate explains that share of its changes. Else it is left lifted."""
    fit, line = detector.fit, detector.fit.lines[k]
    expected = (
        math.sqrt(norm(detector.tracks.rows[line.track].amp)) if expects_keying(detector, line) else 0.0
    )
    if fit_gate(fit, k, noise, expected, GATE_LEEWAY) <= least_share:
        return False
    settle(fit)
    fit_gate(fit, k, noise, expected, 0.0)  # now that the frequency is right, the edges come out exact
    settle(fit)
    return True


@kernel
def key_as_expected(detector: Detector) -> None:
    """Give the lines of keyed tracks their gates, with no contest: the track has won that already."""
    fit = detector.fit
    for k in range(fit.count):
        line = fit.lines[k]
        if expects_keying(detector, line) and not (line.gate_tried or line.contested_at or line.segments):
            line.gate_tried, steady = True, detector.start.lines[0]
            copy_row(steady, line)
            if key(detector, k, usual_noise(detector, line.freq, np.inf), SOME_KEYING):
                detector.surveyed = False
            else:
                copy_row(line, steady)
                line.placed = False
                place_all(fit)
