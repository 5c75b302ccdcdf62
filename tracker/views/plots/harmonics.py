"""The panels for what turns or hums: the fundamental over time, and each order's level against the speed."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from tracker.results import Results
from tracker.results.columns import leading_amplitudes
from tracker.views import units
from tracker.views.plots.boxes import HARMONIC
from tracker.views.plots.chart import Chart
from tracker.views.plots.marks import GRID, colours, legend_above, legend_beside

_MOST_FAMILIES = 5
_LEAST_ENERGY = 1e-3
"""Of the greatest family's: one with less is left out, so that a stray does not set the scale."""
_JUMP = 0.25
"""A fundamental that changes by this share at once has been renumbered, and its line breaks there."""
_MOST_ORDERS = 8
_ORDER_REACH = 0.06
"""Tones this near an order, and a hundredth of it more, are that order."""
_LEAST_SHARE = 0.05
"""Of the windows: an order that is in fewer is left out."""
_SPEEDS = 120


def has_family(results: Results) -> bool:
    return bool((results.signals["kind"] == HARMONIC).any())


def has_shaft(results: Results) -> bool:
    return bool(np.isfinite(results.rpm).any())


def draw_fundamental(axes: Axes, chart: Chart) -> None:
    """Of the families with the most energy, each within a band of one standard deviation."""
    unit = units.frequency_unit(chart.stream.rate_hz / 2, chart.stream.rate_known)
    axes.set_ylabel(f"Fundamental ({unit.name})")
    for signal, at, parts in _families(chart.results):
        stride = -(-len(at) // (4 * GRID[0]))
        x, parts = chart.x[at[::stride]], parts[::stride]
        jumps = np.abs(np.diff(parts["fundamental_hz"])) > _JUMP * np.abs(parts["fundamental_hz"][1:])
        pauses = np.flatnonzero((np.diff(at[::stride]) > 4 * stride) | jumps) + 1
        x, y, std = (
            np.insert(column, pauses, np.nan)
            for column in (x, parts["fundamental_hz"] / unit.size, parts["fundamental_std_hz"] / unit.size)
        )
        colour = tuple(colours(signal, on_dark=False))
        label = str(signal) if axes.lines else f"signal {signal}"
        axes.plot(x, y, ".-", color=colour, lw=1.2, ms=4 if len(x) < 150 else 1, label=label)
        axes.fill_between(x, y - std, y + std, color=colour, alpha=0.25, lw=0)
    if axes.lines:
        _scale_past_outliers(axes)
        legend_above(axes)


def draw_rpm(axes: Axes, chart: Chart) -> None:
    """Without a tachometer, the greatest family's fundamental is taken for the speed."""
    results = chart.results
    rpm, order, name = results.rpm, results.tones["shaft_order"], "Shaft speed"
    if not has_shaft(results):
        rpm, order, name = np.full(len(results), np.nan), np.full(len(order), np.nan), "Fundamental"
        for signal, at, parts in list(_families(results))[:1]:
            rpm[at], members = 60 * np.abs(parts["fundamental_hz"]), results.tones["signal"] == signal
            order[members] = np.where(results.tones["harmonic"] > 0, results.tones["harmonic"], np.nan)[
                members
            ]
            name = f"Fundamental of signal {signal}"
    axes.set(xlabel=f"{name} (rpm)", ylabel="Level (dB)")
    known = np.flatnonzero(
        np.isfinite(order) & np.isfinite(chart.level_db) & np.isfinite(rpm[results.tone_window])
    )
    if not len(known):
        return
    windows, order, power = (
        results.tone_window[known],
        order[known],
        leading_amplitudes(results.tones)[known] ** 2,
    )
    turning = int(np.isfinite(rpm).sum())
    edges = np.histogram_bin_edges(rpm[windows], min(_SPEEDS, max(turning // 2, 1)))
    step = np.clip(np.searchsorted(edges, rpm[windows]) - 1, 0, len(edges) - 2)
    orders = gatherings(order, power, _ORDER_REACH, 0.01, _LEAST_SHARE * turning)
    for number, (centre, own) in enumerate(sorted(orders, key=lambda found: found[0])):
        count, total, speed = (
            np.bincount(step[own], weights, len(edges) - 1)
            for weights in (None, power[own], rpm[windows[own]])
        )
        count = np.where(count > 0, count, np.nan)
        colour = tuple(colours(np.array(number), on_dark=False))
        label = f"{centre:.2f}".rstrip("0").rstrip(".")
        axes.plot(speed / count, 10 * np.log10(total / count), ".-", color=colour, lw=1.3, ms=3, label=label)
    legend_beside(axes, "Order")


def _scale_past_outliers(axes: Axes) -> None:
    """A window or two in the wrong octave must not flatten the rest, so they are marked at the edge."""
    curves = [np.asarray(line.get_xydata()) for line in axes.lines]
    ranges = [np.nanpercentile(curve[:, 1], (2, 98), method="nearest") for curve in curves]
    low, high = np.min(ranges), np.max(ranges)
    room = max(high - low, 1e-6 * abs(high))
    x, y = np.concatenate(curves).T
    usual = y[(y >= low - room) & (y <= high + room)]
    bottom, top = axes.set_ylim(usual.min() - room / 8, usual.max() + room / 8)
    for marker, edge, off in (("^", top, y > top), ("v", bottom, y < bottom)):
        if off.any():
            axes.plot(
                x[off],
                np.full(off.sum(), edge),
                marker,
                color="grey",
                ms=4,
                clip_on=False,
                label="off the scale",
            )


def _families(results: Results) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The id, the positions of the windows, and the rows in them, of each family: the greatest first."""
    listed = results.signals
    is_family = (listed["kind"] == HARMONIC) & np.isfinite(listed["fundamental_hz"] + listed["power"])
    parts, at = listed[is_family], np.repeat(np.arange(len(results)), results.signal_count)[is_family]
    ids, which = np.unique(parts["signal"], return_inverse=True)
    energy = np.bincount(which, parts["power"])
    for i in np.argsort(-energy)[:_MOST_FAMILIES]:
        if energy[i] >= _LEAST_ENERGY * energy.max():
            yield ids[i], at[which == i], parts[which == i]


def gatherings(
    places: np.ndarray, power: np.ndarray, reach: float, growth: float, least: float
) -> Iterator[tuple[float, np.ndarray]]:
    """The orders or frequencies at which most amplitude gathers, each with a mask of `least` tones or more.

    A tone belongs to one if it is within `reach` of it, and that `growth` of it more.
    """
    cells, which = np.unique(np.rint(places / reach), return_inverse=True)
    left, found = np.ones(len(places), bool), 0
    for cell in cells[np.argsort(-np.bincount(which, np.sqrt(power)))[: 10 * _MOST_ORDERS]]:
        seeds = left & (np.abs(places - cell * reach) <= reach)
        if found == _MOST_ORDERS or np.count_nonzero(seeds) < least:
            continue
        centre = float(np.median(places[seeds]))
        distance, within = np.abs(places - centre), reach + growth * abs(centre)
        yield centre, left & (distance <= within)
        left &= distance > 2 * within
        found += 1
