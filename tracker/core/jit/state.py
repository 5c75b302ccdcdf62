"""Objects whose fields both Python and kernels read and write, passed to a kernel as one pointer.

A tuple of arrays is copied at every call and a Numba class counts references at every access. Either would
cost more than the arithmetic of a short window.
"""

import functools
import struct
import typing
from typing import Annotated, Any

import numba
import numpy as np
from llvmlite import ir
from numba import mviewbuf  # type: ignore[attr-defined]
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from tracker.core.jit import uncompiled

Floats = Annotated[np.ndarray, np.float64, 1]
Floats2D = Annotated[np.ndarray, np.float64, 2]
Complexes = Annotated[np.ndarray, np.complex128, 1]
Complexes2D = Annotated[np.ndarray, np.complex128, 2]
Ints = Annotated[np.ndarray, np.int64, 1]
Single = Annotated[Any, np.float32, 0]
Singles = Annotated[np.ndarray, np.float32, 1]

_intrinsic: Any = intrinsic  # its callers do not pass the first argument
_SLOT_WORDS = 4  # a value, or an array's address and up to two lengths
_LINE_BYTES = 64  # in a cache line
_WORDS = [struct.Struct(f"{count}q") for count in range(_SLOT_WORDS)]
_WORD = ir.IntType(64)
_SCALARS = {int: types.int64, float: types.float64, complex: types.complex128, bool: types.boolean}


def _address_of(array: np.ndarray) -> int:
    """`array.ctypes.data`, which takes several times longer, and a tracker has hundreds of arrays."""
    return int(mviewbuf.memoryview_get_buffer(array, True))


def aligned_rows(count: int, length: int, dtype: type = np.float64) -> np.ndarray:
    """Rows of zeros that each start on a cache line, and have at least `length` items.

    A vector that straddles two lines takes twice as long. An odd number of lines in a row keeps the rows off
    the same cache sets.
    """
    size = np.dtype(dtype).itemsize
    per_line = _LINE_BYTES // size
    width = (-(-length // per_line) | 1) * per_line
    memory: np.ndarray = np.zeros(count * width + per_line, dtype)
    start = -_address_of(memory) // size % per_line
    return memory[start : start + count * width].reshape(count, width)


def aligned(count: int, length: int, dtype: type = np.float64) -> np.ndarray:
    """The same, to be unpacked into rows of exactly that length."""
    return aligned_rows(count, length, dtype)[:, :length]


class StateType(types.Type):
    def __init__(self, name: str, fields: dict[str, types.Type]) -> None:
        self.fields = fields
        super().__init__(name)


class State:
    """Subclasses declare annotated fields: numbers, which start at 0, contiguous arrays and states."""

    _numba_type_: StateType

    def __init_subclass__(cls) -> None:
        hints = typing.get_type_hints(cls, include_extras=True)
        del hints["_numba_type_"]
        cls._numba_type_ = StateType(cls.__name__, {name: numba_type(hint) for name, hint in hints.items()})
        for slot, (name, hint) in enumerate(hints.items()):
            setattr(cls, name, _field(slot, hint))

    def __init__(self, **fields: Any) -> None:
        self._slots = np.zeros((len(self._numba_type_.fields), _SLOT_WORDS), np.int64)
        self._memory = self._slots.data
        self._owned: dict[int, Any] = {}
        self._address = _address_of(self._slots)
        for name, value in fields.items():
            setattr(self, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        # Addresses mean nothing in a copy, so it is rebuilt field by field.
        return type(self), (), {name: getattr(self, name) for name in self._numba_type_.fields}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        State.__init__(self, **fields)


def _field(slot: int, hint: Any) -> property:
    offset = 8 * _SLOT_WORDS * slot
    if hint in _SCALARS:
        layout = struct.Struct({int: "q", float: "d", bool: "?"}[hint])
        return property(
            lambda state: layout.unpack_from(state._memory, offset)[0],
            lambda state, value: layout.pack_into(state._memory, offset, value),
        )

    def write_state(state: State, value: State) -> None:
        _WORDS[1].pack_into(state._memory, offset, value._address)
        state._owned[slot] = value

    if typing.get_origin(hint) is not Annotated:
        return property(lambda state: state._owned[slot], write_state)
    dtype, ndim = np.dtype(hint.__metadata__[0]), hint.__metadata__[1]
    pack = _WORDS[1 + ndim].pack_into

    def write(state: State, value: np.ndarray) -> None:
        if not (value.dtype == dtype and value.ndim == ndim and value.flags.c_contiguous):
            raise TypeError(f"expected a contiguous {hint}")
        pack(state._memory, offset, _address_of(value), *value.shape)
        state._owned[slot] = uncompiled.with_rows(value) if uncompiled.ACTIVE else value

    return property(lambda state: state._owned[slot], write)


def numba_type(hint: Any) -> types.Type:
    """The compiled type of an annotation. `Annotated[..., dtype, ndim]` is an array; ndim 0 is a row."""
    if typing.get_origin(hint) is Annotated:
        if isinstance(hint.__metadata__[0], types.Type):
            return hint.__metadata__[0]
        dtype, ndim = hint.__metadata__
        item = numba.from_dtype(np.dtype(dtype))
        return types.Array(item, ndim, "C") if ndim else item
    if typing.get_origin(hint) is tuple:
        return types.Tuple([numba_type(part) for part in typing.get_args(hint)])
    if hint is type(None):
        return types.none
    return _SCALARS.get(hint) or hint._numba_type_


@register_model(StateType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, state_type: StateType) -> None:
        super().__init__(manager, state_type, _WORD.as_pointer())


@unbox(StateType)
def _unbox(state_type: StateType, state: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(state, "_address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StateType

    def generic_resolve(self, state_type: StateType, name: str) -> types.Type | None:  # type: ignore[override]
        return state_type.fields.get(name)


def _word(builder: Any, state_type: StateType, state: Any, name: str, offset: int, holds: Any) -> Any:
    slot = list(state_type.fields).index(name)
    return builder.bitcast(builder.gep(state, [_WORD(slot * _SLOT_WORDS + offset)]), holds.as_pointer())


@lower_getattr_generic(StateType)
def _get(context: Any, builder: Any, state_type: StateType, state: Any, name: str) -> Any:
    field = state_type.fields[name]
    word = functools.partial(_word, builder, state_type, state, name)

    def fixed(offset: int, holds: Any) -> Any:
        """Only Python sets these, so no store in a kernel makes it load them again."""
        value = builder.load(word(offset, holds))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(field, StateType):
        return fixed(0, _WORD.as_pointer())
    if not isinstance(field, types.Array):
        return context.unpack_value(builder, field, word(0, context.get_data_type(field)))
    item = context.get_data_type(field.dtype)
    size = _WORD(context.get_abi_sizeof(item))
    shape = [fixed(1 + axis, _WORD) for axis in range(field.ndim)]
    strides = [builder.mul(length, size) for length in shape[1:]] + [size]
    parts = {
        "nitems": functools.reduce(builder.mul, shape),
        "itemsize": size,
        "data": fixed(0, item.as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model = context.data_model_manager[field]
    array = model.get_value_type()(None)
    for part, value in parts.items():
        array = model.set(builder, array, value, part)
    return array


@lower_setattr_generic(StateType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (state_type, given), (state, value) = signature.args, arguments
    field = state_type.fields[name]
    word = _word(builder, state_type, state, name, 0, context.get_data_type(field))
    context.pack_value(builder, field, context.cast(builder, value, given, field), word)


@_intrinsic
def copy_row(context: Any, target: Any, source: Any) -> Any:
    """`target[...] = source` for two rows of one dtype, which Numba would move a byte at a time."""

    def emit(context: Any, builder: Any, signature: Any, rows: Any) -> None:
        cgutils.raw_memmove(builder, rows[0], rows[1], _WORD(target.size), 1)

    return types.none(target, source), emit


@_intrinsic
def clear_row(context: Any, row: Any) -> Any:
    """Set every field of a row to zero."""

    def emit(context: Any, builder: Any, signature: Any, rows: Any) -> None:
        cgutils.memset(builder, rows[0], _WORD(row.size), 0)

    return types.none(row), emit


if uncompiled.ACTIVE:
    copy_row, clear_row = uncompiled.copy_row, uncompiled.clear_row
