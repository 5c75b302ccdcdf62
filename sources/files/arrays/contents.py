"""What an adapter finds in a file: arrays that may be signals, and single numbers that may be settings."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sources.files.arrays.variable import Variable, from_array, from_chunks, is_signal, utc_ns_of

_RECORDS = 1 << 16


@dataclass(slots=True)
class Contents:
    container: str
    variables: list[Variable] = field(default_factory=list)
    scalars: dict[str, float] = field(default_factory=dict)
    """Named like the variables. A date is in seconds since 1970."""
    unread: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The size of each array that is not understood, or 0 if it is no signal; and the cause and cure."""
    close: Callable[[], object] = lambda: None

    def add(self, name: str, array: Any, **facts: Any) -> None:
        """Take an array of NumPy or h5py for what it is. Its integers are a converter's counts."""
        if array.size == 1:
            self.add_attributes("", {name: array[()]})
        elif is_signal(array):
            counts = array.dtype[0] if array.dtype.names else array.dtype
            self.variables.append(from_array(name, array, counts, **facts))
        elif array.size and array.ndim == 1:  # dates, or records whose fields are columns
            for key in array.dtype.names or [None]:
                if (array.dtype[key] if key else array.dtype).kind in "fiucMm":
                    chunks = partial(_column, array, key)
                    self.variables.append(from_chunks(f"{name}.{key}" if key else name, array.size, chunks))
        elif array.dtype.names or (array.size and array.dtype.kind in "fiuc"):
            layout = f"has the shape {array.shape} and the type {array.dtype}"
            self.unread[name] = array.size, f"{layout}: save it as a vector or matrix of numbers"

    def add_untimed(self, name: str, axis: str) -> None:
        self.unread[name] = 0, f"runs along an axis of {axis!r}, not of time: save the time signal"

    def add_attributes(self, prefix: str, attributes: Mapping[str, Any]) -> None:
        """Keep those that are a number or a date, even if spelt as text."""
        for key, stored in attributes.items():
            with suppress(ValueError, TypeError):
                (value,) = np.ravel(stored)
                value = value.decode() if isinstance(value, bytes) else value
                if not isinstance(value, complex | np.complexfloating):
                    utc_ns = None if str(value).isdigit() else utc_ns_of(value)
                    self.scalars[prefix + key] = utc_ns / 1e9 if utc_ns else float(value)


def _column(array: Any, key: str | None) -> Any:
    for first in range(0, array.size, _RECORDS):
        part = array[first : first + _RECORDS]
        yield part[key] if key else part
