"""The samples' weights: none for a click or a missing sample, and a taper when loud noise would leak."""

import math

import numpy as np

from tracker.core.arithmetic import fill, greatest
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats
from tracker.core.solver.model import Fit
from tracker.core.solver.waves import measure
from tracker.core.tuning import (
    BEFORE_STRIKE,
    CLICK_GAP,
    CLICK_POWER,
    CLICK_TAIL,
    EVEN_KURTOSIS,
    LONGEST_CLICK,
    MOST_BLANKED,
    PULSE,
    QUIET_PART,
    SHORTEST_BURST,
    STRIKE,
    TIE,
    TIME_PARTS,
    TONAL_EVIDENCE,
)


@kernel
def _reweigh(fit: Fit) -> None:
    total, weight = 0.0, fit.weight
    for i in range(len(weight)):
        total += weight[i]
    fit.weighted, fit.kept = True, min(total / fit.window.power_sums[int(fit.tapered), 0], 1.0)
    measure(fit)
    for k in range(fit.count):
        fit.lines[k].slack = np.inf


@kernel
def taper(fit: Fit) -> None:
    weighted, weight, shape = fit.weighted, fit.weight, fit.window.taper
    for i in range(len(weight)):
        weight[i] = shape[i] * (weight[i] if weighted else 1.0)
    fit.tapered = True
    _reweigh(fit)


@kernel
def untaper(fit: Fit) -> None:
    weight = fit.weight
    for i in range(len(weight)):
        weight[i] = weight[i] > 0.0
    fit.tapered = False
    _reweigh(fit)


@kernel
def leak_of_gaps(fit: Fit) -> float:
    """The share of a line's power that the samples of no weight can leak to any frequency."""
    return (2.0 * (1.0 - fit.kept)) ** 2


@kernel
def survives_taper(fit: Fit) -> bool:
    """Whether most of the samples' energy does. That of a ring-down lies under the taper's edge."""
    window, total = fit.window, 0.0
    for i in range(window.n):
        total += window.taper[i] * (window.re[i] ** 2 + window.im[i] ** 2)
    return total > 0.5 * window.energy


@kernel
def is_uneven(fit: Fit) -> bool:
    """Whether the residual's energy is less evenly spread over time than noise would have it."""
    n, weighted = fit.window.n, fit.weighted
    parts = min(max(n // (2 * TIME_PARTS), 1), TIME_PARTS)
    total = squares = 0.0
    quietest = np.inf
    for part in range(parts):
        start, stop = part * n // parts, (part + 1) * n // parts
        re, im, weight = fit.re[start:stop], fit.im[start:stop], fit.weight[start:stop]
        energy = 0.0
        for i in range(len(re)):
            power = re[i] * re[i] + im[i] * im[i] if not weighted or weight[i] > 0.0 else 0.0
            energy += power
            squares += power * power
        total, quietest = total + energy, min(quietest, energy)
    gaussian = 2.0 + fit.window.real
    return n * squares > EVEN_KURTOSIS * gaussian * total * total or quietest * parts < QUIET_PART * total


@kernel
def strike_at(fit: Fit) -> int:
    """The sample at which the residual leaps from near silence, or 0 if it does not."""
    re, im, power = fit.re, fit.im, fit.window.scratch_re
    for i in range(len(power)):
        power[i] = re[i] * re[i] + im[i] * im[i]
    limit, before, first = STRIKE * greatest(power), 0.0, 0
    while power[first] < limit:
        before, first = before + power[first], first + 1
    return first if first >= SHORTEST_BURST and before < BEFORE_STRIKE * limit * first else 0


@kernel
def _typical(power: Floats, means: Floats) -> float:
    """The median of the mean power over parts of the window."""
    n, parts = len(power), min(TIME_PARTS, len(power) // 2)
    for part in range(parts):
        start, stop = part * n // parts, (part + 1) * n // parts
        total, stretch = 0.0, power[start:stop]
        for i in range(len(stretch)):
            total += stretch[i]
        mean, place = total / (stop - start), part
        while place and means[place - 1] > mean:
            means[place], place = means[place - 1], place - 1
        means[place] = mean
    return means[parts // 2]


@kernel
def _next_run(power: Floats, limit: float, start: int) -> tuple[int, int]:
    """The first run over the limit from `start` on, bridging short gaps. It is empty if there is none."""
    while start < len(power) and power[start] <= limit:
        start += 1
    stop = ahead = start
    while ahead < min(len(power), stop + CLICK_GAP):
        ahead += 1
        stop = ahead if power[ahead - 1] > limit else stop
    return start, stop


@kernel
def _has_frequency(fit: Fit, start: int, stop: int) -> bool:
    """Whether a run obeys r[i - 1] + r[i + 1] = c r[i], as a sinusoid does, far better than noise would."""
    if stop - start < SHORTEST_BURST:
        return False
    sides = middles = cross = 0.0
    for i in range(start + 1, stop - 1):
        re, im = fit.re[i - 1] + fit.re[i + 1], fit.im[i - 1] + fit.im[i + 1]
        sides, middles = sides + re * re + im * im, middles + fit.re[i] ** 2 + fit.im[i] ** 2
        cross += re * fit.re[i] + im * fit.im[i]
    left = (sides - cross * cross / middles) / (2.0 * middles)
    return left < min(0.5, math.exp(-TONAL_EVIDENCE / (stop - start - 2)))


@kernel
def _ends_sharply(power: Floats, limit: float, stop: int) -> bool:
    """Whether what follows a run is well under the limit, as the tail of a ring-down is not."""
    after, total = power[stop : stop + LONGEST_CLICK], 0.0
    for value in after:
        total += min(value, limit)
    return total <= CLICK_TAIL * limit * LONGEST_CLICK


@kernel
def _is_pulse_train(power: Floats, limit: float) -> bool:
    """Whether the runs are three or more and evenly spaced, which makes them a comb of harmonics."""
    runs = last = gap = 0
    start, stop = _next_run(power, limit, 0)
    while start < stop:
        if runs > 1 and abs(start - last - gap) > CLICK_GAP:
            return False
        runs, gap, last = runs + 1, start - last, start
        start, stop = _next_run(power, limit, stop)
    return runs > 2


@kernel
def blank_clicks(fit: Fit) -> bool:
    """Give no weight to the residual's loud runs that have no frequency, if they are few. True if any."""
    window = fit.window
    power, n = window.scratch_re, window.n
    if not fit.weighted:
        fill(fit.weight, 1.0)
    re, im, weight = fit.re, fit.im, fit.weight
    for i in range(n):
        power[i] = (re[i] * re[i] + im[i] * im[i]) * (weight[i] > 0.0)
    loudest, blanked = greatest(power), 0
    limit = max(_typical(power, window.scratch_im) * CLICK_POWER * (1 + window.real), window.least_energy)
    if loudest <= limit or _is_pulse_train(power, max(limit, PULSE * loudest)):
        return False
    start, stop = _next_run(power, limit, 0)
    while start < stop:
        if (
            stop - start <= LONGEST_CLICK
            and _ends_sharply(power, limit, stop)
            and not _has_frequency(fit, start, stop)
        ):
            fill(power[start:stop], np.inf)
            blanked += stop - start
        elif (
            greatest(power[start:stop]) > (1.0 - TIE) * loudest
        ):  # the lesser runs are then most likely its tail
            return False
        start, stop = _next_run(power, limit, stop)
    if not 0 < blanked <= MOST_BLANKED * n - fit.blanked:
        return False
    for i in range(n):
        if power[i] == np.inf:
            fit.weight[i] = fit.re[i] = fit.im[i] = 0.0
    fit.blanked += blanked
    _reweigh(fit)
    return True
