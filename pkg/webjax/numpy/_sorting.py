"""Sorting, and searching in what is sorted. NaNs come after all numbers."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray, canonical_axis
from webjax.core.dtypes import DTypeLike
from webjax.numpy._take import along
from webjax.numpy._util import as_array, as_arrays, promote_dtypes
from webjax.transforms.fused import fused

__all__ = ["argpartition", "argsort", "digitize", "lexsort", "partition", "searchsorted", "sort", "sort_complex"]

_COMPARE_ALL_LIMIT = 32


def _check_options(name: str, kind: Any, order: Any) -> None:
    if kind is not None or order is not None:
        raise TypeError(f"{name} takes neither `kind` nor `order`. It is always stable, and arrays have no fields.")


def order_of(keys: Sequence[Array], axis: int) -> Array:
    """The int32 positions that sort by `keys`, the first of which decides."""
    places = ops.broadcasted_iota(dtypes.int32, keys[0].shape, axis)
    return ops.as_array(ops.sort([*map(ops.stop_gradient_p.bind, keys), places], axis, num_keys=len(keys))[-1])


@fused()
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    *,
    kind: None = None,
    order: None = None,
    stable: bool = True,
    descending: bool = False,
) -> Array:
    """`a` sorted along `axis`."""
    _check_options("sort", kind, order)
    a, axis = along("sort", a, axis)
    return ops.rev(ops.sort(a, axis), [axis] if descending else [])


@fused()
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    *,
    kind: None = None,
    order: None = None,
    stable: bool = True,
    descending: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    """The indices that sort `a` along `axis`. Equal elements keep their order, also when `descending`."""
    _check_options("argsort", kind, order)
    a, axis = along("argsort", a, axis)
    places = order_of([ops.rev(a, [axis]) if descending else a], axis)
    if descending:
        places = ops.sub(a.shape[axis] - 1, ops.rev(places, [axis]))
    return ops.cast(places, dtypes.default_int() if dtype is None else dtypes.user_dtype(dtype, "argsort"))


@fused()
def lexsort(keys: Array | Sequence[ArrayLike], axis: int = -1) -> Array:
    """The indices that sort by the last key, then by the one before it, and so on."""
    arrays = as_arrays("lexsort", *keys)
    if not arrays:
        raise TypeError("lexsort needs at least one key.")
    if len({key.shape for key in arrays}) > 1:
        raise ValueError(f"lexsort: all keys need one shape, got {[key.shape for key in arrays]}.")
    if not arrays[0].ndim:
        return ops.cast(0, dtypes.default_int())
    return ops.cast(order_of(arrays[::-1], canonical_axis(axis, arrays[0].ndim, "lexsort")), dtypes.default_int())


@fused()
def sort_complex(a: ArrayLike) -> Array:
    """`a` as complex numbers, sorted by real and then imaginary part."""
    a = as_array("sort_complex", a)
    return ops.cast(ops.sort(a), dtypes.to_complex(a.dtype))


def _partition_arguments(name: str, a: ArrayLike, kth: int, axis: int) -> tuple[Array, int, int]:
    a, axis = along(name, a, axis)
    if a.aval.kind == "c":
        raise NotImplementedError(f"{name} does not take complex numbers. Use sort or argsort.")
    if not -a.shape[axis] <= kth < a.shape[axis]:
        raise ValueError(f"{name}: kth={kth} is out of bounds for an axis of size {a.shape[axis]}.")
    return a, int(kth) % a.shape[axis] + 1, axis


@fused("a")
def partition(a: ArrayLike, kth: int, axis: int = -1) -> Array:
    """The `kth + 1` smallest elements in increasing order, then the others in decreasing order."""
    a, count, axis = _partition_arguments("partition", a, kth, axis)
    low, high = ops.split(ops.sort(a, axis), [count, a.shape[axis] - count], axis)
    return ops.concatenate([low, ops.rev(high, [axis])], axis)


@fused("a")
def argpartition(a: ArrayLike, kth: int, axis: int = -1) -> Array:
    """The indices of the `kth + 1` smallest elements, smallest first, then the other indices in increasing order."""
    a, count, axis = _partition_arguments("argpartition", a, kth, axis)
    low, high = ops.split(order_of([a], axis), [count, a.shape[axis] - count], axis)
    return ops.concatenate([low, ops.sort(high, axis)], axis)


def _before(a: Array, b: Array) -> Array:
    """Whether sorting puts `a` strictly before `b`."""
    if a.aval.kind == "c":
        tied = ops.bitwise_not(_before(ops.real(b), ops.real(a)))
        return ops.bitwise_or(
            _before(ops.real(a), ops.real(b)), ops.bitwise_and(tied, _before(ops.imag(a), ops.imag(b)))
        )
    if a.aval.kind != "f":
        return ops.lt(a, b)
    return ops.where(ops.is_nan(a), False, ops.bitwise_or(ops.is_nan(b), ops.lt(a, b)))


@fused("a", "v", "sorter")
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None, *, method: str = "scan"
) -> Array:
    """Where each element of `v` would go in the sorted vector `a`: before its equals, or after them if "right"."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side is 'left' or 'right', got {side!r}.")
    if method not in ("scan", "scan_unrolled", "sort", "compare_all"):
        raise ValueError(f"searchsorted: method is 'scan', 'scan_unrolled', 'sort' or 'compare_all', got {method!r}.")
    a, v = map(ops.stop_gradient_p.bind, promote_dtypes("searchsorted", a, v))
    if a.ndim != 1:
        raise ValueError(f"searchsorted: `a` must be one-dimensional, got {a.aval}.")
    if sorter is not None:
        a = a[as_array("searchsorted", sorter)]

    def passed(entry: Array, value: Array) -> Array:
        return _before(entry, value) if side == "left" else ops.bitwise_not(_before(value, entry))

    if method == "compare_all" or a.size <= _COMPARE_ALL_LIMIT:
        below = passed(ops.expand_dims(a, range(v.ndim)), ops.expand_dims(v, [v.ndim]))
        return ops.reduce_sum(ops.cast(below, dtypes.int32), [v.ndim])
    # The answer lies in [low, low + width]. Every element halves the same widths, so the steps fuse into one kernel.
    low, width = ops.filled(ShapedArray(v.shape, dtypes.int32), 0), a.size
    while width:
        half = max(width // 2, 1)
        entry = a.at[ops.add(low, half - 1)].get(wrap_negative_indices=False)
        low, width = ops.where(passed(entry, v), ops.add(low, half), low), width - half
    return low


@fused()
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False, *, method: str | None = None) -> Array:
    """The bin of each element of `x`. `bins` increases or decreases; with `right`, a bin includes its upper edge."""
    x, bins = as_arrays("digitize", x, bins)
    if bins.ndim != 1:
        raise ValueError(f"digitize: bins must be one-dimensional, got {bins.aval}.")
    rising = bins[-1] >= bins[0] if bins.size else True
    ordered = ops.where(rising, bins, ops.rev(bins, [0]))
    found = searchsorted(ordered, x, "left" if right else "right", method=method or "scan")
    return ops.where(rising, found, ops.sub(bins.size, found))
