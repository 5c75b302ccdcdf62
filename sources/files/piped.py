"""Samples on standard input or a named pipe."""

import time
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

from sources.block import Block, Notify, Source, SourceError, SourceOptions
from sources.decode import TEXT_FORMATS, Decoder, sample_format
from sources.files.binary import Layout, describe
from sources.files.kinds import is_text
from sources.files.names import read_name
from sources.files.raw import raw_channels
from sources.pipe import Pipe

_SNIFF_S = 0.3
_SNIFF_BYTES = 64


def open_piped(name: str, options: SourceOptions, notify: Notify) -> Source:
    """Raw samples, cf32 unless a flag or the pipe's name says otherwise, or rows of numbers."""
    pipe = Pipe(name)
    try:
        if options.format.lower() in TEXT_FORMATS if options.format else _is_rows(_first_bytes(pipe)):
            from sources.live.rows import open_rows

            return open_rows(pipe, replace(options, format="text"), notify)
        return PipedSamples(pipe, options, notify)
    except BaseException:
        pipe.close()
        raise


class PipedSamples(Source):
    """Yields samples as they arrive. A slow reader slows the writer down, so nothing is lost."""

    def __init__(self, pipe: Pipe, options: SourceOptions, notify: Notify) -> None:
        self._pipe = pipe
        self._notify = notify
        named = sample_format(options.format) if options.format else read_name(pipe.name).format
        self._assumed = named is None
        format = named or sample_format("cf32")
        channels = raw_channels(format.real, options)
        layout = Layout("pipe", format, channels, [], "assumed" if self._assumed else "file name")
        self.info = describe(pipe.name, layout, options)
        self._decoder = Decoder(format, channels)

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        name, index = self.info.name, 0
        for data in self._pipe.chunks(stop):
            if index == 0 and self._assumed and _is_rows(data):
                raise SourceError(f"{name} carries text, not cf32 samples: add --format text")
            samples = self._decoder.decode(data)
            if samples.size:
                yield Block(samples, index)
                index += samples.shape[1]
        if stop.is_set():
            return
        if index == 0:
            raise SourceError(f"{name} ended before its first sample: check the program that writes to it")
        if self._decoder.pending:
            self._notify(
                f"{name} is cut off {self._decoder.pending} bytes into a sample, after {index:,} whole ones"
            )

    def close(self) -> None:
        self._pipe.close()


def _first_bytes(pipe: Pipe) -> bytes:
    """Enough to tell text from samples, or whatever has come after a short wait."""
    deadline = time.monotonic() + _SNIFF_S
    head = b""
    while len(head) < _SNIFF_BYTES and not pipe.ended and (wait_s := deadline - time.monotonic()) > 0:
        head = pipe.peek(wait_s)
    return head


def _is_rows(head: bytes) -> bool:
    return b"\n" in head[:4096] and is_text(head[:4096])
