"""The SigMF metadata that annotations are added to: the recording's own, or a description of the source."""

import codecs
import os
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sources.block import SourceError, SourceOptions
from sources.decode import SampleFormat, find_format
from sources.files import open_file
from sources.files.binary import BinaryFile, Layout, Segment
from sources.files.kinds import SIGMF_DATA, SIGMF_META, sigmf_partner
from sources.files.sigmf import data_path
from sources.log import held_back
from tracker.results.records import Header, Signal, power_db
from tracker.storage.file_names import path_named, spelled

EXTENSION = "ordertrack"
Meta = dict[str, Any]


class Dataset:
    """What a run read, as SigMF sees it. `meta` is to be saved as `output`."""

    def __init__(self, header: Header, output: Path) -> None:
        name, layout = path_named(header.source.get("name", "")), layout_of(header.source)
        self._segments = [segment for segment in layout.segments if segment.frames] if layout else []
        self._in_file = list(accumulate((segment.frames for segment in self._segments), initial=0))
        data = None
        if layout and layout.container == "SigMF":
            meta_path = name if name.lower().endswith(SIGMF_META) else sigmf_partner(name)
            own = msgspec.json.decode(Path(meta_path).read_bytes().removeprefix(codecs.BOM_UTF8))
            self.meta: Meta = own | {part: own.get(part, []) for part in ("captures", "annotations")}
            self._in_file = [index + _first_index(self.meta) for index in self._in_file]
            data = Path(data_path(meta_path))
            self._apply_flags(header.source, layout)
        else:
            captures = list(map(capture, self._in_file, self._segments))
            self.meta = {"global": _global(header.source, layout), "captures": captures, "annotations": []}
            if layout and _is_plain(layout):
                data = Path(name)
                self._skip_headers(layout.frame_size, data.stat().st_size)

        overall = self.meta["global"]
        for key in ("core:metadata_only", "core:dataset"):
            overall.pop(key, None)
        # It can name no file in another folder, and none whose name is not text.
        if data is None or not data.parent.samefile(output.parent) or spelled(data.name) != data.name:
            overall["core:metadata_only"] = True
            overall.pop("core:trailing_bytes", None)
            for entry in self.meta["captures"]:
                entry.pop("core:header_bytes", None)
        elif data.name != output.stem + SIGMF_DATA:
            overall["core:dataset"] = data.name
        ours = {"name": EXTENSION, "version": "1.0.0", "optional": True}
        declared = [entry for entry in overall.get("core:extensions", []) if isinstance(entry, dict)]
        overall["core:extensions"] = declared if ours in declared else [*declared, ours]
        overall[f"{EXTENSION}:header"] = header

    def position(self, index: int) -> int:
        """The SigMF index of a sample. Its stream index counts the samples lost in gaps as well."""
        if not self._segments:
            return index
        number = max(bisect_right(self._segments, index, key=lambda segment: segment.start) - 1, 0)
        return self._in_file[number] + max(index - self._segments[number].start, 0)

    def _apply_flags(self, source: dict[str, Any], layout: Layout) -> None:
        """Put the user's flags into the recording's own metadata, and move its annotations to match."""
        overall, origins = self.meta["global"], source["origins"]
        captures = self.meta["captures"] = self.meta["captures"] or [{"core:sample_start": self._in_file[0]}]
        stretch = (source["rate_hz"] or 1) / (overall.get("core:sample_rate") or source["rate_hz"] or 1)
        center_hz = source["center_hz"] if origins.get("center_hz") == "flag" else None
        for entry in self.meta["annotations"] if stretch != 1 or center_hz is not None else ():
            begun = [
                each
                for each in captures
                if each.get("core:sample_start", 0) <= entry.get("core:sample_start", 0)
            ]
            old_hz = begun[-1].get("core:frequency", 0) if begun else 0
            for edge in entry.keys() & {"core:freq_lower_edge", "core:freq_upper_edge"}:
                entry[edge] = (old_hz if center_hz is None else center_hz) + (entry[edge] - old_hz) * stretch
        for entry in captures if center_hz is not None else ():
            entry["core:frequency"] = center_hz
        if origins.get("rate_hz") == "flag":
            overall["core:sample_rate"] = source["rate_hz"]
        if source["options"].keys() & {"format", "channels", "iq"}:
            described = _global(source, layout)
            overall |= {key: described.get(key, 1) for key in ("core:datatype", "core:num_channels")}

    def _skip_headers(self, frame_size: int, file_size: int) -> None:
        """Say which of the file's bytes are not samples."""
        end = 0
        for entry, segment in zip(self.meta["captures"], self._segments, strict=True):
            if segment.offset > end:
                entry["core:header_bytes"] = segment.offset - end
            end = segment.offset + segment.frames * frame_size
        if file_size > end:
            self.meta["global"]["core:trailing_bytes"] = file_size - end


def capture(position: int, segment: Segment) -> Meta:
    entry: Meta = {"core:sample_start": position}
    if segment.start != position:
        entry["core:global_index"] = segment.start
    if segment.center_hz is not None:
        entry["core:frequency"] = segment.center_hz
    if segment.utc_ns is not None:
        entry["core:datetime"] = f"{np.datetime64(segment.utc_ns, 'ns')}Z"
    return entry


def comment_on(signal: Signal) -> str:
    return f"{signal.kind}, {power_db(signal.power):z.1f} dB, SNR {signal.snr_db:z.1f} dB"


def layout_of(source: dict[str, Any]) -> Layout | None:
    """Where the samples lie, if they are in a binary file on this machine."""
    if not os.path.isfile(name := path_named(source.get("name", ""))):
        return None
    try:
        with held_back(), open_file(name, SourceOptions(**source.get("options", {}))) as opened:
            layout = opened.layout if isinstance(opened, BinaryFile) else None
    except SourceError:  # a listener's file may have no more than its name in common with the publisher's
        return None
    if (
        layout
        and layout.format.real
        and not source["real"]
        and not source["options"].get("channel")
        and not layout.plane
    ):
        layout = replace(
            layout, format=replace(layout.format, real=False), channels=layout.channels // 2
        )  # --iq
    for segment in layout.segments if layout else ():
        if segment.center_hz is None or source["origins"].get("center_hz") == "flag":
            segment.center_hz = source["center_hz"]
        if segment.utc_ns is None and segment.start == 0:
            segment.utc_ns = source["utc_ns"]
    return layout


def _first_index(meta: Meta) -> int:
    """A split recording may number its samples from `core:offset`."""
    offset = meta["global"].get("core:offset", 0)
    return offset if all(entry.get("core:sample_start", 0) >= offset for entry in meta["captures"]) else 0


def _is_plain(layout: Layout) -> bool:
    """Whether SigMF can describe the file as it stands."""
    unbroken = not layout.plane and not any(segment.run for segment in layout.segments)
    return unbroken and datatype(layout.format) is not None


def datatype(stored: SampleFormat | None) -> str | None:
    """SigMF's name for a sample type, if it has one."""
    if stored is None or stored.bits not in ((32, 64) if stored.kind == "f" else (8, 16, 32)):
        return None
    order = "" if stored.bits == 8 else "_be" if stored.big_endian else "_le"
    return f"{'r' if stored.real else 'c'}{stored.kind.replace('s', 'i')}{stored.bits}{order}"


def _global(source: dict[str, Any], layout: Layout | None) -> Meta:
    stored = layout.format if layout else find_format(source.get("format", ""))
    name = datatype(stored) or ("rf32_le" if source.get("real") else "cf32_le")
    overall: Meta = {"core:version": "1.2.0", "core:datatype": name}
    if (channels := layout.channels if layout else len(source.get("channels", ()))) > 1:
        overall["core:num_channels"] = channels
    if source.get("rate_hz"):
        overall["core:sample_rate"] = source["rate_hz"]
    return overall
