"""The closing summary: what was found, what came in and what was lost, and the signals and tracks."""

import math
from bisect import bisect
from collections.abc import Iterator

import msgspec
from rich.console import Console
from rich.text import Text

from tracker.results import Results
from tracker.results.gathering import Gatherer
from tracker.results.live import Lived, OpenSignals, OpenTracks, key_of
from tracker.results.records import End, Header, Signal, Status, Track
from tracker.sink import Sink
from tracker.views import units, wording
from tracker.views.families import Families
from tracker.views.leaders import Leaders, length_s, level_db
from tracker.views.stream_facts import Stream, is_history
from tracker.views.tables import closing

_MOST_FUNDAMENTALS = 6
_LASTING_SHARE = 0.25
"""Of the length of its channel's greatest signal: a briefer family is not what the run is about."""
_POWERS_OF_RATE = {"drift_hz_per_s": 2, "start_s": -1, "time_s": -1, "end_s": -1}
_POWERS_OF_RATE |= dict.fromkeys(("freq_hz", "mean_freq_hz", "low_hz", "high_hz", "fundamental_hz"), 1)


class SummarySink(Sink):
    """Prints to stderr at the end."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(stderr=True)
        self._header: Header | None = None
        self._stream: Stream | None = None
        self._tracks = Leaders(OpenTracks(), lambda track: (track.windows, track.peak_amplitude))
        self._signals = Leaders(
            OpenSignals(), lambda each: (bool(each.novel), each.power * length_s(each), each.power)
        )
        self._families = Families()
        self._gatherer = Gatherer(self._families.add, seconds=1.0, rows=1 << 14)
        self._windows = self._novel = 0
        self._first_novel_s = math.inf
        self._file_starts_s: set[float] = set()

    def start(self, header: Header) -> None:
        self._header, self._stream = header, None

    def write(self, results: Results) -> None:
        rateless: list[Track | Signal] = []
        if len(results) and (self._stream is None or self._stream.rate_hz != results.sample_rate_hz[-1]):
            if self._stream and not self._stream.rate_known:
                rateless = [*self._tracks.live.values(), *self._tracks.ended]
                rateless += [*self._signals.live.values(), *self._signals.ended]
                self._gatherer.flush()
                self._families.clear()
            self._stream = Stream.of(self._header, results[-1])
        self._windows += len(results)
        if len(results.signals):
            self._gatherer.add(results)
        if is_history(self._header):
            firsts = results.windows[results.flagged("gap")]
            self._file_starts_s.update(firsts["start_sample"] / firsts["sample_rate_hz"])
        if len(results.events):
            self._tracks.keep(self._tracks.live.follow(results.track_records()))
        if len(results.signal_events):
            self._keep_signals(self._signals.live.follow(results.signal_records()))
        if rateless:
            _put_at_rate(self._tracks.ended, rateless, float(results.sample_rate_hz[-1]))
            _put_at_rate(self._signals.ended, rateless, float(results.sample_rate_hz[-1]))

    def status(self, status: Status) -> None:
        self._tracks.live.refresh(status)
        self._signals.live.refresh(status)

    def finish(self, end: End) -> None:
        self._gatherer.flush()
        self._tracks.keep(self._tracks.live.drain())
        self._keep_signals(self._signals.live.drain())
        lines = list(map(Text, self._totals(end)))
        if stream := self._stream:
            findings = [Text(line, "bold") for line in self._findings(stream)]
            lines = [*findings, *lines, *self._signal_list(stream), *self._track_list(stream)]
        for line in lines:
            self._console.print(line, soft_wrap=True)

    def _keep_signals(self, ended: list[Signal]) -> None:
        self._signals.keep(ended)
        starts_s = [each.start_s for each in ended if each.novel]
        self._novel += len(starts_s)
        self._first_novel_s = min([self._first_novel_s, *starts_s])

    def _findings(self, stream: Stream) -> Iterator[str]:
        """What is novel, and each channel's greatest family."""
        listed, _ = self._signals.sifted()
        is_named = len({each.channel for each in listed}) > 1

        def place(signal: Signal) -> str:
            return f" in channel {units.printable(signal.channel)}" * is_named

        if self._novel:
            when = stream.duration(self._first_novel_s)
            if self._file_starts_s:
                when += f" (file {bisect(sorted(self._file_starts_s), self._first_novel_s) + 1})"
            greatest = f"the greatest{place(listed[0])}: {closing.novelty(listed[0], stream)}"
            yield f"Novel: {wording.counted(self._novel, 'signal')} from {when}; {greatest}"
        elif any(each.novel is False for each in listed):
            yield "Nothing is novel."
        least_s = {each.channel: _LASTING_SHARE * length_s(each) for each in reversed(listed)}
        lasting = [each for each in listed if length_s(each) >= least_s[each.channel]]
        families = {each.channel: each for each in reversed(lasting) if each.kind == "harmonic"}
        for _, signal in sorted(families.items())[:_MOST_FUNDAMENTALS]:
            family = self._families.get(key_of(signal))
            yield f"Fundamental{place(signal)}: {closing.fundamental(signal, family, stream)}"

    def _totals(self, end: End) -> Iterator[str]:
        counters, stream = end.counters, self._stream
        windows = wording.counted(self._windows, "window")
        if counters.windows > self._windows:  # a listener's counters and time are the publisher's
            windows = f"{self._windows:,} of the run's {wording.counted(counters.windows, 'window')}"
        line = f"{end.reason.capitalize()}: {windows}"
        if end.elapsed_s > 0:
            line += f" in {units.duration(end.elapsed_s)}"
        if counters.samples_analysed and end.elapsed_s > 0:
            rate_hz = stream.rate_hz if stream and stream.rate_known else None
            line += f", {wording.speed(counters.samples_analysed / end.elapsed_s, rate_hz)}"
        yield f"{line}, {wording.loss_line(counters, end.reason == 'failed')}"
        if counters.samples_received:
            yield (
                f"Samples: {counters.samples_received:,} received = {counters.samples_analysed:,} analysed"
                f" + {counters.samples_skipped:,} skipped + {counters.samples_pending:,} pending"
            )

    def _signal_list(self, stream: Stream) -> Iterator[Text]:
        listed, rest = self._signals.sifted()
        if listed:
            yield Text(f"{wording.counted(self._signals.count, 'signal')}:")
            yield from _table([closing.signal_row(each, self._families, listed, stream) for each in listed])
            yield from _left_out(self._signals.count, listed, rest, stream, "--signals")

    def _track_list(self, stream: Stream) -> Iterator[Text]:
        listed, rest = self._tracks.sifted()
        if not listed:
            yield Text("No confirmed tracks.")
            return
        listed.sort(
            key=lambda track: (track.channel, round(track.start_s * stream.bin_hz), track.mean_freq_hz)
        )
        yield Text(f"{wording.counted(self._tracks.count, 'track')}:")
        yield from _table([closing.track_row(each, self._families, listed, stream) for each in listed])
        yield from _left_out(self._tracks.count, listed, rest, stream, "--tracks")


def _table(rows: list[dict[str, str]]) -> Iterator[Text]:
    """Without its empty columns. It is never cut to the terminal's width: a cut number would mislead."""
    columns = [[heading, *(row[heading] for row in rows)] for heading in rows[0]]
    padded = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns if any(cells[1:])]
    for number, cells in enumerate(zip(*padded, strict=True)):
        yield Text("  ".join(cells).rstrip(), "" if number else "dim")


def _left_out(
    count: int, listed: list[Lived], rest: list[Lived], stream: Stream, flag: str
) -> Iterator[Text]:
    if rest:
        strongest = closing.mention(max(rest, key=level_db), stream)
        yield Text(
            f"and {count - len(listed):,} briefer or fainter, up to {strongest} ({flag} FILE.csv logs all)",
            "dim",
        )


def _put_at_rate(ended: list[Lived], rateless: list[Track | Signal], rate_hz: float) -> None:
    """Records from before a live source told its rate get seconds and hertz, like those after."""
    keys = {(type(each), key_of(each)) for each in rateless}
    for i, record in enumerate(ended):
        if (type(record), key_of(record)) in keys:
            figures = {name: value for name in _POWERS_OF_RATE if (value := getattr(record, name, None))}
            scaled = {name: value * rate_hz ** _POWERS_OF_RATE[name] for name, value in figures.items()}
            ended[i] = msgspec.structs.replace(record, **scaled)
