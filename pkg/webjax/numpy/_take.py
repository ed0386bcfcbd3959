"""Reading and writing along one axis: `take`, `put` and their kin."""

from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import broadcast_shapes, canonical_axis
from webjax.numpy._index_plan import positions
from webjax.numpy._indexing import Mode, static_fill
from webjax.numpy._util import as_array, as_arrays, promote_dtypes, refuse
from webjax.transforms.fused import fused

__all__ = ["choose", "fill_diagonal", "place", "put", "put_along_axis", "take", "take_along_axis"]


def flat(x: Array) -> Array:
    return ops.reshape(x, (x.size,))


def along(name: str, x: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """An array and the axis to work on. No axis means the only one of the flattened array."""
    x = as_array(name, x)
    return (flat(x), 0) if axis is None else (x, canonical_axis(axis, x.ndim, name))


def cycled(values: Array, count: int) -> Array:
    """The first `count` elements of `values` repeated without end."""
    return ops.slice_in_dim(flat(ops.broadcast(values, (-(-count // values.size),))), 0, count)


def _wrapped(indices: Array, size: int) -> Array:
    return jnp.remainder(ops.cast(indices, dtypes.int32) if indices.itemsize < 4 else indices, size)


def _need_copy(name: str, inplace: bool, error: type[Exception] = ValueError) -> None:
    if inplace:
        raise error(f"{name} cannot change an array, which is immutable. Pass inplace=False, and use the result.")


@fused()
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: None = None,
    mode: str | None = None,
    unique_indices: bool = False,
    indices_are_sorted: bool = False,
    fill_value: Any = None,
) -> Array:
    """The entries of `a` at `indices` on `axis`. Out of bounds it gives `fill_value`, or can "clip" or "wrap"."""
    refuse("take", out=out)
    (a, axis), indices = along("take", a, axis), as_array("take", indices)
    if mode not in (None, "fill", "clip", "wrap"):
        error = NotImplementedError if mode == "raise" else ValueError
        raise error(f"take: mode is 'fill', 'clip' or 'wrap', got {mode!r}.")
    if indices.aval.kind not in "biu":
        raise ValueError(f"take: indices must have an integer type, got {indices.dtype}.")
    if not a.shape[axis] and indices.size:
        raise IndexError(f"take: axis {axis} of {a.aval} is empty, so there is nothing to take.")
    indices = ops.cast(indices, dtypes.int32) if indices.aval.kind == "b" else indices
    fills = mode in (None, "fill")
    result = a.at[(slice(None),) * axis + (_wrapped(indices, a.shape[axis]) if mode == "wrap" else indices,)].get(
        mode="fill" if fills else "clip",
        fill_value=fill_value,
        unique_indices=unique_indices and fills,
        wrap_negative_indices=fills,
    )
    return ops.as_array(result)


@fused()
def take_along_axis(
    arr: ArrayLike,
    indices: ArrayLike,
    axis: int | None = -1,
    mode: str | Mode | None = None,
    fill_value: Any = None,
    *,
    wrap_negative_indices: bool | None = None,
) -> Array:
    """Reads each line of `arr` along `axis` at the matching line of `indices`. The other axes broadcast."""
    (arr, axis), indices = along("take_along_axis", arr, axis), as_array("take_along_axis", indices)
    if indices.aval.kind not in "iu":
        raise TypeError(f"take_along_axis: indices must have an integer type, got {indices.dtype}.")
    if indices.ndim != arr.ndim:
        raise ValueError(f"take_along_axis: {arr.aval} and indices {indices.aval} need the same number of dimensions.")
    shape = broadcast_shapes(indices.shape, (*arr.shape[:axis], 1, *arr.shape[axis + 1 :]))
    if 0 in shape:
        return ops.filled(arr.aval.update(shape=shape), 0)
    mode = Mode.from_any(mode)
    if mode is Mode.ONE_HOT:
        mode, fill_value = Mode.FILL_OR_DROP, 0
    wrap = mode is not Mode.PROMISE_IN_BOUNDS if wrap_negative_indices is None else wrap_negative_indices
    others = ops.other_axes(arr.ndim, [axis])
    whole = tuple(d for d in others if indices.shape[d] == 1)
    paired = tuple(d for d in others if d not in whole and arr.shape[d] != 1)
    listed = ops.other_axes(arr.ndim, whole)
    collapsed = tuple(d for d in listed if d not in paired)
    return ops.gather(
        arr,
        ops.reshape(positions(indices, arr.shape[axis], wrap), [*[shape[d] for d in listed], 1]),
        ops.GatherDimensionNumbers(whole, collapsed, (axis,), paired, tuple(map(listed.index, paired))),
        [size if d in whole else 1 for d, size in enumerate(arr.shape)],
        unique_indices=indices.shape[axis] == 1 and len(collapsed) == 1,
        mode=mode,
        fill_value=static_fill("take_along_axis", fill_value),
    )


@fused()
def put(a: ArrayLike, ind: ArrayLike, v: ArrayLike, mode: str | None = None, *, inplace: bool = True) -> Array:
    """A copy of `a` with `v`, repeated as needed, at the flat indices `ind`, which are clipped by default."""
    _need_copy("put", inplace)
    a, ind, v = as_arrays("put", a, ind, v)
    if mode not in (None, "clip", "wrap"):
        error = NotImplementedError if mode == "raise" else ValueError
        raise error(f"put: mode is None, 'clip' or 'wrap', got {mode!r}.")
    if not (a.size and ind.size and v.size):
        return a
    target = flat(a).at[flat(_wrapped(ind, a.size) if mode == "wrap" else ind)]
    updated = target.set(cycled(v, ind.size), mode="clip", wrap_negative_indices=not mode)
    return ops.reshape(updated, a.shape)


@fused("arr", "indices", "values")
def put_along_axis(
    arr: ArrayLike,
    indices: ArrayLike,
    values: ArrayLike,
    axis: int | None,
    inplace: bool = True,
    *,
    mode: str | None = None,
) -> Array:
    """A copy of `arr` with `values` where `take_along_axis` would read."""
    _need_copy("put_along_axis", inplace)
    arr, indices, values = as_arrays("put_along_axis", arr, indices, values)
    x, axis = along("put_along_axis", arr, axis)
    if indices.ndim != x.ndim:
        raise ValueError(f"put_along_axis: {x.aval} and indices {indices.aval} need the same number of dimensions.")
    index = list(jnp.indices(x.shape, sparse=True))
    index[axis] = indices
    return ops.reshape(x.at[tuple(index)].set(values, mode=mode), arr.shape)


@fused()
def place(arr: ArrayLike, mask: ArrayLike, vals: ArrayLike, *, inplace: bool = True) -> Array:
    """A copy of `arr` whose elements under `mask` are those of `vals` in turn."""
    _need_copy("place", inplace)
    arr, mask, vals = as_arrays("place", arr, mask, vals)
    if arr.size != mask.size or not vals.size:
        raise ValueError(f"place: {arr.aval} needs a mask of its size and some values, got {mask.aval}, {vals.aval}.")
    mask = ops.cast(flat(mask), dtypes.bool_)
    turn = ops.rem(ops.sub(ops.cumsum(ops.cast(mask, dtypes.int32)), 1), vals.size)
    placed = ops.where(mask, ops.cast(flat(vals)[turn], arr.dtype, arr.weak_type), flat(arr))
    return ops.reshape(placed, arr.shape)


@fused()
def fill_diagonal(a: ArrayLike, val: ArrayLike, wrap: bool = False, *, inplace: bool = True) -> Array:
    """A copy of `a` with `val`, repeated as needed, on its main diagonal."""
    _need_copy("fill_diagonal", inplace, NotImplementedError)
    refuse("fill_diagonal", wrap=wrap or None)
    a, val = as_arrays("fill_diagonal", a, val)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal needs a matrix, or an array whose axes all have one size; got {a.aval}.")
    count = min(a.shape)
    values = cycled(val, count) if val.ndim else val
    return ops.as_array(a.at[(ops.iota(dtypes.int32, count),) * a.ndim].set(values, unique_indices=True))


@fused("a", "choices")
def _choose(a: Array, choices: list[ArrayLike], wrap: bool) -> Array:
    a, *arrays = jnp.broadcast_arrays(a, *promote_dtypes("choose", *choices))
    a = _wrapped(a, len(arrays)) if wrap else a
    chosen = take_along_axis(jnp.stack(arrays), a[None], 0, "clip", wrap_negative_indices=False)[0]
    return ops.cast(chosen, chosen.dtype)


def choose(a: ArrayLike, choices: Array | Sequence[ArrayLike], out: None = None, mode: str = "raise") -> Array:
    """Takes each element from the array of `choices` that `a` names there."""
    refuse("choose", out=out)
    a, choices = as_array("choose", a), list(choices)
    if a.aval.kind not in "iu":
        raise ValueError(f"choose: `a` must have an integer type, got {a.dtype}.")
    if mode not in ("raise", "clip", "wrap"):
        raise ValueError(f"choose: mode is 'raise', 'clip' or 'wrap', got {mode!r}.")
    if mode == "raise":
        known = concrete_or_error(None, a, "choose with mode='raise' looks at `a`; under jit use 'clip' or 'wrap'.")
        if known.size and not 0 <= int(jnp.min(known)) <= int(jnp.max(known)) < len(choices):
            raise ValueError(f"choose: an entry of `a` is invalid, as there are {len(choices)} choices.")
    return _choose(a, choices, mode == "wrap")
