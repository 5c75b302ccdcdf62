"""The `ordertrack` command.

Each subcommand is a module of its name with `add_arguments(parser)` and `main(args) -> int`, whose docstring
is its help. It imports what is heavy inside `main`, so that `--help` is instant.
"""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import tracker

COMMANDS = {
    "demo": "track a built-in scene of tones that come and go, beside its truth",
    "run": "track the tones in a recording, a pipe or a live stream",
    "info": "show what would be read from a source, and where each setting came from",
    "send": "replay samples over ZeroMQ, as a radio would",
    "listen": "subscribe to published results, and show or save them",
    "plot": "analyse a recording and draw it, or draw saved results",
    "cut": "save each signal of a recording as a SigMF pair, for a decoder or a listener",
    "batch": "track many or long recordings, on local cores or a Dask cluster",
    "keys": "make CURVE keys for encrypted sockets",
    "schema": "print the JSON Schema of the records",
}

DONE, FAILED, REFUSED = 0, 1, 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. ValueError means bad usage or input; OSError and RuntimeError, a failure under way."""
    _open_closed_streams()
    words = sys.argv[1:] if argv is None else argv
    parser = _parser(chosen=words[0] if words else None)
    args = parser.parse_args(words)
    if args.version:
        print(f"ordertrack {tracker.__version__}")
        return DONE
    if args.command is None:
        parser.print_help(sys.stderr)
        return REFUSED
    _set_up_process()
    status = _run(args)
    from tracker.pipeline.stopping import fit_left_running

    if argv is None and fit_left_running.is_set():
        os._exit(status)  # everything is closed, and Python would wait for the fit
    return status


def _run(args: argparse.Namespace) -> int:
    from tracker.cli.compiling import compiling_shown
    from tracker.cli.stderr import discard, log_to_stderr

    try:
        with log_to_stderr(), compiling_shown():
            status: int = import_module(f"tracker.cli.{args.command}").main(args)
        sys.stdout.flush()
    except BrokenPipeError:
        discard(sys.stdout)
        return DONE
    except KeyboardInterrupt:
        return DONE
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        if os.environ.get("ORDERTRACK_TRACEBACK"):
            raise
        from sources.block import Unavailable

        _complain(f"ordertrack {args.command}: {error}")
        # A service manager tries again after a failure, but not after a refusal.
        return REFUSED if isinstance(error, ValueError) and not isinstance(error, Unavailable) else FAILED
    return status


def _complain(line: str) -> None:
    from tracker.cli.stderr import log_to_stderr

    with log_to_stderr() as shown:
        shown.error(line)


def _open_closed_streams() -> None:
    """A closed standard stream becomes the null device, or the next file opened would take its place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (it gets the lowest free descriptor)


def _set_up_process() -> None:
    from tracker.pipeline.stopping import interrupt_on_signals

    interrupt_on_signals()
    # Importing Numba makes over 100,000 lasting objects, which the collector would go over again and again.
    gc.set_threshold(100_000)
    # Our matrices are small, and BLAS's idle threads spin on the cores that ours need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Refuse in one line, without the usage text."""
        if message.endswith("expected one argument"):
            message += "; join a value that begins with a minus sign to its flag with ="
        _complain(f"{self.prog}: {message} (see {self.prog} --help)")
        sys.exit(REFUSED)


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ordertrack",
        description="Count and measure the tones in a stream of samples, window by window.",
        epilog="Start with: ordertrack demo",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )
        if name == chosen:
            module = import_module(f"tracker.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
    return parser
