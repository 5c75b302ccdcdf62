"""Bytes from standard input, a named pipe or a serial port, as they arrive."""

import contextlib
import os
import select
import sys
from collections.abc import Iterator
from threading import Event

from sources.block import SourceError

_CAPACITY = 1 << 20
_POLL_S = 0.05


class Pipe:
    """An input that cannot seek. `name` is a path, or `-` for standard input."""

    def __init__(self, name: str) -> None:
        self.name = "stdin" if name == "-" else name
        self.held = b""
        self.ended = False
        try:
            # Without O_NONBLOCK, opening a named pipe waits for its writer and nothing could stop that.
            flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0)
            self._fd = os.dup(0) if name == "-" else os.open(name, flags)
        except OSError as error:
            raise SourceError(f"cannot open {self.name}: {error.strerror}") from error
        if sys.platform == "linux":
            import fcntl

            # The default of 64 KiB holds 14 ms of an RTL-SDR's samples. Only a true pipe can be enlarged.
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._fd, fcntl.F_SETPIPE_SZ, _CAPACITY)

    def peek(self, wait_s: float) -> bytes:
        """The bytes that have arrived, after waiting at most `wait_s` for more. `chunks` still gives them."""
        self.held += self._read(wait_s)
        return self.held

    def discard(self, size: int) -> None:
        """Drop the first `size` of the bytes that `peek` showed."""
        self.held = self.held[size:]

    def chunks(self, stop: Event) -> Iterator[bytes]:
        """Yield whatever arrives, until the writer closes its end or `stop` is set."""
        while not stop.is_set() and (self.held or not self.ended):
            data, self.held = self.held or self._read(_POLL_S), b""
            if data:
                yield data

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
            self._fd = -1

    def _read(self, wait_s: float) -> bytes:
        # Windows can wait only on sockets, so there the read itself blocks.
        if self.ended or (sys.platform != "win32" and not select.select([self._fd], [], [], wait_s)[0]):
            return b""
        data = os.read(self._fd, _CAPACITY)
        self.ended = not data
        return data
