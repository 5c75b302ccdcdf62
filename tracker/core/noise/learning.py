"""Learns the floor's shape: a band is adopted at once, and the average of later windows then refines it."""

import math

import numpy as np

from tracker.core.arithmetic import exponential
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats
from tracker.core.noise.bands import accumulate, divide
from tracker.core.noise.floor import Floor, wrap_cell
from tracker.core.tuning import (
    ADOPTED,
    AVERAGE_DOF,
    FLOOR_MEMORY,
    NARROWEST_BAND,
    OPENING_BIAS,
    SMOOTH_EVERY,
)


@kernel
def _extremes_of_five(floor: Floor, values: Floats, sign: float, out: Floats) -> None:
    """The greatest of each cell and its four neighbours, or the least if `sign` is -1."""
    inner, second, third, fourth, fifth = out[2:-2], values[1:], values[2:], values[3:], values[4:]
    for i in range(len(inner)):
        outer = max(sign * values[i], sign * fifth[i])
        inner[i] = sign * max(outer, sign * second[i], sign * third[i], sign * fourth[i])
    for edge in range(-2, 2):
        cell, most = edge % floor.cells, -np.inf
        for step in range(-2, 3):
            most = max(most, sign * values[wrap_cell(floor, cell + step)])
        out[cell] = sign * most


@kernel
def _run_end(levels: Floats, start: int) -> int:
    stop = start
    while stop < len(levels) and levels[stop] == levels[start]:
        stop += 1
    return stop


@kernel
def _tilt_runs(floor: Floor) -> None:
    """Make the shape from the runs' levels. Each slopes as far as its cells and both its neighbours agree."""
    levels, power, room, shape = floor.bands.level, floor.bands.power, floor.bands.room, floor.shape
    before, start, stop = 0, 0, _run_end(levels, 0)
    while start < stop:
        after, level, middle = _run_end(levels, stop), levels[start], 0.5 * (start + stop - 1)
        moment = inertia = 0.0
        for cell in range(start, stop):
            moment += (cell - middle) * (power[cell] / level - room[cell])
            inertia += (cell - middle) ** 2 * room[cell]
        slope = moment / inertia if 1 < stop - start < len(levels) else 0.0
        left = math.log(level / levels[before]) * 2.0 / (stop - before) if start else slope
        right = math.log(levels[stop] / level) * 2.0 / (after - start) if stop < after else slope
        slope = max(min(slope, left, right), 0.0) + min(max(slope, left, right), 0.0)
        for cell in range(start, stop):
            shape[cell] = level * exponential(slope * (cell - middle))
        before, start, stop = start, stop, after


@kernel
def _smooth(floor: Floor) -> None:
    """Make the shape from the average, without its peaks under five cells wide: those are missed lines."""
    bands, average, seen, cells = floor.bands, floor.average, floor.seen, floor.cells
    power, rooms, levels, dof = bands.power, bands.room, bands.level, bands.dof
    _extremes_of_five(floor, average, -1.0, levels)
    _extremes_of_five(floor, levels, 1.0, power)
    total = room = 0.0
    for cell in range(cells):
        rooms[cell] = AVERAGE_DOF * seen[cell]
        # The least of noisy values is low, and the more so the fewer windows they average.
        power[cell] *= AVERAGE_DOF * (seen[cell] + OPENING_BIAS * math.sqrt(seen[cell]))
        total, room = total + power[cell], room + rooms[cell]
    mean = total / room
    for cell in range(cells):
        power[cell] /= mean
        average[cell] /= mean
    floor.level *= mean
    accumulate(bands, cells)
    divide(bands, cells, floor.cell_dof, True)
    floor.flat = dof[0] > room - AVERAGE_DOF
    shape, inverse, shape_dof = floor.shape, floor.inverse_shape, floor.shape_dof
    cell_dof = np.inf if floor.flat else floor.cell_dof
    _tilt_runs(floor)
    for cell in range(cells):
        inverse[cell], shape_dof[cell] = 1.0 / shape[cell], dof[cell] * cell_dof


@kernel
def learn(floor: Floor, novelty: float, index: int) -> None:
    """Add the surveyed window to the shape. `novelty` is 1 unless it overlaps the last one."""
    bands, average, seen, shape = floor.bands, floor.average, floor.seen, floor.shape
    levels, is_band, last_noise, level = bands.level, bands.is_band, floor.last_noise, floor.level
    adopted, dof, floor.had_bands = 0, bands.dof, floor.surprised
    for cell in range(floor.cells if floor.surprised else 0):
        rise, before = levels[cell], seen[cell]
        last_noise[cell] = level * shape[cell] * rise
        adopt = (is_band[cell] != 0) & ((before == 0.0) | (rise > ADOPTED) | (rise < 1.0 / ADOPTED))
        adopt &= (rise < 1.0) | (dof[cell] > NARROWEST_BAND)  # else it may be a line, or its skirt
        shape[cell] *= rise if adopt else 1.0
        seen[cell] = 0.0 if adopt else before
        adopted += adopt
    if adopted:
        floor.age = 0.0
    points, room, scale, least = floor.spectrum.power, bands.room, 1.0 / floor.level, floor.least
    for cell in range(floor.cells):
        weight = novelty if seen[cell] > 0.0 else 1.0
        seen[cell] = min(seen[cell] + weight, FLOOR_MEMORY)
        power = max(0.5 * (0.5 * (points[2 * cell] + points[2 * cell + 2]) + points[2 * cell + 1]), least)
        filled = power * scale + (1.0 - max(room[cell], 0.0)) * shape[cell]
        average[cell] += weight / seen[cell] * (filled - average[cell])
    floor.age += novelty
    # Going by the window's index lets runs that start at different samples come to the same results.
    every = 1 << int(math.log2(max(min(0.5 * floor.age, SMOOTH_EVERY) / novelty, 1.0)))
    if (
        adopted
        or (floor.age > 1.0 and index % every == 0)
        or (floor.surprised and index % (every // 4 + 1) == 0)
    ):
        _smooth(floor)
    floor.surprised = False
