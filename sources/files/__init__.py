"""Recordings and pipes. Each kind's module is imported only when such a file is opened."""

import os
import stat
from importlib import import_module
from typing import BinaryIO

from sources.block import Notify, Source, SourceError, SourceOptions
from sources.files.kinds import HEAD_BYTES, kind_of
from sources.files.names import fill_from_name


def open_file(name: str, options: SourceOptions, notify: Notify) -> Source:
    """Open a path, or `-` for standard input."""
    try:
        source = _open(name, options, notify)
    except FileNotFoundError as error:
        raise SourceError(f"{error.filename} does not exist: check the path") from error
    except OSError as error:
        raise SourceError(f"cannot read {error.filename or name}: {error.strerror or error}") from error
    info = source.info
    fill_from_name(info, radio=options.iq or not info.real or info.container == "raw")
    return source


def _open(name: str, options: SourceOptions, notify: Notify) -> Source:
    mode = stat.S_IFIFO if name == "-" else os.stat(name).st_mode
    if stat.S_ISDIR(mode):
        raise SourceError(f"{name} is a folder: name a recording in it, or use `ordertrack batch`")
    if not stat.S_ISREG(mode):
        from sources.files.piped import open_piped

        return open_piped(name, options, notify)
    file = open(name, "rb")  # noqa: SIM115 (the source closes it)
    try:
        return _open_regular(name, file, options, notify)
    except BaseException:
        file.close()
        raise


def _open_regular(name: str, file: BinaryIO, options: SourceOptions, notify: Notify) -> Source:
    head = file.read(HEAD_BYTES)
    if not head:
        raise SourceError(f"{name} is empty: check that the recording was made")
    kind = kind_of(name, head, options)
    source: Source = getattr(import_module(f"sources.files.{kind}"), f"open_{kind}")(
        name, file, options, notify
    )
    return source
