"""How kernels are compiled. Importing this costs numba's start-up, so small jobs avoid it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from coterie.numerics.kernel_cache import cache_for

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast math but the assumption that nothing is NaN or infinite, which logs of zero break.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the interpreter lock while running."""
    compiled = njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    compiled._cache = cache_for(function)
    return cast("Function", compiled)
