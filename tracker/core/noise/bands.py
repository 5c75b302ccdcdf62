"""Describes a stretch of spectrum as a known floor and bands of noise, as briefly as it can.

A cell holds `power`, over the known floor, in `room` independent values. For their sums P and R over a run:

    on the floor   P
    as a band      R ln(P / R) + R        (Whittle's likelihood at the best level, P / R)

and each change from one run to the next has a price. Dynamic programming finds the cheapest division.
"""

import math
from typing import Any

import numpy as np

from tracker.core.arithmetic import fill, log_ratio
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.lanes import LANES, MOST_LANES, everywhere, lesser, load, load_pairs, store, store_pairs
from tracker.core.jit.state import Floats, Floats2D, Ints, Singles, State, aligned, aligned_rows
from tracker.core.tuning import (
    BAND_PRICE,
    ENTRY_PRICE,
    FEWEST_CELLS,
    FLOOR_PRIOR_DOF,
    LEAST_ROOM,
    NARROW_PRICE,
    NARROWEST_BAND,
    SKIRT_DISCOUNT,
    SLOPE_PRICE,
    SURPRISE,
    TIE,
    TINY,
)

STEP = 2
"""Runs begin and end at multiples of this many cells."""
_FLAT = [(length, 0.0) for length in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128)]
_SLOPED = [
    (length, sign * slope) for length, slope in ((4, 1.6), (6, 1.3), (6, 0.8), (8, 1.1)) for sign in (-1, 1)
]
_LENGTHS, _SLOPES = (np.array(column) for column in zip(*_FLAT, *_SLOPED, strict=True))
"""The kinds of band: their steps, and the nepers of power by which each step rises."""
_FLAT_KINDS, _KINDS = len(_FLAT), len(_LENGTHS)
_SHORT_KINDS = sum(length <= MOST_LANES for length, _ in _FLAT)
_PADDING = 16
"""Steps. Costs are found so many at a time, and those beyond the last step are never used."""
_BY_RUN = np.argsort([length / 2 if length % 3 == 0 else length for length, _ in _FLAT])
"""The flat kinds, with three runs straight after one."""
_SCREENED: Any = (4, 16, 64)
_ROUNDING = 1e-15
"""Of a difference of two running sums, as a share of the total."""
_LONGEST = int(_LENGTHS.max())


class Bands(State):
    sloped: bool
    """Whether bands may slope, which takes twice as long."""
    # Given, for each cell.
    power: Floats
    room: Floats
    lines: Floats
    """How many lines lie in it."""
    # Found, for each cell.
    level: Floats
    """Over the known floor."""
    dof: Floats
    """The room behind `level`."""
    is_band: Ints
    commonest: float
    """The level of the run with the most room."""
    # For each step.
    power_sums: Floats
    room_sums: Floats
    line_sums: Floats
    run_power: Singles
    run_room: Singles
    run_costs: Singles
    """Of the run that begins there, as bands are costed."""
    band_costs: Floats2D
    """[kind, last step + 1]"""
    least: Floats
    """The least cost so far, before the price of what follows. Infinities pad it, for bands too long."""
    on_floor: Floats
    in_band: Floats
    """The least costs that end on the floor, and with the end of a band."""


def new_bands(cells: int) -> Bands:
    steps = cells // STEP + 1
    power, room, lines, level, dof, is_band = aligned(6, cells)
    run_power, run_room, run_costs = aligned(3, steps + _PADDING + _LONGEST, np.float32)
    return Bands(
        run_power=run_power,
        run_room=run_room,
        run_costs=run_costs,
        power=power,
        room=room,
        lines=lines,
        level=level,
        dof=dof,
        is_band=is_band.view(np.int64),
        **{
            name: np.zeros(steps + _PADDING)
            for name in ("power_sums", "room_sums", "line_sums", "on_floor", "in_band")
        },
        least=np.full(_LONGEST + steps + _PADDING, np.inf),
        band_costs=aligned_rows(_KINDS, steps + _PADDING),
    )


@kernel
def accumulate(bands: Bands, cells: int) -> int:
    """Sum the first `cells` cells by steps, and return how many there are. The last takes any odd cell."""
    power, room, lines, steps = bands.power, bands.room, bands.lines, cells // STEP
    power_sums, room_sums, line_sums = bands.power_sums, bands.room_sums, bands.line_sums
    for i in range(steps):
        power_sums[i + 1] = power[2 * i] + power[2 * i + 1]
    for i in range(steps):
        room_sums[i + 1] = max(room[2 * i] + room[2 * i + 1], LEAST_ROOM)
    for i in range(steps):
        line_sums[i + 1] = lines[2 * i] + lines[2 * i + 1]
    a = b = c = 0.0
    for i in range(1, steps + 1):
        a, b, c = a + power_sums[i], b + room_sums[i], c + line_sums[i]
        power_sums[i], room_sums[i], line_sums[i] = a, b, c
    if cells % STEP:
        power_sums[steps] += power[cells - 1]
        room_sums[steps] += max(room[cells - 1], 0.0)
        line_sums[steps] += lines[cells - 1]
    return steps


@kernel
def may_hold_bands(bands: Bands, steps: int, level: float, cell_dof: float) -> bool:
    """A quick look, at a few widths, for a stretch that departs from one level.

    Its deviance P - R - R ln(P / R) is close to Pade's 1.5 (P - R)^2 / (2 P + R).
    """
    power_sums, room_sums, count, limit = bands.power_sums, bands.room_sums, 0, SURPRISE / (1.5 * cell_dof)
    for length in _SCREENED:
        power_ends, room_ends = power_sums[length:], room_sums[length:]
        for i in range(steps + 1 - length):
            power, room = (power_ends[i] - power_sums[i]) * (1.0 / level), room_ends[i] - room_sums[i]
            count += (power - room) ** 2 > limit * (2.0 * power + room)
    return count > 0


@inlined
def _padded(count: int) -> int:
    return (count + _PADDING - 1) // _PADDING * _PADDING


@kernel
def _cost_flat(bands: Bands, steps: int, cell_dof: float, averaged: bool) -> None:
    """Cost the flat kinds, in single precision. Each is a run, or three, and the runs keep doubling."""
    power, room, found, span = bands.run_power, bands.run_room, bands.run_costs, 1
    power_sums, room_sums, line_sums = bands.power_sums, bands.room_sums, bands.line_sums
    mean = power_sums[steps] / steps + TINY
    per_room = np.float32(math.log(mean) + 1.0)
    for i in range(steps):
        power[i] = max((power_sums[i + 1] - power_sums[i]) * (1.0 / mean), _ROUNDING * steps)
        room[i] = room_sums[i + 1] - room_sums[i]
    for kind in _BY_RUN:
        length = _LENGTHS[kind]
        count = _padded(steps + 1 - length)
        if length == 3 * span:
            next_power, next_room = power[span:], room[span:]
            last_power, last_room = power[2 * span :], room[2 * span :]
            for i in range(count):
                whole = room[i] + next_room[i] + last_room[i]
                found[i] = whole * (log_ratio(power[i] + next_power[i] + last_power[i], whole) + per_room)
        else:
            for i in range(0, count if length > span else 0, MOST_LANES):
                sums = load_pairs(power, room, i, MOST_LANES) + load_pairs(power, room, i + span, MOST_LANES)
                store_pairs(power, room, i, MOST_LANES, sums)
            for i in range(count if averaged or length > 1 else 0):
                found[i] = room[i] * (log_ratio(power[i], room[i]) + per_room)
            span = length
        costs, line_ends = bands.band_costs[kind, length:], line_sums[length:]
        if length * STEP >= NARROWEST_BAND or averaged:
            for i in range(count):
                costs[i] = cell_dof * found[i] + BAND_PRICE
        elif length == 1:
            fill(costs[:count], np.inf)
        else:  # it is most likely the skirt of a line
            for i in range(count):
                price = -SKIRT_DISCOUNT if line_ends[i] > line_sums[i] else NARROW_PRICE
                costs[i] = cell_dof * found[i] + BAND_PRICE + price


@kernel
def _cost_sloped(bands: Bands, kind: int, steps: int, cell_dof: float) -> None:
    """With step k at exp(s k) times the first's level: R ln(sum P_k exp(-s k) / R) + R + s sum k R_k."""
    length, slope = _LENGTHS[kind], _SLOPES[kind]
    count = max(steps + 1 - length, 0)
    costs, moments = bands.band_costs[kind, length : length + count], bands.in_band
    fill(costs, _ROUNDING * bands.power_sums[steps] * math.exp(-max(slope, 0.0) * length))
    fill(moments[:count], 0.0)
    for k in range(length):
        weight, power, room = math.exp(-slope * k), bands.power_sums[k:], bands.room_sums[k:]
        for i in range(count):
            costs[i] += weight * (power[i + 1] - power[i])
            moments[i] += k * (room[i + 1] - room[i])
    room_sums, room_ends = bands.room_sums, bands.room_sums[length:]
    mean = bands.power_sums[steps] / steps + TINY
    per_room = math.log(mean) + 1.0
    for i in range(count):
        total = room_ends[i] - room_sums[i]
        level = log_ratio(costs[i] * (1.0 / mean), total) + per_room
        costs[i] = cell_dof * (total * level + slope * moments[i]) + BAND_PRICE + SLOPE_PRICE


@kernel
def _mark_run(bands: Bands, start: int, stop: int, last_cell: int, kind: int) -> float:
    """Give a run of steps its level, and return its room. `kind` is -1 on the floor."""
    prior, slope = (FLOOR_PRIOR_DOF, 0.0) if kind < 0 else (0.0, _SLOPES[kind])
    room, power = (
        bands.room_sums[stop] - bands.room_sums[start] + prior,
        bands.power_sums[stop] - bands.power_sums[start],
    )
    level = rise = 1.0
    if slope:
        power, level, rise = 0.0, math.exp(-0.5 * slope / STEP), math.exp(slope / STEP)
        for step in range(start, stop):
            power += (bands.power_sums[step + 1] - bands.power_sums[step]) * math.exp(slope * (start - step))
    level *= max((power + prior) / room, _ROUNDING**2)
    levels, dof, is_band = (
        bands.level[STEP * start : last_cell],
        bands.dof[STEP * start :],
        bands.is_band[STEP * start :],
    )
    for i in range(len(levels)):
        levels[i], dof[i], is_band[i] = level, room, kind >= 0
    for i in range(1, len(levels) if slope else 0):
        levels[i] = levels[i - 1] * rise
    return room


@inlined
def _band_cost(bands: Bands, kind: int, end: int) -> float:
    """The least cost of the first `end` steps, if they end with this kind of band."""
    return bands.least[_LONGEST + end - _LENGTHS[kind]] + bands.band_costs[kind, end]


@kernel
def _find_least_costs(bands: Bands, steps: int, cell_dof: float, entry: float) -> None:
    """Bands that begin before a block of `LANES` steps are tried for all its steps at once."""
    least, costs, power_sums, sloped = bands.least, bands.band_costs, bands.power_sums, bands.sloped
    floor_costs, band_costs = bands.on_floor, bands.in_band
    on_floor, in_band, last = 0.0, np.inf, 0.0
    least[_LONGEST], floor_costs[0], band_costs[0] = last, on_floor, in_band
    for first in range(1, steps + 1, LANES):
        long = everywhere(np.inf)
        for kind in range(_FLAT_KINDS - 1, _SHORT_KINDS - 1, -1):
            long = lesser(
                long, load(least, _LONGEST + first - _LENGTHS[kind], LANES) + load(costs[kind], first, LANES)
            )
        store(band_costs, first, LANES, long)
        for end in range(first, min(first + LANES, steps + 1)):
            on_floor = min(on_floor, in_band + BAND_PRICE) + cell_dof * (
                power_sums[end] - power_sums[end - 1]
            )
            in_band = band_costs[end]
            for kind in range(_FLAT_KINDS, _KINDS if sloped else _FLAT_KINDS):
                in_band = min(in_band, _band_cost(bands, kind, end))
            # The shortest come last, since they wait for the last steps.
            for kind in range(_SHORT_KINDS - 1, 0, -1):
                in_band = min(in_band, _band_cost(bands, kind, end))
            in_band = min(in_band, last + costs[0, end])
            last = min(in_band, on_floor + entry)
            least[_LONGEST + end], floor_costs[end], band_costs[end] = last, on_floor, in_band


@kernel
def divide(bands: Bands, cells: int, cell_dof: float, averaged: bool) -> float:
    """Find the cheapest division of the first `cells` cells, once accumulated, and return its cost.

    An `averaged` spectrum is smooth enough for bands of any width.
    """
    steps, kinds = cells // STEP, _KINDS if bands.sloped else _FLAT_KINDS
    if len(bands.power) <= FEWEST_CELLS:  # a few lines would fill any band, so there is one level
        bands.commonest = bands.power_sums[steps] / bands.room_sums[steps]
        return cell_dof * _mark_run(bands, 0, steps, cells, 0) * (math.log(bands.commonest) + 1.0)
    _cost_flat(bands, steps, cell_dof, averaged)
    for kind in range(_FLAT_KINDS, kinds):
        _cost_sloped(bands, kind, steps, cell_dof)
    on_floor, in_band, entry = bands.on_floor, bands.in_band, 0.0 if averaged else ENTRY_PRICE
    _find_least_costs(bands, steps, cell_dof, entry)
    stop, is_band, most = steps, in_band[steps] < on_floor[steps] - TIE, 0.0
    while stop:
        kind, least = 0 if is_band else -1, np.inf
        for other in range(kinds if is_band else 0):
            cost = _band_cost(bands, other, stop)
            kind, least = (other, cost) if cost < least - TIE else (kind, least)
        start = stop - (_LENGTHS[kind] if is_band else 1)
        while not is_band and start and on_floor[start] < in_band[start] + BAND_PRICE + TIE:
            start -= 1
        room = _mark_run(bands, start, stop, cells if stop == steps else STEP * stop, kind)
        if room > most + TIE:
            most, bands.commonest = room, bands.level[start + stop]
        stop, is_band = start, not is_band or in_band[start] < on_floor[start] + entry - TIE
    return min(in_band[steps], on_floor[steps])
