"""The error function and the integrals of the normal distribution."""

import math

import numpy as np

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.lax import _erf
from webjax.lax._approximation import is_double, opaque
from webjax.numpy._util import as_array
from webjax.primitives import where
from webjax.scipy._formulas import formula, real_formula
from webjax.transforms.fused import fused

__all__ = ["erf", "erfc", "erfcx", "erfinv", "log_ndtr", "ndtr", "ndtri", "owens_t"]

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@formula
def erf(x: Array) -> Array:
    """The error function."""
    return _erf.erf(x)


@formula
def erfc(x: Array) -> Array:
    """1 - erf(x), accurate in the tail."""
    return _erf.erfc(x)


@formula
def erfinv(x: Array) -> Array:
    """The inverse of `erf`."""
    return _erf.erf_inv(x)


def _erfcx_value(x: Array) -> Array:
    tail = _erf.scaled_erfc(ops.abs(x))
    return where(x < 0, 2 * ops.exp(x * x) - tail, tail)


_erfcx = opaque("erfcx", _erfcx_value, lambda y, x: 2 * x * y - 2 / math.sqrt(math.pi))


@formula
def erfcx(x: Array) -> Array:
    """exp(x * x) erfc(x), which does not underflow."""
    if x.aval.kind == "c":
        from webjax.scipy.special._faddeeva import wofz

        return wofz(1j * x)
    return _erfcx(ops.cast(x, x.dtype))


def wide_float(name: str, x: ArrayLike) -> Array:
    """`x` with a strong type, which must be float32 or float64."""
    array = as_array(name, x)
    if get_aval(array).kind != "f" or array.dtype.itemsize < 4:
        raise TypeError(f"{name} takes float32 or float64, got {array.dtype}. Convert it with astype.")
    return ops.cast(array, array.dtype)


def _ndtr(x: Array) -> Array:
    return 0.5 * _erf.erfc(x * -_ROOT_HALF)


@fused()
def ndtr(x: ArrayLike) -> Array:
    """The cumulative distribution function of the standard normal distribution."""
    return _ndtr(wide_float("ndtr", x))


def _ndtri_slope(y: Array, p: Array) -> Array:
    """1 / density(y), as Mills' ratio over the tail. exp(y * y / 2) would magnify the error of y by y * y."""
    left = p < 0.5
    tail = where(left, p, 1 - p)
    return where(tail == 0, math.inf, 0.5 * _ROOT_TWO_PI * _erfcx(where(left, -y, y) * _ROOT_HALF) / tail)


_ndtri = opaque(
    "ndtri", lambda p: math.sqrt(2) * _erf.erf_inv_with_complement(2 * p - 1, 2 * ops.min(p, 1 - p)), _ndtri_slope
)


@fused()
def ndtri(p: ArrayLike) -> Array:
    """The inverse of `ndtr`."""
    return _ndtri(wide_float("ndtri", p))


def _log_ndtr_value(x: Array) -> Array:
    scaled, exponent = 0.5 * _erf.scaled_erfc(ops.abs(x) * _ROOT_HALF), -0.5 * x * x
    return where(x < 0, ops.log(scaled) + exponent, ops.log1p(-scaled * ops.exp(exponent)))


def _log_ndtr_slope(y: Array, x: Array) -> Array:
    left = x < 0
    return (
        where(left, 2 / _erfcx(where(left, x, 0) * -_ROOT_HALF), ops.exp(-0.5 * x * x - where(left, 0, y)))
        / _ROOT_TWO_PI
    )


_log_ndtr = opaque("log_ndtr", _log_ndtr_value, _log_ndtr_slope)


@fused()
def log_ndtr(x: ArrayLike, series_order: int = 3) -> Array:
    """The logarithm of `ndtr`. It is accurate to rounding in both tails, which no `series_order` can improve on."""
    if not isinstance(series_order, int):
        raise TypeError(f"log_ndtr: series_order must be a Python integer, got {series_order!r}.")
    if not 0 <= series_order <= 30:
        raise ValueError(f"log_ndtr: series_order must be from 0 to 30, got {series_order}.")
    if series_order < 3:
        raise NotImplementedError("log_ndtr cannot be made less accurate. Leave series_order at 3 or more.")
    return _log_ndtr(wide_float("log_ndtr", x))


def _owens_integral(h: Array, a: Array) -> Array:
    """T(h, a) for h >= 0 and a in [0, 1], by Gauss-Legendre quadrature over the part of [0, a] that matters."""
    count, reach = (28, 8.7) if is_double(h) else (14, 5.9)
    nodes, weights = np.polynomial.legendre.leggauss(count)
    end = ops.min(a, reach / h)
    t = end[..., None] * ((nodes + 1) / 2).astype(h.dtype).reshape((1,) * h.ndim + (count,))
    heights = ops.exp(-0.5 * ops.square(h[..., None] * t)) / (1 + t * t)
    area = (heights * ops.expand_to(weights.astype(h.dtype), t.shape)).sum(-1)
    return where(h == math.inf, 0, ops.exp(-0.5 * h * h) * end * area / (4 * math.pi))


def _owens_t_value(h: Array, a: Array) -> Array:
    h, size = ops.abs(h), ops.abs(a)
    wide, product = size > 1, where(h == 0, 0, h * size)
    integral = _owens_integral(where(wide, product, h), where(wide, 1 / size, size))
    p, q = _ndtr(-h), _ndtr(-product)
    return ops.sign(a) * where(wide, 0.5 * (p + q) - p * q - integral, integral)


_owens_t = opaque(
    "owens_t",
    _owens_t_value,
    lambda t, h, a: ops.exp(-0.5 * h * h) * _erf.erf(a * h * _ROOT_HALF) / (-2 * _ROOT_TWO_PI),
    lambda t, h, a: ops.exp(-0.5 * h * h * (1 + a * a)) / (2 * math.pi * (1 + a * a)),
)


@real_formula
def owens_t(h: Array, a: Array) -> Array:
    """Owen's T function: the chance that X > h and 0 < Y < aX, for independent standard normal X and Y."""
    return _owens_t(h, a)
