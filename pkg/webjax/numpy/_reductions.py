"""Reductions over axes, and their running forms."""

import math
from collections.abc import Callable
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_axes, canonical_axis
from webjax.core.dtypes import DType, DTypeLike
from webjax.numpy._arithmetic import truth
from webjax.numpy._util import as_array, promote_inexact, refuse
from webjax.primitives.elementwise import named
from webjax.transforms.fused import fused

Function = Callable[..., Array]
Axes = tuple[int, ...]


def reduced_axes(name: str, a: Array, axis: Any) -> Axes:
    return canonical_axes(concrete_or_error(None, axis, f"{name}: `axis` must be known while tracing."), a.ndim, name)


def _widened(dtype: DType) -> DType:
    """Sums of half-precision floats are kept in float32."""
    return dtypes.float32 if dtypes.KIND[dtype] == "f" and dtype.itemsize < 4 else dtype


def _counting_dtype(dtype: DType) -> DType:
    """Small integers add up in the default integer."""
    kind = dtypes.KIND[dtype]
    default = dtypes.default_uint() if kind == "u" else dtypes.default_int()
    return default if kind in "biu" and dtype.itemsize < default.itemsize else dtype


def as_mask(name: str, where: ArrayLike) -> Array:
    mask = as_array(name, where)
    if mask.aval.kind != "b":
        raise ValueError(f"{name}: `where` must be boolean, got {mask.dtype}.")
    return mask


def fold(
    name: str,
    a: Array,
    operations: tuple[Function, Function],
    identity: Any,
    axis: Any,
    keepdims: bool,
    initial: ArrayLike = None,
    where: ArrayLike = None,
) -> Array:
    """Reduces in the dtype of `a`. `operations` are the reduction and its binary form."""
    reduce, combine = operations
    axes = reduced_axes(name, a, axis)
    if where is not None:
        a = jnp.where(as_mask(name, where), a, ops.scalar_like(a, identity))
    if 0 in [a.shape[d] for d in axes]:
        result = ops.filled(a.aval.update(shape=[a.shape[d] for d in ops.other_axes(a.ndim, axes)]), identity)
    else:
        result = reduce(a, axes)
    if initial is not None:
        start = jnp.asarray(initial, a.dtype) if type(initial) is int else ops.cast(initial, a.dtype)
        if start.ndim:
            raise ValueError(f"{name}: `initial` must be a scalar, got shape {start.shape}.")
        result = combine(start, result)
    return ops.expand_dims(result, axes) if keepdims else result


_ANY, _ALL = (ops.reduce_or, ops.bitwise_or), (ops.reduce_and, ops.bitwise_and)


def _total(name: str, doc: str, operations: Any, on_booleans: Any, identity: int) -> Function:
    def function(
        a: ArrayLike,
        axis: Any = None,
        dtype: DTypeLike = None,
        out: None = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = None,
        promote_integers: bool = True,
    ) -> Array:
        refuse(name, out=out)
        a = as_array(name, a)
        if dtype is not None:
            target = dtypes.user_dtype(dtype, name)
        else:
            target = _counting_dtype(a.dtype) if promote_integers or a.aval.kind == "b" else a.dtype
        chosen = on_booleans if target is dtypes.bool_ else operations
        result = fold(name, ops.cast(a, _widened(target)), chosen, identity, axis, keepdims, initial, where)
        return ops.cast(result, target)

    return fused("a", "initial", "where")(named(function, name, doc))


sum = _total("sum", "Adds up the elements along `axis`.", (ops.reduce_sum, ops.add), _ANY, 0)
prod = _total("prod", "Multiplies the elements along `axis`.", (ops.reduce_prod, ops.mul), _ALL, 1)


def _extremum(name: str, doc: str, operations: tuple[Function, Function]) -> Function:
    def function(
        a: ArrayLike,
        axis: Any = None,
        out: None = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = None,
    ) -> Array:
        refuse(name, out=out)
        a = as_array(name, a)
        if initial is None and where is not None:
            raise ValueError(f"{name} has no identity, so `where` needs `initial`.")
        if initial is None and 0 in [a.shape[d] for d in reduced_axes(name, a, axis)]:
            raise ValueError(f"{name} of a zero-size array has no identity. Pass `initial`.")
        identity = dtypes.extreme(a.dtype, highest=name == "min")
        return fold(name, ops.cast(a, a.dtype), operations, identity, axis, keepdims, initial, where)

    return fused("a", "initial", "where")(named(function, name, doc))


amax = max = _extremum("max", "The largest element along `axis`. NaN wins.", (ops.reduce_max, ops.max))
amin = min = _extremum("min", "The smallest element along `axis`. NaN wins.", (ops.reduce_min, ops.min))


def _quantifier(name: str, doc: str, operations: tuple[Function, Function], identity: bool) -> Function:
    def function(
        a: ArrayLike, axis: Any = None, out: None = None, keepdims: bool = False, *, where: ArrayLike = None
    ) -> Array:
        refuse(name, out=out)
        return fold(name, ops.cast(truth(name, a), dtypes.bool_), operations, identity, axis, keepdims, None, where)

    return fused("a", "where")(named(function, name, doc))


all = _quantifier("all", "Whether every element along `axis` is true.", _ALL, True)
any = _quantifier("any", "Whether some element along `axis` is true.", _ANY, False)


@fused()
def count_nonzero(a: ArrayLike, axis: Any = None, keepdims: bool = False) -> Array:
    """How many elements along `axis` are not zero."""
    return sum(truth("count_nonzero", a), axis, keepdims=keepdims)


@fused()
def ptp(a: ArrayLike, axis: Any = None, out: None = None, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    refuse("ptp", out=out)
    return ops.sub(max(a, axis, keepdims=keepdims), min(a, axis, keepdims=keepdims))


def count_selected(name: str, a: Array, axis: Any, keepdims: bool, where: ArrayLike, dtype: DType) -> Array:
    """How many elements go into each result of a reduction."""
    if where is None:
        return ops.cast(float(math.prod(a.shape[d] for d in reduced_axes(name, a, axis))), dtype)
    return ops.cast(sum(jnp.broadcast_to(as_mask(name, where), a.shape), axis, keepdims=keepdims), dtype)


@fused("a", "where")
def mean(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = None,
) -> Array:
    """The arithmetic mean along `axis`."""
    refuse("mean", out=out)
    a = as_array("mean", a)
    target = dtypes.to_inexact(a.dtype) if dtype is None else dtypes.user_dtype(dtype, "mean")
    total = sum(a, axis, _widened(target), keepdims=keepdims, where=where)
    total = ops.cast(total, dtypes.to_inexact(total.dtype))
    return ops.cast(ops.div(total, count_selected("mean", a, axis, keepdims, where, total.dtype)), target)


def variance(
    name: str, a: Array, axis: Any, dtype: DTypeLike, ddof: Any, keepdims: bool, where: ArrayLike, centre: ArrayLike
) -> Array:
    """Two passes: the mean, then the squared distances from it."""
    target = dtypes.to_real(dtypes.to_inexact(a.dtype)) if dtype is None else dtypes.user_dtype(dtype, name)
    if a.aval.kind == "c" and dtype is not None and dtypes.KIND[target] != "c":
        raise ValueError(f"{name}: a complex array needs a complex dtype or none, got {target}.")
    working = _widened(dtypes.to_inexact(a.dtype if dtype is None else target))
    a = ops.cast(a, working)
    centre = mean(a, axis, keepdims=True, where=where) if centre is None else ops.cast(centre, working)
    distance = a - centre
    if where is not None:
        distance = jnp.where(as_mask(name, where), distance, 0)
    if a.aval.kind == "c":
        squares = ops.add(ops.square(ops.real(distance)), ops.square(ops.imag(distance)))
    else:
        squares = ops.square(distance)
    total = sum(squares, axis, keepdims=keepdims)
    freedom = ops.sub(count_selected(name, a, axis, keepdims, where, total.dtype), ops.cast(ddof, total.dtype))
    return ops.cast(ops.div(total, ops.where(ops.gt(freedom, 0), freedom, math.nan)), target)


def check_inexact(name: str, dtype: DTypeLike) -> None:
    if dtype is not None and not dtypes.is_inexact(dtypes.as_dtype(dtype)):
        raise ValueError(f"{name}: dtype must be floating or complex, got {dtypes.as_dtype(dtype)}.")


def _spread(name: str, doc: str) -> Function:
    def function(
        a: ArrayLike,
        axis: Any = None,
        dtype: DTypeLike = None,
        out: None = None,
        ddof: Any = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = None,
        mean: ArrayLike = None,
        correction: Any = None,
    ) -> Array:
        refuse(name, out=out)
        if correction is not None and not (isinstance(ddof, int) and ddof == 0):
            raise ValueError(f"{name}: `ddof` and `correction` are the same thing. Pass only one.")
        if name == "std":
            check_inexact(name, dtype)
        lost = ddof if correction is None else correction
        result = variance(name, as_array(name, a), axis, dtype, lost, keepdims, where, mean)
        return ops.sqrt(result) if name == "std" else result

    return fused("a", "where", "mean")(named(function, name, doc))


var = _spread("var", "The variance along `axis`, with a divisor of the count less `ddof`.")
std = _spread("std", "The square root of `var`.")


@fused("a", "weights")
def average(
    a: ArrayLike, axis: Any = None, weights: ArrayLike = None, returned: bool = False, keepdims: bool = False
) -> Any:
    """The weighted mean, and with `returned` also the sum of the weights."""
    if weights is None:
        (a,) = promote_inexact("average", a)
        result = mean(a, axis, keepdims=keepdims)
        total = count_selected("average", a, axis, keepdims, None, result.dtype)
    else:
        a, weights = as_array("average", a), as_array("average", weights)
        if weights.shape != a.shape:
            if axis is None:
                raise ValueError(f"average: weights of shape {weights.shape} need an `axis` of shape {a.shape}.")
            axes = reduced_axes("average", a, axis)
            if weights.shape != tuple(a.shape[d] for d in axes):
                raise ValueError(f"average: weights of shape {weights.shape} do not fit axis {axis} of {a.shape}.")
            ordered = ops.transpose(weights, ops.inverse_permutation(axes))
            weights = ops.expand_dims(ordered, ops.other_axes(a.ndim, axes))
        a, weights = promote_inexact("average", a, weights)
        total = sum(weights, axis, keepdims=keepdims)
        result = sum(a * weights, axis, keepdims=keepdims) / total
    return (result, ops.expand_to(total, result.shape)) if returned else result


def _position(name: str, doc: str, locate: Function) -> Function:
    def function(a: ArrayLike, axis: int | None = None, out: None = None, keepdims: bool | None = None) -> Array:
        refuse(name, out=out)
        a = as_array(name, a)
        x, along = _along(name, a, axis)
        if not x.shape[along]:
            raise ValueError(f"{name} of an empty sequence is not defined.")
        result = locate(x, along, dtypes.default_int())
        return ops.expand_dims(result, range(a.ndim) if axis is None else [along]) if keepdims else result

    return fused()(named(function, name, doc))


def _along(name: str, a: Array, axis: int | None) -> tuple[Array, int]:
    """An array and one of its axes. None stands for the only axis of the flattened array."""
    if axis is None:
        return ops.reshape(a, (a.size,)), 0
    return a, canonical_axis(concrete_or_error(None, axis, f"{name}: `axis` must be known."), a.ndim, name)


argmax = _position("argmax", "The index of the first largest element, or of the first NaN.", ops.argmax)
argmin = _position("argmin", "The index of the first smallest element, or of the first NaN.", ops.argmin)


def _running(name: str, doc: str, accumulate: Function) -> Function:
    def function(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: None = None) -> Array:
        refuse(name, out=out)
        a = as_array(name, a)
        a, axis = _along(name, a if a.ndim else ops.reshape(a, (1,)), axis)
        target = a.dtype if dtype is None else dtypes.user_dtype(dtype, name)
        if target is not dtypes.bool_:
            return accumulate(ops.cast(a, target), axis)
        counts = accumulate(ops.cast(truth(name, a), dtypes.default_int()), axis)
        return counts if dtype is None else ops.ne(counts, 0)

    return fused()(named(function, name, doc))


cumsum = _running("cumsum", "The running sum along `axis`, or of the flattened array.", ops.cumsum)
cumprod = _running("cumprod", "The running product along `axis`, or of the flattened array.", ops.cumprod)


def _cumulative(name: str, doc: str, accumulate: Function, identity: int) -> Function:
    def function(
        x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
    ) -> Array:
        x = as_array(name, x)
        if not x.ndim or (axis is None and x.ndim > 1):
            raise ValueError(f"{name} needs a 1-D array, or more dimensions and an `axis`. Got shape {x.shape}.")
        along = canonical_axis(axis or 0, x.ndim, name)
        result = accumulate(x, along, _counting_dtype(x.dtype) if dtype is None and identity == 0 else dtype)
        if not include_initial:
            return result
        return ops.pad(result, ops.scalar_like(result, identity), [(int(d == along), 0, 0) for d in range(x.ndim)])

    return fused()(named(function, name, doc))


cumulative_sum = _cumulative("cumulative_sum", "The running sum, optionally starting with 0.", cumsum, 0)
cumulative_prod = _cumulative("cumulative_prod", "The running product, optionally starting with 1.", cumprod, 1)

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "average", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "max", "mean", "min", "prod", "ptp", "std", "sum", "var",
]  # fmt: skip
