"""Turns the core's rows into published records, and back."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from math import isnan
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tracker.core.columns import FLAGS, NO_UTC, TONE, TRACK, WINDOW
from tracker.records import SCHEMA, Tone, Track, Window

if TYPE_CHECKING:
    from tracker.core.engine import Rungs

AnyWindow = TypeVar("AnyWindow", bound=Window)
AnyTone = TypeVar("AnyTone", bound=Tone)
Streams = Sequence[tuple[str, str]]

TONE_FIELDS: tuple[str, ...] = TONE.names or ()
_TRACK_FIELDS = [name for name in TRACK.names or () if name in Track.__struct_fields__]
_WINDOW_FIELDS = [name for name in WINDOW.names or () if name in Window.__struct_fields__ and name != "flags"]

_FLAG_BITS = {name: 1 << bit for bit, name in enumerate(FLAGS)}
_FLAG_NAMES = [[name for name, bit in _FLAG_BITS.items() if bits & bit] for bits in range(1 << len(FLAGS))]
FLAG_TEXT = np.array([" ".join(names) for names in _FLAG_NAMES], object)
"""The names in each value of the `flags` column, with spaces between."""


def join(tables: Sequence[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """Concatenate rows as raw bytes; NumPy would go field by field, many times slower."""
    raw = np.dtype((np.void, dtype.itemsize))
    filled = [table.view(raw) for table in tables if len(table)]
    return np.concatenate(filled).view(dtype) if filled else np.empty(0, dtype)


def tone_records(tones: np.ndarray, center_hz: np.ndarray | float, kind: type[AnyTone]) -> list[AnyTone]:
    """TONE rows as records, given each one's centre frequency."""
    *always, on_fraction = (tones[name] for name in TONE_FIELDS)
    columns = [column.tolist() for column in always]
    return list(map(kind, *columns, _known(on_fraction), _known(center_hz + tones["freq_hz"])))


def window_records(
    windows: np.ndarray,
    tones: np.ndarray,
    streams: Streams,
    rungs: "Sequence[Rungs | None] | None",
    kind: type[AnyWindow],
    tone_kind: type[Tone],
) -> list[AnyWindow]:
    """WINDOW rows and their tones as records."""
    all_tones = tone_records(tones, windows["center_hz"].repeat(windows["tone_count"]), tone_kind)
    made, end = [], 0
    for row, utc in zip(windows.tolist(), _utc_text(windows["utc_ns"]), strict=False):
        index, start, time_s, rate, center, _, stream, flags, order, q1, wmdl, count, noise, offset = row
        run_id, channel = streams[stream]
        record = kind(
            schema=SCHEMA,
            run_id=run_id,
            channel=channel,
            window_index=index,
            start_sample=start,
            time_s=time_s,
            sample_rate_hz=rate,
            order=order,
            q1=q1,
            wmdl=wmdl,
            noise_power=None if isnan(noise) else noise,
            flags=_FLAG_NAMES[flags].copy(),
            tones=all_tones[end : (end := end + count)],
            center_hz=None if isnan(center) else center,
            utc=utc,
            offset=None if isnan(offset) else offset,
        )
        made.append(record)
    for record, full in zip(made, rungs or (), strict=False):
        if full is not None:
            record.ladder = full.ladder.tolist()
            record.criteria = dict(full.criteria)
            record.fisher_rcond = full.fisher_rcond.tolist()
    return made


def track_records(events: np.ndarray, streams: Streams) -> list[Track]:
    """TRACK rows as records."""
    if not len(events):
        return []
    made = []
    for row, utc in zip(events.tolist(), _utc_text(events["utc_ns"]), strict=False):
        fields = dict(zip(TRACK.names or (), row, strict=True))
        run_id, channel = streams[fields.pop("stream")]
        fields["event"] = "end" if fields.pop("ended") else "start"
        if isnan(fields["center_hz"]):
            del fields["center_hz"]
        else:
            fields["rf_hz"] = fields["center_hz"] + fields["freq_hz"]
        del fields["utc_ns"]
        made.append(Track(schema=SCHEMA, run_id=run_id, channel=channel, utc=utc, **fields))
    return made


def tone_rows(tones: Sequence[Tone]) -> np.ndarray:
    """Tone records as TONE rows."""
    return _table(tones, TONE, TONE_FIELDS)


def window_rows(windows: Sequence[Window], streams: dict[tuple[str, str], int]) -> np.ndarray:
    """Window records as WINDOW rows. New streams are numbered and added to `streams`."""
    table = _table(windows, WINDOW, _WINDOW_FIELDS)
    _place(table, windows, streams)
    table["tone_count"] = [len(window.tones) for window in windows]
    table["flags"] = [
        sum(_FLAG_BITS.get(name, 0) for name in set(window.flags)) if window.flags else 0
        for window in windows
    ]
    return table


def track_rows(tracks: Sequence[Track], streams: dict[tuple[str, str], int]) -> np.ndarray:
    """Track records as TRACK rows. New streams are numbered and added to `streams`."""
    table = _table(tracks, TRACK, _TRACK_FIELDS)
    _place(table, tracks, streams)
    table["ended"] = [track.event == "end" for track in tracks]
    return table


def rungs_of(windows: Sequence[Window]) -> "list[Rungs | None] | None":
    """The full ladders that window records hold, if any does."""
    if all(window.ladder is None for window in windows):
        return None
    from tracker.core.engine import Rungs

    return [
        None
        if window.ladder is None
        else Rungs(
            np.array(window.ladder, float), np.array(window.fisher_rcond or (), float), window.criteria or {}
        )
        for window in windows
    ]


def utc_of(records: Iterable[Window | Track]) -> np.ndarray:
    """Their `utc` as datetime64, NaT where there is none."""
    return np.array([record.utc and record.utc.removesuffix("Z") for record in records], "datetime64[ns]")


def _table(records: Sequence[Any], dtype: np.dtype, names: Iterable[str]) -> np.ndarray:
    table = np.zeros(len(records), dtype)
    for name in names:
        table[name] = np.array(list(map(attrgetter(name), records)), dtype[name])  # None becomes NaN
    return table


def _place(table: np.ndarray, records: Sequence[Window | Track], streams: dict[tuple[str, str], int]) -> None:
    table["stream"] = [streams.setdefault((r.run_id, r.channel), len(streams)) for r in records]
    table["utc_ns"] = utc_of(records).view(np.int64)


def _known(column: np.ndarray) -> Iterable[Any]:
    """The column's values, with None for NaN."""
    missing = np.isnan(column)
    count = np.count_nonzero(missing)
    if count == len(column):
        return repeat(None)
    return (np.where(missing, np.array(None), column) if count else column).tolist()


def _utc_text(utc_ns: np.ndarray) -> Iterable[str | None]:
    if not np.count_nonzero(utc_ns != NO_UTC):
        return repeat(None)
    texts = utc_ns.view("datetime64[ns]").astype("S29").tolist()
    return [None if text == b"NaT" else text.decode() + "Z" for text in texts]
