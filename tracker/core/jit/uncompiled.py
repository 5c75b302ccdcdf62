"""Runs kernels as plain Python, under `NUMBA_DISABLE_JIT=1`, for a debugger or a coverage tool.

Python differs from compiled code in two ways that kernels rely on. Its rows have no attributes, and its
arithmetic raises where NumPy's error model gives NaN or infinity.
"""

import ast
import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import numba
import numpy as np

ACTIVE = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]


class Row(np.void):  # type: ignore[misc]
    """A row whose fields are attributes. Unlike in `np.record`, a field such as `flags` hides NumPy's own."""

    def __getattribute__(self, name: str) -> Any:
        own = super().__getattribute__
        return self[name] if name in own("dtype").fields else own(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


@functools.cache
def _of_rows(dtype: np.dtype) -> np.dtype:
    if dtype.subdtype:
        return np.dtype((_of_rows(dtype.base), dtype.shape))
    if not dtype.fields:
        return dtype
    layout: Any = {
        "names": dtype.names,
        "formats": [_of_rows(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
    }
    return np.dtype((Row, np.dtype(layout, align=dtype.isalignedstruct)))


def with_rows(value: Any) -> Any:
    """A view of a structured array whose items are `Row`s. Anything else is returned as it is."""
    return value.view(_of_rows(value.dtype)) if isinstance(value, np.ndarray) and value.dtype.names else value


def copy_row(target: Row, source: Row) -> None:
    for name in target.dtype.names or ():
        target[name] = source[name]


def clear_row(row: Row) -> None:
    copy_row(row, np.zeros(1, row.dtype)[0])


_RAISING = "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos sinh cosh acosh atanh fmod"
_STAND_INS = {
    "math": SimpleNamespace(
        **vars(math) | {name: getattr(np, name) for name in _RAISING.split()} | {"pow": np.float_power}
    ),
    "one": np.int64(1),
}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)


def _stand_in(name: str) -> ast.expr:
    return ast.Name(f"_uncompiled_{name}", ast.Load())


class _AsCompiled(ast.NodeTransformer):
    """Multiplies each right operand by NumPy's 1, so that NumPy does the operation, in 64 bits."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._widen(node, "right")

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        return self._widen(node, "value")

    def _widen(self, node: ast.BinOp | ast.AugAssign, operand: str) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, _ARITHMETIC):
            setattr(node, operand, ast.BinOp(_stand_in("one"), ast.Mult(), getattr(node, operand)))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id == "math":
            node.value = _stand_in(node.value.id)
        return self.generic_visit(node)


@functools.cache
def _rewritten(path: str) -> dict[tuple[str, int], CodeType]:
    """The code of a file's functions, by name and first line. Lines keep their numbers."""

    def within(code: CodeType) -> Iterator[CodeType]:
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield inner
                yield from within(inner)

    tree = ast.fix_missing_locations(_AsCompiled().visit(ast.parse(Path(path).read_bytes())))
    return {(code.co_name, code.co_firstlineno): code for code in within(compile(tree, path, "exec"))}


def kernel(function: Any) -> Any:
    """Give a function the arithmetic that it would have if compiled."""
    code = function.__code__
    function.__code__ = _rewritten(code.co_filename)[code.co_name, code.co_firstlineno]
    function.__globals__.update({f"_uncompiled_{name}": value for name, value in _STAND_INS.items()})
    return function


def entry(function: Callable[..., Any]) -> Any:
    """The same for a function that Python calls with plain arrays."""
    kernel(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            result = function(*map(with_rows, arguments))
        return result.item() if isinstance(result, np.generic) else result

    return call
