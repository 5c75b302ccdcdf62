"""Numba's compiler, rearranged for one large program: kernels are only lowered, and an entry links them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import codegen, compiler, typed_passes, types, untyped_passes

from tracker.core.jit import progress
from tracker.core.jit.lowering import KernelLowering

_MERGED_AT_ONCE = 20
"""Each link goes over all that was linked before it, so hundreds in a row would take seconds."""


class LinkOnly(codegen.JITCodeLibrary):
    """Code that is only ever linked into an entry, which also links in all that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._linking_libraries = list(dict.fromkeys(self._linking_libraries))
        self._finalized = True


class _Program(codegen.JITCodeLibrary):
    def finalize(self) -> None:
        progress.tell(1.0)
        self._own_functions = {function.name for function in self.get_defined_functions()}
        libraries = list(dict.fromkeys(self._linking_libraries))
        kernels = [library for library in libraries if isinstance(library, LinkOnly)]
        others = [library for library in libraries if not isinstance(library, LinkOnly)]
        while len(kernels) > 1:
            starts = range(0, len(kernels), _MERGED_AT_ONCE)
            kernels = [self._merged(kernels[start : start + _MERGED_AT_ONCE]) for start in starts]
        self._linking_libraries = kernels + others  # callers before their callees
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Private functions shed Numba's calling convention: results in memory, and error codes."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._own_functions:
                function.linkage = "internal"
        super()._optimize_final_module()

    def _merged(self, kernels: list[LinkOnly]) -> LinkOnly:
        merged = LinkOnly(self._codegen, self.name)
        merged._final_module.data_layout = self._codegen._data_layout
        for library in kernels:
            merged._final_module.link_in(library._final_module, preserve=True)
        return merged


class KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        """Kernels hold no closures to look for, and no references to delete. Both would take seconds."""
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (KernelLowering if kind is typed_passes.NativeLowering else kind, text)
            for kind, text in pipeline.passes
            if kind not in (untyped_passes.InlineClosureLikes, typed_passes.IRLegalization)
        ]
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Program(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        progress.tell(0.0)
        try:
            with _calls_remembered(), _collector_off():
                return super().compile_extra(function)
        finally:
            progress.tell(None)


@contextmanager
def _calls_remembered() -> Iterator[None]:
    """Numba tries every template of an operator at each use of it. Compiling holds Numba's global lock."""
    kind: Any = types.functions.BaseFunction
    resolve, known = kind.get_call_type, dict[Any, Any]()

    def remembered(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            return resolve(function, context, arguments, keywords)
        if (key := (function, *arguments)) not in known:
            signature = resolve(function, context, arguments, keywords)
            known[key] = signature, function._impl_keys[signature.args]
        signature = known[key][0]
        function._impl_keys[signature.args] = known[key][1]
        return signature

    kind.get_call_type = remembered
    try:
        yield
    finally:
        kind.get_call_type = resolve


@contextmanager
def _collector_off() -> Iterator[None]:
    """It would spend seconds going over the compiler's objects."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
