"""The table that CSV and Parquet files hold, a row per tone, and the way back from it to `Results`."""

from typing import TYPE_CHECKING

import msgspec
import numpy as np

from tracker import rows
from tracker.core.columns import CRITERIA, FLAGS, TONE, WINDOW
from tracker.records import Header
from tracker.results import Results

if TYPE_CHECKING:
    import pandas as pd

    from tracker.core.engine import Rungs

TONE_COLUMNS = (*rows.TONE_FIELDS, "rf_hz")
HEADER_KEY = "header"
"""The CSV column, or the Parquet metadata key, that holds the header record."""

_LADDER_COLUMNS = ("ladder", "fisher_rcond")
_MORE_CRITERIA = [name for name in CRITERIA if name not in (WINDOW.names or ())]
_PLAIN_COLUMNS = [
    name for name in WINDOW.names or () if name not in ("utc_ns", "stream", "flags", "tone_count")
]
TEXT_COLUMNS = ("run_id", "channel", "flags", *_LADDER_COLUMNS)


def columns_of(results: Results, full_ladder: bool) -> dict[str, np.ndarray]:
    """`Results.table`, with the missing tracks masked and, if asked, the full ladder before the tones."""
    table = results.table()
    tones = {name: table.pop(name) for name in TONE_COLUMNS}
    tones["track"] = np.ma.array(tones["track"], mask=np.isnan(tones["freq_hz"]))
    if full_ladder:
        repeats = np.maximum(results.tone_count, 1)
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

    needed = ["run_id", "channel", "utc", "flags", *_PLAIN_COLUMNS, *rows.TONE_FIELDS]
    if missing := [name for name in needed if name not in frame]:
        raise ValueError(f"it has no column {missing[0]}, so it is not a table that --output wrote")

    (run, run_ids), (channel, names) = pd.factorize(frame["run_id"]), pd.factorize(frame["channel"])
    stream, pairs = pd.factorize(run * len(names) + channel)
    streams = tuple((run_ids[pair // len(names)], names[pair % len(names)]) for pair in pairs)
    opens_window = np.ones(len(frame), bool)
    opens_window[1:] = (np.diff(stream) != 0) | (np.diff(frame["window_index"]) != 0)
    has_tone = frame["freq_hz"].notna().to_numpy()
    firsts = frame.loc[opens_window, [name for name in frame if name not in TONE_COLUMNS]]

    windows = np.zeros(len(firsts), WINDOW)
    for name in _PLAIN_COLUMNS:
        windows[name] = firsts[name]
    windows["stream"] = stream[opens_window]
    windows["tone_count"] = np.bincount(np.cumsum(opens_window)[has_tone] - 1, minlength=len(windows))
    flags, texts = pd.factorize(firsts["flags"])
    bits = [sum(1 << bit for bit, name in enumerate(FLAGS) if name in text.split()) for text in texts]
    windows["flags"] = np.array(bits, int)[flags]
    utc = pd.to_datetime(firsts["utc"], format="ISO8601", utc=True)
    windows["utc_ns"] = utc.to_numpy("datetime64[ns]").view(np.int64)

    tones = np.zeros(np.count_nonzero(has_tone), TONE)
    for name in rows.TONE_FIELDS:
        tones[name] = frame[name].to_numpy(float, na_value=np.nan)[has_tone]
    return Results(windows, tones, None, streams, _rungs_of(firsts), header)


def _rungs_of(firsts: "pd.DataFrame") -> "list[Rungs | None] | None":
    if any(name not in firsts for name in (*_LADDER_COLUMNS, *CRITERIA)):
        return None
    from tracker.core.engine import Rungs

    def numbers(text: str) -> np.ndarray:
        return np.array(msgspec.json.decode(text), float)

    return [
        Rungs(numbers(ladder), numbers(rcond), dict(zip(CRITERIA, orders, strict=True))) if ladder else None
        for ladder, rcond, *orders in firsts[[*_LADDER_COLUMNS, *CRITERIA]].itertuples(index=False)
    ]
