"""The paper's ladder, L(q) = N ln(RSS_q / N), and the fits that fill it in."""

import math

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State
from tracker.core.noise.spectrum import Spectrum, new_spectrum
from tracker.core.paper.criteria import curvature
from tracker.core.report import is_trend
from tracker.core.solver.model import LINE, Fit, Line, Lines, Window, distance, new_fit
from tracker.core.tuning import LADDER_LEEWAY, SHORT_WINDOW


class Ladder(State):
    top: Fit
    other: Fit
    origin: Fit
    trial: Fit
    spectrum: Spectrum
    max_order: int
    full: bool
    """Its terms are steady tones in white noise, and every rung up to `max_order` is fitted."""
    fitted: bool
    """The present window's rungs were each fitted to its samples, and their lines are `kept`."""
    band_centre: float
    band_reach: float
    rss: Floats
    values: Floats
    """L(q), up to `height`."""
    height: int
    kept: Lines
    offsets: Floats
    gains: Floats
    """For each line, its energy over the noise; infinite if it is no term, or has been left out."""
    peak_freqs: Floats
    """For each rung above the search's order."""


def new_ladder(window: Window, max_order: int, full: bool) -> Ladder:
    rss, values, offsets, gains, peak_freqs = np.zeros((5, len(window.gap) + 2))
    return Ladder(
        **{name: new_fit(window, LADDER_LEEWAY) for name in ("top", "other", "origin", "trial")},
        spectrum=new_spectrum(window),
        max_order=max_order,
        full=full,
        rss=rss,
        values=values,
        kept=np.empty(rung_start(max_order + 1) if full or window.n <= SHORT_WINDOW else 0, LINE),
        offsets=offsets,
        gains=gains,
        peak_freqs=peak_freqs,
    )


@kernel
def in_band(ladder: Ladder, freq: float) -> bool:
    return distance(ladder.top.window, freq, ladder.band_centre) <= ladder.band_reach


@kernel
def is_term(ladder: Ladder, fit: Fit, line: Line) -> bool:
    """Whether one of the search's lines could be reported as a tone."""
    return in_band(ladder, line.freq) and not (line.nuisance or is_trend(fit, line))


@kernel
def rung_start(q: int) -> int:
    """Where the lines of rung q begin, in a list of every rung's."""
    return q * (q - 1) // 2


@kernel
def set_rung(ladder: Ladder, q: int, rss: float) -> None:
    window = ladder.top.window
    ladder.rss[q] = rss
    ladder.values[q] = window.n * math.log(max(rss, window.least_energy) / window.n)


@kernel
def sharpest_bend(ladder: Ladder, height: int) -> float:
    """The greatest curvature under a rung."""
    most = -np.inf
    for q in range(1, height):
        most = max(most, curvature(ladder.values, q))
    return most
