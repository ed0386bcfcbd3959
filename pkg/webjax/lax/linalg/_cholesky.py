"""The Cholesky factorisation, and the updates of symmetric matrices and their factors."""

from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.lax.linalg._common import (
    BLOCK,
    adjoint,
    check_matrix,
    check_operand,
    column_numbers,
    columns_at,
    corner,
    diagonal_of,
    factorisation,
    hermitian_part,
    is_blocked,
    lower_part,
    nonzero,
    on_diagonal,
    or_nan,
    padded_with_identity,
    padding_for,
    real,
    repeat,
    row_numbers,
    rows_at,
    transposed,
    with_block,
)
from webjax.lax.linalg._triangular import left_divide, right_divide
from webjax.numpy._util import as_array, as_arrays
from webjax.transforms.fused import fused

__all__ = ["cholesky", "cholesky_p", "cholesky_update", "symmetric_product"]


def _factor_panel(panel: Array, start: Any) -> Array:
    """Factorises columns whose diagonal begins in row `start`. A pivot that is not positive leaves a zero there."""
    rows, columns, width = row_numbers(panel), column_numbers(panel), panel.shape[-1]

    def step(j: Array, panel: Array) -> Array:
        k, column = start + j, columns_at(panel, j)
        pivot = real(rows_at(column, k))
        root = ops.sqrt(ops.where(pivot > 0, pivot, 0))
        column = jnp.where(rows > k, column / nonzero(root), ops.where(rows == k, root, 0))
        updated = panel - column * adjoint(rows_at(column, start, width))
        return ops.where(columns > j, updated, ops.where(columns == j, column, panel))

    return repeat(width, step, panel)


def _lowering(a: Array) -> list[Array]:
    n = a.shape[-1]
    if is_blocked(n):
        a = padded_with_identity(a, padding_for(n))

        def panel(index: Array, factor: Array) -> Array:
            start = index * BLOCK
            rest = columns_at(a, start, BLOCK) - factor @ adjoint(rows_at(factor, start, BLOCK))
            return with_block(factor, _factor_panel(rest, start), 0, start)

        factor = corner(repeat(a.shape[-1] // BLOCK, panel, ops.filled(a.aval, 0)), n, n)
    else:
        factor = _factor_panel(a, 0)
    definite = jnp.all(real(diagonal_of(factor)) > 0, -1)[:, None, None]
    return [lower_part(or_nan(definite, factor))]


def _factor_type(a: ShapedArray) -> list[ShapedArray]:
    check_operand("cholesky", a, square=True)
    return [a]


cholesky_p = factorisation("cholesky", _factor_type, _lowering)


@cholesky_p.def_jvp
def _cholesky_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
    # inv(L) dA inv(L)^H is the lower triangular inv(L) dL plus its adjoint.
    (factor,) = cholesky_p.bind(*primals)
    both = left_divide(factor, right_divide(tangents[0], adjoint(factor), lower=False), lower=True)
    return [factor], [factor @ ops.where(on_diagonal(both), both * 0.5, lower_part(both))]


@fused()
def cholesky(x: ArrayLike, *, symmetrize_input: bool = True) -> Array:
    """The lower triangular L with `x = L @ L^H`. It is NaN where `x` is not positive definite."""
    x = as_array("cholesky", x)
    check_matrix("cholesky", x, square=symmetrize_input, error=TypeError)
    check_operand("cholesky", x.aval)
    return cholesky_p.bind(hermitian_part(x) if symmetrize_input else x)[0]


@fused()
def cholesky_update(r_matrix: ArrayLike, w_vector: ArrayLike) -> Array:
    """The upper factor of `R^T R + w w^T`, by Givens rotations."""
    r, w = as_arrays("cholesky_update", r_matrix, w_vector)
    ops.check_same_dtype("cholesky_update", r.aval, w.aval)
    ops.check_kind("cholesky_update", r.aval, "f")
    check_matrix("cholesky_update", r, square=True)
    if w.shape != r.shape[:-1]:
        raise ValueError(f"cholesky_update: a factor of shape {r.shape} needs a vector {r.shape[:-1]}, got {w.shape}.")

    def step(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        r, w = state
        row = rows_at(r, k)
        x, y = columns_at(row, k), columns_at(w, k)
        length = jnp.hypot(x, y)
        cosine, sine = ops.where(length == 0, 1, x / nonzero(length)), y / nonzero(length)
        return with_block(r, cosine * row + sine * w, k, 0), ops.where(
            column_numbers(w) > k, cosine * w - sine * row, 0
        )

    return repeat(r.shape[-1], step, (r, w[..., None, :]))[0]


@fused()
def symmetric_product(
    a_matrix: ArrayLike, c_matrix: ArrayLike, *, alpha: float = 1.0, beta: float = 0.0, symmetrize_output: bool = False
) -> Array:
    """`alpha * A @ A^T + beta * C`. `symmetrize_output` mirrors its lower triangle."""
    a, c = as_arrays("symmetric_product", a_matrix, c_matrix)
    check_matrix("symmetric_product", a, error=TypeError)
    if c.shape != (*a.shape[:-1], a.shape[-2]):
        raise ValueError(f"symmetric_product: C must have the shape of A @ A^T. Got A {a.shape} and C {c.shape}.")
    result = alpha * (a @ transposed(a)) + beta * c
    return ops.where(row_numbers(c) >= column_numbers(c), result, transposed(result)) if symmetrize_output else result
