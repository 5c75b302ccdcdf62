"""The SigMF metadata that annotations are added to: the recording's own, or made from a run's header."""

import os
import tarfile
from bisect import bisect_right
from pathlib import Path
from typing import Any

import msgspec

from sources.decode import find_format
from tracker.records import Header

EXTENSION = "ordertrack"
Meta = dict[str, Any]


def describe(header: Header, captures: list[Meta], output: Path) -> Meta:
    """Metadata to be saved as `output`. `captures` serve unless the recording has metadata of its own."""
    source = header.source
    recording = Path(source.get("name", ""))
    meta = _own_metadata(recording) if source.get("container", "").startswith("SigMF") else None
    if meta is not None:
        data = recording.with_name(meta["global"].get("core:dataset", f"{recording.stem}.sigmf-data"))
    else:
        meta = {"global": _global(source), "captures": captures}
        data = recording if source.get("container") == "raw" else None
    overall = meta["global"]
    if data is None or not data.is_file():
        overall["core:metadata_only"] = True
    elif os.path.samefile(data.parent, output.parent) and data.name != f"{output.stem}.sigmf-data":
        overall["core:dataset"] = data.name  # it can only name a file in the same folder

    others = [entry for entry in overall.get("core:extensions", []) if entry.get("name") != EXTENSION]
    overall["core:extensions"] = [*others, {"name": EXTENSION, "version": "1.0.0", "optional": True}]
    overall[f"{EXTENSION}:header"] = msgspec.to_builtins(header)
    return {"captures": [], "annotations": []} | meta


class FilePositions:
    """Turns stream indices, which count lost samples too, into the indices of the metadata's data file."""

    def __init__(self, meta: Meta) -> None:
        captures = meta["captures"] or [{}]
        self._in_file = [capture.get("core:sample_start", 0) for capture in captures]
        self._in_stream = [0]
        for before, after, step in zip(captures, captures[1:], self._in_file[1:], strict=False):
            stored = step - before.get("core:sample_start", 0)
            self._in_stream.append(
                self._in_stream[-1] + max(_global_index(after) - _global_index(before), stored)
            )

    def __call__(self, index: int) -> int:
        capture = max(bisect_right(self._in_stream, index) - 1, 0)
        return self._in_file[capture] + index - self._in_stream[capture]


def _global_index(capture: Meta) -> int:
    return capture.get("core:global_index", capture.get("core:sample_start", 0))


def _own_metadata(recording: Path) -> Meta | None:
    if recording.suffix.lower() not in (".sigmf-meta", ".sigmf-data"):
        with tarfile.open(recording) as archive:
            member = next(entry for entry in archive if entry.name.endswith(".sigmf-meta"))
            file = archive.extractfile(member)
            return msgspec.json.decode(file.read()) if file else None
    return msgspec.json.decode(recording.with_suffix(".sigmf-meta").read_bytes())


def _global(source: dict[str, Any]) -> Meta:
    domain = "r" if source.get("real") else "c"
    stored = find_format(source.get("format", ""))
    if stored and stored.bits in ((32, 64) if stored.kind == "f" else (8, 16, 32)):
        order = "" if stored.bits == 8 else "_be" if stored.big_endian else "_le"
        datatype = f"{domain}{stored.kind.replace('s', 'i')}{stored.bits}{order}"
    else:  # SigMF has no name for it
        datatype = f"{domain}f32_le"
    overall = {"core:version": "1.2.0", "core:datatype": datatype}
    if (channels := source.get("options", {}).get("channels") or len(source.get("channels", "0"))) > 1:
        overall["core:num_channels"] = channels
    return overall | ({"core:sample_rate": source["rate_hz"]} if source.get("rate_hz") else {})
