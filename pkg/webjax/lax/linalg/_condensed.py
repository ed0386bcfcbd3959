"""Unitary similarity transformations to Hessenberg and to tridiagonal form."""

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.lax.linalg._common import (
    check_operand,
    column_numbers,
    columns_at,
    diagonal_of,
    factorisation,
    flipped,
    from_lower,
    no_derivative,
    real,
    repeat,
    row_numbers,
    vector_type,
    with_block,
)
from webjax.lax.linalg._householder import no_taus, reflect_both_sides, reflector
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["hessenberg", "hessenberg_p", "tridiagonal"]


def _lowering(a: Array) -> tuple[Array, Array]:
    columns, steps = column_numbers(a), a.shape[-1] - 1

    def step(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        a, taus = state
        v, tau, stored = reflector(columns_at(a, k), k + 1)
        a = ops.where(columns > k, reflect_both_sides(v, tau, a), ops.where(columns == k, stored, a))
        return a, with_block(taus, tau, k, 0)

    return repeat(steps, step, (a, no_taus(a, steps)))


def _result_types(a: ShapedArray) -> list[ShapedArray]:
    check_operand("hessenberg", a, square=True)
    return [a, vector_type(a, max(a.shape[-1] - 1, 0))]


hessenberg_p = factorisation("hessenberg", _result_types, _lowering)
no_derivative(hessenberg_p, "Apply stop_gradient to the matrix.")


def hessenberg(a: ArrayLike) -> list[Array]:
    """The upper Hessenberg form with the reflectors below its subdiagonal, and their taus."""
    return list(hessenberg_p.bind(as_array("hessenberg", a)))


@fused()
def tridiagonal(a: ArrayLike, *, lower: bool = True) -> list[Array]:
    """Reduces one triangle of Hermitian matrices: the result with its reflectors, the two diagonals, and the taus."""
    a = as_array("tridiagonal", a)
    check_operand("tridiagonal", a.aval, square=True)
    if not lower:
        packed, *vectors = tridiagonal(flipped(a))
        return [flipped(packed), *[ops.rev(vector, [vector.ndim - 1]) for vector in vectors]]
    packed, taus = hessenberg(from_lower(a))
    diagonal, subdiagonal = real(diagonal_of(packed)), real(diagonal_of(packed[..., 1:, :]))
    return [ops.where(row_numbers(a) >= column_numbers(a), packed, a), diagonal, subdiagonal, taus]
