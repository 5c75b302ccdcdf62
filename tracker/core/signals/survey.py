"""Finds the wide signals that have no onset to be found by: those on from the start, or that crept in.

They are humps in the mean of the last HISTORY looks. So are a receiver's passband and a crowd of lines.
"""

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, Ints, State
from tracker.core.signals.background import guess_floor
from tracker.core.signals.bursts import NONE, Bursts, close_burst, find_edges, open_burst
from tracker.core.signals.spectrogram import past, rounding_noise, share_edges, total
from tracker.core.signals.tuning import (
    BLOCK,
    BODY,
    DIP,
    EDGE,
    FADED,
    FAINT,
    HISTORY,
    HUMP,
    LEAST_WIDTH,
    LEVEL_GROUND,
    MOST_LOBES,
    MOSTLY_LINES,
    WEAKER,
    WIDEST_HUMP,
)
from tracker.core.signals.verdict import has_steady_power, is_lively, is_restless


class Survey(State):
    bursts: Bursts
    mean: Floats
    ground: Floats
    """`mean` with its humps taken off."""
    over: Floats
    followed: Floats
    """The part of `mean` in tracks that lasted."""
    scratch: Floats
    starts: Ints
    stops: Ints
    """Of the humps."""
    ages: Ints
    """For each block, the surveys in a row that have found it over the ground, and in no signal."""


def new_survey(bursts: Bursts) -> Survey:
    blocks = len(bursts.owner)
    floats = {name: np.zeros(blocks) for name in ("mean", "ground", "over", "followed", "scratch")}
    return Survey(
        bursts=bursts,
        starts=np.zeros(blocks, int),
        stops=np.zeros(blocks, int),
        ages=np.zeros(blocks, int),
        **floats,
    )


@kernel
def _spread_least(values: Floats, reach: int, scratch: Floats) -> None:
    """Replace each value by the least within `reach`, in steps that double."""
    done, last = 0, len(values) - 1
    while done < reach:
        step = min(done + 1, reach - done)
        for b in range(len(values)):
            scratch[b] = min(values[max(b - step, 0)], values[b], values[min(b + step, last)])
        for b in range(len(values)):
            values[b] = scratch[b]
        done += step


@kernel
def _find_ground(survey: Survey) -> None:
    """A morphological opening of the mean: it keeps slopes and steps, and takes off what is narrow."""
    gram = survey.bursts.gram
    mean, ground = survey.mean[: gram.blocks], survey.ground[: gram.blocks]
    mean[:] = 0.0
    for ago in range(HISTORY):
        totals = gram.totals[past(gram, ago)]
        for b in range(len(mean)):
            mean[b] += totals[b] / HISTORY
    least, last = rounding_noise(gram), len(mean) - 1
    for b in range(len(mean)):  # the median of three, or the least of many noisy means would lie too low
        left, right = mean[max(b - 1, 0)], mean[min(b + 1, last)]
        ground[b] = max(min(left, right), min(max(left, right), mean[b]), least)
    for _ in range(2):
        _spread_least(ground, len(mean) // (2 * WIDEST_HUMP), survey.scratch)
        for b in range(len(mean)):
            ground[b] = -ground[b]
    for b in range(len(mean)):
        over = max(mean[b] - ground[b], 0.0)
        earlier = survey.ages[b] if gram.looks > HISTORY and FADED * survey.over[b] > over else 0
        survey.over[b] = over
        survey.ages[b] = (
            earlier + 1 if mean[b] > EDGE * ground[b] and survey.bursts.held[b] <= gram.looks - HISTORY else 0
        )


@kernel
def _find_humps(survey: Survey) -> int:
    """Runs over the ground, cut at deep valleys. After the first survey, none that a burst holds or held."""
    mean, ground, owner = survey.mean, survey.ground, survey.bursts.owner
    looks = survey.bursts.gram.looks
    blocks, count, first = survey.bursts.gram.blocks, 0, 0
    while first < blocks:
        peak, valley, end = first, first, first
        while end < blocks and mean[end] > EDGE * ground[end]:
            if DIP * mean[valley] < min(mean[peak], mean[end]):
                end = valley
                break
            peak = end if mean[end] > mean[peak] else peak
            valley = end if peak == end or mean[end] < mean[valley] else valley
            end += 1
        is_held = looks > HISTORY and (survey.bursts.held[peak] > looks - HISTORY or owner[peak] != NONE)
        if total(mean[first:end]) > HUMP * total(ground[first:end]) and not is_held:
            survey.starts[count], survey.stops[count] = first, end
            count += 1
        first = max(end, first + 1)
    return count


@kernel
def _stands_alone(survey: Survey, start: int, stop: int) -> bool:
    """Whether it has the same flat floor on both sides, and is clear of 0 Hz, where a passband would lie."""
    gram, margin = survey.bursts.gram, max((stop - start) // BLOCK, BLOCK)
    low, high = start - margin, stop + margin
    zero = -gram.first_hz / (BLOCK * gram.point_hz)
    if low < 0 or high > gram.blocks or low <= zero <= high:
        return False
    left, right = total(survey.mean[low:start]) / margin, total(survey.mean[stop:high]) / margin
    return max(left, right) < LEVEL_GROUND * min(left, right, LEVEL_GROUND * survey.ground[start])


@kernel
def _is_accounted_for(survey: Survey, start: int, stop: int) -> bool:
    """Whether it has lain in a signal of late, or may be the product of a new and far stronger one."""
    bursts, power, held = survey.bursts, total(survey.over[start:stop]), 0.0
    for b in range(start, stop):
        held += survey.over[b] if bursts.held[b] > bursts.gram.looks - HISTORY else 0.0
    for index in range(bursts.count):
        burst = bursts.rows[index]
        if burst.open and not burst.surveyed and burst.looks < 2 * HISTORY and burst.level > FAINT * power:
            return True
    return WEAKER * held > power


@kernel
def _is_signal(survey: Survey, start: int, stop: int, lobes: int) -> bool:
    gram, over = survey.bursts.gram, survey.over[start:stop]
    low, high = share_edges(over, BODY)
    if BLOCK * (high - low - 1.0) < LEAST_WIDTH:  # the blocks add one to any width
        return False
    if total(survey.followed[start:stop]) > MOSTLY_LINES * total(over):
        return False
    if gram.looks > HISTORY and _is_accounted_for(survey, start, stop):
        return False
    mean, ground, in_lines = total(survey.mean[start:stop]), total(survey.ground[start:stop]), 0.0
    for row in range(HISTORY):
        in_lines += total(gram.in_lines[row][start:stop]) / HISTORY
    spread = 0  # looks that have their share of what lies between the lines
    for row in range(HISTORY):
        power = total(gram.totals[row][start:stop])
        if FADED * power <= mean:
            return False
        spread += FADED * (power - total(gram.in_lines[row][start:stop]) - ground) > total(over) - in_lines
    is_lines = lobes > 1 or in_lines > MOSTLY_LINES * total(over) or 2 * spread < HISTORY
    if not is_lively(gram, start, stop, HISTORY) or (
        is_lines and not is_restless(gram, start, stop, HISTORY)
    ):
        return False
    return has_steady_power(gram, start, stop, HISTORY) or (lobes == 1 and _stands_alone(survey, start, stop))


@kernel
def _open(survey: Survey, start: int, stop: int) -> None:
    """Turn a hump into a burst, with the ground as its floor."""
    bursts = survey.bursts
    entry = NONE
    for b in range(start, stop):  # parts of it may have been taken for bursts, or even for a signal
        if bursts.owner[b] == NONE:
            continue
        stray = bursts.rows[bursts.owner[b]]
        if stray.open and not stray.surveyed and NONE in (entry, stray.entry):
            entry = max(entry, stray.entry)
            close_burst(bursts, bursts.owner[b], NONE)
    index = open_burst(bursts, start, stop)
    if index == NONE:
        return
    burst, background = bursts.rows[index], bursts.background
    for b in range(start, stop):
        guess_floor(background, b, survey.ground[b])
        for ago in range(HISTORY):
            background.lines[b + 1] = min(background.lines[b + 1], bursts.gram.in_lines[ago, b])
        bursts.spectra[index][BLOCK * b : BLOCK * (b + 1)] = survey.over[b] * HISTORY / BLOCK
    burst.entry, burst.surveyed, burst.on = entry, True, True
    burst.on_slope = not _stands_alone(survey, start, stop)
    burst.power = burst.level = total(survey.over[start:stop])
    burst.head[:] = burst.tail[:] = burst.level
    burst.looks, burst.energy, burst.born = HISTORY, HISTORY * burst.level, burst.born - HISTORY + 1
    burst.first_s, burst.last_s = bursts.time_s - (HISTORY - 1) * bursts.look_s, bursts.time_s
    find_edges(bursts, index)
    # It has been there for as long as most of it has.
    surveys = weights = 0.0
    for b in range(start, stop):
        surveys, weights = surveys + survey.ages[b] * survey.over[b], weights + survey.over[b]
    burst.earlier = HISTORY * (max(int(np.rint(surveys / weights)) - 1, 0))


@kernel
def _last_lobe(survey: Survey, first: int, count: int) -> int:
    """The last of the humps that make one signal with the first, or NONE. Its lobes are of like power."""
    gram, start = survey.bursts.gram, survey.starts[first]
    last = first
    while not has_steady_power(gram, survey.starts[last], survey.stops[last], HISTORY):
        if last + 1 == count or survey.starts[last + 1] > survey.stops[last]:
            # A wandering carrier leaves valleys that a longer mean would fill.
            if last > first and _is_signal(survey, start, survey.stops[last], last - first + 1):
                return last
            break
        last += 1
    power, lobes = total(survey.over[start : survey.stops[first]]), 0
    for last in range(first, count):
        other = total(survey.over[survey.starts[last] : survey.stops[last]])
        if other > WEAKER * power or lobes == MOST_LOBES:
            break
        if WEAKER * other < power:
            continue
        if lobes and has_steady_power(gram, survey.starts[last], survey.stops[last], HISTORY):
            break
        lobes += 1
        if _is_signal(survey, start, survey.stops[last], lobes):
            return last
        if lobes == 1 and has_steady_power(gram, start, survey.stops[first], HISTORY):
            break
    return NONE


@kernel
def survey_humps(survey: Survey) -> None:
    """Open a burst for each hump, or run of humps, that is a signal."""
    _find_ground(survey)
    count, first = _find_humps(survey), 0
    while first < count:
        last = _last_lobe(survey, first, count)
        if last != NONE:
            _open(survey, survey.starts[first], survey.stops[last])
        first = max(first, last) + 1
