"""Statistics of a sample."""

import math
from typing import NamedTuple

import webjax.numpy as jnp
from webjax import lax
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.numpy._util import as_array, promote_inexact
from webjax.transforms.fused import fused

__all__ = ["mode", "rankdata", "sem"]


class ModeResult(NamedTuple):
    mode: Array
    count: Array  # type: ignore[assignment]


def _check_policy(name: str, policy: str, *supported: str) -> None:
    if policy not in ("propagate", "omit", "raise"):
        raise ValueError(f"{name}: nan_policy must be 'propagate', 'omit' or 'raise', got {policy!r}.")
    if policy not in supported:
        raise NotImplementedError(f"{name}: nan_policy={policy!r} is not supported. Use {' or '.join(supported)}.")


def _runs(ordered: Array) -> tuple[Array, Array, Array]:
    """For data sorted on the last axis: where runs of equal values open, and the bounds of each element's run."""
    axis, n = ordered.ndim - 1, ordered.shape[-1]
    place = lax.broadcasted_iota(dtypes.default_int(), ordered.shape, axis)
    opens = (ordered != jnp.roll(ordered, 1, axis)) | (place == 0)
    stop = lax.cummin(jnp.where(jnp.roll(opens, -1, axis), place + 1, n), axis, reverse=True)
    return opens, lax.cummax(jnp.where(opens, place, 0), axis), stop


@fused()
def mode(a: ArrayLike, axis: int | None = 0, nan_policy: str = "propagate", keepdims: bool = False) -> ModeResult:
    """The most common value along `axis`, the smallest if several tie, and its count."""
    _check_policy("mode", nan_policy, "propagate")
    x = jnp.atleast_1d(as_array("mode", a))
    rows = x.ravel() if axis is None else jnp.moveaxis(x, axis, -1)
    if rows.shape[-1]:
        ordered = jnp.sort(rows)
        _, start, stop = _runs(ordered)
        best = (stop - start).argmax(-1, keepdims=True)
        value, count = jnp.take_along_axis(ordered, best, -1)[..., 0], (stop - start).max(-1)
    else:
        value, count = jnp.full(rows.shape[:-1], math.nan, dtypes.default_float()), jnp.zeros(rows.shape[:-1])
    if keepdims:
        kept = tuple(range(x.ndim)) if axis is None else axis
        value, count = jnp.expand_dims(value, kept), jnp.expand_dims(count, kept)
    return ModeResult(value, count)


@fused()
def rankdata(a: ArrayLike, method: str = "average", *, axis: int | None = None, nan_policy: str = "propagate") -> Array:
    """Ranks from 1, as floats. `method` settles ties: 'average', 'min', 'max', 'dense' or 'ordinal'."""
    _check_policy("rankdata", nan_policy, "propagate")
    if method not in ("average", "min", "max", "dense", "ordinal"):
        raise ValueError(f"rankdata: unknown method {method!r}. Use 'average', 'min', 'max', 'dense' or 'ordinal'.")
    x = as_array("rankdata", a)
    rows = x.ravel() if axis is None else jnp.moveaxis(x, axis, -1)
    order = jnp.argsort(rows)
    opens, start, stop = _runs(jnp.take_along_axis(rows, order, -1))
    if method in ("dense", "ordinal"):
        ranks = jnp.cumsum(opens | (method == "ordinal"), -1)
    else:
        ranks = start + 1 if method == "min" else stop if method == "max" else (start + 1 + stop) / 2
    ranks = jnp.take_along_axis(ranks.astype(dtypes.default_float()), jnp.argsort(order), -1)
    ranks = jnp.where(jnp.isnan(rows).any(-1, keepdims=True), math.nan, ranks)
    return ranks if axis is None else jnp.moveaxis(ranks, -1, axis)


@fused()
def sem(
    a: ArrayLike, axis: int | None = 0, ddof: int = 1, nan_policy: str = "propagate", *, keepdims: bool = False
) -> Array:
    """The standard error of the mean."""
    if nan_policy not in ("propagate", "omit"):
        raise ValueError(f"sem: nan_policy must be 'propagate' or 'omit', got {nan_policy!r}.")
    (x,) = promote_inexact("sem", a)
    if nan_policy == "omit":
        count = (~jnp.isnan(x)).sum(axis, keepdims=keepdims).astype(dtypes.to_real(x.dtype))
        return jnp.nanstd(x, axis, ddof=ddof, keepdims=keepdims) / jnp.sqrt(count)
    return jnp.std(x, axis, ddof=ddof, keepdims=keepdims) / math.sqrt(x.size if axis is None else x.shape[axis])
