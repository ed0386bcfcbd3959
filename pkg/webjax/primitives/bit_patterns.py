"""Primitives that are computed on the bits of their operands. The package does not import them until `lax` asks."""

import math
import operator

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.primitives.elementwise import FLOATING, INTEGER, adopt_scalars, elementwise, uniform_type

nextafter_p = elementwise("nextafter", uniform_type("nextafter", FLOATING))


def nextafter(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The float next to `x1` on the side of `x2`."""
    return nextafter_p.bind(*adopt_scalars(x1, x2))


@nextafter_p.def_lowering
def _nextafter_lowering(x: Array, target: Array) -> Array:
    # Floats are compared as integers, since a device may take subnormals for zero.
    signed, sign_bit = dtypes.signed_of(x.dtype), -(1 << (8 * x.itemsize - 1))
    bits, target_bits = (ops.bitcast_convert_type(value, signed) for value in (x, target))
    rank, target_rank = (ops.where(ops.lt(b, 0), ops.sub(sign_bit, b), b) for b in (bits, target_bits))
    outwards = ops.ne(ops.lt(rank, target_rank), ops.lt(bits, 0))
    from_zero = ops.bitwise_or(ops.bitwise_and(target_bits, sign_bit), 1)
    moved = ops.where(ops.eq(rank, 0), from_zero, ops.where(outwards, ops.add(bits, 1), ops.sub(bits, 1)))
    result = ops.bitcast_convert_type(ops.where(ops.eq(rank, target_rank), target_bits, moved), x.dtype)
    return ops.where(ops.is_nan(x), x, ops.where(ops.is_nan(target), target, result))


reduce_precision_p = elementwise("reduce_precision", uniform_type("reduce_precision", FLOATING))
reduce_precision_p.def_linear(lambda cotangent, x, **widths: [reduce_precision_p.bind(cotangent, **widths)])


def reduce_precision(operand: ArrayLike, exponent_bits: int, mantissa_bits: int) -> Array:
    """Rounds to a narrower float format that has no subnormals, and keeps the dtype."""
    exponent_bits, mantissa_bits = operator.index(exponent_bits), operator.index(mantissa_bits)
    if exponent_bits < 1 or mantissa_bits < 0:
        raise ValueError(
            "reduce_precision: exponent_bits must be positive and mantissa_bits not negative, "
            f"got {exponent_bits} and {mantissa_bits}."
        )
    return reduce_precision_p.bind(operand, exponent_bits=exponent_bits, mantissa_bits=mantissa_bits)


@reduce_precision_p.def_lowering
def _reduce_precision_lowering(x: Array, *, exponent_bits: int, mantissa_bits: int) -> Array:
    info, sign_bit = dtypes.finfo(x.dtype), 1 << (8 * x.itemsize - 1)
    own_mantissa, own_exponent = int(info.nmant), int(info.nexp)
    bits = ops.bitcast_convert_type(x, dtypes.unsigned_of(x.dtype))
    size, dropped = ops.bitwise_and(bits, sign_bit - 1), own_mantissa - mantissa_bits
    if dropped > 0:
        # Just under a half, and one more where the last bit kept is odd, sends ties to even.
        nudge = ops.add(ops.bitwise_and(ops.shift_right_logical(size, dropped), 1), (1 << (dropped - 1)) - 1)
        size = ops.bitwise_and(ops.add(size, nudge), sign_bit - (1 << dropped))
    if exponent_bits < own_exponent:
        bias, reach = (1 << (own_exponent - 1)) - 1, (1 << (exponent_bits - 1)) - 1
        exponent = ops.shift_right_logical(size, own_mantissa)
        size = ops.where(ops.le(exponent, bias - reach), 0, size)
        size = ops.where(ops.gt(exponent, bias + reach), sign_bit - (1 << own_mantissa), size)
    result = ops.bitcast_convert_type(ops.bitwise_or(size, ops.bitwise_and(bits, sign_bit)), x.dtype)
    # A format with no mantissa cannot tell NaN from infinity.
    return ops.where(ops.is_nan(x), x if mantissa_bits else math.inf, result)


mulhi_p = elementwise("mulhi", uniform_type("mulhi", INTEGER))


def mulhi(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The upper half of the bits of the exact product of two integers."""
    return mulhi_p.bind(*adopt_scalars(x, y))


@mulhi_p.def_lowering
def _mulhi_lowering(x: Array, y: Array) -> Array:
    """Long multiplication with digits of half a word."""
    half = 4 * x.itemsize

    def digits(word: Array) -> tuple[Array, Array]:
        return ops.shift_right_logical(word, half), ops.bitwise_and(word, (1 << half) - 1)

    (a, b), (c, d) = digits(x), digits(y)
    carry, middle = digits(ops.add(ops.mul(a, d), digits(ops.mul(b, d))[0]))
    high = ops.add(ops.add(ops.mul(a, c), carry), digits(ops.add(ops.mul(b, c), middle))[0])
    if x.aval.kind == "u":
        return high
    # Read as unsigned, a negative factor is too large by one word, which adds the other factor to the upper half.
    return ops.sub(high, ops.add(ops.where(ops.lt(x, 0), y, 0), ops.where(ops.lt(y, 0), x, 0)))
