"""Continuous distributions that are a formula in a few uniform or normal numbers."""

import math
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.numpy._util import promote_dtypes
from webjax.random._arguments import parameter, prepare, sample_shape
from webjax.random._basic import draw_between, draw_bits, draw_exponential, draw_normal, draw_signed_unit, draw_unit
from webjax.random._keys import child
from webjax.transforms.fused import fused

__all__ = [
    "cauchy",
    "double_sided_maxwell",
    "exponential",
    "gumbel",
    "laplace",
    "logistic",
    "lognormal",
    "maxwell",
    "multivariate_normal",
    "orthogonal",
    "pareto",
    "rayleigh",
    "triangular",
    "truncated_normal",
    "wald",
    "weibull_min",
]

Sizes = Sequence[int]


@fused()
def exponential(key: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """Density exp(-x) for x >= 0."""
    return draw_exponential(*prepare("exponential", key, shape, dtype, out_sharding))


def _gumbel_of_fraction(words: Array, dtype: DType) -> Array:
    """The value that is exceeded with the probability whose binary digits are two `words`."""
    high, low = words
    unit, wide = 2.0 ** (-8 * high.itemsize), dtypes.promote_types(dtype, dtypes.float32)
    # The smaller of the two tails keeps all its digits as a float.
    upper = ops.clz(high) > 0
    high, low = (ops.cast(ops.where(upper, word, ~word), wide) for word in (high, low))
    tail = (high + (low + 0.5) * unit) * unit
    return ops.cast(-ops.log(-ops.where(upper, ops.log1p(-tail), ops.log(tail))), dtype)


@fused()
def gumbel(
    key: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, mode: str | None = None, *, out_sharding: Any = None
) -> Array:
    """Density exp(-x - exp(-x)). The modes "high" and "highest" draw more bits, and reach further into the tails."""
    key, shape, dtype = prepare("gumbel", key, shape, dtype, out_sharding)
    tiny, eps = float(dtypes.finfo(dtype).tiny), float(dtypes.finfo(dtype).eps)
    if mode in (None, "low"):
        return -ops.log(-ops.log(ops.max(draw_unit(key, shape, dtype), tiny)))
    if mode == "highest":
        return _gumbel_of_fraction(draw_bits(key, (2, *shape), dtypes.unsigned_of(dtype)), dtype)
    if mode != "high":
        raise ValueError(f"random.gumbel: mode must be None, 'low', 'high' or 'highest', got {mode!r}.")
    coarse, fine = draw_unit(key, (2, *shape), dtype)
    return -ops.log(-ops.log1p(-ops.where(coarse < 0.5, ops.max(coarse + fine * eps, tiny), coarse)))


@fused()
def cauchy(key: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """Density proportional to 1 / (1 + x**2)."""
    key, shape, dtype = prepare("cauchy", key, shape, dtype, out_sharding)
    return ops.tan(math.pi * (draw_between(key, shape, dtype, float(dtypes.finfo(dtype).eps), 1.0) - 0.5))


@fused()
def laplace(key: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """Density exp(-|x|) / 2."""
    u = draw_signed_unit(*prepare("laplace", key, shape, dtype, out_sharding))
    return ops.sign(u) * ops.log1p(-ops.abs(u))


@fused()
def logistic(key: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """The distribution whose cumulative function is the sigmoid."""
    u = draw_unit(*prepare("logistic", key, shape, dtype, out_sharding))
    u = ops.max(u, float(dtypes.finfo(u.dtype).tiny))
    return ops.log(u) - ops.log1p(-u)


@fused("key", "sigma")
def lognormal(
    key: ArrayLike,
    sigma: ArrayLike = 1.0,
    shape: Sizes | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """exp of a normal number with standard deviation `sigma`."""
    key, shape, dtype, sigma = prepare("lognormal", key, shape, dtype, out_sharding, sigma, kinds="fc")
    return ops.exp(draw_normal(key, shape, dtype) * sigma)


@fused()
def pareto(
    key: ArrayLike, b: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """Density b / x**(b + 1) for x >= 1."""
    key, shape, dtype, b = prepare("pareto", key, shape, dtype, out_sharding, b)
    return ops.exp(draw_exponential(key, shape, dtype) / b)


@fused()
def rayleigh(
    key: ArrayLike, scale: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """The length of a normal vector in the plane, times `scale`."""
    key, shape, dtype, scale = prepare("rayleigh", key, shape, dtype, out_sharding, scale)
    return scale * ops.sqrt(-2 * ops.log(draw_unit(key, shape, dtype)))


@fused()
def maxwell(key: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """The length of a normal vector in three dimensions."""
    key, shape, dtype = prepare("maxwell", key, shape, dtype, out_sharding)
    return ops.sqrt(ops.reduce_sum(ops.square(draw_normal(key, (*shape, 3), dtype)), [len(shape)]))


@fused()
def double_sided_maxwell(
    key: ArrayLike, loc: ArrayLike, scale: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None
) -> Array:
    """loc + scale * maxwell, with a random sign. The result has `shape`, or else the parameters', and then theirs."""
    key, own, dtype, *_ = prepare("double_sided_maxwell", key, None, dtype, None, loc, scale)
    shape = (canonical_shape(shape, "random.double_sided_maxwell") or own) + own
    length = maxwell(child(key, 0), shape, dtype)
    return ops.where(draw_unit(child(key, 1), shape, dtypes.default_float()) < 0.5, length, -length) * scale + loc


@fused()
def weibull_min(
    key: ArrayLike, scale: ArrayLike, concentration: ArrayLike, shape: Sizes = (), dtype: DTypeLike = None
) -> Array:
    """scale * exponential ** (1 / concentration)."""
    return draw_exponential(*prepare("weibull_min", key, shape, dtype, None)) ** (1.0 / concentration) * scale


@fused()
def triangular(
    key: ArrayLike,
    left: ArrayLike,
    mode: ArrayLike,
    right: ArrayLike,
    shape: Sizes | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """A density that rises in a line from `left` to `mode`, and falls in a line to `right`."""
    key, shape, dtype, left, mode, right = prepare("triangular", key, shape, dtype, out_sharding, left, mode, right)
    u, width = draw_unit(key, shape, dtype), right - left
    rising = u < (mode - left) / width
    distance = ops.sqrt(width * ops.where(rising, u * (mode - left), (1 - u) * (right - mode)))
    return ops.where(rising, left + distance, right - distance)


@fused()
def wald(
    key: ArrayLike, mean: ArrayLike, shape: Sizes | None = None, dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """The inverse Gaussian distribution with shape parameter 1 (Michael, Schucany and Haas, 1976)."""
    key, shape, dtype, mean = prepare("wald", key, shape, dtype, out_sharding, mean)
    w = mean * ops.square(draw_normal(child(key, 0), shape, dtype)) / 2
    # The two roots are mean / ratio and mean * ratio. Written so, the smaller one involves no cancellation.
    ratio = 1 + w + ops.sqrt(w * (w + 2))
    return ops.where(draw_unit(child(key, 1), shape, dtype) <= ratio / (ratio + 1), mean / ratio, mean * ratio)


@fused()
def truncated_normal(
    key: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    shape: Sizes | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """A unit normal, given that it lies strictly between `lower` and `upper`."""
    key, shape, dtype, lower, upper = prepare("truncated_normal", key, shape, dtype, out_sharding, lower, upper)
    u = draw_between(key, shape, dtype, lax.erf(lower / math.sqrt(2)), lax.erf(upper / math.sqrt(2)))
    first, last = (
        lax.nextafter(lax.stop_gradient(bound), ops.scalar_like(bound, inwards))
        for bound, inwards in ((lower, math.inf), (upper, -math.inf))
    )
    return ops.min(ops.max(lax.erf_inv(u) * math.sqrt(2), first), last)


def _square_root(cov: Array, method: str) -> Array:
    """A matrix whose product with its own transpose is `cov`."""
    if method == "cholesky":
        return jnp.linalg.cholesky(cov)
    if method == "eigh":
        values, vectors = jnp.linalg.eigh(cov)
    elif method == "svd":
        vectors, values, _ = jnp.linalg.svd(cov)
    else:
        raise ValueError(f"random.multivariate_normal: method must be 'cholesky', 'eigh' or 'svd', got {method!r}.")
    return vectors * ops.sqrt(values)[..., None, :]


@fused()
def multivariate_normal(
    key: ArrayLike,
    mean: ArrayLike,
    cov: ArrayLike,
    shape: Sizes | None = None,
    dtype: DTypeLike = None,
    method: str = "cholesky",
    *,
    out_sharding: Any = None,
) -> Array:
    """Normal vectors on a last axis, after `shape`. A singular `cov` needs the method "svd" or "eigh"."""
    name = "random.multivariate_normal"
    key, _, dtype = prepare("multivariate_normal", key, (), dtype, out_sharding)
    mean, cov = promote_dtypes(name, mean, cov, to=dtypes.to_inexact)
    if not mean.ndim or cov.shape[-2:] != mean.shape[-1:] * 2:
        raise ValueError(f"{name} needs a mean (..., n) and a cov (..., n, n), got {mean.shape} and {cov.shape}.")
    shape = (*sample_shape(name, shape, mean.shape[:-1], cov.shape[:-2]), mean.shape[-1])
    spread = jnp.einsum("...ij,...j->...i", _square_root(cov, method), draw_normal(key, shape, dtype))
    return parameter(mean, mean.dtype, shape) + spread


@fused("key")
def orthogonal(
    key: ArrayLike,
    n: int,
    shape: Sizes = (),
    dtype: DTypeLike = None,
    m: int | None = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """n by m matrices with orthonormal rows or columns, all equally likely (Mezzadri, 2007). They follow `shape`."""
    key, shape, dtype = prepare("orthogonal", key, shape, dtype, out_sharding, kinds="fc")
    n, m = canonical_shape((n, n if m is None else m), "random.orthogonal")
    q, r = jnp.linalg.qr(draw_normal(key, (*shape, max(n, m), min(n, m)), dtype))
    q = q * ops.sign(jnp.diagonal(r, 0, -2, -1))[..., None, :]
    return q if n >= m else jnp.swapaxes(q, -1, -2)
