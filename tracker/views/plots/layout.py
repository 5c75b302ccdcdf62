"""Which panels a figure has, and where each goes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tracker.views import units, wording
from tracker.views.plots import harmonics, panels
from tracker.views.plots.chart import FEW_WINDOWS, Chart
from tracker.views.plots.spectrogram import Spectra
from tracker.views.plots.spectrum import draw_spectrum
from tracker.views.plots.trend import draw_history
from tracker.views.stream_facts import is_history, source_name

HEIGHTS = {
    "tracks": 4.2,
    "levels": 1.7,
    "orders": 1.3,
    "fundamental": 1.7,
    "history": 3.2,
    "spectrum": 3.0,
    "rpm": 3.0,
}
"""Each panel's, in inches, in their order on the page."""
_OVER_TIME = ("tracks", "levels", "orders", "fundamental")
_TITLE_HEIGHT = 0.7
_LEAST_HEIGHT = 4.2
_BESIDE_SCALE = 0.85

Row = dict[str, Axes]
"""One channel's panels, by name."""


def choose_panels(charts: list[Chart], asked: Sequence[str] | None, has_samples: bool) -> list[str]:
    has_family = any(harmonics.has_family(chart.results) for chart in charts)
    has_shaft = any(harmonics.has_shaft(chart.results) for chart in charts)
    if asked is None and is_history(charts[0].results.header):
        return ["history", "tracks"]
    if asked is None and max(len(chart.results) for chart in charts) <= FEW_WINDOWS:
        return ["spectrum", "tracks", *["rpm"] * has_shaft]
    if asked is None:
        more = {"fundamental": has_family, "spectrum": has_samples, "rpm": has_shaft}
        return ["tracks", "levels", "orders", *(name for name, suits in more.items() if suits)]
    asked = [asked] if isinstance(asked, str) else asked
    if "fundamental" in asked and not has_family:
        raise ValueError("these results hold no harmonic family, so there is no fundamental to draw")
    if "rpm" in asked and not (has_family or has_shaft):
        raise ValueError("these results hold no shaft speed and no harmonic family: run with --tacho")
    return [name for name in HEIGHTS if name in asked]


def new_figure(channels: int, names: list[str], shown: bool) -> tuple[Figure, list[Row]]:
    """One channel's panels are stacked. Of several, each has a row, with its first panel beside the rest."""
    if channels == 1:
        height = max(sum(HEIGHTS[name] for name in names), _LEAST_HEIGHT)
        figure = _figure((11, height + _TITLE_HEIGHT), shown)
        stack = figure.subplots(len(names), squeeze=False, height_ratios=[HEIGHTS[name] for name in names])
        return figure, [dict(zip(names, stack[:, 0], strict=True))]
    first, *rest = names
    heights = [_BESIDE_SCALE * HEIGHTS[name] for name in rest]
    figure = _figure((13, channels * max(sum(heights) + 0.4, 2.8) + _TITLE_HEIGHT), shown)
    if not rest:
        return figure, [{first: axes} for axes in figure.subplots(channels)]
    grid = figure.add_gridspec(channels * len(rest), 2, width_ratios=(3, 2), height_ratios=heights * channels)
    return figure, [
        {first: figure.add_subplot(grid[top : top + len(rest), 0])}
        | {name: figure.add_subplot(grid[top + i, 1]) for i, name in enumerate(rest)}
        for top in range(0, channels * len(rest), len(rest))
    ]


def draw(row: Row, chart: Chart, spectra: Spectra | None) -> None:
    timed = [axes for name, axes in row.items() if name in _OVER_TIME]
    for axes in row.values():
        axes.grid(alpha=0.25)
        axes.set_axisbelow(True)
        axes.ticklabel_format(useOffset=False, scilimits=(-5, 9))
    for axes, below in zip(timed, [*timed[1:], None], strict=False):
        if axes is not timed[0]:
            axes.sharex(timed[0])
        axes.set_xlim(*np.divide(chart.span_s, chart.clock.size))
        if below and below.get_position().x0 == axes.get_position().x0:
            axes.tick_params(labelbottom=False)
        else:
            axes.set_xlabel(chart.time_label())
    painters = {
        "tracks": lambda axes, chart: panels.draw_tracks(axes, chart, spectra),
        "levels": panels.draw_levels,
        "orders": panels.draw_orders,
        "fundamental": harmonics.draw_fundamental,
        "history": draw_history,
        "spectrum": lambda axes, chart: draw_spectrum(axes, chart, spectra),
        "rpm": harmonics.draw_rpm,
    }
    for name, axes in row.items():
        painters[name](axes, chart)


def add_titles(figure: Figure, rows: list[Row], charts: list[Chart]) -> None:
    """The first row's title names the source too. A file may hold several runs of one channel."""
    streams = charts[0].results.streams
    for row, chart in zip(rows, charts, strict=True):
        run_id, channel = streams[chart.results.stream[0]]
        names = [f"channel {units.printable(channel)}"] * (len(streams) > 1 or channel != "0")
        names += [f"run {units.printable(run_id)}"] * (len(dict(streams)) > 1)
        names += [f"{wording.counted(len(chart.folded), 'faint signal')} left out"] * bool(len(chart.folded))
        lines = [" · ".join(names)]
        if row is rows[0]:
            lines = [
                " · ".join(filter(None, [source_name(chart.results.header), *names])),
                chart.stream.describe(),
            ]
        next(iter(row.values())).set_title(
            "\n".join(lines).strip(), loc="left", fontsize=10, parse_math=False
        )
    figure.align_ylabels()


def _figure(size: tuple[float, float], shown: bool) -> Figure:
    if shown:  # notebooks and plt.show() know only of pyplot's figures
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained")
    return Figure(figsize=size, layout="constrained")
