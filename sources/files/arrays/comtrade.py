"""COMTRADE fault records, through the `comtrade` library: the analogue channels, scaled to their units."""

import io
import re
from typing import BinaryIO

import numpy as np

from sources.block import Source, SourceError, SourceOptions
from sources.extras import require
from sources.files.arrays.array_file import ArrayFile
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import check_size, opening
from sources.files.arrays.variable import own_axis, utc_ns_of, with_unit
from sources.files.binary import file_size, read_at
from sources.files.kinds import sibling
from sources.files.text import Text
from sources.files.timing.stated_clock import Segment
from sources.log import log

MAX_BYTES = 100_000_000
_CURE = "export a shorter stretch, or fewer channels"
_TIME_CODE = re.compile(r"^([-+]?)(\d\d?)(?:h(\d\d))?,[-+\dhx]+\s*\n[0-9A-F],[0-3]\s*$", re.MULTILINE)
"""The last two lines of the 2013 revision begin with the clock's offset from UTC."""
_SHORT_YEAR = re.compile(r"^( *0?[1-9]\d?/\d\d?/)(\d\d)(?= *,)", re.MULTILINE)
_CFF_PART = re.compile(rb"--- *file type: *(\w+)[^\n]*\n", re.IGNORECASE)


def open_comtrade(name: str, file: BinaryIO, options: SourceOptions) -> Source:
    comtrade, contents = require("comtrade", "instruments"), Contents("COMTRADE")
    record = comtrade.Comtrade(use_numpy_arrays=True, use_double_precision=True, ignore_warnings=True)
    with opening(name, contents.container):
        stored_settings, data = _parts(name, file) if name.lower().endswith(".cff") else _pair(name)
        settings = Text(name, io.BytesIO(stored_settings)).whole().replace("\x1a", "")
        settings = _SHORT_YEAR.sub(
            lambda date: date[1] + ("20" if date[2] < "69" else "19") + date[2], settings
        )
        record.read(settings, _whole_rows(data) if re.search(r"(?im)^ *ascii\s*$", settings) else data)
    # The library leaves zeros where the data end early.
    times = np.trim_zeros(record.time, "b")
    if times.size < record.total_samples:
        log.warning(
            f"{name} is cut off: reading the {times.size:,} samples it has, of {record.total_samples:,}"
        )
    utc_ns = utc_ns_of(record.start_timestamp)
    if utc_ns and (code := _TIME_CODE.search(settings)):
        utc_ns -= int(code[1] + "1") * (int(code[2]) * 60 + int(code[3] or 0)) * 60 * 10**9
    # The step to a rate's first sample is at that rate, so its segment begins a sample sooner.
    rates = [] if record.cfg.timestamp_critical else record.cfg.sample_rates
    rows = [0, *(last - 1 for _, last in rates if last < times.size)]
    segments = [Segment(row, rate[0], start_ns=utc_ns or 0) for row, rate in zip(rows, rates, strict=False)]
    if times.size > 1:
        facts = {"segments": segments, "axis": own_axis(times - times[0], 1.0, utc_ns)}
        for channel, values in zip(record.cfg.analog_channels, record.analog, strict=True):
            label = with_unit(channel.name, channel.uu)
            contents.add(label, values[: times.size], skew_s=channel.skew * 1e-6, **facts)
    return ArrayFile(name, file, contents, options)


def _pair(name: str) -> tuple[bytes, bytes]:
    """The `.cfg` and the `.dat`."""
    settings_path, data_path = sibling(name, ".cfg"), sibling(name, ".dat")
    if not (settings_path and data_path):
        raise SourceError(f"{name} lacks its .dat file, which holds the samples: put the two side by side")
    with open(settings_path, "rb") as settings, open(data_path, "rb") as data:
        check_size(data_path, file_size(data), MAX_BYTES, _CURE)
        return settings.read(), read_at(data, 0, file_size(data))


def _parts(name: str, file: BinaryIO) -> tuple[bytes, bytes]:
    """The same two within a `.cff`."""
    check_size(name, file_size(file), MAX_BYTES, _CURE)
    pieces = _CFF_PART.split(read_at(file, 0, file_size(file)))
    parts = dict(zip(map(bytes.upper, pieces[1::2]), pieces[2::2], strict=True))
    return parts[b"CFG"], parts[b"DAT"]


def _whole_rows(data: bytes) -> bytes:
    """Without blank lines, a last row that is cut off, and the padding that would hide a missing value."""
    rows = data.translate(None, b" \t\x1a").split()
    if len(rows) > 1 and rows[-1].count(b",") < rows[-2].count(b","):
        rows.pop()
    return re.sub(rb"(?m),(?=,|$)", b",nan", b"\n".join(rows))  # since 2013 an empty cell is a missing value
