"""The terminal: a live table of signals, plain lines where that cannot be drawn, and a progress line."""

import sys
from contextlib import suppress
from itertools import islice

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from tracker.results import Results
from tracker.results.records import End, Header, Status
from tracker.views import units, wording
from tracker.views.base import ViewSink
from tracker.views.board import Board, Moment
from tracker.views.sightings import sightings
from tracker.views.stream_facts import source_name
from tracker.views.terminal_lines import order_lines, signal_lines

_REDRAWS_PER_SECOND = 4
_PLAIN_TABLES_PER_FILE = 12
_ROOMY_LINES = 16
"""Channels that have fewer each go without q1 and WMDL."""
_LEAST_TABLE_LINES = 4
_IDLE = {
    "waiting": "waiting for samples",
    "lost": "the publisher has gone",
    "stopped": "stopped",
    "failed": "failed",
}


class _LiveSink(ViewSink):
    """Redraws `_frame` from the run's start to its end, if the console can do that."""

    def __init__(self, console: Console, transient: bool) -> None:
        super().__init__()
        self._console = console
        self._live = Live(
            console=console,
            get_renderable=self._frame,
            refresh_per_second=_REDRAWS_PER_SECOND,
            transient=transient,
            redirect_stdout=False,
            redirect_stderr=sys.stderr.isatty(),
        )

    def start(self, header: Header) -> None:
        super().start(header)
        if self._console.is_interactive:
            self._live.start()
            self._console.show_cursor()  # a killed run could not bring it back

    def finish(self, end: End) -> None:
        super().finish(end)
        self.close()

    def close(self) -> None:
        with suppress(OSError):  # the terminal has gone
            self._live.stop()

    def _frame(self) -> RenderableType:
        return _footer(self.board)


class ProgressSink(_LiveSink):
    """One line of progress, speed and loss on stderr, if that is a terminal."""

    def __init__(self, console: Console | None = None) -> None:
        super().__init__(console or Console(stderr=True), transient=True)


class TerminalSink(_LiveSink):
    """The readable view on stdout. Where that is no terminal, it prints a plain table now and then."""

    def __init__(self, truth: wording.Truth | None = None, console: Console | None = None) -> None:
        self._truth = truth
        self._part = 0.0
        self._printed: dict[str, tuple[str, float]] = {}
        self._table_height = 0
        super().__init__(console or Console(), transient=False)

    def write(self, results: Results) -> None:
        length = self.board.length()
        if self._console.is_interactive or not length:
            return super().write(results)
        # A file may be over within the second, so it gets tables from along its length.
        parts = np.floor(results.start_sample * _PLAIN_TABLES_PER_FILE / length + 0.25)
        for part in np.unique(parts).tolist() or [self._part]:
            if part > self._part:
                self._part = part
                self.board.flush()
                self._print_plainly()
            super().write(results[parts == part])

    def status(self, status: Status) -> None:
        super().status(status)
        if not self.board.length():
            self._print_plainly()

    def finish(self, end: End) -> None:
        super().finish(end)
        self._print_plainly()

    def _print_plainly(self) -> None:
        if self._console.is_interactive:
            return
        for name, channel in self.board.channels.items():
            moment = channel.latest
            if self._printed.get(name) != (place := (moment.window.run_id, moment.window.time_s)):
                self._printed[name] = place
                orders = " · ".join(f"{name} {value}" for name, value, _ in wording.orders(moment, None))
                lines = signal_lines(moment, self._truth, sys.maxsize, sys.maxsize)
                text = "\n".join(line.plain.rstrip() for line in [self._title(moment), *lines, Text(orders)])
                print(text, end="\n\n", file=self._console.file, flush=True)

    def _frame(self) -> RenderableType:
        channels = list(self.board.channels.values())
        if not channels:
            return _footer(self.board)
        room, width = self._console.height - 5, self._console.width
        order_count = 3 if len(channels) == 1 or room >= len(channels) * _ROOMY_LINES else 1
        others = 2 + order_count  # with a blank line and the title
        shown = channels[: max(room // (others + _LEAST_TABLE_LINES), 1)]
        lines_each = max(room // len(shown) - others, _LEAST_TABLE_LINES)
        lines = [Text(source_name(self.board.header), "bold"), Text(shown[0].latest.stream.describe(), "dim")]
        for channel in shown:
            moment = channel.latest
            table = signal_lines(moment, self._truth, lines_each, width)
            if self.board.phase != "running":
                table = [Text(line.plain, "dim") for line in table]
            # A table keeps the greatest height that it has had, so that what is under it holds still.
            self._table_height = min(max(self._table_height, len(table)), lines_each)
            table += [Text()] * (self._table_height - len(table))
            orders = islice(order_lines(channel, width), order_count)
            lines += [Text(), self._title(moment), *table, *orders]
        hidden = len(channels) - len(shown)
        note = f"and {hidden} more of {len(channels)} channels: pick with --channel" if hidden else ""
        screen = Text("\n", no_wrap=True, overflow="ellipsis").join([*lines, Text(note, "dim")])
        return Group(screen, _footer(self.board))

    def _title(self, moment: Moment) -> Text:
        window, title = moment.window, Text()
        if len(self.board.channels) > 1 or window.channel != "0":
            title.append(f"channel {units.printable(window.channel)} · ", "bold")
        title.append(wording.answer(moment, sightings(moment)), "bold")
        if self._truth:
            title.append(f" (truth {len(self._truth(window.time_s))})")
        title.append(f" at {wording.moment_name(moment)}")
        if window.rpm is not None:
            title.append(f" · {window.rpm:,.1f} rpm")
        for flag, _, alarm in wording.flags(moment):
            title.append(f" · {flag}", "yellow" if alarm else "dim")
        return title


def number_table(headings: list[str]) -> Table:
    """A bare table of right-aligned columns."""
    columns = [
        # Only names may wrap when room is short: a number that is cut would mislead.
        Column(Text(text), justify="right", no_wrap=text != "Channel", overflow="fold")
        for text in headings
    ]
    return Table(*columns, box=None, pad_edge=False, header_style="dim")


def _footer(board: Board) -> RenderableType:
    failed = board.phase == "failed"
    lost = failed or any(figure.alarm for figure in wording.losses(board.counters))
    doing = _IDLE.get(board.phase) or wording.board_speed(board)
    line = Text(f"{doing} · " if doing else "", no_wrap=True, overflow="ellipsis")
    line.append(wording.loss_line(board.counters, failed), "bold yellow" if lost else "green")
    if (progress := board.progress()) is None:
        if board.phase == "finished":
            line.append(" · finished")
        elif board.phase == "running" and board.lag_s:
            line.append(f" · lag {units.duration(board.lag_s)}")
        return line
    done, left_s = progress
    left = "" if left_s is None else f" · {units.duration(max(round(left_s), 1))} left"
    footer = Table.grid(padding=(0, 1))
    footer.add_row(
        ProgressBar(1.0, done, width=16), Text.assemble(f"{done:.0%}{left} · ", line, no_wrap=True)
    )
    return footer
