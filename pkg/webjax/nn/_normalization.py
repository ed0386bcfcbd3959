"""Softmax, log-sum-exp and standardisation: two reductions each, with elementwise work around them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes
from webjax.numpy._util import as_array, promote_inexact
from webjax.transforms.custom_derivatives import custom_jvp
from webjax.transforms.fused import fused

__all__ = ["log_softmax", "logmeanexp", "logsumexp", "softmax", "standardize"]

Axis = int | tuple[int, ...] | None
Axes = tuple[int, ...]


def _along(reduce: Callable[..., Array], x: Array, axes: Axes) -> Array:
    return ops.expand_dims(reduce(x, axes), axes)


def _peak(x: Array, axes: Axes) -> Array:
    """The largest value, which is taken out before exp so that nothing overflows. Results do not depend on it."""
    if not x.size:
        return ops.filled(x.aval.update(shape=[1 if d in axes else n for d, n in enumerate(x.shape)]), 0)
    return _along(ops.reduce_max, ops.stop_gradient_p.bind(x), axes)


def _widened(x: Array) -> Array:
    """Sums of 16-bit floats lose digits and overflow early."""
    return ops.cast(x, dtypes.float32 if x.itemsize < 4 else x.dtype)


def _masked(where: ArrayLike | None, x: Array, fill: float) -> Array:
    return x if where is None else jnp.where(where, x, fill)


@functools.partial(custom_jvp, nondiff_argnums=(1,))
def _softmax(x: Array, axes: Axes) -> Array:
    weights = ops.exp(ops.sub(x, _peak(x, axes)))
    return ops.div(weights, _along(ops.reduce_sum, weights, axes))


@_softmax.defjvp
def _softmax_jvp(axes: Axes, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # In this form the backward pass keeps only the result.
    y, (g,) = _softmax(primals[0], axes), tangents
    return y, ops.mul(y, ops.sub(g, _along(ops.reduce_sum, ops.mul(y, g), axes)))


@fused("x", "where")
def softmax(x: ArrayLike, axis: Axis = -1, where: ArrayLike | None = None) -> Array:
    """exp(x), scaled to sum to 1 along `axis`. Elements outside `where` take no part and come out as 0."""
    x = _masked(where, promote_inexact("nn.softmax", x)[0], -math.inf)
    y = _softmax(_widened(x), canonical_axes(axis, x.ndim, "nn.softmax"))
    return _masked(where, ops.cast(y, x.dtype), 0)


@fused("x", "where")
def log_softmax(x: ArrayLike, axis: Axis = -1, where: ArrayLike | None = None) -> Array:
    """log(softmax(x)), without underflow. Elements outside `where` take no part and come out as -inf."""
    x = _masked(where, promote_inexact("nn.log_softmax", x)[0], -math.inf)
    axes, wide = canonical_axes(axis, x.ndim, "nn.log_softmax"), _widened(x)
    shifted = ops.sub(wide, _peak(wide, axes))
    y = ops.sub(shifted, ops.log(_along(ops.reduce_sum, ops.exp(shifted), axes)))
    return _masked(where, ops.cast(y, x.dtype), -math.inf)


@fused("a", "b", "where")
def logsumexp(
    a: ArrayLike,
    axis: Axis = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    where: ArrayLike | None = None,
) -> Any:
    """log(sum(b * exp(a))), without overflow. With `return_sign`, the log of the sum's magnitude, and its sign."""
    if b is None:
        (a,) = promote_inexact("logsumexp", a)
    else:
        a, b = promote_inexact("logsumexp", a, b)
        a = jnp.where(b != 0, a, -math.inf)
    a = _masked(where, a, -math.inf)
    axes, wide = canonical_axes(axis, a.ndim, "logsumexp"), _widened(a)
    peak = _peak(ops.real(wide) if a.aval.kind == "c" else wide, axes)
    peak = ops.where(ops.is_finite(peak), peak, 0)
    terms = ops.exp(ops.sub(wide, ops.cast(peak, wide.dtype)))
    total = _along(ops.reduce_sum, terms if b is None else _masked(where, terms * b, 0), axes)

    def finish(y: Array) -> Array:
        y = ops.cast(y, a.dtype) if a.itemsize < 4 else y
        return y if keepdims else ops.squeeze(y, axes)

    if return_sign:
        return finish(ops.log(ops.abs(total)) + peak), finish(ops.sign(total))
    return finish(ops.log(total) + peak)


@fused("x", "where")
def logmeanexp(x: ArrayLike, axis: Axis = None, where: ArrayLike | None = None, keepdims: bool = False) -> Array:
    """log(mean(exp(x))), without overflow."""
    x = as_array("nn.logmeanexp", x)
    total = logsumexp(x, axis, keepdims=keepdims, where=where)
    count = jnp.sum(jnp.ones(x.shape, _widened(total).dtype), axis, keepdims=keepdims, where=where)
    # With no elements both terms are -inf, and a GPU's driver may cancel them.
    return total - ops.cast(ops.where(count == 0, math.nan, ops.log(count)), total.dtype)


@fused("x", "mean", "variance", "epsilon", "where")
def standardize(
    x: ArrayLike,
    axis: Axis = -1,
    mean: ArrayLike | None = None,
    variance: ArrayLike | None = None,
    epsilon: ArrayLike = 1e-5,
    where: ArrayLike | None = None,
    *,
    algorithm: str = "fast",
) -> Array:
    """(x - mean) / sqrt(variance + epsilon), with the moments along `axis` unless they are given.

    The "fast" variance is mean(x**2) - mean**2. The "stable" one centres x first, which matters when the mean is large.
    """
    if algorithm not in ("fast", "stable"):
        raise ValueError(f"nn.standardize: algorithm must be 'fast' or 'stable', got {algorithm!r}.")
    x = as_array("nn.standardize", x)
    average = functools.partial(jnp.mean, axis=axis, keepdims=True, where=where)
    mean = average(x) if mean is None else mean
    centred = x - mean
    if variance is None and algorithm == "stable":
        variance = average(jnp.square(centred))
    elif variance is None:
        variance = jnp.maximum(average(jnp.square(x)) - jnp.square(mean), 0)
    return centred * ops.rsqrt(jnp.add(variance, epsilon))
