"""Complex primitives in real arithmetic, for devices that hold a complex array as two real ones.

The branch cuts are those of C99, and the sign of a zero chooses their side. The inverse functions follow Kahan,
"Branch Cuts for Complex Elementary Functions" (1987).
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.primitive import Primitive
from webjax.primitives.arithmetic import abs, add, complex, div, imag, mul, neg, real, square, sub
from webjax.primitives.elementary import atan2, cos, exp, log, log1p, sin, sqrt
from webjax.primitives.logic import bitwise_and, bitwise_or, eq, ge, gt, lt, where

Parts = tuple[Array, Array]
OnParts = Callable[[Array, Array], Parts]


def _parts(z: Array) -> Parts:
    return real(z), imag(z)


def _lowers(primitive: Primitive) -> Callable[[OnParts], OnParts]:
    """Registers a function from the two parts of the operand to those of the result."""

    def register(function: OnParts) -> OnParts:
        primitive.def_complex_lowering(lambda z: complex(*function(*_parts(z))))
        return function

    return register


def _rotated(function: OnParts) -> OnParts:
    """-i f(iz), which turns a hyperbolic function into its circular twin, and back."""

    def twin(x: Array, y: Array) -> Parts:
        u, v = function(neg(y), x)
        return v, neg(u)

    return twin


def _with_sign_of(x: Array, size: ArrayLike) -> Array:
    negative = lt(ops.bitcast_convert_type(x, dtypes.signed_of(x.dtype)), 0)
    return where(negative, neg(size), size)


def _scaled_size(x: Array, y: Array) -> tuple[Array, Callable[[Callable[[float], float]], Array]]:
    """|z| / s, for a power of two s that keeps the squares in range, and a way to get any function of s."""
    limit, factor = (2.0**50, 2.0**90) if x.itemsize == 4 else (2.0**400, 2.0**720)
    larger = ops.max(abs(x), abs(y))
    huge, tiny = gt(larger, limit), lt(larger, 1 / limit)

    def of_scale(function: Callable[[float], float]) -> Array:
        return where(huge, function(factor), where(tiny, function(1 / factor), ops.scalar_like(x, function(1.0))))

    inverse = of_scale(lambda s: 1 / s)
    size = sqrt(add(square(mul(x, inverse)), square(mul(y, inverse))))
    return where(bitwise_or(eq(abs(x), math.inf), eq(abs(y), math.inf)), math.inf, size), of_scale


def _size(x: Array, y: Array) -> Array:
    size, of_scale = _scaled_size(x, y)
    return mul(size, of_scale(float))


def _log_size(x: Array, y: Array) -> Array:
    size, of_scale = _scaled_size(x, y)
    larger, smaller = ops.max(abs(x), abs(y)), ops.min(abs(x), abs(y))
    near_one = mul(log1p(add(mul(sub(larger, 1), add(larger, 1)), square(smaller))), 0.5)
    return where(lt(abs(sub(larger, 1)), 0.5), near_one, add(log(size), of_scale(math.log)))


ops.abs_p.def_complex_lowering(lambda z: _size(*_parts(z)))


@ops.mul_p.def_complex_lowering
def _mul(z: Array, w: Array) -> Array:
    (a, b), (c, d) = _parts(z), _parts(w)
    return complex(sub(mul(a, c), mul(b, d)), add(mul(a, d), mul(b, c)))


@ops.div_p.def_complex_lowering
def _div(z: Array, w: Array) -> Array:
    """Smith's method: dividing through by the divisor's larger part squares nothing."""
    (a, b), (c, d) = _parts(z), _parts(w)
    flat = ge(abs(c), abs(d))
    larger = where(flat, c, d)
    ratio = where(eq(larger, 0), 0, div(where(flat, d, c), larger))
    p, q = where(flat, 1, ratio), where(flat, ratio, 1)
    scale = add(mul(c, p), mul(d, q))
    return complex(div(add(mul(a, p), mul(b, q)), scale), div(sub(mul(b, p), mul(a, q)), scale))


def _exp_times(x: Array, factor: Array) -> Array:
    """exp(x) * factor, which may be finite where exp(x) is not."""
    large = gt(x, 80)
    root = exp(where(large, mul(x, 0.5), x))
    return where(eq(factor, 0), factor, mul(mul(root, factor), where(large, root, 1)))


@_lowers(ops.exp_p)
def _exp(x: Array, y: Array) -> Parts:
    return _exp_times(x, cos(y)), _exp_times(x, sin(y))


@_lowers(ops.exp2_p)
def _exp2(x: Array, y: Array) -> Parts:
    return _exp(mul(x, math.log(2)), mul(y, math.log(2)))


@_lowers(ops.expm1_p)
def _expm1(x: Array, y: Array) -> Parts:
    u, v = _exp(x, y)
    return where(lt(x, 1), sub(mul(ops.expm1(x), cos(y)), mul(2, square(sin(mul(y, 0.5))))), sub(u, 1)), v


@_lowers(ops.log_p)
def _log(x: Array, y: Array) -> Parts:
    return _log_size(x, y), atan2(y, x)


@_lowers(ops.log1p_p)
def _log1p(x: Array, y: Array) -> Parts:
    u, v = _log(add(x, 1), y)
    return where(lt(ops.max(abs(x), abs(y)), 0.5), mul(log1p(add(mul(x, add(x, 2)), square(y))), 0.5), u), v


@_lowers(ops.sqrt_p)
def _sqrt(x: Array, y: Array) -> Parts:
    size, of_scale = _scaled_size(x, y)
    major = mul(sqrt(mul(add(size, mul(abs(x), of_scale(lambda s: 1 / s))), 0.5)), of_scale(math.sqrt))
    minor = where(bitwise_or(eq(major, 0), eq(abs(y), math.inf)), abs(y), div(abs(y), mul(major, 2)))
    left = lt(x, 0)
    return where(left, minor, major), _with_sign_of(y, where(left, major, minor))


ops.rsqrt_p.def_complex_lowering(lambda z: div(1, sqrt(z)))


@ops.pow_p.def_complex_lowering
def _pow(z: Array, w: Array) -> Array:
    vanishes = bitwise_and(eq(z, 0), gt(real(w), 0))
    return where(eq(w, 0), 1, where(vanishes, 0, exp(mul(w, log(z)))))


@ops.logistic_p.def_complex_lowering
def _logistic(z: Array) -> Array:
    left = lt(real(z), 0)
    small = exp(where(left, z, neg(z)))
    return div(where(left, small, 1), add(small, 1))


def _hyperbolic_times(x: Array, for_sinh: Array, for_cosh: Array) -> Parts:
    """sinh(x) * for_sinh and cosh(x) * for_cosh."""
    moderate = lt(abs(x), 80)
    return (
        where(moderate, mul(ops.sinh(x), for_sinh), _exp_times(abs(x), mul(for_sinh, mul(ops.sign(x), 0.5)))),
        where(moderate, mul(ops.cosh(x), for_cosh), _exp_times(abs(x), mul(for_cosh, 0.5))),
    )


@_lowers(ops.sinh_p)
def _sinh(x: Array, y: Array) -> Parts:
    return _hyperbolic_times(x, cos(y), sin(y))


@_lowers(ops.cosh_p)
def _cosh(x: Array, y: Array) -> Parts:
    return _hyperbolic_times(x, sin(y), cos(y))[::-1]


@_lowers(ops.tanh_p)
def _tanh(x: Array, y: Array) -> Parts:
    sinh, cosine = ops.sinh(x), cos(y)
    scale, turn, moderate = add(square(sinh), square(cosine)), mul(sin(y), cosine), lt(abs(x), 20)
    return (
        where(moderate, div(mul(sinh, ops.cosh(x)), scale), ops.sign(x)),
        where(moderate, div(turn, scale), mul(mul(turn, 4), exp(mul(abs(x), -2)))),
    )


def _cross(a: Array, b: Array, c: Array, d: Array) -> Array:
    """a * b - c * d, where a zero times an infinity is zero."""
    return sub(
        *[where(bitwise_or(eq(p, 0), eq(q, 0)), mul(ops.sign(p), ops.sign(q)), mul(p, q)) for p, q in ((a, b), (c, d))]
    )


@_lowers(ops.asin_p)
def _asin(x: Array, y: Array) -> Parts:
    (a, b), (c, d) = _sqrt(sub(1, x), neg(y)), _sqrt(add(1, x), y)
    return atan2(x, _cross(a, c, b, d)), ops.asinh(_cross(a, d, b, c))


@_lowers(ops.acos_p)
def _acos(x: Array, y: Array) -> Parts:
    (a, b), (c, d) = _sqrt(sub(1, x), neg(y)), _sqrt(add(1, x), y)
    return mul(atan2(a, c), 2), ops.asinh(_cross(b, c, a, d))


@_lowers(ops.acosh_p)
def _acosh(x: Array, y: Array) -> Parts:
    u, v = _acos(x, y)
    return abs(v), _with_sign_of(y, u)


@_lowers(ops.atanh_p)
def _atanh(x: Array, y: Array) -> Parts:
    across = abs(x)
    to_pole, size = _size(sub(1, across), y), _size(x, y)
    beside_pole = mul(sub(_log_size(add(1, across), y), log(to_pole)), 0.5)
    u = where(lt(to_pole, 0.25), beside_pole, mul(log1p(mul(div(div(across, to_pole), to_pole), 4)), 0.25))
    v = mul(atan2(mul(abs(y), 2), sub(mul(sub(1, across), add(1, across)), square(y))), 0.5)
    return _with_sign_of(x, where(eq(size, math.inf), 0, u)), _with_sign_of(y, where(gt(size, 2.0**60), math.pi / 2, v))


_lowers(ops.sin_p)(_rotated(_sinh))
_lowers(ops.cos_p)(lambda x, y: _cosh(neg(y), x))
_lowers(ops.tan_p)(_rotated(_tanh))
_lowers(ops.asinh_p)(_rotated(_asin))
_lowers(ops.atan_p)(_rotated(_atanh))


@ops.atan2_p.def_complex_lowering
def _atan2(y: Array, x: Array) -> Array:
    return mul(log(div(add(x, mul(y, 1j)), sqrt(add(square(x), square(y))))), -1j)


def _compare(strictly: Callable[..., Array], on_tie: Callable[..., Array], z: Array, w: Array) -> Array:
    """Complex numbers are ordered by their real parts, then by their imaginary parts."""
    return where(eq(real(z), real(w)), on_tie(imag(z), imag(w)), strictly(real(z), real(w)))


ops.lt_p.def_complex_lowering(functools.partial(_compare, lt, lt))
ops.le_p.def_complex_lowering(functools.partial(_compare, lt, ops.le))
ops.gt_p.def_complex_lowering(functools.partial(_compare, gt, gt))
ops.ge_p.def_complex_lowering(functools.partial(_compare, gt, ge))
ops.max_p.def_complex_lowering(lambda z, w: where(bitwise_or(ge(z, w), ops.is_nan(z)), z, w))
ops.min_p.def_complex_lowering(lambda z, w: where(bitwise_or(ops.le(z, w), ops.is_nan(z)), z, w))


def _reduce_extremum(primitive: Primitive, loser: float, z: Array, *, axes: tuple[int, ...]) -> Array:
    best = primitive.bind(real(z), axes=axes)
    beaten = bitwise_and(ops.ne(real(z), ops.expand_dims(best, axes)), eq(real(z), real(z)))
    return complex(best, primitive.bind(where(beaten, loser, imag(z)), axes=axes))


def _scatter_extremum(primitive: Primitive, loser: float, z: Array, at: Array, updates: Array, **params: Any) -> Array:
    best = primitive.bind(real(z), at, real(updates), **params)
    kept = where(eq(real(z), best), imag(z), loser)
    offered = where(eq(real(updates), ops.read_back(best, at, updates, **params)), imag(updates), loser)
    return complex(best, primitive.bind(kept, at, offered, **params))


ops.reduce_max_p.def_complex_lowering(functools.partial(_reduce_extremum, ops.reduce_max_p, -math.inf))
ops.reduce_min_p.def_complex_lowering(functools.partial(_reduce_extremum, ops.reduce_min_p, math.inf))
ops.scatter_max_p.def_complex_lowering(functools.partial(_scatter_extremum, ops.scatter_max_p, -math.inf))
ops.scatter_min_p.def_complex_lowering(functools.partial(_scatter_extremum, ops.scatter_min_p, math.inf))


@ops.reduce_prod_p.def_complex_lowering
def _reduce_prod(z: Array, *, axes: tuple[int, ...]) -> Array:
    z = ops.merge_into_first(z, axes)
    if not z.shape[0]:
        return ops.filled(z.aval.update(shape=z.shape[1:]), 1)
    while z.shape[0] > 1:
        z = mul(*ops.halves(z, 1))
    return ops.squeeze(z, [0])


@ops.scatter_mul_p.def_complex_lowering
def _scatter_mul(z: Array, at: Array, updates: Array, **params: Any) -> Array:
    if params["unique_indices"]:
        return ops.scatter_p.bind(z, at, mul(ops.read_back(z, at, updates, **params), updates), **params)
    # Factors that meet at one index multiply their sizes and add their angles, which real scatters can do.
    plane = real(z).aval
    size = ops.scatter_mul_p.bind(ops.filled(plane, 1), at, abs(updates), **params)
    angle = ops.scatter_add_p.bind(ops.filled(plane, 0), at, atan2(imag(updates), real(updates)), **params)
    factor = complex(mul(size, cos(angle)), mul(size, sin(angle)))
    return where(eq(factor, 1), z, mul(z, factor))
