"""Eight numbers that arithmetic treats alike, for loops that the compiler could not vectorise by itself.

`Lanes` are real and `Pairs` complex. They add, subtract and multiply with each other and with numbers, but
not in place. Compiled, they live in vector registers of whatever width the CPU has. Uncompiled, they are
NumPy arrays.
"""

import functools
import operator
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from tracker.core.jit.compile import inlined
from tracker.core.jit.state import Floats

LANES = 8
_VECTOR, _INDICES = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _Type(types.Type):
    def __init__(self, parts: int) -> None:
        self.parts = parts
        super().__init__(f"lanes{parts}")


_REAL, _COMPLEX = _Type(1), _Type(2)
Lanes = Annotated[Any, _REAL]
Pairs = Annotated[Any, _COMPLEX]


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Type) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([_VECTOR] * kind.parts))


def _kind(*given: types.Type) -> _Type:
    return _COMPLEX if _COMPLEX in given or types.complex128 in given else _REAL


def _broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _INDICES(None))


def _vectors(context: Any, builder: Any, kind: types.Type, value: Any) -> list[Any]:
    """The real part, and the imaginary one if there is any."""
    if isinstance(kind, _Type):
        return cgutils.unpack_tuple(builder, value, kind.parts)
    if kind == types.complex128:
        return [_broadcast(builder, part) for part in cgutils.unpack_tuple(builder, value, 2)]
    return [_broadcast(builder, context.cast(builder, value, kind, types.float64))]


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit` takes a builder and each argument's vectors, and gives those of the result."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = (_vectors(context, builder, *each) for each in zip(signature.args, values, strict=True))
        return cgutils.make_anonymous_struct(builder, emit(builder, *given))

    return lower


def _add(builder: Any, a: Any, b: Any) -> Any:
    return [*map(builder.fadd, a, b), *a[len(b) :], *b[len(a) :]]


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return _add(builder, a, [builder.fneg(part) for part in b])


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    terms = [builder.fmul(x, y) for x in a for y in b]
    if len(terms) <= 2:
        return terms
    return [builder.fsub(terms[0], terms[-1]), builder.fadd(terms[1], terms[2])]


def _type_of_arithmetic(context: Any) -> Any:
    return lambda a, b: _kind(a, b) if isinstance(a, _Type) or isinstance(b, _Type) else None


for _operator, _emit in ((operator.add, _add), (operator.sub, _subtract), (operator.mul, _multiply)):
    type_callable(_operator)(_type_of_arithmetic)
    for _operands in ((_Type, _Type), (_Type, types.Number), (types.Number, _Type)):
        lower_builtin(_operator, *_operands)(_lowering(_emit))


def _primitive(returns: Callable[..., types.Type], lower: Callable[..., Any]) -> Callable[[Any], Any]:
    """Give a function a compiled twin. `returns` finds the type of its result from those of its arguments."""

    def register(function: Any) -> Any:
        type_callable(function)(lambda context: functools.wraps(function)(lambda *given: returns(*given)))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _shuffle(first: int) -> Callable[..., Any]:
    picks = _INDICES(list(range(first, 2 * LANES, 2)))
    return _lowering(
        lambda builder, a, b: [builder.shuffle_vector(x, y, picks) for x, y in zip(a, b, strict=True)]
    )


@_primitive(_kind, _lowering(lambda builder, number: number))
def everywhere(number: complex) -> Any:
    return np.full(LANES, number)


@_primitive(lambda re, im: _COMPLEX, _lowering(lambda builder, re, im: re + im))
def pairs(re: Lanes, im: Lanes) -> Pairs:
    return re + 1j * im


@_primitive(lambda z: _REAL, _lowering(lambda builder, z: z[:1]))
def real_part(z: Pairs) -> Lanes:
    return z.real


@_primitive(lambda z: _REAL, _lowering(lambda builder, z: z[1:]))
def imaginary_part(z: Pairs) -> Lanes:
    return z.imag


@_primitive(_kind, _lowering(lambda builder, z: [z[0], builder.fneg(z[1])]))
def conjugate(z: Pairs) -> Pairs:
    return z.conj()


@_primitive(_kind, _lowering(lambda builder, z: [builder.fneg(z[1]), z[0]]))
def times_j(z: Pairs) -> Pairs:
    return 1j * z


@_primitive(_kind, _shuffle(0))
def evens(a: Pairs, b: Pairs) -> Pairs:
    """Lanes 0, 2, 4 and 6 of `a`, and then of `b`."""
    return np.concatenate([a[::2], b[::2]])


@_primitive(_kind, _shuffle(1))
def odds(a: Pairs, b: Pairs) -> Pairs:
    return np.concatenate([a[1::2], b[1::2]])


@_primitive(
    _kind,
    _lowering(lambda builder, a, b: [builder.select(builder.fcmp_ordered("<", b[0], a[0]), b[0], a[0])]),
)
def lesser(a: Lanes, b: Lanes) -> Lanes:
    return np.where(b < a, b, a)


def _lower_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = ir.FunctionType(_VECTOR.element, [_VECTOR.element, _VECTOR])
    reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f64")
    parts = cgutils.unpack_tuple(builder, values[0], 2)
    sums = [builder.call(reduce, [_VECTOR.element(-0.0), part], fastmath=["reassoc"]) for part in parts]
    return cgutils.make_anonymous_struct(builder, sums)


@_primitive(lambda z: types.complex128, _lower_total)
def total(z: Pairs) -> complex:
    return z.sum()


def _lower_access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A load, or a store if there is a fourth argument. Some CPUs are slow to mask, so few accesses do."""
    array, start, count, *stored = values
    array = context.make_array(signature.args[0])(context, builder, array)
    is_whole = builder.icmp_signed(">=", count, count.type(LANES))
    if context.enable_boundscheck:
        last = builder.add(
            start, builder.select(is_whole, count.type(LANES - 1), builder.sub(count, count.type(1)))
        )
        for index in (start, last):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    address = builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())
    mask = builder.icmp_signed(
        "<", ir.VectorType(count.type, LANES)(list(range(LANES))), _broadcast(builder, count)
    )
    size, result = ir.IntType(32)(8), cgutils.alloca_once(builder, _VECTOR)

    def masked(name: str, returns: Any, *given: Any) -> Any:
        kind = ir.FunctionType(returns, [each.type for each in given])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.{name}.v{LANES}f64.p0"), given
        )

    vector = builder.extract_value(stored[0], 0) if stored else None
    with builder.if_else(is_whole, likely=True) as (whole, part):
        with whole:
            if stored:
                builder.store(vector, address, align=8)
            else:
                builder.store(builder.load(address, align=8), result)
        with part:
            if stored:
                masked("store", ir.VoidType(), vector, address, size, mask)
            else:
                builder.store(masked("load", _VECTOR, address, size, mask, _VECTOR(None)), result)
    return (
        context.get_dummy_value()
        if stored
        else cgutils.make_anonymous_struct(builder, [builder.load(result)])
    )


@_primitive(lambda values, start, count: _REAL, _lower_access)
def load(values: Floats, start: int, count: int) -> Lanes:
    """The items from `start` on. If `count` is under `LANES`, only so many, and then zeros."""
    lanes = np.zeros(LANES)
    lanes[:count] = values[start : start + min(count, LANES)]
    return lanes


@_primitive(lambda values, start, count, lanes: types.none, _lower_access)
def store(values: Floats, start: int, count: int, lanes: Lanes) -> None:
    values[start : start + min(count, LANES)] = lanes[:count]


@inlined
def load_pairs(re: Floats, im: Floats, start: int, count: int) -> Pairs:
    return pairs(load(re, start, count), load(im, start, count))


@inlined
def store_pairs(re: Floats, im: Floats, start: int, count: int, z: Pairs) -> None:
    store(re, start, count, real_part(z))
    store(im, start, count, imaginary_part(z))
