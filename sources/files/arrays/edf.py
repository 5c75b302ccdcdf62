"""EDF and EDF+ through edfio, which maps the file; and BioSemi's BDF, which it loads whole."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from sources.block import Source, SourceError, SourceOptions
from sources.extras import require
from sources.files.arrays.array_file import ArrayFile
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import check_size, opening, path_of
from sources.files.arrays.variable import from_chunks, utc_ns_of, with_unit
from sources.files.binary import file_size, read_at
from sources.files.timing.stated_clock import Segment
from sources.log import log

MAX_BDF_BYTES = 200_000_000
_STATED_RECORDS = slice(236, 244)
_SAMPLES = 1 << 15


def open_edf(name: str, file: BinaryIO, options: SourceOptions) -> Source:
    edfio, head = require("edfio", "instruments"), read_at(file, 0, 256)
    bdf = head.startswith(b"\xffBIOSEMI")
    contents = Contents("BDF" if bdf else "EDF")
    if bdf:
        check_size(name, file_size(file), MAX_BDF_BYTES, "split it, or convert it to EDF")
    with opening(name, contents.container):
        edf = (edfio.read_bdf if bdf else edfio.read_edf)(path_of(name), header_encoding="latin-1")
        if edf.reserved[3:5] == "+D" and not edf.is_continuous:
            raise SourceError(f"{name} has pauses between its records: split it into continuous recordings")
        if int(head[_STATED_RECORDS]) > edf.num_data_records:
            log.warning(f"{name} is cut off: reading the {edf.num_data_records:,} whole records it has")
        utc_ns = None
        with suppress(ValueError):  # an anonymised file has no date
            utc_ns = utc_ns_of(edf.startdatetime)
        for signal in edf.signals:
            if (frames := signal.samples_per_data_record * edf.num_data_records) > 1:
                label = with_unit(signal.label, signal.physical_dimension)
                segments = [Segment(0, float(signal.sampling_frequency), start_ns=utc_ns or 0)]
                chunks = partial(_chunks, signal, frames)
                contents.variables.append(from_chunks(label, frames, chunks, segments=segments))
    return ArrayFile(name, file, contents, options)


def _chunks(signal: Any, frames: int) -> Iterator[np.ndarray]:
    rate_hz = signal.sampling_frequency
    for first in range(0, frames, _SAMPLES):
        yield signal.get_data_slice(first / rate_hz, min(first + _SAMPLES, frames) / rate_hz)
