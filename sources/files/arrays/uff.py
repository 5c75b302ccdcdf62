"""The Universal File Format of modal testing, through pyuff: each time record of dataset 58 is a channel."""

from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO

from sources.block import Source, SourceError, SourceOptions
from sources.extras import require
from sources.files.arrays.array_file import ArrayFile
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import check_size, opening, path_of
from sources.files.arrays.variable import own_axis, utc_ns_of, with_unit
from sources.files.binary import file_size, read_at
from sources.files.timing.labels import axis_unit_s
from sources.files.timing.stated_clock import Segment, rounded_rate
from sources.log import log

MAX_BYTES = 200_000_000
_FUNCTION, _TIME_RESPONSE, _TIME_AXIS = 58, 1, 17
_OTHER_AXES = {18: "frequency", 19: "rpm", 20: "order"}


def open_uff(name: str, file: BinaryIO, options: SourceOptions) -> Source:
    pyuff, contents, size = require("pyuff", "instruments"), Contents("UFF"), file_size(file)
    check_size(name, size, MAX_BYTES, "export fewer channels at a time")
    cut_off = not read_at(file, max(size - 256, 0), 256).rstrip().endswith(b" -1")
    with opening(name, contents.container):
        uff = pyuff.UFF(path_of(name))
        functions = [uff.read_sets(k) for k, kind in enumerate(uff.get_set_types()) if kind == _FUNCTION]
        utc_ns = None
        for record in functions:
            if record["func_type"] == _TIME_RESPONSE or (
                not record["func_type"] and record["abscissa_spec_data_type"] == _TIME_AXIS
            ):
                # A date has whole seconds, which may tick while the channels of one measurement are written.
                dated_ns = _start(record["id3"])
                utc_ns = utc_ns if utc_ns and dated_ns and abs(dated_ns - utc_ns) <= 10**9 else dated_ns
                _add_record(contents, record, utc_ns)
    if not (contents.variables or contents.unread):
        cause = "is cut off" if cut_off else "holds no time records, only spectra, modes or geometry"
        raise SourceError(f"{name} {cause}: export the time data as dataset 58")
    if cut_off:
        log.warning(f"{name} is cut off; reading its whole records")
    return ArrayFile(name, file, contents, options)


def _add_record(contents: Contents, record: dict[str, Any], utc_ns: int | None) -> None:
    title = record["id1"] if record["id1"] not in ("", "NONE") else f"node {record['rsp_node']}"
    label = with_unit(title, record["ordinate_axis_units_lab"].replace("NONE", ""))
    values, unit = record["data"][: record["num_pts"]], record["abscissa_axis_units_lab"].replace("NONE", "")
    quantity = _OTHER_AXES.get(record["abscissa_spec_data_type"], "")
    if (unit_s := axis_unit_s(unit, quantity)) is None:
        contents.add_untimed(label, unit or quantity)
    elif record["abscissa_spacing"]:
        rate_hz, margin = rounded_rate(f"{record['abscissa_inc']:.5e}", unit_s)
        start_ns = (utc_ns or 0) + round(record["abscissa_min"] * unit_s * 1e9)
        contents.add(label, values, segments=[Segment(0, rate_hz, margin, start_ns)])
    else:
        contents.add(label, values, axis=own_axis(record["x"][: values.size], unit_s, utc_ns))


def _start(text: str) -> int | None:
    with suppress(ValueError):
        return utc_ns_of(datetime.strptime(text, "%d-%b-%y %H:%M:%S"))
    return None
