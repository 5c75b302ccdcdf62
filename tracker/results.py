"""Results as columns. Python objects for single windows are made only when someone asks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from tracker import records, rows
from tracker.core.columns import FLAGS, TONE, TRACK, WINDOW

if TYPE_CHECKING:
    import pandas as pd

    from tracker.core.engine import Rungs

_ITERATION_BATCH = 1024
_TABLE_COLUMNS = (
    *("run_id", "channel", "window_index", "start_sample", "time_s", "utc", "sample_rate_hz", "center_hz"),
    *("order", "q1", "wmdl", "noise_power", "offset"),
)


class Tone(records.Tone):
    """One tone of a window, with the names of the published record."""

    def __repr__(self) -> str:
        extras = "".join(
            f", {name}={value:.4g}"
            for name in ("drift_hz_per_s", "decay_per_s", "on_fraction")
            if (value := getattr(self, name))
        )
        return (
            f"Tone(track={self.track}, freq_hz={self.freq_hz:.9g}, amplitude={self.amplitude:.4g}, "
            f"phase_rad={self.phase_rad:.3f}, snr_db={self.snr_db:.1f}{extras})"
        )


class Result(records.Window, tag="window", dict=True, gc=True):
    """One window, with the names of the published record."""

    def tones_at(self, order: int) -> list[Tone]:
        """The tones of the paper's model at that rung of the full ladder."""
        rungs = vars(self).get("rung_tones")
        if not rungs:
            raise ValueError("tones_at needs a window fitted with full_ladder=True; files do not keep rungs")
        if not 0 <= order < len(rungs):
            raise ValueError(f"the ladder has orders 0 to {len(rungs) - 1}, not {order}")
        center_hz = np.nan if self.center_hz is None else self.center_hz
        return rows.tone_records(rungs[order], center_hz, Tone)

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__()[:2], vars(self)  # a Struct pickles only its fields

    def __repr__(self) -> str:
        flags = f", flags={self.flags}" if self.flags else ""
        tones = "".join(f"\n    {tone!r}," for tone in self.tones) + ("\n" if self.tones else "")
        return (
            f"Result(window_index={self.window_index}, time_s={self.time_s:.9g}, order={self.order}, "
            f"q1={self.q1}, wmdl={self.wmdl}{flags}, tones=[{tones}])"
        )


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Snapshot:
    """A channel's last window, for display. A tone peaks in `spectrum` at its amplitude squared."""

    channel: str
    time_s: float
    center_hz: float | None
    freq_hz: np.ndarray
    spectrum: np.ndarray
    floor: np.ndarray
    ladder: np.ndarray

    def __repr__(self) -> str:
        return (
            f"<Snapshot of channel {self.channel!r} at {self.time_s:.9g} s: "
            f"{len(self.freq_hz)} frequencies, {len(self.ladder)} rungs>"
        )


class _Column:
    """A field of the window rows, as an attribute of `Results`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, results: "Results | None", owner: type) -> np.ndarray:
        return self if results is None else results.windows[self._name]  # type: ignore[return-value]


class Results:
    """Any number of windows: an array per field, and a `Result` per index.

    A slice, mask or list of indices picks windows with their tones, and keeps all the track events.
    """

    __slots__ = ("_records", "_tone_bounds", "events", "header", "rungs", "streams", "tones", "windows")

    window_index = _Column()
    start_sample = _Column()
    time_s = _Column()
    sample_rate_hz = _Column()
    center_hz = _Column()
    utc_ns = _Column()
    stream = _Column()
    flags = _Column()
    order = _Column()
    q1 = _Column()
    wmdl = _Column()
    tone_count = _Column()
    noise_power = _Column()
    offset = _Column()

    def __init__(
        self,
        windows: np.ndarray | None = None,
        tones: np.ndarray | None = None,
        events: np.ndarray | None = None,
        streams: tuple[tuple[str, str], ...] = (),
        rungs: "Sequence[Rungs | None] | None" = None,
        header: records.Header | None = None,
    ) -> None:
        self.windows = np.empty(0, WINDOW) if windows is None else windows
        """WINDOW rows."""
        self.tones = np.empty(0, TONE) if tones is None else tones
        """TONE rows, window after window: `tone_count` of each."""
        self.events = np.empty(0, TRACK) if events is None else events
        """TRACK rows: tracks that were announced or ended."""
        self.streams = streams
        """(run_id, channel) for each value of the rows' `stream` field."""
        self.rungs = rungs
        """The full ladder of each window, if it was fitted."""
        self.header = header
        """The version, source and settings that made saved results."""
        self._records: list[records.Window] | None = None
        self._tone_bounds: np.ndarray | None = None

    @classmethod
    def concatenate(cls, parts: Iterable["Results"]) -> Self:
        """Join results end to end, of the same stream or of different ones."""
        parts = list(parts)
        streams = tuple(dict.fromkeys(stream for part in parts for stream in part.streams))

        def renumbered(table: np.ndarray, part: Results) -> np.ndarray:
            if len(table) and part.streams != streams[: len(part.streams)]:
                table = table.copy()
                table["stream"] = np.array([streams.index(name) for name in part.streams])[table["stream"]]
            return table

        rungs = None
        if any(part.rungs for part in parts):
            rungs = [rung for part in parts for rung in part.rungs or [None] * len(part)]
        return cls(
            rows.join([renumbered(part.windows, part) for part in parts], WINDOW),
            rows.join([part.tones for part in parts], TONE),
            rows.join([renumbered(part.events, part) for part in parts], TRACK),
            streams,
            rungs,
            next((part.header for part in parts if part.header is not None), None),
        )

    @classmethod
    def from_records(cls, messages: Iterable[records.Message]) -> Self:
        """Gather the window and track records, and the first header. Other messages are passed over."""
        messages = list(messages)
        windows = [message for message in messages if isinstance(message, records.Window)]
        tracks = [message for message in messages if isinstance(message, records.Track)]
        streams: dict[tuple[str, str], int] = {}
        return cls(
            rows.window_rows(windows, streams),
            rows.tone_rows([tone for window in windows for tone in window.tones]),
            rows.track_rows(tracks, streams),
            tuple(streams),
            rows.rungs_of(windows),
            next((message for message in messages if isinstance(message, records.Header)), None),
        )

    @property
    def run_id(self) -> np.ndarray:
        return np.array([run_id for run_id, _ in self.streams], object)[self.stream]

    @property
    def channel(self) -> np.ndarray:
        return np.array([channel for _, channel in self.streams], object)[self.stream]

    @property
    def utc(self) -> np.ndarray:
        """Each window's centre as datetime64, NaT when the time of day is not known."""
        return self.utc_ns.view("datetime64[ns]")

    @property
    def tone_window(self) -> np.ndarray:
        """For each row of `tones`, the position of its window: `time_s[tone_window]` is its time."""
        return np.repeat(np.arange(len(self)), self.tone_count)

    def flagged(self, flag: str) -> np.ndarray:
        """Which windows carry that flag. The `flags` column holds them all as bits."""
        if flag not in FLAGS:
            raise ValueError(f"flag must be one of {', '.join(FLAGS)}, not {flag!r}")
        return self.flags & (1 << FLAGS.index(flag)) != 0

    def batches(self, size: int) -> Iterator["Results"]:
        """Views of up to `size` windows each; always at least one. The last has the track events."""
        for first in range(0, max(len(self), 1), size):
            batch = self._span(first, min(first + size, len(self)))
            if first + size >= len(self):
                batch.events = self.events
            yield batch

    def table(self) -> dict[str, np.ndarray]:
        """Columns with a row per tone. A window with no tones still has a row, with track -1 and NaNs."""
        window = np.repeat(np.arange(len(self)), np.maximum(self.tone_count, 1))
        has_tone = self.tone_count[window] > 0
        tones = {name: np.full(len(window), -1 if name == "track" else np.nan) for name in rows.TONE_FIELDS}
        for name, column in tones.items():
            column[has_tone] = self.tones[name]
        return {
            **{name: getattr(self, name)[window] for name in _TABLE_COLUMNS},
            "flags": rows.FLAG_TEXT[self.flags[window]],
            **tones,
            "rf_hz": self.center_hz[window] + tones["freq_hz"],
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row per tone. A window with no tones still has a row, with the tone's columns empty."""
        import pandas as pd

        table = self.table()
        utc = pd.DatetimeIndex(table["utc"], tz="UTC")
        track = pd.arrays.IntegerArray(table["track"], np.isnan(table["freq_hz"]))
        return pd.DataFrame({**table, "utc": utc, "track": track})

    def __len__(self) -> int:
        return len(self.windows)

    def __iter__(self) -> Iterator[Result]:
        for batch in self.batches(_ITERATION_BATCH):
            yield from batch._objects()

    @overload
    def __getitem__(self, index: int | np.integer) -> Result: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Results": ...
    def __getitem__(self, index: Any) -> "Result | Results":
        if isinstance(index, int | np.integer):
            if not -len(self) <= index < len(self):
                raise IndexError(f"no window {index} among {len(self)}")
            first = int(index) % len(self)
            return self._span(first, first + 1)._objects()[0]
        picked = np.arange(len(self))[index]
        counts = self.tone_count[picked]
        moved_by = self._bounds()[1:][picked] - np.cumsum(counts)
        tones = self.tones.take(np.arange(counts.sum()) + np.repeat(moved_by, counts))
        rungs = [self.rungs[i] for i in picked] if self.rungs else None
        return Results(self.windows.take(picked), tones, self.events, self.streams, rungs, self.header)

    def __repr__(self) -> str:
        if not len(self):
            return "<Results: no windows>"
        low, high = self.order.min(), self.order.max()
        return (
            f"<Results: {len(self):,} window{'s' * (len(self) > 1)}"
            + (f" of {len(self.streams)} streams" if len(self.streams) > 1 else "")
            + f", {self.time_s.min():.6g} to {self.time_s.max():.6g} s, "
            + (f"order {low}>" if low == high else f"orders {low} to {high}>")
        )

    def _bounds(self) -> np.ndarray:
        """Where each window's tones begin in `tones`, and where the last one's end."""
        if self._tone_bounds is None:
            self._tone_bounds = np.concatenate([[0], self.tone_count.cumsum()])
        return self._tone_bounds

    def _span(self, first: int, stop: int) -> "Results":
        bounds = self._bounds()
        windows, tones = self.windows[first:stop], self.tones[bounds[first] : bounds[stop]]
        return Results(windows, tones, None, self.streams, self.rungs and self.rungs[first:stop], self.header)

    def _objects(self) -> list[Result]:
        objects = rows.window_records(self.windows, self.tones, self.streams, self.rungs, Result, Tone)
        for result, rungs in zip(objects, self.rungs or (), strict=False):
            vars(result)["rung_tones"] = rungs and rungs.tones
        return objects

    def track_records(self) -> list[records.Track]:
        """The track events, as the records that are published."""
        return rows.track_records(self.events, self.streams)

    def records(self) -> list[records.Window]:
        """The windows, as the records that are published. They are made once, and shared by all callers."""
        if self._records is None:
            self._records = rows.window_records(
                self.windows, self.tones, self.streams, self.rungs, records.Window, records.Tone
            )
        return self._records
