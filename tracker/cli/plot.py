"""Draw saved results: the tracks and signals, their levels and the orders over time.

examples:
  ordertrack plot results.jsonl --output results.png
  ordertrack plot results.parquet --recording capture.cu8 --time 0.2:0.5 --output burst.pdf
  ordertrack plot run-up.parquet --panels fundamental,rpm --output orders.png
"""

import argparse
import warnings
from pathlib import Path

from sources.log import log
from tracker.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", metavar="RESULTS", help="a .jsonl, .csv or .parquet file that --output wrote")
    add("--output", "-o", required=True, metavar="PICTURE", help="a .png, .svg or .pdf file")
    add("--force", action="store_true", help="replace the picture if it exists")
    add("--recording", metavar="FILE", help="draw the tracks over the spectrogram of this recording")
    add("--channel", action="append", default=[], metavar="NAME", help="only this channel (repeatable)")
    add(
        "--time", type=options.stretch, metavar="FROM:TO", help="only this stretch, as 10:20, 90s:2min or 1h:"
    )
    add("--band", type=options.band, metavar="LOW:HIGH", help="only these frequencies, as --band=-5k:20k")
    add(
        "--panels",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="NAME,...",
        help="from tracks, levels, orders, fundamental and rpm (default: those that suit the results)",
    )
    add = parser.add_argument_group("reading the recording (default: as the saved run did)").add_argument
    add("--format", metavar="TYPE", help="sample type of a raw recording")
    add("--channels", type=options.count, metavar="N", help="how many channels it interleaves")
    add("--iq", action="store_true", help="read two real channels as I and Q")
    add("--swap-iq", action="store_true", help="mend a mirrored spectrum")


def main(args: argparse.Namespace) -> int:
    from tracker.views.plots.plotting import plot

    output = Path(args.output)
    if output.exists() and not args.force:
        raise ValueError(f"{output} exists: choose another name, or add --force to replace it")
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    reading = {
        name: value for name in ("format", "channels", "iq", "swap_iq") if (value := getattr(args, name))
    }
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: log.warning(str(message))
        plot(
            args.results,
            args.recording,
            output=output,
            channel=args.channel,
            time_s=args.time,
            band=args.band,
            panels=args.panels,
            **reading,
        )
    return 0
