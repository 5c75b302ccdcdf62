"""Streams a table."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from sources.block import SourceError, SourceOptions, StreamInfo
from sources.files.binary import file_size
from sources.files.column_source import ColumnSource
from sources.files.table.dates import DateReader
from sources.files.table.dialect import SPACES, find_dialect
from sources.files.table.footer import without_footer
from sources.files.table.header import read_header
from sources.files.table.parser import Columns, Parser
from sources.files.table.printout import Printout
from sources.files.table.roles import find_roles
from sources.files.text import Text
from sources.files.timing.ramps import runs_backwards
from sources.files.timing.stretch import Rows
from sources.log import log

HEAD_CHUNKS = 16
"""Read on opening, and kept. They set the rate, and give the length of a table that ends within them."""

_JUDGED_ROWS = 1 << 16
_SNIFF_CHARS = 1 << 18
_SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    SPACES: "spaces",
    ",": "commas",
    ":": "colons",
}


class TableFile(ColumnSource):
    """A table of text. It owns `file`."""

    def __init__(
        self,
        name: str,
        file: BinaryIO,
        options: SourceOptions,
        serial: bool = False,
        separator: str | None = None,
    ) -> None:
        size = file_size(file)
        self._name = name
        self._text = Text(name, file)
        top, last = next(self._text.chunks())
        lines = top[:_SNIFF_CHARS].rstrip("\0\x1a").split("\n")
        lines = lines if last and len(top) <= _SNIFF_CHARS else lines[:-1] or lines
        self._printout = printout = Printout(name, lines)
        if printout.found:
            rows = printout.as_table("\n".join(lines[printout.preamble :])).split("\n")
            self._dialect = replace(find_dialect(name, rows, "\t"), preamble=printout.preamble)
        else:
            self._dialect = find_dialect(name, lines, separator)
        for doubt in self._dialect.doubts:
            log.warning(f"{name}: {doubt}")
        preamble = [line if printout.found else self._plain(line) for line in lines[: self._dialect.preamble]]
        self._header = read_header(preamble, self._dialect)
        if printout.found:
            self._header = replace(self._header, names=printout.names)
        self._parser = Parser(name, self._dialect, self._header.lines, serial)

        chunks = self._chunks(0)
        first = next(chunks)
        self._roles = find_roles(name, self._dialect, self._header, first, options)
        self._dates = DateReader()
        head = [
            self._timed(columns, self._dates) for columns in chain([first], islice(chunks, HEAD_CHUNKS - 1))
        ]
        values = np.concatenate([rows.values for rows in head], axis=1)
        times = np.concatenate([rows.times for rows in head])
        if not values.size:
            raise SourceError(f"{name} holds no whole row of numbers: check that the recording was made")
        self._whole = self._at_end
        if runs_backwards(times):
            if not self._whole:
                raise SourceError(
                    f"{name} has its newest rows first, and is too long to turn round: sort it by time"
                )
            values, times = values[:, ::-1], times[::-1]
        self._head = Rows(values, times)

        origins = dict.fromkeys(
            ("format", "real", "channels"), "header" if self._header.names else "contents"
        )
        info = StreamInfo(name, self._container(), "text", real=True, origins=origins)
        info.length = values.shape[1] if self._whole else None
        self._describe(info, self._roles.channels, options)
        if self._header.says_iq and info.real and not (options.iq or options.channel):
            raise SourceError(
                f"{name} has a title that says IQ, but no columns I and Q: give --iq if two columns hold "
                "them, part them if they alternate in one, or pick a real signal with --channel"
            )
        time = replace(clock.column, zero_ns=self._dates.zero_ns) if (clock := self._roles.clock) else None
        signals = values[[channel.i for channel in self._roles.channels], :_JUDGED_ROWS]
        self._set_timing(self._header.rates_hz, self._header.margin, time, Rows(signals, times), options)
        if not self._whole:
            # One chunk more than the head has been read, to see whether it is the last.
            info.estimated_length = round(values.shape[1] * (1 + 1 / HEAD_CHUNKS) * size / file.tell())

    def close(self) -> None:
        self._text.close()

    def _rows(self, start: int) -> Iterator[tuple[int, Rows]]:
        yield 0, self._head
        first_row = self._head.values.shape[1]
        dates = deepcopy(self._dates)  # as the head left it
        for columns in () if self._whole else self._chunks(HEAD_CHUNKS):
            rows = self._timed(columns, dates)
            yield first_row, rows
            first_row += rows.values.shape[1]

    def _chunks(self, skip: int) -> Iterator[Columns]:
        line = 1
        for index, (text, last) in enumerate(self._text.chunks()):
            self._at_end, text = last, self._plain(text)
            if index == 0:
                line += self._dialect.preamble
                text = text.split("\n", self._dialect.preamble)[-1]
            if self._at_end:
                text = without_footer(self._name, text, self._dialect)
            if index >= skip:
                yield self._parser.parse(text, line)
            line += text.count("\n")

    def _plain(self, text: str) -> str:
        if self._printout.found:
            return self._printout.as_table(text)
        return text.replace('"', "") if self._dialect.wrapped else text

    def _timed(self, columns: Columns, dates: DateReader) -> Rows:
        """With their times, and without the rows that hold neither a time nor a value."""
        roles, values = self._roles, columns.numbers
        if roles.clock is None:
            return Rows(values)
        times = roles.clock.read(columns, dates)
        if np.isnan(times).any():
            kept = ~(np.isnan(times) & np.isnan(values[roles.timed]).all(axis=0))
            return Rows(values[:, kept], times[kept])
        return Rows(values, times)

    def _container(self) -> str:
        dialect = self._dialect
        traits = [_SEPARATOR_NAMES[dialect.separator] if len(dialect.kinds) > 1 else "one column"]
        traits += ["decimal commas"] * ("," in dialect.decimals.values())
        return f"table ({', '.join(traits)}, {self._text.encoding.removesuffix('-sig')})"
