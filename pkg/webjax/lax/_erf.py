"""The error function, its complement and its inverse, without branches."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.lax import _coefficients as tables
from webjax.lax._approximation import fitted, horner, is_double, special
from webjax.primitives import add, div, exp, mul, neg, square, sub, where

__all__ = ["erf", "erf_inv", "erf_inv_p", "erf_p", "erfc", "erfc_p"]

_SLOPE = 2 / math.sqrt(math.pi)

# From M. Giles, "Approximating the erfinv function" (2011). Normal samples match JAX's only with this approximation.
# fmt: off
_GILES_NEAR = (1.50140941, 0.246640727, -0.00417768164, -0.00125372503, 0.00021858087, -4.39150654e-06, -3.5233877e-06,
               3.43273939e-07, 2.81022636e-08)
_GILES_FAR = (2.83297682, 1.00167406, 0.00943887047, -0.0076224613, 0.00573950773, -0.00367342844, 0.00134934322,
              0.000100950558, -0.000200214257)
# fmt: on


def scaled_erfc(x: Array) -> Array:
    """exp(x * x) erfc(x) for x >= 0, in the form that Shepherd and Laframboise gave (1981)."""
    finite = ops.min(x, 1e30)
    u = div(finite, add(finite, 3))
    return div(add(mul(u, fitted(tables.ERFCX, sub(u, 0.5))), 1), add(mul(x, 2), 1))


def _gaussian(x: Array) -> Array:
    """exp(-x * x) for x >= 0."""
    if not is_double(x):
        return exp(neg(square(x)))
    # The square of a short head is exact, so exp has no rounding error to magnify.
    x = ops.min(x, 30)
    head = mul(ops.floor(mul(x, 1024)), 1 / 1024)
    return mul(exp(neg(square(head))), exp(mul(sub(head, x), add(head, x))))


def _erfc(x: Array) -> Array:
    size = ops.abs(x)
    tail = mul(_gaussian(size), scaled_erfc(size))
    return where(ops.lt(x, 0), sub(2, tail), tail)


def _erf(x: Array) -> Array:
    size, squared = ops.abs(x), square(x)
    if is_double(x):
        return where(ops.lt(size, 1), mul(x, fitted(tables.ERF, squared)), mul(ops.sign(x), sub(1, _erfc(size))))
    above, below = (horner(coefficients, squared) for coefficients in tables.ERF_RATIO)
    return ops.max(ops.min(where(ops.gt(size, 3.85), x, div(mul(x, above), below)), 1), -1)


def erf_inv_with_complement(x: Array, rest: Array) -> Array:
    """erf_inv(x), given `rest` = 1 - |x|, which a caller may know better than `x` can tell."""
    w, s = neg(ops.log(mul(rest, sub(2, rest)))), ops.sqrt(neg(ops.log(rest)))
    end, near = (6.25, tables.ERF_INV_NEAR[1]) if is_double(x) else (5, _GILES_NEAR)
    far = where(ops.eq(rest, 0), math.inf, mul(s, fitted(tables.ERFC_INV, sub(ops.rsqrt(s), 0.425))))
    return where(ops.lt(w, end), mul(x, horner(near, sub(w, end / 2))), mul(ops.sign(x), far))


def _erf_inv(x: Array) -> Array:
    size = ops.abs(x)
    if is_double(x):
        return erf_inv_with_complement(x, sub(1, size))
    w = neg(ops.log1p(neg(square(x))))
    ratio = where(ops.lt(w, 5), horner(_GILES_NEAR, sub(w, 2.5)), horner(_GILES_FAR, sub(ops.sqrt(w), 3)))
    return mul(x, where(ops.eq(size, 1), math.inf, ratio))


erf_p, erf = special("erf", _erf, lambda x, y: mul(exp(neg(square(x))), _SLOPE))
erfc_p, erfc = special("erfc", _erfc, lambda x, y: mul(exp(neg(square(x))), -_SLOPE))
erf_inv_p, erf_inv = special("erf_inv", _erf_inv, lambda x, y: mul(exp(square(y)), 1 / _SLOPE))
