"""Adds and removes lines, and brings a whole fit back to its minimum.

Distant lines barely couple, so a fit is refined a group of neighbours at a time. Each line carries the
`slack` that changes elsewhere have given it, and only lines with slack are refined again.
"""

import numpy as np

from tracker.core.arithmetic import fill, greatest, norm
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import copy_row
from tracker.core.solver.gram import decay_width, half_width
from tracker.core.solver.lone import least_together, place_together, step_together
from tracker.core.solver.model import Fit, Line, Window, append, distance, fold, is_hurried, must_stop
from tracker.core.solver.newton import refine, tolerance
from tracker.core.solver.waves import add_wave, make_wave, measure, project
from tracker.core.tuning import (
    CROSSTALK,
    GROUP_SIZE,
    HURRIED_SWEEPS,
    JOINED_BINS,
    JOINED_DECAYS,
    JOINED_WIDTHS,
    LINKED_BINS,
    MOST_SWEEPS,
    ROUNDS_TOGETHER,
    TAPER_REACH,
    TOLERANCE,
)

_UNTRIED = 1e30
"""Times a line's power, the slack that stands for an infinite one, so that the strongest is refined first."""


@inlined
def _crosstalk(apart: float, tapered: bool) -> float:
    """The share of a change to a line that may reach another. The taper keeps it from going far."""
    square = apart * apart
    reach = max(square * (1.0 / TAPER_REACH**2), 1.0) if tapered else 1.0
    return CROSSTALK / max(CROSSTALK, square * reach * reach)


@inlined
def _is_tapered(fit: Fit, line: Line) -> bool:
    return fit.tapered and line.segments + fit.blanked + fit.window.missing == 0


@kernel
def _disturb(fit: Fit, k: int, energy: float) -> None:
    """Give the other lines the slack that comes of changing line k by this much energy."""
    changed = fit.lines[k]
    spread, tapered = energy * (1.0 + 2.0 * half_width(changed)), _is_tapered(fit, changed)
    for other in range(fit.count):
        line = fit.lines[other]
        if other != k:
            line.slack += spread * _crosstalk(distance(fit.window, line.freq, changed.freq), tapered)


@kernel
def _add_to_residual(fit: Fit, k: int, sign: float) -> None:
    line = fit.lines[k]
    make_wave(fit.window, line, 0)
    add_wave(fit.window, (fit.re, fit.im), (fit.re, fit.im), 0, sign * line.amp)
    line.placed = sign < 0.0


@kernel
def lift(fit: Fit, k: int) -> None:
    """Put a line back into the residual, so that it may be changed. `settle` takes it out again."""
    if fit.lines[k].placed:
        _add_to_residual(fit, k, 1.0)
        measure(fit)
    fit.lines[k].slack = np.inf


@kernel
def is_all_placed(fit: Fit) -> bool:
    placed = True
    for k in range(fit.count):
        placed &= fit.lines[k].placed
    return placed


@kernel
def place_all(fit: Fit) -> None:
    """Take any lifted lines out of the residual as they are."""
    if is_all_placed(fit):
        return
    place_together(fit)
    for k in range(fit.count):
        if not fit.lines[k].placed:
            _add_to_residual(fit, k, -1.0)
    measure(fit)


@kernel
def remove(fit: Fit, k: int) -> None:
    """Drop a line. The last line takes its index."""
    rss = fit.rss
    lift(fit, k)
    _disturb(fit, k, abs(fit.rss - rss))
    fit.count -= 1
    copy_row(fit.lines[k], fit.lines[fit.count])


@kernel
def add(fit: Fit, freq: float) -> int:
    """Add a steady line, with the amplitude that the residual has at its frequency, and return its index."""
    window = fit.window
    k = append(fit, freq)
    line = fit.lines[k]
    fold(window, line)
    make_wave(window, line, 0)
    project(fit, 0, 0, window.projections[0])
    weight = fit.kept * window.power_sums[int(fit.tapered), 0]
    # A real line has half its amplitude at its frequency, unless it meets its mirror image there.
    halved = window.real and distance(window, freq, -freq) > 1.0
    line.amp = window.projections[0, 0] * ((2.0 if halved else 1.0) / weight)
    line.energy = norm(line.amp) * weight * (0.5 if halved else 1.0)
    add_wave(window, (fit.re, fit.im), (fit.re, fit.im), 0, -line.amp)
    line.placed = True
    measure(fit)
    _disturb(fit, k, line.energy)
    return k


@kernel
def _note(fit: Fit, k: int) -> None:
    """Copy a line's place and slack to the window's lists."""
    window, line = fit.window, fit.lines[k]
    window.freqs[k] = line.freq
    window.reaches[k] = JOINED_WIDTHS * half_width(line) + JOINED_DECAYS * decay_width(line)
    window.strictness[k] = 1.0 / tolerance(fit, line.floor)
    window.slacks[k] = min(line.slack, _UNTRIED * (norm(line.amp) + window.least_energy))


@kernel
def note_all(fit: Fit) -> None:
    for k in range(fit.count):
        _note(fit, k)


@kernel
def _loosest(window: Window, count: int) -> int:
    """The line with the most slack for its tolerance, or -1 if none has enough to be worth a step."""
    slacks, strictness, ratios = window.slacks, window.strictness, window.gap[:count]
    for k in range(count):
        ratios[k] = slacks[k] * strictness[k]
    most = greatest(ratios)
    for k in range(count if most > 1.0 else 0):
        if ratios[k] == most:
            return k
    return -1


@kernel
def _gather(window: Window, count: int, first: int, within: float) -> int:
    """Fill `members` with a line, the lines linked to it, and the nearest others that have slack."""
    gap, freqs, reaches = window.gap[:count], window.freqs, window.reaches
    slacks, strictness = window.slacks, window.strictness
    fill(gap, np.inf)
    size, newest = 0, first
    while newest >= 0 and size < len(window.members):
        window.members[size] = newest
        size += 1
        gap[newest], wanted = -1.0, 0
        freq, reach = freqs[newest], within + reaches[newest] if size < GROUP_SIZE else -np.inf
        for k in range(count):
            apart = distance(window, freqs[k], freq)
            joins = (apart < LINKED_BINS) | ((apart < reach + reaches[k]) & (slacks[k] * strictness[k] > 1.0))
            gap[k] = min(gap[k], apart if joins else np.inf)
            wanted += (gap[k] >= 0.0) & (gap[k] < (np.inf if size < GROUP_SIZE else LINKED_BINS))
        newest = -1
        for k in range(count if wanted else 0):
            if gap[k] >= 0.0 and (newest < 0 or gap[k] < gap[newest]):
                newest = k
    return size


@kernel
def _loosen_others(fit: Fit, line: Line, energy: float) -> None:
    """As `_disturb` does, in the window's lists."""
    window, freqs, slacks = fit.window, fit.window.freqs, fit.window.slacks
    spread, freq, tapered = energy * (1.0 + 2.0 * half_width(line)), line.freq, _is_tapered(fit, line)
    for k in range(fit.count):
        slacks[k] += spread * _crosstalk(distance(window, freqs[k], freq), tapered)


@kernel
def _settle_lone_lines(fit: Fit) -> None:
    gains, slacks = fit.window.gap, fit.window.slacks
    place_all(fit)
    for _ in range(ROUNDS_TOGETHER):
        if not step_together(fit):
            return
        for k in range(fit.count):
            if gains[k] >= 0.0:
                _note(fit, k)
        for k in range(fit.count):
            if gains[k] > 0.0:
                own = slacks[k]
                _loosen_others(fit, fit.lines[k], gains[k])
                slacks[k] = own


@kernel
def settle(fit: Fit) -> None:
    """Refine until no line has slack, or the work runs out."""
    window, count, refined = fit.window, fit.count, 0
    within = np.inf if fit.tolerance <= TOLERANCE else JOINED_BINS  # a fine fit feels even distant lines
    note_all(fit)
    if count >= least_together(window) and fit.local_noise and not fit.blanked + window.missing:
        _settle_lone_lines(fit)
    for turn in range(MOST_SWEEPS * count):
        loosest = _loosest(window, count)
        is_cut_short = (turn > 0 and must_stop(window)) or (
            refined > HURRIED_SWEEPS * count and is_hurried(window)
        )
        if loosest < 0 or is_cut_short:
            break
        size = _gather(window, count, loosest, within)
        if turn == 0 and size < count:
            place_all(fit)
        rss = fit.rss
        refine(fit, size)
        refined += size
        for member in range(size if size < count else 0):
            _loosen_others(fit, fit.lines[window.members[member]], abs(rss - fit.rss) / size)
        for member in range(size):
            _note(fit, window.members[member])
    for k in range(count):
        fit.lines[k].slack = window.slacks[k]
