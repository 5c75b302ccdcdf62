"""CSV and Parquet files, with a row per tone. A window with no tones still has a row."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tracker.extras import require
from tracker.records import End, Header, Status
from tracker.results import Results
from tracker.saved import csv_text
from tracker.saved.table import HEADER_KEY, TEXT_COLUMNS, TONE_COLUMNS, columns_of
from tracker.sinks.base import FileSink
from tracker.sinks.gather import Gatherer


class CsvSink(FileSink):
    """A `.csv` file. The header record rides in the last column of a run's first row, so any reader copes."""

    def __init__(self, path: str | Path, force: bool = False) -> None:
        super().__init__(path, force)
        self._gatherer = Gatherer(self._write_rows, seconds=0.25, rows=2048)
        self._full_ladder = False
        self._header_cell = b""

    def start(self, header: Header) -> None:
        first = not self._started
        super().start(header)
        self._gatherer.flush()
        self._header_cell = csv_text.cell(msgspec.json.encode(header).decode())
        if first:
            self._full_ladder = bool(header.settings.get("full_ladder"))
            self.file.write(csv_text.title_line([*columns_of(Results(), self._full_ladder), HEADER_KEY]))

    def write(self, results: Results) -> None:
        self._gatherer.add(results)

    def status(self, status: Status) -> None:
        self._gatherer.flush()

    def finish(self, end: End) -> None:
        self._gatherer.flush()
        super().finish(end)

    def _write_rows(self, results: Results) -> None:
        if not len(results):
            return
        columns = columns_of(results, self._full_ladder)
        repeats = np.maximum(results.tone_count, 1)
        firsts = np.cumsum(repeats) - repeats
        # A window's cells are made once, however many tones it has.
        pieces = np.empty((repeats.sum(), 4), object)
        pieces[:, 2] = csv_text.lines([columns.pop(name) for name in TONE_COLUMNS])
        pieces[:, 0] = np.array(csv_text.lines(c[firsts] for c in columns.values()), object).repeat(repeats)
        pieces[:, 1], pieces[:, 3] = np.array([b",", b",\n"], object)
        pieces[0, 3], self._header_cell = b",%b\n" % self._header_cell, b""
        self.file.write(b"".join(pieces.ravel().tolist()))
        self.file.flush()


class ParquetSink(FileSink):
    """A `.parquet` file, with the header record in its metadata. It can be read once the run has ended."""

    def __init__(self, path: str | Path, force: bool = False) -> None:
        self._arrow = require("pyarrow", "parquet")
        self._parquet = require("pyarrow.parquet", "parquet")
        super().__init__(path, force)
        self._gatherer = Gatherer(self._write_group, seconds=600, rows=1 << 17)
        self._full_ladder = False
        self._writer: Any = None
        self._table(Results())  # Arrow imports pandas with its first array: not while live samples wait

    def start(self, header: Header) -> None:
        super().start(header)
        if self._writer is None:
            self._full_ladder = bool(header.settings.get("full_ladder"))
            schema = self._table(Results()).schema.with_metadata({HEADER_KEY: msgspec.json.encode(header)})
            # Measured values never repeat: looking them up in a dictionary would only cost time.
            measured = {
                "window_index",
                "start_sample",
                "time_s",
                "utc",
                "noise_power",
                "offset",
                *TONE_COLUMNS,
            }
            repeating = [name for name in schema.names if name not in measured or name == "track"]
            self._writer = self._parquet.ParquetWriter(self.file, schema, use_dictionary=repeating)

    def write(self, results: Results) -> None:
        self._gatherer.add(results)

    def finish(self, end: End) -> None:
        self._gatherer.flush()
        self._writer.close()
        super().finish(end)

    def close(self) -> None:
        if self._writer is not None:
            with suppress(OSError):  # the footer, if `finish` did not get to it
                self._writer.close()
        super().close()

    def _write_group(self, results: Results) -> None:
        if len(results):
            self._writer.write_table(self._table(results))

    def _table(self, results: Results) -> Any:
        arrow = self._arrow
        types = dict.fromkeys(TEXT_COLUMNS, arrow.string()) | {"utc": arrow.timestamp("ns", "UTC")}
        columns = columns_of(results, self._full_ladder)
        return arrow.table(
            {name: arrow.array(column, types.get(name), from_pandas=True) for name, column in columns.items()}
        )
