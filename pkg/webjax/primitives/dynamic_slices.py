"""Slices whose start is data. A start is moved so that the whole slice fits."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray, canonical_shape
from webjax.core.primitive import Primitive
from webjax.core.tangents import is_undefined_primal
from webjax.primitives.helpers import (
    BatchAxis,
    batch_at,
    batch_size,
    check_same_dtype,
    filled,
    instantiate,
    move_axis,
    shape_of,
)


def _check(name: str, x: ShapedArray, sizes: Shape, starts: Sequence[ShapedArray]) -> None:
    if len(sizes) != x.ndim or any(size > limit for size, limit in zip(sizes, x.shape, strict=True)):
        raise TypeError(f"{name}: a slice of shape {sizes} does not fit in {x}.")
    if any(start.ndim or start.kind not in "iu" for start in starts):
        raise TypeError(f"{name}: start indices must be integer scalars, got {', '.join(map(str, starts))}.")


def _starts(name: str, operand: ArrayLike, start_indices: Any, wrap: bool | Sequence[bool]) -> list[ArrayLike]:
    shape = shape_of(operand)
    if not isinstance(start_indices, (tuple, list)):
        if get_aval(start_indices).ndim != 1:
            raise ValueError(f"{name}: start_indices must be a sequence or a vector, got {get_aval(start_indices)}.")
        start_indices = [ops.reshape(piece, ()) for piece in ops.split(start_indices, [1] * len(start_indices))]
    if len(start_indices) != len(shape):
        raise ValueError(f"{name}: {get_aval(operand)} needs {len(shape)} start indices, got {len(start_indices)}.")

    def from_front(start: ArrayLike, size: int, wraps: bool) -> ArrayLike:
        if not wraps or get_aval(start).kind != "i":
            return start
        if not isinstance(start, Array):
            return int(start) + size if start < 0 else start
        start = ops.cast(start, dtypes.int32) if start.itemsize < 4 else start
        return ops.where(ops.lt(start, 0), ops.add(start, size), start)

    return list(map(from_front, start_indices, shape, [wrap] * len(shape) if isinstance(wrap, bool) else wrap))


def _index_vectors(starts: Sequence[ArrayLike], size: int) -> Array:
    return ops.concatenate(
        [ops.reshape(ops.expand_to(ops.cast(start, dtypes.int32), (size,)), (size, 1)) for start in starts], 1
    )


def _dynamic_slice_type(x: ShapedArray, *starts: ShapedArray, slice_sizes: Shape) -> ShapedArray:
    _check("dynamic_slice", x, slice_sizes, starts)
    return x.update(shape=slice_sizes)


dynamic_slice_p = Primitive("dynamic_slice", _dynamic_slice_type)
dynamic_slice_p.def_partials(lambda g, out, x, *starts, **params: dynamic_slice_p.bind(g, *starts, **params))
dynamic_slice_p.def_transpose(
    lambda cotangent, x, *starts, **_: [
        dynamic_update_slice_p.bind(filled(x.aval, 0), cotangent, *starts),
        *[None] * len(starts),
    ]
)


def dynamic_slice(
    operand: ArrayLike,
    start_indices: Any,
    slice_sizes: Sequence[int],
    *,
    allow_negative_indices: bool | Sequence[bool] = True,
) -> Array:
    """The slice of `slice_sizes` that starts at `start_indices`."""
    starts = _starts("dynamic_slice", operand, start_indices, allow_negative_indices)
    return dynamic_slice_p.bind(operand, *starts, slice_sizes=canonical_shape(slice_sizes, "dynamic_slice"))


@dynamic_slice_p.def_batching
def _dynamic_slice_batching(args: Any, axes: Sequence[BatchAxis], *, slice_sizes: Shape) -> tuple[Array, int]:
    size, rank = batch_size(args, axes), len(slice_sizes)
    x = args[0] if axes[0] is None else move_axis(args[0], axes[0], 0)
    if all(axis is None for axis in axes[1:]):
        return dynamic_slice_p.bind(x, 0, *args[1:], slice_sizes=(size, *slice_sizes)), 0
    plain = (tuple(range(rank)), (), tuple(range(rank)), (), ())
    numbers = ops.GatherDimensionNumbers(*ops.batched_numbers(plain, axes[0] is not None, True))
    sizes = slice_sizes if axes[0] is None else (min(size, 1), *slice_sizes)
    return ops.gather(x, _index_vectors(args[1:], size), numbers, sizes, mode="clip"), 0


def _dynamic_update_slice_type(x: ShapedArray, update: ShapedArray, *starts: ShapedArray) -> ShapedArray:
    check_same_dtype("dynamic_update_slice", x, update)
    _check("dynamic_update_slice", x, update.shape, starts)
    return x.update(weak_type=x.weak_type and update.weak_type)


dynamic_update_slice_p: Primitive = Primitive("dynamic_update_slice", _dynamic_update_slice_type)


def dynamic_update_slice(
    operand: ArrayLike, update: ArrayLike, start_indices: Any, *, allow_negative_indices: bool | Sequence[bool] = True
) -> Array:
    """`operand` with `update` written at `start_indices`."""
    return dynamic_update_slice_p.bind(
        operand, update, *_starts("dynamic_update_slice", operand, start_indices, allow_negative_indices)
    )


@dynamic_update_slice_p.def_jvp
def _dynamic_update_slice_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return dynamic_update_slice_p.bind(*primals), dynamic_update_slice_p.bind(
        *map(instantiate, tangents[:2]), *primals[2:]
    )


@dynamic_update_slice_p.def_transpose
def _dynamic_update_slice_transpose(cotangent: Array, x: Any, update: Any, *starts: Array) -> list[Array | None]:
    aval = get_aval(update)
    return [
        dynamic_update_slice_p.bind(cotangent, filled(aval, 0), *starts) if is_undefined_primal(x) else None,
        dynamic_slice_p.bind(cotangent, *starts, slice_sizes=aval.shape) if is_undefined_primal(update) else None,
        *[None] * len(starts),
    ]


@dynamic_update_slice_p.def_batching
def _dynamic_update_slice_batching(args: Any, axes: Sequence[BatchAxis]) -> tuple[Array, int]:
    size = batch_size(args, axes)
    x, update = batch_at(args[0], axes[0], size), batch_at(args[1], axes[1], size)
    if all(axis is None for axis in axes[2:]):
        return dynamic_update_slice_p.bind(x, update, 0, *args[2:]), 0
    inner = tuple(range(1, x.ndim))
    numbers = ops.ScatterDimensionNumbers(inner, (), inner, (0,), (0,))
    return ops.scatter(x, _index_vectors(args[2:], size), update, numbers, mode="clip"), 0
