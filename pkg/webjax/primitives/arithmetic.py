"""Arithmetic, rounding and the parts of complex numbers."""

import enum
import operator
from collections.abc import Callable
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.tangents import is_undefined_primal
from webjax.primitives.elementwise import (
    ANY,
    FLOATING,
    NUMBER,
    REAL,
    adopt_scalars,
    binary,
    elementwise,
    unary,
    uniform_type,
)
from webjax.primitives.helpers import filled, sum_to

# Rules mention these before they are defined.
mul: Callable[[ArrayLike, ArrayLike], Array]
div: Callable[[ArrayLike, ArrayLike], Array]
complex: Callable[[ArrayLike, ArrayLike], Array]


def _same(g: Array, *_: Any) -> Array:
    return g


def _transpose_each(*rules: Any) -> Any:
    """A binary transpose from one `rule(cotangent, other_operand)` for each operand."""

    def transpose(cotangent: Array, *args: Any) -> list[Array | None]:
        return [
            sum_to(rule(cotangent, other), x.aval) if is_undefined_primal(x) else None
            for rule, x, other in zip(rules, args, args[::-1], strict=True)
        ]

    return transpose


neg_p, neg = unary("neg", NUMBER)
neg_p.def_linear(lambda cotangent, x: [neg(cotangent)])

add_p, add = binary("add", NUMBER, (_same, _same))
add_p.def_transpose(_transpose_each(_same, _same))

sub_p, sub = binary("sub", NUMBER, (_same, lambda g, *_: neg(g)))
sub_p.def_transpose(_transpose_each(_same, lambda cotangent, _: neg(cotangent)))

mul_p, mul = binary("mul", NUMBER, (lambda g, z, x, y: mul(g, y), lambda g, z, x, y: mul(x, g)))
mul_p.def_transpose(_transpose_each(mul, lambda cotangent, x: mul(x, cotangent)))

div_p, div = binary("div", NUMBER, (lambda g, z, x, y: div(g, y), lambda g, z, x, y: mul(g, neg(div(z, y)))))
div_p.def_transpose(_transpose_each(div, None))

rem_p, rem = binary("rem", REAL, (_same, lambda g, z, x, y: mul(g, neg(truncate(div(x, y))))))


def _share(x: Array, other: Array, result: Array) -> Array:
    """How much of the derivative of max or min goes to `x`. A tie splits it."""
    one, half, zero = (ops.scalar_like(result, value) for value in (1, 0.5, 0))
    return ops.where(ops.eq(x, result), ops.where(ops.eq(other, result), half, one), zero)


_EXTREMUM = (lambda g, z, x, y: mul(g, _share(x, y, z)), lambda g, z, x, y: mul(g, _share(y, x, z)))
max_p, max = binary("max", ANY, _EXTREMUM)
min_p, min = binary("min", ANY, _EXTREMUM)

floor_p, floor = unary("floor", FLOATING)
ceil_p, ceil = unary("ceil", FLOATING)
round_even_p, round_even = unary("round_even", FLOATING)
square_p, square = unary("square", NUMBER, lambda x, y: mul(2, x), lowering=lambda x: mul(x, x))


def truncate(x: ArrayLike) -> Array:
    return ops.where(ops.lt(x, 0), ceil(x), floor(x))


class RoundingMethod(enum.IntEnum):
    """Where `round` sends a value halfway between two integers."""

    AWAY_FROM_ZERO = 0
    TO_NEAREST_EVEN = 1


def _round_away(x: Array) -> Array:
    whole = truncate(x)
    return ops.where(ops.ge(abs(sub(x, whole)), 0.5), add(whole, sign(x)), whole)


round_p, _ = unary("round", FLOATING, lowering=_round_away)


def round(x: ArrayLike, rounding_method: RoundingMethod = RoundingMethod.AWAY_FROM_ZERO) -> Array:
    """Rounds to the nearest integer."""
    return round_even(x) if RoundingMethod(rounding_method) is RoundingMethod.TO_NEAREST_EVEN else round_p.bind(x)


def _sign_lowering(x: Array) -> Array:
    if x.aval.kind == "c":
        size = abs(x)
        size = ops.where(ops.eq(size, 0), 1, size)
        return complex(div(real(x), size), div(imag(x), size))
    positive = ops.where(ops.gt(x, 0), 1, x)
    return positive if x.aval.kind == "u" else ops.where(ops.lt(x, 0), -1, positive)


sign_p, sign = unary("sign", NUMBER, lowering=_sign_lowering)
abs_p, abs = unary("abs", "ifc", result=dtypes.to_real)


def _abs_jvp(g: Array, size: Array, x: Array) -> Array:
    if get_aval(x).kind == "c":
        return div(real(mul(conj(x), g)), ops.where(ops.eq(size, 0), 1, ops.cast(size, size.dtype)))
    return ops.where(ops.ge(x, 0), g, neg(g))


abs_p.def_partials(_abs_jvp)

integer_pow_p = elementwise("integer_pow", uniform_type("integer_pow", NUMBER))
integer_pow_p.def_partials(lambda g, z, x, *, y: mul(g, mul(y, integer_pow(x, y - 1))))


def integer_pow(x: ArrayLike, y: int) -> Array:
    """`x ** y` for a Python int `y`, by repeated squaring."""
    y, aval = operator.index(y), get_aval(x)
    if y < 0 and aval.kind in "iu":
        raise TypeError(f"integer_pow: integers cannot be raised to the negative power {y}. Convert them to floats.")
    return filled(aval, 1) if y == 0 else x if y == 1 and isinstance(x, Array) else integer_pow_p.bind(x, y=y)


@integer_pow_p.def_lowering
def _integer_pow_lowering(x: Array, *, y: int) -> Array:
    result = x
    for bit in bin(y).removeprefix("-")[3:]:
        result = mul(result, result)
        if bit == "1":
            result = mul(result, x)
    return div(1, result) if y < 0 else result


def reciprocal(x: ArrayLike) -> Array:
    """`1 / x`."""
    return integer_pow(x, -1)


clamp_p = elementwise("clamp", uniform_type("clamp", "biuf"))
clamp_p.def_lowering(lambda low, x, high: min(max(x, low), high))
clamp_p.def_partials(
    lambda g, z, low, x, high: ops.where(ops.bitwise_and(ops.gt(low, x), ops.lt(low, high)), g, 0),
    lambda g, z, low, x, high: ops.where(ops.bitwise_and(ops.gt(x, low), ops.lt(x, high)), g, 0),
    lambda g, z, low, x, high: ops.where(ops.lt(high, x), g, 0),
)


def clamp(min: ArrayLike, x: ArrayLike, max: ArrayLike) -> Array:
    """Limits `x` to the range from `min` to `max`."""
    return clamp_p.bind(*adopt_scalars(min, x, max))


# A cotangent of a complex value is the conjugate of its gradient, which is where the signs below come from.
real_p, real = unary("real", "c", result=dtypes.to_real)
real_p.def_linear(lambda cotangent, x: [complex(cotangent, 0)])

imag_p, imag = unary("imag", "c", result=dtypes.to_real)
imag_p.def_linear(lambda cotangent, x: [complex(0, neg(cotangent))])

complex_p, complex = binary("complex", FLOATING, result=dtypes.to_complex)
complex_p.def_linear(_transpose_each(lambda cotangent, _: real(cotangent), lambda cotangent, _: neg(imag(cotangent))))

conj_p, _ = unary("conj", "c", lowering=lambda z: complex(real(z), neg(imag(z))))
conj_p.def_linear(lambda cotangent, z: [conj(cotangent)])


def conj(x: ArrayLike) -> Array:
    """The complex conjugate."""
    return conj_p.bind(x) if get_aval(x).kind == "c" else complex(x, 0)
