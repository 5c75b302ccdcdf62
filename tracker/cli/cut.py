"""Save each signal of a recording as a SigMF pair of its own, for a decoder or a listener.

A cut holds the source's own bytes if SigMF has their type, and else 32-bit floats. A signal that lasts the
whole recording gets none.

examples:
  ordertrack cut capture_433.92M_250k.cu8 --output cuts
  ordertrack cut band.sigmf-meta --time 90s:2min --tune --output cuts
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from tracker.cli import DONE, options

_PAD_S = 0.005
"""rtl_433 needs over 2 ms of noise before a packet."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RECORDING --output DIR [options]"
    parser.add_argument("source", metavar="RECORDING", help="any file that `ordertrack run` reads")
    add = parser.add_argument_group("output").add_argument
    add("--output", "-o", required=True, metavar="DIR", help="a folder that holds no cuts yet")
    add(
        "--pad",
        type=options.seconds,
        default=_PAD_S,
        metavar="TIME",
        help=f"keep this much before and after each signal (default: {_PAD_S * 1e3:g}ms)",
    )
    add("--tune", action="store_true", help="mix each signal to 0 Hz and decimate to its band, as cf32")
    options.add_source_options(parser)
    options.add_time_option(parser)
    options.add_tracking_options(parser)


def main(args: argparse.Namespace) -> int:
    from sources.log import held_back
    from sources.opening import is_live_name, open_source
    from tracker.pipeline.cutting_out import find_cuts
    from tracker.pipeline.feed import Feed
    from tracker.pipeline.stopping import stop_on_signals
    from tracker.pipeline.tracking import open_prepared
    from tracker.storage.cuts import CutWriter, prepare_folder

    path, folder = Path(args.source), Path(args.output)
    if args.source == "-" or is_live_name(args.source) or path.is_fifo() or path.is_char_device():
        raise ValueError(
            f"cut reads its input twice, which {args.source} does not allow: record it to a file"
        )
    if args.demod:
        raise ValueError(
            "cut saves the recording's own signals, not those of its envelope: leave out --demod"
        )
    settings, reading = options.tracking_settings(args), options.source_options(args)
    with open_prepared([args.source], reading, settings) as source:
        if source.info.rate_hz is None:
            raise ValueError(f"{source.info.name} states no sample rate, which a cut needs: give --rate")
        feed = Feed(source, settings)
        prepare_folder(folder)
        with held_back():  # its warnings have been given once
            again = open_source(args.source, replace(reading, time_s=None))
        with again, stop_on_signals() as stop:
            writer = CutWriter(again, feed.analysis.header, folder, args.tune)
            for cut in find_cuts(feed, args.pad, stop):
                writer.write(*cut)
    stopped = ", and was stopped before the end" if stop.is_set() else ""
    print(f"wrote {writer.count:,} cut{'s' * (writer.count != 1)} to {folder}{stopped}")
    return DONE
