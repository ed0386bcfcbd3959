"""Covariance and correlation matrices."""

import math

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import as_array, promote_dtypes
from webjax.transforms.fused import fused

__all__ = ["corrcoef", "cov"]


def _weights(name: str, weights: ArrayLike, data: Array) -> Array:
    weights = as_array("cov", weights)
    if weights.shape != data.shape[1:]:
        raise RuntimeError(
            f"cov: {name} needs one weight for each of {data.shape[1]} observations, got {weights.aval}."
        )
    if name == "fweights" and weights.aval.kind not in "iu":
        raise TypeError(f"cov: fweights are counts, so they must be integers; got {weights.dtype}.")
    return ops.cast(jnp.abs(weights), dtypes.to_real(data.dtype))[None]


@fused("m", "y", "fweights", "aweights")
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariances of the variables in `m` and `y`, one a row.

    `fweights` say how often each observation occurred, and `aweights` how reliable it is.
    """
    arrays = promote_dtypes("cov", m, *[] if y is None else [y], to=dtypes.to_inexact)
    if any(x.ndim > 2 for x in arrays):
        raise ValueError(f"cov takes vectors or matrices, got {', '.join(str(x.aval) for x in arrays)}.")
    dtype = arrays[0].dtype if dtype is None else dtypes.user_dtype(dtype, "cov")
    if not dtypes.is_inexact(dtype):
        raise ValueError(f"cov: dtype must be floating or complex, got {dtype}.")
    data = ops.cast(jnp.concatenate([x.T if x.ndim == 2 and not rowvar else jnp.atleast_2d(x) for x in arrays]), dtype)
    if not data.shape[1]:
        return jnp.squeeze(jnp.full((len(data), len(data)), math.nan, dtype))
    ddof = int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        centred = weighted = data - jnp.mean(data, 1, keepdims=True)
        freedom: ArrayLike = data.shape[1] - ddof
    else:
        counts = 1 if fweights is None else _weights("fweights", fweights, data)
        ratings = 1 if aweights is None else _weights("aweights", aweights, data)
        weights = counts * ratings
        total = jnp.sum(weights)
        centred = data - jnp.sum(data * weights, 1, keepdims=True) / total
        weighted, freedom = centred * weights, total - ddof * jnp.sum(weights * ratings) / total
    return jnp.squeeze(jnp.matmul(centred, jnp.conj(weighted).T) / freedom)


@fused("x", "y")
def corrcoef(x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, dtype: DTypeLike | None = None) -> Array:
    """Pearson's correlation coefficients of the variables in `x` and `y`."""
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    spread = jnp.sqrt(jnp.real(jnp.diagonal(c)))
    c = c / spread[:, None] / spread[None, :]
    if c.aval.kind == "c":
        return ops.complex(jnp.clip(ops.real(c), -1, 1), jnp.clip(ops.imag(c), -1, 1))
    return jnp.clip(c, -1, 1)
