"""The QR factorisation, and products with its reflectors."""

from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.core.tangents import Zero
from webjax.lax.linalg._common import (
    adjoint,
    check_operand,
    corner,
    factorisation,
    identity,
    identity_like,
    lower_part,
    matrix_type,
    no_derivative,
    on_diagonal,
    real,
    take_columns,
    upper_part,
    vector_type,
)
from webjax.lax.linalg._householder import apply_reflectors, triangularise, triangularise_pivoted
from webjax.lax.linalg._triangular import right_divide
from webjax.numpy._util import as_array, as_arrays, refuse
from webjax.transforms.fused import fused

__all__ = ["householder_product", "ormqr", "qr", "qr_p"]


def _reflector_types(a: ShapedArray, *, pivoting: bool) -> list[ShapedArray]:
    check_operand("qr", a)
    return [a, vector_type(a, min(a.shape[-2:])), *[vector_type(a, a.shape[-1], dtypes.int32)] * pivoting]


def _reflectors(a: Array, *, pivoting: bool) -> tuple[Array, ...]:
    return triangularise_pivoted(a) if pivoting else triangularise(a)


geqrf_p = factorisation("geqrf", _reflector_types, _reflectors)
"""The factorisation as LAPACK stores it: R above the reflectors, their taus, and the columns' order if pivoting."""
no_derivative(geqrf_p, "Ask qr for Q and R instead of the reflectors.")


def _factor_types(a: ShapedArray, *, pivoting: bool, full_matrices: bool) -> list[ShapedArray]:
    order = _reflector_types(a, pivoting=pivoting)[2:]
    m, n = a.shape[-2:]
    inner = m if full_matrices else min(m, n)
    return [matrix_type(a, m, inner), matrix_type(a, inner, n), *order]


def _lowering(a: Array, *, pivoting: bool, full_matrices: bool) -> list[Array]:
    m, n = a.shape[-2:]
    inner = m if full_matrices else min(m, n)
    packed, taus, *order = _reflectors(a, pivoting=pivoting)
    return [apply_reflectors(packed, taus, identity(a, m, inner)), upper_part(corner(packed, inner, n)), *order]


qr_p = factorisation("qr", _factor_types, _lowering)


@qr_p.def_jvp
def _qr_jvp(primals: Any, tangents: Any, **params: bool) -> tuple[Any, Any]:
    q, r, *order = results = qr_p.bind(*primals, **params)
    da = take_columns(tangents[0], order[0][..., None, :]) if order else tangents[0]
    (m, inner), k = q.shape[-2:], min(da.shape[-2:])
    # Q^H dA inv(R) is the skew-Hermitian Q^H dQ plus the triangular dR inv(R), whose diagonal is real.
    x = right_divide(corner(da, m, k), corner(r, k, k), lower=False)
    both = adjoint(q) @ x
    if inner > k:
        # The columns that complete Q only turn as far as they must to stay orthogonal to the others.
        both = ops.pad(both, ops.scalar_like(both, 0), [*[(0, 0, 0)] * (both.ndim - 1), (0, inner - k, 0)])
    below = lower_part(both, strict=True)
    skew = below - adjoint(below)
    if both.aval.kind == "c":
        skew = ops.where(on_diagonal(both), both - real(both), skew)
    dq = q @ skew if inner == m else q @ (skew - both) + x
    return results, [dq, upper_part(adjoint(q) @ da - skew @ r), *map(Zero.from_primal_value, order)]


def qr(
    x: ArrayLike, *, pivoting: bool = False, full_matrices: bool = True, use_magma: bool | None = None
) -> tuple[Array, ...]:
    """Unitary Q and upper triangular R with `x = Q @ R`. With `pivoting`, also P, and `x[:, P] = Q @ R`."""
    refuse("qr", use_magma=use_magma or None)
    return tuple(qr_p.bind(as_array("qr", x), pivoting=bool(pivoting), full_matrices=bool(full_matrices)))


def _check_reflectors(name: str, a: Array, taus: Array) -> None:
    ops.check_same_dtype(name, a.aval, taus.aval)
    check_operand(name, a.aval)
    if taus.ndim != a.ndim - 1 or taus.shape[:-1] != a.shape[:-2] or taus.shape[-1] > min(a.shape[-2:]):
        raise ValueError(f"{name}: reflectors of shape {a.shape} do not go with taus of shape {taus.shape}.")


@fused()
def householder_product(a: ArrayLike, taus: ArrayLike) -> Array:
    """The leading columns of the product of the reflectors below the diagonal of `a`."""
    a, taus = as_arrays("householder_product", a, taus)
    _check_reflectors("householder_product", a, taus)
    if a.shape[-2] < a.shape[-1]:
        raise ValueError(f"householder_product needs at least as many rows as columns, got shape {a.shape}.")
    return apply_reflectors(a, taus[..., None], identity_like(a))


@fused()
def ormqr(a: ArrayLike, taus: ArrayLike, c: ArrayLike, *, left: bool = True, transpose: bool = False) -> Array:
    """`Q @ c`, or `c @ Q` unless `left`, without forming Q. `transpose` uses the adjoint of Q."""
    a, taus, c = as_arrays("ormqr", a, taus, c)
    _check_reflectors("ormqr", a, taus)
    ops.check_same_dtype("ormqr", a.aval, c.aval)
    if c.ndim != a.ndim or c.shape[:-2] != a.shape[:-2] or c.shape[-2 if left else -1] != a.shape[-2]:
        raise ValueError(f"ormqr: the Q of reflectors of shape {a.shape} cannot multiply shape {c.shape} on that side.")
    if left:
        return apply_reflectors(a, taus[..., None], ops.cast(c, c.dtype), use_adjoint=transpose)
    return adjoint(apply_reflectors(a, taus[..., None], adjoint(ops.cast(c, c.dtype)), use_adjoint=not transpose))
