"""Eigenvalues and eigenvectors of Hermitian matrices."""

import enum
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.lax.linalg._common import (
    adjoint,
    check_matrix,
    check_operand,
    diagonal_of,
    factorisation,
    from_lower,
    hermitian_part,
    index_range,
    normalised,
    on_diagonal,
    or_nan,
    real,
    take_rows,
    vector_type,
)
from webjax.lax.linalg._jacobi import ascending, diagonalise
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["EighImplementation", "eigh", "eigh_p"]


class EighImplementation(enum.Enum):
    """The methods that JAX knows. webjax has `JACOBI`."""

    QR = "qr"
    JACOBI = "jacobi"
    QDWH = "qdwh"


def _lowering(a: Array, *, lower: bool, with_vectors: bool) -> list[Array]:
    a, scale, finite = normalised(from_lower(a if lower else adjoint(a)))
    values, vectors, converged = diagonalise(a, with_vectors)
    values, order = ascending(values)
    return [or_nan(finite & converged, x) for x in (values * scale, *[adjoint(take_rows(v, order)) for v in vectors])]


def _result_types(a: ShapedArray, *, lower: bool, with_vectors: bool) -> list[ShapedArray]:
    check_operand("eigh", a, square=True)
    return [vector_type(a, a.shape[-1], dtypes.to_real(a.dtype)).update(weak_type=a.weak_type), *[a] * with_vectors]


eigh_p = factorisation("eigh", _result_types, _lowering)


def inverse_gaps(values: Array) -> Array:
    """`1 / (values[j] - values[i])` at [i, j], and zero on the diagonal."""
    gaps = values[..., None, :] - values[..., None]
    return ops.where(on_diagonal(gaps), 0, 1 / ops.where(on_diagonal(gaps), 1, gaps))


@eigh_p.def_jvp
def _eigh_jvp(primals: Any, tangents: Any, *, lower: bool, with_vectors: bool) -> tuple[Any, Any]:
    values, vectors = eigh_p.bind(*primals, lower=lower, with_vectors=True)
    projected = adjoint(vectors) @ tangents[0] @ vectors
    d_values = real(diagonal_of(projected))
    if not with_vectors:
        return [values], [d_values]
    return [values, vectors], [d_values, vectors @ (inverse_gaps(values) * projected)]


def spectrum(name: str, a: Array, *, lower: bool, symmetrize: bool, with_vectors: bool) -> list[Array]:
    """The eigenvalues in ascending order, then the eigenvectors if wanted."""
    check_matrix(name, a, square=symmetrize, error=TypeError)
    return eigh_p.bind(hermitian_part(a) if symmetrize else a, lower=bool(lower), with_vectors=with_vectors)


@fused()
def eigh(
    x: ArrayLike,
    *,
    lower: bool = True,
    symmetrize_input: bool = True,
    sort_eigenvalues: bool = True,
    subset_by_index: tuple[int, int] | None = None,
    implementation: EighImplementation | None = None,
) -> tuple[Array, Array]:
    """The eigenvectors as columns, then the eigenvalues. They ascend even if `sort_eigenvalues` does not ask for it."""
    if implementation not in (None, EighImplementation.JACOBI):
        raise NotImplementedError(f"eigh: the only implementation is JACOBI, got {implementation}. Leave it out.")
    values, vectors = spectrum("eigh", as_array("eigh", x), lower=lower, symmetrize=symmetrize_input, with_vectors=True)
    wanted = index_range("eigh", subset_by_index, values.shape[-1])
    return vectors[..., wanted], values[..., wanted]
