"""Factorisations under numpy's names."""

from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.lax.linalg._common import adjoint, check_matrix, index_range, inexact, take_columns, transposed
from webjax.transforms.fused import fused

__all__ = ["cholesky", "eig", "eigh", "eigvals", "eigvalsh", "qr", "svd", "svdvals"]


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@fused()
def cholesky(a: ArrayLike, *, upper: bool = False, symmetrize_input: bool = True) -> Array:
    """The lower triangular L with `a = L @ L^H`, or its adjoint. It is NaN where `a` is not positive definite."""
    factor = lax.linalg.cholesky(*inexact("linalg.cholesky", a), symmetrize_input=symmetrize_input)
    return adjoint(factor) if upper else factor


@fused()
def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Q and R, "reduced" or "complete"; only R for "r"; or the transposed reflectors and their taus for "raw"."""
    (a,) = inexact("linalg.qr", a)
    if mode == "raw":
        from webjax.lax.linalg._qr import geqrf_p

        packed, taus = geqrf_p.bind(a, pivoting=False)
        return QRResult(transposed(packed), taus)
    if mode not in ("reduced", "full", "complete", "r"):
        raise ValueError(f"linalg.qr: mode is 'reduced', 'complete', 'r' or 'raw', got {mode!r}.")
    q, r = lax.linalg.qr(a, full_matrices=mode == "complete")
    return r if mode == "r" else QRResult(q, r)


def _spectrum(name: str, a: ArrayLike, triangle: str | None, symmetrize: bool, with_vectors: bool) -> list[Array]:
    from webjax.lax.linalg._eigh import spectrum

    if triangle not in (None, "L", "U"):
        raise ValueError(f"{name}: UPLO is 'L' or 'U', got {triangle!r}.")
    return spectrum(name, *inexact(name, a), lower=triangle != "U", symmetrize=symmetrize, with_vectors=with_vectors)


@fused()
def eigh(a: ArrayLike, UPLO: str | None = None, symmetrize_input: bool = True) -> EighResult:
    """The ascending eigenvalues of Hermitian matrices, and their eigenvectors as columns."""
    return EighResult(*_spectrum("linalg.eigh", a, UPLO, symmetrize_input, True))


@fused()
def eigvalsh(a: ArrayLike, UPLO: str | None = "L", *, symmetrize_input: bool = True) -> Array:
    """The ascending eigenvalues of Hermitian matrices."""
    return _spectrum("linalg.eigvalsh", a, UPLO, symmetrize_input, False)[0]


@fused()
def eig(a: ArrayLike) -> EigResult:
    """The complex eigenvalues of square matrices, and their right eigenvectors as columns. Runs on the host."""
    return EigResult(*lax.linalg.eig(*inexact("linalg.eig", a), compute_left_eigenvectors=False))


@fused()
def eigvals(a: ArrayLike) -> Array:
    """The complex eigenvalues of square matrices. Runs on the host."""
    (a,) = inexact("linalg.eigvals", a)
    return lax.linalg.eig(a, compute_left_eigenvectors=False, compute_right_eigenvectors=False)[0]


def _hermitian_svd(a: Array, compute_uv: bool, subset: tuple[int, int] | None) -> Any:
    check_matrix("linalg.svd", a, square=True, error=TypeError)
    values, *vectors = _spectrum("linalg.svd", a, None, True, compute_uv)
    order = jnp.flip(jnp.argsort(jnp.abs(values), -1), -1)[..., index_range("linalg.svd", subset, a.shape[-1])]
    values = ops.take_along(values, order, values.ndim - 1)
    if not compute_uv:
        return jnp.abs(values)
    u = take_columns(vectors[0], order[..., None, :])
    return u, jnp.abs(values), adjoint(ops.where(values[..., None, :] < 0, -u, u))


@fused()
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    subset_by_index: tuple[int, int] | None = None,
) -> Any:
    """U, the descending singular values S, and Vh, with `a = (U * S) @ Vh`. Only S unless `compute_uv`."""
    (a,) = inexact("linalg.svd", a)
    if hermitian:
        result = _hermitian_svd(a, compute_uv, subset_by_index)
    else:
        result = lax.linalg.svd(a, full_matrices=full_matrices, compute_uv=compute_uv, subset_by_index=subset_by_index)
    return SVDResult(*result) if compute_uv else result


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in descending order."""
    return svd(x, compute_uv=False)
