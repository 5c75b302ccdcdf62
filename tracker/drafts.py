"""Replaces a file at one stroke, so that a reader, a crash or a full disk meets the old one or the new."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, durable: bool = True, tag: str = "draft") -> Iterator[BinaryIO]:
    """A draft that takes the file's place if all goes well. If `durable`, wait for the disk.

    Processes that may write the same file give a `tag` of their own, which ends the draft's name.
    """
    place = path.resolve()
    draft = place.with_name(f".{place.name}.{tag}")
    try:
        with draft.open("wb") as file:
            with suppress(OSError):
                shutil.copymode(place, draft)
            yield file
            file.flush()
            if durable:
                sync(file.fileno())
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
    if durable:  # the new name is a change to the folder, which not every system can open
        with suppress(OSError):
            folder = os.open(place.parent, os.O_RDONLY)
            try:
                sync(folder)
            finally:
                os.close(folder)


def sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot
            raise
