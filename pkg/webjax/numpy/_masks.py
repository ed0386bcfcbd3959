"""Results whose length depends on a mask. Called eagerly they read the count back; under jit they need `size=`."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error, is_concrete
from webjax.core.avals import ShapedArray
from webjax.core.trace import current, eval_trace
from webjax.numpy._index_plan import positions
from webjax.numpy._take import along, flat
from webjax.numpy._util import as_array, as_arrays, refuse
from webjax.transforms.fused import fused

__all__ = ["argwhere", "compress", "delete", "extract", "flatnonzero", "insert", "nonzero"]


def static_size(name: str, size: Any) -> int:
    found: int = concrete_or_error(operator.index, size, f"{name}: the result's size must be static.")
    if found < 0:
        raise ValueError(f"{name}: the result's size cannot be negative, got {found}.")
    return found


def known(name: str, x: Array, way_out: str = "Under jit, pass size=.") -> Array:
    """The values of `x`, on which the result's shape depends."""
    return concrete_or_error(None, x, f"{name}: the values decide the result's shape. {way_out}")


def result_size(name: str, mask: Array, size: Any) -> int:
    """`size` if it is given, or else how many elements of `mask` are not zero."""
    if size is not None:
        return static_size(name, size)
    mask = known(name, mask)
    # The count is needed now, even if a transformation around this call would only record it.
    token = current.set(eval_trace)
    try:
        return int(jnp.count_nonzero(mask))
    finally:
        current.reset(token)


def marked_places(mask: Array, size: int) -> tuple[Array, Array]:
    """The first `size` flat positions where `mask` is not zero, padded with zeros, and which of them are real."""
    mask = ops.cast(flat(mask), dtypes.bool_)
    slots = ops.where(mask, ops.sub(ops.cumsum(ops.cast(mask, dtypes.int32)), 1), size)
    places = ops.filled(ShapedArray((size,), dtypes.int32), -1)
    places = places.at[slots].set(ops.iota(dtypes.int32, mask.size), unique_indices=True, wrap_negative_indices=False)
    return ops.max(places, 0), ops.ge(places, 0)


@fused("a", "fills")
def _nonzero(a: Array, size: int, fills: Sequence[ArrayLike] | None) -> tuple[Array, ...]:
    rest, real = marked_places(a, size)
    found = []
    for length in reversed(a.shape[1:]):
        found.append(ops.rem(rest, max(length, 1)))
        rest = ops.div(rest, max(length, 1))
    found = [ops.cast(index, dtypes.default_int()) for index in (rest, *reversed(found))]
    return tuple(found if fills is None else map(jnp.where, [real] * a.ndim, found, fills))


def nonzero(a: ArrayLike, *, size: int | None = None, fill_value: Any = None) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array an axis. `fill_value` pads them to `size`."""
    a = as_array("nonzero", a)
    if not a.ndim:
        raise ValueError("nonzero needs an array with at least one axis. Use jnp.atleast_1d first.")
    fills = fill_value if fill_value is None or isinstance(fill_value, tuple) else (fill_value,) * a.ndim
    if fills is not None and (len(fills) != a.ndim or any(map(jnp.ndim, fills))):
        raise ValueError(f"nonzero: fill_value is a scalar or a tuple of {a.ndim} scalars, got {fill_value}.")
    return _nonzero(a, result_size("nonzero", a, size), fills)


def flatnonzero(a: ArrayLike, *, size: int | None = None, fill_value: Any = None) -> Array:
    """`nonzero` of the flattened array."""
    a = as_array("flatnonzero", a)
    return nonzero(flat(a), size=result_size("flatnonzero", a, size), fill_value=fill_value)[0]


def argwhere(a: ArrayLike, *, size: int | None = None, fill_value: Any = None) -> Array:
    """The indices of the elements that are not zero, one row an element."""
    a = as_array("argwhere", a)
    size = result_size("argwhere", a, size)
    if not a.ndim:
        return ops.filled(ShapedArray((size, 0), dtypes.default_int()), 0)
    return jnp.stack(nonzero(a, size=size, fill_value=fill_value), 1)


@fused("mask", "a", "fill_value")
def keep_marked(mask: Array, a: Array, axis: int, size: int, fill_value: ArrayLike | None) -> Array:
    """The slices of `a` that `mask` marks, padded to `size` with `fill_value`, or with the first slice of `a`."""
    places, real = marked_places(mask, size)
    if a.shape[axis]:
        kept = jnp.take(a, places, axis, mode="clip")
    else:
        kept = ops.filled(a.aval.update(shape=(*a.shape[:axis], size, *a.shape[axis + 1 :])), 0)
    if fill_value is None:
        return kept
    fill = ops.expand_to(ops.cast(fill_value, a.dtype, a.weak_type), kept.shape)
    return ops.where(ops.expand_dims(real, ops.other_axes(a.ndim, [axis])), kept, fill)


def compress(
    condition: ArrayLike,
    a: ArrayLike,
    axis: int | None = None,
    *,
    size: int | None = None,
    fill_value: ArrayLike = 0,
    out: None = None,
) -> Array:
    """The slices of `a` along `axis` where the vector `condition` holds."""
    refuse("compress", out=out)
    condition, (a, axis) = as_array("compress", condition), along("compress", a, axis)
    length = a.shape[axis]
    if condition.ndim != 1:
        raise ValueError(f"compress: the condition must be one-dimensional, got {condition.aval}.")
    if size is None and not is_concrete(condition):
        bool(jnp.any(condition))  # Raises the error that says where the tracer came from.
    if size is None and condition.size > length and jnp.any(condition[length:]):
        raise ValueError(f"compress: the condition selects entries past the {length} that the axis has.")
    size = result_size("compress", condition, size)
    if size > length:
        raise ValueError(f"compress: size={size} is more than the {length} entries of the axis.")
    return keep_marked(condition[:length] if condition.size > length else condition, a, axis, size, fill_value)


def extract(condition: ArrayLike, arr: ArrayLike, *, size: int | None = None, fill_value: ArrayLike = 0) -> Array:
    """The elements of `arr` where `condition` holds, both flattened."""
    condition, arr = as_arrays("extract", condition, arr)
    return compress(flat(condition), arr, size=size, fill_value=fill_value)


@fused("arr", "indices")
def _without(arr: Array, indices: Array, axis: int, size: int) -> Array:
    kept = jnp.ones(arr.shape[axis], bool).at[indices].set(False, unique_indices=True, mode="clip")
    return keep_marked(kept, arr, axis, size, None)


def delete(
    arr: ArrayLike, obj: ArrayLike | slice, axis: int | None = None, *, assume_unique_indices: bool = False
) -> Array:
    """`arr` without the slices along `axis` that `obj` selects. Traced indices need `assume_unique_indices`."""
    arr, axis = along("delete", arr, axis)
    length = arr.shape[axis]
    if isinstance(obj, slice):
        obj = np.arange(length, dtype=np.int32)[obj]
    elif type(obj) is int:
        if not -length <= obj < length:
            raise ValueError(f"delete: index {obj} is out of bounds for an axis of size {length}.")
        obj = np.asarray(obj)
    indices: ArrayLike = obj if isinstance(obj, np.ndarray) else as_array("delete", obj)
    if indices.dtype == dtypes.bool_:
        if indices.shape != (length,):
            raise ValueError(f"delete: a mask needs the shape {(length,)} of the axis, got {indices.shape}.")
        return keep_marked(~indices, arr, axis, length - result_size("delete", indices, None), None)
    if indices.dtype.kind not in "iu":
        raise ValueError(f"delete: obj must be a slice, integers or a mask, got dtype {indices.dtype}.")
    if assume_unique_indices:
        return _without(arr, indices, axis, length - indices.size)
    values = concrete_or_error(np.asarray, indices, "delete: under jit, pass assume_unique_indices=True.")
    if values.size and not -length <= int(values.min()) <= int(values.max()) < length:
        raise IndexError(f"delete: an index is out of bounds for an axis of size {length}.")
    return _without(arr, indices, axis, length - len({int(value) % length for value in values.flat}))


@fused("arr", "indices", "values")
def _insert(arr: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: int | None) -> Array:
    (arr, axis), (indices, values) = along("insert", arr, axis), as_arrays("insert", indices, values)
    if indices.ndim > 1 or indices.aval.kind not in "iu":
        raise ValueError(f"insert: obj must be a slice, an integer or a vector of integers, got {indices.aval}.")
    length = arr.shape[axis]
    values = ops.expand_dims(ops.cast(values, arr.dtype, arr.weak_type), range(arr.ndim - values.ndim))
    if not indices.ndim:
        values = ops.move_axis(values, 0, axis)
    count = values.shape[axis] if indices.size == 1 else indices.size
    indices = ops.expand_to(ops.clamp(0, positions(flat(indices), length), length), (count,))
    # Each new slice moves up by the number of new ones before it, and each old one by those that land before it.
    new = indices + ops.cast(jnp.argsort(jnp.argsort(indices)), dtypes.int32)
    old, _ = marked_places(jnp.ones(length + count, bool).at[new].set(False, unique_indices=True), length)
    result = ops.filled(arr.aval.update(shape=(*arr.shape[:axis], length + count, *arr.shape[axis + 1 :])), 0)
    for places, part in ((old, arr), (new, values)):
        result = result.at[(slice(None),) * axis + (places,)].set(part, unique_indices=True)
    return result


def insert(arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None) -> Array:
    """`arr` with `values` put in before the positions `obj` of `axis`."""
    if isinstance(obj, slice):
        arr, axis = along("insert", arr, axis)
        obj = np.arange(arr.shape[axis], dtype=np.int32)[obj]
    return _insert(arr, obj, values, axis)
