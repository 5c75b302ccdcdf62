"""Finds the numeric variables of MAT-files up to version 7, compressed or not."""

import copy
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO, NamedTuple, Self

import numpy as np

from sources.decode import Decoder, SampleFormat, sample_format
from sources.files.binary import file_size, read_at
from sources.files.matlab.variable import MAX_DEPTH, MAX_VARIABLES, Damaged, Variable
from sources.files.npy import time_and_channels

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_STRUCT_CLASS = 2
_COMPLEX_FLAG, _LOGICAL_FLAG = 0x800, 0x200
_STORED_TYPES = {
    1: "s8",
    2: "u8",
    3: "s16",
    4: "u16",
    5: "s32",
    6: "u32",
    7: "f32",
    9: "f64",
    12: "s64",
    13: "u64",
}
_CLASSES = dict(enumerate(("f64", "f32", "s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"), 6))
_VERSION_4_TYPES = ("f64", "f32", "s32", "s16", "u16", "u8")
_MAX_LABEL_BYTES = 1 << 18
_INFLATE_BYTES = 1 << 16


class _Cursor:
    """Reads a stretch of the file forwards, inflating it if need be."""

    def __init__(self, file: BinaryIO, offset: int, end: int, compressed: bool = False) -> None:
        self._file, self._offset, self._end = file, offset, end
        self._inflater = zlib.decompressobj() if compressed else None
        self._owed = 0
        self.position = 0
        """Bytes read or skipped so far."""

    def fork(self) -> Self:
        """A second cursor at the same place."""
        self.read(0)
        twin = copy.copy(self)
        twin._inflater = self._inflater and self._inflater.copy()
        return twin

    def skip(self, size: int) -> None:
        """It costs nothing until something further on is read."""
        if size < 0:
            raise Damaged("an element is longer than the one that holds it")
        self.position += size
        self._owed += size

    def read(self, size: int) -> bytes:
        """Fewer bytes only where the data end."""
        if self._inflater is None:
            self._offset, self._owed = self._offset + self._owed, 0
        while self._owed and (passed := self._next(min(self._owed, 1 << 20))):
            self._owed -= len(passed)
        self.position += size
        return self._next(size)

    def _next(self, size: int) -> bytes:
        if self._inflater is None:
            return self._stored(size)
        parts = []
        while size and not self._inflater.eof:
            stored = self._inflater.unconsumed_tail or self._stored(_INFLATE_BYTES)
            try:
                parts.append(self._inflater.decompress(stored, size))
            except zlib.error as error:
                raise Damaged("its compressed data are corrupt") from error
            if not stored and not parts[-1]:
                break
            size -= len(parts[-1])
        return b"".join(parts)

    def _stored(self, size: int) -> bytes:
        data = read_at(self._file, self._offset, max(min(size, self._end - self._offset), 0))
        self._offset += len(data)
        return data


class _Part(NamedTuple):
    """The real or the imaginary numbers of an array."""

    cursor: _Cursor
    format: SampleFormat


class CutOff(Damaged):
    """The file ends within the description of a variable."""


def version_5_variables(file: BinaryIO) -> Iterator[Variable]:
    """Raises `CutOff` after the last variable if the file is shorter than it says."""
    order = {b"IM": "<", b"MI": ">"}.get(read_at(file, _HEADER_BYTES - 2, 2))
    if order is None:
        raise Damaged("its header is incomplete")
    offset, end, walker = _HEADER_BYTES, file_size(file), _Walker(order)
    while offset < end:
        type, size = struct.unpack(f"{order}II", _exactly(_Cursor(file, offset, end), 8))
        following = offset + 8 + size
        if type == _COMPRESSED:
            yield from walker.matrix(_Cursor(file, offset + 8, min(following, end), compressed=True), "", 0)
        else:
            yield from walker.matrix(_Cursor(file, offset, min(following, end)), "", 0)
        if following > end:
            raise CutOff("it is cut off")
        offset = following


class _Walker:
    def __init__(self, order: str) -> None:
        self._order = order
        self._budget = MAX_VARIABLES

    def matrix(self, cursor: _Cursor, name: str, depth: int) -> Iterator[Variable]:
        """The numeric arrays in the element at the cursor, which is left after it."""
        self._budget -= 1
        if self._budget < 0 or depth > MAX_DEPTH:
            raise Damaged(f"it has over {MAX_VARIABLES} variables, or structs over {MAX_DEPTH} deep")
        type, size = self._tag(cursor)
        if type != _MATRIX:
            raise Damaged(f"an element has type {type} where an array should be")
        end = cursor.position + size
        if size:
            flags = self._integers(cursor)[0]
            if flags & 0xFF in (*_CLASSES, _STRUCT_CLASS) and not flags & _LOGICAL_FLAG:
                shape = self._integers(cursor)
                name += self._small(cursor).decode("ascii", "replace")
                if flags & 0xFF != _STRUCT_CLASS:
                    yield from self._numeric(cursor, name, shape, flags)
                elif set(shape) == {1}:
                    yield from self._fields(cursor, name, depth)
        cursor.skip(end - cursor.position)

    def _fields(self, cursor: _Cursor, name: str, depth: int) -> Iterator[Variable]:
        width, names = max(self._integers(cursor)[0], 1), self._small(cursor)
        for first in range(0, len(names), width):
            field = names[first : first + width].partition(b"\0")[0].decode("ascii", "replace")
            yield from self.matrix(cursor, f"{name}.{field}", depth + 1)

    def _numeric(self, cursor: _Cursor, name: str, shape: tuple[int, ...], flags: int) -> Iterator[Variable]:
        if not name or not _is_signal(shape):  # the nameless array holds MATLAB's own objects
            return
        declared = sample_format(_CLASSES[flags & 0xFF])
        parts = []
        for _ in range(2 if flags & _COMPLEX_FLAG else 1):
            type, size = self._tag(cursor)
            if type not in _STORED_TYPES:
                raise Damaged(f"{name} has numbers of the unknown type {type}")
            # MATLAB stores whole-numbered doubles in the smallest integer that holds them.
            stored = sample_format(_STORED_TYPES[type])
            stored = replace(stored, big_endian=self._order == ">", scaled=stored == declared)
            if size != np.prod(shape, dtype=object) * stored.size:
                raise Damaged(f"the length of {name} does not fit its shape")
            parts.append(_Part(cursor.fork(), stored))
            cursor.skip(size + -(cursor.position + size) % 8)
        yield _variable(name, shape, parts)

    def _tag(self, cursor: _Cursor) -> tuple[int, int]:
        (word,) = struct.unpack(f"{self._order}I", _exactly(cursor, 4))
        if word >> 16:  # up to 4 bytes share the tag's 8
            return word & 0xFFFF, word >> 16
        return word, struct.unpack(f"{self._order}I", _exactly(cursor, 4))[0]

    def _small(self, cursor: _Cursor) -> bytes:
        _, size = self._tag(cursor)
        if size > _MAX_LABEL_BYTES:
            raise Damaged("a name or a shape has an absurd length")
        data = _exactly(cursor, size)
        cursor.skip(-cursor.position % 8)
        return data

    def _integers(self, cursor: _Cursor) -> tuple[int, ...]:
        data = self._small(cursor)
        if not 4 <= len(data) <= 256:
            raise Damaged("an array's description is malformed")
        return struct.unpack_from(f"{self._order}{len(data) // 4}i", data)


def version_4_variables(file: BinaryIO) -> Iterator[Variable]:
    """The format of 1992, which oscilloscopes still write."""
    offset, end = 0, file_size(file)
    for _ in range(MAX_VARIABLES):
        if offset == end:
            return
        cursor = _Cursor(file, offset, end)
        head = _exactly(cursor, 20)
        big_endian = head[:2] == b"\0\0" and head[2:4] != b"\0\0"
        code, rows, columns, imaginary, name_size = struct.unpack(">5I" if big_endian else "<5I", head)
        precision, kind = divmod(code - 1000 * big_endian, 10)
        if not 0 <= precision < len(_VERSION_4_TYPES) or kind > 2 or imaginary > 1 or not 0 < name_size < 256:
            raise Damaged("it has no MAT-file header")
        name = _exactly(cursor, name_size).rstrip(b"\0").decode("ascii", "replace")
        format = replace(sample_format(_VERSION_4_TYPES[precision]), big_endian=big_endian, scaled=False)
        parts = []
        for _ in range(1 + imaginary):
            parts.append(_Part(cursor.fork(), format))
            cursor.skip(min(rows * columns * format.size, end))
        if kind == 0 and _is_signal((rows, columns)):
            yield _variable(name, (rows, columns), parts)
        if (offset := offset + cursor.position) > end:
            raise CutOff("it is cut off")
    raise Damaged(f"it has over {MAX_VARIABLES} variables")


def _exactly(cursor: _Cursor, size: int) -> bytes:
    if len(data := cursor.read(size)) < size:
        raise CutOff("it is cut off")
    return data


def _is_signal(shape: tuple[int, ...]) -> bool:
    return min(shape) > 0 and sum(size > 1 for size in shape) <= 2


def _variable(name: str, shape: tuple[int, ...], parts: list[_Part]) -> Variable:
    frames, channels, planar = time_and_channels(name, shape, column_major=True)
    read = partial(_read, parts, frames, channels if planar else 1, 1 if planar else channels)
    return Variable(name, frames, channels, len(parts) == 1, parts[0].format, read)


def _read(
    parts: list[_Part], frames: int, planes: int, interleaved: int, start: int, step: int
) -> Iterator[np.ndarray]:
    readers = []
    for part in parts:
        decoder, cursor = Decoder(part.format, interleaved), part.cursor.fork()
        cursor.skip(start * decoder.frame_size)
        for _ in range(planes):
            readers.append((cursor.fork(), decoder))
            cursor.skip(frames * decoder.frame_size)
    for first in range(start, frames, step):
        count = min(step, frames - first)
        stored = [(cursor.read(count * decoder.frame_size), decoder) for cursor, decoder in readers]
        whole = min(len(data) // decoder.frame_size for data, decoder in stored)
        yield np.concatenate([decoder.decode(data[: whole * decoder.frame_size]) for data, decoder in stored])
        if whole < count:
            return
