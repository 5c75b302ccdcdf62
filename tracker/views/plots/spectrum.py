"""The spectrum panel: the recording's mean spectrum and its floor, with each line where it was on average."""

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import percentile_filter

from tracker.views import units, wording
from tracker.views.families import Families
from tracker.views.plots.boxes import WIDE, gathered
from tracker.views.plots.chart import Chart
from tracker.views.plots.marks import GRID, Labels, box_colour, box_name, colours
from tracker.views.plots.spectrogram import Spectra
from tracker.views.spectra import strongest

_FLOOR_BINS, _FLOOR_PERCENTILE = 32, 30
"""The floor is what the quieter bins of each stretch hold, so that a comb of lines does not lift it."""
_DEEPEST_DB = 120.0
_LEAST_SHARE = 0.1
"""Of the windows of its signal's longest line: one that is in fewer is a passing tone, and is left out."""
_MOST_LINES, _MOST_LABELS, _MOST_FAMILIES, _MOST_BANDS = 300, 40, 3, 4


def draw_spectrum(axes: Axes, chart: Chart, spectra: Spectra | None) -> None:
    """Without a recording there are only the lines."""
    size, lines = chart.stream.unit.size, _lines(chart)
    levels_db = lines["level_db"]
    bottom, top = levels_db.min(initial=np.inf) - 15, levels_db.max(initial=-np.inf)
    if spectra is not None:
        mean_db, floor_db = _draw_mean(axes, chart, spectra)
        bottom, top = min(bottom + 10, floor_db.min() - 6), max(top, mean_db.max())
    bottom, top = (max(bottom, top - _DEEPEST_DB), top) if np.isfinite(top) else (-60.0, 0.0)
    axes.set(xlim=np.divide(chart.band_hz, size), xlabel=chart.stream.axis_name)
    axes.set(ylim=(bottom, top + 0.14 * (top - bottom)), ylabel="Level (dB)")

    x, shades = lines["freq_hz"] / size, colours(lines["owner"], on_dark=False)
    if spectra is None:
        axes.vlines(x, bottom, levels_db, color=shades, lw=0.8)
    axes.hlines(levels_db, lines["low_hz"] / size, lines["high_hz"] / size, color=shades, lw=1, alpha=0.4)
    axes.scatter(x, levels_db, 6 + 24 * units.weight(levels_db, top) ** 2, shades, lw=0, zorder=3)
    labels = Labels(axes, on_dark=False)
    _draw_bands(axes, chart, labels)
    for line, shade in zip(lines[:_MOST_LABELS], shades, strict=False):
        freq_hz = line["freq_hz"]
        step_hz = max(chart.stream.bin_hz / 10, (line["high_hz"] - line["low_hz"]) / 2)
        name = wording.harmonic_name(max(line["harmonic"], 0))
        across, up = axes.transLimits.transform((freq_hz / size, line["level_db"]))
        labels.add(name or units.rounded(freq_hz, step_hz, chart.stream.unit), across, up, shade, True)
    _name_families(axes, chart)
    if axes.lines:
        axes.legend(fontsize=8, handlelength=1.2, labelspacing=0.2).set_in_layout(False)


def _draw_mean(axes: Axes, chart: Chart, spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    known = np.flatnonzero(np.isfinite(spectra.mean))
    x = np.linspace(*chart.band_hz, len(spectra.mean))[known] / chart.stream.unit.size
    mean_db = units.power_decibels(spectra.mean[known])
    span = int(np.clip(_FLOOR_BINS * chart.stream.bin_hz / np.ptp(chart.band_hz) * len(x), 1, len(x)))
    floor_db = percentile_filter(mean_db, _FLOOR_PERCENTILE, span, mode="mirror")
    for level_db, colour, label in ((mean_db, "#64748b", "mean spectrum"), (floor_db, "#d97706", "floor")):
        drawn = strongest(level_db, 2 * GRID[0])
        axes.plot(np.linspace(x[0], x[-1], len(drawn)), drawn, color=colour, lw=0.8, label=label)
    return mean_db, floor_db


def _lines(chart: Chart) -> np.ndarray:
    """A family's harmonic, or else a track, is one line, with its range and its mean. The strongest first."""
    tones, wides = chart.results.tones, chart.boxes["signal"][chart.boxes["kind"] == WIDE]
    seen = np.flatnonzero(np.isfinite(chart.level_db) & ~np.isin(chart.owner, wides))
    owner, harmonic, freq_hz = chart.owner[seen], tones["harmonic"][seen], chart.freq_hz[seen]
    keys = np.where((harmonic > 0) & (owner >= 0), ~(owner << 20 | harmonic), tones["track"][seen])
    _, firsts, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    spans = gathered(which, freq_hz, freq_hz, freq_hz, 10 ** (chart.level_db[seen] / 10))
    columns = {name: spans[name] for name in ("low_hz", "high_hz", "level_db")}
    columns["freq_hz"] = np.bincount(which, freq_hz) / counts
    columns |= {"owner": owner[firsts], "harmonic": harmonic[firsts]}
    owners, whose = np.unique(owner[firsts], return_inverse=True)
    longest = np.where(owners < 0, len(chart.results), 0)
    np.maximum.at(longest, whose, counts)
    lines = np.rec.fromarrays(list(columns.values()), [(name, each.dtype) for name, each in columns.items()])
    lasting = lines[counts >= _LEAST_SHARE * longest[whose]]
    return lasting[np.argsort(-lasting["level_db"])[:_MOST_LINES]]


def _draw_bands(axes: Axes, chart: Chart, labels: Labels) -> None:
    """The greatest transmissions and level alarms."""
    for box in chart.boxes[chart.boxes["kind"] == WIDE][:_MOST_BANDS]:
        low, high = box["low_hz"] / chart.stream.unit.size, box["high_hz"] / chart.stream.unit.size
        colour = box_colour(box, on_dark=False)
        axes.axvspan(low, high, color=colour, alpha=0.07, lw=0)
        labels.add(box_name(box, True), max(axes.transLimits.transform((low, 0))[0], 0.0), 1.0, colour)


def _name_families(axes: Axes, chart: Chart) -> None:
    """In the legend, each with its mean fundamental and its THD."""
    parts, families = chart.results.signals, Families()
    families.add(chart.results)
    by_signal = {signal: family for (_, _, signal), family in families.items()}
    for signal in [each for each in chart.boxes["signal"].tolist() if each in by_signal][:_MOST_FAMILIES]:
        family, stream = by_signal[signal], chart.stream
        where = wording.pitch(np.nanmean(parts["fundamental_hz"][parts["signal"] == signal]), family, stream)
        thd = f", THD {units.three_digits(100 * family.thd)} %" if family.thd else ""
        colour = tuple(colours(np.array(signal), on_dark=False))
        axes.plot([], [], "o", color=colour, ms=4, label=f"{signal}: harmonics of {where}{thd}")
