"""The tracks, levels and orders. Each draws only what its pixels can show, so a million windows are quick."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from tracker.views.plots.chart import Chart, Limits
from tracker.views.plots.marks import GRID, draw_boxes, draw_tones, extent, legend_above
from tracker.views.plots.spectrogram import Spectra
from tracker.views.units import order_ceiling, power_decibels

_DEEPEST_DB = 130.0
_ORDERS = (("order", "#0284c7", 2.0, "-"), ("q1", "#ea580c", 0.9, "-"), ("WMDL", "#581c87", 0.8, ":"))


def draw_tracks(axes: Axes, chart: Chart, spectra: Spectra | None) -> None:
    """The tones and the signals' boxes, over the spectrogram if there is one."""
    unit, on_dark = chart.stream.unit, spectra is not None
    axes.set(ylim=np.divide(chart.band_hz, unit.size), ylabel=chart.stream.axis_name)
    if spectra is not None:
        _draw_spectrogram(axes, spectra.power)
    draw_tones(axes, chart, chart.freq_hz / unit.size, on_dark, numbered=not len(chart.boxes))
    draw_boxes(axes, chart, on_dark)


def draw_levels(axes: Axes, chart: Chart) -> None:
    is_named = (chart.owner >= 0) | (not len(chart.folded))
    axes.set(ylim=_level_limits(chart.level_db[is_named]), ylabel="Level (dB)")
    if np.isnan(chart.level_db).all():
        axes.text(0.5, 0.5, "no tones", transform=axes.transAxes, ha="center", va="center", color="grey")
    draw_tones(axes, chart, chart.level_db, on_dark=False, numbered=False)


def draw_orders(axes: Axes, chart: Chart) -> None:
    """The three orders. With more windows than pixels: their medians, over the range of `order`."""
    x, results = chart.x, chart.results
    left, right, _, _ = extent(axes)
    crowded = len(x) > GRID[0]
    column = ((x - left) / (right - left) * (GRID[0] // 2)).astype(int) if crowded else np.arange(len(x))
    firsts = np.flatnonzero(np.diff(column, prepend=-1))
    middles = firsts + np.diff(firsts, append=len(x)) // 2
    top = order_ceiling(results.order, np.r_[results.q1, results.wmdl])
    for name, colour, width, style in _ORDERS:
        orders = getattr(results, name.lower())
        ranked = np.sort(column.astype("i8") << 32 | orders + 1).astype("i4") - 1  # by column, then by order
        median = np.where(ranked[middles] < 0, np.nan, ranked[middles])
        look: dict[str, Any] = {
            "color": colour,
            "lw": width,
            "marker": "o" if len(x) < 3 else None,
            "ms": 3 * width,
        }
        axes.step(x[middles], median, style, where="mid", label=name, **look)
        if name == "q1" and (over := x[middles][median > 1.1 * top]).size:
            axes.plot(over, np.full(len(over), 1.06 * top), "^", color=colour, ms=4, label="off the scale")
        if name == "order" and crowded:
            least, most = np.maximum(ranked[firsts], 0), np.maximum.reduceat(orders, firsts)
            axes.fill_between(
                x[middles], least, most, step="mid", color=colour, alpha=0.2, lw=0, label="range"
            )
    axes.set(ylim=(-0.06 * top, 1.12 * top), ylabel="Tones")
    axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    legend_above(axes)


def _draw_spectrogram(axes: Axes, power: np.ndarray) -> None:
    """Fill the axes with a dim grey picture, so that the tracks stand out. It is white where unknown."""
    known = np.isfinite(power)
    level_db = np.where(known, power_decibels(power), np.nan)
    sample = level_db[::3, ::3][known[::3, ::3]]
    top = np.nanmax(level_db)
    dark = max(float(np.percentile(sample, 30)), top - 80)
    shades = LinearSegmentedColormap.from_list("dim", ["#05070b", "#8a909c"]).with_extremes(bad="white")
    picture = axes.imshow(
        level_db,
        shades,
        aspect="auto",
        origin="lower",
        extent=extent(axes),
        vmin=dark,
        vmax=max(top, dark + 30),
    )
    axes.grid(False)
    axes.figure.colorbar(picture, cax=axes.inset_axes((1.01, 0.0, 0.015, 1.0)), label="Spectrum (dB)")


def _level_limits(level_db: np.ndarray) -> Limits:
    if np.isnan(level_db).all():
        return -60.0, 0.0
    # A tone that has died by its window's centre has next to no level there, and would flatten the rest.
    high = np.nanmax(level_db)
    low = level_db[level_db > high - _DEEPEST_DB].min(initial=high)
    room = max(0.08 * (high - low), 1.0)
    return low - room, high + room
