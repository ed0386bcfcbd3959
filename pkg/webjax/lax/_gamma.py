"""The logarithm of the gamma function, its derivatives, and the Hurwitz zeta function behind them."""

import math

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.primitive import Rule
from webjax.lax import _coefficients as tables
from webjax.lax._approximation import fitted, horner, is_double, special
from webjax.primitives import add, div, log, mul, neg, square, sub, where
from webjax.primitives.elementwise import FLOATING, binary

__all__ = ["digamma", "digamma_p", "lgamma", "lgamma_p", "polygamma", "polygamma_p", "zeta", "zeta_p"]

HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
_DIGAMMA_ROOT = 1.4616321449683622
# The Bernoulli numbers B2, B4 and so on.
# fmt: off
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798, -174611 / 330,
             854513 / 138, -236364091 / 2730)
# fmt: on


def stirling_error(x: Array) -> Array:
    """lgamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2), for x >= 3."""
    inverse = div(1, x)
    return mul(inverse, fitted(tables.STIRLING, square(inverse)))


def is_pole(x: Array) -> Array:
    """Whether `x` is 0 or a negative integer."""
    return ops.bitwise_and(ops.le(x, 0), ops.eq(x, ops.floor(x)))


def is_odd(x: Array) -> Array:
    """Whether the whole number `x` is odd."""
    half = mul(x, 0.5)
    return ops.ne(half, ops.floor(half))


def _reduced_angle(x: Array) -> Array:
    """pi x, less the nearest multiple of pi. Reducing first keeps the distance to a pole exact."""
    return mul(sub(x, ops.round_even(x)), math.pi)


def _lgamma(x: Array) -> Array:
    size = ops.abs(x)
    log_size, small = log(size), ops.lt(size, 1)
    # Below 1 this is lgamma(size + 1). The zeros at 1 and 2 are factored out, which keeps the relative error small.
    less_one = sub(size, 1)
    from_one, from_two = where(small, size, less_one), where(small, less_one, sub(size, 2))
    near = sub(mul(mul(from_one, from_two), fitted(tables.LGAMMA, from_two)), where(small, log_size, 0))
    far = add(mul(sub(size, 0.5), sub(log_size, 1)), add(stirling_error(size), HALF_LOG_TWO_PI - 0.5))
    positive = where(ops.lt(size, 3), near, far)
    reflected = sub(sub(math.log(math.pi), log(ops.abs(ops.sin(_reduced_angle(x))))), add(positive, log_size))
    return where(is_pole(x), math.inf, where(ops.lt(x, 0), reflected, positive))


def _digamma(x: Array) -> Array:
    negative = ops.lt(x, 0)
    y = where(negative, sub(1, x), x)
    inverse, small = div(1, y), ops.lt(y, 1)
    shifted = where(small, add(y, 1), y)
    near = sub(mul(sub(shifted, _DIGAMMA_ROOT), fitted(tables.DIGAMMA, sub(shifted, 2))), where(small, inverse, 0))
    far = sub(log(y), mul(inverse, add(mul(inverse, fitted(tables.DIGAMMA_FAR, square(inverse))), 0.5)))
    positive = where(ops.lt(y, 3), near, far)
    angle = _reduced_angle(x)
    reflected = sub(positive, div(mul(ops.cos(angle), math.pi), ops.sin(angle)))
    return where(is_pole(x), math.nan, where(negative, reflected, positive))


def _sizes(x: Array) -> tuple[int, int]:
    """How many terms of a zeta series to add one by one, and how many Euler-Maclaurin terms stand for the rest."""
    return (9, 12) if is_double(x) else (4, 5)


def _trigamma(x: Array) -> Array:
    """polygamma(1, x) without powers. It is the derivative of digamma, which is common in losses."""
    negative = ops.lt(x, 0)
    y = where(negative, sub(1, x), x)
    direct, corrections = _sizes(x)
    inverse = div(1, add(y, direct))
    total = mul(inverse, add(horner((1, *BERNOULLI[:corrections]), square(inverse)), mul(inverse, 0.5)))
    for k in reversed(range(direct)):
        total = add(total, div(1, square(add(y, k))))
    return where(negative, sub(square(div(math.pi, ops.sin(_reduced_angle(x)))), total), total)


def _hurwitz(s: Array, q: Array) -> Array:
    """zeta(s, q) for q > 0, by Euler-Maclaurin summation."""
    direct, corrections = _sizes(s)
    end, exponent = add(q, direct), neg(s)
    inverse = div(1, end)
    tail: ArrayLike = BERNOULLI[corrections - 1] / math.factorial(2 * corrections)
    for k in range(corrections - 1, 0, -1):
        growth = mul(mul(add(s, 2 * k - 1), inverse), mul(add(s, 2 * k), inverse))
        tail = add(mul(growth, tail), BERNOULLI[k - 1] / math.factorial(2 * k))
    power = ops.pow(end, sub(1, s))
    total = mul(power, add(div(1, sub(s, 1)), mul(inverse, add(mul(mul(s, inverse), tail), 0.5))))
    total = where(ops.eq(power, 0), 0, total)
    for k in reversed(range(direct)):
        total = add(total, ops.pow(add(q, k), exponent))
    return total


def zeta_value(s: Array, q: Array) -> Array:
    negative, fraction = ops.lt(q, 0), sub(q, ops.floor(q))
    total = _hurwitz(s, where(negative, fraction, q))
    # The terms with negative bases, mirrored, are the start of another zeta series.
    mirrored = sub(_hurwitz(s, sub(ops.ceil(q), q)), _hurwitz(s, sub(1, q)))
    total = where(negative, add(total, where(is_odd(s), neg(mirrored), mirrored)), total)
    fractional = ops.ne(s, ops.floor(s))
    total = where(ops.bitwise_and(is_pole(q), ops.bitwise_not(is_odd(s))), math.inf, where(is_pole(q), math.nan, total))
    undefined = ops.bitwise_or(ops.lt(s, 1), ops.bitwise_and(negative, fractional))
    return where(ops.eq(s, 1), math.inf, where(undefined, math.nan, total))


def _polygamma(m: Array, x: Array) -> Array:
    s = add(m, 1)
    size = mul(ops.exp(lgamma(s)), zeta(s, x))
    result = where(ops.eq(m, 0), digamma(x), where(is_odd(m), size, neg(size)))
    return where(ops.bitwise_or(ops.lt(m, 0), ops.ne(m, ops.floor(m))), math.nan, result)


def _no_derivative_in_order(*_: Array) -> Array:
    raise ValueError("polygamma has no derivative in its order m. Wrap the order in lax.stop_gradient.")


def _no_derivative_of_zeta(*_: Array) -> Array:
    raise NotImplementedError("lax.zeta has no derivative. Use jax.scipy.special.zeta, which has.")


digamma: Rule
trigamma: Rule
lgamma_p, lgamma = special("lgamma", _lgamma, lambda x, y: digamma(x))
digamma_p, digamma = special("digamma", _digamma, lambda x, y: trigamma(x))
trigamma_p, trigamma = special("trigamma", _trigamma, lambda x, y: polygamma(2, x))

polygamma_p, _bind_polygamma = binary(
    "polygamma", FLOATING, (_no_derivative_in_order, lambda g, y, m, x: mul(g, polygamma(add(m, 1), x)))
)
polygamma_p.def_lowering(ops.in_float32(_polygamma))
zeta_p, _bind_zeta = binary("zeta", FLOATING, (_no_derivative_of_zeta, _no_derivative_of_zeta))
zeta_p.def_lowering(ops.in_float32(zeta_value))


def polygamma(m: ArrayLike, x: ArrayLike) -> Array:
    """The derivative of order `m` of digamma. `m` is a whole number with the dtype of `x`."""
    return _bind_polygamma(m, x)


def zeta(x: ArrayLike, q: ArrayLike) -> Array:
    """The Hurwitz zeta function: the sum of (q + k) ** -x over k >= 0."""
    return _bind_zeta(x, q)
