"""CSV files, with a row per tone."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tracker.results import Results
from tracker.results.collection import MAY_BE_EMPTY, TONE_COLUMNS
from tracker.results.columns import WINDOWS
from tracker.results.gathering import Gatherer
from tracker.results.records import End, Header, Status
from tracker.storage import csv_text, logs
from tracker.storage.file_sink import FileSink
from tracker.storage.tone_table import HEADER_KEY, TEXT_COLUMNS, columns_of, header_of, results_of

_ROW_BYTES = 300
_PORTION_ROWS = 4096


class CsvSink(FileSink):
    """A `.csv` file. The header record rides in the last column of a run's first row, so any reader copes."""

    def __init__(self, path: str | Path, force: bool = False) -> None:
        super().__init__(path, force)
        self._gatherer = Gatherer(self._write_rows, seconds=0.25, rows=2048)
        self._full_ladder = self._header_due = False

    @property
    def results_size(self) -> int:
        return self.size + _ROW_BYTES * self._gatherer.held_rows

    def start(self, header: Header) -> None:
        self._gatherer.flush()
        if not self.started:
            self._full_ladder = bool(header.settings.get("full_ladder"))
        super().start(header)
        self._header_due = True
        if not self.size:
            self.put(csv_text.title_line([*columns_of(Results(), self._full_ladder), HEADER_KEY]), bare=True)

    def write(self, results: Results) -> None:
        self._gatherer.add(results)

    def status(self, status: Status) -> None:
        self._gatherer.flush()

    def checkpoint(self) -> Callable[[], None]:
        self._gatherer.flush()
        return self.sync

    def finish(self, end: End) -> None:
        self._gatherer.flush()
        super().finish(end)

    def _write_rows(self, results: Results) -> None:
        if not len(results):
            return
        if not self.size:
            self.start(self.header)
        for portion in results.portions(_PORTION_ROWS):
            self.put(self._lines(portion))

    def _lines(self, results: Results) -> bytes:
        columns = columns_of(results, self._full_ladder)
        repeats = np.maximum(results.tone_count, 1)
        firsts = np.cumsum(repeats) - repeats
        # A window's cells are made once, however many tones it has.
        pieces = np.empty((repeats.sum(), 4), object)
        pieces[:, 2] = csv_text.lines([columns.pop(name) for name in TONE_COLUMNS])
        pieces[:, 0] = np.array(csv_text.lines(c[firsts] for c in columns.values()), object).repeat(repeats)
        pieces[:, 1], pieces[:, 3] = np.array([b",", b",\n"], object)
        if self._header_due:
            pieces[0, 3], self._header_due = b",%b\n" % csv_text.json_cell(self.header), False
        return b"".join(pieces.ravel().tolist())


def read(file: BinaryIO) -> tuple[Results, bool]:
    import pandas as pd

    data = file.read().rstrip(b"\0")  # which a power cut may leave in place of the last lines
    if logs.is_log(data):
        return logs.read_csv(data)
    whole = data.rfind(b"\n") + 1
    cut = whole < len(data) and not _is_whole_row(data[whole:], titles=data[: data.find(b"\n")])
    figures = [name for name, column in WINDOWS.columns.items() if column.dtype == "f8"]
    numbers = (*figures, *MAY_BE_EMPTY, *TONE_COLUMNS)
    frame = pd.read_csv(
        io.BytesIO(data[:whole] if cut else data),
        dtype=dict.fromkeys((*TEXT_COLUMNS, "utc", HEADER_KEY), object) | dict.fromkeys(numbers, float),
        keep_default_na=False,  # a channel may be called NA
        na_values={name: [""] for name in ("utc", *numbers)},
        **({"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}),  # now the default
    )
    headers = filter(None, frame[HEADER_KEY].unique()) if HEADER_KEY in frame else iter(())
    results = results_of(frame, header_of(next(headers, None)))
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
