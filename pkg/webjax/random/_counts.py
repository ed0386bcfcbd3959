"""Poisson, binomial and multinomial counts.

Small means count the arrivals of a process, and large ones use transformed rejection (Hoermann, 1993). Both loops run
on every element, with harmless stand-ins for the parameters of those that take the other's result. The stand-ins are
part of the stream: they bear on the number of rounds, and an element keeps the last candidate that it accepted.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import Shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.numpy._util import promote_dtypes, promote_inexact
from webjax.random._arguments import parameter, prepare, sample_dtype, sample_shape
from webjax.random._basic import draw_unit
from webjax.random._keys import child, one_key, split
from webjax.transforms.fused import fused

__all__ = ["binomial", "multinomial", "poisson"]


def _arrivals(
    key: Array, shape: Shape, dtype: DType, gap: Callable[[Array], Array], in_time: Callable[[Array], Array], use: int
) -> Array:
    """How many arrivals come `in_time`. `gap` makes a waiting time of a uniform number, drawn with child key `use`."""

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        key, count, clock = state
        later = clock + gap(draw_unit(child(key, use), shape, dtype))
        return child(key, 1 - use), count + ops.cast(in_time(later), dtypes.int32), later

    start = key, lax.full(shape, 0, dtypes.int32), lax.full(shape, 0, dtype)
    return ops.cast(lax.while_loop(lambda state: in_time(state[2]).any(), step, start)[1], dtype)


def _transformed_rejection(
    key: Array, shape: Shape, hat: tuple[Array, ...], squeeze: Array, passes: Callable[..., Array]
) -> Array:
    """Candidates floor((2a / margin + b) * u + centre), for `hat` = (a, b, centre), until each element accepts one.

    `passes(k, height, margin, v)` is the exact test, where `height` is v over the slope of that transformation.
    """
    a, b, centre = hat

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        key, found, done = state
        u, v = draw_unit(child(key, 1), shape, a.dtype) - 0.5, draw_unit(child(key, 2), shape, a.dtype)
        margin = 0.5 - ops.abs(u)
        k = ops.floor((2 * a / margin + b) * u + centre)
        accepted = ((margin >= 0.07) & (v <= squeeze)) | (
            (k >= 0) & passes(k, v / (a / (margin * margin) + b), margin, v)
        )
        return child(key, 0), ops.where(accepted, k, found), done | accepted

    start = key, lax.full(shape, -1, a.dtype), lax.full(shape, False)
    return lax.while_loop(lambda state: ~state[2].all(), step, start)[1]


def _large_poisson(key: Array, shape: Shape, lam: Array) -> Array:
    b = 0.931 + 2.53 * ops.sqrt(lam)
    scale, log_lam = 1.1239 + 1.1328 / (b - 3.4), ops.log(lam)

    def passes(k: Array, height: Array, margin: Array, v: Array) -> Array:
        return ((margin >= 0.013) | (v <= margin)) & (ops.log(height * scale) <= k * log_lam - lam - lax.lgamma(k + 1))

    return _transformed_rejection(key, shape, (0.02483 * b - 0.059, b, lam + 0.43), 0.9277 - 3.6224 / (b - 2), passes)


@fused()
def poisson(
    key: ArrayLike,
    lam: ArrayLike,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Poisson counts with mean `lam`. A negative or NaN mean gives -1."""
    dtype = sample_dtype("random.poisson", dtype, "iu")
    key, shape, real, lam = prepare("poisson", key, shape, dtypes.float32, out_sharding, lam)
    lam = lax.stop_gradient(lam)
    large = lam >= 10
    horizon = ops.where(large, 0, lam)
    few = _arrivals(key, shape, real, lambda u: -ops.log(u), lambda clock: clock < horizon, use=1)
    many = _large_poisson(key, shape, ops.where(large, lam, 1e5))
    return ops.cast(ops.where(large, many, ops.where(lam >= 0, few, -1)), dtype)


def _stirling_error(k: Array) -> Array:
    """log(k!) less Stirling's formula at k + 1. JAX's stream holds it at 0.008 from k = 9 on, so this does too."""
    exact = [math.lgamma(n) - (n - 0.5) * math.log(n) + n - 0.5 * math.log(2 * math.pi) for n in range(1, 11)]
    return jnp.take(ops.cast(np.array(exact), k.dtype), ops.cast(k, dtypes.int32), mode="clip")


def _large_binomial(key: Array, shape: Shape, n: Array, p: Array) -> Array:
    deviation, odds, mode = ops.sqrt(n * p * (1 - p)), p / (1 - p), ops.floor((n + 1) * p)
    b = 1.15 + 2.53 * deviation
    scale, beyond_mode = (2.83 + 5.1 / b) * deviation, n - mode + 1
    at_mode = (mode + 0.5) * ops.log((mode + 1) / (odds * beyond_mode))
    at_mode += _stirling_error(mode) + _stirling_error(n - mode)

    def passes(k: Array, height: Array, margin: Array, v: Array) -> Array:
        beyond = n - k + 1
        log_ratio = at_mode + (n + 1) * ops.log(beyond_mode / beyond) + (k + 0.5) * ops.log(odds * beyond / (k + 1))
        return (k <= n) & (ops.log(height * scale) <= log_ratio - _stirling_error(k) - _stirling_error(n - k))

    return _transformed_rejection(key, shape, (0.0248 * b - 0.0873 + 0.01 * p, b, n * p + 0.5), 0.92 - 4.2 / b, passes)


@fused()
def binomial(
    key: ArrayLike, n: ArrayLike, p: ArrayLike, shape: Sequence[int] | None = None, dtype: DTypeLike = None
) -> Array:
    """The successes in `n` trials of probability `p`, as floats. Parameters out of range give NaN."""
    dtype = sample_dtype("random.binomial", dtype)
    real = promote_inexact("random.binomial", p)[0].dtype
    key, shape, real, n, p = prepare("binomial", key, shape, real, None, n, p)
    n, p = lax.stop_gradient((n, p))
    # The rarer outcome is the one counted.
    direct = p < 0.5
    rare = ops.where(direct, p, 1 - p)
    valid, endless = (n >= 0) & (rare >= 0), n == math.inf
    rare = ops.where(rare >= 0, rare, 0.01)
    large = (n >= 0) & (n * rare > 10)
    n = ops.floor(n)
    horizon, rate = ops.where(large | endless, 0, n), ops.abs(ops.log1p(-rare))
    few = _arrivals(key, shape, real, lambda u: ops.ceil(-ops.log(u) / rate), lambda clock: clock <= horizon, use=0)
    many = _large_binomial(key, shape, ops.where(large & ~endless, n, 1e4), ops.where(large, rare, 0.5))
    count = ops.where(large, many, few)
    count = ops.where(endless, math.inf, ops.where(direct, count, n - count))
    return ops.cast(ops.where(valid, count, math.nan), dtype)


@fused()
def multinomial(
    key: ArrayLike,
    n: ArrayLike,
    p: ArrayLike,
    *,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike = None,
    unroll: int | bool = 1,
) -> Array:
    """How `n` trials fall into the categories on the last axis of `p`. `shape` includes that axis."""
    name = "random.multinomial"
    key, (n, p) = one_key(name, key), promote_dtypes(name, n, p, to=dtypes.to_inexact)
    if not p.ndim:
        raise ValueError(f"{name}: p needs an axis of categories, got a scalar.")
    shape = sample_shape(name, p.shape if shape is None else shape, p.shape, (*n.shape, 1))
    p = ops.move_axis(ops.expand_to(p, shape), -1, 0)
    unspent = ops.cumsum(p, 0, reverse=True)
    shares = jnp.clip(p / ops.where(unspent == 0, 1, unspent), 0, 1)

    def take_share(left: Array, category: tuple[Array, Array]) -> tuple[Array, Array]:
        count = binomial(category[0], left, category[1], dtype=left.dtype)
        return left - count, count

    left = ops.expand_to(parameter(n, n.dtype, shape[:-1]), shape[:-1])
    counts = lax.scan(take_share, left, (split(key, shape[-1]), shares), unroll=unroll)[1]
    return ops.cast(ops.move_axis(counts, 0, -1), dtypes.user_dtype(float if dtype is None else dtype, name))
