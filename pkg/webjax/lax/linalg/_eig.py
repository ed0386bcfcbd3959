"""Eigenvalues and Schur forms of general matrices. These alone run on the host."""

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray, ShapeDtypeStruct
from webjax.lax.linalg import _host
from webjax.lax.linalg._common import (
    adjoint,
    check_operand,
    conj,
    diagonal_of,
    factorisation,
    no_derivative,
    position_of_largest,
    take_rows,
    vector_type,
)
from webjax.lax.linalg._eigh import inverse_gaps
from webjax.lax.linalg._solve import solve
from webjax.numpy._util import as_array, refuse

__all__ = ["EigImplementation", "eig", "eig_p", "schur", "schur_p"]


class EigImplementation(enum.Enum):
    """The libraries that JAX knows. webjax has `LAPACK`, through numpy."""

    CUSOLVER = "cusolver"
    MAGMA = "magma"
    LAPACK = "lapack"


def _on_host(method: Callable[[np.ndarray], Sequence[np.ndarray]], a: Array, avals: Sequence[ShapedArray]) -> Any:
    """Runs `method` on each matrix. One that is not finite, or on which it fails, gets NaN results."""

    def each(matrices: Any) -> list[np.ndarray]:
        results = [np.full(x.shape, complex(np.nan, np.nan) if x.kind == "c" else np.nan, x.dtype) for x in avals]
        for index, matrix in enumerate(np.asarray(matrices)):
            try:
                found = method(matrix.astype(np.result_type(matrix, np.float64))) if np.isfinite(matrix).all() else []
            except np.linalg.LinAlgError:
                continue
            for result, value in zip(results, found, strict=False):
                result[index] = value
        return results

    return webjax.pure_callback(each, [ShapeDtypeStruct(x.shape, x.dtype) for x in avals], a)


def _eig_types(a: ShapedArray, *, left: bool, right: bool, **_: bool) -> list[ShapedArray]:
    check_operand("eig", a, square=True)
    dtype = dtypes.to_complex(a.dtype)
    return [vector_type(a, a.shape[-1], dtype), *[ShapedArray(a.shape, dtype)] * (left + right)]


def _eig_lowering(a: Array, *, left: bool, right: bool, **_: bool) -> Any:
    method = functools.partial(_host.eigenvectors, left=left, right=right)
    return _on_host(method, a, _eig_types(a.aval, left=left, right=right))


eig_p = factorisation("eig", _eig_types, _eig_lowering)


def _keep_normalised(v: Array, dv: Array) -> Array:
    """Adds to `dv` the multiple of `v` that keeps each column's length 1 and its largest entry real."""
    largest = position_of_largest(ops.abs(v), -2)
    stretch = ops.real(jnp.sum(conj(v) * dv, -2, keepdims=True))
    return dv - v * ops.complex(stretch, ops.imag(take_rows(dv, largest)) / ops.real(take_rows(v, largest)))


@eig_p.def_jvp
def _eig_jvp(primals: Any, tangents: Any, *, left: bool, right: bool, vector_derivatives: bool) -> tuple[Any, Any]:
    if (left or right) and not vector_derivatives:
        raise NotImplementedError(
            "eig: eigenvectors have a derivative only where the eigenvalues are distinct. If they are, call "
            "lax.linalg.eig with enable_eigvec_derivs=True. For the eigenvalues alone, use eigvals."
        )
    values, *u, v = eig_p.bind(*primals, left=left, right=True, vector_derivatives=vector_derivatives)
    da = ops.cast(tangents[0], v.dtype)
    projected = solve("eig", v, da @ v)
    results, changes = [values], [diagonal_of(projected)]
    if left:
        results += u
        turn = inverse_gaps(conj(values)) * solve("eig", u[0], adjoint(da) @ u[0])
        changes.append(_keep_normalised(u[0], u[0] @ turn))
    if right:
        results.append(v)
        changes.append(_keep_normalised(v, v @ (inverse_gaps(values) * projected)))
    return results, changes


def eig(
    x: ArrayLike,
    *,
    compute_left_eigenvectors: bool = True,
    compute_right_eigenvectors: bool = True,
    enable_eigvec_derivs: bool = False,
    implementation: EigImplementation | None = None,
    use_magma: bool | None = None,
) -> list[Array]:
    """The complex eigenvalues, then the left and the right eigenvectors if wanted. Runs on the host."""
    refuse("eig", use_magma=use_magma or None)
    if implementation not in (None, EigImplementation.LAPACK):
        raise NotImplementedError(f"eig: the only implementation is LAPACK, got {implementation}. Leave it out.")
    left, right = bool(compute_left_eigenvectors), bool(compute_right_eigenvectors)
    return list(eig_p.bind(as_array("eig", x), left=left, right=right, vector_derivatives=bool(enable_eigvec_derivs)))


def _schur_types(a: ShapedArray) -> list[ShapedArray]:
    check_operand("schur", a, square=True)
    return [a.strip_weak_type()] * 2


schur_p = factorisation("schur", _schur_types, lambda a: _on_host(_host.schur_form, a, _schur_types(a.aval)))
no_derivative(schur_p, "Use eigh for a Hermitian matrix, or apply stop_gradient.")


def schur(
    x: ArrayLike,
    *,
    compute_schur_vectors: bool = True,
    sort_eig_vals: bool = False,
    select_callable: Callable[..., Any] | None = None,
) -> list[Array]:
    """T, then unitary Z if wanted, with `x = Z @ T @ Z^H`. Runs on the host.

    T is upper triangular, except that a real T has a 2 x 2 block for each pair of complex eigenvalues.
    """
    refuse("schur", sort_eig_vals=sort_eig_vals or None, select_callable=select_callable)
    return list(schur_p.bind(as_array("schur", x)))[: 1 + bool(compute_schur_vectors)]
