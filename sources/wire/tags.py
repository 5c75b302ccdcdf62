"""GNU Radio's stream tags, and the header that carries them before the samples of a ZeroMQ message."""

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from sources.wire import pmt

MAGIC = b"\xf0\x5f\x01"
"""0x5FF0 and version 1."""
_HEADER = struct.Struct("<3sQQ")
_ITEM = struct.Struct("<Q")


class Tag(NamedTuple):
    item: int
    key: Any
    value: Any


def decode_header(message: pmt.Buffer) -> tuple[int, list[Tag], int]:
    """Return the index of the message's first item, its tags, and the offset at which its samples begin."""
    if len(message) < _HEADER.size:
        raise pmt.Truncated("the tag header is cut off")
    magic, first_item, count = _HEADER.unpack_from(message)
    if magic != MAGIC:
        raise pmt.PmtError("the tag header is missing")
    if count == 0:
        return first_item, [], _HEADER.size
    reader = pmt.Reader(message, _HEADER.size)
    tags = []
    for _ in range(count):
        (item,) = _ITEM.unpack(reader.take(_ITEM.size))
        tags.append(Tag(item, reader.value(), reader.value()))
        reader.value()  # the block that made the tag
    return first_item, tags, reader.offset


def encode_header(first_item: int, tags: Sequence[Tag] = ()) -> bytes:
    return _HEADER.pack(MAGIC, first_item, len(tags)) + b"".join(
        _ITEM.pack(tag.item) + pmt.encode(tag.key) + pmt.encode(tag.value) + pmt.encode(False) for tag in tags
    )


def as_number(value: Any) -> float | None:
    """The value of an `rx_rate` or `rx_freq` tag, or None if it is not a finite number."""
    return float(value) if type(value) in (int, float) and math.isfinite(value) else None


def as_time_ns(value: Any) -> int | None:
    """The value of an `rx_time` tag (whole seconds, fraction), or None if it is not a time."""
    match value:
        case (int(seconds), float(fraction)) if 0 <= seconds < 2**33 and abs(fraction) < 2**29:
            return seconds * 10**9 + round(fraction * 1e9)
    return None


def time_value(time_ns: int) -> tuple[int, float]:
    """The inverse of `as_time_ns`."""
    seconds, nanoseconds = divmod(time_ns, 10**9)
    return pmt.UInt64(seconds), nanoseconds / 1e9
