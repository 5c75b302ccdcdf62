"""The suffix picks the format, for `--output` and for reading back."""

import os
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from sources.extras import MissingExtra, require
from tracker.results import Results
from tracker.storage.file_sink import FileSink

_FORMATS = {
    ".jsonl": ("jsonl", "JsonLinesSink"),
    ".csv": ("csv_file", "CsvSink"),
    ".parquet": ("parquet", "ParquetSink"),
    ".sigmf-meta": ("annotations", "AnnotationSink"),
}
"""The module and its sink. The module's `read` gives a file's results, and whether it was cut short."""
SUFFIXES = tuple(_FORMATS)
_TITLES_BYTES = 4096


def open_output(path: str | Path, force: bool = False) -> FileSink:
    """The sink that writes `path`. An existing file is refused unless `force` is set."""
    if (suffix := Path(path).suffix.lower()) not in _FORMATS:
        choices = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
        raise ValueError(f"cannot tell the format of {path}: end the name with {choices}")
    return getattr(_module(suffix), _FORMATS[suffix][1])(path, force)


class CutShort(UserWarning):
    """A file's last write is incomplete, as after a crash or while it is being written."""


def read_results(path: str | os.PathLike[str]) -> Results:
    """All that a file of `--output`, `--tracks` or `--signals` holds, with the header that made it.

    What a crash cut short is left out, with a warning. Anything else amiss raises ValueError.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    read = _module(suffix if suffix in _FORMATS else ".jsonl").read
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                warnings.warn(f"{path} is empty: its run had no results yet", CutShort, 2)
                return Results()
            results, cut = read(file)
    except MissingExtra:
        raise
    except (OSError, ValueError, msgspec.DecodeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise ValueError(f"cannot read results from {path}: {cause}") from None
    if cut:
        warnings.warn(
            f"{path} was cut short in the middle of a line or footer, which is left out", CutShort, 2
        )
    return results


def holds_results(path: Path) -> bool:
    """Whether `read_results` is for this file. A CSV or Parquet table may hold samples instead."""
    suffix = path.suffix.lower()
    if suffix == ".jsonl" or not path.is_file():
        return suffix == ".jsonl" or path.is_fifo()
    with path.open("rb") as file:
        if suffix != ".parquet":
            return b"run_id" in file.readline(_TITLES_BYTES)
        try:
            return "run_id" in require("pyarrow.parquet", "parquet").read_schema(file).names
        except (OSError, ValueError):  # cut short, which only `read_results` copes with
            return True


def _module(suffix: str) -> Any:
    return import_module(f"tracker.storage.{_FORMATS[suffix][0]}")
