"""Filled arrays, slicing along one axis, and the identities that transformations notice."""

import operator
from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes, tree
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import broadcast_shapes, canonical_axis, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding

__all__ = [
    "broadcast_shapes", "dynamic_index_in_dim", "dynamic_slice_in_dim", "dynamic_update_index_in_dim",
    "dynamic_update_slice_in_dim", "full", "full_like", "index_in_dim", "mul", "optimization_barrier", "reduce_sum",
    "stop_gradient",
]  # fmt: skip


def stop_gradient(x: Any) -> Any:
    """The same pytree, which derivatives treat as a constant."""
    return tree.tree_map(
        lambda leaf: ops.stop_gradient_p.bind(leaf) if get_aval(leaf).kind in "fc" else ops.as_array(leaf), x
    )


def optimization_barrier(operand: Any, /) -> Any:
    """The same pytree. The compiler moves no work across it."""
    leaves, structure = tree.tree_flatten(operand)
    return structure.unflatten(ops.optimization_barrier_p.bind(*leaves))


def _filler(value: ArrayLike, dtype: DType, weak_type: bool) -> Array:
    """Converts as an array would be converted, so a Python int that does not fit wraps around."""
    if type(value) is int and dtypes.is_integer(dtype):
        lowest = int(dtypes.iinfo(dtype).min)
        value = (value - lowest) % (1 << 8 * dtype.itemsize) + lowest
    return ops.cast(value, dtype, weak_type)


def full(shape: Sequence[int], fill_value: ArrayLike, dtype: DTypeLike = None, *, sharding: Any = None) -> Array:
    """An array with a scalar everywhere."""
    check_sharding("full", sharding)
    aval = get_aval(fill_value)
    if aval.ndim:
        raise TypeError(f"full: fill_value must be a scalar, got {aval}. Use broadcast_in_dim for an array.")
    value = fill_value if dtype is None else _filler(fill_value, dtypes.user_dtype(dtype, "full"), False)
    return ops.broadcast(value, canonical_shape(shape, "full"))


def full_like(
    x: ArrayLike, fill_value: ArrayLike, dtype: DTypeLike = None, shape: Any = None, sharding: Any = None
) -> Array:
    """An array with a scalar everywhere, of the type of `x` unless `dtype` or `shape` is given."""
    aval = get_aval(x)
    value = _filler(fill_value, aval.dtype, aval.weak_type) if dtype is None else fill_value
    return full(aval.shape if shape is None else shape, value, dtype, sharding=sharding)


def mul(x: ArrayLike, y: ArrayLike, *, out_dtype: DTypeLike = None) -> Array:
    """The elementwise product. With `out_dtype`, both operands are converted to it first."""
    if out_dtype is not None:
        dtype = dtypes.user_dtype(out_dtype, "mul")
        x, y = (ops.cast(operand, dtype, get_aval(operand).weak_type) for operand in (x, y))
    return ops.mul(x, y)


def reduce_sum(operand: ArrayLike, axes: Sequence[int], *, out_sharding: Any = None) -> Array:
    """Sums over `axes`, which are counted from the front."""
    check_sharding("reduce_sum", out_sharding)
    return ops.reduce_sum(operand, axes)


def index_in_dim(operand: ArrayLike, index: int, axis: int = 0, keepdims: bool = True) -> Array:
    """The slice at one static index of an axis."""
    aval, index = get_aval(operand), operator.index(index)
    size = aval.shape[canonical_axis(axis, aval.ndim, "index_in_dim")]
    if not -size <= index < size:
        raise IndexError(f"index_in_dim: index {index} is out of bounds for axis {axis} of {aval}.")
    result = ops.slice_in_dim(operand, index % size, index % size + 1, axis=axis)
    return result if keepdims else ops.squeeze(result, [axis])


def _starts_along(name: str, operand: ArrayLike, start: ArrayLike, axis: int) -> list[ArrayLike]:
    starts: list[ArrayLike] = [0] * get_aval(operand).ndim
    starts[canonical_axis(axis, len(starts), name)] = start
    return starts


def dynamic_slice_in_dim(
    operand: ArrayLike, start_index: ArrayLike, slice_size: int, axis: int = 0, *, allow_negative_indices: bool = True
) -> Array:
    """`dynamic_slice` along one axis."""
    starts, sizes = _starts_along("dynamic_slice_in_dim", operand, start_index, axis), list(ops.shape_of(operand))
    sizes[axis] = slice_size
    return ops.dynamic_slice(operand, starts, sizes, allow_negative_indices=allow_negative_indices)


def dynamic_index_in_dim(
    operand: ArrayLike, index: ArrayLike, axis: int = 0, keepdims: bool = True, *, allow_negative_indices: bool = True
) -> Array:
    """The slice at one index of an axis, where the index is data."""
    result = dynamic_slice_in_dim(operand, index, 1, axis, allow_negative_indices=allow_negative_indices)
    return result if keepdims else ops.squeeze(result, [axis])


def dynamic_update_slice_in_dim(
    operand: ArrayLike, update: ArrayLike, start_index: ArrayLike, axis: int, *, allow_negative_indices: bool = True
) -> Array:
    """`dynamic_update_slice` along one axis."""
    starts = _starts_along("dynamic_update_slice_in_dim", operand, start_index, axis)
    return ops.dynamic_update_slice(operand, update, starts, allow_negative_indices=allow_negative_indices)


def dynamic_update_index_in_dim(
    operand: ArrayLike, update: ArrayLike, index: ArrayLike, axis: int, *, allow_negative_indices: bool = True
) -> Array:
    """Writes `update`, which may lack `axis`, at one index of that axis."""
    if get_aval(update).ndim != get_aval(operand).ndim:
        update = ops.expand_dims(update, [axis])
    return dynamic_update_slice_in_dim(operand, update, index, axis, allow_negative_indices=allow_negative_indices)
