"""What a sink is told, in order: `start`, then any of `write`, `status` and `show`, then `finish`."""

import os
from contextlib import suppress
from pathlib import Path

from tracker.records import End, Header, Status
from tracker.results import Results, Snapshot


class Sink:
    """A consumer of results, called from one thread. Override what you need.

    The constructor takes hold of its file or port, and raises ValueError with one clear line if it cannot.
    """

    wants_snapshots = False
    follows_emit = False
    """True for a sink that stores or forwards windows, and so gets only those that `--emit` picks."""
    url: str | None = None
    """Where a sink that is a server can be reached."""
    may_hang = False
    """True for a sink that writes to a pipe, whose reader may freeze. A stop does not wait long for it."""

    def start(self, header: Header) -> None:
        """The run's source and settings are known."""

    def write(self, results: Results) -> None:
        """New windows, of one channel or several, and the track events that came with them."""

    def delivered(self, lag_s: float) -> None:
        """Every sink has the last results, this long after the oldest of their new samples arrived."""

    def status(self, status: Status) -> None:
        """Called about once a second, even when no samples come."""

    def show(self, snapshot: Snapshot) -> None:
        """A channel's latest spectrum, a few times a second, if `wants_snapshots` and samples are at hand."""

    def finish(self, end: End) -> None:
        """The run is over: write out what is held."""

    def close(self) -> None:
        """Release the file or port. Always called, even when `start` or `finish` was not."""


class FileSink(Sink):
    """A sink that writes one file, and leaves the disk as it found it unless the run gets as far as `start`.

    Subclasses write to `file` (binary) from `start` on, and call this class's `start` and `close`.
    """

    follows_emit = True

    def __init__(self, path: str | Path, force: bool = False) -> None:
        self.path = Path(path)
        self._started = False
        self._created = not os.path.lexists(path)
        if self.path.is_file() and not force:
            raise ValueError(f"{path} exists: choose another name, or add --force to replace it")
        try:
            self.file = self.path.open("xb" if self._created else "ab")
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}; choose another path") from None
        self.may_hang = not self.path.is_file()

    def start(self, header: Header) -> None:
        if not self._started and self.path.is_file():
            self.file.seek(0)
            self.file.truncate()
        self._started = True

    def finish(self, end: End) -> None:
        self.file.flush()

    def close(self) -> None:
        with suppress(OSError):  # what could not be written has failed `write` or `finish` already
            if self.may_hang:
                self.file.raw.close()  # without waiting for a write that is stuck
            else:
                self.file.close()
        if self._created and not self._started:
            self.path.unlink(missing_ok=True)
