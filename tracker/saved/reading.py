"""Reads back what `--output` wrote: JSON Lines, CSV or Parquet."""

import codecs
import csv
import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from tracker.extras import MissingExtra, require
from tracker.records import SCHEMA, Header, Track, Window
from tracker.results import Results
from tracker.saved import csv_text, table

_BATCH_BYTES = 1 << 20
_DECODER = msgspec.json.Decoder(Header | Window | Track)


class CutShort(UserWarning):
    """A file ends in the middle of a line, as after a crash or while it is being written."""


def read_results(path: str | os.PathLike[str]) -> Results:
    """All the windows in a `.jsonl`, `.csv` or `.parquet` file of results, with the header that made them.

    A last line that was cut short is left out, with a warning. Anything else amiss raises ValueError.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    read = _read_csv if suffix == ".csv" else _read_parquet if suffix == ".parquet" else _read_json_lines
    try:
        with path.open("rb") as file:
            results, cut = read(file)
    except MissingExtra:
        raise
    except (OSError, ValueError, msgspec.DecodeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise ValueError(f"cannot read results from {path}: {cause}") from None
    if cut:
        warnings.warn(f"{path} ends in the middle of a line: its last window is left out", CutShort, 2)
    return results


class _Envelope(msgspec.Struct):
    type: str
    schema: int = SCHEMA


def _read_json_lines(file: BinaryIO) -> tuple[Results, bool]:
    parts, lines_read, cut = [], 0, False
    while batch := file.read(_BATCH_BYTES) + file.readline():
        if not lines_read:
            batch = batch.removeprefix(codecs.BOM_UTF8)
        try:
            messages = _DECODER.decode_lines(batch)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            messages = list(_decode_one_by_one(batch, lines_read))
            cut = bool(messages) and messages[-1] is None
        parts.append(Results.from_records(filter(None, messages)))
        lines_read += batch.count(b"\n")
    return Results.concatenate(parts), cut


def _decode_one_by_one(batch: bytes, lines_before: int) -> Iterator[Header | Window | Track | None]:
    """The slow way, which passes over other types and names a bad line. None stands for a cut line."""
    for number, line in enumerate(io.BytesIO(batch), lines_before + 1):
        try:
            if line.strip() and msgspec.json.decode(line, type=_Envelope).type in (
                "header",
                "window",
                "track",
            ):
                yield _DECODER.decode(line)
        except msgspec.ValidationError as error:
            raise ValueError(f"line {number} is not one of our records ({error})") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if line.endswith(b"\n") or not b'{"type":'.startswith(line[:8]):
                raise ValueError(
                    f"line {number} is not JSON; give a .jsonl, .csv or .parquet file that --output wrote"
                ) from None
            yield None


def _read_csv(file: BinaryIO) -> tuple[Results, bool]:
    import pandas as pd

    data = file.read()
    whole = data.rfind(b"\n") + 1
    cut = whole < len(data) and not _is_whole_row(data[whole:], titles=data[: data.find(b"\n")])
    numbers = ("center_hz", "noise_power", "offset", *table.TONE_COLUMNS)
    frame = pd.read_csv(
        io.BytesIO(data[:whole] if cut else data),
        dtype=dict.fromkeys((*table.TEXT_COLUMNS, "utc", table.HEADER_KEY), object)
        | dict.fromkeys(numbers, float),
        keep_default_na=False,  # a channel may be called NA
        na_values={name: [""] for name in ("utc", *numbers)},
        **({"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}),  # now the default
    )
    headers = filter(None, frame[table.HEADER_KEY].unique()) if table.HEADER_KEY in frame else iter(())
    results = table.results_of(frame, _header(next(headers, None)))
    results.streams = tuple((csv_text.unguard(run), csv_text.unguard(name)) for run, name in results.streams)
    if cut and len(results) and results.tone_count[-1] < results.order[-1]:
        results = results[np.arange(len(results) - 1)]
    return results, cut


def _is_whole_row(line: bytes, titles: bytes) -> bool:
    """Whether a line with no line end has all its cells. The last one is empty, or the header's JSON."""
    try:
        cells = next(csv.reader([line.decode(errors="replace")], strict=True))
    except csv.Error:  # cut inside quotes
        return False
    return len(cells) == titles.count(b",") + 1 and cells[-1][-2:] in ("", "}}")


def _read_parquet(file: BinaryIO) -> tuple[Results, bool]:
    arrow = require("pyarrow.parquet", "parquet").read_table(file)
    header = _header((arrow.schema.metadata or {}).get(table.HEADER_KEY.encode()))
    return table.results_of(arrow.to_pandas(ignore_metadata=True), header), False


def _header(text: str | bytes | None) -> Header | None:
    return None if text is None else msgspec.json.decode(text, type=Header)
