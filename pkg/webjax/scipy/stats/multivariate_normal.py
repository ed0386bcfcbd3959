"""The multivariate normal distribution."""

import math

import webjax.numpy as jnp
from webjax import lax
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.numpy._util import promote_dtypes, refuse
from webjax.transforms.fused import fused

_LOG_TWO_PI = math.log(2 * math.pi)


@fused()
def logpdf(x: ArrayLike, mean: ArrayLike, cov: ArrayLike, allow_singular: None = None) -> Array:
    """The logarithm of the density. The components run along the last axis. A scalar `cov` is a shared variance."""
    refuse("multivariate_normal.logpdf", allow_singular=allow_singular)
    point, centre, spread = promote_dtypes("multivariate_normal.logpdf", x, mean, cov, to=dtypes.to_inexact)
    offset = point - centre
    if not centre.ndim:
        return -0.5 * (offset * offset / spread + jnp.log(spread) + _LOG_TWO_PI)
    n = centre.shape[-1]
    if not spread.ndim:
        return -0.5 * ((offset * offset).sum(-1) / spread + n * (jnp.log(spread) + _LOG_TWO_PI))
    if spread.shape[-2:] != (n, n):
        raise ValueError(f"multivariate_normal.logpdf: cov must end in shape {(n, n)}, got {spread.shape}.")
    factor = lax.linalg.cholesky(spread)
    if factor.ndim == 2:
        # All the points are the right-hand sides of one system.
        rows, factors = offset.reshape(math.prod(offset.shape[:-1]), n), factor
        batch = offset.shape[:-1]
    else:
        batch = jnp.broadcast_shapes(offset.shape[:-1], factor.shape[:-2])
        rows, factors = jnp.broadcast_to(offset[..., None, :], (*batch, 1, n)), jnp.broadcast_to(factor, (*batch, n, n))
    white = lax.linalg.triangular_solve(factors, rows, lower=True, transpose_a=True).reshape(*batch, n)
    return -0.5 * ((white * white).sum(-1) + n * _LOG_TWO_PI) - jnp.log(factor.diagonal(0, -2, -1)).sum(-1)


@fused()
def pdf(x: ArrayLike, mean: ArrayLike, cov: ArrayLike) -> Array:
    """The probability density."""
    return jnp.exp(logpdf(x, mean, cov))
