"""A picture of results: which windows are drawn, from what recording, and into which panels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sources.block import Source, SourceOptions
from sources.channels import pick_channels
from sources.extras import require
from sources.log import held_back
from sources.opening import is_live_name, open_sources
from tracker.results import Results
from tracker.results.records import Header, Window
from tracker.sink import Sink
from tracker.storage.formats import read_results
from tracker.views.plots.chart import Chart, Limits
from tracker.views.plots.spectrogram import Blocks, array_blocks, source_blocks, spectra_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
MOST_CHANNELS = 8

AnyPath = str | os.PathLike[str]


class Collector(Sink):
    """Keeps a whole run, to be drawn."""

    def __init__(self) -> None:
        self._parts: list[Results] = []

    def start(self, header: Header) -> None:
        self._parts = [Results(header=header)]

    def write(self, results: Results) -> None:
        self._parts.append(results)

    def results(self) -> Results:
        return Results.concatenate(self._parts)


def plot(
    results: Results | Iterable[Window] | AnyPath,
    recording: AnyPath | np.ndarray | Source | None = None,
    *,
    output: AnyPath | None = None,
    channel: str | int | Sequence[str] = (),
    time_s: Limits | None = None,
    band: Limits | None = None,
    panels: Sequence[str] | None = None,
    **source_options: Any,
) -> "Figure":
    """Draw the tracks and signals, their levels and the orders over time, with a row for each channel.

    `results` may also be a saved file, or what `track` yields. The tracks lie over the spectrogram of
    `recording`, if given: the samples, or their file or folder, read as the saved header says unless
    `source_options` (`format`, `iq`, `swap_iq`, `channels`) say otherwise. `time_s` and `band` zoom in.
    `panels` picks from tracks, levels, orders, fundamental, history, spectrum and rpm. With `output`, the
    figure is saved there and not shown.
    """
    check_picture(output, panels)
    from tracker.views.plots import layout

    if isinstance(results, str | os.PathLike):
        results = read_results(results)
    elif not isinstance(results, Results):
        results = Results.from_records(results)
    chosen = _choose(results, [str(channel)] if isinstance(channel, str | int) else channel, time_s)

    charts = [Chart.of(part, band, roomy=recording is not None) for part in chosen]
    names = layout.choose_panels(charts, panels, has_samples=recording is not None)
    figure, rows = layout.new_figure(len(charts), names, shown=output is None)
    for chart, row in zip(charts, rows, strict=True):
        spectra = None
        if recording is not None and row.keys() & {"tracks", "spectrum"}:
            with _samples(recording, chart.results, source_options) as blocks:
                spectra = spectra_of(blocks, chart)
            if not np.isfinite(spectra.power).any():
                raise ValueError("the recording has no samples where these results lie: is it the right one?")
        layout.draw(row, chart, spectra)
    layout.add_titles(figure, rows, charts)
    if output is not None:
        figure.savefig(output, dpi=130)
    return figure


def check_picture(path: AnyPath | None, panels: Sequence[str] | None) -> None:
    """This and the next two refuse what can be known before a recording is analysed."""
    require("matplotlib", "plot")
    from tracker.views.plots.layout import HEIGHTS

    if path is not None and Path(path).suffix.lower() not in PICTURE_SUFFIXES:
        raise ValueError(f"cannot tell the format of {path}: end the name with .png, .svg or .pdf")
    names = [panels] if isinstance(panels, str) else panels
    if names is not None and not (names and HEIGHTS.keys() >= set(names)):
        raise ValueError(f"panels are picked from {', '.join(HEIGHTS)}, not {','.join(names)!r}")


def check_channels(count: int) -> None:
    if count > MOST_CHANNELS:
        raise ValueError(f"{count} channels or runs do not fit: pick up to {MOST_CHANNELS} with --channel")


def check_recording(name: str) -> None:
    if is_live_name(name) or name == "-":
        raise ValueError(f"{name} is a live source: a plot needs the recording's file")


def _choose(results: Results, wanted: Sequence[str], time_s: Limits | None) -> list[Results]:
    """The windows of each stream that is to be drawn."""
    if not len(results):
        raise ValueError("there are no windows to plot")
    names = tuple(dict.fromkeys(name for _, name in results.streams))
    kept = [names[row] for row in pick_channels(names, tuple(wanted))]
    rateless = results.flagged("rate_unknown")
    within = rateless if rateless.all() else ~rateless  # samples and seconds do not share an axis
    if time_s is not None:
        within &= (results.time_s >= time_s[0]) & (results.time_s <= time_s[1])
    masks = [(results.stream == n) & within for n, (_, name) in enumerate(results.streams) if name in kept]
    masks = [mask for mask in masks if mask.any()]
    if not masks:
        first, last = results.time_s.min(), results.time_s.max()
        raise ValueError(f"no window lies in that time: the results run from {first:.6g} to {last:.6g} s")
    check_channels(len(masks))
    return [results if mask.all() else results[mask] for mask in masks]


@contextmanager
def _samples(
    recording: AnyPath | np.ndarray | Source, results: Results, given: dict[str, Any]
) -> Iterator[Blocks]:
    """The blocks of the recording's channel that these results were made from."""
    number = int(results.stream[0])
    if isinstance(recording, np.ndarray):
        yield array_blocks(recording if recording.ndim == 1 else recording[number])
        return
    with held_back(), ExitStack() as opened:
        if not isinstance(recording, Source):
            check_recording(name := os.fspath(recording))
            saved = results.header.source.get("options", {}) if results.header else {}
            recording = opened.enter_context(open_sources([name], SourceOptions(**saved | given)))
        (row,) = pick_channels(recording.info.channels, (results.streams[number][1],))
        yield source_blocks(recording, row)
