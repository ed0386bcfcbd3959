"""`gather`: reading slices at indices that are data."""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray
from webjax.core.primitive import Primitive
from webjax.primitives.helpers import (
    BatchAxis,
    check_axes,
    check_kind,
    filled,
    move_axis,
    other_axes,
    scalar_like,
    shape_of,
    shift_past,
)
from webjax.primitives.views import ints


class GatherDimensionNumbers(NamedTuple):
    """How `gather` lines its axes up. The last axis of the indices holds each index vector."""

    offset_dims: tuple[int, ...]
    collapsed_slice_dims: tuple[int, ...]
    start_index_map: tuple[int, ...]
    operand_batching_dims: tuple[int, ...] = ()
    start_indices_batching_dims: tuple[int, ...] = ()


class GatherScatterMode(enum.Enum):
    """What happens at an index that is out of bounds."""

    CLIP = enum.auto()
    FILL_OR_DROP = enum.auto()
    PROMISE_IN_BOUNDS = enum.auto()
    ONE_HOT = enum.auto()

    @staticmethod
    def from_any(s: "str | GatherScatterMode | None") -> "GatherScatterMode":
        if isinstance(s, GatherScatterMode):
            return s
        names = {None: "FILL_OR_DROP", "fill": "FILL_OR_DROP", "drop": "FILL_OR_DROP"}
        if s not in (*names, "clip", "promise_in_bounds", "one_hot"):
            raise ValueError(f"Unknown out-of-bounds mode {s!r}. Use 'clip', 'fill', 'drop' or 'promise_in_bounds'.")
        return GatherScatterMode[names.get(s) or str(s).upper()]


def gathered_shape(
    name: str, x: ShapedArray, indices: ShapedArray, numbers: GatherDimensionNumbers, sizes: Shape
) -> Shape:
    """Validates a gather, or the one that mirrors a scatter, and returns its shape."""
    check_kind(f"{name}'s indices", indices, "iu")
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    check_axes(name, dropped, x, TypeError)
    check_axes(name, (*numbers.start_index_map, *numbers.operand_batching_dims), x, TypeError)
    rank = len(numbers.offset_dims) + indices.ndim - 1
    problem = None
    if indices.shape[-1:] != (len(numbers.start_index_map),):
        problem = f"the indices' last axis must have size {len(numbers.start_index_map)}"
    elif len(sizes) != x.ndim or not all(0 <= size <= limit for size, limit in zip(sizes, x.shape, strict=True)):
        problem = f"slices of shape {sizes} do not fit"
    elif any(sizes[d] != 1 for d in numbers.collapsed_slice_dims) or any(sizes[d] > 1 for d in dropped):
        problem = f"slices of shape {sizes} must have size 1 on axes {dropped}"
    elif (
        list(numbers.offset_dims) != [d for d in range(rank) if d in numbers.offset_dims]
        or len(numbers.offset_dims) + len(dropped) != x.ndim
    ):
        problem = "each axis of a slice needs one place, in increasing order"
    elif [x.shape[d] for d in numbers.operand_batching_dims] != [
        indices.shape[d] for d in numbers.start_indices_batching_dims
    ]:
        problem = "the batching axes must have equal sizes"
    if problem:
        raise TypeError(f"{name} on {x} at {indices} with {numbers}: {problem}.")
    offsets, batch = iter(sizes[d] for d in other_axes(x.ndim, dropped)), iter(indices.shape)
    return tuple(next(offsets if d in numbers.offset_dims else batch) for d in range(rank))


gather_p = Primitive(
    "gather",
    lambda x, indices, *, dimension_numbers, slice_sizes, **_: x.update(
        shape=gathered_shape("gather", x, indices, dimension_numbers, slice_sizes)
    ),
)
"""Always clamps its indices. Its `mode` and `unique_indices` are for the scatter that transposes it."""
gather_p.def_partials(lambda g, out, x, indices, **params: gather_p.bind(g, indices, **params), None)


def last_starts(indices: ArrayLike, shape: Shape, axes: Sequence[int], sizes: Sequence[int]) -> Array:
    """The highest start of a slice that fits, for each entry of an index vector, shaped to compare with `indices`."""
    aval = get_aval(indices)
    highest = int(np.iinfo(aval.dtype).max)
    limits = [filled(ShapedArray((1,) * aval.ndim, aval.dtype), min(shape[d] - sizes[d], highest)) for d in axes]
    return ops.concatenate(limits, aval.ndim - 1) if limits else scalar_like(indices, 0)


def in_bounds(indices: ArrayLike, shape: Shape, axes: Sequence[int], sizes: Sequence[int]) -> Array:
    """Whether each index vector's whole slice lies inside `shape`."""
    inside = ops.bitwise_and(ops.ge(indices, 0), ops.le(indices, last_starts(indices, shape, axes, sizes)))
    return ops.reduce_and(inside, [inside.ndim - 1])


def _default_fill(aval: ShapedArray) -> Any:
    if aval.kind == "k":
        return np.iinfo(np.uint64).max
    return np.nan if aval.kind in "fc" else dtypes.extreme(aval.dtype, highest=aval.kind != "i")


def gather(
    operand: ArrayLike,
    start_indices: ArrayLike,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Sequence[int],
    *,
    unique_indices: bool = False,
    indices_are_sorted: bool = False,
    mode: str | GatherScatterMode | None = None,
    fill_value: Any = None,
) -> Array:
    """Reads a slice of `slice_sizes` at each index vector, as XLA's gather does."""
    numbers, sizes = GatherDimensionNumbers(*map(ints, dimension_numbers)), ints(slice_sizes)
    mode = GatherScatterMode.PROMISE_IN_BOUNDS if mode is None else GatherScatterMode.from_any(mode)
    result = gather_p.bind(
        operand,
        start_indices,
        dimension_numbers=numbers,
        slice_sizes=sizes,
        unique_indices=bool(unique_indices),
        mode=mode,
    )
    if mode is not GatherScatterMode.FILL_OR_DROP:
        return result
    inside = in_bounds(start_indices, shape_of(operand), numbers.start_index_map, sizes)
    fill = scalar_like(operand, _default_fill(result.aval) if fill_value is None else fill_value)
    return ops.where(ops.expand_dims(inside, numbers.offset_dims), result, fill)


@gather_p.def_transpose
def _gather_transpose(
    cotangent: Array, x: Any, indices: Array, *, dimension_numbers: Any, slice_sizes: Shape, **options: Any
) -> list[Any]:
    numbers = ops.ScatterDimensionNumbers(*dimension_numbers)
    return [ops.scatter_add(filled(x.aval, 0), indices, cotangent, numbers, **options), None]


def batched_numbers(numbers: Sequence[tuple[int, ...]], operand: bool, indices: bool) -> list[tuple[int, ...]]:
    """The dimension numbers of a gather or scatter whose operand, indices or both gain a leading batch axis."""
    window, *on_operand, on_indices = numbers
    window = shift_past(window, 0)
    if operand:
        on_operand = [shift_past(dims, 0) for dims in on_operand]
    if not indices:
        return [(0, *window), *on_operand, on_indices]
    paired = (0,) if operand else ()
    return [window, on_operand[0], on_operand[1], paired + on_operand[2], paired + shift_past(on_indices, 0)]


@gather_p.def_batching
def _gather_batching(
    args: Any, axes: Sequence[BatchAxis], *, dimension_numbers: Any, slice_sizes: Shape, unique_indices: bool, mode: Any
) -> tuple[Array, int]:
    x, indices = (arg if axis is None else move_axis(arg, axis, 0) for arg, axis in zip(args, axes, strict=True))
    x_batched, indices_batched = (axis is not None for axis in axes)
    if x_batched:
        slice_sizes = (min(x.shape[0], 1) if indices_batched else x.shape[0], *slice_sizes)
    numbers = GatherDimensionNumbers(*batched_numbers(dimension_numbers, x_batched, indices_batched))
    unique = unique_indices and x_batched
    return gather_p.bind(
        x, indices, dimension_numbers=numbers, slice_sizes=slice_sizes, unique_indices=unique, mode=mode
    ), 0


def take_along(x: ArrayLike, positions: Array, axis: int, *, unique_indices: bool = False) -> Array:
    """Reads `x` along `axis` at `positions`, which has the shape of `x` on every other axis."""
    shape = shape_of(x)
    if not positions.size:
        return filled(get_aval(x).update(shape=positions.shape), 0)
    rest = tuple(other_axes(len(shape), [axis]))
    numbers = GatherDimensionNumbers((), (axis,), (axis,), rest, rest)
    return gather(
        x, ops.expand_dims(positions, [len(shape)]), numbers, (1,) * len(shape), unique_indices=unique_indices
    )
