"""The gamma distribution and those made from it. Samples are differentiable in the shape parameter."""

import functools
from collections.abc import Sequence
from typing import Any

from webjax import lax, nn
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import Shape, canonical_shape
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import as_array
from webjax.random._arguments import prepare, sample_shape
from webjax.random._basic import draw_exponential, draw_normal, draw_unit
from webjax.random._discrete import rademacher
from webjax.random._keys import child, random_words
from webjax.transforms.custom_derivatives import custom_jvp
from webjax.transforms.fused import fused

__all__ = ["ball", "beta", "chisquare", "dirichlet", "f", "gamma", "generalized_normal", "loggamma", "t"]

Sizes = Sequence[int]


def _accepted_cubes(keys: Array, d: Array) -> Array:
    """v such that d * v is Gamma(d + 1/3), for one key an element (Marsaglia and Tsang, 2000).

    A round has a key, whose children are the next round's key, a chain of keys for normal numbers and the key of the
    test. A step takes one normal number: it moves along the chain if that gives no positive v, and else ends the round.
    """
    c = (1 / 3) / ops.sqrt(d)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        round_key, chain, found, pending = state
        x, u = draw_normal(child(chain, 1), (), d.dtype), draw_unit(child(round_key, 2), (), d.dtype)
        root, square = 1 + x * c, x * x
        v, unusable = root * root * root, root <= 0
        rejected = (u >= 1 - 0.0331 * (square * square)) & (ops.log(u) >= 0.5 * square + d * (1 - v + ops.log(v)))
        following = child(round_key, 0)
        return (
            ops.where(unusable, round_key, following),
            ops.where(unusable, child(chain, 0), child(following, 1)),
            ops.where(pending, v, found),
            pending & (unusable | rejected),
        )

    start = keys, child(keys, 1), lax.full(keys.shape, 1, d.dtype), lax.full(keys.shape, True)
    return lax.while_loop(lambda state: state[-1].any(), step, start)[2]


@functools.partial(custom_jvp, nondiff_argnums=(2,))
def _depending_on(a: Array, sample: Array, as_log: bool) -> Array:
    """`sample`, moving with `a` so that its quantile stays fixed (Figurnov et al., 2018)."""
    return sample


@_depending_on.defjvp
def _depending_on_jvp(as_log: bool, primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    a, sample = primals[0], _depending_on(*primals, as_log)
    if not as_log:
        return sample, tangents[0] * lax.random_gamma_grad(a, sample)
    value = ops.max(ops.exp(sample), float(dtypes.finfo(a.dtype).tiny))
    return sample, tangents[0] * (lax.random_gamma_grad(a, value) / value)


def _draw_gamma(key: Array, shape: Shape, a: Array, *, as_log: bool) -> Array:
    keys, fixed = ops.key_pack(*random_words(key, shape)), lax.stop_gradient(a)
    # Below 1, Gamma(a) is Gamma(a + 1) * uniform ** (1 / a).
    small = fixed < 1
    d = ops.where(small, fixed + 1, fixed) - 1 / 3
    v, rest = _accepted_cubes(child(keys, 0), d), draw_unit(child(keys, 1), (), a.dtype)
    if as_log:
        sample = ops.log(d) + ops.log(v) + ops.where(small & (rest > 0), ops.log1p(-rest) * (1 / fixed), 0)
    else:
        sample = d * v * ops.where(small, ops.pow(1 - rest, 1 / fixed), 1)
    return _depending_on(ops.expand_to(a, shape), sample, as_log)


@fused()
def gamma(
    key: ArrayLike, a: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Density proportional to x**(a - 1) * exp(-x)."""
    key, shape, _, a = prepare("gamma", key, shape, dtype, out_sharding, a)
    return _draw_gamma(key, shape, a, as_log=False)


@fused()
def loggamma(
    key: ArrayLike, a: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """The log of `gamma`, which does not underflow for small `a`."""
    key, shape, _, a = prepare("loggamma", key, shape, dtype, out_sharding, a)
    return _draw_gamma(key, shape, a, as_log=True)


@fused()
def beta(
    key: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    shape: Sizes | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Density proportional to x**(a - 1) * (1 - x)**(b - 1) in [0, 1]."""
    key, shape, _, a, b = prepare("beta", key, shape, dtype, out_sharding, a, b)
    log_odds = _draw_gamma(child(key, 0), shape, a, as_log=True) - _draw_gamma(child(key, 1), shape, b, as_log=True)
    return ops.logistic(log_odds)


@fused()
def dirichlet(
    key: ArrayLike, alpha: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Probability vectors on a last axis, after `shape`, with the concentrations on the last axis of `alpha`."""
    alpha = as_array("random.dirichlet", alpha)
    if not alpha.ndim:
        raise ValueError("random.dirichlet: alpha needs an axis of concentrations, got a scalar.")
    shape = (*sample_shape("random.dirichlet", shape, alpha.shape[:-1]), alpha.shape[-1])
    key, shape, _, alpha = prepare("dirichlet", key, shape, dtype, out_sharding, alpha)
    return nn.softmax(_draw_gamma(key, shape, alpha, as_log=True))


@fused()
def chisquare(
    key: ArrayLike, df: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Chi-squared with `df` degrees of freedom."""
    key, shape, _, df = prepare("chisquare", key, shape, dtype, out_sharding, df)
    return 2 * ops.exp(_draw_gamma(key, shape, df / 2, as_log=True))


@fused()
def f(
    key: ArrayLike,
    dfnum: ArrayLike,
    dfden: ArrayLike,
    shape: Sizes | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """The ratio of two chi-squared numbers, each divided by its degrees of freedom."""
    key, shape, dtype, dfnum, dfden = prepare("f", key, shape, dtype, out_sharding, dfnum, dfden)
    above = chisquare(child(key, 1), dfnum, shape, dtype) / dfnum
    return above / (chisquare(child(key, 0), dfden, shape, dtype) / dfden)


@fused()
def t(
    key: ArrayLike, df: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Student's t with `df` degrees of freedom."""
    key, shape, dtype, df = prepare("t", key, shape, dtype, out_sharding, df)
    half = df / 2
    precision = _draw_gamma(child(key, 1), shape, half, as_log=False)
    return draw_normal(child(key, 0), shape, dtype) * ops.sqrt(half / precision)


@fused()
def generalized_normal(
    key: ArrayLike, p: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Density proportional to exp(-|x|**p)."""
    key, shape, dtype, p = prepare("generalized_normal", key, shape, dtype, out_sharding, p)
    magnitude = ops.pow(_draw_gamma(child(key, 0), shape, 1 / p, as_log=False), 1 / p)
    return rademacher(child(key, 1), shape, dtype) * magnitude


@fused("key", "p")
def ball(
    key: ArrayLike, d: int, p: ArrayLike = 2, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Points spread evenly in the unit ball of the p-norm, on a last axis of size `d` (Barthe et al., 2005)."""
    key, shape, dtype, p = prepare("ball", key, shape, dtype, out_sharding, p)
    point = generalized_normal(child(key, 0), p, shape + canonical_shape(d, "random.ball"), dtype)
    total = ops.pow(ops.abs(point), p).sum(-1) + draw_exponential(child(key, 1), shape, dtype)
    return point / ops.pow(total, 1 / p)[..., None]
