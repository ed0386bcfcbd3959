"""Medians, quantiles and percentiles."""

import math
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes
from webjax.core.sharding import check_sharding
from webjax.numpy._util import as_array, as_arrays
from webjax.transforms.fused import fused

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

Axes = int | Sequence[int] | None
_METHODS = ("linear", "lower", "higher", "midpoint", "nearest", "inverted_cdf")


def _pick(ordered: Array, places: Array) -> Array:
    """Reads each row at its places. A single row of places serves all rows."""
    return jnp.take_along_axis(ordered, ops.cast(places, dtypes.int32), 1, "clip", wrap_negative_indices=False)


def _interpolated(rows: Array, q: Array, method: str, skip_nans: bool) -> Array:
    ordered = ops.sort(rows)
    last = jnp.sum(~jnp.isnan(rows), 1, q.dtype, keepdims=True) - 1 if skip_nans else rows.shape[1] - 1
    place = ops.ceil(q[None] * (last + 1)) - 1 if method == "inverted_cdf" else q[None] * last
    low, high = (_pick(ordered, jnp.clip(rounded(place), 0, last)) for rounded in (ops.floor, ops.ceil))
    share = place - ops.floor(place)
    if method == "linear":
        # An infinite neighbour with no share must not turn the result into NaN.
        result = low * (1 - share) + ops.where(share == 0, 0, high) * share
    elif method == "midpoint":
        result = (ops.cast(low, q.dtype) + high) / 2
    elif method == "nearest":
        result = ops.where(share <= 0.5, low, high)
    else:
        result = high if method == "higher" else low
    return result if skip_nans else ops.where(jnp.isnan(ordered[:, -1:]), math.nan, result)


def _weighted(rows: Array, weights: Array, q: Array, skip_nans: bool) -> Array:
    """The first element at which the running weight reaches its share `q` of the total."""
    invalid = weights < 0 if skip_nans else (weights < 0) | jnp.isnan(rows)
    ordered, weights = ops.sort([rows, ops.where(jnp.isnan(rows), 0, weights)])
    running = ops.cumsum(weights, 1)
    places = jnp.sum(running[:, None] < (q[None] * running[:, -1:])[..., None], 2)
    return ops.where(jnp.any(invalid, 1, keepdims=True), math.nan, _pick(ordered, places))


@fused("a", "q", "weights")
def _quantile(
    name: str, a: Any, q: Any, weights: Any, axis: Axes, out: Any, overwrite_input: bool, method: str, keepdims: bool
) -> Array:
    a, q = as_arrays(name, a, q)
    if out is not None or overwrite_input:
        raise ValueError(f"{name} supports neither `out` nor `overwrite_input`, since arrays are immutable.")
    if method not in _METHODS:
        raise ValueError(f"{name}: method is one of {', '.join(_METHODS)}; got {method!r}.")
    if a.aval.kind == "c" or q.ndim > 1:
        raise ValueError(f"{name} takes real data, and a scalar or vector as q; got {a.aval} and {q.aval}.")
    dtype = dtypes.to_inexact(a.dtype)
    # Half precision cannot count far.
    wide = dtypes.promote_types(dtype, dtypes.float32)
    levels = ops.cast(ops.reshape(q, (q.size,)), wide)
    levels = levels / 100 if name.endswith("percentile") else levels
    axes = canonical_axes(axis, a.ndim, name)
    kept = ops.other_axes(a.ndim, axes)
    sizes = [math.prod(a.shape[d] for d in group) for group in (kept, axes)]
    if not sizes[1]:
        raise TypeError(f"{name}: {a.aval} has no elements along axes {axes}.")
    rows = ops.reshape(ops.cast(a, dtype), sizes, [*kept, *axes])
    if weights is None:
        result = _interpolated(rows, levels, method, name.startswith("nan"))
    elif method != "inverted_cdf":
        raise NotImplementedError(f"{name}: weights need method='inverted_cdf', got {method!r}.")
    else:
        weights = ops.cast(as_array(name, weights), wide)
        if weights.shape == a.shape:
            weights = ops.reshape(weights, sizes, [*kept, *axes])
        elif axis is not None and weights.shape == tuple(a.shape[d] for d in axes):
            weights = ops.broadcast(ops.reshape(weights, sizes[1:]), sizes[:1])
        else:
            raise ValueError(f"{name}: weights {weights.aval} match neither {a.aval} nor its axes {axis}.")
        result = _weighted(rows, weights, levels, name.startswith("nan"))
    shape = [1 if d in axes else size for d, size in enumerate(a.shape) if keepdims or d in kept]
    return ops.reshape(ops.cast(result, dtype), (*q.shape, *shape), (1, 0))


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The value that a share `q` of the data lies below. `method` says what to do between two elements."""
    return _quantile("quantile", a, q, weights, axis, out, overwrite_input, method, keepdims)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """`quantile` of the elements that are not NaN."""
    return _quantile("nanquantile", a, q, weights, axis, out, overwrite_input, method, keepdims)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    out_sharding: Any = None,
) -> Array:
    """`quantile` with `q` in percent."""
    check_sharding("percentile", out_sharding)
    return _quantile("percentile", a, q, weights, axis, out, overwrite_input, method, keepdims)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """`percentile` of the elements that are not NaN."""
    return _quantile("nanpercentile", a, q, weights, axis, out, overwrite_input, method, keepdims)


def median(
    a: ArrayLike, axis: Axes = None, out: None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle element, or the mean of the middle two."""
    return _quantile("median", a, 0.5, None, axis, out, overwrite_input, "midpoint", keepdims)


def nanmedian(
    a: ArrayLike, axis: Axes = None, out: None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """`median` of the elements that are not NaN."""
    return _quantile("nanmedian", a, 0.5, None, axis, out, overwrite_input, "midpoint", keepdims)
