"""Primitives that only rearrange elements. The compiler turns them into index arithmetic."""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray, canonical_axes, canonical_axis, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.primitive import Primitive
from webjax.core.sharding import check_sharding
from webjax.core.tangents import is_undefined_primal
from webjax.primitives.elementwise import adopt_scalars
from webjax.primitives.helpers import (
    BatchAxis,
    batch_all_at_front,
    batch_at,
    batch_size,
    check_axes,
    check_kind,
    check_same_dtype,
    filled,
    insert_at,
    instantiate,
    inverse_permutation,
    move_axis,
    other_axes,
    scalar_like,
    shape_of,
    shift_past,
)

PaddingConfig = tuple[tuple[int, int, int], ...]


def ints(values: Iterable[Any]) -> tuple[int, ...]:
    return tuple(map(operator.index, values))


def _iota_type(*, dtype: DType, shape: Shape, dimension: int) -> ShapedArray:
    aval = ShapedArray(shape, dtype)
    check_kind("iota", aval, "iufc")
    check_axes("iota", [dimension], aval)
    return aval


iota_p = Primitive("iota", _iota_type)
iota_p.def_complex_lowering(lambda *, dtype, **params: ops.cast(iota_p.bind(dtype=dtypes.int32, **params), dtype))


def broadcasted_iota(dtype: DTypeLike, shape: Sequence[int], dimension: int, *, out_sharding: Any = None) -> Array:
    """An array whose elements are their own index along `dimension`."""
    check_sharding("broadcasted_iota", out_sharding)
    dtype = dtypes.user_dtype(dtype, "iota")
    return iota_p.bind(dtype=dtype, shape=canonical_shape(shape, "iota"), dimension=operator.index(dimension))


def iota(dtype: DTypeLike, size: int) -> Array:
    """0, 1, ..., size - 1."""
    return broadcasted_iota(dtype, (size,), 0)


def _broadcast_type(x: ShapedArray, *, shape: Shape, broadcast_dimensions: tuple[int, ...]) -> ShapedArray:
    dims = broadcast_dimensions
    placed = len(dims) == x.ndim and all(a < b for a, b in itertools.pairwise((-1, *dims, len(shape))))
    if not placed or any(size not in (1, shape[d]) for size, d in zip(x.shape, dims, strict=True)):
        raise TypeError(
            f"broadcast_in_dim: cannot place {x} at axes {dims} of {shape}. "
            "Give one increasing axis for each of the operand's, of the same size unless the operand's is 1."
        )
    return x.update(shape=shape)


broadcast_in_dim_p = Primitive("broadcast_in_dim", _broadcast_type)


def broadcast_in_dim(
    operand: ArrayLike, shape: Sequence[int], broadcast_dimensions: Sequence[int], *, out_sharding: Any = None
) -> Array:
    """Repeats `operand` to fill `shape`. Its axis i becomes axis `broadcast_dimensions[i]`."""
    check_sharding("broadcast_in_dim", out_sharding)
    shape, dims = canonical_shape(shape, "broadcast_in_dim"), ints(broadcast_dimensions)
    if shape == shape_of(operand) and dims == tuple(range(len(shape))):
        return ops.as_array(operand)
    return broadcast_in_dim_p.bind(operand, shape=shape, broadcast_dimensions=dims)


def broadcast(operand: ArrayLike, sizes: Sequence[int], *, out_sharding: Any = None) -> Array:
    """Adds leading axes of the given sizes."""
    shape = (*sizes, *shape_of(operand))
    return broadcast_in_dim(operand, shape, range(len(sizes), len(shape)), out_sharding=out_sharding)


@broadcast_in_dim_p.def_linear
def _broadcast_transpose(
    cotangent: Array, x: Any, *, shape: Shape, broadcast_dimensions: tuple[int, ...]
) -> list[Array]:
    kept = [d for size, d in zip(x.aval.shape, broadcast_dimensions, strict=True) if size == shape[d]]
    return [reshape(ops.reduce_sum(cotangent, other_axes(len(shape), kept)), x.aval.shape)]


@broadcast_in_dim_p.def_batching
def _broadcast_batching(
    args: Any, axes: Any, *, shape: Shape, broadcast_dimensions: tuple[int, ...]
) -> tuple[Array, int]:
    x = move_axis(args[0], axes[0], 0)
    return broadcast_in_dim(x, (x.shape[0], *shape), (0, *shift_past(broadcast_dimensions, 0))), 0


def _reshape_type(x: ShapedArray, *, new_sizes: Shape) -> ShapedArray:
    if math.prod(new_sizes) != x.size:
        raise TypeError(
            f"reshape: cannot fit {x} ({x.size} elements) into {new_sizes}. The sizes must multiply to {x.size}."
        )
    return x.update(shape=new_sizes)


reshape_p = Primitive("reshape", _reshape_type)
reshape_p.def_linear(lambda cotangent, x, *, new_sizes: [reshape(cotangent, x.aval.shape)])


def reshape(
    operand: ArrayLike, new_sizes: Sequence[int], dimensions: Sequence[int] | None = None, *, out_sharding: Any = None
) -> Array:
    """Gives the elements a new shape, in row-major order, after transposing by `dimensions`."""
    check_sharding("reshape", out_sharding)
    if dimensions is not None:
        operand = transpose(operand, dimensions)
    new_sizes = canonical_shape(new_sizes, "reshape")
    return ops.as_array(operand) if new_sizes == shape_of(operand) else reshape_p.bind(operand, new_sizes=new_sizes)


@reshape_p.def_batching
def _reshape_batching(args: Any, axes: Any, *, new_sizes: Shape) -> tuple[Array, int]:
    x = move_axis(args[0], axes[0], 0)
    return reshape(x, (x.shape[0], *new_sizes)), 0


def expand_dims(array: ArrayLike, dimensions: Sequence[int]) -> Array:
    """Inserts axes of size 1 at these positions of the result."""
    shape = list(shape_of(array))
    for axis in sorted(canonical_axes(tuple(dimensions), len(shape) + len(dimensions), "expand_dims")):
        shape.insert(axis, 1)
    return reshape(array, shape)


def squeeze(array: ArrayLike, dimensions: Sequence[int]) -> Array:
    """Removes axes of size 1."""
    aval = get_aval(array)
    axes = canonical_axes(tuple(dimensions), aval.ndim, "squeeze")
    if any(aval.shape[axis] != 1 for axis in axes):
        raise ValueError(f"squeeze: axes {axes} of {aval} do not all have size 1.")
    return reshape(array, [aval.shape[axis] for axis in other_axes(aval.ndim, axes)])


def _transpose_type(x: ShapedArray, *, permutation: tuple[int, ...]) -> ShapedArray:
    if sorted(permutation) != list(range(x.ndim)):
        raise TypeError(f"transpose: {permutation} is not a permutation of the axes of {x}.")
    return x.update(shape=[x.shape[axis] for axis in permutation])


transpose_p = Primitive("transpose", _transpose_type)
transpose_p.def_linear(lambda cotangent, x, *, permutation: [transpose(cotangent, inverse_permutation(permutation))])
transpose_p.def_batching(
    lambda args, axes, *, permutation: (transpose(args[0], (axes[0], *shift_past(permutation, axes[0]))), 0)
)


def transpose(operand: ArrayLike, permutation: Sequence[int]) -> Array:
    """Reorders axes: axis i of the result is axis `permutation[i]` of `operand`."""
    permutation = ints(permutation)
    if permutation == tuple(range(get_aval(operand).ndim)):
        return ops.as_array(operand)
    return transpose_p.bind(operand, permutation=permutation)


def _rev_type(x: ShapedArray, *, dimensions: tuple[int, ...]) -> ShapedArray:
    check_axes("rev", dimensions, x, TypeError)
    return x


rev_p = Primitive("rev", _rev_type)
rev_p.def_linear(lambda cotangent, x, *, dimensions: [rev(cotangent, dimensions)])
rev_p.def_batching(lambda args, axes, *, dimensions: (rev(args[0], shift_past(dimensions, axes[0])), axes[0]))


def rev(operand: ArrayLike, dimensions: Sequence[int]) -> Array:
    """Reverses the given axes."""
    return rev_p.bind(operand, dimensions=ints(dimensions)) if len(dimensions) else ops.as_array(operand)


def _slice_type(x: ShapedArray, *, start_indices: Shape, limit_indices: Shape, strides: Shape) -> ShapedArray:
    ranges = list(zip(start_indices, limit_indices, strides, x.shape, strict=False))
    one_each = len(start_indices) == len(limit_indices) == len(strides) == x.ndim
    if not one_each or not all(0 <= start <= limit <= size and step > 0 for start, limit, step, size in ranges):
        raise TypeError(
            f"slice: cannot take {start_indices} to {limit_indices} in steps of {strides} from {x}. "
            "Each axis needs 0 <= start <= limit <= size, and a positive step."
        )
    return x.update(shape=[len(range(start, limit, step)) for start, limit, step, _ in ranges])


slice_p = Primitive("slice", _slice_type)


def slice(
    operand: ArrayLike, start_indices: Sequence[int], limit_indices: Sequence[int], strides: Sequence[int] | None = None
) -> Array:
    """A slice with static bounds, one for each axis."""
    shape, starts, limits = shape_of(operand), ints(start_indices), ints(limit_indices)
    steps = (1,) * len(shape) if strides is None else ints(strides)
    if limits == shape and starts == (0,) * len(shape) and steps == (1,) * len(shape):
        return ops.as_array(operand)
    return slice_p.bind(operand, start_indices=starts, limit_indices=limits, strides=steps)


def slice_in_dim(
    operand: ArrayLike, start_index: int | None, limit_index: int | None, stride: int = 1, axis: int = 0
) -> Array:
    """A slice along one axis. Negative bounds count from the end."""
    shape = shape_of(operand)
    axis = canonical_axis(axis, len(shape), "slice_in_dim")
    starts, limits, steps = [0] * len(shape), list(shape), [1] * len(shape)
    for bounds, bound in ((starts, start_index), (limits, limit_index)):
        if bound is not None:
            bounds[axis] = operator.index(bound) + (shape[axis] if bound < 0 else 0)
    steps[axis] = stride
    return slice(operand, starts, limits, steps)


@slice_p.def_linear
def _slice_transpose(
    cotangent: Array, x: Any, *, start_indices: Shape, limit_indices: Shape, strides: Shape
) -> list[Array]:
    config = [
        (start, size - start - dilated(count, step), step - 1)
        for start, step, count, size in zip(start_indices, strides, shape_of(cotangent), x.aval.shape, strict=True)
    ]
    return [pad(cotangent, 0, config)]


@slice_p.def_batching
def _slice_batching(
    args: Any, axes: Any, *, start_indices: Shape, limit_indices: Shape, strides: Shape
) -> tuple[Array, int]:
    (x,), (axis,) = args, axes
    limits = insert_at(limit_indices, axis, shape_of(x)[axis])
    return slice(x, insert_at(start_indices, axis, 0), limits, insert_at(strides, axis, 1)), axis


def dilated(size: int, dilation: int) -> int:
    """The span of `size` elements that are `dilation` apart."""
    return (size - 1) * dilation + 1 if size else 0


def _pad_type(x: ShapedArray, value: ShapedArray, *, padding_config: PaddingConfig) -> ShapedArray:
    check_same_dtype("pad", x, value)
    if value.ndim or len(padding_config) != x.ndim or any(interior < 0 for *_, interior in padding_config):
        raise ValueError(
            f"pad: {x} needs a scalar value and a (low, high, interior >= 0) for each axis, "
            f"got {value} and {padding_config}."
        )
    shape = [
        low + high + dilated(size, gap + 1) for size, (low, high, gap) in zip(x.shape, padding_config, strict=True)
    ]
    if any(size < 0 for size in shape):
        raise ValueError(f"pad: {padding_config} removes more than {x} has.")
    return ShapedArray(shape, x.dtype, x.weak_type and value.weak_type)


pad_p = Primitive("pad", _pad_type)


def pad(operand: ArrayLike, padding_value: ArrayLike, padding_config: Sequence[Sequence[int]]) -> Array:
    """Adds `(low, high, interior)` copies of a scalar on each axis. Negative amounts remove elements."""
    config = tuple(map(ints, padding_config))
    operand, padding_value = adopt_scalars(operand, padding_value)
    if config == ((0, 0, 0),) * get_aval(operand).ndim:
        return ops.as_array(operand)
    return pad_p.bind(operand, padding_value, padding_config=config)


@pad_p.def_linear
def _pad_transpose(cotangent: Array, x: Any, value: Any, *, padding_config: PaddingConfig) -> list[Array | None]:
    trimmed = pad(cotangent, 0, [(-low, -high, 0) for low, high, _ in padding_config])
    inside = slice(trimmed, [0] * trimmed.ndim, trimmed.shape, [gap + 1 for *_, gap in padding_config])
    border = None
    if is_undefined_primal(value):
        border = ops.reduce_sum(ops.where(_unpadded(inside.shape, padding_config), 0, cotangent), range(inside.ndim))
    return [inside if is_undefined_primal(x) else None, border]


def _unpadded(shape: Shape, config: PaddingConfig) -> Array:
    return pad(filled(ShapedArray(shape, dtypes.bool_), True), False, config)


@pad_p.def_batching
def _pad_batching(args: Any, axes: Sequence[BatchAxis], *, padding_config: PaddingConfig) -> tuple[Array, int]:
    x, config = batch_at(args[0], axes[0], batch_size(args, axes)), ((0, 0, 0), *padding_config)
    if axes[1] is None:
        return pad(x, args[1], config), 0
    values = expand_dims(args[1], range(1, x.ndim))
    return ops.where(_unpadded(x.shape, config), pad(x, scalar_like(x, 0), config), values), 0


def _concatenate_type(*pieces: ShapedArray, dimension: int) -> ShapedArray:
    check_axes("concatenate", [dimension], pieces[0], TypeError)
    if len({(piece.ndim, piece.shape[:dimension], piece.shape[dimension + 1 :]) for piece in pieces}) > 1:
        raise TypeError(
            f"concatenate: shapes may differ only on axis {dimension}, got {[piece.shape for piece in pieces]}."
        )
    check_same_dtype("concatenate", *pieces)
    shape = list(pieces[0].shape)
    shape[dimension] = sum(piece.shape[dimension] for piece in pieces)
    return ShapedArray(shape, pieces[0].dtype, all(piece.weak_type for piece in pieces))


concatenate_p = Primitive("concatenate", _concatenate_type)
concatenate_p.def_linear(
    lambda cotangent, *pieces, dimension: split(
        cotangent, [get_aval(piece).shape[dimension] for piece in pieces], dimension
    )
)
concatenate_p.def_batching(
    lambda args, axes, *, dimension: (concatenate(batch_all_at_front(args, axes), dimension + 1), 0)
)


def concatenate(operands: Sequence[ArrayLike], dimension: int) -> Array:
    """Joins arrays along an axis that they already have."""
    if len(operands) == 0:
        raise ValueError("concatenate needs at least one array.")
    if len(operands) == 1:
        return ops.as_array(operands[0])
    return concatenate_p.bind(*operands, dimension=operator.index(dimension))


def _split_type(x: ShapedArray, *, sizes: Shape, axis: int) -> list[ShapedArray]:
    if sum(sizes) != x.shape[axis] or any(size < 0 for size in sizes):
        raise ValueError(f"split: sizes {sizes} must be non-negative and add up to axis {axis} of {x}.")
    return [x.update(shape=(*x.shape[:axis], size, *x.shape[axis + 1 :])) for size in sizes]


split_p = Primitive("split", _split_type, multiple_results=True)
split_p.def_linear(lambda cotangents, x, *, sizes, axis: [concatenate([instantiate(c) for c in cotangents], axis)])
split_p.def_batching(
    lambda args, axes, *, sizes, axis: (split(args[0], sizes, axis + (axis >= axes[0])), [axes[0]] * len(sizes))
)
split_p.def_lowering(
    lambda x, *, sizes, axis: [
        slice_in_dim(x, start, stop, axis=axis) for start, stop in itertools.pairwise(itertools.accumulate((0, *sizes)))
    ]
)


def split(operand: ArrayLike, sizes: Sequence[int], axis: int = 0) -> Sequence[Array]:
    """Cuts an axis into consecutive pieces of the given sizes."""
    return split_p.bind(operand, sizes=ints(sizes), axis=canonical_axis(axis, get_aval(operand).ndim, "split"))
