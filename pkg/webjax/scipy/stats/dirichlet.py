"""The Dirichlet distribution with concentrations `alpha`."""

import math

import webjax.numpy as jnp
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.numpy._util import promote_dtypes
from webjax.scipy import special
from webjax.transforms.fused import fused


@fused()
def logpdf(x: ArrayLike, alpha: ArrayLike) -> Array:
    """The logarithm of the density. The components run along the first axis of `x`, which may omit the last one."""
    point, shapes = promote_dtypes("dirichlet.logpdf", x, alpha, to=dtypes.to_inexact)
    if shapes.ndim != 1 or not point.ndim or shapes.shape[0] - point.shape[0] not in (0, 1):
        raise ValueError(
            f"dirichlet.logpdf: alpha must be a vector, and x as long or one shorter. "
            f"Got {shapes.shape} and {point.shape}."
        )
    if point.shape[0] < shapes.shape[0]:
        point = jnp.concatenate([point, 1 - point.sum(0, keepdims=True)])
    constant = special.gammaln(shapes.sum()) - special.gammaln(shapes).sum()
    inside = special.xlogy(shapes.reshape(-1, *[1] * (point.ndim - 1)) - 1, point).sum(0) + constant
    return jnp.where((point > 0).all(0) & (abs(point.sum(0) - 1) < 1e-6), inside, -math.inf)


@fused()
def pdf(x: ArrayLike, alpha: ArrayLike) -> Array:
    """The probability density."""
    return jnp.exp(logpdf(x, alpha))
