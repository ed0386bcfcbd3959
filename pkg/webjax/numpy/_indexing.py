"""`x[index]`. Slices and integers become views, and only arrays of indices need a gather."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error, get_aval
from webjax.core.avals import Shape
from webjax.numpy._index_plan import ARRAY, POINT, SLICE, Plan, parse, positions
from webjax.transforms.fused import fused

Mode = ops.GatherScatterMode


def getitem(x: Array, index: Any) -> Array:
    """`x[index]`. An index that is out of bounds reads the nearest element."""
    plan, data = parse(x.aval.shape, index)
    return read(x, plan, Mode.PROMISE_IN_BOUNDS, None, False, True, *data)


def static_fill(name: str, fill_value: Any) -> Any:
    """A `fill_value=` argument as a Python number, or None."""
    if fill_value is None or type(fill_value) in (int, float, bool, complex):
        return fill_value
    if isinstance(fill_value, (list, tuple)) or get_aval(fill_value).ndim:
        raise ValueError(f"{name}: fill_value must be a scalar, got {fill_value}.")
    known = concrete_or_error(None, fill_value, f"{name}: fill_value must be static.")
    return known.held().item() if isinstance(known, Array) else known.item() if hasattr(known, "item") else known


def index_vectors(components: Sequence[ArrayLike], shape: Shape) -> Array:
    """Broadcasts one int32 index for each axis to `shape`, and stacks them on a new last axis."""
    columns = [ops.reshape(ops.expand_to(ops.cast(c, dtypes.int32), shape), (*shape, 1)) for c in components]
    return ops.concatenate(columns, len(shape))


def extents(plan: Plan) -> list[int]:
    """How far the selection stretches on each axis, for a plan whose arrays are scalars."""
    return [ops.dilated(entry[2], abs(entry[3])) if entry[0] == SLICE else 1 for entry in plan.axes]


def strides(plan: Plan) -> list[int]:
    return [abs(entry[3]) if entry[0] == SLICE else 1 for entry in plan.axes]


def reversed_axes(plan: Plan) -> list[int]:
    return [axis for axis, entry in enumerate(plan.axes) if entry[0] == SLICE and entry[3] < 0]


def crop(x: Array, starts: Sequence[Any], sizes: Sequence[int], steps: Sequence[int] | None = None) -> Array:
    """The box of `sizes` at `starts`, which may be data."""
    if not all(type(start) is int for start in starts):
        x, starts = ops.dynamic_slice_p.bind(x, *starts, slice_sizes=tuple(sizes)), [0] * x.ndim
    return ops.slice(x, starts, [start + size for start, size in zip(starts, sizes, strict=True)], steps)


def locate(x: Array, plan: Plan, data: Sequence[ArrayLike], wrap: bool) -> list[Any]:
    """For each axis the lowest position or the index array, counted from the front. Only static ones are ints."""
    starts = plan.starts([ops.as_array(value) for value in data])
    for axis in plan.array_axes:
        starts[axis] = positions(starts[axis], x.shape[axis], wrap)
    return starts


@fused("x", "data")
def read(x: Array, plan: Plan, mode: Mode, fill_value: Any, unique: bool, wrap: bool, *data: ArrayLike) -> Array:
    """The elements of `x` that `plan` selects."""
    if 0 in plan.shape:
        return ops.filled(x.aval.update(shape=plan.shape), 0)
    if not x.size:
        # A gather's class of error for arrays of indices, and numpy's for a single one.
        error = TypeError if plan.has_arrays else IndexError
        raise error(f"An index is out of bounds for {x.aval}, which has an axis of size 0.")
    starts, sizes = locate(x, plan, data, wrap), extents(plan)
    gathered = plan.array_axes if plan.has_arrays or mode is Mode.FILL_OR_DROP else ()
    components = [starts[axis] for axis in gathered]
    for axis in gathered:
        starts[axis], sizes[axis] = 0, x.shape[axis]
    x = ops.rev(crop(x, starts, sizes, strides(plan)), reversed_axes(plan))
    if gathered:
        kinds = [entry[0] for entry in plan.axes]
        windows = [i + len(plan.batch) * (i >= plan.batch_place) for i in range(kinds.count(SLICE))]
        collapsed = tuple(axis for axis, kind in enumerate(kinds) if kind in (ARRAY, POINT))
        x = ops.gather(
            x,
            index_vectors(components, plan.batch),
            ops.GatherDimensionNumbers(tuple(windows), collapsed, gathered),
            [1 if axis in collapsed else size for axis, size in enumerate(x.shape)],
            unique_indices=unique or not plan.has_arrays,
            mode=mode,
            fill_value=fill_value,
        )
    return ops.reshape(x, plan.shape)
