"""Dots for tones and boxes for signals, as bold as they are strong, within the limits that the axes have."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Rectangle

from tracker.results.records import SIGNAL_KINDS
from tracker.views import units, wording
from tracker.views.plots.boxes import HARMONIC, TONE, WIDE
from tracker.views.plots.chart import Chart

GRID = (1400, 600)
"""Columns and rows, about as fine as the pixels."""
_MOST_MARKS = 30_000
_DASHED_WINDOWS = 40
"""Up to so many, a tone is a dash as long as the hop: dots would stand in columns, and not form lines."""
_STEPS = 8
_INDEX_BITS = 40
_MOST_LABELS = 40
_MOST_BOXES, _FEW_BOXES = 60, 16
_BOXED_WEIGHT = 0.62
"""Beyond the first few, a lone tone needs this weight for a box."""
_BOX_PADDING = 0.004, 0.009
"""Shares of the axes, so that a box of lines does not lie on them."""
_NAMED_SHARE = 0.08
"""Of the plot's width: a narrower box has no room for its kind."""
_COLOURS = to_rgba_array([*units.PALETTE, units.GREY])
NOVEL = "#ff2d55"


def colours(signal: np.ndarray, on_dark: bool) -> np.ndarray:
    """A new row of RGBA for each signal's id."""
    shade = 1.0 if on_dark else 0.8
    return _COLOURS[np.where(signal < 0, -1, signal % len(units.PALETTE))] * (shade, shade, shade, 1.0)


def draw_tones(axes: Axes, chart: Chart, y: np.ndarray, on_dark: bool, numbered: bool) -> None:
    """A dot at the height `y` for the strongest tone in each cell of the grid."""
    left, right, bottom, top = extent(axes)
    x = chart.x.repeat(chart.results.tone_count)
    across, up = (x - left) / (right - left), (y - bottom) / (top - bottom)
    shown = np.flatnonzero((across >= 0) & (across <= 1) & (up >= 0) & (up <= 1))
    if not len(shown):
        return
    weight = units.weight(chart.level_db, units.top_level(chart.level_db[shown]))
    columns, rows = GRID
    cells = np.full((rows + 1, columns + 1), -1)
    places = (up[shown] * rows).astype(int), (across[shown] * columns).astype(int)
    np.maximum.at(cells, places, np.rint(_STEPS * weight[shown]).astype(int) << _INDEX_BITS | shown)

    def tones_in(ranks: np.ndarray) -> np.ndarray:
        return ranks & (1 << _INDEX_BITS) - 1

    def shades(tones: np.ndarray) -> np.ndarray:
        faintest = 0.25 if on_dark else 0.4
        return np.c_[
            colours(chart.owner[tones], on_dark)[:, :3], faintest + (1 - faintest) * weight[tones] ** 1.5
        ]

    marks = tones_in(np.sort(cells[cells >= 0]))  # the strongest last, and so on top
    if len(marks) > _MOST_MARKS:
        cells = _thickened(cells)
        image = np.zeros((*cells.shape, 4), np.float32)
        image[cells >= 0] = shades(tones_in(cells[cells >= 0]))
        axes.imshow(image, aspect="auto", origin="lower", extent=(left, right, bottom, top), zorder=2)
    elif len(chart.results) < _DASHED_WINDOWS:
        half = (chart.x[0] - left) * 0.9
        widths = 0.6 + 1.6 * weight[marks] ** 2
        axes.hlines(y[marks], x[marks] - half, x[marks] + half, color=shades(marks), lw=widths)
    else:
        largest = np.clip(2000 / np.count_nonzero((cells >= 0).any(axis=0)), 7, 28)
        sizes = largest * (0.4 + 0.6 * weight[marks] ** 2) ** 2
        axes.scatter(x[marks], y[marks], sizes, shades(marks), lw=0, zorder=2, rasterized=len(marks) > 3000)
    if numbered:
        marks.sort()
        ids, firsts, counts = np.unique(chart.owner[marks], return_index=True, return_counts=True)
        labels = Labels(axes, on_dark)
        for i in np.argsort(-counts, kind="stable")[:_MOST_LABELS]:
            if ids[i] >= 0 and counts[i] >= counts.max() / 100 + 1:
                labels.add(
                    str(ids[i]), across[marks[firsts[i]]], up[marks[firsts[i]]], colours(ids[i], on_dark)
                )


def draw_boxes(axes: Axes, chart: Chart, on_dark: bool) -> None:
    """A numbered box for each of the novel and the strongest signals."""
    (low_hz, high_hz), boxes = chart.band_hz, chart.boxes
    weights = np.fmax(units.weight(boxes["level_db"], boxes["level_db"].max(initial=-np.inf)), boxes["novel"])
    wanted = weights >= np.where(boxes["kind"] == TONE, _BOXED_WEIGHT, 0.1)
    wanted[:_FEW_BOXES] = True
    labels = Labels(axes, on_dark)
    for box, weight in zip(boxes[wanted][:_MOST_BOXES], weights[wanted], strict=False):
        left, right = (np.r_[box["start_s"], box["end_s"]] - chart.span_s[0]) / np.ptp(chart.span_s)
        bottom, top = (np.r_[box["low_hz"], box["high_hz"]] - low_hz) / (high_hz - low_hz)
        colour = box_colour(box, on_dark)
        is_lone = box["kind"] == TONE and not box["novel"]
        x_room, y_room = (0.0, 0.0) if box["kind"] == WIDE else _BOX_PADDING
        outline = Rectangle(
            (left - x_room, bottom - y_room),
            right - left + 2 * x_room,
            top - bottom + 2 * y_room,
            transform=axes.transAxes,
            facecolor=(colour, 0.15 if box["kind"] == WIDE and not on_dark else 0.0),
            edgecolor=(colour, (0.2 if is_lone else 0.55) + 0.45 * weight**2),
            lw=2.0 if box["novel"] else 0.6 if is_lone else 1.1,
            ls="--" if box["kind"] == HARMONIC else "-",
            zorder=3,
        )
        axes.add_artist(outline)
        is_named = box["kind"] != TONE and right - left > _NAMED_SHARE
        labels.add(box_name(box, is_named), max(left - x_room, 0.0), min(top + y_room, 1.0), colour)


def box_colour(box: np.void, on_dark: bool) -> Any:
    return NOVEL if box["novel"] else tuple(colours(box["signal"], on_dark))


def box_name(box: np.void, with_kind: bool) -> str:
    if np.isfinite(box["rise_db"]):
        return f"{box['signal']} {wording.kind('', box['rise_db']) if with_kind else 'level'}"
    return " ".join(
        [str(box["signal"]), *[SIGNAL_KINDS[box["kind"]]] * bool(with_kind), *["novel"] * bool(box["novel"])]
    )


def legend_above(axes: Axes) -> None:
    look = {"frameon": False, "borderaxespad": 0, "borderpad": 0.2, "handlelength": 1.4, "columnspacing": 1.2}
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, fontsize=9, **look)


def legend_beside(axes: Axes, title: str | None = None) -> None:
    if axes.lines:
        axes.legend(
            title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9, handlelength=1.2
        )


def extent(axes: Axes) -> tuple[float, float, float, float]:
    return *axes.get_xlim(), *axes.get_ylim()


def _thickened(cells: np.ndarray) -> np.ndarray:
    """Dots of two cells by two, so that a lone one survives being resampled. Strong ones are taller."""
    cells = np.maximum.reduce([cells[1:, 1:], cells[1:, :-1], cells[:-1, 1:], cells[:-1, :-1]])
    for least_step in (_STEPS // 2 + 1, _STEPS - 1):
        strong = np.pad(np.where(cells >> _INDEX_BITS >= least_step, cells, -1), ((1, 1), (0, 0)), "edge")
        cells = np.maximum.reduce([cells, strong[2:], strong[:-2]])
    return cells


class Labels:
    """Writes each label above its place, given as shares of the axes, unless an earlier one is in the way."""

    def __init__(self, axes: Axes, on_dark: bool) -> None:
        self._axes = axes
        self._outline = patheffects.withStroke(linewidth=2, foreground="black" if on_dark else "white")
        self._taken: list[tuple[float, float, float]] = []
        box = axes.get_window_extent()
        self._letter = np.divide((6, 9), (box.width, box.height)) * axes.figure.dpi / 72

    def add(self, text: str, x: float, y: float, colour: object, centred: bool = False) -> None:
        width, height = len(text) * self._letter[0], self._letter[1]
        x, y = (max(x - width / 2, 0.0), y + height / 3) if centred else (x, y)
        x, y = min(x, 1 - width), min(y + height / 5, 1 - height)
        if any(x < x0 + width0 and x0 < x + width and abs(y - y0) < height for x0, y0, width0 in self._taken):
            return
        self._taken.append((x, y, width))
        label = self._axes.annotate(text, (x, y), xycoords="axes fraction", color=colour, zorder=4)
        label.set(fontsize=8, fontweight="bold", in_layout=False, path_effects=[self._outline])
