"""`unique` and the operations on sets. Each sorts, marks what to keep, and then packs the marked elements."""

import math
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.numpy._masks import keep_marked, marked_places, result_size
from webjax.numpy._sorting import order_of, searchsorted
from webjax.numpy._take import along, flat
from webjax.numpy._util import as_array, as_arrays, promote_dtypes
from webjax.transforms.fused import fused

__all__ = [
    "intersect1d",
    "isin",
    "setdiff1d",
    "setxor1d",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

_COMPARE_ALL_LIMIT = 64


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


@fused("x")
def _runs(x: Array, equal_nan: bool = True) -> tuple[Array, Array, Array]:
    """`x` sorted on its first axis, the order that does so, and where each run of equal entries starts."""
    count, width = x.shape[0], math.prod(x.shape[1:])
    if x.aval.kind == "c":
        x = ops.where(jnp.isnan(x), complex("nan"), x)
    rows = ops.reshape(x, (count, width))
    order = order_of(jnp.unstack(rows, axis=1), 0) if width else ops.iota(dtypes.int32, count)
    rows = rows.at[order].get(unique_indices=True, wrap_negative_indices=False)
    differs = rows[1:] != rows[:-1]
    if equal_nan and x.aval.kind in "fc":
        differs &= ~(jnp.isnan(rows[1:]) & jnp.isnan(rows[:-1]))
    starts = ops.pad(ops.reduce_or(differs, [1]), True, [(min(count, 1), 0, 0)])
    return ops.reshape(rows, x.shape), order, starts


@fused("order", "starts")
def _describe_runs(order: Array, starts: Array, size: int) -> list[Array]:
    """Each run's first index, each entry's run, and each run's length."""
    if not order.size:
        return [ops.cast(order, dtypes.default_int())] * 3
    places, real = marked_places(starts, size + 1)
    runs = ops.sub(ops.cumsum(ops.cast(starts, dtypes.int32)), 1)
    inverse = ops.filled(runs.aval, 0).at[order].set(runs, unique_indices=True)
    counts = jnp.diff(ops.where(real, places, order.size))
    return [ops.cast(x, dtypes.default_int()) for x in (order[places[:size]], inverse, counts)]


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    size: int | None = None,
    fill_value: ArrayLike | None = None,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along `axis`, in order. The smallest or `fill_value` pads them to `size`."""
    ar = as_array("unique", ar)
    x, dimension = along("unique", ar, axis)
    ordered, order, starts = _runs(ops.move_axis(x, dimension, 0), equal_nan)
    size = result_size("unique", starts, size)
    if size and not order.size and fill_value is None:
        raise ValueError("unique: an empty array has no element to pad the result with. Pass fill_value.")
    values = ops.move_axis(keep_marked(starts, ordered, 0, size, fill_value), 0, dimension)
    wanted = (return_index, return_inverse, return_counts)
    if not any(wanted):
        return values
    index, inverse, counts = _describe_runs(order, starts, size)
    extras = (index, ops.reshape(inverse, ar.shape) if axis is None else inverse, counts)
    return values, *[extra for extra, want in zip(extras, wanted, strict=True) if want]


def unique_all(x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None) -> UniqueAllResult:
    """`unique` with all its results, and with every NaN distinct."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False, size=size, fill_value=fill_value))


def unique_counts(
    x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None
) -> UniqueCountsResult:
    """The distinct elements and how often each occurs. Every NaN is distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False, size=size, fill_value=fill_value))


def unique_inverse(
    x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None
) -> UniqueInverseResult:
    """The distinct elements and the indices into them that rebuild `x`. Every NaN is distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False, size=size, fill_value=fill_value))


def unique_values(x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None) -> Array:
    """The distinct elements. Every NaN is distinct."""
    return ops.as_array(unique(x, equal_nan=False, size=size, fill_value=fill_value))


@fused()
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    method: str = "auto",
) -> Array:
    """Whether each element is among `test_elements`."""
    if method not in ("auto", "compare_all", "binary_search", "sort"):
        raise ValueError(f"isin: method is 'auto', 'compare_all', 'binary_search' or 'sort', got {method!r}.")
    element, tests = promote_dtypes("isin", element, test_elements)
    if method == "compare_all" or min(tests.size, element.size) <= (_COMPARE_ALL_LIMIT if method == "auto" else 0):
        found = ops.reduce_or(element[..., None] == ops.expand_dims(flat(tests), range(element.ndim)), [element.ndim])
    else:
        tests = ops.sort(flat(tests))
        found = tests[searchsorted(tests, element)] == element
    return ops.bitwise_not(found) if invert else found


def union1d(ar1: ArrayLike, ar2: ArrayLike, *, size: int | None = None, fill_value: ArrayLike | None = None) -> Array:
    """The sorted elements that are in either array."""
    joined = ops.concatenate([flat(x) for x in promote_dtypes("union1d", ar1, ar2)], 0)
    return ops.as_array(unique(joined, size=size, fill_value=fill_value))


@fused("a", "b")
def _members(a: Array, b: Array, invert: bool) -> tuple[Array, Array, Array]:
    """Like `_runs(a)`, but only the runs that are in `b` are marked, or with `invert` those that are not."""
    ordered, order, starts = _runs(flat(a))
    return ordered, order, starts & isin(ordered, b, invert=invert)


@fused("mask", "values", "fill_value")
def _packed(mask: Array, values: Array, size: int, fill_value: ArrayLike | None) -> Array:
    """The marked values, padded with `fill_value` or else with the first of them."""
    if fill_value is None:
        fill_value = keep_marked(mask, values, 0, 1, 0)
    return keep_marked(mask, values, 0, size, fill_value)


@fused("mask", "order", "values", "other")
def _first_places(mask: Array, order: Array, values: Array, other: Array, size: int) -> list[Array]:
    """Where the marked values first occur in each array. The padding is out of bounds."""
    ordered, other_order, _ = _runs(flat(other))
    partners = other_order[searchsorted(ordered, values)] if other.size else order
    return [
        ops.cast(keep_marked(mask, places, 0, size, end), dtypes.default_int())
        for places, end in ((order, order.size), (partners, other.size))
    ]


def intersect1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    return_indices: bool = False,
    *,
    size: int | None = None,
    fill_value: ArrayLike | None = None,
) -> Any:
    """The sorted elements that are in both arrays, and with `return_indices` where each array first has them."""
    a, b = promote_dtypes("intersect1d", ar1, ar2)
    ordered, order, mask = _members(a, b, False)
    size = result_size("intersect1d", mask, size)
    values = _packed(mask, ordered, size, fill_value)
    return (values, *_first_places(mask, order, ordered, b, size)) if return_indices else values


def setdiff1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    *,
    size: int | None = None,
    fill_value: ArrayLike | None = None,
) -> Array:
    """The elements of `ar1` that are not in `ar2`: sorted, unless `assume_unique`."""
    a, b = as_arrays("setdiff1d", ar1, ar2)
    if assume_unique:
        values, mask = flat(a), isin(flat(a), b, invert=True)
    else:
        values, _, mask = _members(a, b, True)
    return keep_marked(mask, values, 0, result_size("setdiff1d", mask, size), 0 if fill_value is None else fill_value)


@fused()
def _unshared(a: Array, b: Array) -> tuple[Array, Array]:
    (a, _, only_a), (b, _, only_b) = _members(a, b, True), _members(b, a, True)
    values, mask = ops.sort([ops.concatenate([a, b], 0), ops.concatenate([only_a, only_b], 0)])
    return values, mask


def setxor1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    *,
    size: int | None = None,
    fill_value: ArrayLike | None = None,
) -> Array:
    """The sorted elements that are in exactly one of the arrays."""
    values, mask = _unshared(*promote_dtypes("setxor1d", ar1, ar2))
    return _packed(mask, values, result_size("setxor1d", mask, size), fill_value)
