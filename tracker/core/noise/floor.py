"""The noise at each frequency: a learned shape, times the present window's level, times any bands in it.

It works on cells of about one bin, and comes with its degrees of freedom.
"""

import math

import numpy as np

from tracker.core.arithmetic import fill
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, State
from tracker.core.noise.bands import STEP, Bands, accumulate, divide, may_hold_bands, new_bands
from tracker.core.noise.spectrum import Spectrum
from tracker.core.solver.extent import energy_alone
from tracker.core.solver.gram import half_width
from tracker.core.solver.model import Fit, Line, offset_between
from tracker.core.tuning import (
    BANDS_WORK,
    CANCELLING,
    LOBE_CELLS,
    NEAR_BINS,
    SKIRT_CELLS,
    SKIRT_SHARE,
    SURVEY_WORK,
    TAPERED_DOF,
)

_LOG_ERROR = 1e-5


class Floor(State):
    spectrum: Spectrum
    cells: int
    per_bin: float
    cell_dof: float
    """Independent complex values in a cell."""
    least: float
    """Rounding leaves this much noise."""

    # The present window.
    bands: Bands
    """Over the whole spectrum. Its findings hold only if `surprised`."""
    level: float
    dof: float
    """The values behind `level`."""
    surprised: bool
    """Whether the window holds bands, beyond the learned shape."""

    had_bands: bool
    last_noise: Floats
    """The finished window's noise, for display, if it held bands."""

    # What has been learned.
    average: Floats
    seen: Floats
    """Independent windows in each cell's average."""
    shape: Floats
    inverse_shape: Floats
    shape_dof: Floats
    flat: bool
    age: float
    """Independent windows since the last band."""


def new_floor(spectrum: Spectrum) -> Floor:
    cells = (spectrum.points + 1) // 2
    floor = Floor(
        spectrum=spectrum,
        cells=cells,
        per_bin=0.5 * spectrum.per_bin,
        bands=new_bands(cells),
        **{
            name: np.zeros(cells)
            for name in ("last_noise", "average", "seen", "shape", "inverse_shape", "shape_dof")
        },
    )
    reset_floor(floor)
    return floor


@kernel
def reset_floor(floor: Floor) -> None:
    floor.average[:] = floor.shape[:] = floor.inverse_shape[:] = 1.0
    floor.seen[:] = floor.age = floor.level = 0.0
    floor.shape_dof[:] = np.inf
    floor.flat, floor.surprised, floor.had_bands = True, False, False


@inlined
def wrap_cell(floor: Floor, cell: int) -> int:
    """The cell itself, round the circle, or its mirror image for real samples."""
    if 0 <= cell < floor.cells:
        return cell
    period = floor.spectrum.fourier.size // 2
    cell = cell + period if -period <= cell < 0 else cell % period  # a division is slow
    return cell if cell < floor.cells else period - cell


@kernel
def cell_of(floor: Floor, freq: float) -> int:
    return wrap_cell(floor, int(np.rint(freq * floor.per_bin)))


@inlined
def slot_of(floor: Floor, cell: int, first: int) -> int:
    """A cell's place in a stretch that begins at cell `first`. It may lie beyond either end."""
    slot = wrap_cell(floor, cell) - first
    return slot + floor.cells if slot < 0 and not floor.spectrum.window.real else slot


@kernel
def degrees_taken(line: Line) -> float:
    """The complex values of the noise that fitting a line uses up."""
    return 1.0 + 0.5 * (line.phase_degree + line.envelope_degree)


@kernel
def footprint(floor: Floor, line: Line) -> float:
    """How many cells to either side a line takes noise from."""
    return max(floor.per_bin * (degrees_taken(line) + half_width(line)), LOBE_CELLS)


@kernel
def _spread(floor: Floor, values: Floats, first: int, line: Line, amount: float) -> None:
    """Add an amount to a stretch, in a triangle over the line's footprint."""
    width, centre = footprint(floor, line), line.freq * floor.per_bin
    low, high = int(np.ceil(centre - width)), int(np.floor(centre + width))
    total = 0.0
    for cell in range(low, high + 1):
        total += width - abs(cell - centre)
    for cell in range(low, high + 1):
        slot = slot_of(floor, cell, first)
        if 0 <= slot < len(values):
            own_mirror = floor.spectrum.window.real and (cell == 0 or cell == floor.cells - 1)
            values[slot] += (1 + own_mirror) * amount * (width - abs(cell - centre)) / total


@inlined
def _fill_cells(power: Floats, points: Floats, inverse_shape: Floats, least: float, scale: float) -> None:
    for i in range(len(power)):
        mean = 0.5 * (0.5 * (points[2 * i] + points[2 * i + 2]) + points[2 * i + 1])
        power[i] = max(mean, least) * inverse_shape[i] * scale


@kernel
def tabulate(floor: Floor, bands: Bands, spectrum: Spectrum, fit: Fit, first: int, count: int) -> None:
    """Give `bands` a stretch of the residual's spectrum, with the dissolved lines back in it."""
    window, scale = fit.window, 1.0 / floor.level
    power, room, lines = bands.power[:count], bands.room[:count], bands.lines[:count]
    before_wrap = min(count, floor.cells - first)
    _fill_cells(
        power[:before_wrap], spectrum.power[2 * first :], floor.inverse_shape[first:], floor.least, scale
    )
    _fill_cells(power[before_wrap:], spectrum.power, floor.inverse_shape, floor.least, scale)
    fill(room, 1.0)
    fill(lines, 0.0)
    middle, reach = (first + 0.5 * count) / floor.per_bin, 0.5 * count / floor.per_bin + LOBE_CELLS
    for k in range(fit.count):
        line = fit.lines[k]
        if abs(offset_between(window, line.freq, middle)) > reach:
            continue
        cell = cell_of(floor, line.freq)
        if line.dissolved:
            # Lines that overlap have more than their own energy, and those that cancel less than they seem.
            alone = energy_alone(window, line)
            energy = math.sqrt(line.energy * max(min(alone, CANCELLING * line.energy), line.energy))
            _spread(floor, power, first, line, energy * floor.per_bin * floor.inverse_shape[cell] * scale)
        else:
            taken = degrees_taken(line) * (0.5 if line.nuisance and window.real else 1.0)
            _spread(floor, room, first, line, -taken * floor.per_bin)
            if 0 <= slot_of(floor, cell, first) < count:
                lines[slot_of(floor, cell, first)] += 1.0
    accumulate(bands, count)


@kernel
def survey(floor: Floor, fit: Fit) -> None:
    """Measure the present window's noise, from the spectrum of the fit's residual."""
    bands, cells = floor.bands, floor.cells
    floor.cell_dof = (TAPERED_DOF if fit.tapered else 1.0) / floor.per_bin
    floor.level = floor.level or fit.rss / fit.window.n + floor.least
    tabulate(floor, bands, floor.spectrum, fit, 0, cells)
    steps = cells // STEP
    fit.window.work += SURVEY_WORK * cells // fit.window.n
    change = bands.power_sums[steps] / bands.room_sums[steps]
    floor.dof = bands.room_sums[steps] * floor.cell_dof
    floor.surprised = may_hold_bands(bands, steps, change, floor.cell_dof)
    if floor.surprised:
        fit.window.work += BANDS_WORK * cells // fit.window.n
        one_level = floor.dof * (math.log(change) + 1.0)
        floor.surprised = divide(bands, cells, floor.cell_dof, False) < one_level - _LOG_ERROR * floor.dof
    if floor.surprised:
        change = bands.commonest
        levels = bands.level
        for cell in range(cells):
            levels[cell] /= change
    floor.level *= change


@inlined
def is_white(floor: Floor) -> bool:
    return floor.flat and not floor.surprised


@inlined
def cell_noise(floor: Floor, cell: int) -> float:
    return floor.level * floor.shape[cell] * (floor.bands.level[cell] if floor.surprised else 1.0)


@kernel
def whiten_peaks(floor: Floor, heights: Floats) -> None:
    """For each cell, the higher of its two points of the spectrum, over its noise."""
    power, inverse, levels = floor.spectrum.power[1:], floor.inverse_shape, floor.bands.level
    for cell in range(len(heights)):
        heights[cell] = max(power[2 * cell], power[2 * cell + 1]) * inverse[cell]
    for cell in range(len(heights) if floor.surprised else 0):
        heights[cell] /= levels[cell]


@kernel
def noise_at(floor: Floor, freq: float) -> tuple[float, float]:
    """The noise at a frequency, and the degrees of freedom behind it."""
    cell = cell_of(floor, freq)
    dof = floor.bands.dof[cell] * floor.cell_dof if floor.surprised else floor.dof
    return max(cell_noise(floor, cell), floor.least), 1.0 / (1.0 / dof + 1.0 / floor.shape_dof[cell])


@kernel
def rise_beside(floor: Floor, freq: float) -> float:
    """How much higher the learned shape is a cell away. It is made of runs, and its edges are unsure."""
    cell = cell_of(floor, freq)
    beside = max(floor.shape[wrap_cell(floor, cell - 1)], floor.shape[wrap_cell(floor, cell + 1)])
    return math.sqrt(max(beside * floor.inverse_shape[cell], 1.0))


@kernel
def flank_noise(floor: Floor, freq: float, reach: int) -> float:
    """The noise at a frequency, or that on the louder side `reach` cells away if it is less."""
    cell = cell_of(floor, freq)
    left, right = wrap_cell(floor, cell - reach), wrap_cell(floor, cell + reach)
    flank = max(cell_noise(floor, left), cell_noise(floor, right))
    return max(min(cell_noise(floor, cell), flank), floor.least)


@kernel
def clear_noise(floor: Floor, freq: float, width: float) -> float:
    """The noise under a line, without a skirt that peaks there."""
    return flank_noise(
        floor, freq, max(SKIRT_CELLS, int(SKIRT_SHARE * floor.spectrum.window.n + NEAR_BINS * width))
    )


@kernel
def significance(energy: float, noise: float, dof: float) -> float:
    """The log likelihood ratio of a line against estimated noise. With much data, energy over noise."""
    return dof * math.log1p(energy / (dof * noise))


@kernel
def deep_share(floor: Floor, depth: float) -> float:
    """The share of the spectrum whose noise lies this many times under the mean."""
    if is_white(floor):
        return 0.0
    total, deep, shape, levels, surprised = 0.0, 0, floor.shape, floor.bands.level, floor.surprised
    for cell in range(len(shape)):
        total += shape[cell] * (levels[cell] if surprised else 1.0)
    for cell in range(len(shape)):
        deep += shape[cell] * (levels[cell] if surprised else 1.0) < total / (depth * len(shape))
    return deep / floor.cells
