"""The functions behind Python's operators, and selection."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.dtypes import DType, DTypeLike
from webjax.numpy._ufunc import ufunc
from webjax.numpy._util import as_array, check_arrays, promote, promote_dtypes, promote_inexact, promote_ranks
from webjax.primitives.elementwise import named
from webjax.transforms.fused import fused

Function = Callable[..., Array]


def to_numeric(dtype: DType) -> DType:
    """Booleans count as int32 where an operation has no meaning for them."""
    return dtypes.int32 if dtype is dtypes.bool_ else dtype


def truth(name: str, x: ArrayLike) -> Array:
    """Whether each element is not zero."""
    x = as_array(name, x)
    return x if x.aval.kind == "b" else ops.ne(x, 0)


def _binary(name: str, doc: str, operation: Function, on_booleans: Function | None = None, to: Any = None) -> Function:
    def function(x: ArrayLike, y: ArrayLike, /) -> Array:
        x, y = promote(name, x, y, to=to)
        return on_booleans(x, y) if on_booleans and x.aval.kind == "b" else operation(x, y)

    return fused()(named(function, name, doc))


def _logical(name: str, doc: str, operation: Function) -> Function:
    def function(x: ArrayLike, y: ArrayLike, /) -> Array:
        return operation(*promote_ranks(name, truth(name, x), truth(name, y)))

    return fused()(named(function, name, doc))


def binary_ufunc(function: Function, identity: Any = None, **methods: Any) -> ufunc:
    return ufunc(function, 2, 1, identity=identity, call=function, **methods)


def _reducer(name: str) -> Function:
    def reduce(a: ArrayLike, **options: Any) -> Array:
        from webjax.numpy import _ufunc_loops

        return _ufunc_loops.reduce_natively(name, a, **options)

    return reduce


def _running(name: str) -> Function:
    def accumulate(a: ArrayLike, axis: int, dtype: DTypeLike) -> Array:
        from webjax.numpy import _ufunc_loops

        return _ufunc_loops.accumulate_natively(name, a, axis, dtype)

    return accumulate


def _scatterer(method: str, on_booleans: str) -> Function:
    def at(a: ArrayLike, indices: Any, b: ArrayLike) -> Array:
        a = as_array("at", a)
        if a.aval.kind == "b":
            return getattr(a.at[indices], on_booleans)(truth("at", b))
        return getattr(a.at[indices], method)(b)

    return at


add = binary_ufunc(
    _binary("add", "`x + y`.", ops.add, ops.bitwise_or),
    0,
    reduce=_reducer("sum"),
    accumulate=_running("cumsum"),
    at=_scatterer("add", "max"),
)
multiply = binary_ufunc(
    _binary("multiply", "`x * y`.", ops.mul, ops.bitwise_and),
    1,
    reduce=_reducer("prod"),
    accumulate=_running("cumprod"),
    at=_scatterer("multiply", "min"),
)
subtract = binary_ufunc(_binary("subtract", "`x - y`.", ops.sub), at=_scatterer("subtract", "subtract"))
maximum = binary_ufunc(
    _binary("maximum", "The larger element. NaN wins.", ops.max),
    reduce=_reducer("max"),
    accumulate=_running("cummax"),
    at=_scatterer("max", "max"),
)
minimum = binary_ufunc(
    _binary("minimum", "The smaller element. NaN wins.", ops.min),
    reduce=_reducer("min"),
    accumulate=_running("cummin"),
    at=_scatterer("min", "min"),
)
bitwise_and = binary_ufunc(_binary("bitwise_and", "`x & y`.", ops.bitwise_and), -1, reduce=_reducer("bitwise_and"))
bitwise_or = binary_ufunc(_binary("bitwise_or", "`x | y`.", ops.bitwise_or), 0, reduce=_reducer("bitwise_or"))
bitwise_xor = binary_ufunc(_binary("bitwise_xor", "`x ^ y`.", ops.bitwise_xor), 0, reduce=_reducer("bitwise_xor"))
logical_and = binary_ufunc(
    _logical("logical_and", "Whether both are true.", ops.bitwise_and), True, reduce=_reducer("logical_and")
)
logical_or = binary_ufunc(
    _logical("logical_or", "Whether either is true.", ops.bitwise_or), False, reduce=_reducer("logical_or")
)
logical_xor = binary_ufunc(
    _logical("logical_xor", "Whether just one is true.", ops.bitwise_xor), False, reduce=_reducer("logical_xor")
)

equal = _binary("equal", "`x == y`.", ops.eq)
not_equal = _binary("not_equal", "`x != y`.", ops.ne)
less = _binary("less", "`x < y`. Complex numbers compare by real part, then imaginary.", ops.lt)
less_equal = _binary("less_equal", "`x <= y`.", ops.le)
greater = _binary("greater", "`x > y`.", ops.gt)
greater_equal = _binary("greater_equal", "`x >= y`.", ops.ge)
left_shift = bitwise_left_shift = _binary("left_shift", "`x << y`.", ops.shift_left, to=to_numeric)


@fused()
def right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >> x2`, which keeps the sign."""
    x1, x2 = promote("right_shift", x1, x2, to=to_numeric)
    return (ops.shift_right_logical if x1.aval.kind == "u" else ops.shift_right_arithmetic)(x1, x2)


@fused()
def _negative(x: ArrayLike, /) -> Array:
    """`-x`."""
    return ops.neg(as_array("negative", x))


negative = ufunc(_negative, 1, 1, name="negative", call=_negative)


def positive(x: ArrayLike, /) -> Array:
    """`+x`."""
    return as_array("positive", x)


def absolute(x: ArrayLike, /) -> Array:
    """The magnitude."""
    x = as_array("absolute", x)
    return x if x.aval.kind in "bu" else ops.abs(x)


def invert(x: ArrayLike, /) -> Array:
    """`~x`."""
    return ops.bitwise_not(as_array("invert", x))


@fused()
def logical_not(x: ArrayLike, /) -> Array:
    """Whether each element is zero."""
    return ops.bitwise_not(truth("logical_not", x))


@fused()
def true_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 / x2`."""
    return ops.div(*promote_inexact("true_divide", x1, x2))


def _real_operands(name: str, x1: ArrayLike, x2: ArrayLike) -> list[Array]:
    operands = promote(name, x1, x2, to=to_numeric)
    if operands[0].aval.kind == "c":
        raise TypeError(f"{name} is not defined for complex numbers. Take the real part first.")
    return operands


def _overshoots(rest: Array, divisor: Array) -> Array:
    """Where dividing towards zero went past the floor: the remainder's sign is not the divisor's."""
    return ops.bitwise_and(ops.ne(rest, 0), ops.ne(ops.lt(rest, 0), ops.lt(divisor, 0)))


@fused()
def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 // x2`."""
    x1, x2 = _real_operands("floor_divide", x1, x2)
    if x1.aval.kind == "u":
        return ops.div(x1, x2)
    rest = ops.rem(x1, x2)
    if x1.aval.kind == "i":
        quotient = ops.div(x1, x2)
        inexact = ops.bitwise_and(ops.ne(rest, 0), ops.ne(ops.sign(x1), ops.sign(x2)))
        return ops.where(inexact, ops.sub(quotient, 1), quotient)
    # Without its remainder, the quotient is within rounding error of a whole number.
    quotient = ops.div(ops.sub(x1, rest), x2)
    quotient = ops.where(_overshoots(rest, x2), ops.sub(quotient, 1), quotient)
    return ops.round_even(ops.where(ops.eq(x2, 0), ops.div(x1, x2), quotient))


def _nonzero_if_integer(divisor: Array) -> Array:
    return ops.where(ops.eq(divisor, 0), 1, divisor) if divisor.aval.kind in "iu" else divisor


@fused()
def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 % x2`, which has the sign of `x2`."""
    x1, x2 = _real_operands("remainder", x1, x2)
    rest = ops.rem(x1, _nonzero_if_integer(x2))
    return rest if x1.aval.kind == "u" else ops.where(_overshoots(rest, x2), ops.add(rest, x2), rest)


@fused()
def fmod(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The remainder that has the sign of `x1`."""
    x1, x2 = _real_operands("fmod", x1, x2)
    return ops.rem(x1, _nonzero_if_integer(x2))


@fused()
def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`."""
    return floor_divide(x1, x2), remainder(x1, x2)


@fused("x")
def _static_power(x: ArrayLike, exponent: int) -> Array:
    return ops.integer_pow(promote_dtypes("power", x, to=to_numeric)[0], exponent)


def _integer_power(base: Array, exponent: Array) -> Array:
    """Squares and multiplies once for each bit of the exponent."""

    def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        result, square, rest = state
        result = ops.where(ops.ne(ops.bitwise_and(rest, 1), 0), ops.mul(result, square), result)
        return result, ops.mul(square, square), ops.shift_right_logical(rest, 1)

    base, exponent = (ops.cast(x, x.dtype) for x in jnp.broadcast_arrays(base, exponent))
    return webjax.lax.fori_loop(0, 8 * base.itemsize, step, (ops.filled(base.aval, 1), base, exponent))[0]


@fused()
def _power(x1: ArrayLike, x2: ArrayLike) -> Array:
    if get_aval(x1).kind in "fc" and get_aval(x2).kind in "iu":
        base = ops.cast(x1, get_aval(x1).dtype, get_aval(x1).weak_type and get_aval(x2).weak_type)
        return ops.pow(*promote_ranks("power", base, ops.as_array(x2)))
    x1, x2 = promote("power", x1, x2, to=to_numeric)
    return _integer_power(x1, x2) if x1.aval.kind in "iu" else ops.pow(x1, x2)


def power(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 ** x2`. An exponent that is a Python int becomes multiplications."""
    x1, x2 = check_arrays("power", x1, x2)
    if isinstance(x2, (int, np.integer)):
        return _static_power(x1, operator.index(x2))
    return _power(x1, x2)


@fused()
def _where(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> Array:
    operands = [truth("where", condition), *promote_dtypes("where", x, y)]
    shapes = [operand.shape for operand in operands]
    rank = len(jnp.broadcast_shapes(*shapes))
    return ops.where(*[ops.expand_dims(a, range(rank - a.ndim)) if 0 < a.ndim < rank else a for a in operands])


def where(
    condition: ArrayLike,
    x: ArrayLike = None,
    y: ArrayLike = None,
    /,
    *,
    size: int | None = None,
    fill_value: Any = None,
) -> Any:
    """`x` where `condition` holds, else `y`. With `condition` alone, it is `nonzero`."""
    if x is None and y is None:
        return jnp.nonzero(condition, size=size, fill_value=fill_value)
    if x is None or y is None:
        raise TypeError("where: give both x and y, or neither.")
    if size is not None or fill_value is not None:
        raise ValueError("where: size and fill_value belong to the form without x and y.")
    return _where(condition, x, y)


@fused("arr", "min", "max")
def clip(arr: ArrayLike = None, /, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """Limits values to the range from `min` to `max`. Either may be None."""
    if arr is None:
        raise ValueError("clip: no array was given.")
    if any(get_aval(x).kind == "c" for x in check_arrays("clip", *[x for x in (arr, min, max) if x is not None])):
        raise ValueError("clip: complex numbers have no order. Clip the real and imaginary parts separately.")
    result = as_array("clip", arr) if min is None else maximum(min, arr)
    return result if max is None else minimum(max, result)


abs, divide, mod, pow = absolute, true_divide, remainder, power
bitwise_not = bitwise_invert = invert
bitwise_right_shift = right_shift

__all__ = [
    "abs", "absolute", "add", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "clip", "divide", "divmod", "equal", "floor_divide", "fmod", "greater",
    "greater_equal", "invert", "left_shift", "less", "less_equal", "logical_and", "logical_not", "logical_or",
    "logical_xor", "maximum", "minimum", "mod", "multiply", "negative", "not_equal", "positive", "pow", "power",
    "remainder", "right_shift", "subtract", "true_divide", "where",
]  # fmt: skip
