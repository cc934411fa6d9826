"""SIMD vectors for kernels: a node's K numbers at once. Numba alone leaves such loops scalar.

A kernel takes `like`, a tuple as long as the vectors are wide, and is compiled once for each width.
The width is 2, 4 or a multiple of 8. The rows of an array are counted in vectors of that width.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_INT = ir.IntType(32)
Operation = Callable[..., Any]


def width_for(count: int) -> int:
    """The narrowest vector that holds so many numbers."""
    return max(2, 1 << (count - 1).bit_length()) if count <= 8 else -(-count // 8) * 8


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _operation(result: Callable[..., Any]) -> Callable[[Operation], Operation]:
    """Make an intrinsic of `emit(context, builder, signature, *values)`, with one to three values.

    `result` gives the type of its answer from the types of its arguments.
    """

    def define(emit: Operation) -> Operation:
        def typed(*given: Any) -> Any:
            return result(*given)(*given), lambda c, b, s, values: emit(c, b, s, *values)

        by_count: list[Operation] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        made: Operation = intrinsic(by_count[result.__code__.co_argcount - 1])
        return made

    return define


def _shaped(like: Any, element: Any) -> Any:
    is_vector = isinstance(like.type, ir.VectorType)
    return ir.VectorType(element, like.type.count) if is_vector else element


def _constant(kind: Any, number: float) -> Any:
    return ir.Constant(kind, [number] * kind.count if isinstance(kind, ir.VectorType) else number)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _maximum(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(places)), places)
    return builder.shuffle_vector(vector, vector, mask)


def _folded(builder: Any, vector: Any, combine: Operation) -> Any:
    """All lanes combined, in every lane."""
    width = vector.type.count
    if width > 8:
        parts = [_shuffled(builder, vector, [*range(at, at + 8)]) for at in range(0, width, 8)]
        vector = parts.pop()
        for part in parts:
            vector = combine(vector, part)
    count = vector.type.count
    for bit in range(count.bit_length() - 1):
        vector = combine(vector, _shuffled(builder, vector, [i ^ 2**bit for i in range(count)]))
    return _shuffled(builder, vector, [lane % count for lane in range(width)])


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """By Estrin's scheme, whose steps can overlap."""
    terms = [_constant(x.type, coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        odd_one = terms[-1:] if len(terms) % 2 else []
        terms = [_call(builder, "fmuladd", high, x, low) for low, high in pairs] + odd_one
        x = builder.fmul(x, x)
    return terms[0]


def _power_of_two(builder: Any, x: Any, bits: int) -> Any:
    """The nearest whole power goes into the exponent bits; the rest is a Taylor series.

    Too small a power gives exponent bits of 0, and so exactly 0.
    """
    bias, fraction, degree = (127, 23, 6) if bits == 32 else (1023, 52, 12)
    x = _maximum(builder, x, _constant(x.type, -float(bias)))
    whole = _call(builder, "rint", x)
    series = [math.log(2) ** power / math.factorial(power) for power in range(degree + 1)]
    rest = _polynomial(builder, builder.fsub(x, whole), series)
    exponent = builder.fptosi(whole, _shaped(x, _INT))
    exponent = builder.sext(exponent, _shaped(x, ir.IntType(bits))) if bits > 32 else exponent
    exponent = builder.add(exponent, _constant(exponent.type, bias))
    power = builder.bitcast(builder.shl(exponent, _constant(exponent.type, fraction)), x.type)
    return builder.fmul(rest, power)


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, width: int) -> Any:
    array = context.make_array(kind)(context, builder, array)
    row = builder.sext(row, ir.IntType(64)) if row.type.width < 64 else row
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.sdiv(array.nitems, row.type(width)))
    start = builder.gep(array.data, [builder.mul(row, row.type(width))])
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(start, vector.as_pointer())


@_operation(lambda array, row, like: Vector(array.dtype, like.count))
def load(context: Any, builder: Any, signature: Any, array: Any, row: Any, like: Any) -> Any:
    """A row of a contiguous array whose last axis is as wide as the vector."""
    width = signature.return_type.width
    return builder.load(_address(context, builder, signature.args[0], array, row, width), align=4)


@_operation(lambda array, row, vector: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, row: Any, vector: Any) -> Any:
    address = _address(context, builder, signature.args[0], array, row, vector.type.count)
    builder.store(vector, address, align=4)
    return context.get_dummy_value()


@_operation(lambda array, row, like: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, row: Any, like: Any) -> Any:
    """Start to fetch a row that is soon to be written."""
    address = _address(context, builder, signature.args[0], array, row, signature.args[2].count)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *map(_INT, (1, 3, 1))])
    return context.get_dummy_value()


@_operation(lambda number, like: Vector(types.float32, like.count))
def broadcast(context: Any, builder: Any, signature: Any, number: Any, like: Any) -> Any:
    """One number in every lane."""
    number = context.cast(builder, number, signature.args[0], types.float32)
    alone = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INT(0))
    return _shuffled(builder, alone, [0] * signature.return_type.width)


@_operation(lambda vector: vector.dtype)
def first(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return builder.extract_element(vector, _INT(0))


@_operation(lambda vector: Vector(types.float64, vector.width))
def to_double(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return builder.fpext(vector, _shaped(vector, ir.DoubleType()))


@_operation(lambda vector: Vector(types.float32, vector.width))
def to_single(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return builder.fptrunc(vector, _shaped(vector, ir.FloatType()))


@_operation(lambda vector, places: vector)
def take(context: Any, builder: Any, signature: Any, vector: Any, places: Any) -> Any:
    """The numbers in these places. Taken from eight lanes at a time, they become permutations."""
    width = places.type.count
    size = min(width, 8) if width <= 32 else width
    within = builder.urem(places, _constant(places.type, size))
    answer = vector
    for at in range(0, width, size):
        part, taken = _shuffled(builder, vector, [*range(at, at + size)]), vector
        for lane in map(_INT, range(width)):
            number = builder.extract_element(part, builder.extract_element(within, lane))
            taken = builder.insert_element(taken, number, lane)
        reached = builder.icmp_signed(">=", places, _constant(places.type, at))
        answer = builder.select(reached, taken, answer) if at else taken
    return answer


@_operation(lambda one, other: one)
def maximum(context: Any, builder: Any, signature: Any, one: Any, other: Any) -> Any:
    return _maximum(builder, one, other)


@_operation(lambda vector: vector)
def reduce_max(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return _folded(builder, vector, lambda one, other: _maximum(builder, one, other))


@_operation(lambda vector: vector)
def reduce_sum(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return _folded(builder, vector, builder.fadd)


@_operation(lambda vector: vector)
def exp2(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return _power_of_two(builder, vector, 32)


@_operation(lambda vector: vector)
def log2(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """The exponent bits, plus a series for the rest, taken between √½ and √2. Of 0 it is -127."""
    whole = _shaped(vector, _INT)
    bits, root_half, one = builder.bitcast(vector, whole), 0x3F3504F3, _constant(vector.type, 1.0)
    exponent = builder.ashr(builder.sub(bits, _constant(whole, root_half)), _constant(whole, 23))
    rest = builder.sub(bits, builder.shl(exponent, _constant(whole, 23)))
    rest = builder.bitcast(rest, vector.type)
    ratio = builder.fdiv(builder.fsub(rest, one), builder.fadd(rest, one))
    series = [2 / math.log(2) / odd for odd in (1, 3, 5, 7)]
    even = _polynomial(builder, builder.fmul(ratio, ratio), series)
    return _call(builder, "fmuladd", even, ratio, builder.sitofp(exponent, vector.type))


@_operation(lambda log: types.float64)
def exp(context: Any, builder: Any, signature: Any, log: Any) -> Any:
    """Of one number. Unlike a call of the C library, it lets the loop around it vectorise."""
    return _power_of_two(builder, builder.fmul(log, log.type(1 / math.log(2))), 64)


def _teach(function: Operation, instruction: str) -> None:
    apply = _operation(lambda one, other: one)(
        lambda context, builder, signature, one, other: getattr(builder, instruction)(one, other)
    )
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul"}.items():
    _teach(getattr(operator, _name), _instruction)
    _teach(getattr(operator, f"i{_name}"), _instruction)
_teach(operator.truediv, "fdiv")
