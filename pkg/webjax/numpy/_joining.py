"""Joining, splitting and repeating arrays."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_axis, canonical_shape
from webjax.core.dtypes import DTypeLike
from webjax.core.sharding import check_sharding
from webjax.core.trace import Tracer
from webjax.numpy._shapes import atleast_1d, atleast_2d, atleast_3d, listed, ravel
from webjax.numpy._util import as_array, as_arrays, check_arrays, promote_dtypes, refuse
from webjax.transforms.fused import fused

_ROWS_AT_ONCE = 4


def _pieces(name: str, arrays: Any) -> list[Array]:
    if not isinstance(arrays, (Array, np.ndarray)) and not hasattr(arrays, "__len__"):
        raise TypeError(f"{name} takes a sequence of arrays, got {type(arrays).__name__}. Make it a list.")
    if not len(arrays):
        raise ValueError(f"{name} needs at least one array.")
    return as_arrays(name, *arrays)


def _is_array(x: Any) -> bool:
    return isinstance(x, (Array, np.ndarray))


def _common(name: str, pieces: Sequence[Array], dtype: DTypeLike) -> list[Array]:
    if dtype is None:
        return promote_dtypes(name, *pieces)
    target = dtypes.user_dtype(dtype, name)
    return [ops.cast(x, target) for x in pieces]


@fused()
def concatenate(arrays: Any, axis: int | None = 0, dtype: DTypeLike = None) -> Array:
    """Joins arrays along an axis that they have. With `axis=None` they are flattened first."""
    if _is_array(arrays) and arrays.ndim > 1 and len(arrays):
        (whole,) = _common("concatenate", [ops.as_array(arrays)], dtype)
        if axis is None:
            return ravel(whole)
        count, *shape = whole.shape
        axis = canonical_axis(axis, len(shape), "concatenate")
        shape[axis] *= count
        return ops.reshape(ops.move_axis(whole, 0, axis), shape)
    pieces = _pieces("concatenate", arrays)
    if axis is None:
        pieces, axis = list(map(ravel, pieces)), 0
    if not pieces[0].ndim:
        raise ValueError("concatenate: zero-dimensional arrays have no axis to join. Use stack.")
    return ops.concatenate(_common("concatenate", pieces, dtype), canonical_axis(axis, pieces[0].ndim, "concatenate"))


def concat(arrays: Sequence[ArrayLike], /, *, axis: int | None = 0) -> Array:
    """The array API's name for `concatenate`."""
    return concatenate(arrays, axis)


@fused()
def stack(arrays: Any, axis: int = 0, out: None = None, dtype: DTypeLike = None) -> Array:
    """Joins arrays of one shape along a new axis."""
    refuse("stack", out=out)
    if _is_array(arrays) and len(arrays):
        (whole,) = _common("stack", [ops.as_array(arrays)], dtype)
        return ops.move_axis(whole, 0, canonical_axis(axis, whole.ndim, "stack"))
    pieces = _pieces("stack", arrays)
    if len({x.shape for x in pieces}) > 1:
        raise ValueError(f"stack: all arrays must have the same shape, got {sorted({x.shape for x in pieces})}.")
    axis = canonical_axis(axis, pieces[0].ndim + 1, "stack")
    return ops.concatenate([ops.expand_dims(x, [axis]) for x in _common("stack", pieces, dtype)], axis)


def _join_as(name: str, arrays: Any, shaped: Callable[[Array], Array], axis: int, dtype: DTypeLike) -> Array:
    """Joins the pieces, each `shaped` first, along `axis` or else their last axis."""
    if _is_array(arrays) and len(arrays):
        whole = webjax.vmap(shaped)(arrays)
        return concatenate(whole, min(axis, whole.ndim - 2), dtype)
    pieces = list(map(shaped, _pieces(name, arrays)))
    return concatenate(pieces, min(axis, pieces[0].ndim - 1), dtype)


@fused()
def vstack(tup: Any, dtype: DTypeLike = None) -> Array:
    """Joins along axis 0. Vectors count as rows."""
    return _join_as("vstack", tup, atleast_2d, 0, dtype)


@fused()
def hstack(tup: Any, dtype: DTypeLike = None) -> Array:
    """Joins along axis 1, or vectors end to end."""
    return _join_as("hstack", tup, atleast_1d, 1, dtype)


@fused()
def dstack(tup: Any, dtype: DTypeLike = None) -> Array:
    """Joins along axis 2."""
    return _join_as("dstack", tup, atleast_3d, 2, dtype)


@fused()
def column_stack(tup: Any) -> Array:
    """Joins along axis 1. Vectors count as columns."""
    return _join_as("column_stack", tup, lambda x: x if x.ndim > 1 else ops.reshape(x, (x.size, 1)), 1, None)


@fused()
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """`arr` followed by `values`. Without `axis`, both are flattened."""
    return concatenate(check_arrays("append", arr, values), axis)


def _assemble(blocks: Any) -> tuple[Array, int]:
    """The joined array, and how deep the lists were."""
    if isinstance(blocks, tuple):
        raise ValueError("block arranges lists, not tuples. Use square brackets.")
    if not isinstance(blocks, list):
        return as_array("block", blocks), 0
    if not blocks:
        raise ValueError("block: a list cannot be empty.")
    pieces, depths = zip(*map(_assemble, blocks), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"block: the lists are nested to different depths, {sorted(set(depths))}.")
    depth = depths[0] + 1
    rank = max(depth, *[x.ndim for x in pieces])
    return concatenate([ops.expand_dims(x, range(rank - x.ndim)) for x in pieces], -depth), depth


@fused()
def block(arrays: Any) -> Array:
    """Joins nested lists of blocks: the innermost lists along the last axis, and so on outwards."""
    return _assemble(arrays)[0]


@fused()
def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices along `axis`, without that axis."""
    x = as_array("unstack", x)
    if not x.ndim:
        raise ValueError("unstack needs an array with at least one dimension.")
    axis = canonical_axis(axis, x.ndim, "unstack")
    if not x.shape[axis]:
        return ()
    return tuple(ops.squeeze(piece, [axis]) for piece in ops.split(x, [1] * x.shape[axis], axis))


@fused()
def _row(x: Array, index: int) -> Array:
    starts = [index] + [0] * (x.ndim - 1)
    return ops.squeeze(ops.dynamic_slice(x, starts, (1, *x.shape[1:]), allow_negative_indices=False), [0])


def rows(x: Array) -> Iterator[Array]:
    """Iterates over axis 0. A long eager loop reuses one program, to which the index is data."""
    if isinstance(x, Tracer) or len(x) <= _ROWS_AT_ONCE:
        return iter(unstack(x))
    return (_row(x, index) for index in range(len(x)))


def _split(name: str, ary: ArrayLike, sections: Any, axis: int) -> list[Array]:
    x = as_array(name, ary)
    axis = canonical_axis(axis, x.ndim, name)
    size, context = x.shape[axis], f"{name}: the places to cut decide the shapes."
    sections = concrete_or_error(None, sections, context)
    if isinstance(sections, (tuple, list, range)) or np.ndim(sections):
        places = sections.tolist() if _is_array(sections) else sections
        cuts = [int(concrete_or_error(None, cut, context)) for cut in places]
        bounds = [0, *[cut + size if cut < 0 else cut for cut in cuts], size]
        sizes = [stop - start for start, stop in itertools.pairwise(bounds)]
        if min(sizes) < 0:
            raise ValueError(f"{name}: the places to cut must be in order and within {size}, got {cuts}.")
    else:
        count = int(sections)
        if count <= 0:
            raise ValueError(f"{name}: the number of sections must be positive, got {count}.")
        if size % count and name != "array_split":
            raise ValueError(f"{name}: {size} elements have no equal division into {count}. Use array_split.")
        sizes = [size // count + (i < size % count) for i in range(count)]
    return list(ops.split(x, sizes, axis))


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Cuts `axis` into a number of equal pieces, or at the given indices."""
    return _split("split", ary, indices_or_sections, axis)


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Like `split`, but the first pieces may be one element longer than the rest."""
    return _split("array_split", ary, indices_or_sections, axis)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along axis 0."""
    return _split("vsplit", ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along axis 1, or along a vector."""
    return _split("hsplit", ary, indices_or_sections, int(as_array("hsplit", ary).ndim != 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along axis 2."""
    return _split("dsplit", ary, indices_or_sections, 2)


@fused("A")
def tile(A: ArrayLike, reps: Any) -> Array:
    """Repeats the whole array `reps[i]` times along axis i."""
    x, counts = as_array("tile", A), canonical_shape(reps, "tile")
    rank = max(x.ndim, len(counts))
    counts, shape = ((1,) * (rank - len(sizes)) + sizes for sizes in (counts, x.shape))
    pairs = list(zip(counts, shape, strict=True))
    spread = ops.broadcast_in_dim(x, [n for pair in pairs for n in pair], range(2 * (rank - x.ndim) + 1, 2 * rank, 2))
    return ops.reshape(spread, [count * size for count, size in pairs])


@fused("a")
def resize(a: ArrayLike, new_shape: Any) -> Array:
    """Fills `new_shape` with the elements of `a`, starting over when they run out."""
    if any(size < 0 for size in listed(new_shape)):
        raise ValueError(f"resize: sizes cannot be negative, got {new_shape}.")
    flat, shape = ravel(as_array("resize", a)), canonical_shape(new_shape, "resize")
    size = math.prod(shape)
    if not flat.size or not size:
        return ops.filled(flat.aval.update(shape=shape), 0)
    return ops.reshape(ops.slice_in_dim(tile(flat, -(-size // flat.size)), 0, size), shape)


@fused("a")
def _repeat_each(a: Array, count: int, axis: int) -> Array:
    spread = ops.broadcast_in_dim(a, ops.insert_at(a.shape, axis + 1, count), ops.shift_past(range(a.ndim), axis + 1))
    return ops.reshape(spread, [size * count if d == axis else size for d, size in enumerate(a.shape)])


@fused("a", "counts")
def _repeat_unevenly(a: Array, counts: Array, axis: int, length: int) -> Array:
    size = a.shape[axis]
    if not length or not size:
        if length:
            raise ValueError(f"repeat: cannot make {length} elements from an empty axis.")
        return ops.slice_in_dim(a, 0, 0, axis=axis)
    # An output element's source is the number of runs that have ended by then. The last run never ends.
    ends = ops.slice_in_dim(ops.cumsum(ops.expand_to(ops.cast(counts, dtypes.int32), (size,))), 0, size - 1)
    sources = ops.cumsum(jnp.zeros(length, dtypes.int32).at[ends].add(1, mode="drop"))
    return jnp.take(a, sources, axis, mode="clip")


def repeat(
    a: ArrayLike,
    repeats: ArrayLike,
    axis: int | None = None,
    *,
    total_repeat_length: int | None = None,
    out_sharding: Any = None,
) -> Array:
    """Repeats each element along `axis`. Traced `repeats` need `total_repeat_length`, which cuts or pads."""
    check_sharding("repeat", out_sharding)
    a, (repeats,) = as_array("repeat", a), check_arrays("repeat", repeats)
    a, axis = (ravel(a), 0) if axis is None else (a, canonical_axis(axis, a.ndim, "repeat"))
    if jnp.shape(repeats) not in ((), (1,), (a.shape[axis],)):
        raise ValueError(f"repeat: counts of shape {jnp.shape(repeats)} do not fit an axis of size {a.shape[axis]}.")
    if total_repeat_length is None:
        context = "repeat: the counts decide the shape. Pass total_repeat_length."
        counts = np.asarray(concrete_or_error(None, repeats, context))
        if counts.dtype.kind not in "biu" or (counts < 0).any():
            raise TypeError(f"repeat: counts must be non-negative integers, got {counts}.")
        if counts.size == 1:
            return _repeat_each(a, int(counts.item()), axis)
        total_repeat_length = int(counts.sum())
    return _repeat_unevenly(a, ops.as_array(repeats), axis, operator.index(total_repeat_length))


__all__ = [
    "append", "array_split", "block", "column_stack", "concat", "concatenate", "dsplit", "dstack", "hsplit", "hstack",
    "repeat", "resize", "split", "stack", "tile", "unstack", "vsplit", "vstack",
]  # fmt: skip
