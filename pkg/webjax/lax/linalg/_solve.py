"""Square systems. The derivative comes from `A dx = db - dA x`, which reuses the factors."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.core.avals import ShapedArray, broadcast_shapes
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero
from webjax.lax.linalg._common import (
    adjoint,
    check_matrix,
    check_operand,
    conj,
    inverse_order,
    nonzero,
    pivot_size,
    take_rows,
    transposed,
)
from webjax.lax.linalg._lu import lu
from webjax.lax.linalg._triangular import left_divide, solver_batching

LARGEST_UNROLLED = 3
"""Up to this size elimination is written out. It has no loop then, and fuses into one kernel for a whole batch."""


def _solve_unrolled(a: Array, b: Array) -> Array:
    """Elimination with partial pivoting, on separate rows of [a | b]."""
    n = a.shape[-1]
    rows = list(ops.split(ops.concatenate([a, b], a.ndim - 1), [1] * n, a.ndim - 2))

    def part(row: Array, start: int, stop: int | None) -> Array:
        return ops.slice_in_dim(row, start, stop, axis=a.ndim - 1)

    for k in range(n - 1):
        for i in range(k + 1, n):
            swap = pivot_size(part(rows[i], k, k + 1)) > pivot_size(part(rows[k], k, k + 1))
            rows[k], rows[i] = ops.where(swap, rows[i], rows[k]), ops.where(swap, rows[k], rows[i])
        pivot = nonzero(part(rows[k], k, k + 1))
        for i in range(k + 1, n):
            rows[i] = rows[i] - part(rows[i], k, k + 1) / pivot * rows[k]
    solved: dict[int, Array] = {}
    for k in reversed(range(n)):
        rest = part(rows[k], n, None)
        for j, x in solved.items():
            rest = rest - part(rows[k], j, j + 1) * x
        solved[k] = rest / part(rows[k], k, k + 1)
    return ops.concatenate([solved[k] for k in range(n)], a.ndim - 2)


def solve_with_lu(packed: Array, order: Array, b: Array, *, transpose: bool = False) -> Array:
    """Solves with the factors of A, or for its transpose. `order` is a column."""
    if not transpose:
        return left_divide(
            packed, left_divide(packed, take_rows(b, order), lower=True, unit_diagonal=True), lower=False
        )
    packed = transposed(packed)
    x = left_divide(packed, left_divide(packed, b, lower=True), lower=False, unit_diagonal=True)
    return take_rows(x, inverse_order(order, -2))


def solve_with_cholesky(factor: Array, b: Array) -> Array:
    """Solves with the lower factor of A."""
    return left_divide(adjoint(factor), left_divide(factor, b, lower=True), lower=False)


def _solution_type(a: ShapedArray, *rest: ShapedArray, transpose: bool) -> ShapedArray:
    check_operand("solve", a, square=True)
    return rest[-1].strip_weak_type()


solve_p = Primitive("linear_system", _solution_type)
"""Takes A, then its factors (none, Cholesky's, or LU's with the order of the rows), then the right-hand sides."""
solve_p.def_batching(solver_batching(solve_p))
solve_p.def_transpose(
    lambda cotangent, *args, transpose: [
        *[None] * (len(args) - 1),
        solve_p.bind(*args[:-1], cotangent, transpose=not transpose),
    ]
)


@solve_p.def_lowering
def _solve_lowering(a: Array, *rest: Array, transpose: bool) -> Array:
    *factors, b = rest
    if not b.size:
        return b
    if not factors:
        return _solve_unrolled(transposed(a) if transpose else a, b)
    if len(factors) == 1:
        return solve_with_cholesky(conj(factors[0]) if transpose else factors[0], b)
    return solve_with_lu(factors[0], factors[1], b, transpose=transpose)


@solve_p.def_jvp
def _solve_jvp(primals: Any, tangents: Any, *, transpose: bool) -> tuple[Array, Array]:
    x, da, db = solve_p.bind(*primals, transpose=transpose), tangents[0], tangents[-1]
    if type(da) is not Zero:
        db = ops.add_tangents(db, -((transposed(da) if transpose else da) @ x))
    return x, solve_p.bind(*primals[:-1], db, transpose=transpose)


def broadcast_solve(
    name: str, solver: Callable[..., Array], matrices: Sequence[Array], b: Array, *, is_vector: bool
) -> Array:
    """`solver(*matrices, b)` with broadcast batch axes. `is_vector` says that the last axis of `b` is one column."""
    a = matrices[0]
    check_matrix(name, a, square=True)
    if b.ndim < 2 - is_vector or b.shape[-1 if is_vector else -2] != a.shape[-1]:
        raise ValueError(f"{name}: matrices of shape {a.shape} do not go with right-hand sides of shape {b.shape}.")
    if is_vector:
        b = b[..., None]
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    b = ops.expand_to(b, (*batch, *b.shape[-2:]))
    if batch != a.shape[:-2] and math.prod(a.shape[:-2]) == 1:
        # One matrix serves the whole batch, which becomes more columns.
        columns = ops.move_axis(b, -2, 0)
        flat = ops.reshape(columns, (a.shape[-1], math.prod(columns.shape[1:])))
        x = solver(*[ops.reshape(matrix, matrix.shape[-2:]) for matrix in matrices], flat)
        x = ops.move_axis(ops.reshape(x, columns.shape), 0, -2)
    else:
        x = solver(*[ops.expand_to(matrix, (*batch, *matrix.shape[-2:])) for matrix in matrices], b)
    return x[..., 0] if is_vector else x


def solve(name: str, a: Array, b: Array, *, is_vector: bool = False, cholesky: Array | None = None) -> Array:
    """Solves `a @ x = b` by elimination, or with the lower Cholesky factor of `a` if that is given."""
    check_matrix(name, a, square=True)
    factors = [] if cholesky is None else [cholesky]
    if cholesky is None and a.shape[-1] > LARGEST_UNROLLED:
        packed, _, order = lu(lax.stop_gradient(a))
        factors = [packed, order[..., None]]
    return broadcast_solve(
        name, lambda *args: solve_p.bind(*args, transpose=False), [a, *factors], b, is_vector=is_vector
    )
