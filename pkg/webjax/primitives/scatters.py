"""The scatters: writing or combining slices at indices that are data. The primitives drop slices that do not fit."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero, is_undefined_primal
from webjax.primitives.elementwise import named
from webjax.primitives.gathers import (
    GatherDimensionNumbers,
    GatherScatterMode,
    batched_numbers,
    gather,
    gathered_shape,
    last_starts,
)
from webjax.primitives.helpers import (
    BatchAxis,
    add_tangents,
    batch_at,
    batch_size,
    check_same_dtype,
    filled,
    instantiate,
    move_axis,
    other_axes,
)
from webjax.primitives.views import ints


class ScatterDimensionNumbers(NamedTuple):
    """How a scatter lines its axes up: the mirror image of `GatherDimensionNumbers`."""

    update_window_dims: Sequence[int]
    inserted_window_dims: Sequence[int]
    scatter_dims_to_operand_dims: Sequence[int]
    operand_batching_dims: Sequence[int] = ()
    scatter_indices_batching_dims: Sequence[int] = ()


def _mirror(numbers: ScatterDimensionNumbers) -> GatherDimensionNumbers:
    return GatherDimensionNumbers(*map(tuple, numbers))


def _slice_sizes(x: ShapedArray, updates: ShapedArray, numbers: ScatterDimensionNumbers) -> Shape:
    windowed = other_axes(x.ndim, numbers.inserted_window_dims, numbers.operand_batching_dims)
    if len(windowed) != len(numbers.update_window_dims) or any(d >= updates.ndim for d in numbers.update_window_dims):
        raise TypeError(f"scatter: {numbers} does not place each axis of {x} in the updates, {updates}.")
    sizes = dict(zip(windowed, (updates.shape[d] for d in numbers.update_window_dims), strict=True))
    return tuple(sizes.get(d, min(x.shape[d], 1) if d in numbers.operand_batching_dims else 1) for d in range(x.ndim))


def read_back(
    x: Array, indices: Array, updates: Any, *, dimension_numbers: ScatterDimensionNumbers, unique_indices: bool
) -> Array:
    """The slices of `x` that `updates` go to, with zeros for those that are dropped."""
    sizes = _slice_sizes(get_aval(x), get_aval(updates), dimension_numbers)
    return gather(
        x, indices, _mirror(dimension_numbers), sizes, unique_indices=unique_indices, mode="fill", fill_value=0
    )


_PAIRWISE_LIMIT = 1024


def _drop_overwritten(x: ShapedArray, indices: Array, numbers: ScatterDimensionNumbers) -> Array:
    """Moves every index that a later one repeats out of bounds. Threads race, and this makes the last one win."""
    batch = list(numbers.scatter_indices_batching_dims)
    order = [*batch, *other_axes(indices.ndim, batch)]
    indices = ops.transpose(ops.cast(indices, dtypes.int32), order)
    groups, count, width = (
        math.prod(indices.shape[: len(batch)]),
        math.prod(indices.shape[len(batch) : -1]),
        indices.shape[-1],
    )
    flat = ops.reshape(indices, (groups, count, width))
    if count <= _PAIRWISE_LIMIT:
        same = ops.reduce_and(ops.eq(ops.expand_dims(flat, [1]), ops.expand_dims(flat, [2])), [3])
        last = ops.reduce_max(ops.where(same, ops.broadcasted_iota(dtypes.int32, same.shape, 2), 0), [2])
    else:
        places = tuple(range(1, width + 1))
        table = ScatterDimensionNumbers((), places, places, (0,), (0,))
        writers = filled(
            ShapedArray((groups, *[x.shape[d] for d in numbers.scatter_dims_to_operand_dims]), dtypes.int32), 0
        )
        writers = scatter_max(writers, flat, ops.broadcasted_iota(dtypes.int32, (groups, count), 1), table)
        last = gather(writers, flat, _mirror(table), (1,) * writers.ndim)
    wins = ops.eq(last, ops.broadcasted_iota(dtypes.int32, last.shape, 1))
    kept = ops.reshape(ops.where(ops.expand_dims(wins, [2]), flat, -1), indices.shape)
    return ops.transpose(kept, ops.inverse_permutation(order))


def _scatter(name: str) -> tuple[Primitive, Callable[..., Array]]:
    def abstract_eval(
        x: ShapedArray, indices: ShapedArray, updates: ShapedArray, *, dimension_numbers: Any, **_: Any
    ) -> ShapedArray:
        check_same_dtype(name, x, updates)
        expected = gathered_shape(
            name, x, indices, _mirror(dimension_numbers), _slice_sizes(x, updates, dimension_numbers)
        )
        if updates.shape != expected:
            raise TypeError(f"{name}: indices {indices} into {x} need updates of shape {expected}, got {updates}.")
        return x

    primitive = Primitive(name, abstract_eval)

    @primitive.def_batching
    def batching(args: Any, axes: Sequence[BatchAxis], *, dimension_numbers: Any, **params: Any) -> tuple[Array, int]:
        x, updates = (batch_at(args[i], axes[i], batch_size(args, axes)) for i in (0, 2))
        indices = args[1] if axes[1] is None else move_axis(args[1], axes[1], 0)
        numbers = ScatterDimensionNumbers(*batched_numbers(dimension_numbers, True, axes[1] is not None))
        return primitive.bind(x, indices, updates, dimension_numbers=numbers, **params), 0

    def function(
        operand: ArrayLike,
        scatter_indices: ArrayLike,
        updates: ArrayLike,
        dimension_numbers: ScatterDimensionNumbers,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | GatherScatterMode | None = None,
    ) -> Array:
        numbers, x, indices = (
            ScatterDimensionNumbers(*map(ints, dimension_numbers)),
            get_aval(operand),
            ops.as_array(scatter_indices),
        )
        if not x.size or not get_aval(updates).size:
            return ops.as_array(operand)
        primitive.infer([x, indices.aval, get_aval(updates)], {"dimension_numbers": numbers})
        single = all(indices.shape[d] == 1 for d in other_axes(indices.ndim - 1, numbers.scatter_indices_batching_dims))
        if GatherScatterMode.from_any(mode) is GatherScatterMode.CLIP:
            sizes = _slice_sizes(x, get_aval(updates), numbers)
            indices = ops.clamp(0, indices, last_starts(indices, x.shape, numbers.scatter_dims_to_operand_dims, sizes))
        if name == "scatter" and not (unique_indices or single):
            indices, unique_indices = _drop_overwritten(x, indices, numbers), True
        return primitive.bind(
            operand, indices, updates, dimension_numbers=numbers, unique_indices=bool(unique_indices or single)
        )

    return primitive, named(function, name, "Updates a slice of `operand` at each index vector, as XLA's scatter does.")


scatter_p, scatter = _scatter("scatter")
scatter_add_p, scatter_add = _scatter("scatter_add")
scatter_mul_p, scatter_mul = _scatter("scatter_mul")
scatter_min_p, scatter_min = _scatter("scatter_min")
scatter_max_p, scatter_max = _scatter("scatter_max")


def _define_linear(primitive: Primitive, *, overwrites: bool) -> None:
    @primitive.def_jvp
    def jvp(primals: Any, tangents: Any, **params: Any) -> tuple[Array, Array]:
        out = primitive.bind(*primals, **params)
        return out, primitive.bind(instantiate(tangents[0]), primals[1], instantiate(tangents[2]), **params)

    @primitive.def_transpose
    def transpose(cotangent: Array, x: Any, indices: Array, updates: Any, **params: Any) -> list[Array | None]:
        kept = cotangent
        if overwrites and is_undefined_primal(x):
            kept = primitive.bind(cotangent, indices, filled(get_aval(updates), 0), **params)
        return [kept, None, read_back(cotangent, indices, updates, **params) if is_undefined_primal(updates) else None]


_define_linear(scatter_p, overwrites=True)
_define_linear(scatter_add_p, overwrites=False)


def _scatter_mul_updates_jvp(g: Array, out: Array, x: Array, indices: Array, updates: Array, **params: Any) -> Array:
    if not params["unique_indices"]:
        raise NotImplementedError("scatter_mul has a derivative for its updates only with unique_indices=True.")
    return ops.mul(x, scatter_add_p.bind(filled(get_aval(x), 0), indices, g, **params))


def _scatter_mul_operand_jvp(g: Array, out: Array, x: Array, indices: Array, updates: Array, **params: Any) -> Array:
    return ops.mul(g, scatter_mul_p.bind(filled(get_aval(x), 1), indices, updates, **params))


scatter_mul_p.def_partials(_scatter_mul_operand_jvp, None, _scatter_mul_updates_jvp)


def _define_extremum(primitive: Primitive) -> None:
    @primitive.def_jvp
    def jvp(primals: Any, tangents: Any, **params: Any) -> tuple[Array, Array]:
        """The derivative is the mean over all the values that equal the result."""
        (x, indices, updates), (dx, _, dupdates) = primals, tangents
        out = primitive.bind(*primals, **params)
        kept, won = ops.eq(x, out), ops.eq(updates, read_back(out, indices, updates, **params))
        total = dx
        if type(dx) is not Zero:
            # A NaN that no update meets stays what it was.
            met = scatter_add_p.bind(filled(out.aval, 0), indices, filled(get_aval(updates), 1), **params)
            total = ops.where(ops.bitwise_or(kept, ops.eq(met, 0)), dx, 0)
        if type(dupdates) is not Zero:
            total = add_tangents(
                total, scatter_add_p.bind(filled(out.aval, 0), indices, ops.where(won, dupdates, 0), **params)
            )
        # Nothing equals a NaN result, which so has no derivative to share.
        count = scatter_add_p.bind(ops.cast(kept, out.dtype), indices, ops.cast(won, out.dtype), **params)
        return out, ops.div(total, ops.max(count, 1))


_define_extremum(scatter_min_p)
_define_extremum(scatter_max_p)
