"""Rows of numbers on a pipe or serial port: a table whose end has not been written yet."""

import codecs
import io
import time
from collections.abc import Iterator
from threading import Event

from sources.block import Block, SourceError, SourceOptions
from sources.files.table.footer import without_footer
from sources.files.table.table_file import TableFile
from sources.files.timing.stretch import Rows
from sources.log import log
from sources.pipe import Pipe

MAX_LINE_CHARS = 1 << 16
_ENOUGH = ((0.0, 4096), (1.0, 128), (10.0, 8))
"""After so many seconds, so many lines will do to find the columns and the rate."""


class PipedRows(TableFile):
    """Reads the first lines as a table file, and each later one, as it arrives, in the same way.

    It waits for those first lines, and closes `pipe`.
    """

    def __init__(self, pipe: Pipe, options: SourceOptions) -> None:
        self._pipe = pipe
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder("utf-8-sig")("replace"), True
        )
        self._unfinished = ""
        head = self._first_lines()
        self._line = 1 + head.count("\n")
        super().__init__(pipe.name, io.BytesIO(head.encode()), options, serial=True)
        if not pipe.ended:
            self.info.length = self.info.estimated_length = None

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        self._stop = stop
        return super().blocks(stop)

    def close(self) -> None:
        super().close()
        self._pipe.close()

    def _first_lines(self) -> str:
        pipe, began, head, waiting = self._pipe, time.monotonic(), "", False
        while not pipe.ended or pipe.held:
            data = pipe.peek(0.05)
            pipe.discard(len(data))
            head += self._whole_lines(data)
            waited_s, lines = time.monotonic() - began, head.count("\n")
            if (
                any(waited_s >= seconds and lines >= enough for seconds, enough in _ENOUGH)
                or len(head) > 2**22
            ):
                return head
            if waited_s > 2 and not waiting:
                waiting = True
                log.warning(f"waiting for more rows on {pipe.name}, to learn its columns from")
        head, self._unfinished = head + self._unfinished, ""
        if not head.strip():
            raise SourceError(f"{pipe.name} ended before its first row: check the program that writes to it")
        return head

    def _rows(self, start: int) -> Iterator[tuple[int, Rows]]:
        first_row = 0
        for first_row, rows in super()._rows(0):
            yield first_row, rows
        first_row += rows.values.shape[1]
        for text in self._later_lines():
            rows = self._timed(self._parser.parse(text, self._line), self._dates)
            self._line += text.count("\n")
            if rows.values.size:
                yield first_row, rows
                first_row += rows.values.shape[1]

    def _later_lines(self) -> Iterator[str]:
        for data in self._pipe.chunks(self._stop):
            yield self._plain(self._whole_lines(data))
        if self._pipe.ended:
            yield without_footer(self._pipe.name, self._plain(self._unfinished), self._dialect)

    def _whole_lines(self, data: bytes) -> str:
        text, newline, self._unfinished = (self._unfinished + self._decoder.decode(data)).rpartition("\n")
        if len(self._unfinished) > MAX_LINE_CHARS:
            raise SourceError(
                f"{self._pipe.name} has a line of over {MAX_LINE_CHARS:,} characters: "
                "write one sample per line, or give the --format of its binary samples"
            )
        return text + newline
