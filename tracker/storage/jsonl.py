"""JSON Lines: one record a line, in a file or on a pipe."""

import codecs
import io
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import msgspec

from tracker.results import Results
from tracker.results.columns import EVENTS
from tracker.results.decoding import decode
from tracker.results.records import SCHEMA, Header, Message
from tracker.sink import Sink
from tracker.storage.file_sink import FileSink, write_all

_BATCH_BYTES = 1 << 20
_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(Message)
_EVENTS = [str(level.record.__struct_config__.tag) for level in EVENTS.values()]
_READ_TYPES = ["header", "window", *_EVENTS]


class JsonLinesSink(FileSink):
    """A `.jsonl` file: the header, then the windows."""

    def start(self, header: Header) -> None:
        super().start(header)
        self.put(_ENCODER.encode_lines([header]), bare=True)

    def write(self, results: Results) -> None:
        if not self.size:
            self.start(self.header)
        for portion in results.portions():
            self.put(_ENCODER.encode_lines(portion.records()))


class PipeSink(Sink):
    """Windows alone, on a file descriptor that someone else opened."""

    follows_emit = may_hang = True

    def __init__(self, descriptor: int) -> None:
        # Not sys.stdout, whose lock a write to a frozen pipe would still hold when Python exits.
        self._descriptor = descriptor

    def write(self, results: Results) -> None:
        for portion in results.portions():
            write_all(self._descriptor, _ENCODER.encode_lines(portion.records()))


class _Envelope(msgspec.Struct):
    type: str
    schema: int = SCHEMA


def read(file: BinaryIO) -> tuple[Results, bool]:
    parts, lines_read, cut = [], 0, False
    while batch := file.read(_BATCH_BYTES) + file.readline():
        if not lines_read:
            batch = batch.removeprefix(codecs.BOM_UTF8)
        try:
            messages: Sequence[Message | None] = _DECODER.decode_lines(batch)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            messages = list(_decode_one_by_one(batch, lines_read))
            cut |= None in messages
        parts.append(Results.from_records(filter(None, messages)))
        lines_read += batch.count(b"\n")
    return Results.concatenate(parts), cut


def _decode_one_by_one(batch: bytes, lines_before: int) -> Iterator[Message | None]:
    """The slow way, which takes nulls, skips other types and names a bad line. None stands for a cut line."""
    # A log's last lines are written over as its tracks go on, so a crash may tear one that is not the last.
    is_log = b'{"type":"window"' not in batch and any(
        b'{"type":"%b"' % tag.encode() in batch for tag in _EVENTS
    )
    for number, line in enumerate(io.BytesIO(batch.rstrip(b"\0")), lines_before + 1):
        try:
            if line.strip() and msgspec.json.decode(line, type=_Envelope).type in _READ_TYPES:
                yield decode(line, Message)
        except msgspec.ValidationError as error:
            raise ValueError(f"line {number} is not one of our records ({error})") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if not is_log and (line.endswith(b"\n") or not b'{"type":'.startswith(line[:8])):
                raise ValueError(
                    f"line {number} is not JSON; give a .jsonl, .csv or .parquet file that --output wrote"
                ) from None
            yield None
