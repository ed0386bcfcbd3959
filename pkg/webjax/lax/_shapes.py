"""Conveniences for shapes, products and indexed updates."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import webjax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval, is_array_like
from webjax.core.avals import ShapedArray, canonical_axes, canonical_axis, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding
from webjax.transforms.fused import fused

__all__ = [
    "batch_matmul", "broadcast_like", "broadcast_to_rank", "collapse", "dot", "dtype", "empty", "index_take",
    "scatter_apply", "scatter_sub", "stack", "tile", "unstack",
]  # fmt: skip


def dtype(x: Any) -> DType:
    """The dtype that a value, or a value of this type, has as an array."""
    if is_array_like(x):
        return get_aval(x).dtype
    if x is None:
        raise ValueError("dtype: None has no dtype.")
    return dtypes.user_dtype(x if isinstance(x, type) else getattr(x, "dtype", x), "dtype")


def empty(shape: Any, dtype: DTypeLike, *, out_sharding: Any = None) -> Array:
    """An array whose values do not matter. They are zeros."""
    check_sharding("empty", out_sharding)
    return ops.filled(ShapedArray(canonical_shape(shape, "empty"), dtypes.user_dtype(dtype, "empty")), 0)


def broadcast_like(arr: ArrayLike, like_arr: ArrayLike) -> Array:
    """`arr` broadcast to the shape of `like_arr`."""
    return ops.expand_to(arr, ops.shape_of(like_arr))


def broadcast_to_rank(x: ArrayLike, rank: int) -> Array:
    """Adds leading axes of size 1 until there are `rank`."""
    return ops.broadcast(x, (1,) * (rank - get_aval(x).ndim))


def collapse(operand: ArrayLike, start_dimension: int, stop_dimension: int | None = None) -> Array:
    """Merges a range of axes into one."""
    shape = ops.shape_of(operand)
    start, stop, _ = slice(start_dimension, stop_dimension).indices(len(shape))
    if stop < start:
        raise ValueError(f"collapse: axes {start_dimension} to {stop_dimension} of shape {shape} run backwards.")
    return ops.reshape(operand, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


@fused("operand")
def tile(operand: ArrayLike, reps: Sequence[int]) -> Array:
    """Repeats the whole array `reps[i]` times along axis i."""
    shape = ops.shape_of(operand)
    if len(reps) != len(shape):
        raise TypeError(f"tile: reps needs one entry for each axis of shape {shape}, got {tuple(reps)}.")
    pairs = list(zip(reps, shape, strict=True))
    repeated = ops.broadcast_in_dim(operand, [n for pair in pairs for n in pair], range(1, 2 * len(shape), 2))
    return ops.reshape(repeated, [count * size for count, size in pairs])


@fused("operands")
def stack(operands: Sequence[ArrayLike], axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    shapes = [ops.shape_of(x) for x in operands]
    if len(set(shapes)) != 1:
        raise ValueError(f"stack needs one or more arrays of the same shape, got {shapes}.")
    axis = canonical_axis(axis, len(shapes[0]) + 1, "stack")
    return ops.concatenate([ops.expand_dims(x, [axis]) for x in operands], axis)


@fused("x")
def unstack(x: ArrayLike, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` at each index of `axis`."""
    axis = canonical_axis(axis, get_aval(x).ndim, "unstack")
    count = ops.shape_of(x)[axis]
    return tuple(ops.squeeze(piece, [axis]) for piece in ops.split(x, [1] * count, axis)) if count else ()


def dot(
    lhs: ArrayLike,
    rhs: ArrayLike,
    *,
    dimension_numbers: ops.DotDimensionNumbers | None = None,
    precision: ops.PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
    out_sharding: Any = None,
) -> Array:
    """The product of vectors or matrices, or `dot_general` if there are `dimension_numbers`."""
    if dimension_numbers is None:
        left, right = ops.shape_of(lhs), ops.shape_of(rhs)
        if not {len(left), len(right)} <= {1, 2} or left[-1] != right[0]:
            raise ValueError(
                f"dot: shapes {left} and {right} are not vectors or matrices that fit. Others need dimension_numbers."
            )
        dimension_numbers = (((len(left) - 1,), (0,)), ((), ()))
    return ops.dot_general(lhs, rhs, dimension_numbers, precision, preferred_element_type, out_sharding=out_sharding)


def batch_matmul(lhs: ArrayLike, rhs: ArrayLike, precision: ops.PrecisionLike = None) -> Array:
    """Multiplies the matrices in the last two axes. The other axes must agree."""
    left, right = get_aval(lhs), get_aval(rhs)
    if left.ndim != right.ndim or left.ndim < 2:
        raise ValueError(f"batch_matmul needs operands of one rank, at least 2, got {left} and {right}.")
    batch = range(left.ndim - 2)
    return ops.dot_general(lhs, rhs, (((left.ndim - 1,), (left.ndim - 2,)), (batch, batch)), precision)


@fused("src", "idxs")
def index_take(src: ArrayLike, idxs: Sequence[ArrayLike], axes: Sequence[int]) -> Array:
    """Indexes `axes` with one vector each, wrapping around. The vectors' axis comes first in the result."""
    shape = ops.shape_of(src)
    axes = canonical_axes(tuple(axes), len(shape), "index_take")
    indices = stack([webjax.numpy.mod(index, shape[axis]) for index, axis in zip(idxs, axes, strict=True)], 1)
    numbers = ops.GatherDimensionNumbers(tuple(range(1, len(shape) - len(axes) + 1)), tuple(sorted(axes)), axes)
    return ops.gather(src, indices, numbers, [1 if axis in axes else size for axis, size in enumerate(shape)])


def scatter_sub(
    operand: ArrayLike,
    scatter_indices: ArrayLike,
    updates: ArrayLike,
    dimension_numbers: ops.ScatterDimensionNumbers,
    *,
    indices_are_sorted: bool = False,
    unique_indices: bool = False,
    mode: str | ops.GatherScatterMode | None = None,
) -> Array:
    """Subtracts each update from the slice at its index vector."""
    return ops.scatter_add(
        operand, scatter_indices, ops.neg(updates), dimension_numbers, unique_indices=unique_indices, mode=mode
    )


@fused("operand", "scatter_indices")
def scatter_apply(
    operand: ArrayLike,
    scatter_indices: ArrayLike,
    func: Callable[[Array], Array],
    dimension_numbers: ops.ScatterDimensionNumbers,
    *,
    update_shape: Sequence[int] = (),
    indices_are_sorted: bool = False,
    unique_indices: bool = False,
    mode: str | ops.GatherScatterMode | None = None,
) -> Array:
    """Applies the scalar function `func` to each element once for every slice that covers it."""
    aval = get_aval(operand)
    zeros, ones = (
        ops.filled(ShapedArray(shape, dtypes.int32), n) for n, shape in enumerate((aval.shape, update_shape))
    )
    visits = ops.scatter_add(zeros, scatter_indices, ones, dimension_numbers, unique_indices=unique_indices, mode=mode)

    def apply(done: ArrayLike, x: Array) -> Array:
        applied = ops.reshape(webjax.vmap(func)(ops.reshape(x, [aval.size])), aval.shape)
        return ops.where(ops.gt(visits, ops.cast(done, dtypes.int32)), ops.cast(applied, aval.dtype, x.weak_type), x)

    if unique_indices or not aval.size:
        return apply(0, ops.as_array(operand))
    return webjax.lax.fori_loop(0, ops.reduce_max(visits, range(aval.ndim)), apply, operand)
