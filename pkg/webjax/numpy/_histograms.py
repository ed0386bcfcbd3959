"""Counting: `bincount` and the histograms."""

import builtins
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.sharding import check_sharding
from webjax.numpy._masks import static_size
from webjax.numpy._sorting import searchsorted
from webjax.numpy._take import flat
from webjax.numpy._util import as_array, as_arrays, promote_dtypes
from webjax.transforms.fused import fused

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


@fused("x", "weights")
def _bincount(x: Array, weights: Array | None, length: int) -> Array:
    x = ops.cast(x, dtypes.int32) if x.aval.kind == "b" else ops.max(x, 0)
    counts = jnp.zeros(length, dtypes.default_int() if weights is None else weights.dtype)
    return ops.as_array(counts.at[x].add(1 if weights is None else weights, wrap_negative_indices=False))


def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    out_sharding: Any = None,
) -> Array:
    """How often each integer occurs. Negative ones count as 0, and those from `length` up are dropped."""
    check_sharding("bincount", out_sharding)
    x = as_array("bincount", x)
    weights = None if weights is None else as_array("bincount", weights)
    if x.aval.kind not in "biu":
        raise TypeError(f"bincount counts integers, got {x.dtype}.")
    if x.ndim != 1 or (weights is not None and weights.shape != x.shape):
        raise ValueError(f"bincount needs a vector, and weights of the same shape; got {x.aval}.")
    if length is None:
        values = concrete_or_error(np.asarray, x, "bincount: the values decide the length. Under jit, pass length=.")
        length = max(static_size("bincount", minlength), max(int(values.max()), 0) + 1 if values.size else 0)
    return _bincount(x, weights, static_size("bincount", length))


def _split_bins(name: str, bins: Any) -> tuple[int | None, Array | None]:
    """`bins=` as a static count or else an array of edges."""
    bins = bins if type(bins) is int else as_array(name, bins)
    if jnp.ndim(bins):
        return None, bins
    count = concrete_or_error(operator.index, bins, f"{name}: the number of bins must be static.")
    if count < 1:
        raise ValueError(f"{name}: there must be at least one bin, got {count}.")
    return count, None


@fused("a", "edges", "limits")
def _edges(a: Array, count: int | None, edges: Array | None, limits: Any) -> Array:
    dtype = dtypes.to_inexact(a.dtype)
    if edges is not None:
        return ops.cast(edges, dtype)
    limits = jnp.asarray([jnp.min(a), jnp.max(a)] if limits is None else limits, dtype)
    if limits.shape != (2,):
        raise ValueError(f"A histogram's range is None or a pair (low, high), got {limits.aval}.")
    margin = ops.cast(limits[0] == limits[1], dtype) / 2
    return jnp.linspace(limits[0] - margin, limits[1] + margin, (count or 0) + 1, dtype=dtype)


def histogram_bin_edges(
    a: ArrayLike, bins: ArrayLike = 10, range: Any = None, weights: ArrayLike | None = None
) -> Array:
    """The edges that `histogram` uses. They do not depend on `weights`."""
    if isinstance(bins, str):
        raise TypeError(f"histogram: bins is a count or an array of edges; rules such as {bins!r} are not available.")
    return _edges(as_array("histogram_bin_edges", a), *_split_bins("histogram_bin_edges", bins), range)


@fused("columns", "edges", "weights")
def _tally(columns: Sequence[Array], edges: Sequence[Array], weights: Array | None, density: bool, dtype: Any) -> Array:
    """The total weight in each cell of a grid. A last bin includes its upper edge."""
    index = tuple(
        jnp.where(x == edge[-1], edge.size - 2, searchsorted(edge, x, "right") - 1)
        for x, edge in zip(map(flat, columns), edges, strict=True)
    )
    totals = jnp.zeros([edge.size - 1 for edge in edges], dtypes.int32 if weights is None else dtype)
    totals = ops.cast(totals.at[index].add(1 if weights is None else flat(weights), wrap_negative_indices=False), dtype)
    if density:
        totals = totals / jnp.sum(totals)
        for axis, edge in enumerate(edges):
            totals = totals / ops.expand_dims(jnp.diff(edge), ops.other_axes(len(edges), [axis]))
    return totals


def histogram(
    a: ArrayLike, bins: ArrayLike = 10, range: Any = None, weights: ArrayLike | None = None, density: bool | None = None
) -> tuple[Array, Array]:
    """The count, or total weight, of the elements in each bin, and the bins' edges."""
    a, *given = promote_dtypes("histogram", a, *[] if weights is None else [weights], to=dtypes.to_inexact)
    if given and given[0].shape != a.shape:
        raise ValueError(f"histogram: the weights need the shape {a.shape} of the data, got {given[0].shape}.")
    edges = histogram_bin_edges(a, bins, range)
    return _tally([a], [edges], given[0] if given else None, bool(density), a.dtype), edges


def histogramdd(
    sample: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None, density: bool | None = None
) -> tuple[Array, list[Array]]:
    """The histogram of points, one a row, and the edges on each axis."""
    sample, *given = promote_dtypes("histogramdd", sample, *[] if weights is None else [weights], to=dtypes.to_inexact)
    if sample.ndim != 2 or (given and given[0].shape != sample.shape[:1]):
        raise ValueError(f"histogramdd needs a matrix with one point a row, and a weight for each; got {sample.aval}.")
    rank = sample.shape[1]
    bins = list(bins) if isinstance(bins, (list, tuple)) or jnp.ndim(bins) else [bins] * rank
    limits = [None] * rank if range is None else range
    if len(bins) != rank or len(limits) != rank:
        raise ValueError(f"histogramdd: bins and range need one entry for each of the {rank} dimensions.")
    columns = jnp.unstack(sample, axis=1)
    edges = [histogram_bin_edges(columns[i], bins[i], limits[i]) for i in builtins.range(rank)]
    dtype = sample.dtype if given or density else dtypes.default_int()
    return _tally(columns, edges, given[0] if given else None, bool(density), dtype), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    weights: ArrayLike | None = None,
    density: bool | None = None,
) -> tuple[Array, Array, Array]:
    """The histogram of the points `(x, y)`, and the edges on both axes."""
    if (isinstance(bins, (list, tuple)) or jnp.ndim(bins)) and len(bins) != 2:
        bins = [jnp.asarray(bins)] * 2
    counts, edges = histogramdd(jnp.stack(as_arrays("histogram2d", x, y), -1), bins, range, weights, density)
    return counts, edges[0], edges[1]
