"""The singular value decomposition, by one-sided Jacobi rotations, which never form `A^H A`."""

import enum
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.lax.linalg._common import (
    adjoint,
    check_operand,
    corner,
    diagonal_of,
    factorisation,
    index_range,
    inverse_order,
    is_blocked,
    lengths,
    matrix_type,
    normalised,
    on_diagonal,
    or_nan,
    padded,
    padded_with_identity,
    real,
    reciprocal_or_zero,
    take_rows,
    transposed,
    upper_part,
    vector_type,
)
from webjax.lax.linalg._eigh import inverse_gaps
from webjax.lax.linalg._householder import apply_reflectors, triangularise, triangularise_pivoted
from webjax.lax.linalg._jacobi import ascending, orthogonalise_rows
from webjax.lax.linalg._qr import qr
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["SvdAlgorithm", "svd", "svd_p"]

PRECONDITIONED_FROM = 9
"""From this size on, a pivoted QR saves more sweeps than it costs, even on a square matrix."""

Decomposition = tuple[Array, list[Array], Array]
"""The singular values as a column, `[U, V]` or nothing, and which matrices converged."""


class SvdAlgorithm(enum.Enum):
    """The methods that JAX knows. webjax has `JACOBI`, which is its default."""

    DEFAULT = "default"
    QR = "QR"
    JACOBI = "Jacobi"
    POLAR = "polar"
    DIVIDE_AND_CONQUER = "divide_and_conquer"


def _of_square(a: Array, compute_uv: bool) -> Decomposition:
    rows, vectors, converged = orthogonalise_rows(a, compute_uv)
    negated, order = ascending(-lengths(rows, -1))
    if not compute_uv:
        return -negated, [], converged
    # A QR normalises the rows, and also completes the basis where they are zero or mere rounding error.
    v, r = qr(adjoint(take_rows(rows, order)))
    v = ops.where(real(diagonal_of(r))[:, None, :] < 0, -v, v)
    return -negated, [adjoint(take_rows(vectors[0], order)), v], converged


def _of_tall(a: Array, compute_uv: bool, full_matrices: bool) -> Decomposition:
    m, n = a.shape[-2:]
    if m == n < PRECONDITIONED_FROM:
        return _of_square(a, compute_uv)
    # Pivoting cannot be blocked, so a large matrix is first made square without it.
    order = None
    if m > n and (is_blocked(n) or n < PRECONDITIONED_FROM):
        packed, taus = triangularise(a)
        values, vectors, converged = _of_tall(upper_part(corner(packed, n, n)), compute_uv, False)
    else:
        packed, taus, order = triangularise_pivoted(a)
        values, vectors, converged = _of_square(upper_part(corner(packed, n, n)), compute_uv)
    if compute_uv:
        u, v = vectors
        u = apply_reflectors(packed, taus, padded_with_identity(u, m - n) if full_matrices else padded(u, m - n, 0))
        vectors = [u, v if order is None else take_rows(v, transposed(inverse_order(order, -1)))]
    return values, vectors, converged


def _lowering(a: Array, *, full_matrices: bool, compute_uv: bool) -> list[Array]:
    a, scale, finite = normalised(a)
    is_wide = a.shape[-2] < a.shape[-1]
    values, vectors, converged = _of_tall(adjoint(a) if is_wide else a, compute_uv, full_matrices)
    if compute_uv:
        u, v = reversed(vectors) if is_wide else vectors
        vectors = [u, adjoint(v)]
    return [or_nan(finite & converged, x) for x in (values * scale, *vectors)]


def _result_types(a: ShapedArray, *, full_matrices: bool, compute_uv: bool) -> list[ShapedArray]:
    check_operand("svd", a)
    m, n = a.shape[-2:]
    k = min(m, n)
    vectors = [matrix_type(a, m, m if full_matrices else k), matrix_type(a, n if full_matrices else k, n)]
    return [vector_type(a, k, dtypes.to_real(a.dtype)), *vectors * compute_uv]


svd_p = factorisation("svd", _result_types, _lowering)


@svd_p.def_jvp
def _svd_jvp(primals: Any, tangents: Any, *, full_matrices: bool, compute_uv: bool) -> tuple[Any, Any]:
    (a,), (da,) = primals, tangents
    m, n = a.shape[-2:]
    if compute_uv and full_matrices and m != n:
        raise NotImplementedError(
            f"svd: the full singular vectors of a {m} x {n} matrix have no derivative. Pass full_matrices=False."
        )
    s, u, vh = svd_p.bind(a, full_matrices=False, compute_uv=True)
    v = adjoint(vh)
    da_v = da @ v
    projected = adjoint(u) @ da_v
    ds = real(diagonal_of(projected))
    if not compute_uv:
        return [s], [ds]
    # The Hermitian part turns U and V the same way, and the skew part turns them against each other.
    together = (projected + adjoint(projected)) * (inverse_gaps(s) * 0.5)
    apart = (projected - adjoint(projected)) * (reciprocal_or_zero(s[..., None] + s[..., None, :]) * 0.5)
    # A complex pair of vectors may share a change of phase in any way. U takes all of it.
    diagonal = on_diagonal(apart)
    du, dv = u @ ops.where(diagonal, 2 * apart, together + apart), v @ ops.where(diagonal, 0, together - apart)
    inverse = reciprocal_or_zero(s)[..., None, :]
    if m > n:
        du += (da_v - u @ projected) * inverse
    elif n > m:
        dv += (adjoint(da) @ u - v @ adjoint(projected)) * inverse
    return [s, u, vh], [ds, du, adjoint(dv)]


@fused()
def svd(
    x: ArrayLike,
    *,
    full_matrices: bool = True,
    compute_uv: bool = True,
    subset_by_index: tuple[int, int] | None = None,
    algorithm: SvdAlgorithm | None = None,
) -> Any:
    """`(U, s, Vh)` with `x = (U * s) @ Vh` and `s` descending, or only `s`."""
    if algorithm not in (None, SvdAlgorithm.DEFAULT, SvdAlgorithm.JACOBI):
        raise NotImplementedError(f"svd: the only algorithm is JACOBI, got {algorithm}. Leave it out.")
    s, *vectors = svd_p.bind(as_array("svd", x), full_matrices=bool(full_matrices), compute_uv=bool(compute_uv))
    wanted = index_range("svd", subset_by_index, s.shape[-1])
    if wanted.indices(s.shape[-1]) == (0, s.shape[-1], 1):
        wanted = slice(None)
    elif full_matrices:
        raise ValueError("svd: subset_by_index needs full_matrices=False.")
    return (vectors[0][..., wanted], s[..., wanted], vectors[1][..., wanted, :]) if compute_uv else s[..., wanted]
