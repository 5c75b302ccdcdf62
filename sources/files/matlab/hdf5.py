"""Finds the numeric variables of a version 7.3 MAT-file, which is HDF5."""

from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from sources.block import SourceError
from sources.decode import Decoder, SampleFormat
from sources.files.matlab.variable import MAX_DEPTH, MAX_VARIABLES, Damaged, Variable
from sources.files.npy import format_of

_H5_ERRORS = (OSError, KeyError, RuntimeError, TypeError, OverflowError)


def version_73_variables(name: str, file: BinaryIO) -> Iterator[Variable]:
    try:
        import h5py
    except ImportError:
        raise SourceError(
            f"{name} is a v7.3 MAT-file, which needs h5py: "
            'in the order-tracker checkout, run  pip install ".[matlab]"'
        ) from None
    try:
        pending, seen = [h5py.File(file, "r")], 0
        while pending and seen < MAX_VARIABLES:
            group = pending.pop()
            for key in group:
                seen += 1
                # Links and external storage could lead to other files.
                if key.startswith("#") or not isinstance(group.get(key, getlink=True), h5py.HardLink):
                    continue
                item = group[key]
                if isinstance(item, h5py.Group):
                    pending += [item] * (item.name.count("/") <= MAX_DEPTH)
                elif _is_signal(item):
                    yield _variable(item)
    except _H5_ERRORS as error:
        raise Damaged("its HDF5 structure is cut off or corrupt") from error


def _is_signal(item: Any) -> bool:
    kind = item.attrs.get("MATLAB_class", b"double")
    numeric = item.dtype.kind in "fiu" or item.dtype.names == ("real", "imag")
    own = not (item.external or item.is_virtual or "MATLAB_empty" in item.attrs)
    return bool(numeric and own and item.ndim == 2 and item.size and kind not in (b"char", b"logical"))


def _variable(item: Any) -> Variable:
    name, real = item.name[1:].replace("/", "."), item.dtype.names is None
    format = format_of(name, item.dtype if real else item.dtype["real"])
    read = partial(_read, item, format)
    return Variable(name, max(item.shape), min(item.shape), real, format, read)


def _read(item: Any, format: SampleFormat, start: int, step: int) -> Iterator[np.ndarray]:
    decoder = Decoder(format)
    for first in range(start, max(item.shape), step):
        try:
            # HDF5 holds the transpose of MATLAB's array.
            wide = item.shape[1] >= item.shape[0]
            stored = item[:, first : first + step] if wide else item[first : first + step].T
        except _H5_ERRORS as error:
            raise Damaged("its HDF5 data are corrupt") from error
        parts = [stored[part] for part in item.dtype.names] if item.dtype.names else [stored]
        yield np.concatenate(
            [decoder.decode(np.ascontiguousarray(part)).reshape(part.shape) for part in parts]
        )
