"""The evidence for a faint tone at each point of the spectrum, over all the windows so far."""

import math

import numpy as np

from tracker.core.faint import tuning
from tracker.core.faint.recursion import REACH, ROWS, Rows, add_rows, advance, write_ratios
from tracker.core.jit.compile import inlined, kernel
from tracker.core.jit.state import Floats, Singles, State, aligned
from tracker.core.noise.floor import Floor
from tracker.core.noise.spectrum import Spectrum, wrap_point

WIDTH = 2 * tuning.HALF_WIDTH + 1
_MARGIN = 2 * tuning.GROUND_STEP
_ONE, _ZERO = np.float32(1.0), np.float32(0.0)
_RANGE = 1e15
"""Of powers over the floor, and of its shape, so that single precision holds their products."""


class Paths(State):
    spectrum: Spectrum
    looks: int
    """Windows since the last step."""
    sums: Singles
    """Of their power over the floor."""
    is_open: Singles
    """0 where a known line has been in one of them, and elsewhere 1."""
    lengths: float
    """Steps so far."""
    mean: Singles
    """Of the power over the floor, with a margin at either end."""
    inverse_ground: Singles
    """The floor over the noise, which is higher on a hump that the floor has smoothed away."""
    rows: Rows
    total: Singles
    ages: Singles
    """Steps for which the evidence near each point has been stirring."""
    # Scratch space.
    weights: Floats
    powers: Singles
    ratios: Singles
    scratch: Singles


def new_paths(spectrum: Spectrum) -> Paths:
    points = spectrum.points
    exact = ("sums", "is_open", "inverse_ground", "total", "ages")
    spare = ("powers", "ratios", "scratch")
    return Paths(
        spectrum=spectrum,
        mean=np.zeros(points + 2 * _MARGIN, np.float32),
        weights=np.zeros(points),
        rows=np.zeros((ROWS, points), np.float32),
        **dict(zip(exact, aligned(len(exact), points, np.float32), strict=True)),
        **dict(zip(spare, aligned(len(spare), max(points, WIDTH) + 2 * REACH, np.float32), strict=True)),
    )


@kernel
def reset_paths(paths: Paths) -> None:
    paths.sums[:] = paths.rows[:, :] = paths.total[:] = paths.ages[:] = 0.0
    paths.is_open[:] = paths.mean[:] = paths.inverse_ground[:] = 1.0
    paths.looks, paths.lengths = 0, 0.0


@kernel
def add_look(paths: Paths, floor: Floor) -> None:
    """Take in the residual's spectrum, over its noise. A point between two cells has the louder one's."""
    sums, power, cells, scale = paths.sums, floor.spectrum.power[1:], floor.cells, 1.0 / floor.level
    weights, inverse, levels = paths.weights, floor.inverse_shape, floor.bands.level
    for cell in range(cells):
        weights[cell] = scale * inverse[cell]
    for cell in range(cells if floor.surprised else 0):
        weights[cell] /= levels[cell]
    weights[cells], following = weights[0], weights[1:]
    for cell in range(len(sums) // 2):
        sums[2 * cell] += min(power[2 * cell] * weights[cell], _RANGE)
        sums[2 * cell + 1] += min(power[2 * cell + 1] * min(weights[cell], following[cell]), _RANGE)
    paths.looks += 1


@kernel
def add_line(paths: Paths, freq: float, strength: float) -> None:
    """Put back a line that the residual lacks. (1 - d^2)^3 is near enough to its lobe."""
    spectrum = paths.spectrum
    nearest = int(np.rint(freq * spectrum.per_bin))
    for point in range(nearest - 1, nearest + 2):
        lobe = (1.0 - (point / spectrum.per_bin - freq) ** 2) ** 3
        paths.sums[wrap_point(spectrum, point)] += min(strength * lobe, _RANGE)


@kernel
def close(paths: Paths, freq: float, reach: float) -> None:
    """Let no path pass within `reach` bins of a frequency, in this step."""
    spectrum = paths.spectrum
    nearest, steps = int(np.rint(freq * spectrum.per_bin)), int(reach * spectrum.per_bin)
    for point in range(nearest - steps, nearest + steps + 1):
        paths.is_open[wrap_point(spectrum, point)] = 0.0


@inlined
def power_at(paths: Paths, point: int) -> float:
    """The mean of the looks since the last step, over the noise."""
    return paths.sums[point] * paths.is_open[point] * paths.inverse_ground[point] / paths.looks


@kernel
def variance_of_looks(paths: Paths, hop: float) -> float:
    """Of their mean in noise, counting what it shares with the steps before and after."""
    return (2.0 / (3.0 * hop) + hop / 3.0 if hop < 1.0 else 1.0) / paths.looks


@kernel
def learn_ground(paths: Paths, floor: Floor) -> None:
    """Raise the floor to the median of five points of the mean spectrum.

    That follows a slope, a step or a hump, but not a line. It is slow, so it stays near the floor. It never
    lowers the floor: after a band has come or gone, that made lasting tracks of the noise.
    """
    spectrum, points, step = paths.spectrum, len(paths.sums), tuning.GROUND_STEP
    shape, cells, following = paths.ratios, floor.shape, floor.shape[1:]
    for cell in range(floor.cells - 1):
        shape[2 * cell], shape[2 * cell + 1] = cells[cell], max(cells[cell], following[cell])
    last = floor.cells - 1
    shape[2 * last], shape[2 * last + 1] = cells[last], max(cells[last], cells[0])
    for i in range(points):
        shape[i] = min(max(shape[i], np.float32(1.0 / _RANGE)), np.float32(_RANGE))
    sums, before, own, after = paths.sums, paths.scratch, paths.scratch[1:], paths.scratch[2:]
    share, ceiling = np.float32(1.0 / (3.0 * paths.looks)), np.float32(tuning.CEILING / 3.0)
    for i in range(points):
        own[i] = min(share * sums[i], ceiling) * shape[i]
    before[0], own[points] = own[wrap_point(spectrum, -1)], own[wrap_point(spectrum, points)]
    mean, most = paths.mean[_MARGIN:], np.float32(tuning.GROUND_RANGE)
    paths.lengths += 1.0
    pace = np.float32(1.0 / min(paths.lengths, tuning.GROUND_MEMORY))
    trust = np.float32(paths.lengths / (paths.lengths + tuning.GROUND_PRIOR))
    for i in range(points):
        kept = min(max(mean[i], shape[i] / most), most * shape[i])
        mean[i] = kept + pace * (before[i] + own[i] + after[i] - kept)
    for i in range(_MARGIN):
        paths.mean[i] = mean[wrap_point(spectrum, i - _MARGIN)]
        mean[points + i] = mean[wrap_point(spectrum, points + i)]
    a, b, c, d = paths.mean, paths.mean[step:], paths.mean[3 * step :], paths.mean[4 * step :]
    inverse, rounding = paths.inverse_ground, np.float32(tuning.CROWN)
    for i in range(points):
        low, high = max(min(a[i], b[i]), min(c[i], d[i])), min(max(a[i], b[i]), max(c[i], d[i]))
        median = max(min(low, high), min(max(low, high), mean[i]))
        crown = rounding * max(min(b[i], c[i]) - max(a[i], d[i]), _ZERO)  # a median cuts off a hump's top
        inverse[i] = shape[i] / (shape[i] + trust * max(median + crown - shape[i], _ZERO))


@kernel
def take_step(paths: Paths, hop: float) -> None:
    """Move the evidence on by the looks since the last step."""
    points, share, variance = len(paths.sums), np.float32(1.0 / paths.looks), variance_of_looks(paths, hop)
    sums, is_open, inverse = paths.sums, paths.is_open, paths.inverse_ground
    powers, ratios, total, ages = paths.powers, paths.ratios[:points], paths.total, paths.ages
    for i in range(points):
        powers[i] = share * sums[i] * is_open[i] * inverse[i]
    for row in range(ROWS):
        if row == 0 or row == ROWS - 1:
            write_ratios(ratios, powers, tuning.NEARLY_PLAIN if row else tuning.FAINT, variance)
        advance(paths.rows, row, ratios, 1.0 / ROWS, paths.scratch)
    add_rows(total, paths.rows)
    before, old, after = paths.scratch, paths.scratch[1:], paths.scratch[2:]
    for i in range(points):
        old[i] = ages[i]
    before[0], old[points], stirred = ages[points - 1], ages[0], np.float32(math.exp(tuning.STIRRED))
    for i in range(points):
        ages[i] = max(before[i], old[i], after[i]) + _ONE if total[i] > stirred else _ZERO
    for i in range(points):
        sums[i], is_open[i] = _ZERO, _ONE
    paths.looks = 0


@kernel
def age_at(paths: Paths, point: int) -> float:
    """Steps since the evidence at a point began: as many as it has stirred, and those that it took to."""
    stirring = paths.ages[point] - 0.5
    if stirring < 0.0:
        return 0.0
    rate = max(math.log(paths.total[point]) - tuning.STIRRED, 1.0) / stirring
    return min(stirring + min((tuning.STIRRED - tuning.AT_REST) / rate, stirring), paths.lengths - 0.5)


@kernel
def hand_over(paths: Paths, point: int, rows: Rows) -> None:
    """Move the evidence about a point to a tone's own rows, as chances."""
    for row in range(ROWS):
        a, own = paths.rows[row], rows[row]
        for i in range(WIDTH):
            own[i] = a[wrap_point(paths.spectrum, point + i - tuning.HALF_WIDTH)] / paths.total[point]


@kernel
def forget(paths: Paths, point: int) -> None:
    """Drop the evidence on the hill about a point."""
    for i in range(-tuning.HALF_WIDTH // 2, tuning.HALF_WIDTH // 2 + 1):
        at = wrap_point(paths.spectrum, point + i)
        paths.total[at] = 0.0
        for row in range(ROWS):
            paths.rows[row, at] = 0.0
