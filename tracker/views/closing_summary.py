"""The closing summary: what came in, what was lost, and the signals and tracks that were found."""

import heapq
from collections.abc import Iterator

import msgspec
from rich.console import Console, RenderableType
from rich.text import Text

from tracker.results import Results
from tracker.results.live import Key, OpenSignals, OpenTracks, key_of
from tracker.results.records import End, Header, Signal, Status, Track
from tracker.sink import Sink
from tracker.views import units, wording
from tracker.views.stream_facts import Stream
from tracker.views.terminal import number_table

LISTED_SIGNALS = LISTED_TRACKS = 20


class SummarySink(Sink):
    """Prints to stderr at the end. It keeps only what it would list, however long the run."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(stderr=True)
        self._header: Header | None = None
        self._stream: Stream | None = None
        self._open = OpenTracks()
        self._longest: list[Track] = []
        self._open_signals = OpenSignals()
        self._greatest: list[Signal] = []
        self._signals = self._tracks = self._windows = 0

    def start(self, header: Header) -> None:
        self._header, self._stream = header, None

    def write(self, results: Results) -> None:
        rateless: set[Key] = set()
        rateless_signals: set[Key] = set()
        if len(results) and (self._stream is None or self._stream.rate_hz != results.sample_rate_hz[-1]):
            if self._stream and not self._stream.rate_known:
                rateless = {*self._open, *map(key_of, self._longest)}
                rateless_signals = {*self._open_signals, *map(key_of, self._greatest)}
            self._stream = Stream.of(self._header, results[-1])
        self._windows += len(results)
        if len(results.events):
            self._keep(self._open.follow(results.track_records()))
        if len(results.signal_events):
            self._keep_signals(self._open_signals.follow(results.signal_records()))
        if rateless or rateless_signals:
            rate_hz = float(results.sample_rate_hz[-1])
            self._longest = [_at_rate(t, rate_hz) if key_of(t) in rateless else t for t in self._longest]
            self._greatest = [
                _signal_at_rate(each, rate_hz) if key_of(each) in rateless_signals else each
                for each in self._greatest
            ]

    def status(self, status: Status) -> None:
        self._open.refresh(status)
        self._open_signals.refresh(status)

    def finish(self, end: End) -> None:
        self._keep(self._open.drain())
        self._keep_signals(self._open_signals.drain())
        for line in self._totals(end):
            self._console.print(Text(line), soft_wrap=True)
        if self._stream is not None:
            for part in (*self._signal_list(self._stream), *self._track_list(self._stream)):
                self._console.print(part)

    def _keep(self, ended: list[Track]) -> None:
        self._tracks += len(ended)
        self._longest = heapq.nlargest(
            LISTED_TRACKS, self._longest + ended, key=lambda track: (track.windows, track.peak_amplitude)
        )

    def _keep_signals(self, ended: list[Signal]) -> None:
        """The novel ones first, then by energy: the strongest and longest."""
        self._signals += len(ended)
        self._greatest = heapq.nlargest(
            LISTED_SIGNALS,
            self._greatest + ended,
            key=lambda each: (bool(each.novel), each.power * (each.end_s - each.start_s), each.power),
        )

    def _signal_list(self, stream: Stream) -> Iterator[RenderableType]:
        if not self._signals:
            return
        found, listed = wording.counted(self._signals, "signal"), len(self._greatest)
        cut = f"; the {listed} strongest and longest (--signals FILE.csv logs all)"
        yield Text(f"{found}{cut * (self._signals > listed)}:")
        columns = wording.signal_table(self._greatest, stream)
        table = number_table(list(columns))
        for cells in zip(*columns.values(), strict=True):
            table.add_row(*map(Text, cells))
        yield table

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

    def _track_list(self, stream: Stream) -> Iterator[RenderableType]:
        if not self._tracks:
            yield Text("No confirmed tracks.")
            return
        found = wording.counted(self._tracks, "track")
        cut = self._tracks > len(self._longest)
        yield Text(
            f"{found}; the {len(self._longest)} longest (--tracks FILE.csv logs all):" if cut else f"{found}:"
        )

        tracks = sorted(self._longest, key=lambda track: (track.channel, track.start_s, track.mean_freq_hz))
        headings, rows = wording.track_table(tracks, stream, named=any(t.channel != "0" for t in tracks))
        table = number_table(headings)
        for _, cells in rows:
            table.add_row(*map(Text, cells))
        yield table


def _at_rate(track: Track, rate_hz: float) -> Track:
    """A track from before a live source told its rate, in seconds and hertz like those after."""
    return msgspec.structs.replace(
        track,
        start_s=track.start_s / rate_hz,
        time_s=track.time_s / rate_hz,
        mean_freq_hz=track.mean_freq_hz * rate_hz,
        drift_hz_per_s=track.drift_hz_per_s * rate_hz**2,
    )


def _signal_at_rate(signal: Signal, rate_hz: float) -> Signal:
    times = {name: getattr(signal, name) / rate_hz for name in ("start_s", "end_s")}
    edges = {name: getattr(signal, name) * rate_hz for name in ("low_hz", "high_hz")}
    return msgspec.structs.replace(signal, **times, **edges)
