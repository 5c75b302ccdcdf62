"""A few numbers that arithmetic treats alike, for loops that the compiler could not vectorise by itself.

`Lanes` are real and `Pairs` complex, in the precision of the array that they came from. They add, subtract
and multiply with each other and with numbers, but not in place. Compiled, each part is a vector register.
Uncompiled, they are NumPy arrays.
"""

import functools
import operator
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import lower_builtin, models, register_model, type_callable

MOST_LANES = 8
"""Single precision always has so many. Arrays are padded for them, so that a state suits any CPU."""
LANES = MOST_LANES if "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features()) else 4  # type: ignore[attr-defined]
"""Of double precision. More than a register holds would leave too few registers for a loop's sums."""
_FLAGS = ["contract", "nsz"]
"""Sums keep the order that they are written in, which decides how long each step waits for the last."""


class _Type(types.Type):
    def __init__(self, parts: int, item: Any = types.float64) -> None:
        self.parts, self.item = parts, item
        element, self.count = (
            (ir.DoubleType(), LANES) if item == types.float64 else (ir.FloatType(), MOST_LANES)
        )
        self.vector, self.llvm_name = ir.VectorType(element, self.count), f"v{self.count}f{item.bitwidth}"
        super().__init__(f"lanes({parts}, {item})")


Lanes = Annotated[Any, _Type(1)]
Pairs = Annotated[Any, _Type(2)]
SinglePairs = Annotated[Any, _Type(2, types.float32)]


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Type) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([kind.vector] * kind.parts))


def _kind(*given: Any) -> _Type:
    """Complex if anything is. A number takes the precision of the lanes that it meets."""
    lanes = [kind for kind in given if isinstance(kind, _Type)]
    is_complex = any(kind.parts == 2 for kind in lanes) or any(isinstance(k, types.Complex) for k in given)
    return _Type(1 + is_complex, *{kind.item for kind in lanes})


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), count)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit` takes a builder and each argument's real and imaginary vectors, and gives the result's."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def vectors(kind: Any, value: Any) -> list[Any]:
            if isinstance(kind, _Type):
                return cgutils.unpack_tuple(builder, value, kind.parts)
            parts = [value]
            if isinstance(kind, types.Complex):
                kind, parts = kind.underlying_float, cgutils.unpack_tuple(builder, value, 2)
            item, count = signature.return_type.item, signature.return_type.count
            return [_broadcast(builder, context.cast(builder, part, kind, item), count) for part in parts]

        return cgutils.make_anonymous_struct(builder, emit(builder, *map(vectors, signature.args, values)))

    return lower


def _add(builder: Any, a: Any, b: Any) -> Any:
    return [
        *(builder.fadd(x, y, flags=_FLAGS) for x, y in zip(a, b, strict=False)),
        *a[len(b) :],
        *b[len(a) :],
    ]


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return _add(builder, a, [builder.fneg(part) for part in b])


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    terms = [builder.fmul(x, y, flags=_FLAGS) for x in a for y in b]
    if len(terms) <= 2:
        return terms
    return _add(builder, terms[:2], [builder.fneg(terms[3]), terms[2]])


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
    picks = ir.VectorType(ir.IntType(32), MOST_LANES)(list(range(first, 2 * MOST_LANES, 2)))
    return _lowering(
        lambda builder, a, b: [builder.shuffle_vector(x, y, picks) for x, y in zip(a, b, strict=True)]
    )


@_primitive(_kind, _lowering(lambda builder, number: number))
def everywhere(number: complex) -> Any:
    return np.full(LANES, number)


@_primitive(lambda z: _Type(1, z.item), _lowering(lambda builder, z: z[:1]))
def real_part(z: Pairs) -> Lanes:
    return z.real


@_primitive(lambda z: _Type(1, z.item), _lowering(lambda builder, z: z[1:]))
def imaginary_part(z: Pairs) -> Lanes:
    return z.imag


@_primitive(_kind, _lowering(lambda builder, z: [z[0], builder.fneg(z[1])]))
def conjugate(z: Pairs) -> Pairs:
    return z.conj()


@_primitive(_kind, _lowering(lambda builder, z: [builder.fneg(z[1]), z[0]]))
def times_j(z: Pairs) -> Pairs:
    return 1j * z


@_primitive(_kind, _shuffle(0))
def evens(a: SinglePairs, b: SinglePairs) -> SinglePairs:
    """Lanes 0, 2, 4 and 6 of `a`, and then of `b`."""
    return np.concatenate([a[::2], b[::2]])


@_primitive(_kind, _shuffle(1))
def odds(a: SinglePairs, b: SinglePairs) -> SinglePairs:
    return np.concatenate([a[1::2], b[1::2]])


@_primitive(
    _kind,
    _lowering(lambda builder, a, b: [builder.select(builder.fcmp_ordered("<", b[0], a[0]), b[0], a[0])]),
)
def lesser(a: Lanes, b: Lanes) -> Lanes:
    return np.where(b < a, b, a)


def _intrinsic(builder: Any, name: str, returns: Any, *given: Any, **options: Any) -> Any:
    kind = ir.FunctionType(returns, [each.type for each in given])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), given, **options
    )


def _lower_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    name, item = f"vector.reduce.fadd.{kind.llvm_name}", kind.vector.element
    parts = cgutils.unpack_tuple(builder, values[0], kind.parts)
    sums = [_intrinsic(builder, name, item, item(-0.0), part, fastmath=["reassoc"]) for part in parts]
    return cgutils.make_anonymous_struct(builder, sums) if kind.parts == 2 else sums[0]


@_primitive(lambda z: types.complex128 if z.parts == 2 else z.item, _lower_total)
def total(z: Pairs) -> Any:
    return z.sum()


def _lower_access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A load, or a store if lanes are given. Some CPUs are slow to mask, so only a part is masked."""
    storing = signature.return_type == types.none
    kind = signature.args[-1] if storing else signature.return_type
    start, count = values[kind.parts : kind.parts + 2]
    is_whole = builder.icmp_signed(">=", count, count.type(kind.count))
    addresses = []
    for array_type, value in zip(signature.args[: kind.parts], values, strict=False):
        array = context.make_array(array_type)(context, builder, value)
        if context.enable_boundscheck:
            stop = builder.add(start, builder.select(is_whole, count.type(kind.count), count))
            for index in (start, builder.sub(stop, count.type(1))):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        addresses.append(builder.bitcast(builder.gep(array.data, [start]), kind.vector.as_pointer()))
    places, size = ir.VectorType(count.type, kind.count)(list(range(kind.count))), kind.item.bitwidth // 8
    results = [cgutils.alloca_once(builder, kind.vector) for _ in addresses]
    with builder.if_else(is_whole, likely=True) as branches:
        for masked, branch in enumerate(branches):
            with branch:
                for part, (address, result) in enumerate(zip(addresses, results, strict=True)):
                    vector = builder.extract_value(values[-1], part) if storing else kind.vector(None)
                    if masked:
                        name = f"masked.{'store' if storing else 'load'}.{kind.llvm_name}.p0"
                        mask = builder.icmp_signed("<", places, _broadcast(builder, count, kind.count))
                        where = address, ir.IntType(32)(size), mask
                        if storing:
                            _intrinsic(builder, name, ir.VoidType(), vector, *where)
                        else:
                            builder.store(_intrinsic(builder, name, kind.vector, *where, vector), result)
                    elif storing:
                        builder.store(vector, address, align=size)
                    else:
                        builder.store(builder.load(address, align=size), result)
    if storing:
        return context.get_dummy_value()
    return cgutils.make_anonymous_struct(builder, [builder.load(result) for result in results])


@_primitive(lambda values, start, count: _Type(1, values.dtype), _lower_access)
def load(values: np.ndarray, start: int, count: int) -> Lanes:
    """The items from `start` on. If `count` is under the number of lanes, only so many, and then zeros."""
    lanes = np.zeros(LANES if values.dtype == np.float64 else MOST_LANES)
    lanes[:count] = values[start : start + min(count, len(lanes))]
    return lanes


@_primitive(lambda values, start, count, lanes: types.none, _lower_access)
def store(values: np.ndarray, start: int, count: int, lanes: Lanes) -> None:
    values[start : start + min(count, len(lanes))] = lanes[:count]


@_primitive(lambda re, im, start, count: _Type(2, re.dtype), _lower_access)
def load_pairs(re: np.ndarray, im: np.ndarray, start: int, count: int) -> Pairs:
    return load(re, start, count) + 1j * load(im, start, count)


@_primitive(lambda re, im, start, count, z: types.none, _lower_access)
def store_pairs(re: np.ndarray, im: np.ndarray, start: int, count: int, z: Pairs) -> None:
    store(re, start, count, z.real)
    store(im, start, count, z.imag)
