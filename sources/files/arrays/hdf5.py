"""HDF5 through h5py, and so netCDF-4 with its CF conventions, Digital RF and MAT-files of version 7.3."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from sources.block import Source, SourceOptions
from sources.decode import Decoder
from sources.extras import require
from sources.files.arrays.array_file import ArrayFile
from sources.files.arrays.contents import Contents
from sources.files.arrays.library import opening
from sources.files.arrays.variable import MAX_VARIABLES, Variable, from_array, is_signal
from sources.files.timing.labels import axis_unit_s, names_time
from sources.files.timing.stated_clock import Segment
from sources.files.timing.time_axis import TimeColumn


def open_hdf5(name: str, file: BinaryIO, options: SourceOptions, container: str = "HDF5") -> Source:
    h5py = require("h5py", "instruments" if container == "HDF5" else "matlab")
    with opening(name, container):
        root = h5py.File(file, "r")
        contents = Contents(container, close=root.close)
        items = list(islice(_items(root, h5py), MAX_VARIABLES))
        no_signals = {_text(item, "bounds") for item in items} | {"rf_data_index"}
        for item in items:
            path = item.name[1:].replace("/", ".")
            attributes = {
                key: item.attrs[key] for key in item.attrs if item.attrs.get_id(key).dtype.kind != "V"
            }
            contents.add_attributes(path and f"{path}.", attributes)
            is_aside = path.split(".")[-1] in no_signals
            if isinstance(item, h5py.Dataset) and _holds_numbers(item) and not is_aside:
                _add_dataset(contents, path, item)
    return ArrayFile(name, file, contents, options)


def _items(root: Any, h5py: Any) -> Iterator[Any]:
    """Groups and datasets. Links could lead to other files, and MATLAB keeps its own things under `#`."""
    groups = [root]
    yield root
    for group in groups:
        for key in group:
            if not key.startswith("#") and isinstance(group.get(key, getlink=True), h5py.HardLink):
                yield (item := group[key])
                groups += [item] * (isinstance(item, h5py.Group) and item not in groups)


def _add_dataset(contents: Contents, path: str, dataset: Any) -> None:
    """It runs along the dimension that is time, if it has dimensions."""
    scales = {k: dim[0] for k, dim in enumerate(dataset.dims) if len(dim)}
    along = next((k for k in scales if _time_column(scales[k])), None)
    longest = scales.get(int(np.argmax(dataset.shape or 0)))
    if not is_signal(dataset):
        contents.add(path, dataset)
        if path in contents.scalars:
            unit = _text(dataset, "units")
            contents.scalars[path] *= axis_unit_s(unit) or {"kHz": 1e3, "MHz": 1e6, "GHz": 1e9}.get(unit, 1)
    elif "sample_rate_numerator" in dataset.attrs:
        contents.variables.append(_unpacked(path, dataset, along=0, segments=_digital_rf_segments(dataset)))
    elif along is not None:
        axis = _unpacked(path, scales[along], time=_time_column(scales[along]))
        contents.variables.append(_unpacked(path, dataset, along=along, axis=axis))
    elif longest is not None and (_text(longest, "units") or "freq" in longest.name.lower()):
        contents.add_untimed(path, _text(longest, "units") or longest.name[1:])
    elif not dataset.is_scale or names_time(path) or _time_column(dataset):
        contents.variables.append(_unpacked(path, dataset, time=_time_column(dataset)))


def _time_column(dataset: Any) -> TimeColumn | None:
    """Of a dimension in a unit such as `ms`, or of anything in one such as `hours since 2024-01-01`."""
    step, _, origin = _text(dataset, "units").partition(" since ")
    if not (step and (origin or dataset.is_scale) and (unit_s := axis_unit_s(step))):
        return None
    calendar, zero_ns = _text(dataset, "calendar").lower() or "standard", None
    if origin and calendar.endswith(("standard", "gregorian")):  # a model's other calendars have no UTC
        date2num = require("cftime", "instruments").date2num
        zero_ns = -1000 * int(date2num(datetime(1970, 1, 1), f"microseconds since {origin}", calendar))
    return TimeColumn(f"the variable {dataset.name[1:]}", unit_s, zero_ns=zero_ns)


def _digital_rf_segments(dataset: Any) -> list[Segment]:
    """Each row of its index has a segment's first sample, counted since 1970, and its row."""
    samples, seconds = (dataset.attrs[f"sample_rate_{part}"].item() for part in ("numerator", "denominator"))
    index = dataset.parent["rf_data_index"][()].tolist()
    return [Segment(row, samples / seconds, start_ns=at * seconds * 10**9 // samples) for at, row in index]


def _unpacked(path: str, dataset: Any, **facts: Any) -> Variable:
    """With NaN for its missing values, and with its scale. HDF5's own fill value counts unless it is 0."""
    unit, dtype = _text(dataset, "units") or _text(dataset, "unit"), dataset.dtype.newbyteorder("<")
    scales, offsets = _numbers(dataset, "scale_factor"), _numbers(dataset, "add_offset")
    (scale, *_), (offset, *_), packed = scales or [1], offsets or [0], bool(scales or offsets)
    marks = [*_numbers(dataset, "_FillValue"), *_numbers(dataset, "missing_value")]
    marks += [dataset.fillvalue] * any(dataset.fillvalue.tobytes())
    part = dtype[0] if dtype.names else dtype
    if dtype.kind == "i" and _text(dataset, "_Unsigned").lower() == "true":
        dtype = part = np.dtype(f"<u{dtype.itemsize}")
    counts = None if packed or (unit and axis_unit_s(unit.partition(" since ")[0])) else part
    variable = from_array(path, dataset, counts, unsigned=part.kind == "u", unit=unit, **facts)
    limits = _valid_range(dataset, dtype, (scale, offset) if packed else None)
    if not (packed or marks or limits):
        return variable
    stored = np.array([np.array(number).astype(dtype) for number in limits + marks], dtype)
    valid, missing = np.split(Decoder(variable.format).decode(stored).ravel(), [len(limits)])

    def read(start: int, step: int) -> Iterator[np.ndarray]:
        for values in variable.read(start, step):
            values[np.isin(values, missing)] = np.nan
            if limits:
                values[(values < valid[0]) | (values > valid[1])] = np.nan
            yield values * scale + offset if packed else values

    return replace(variable, read=read)


def _valid_range(dataset: Any, dtype: np.dtype, packing: tuple[float, float] | None) -> list[Any]:
    """As stored, if it has one. Floats beside packed integers are in physical units."""
    low, high = _numbers(dataset, "valid_min"), _numbers(dataset, "valid_max")
    stated = _numbers(dataset, "valid_range") or [*low, *high]
    if not stated or dtype.kind not in "fiu":
        return []
    limits = np.array(stated if len(stated) > 1 else [*(low or [-np.inf]), *(high or [np.inf])], float)[:2]
    if dtype.kind == "f":
        return list(limits)
    if packing and stated[0].dtype.kind == "f":
        limits = np.rint(np.sort((limits - packing[1]) / packing[0]))
    elif dtype.kind != dataset.dtype.kind:  # unsigned, and spelt as signed
        limits[limits < 0] += 256.0**dtype.itemsize
    return [min(max(limit, np.iinfo(dtype).min), np.iinfo(dtype).max) for limit in limits.tolist()]


def _numbers(item: Any, key: str) -> list[Any]:
    """Of an attribute, even if they are spelt as text."""
    values = np.ravel(item.attrs.get(key, []))
    spelt = re.findall(r"-?\.?\d[\d.]*(?:[Ee][-+]?\d+)?", _text(item, key))
    return list(values if values.dtype.kind in "fiucV" else np.array(spelt, float))


def _text(item: Any, key: str) -> str:
    value = next(iter(np.ravel(item.attrs.get(key, item.attrs.get(key.title(), "")))), "")
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    return value.strip() if isinstance(value, str) else ""


def _holds_numbers(dataset: Any) -> bool:
    elsewhere = dataset.external or dataset.is_virtual
    text = dataset.attrs.get("MATLAB_class") in (b"char", b"logical")
    text |= "not a netCDF variable" in _text(dataset, "NAME")  # a dimension with no values
    return bool(dataset.size and not (elsewhere or text or "MATLAB_empty" in dataset.attrs))
