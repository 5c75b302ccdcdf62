"""Lowers a kernel as Numba does, less the generality that the core would pay for and never use."""

import functools
import operator
from typing import Any

from numba.core import analysis, cgutils, compiler_machinery, lowering, typed_passes, types
from numba.np import arrayobj

_SCALED = {operator.mul: "fmul", operator.truediv: "fdiv"}
_REAL = (types.Float, types.Integer)


def _counts_from_start(index: types.Type) -> bool:
    """Only a constant may count from the end, so that no index need be tested for it."""
    return isinstance(index, types.Integer) and getattr(index, "literal_value", 0) >= 0


class _Lower(lowering.Lower):
    def lower_function_body(self) -> Any:
        """Keep the optimiser from unrolling loops of unknown length. Most are short."""
        entry_tail = super().lower_function_body()
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        loop = self.module.add_metadata(["loop", hint])
        loop.operands = (loop, *loop.operands[1:])  # a loop's node must begin with itself
        heads = {self.blkmap[label] for label in analysis.compute_cfg_from_blocks(self.blocks).loops()}
        for block in self.function.blocks:
            if block.terminator and any(target in heads for target in block.terminator.operands):
                block.terminator.set_metadata("llvm.loop", loop)
        return entry_tail

    def _item(self, array: Any, index: Any) -> Any:
        """The address of one item of a contiguous array, or None for any other indexing."""
        builder, context, kind, given = (
            self.builder,
            self.context,
            self.typeof(array.name),
            self.typeof(index.name),
        )
        is_tuple = isinstance(given, types.Tuple | types.UniTuple)
        kinds = list(given) if is_tuple else [given]
        is_contiguous = isinstance(kind, types.Array) and kind.layout == "C"
        if not (is_contiguous and kind.ndim == len(kinds) and all(map(_counts_from_start, kinds))):
            return None
        part = functools.partial(context.data_model_manager[kind].get, builder, self.loadvar(array.name))
        places = self.loadvar(index.name)
        for axis, place in enumerate(cgutils.unpack_tuple(builder, places) if is_tuple else [places]):
            place = context.cast(builder, place, kinds[axis], types.intp)
            if axis or context.enable_boundscheck:
                length = builder.extract_value(part("shape"), axis)
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, place, length, axis)
            if axis == 0:
                offset = place
            else:
                offset = builder.add(builder.mul(offset, length, flags=["nsw"]), place, flags=["nsw"])
        return builder.gep(part("data"), [offset], inbounds=True)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (address := self._item(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        kind = self.typeof(value.name)
        item = arrayobj.load_item(self.context, self.builder, kind, address)
        return self.context.cast(self.builder, item, kind.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if (address := self._item(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        kind = self.typeof(target_var.name)
        item = self._cast_var(value_var, kind.dtype)
        return arrayobj.store_item(self.context, self.builder, kind, item, address)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        """Step a range without a branch, which would hide the loop's plain form from the optimiser."""
        if expr.op != "iternext" or self.typeof(expr.value.name) != types.range_iter64_type:
            return super().lower_expr(resty, expr)
        builder, result = self.builder, self.context.make_helper(self.builder, resty)
        steps = self.context.make_helper(builder, types.range_iter64_type, self.loadvar(expr.value.name))
        value, left = builder.load(steps.iter), builder.load(steps.count)
        builder.store(builder.add(value, steps.step, flags=["nsw"]), steps.iter)
        builder.store(builder.sub(left, left.type(1), flags=["nsw"]), steps.count)
        result.first, result.second = value, builder.icmp_signed(">", left, left.type(0))
        return result._getvalue()

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Scale a complex number by a real one, which Numba would make complex first."""
        number, scale = (expr.lhs, expr.rhs)
        if op is operator.mul and self.typeof(scale.name) == types.complex128:
            number, scale = scale, number
        is_complex = self.typeof(number.name) == types.complex128
        if not (op in _SCALED and is_complex and isinstance(self.typeof(scale.name), _REAL)):
            return super().lower_binop(resty, expr, op)
        z, x = self.loadvar(number.name), self._cast_var(scale, types.float64)
        scaled = getattr(self.builder, _SCALED[op])
        parts = [scaled(part, x) for part in cgutils.unpack_tuple(self.builder, z, 2)]
        return cgutils.make_anonymous_struct(self.builder, parts)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class KernelLowering(typed_passes.NativeLowering):
    _name = "kernel_lowering"
    lowering_class = _Lower
