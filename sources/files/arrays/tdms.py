"""National Instruments' TDMS, through npTDMS, a segment at a time and with the file's scales applied."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from sources.block import Source, SourceOptions
from sources.extras import require
from sources.files.arrays.array_file import ArrayFile
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import opening
from sources.files.arrays.variable import from_chunks, utc_ns_of, with_unit
from sources.files.timing.labels import axis_unit_s, names_counter
from sources.files.timing.stated_clock import Segment, rate_of
from sources.log import log

_TIMING = ("wf_increment", "wf_start_time", "wf_start_offset")
Timings = dict[int, dict[str, Any]]
"""A channel's timing properties, by the row from which they hold."""


def open_tdms(name: str, file: BinaryIO, options: SourceOptions) -> Source:
    nptdms = require("nptdms", "instruments")
    nptdms.log.log_manager.set_level(logging.ERROR)  # it prints its own warnings
    contents = Contents("TDMS")
    with opening(name, contents.container):
        file.seek(0)
        tdms, timings = _open(nptdms, file)
        contents.add_attributes("", tdms.properties)
        for group in tdms.groups():
            prefix = f"{group.name}." if len(tdms.groups()) > 1 else ""
            contents.add_attributes(prefix, group.properties)
            for channel in group.channels():
                if len(channel) > 1 and channel.dtype.kind in "fiucM":
                    label = with_unit(prefix + channel.name, channel.properties.get("unit_string", ""))
                    _add_channel(contents, label, channel, timings[channel.path])
        if tdms.file_status.incomplete_final_segment:
            log.warning(f"{name} is cut off; reading the samples it has")
    return ArrayFile(name, file, contents, options)


def _open(nptdms: Any, file: BinaryIO) -> tuple[Any, dict[str, Timings]]:
    """npTDMS keeps only the last value of a property, so this listens as it reads each segment's header."""
    timings: dict[str, Timings] = defaultdict(dict)
    latest: dict[str, Any] = {}

    def read_file(tdms: Any, reader: Any, *how: Any) -> None:
        read_silently = reader._read_segment_metadata

        def read_header(*where: Any) -> Any:
            segment, properties = read_silently(*where)
            for path, pairs in (properties or {}).items():
                if pairs != latest.get(path) and any(key in _TIMING for key, _ in pairs):
                    known, latest[path] = reader._get_or_create_object(path), pairs
                    timings[path][known.num_values] = known.properties | dict(pairs)
            return segment, properties

        reader._read_segment_metadata = read_header
        nptdms.TdmsFile._read_file(tdms, reader, *how)

    listener = type("Listener", (nptdms.TdmsFile,), {"_read_file": read_file})
    return listener(file, read_metadata_only=True, keep_open=True), timings


def _add_channel(contents: Contents, label: str, channel: Any, timings: Timings) -> None:
    properties = channel.properties
    unit, quantity = properties.get("wf_xunit_string", ""), properties.get("wf_xname", "")
    unit_s = axis_unit_s(unit, quantity) or 0.0
    if not (unit_s or names_counter(unit or quantity)):
        contents.add_untimed(label, unit or quantity)
        return
    # Properties that follow the last sample mend those of a channel with one start.
    timings = {row: each for row, each in timings.items() if row < len(channel)}
    stated = timings if len(timings) > 1 else {0: properties}
    segments = [segment for row in stated if (segment := _segment(row, stated[row], unit_s))]
    contents.add_attributes(f"{label}.", properties)
    contents.variables.append(from_chunks(label, len(channel), partial(_chunks, channel), segments=segments))


def _segment(row: int, properties: dict[str, Any], unit_s: float) -> Segment | None:
    interval_s, start = float(properties.get("wf_increment", 0)) * unit_s, properties.get("wf_start_time", "")
    utc_ns = utc_ns_of(start.as_datetime64("ns") if hasattr(start, "as_datetime64") else start)
    if not 1e-15 < interval_s < 1e15 or (interval_s == 1 and not utc_ns):  # LabVIEW's mark of no timing
        return None
    offset_ns = round(float(properties.get("wf_start_offset", 0)) * unit_s * 1e9)
    return Segment(row, rate_of(interval_s), start_ns=(utc_ns or 0) + offset_ns)


def _chunks(channel: Any) -> Iterator[np.ndarray]:
    return (chunk[:] for chunk in channel.data_chunks())
