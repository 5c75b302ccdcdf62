"""The paper's ladder: L(q) = N ln(RSS_q / N) for the best q steady lines in white noise.

The detector's lines are one rung. Lower rungs come of removing its weakest lines and higher ones of adding
the residual's peaks. The short ladder goes only as far, and as exactly, as it takes to be sure of the knee.
"""

import math

import numpy as np

from tracker.core.arithmetic import fill
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State, clear_row, copy_row
from tracker.core.noise.spectrum import (
    Spectrum,
    new_spectrum,
    next_peak,
    peak_at,
    strongest,
    transform,
)
from tracker.core.paper.criteria import TONE_PARAMETERS, curvature, penalty
from tracker.core.solver.edit import add, lift, remove, settle
from tracker.core.solver.extent import is_too_high, samples_on
from tracker.core.solver.model import (
    LINE,
    Fit,
    Lines,
    Window,
    append,
    copy_fit,
    distance,
    is_full,
    is_steady,
    make_steady,
    new_fit,
    reset_fit,
)
from tracker.core.tuning import (
    COUPLING_DOUBT,
    EXACT_RUNG,
    GRID_LOSS,
    KNEE_CAUTION,
    KNEE_MARGIN,
    LADDER_LEEWAY,
    LADDER_WORK,
    MDL_DOUBT,
    MORE_RUNGS,
    MOST_EXPLAINED,
    NEARBY_FIRST,
    NOISE_PEAK,
    PEAK_RANGE,
    RIVAL_PEAK,
    ROUGH_COLOUR,
    ROUGH_RUNG,
    RUNG_STARTS,
    SEPARATE_BINS,
    SHORT_KNEE_CAUTION,
    SHORT_RIVAL_PEAK,
    SHORT_WINDOW,
    SPLIT_OFFSET,
    TINY,
)


class Ladder(State):
    top: Fit
    other: Fit
    origin: Fit
    trial: Fit
    spectrum: Spectrum
    max_order: int
    full: bool
    exact: bool
    """Fit every rung to its optimum and keep its lines."""
    band_centre: float
    band_reach: float
    rss: Floats
    values: Floats
    """L(q), up to `height`."""
    height: int
    certain: bool
    """Whether the full ladder would have the same knee."""
    energies: Floats
    kept: Lines
    offsets: Floats


def new_ladder(window: Window, max_order: int, full: bool, exact: bool) -> Ladder:
    rss, values, energies, offsets = np.zeros((4, len(window.gap) + 2))
    return Ladder(
        top=new_fit(window, LADDER_LEEWAY),
        other=new_fit(window, LADDER_LEEWAY),
        origin=new_fit(window, LADDER_LEEWAY),
        trial=new_fit(window, LADDER_LEEWAY),
        spectrum=new_spectrum(window),
        max_order=max_order,
        full=full,
        exact=exact,
        rss=rss,
        values=values,
        energies=energies,
        kept=np.empty(rung_start(max_order + 1) if exact else 0, LINE),
        offsets=offsets,
    )


@kernel
def in_band(ladder: Ladder, freq: float) -> bool:
    return distance(ladder.top.window, freq, ladder.band_centre) <= ladder.band_reach


@kernel
def is_careful(ladder: Ladder) -> bool:
    """Whether its rungs get all the work that they need."""
    return ladder.exact or ladder.top.window.n <= SHORT_WINDOW


@kernel
def rung_start(q: int) -> int:
    """Where the lines of rung q begin, in a list of every rung's."""
    return q * (q - 1) // 2


@kernel
def _terms(fit: Fit) -> int:
    count = 0
    for k in range(fit.count):
        count += not fit.lines[k].nuisance
    return count


@kernel
def _set_rung(ladder: Ladder, q: int, rss: float) -> None:
    window = ladder.top.window
    ladder.rss[q] = rss
    ladder.values[q] = window.n * math.log(max(rss, window.least_energy) / window.n)


@kernel
def _record(ladder: Ladder, fit: Fit) -> bool:
    """Make the fit its rung's, if it is the best so far."""
    q = _terms(fit)
    if q > ladder.max_order or not fit.rss < ladder.rss[q]:
        return False
    _set_rung(ladder, q, fit.rss)
    if ladder.exact:
        kept, count = ladder.kept[rung_start(q) :], 0
        for k in range(fit.count):
            line = fit.lines[k]
            if not line.nuisance:
                copy_row(kept[count], line)
                count += 1
            elif line.phase_degree == 0:
                ladder.offsets[q] = line.amp.real
    return True


@kernel
def _adopt(ladder: Ladder, found: Fit) -> None:
    """Make the top rung from the detector's lines, steady and unweighted."""
    top = ladder.top
    plain = _is_plain(found)
    for fit in (top, ladder.other, ladder.origin, ladder.trial):
        if fit.weighted or fit.window.missing:
            reset_fit(fit)
    if not plain:
        reset_fit(top)
    if plain:
        copy_fit(top, found)
    else:
        top.count = found.count
    for k in range(top.count):
        line = top.lines[k]
        if not plain:
            copy_row(line, found.lines[k])
            line.amp *= (
                0.0 if line.envelope_degree and line.segments else samples_on(top.window, line) / top.window.n
            )
            line.placed, line.slack = False, np.inf
        if not line.nuisance and not (is_steady(line) and line.phase_degree):
            make_steady(line)
            line.slack = np.inf
        line.nuisance |= not in_band(ladder, line.freq)
    settle(top)


@kernel
def _descend(ladder: Ladder) -> None:
    """Fit the rungs under the top one, leaving rung 0 in `other`."""
    fit = ladder.other
    copy_fit(fit, ladder.top)
    while True:
        _record(ladder, fit)
        weakest = -1
        for k in range(fit.count):
            line = fit.lines[k]
            if not line.nuisance and (weakest < 0 or line.energy < fit.lines[weakest].energy):
                weakest = k
        if weakest < 0:
            return
        remove(fit, weakest)
        settle(fit)


@kernel
def _step_up(ladder: Ladder, fit: Fit, starts: int) -> bool:
    """Add the line that explains most, trying the highest peaks and a line split in two. False if none."""
    window, origin = fit.window, ladder.origin
    if is_full(fit) or fit.rss <= window.least_energy:
        return False
    transform(ladder.spectrum, fit)
    freq, power = strongest(ladder.spectrum, ladder.band_centre, ladder.band_reach, np.inf)
    if power == 0.0:
        return False
    if starts > 1:
        copy_fit(origin, fit)
    highest = power
    add(fit, freq)
    settle(fit)
    for start in range(1, starts):
        trial = ladder.trial
        if start < starts - 1:
            freq, power = strongest(ladder.spectrum, ladder.band_centre, ladder.band_reach, power)
            if power < (SHORT_RIVAL_PEAK if window.n <= SHORT_WINDOW else RIVAL_PEAK) * highest:
                continue
            copy_fit(trial, origin)
            add(trial, freq)
        elif not _split(ladder, trial, fit.lines[fit.count - 1].freq):
            continue
        settle(trial)
        if trial.rss < fit.rss:
            copy_fit(fit, trial)
    return True


@kernel
def _split(ladder: Ladder, trial: Fit, near: float) -> bool:
    """Start from the strongest line near a frequency, or else of all, as two lines half a bin apart."""
    copy_fit(trial, ladder.origin)
    best, most = -1, 0.0
    for k in range(trial.count):
        line = trial.lines[k]
        claim = line.energy * (NEARBY_FIRST if distance(trial.window, line.freq, near) < 2.0 else 1.0)
        if not line.nuisance and claim > most:
            best, most = k, claim
    if best < 0:
        return False
    lift(trial, best)
    line = trial.lines[best]
    twin = trial.lines[append(trial, line.freq + SPLIT_OFFSET)]
    line.freq -= SPLIT_OFFSET
    twin.amp = line.amp = 0.5 * line.amp
    return True


@kernel
def _noise_drop(window: Window, q: int) -> float:
    """About what L falls by when rung q takes the highest peak of mere noise."""
    dof = 0.5 * window.n if window.real else window.n
    return window.n * math.log1p((math.log(dof) + 1.0) / max(dof - 0.5 * TONE_PARAMETERS * q, 1.0))


@kernel
def _top_curvatures(ladder: Ladder, height: int) -> tuple[float, float]:
    """The greatest curvature of the rungs so far, and the second greatest."""
    first = second = -np.inf
    for q in range(1, height):
        bend = curvature(ladder.values, q)
        first, second = max(first, bend), max(second, min(first, bend))
    return first, second


@kernel
def _is_sure(ladder: Ladder, height: int, least_rss: float) -> bool:
    """Whether no higher rung within reach is likely to bend more than the knee so far."""
    window = ladder.top.window
    if height < 2:
        return False
    last_drop = ladder.values[height - 1] - ladder.values[height]
    # Steady lines could still gain what the shapes of the detector's lines did.
    unexplained = window.n * math.log(max(ladder.rss[height] / (least_rss + TINY), 1.0))
    caution = SHORT_KNEE_CAUTION if window.n <= SHORT_WINDOW else KNEE_CAUTION
    return (
        _top_curvatures(ladder, height)[0]
        > caution * max(last_drop, _noise_drop(window, height)) + unexplained
    )


@kernel
def _insert(energies: Floats, count: int, energy: float) -> int:
    i = count
    while i and energies[i - 1] < energy:
        energies[i] = energies[i - 1]
        i -= 1
    energies[i] = energy
    return count + 1


@kernel
def _estimate(ladder: Ladder, fit: Fit, spectrum: Spectrum, rough: bool, hurried: bool) -> bool:
    """Fill in the ladder with no further fit, from the energies of the lines and of the residual's peaks.

    True if that settles the knee: it is beyond doubt, or no few rungs more would make it so.
    """
    window, energies = fit.window, ladder.energies
    count, closest = 0, np.inf
    for k in range(fit.count):
        line = fit.lines[k]
        for other in range(k):
            closest = min(closest, distance(window, line.freq, fit.lines[other].freq))
        if not line.nuisance and in_band(ladder, line.freq):
            count = _insert(energies, count, line.energy)
    lines, weakest = count, energies[count - 1] if count else np.inf
    if not (rough or hurried) and (lines >= ladder.max_order or closest < SEPARATE_BINS):
        return False
    # Loud noise elsewhere, or what a line that moves has left, may come before the weaker lines.
    peak = strongest(spectrum, ladder.band_centre, ladder.band_reach, np.inf)[1]
    least, left = max(min(peak, max(weakest, NOISE_PEAK * fit.rss / window.n)), PEAK_RANGE * peak), fit.rss
    point = next_peak(spectrum, 0, GRID_LOSS * least) if peak > weakest else spectrum.points
    while point < spectrum.points and count < ladder.max_order - 1:
        freq, power = peak_at(spectrum, point)
        if least < power < MOST_EXPLAINED * left and in_band(ladder, freq):
            count, left = _insert(energies, count, power), left - power
        point = next_peak(spectrum, point + 1, GRID_LOSS * least)
    count = _insert(energies, count, min(least, MOST_EXPLAINED * left))
    rss = left - min(least, MOST_EXPLAINED * left)
    for q in range(count, -1, -1):
        _set_rung(ladder, q, rss)
        rss += energies[q - 1] if q else 0.0
    ladder.height = min(count, ladder.max_order)
    if rough:
        return True
    if lines >= ladder.max_order or closest < SEPARATE_BINS:
        return False
    if lines == 0:
        # With no line there is no knee to find, only whether MDL would take the first rung.
        drop = (0.5 if window.real else 1.0) * (ladder.values[0] - ladder.values[1])
        if window.n <= SHORT_WINDOW:
            return ladder.values[0] - ladder.values[1] < _noise_drop(window, 1)
        return abs(drop / penalty(1, window.n, TONE_PARAMETERS) - 1.0) > MDL_DOUBT
    if count > lines + MORE_RUNGS:
        return True
    first, second = _top_curvatures(ladder, count)
    return first - second > COUPLING_DOUBT * window.n / closest and _is_sure(ladder, count, np.inf)


@kernel
def _is_plain(fit: Fit) -> bool:
    """Whether the fit is the paper's kind: steady lines, with weight on every sample that there is."""
    plain = not fit.tapered and not fit.blanked
    for k in range(fit.count):
        plain &= is_steady(fit.lines[k])
    return plain


@kernel
def climb(ladder: Ladder, found: Fit, residual: Spectrum, colour: float, hurried: bool) -> None:
    """Fill `values` up to `height`, given the detector's fit and the spectrum and colour of its residual.

    Lines that change, and noise that is not white, take many more rungs than they seem to, with shallow
    knees among them. The short ladder does not follow those, and is then not `certain`. Nor is it when it is
    too `hurried` to fit rungs that it would need.
    """
    window = found.window
    # Rungs are cheap in a short window, where one changing line is often two, and for a lone line.
    cheap = window.n <= SHORT_WINDOW or (_terms(found) == 1 and colour == 0.0 and not found.tapered)
    hurried &= not is_careful(ladder)
    fitted = not hurried and (ladder.exact or found.blanked > 0 or (cheap and not _is_plain(found)))
    rough = not _is_plain(found) or colour > ROUGH_COLOUR
    estimated = not fitted and _estimate(ladder, found, residual, rough, hurried)
    guessed = hurried and not estimated
    if not (estimated or guessed):
        _fit_rungs(ladder, found)
    first = _top_curvatures(ladder, ladder.height)[0]
    doubt = KNEE_MARGIN * _noise_drop(window, ladder.height) + window.n * colour
    ladder.certain = ladder.full or (_is_plain(found) and first > doubt and not guessed)


@kernel
def _fit_rungs(ladder: Ladder, found: Fit) -> None:
    top, window = ladder.top, found.window
    careful = is_careful(ladder)
    top.tolerance = ladder.other.tolerance = ladder.trial.tolerance = (
        EXACT_RUNG if ladder.exact else ROUGH_RUNG
    )
    window.work_limit = np.inf if careful else window.work + LADDER_WORK
    _adopt(ladder, found)
    fill(ladder.rss, np.inf)
    _descend(ladder)
    known = min(_terms(top), ladder.max_order)
    starts = RUNG_STARTS if careful else 1
    if careful:  # the best few lines need not be among the detector's
        for _ in range(known):
            if not _step_up(ladder, ladder.other, starts):
                break
            if _record(ladder, ladder.other) and _terms(ladder.other) == _terms(top):
                copy_fit(top, ladder.other)
    height = known
    while height < ladder.max_order:
        if (
            not ladder.full
            and height > known
            and (
                height >= known + MORE_RUNGS
                or _is_sure(ladder, height, np.inf if found.weighted else found.rss)
            )
        ):
            break
        height += 1
        if not (
            _step_up(ladder, top, starts if height <= known + MORE_RUNGS else 1) and _record(ladder, top)
        ):
            _repeat_rung(ladder, height)
        elif careful and height == known + 1 and not _is_plain(found):
            _descend(ladder)  # a changing line may have been two, either of which is the better rung below
    ladder.height = height
    for q in range(1, height + 1):
        if ladder.rss[q] > ladder.rss[q - 1]:
            _repeat_rung(ladder, q)


@kernel
def rung_as_fit(ladder: Ladder, q: int) -> Fit:
    """Rung q's lines."""
    fit, kept = ladder.other, ladder.kept[rung_start(q) :]
    fit.count, fit.rss = q, ladder.rss[q]
    for k in range(q):
        copy_row(fit.lines[k], kept[k])
        fit.lines[k].gathered = False
    return fit


@kernel
def limit_amplitudes(ladder: Ladder, fit: Fit) -> None:
    """Give lines that cancel at heights that the samples cannot hold the amplitudes that each has alone."""
    scratch, window = ladder.trial, fit.window
    reset_fit(scratch)
    for k in range(fit.count):
        line = fit.lines[k]
        if is_too_high(window, line):
            line.amp, line.unconverged = scratch.lines[add(scratch, line.freq)].amp, True


@kernel
def _repeat_rung(ladder: Ladder, q: int) -> None:
    """When no better is found, a rung is the one below and a line of no amplitude."""
    _set_rung(ladder, q, ladder.rss[q - 1])
    if ladder.exact:
        kept, below = ladder.kept[rung_start(q) :], ladder.kept[rung_start(q - 1) :]
        for k in range(q - 1):
            copy_row(kept[k], below[k])
        clear_row(kept[q - 1])
        ladder.offsets[q] = ladder.offsets[q - 1]
