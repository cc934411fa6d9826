"""How kernels are compiled. Importing this costs numba's start-up, so small jobs avoid it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.compiler import Compiler

from coterie.numerics.kernel_cache import cache_for
from coterie.numerics.linking import DeferredLibrary, deferring

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast math but the assumption that nothing is NaN or infinite, which logs of zero break.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        codegen = self.state.targetctx.codegen()
        if codegen._library_class is DeferredLibrary:
            return super().compile_extra(function)
        # No other kernel has asked for this one, so it is about to run.
        with deferring(codegen):
            code = super().compile_extra(function)
        code.library.make_machine_code()
        return code


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the interpreter lock while running."""
    compiled = njit(
        nogil=True,
        error_model="numpy",
        fastmath=_FAST_MATH,
        no_cfunc_wrapper=True,
        pipeline_class=_Compiler,
    )(function)
    compiled._cache = cache_for(function)
    return cast("Function", compiled)
