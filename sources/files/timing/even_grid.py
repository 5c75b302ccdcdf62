"""Fits an even grid to a column of times.

The model is: stamp = start + step * (row + rows lost before it) + error. The lag, which is the time elapsed
in steps less the rows counted, then stays level but for the error, and rises for good where rows were lost.

The error may be small beside a step, so that each stamp can be believed. Or the stamps are rough: rounded,
or added by a host that receives rows in bunches. Then only the long run counts. A lag that wanders off fits
neither, and the times are uneven.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

NEIGHBOURS = 16
"""Stamps on each side of an odd step, whose median lags tell a loss from a late stamp."""
_SLACK = 0.6
"""Of the rows to a stamp: the least rise of the lag that is a loss."""
_ODD = 0.75
"""Of the slack: a step that is off by less is not looked at."""
_BUNCHED = 0.25
"""Of a step: a row that follows sooner shares the stamp of the row before."""
_FINER = 0.8
_BUFFERED = 256
"""Rows that a logger may hold back while it loses others."""
RHYTHM = 64
"""An odd step in every so many rows is no event, but the way in which the stamps are made."""
_WANDER = 0.1
"""A lag is level if its variance is under this share of what odd steps at random would give."""
_STEADY, _STEADY_IF_ROUGH = 0.001, 0.01
"""The share by which the step may change."""
_MAX_LOST = 2.0**53


class UnevenTimes(ValueError):
    """The times fit no single rate. The message says how."""


class FalseTimes(UnevenTimes):
    """Nor can they be when the samples were taken, so resampling by them is no cure."""


@dataclass(frozen=True, slots=True)
class Grid:
    step: float
    slack: float = _SLACK
    """In rows."""
    rough: bool = False
    """The stamps' error is large."""
    first_row: int = 0
    """Where a stamp holds for many rows, the first is seen only in part; this row has the second."""
    start: float = 0.0
    precision: float = 0.0
    """Of the step, as a share of it."""
    margin: float = 0.0
    """The share by which the stamps' errors may have moved the step, at 99.9 % confidence."""

    def rate_hz(self, unit_s: float) -> float:
        """With no more digits than the column's precision supports."""
        rate_hz = 1 / (self.step * unit_s)
        for digits in range(1, 13):
            for round_hz in (float(f"{rate_hz:.{digits}g}"), 1 / float(f"{1 / rate_hz:.{digits}g}")):
                if abs(round_hz / rate_hz - 1) <= max(self.precision, 1e-12):
                    return round_hz
        return rate_hz

    def odd_steps(self, rows: np.ndarray, stamps: np.ndarray) -> np.ndarray:
        """The stamps that may follow a break."""
        return np.flatnonzero(np.abs(np.diff(stamps) / self.step - np.diff(rows)) > _ODD * self.slack) + 1

    def breaks(self, rows: np.ndarray, stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stamps that follow a break, and the rows lost before each: 0 where the lag falls."""
        after = self.odd_steps(rows, stamps)
        if not after.size:
            return after, after
        lag, jumps = (stamps - stamps[0]) / self.step - rows, np.diff(stamps) / self.step - np.diff(rows)
        jump, lasting = jumps[after - 1], np.empty(after.size)
        largest = np.ones(after.size, bool)
        for k in range(0, after.size, 4096):  # in slices, which bounds the memory
            some = slice(k, k + 4096)
            around = after[some, None] + np.arange(-NEIGHBOURS, NEIGHBOURS)
            lags = lag[around.clip(0, lag.size - 1)].reshape(-1, 2, NEIGHBOURS)
            lasting[some] = np.diff(np.median(lags, axis=2))[:, 0]
            if self.rough:
                near = jumps[(around[:, NEIGHBOURS // 2 : -NEIGHBOURS // 2 + 1] - 1).clip(0, jumps.size - 1)]
                largest[some] = np.abs(near).argmax(axis=1) == NEIGHBOURS // 2
        if self.rough:  # at either end there are too few neighbours to outvote one late stamp
            at_end = np.minimum(after, lag.size - after) <= NEIGHBOURS // 2
            real = largest & (lasting * np.sign(jump) > np.where(at_end, 4, 1) * self.slack)
            real &= (jump > 0) | (stamps[after] < stamps[after - 1])
            lost = lasting
        else:
            real, lost = lasting * np.sign(jump) > self.slack, np.minimum(jump, lasting)
        lost = np.where(jump > 0, np.rint(lost).clip(1, None), 0)[real]
        if lost.sum() > _MAX_LOST:
            raise FalseTimes(f"it leaps to {stamps[after[real][lost.argmax()]]:.10g}")
        return after[real], lost.astype(np.int64)

    def check(self, rows: np.ndarray, stamps: np.ndarray, after: np.ndarray, leeway: float = 0.0) -> None:
        """Raise `UnevenTimes` unless the step holds between the breaks `after`, give or take `leeway`."""
        size = max(rows.size // 16, 64)
        crowds = np.bincount(after // size, minlength=1)
        if crowds.max() > size / 4 or after.size > max(rows.size / 5, 4):
            raise UnevenTimes(f"its steps are out of line near {stamps[crowds.argmax() * size]:.10g}")
        jumps = np.diff(stamps, prepend=stamps[:1]) / self.step - np.diff(rows, prepend=rows[:1])
        jumps[after] = 0
        whole = rows.size // size * size
        levels = np.median(np.cumsum(jumps[:whole]).reshape(-1, size), axis=1) if whole else np.empty(0)
        middles, steady = rows[size // 2 : whole : size], _STEADY_IF_ROUGH if self.rough else _STEADY
        allowed = 2 * self.slack + (steady + leeway) * np.abs(middles - middles[:, None])
        if (np.abs(levels - levels[:, None]) > allowed).any():
            steps = self.step * (1 + np.append(np.diff(levels) / np.diff(middles), 0))
            raise UnevenTimes(f"its step varies from {steps.min():.4g} to {steps.max():.4g}")

    def distinct(self, times: np.ndarray, before: float = np.nan) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each stamp or bunch, and its time. `before` is the time of the row before."""
        rows = np.flatnonzero(np.abs(times) < 1e100)
        times = times if rows.size == times.size else times[rows]
        moves = np.diff(times, prepend=before)
        shared = (moves >= 0) & (moves <= _BUNCHED * self.step)
        return (rows[~shared], times[~shared]) if shared.any() else (rows, times)


def fit_grid(times: np.ndarray, values: np.ndarray, stated_step: float | None = None) -> Grid:
    """Raises `UnevenTimes`. `values` are those of the first rows, [column, n], which may settle a doubt."""
    rows, stamps = _whole_stamps(Grid(0.0), times)
    counts, spans = np.diff(rows), np.diff(stamps)
    usual = float(np.quantile(spans / counts, 0.5, method="lower"))
    if not 1e-100 < usual < 1e100 or np.mean(spans < 0) > 0.4:
        raise FalseTimes("it does not run forwards")
    excess = spans / usual - counts
    odd = np.abs(excess) > _ODD * _SLACK
    rhythm = odd.sum() >= max(times.size / RHYTHM, 8)

    verdict = _samples_verdict(times, values) if odd.sum() > 2 else 0
    try:
        check_for_finer_steps(times)
        if odd.sum() > 2 and verdict >= 0:
            grid, level = _rough_grid(times, counts, spans, odd & (excess > 0))
            stated = stated_step and abs(grid.step / stated_step - 1) < 0.02 < abs(usual / stated_step - 1)
            if stated or (rhythm and (level or verdict > 0)) or (level and verdict > 0):
                rows, stamps = _whole_stamps(grid, times)
                grid.check(rows, stamps, grid.breaks(rows, stamps)[0])
                return grid
        if rhythm and np.mean(np.abs(excess - np.rint(excess)) > 0.1) > 0.1:
            low, high = np.quantile(spans / counts, [0.01, 0.99])
            raise UnevenTimes(f"its step varies from {low:.4g} to {high:.4g}")
        return _exact_grid(times, float(spans[~odd].sum() / counts[~odd].sum()))
    except UnevenTimes as error:
        raise (FalseTimes(*error.args) if verdict > 0 else error) from None


def check_for_finer_steps(times: np.ndarray, waited: float = 0.0) -> None:
    """Raise `UnevenTimes` for a faster stretch beside a steady one, given the time `waited` before them all.

    Rows that only arrive in a bunch make up for a wait beside them, and these do not.
    """
    spans = np.diff(times)
    if spans.size < NEIGHBOURS or spans.min() > _FINER * spans.max():
        return
    blocks = spans[: spans.size // NEIGHBOURS * NEIGHBOURS].reshape(-1, NEIGHBOURS)
    step = blocks.mean(axis=1)[blocks.min(axis=1) > _FINER * blocks.max(axis=1)].max(initial=0.0)
    finer = (spans >= 0) & (spans < _FINER * step)
    runs = np.flatnonzero(np.diff(finer, prepend=0, append=0)).reshape(-1, 2)
    beside = np.concatenate([[waited], spans, [0]])
    for first, end in runs[np.diff(runs)[:, 0] >= NEIGHBOURS // 2]:
        count, lasts = end - first, (times[end] - times[first]) / step
        wait = beside[[first, end + 1]].max() / step - 1
        paid = wait > (count - lasts) / 2 and (wait < 2 * count or count < _BUFFERED)
        if lasts > (max(_BUNCHED * count, NEIGHBOURS) if paid else 0):
            raise UnevenTimes(f"its step shrinks near {times[first]:.10g}")


def _exact_grid(times: np.ndarray, step: float) -> Grid:
    rows, stamps = _whole_stamps(Grid(step), times)
    grid, _ = _fitted(Grid(step, _SLACK * float(np.median(np.diff(rows)))), rows, stamps)
    after, lost = grid.breaks(rows, stamps)
    grid.check(rows, stamps, after)
    # A fall of the lag is a restart or a repeated row, or else a finer step. Just one may be a hiccup.
    finer = [k for k in after[lost == 0] if (np.diff(times[rows[k - 1] : rows[k] + 1]) > 0).all()]
    if len(finer) > max(times.size / 1000, 1):
        raise UnevenTimes(f"its step shrinks near {stamps[finer[0]]:.10g}")
    return grid


def _rough_grid(
    times: np.ndarray, counts: np.ndarray, spans: np.ndarray, long: np.ndarray
) -> tuple[Grid, bool]:
    """The grid of the long run, and whether the lag stays level on it."""
    common = np.abs(spans) <= 5 * np.median(np.abs(spans[long] if long.any() else spans))
    step = float(spans[common].sum() / counts[common].sum())
    errors = np.abs(spans / step - counts)[common]
    if not step > 0 or Grid(step).distinct(times)[0].size < 4:
        return Grid(abs(step) or 1.0), False
    rows, stamps = _whole_stamps(Grid(step), times)
    jumps = np.abs(np.diff(stamps) / step - np.diff(rows))
    jumps = jumps[(jumps > _ODD * _SLACK) & (jumps <= errors.max())]
    slack = max(_SLACK * float(np.median(np.diff(rows))), 1.2 * np.quantile(jumps, 0.9) if jumps.size else 0)
    guess = Grid(step, slack, rough=True)
    grid, variance = _fitted(guess, rows, stamps)
    if rows.size > 3 and np.ptp(np.diff(rows)):
        # A host stamps a bunch once its last row is in, so the first row's lag varies with the bunch's size.
        by_last, variance_by_last = _fitted(guess, rows[1:] - 1, stamps[:-1])
        if variance_by_last < variance / 2:
            grid, variance = replace(by_last, first_row=grid.first_row), variance_by_last
    runs = 1 + grid.breaks(rows, stamps)[0].size
    at_random = (errors**2).sum() / 15 / runs  # of a random walk about its own trend
    return grid, bool(variance < _WANDER * at_random and runs <= 2 + long.sum() / 20)


def _whole_stamps(grid: Grid, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, stamps = grid.distinct(times)
    partial = int(rows.size > 2 and np.median(np.diff(rows)) > 1)
    if rows.size < 2:
        raise FalseTimes("it does not advance")
    return rows[partial:], stamps[partial:]


def _fitted(grid: Grid, rows: np.ndarray, stamps: np.ndarray) -> tuple[Grid, float]:
    """Least squares, with an intercept for each run between breaks or wild stamps; and the lag's variance."""
    counts = np.diff(rows)
    wild = np.abs(np.diff(stamps) / grid.step - counts) > 10 * np.maximum(counts, grid.slack)
    firsts = np.union1d([0, *grid.breaks(rows, stamps)[0]], np.flatnonzero(wild) + 1)
    sizes = np.diff(firsts, append=rows.size)

    def centred(values: np.ndarray) -> np.ndarray:
        values = values - np.repeat(values[firsts], sizes)
        result: np.ndarray = values - np.repeat(np.add.reduceat(values, firsts) / sizes, sizes)
        return result

    x, y = centred(rows), centred(stamps)
    covariance = float((x * y).sum())
    step = covariance / float((x * x).sum()) if covariance > 0 else grid.step
    lag = y / step - x
    spread = float(np.std(lag))
    margin = _margin(x, lag, firsts.size) + _unseen_losses(rows, lag) if grid.rough else 0.0
    start, precision = float(stamps[0] - rows[0] * step), spread / max(float(np.ptp(x)), 1)
    grid = replace(grid, step=step, first_row=int(rows[0]), start=start, precision=precision, margin=margin)
    return grid, spread**2


def _margin(rows: np.ndarray, lag: np.ndarray, runs: int) -> float:
    """Student's interval for the slope of `lag` over `rows`, which are both centred in each run."""
    from scipy.special import stdtrit

    free, power, leverage = rows.size - runs - 1, float((lag * lag).sum()), float((rows * rows).sum())
    if free < 1 or not power > 0 or not leverage > 0:
        return 0.0
    # Errors that last count as fewer.
    alike = min(max(float((lag[1:] * lag[:-1]).sum()) / power, 0.0), 1 - 1 / rows.size)
    error = math.sqrt(power / free / leverage * (1 + alike) / (1 - alike))
    return float(stdtrit(free, 0.9995)) * error


def _unseen_losses(rows: np.ndarray, lag: np.ndarray) -> float:
    """The share of rows that may have been lost under the slack, and taken for a longer step.

    They make the lag a random walk, whose variance grows with each row by at least that share.
    """
    size = 2 * NEIGHBOURS
    levels = lag[: lag.size // size * size].reshape(-1, size).mean(axis=1)
    if levels.size < 8:
        return 0.0
    near, far = (float(np.mean((levels[k:] - levels[:-k]) ** 2)) for k in (1, 2))
    # Errors that do not last give the same at both distances, but for chance.
    growth = max(far - near * (1 + 1 / math.sqrt(levels.size)), 0.0)
    return growth * levels.size / float(np.ptp(rows))


def _samples_verdict(times: np.ndarray, values: np.ndarray) -> int:
    """1 if the samples show that they are evenly spaced, -1 if they follow their stamps, and 0 if neither.

    Each sample between unequal steps is predicted from its two neighbours, in both ways.
    """
    spans = np.diff(times[: values.shape[1]])
    with np.errstate(all="ignore"):
        weights = spans[:-1] / (spans[:-1] + spans[1:])
        rows = np.flatnonzero((np.abs(weights - 0.5) > 0.1) & (weights >= 0) & (weights <= 1))[:10_000]
        before, here, following = (values[:16, rows + k] for k in range(3))

        def miss(weight: np.ndarray | float) -> np.ndarray:
            noise_gain = 1 + weight**2 + (1 - weight) ** 2
            return np.nansum(np.abs(here - before - weight * (following - before)) ** 2 / noise_gain, axis=1)

        ratios = np.log2(miss(weights[rows]) / miss(0.5))
    ratios = ratios[~np.isnan(ratios)].clip(-8, 8)
    # Few samples differ by chance.
    needed = 1 + 8 / max(rows.size, 1)
    return int(np.sign(ratios.mean())) if ratios.size and abs(ratios.mean()) > needed else 0
