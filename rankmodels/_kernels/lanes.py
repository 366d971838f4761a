"""Eight doubles as one SIMD value, and bit counting, for use inside kernels.

numba does not vectorise short fixed loops, and the subset recursions are nothing else.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._types import Array

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
# Adding it rounds a double to a whole number.
_SHIFT = 1.5 * 2**52
_LOG_2 = math.log(2)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, args[1], builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [args[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row ``row`` of a C-contiguous (n, LANES) array of doubles."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, args), align=8)

    return _lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=8)

    return types.void(array, types.intp, _lanes), build


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(_VECTOR, None)
        for lane in range(LANES):
            vector = builder.insert_element(vector, args[0], ir.IntType(32)(lane))
        return vector

    return _lanes(types.float64), build


@intrinsic
def choose_less(_: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    """Lane by lane, ``if_less if left < right else otherwise``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return _lanes(_lanes, _lanes, _lanes, _lanes), build


def _across(builder: Any, vector: Any, join: Callable[[Any, Any], Any]) -> Any:
    for width in (4, 2, 1):
        partners = ir.Constant(
            ir.VectorType(ir.IntType(32), LANES), [lane ^ width for lane in range(LANES)]
        )
        vector = join(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, as one number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _across(builder, args[0], builder.fadd)

    return types.float64(_lanes), build


@intrinsic
def lane_max(_: Any, lanes: Any) -> Any:
    """The largest of the lanes, as one number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def join(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<", a, b), b, a)

        return _across(builder, args[0], join)

    return types.float64(_lanes), build


def _constant(kind: Any, number: float) -> Any:
    return ir.Constant(kind, [number] * LANES)


@intrinsic
def _times_power_of_two(_: Any, number: Any, shifted: Any) -> Any:
    """``number · 2^n``, where ``shifted`` is n + `_SHIFT`, and so holds n in its last bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        digits, exponent = (builder.bitcast(each, _BITS) for each in args)
        return builder.bitcast(
            builder.add(digits, builder.shl(exponent, _constant(_BITS, 52))), _VECTOR
        )

    return _lanes(_lanes, _lanes), build


@intrinsic
def _shifted_exponent(_: Any, number: Any) -> Any:
    """A positive number's binary exponent, plus `_SHIFT`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], _BITS), _constant(_BITS, 52))
        zero = int(np.float64(_SHIFT - 1023).view(np.int64))
        return builder.bitcast(builder.add(biased, _constant(_BITS, zero)), _VECTOR)

    return _lanes(_lanes), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The index of the lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """The number of set bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), build


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return _lanes(_lanes, _lanes), build

    @overload(python_operator)
    def _(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # Unannotated because numba requires the same signature as the lambda's.
        if left == _lanes and right == _lanes:
            return lambda left, right: apply(left, right)
        return None


for _operator in (operator.add, operator.iadd):
    _define(_operator, "fadd")
for _operator in (operator.mul, operator.imul):
    _define(_operator, "fmul")
_define(operator.sub, "fsub")
_define(operator.truediv, "fdiv")


@inlined
def larger(a: Any, b: Any) -> Any:
    return choose_less(a, b, b, a)


@inlined
def smaller(a: Any, b: Any) -> Any:
    return choose_less(a, b, a, b)


@inlined
def add_to(array: Array, row: int, value: Any) -> None:
    store(array, row, load(array, row) + value)


@kernel
def quick_exp(x: Any) -> Any:
    """To nine digits, from e^-690 up. numba's own exp takes one lane at a time."""
    x = larger(x, splat(-690.0))
    shifted = x * splat(1 / _LOG_2) + splat(_SHIFT)
    rest = x - (shifted - splat(_SHIFT)) * splat(_LOG_2)
    square, even, odd = rest * rest, splat(1 / 40320), splat(1 / 5040)
    even = (even * square + splat(1 / 720)) * square + splat(1 / 24)
    odd = (odd * square + splat(1 / 120)) * square + splat(1 / 6)
    series = splat(1.0) + rest + square * (splat(0.5) + rest * odd + square * even)
    return _times_power_of_two(series, shifted)


@kernel
def quick_log(x: Any) -> Any:
    """To ten digits, for positive numbers."""
    exponent = _shifted_exponent(x * splat(2**0.5)) - splat(_SHIFT)
    near_one = _times_power_of_two(x, splat(_SHIFT) - exponent)
    odd = (near_one - splat(1.0)) / (near_one + splat(1.0))
    square = odd * odd
    series = (splat(2 / 11) * square + splat(2 / 9)) * square + splat(2 / 7)
    series = (series * square + splat(2 / 5)) * square + splat(2 / 3)
    return exponent * splat(_LOG_2) + odd * (series * square + splat(2.0))


@inlined
def split_power(x: Any) -> tuple[Any, Any]:
    """A positive number as digits from 1 to 2, and the power of 2 that they are to be scaled by."""
    exponent = _shifted_exponent(x) - splat(_SHIFT)
    return _times_power_of_two(x, splat(_SHIFT) - exponent), exponent


@inlined
def scaled_down(digits: Any, exponent: Any) -> Any:
    """``digits · 2^exponent`` for whole exponents up to 0; below -200 it is too small to matter."""
    return _times_power_of_two(digits, larger(exponent, splat(-200.0)) + splat(_SHIFT))


@kernel
def as_lanes(memory: Array, n: int) -> Array:
    """n rows of lanes that do not straddle cache lines, in memory with one row to spare."""
    start = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[start : start + n * LANES].reshape((n, LANES))


@kernel
def lane_array(n: int) -> Array:
    """An uninitialised (n, LANES) array."""
    return as_lanes(np.empty((n + 1) * LANES), n)


@kernel
def load_jobs(relative: Array, right: Array, wrong: Array, first: int, jobs: Array) -> None:
    """Put a (row, p) job in each lane, from job ``first`` on: the row's ranks, then p and 1 - p."""
    n, k = relative.shape
    row, level = first // len(right), first % len(right)
    for lane in range(LANES):
        for i in range(k):
            jobs[i, lane] = relative[min(row, n - 1), i]
        jobs[k, lane], jobs[k + 1, lane] = right[level], wrong[level]
        level += 1
        if level == len(right):
            row, level = row + 1, 0
