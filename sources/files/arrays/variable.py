"""A named array of numbers, whichever format stores it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from sources.decode import Decoder, SampleFormat
from sources.files.npy import format_of
from sources.files.timing import labels
from sources.files.timing.stated_clock import Segment
from sources.files.timing.time_axis import TimeColumn

MAX_VARIABLES = 4096
_PAIRS = (("real", "imag"), ("re", "im"), ("r", "i"), ("i", "q"))
_SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    name: str
    """With dots between a struct or a group and what it holds."""
    frames: int
    channels: int
    format: SampleFormat
    read: Callable[[int, int], Iterator[np.ndarray]]
    """Given a first frame and a step, yields [channel, step] in floating point; the last may be shorter."""
    segments: Sequence[Segment] = ()
    axis: "Variable | None" = None
    """Its own times."""
    skew_s: float = 0.0
    """How much later than its clock says it was sampled."""
    unit: str = ""
    time: TimeColumn | None = None
    """Set if the format itself says that it holds the times of the others."""

    @property
    def label(self) -> str:
        """The last part of its name."""
        return self.name.rpartition(".")[2]

    @property
    def rate_hz(self) -> float | None:
        return self.segments[0].rate_hz if self.segments else None


def is_signal(array: Any) -> bool:
    """A vector or a matrix of numbers. In HDF5 a complex number may be a pair of fields."""
    paired = tuple(map(str.lower, array.dtype.names or ())) in _PAIRS and array.dtype[0] == array.dtype[1]
    numeric = (array.dtype[0] if paired else array.dtype).kind in "fiuc"
    return bool(numeric and array.size > 1 and sum(size > 1 for size in array.shape) <= 2)


def from_array(
    name: str,
    array: Any,
    counts: np.dtype | None = None,
    along: int | None = None,
    unsigned: bool = False,
    **facts: Any,
) -> Variable:
    """Of anything that is sliced like NumPy's arrays. Time runs `along` that axis, or else the longer.

    `counts` is the type by whose full scale the numbers are divided, if that is an integer. `facts` are
    further fields of the variable.
    """
    shape, paired = array.shape, array.dtype.names is not None
    format = format_of(name, array.dtype[0] if paired else array.dtype)
    label = name.rpartition(".")[2]
    ticks = labels.names_time(label) and len(label) > 1  # no converter gave those
    if counts is not None and counts.kind in "iu" and not ticks:
        format = format_of(name, counts)
    else:
        format = replace(format, kind="u" if unsigned else format.kind, scaled=False)
    format = replace(format, real=not paired and array.dtype.kind != "c", big_endian=False)
    axis = int(np.argmax(shape)) if along is None else along
    frames, channels = shape[axis], array.size // shape[axis]
    stored_type = f"<{format.kind.replace('s', 'i')}{format.bits // 8}"
    chunk = (getattr(array, "chunks", None) or np.ones(len(shape), int))[axis]

    def read(start: int, step: int) -> Iterator[np.ndarray]:
        decoder = Decoder(format)
        slab = step * -(-chunk // step)  # HDF5 unpacks a whole chunk for any part of it
        for first in range(start, frames, slab):
            stored = np.moveaxis(array[(*[slice(None)] * axis, slice(first, first + slab))], axis, -1)
            for within in range(0, stored.shape[-1], step):
                part = np.ascontiguousarray(stored[..., within : within + step])
                if not format.real:
                    part = part.view(part.dtype[0] if paired else part.real.dtype)
                yield decoder.decode(part.astype(stored_type, copy=False)).reshape(channels, -1)

    return Variable(name, frames, channels, format, read, **facts)


def from_chunks(name: str, frames: int, chunks: Callable[[], Iterable[np.ndarray]], **facts: Any) -> Variable:
    """Of a vector that `chunks` gives from its top, in pieces of any length. Its numbers keep their units."""
    sample = next(chunk for chunk in chunks() if chunk.size)
    dated, zero = sample.dtype.kind in "Mm", np.timedelta64(0, "s")
    if sample.dtype.kind == "M":
        zero = next(iter(sample[~np.isnat(sample)]), np.datetime64(0, "s")).astype("M8[D]")
    if dated:
        facts["time"] = TimeColumn(f"the column {name!r}", 1.0, zero_ns=utc_ns_of(zero))
    dtype = np.dtype(float) if sample.dtype.kind not in "fc" else np.promote_types(sample.dtype, np.float32)

    def read(start: int, step: int) -> Iterator[np.ndarray]:
        held, count = [], 0
        for chunk in chunks():
            chunk, start = chunk[start:], max(start - chunk.size, 0)
            held.append((chunk - zero) / _SECOND if dated else chunk)
            count += chunk.size
            if count >= step:
                joined, count = np.concatenate(held, dtype=dtype), count % step
                yield from joined[: joined.size - count].reshape(-1, 1, step)
                held = [joined[joined.size - count :]]
        if count:
            yield np.concatenate(held, dtype=dtype)[None]

    return Variable(name, frames, 1, format_of(name, dtype), read, **facts)


def with_unit(name: str, unit: str) -> str:
    return f"{name.strip()} ({unit.strip()})" if unit.strip() else name.strip()


def own_axis(times: np.ndarray, unit_s: float, zero_ns: int | None = None) -> Variable:
    return from_array("time", times, time=TimeColumn("its time", unit_s, zero_ns=zero_ns))


def utc_ns_of(moment: object) -> int | None:
    """Of a date or ISO 8601 text, which is UTC unless it has a zone. None for a clock that was never set."""
    try:
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment)
        if isinstance(moment, datetime):
            moment = np.datetime64((moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None))
    except (ValueError, OverflowError):
        return None
    if isinstance(moment, np.datetime64) and np.datetime64("1971") < moment.astype("M8[D]") < np.datetime64(
        "2200"
    ):
        return int(moment.astype("M8[ns]").astype(np.int64))
    return None
