"""What the sinks that write files share: no file is harmed by a refusal, a crash or a full disk."""

import errno
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from sources.block import Unavailable
from tracker.drafts import replacing, sync
from tracker.results.records import End, Header
from tracker.sink import Sink


class FileSink(Sink):
    """A sink that writes one file, and leaves the disk as it found it unless the run gets as far as `start`.

    Subclasses `put` bytes from `start` on, and call this class's `start`, `finish` and `close`. A new file
    is removed again if an output fails before this one holds any results.
    """

    follows_emit = True
    path: Path
    header: Header
    """That of the latest run."""
    appends = True
    """False for a sink that also writes over what it wrote."""
    durable = False
    """Whether `sync` waits for the disk. A run that is over before its first `save` is spared that."""

    def __init__(self, path: str | Path, force: bool = False) -> None:
        self.path = Path(path)
        self.started = False
        self._created = not os.path.lexists(path)
        if self.path.is_file() and not force:
            raise ValueError(f"{path} exists: choose another name, or add --force to replace it")

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags & ~os.O_TRUNC | (os.O_EXCL if self._created else 0), 0o666)

        try:
            self.file = open(path, "ab" if self.appends else "wb", 0, opener=opener)  # noqa: SIM115
        except OSError as error:
            refusal = Unavailable if error.errno in (errno.ENOSPC, errno.EDQUOT) else ValueError
            raise refusal(f"cannot write {path}: {error.strerror}; choose another path") from error
        self.may_hang = not self.path.is_file()
        self._piped_bytes = 0
        self._holds_results = self._has_failed = False
        self._end: End | None = None
        self._background = ThreadPoolExecutor(1, "disk")
        self._job: Future[None] | None = None
        self._saving: Future[None] | None = None

    @property
    def size(self) -> int:
        """The bytes in the file. It is 0 again once somebody has emptied it, as logrotate may."""
        return self._piped_bytes if self.may_hang else os.fstat(self.file.fileno()).st_size

    @property
    def results_size(self) -> int:
        """About the bytes that its results take, those held back included."""
        return self.size

    def start(self, header: Header) -> None:
        if not self.started and not self.may_hang:
            self.file.truncate(0)
        self.started, self.header = True, header

    def take_over(self, earlier: Self) -> None:
        """Go on with what is unfinished in the file before this one, which then leaves that out."""

    def save(self) -> None:
        if self.may_hang or (self._saving and not self._saving.done()):
            return
        if self._saving:
            self._saving.result()
        self.durable = True
        earlier, job = self._job, self.checkpoint()

        def unless_earlier_failed() -> None:
            if earlier:
                earlier.result()
            job()

        self._job = self._saving = self._background.submit(unless_earlier_failed)

    def checkpoint(self) -> Callable[[], None]:
        """Do the quick part of a `save`, and return the part that waits for the disk."""
        return self.sync

    def finish(self, end: End) -> None:
        self._end = end
        self.settle()
        self.sync()

    def close(self) -> None:
        self._background.shutdown(wait=not self.may_hang)
        with suppress(OSError):  # what could not be written has failed `write` or `finish` already
            self.file.close()
        end = self._end
        failed = self._has_failed or (end and end.reason == "failed" and end.counters.outputs_failed)
        if self._created and (not self.started or (failed and not self._holds_results)):
            self.path.unlink(missing_ok=True)

    def put(self, data: bytes, at: int | None = None, bare: bool = False) -> None:
        """Write at the end, or `at` that place. If the disk is full, the file keeps its length.

        bare  it is a header or the like, and holds no results
        """
        if self.may_hang:
            write_all(self.file.fileno(), data)
            self._piped_bytes += len(data)
            return
        size = self.file.seek(0, os.SEEK_END)
        if at is not None:
            self.file.seek(at)
        try:
            write_all(self.file.fileno(), data)
        except OSError:
            self._has_failed = True
            with suppress(OSError):
                self.file.truncate(size)
            raise
        self._holds_results |= bool(data) and not bare

    @contextmanager
    def rewriting(self, bare: bool = False) -> Iterator[BinaryIO]:
        """A draft that then becomes the file. Whoever has the old one open can go on reading that."""
        self.file.close()  # Windows would not let an open file be replaced
        try:
            with replacing(self.path, self.durable) as draft:
                yield draft
            self._holds_results |= not bare
        except OSError:
            self._has_failed = True
            raise
        finally:
            self.file = open(self.path, "ab" if self.appends else "r+b", 0)  # noqa: SIM115

    def sync(self) -> None:
        if self.durable:
            sync(self.file.fileno())

    def later(self, job: Callable[[], None]) -> None:
        """Do that once the job before it is done, without holding up the other sinks."""
        self.settle()
        self._job = self._background.submit(job)

    def settle(self) -> None:
        """Wait for the last job, and raise its error."""
        if self._job:
            self._job.result()


def write_all(descriptor: int, data: bytes) -> None:
    """With no buffer between, so that a killed run has held nothing back."""
    left = memoryview(data)
    while left:
        left = left[os.write(descriptor, left) :]
