"""The table that CSV and Parquet files hold, a row per tone, and the way back from it to `Results`."""

from typing import TYPE_CHECKING

import msgspec
import numpy as np

from tracker.results import Results
from tracker.results.collection import MAY_BE_EMPTY, TONE_COLUMNS, WINDOW_COLUMNS
from tracker.results.columns import TONES, WINDOW_SIGNALS, WINDOWS, Level, flag_bits
from tracker.results.conversions import Rungs, number_fields, to_rows
from tracker.results.decoding import decode
from tracker.results.records import Header, WindowSignal
from tracker.settings import CRITERIA

if TYPE_CHECKING:
    import pandas as pd

HEADER_KEY = "header"
"""The CSV column, or the Parquet metadata key, that holds the header record."""

_LADDER_COLUMNS = ("ladder", "fisher_rcond")
_MORE_CRITERIA = [name for name in CRITERIA if name not in WINDOW_COLUMNS]
TEXT_COLUMNS = ("run_id", "channel", "flags", "signals", *_LADDER_COLUMNS)


def columns_of(results: Results, full_ladder: bool) -> dict[str, np.ndarray]:
    """`Results.table`, with its empty cells masked and, if asked, the full ladder before the tones."""
    table = results.table()
    table |= {name: np.ma.array(table[name], mask=table[name] < 0) for name in MAY_BE_EMPTY}
    tones = {name: table.pop(name) for name in TONE_COLUMNS}
    repeats = np.maximum(results.tone_count, 1)
    if full_ladder:
        rungs = results.rungs or [None] * len(results)
        for name in _MORE_CRITERIA:
            table[name] = np.array([r.criteria.get(name, -1) if r else -1 for r in rungs], "i4").repeat(
                repeats
            )
        for name in _LADDER_COLUMNS:
            texts = [msgspec.json.encode(getattr(r, name).tolist()).decode() if r else "" for r in rungs]
            table[name] = np.array(texts, object).repeat(repeats)
    return table | tones


def results_of(frame: "pd.DataFrame", header: Header | None) -> Results:
    """Results from such a table, whose text columns have no missing values."""
    import pandas as pd

    # An optional field may be younger than the file.
    optional = {*WINDOWS.optional, *TONES.optional} - {"utc"}
    if missing := [name for name in (*WINDOW_COLUMNS, *TONE_COLUMNS) if name not in {*frame, *optional}]:
        raise ValueError(f"it has no column {missing[0]}, so it is not a table that --output wrote")

    (run, run_ids), (channel, names) = pd.factorize(frame["run_id"]), pd.factorize(frame["channel"])
    stream, pairs = pd.factorize(run * len(names) + channel)
    streams = tuple((run_ids[pair // len(names)], names[pair % len(names)]) for pair in pairs)
    opens_window = np.ones(len(frame), bool)
    opens_window[1:] = (np.diff(stream) != 0) | (np.diff(frame["window_index"]) != 0)
    has_tone = (frame["track"].notna() | frame["freq_hz"].notna()).to_numpy()
    firsts = frame.loc[opens_window, [name for name in frame if name not in TONE_COLUMNS]]

    windows = _rows(WINDOWS, firsts, slice(None))
    windows["stream"] = stream[opens_window]
    windows["tone_count"] = np.bincount(np.cumsum(opens_window)[has_tone] - 1, minlength=len(windows))
    flags, texts = pd.factorize(firsts["flags"])
    windows["flags"] = np.array([flag_bits(text.split()) for text in texts], int)[flags]
    utc = pd.to_datetime(firsts["utc"], format="ISO8601", utc=True)
    windows["utc_ns"] = utc.to_numpy("datetime64[ns]").view(np.int64)
    signals: list[WindowSignal] = []
    if "signals" in firsts:
        cells = firsts["signals"].to_numpy(object)
        for i in np.flatnonzero(cells != ""):
            signals += (listed := decode(cells[i], list[WindowSignal]))
            windows["signal_count"][i] = len(listed)
    tables = {"tones": _rows(TONES, frame, has_tone), "signals": to_rows(WINDOW_SIGNALS, signals, {})}
    return Results(streams, _rungs_of(firsts), header, windows=windows, **tables)


def header_of(text: str | bytes | None) -> Header | None:
    return None if text is None else msgspec.json.decode(text, type=Header)


def _rows(level: Level, frame: "pd.DataFrame", picked: slice | np.ndarray) -> np.ndarray:
    """The numbers in those lines of the table."""
    rows = level.blank(len(frame.index[picked]))
    for name in number_fields(level):
        if name in frame and name not in level.radio:
            cells = frame[name]
            rows[name] = (cells.fillna(-1) if name in MAY_BE_EMPTY else cells).to_numpy()[picked]
    return rows


def _rungs_of(firsts: "pd.DataFrame") -> list[Rungs | None] | None:
    if any(name not in firsts for name in (*_LADDER_COLUMNS, *CRITERIA)):
        return None

    def numbers(text: str) -> np.ndarray:
        return np.array(msgspec.json.decode(text), float)

    return [
        Rungs(numbers(ladder), numbers(rcond), dict(zip(CRITERIA, orders, strict=True))) if ladder else None
        for ladder, rcond, *orders in firsts[[*_LADDER_COLUMNS, *CRITERIA]].itertuples(index=False)
    ]
