"""Norms of vectors and matrices, and what follows from singular values alone."""

import math
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes
from webjax.numpy._util import promote_dtypes
from webjax.transforms.fused import fused

__all__ = ["cond", "matrix_norm", "matrix_rank", "norm", "vector_norm"]


def _inexact(name: str, x: ArrayLike) -> Array:
    return promote_dtypes(name, x, to=dtypes.to_inexact)[0]


def _vector_norm(name: str, x: Array, order: Any, axes: tuple[int, ...]) -> Array:
    if isinstance(order, str):
        raise ValueError(f"{name}: the order of a vector norm is a number or jnp.inf, got {order!r}.")
    if order is None or order == 2:
        return jnp.sqrt(jnp.sum(ops.real(x) ** 2 + ops.imag(x) ** 2 if x.aval.kind == "c" else x * x, axes))
    size = jnp.abs(x)
    if order == math.inf:
        return jnp.max(size, axes, initial=0)
    if order == -math.inf:
        return jnp.min(size, axes)
    if order == 0:
        return jnp.sum(x != 0, axes, dtype=size.dtype)
    return jnp.sum(size, axes) if order == 1 else jnp.sum(size ** float(order), axes) ** (1 / float(order))


def _matrix_norm(name: str, x: Array, order: Any, axes: tuple[int, ...]) -> Array:
    if order in (None, "f", "fro"):
        return _vector_norm(name, x, 2, axes)
    x = jnp.moveaxis(x, axes, (-2, -1))
    if order in ("nuc", 2, -2):
        sizes = jnp.linalg.svdvals(x)
    elif order in (1, -1, math.inf, -math.inf):
        sizes = jnp.sum(jnp.abs(x), -2 if abs(order) == 1 else -1)
    else:
        raise ValueError(f"{name}: the order of a matrix norm is 'fro', 'nuc', or ±1, ±2 or ±inf. Got {order!r}.")
    return jnp.sum(sizes, -1) if order == "nuc" else jnp.max(sizes, -1, initial=0) if order > 0 else jnp.min(sizes, -1)


@fused()
def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    """A vector norm along one axis or a matrix norm along two. By default, the Euclidean norm of all entries."""
    x = _inexact("linalg.norm", x)
    axes = canonical_axes(axis, x.ndim, "linalg.norm")
    if len(axes) == 1 or (axis is None and ord is None):
        result = _vector_norm("linalg.norm", x, ord, axes)
    elif len(axes) == 2:
        result = _matrix_norm("linalg.norm", x, ord, axes)
    else:
        raise ValueError(f"linalg.norm takes one axis for vectors or two for matrices, got {axes}. See vector_norm.")
    return ops.expand_dims(result, axes) if keepdims else result


@fused()
def vector_norm(x: ArrayLike, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Array:
    """The norm of the entries along `axis`, which may be several axes."""
    x = _inexact("linalg.vector_norm", x)
    axes = canonical_axes(axis, x.ndim, "linalg.vector_norm")
    result = _vector_norm("linalg.vector_norm", x, ord, axes)
    return ops.expand_dims(result, axes) if keepdims else result


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """The norm of the matrices in the last two axes."""
    return norm(x, ord, (-2, -1), keepdims)


@fused()
def cond(x: ArrayLike, p: Any = None) -> Array:
    """The condition number in the matrix norm `p`, by default 2."""
    x = _inexact("linalg.cond", x)
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise ValueError(f"linalg.cond takes matrices that are not empty, got shape {x.shape}.")
    if p in (None, 2, -2):
        s = jnp.linalg.svdvals(x)
        return s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    if x.shape[-1] != x.shape[-2]:
        raise ValueError(f"linalg.cond: p={p!r} needs square matrices, got shape {x.shape}. Use p=2.")
    result = matrix_norm(x, ord=p) * matrix_norm(jnp.linalg.inv(x), ord=p)
    return jnp.where(jnp.isnan(result) & ~jnp.any(jnp.isnan(x), (-2, -1)), math.inf, result)


@fused("M", "rtol", "tol")
def matrix_rank(
    M: ArrayLike, rtol: ArrayLike | None = None, *, hermitian: bool = False, tol: ArrayLike | None = None
) -> Array:
    """How many singular values exceed a threshold, by default the size of rounding errors.

    As in JAX, `rtol` and its alias `tol` are the threshold itself, and are not scaled by the largest singular value.
    """
    if rtol is not None and tol is not None:
        raise ValueError("linalg.matrix_rank: tol is another name for rtol. Give only one.")
    a, threshold = _inexact("linalg.matrix_rank", M), tol if rtol is None else rtol
    if a.ndim < 2:
        return jnp.any(a != 0).astype(dtypes.int32)
    s = jnp.linalg.svd(a, compute_uv=False, hermitian=hermitian)
    if threshold is None:
        threshold = jnp.max(s, -1, initial=0) * (max(a.shape[-2:]) * float(dtypes.finfo(s.dtype).eps))
    return jnp.sum(s > jnp.expand_dims(threshold, -1), -1)
