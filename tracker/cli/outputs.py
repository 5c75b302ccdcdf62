"""The flags that say where results go, and the sinks that they open."""

from __future__ import annotations

import argparse
import math
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from tracker.cli import options

if TYPE_CHECKING:
    from tracker.sink import Sink
    from tracker.storage.file_sink import FileSink

    Truth = Callable[[float], Sequence[tuple[float, float]]]

_STDOUT = "-"
_LEAST_ROTATION = 0.01, 1000
"""Seconds and bytes."""


def add_output_options(parser: argparse.ArgumentParser, *, publishing: bool) -> None:
    """`publishing` adds the flags of a command that makes results, as against one that receives them."""
    add = parser.add_argument_group(
        "output (with none, a terminal gets a live table and a pipe gets JSON Lines)"
    ).add_argument
    add(
        "--output",
        "-o",
        action="append",
        default=[],
        metavar="PATH",
        help="save as .jsonl, .csv, .parquet or .sigmf-meta; - is JSON Lines on stdout (repeatable)",
    )
    add("--tracks", metavar="PATH", help="log a row per track, as .csv or .jsonl")
    add("--signals", metavar="PATH", help="log a row per signal, as .csv or .jsonl")
    add(
        "--rotate",
        type=_rotation,
        metavar="LIMIT",
        help="start new files, with the time in their names, after a time or a size such as 1h or 1GB",
    )
    add("--force", action="store_true", help="replace output files that exist")
    add("--web", type=options.port, metavar="PORT", help="serve a live page on this loopback port")
    add(
        "--emit",
        choices=("all", "changes"),
        default="all",
        help="write every window (default), or only those at which a signal starts or ends",
    )
    if not publishing:
        parser.set_defaults(publish=None, publish_pmt=None, metrics=None)
        return
    add("--publish", metavar="ENDPOINT", help="bind a ZeroMQ PUB socket, such as tcp://127.0.0.1:5556")
    add("--publish-pmt", metavar="ENDPOINT", help="the same as PMT dicts, for GNU Radio")
    add(
        "--metrics", type=_address, metavar="[HOST:]PORT", help="serve Prometheus metrics (default: loopback)"
    )


def has_destination(args: argparse.Namespace) -> bool:
    """Whether the user named a place for the windows, so that stdout does not get them by default."""
    return bool(args.output or args.publish is not None or args.publish_pmt is not None)


@contextmanager
def open_sinks(
    args: argparse.Namespace,
    stop: Event,
    *,
    lossless: bool = False,
    inputs: Sequence[Path] = (),
    truth: Truth | None = None,
) -> Iterator[list[Sink]]:
    """Take hold of every output, or of none. Files come first, so that they get each result first.

    `inputs` are the files being read. With a `truth` to show, even a pipe gets the readable view.
    """
    from tracker.views.closing_summary import SummarySink

    _check_paths(args, inputs)
    with ExitStack() as stack:

        def held(opening: Iterator[Sink]) -> list[Sink]:
            return [stack.enter_context(closing(sink)) for sink in opening]

        yield [
            *held(_files(args)),
            *held(_sockets(args, stop, lossless)),
            *held(_servers(args, truth)),
            *held(_console(args, truth)),
            SummarySink(),
        ]


def keep_serving(args: argparse.Namespace, stop: Event) -> None:
    """After a run that ended by itself, leave its page up for somebody who is at the keyboard."""
    if args.web is not None and sys.stdin.isatty() and not stop.is_set():
        from sources.log import log

        log.info("still serving the page; Ctrl-C to quit")
        while not stop.wait(0.1):
            pass


def _files(args: argparse.Namespace) -> Iterator[Sink]:
    for path in args.output:
        if path != _STDOUT:
            from tracker.storage.formats import open_output

            yield _file(open_output, path, args)
    if args.tracks is not None:
        from tracker.storage.logs import TrackLogSink

        yield _file(TrackLogSink, args.tracks, args)
    if args.signals is not None:
        from tracker.storage.logs import SignalLogSink

        yield _file(SignalLogSink, args.signals, args)


def _file(open_file: Callable[..., FileSink], path: str, args: argparse.Namespace) -> Sink:
    if args.rotate is None or (os.path.exists(path) and not os.path.isfile(path)):  # a FIFO is not rotated
        return open_file(path, args.force)
    from tracker.storage.rotation import RotatingSink

    return RotatingSink(open_file, path, *args.rotate)


def _sockets(args: argparse.Namespace, stop: Event, lossless: bool) -> Iterator[Sink]:
    if args.publish is not None:
        from tracker.publish.zeromq import PublishSink

        keys = options.curve_keys(args)
        yield PublishSink(args.publish, lossless=lossless, stop=stop, keys=keys, max_order=args.max_order)
    if args.publish_pmt is not None:
        from tracker.publish.pmt import PmtSink

        yield PmtSink(args.publish_pmt, lossless=lossless, stop=stop, max_order=args.max_order)


def _servers(args: argparse.Namespace, truth: Truth | None) -> Iterator[Sink]:
    if args.metrics is not None:
        from tracker.publish.metrics import MetricsSink

        yield MetricsSink(*args.metrics)
    if args.web is not None:
        from tracker.views.web import WebSink

        yield WebSink(args.web, truth=truth, endpoint=getattr(args, "endpoint", ""))


def _console(args: argparse.Namespace, truth: Truth | None) -> Iterator[Sink]:
    by_default = not has_destination(args)
    if by_default and (truth or sys.stdout.isatty()):
        from tracker.views.terminal import TerminalSink

        yield TerminalSink(truth=truth)
        return
    piped = by_default or _STDOUT in args.output
    if piped:
        from tracker.storage.jsonl import PipeSink

        yield PipeSink(sys.stdout.fileno())
    # A progress line redraws in place, and would garble what a pipe's reader prints on the same terminal.
    if sys.stderr.isatty() and (not piped or stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)):
        from tracker.views.terminal import ProgressSink

        yield ProgressSink()


def _check_paths(args: argparse.Namespace, inputs: Sequence[Path]) -> None:
    paths = [Path(path) for path in (*args.output, args.tracks, args.signals) if path not in (None, _STDOUT)]
    if args.rotate and not paths:
        raise ValueError("--rotate starts new files, and there are none: add --output PATH")
    if getattr(args, "baseline", None) is not None:
        paths.append(Path(args.baseline))
    for number, path in enumerate(paths):
        if any(_same_file(path, each) for each in inputs):
            raise ValueError(f"{path} is the input, which is never overwritten: choose another output name")
        if any(_same_file(path, each) for each in paths[:number]):
            raise ValueError(f"{path} is named as an output twice: give each output a file of its own")


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _rotation(text: str) -> tuple[float, float]:
    """The seconds and the bytes that a file may hold; one of them has no limit."""
    from tracker.pipeline.spans import parse_seconds

    if size := re.fullmatch(r"(\d+\.?\d*) ?(?:([kmgt])(i?))?b", text, re.IGNORECASE):
        power = " kmgt".index((size[2] or " ").lower())
        limits = math.inf, float(size[1]) * (1024 if size[3] else 1000) ** power
    elif (seconds := parse_seconds(text)) is not None:
        limits = seconds, math.inf
    else:
        raise argparse.ArgumentTypeError(f"{text!r} is no time or size: write it as 30min, 1h, 500MB or 1GB")
    if any(limit < least for limit, least in zip(limits, _LEAST_ROTATION, strict=True)):
        raise argparse.ArgumentTypeError(f"{text} is too little for a file: give at least 10ms or 1kB")
    return limits


def _address(text: str) -> tuple[str, int]:
    host, _, number = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", options.port(number)
