"""One source, two speeds: a loop runs as plain Python when small, and compiled when not.

Starting numba takes longer than solving a small study, so nothing here imports it early.
"""

import math
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# A step is about a microsecond of interpreted work.
STEPS_TO_START_NUMBA = 200_000
_STEPS_TO_LOAD_A_KERNEL = 2_000

_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def helper(function: Function) -> Function:
    """Let compiled loops call this function, which must not allocate."""
    _unregistered.append(function)
    return function


def exp(log: float) -> float:
    """For logs of at most about 0. Compiled, it is a polynomial that loops can vectorise."""
    return math.exp(log)


def sized(loop: Function, steps: float) -> Function:
    """The sooner of the interpreted loop and the compiled one."""
    few = _STEPS_TO_LOAD_A_KERNEL if "numba" in sys.modules else STEPS_TO_START_NUMBA
    return loop if steps <= few else compiled(loop)


def compiled(loop: Function) -> Function:
    with _lock:
        from numba.extending import register_jitable

        while _unregistered:
            register_jitable(_nrt=False, forceinline=True)(_unregistered.pop())
        return cast("Function", _kernel(loop))


@cache
def _kernel(loop: Callable[..., Any]) -> Callable[..., Any]:
    from coterie.numerics.jit import kernel

    _compile_exp_as_a_polynomial()
    return kernel(loop)


@cache
def _compile_exp_as_a_polynomial() -> None:
    from numba.extending import overload

    from coterie.numerics import simd

    overload(exp)(lambda log: lambda log: simd.exp(log))
