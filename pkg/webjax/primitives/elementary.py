"""Exponential, logarithmic, trigonometric and hyperbolic functions.

Devices implement those without a lowering. The lowerings are identities that avoid cancellation and overflow, so they
serve every precision.
"""

import functools
import math
from collections.abc import Callable

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.primitives.arithmetic import abs, add, div, mul, neg, sign, square, sub
from webjax.primitives.elementwise import FLOATING, INEXACT, adopt_scalars, binary, unary

_smooth = functools.partial(unary, approximate=True)
_LN2 = math.log(2)
_HUGE = 2.0**60
"""Beyond this, x*x + 1 is x*x in any float type; below it, x*x is finite in float32."""

# Rules mention these before they are defined.
cos: Callable[..., Array]
cosh: Callable[..., Array]
atan2: Callable[[ArrayLike, ArrayLike], Array]


def in_float32(lowering: Callable[..., Array]) -> Callable[..., Array]:
    """Runs a lowering of several steps in float32 when its operands are narrower, so that it rounds only once."""

    def widened(*args: Array) -> Array:
        aval = args[0].aval
        if aval.dtype.itemsize >= 4:
            return lowering(*args)
        return ops.cast(lowering(*[ops.cast(x, dtypes.float32) for x in args]), aval.dtype, aval.weak_type)

    return widened


# The factors keep it accurate near 1. Their own derivatives would cancel near 0.
_, _one_minus_square = unary(
    "one_minus_square", INEXACT, lambda x, y: mul(x, -2), lowering=lambda x: mul(sub(1, x), add(1, x))
)


def _sinh(x: Array) -> Array:
    # Halving the argument keeps exp finite for as long as the result is.
    half, small = exp(mul(abs(x), 0.5)), expm1(abs(x))
    return mul(
        sign(x),
        ops.where(ops.lt(abs(x), 20), mul(add(small, div(small, add(small, 1))), 0.5), mul(mul(half, 0.5), half)),
    )


def _cosh(x: Array) -> Array:
    half, whole = exp(mul(abs(x), 0.5)), exp(abs(x))
    return ops.where(ops.lt(abs(x), 20), mul(add(whole, div(1, whole)), 0.5), mul(mul(half, 0.5), half))


def _asinh(x: Array) -> Array:
    size = abs(x)
    moderate = log1p(add(size, div(square(size), add(1, sqrt(add(square(size), 1))))))
    return mul(sign(x), ops.where(ops.lt(size, _HUGE), moderate, add(log(size), _LN2)))


def _acosh(x: Array) -> Array:
    above = sub(x, 1)
    moderate = log1p(add(above, mul(sqrt(above), sqrt(add(x, 1)))))
    return ops.where(ops.lt(x, _HUGE), moderate, add(log(x), _LN2))


def _cbrt(x: Array) -> Array:
    guess = mul(sign(x), pow(abs(x), 1 / 3))
    refined = add(guess, div(sub(div(x, square(guess)), guess), 3))
    return ops.where(ops.is_finite(refined), refined, guess)


exp_p, exp = _smooth("exp", INEXACT, lambda x, y: y)
exp2_p, exp2 = _smooth("exp2", INEXACT, lambda x, y: mul(y, _LN2))
expm1_p, expm1 = _smooth("expm1", INEXACT, lambda x, y: add(y, 1))
log_p, log = _smooth("log", INEXACT)
log_p.def_partials(lambda g, y, x: div(g, x))
log1p_p, log1p = _smooth("log1p", INEXACT)
log1p_p.def_partials(lambda g, y, x: div(g, add(x, 1)))
logistic_p, logistic = _smooth(
    "logistic", INEXACT, lambda x, y: mul(y, sub(1, y)), lowering=in_float32(lambda x: div(1, add(1, exp(neg(x)))))
)

sqrt_p, sqrt = _smooth("sqrt", INEXACT, lambda x, y: div(0.5, y))
rsqrt_p, rsqrt = _smooth("rsqrt", INEXACT, lambda x, y: mul(-0.5, div(y, x)))
cbrt_p, cbrt = _smooth("cbrt", FLOATING, lambda x, y: mul(1 / 3, ops.integer_pow(y, -2)), lowering=in_float32(_cbrt))

sin_p, sin = _smooth("sin", INEXACT, lambda x, y: cos(x))
cos_p, cos = _smooth("cos", INEXACT, lambda x, y: neg(sin(x)))
tan_p, tan = _smooth("tan", INEXACT, lambda x, y: add(1, square(y)), lowering=in_float32(lambda x: div(sin(x), cos(x))))
asin_p, asin = unary(
    "asin",
    INEXACT,
    lambda x, y: rsqrt(_one_minus_square(x)),
    lowering=in_float32(lambda x: atan2(x, sqrt(_one_minus_square(x)))),
)
acos_p, acos = unary(
    "acos",
    INEXACT,
    lambda x, y: neg(rsqrt(_one_minus_square(x))),
    lowering=in_float32(lambda x: atan2(sqrt(_one_minus_square(x)), x)),
)
atan_p, atan = unary("atan", INEXACT, lambda x, y: div(1, add(1, square(x))), lowering=lambda x: atan2(x, 1))
atan2_p, atan2 = binary(
    "atan2",
    INEXACT,
    (
        lambda g, z, y, x: mul(g, div(x, add(square(x), square(y)))),
        lambda g, z, y, x: mul(g, div(neg(y), add(square(x), square(y)))),
    ),
)

tanh_p, tanh = _smooth("tanh", INEXACT, lambda x, y: _one_minus_square(y))
sinh_p, sinh = unary("sinh", INEXACT, lambda x, y: cosh(x), lowering=in_float32(_sinh))
cosh_p, cosh = unary("cosh", INEXACT, lambda x, y: sinh(x), lowering=in_float32(_cosh))
asinh_p, asinh = unary("asinh", INEXACT, lambda x, y: rsqrt(add(square(x), 1)), lowering=in_float32(_asinh))
acosh_p, acosh = unary(
    "acosh", INEXACT, lambda x, y: mul(rsqrt(sub(x, 1)), rsqrt(add(x, 1))), lowering=in_float32(_acosh)
)
atanh_p, atanh = unary(
    "atanh",
    INEXACT,
    lambda x, y: div(1, _one_minus_square(x)),
    lowering=in_float32(lambda x: mul(sub(log1p(x), log1p(neg(x))), 0.5)),
)

pow_p, _pow = binary(
    "pow",
    INEXACT,
    (
        lambda g, z, x, y: mul(g, mul(y, pow(x, sub(y, 1)))),
        lambda g, z, x, y: mul(g, mul(log(ops.where(ops.eq(x, 0), 1, x)), z)),
    ),
)


def pow(x: ArrayLike, y: ArrayLike) -> Array:
    """`x ** y` for inexact `x`. `y` has the same dtype, or is an integer."""
    x, y = adopt_scalars(x, y)
    if get_aval(y).kind in "iu" and get_aval(x).kind in INEXACT:
        # A constant base where the exponent is 0 keeps the derivative at 0 ** 0 zero instead of NaN.
        y = ops.cast(y, get_aval(x).dtype, True)
        x = ops.where(ops.eq(y, 0), 1, x)
    return _pow(x, y)
