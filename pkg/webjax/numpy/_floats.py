"""Signs, rounding, special values, and the bits of numbers."""

import math
from collections.abc import Callable
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import ShapedArray
from webjax.numpy._arithmetic import absolute, to_numeric, where
from webjax.numpy._creation import static_int
from webjax.numpy._util import as_array, as_arrays, promote, promote_dtypes, promote_inexact, promote_ranks, refuse
from webjax.primitives.elementwise import named
from webjax.transforms.fused import fused

Function = Callable[..., Array]


def _everywhere(x: Array, value: bool) -> Array:
    return ops.filled(ShapedArray(x.shape, dtypes.bool_), value)


def _refuse_complex(name: str, *args: Array, error: type[Exception] = TypeError) -> None:
    if any(x.aval.kind == "c" for x in args):
        raise error(f"{name} is not defined for complex numbers. Apply it to the real and imaginary parts.")


@fused()
def isnan(x: ArrayLike, /) -> Array:
    """Whether each element is NaN."""
    return ops.is_nan(as_array("isnan", x))


@fused()
def isfinite(x: ArrayLike, /) -> Array:
    """Whether each element is neither infinite nor NaN."""
    x = as_array("isfinite", x)
    if x.aval.kind == "c":
        return ops.bitwise_and(ops.is_finite(ops.real(x)), ops.is_finite(ops.imag(x)))
    return ops.is_finite(x) if x.aval.kind == "f" else _everywhere(x, True)


@fused()
def isinf(x: ArrayLike, /) -> Array:
    """Whether each element is infinite."""
    x = as_array("isinf", x)
    if x.aval.kind == "c":
        return ops.bitwise_or(isinf(ops.real(x)), isinf(ops.imag(x)))
    return ops.eq(ops.abs(ops.cast(x, x.dtype)), math.inf) if x.aval.kind == "f" else _everywhere(x, False)


def _is_infinity(name: str, infinity: float) -> Function:
    def function(x: ArrayLike, /, out: None = None) -> Array:
        refuse(name, out=out)
        x = as_array(name, x)
        _refuse_complex(name, x, error=ValueError)
        return ops.eq(ops.cast(x, x.dtype), infinity) if x.aval.kind == "f" else _everywhere(x, False)

    return named(function, name, f"Whether each element is {infinity}.")


isposinf, isneginf = _is_infinity("isposinf", math.inf), _is_infinity("isneginf", -math.inf)


@fused("x", "nan", "posinf", "neginf")
def nan_to_num(
    x: ArrayLike, copy: bool = True, nan: ArrayLike = 0.0, posinf: ArrayLike = None, neginf: ArrayLike = None
) -> Array:
    """Replaces NaN and the infinities, which by default become the largest finite values."""
    x = as_array("nan_to_num", x)
    if x.aval.kind == "c":
        return ops.complex(*[nan_to_num(part(x), copy, nan, posinf, neginf) for part in (ops.real, ops.imag)])
    if x.aval.kind != "f":
        return x
    largest, result = float(dtypes.finfo(x.dtype).max), x
    for found, given, default in ((isnan, nan, 0.0), (isposinf, posinf, largest), (isneginf, neginf, -largest)):
        result = where(found(result), ops.cast(default if given is None else given, x.dtype), result)
    return result


@fused("a", "b", "rtol", "atol")
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    a, b = promote_inexact("isclose", a, b)
    if a.aval.kind == "k":
        return ops.eq(a, b)
    rtol, atol = (ops.cast(x, dtypes.to_real(a.dtype)) for x in (rtol, atol))
    close = (isfinite(b) & (ops.abs(ops.sub(a, b)) <= atol + rtol * ops.abs(b))) | ops.eq(a, b)
    return close | (isnan(a) & isnan(b)) if equal_nan else close


@fused("a", "b", "rtol", "atol")
def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere."""
    return jnp.all(isclose(a, b, rtol, atol, equal_nan))


@fused()
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    """Whether shapes and values are the same."""
    a1, a2 = jnp.asarray(a1), jnp.asarray(a2)
    if a1.shape != a2.shape:
        return jnp.asarray(False)
    return jnp.all((a1 == a2) | (isnan(a1) & isnan(a2)) if equal_nan else a1 == a2)


@fused()
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Whether the shapes broadcast and the values are then the same."""
    a1, a2 = jnp.asarray(a1), jnp.asarray(a2)
    if any(m != n and 1 not in (m, n) for m, n in zip(a1.shape[::-1], a2.shape[::-1], strict=False)):
        return jnp.asarray(False)
    return jnp.all(a1 == a2)


@fused()
def fmax(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The larger element. NaN loses."""
    x1, x2 = promote("fmax", x1, x2)
    return ops.where(ops.bitwise_or(ops.gt(x1, x2), ops.is_nan(x2)), x1, x2)


@fused()
def fmin(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The smaller element. NaN loses."""
    x1, x2 = promote("fmin", x1, x2)
    return ops.where(ops.bitwise_or(ops.lt(x1, x2), ops.is_nan(x2)), x1, x2)


def sign(x: ArrayLike, /) -> Array:
    """-1, 0 or 1. For a complex number, `x / abs(x)`."""
    return ops.sign(as_array("sign", x))


@fused()
def fabs(x: ArrayLike, /) -> Array:
    """The magnitude of a real number, as a float."""
    (x,) = promote_inexact("fabs", x)
    _refuse_complex("fabs", x)
    return ops.abs(x)


def _bits(x: Array) -> Array:
    return ops.bitcast_convert_type(x, dtypes.signed_of(x.dtype))


@fused()
def signbit(x: ArrayLike, /) -> Array:
    """Whether the sign bit is set, as it is in -0.0."""
    x = as_array("signbit", x)
    _refuse_complex("signbit", x, error=ValueError)
    return _everywhere(x, False) if x.aval.kind in "bu" else ops.lt(_bits(x), 0)


@fused()
def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    x1, x2 = promote_inexact("copysign", x1, x2)
    _refuse_complex("copysign", x1)
    size = ops.abs(x1)
    return ops.where(signbit(x2), ops.neg(size), size)


@fused()
def heaviside(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """0 below zero, 1 above it, and `x2` at zero."""
    x1, x2 = promote_inexact("heaviside", x1, x2)
    return ops.where(ops.lt(x1, 0), 0, ops.where(ops.gt(x1, 0), 1, ops.where(ops.is_nan(x1), x1, x2)))


def _rounding(name: str, doc: str, operation: Function) -> Function:
    def function(x: ArrayLike, /) -> Array:
        x = as_array(name, x)
        return x if x.aval.kind in "biu" else operation(x)

    return named(function, name, doc)


floor = _rounding("floor", "Rounds down.", ops.floor)
ceil = _rounding("ceil", "Rounds up.", ops.ceil)


@fused()
def trunc(x: ArrayLike) -> Array:
    """Rounds towards zero."""
    x = as_array("trunc", x)
    return x if x.aval.kind in "biu" else ops.truncate(x)


@fused()
def rint(x: ArrayLike, /) -> Array:
    """Rounds to the nearest whole float, ties to even."""
    x = as_array("rint", x)
    return ops.cast(x, dtypes.default_float()) if x.aval.kind in "biu" else round(x)


@fused()
def round(a: ArrayLike, decimals: int = 0, out: None = None) -> Array:
    """Rounds to a number of decimal places, ties to even."""
    refuse("round", out=out)
    a, decimals = as_array("round", a), static_int(decimals, "round", "decimals")
    if a.aval.kind == "c":
        return ops.complex(round(ops.real(a), decimals), round(ops.imag(a), decimals))
    if a.aval.kind in "iu":
        if decimals < 0:
            raise NotImplementedError("round: integers take no negative decimals. Convert them to floats first.")
        return a
    if a.aval.kind == "b":
        raise ValueError("round is not defined for booleans. Convert them with astype first.")
    if not decimals:
        return ops.round_even(a)
    wide, scale = ops.cast(a, dtypes.float32) if a.dtype is dtypes.float16 else a, 10.0**decimals
    return ops.cast(ops.div(ops.round_even(ops.mul(wide, scale)), scale), a.dtype, a.weak_type)


@fused()
def modf(x: ArrayLike, /, out: None = None) -> tuple[Array, Array]:
    """The fractional and the whole part, both with the sign of `x`."""
    refuse("modf", out=out)
    (x,) = promote_inexact("modf", x)
    whole = ops.truncate(x)
    return ops.sub(x, whole), whole


def _power_of_two(exponent: Array, dtype: Any) -> Array:
    """Exactly `2 ** exponent`, for an exponent in the normal range of `dtype`."""
    info = dtypes.finfo(dtype)
    biased = ops.cast(ops.add(exponent, int(info.maxexp) - 1), dtypes.signed_of(dtype))
    return ops.bitcast_convert_type(ops.shift_left(biased, int(info.nmant)), dtype)


def _scale(x: Array, exponent: Array) -> Array:
    """`x * 2 ** exponent`. Three factors reach from the smallest float to the largest."""
    info = dtypes.finfo(x.dtype)
    for _ in range(3):
        part = ops.clamp(int(info.minexp), exponent, int(info.maxexp) - 1)
        x, exponent = ops.mul(x, _power_of_two(part, x.dtype)), ops.sub(exponent, part)
    return x


@fused()
def ldexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 * 2 ** x2`, exactly."""
    x1, x2 = as_arrays("ldexp", x1, x2)
    if x1.aval.kind == "c" or x2.aval.kind in "fc":
        raise ValueError(f"ldexp takes a real number and an integer, got {x1.dtype} and {x2.dtype}.")
    x1, x2 = promote_ranks("ldexp", promote_inexact("ldexp", x1)[0], x2)
    if x2.itemsize >= 4:
        x2 = ops.min(x2, 1 << 20) if x2.aval.kind == "u" else ops.clamp(-(1 << 20), x2, 1 << 20)
    wide = ops.cast(x1, dtypes.float32) if x1.itemsize < 4 else x1
    return ops.cast(_scale(wide, ops.cast(x2, dtypes.int32)), x1.dtype)


@fused()
def frexp(x: ArrayLike, /) -> tuple[Array, Array]:
    """A fraction of magnitude in [0.5, 1) and an exponent, such that `ldexp` of them is `x`."""
    (x,) = promote_inexact("frexp", x)
    _refuse_complex("frexp", x)
    wide = ops.cast(x, dtypes.float32) if x.itemsize < 4 else x
    info = dtypes.finfo(wide.dtype)
    digits = int(info.nmant)
    subnormal = ops.lt(ops.abs(wide), float(info.tiny))
    normal = ops.abs(ops.where(subnormal, ops.mul(wide, 2.0**digits), wide))
    exponent = ops.sub(ops.cast(ops.shift_right_logical(_bits(normal), digits), dtypes.int32), int(info.maxexp) - 2)
    exponent = ops.where(subnormal, ops.sub(exponent, digits), exponent)
    exponent = ops.where(ops.bitwise_and(ops.is_finite(wide), ops.ne(wide, 0)), exponent, 0)
    return ops.cast(_scale(wide, ops.neg(exponent)), x.dtype), exponent


@fused()
def nextafter(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The float next to `x` in the direction of `y`."""
    return webjax.lax.nextafter(*promote_inexact("nextafter", x, y))


@fused()
def spacing(x: ArrayLike, /) -> Array:
    """The distance from `x` to the next float away from zero."""
    (x,) = promote_inexact("spacing", x)
    _refuse_complex("spacing", x, error=ValueError)
    gap = ops.sub(nextafter(x, copysign(ops.scalar_like(x, math.inf), x)), x)
    # A device that flushes subnormals to zero gives no gap below the normal range.
    least = copysign(ops.scalar_like(x, float(dtypes.finfo(x.dtype).smallest_subnormal)), x)
    return ops.cast(ops.where(ops.eq(gap, 0), least, gap), x.dtype)


@fused()
def bitwise_count(x: ArrayLike, /) -> Array:
    """The number of set bits in the magnitude."""
    (x,) = promote_dtypes("bitwise_count", x, to=to_numeric)
    return ops.cast(ops.population_count(absolute(x)), dtypes.uint8)


def _integer_magnitudes(name: str, x1: ArrayLike, x2: ArrayLike) -> list[Array]:
    operands = promote(name, x1, x2)
    if get_aval(operands[0]).kind not in "iu":
        raise ValueError(f"{name} takes integers, got {operands[0].dtype}.")
    weak = all(x.weak_type for x in operands)
    return [ops.cast(absolute(x), x.dtype, weak) for x in jnp.broadcast_arrays(*operands)]


@fused()
def gcd(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The greatest common divisor, by Euclid's algorithm."""

    def step(pair: tuple[Array, Array]) -> tuple[Array, Array]:
        a, b = pair
        return ops.where(ops.eq(b, 0), a, b), jnp.fmod(a, b)

    start = tuple(_integer_magnitudes("gcd", x1, x2))
    return absolute(webjax.lax.while_loop(lambda pair: jnp.any(pair[1]), step, start)[0])


@fused()
def lcm(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The least common multiple."""
    a, b = _integer_magnitudes("lcm", x1, x2)
    divisor = gcd(a, b)
    return ops.mul(a, ops.div(b, ops.where(ops.eq(divisor, 0), 1, divisor)))


around = round

__all__ = [
    "allclose", "around", "array_equal", "array_equiv", "bitwise_count", "ceil", "copysign", "fabs", "floor", "fmax",
    "fmin", "frexp", "gcd", "heaviside", "isclose", "isfinite", "isinf", "isnan", "isneginf", "isposinf", "lcm",
    "ldexp", "modf", "nan_to_num", "nextafter", "rint", "round", "sign", "signbit", "spacing", "trunc",
]  # fmt: skip
