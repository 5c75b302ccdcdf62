"""JSON Lines: one record a line, in a file or on a pipe."""

from typing import BinaryIO

import msgspec

from tracker.records import Header
from tracker.results import Results
from tracker.sinks.base import FileSink, Sink

_ENCODER = msgspec.json.Encoder()


class JsonLinesSink(FileSink):
    """A `.jsonl` file: the header, then the windows."""

    def start(self, header: Header) -> None:
        super().start(header)
        _write_lines(self.file, [header])

    def write(self, results: Results) -> None:
        _write_lines(self.file, results.records())


class PipeSink(Sink):
    """Windows alone, on a file descriptor that someone else opened."""

    follows_emit = may_hang = True

    def __init__(self, descriptor: int) -> None:
        # Not sys.stdout, whose lock a write to a frozen pipe would still hold when Python exits.
        self._stream = open(descriptor, "wb", closefd=False)  # noqa: SIM115

    def write(self, results: Results) -> None:
        _write_lines(self._stream, results.records())


def _write_lines(stream: BinaryIO, records: list) -> None:
    # Whole lines in one flushed write: a killed run leaves no record half written or held back.
    stream.write(_ENCODER.encode_lines(records))
    stream.flush()
