"""Modified Bessel functions of the first kind, scaled by exp(-|x|)."""

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.core.primitive import Rule
from webjax.lax import _coefficients as tables
from webjax.lax._approximation import fitted, special
from webjax.primitives import add, div, exp, mul, neg, square, sub, where

__all__ = ["bessel_i0e", "bessel_i0e_p", "bessel_i1e", "bessel_i1e_p"]


def _i0e(x: Array) -> Array:
    size, squared = ops.abs(x), square(x)
    near = mul(add(mul(squared, fitted(tables.I0, squared)), 1), exp(neg(size)))
    far = div(fitted(tables.I0_FAR, sub(div(1, size), 1 / 16)), ops.sqrt(size))
    return where(ops.lt(size, 8), near, far)


def _i1e(x: Array) -> Array:
    size = ops.abs(x)
    near = mul(mul(x, fitted(tables.I1, square(x))), exp(neg(size)))
    far = div(fitted(tables.I1_FAR, sub(div(1, size), 1 / 16)), ops.sqrt(size))
    return where(ops.lt(size, 8), near, mul(ops.sign(x), far))


def _i1e_derivative(x: Array, y: Array) -> Array:
    tiny = ops.lt(ops.abs(x), 1e-30)
    return where(tiny, 0.5, sub(bessel_i0e(x), add(mul(y, ops.sign(x)), div(y, where(tiny, 1, x)))))


bessel_i1e: Rule
bessel_i0e_p, bessel_i0e = special("bessel_i0e", _i0e, lambda x, y: sub(bessel_i1e(x), mul(ops.sign(x), y)))
bessel_i1e_p, bessel_i1e = special("bessel_i1e", _i1e, _i1e_derivative)
