"""Linear systems, inverses and least squares."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.lax.linalg import _solve
from webjax.lax.linalg._common import adjoint, check_matrix, identity_like, inexact, reciprocal_or_zero, squared_size
from webjax.numpy._util import as_array
from webjax.transforms.custom_derivatives import custom_jvp
from webjax.transforms.fused import fused

__all__ = ["inv", "lstsq", "pinv", "solve", "tensorinv", "tensorsolve"]


@fused()
def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """Solves `a @ x = b`. `b` is one vector if it has one axis, and otherwise matrices. Batch axes broadcast."""
    a, b = inexact("linalg.solve", a, b)
    return _solve.solve("linalg.solve", a, b, is_vector=b.ndim == 1)


@fused()
def inv(a: ArrayLike) -> Array:
    """The inverse of square matrices. A singular one gives infinities or NaN."""
    (a,) = inexact("linalg.inv", a)
    check_matrix("linalg.inv", a, square=True)
    return _solve.solve("linalg.inv", a, identity_like(a))


@functools.partial(custom_jvp, nondiff_argnums=(2,))
def _pseudo_inverse(a: Array, rtol: Array, hermitian: bool) -> Array:
    u, s, vh = jnp.linalg.svd(a, full_matrices=False, hermitian=hermitian)
    inverse = reciprocal_or_zero(jnp.where(s > rtol[..., None] * s[..., :1], s, 0))
    return adjoint(vh) @ (inverse[..., None] * adjoint(u))


@_pseudo_inverse.defjvp
def _pseudo_inverse_jvp(hermitian: bool, primals: Any, tangents: Any) -> tuple[Array, Array]:
    # Golub and Pereyra's formula holds wherever the rank is constant, even if singular values repeat or vanish.
    (a, rtol), da = primals, tangents[0]
    p = _pseudo_inverse(a, rtol, hermitian)
    if hermitian:
        da = (da + adjoint(da)) * 0.5
    is_wide = a.shape[-2] < a.shape[-1]
    # On the tall one of A and its adjoint, every intermediate product is as small as A.
    a, da, x = map(adjoint, (a, da, p)) if is_wide else (a, da, p)
    outside = adjoint(da) - (adjoint(da) @ a) @ x
    inside = (adjoint(da) @ adjoint(x)) @ x
    dx = (x @ adjoint(x)) @ outside + inside - (x @ a) @ inside - (x @ da) @ x
    return p, adjoint(dx) if is_wide else dx


@fused("a", "rtol", "rcond")
def pinv(
    a: ArrayLike, rtol: ArrayLike | None = None, hermitian: bool = False, *, rcond: ArrayLike | None = None
) -> Array:
    """The Moore-Penrose inverse. Singular values up to `rtol` times the largest count as zero."""
    if rtol is not None and rcond is not None:
        raise ValueError("linalg.pinv: rcond is another name for rtol. Give only one.")
    (a,) = inexact("linalg.pinv", a)
    check_matrix("linalg.pinv", a)
    cutoff = rcond if rtol is None else rtol
    if cutoff is None:
        cutoff = 10 * max(a.shape[-2:]) * float(dtypes.finfo(a.dtype).eps)
    return _pseudo_inverse(a, ops.cast(as_array("linalg.pinv", cutoff), dtypes.to_real(a.dtype)), hermitian)


@fused("a", "b", "rcond")
def _least_squares(a: ArrayLike, b: ArrayLike, rcond: ArrayLike | None) -> tuple[Array, Array, Array, Array]:
    a, b = inexact("linalg.lstsq", a, b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise TypeError(f"linalg.lstsq takes a matrix, then a vector or a matrix. Got shapes {a.shape} and {b.shape}.")
    if a.shape[0] != b.shape[0]:
        raise ValueError(f"linalg.lstsq: a and b need the same number of rows, got shapes {a.shape} and {b.shape}.")
    columns, eps = b[:, None] if b.ndim == 1 else b, float(dtypes.finfo(a.dtype).eps)
    cutoff = eps * max(a.shape) if rcond is None else jnp.where(jnp.less(rcond, 0), eps, rcond)
    u, s, vh = jnp.linalg.svd(a, full_matrices=False)
    kept = (s > 0) & (s >= cutoff * s[:1])
    x = adjoint(vh) @ (reciprocal_or_zero(jnp.where(kept, s, 0))[:, None] * (adjoint(u) @ columns))
    return x[:, 0] if b.ndim == 1 else x, jnp.sum(squared_size(columns - a @ x), 0), jnp.sum(kept), s


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, *, numpy_resid: bool = False
) -> tuple[Array, Array, Array, Array]:
    """The shortest x that minimises `|a @ x - b|`, the squared residuals, the rank and the singular values.

    With `numpy_resid`, the residuals are empty unless `a` is tall and of full rank. That reads the rank back.
    """
    x, residuals, rank, s = _least_squares(a, b, rcond)
    m, n = jnp.shape(a)
    if numpy_resid and (m <= n or rank < n):
        residuals = jnp.zeros(0)
    return x, residuals, rank, s


@fused()
def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """The inverse under `tensordot(..., ind)`: the first `ind` axes are the rows of a square matrix."""
    a = as_array("linalg.tensorinv", a)
    rows, columns = a.shape[:ind], a.shape[ind:]
    if ind <= 0 or math.prod(rows) != math.prod(columns):
        raise ValueError(f"linalg.tensorinv: ind={ind} must be positive and split shape {a.shape} into equal sizes.")
    return inv(a.reshape(math.prod(rows), math.prod(rows))).reshape(columns + rows)


@fused()
def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """Solves `tensordot(a, x, x.ndim) = b`, after moving `axes` of `a` to its end."""
    a, b = inexact("linalg.tensorsolve", a, b)
    if axes is not None:
        a = jnp.moveaxis(a, tuple(axes), tuple(range(-len(axes), 0)))
    if a.shape[: b.ndim] != b.shape or math.prod(a.shape[b.ndim :]) != b.size:
        raise ValueError(
            f"linalg.tensorsolve: a's shape must be b's, then axes of the same total size. Got {a.shape} and {b.shape}."
        )
    return solve(a.reshape(b.size, b.size), b.reshape(b.size)).reshape(a.shape[b.ndim :])
