"""The methods of ufuncs: reductions where a primitive fits, and loops on the device for any other function."""

import math
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes, canonical_axis
from webjax.core.dtypes import DType, DTypeLike
from webjax.numpy._arithmetic import truth
from webjax.numpy._reductions import as_mask, fold
from webjax.numpy._ufunc import ufunc
from webjax.numpy._util import as_array, as_arrays, promote_inexact
from webjax.transforms.fused import fused

_BIT_FOLDS = {
    "and": (ops.reduce_and, ops.bitwise_and),
    "or": (ops.reduce_or, ops.bitwise_or),
    "xor": (ops.reduce_xor, ops.bitwise_xor),
}


def _operand(name: str, a: ArrayLike, dtype: DTypeLike) -> Array:
    a = as_array(name, a)
    return ops.cast(a, a.dtype if dtype is None else dtypes.user_dtype(dtype, name))


@fused("a", "initial", "where")
def reduce_natively(
    name: str, a: ArrayLike, axis: Any, dtype: DTypeLike, keepdims: bool, initial: ArrayLike, where: ArrayLike
) -> Array:
    if name in ("sum", "prod"):
        return getattr(jnp, name)(a, axis, dtype, keepdims=keepdims, initial=initial, where=where)
    if name in ("max", "min"):
        return getattr(jnp, name)(_operand(name, a, dtype), axis, keepdims=keepdims, initial=initial, where=where)
    family, operation = name.split("_")
    x = truth(name, a) if family == "logical" else _operand(name, a, dtype)
    if x.aval.kind not in "biu":
        raise ValueError(f"{name}.reduce takes integers or booleans, got {x.dtype}.")
    identity = 0 if operation != "and" else -1 if x.aval.kind == "i" else dtypes.extreme(x.dtype, highest=True)
    return _operand(name, fold(name, x, _BIT_FOLDS[operation], identity, axis, keepdims, initial, where), dtype)


@fused("a")
def accumulate_natively(name: str, a: ArrayLike, axis: int, dtype: DTypeLike) -> Array:
    if name in ("cumsum", "cumprod"):
        return getattr(jnp, name)(a, axis, dtype)
    x = _operand(name, a, dtype)
    return getattr(ops, name)(x, _one_axis("accumulate", x, axis))


@fused("a", "initial", "where")
def log_sum_exp(
    name: str,
    a: ArrayLike,
    log_base: float,
    axis: Any,
    dtype: DTypeLike,
    keepdims: bool,
    initial: ArrayLike,
    where: ArrayLike,
) -> Array:
    (x,) = promote_inexact(name, _operand(name, a, dtype))
    if where is not None:
        x = jnp.where(as_mask(name, where), x, -math.inf)
    peak = lax.stop_gradient(jnp.max(jnp.real(x), axis, keepdims=True, initial=-math.inf))
    peak = jnp.where(jnp.isfinite(peak), peak, 0)
    total = jnp.log(jnp.sum(jnp.exp((x - peak) * log_base), axis, keepdims=keepdims)) / log_base
    total += ops.reshape(peak, total.shape)
    return total if initial is None else getattr(jnp, name)(total, ops.cast(initial, total.dtype))


def _one_axis(method: str, a: Array, axis: Any) -> int:
    if axis is None or isinstance(axis, tuple):
        raise ValueError(f"ufunc.{method} works along one axis, got axis={axis}.")
    return canonical_axis(axis, a.ndim, method)


def _result_dtype(function: ufunc, a: Array, dtype: DTypeLike) -> DType:
    if dtype is not None:
        return dtypes.user_dtype(dtype, function.__name__)
    element = webjax.ShapeDtypeStruct((), a.dtype)
    return webjax.eval_shape(function, element, element).dtype


@fused("a", "initial", "where")
def reduce(
    function: ufunc, a: ArrayLike, axis: Any, dtype: DTypeLike, keepdims: bool, initial: ArrayLike, where: ArrayLike
) -> Array:
    name = f"{function.__name__}.reduce"
    a = as_array(name, a)
    axes, target = canonical_axes(axis, a.ndim, name), _result_dtype(function, a, dtype)
    initial = function.identity if initial is None else initial
    items = ops.merge_into_first(ops.cast(a, target), axes)
    mask = None if where is None else ops.merge_into_first(jnp.broadcast_to(as_mask(name, where), a.shape), axes)
    if initial is not None:
        start = jnp.full(items.shape[1:], initial, target)
    elif len(items):
        start, items = items[0], items[1:]
    else:
        raise ValueError(f"{name} of a zero-size array has no identity. Pass `initial`.")

    def step(total: Array, inputs: tuple[Array, Array | None]) -> tuple[Array, None]:
        item, counts = inputs
        combined = ops.cast(function(total, item), target)
        return combined if counts is None else ops.where(counts, combined, total), None

    result = lax.scan(step, start, (items, mask))[0]
    return ops.expand_dims(result, axes) if keepdims else result


@fused("a")
def accumulate(function: ufunc, a: ArrayLike, axis: int, dtype: DTypeLike) -> Array:
    a = as_array(f"{function.__name__}.accumulate", a)
    axis, target = _one_axis("accumulate", a, axis), _result_dtype(function, a, dtype)
    items = ops.move_axis(ops.cast(a, target), axis, 0)

    def step(total: Array, item: Array) -> tuple[Array, Array]:
        total = ops.cast(function(total, item), target)
        return total, total

    if len(items) > 1:
        items = ops.concatenate([items[:1], lax.scan(step, items[0], items[1:])[1]], 0)
    return ops.move_axis(items, 0, axis)


def at(function: ufunc, a: ArrayLike, indices: Any, b: ArrayLike) -> Array:
    a, *operands = as_arrays(f"{function.__name__}.at", a, *([] if b is None else [b]))
    places = ops.reshape(ops.iota(dtypes.int32, a.size), a.shape)[indices]
    return _apply_in_turn(function, a, places, operands)


@fused("a", "places", "operands")
def _apply_in_turn(function: ufunc, a: Array, places: Array, operands: list[Array]) -> Array:
    def step(flat: Array, inputs: list[Array]) -> tuple[Array, None]:
        place, *others = inputs
        value = function(ops.dynamic_slice(flat, [place], [1]), *others)
        return ops.dynamic_update_slice(flat, ops.cast(value, a.dtype), [place]), None

    if not places.size:
        return a
    inputs = [jnp.broadcast_to(x, places.shape).ravel() for x in (places, *operands)]
    return ops.reshape(lax.scan(step, ops.cast(a.ravel(), a.dtype), inputs)[0], a.shape)


@fused("a", "indices")
def reduceat(function: ufunc, a: ArrayLike, indices: Any, axis: int, dtype: DTypeLike) -> Array:
    a, starts = as_array(f"{function.__name__}.reduceat", a), jnp.asarray(indices)
    if not a.ndim or starts.ndim != 1 or starts.aval.kind not in "iu":
        raise ValueError(f"ufunc.reduceat takes an array and a vector of integers, got {a.aval} and {starts.aval}.")
    axis = _one_axis("reduceat", a, axis)
    items = ops.move_axis(_operand("reduceat", a, dtype), axis, 0)
    starts = ops.cast(starts, dtypes.int32)
    lengths = ops.expand_dims(jnp.append(starts, len(items))[1:] - starts, range(1, items.ndim))

    def step(totals: Array, offset: Array) -> tuple[Array, None]:
        combined = function(totals, jnp.take(items, starts + offset, 0, mode="clip"))
        return ops.where(offset < lengths, ops.cast(combined, items.dtype), totals), None

    totals = lax.scan(step, jnp.take(items, starts, 0, mode="clip"), jnp.arange(1, len(items), dtype=dtypes.int32))[0]
    return ops.move_axis(totals, 0, axis)


@fused("a", "b")
def outer(function: ufunc, a: ArrayLike, b: ArrayLike) -> Array:
    a, b = as_arrays(f"{function.__name__}.outer", a, b)
    return function(ops.reshape(a, a.shape + (1,) * b.ndim), ops.reshape(b, (1,) * a.ndim + b.shape))
