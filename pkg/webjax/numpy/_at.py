"""`x.at[index]`: reads with options, and updates that return a new array."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, ConcreteArray, get_aval, is_array_like
from webjax.core.avals import Shape, ShapedArray
from webjax.core.sharding import check_sharding
from webjax.numpy._index_plan import ARRAY, SLICE, Plan, parse
from webjax.numpy._indexing import Mode, crop, extents, index_vectors, locate, read, reversed_axes, static_fill, strides
from webjax.transforms.fused import fused

_OPERATIONS: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
    "set": (lambda old, new: new, ops.scatter),
    "add": (ops.add, ops.scatter_add),
    "multiply": (ops.mul, ops.scatter_mul),
    "min": (ops.min, ops.scatter_min),
    "max": (ops.max, ops.scatter_max),
}


def _update_box(x: Array, values: Array, plan: Plan, operation: str, starts: Sequence[Any]) -> Array:
    """Updates a selection that is one box, perhaps with gaps, and is moved to fit if need be."""
    sizes, steps = extents(plan), strides(plan)
    counts = [entry[2] if entry[0] == SLICE else 1 for entry in plan.axes]
    values = ops.rev(ops.reshape(values, counts), reversed_axes(plan))
    if operation != "set":
        values = _OPERATIONS[operation][0](crop(x, starts, sizes, steps), values)
    if counts != sizes:
        gaps = [(0, 0, step - 1) for step in steps]
        chosen = ops.pad(ops.filled(ShapedArray(counts, dtypes.bool_), True), False, gaps)
        values = ops.where(chosen, ops.pad(values, ops.scalar_like(values, 0), gaps), crop(x, starts, sizes))
    return values if values.shape == x.shape else ops.dynamic_update_slice_p.bind(x, values, *starts)


def _scatter(x: Array, values: Array, plan: Plan, operation: str, starts: Sequence[Any], **options: Any) -> Array:
    """Contiguous slices are the scatter's windows. One with gaps becomes a further axis of the indices."""
    sliced = [axis for axis, entry in enumerate(plan.axes) if entry[0] == SLICE]
    layout: list[int | None] = [*sliced[: plan.batch_place], *[None] * len(plan.batch), *sliced[plan.batch_place :]]
    batch = iter(plan.batch)
    shape = [next(batch) if axis is None else plan.axes[axis][2] for axis in layout]
    values = ops.rev(ops.reshape(values, shape), [layout.index(axis) for axis in reversed_axes(plan)])
    steps = strides(plan)
    windows = [axis for axis in sliced if steps[axis] == 1]
    outer = [axis for axis in layout if axis not in windows]
    outer_shape = tuple(size for axis, size in zip(layout, shape, strict=True) if axis not in windows)
    batch_end = max((i + 1 for i, axis in enumerate(outer) if axis is None), default=0)
    components = {}
    for axis, start in enumerate(starts):
        if plan.axes[axis][0] == ARRAY:
            components[axis] = ops.broadcast_in_dim(start, outer_shape, range(batch_end - start.ndim, batch_end))
        elif steps[axis] > 1:
            along = ops.broadcasted_iota(dtypes.int32, outer_shape, outer.index(axis))
            components[axis] = ops.add(ops.mul(along, steps[axis]), ops.cast(start, dtypes.int32))
        elif type(start) is not int or start:
            components[axis] = start
    numbers = ops.ScatterDimensionNumbers(
        [layout.index(axis) for axis in windows], ops.other_axes(x.ndim, windows), list(components)
    )
    indices = index_vectors(list(components.values()), outer_shape)
    return _OPERATIONS[operation][1](x, indices, values, numbers, **options)


def _prepare(x: Array, values: ArrayLike, shape: Shape, operation: str) -> tuple[Array, Array]:
    """Both in their common dtype, with `values` broadcast to `shape`."""
    aval = get_aval(values)
    if aval.ndim > len(shape) or any(a not in (1, b) for a, b in zip(aval.shape[::-1], shape[::-1], strict=False)):
        raise ValueError(f"at[...].{operation}: cannot broadcast values of shape {aval.shape} to the selected {shape}.")
    dtype, weak = dtypes.join((x.dtype, x.weak_type), (aval.dtype, aval.weak_type))
    if dtypes.KIND[dtype] in "bk" and operation in ("add", "subtract", "multiply"):
        raise TypeError(f"at[...].{operation} does not accept dtype {dtype}. Use set, min or max.")
    if dtype is not x.dtype and dtypes.join((x.dtype, False), (aval.dtype, aval.weak_type))[0] is not x.dtype:
        warnings.warn(
            f"at[...].{operation}: {aval.dtype} values do not fit safely in {x.dtype}. Convert them with astype.",
            FutureWarning,
            stacklevel=2,
        )
    return ops.cast(x, dtype, weak), ops.expand_to(ops.cast(ops.as_array(values), dtype, weak), shape)


@fused("x", "values", "data")
def write(
    x: Array, values: ArrayLike, plan: Plan, operation: str, mode: Mode, unique: bool, wrap: bool, *data: ArrayLike
) -> Array:
    """`x` with `values` combined into the elements that `plan` selects."""
    if operation in ("divide", "power"):
        # Repeated divisors multiply, and so do repeated exponents.
        factors = write(ops.filled(x.aval, 1), values, plan, "multiply", mode, unique, wrap, *data)
        return jnp.true_divide(x, factors) if operation == "divide" else jnp.power(x, factors)
    result, values = _prepare(x, values, plan.shape, operation)
    if not x.size or not values.size:
        return x
    if operation == "subtract":
        operation, values = "add", ops.neg(values)
    starts = locate(x, plan, data, wrap)
    if plan.has_arrays or (plan.array_axes and mode is not Mode.CLIP):
        result = _scatter(
            result, values, plan, operation, starts, mode=mode, unique_indices=unique or not plan.has_arrays
        )
    else:
        result = _update_box(result, values, plan, operation, starts)
    return ops.cast(result, x.dtype, x.weak_type)


@fused("x", "values", "mask")
def _write_masked(x: Array, values: ArrayLike, mask: ArrayLike, operation: str) -> Array:
    """One value for all that a mask selects needs no indices, so the device is not asked how many there are."""
    old, values = _prepare(x, values, (), operation)
    mask = ops.reshape(mask, mask.shape + (1,) * (x.ndim - mask.ndim))
    return ops.cast(ops.where(mask, _OPERATIONS[operation][0](old, values), old), x.dtype, x.weak_type)


def _updater(operation: str, description: str) -> Callable[..., Array]:
    def method(
        self: "Selection",
        values: ArrayLike,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | Mode | None = None,
        out_sharding: Any = None,
        wrap_negative_indices: bool = True,
    ) -> Array:
        check_sharding("at[...]", out_sharding)
        x, index, mode = self.array, self.index, Mode.from_any(mode)
        values = values if is_array_like(values) else jnp.asarray(values)
        if (
            isinstance(index, (ConcreteArray, np.ndarray))
            and index.dtype == dtypes.bool_
            and index.shape == x.shape[: index.ndim]
            and operation in _OPERATIONS
            and not get_aval(values).ndim
        ):
            return _write_masked(x, values, index, operation)
        plan, data = parse(x.aval.shape, index, wrap_negative_indices)
        return write(x, values, plan, operation, mode, unique_indices, wrap_negative_indices, *data)

    method.__name__, method.__qualname__, method.__doc__ = operation, f"Selection.{operation}", description
    return method


class Selection:
    """`x.at[index]`.

    Out of bounds, reads take the nearest element and updates are dropped. `mode="clip"` moves updates into bounds too,
    and `mode="fill"` makes reads give `fill_value`. An element that is selected twice is updated twice.
    """

    __slots__ = ("array", "index")

    def __init__(self, array: Array, index: Any) -> None:
        self.array, self.index = array, index

    def __repr__(self) -> str:
        return f"{self.array!r}.at[{self.index!r}]"

    def get(
        self,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | Mode | None = None,
        fill_value: Any = None,
        out_sharding: Any = None,
        wrap_negative_indices: bool = True,
    ) -> Array:
        """`x[index]`."""
        check_sharding("at[...]", out_sharding)
        mode = Mode.PROMISE_IN_BOUNDS if mode is None else Mode.from_any(mode)
        plan, data = parse(self.array.shape, self.index, wrap_negative_indices)
        fill_value = static_fill("at[...].get", fill_value)
        return read(self.array, plan, mode, fill_value, unique_indices, wrap_negative_indices, *data)

    set = _updater("set", "A copy after `x[index] = values`. Of repeated indices, the last one wins.")
    add = _updater("add", "A copy after `x[index] += values`.")
    subtract = _updater("subtract", "A copy after `x[index] -= values`.")
    multiply = mul = _updater("multiply", "A copy after `x[index] *= values`.")
    divide = _updater("divide", "A copy after `x[index] /= values`.")
    power = _updater("power", "A copy after `x[index] **= values`.")
    min = _updater("min", "A copy after `x[index] = minimum(x[index], values)`.")
    max = _updater("max", "A copy after `x[index] = maximum(x[index], values)`.")

    def apply(
        self,
        func: Callable[[Array], Array],
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | Mode | None = None,
        wrap_negative_indices: bool = True,
    ) -> Array:
        """A copy after `x[index] = func(x[index])`, where `func` maps a scalar to a scalar."""
        x, mode = self.array, Mode.from_any(mode)
        plan, data = parse(x.shape, self.index, wrap_negative_indices)

        def mapped(values: Array) -> Array:
            result = webjax.vmap(func)(ops.reshape(values, (values.size,)))
            if result.dtype is not x.dtype or result.ndim != 1:
                raise ValueError(
                    f"at[...].apply: func must map a {x.dtype} scalar to another, but gave {result.dtype}."
                )
            return ops.cast(ops.reshape(result, values.shape), x.dtype, x.weak_type)

        options = (unique_indices, wrap_negative_indices, *data)
        if not plan.has_arrays or (unique_indices and mode is not Mode.CLIP):
            return write(x, mapped(read(x, plan, Mode.CLIP, None, *options)), plan, "set", mode, *options)
        counts = write(ops.filled(ShapedArray(x.shape, dtypes.int32), 0), 1, plan, "add", mode, *options)
        return webjax.lax.fori_loop(0, jnp.max(counts, initial=0), lambda k, y: ops.where(counts > k, mapped(y), y), x)


class At:
    """`x.at`: index it to choose elements, then call a method of the `Selection`."""

    __slots__ = ("array",)

    def __init__(self, array: Array) -> None:
        self.array = array

    def __getitem__(self, index: Any) -> Selection:
        return Selection(self.array, index)

    def __repr__(self) -> str:
        return f"{self.array!r}.at"
