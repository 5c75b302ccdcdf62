"""The logs: a row for each confirmed track, or each signal. Those still live come last, as last heard."""

import csv
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self

import msgspec
import numpy as np

from tracker.results import Results
from tracker.results.columns import SIGNALS, TRACKS, utc_ns_of
from tracker.results.decoding import convert
from tracker.results.live import Live, Lived, OpenSignals, OpenTracks
from tracker.results.records import SCHEMA, End, Header, Signal, Status, Track, decibels, power_db
from tracker.storage import csv_text
from tracker.storage.file_sink import FileSink
from tracker.storage.tone_table import HEADER_KEY, header_of

_ENCODER = msgspec.json.Encoder()
_SHARED = ("run_id", "channel", "end_s", "end_utc")
_NEEDED = {"track": (*_SHARED, "mean_freq_hz", "mean_rf_hz"), "signal": _SHARED}
_MOST_HELD = 1024
_ROW_BYTES = 250


class _LogSink(FileSink, Generic[Lived]):
    """A `.csv` table, or `.jsonl` with the header and the last record of each."""

    appends = False
    _new_live: Callable[[], Live[Lived]]
    _events: Callable[[Results], list[Lived]]
    _columns: Callable[[list[Lived]], dict[str, np.ndarray]]

    def __init__(self, path: str | Path, force: bool = False) -> None:
        suffix = Path(path).suffix.lower()
        if suffix not in (".csv", ".jsonl"):
            raise ValueError(f"cannot tell the format of {path}: end the name with .csv or .jsonl")
        super().__init__(path, force)
        self._as_csv = suffix == ".csv"
        self._open: Live[Lived] = self._new_live()
        self._ended: list[Lived] = []
        self._header_due = False
        self._live_bytes = 0
        """Of the live rows at the file's end, which the next write replaces."""

    @property
    def results_size(self) -> int:
        return self.size - self._live_bytes + _ROW_BYTES * len(self._ended)

    def start(self, header: Header) -> None:
        if self.started:
            self._log()
        super().start(header)
        self._header_due = True
        self._log()

    def take_over(self, earlier: Self) -> None:
        self._open, earlier._open = earlier._open, self._new_live()
        self._log(live=not self.may_hang)

    def write(self, results: Results) -> None:
        self._ended += self._open.follow(self._events(results))
        # To write an ended row is to write the live ones again, so with those it waits for the next status.
        if len(self._ended) > (_MOST_HELD if self._live_bytes else 0):
            self._log()

    def status(self, status: Status) -> None:
        self._open.refresh(status)
        if self._ended:
            self._log()

    def checkpoint(self) -> Callable[[], None]:
        self._log(live=True)
        return self.sync

    def finish(self, end: End) -> None:
        self._log(live=True)
        super().finish(end)

    def _log(self, live: bool = False) -> None:
        """Write those that have ended. Once the file holds `live` ones, it goes on holding them."""
        live, size, settled = live or bool(self._live_bytes), self.size, b""
        if not size:
            self._header_due, self._live_bytes = True, 0
            settled = csv_text.title_line([*self._columns([]), HEADER_KEY]) if self._as_csv else b""
        if self._header_due and (self._ended or not self._as_csv):
            settled, self._header_due = settled + self._rows(self._ended, self.header), False
        else:
            settled += self._rows(self._ended, None)
        unsettled = (
            self._rows(list(self._open.values()), self.header if self._header_due else None) if live else b""
        )
        data, old = settled + unsettled, self._live_bytes
        if old:
            # Blank lines first take the room that is needed, and then fill what is left over.
            self.put(b"\n" * (len(data) - old))
            self.put(data.ljust(old, b"\n"), at=size - old)
            self.file.truncate(size - old + len(data))
        else:
            self.put(data, bare=not (self._ended or unsettled))
        self._ended, self._live_bytes = [], len(unsettled)

    def _rows(self, records: list[Lived], header: Header | None) -> bytes:
        if not self._as_csv:
            return _ENCODER.encode_lines([header, *records] if header else records)
        if not records:
            return b""
        first, *others = csv_text.lines(self._columns(records).values())
        cell = csv_text.json_cell(header) if header else b""
        return b"%b,%b\n" % (first, cell) + b"".join(line + b",\n" for line in others)


def _column(records: list[Lived], name: str, dtype: type = float) -> np.ndarray:
    return np.array([getattr(record, name) for record in records], dtype)


def _leading_columns(records: list[Lived], id_field: str, end_field: str) -> dict[str, np.ndarray]:
    column = partial(_column, records)
    duration_s = column(end_field) - column("start_s")
    end_utc = utc_ns_of(record.utc for record in records).view("datetime64[ns]")
    return {
        "run_id": column("run_id", object),
        "channel": column("channel", object),
        id_field: column(id_field, int),
        "start_utc": end_utc - np.round(duration_s * 1e9).astype("timedelta64[ns]"),
        "end_utc": end_utc,
        "start_s": column("start_s"),
        "end_s": column(end_field),
        "duration_s": duration_s,
    }


def _signal_columns(signals: list[Signal]) -> dict[str, np.ndarray]:
    column = partial(_column, signals)
    return {
        **_leading_columns(signals, "signal", "end_s"),
        "kind": column("kind", object),
        **{name: column(name) for name in ("low_hz", "high_hz", "freq_hz", "power")},
        "level_db": np.array([power_db(signal.power) for signal in signals], float),
        "snr_db": column("snr_db"),
        "tracks": column("tracks", int),
        "ended": (column("event", object) == "end").astype(int),
        **{name: column(name, object) for name in SIGNALS.optional if name != "utc"},
    }


def _track_columns(tracks: list[Track]) -> dict[str, np.ndarray]:
    column = partial(_column, tracks)
    return {
        **_leading_columns(tracks, "track", "time_s"),
        "windows": column("windows", int),
        "mean_freq_hz": column("mean_freq_hz"),
        "mean_rf_hz": column("center_hz") + column("mean_freq_hz"),
        "drift_hz_per_s": column("drift_hz_per_s"),
        "peak_amplitude": column("peak_amplitude"),
        "peak_level_db": np.array([decibels(track.peak_amplitude) for track in tracks], float),
        "peak_snr_db": column("peak_snr_db"),
        "ended": (column("event", object) == "end").astype(int),
        **{
            name: column(name, object)
            for name in TRACKS.optional
            if name not in ("center_hz", "rf_hz", "utc")
        },
    }


class TrackLogSink(_LogSink[Track]):
    """`--tracks`."""

    _new_live = OpenTracks
    _events = staticmethod(Results.track_records)
    _columns = staticmethod(_track_columns)


class SignalLogSink(_LogSink[Signal]):
    """`--signals`."""

    _new_live = OpenSignals
    _events = staticmethod(Results.signal_records)
    _columns = staticmethod(_signal_columns)


def is_log(data: bytes) -> bool:
    """Whether a CSV file is a log, as against a table of tones."""
    return b"start_utc" in data[: data.find(b"\n")]


def read_csv(data: bytes) -> tuple[Results, bool]:
    """The records of a log, and whether a crash tore a row. What was last seen of a track is NaN."""
    rows = csv.DictReader(io.StringIO(data.decode("utf-8-sig", "replace"), newline=""))
    titles = rows.fieldnames or ()
    kind = "signal" if "kind" in titles else "track"
    if missing := [name for name in _NEEDED[kind] if name not in titles]:
        raise ValueError(f"it has no column {missing[0]}, so it is not a log that --{kind}s wrote")
    records, header, faults = [], None, []
    for row in rows:
        try:
            if None in row or None in row.values():
                raise ValueError("it has the wrong number of cells")
            header = header or header_of(row.get(HEADER_KEY) or None)
            records.append(_record_of(row))
        except ValueError as error:
            faults.append(f"line {rows.line_num} is not a {kind} ({error})")
    if len(faults) > 1:  # a crash tears no more than one
        raise ValueError(faults[0])
    results = Results.from_records(records)
    results.header = header
    return results, bool(faults)


def _record_of(row: dict[str, str]) -> Track | Signal:
    fields: dict[str, Any] = {name: cell or None for name, cell in row.items()}
    fields |= {name: csv_text.unguard(row[name]) for name in ("run_id", "channel")}
    fields |= {"schema": SCHEMA, "utc": row["end_utc"] or None}
    fields["event"] = {"0": "start", "1": "end"}.get(row.get("ended", "1"))
    if "kind" in row:
        return convert(fields, Signal, strict=False)
    fields = dict.fromkeys(("freq_hz", "amplitude", "snr_db")) | fields | {"time_s": fields["end_s"]}
    if row["mean_rf_hz"]:
        fields["center_hz"] = float(row["mean_rf_hz"]) - float(row["mean_freq_hz"])
    return convert(fields, Track, strict=False)
