"""Exponentials, logarithms, trigonometry and the parts of complex numbers."""

import math
from collections.abc import Callable
from typing import Any

import webjax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.numpy._arithmetic import binary_ufunc, to_numeric
from webjax.numpy._util import as_array, promote_dtypes, promote_inexact
from webjax.primitives.elementary import in_float32
from webjax.primitives.elementwise import INEXACT, binary, named, unary
from webjax.transforms.fused import fused

Function = Callable[..., Array]


def _inexact(name: str, doc: str, operation: Function) -> Function:
    """A function of one array, for which integers and booleans become floats."""

    def function(x: ArrayLike, /) -> Array:
        if not (isinstance(x, Array) and x.aval.kind in INEXACT):
            (x,) = promote_inexact(name, x)
        return operation(x)

    return fused()(named(function, name, doc))


def _log_in_base(x: Array, base: int) -> Array:
    natural = ops.cast(ops.log(x), x.dtype)
    if x.aval.kind == "c":
        return ops.complex(*[ops.div(part(natural), math.log(base)) for part in (ops.real, ops.imag)])
    return ops.div(natural, math.log(base))


@in_float32
def _real_log2(x: Array) -> Array:
    """Reads a power of two's exponent from its bits: programs round the result, and a device's log is not exact."""
    info, bits = dtypes.finfo(x.dtype), ops.bitcast_convert_type(x, dtypes.signed_of(x.dtype))
    digits, bias = int(info.nmant), int(info.maxexp) - 1
    field = ops.shift_right_arithmetic(bits, digits)
    is_normal = ops.bitwise_and(ops.gt(field, 0), ops.le(field, 2 * bias))
    is_power = ops.bitwise_and(is_normal, ops.eq(ops.shift_left(field, digits), bits))
    return ops.where(is_power, ops.cast(ops.sub(field, bias), x.dtype), _log_in_base(x, 2))


_, _log2 = unary("log2", "f", lambda x, y: ops.div(1 / math.log(2), x), lowering=_real_log2)


exp = _inexact("exp", "e to the power of `x`.", ops.exp)
exp2 = _inexact("exp2", "2 to the power of `x`.", ops.exp2)
expm1 = _inexact("expm1", "`exp(x) - 1`, accurate near 0.", ops.expm1)
log = _inexact("log", "The natural logarithm.", ops.log)
log1p = _inexact("log1p", "`log(1 + x)`, accurate near 0.", ops.log1p)
log2 = _inexact(
    "log2",
    "The logarithm in base 2.",
    lambda x: _log_in_base(x, 2) if x.aval.kind == "c" else _log2(ops.cast(x, x.dtype)),
)
log10 = _inexact("log10", "The logarithm in base 10.", lambda x: _log_in_base(x, 10))
sqrt = _inexact("sqrt", "The square root.", ops.sqrt)
cbrt = _inexact("cbrt", "The real cube root.", ops.cbrt)
sin = _inexact("sin", "The sine.", ops.sin)
cos = _inexact("cos", "The cosine.", ops.cos)
tan = _inexact("tan", "The tangent.", ops.tan)
sinh = _inexact("sinh", "The hyperbolic sine.", ops.sinh)
cosh = _inexact("cosh", "The hyperbolic cosine.", ops.cosh)
tanh = _inexact("tanh", "The hyperbolic tangent.", ops.tanh)
asin = arcsin = _inexact("arcsin", "The inverse of `sin`.", ops.asin)
acos = arccos = _inexact("arccos", "The inverse of `cos`.", ops.acos)
atan = arctan = _inexact("arctan", "The inverse of `tan`.", ops.atan)
asinh = arcsinh = _inexact("arcsinh", "The inverse of `sinh`.", ops.asinh)
acosh = arccosh = _inexact("arccosh", "The inverse of `cosh`.", ops.acosh)
atanh = arctanh = _inexact("arctanh", "The inverse of `tanh`.", ops.atanh)
radians = deg2rad = _inexact("deg2rad", "Degrees in radians.", lambda x: ops.mul(x, math.pi / 180))
degrees = rad2deg = _inexact("rad2deg", "Radians in degrees.", lambda x: ops.mul(x, 180 / math.pi))
reciprocal = _inexact("reciprocal", "`1 / x`.", ops.reciprocal)


@fused()
def square(x: ArrayLike, /) -> Array:
    """`x * x`."""
    return ops.square(promote_dtypes("square", x, to=to_numeric)[0])


@fused()
def arctan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point (`x2`, `x1`)."""
    return ops.atan2(*promote_inexact("arctan2", x1, x2))


@fused()
def float_power(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x ** y` in floating point."""
    return ops.pow(*promote_inexact("float_power", x, y))


@fused()
def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`sqrt(x1**2 + x2**2)`, without overflow in the squares."""
    x1, x2 = promote_inexact("hypot", x1, x2)
    if x1.aval.kind == "c":
        raise ValueError("hypot is not defined for complex numbers. Take their abs first.")
    x1, x2 = ops.abs(x1), ops.abs(x2)
    long, short = ops.max(x1, x2), ops.min(x1, x2)
    origin = ops.eq(long, 0)
    ratio = ops.div(ops.where(origin, 0, short), ops.where(origin, 1, long))
    length = ops.mul(long, ops.sqrt(ops.add(1, ops.square(ratio))))
    return ops.where(ops.bitwise_or(ops.eq(x1, math.inf), ops.eq(x2, math.inf)), math.inf, length)


def _log_add_exp(name: str, power: Function, log_base: float) -> Any:
    def without_infinity(x: Array) -> Array:
        return ops.where(ops.eq(real(x), math.inf), 0, x)

    def share(g: Array, total: Array, x: Array) -> Array:
        return ops.mul(g, power(ops.sub(without_infinity(x), without_infinity(total))))

    primitive, bind = binary(name, INEXACT, (lambda g, z, x, y: share(g, z, x), lambda g, z, x, y: share(g, z, y)))

    @primitive.def_lowering
    def lowering(x: Array, y: Array) -> Array:
        larger, gap = ops.max(x, y), ops.sub(x, y)
        below = ops.sub(ops.min(x, y), larger) if x.aval.kind == "c" else ops.neg(ops.abs(gap))
        rise = ops.log1p(power(below))
        total = ops.add(larger, rise if log_base == 1 else ops.div(rise, log_base))
        if x.aval.kind == "c":
            turn = 2 * math.pi / log_base
            phase = ops.imag(total)
            return ops.complex(ops.real(total), ops.sub(phase, ops.mul(ops.round_even(ops.div(phase, turn)), turn)))
        # Equal infinities have no gap, and their sum is the answer.
        return ops.where(ops.is_nan(gap), ops.add(x, y), total)

    def function(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return bind(*promote_inexact(name, x1, x2))

    def reduce(a: ArrayLike, **options: Any) -> Array:
        from webjax.numpy import _ufunc_loops

        return _ufunc_loops.log_sum_exp(name, a, log_base, **options)

    doc = "The logarithm of a sum, from the logarithms of its two terms, without overflow."
    return binary_ufunc(fused()(named(function, name, doc)), -math.inf, reduce=reduce)


logaddexp = _log_add_exp("logaddexp", ops.exp, 1)
logaddexp2 = _log_add_exp("logaddexp2", ops.exp2, math.log(2))


@fused()
def sinc(x: ArrayLike, /) -> Array:
    """`sin(pi x) / (pi x)`, and 1 at 0."""
    angle = ops.mul(promote_inexact("sinc", x)[0], math.pi)
    # Near zero the quotient's derivatives cancel, so the Taylor series takes over.
    near = ops.lt(ops.abs(angle), 0.5)
    far, squared = ops.where(near, 1, angle), ops.square(ops.where(near, angle, 0))
    series: Any = 1
    for k in range(7 if dtypes.to_real(angle.dtype) is dtypes.float64 else 4, 0, -1):
        series = ops.sub(1, ops.mul(ops.mul(squared, 1 / (2 * k * (2 * k + 1))), series))
    return ops.where(near, series, ops.div(ops.sin(far), far))


@fused()
def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    (x,) = promote_inexact("i0", x)
    if x.aval.kind == "c":
        raise ValueError("i0 is not defined here for complex numbers.")
    return _i0(x)


def _unscaled(scaled: str, x: Array) -> Array:
    return ops.mul(ops.exp(ops.abs(x)), getattr(webjax.lax, scaled)(x))


_i1: Function
# Written as primitives, their derivatives are right at 0, where exp(abs(x)) has a corner.
_, _i0 = unary("i0", "f", lambda x, y: _i1(x), lowering=lambda x: _unscaled("bessel_i0e", x))
_, _i1 = unary(
    "i1",
    "f",
    lambda x, y: ops.where(ops.eq(x, 0), 0.5, ops.sub(_i0(x), ops.div(y, ops.where(ops.eq(x, 0), 1, x)))),
    lowering=lambda x: _unscaled("bessel_i1e", x),
)


def real(val: ArrayLike, /) -> Array:
    """The real part."""
    x = as_array("real", val)
    return ops.real(x) if x.aval.kind == "c" else x


def imag(val: ArrayLike, /) -> Array:
    """The imaginary part."""
    x = as_array("imag", val)
    return ops.imag(x) if x.aval.kind == "c" else ops.filled(x.aval, 0)


_conjugate = fused()(ops.conj)


def conjugate(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    x = as_array("conjugate", x)
    return _conjugate(x) if x.aval.kind == "c" else x


@fused()
def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The phase of a complex number, in radians unless `deg`."""
    (z,) = promote_inexact("angle", z)
    phase = ops.atan2(imag(z), real(ops.cast(z, z.dtype)))
    return degrees(phase) if deg else phase


@fused()
def iscomplex(x: ArrayLike) -> Array:
    """Whether each element has an imaginary part."""
    x = as_array("iscomplex", x)
    return ops.ne(imag(x), ops.scalar_like(real(x), 0))


@fused()
def isreal(x: ArrayLike) -> Array:
    """Whether each element has no imaginary part."""
    return ops.bitwise_not(iscomplex(x))


atan2, conj = arctan2, conjugate

__all__ = [
    "acos", "acosh", "angle", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "asin", "asinh",
    "atan", "atan2", "atanh", "cbrt", "conj", "conjugate", "cos", "cosh", "deg2rad", "degrees", "exp", "exp2", "expm1",
    "float_power", "hypot", "i0", "imag", "iscomplex", "isreal", "log", "log1p", "log2", "log10", "logaddexp",
    "logaddexp2", "rad2deg", "radians", "real", "reciprocal", "sin", "sinc", "sinh", "sqrt", "square", "tan", "tanh",
]  # fmt: skip
