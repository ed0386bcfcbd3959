"""Factorisations under SciPy's names."""

from typing import Any

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import broadcast_shapes
from webjax.lax.linalg._common import (
    adjoint,
    check_matrix,
    column_numbers,
    conj,
    hermitian_part,
    identity_like,
    inexact,
    row_numbers,
    with_block,
)
from webjax.lax.linalg._eigh import spectrum
from webjax.lax.linalg._lu import split_factors
from webjax.lax.linalg._polar import unitary_factor
from webjax.numpy._util import refuse
from webjax.transforms.fused import fused

__all__ = ["eigh", "eigh_tridiagonal", "hessenberg", "lu", "polar", "qr", "qr_multiply", "svd"]


@fused()
def lu(
    a: ArrayLike, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, ...]:
    """P, L and U with `a = P @ L @ U`, or `P @ L` and U."""
    (a,) = inexact("lu", a)
    packed, _, order = lax.linalg.lu(a)
    lower, upper = split_factors(packed)
    permutation = ops.cast(row_numbers(a) == order[..., None, :], a.dtype)
    return (permutation @ lower, upper) if permute_l else (jnp.real(permutation), lower, upper)


@fused()
def qr(
    a: ArrayLike,
    overwrite_a: bool = False,
    lwork: Any = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Array, ...]:
    """Q and R, "full" or "economic", or only R for "r". With `pivoting`, the order of the columns follows."""
    if mode not in ("full", "economic", "r"):
        raise ValueError(f"qr: mode is 'full', 'economic' or 'r', got {mode!r}.")
    factors = lax.linalg.qr(*inexact("qr", a), pivoting=pivoting, full_matrices=mode != "economic")
    return factors[1:] if mode == "r" else factors


@fused()
def qr_multiply(
    a: ArrayLike,
    c: ArrayLike,
    mode: str = "right",
    pivoting: bool = False,
    conjugate: bool = False,
    overwrite_a: bool = False,
    overwrite_c: bool = False,
) -> tuple[Array, ...]:
    """`c @ Q`, or `Q @ c` for "left", then R and any pivots, from the economic QR factorisation of `a`."""
    if mode not in ("left", "right"):
        raise ValueError(f"qr_multiply: mode is 'left' or 'right', got {mode!r}.")
    a, c = inexact("qr_multiply", a, c)
    q, *rest = lax.linalg.qr(a, pivoting=pivoting, full_matrices=False)
    needed, axis = (q.shape[-1], -min(c.ndim, 2)) if mode == "left" else (q.shape[-2], -1)
    if not c.ndim or c.shape[axis] != needed:
        raise ValueError(f"qr_multiply: Q of shape {q.shape} cannot multiply shape {c.shape} in mode {mode!r}.")
    q = conj(q) if conjugate else q
    batch = broadcast_shapes(a.shape[:-2], c.shape[:-2])
    return q @ c if mode == "left" else c @ q, *[ops.expand_to(x, batch + x.shape[a.ndim - 2 :]) for x in rest]


@fused()
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """U, the descending singular values, and Vh. Only the singular values unless `compute_uv`."""
    return lax.linalg.svd(*inexact("svd", a), full_matrices=full_matrices, compute_uv=compute_uv)


@fused("a", "b")
def eigh(
    a: ArrayLike,
    b: ArrayLike | None = None,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    turbo: bool = True,
    eigvals: None = None,
    type: int = 1,
    check_finite: bool = True,
) -> Any:
    """The ascending eigenvalues of the Hermitian part of `a`, and its eigenvectors as columns."""
    refuse("eigh", b=b, eigvals=eigvals, type=None if type == 1 else type)
    results = spectrum("eigh", *inexact("eigh", a), lower=lower, symmetrize=True, with_vectors=not eigvals_only)
    return results[0] if eigvals_only else tuple(results)


@fused("d", "e", "key")
def eigh_tridiagonal(
    d: ArrayLike,
    e: ArrayLike,
    *,
    eigvals_only: bool = False,
    select: str = "a",
    select_range: tuple[int, int] | None = None,
    tol: float | None = None,
    key: Array | None = None,
) -> Any:
    """Like `eigh`, for the matrix with diagonal `d` and subdiagonal `e`. `select="i"` keeps a range, ends included.

    The method works to full precision, which meets any `tol`, and draws no random numbers from `key`.
    """
    if select == "v":
        raise NotImplementedError("eigh_tridiagonal: select='v' has no static shape. Select by index, with 'i'.")
    if select not in ("a", "i"):
        raise ValueError(f"eigh_tridiagonal: select is 'a' or 'i', got {select!r}.")
    d, e = inexact("eigh_tridiagonal", d, e)
    if d.ndim != 1 or e.shape != (max(d.size - 1, 0),):
        raise TypeError(f"eigh_tridiagonal takes vectors of n and n - 1 entries, got shapes {d.shape} and {e.shape}.")
    wanted = slice(None)
    if select == "i":
        if select_range is None or not 0 <= select_range[0] <= select_range[1] < d.size:
            raise ValueError(f"eigh_tridiagonal: select_range must ascend within [0, {d.size}), got {select_range}.")
        wanted = slice(select_range[0], select_range[1] + 1)
    below = jnp.diag(e, -1)[: d.size, : d.size]
    results = eigh(jnp.diag(d) + below + adjoint(below), eigvals_only=eigvals_only)
    return results[wanted] if eigvals_only else (results[0][wanted], results[1][:, wanted])


@fused()
def hessenberg(a: ArrayLike, *, calc_q: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The upper Hessenberg H, and with `calc_q` the unitary Q, with `a = Q @ H @ Q^H`."""
    packed, taus = lax.linalg.hessenberg(*inexact("hessenberg", a))
    h = ops.where(row_numbers(packed) <= column_numbers(packed) + 1, packed, 0)
    if not calc_q:
        return h
    if h.shape[-1] < 2:
        return h, identity_like(h)
    inner = lax.linalg.householder_product(packed[..., 1:, :-1], taus)
    return h, with_block(identity_like(h), inner, 1, 1)


@fused()
def polar(
    a: ArrayLike,
    side: str = "right",
    *,
    method: str = "qdwh",
    eps: float | None = None,
    max_iterations: int | None = None,
) -> tuple[Array, Array]:
    """Unitary U and positive semidefinite P, with `a = U @ P`, or `a = P @ U` for "left". "qdwh" needs full rank."""
    (a,) = inexact("polar", a)
    check_matrix("polar", a)
    if side not in ("left", "right") or method not in ("qdwh", "svd"):
        raise ValueError(f"polar: side is 'left' or 'right', and method 'qdwh' or 'svd'. Got {side!r} and {method!r}.")
    if method == "svd":
        u, _, vh = lax.linalg.svd(a, full_matrices=False)
        unitary = u @ vh
    elif a.shape[-2] >= a.shape[-1]:
        unitary = unitary_factor(a, max_iterations, eps)[0]
    else:
        unitary = adjoint(unitary_factor(adjoint(a), max_iterations, eps)[0])
    return unitary, hermitian_part(adjoint(unitary) @ a if side == "right" else a @ adjoint(unitary))
