"""The ladder whose terms are the search's lines, with their shapes, in noise that the floor makes white.

With R values of noise, and each line's energy over the noise at its own frequency as its gain,

    RSS_q / RSS = 1 + (the gains of the lines that rung q leaves out) / R

so lines that lie apart need no fit. Rungs above the search's order take the whitened residual's peaks.
"""

import numpy as np

from tracker.core.arithmetic import greatest
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import copy_row
from tracker.core.noise.floor import Floor, noise_at, rise_beside, significance, whiten_peaks
from tracker.core.noise.spectrum import is_peak, peak_at
from tracker.core.paper.criteria import MDL, TONE_PARAMETERS, penalty
from tracker.core.paper.ladder import Ladder, in_band, is_term, set_rung, sharpest_bend
from tracker.core.solver.edit import add, lift, settle
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Fit, copy_fit, copy_weights, distance
from tracker.core.solver.newton import refine
from tracker.core.tuning import (
    CLUSTER_BINS,
    GROUP_SIZE,
    MOST_EXPLAINED,
    REFITTED_SHARE,
    ROUGH_RUNG,
    TOLERANCE,
)


@kernel
def _list_terms(ladder: Ladder, found: Fit) -> int:
    """Copy the search's fit to `other`, set the `gains`, and return the number of terms."""
    fit, count = ladder.other, 0
    copy_weights(fit, found)
    copy_fit(fit, found)
    fit.local_noise, fit.window.work_limit = True, np.inf
    for k in range(fit.count):
        line = fit.lines[k]
        counts = is_term(ladder, fit, line)
        ladder.gains[k] = line.energy / line.clear_floor if counts else np.inf
        count += counts
    return count


@kernel
def _leave_out(ladder: Ladder, left: float) -> float:
    """Take away the term that explains least, and return its gain. `left` is the whitened residual so far.

    The terms that overlap it are fitted again, unless it is too slight to bend the ladder.
    """
    fit, gains, window = ladder.other, ladder.gains, ladder.other.window
    weakest = size = 0
    for k in range(fit.count):
        weakest = k if gains[k] < gains[weakest] else weakest
    line, gain, gains[weakest] = fit.lines[weakest], gains[weakest], np.inf
    for k in range(fit.count if energy_alone(window, line) > REFITTED_SHARE * left * line.clear_floor else 0):
        reach = CLUSTER_BINS + half_width(line) + half_width(fit.lines[k])
        overlaps = gains[k] < np.inf and distance(window, line.freq, fit.lines[k].freq) < reach
        if overlaps and size < min(GROUP_SIZE, len(window.members)):
            window.members[size], size = k, size + 1
    if not size:
        return gain
    rss = fit.rss
    lift(fit, weakest)
    fit.tolerance = ROUGH_RUNG * (left + gain) / window.n
    refine(fit, size)
    for member in range(size):
        kept = fit.lines[window.members[member]]
        gains[window.members[member]] = kept.energy / kept.clear_floor
    return max(fit.rss - rss, 0.0) / line.clear_floor


@kernel
def _take_peaks(ladder: Ladder, floor: Floor, unit: float) -> None:
    """Add rungs for as long as a further one could be the knee of a ladder that MDL would climb."""
    window, spectrum, heights = ladder.other.window, floor.spectrum, ladder.spectrum.power[: floor.cells]
    least_fall = penalty(MDL, window.n, TONE_PARAMETERS) * (2.0 if window.real else 1.0)
    left, known = floor.dof, ladder.height
    whiten_peaks(floor, heights)
    while ladder.height < ladder.max_order:
        highest, cell = greatest(heights), 0
        if not highest:
            return
        while heights[cell] < highest:
            cell += 1
        heights[cell], point = 0.0, 2 * cell
        if point + 1 < spectrum.points and not is_peak(spectrum, point):
            point += 1
        freq, power = peak_at(spectrum, point)
        if not (is_peak(spectrum, point) and in_band(ladder, freq)):
            continue
        noise, dof = noise_at(floor, freq)  # as for a line, the floor's own errors count against it
        left -= min(significance(power, noise * rise_beside(floor, freq), dof), MOST_EXPLAINED * left)
        q = ladder.height = ladder.height + 1
        set_rung(ladder, q, unit * left)
        ladder.peak_freqs[q - known - 1] = freq
        if q > 1 and ladder.values[q - 1] - ladder.values[q] < max(sharpest_bend(ladder, q), least_fall):
            return


@kernel
def weigh_rungs(ladder: Ladder, found: Fit, floor: Floor) -> None:
    """Fill `values` up to `height`. In white noise they have the scale of the paper's."""
    count, left = _list_terms(ladder, found), floor.dof
    unit = max(found.rss, found.window.least_energy) / left
    for q in range(count, -1, -1):
        set_rung(ladder, q, unit * left)
        left += _leave_out(ladder, left) if q else 0.0
    ladder.height = min(count, ladder.max_order)
    _take_peaks(ladder, floor, unit)


@kernel
def weighed_rung(ladder: Ladder, found: Fit, floor: Floor, q: int) -> Fit:
    """Rung q's lines, and those that are no terms. `rss` is what they leave."""
    fit, count, left = ladder.other, _list_terms(ladder, found), floor.dof
    for _ in range(count - q):
        left += _leave_out(ladder, left)
    for k in range(fit.count - 1, -1, -1):
        if ladder.gains[k] == np.inf and is_term(ladder, found, found.lines[k]):
            fit.rss += fit.lines[k].energy * fit.lines[k].placed
            fit.count -= 1
            copy_row(fit.lines[k], fit.lines[fit.count])
    for peak in range(min(q - count, len(fit.lines) - fit.count)):
        add(fit, ladder.peak_freqs[peak])
    if q > count:
        fit.tolerance = TOLERANCE
        settle(fit)
    return fit
