"""Lowers a kernel as Numba does, less the generality that the core would pay for and never use."""

import operator
from typing import Any

from numba.core import analysis, cgutils, compiler_machinery, lowering, typed_passes, types

_SCALED = {operator.mul: "fmul", operator.truediv: "fdiv"}
_REAL = (types.Float, types.Integer)


def _from_start(index: Any, given: Any) -> types.Type:
    """An index's type, unsigned so that it is not tested for counting from the end. Only a constant may."""
    if isinstance(index, types.Tuple | types.UniTuple) and isinstance(given, types.Tuple | types.UniTuple):
        return types.BaseTuple.from_types(list(map(_from_start, index, given)))
    from_end = isinstance(given, types.IntegerLiteral) and given.literal_value < 0
    return types.uintp if isinstance(index, types.Integer) and not from_end else index


class _Lower(lowering.Lower):
    def lower_function_body(self) -> Any:
        """Keep the optimiser from unrolling loops of unknown length. Most are short."""
        entry_tail = super().lower_function_body()
        loop = self.module.add_metadata(
            ["loop", self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])]
        )
        loop.operands = (loop, *loop.operands[1:])  # a loop's node must begin with itself
        heads = {self.blkmap[label] for label in analysis.compute_cfg_from_blocks(self.blocks).loops()}
        for block in self.function.blocks:
            if block.terminator and any(target in heads for target in block.terminator.operands):
                block.terminator.set_metadata("llvm.loop", loop)
        return entry_tail

    def _indexed(self, signature: Any, index: Any) -> Any:
        array, place, *value = signature.args
        if not isinstance(array, types.Array):
            return signature
        return signature.replace(args=(array, _from_start(place, self.typeof(index.name)), *value))

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(resty, expr, value, index, self._indexed(signature, index))

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        return super().lower_setitem(target_var, index_var, value_var, self._indexed(signature, index_var))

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
