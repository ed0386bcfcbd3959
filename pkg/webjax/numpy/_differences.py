"""Calculus on samples: differences, gradients, the trapezoid rule and phase unwrapping."""

import math
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes, canonical_axis
from webjax.numpy._take import flat
from webjax.numpy._util import as_array, as_arrays, promote_dtypes, refuse
from webjax.transforms.fused import fused

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


def _part(x: Array, start: int | None, stop: int | None, axis: int) -> Array:
    return x[(slice(None),) * axis + (slice(start, stop),)]


@fused("a", "prepend", "append")
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th differences of neighbours along `axis`. For booleans, whether they differ."""
    a = as_array("diff", a)
    if n == 0:
        return a
    if n < 0 or not a.ndim:
        raise ValueError(f"diff needs an order of at least 0 and an array with an axis, got n={n} and {a.aval}.")
    axis = canonical_axis(axis, a.ndim, "diff")
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = as_arrays("diff", *[x for x in (prepend, a, append) if x is not None])
    a = jnp.concatenate([x if x.ndim else ops.broadcast(x, edge) for x in parts], axis)
    for _ in range(n):
        a = (ops.ne if a.aval.kind == "b" else ops.sub)(_part(a, 1, None, axis), _part(a, None, -1, axis))
    return ops.as_array(a)


@fused("ary", "to_end", "to_begin")
def ediff1d(ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None) -> Array:
    """The differences of the flattened array, between `to_begin` and `to_end`."""
    x = flat(as_array("ediff1d", ary))
    parts = as_arrays("ediff1d", *[part for part in (to_begin, ops.sub(x[1:], x[:-1]), to_end) if part is not None])
    return ops.concatenate([ops.cast(flat(part), x.dtype, x.weak_type and len(parts) == 1) for part in parts], 0)


def _slope(f: Array, spacing: Array, axis: int) -> Array:
    if f.shape[axis] < 2:
        raise ValueError(f"gradient needs at least 2 samples along axis {axis}, got {f.aval}.")
    if not spacing.ndim:
        slopes = diff(f, axis=axis) / spacing
        inner = (_part(f, 2, None, axis) - _part(f, None, -2, axis)) * 0.5 / spacing
    elif spacing.shape == (f.shape[axis],):
        steps = ops.expand_dims(diff(spacing), ops.other_axes(f.ndim, [axis]))
        slopes = diff(f, axis=axis) / steps
        # The slope of the parabola through three points weights each side's slope by the other side's step.
        left, right = _part(steps, None, -1, axis), _part(steps, 1, None, axis)
        inner = (right * _part(slopes, None, -1, axis) + left * _part(slopes, 1, None, axis)) / (left + right)
    else:
        raise ValueError(f"gradient: a spacing is a scalar, or {f.shape[axis]} coordinates; got {spacing.aval}.")
    return ops.concatenate([_part(slopes, 0, 1, axis), inner, _part(slopes, -1, None, axis)], axis)


@fused()
def gradient(
    f: ArrayLike, *varargs: ArrayLike, axis: int | Sequence[int] | None = None, edge_order: int | None = None
) -> Any:
    """Central differences along each axis, one-sided at the ends. `varargs` are steps or coordinates."""
    refuse("gradient", edge_order=edge_order)
    f, *spacings = promote_dtypes("gradient", f, *varargs, to=dtypes.to_inexact)
    spacings = spacings or [ops.scalar_like(f, 1)]
    axes = canonical_axes(axis, f.ndim, "gradient")
    if len(spacings) not in (1, len(axes)):
        raise TypeError(f"gradient takes one spacing, or one for each of {len(axes)} axes; got {len(spacings)}.")
    slopes = [_slope(f, spacings[i % len(spacings)], d) for i, d in enumerate(axes)]
    return slopes[0] if len(slopes) == 1 else slopes


@fused("y", "x", "dx")
def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """The integral along `axis` of the straight lines between samples, which lie at `x` or `dx` apart."""
    y, steps = promote_dtypes("trapezoid", y, dx if x is None else x, to=dtypes.to_inexact)
    if x is not None:
        steps = diff(steps if steps.ndim == 1 else jnp.moveaxis(steps, axis, -1))
    elif steps.ndim == y.ndim:
        steps = jnp.moveaxis(steps, axis, -1)
    y = jnp.moveaxis(y, axis, -1)
    return 0.5 * jnp.sum(ops.expand_dims(steps, range(y.ndim - steps.ndim)) * (y[..., 1:] + y[..., :-1]), -1)


@fused("p", "discont", "period")
def unwrap(p: ArrayLike, discont: ArrayLike | None = None, axis: int = -1, period: ArrayLike = 2 * math.pi) -> Array:
    """Adds multiples of `period`, so that jumps of `discont` or more become half a period at most."""
    p, period = promote_dtypes("unwrap", p, period)
    if p.aval.kind == "c":
        raise ValueError(f"unwrap takes real phases, got {p.dtype}. Use jnp.angle first.")
    axis, whole = canonical_axis(axis, p.ndim, "unwrap"), p.aval.kind != "f"
    jumps, half = diff(p, axis=axis), period // 2 if whole else period / 2
    least = jnp.remainder(jumps + half, period) - half
    least = jnp.where((least == -half) & (jumps > 0) & (2 * half == period), half, least)
    corrections = jnp.where(jnp.abs(jumps) < (period / 2 if discont is None else discont), 0, least - jumps)
    widths = [(int(d == axis and p.shape[d] > 0), 0, 0) for d in range(p.ndim)]
    return ops.cast(p + ops.pad(ops.cumsum(corrections, axis), 0, widths), p.dtype)
