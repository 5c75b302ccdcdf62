"""Track the tones in a recording, a pipe or a live stream.

examples:
  ordertrack run capture.sigmf-meta
  ordertrack run capture.cu8 --rate 2.4M --center 433.92M --output tones.csv
  ordertrack run pump.csv --window 2s --channel x --tracks lines.csv
  ordertrack run bearing.mat --demod am --signals faults.csv
  ordertrack run snapshots/ --learn all --baseline usual.json
  ordertrack run engine.wav --tacho 1 --pulses-per-rev 1 --window 32rev
  rtl_sdr -f 433.92M -s 250k - | ordertrack run - --format cu8 --rate 250k
  ordertrack run tcp://127.0.0.1:5555 --rate 2.4M --publish tcp://127.0.0.1:5556 --web 8080

exit status: 0 done or stopped by a signal, 1 failed while running, 2 bad usage or unreadable input
"""

from __future__ import annotations

import argparse
from pathlib import Path

from tracker.cli import DONE, options, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE... [options]"
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a path, - for stdin, tcp:// or ipc:// (ZeroMQ), rtl_tcp://HOST:PORT or audio:[DEVICE]; "
        "several files, or a folder, are one history",
    )
    options.add_source_options(parser)
    options.add_time_option(parser)
    options.add_live_options(parser)
    options.add_tracking_options(parser)
    options.add_tacho_options(parser)
    options.add_pace_options(parser)
    outputs.add_output_options(parser, publishing=True)
    options.add_curve_options(parser)


def main(args: argparse.Namespace) -> int:
    from sources.files import companions
    from sources.history import History, recordings_in
    from sources.opening import is_live_name
    from tracker.cli.launch import run_source
    from tracker.pipeline.tracking import open_prepared

    first = args.sources[0]
    zeromq = first.startswith(("tcp://", "ipc://"))
    options.check_curve_use(
        args, binds=args.publish is not None or (zeromq and args.bind), connects=zeromq and not args.bind
    )
    settings = options.tracking_settings(args)
    with open_prepared(args.sources, options.source_options(args), settings) as source:
        if first == "-":
            inputs = [Path("/dev/stdin")]  # which a shell may have opened on a file
        else:
            names = source.paths if isinstance(source, History) else recordings_in(args.sources)
            inputs = (
                [] if is_live_name(first) else [Path(each) for name in names for each in companions(name)]
            )
        run_source(source, args, inputs=inputs)
    return DONE
