"""Draw a recording, which is analysed first, or the results that a run has saved.

examples:
  ordertrack plot engine.wav --output engine.png
  ordertrack plot bearing.mat --demod am --panels spectrum --output faults.png
  ordertrack plot snapshots/ --baseline usual.json --output history.png
  ordertrack plot results.parquet --recording capture.cu8 --time 0.2:0.5 --output burst.pdf

A recording takes the flags of `ordertrack run`. Of saved results, --channel, --time and --band pick what is
drawn, and the input flags say how to read their --recording, if not as the saved run did.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from sources.log import log
from tracker.cli import DONE, options

_READING = ("format", "rate_hz", "channels", "iq", "swap_iq", "settle_s")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RECORDING... --output PICTURE [options]"
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="RECORDING",
        help="a file; several, or a folder, as one history; or the results that a run saved",
    )
    add = parser.add_argument_group("picture").add_argument
    add("--output", "-o", required=True, metavar="PICTURE", help="a .png, .svg or .pdf file")
    add("--force", action="store_true", help="replace the picture if it exists")
    add("--recording", metavar="FILE", help="draw saved results over the spectrogram of this file or folder")
    add(
        "--panels",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="NAME,...",
        help="from tracks, levels, orders, fundamental, history, spectrum and rpm (default: those that suit)",
    )
    options.add_source_options(parser)
    options.add_time_option(parser)
    options.add_tracking_options(parser)
    options.add_tacho_options(parser)


def main(args: argparse.Namespace) -> int:
    from tracker.storage.formats import holds_results
    from tracker.views.plots.plotting import check_picture, plot

    output, first = Path(args.output), args.sources[0]
    if output.exists() and not args.force:
        raise ValueError(f"{output} exists: choose another name, or add --force to replace it")
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    check_picture(output, args.panels)
    draw = partial(plot, output=output, panels=args.panels)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: log.warning(str(message))
        if not (args.recording or holds_results(Path(first))):
            _analyse_and_draw(args, draw)
            return DONE
        asked = {name for name, value in options.tracking_settings(args).items() if value is not False}
        if asked - {"band"} or len(args.sources) > 1 or args.center_hz is not None:
            raise ValueError(
                f"{first} is taken as saved results: tracking flags and histories need recordings"
            )
        reading = {name: value for name in _READING if (value := getattr(args, name))}
        draw(first, args.recording, channel=args.channel or (), time_s=args.time_s, band=args.band, **reading)
    return DONE


def _analyse_and_draw(args: argparse.Namespace, draw: Callable[..., Any]) -> None:
    from tracker.pipeline.feed import Feed
    from tracker.pipeline.runner import Runner
    from tracker.pipeline.stopping import stop_on_signals
    from tracker.pipeline.tracking import open_prepared
    from tracker.views.closing_summary import SummarySink
    from tracker.views.plots.plotting import Collector, check_channels, check_recording
    from tracker.views.terminal import ProgressSink

    check_recording(args.sources[0])
    settings, collector = options.tracking_settings(args), Collector()
    with open_prepared(args.sources, options.source_options(args), settings) as source:
        feed = Feed(source, settings)
        check_channels(len(feed.analysis.info.channels))
        with stop_on_signals() as stop, closing(ProgressSink()) as progress:
            Runner(feed, [collector, progress, SummarySink()], stop=stop).run()
        # With --demod the band is the carrier's, and not that of the tones.
        draw(collector.results(), source, band=None if args.demod else args.band)
