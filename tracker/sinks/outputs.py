"""`--output`: the suffix picks the format."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracker.sinks.base import FileSink

_SINKS = {
    ".jsonl": ("jsonl", "JsonLinesSink"),
    ".csv": ("tables", "CsvSink"),
    ".parquet": ("tables", "ParquetSink"),
    ".sigmf-meta": ("annotations", "AnnotationSink"),
}
SUFFIXES = tuple(_SINKS)


def open_output(path: str | Path, force: bool = False) -> "FileSink":
    """The sink that writes `path`. An existing file is refused unless `force` is set."""
    if (entry := _SINKS.get(Path(path).suffix.lower())) is None:
        choices = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
        raise ValueError(f"cannot tell the format of {path}: end the name with {choices}")
    module, name = entry
    return getattr(import_module(f"tracker.sinks.{module}"), name)(path, force)
