"""Parquet files, with a row per tone, that any reader can open at any moment.

No byte is written twice, since a reader may hold it. Readers go by the last footer, so a `save` appends a row
group and a new footer. Once the spent footers weigh too much, a new file takes the place of the old.
"""

import io
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from sources.extras import require
from tracker.results import Results
from tracker.results.collection import TONE_COLUMNS
from tracker.results.gathering import Gatherer
from tracker.results.records import End, Header
from tracker.storage.file_sink import FileSink
from tracker.storage.tone_table import HEADER_KEY, TEXT_COLUMNS, columns_of, header_of, results_of

_MAGIC = b"PAR1"
_GROUP_ROWS = 1 << 17
_MOST_SPENT = 1 / 2
"""Of the rows' bytes. So a file is written anew ever more seldom as it grows."""
_MOST_SPENT_AT_END, _QUICK_BYTES = 1 / 64, 32 << 20
"""The first holds for files under the second: a stop must not wait for a large one to be written anew."""
_ROW_BYTES = 70
_MEASURED = {"window_index", "start_sample", "time_s", "utc", "noise_power", "offset", *TONE_COLUMNS} - {
    "track",
    "signal",
}
"""Their values never repeat: looking them up in a dictionary would only cost time."""


class ParquetSink(FileSink):
    """A `.parquet` file, with the header record in its metadata."""

    appends = False

    def __init__(self, path: str | Path, force: bool = False) -> None:
        self._arrow = require("pyarrow", "parquet")
        self._parquet = require("pyarrow.parquet", "parquet")
        super().__init__(path, force)
        self._gatherer = Gatherer(self._hand_over, seconds=math.inf, rows=_GROUP_ROWS)
        self._full_ladder = False
        self._table(Results())  # Arrow imports pandas with its first array: not while live samples wait

    @property
    def results_size(self) -> int:
        return self._rows_size + _ROW_BYTES * self._gatherer.held_rows

    def start(self, header: Header) -> None:
        first = not self.started
        super().start(header)
        if first:
            self._full_ladder = bool(header.settings.get("full_ladder"))
            self._schema = self._table(Results()).schema.with_metadata(
                {HEADER_KEY: msgspec.json.encode(header)}
            )
            self._format = {
                "use_dictionary": [name for name in self._schema.names if name not in _MEASURED],
                "write_page_index": False,
            }
            self._begin()

    def write(self, results: Results) -> None:
        if len(results):
            self._gatherer.add(results)

    def checkpoint(self) -> Callable[[], None]:
        return partial(self._add, self._gatherer.take())

    def finish(self, end: End) -> None:
        self.settle()
        self._add(self._gatherer.take())
        if self.may_hang:
            self.put(self._footer)
        elif self._rows_size < _QUICK_BYTES and self._spent > _MOST_SPENT_AT_END * self._rows_size:
            self._compact()
        super().finish(end)

    def _hand_over(self, results: Results) -> None:
        if self.may_hang:
            self._add(results)
        else:
            self.later(partial(self._add, results))

    def _begin(self) -> None:
        """Write a file of no rows."""
        self._parquet.ParquetWriter(empty := io.BytesIO(), self._schema).close()
        self._footer = empty.getvalue().removeprefix(_MAGIC)
        self._rows_size = self._spent = 0
        self.put(_MAGIC if self.may_hang else empty.getvalue(), bare=True)

    def _add(self, results: Results) -> None:
        if not self.size:
            self._begin()
        if not len(results):
            self.sync()
            return
        start, old = self.size, self._footer
        rows, listed = self._encode(self._table(results), start)
        metadata = self._parquet.read_metadata(self._arrow.BufferReader(_MAGIC + old))
        metadata.append_row_groups(listed)
        self._footer = _footer_of(metadata)
        self._rows_size += len(rows)
        if self.may_hang:
            self.put(rows)
            return
        # While the rows go to the disk, a copy of the old footer beyond them keeps the file whole.
        for data, at in (old, start + len(rows)), (rows, start), (self._footer, None):
            self.put(data, at, bare=at is not None)
            self.sync()
        self._spent += 2 * len(old)
        if self._spent > _MOST_SPENT * self._rows_size:
            self._compact()

    def _compact(self) -> None:
        """Drop the spent footers and join the small groups."""
        parquet, listed, self._spent = self._parquet, list[Any](), 0
        with suppress(OSError):  # with no room for a draft, the file is still whole
            with (
                self.rewriting() as draft,
                self.path.open("rb") as old,
                parquet.ParquetWriter(draft, self._schema, metadata_collector=listed, **self._format) as new,
            ):
                for batch in parquet.ParquetFile(old, pre_buffer=False).iter_batches(_GROUP_ROWS):
                    new.write_batch(batch)
            self._footer = _footer_of(listed[0])
            self._rows_size = self.size - len(self._footer)

    def _encode(self, table: Any, start: int) -> tuple[bytes, Any]:
        """The table as a row group for that place in the file, and the metadata that lists it."""
        arrow, pages = self._arrow, _Pages()
        stream, listed = arrow.PythonFile(pages, "w"), list[Any]()
        with self._parquet.ParquetWriter(
            stream, self._schema, metadata_collector=listed, **self._format
        ) as writer:
            # A footer holds places in the file, which the writer finds by counting what goes into the stream.
            filler = arrow.allocate_buffer(min(start, 1 << 24))
            while missing := start - stream.tell():
                stream.write(filler[:missing])
            pages.kept = kept = list[bytes]()
            writer.write_table(table)
            pages.kept = None
        return b"".join(kept), listed[0]

    def _table(self, results: Results) -> Any:
        arrow = self._arrow
        types = dict.fromkeys(TEXT_COLUMNS, arrow.string()) | {"utc": arrow.timestamp("ns", "UTC")}
        columns = columns_of(results, self._full_ladder)
        return arrow.table(
            {name: arrow.array(column, types.get(name), from_pandas=True) for name, column in columns.items()}
        )


class _Pages(io.RawIOBase):
    """A file that drops what is written to it, except while `kept` is a list."""

    kept: list[bytes] | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.kept is not None:
            self.kept.append(bytes(data))
        return len(data)


def _footer_of(metadata: Any) -> bytes:
    metadata.write_metadata_file(file := io.BytesIO())
    return file.getvalue().removeprefix(_MAGIC)


def read(file: BinaryIO) -> tuple[Results, bool]:
    """A crash may have cut the last footer short. Then the one before it is still there."""
    parquet, arrow = require("pyarrow.parquet", "parquet"), require("pyarrow", "parquet")
    data = file.read()
    whole = len(data)
    while True:
        try:
            parquet.read_metadata(opened := arrow.BufferReader(arrow.py_buffer(data)[:whole]))
            break
        except (OSError, ValueError):
            if (found := data.rfind(_MAGIC, len(_MAGIC), whole - 1)) < 0:
                raise
            whole = found + len(_MAGIC)
    table = parquet.read_table(opened)
    header = header_of((table.schema.metadata or {}).get(HEADER_KEY.encode()))
    return results_of(table.to_pandas(ignore_metadata=True), header), whole < len(data)
