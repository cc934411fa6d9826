"""Compiled code that only other compiled code calls."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from coterie.numerics.jit import Function, kernel

ZERO = cast("int", np.int64(0))
"""For a plain 0 as an argument, numba would compile the kernel that takes it a second time."""


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, and so can do without counting references.

    On a handful of people, that counting would take longer than the arithmetic.
    """
    compiled = kernel(function)
    cast("Any", compiled).targetoptions.update(_nrt=False)
    return compiled


def inner(function: Function) -> Function:
    """A lean kernel that Python cannot call, which makes it quicker to compile."""
    compiled = lean(function)
    cast("Any", compiled).targetoptions.update(no_cpython_wrapper=True)
    return compiled


def inlined(function: Function) -> Function:
    """An inner kernel that becomes part of its caller's loop, which can then be vectorised."""
    compiled = inner(function)
    cast("Any", compiled).targetoptions.update(forceinline=True)
    return compiled


def address(function: Any, signature: Any) -> int:
    """Where this process holds a kernel's machine code, which is compiled if need be."""
    function.compile(signature)
    code = function.overloads[signature.args]
    return int(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))


def caller(signature: Any) -> Callable[..., float]:
    """Make `call(address, arguments)`, for kernels of one signature.

    A loop that calls by address is compiled once, whichever kernels it is later given. An error
    that such a kernel raises reaches the loop's caller.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        shape = signature.return_type, signature.args
        pointer = context.call_conv.get_function_type(*shape).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        arguments = cgutils.unpack_tuple(builder, values[1])
        status, answer = context.call_conv.call_function(builder, function, *shape, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return answer

    def call(typing: Any, where: Any, arguments: Any) -> Any:
        return signature.return_type(types.int64, types.Tuple(signature.args)), generate

    return cast("Callable[..., float]", intrinsic(call))
