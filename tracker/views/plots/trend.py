"""The history panel: for each of several files, its overall level, its strongest lines and its alarms."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from tracker.results.columns import leading_amplitudes
from tracker.views import units
from tracker.views.plots.chart import Chart
from tracker.views.plots.harmonics import gatherings
from tracker.views.plots.marks import NOVEL, colours, legend_beside

_LEAST_SHARE = 0.25
"""Of a file's windows: a line that is in fewer is not drawn for it."""


def draw_history(axes: Axes, chart: Chart) -> None:
    """A file is a point, at its time of day if all have one."""
    results, stream = chart.results, chart.stream
    opens = results.flagged("gap")
    opens[0] = True
    file, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    x = _place_files(axes, results.utc[firsts])
    look: dict[str, Any] = {"marker": "o", "ms": 4 if len(x) < 150 else 0}

    def mean_db(at: np.ndarray, power: np.ndarray) -> np.ndarray:
        """For each file, over the windows that have a `power`."""
        windows = np.bincount(file[np.unique(at)], minlength=len(x))
        mean = np.bincount(file[at], power, len(x)) / np.maximum(windows, 1)
        return np.where(windows >= _LEAST_SHARE * np.bincount(file), units.power_decibels(mean), np.nan)

    power, at = leading_amplitudes(results.tones) ** 2, results.tone_window
    total = results.noise_power * (2 if stream.real else 1) + np.bincount(at, power, len(results))
    fitted = np.flatnonzero(np.isfinite(total))
    overall_db = mean_db(fitted, total[fitted])
    axes.plot(x, overall_db, color="#0f172a", lw=2, label="overall", **look)

    shown = np.flatnonzero(np.isfinite(chart.level_db))
    least = _LEAST_SHARE * np.bincount(file).min()
    lines = gatherings(chart.freq_hz[shown], power[shown], stream.bin_hz, 0.0, least)
    for number, (freq_hz, own) in enumerate(lines):
        if np.isfinite(level_db := mean_db(at[shown][own], power[shown][own])).any():
            name = f"{units.rounded(freq_hz, stream.bin_hz / 2, stream.unit)} {stream.unit.name}"
            colour = tuple(colours(np.array(number), on_dark=False))
            axes.plot(x, level_db, color=colour, lw=1.2, label=name, **look)

    starts_s = results.time_s[firsts] - stream.window / stream.rate_hz
    novel = chart.boxes[chart.boxes["novel"]]
    in_file = np.searchsorted(starts_s, (novel["start_s"] + novel["end_s"]) / 2, "right") - 1
    for is_level, marker, name in ((True, "^", "level alarm"), (False, "v", "novel signal")):
        if len(files := np.unique(in_file[np.isfinite(novel["rise_db"]) == is_level])):
            heights = np.full(len(files), 0.96 if is_level else 0.9)
            axes.plot(
                x[files], heights, marker, color=NOVEL, label=name, transform=axes.get_xaxis_transform()
            )
    low, high = axes.get_ylim()
    axes.set(ylim=(low, high + 0.16 * (high - low)), ylabel="Level (dB)")
    legend_beside(axes)


def _place_files(axes: Axes, utc: np.ndarray) -> np.ndarray:
    if len(utc) > 1 and (np.diff(utc) > np.timedelta64(0)).all():  # which an unknown time is not
        axes.xaxis_date("UTC")
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator(), "UTC"))
        axes.set_xlabel("Time (UTC)")
        return np.asarray(date2num(utc))
    axes.set(xlim=(0.5, len(utc) + 0.5), xlabel="File (each gap starts another)")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return np.arange(1, len(utc) + 1)
