"""Triangular systems, by substitution."""

from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive, Rule
from webjax.core.tangents import Zero
from webjax.lax.linalg._common import (
    BLOCK,
    check_operand,
    columns_at,
    conj,
    corner,
    flipped,
    is_blocked,
    lower_part,
    padded,
    padded_with_identity,
    padding_for,
    repeat,
    row_numbers,
    rows_at,
    transposed,
    upper_part,
    with_block,
)
from webjax.numpy._util import as_arrays
from webjax.transforms.fused import fused

__all__ = ["triangular_solve", "triangular_solve_p"]


def _substitute(a: Array, b: Array, unit_diagonal: bool) -> Array:
    rows = row_numbers(b)

    def step(k: Array, x: Array) -> Array:
        column, solved = columns_at(a, k), rows_at(x, k)
        if not unit_diagonal:
            solved = solved / rows_at(column, k)
        return ops.where(rows > k, x - column * solved, ops.where(rows == k, solved, x))

    return repeat(a.shape[-1] - unit_diagonal, step, b)


def _solve_lower(a: Array, b: Array, unit_diagonal: bool) -> Array:
    n = a.shape[-1]
    if not is_blocked(n):
        return _substitute(a, b, unit_diagonal)
    extra = padding_for(n)
    a, b = padded_with_identity(a, extra), padded(b, extra, 0)
    below = lower_part(a, strict=True)

    def panel(index: Array, x: Array) -> Array:
        start = index * BLOCK
        # The rows of x from `start` on are still zero.
        rest = rows_at(b, start, BLOCK) - rows_at(below, start, BLOCK) @ x
        block = columns_at(rows_at(a, start, BLOCK), start, BLOCK)
        return with_block(x, _substitute(block, rest, unit_diagonal), start, 0)

    return corner(repeat((n + extra) // BLOCK, panel, ops.filled(b.aval, 0)), n, b.shape[-1])


def _lowering(a: Array, b: Array, *, lower: bool, unit_diagonal: bool) -> Array:
    if not b.size:
        return b
    a, b = ops.cast(a, a.dtype), ops.cast(b, b.dtype)
    if lower:
        return _solve_lower(a, b, unit_diagonal)
    return ops.rev(_solve_lower(flipped(a), ops.rev(b, [b.ndim - 2]), unit_diagonal), [b.ndim - 2])


def _solution_type(a: ShapedArray, b: ShapedArray, **_: Any) -> ShapedArray:
    ops.check_same_dtype("triangular_solve", a, b)
    check_operand("triangular_solve", a, square=True)
    if a.shape[:-1] != b.shape[:-1]:
        raise ValueError(f"triangular_solve: {a} and {b} need the same batch axes and the same number of equations.")
    return b.strip_weak_type()


def solver_batching(primitive: Primitive) -> Rule:
    """The batching rule of a solver whose last argument holds the right-hand sides as columns."""

    def batching(args: Any, axes: Any, **params: Any) -> tuple[Array, int]:
        if any(axis is not None for axis in axes[:-1]):
            return primitive.bind(*ops.batch_all_at_front(args, axes), **params), 0
        b = ops.move_axis(args[-1], axes[-1], -1)
        x = primitive.bind(*args[:-1], ops.reshape(b, (*b.shape[:-2], b.shape[-2] * b.shape[-1])), **params)
        return ops.reshape(x, b.shape), b.ndim - 1

    return batching


triangular_solve_p = Primitive("triangular_solve", _solution_type)
triangular_solve_p.def_lowering(_lowering)
triangular_solve_p.def_batching(solver_batching(triangular_solve_p))
triangular_solve_p.def_transpose(
    lambda cotangent, a, b, *, lower, unit_diagonal: [
        None,
        triangular_solve_p.bind(transposed(a), cotangent, lower=not lower, unit_diagonal=unit_diagonal),
    ]
)


@triangular_solve_p.def_jvp
def _triangular_solve_jvp(primals: Any, tangents: Any, *, lower: bool, unit_diagonal: bool) -> tuple[Array, Array]:
    (a, b), (da, db) = primals, tangents
    x = triangular_solve_p.bind(a, b, lower=lower, unit_diagonal=unit_diagonal)
    if type(da) is not Zero:
        db = ops.add_tangents(db, -((lower_part if lower else upper_part)(da, strict=unit_diagonal) @ x))
    return x, triangular_solve_p.bind(a, db, lower=lower, unit_diagonal=unit_diagonal)


def left_divide(a: Array, b: Array, *, lower: bool, unit_diagonal: bool = False) -> Array:
    """`inv(a) @ b`, reading one triangle of `a`."""
    return triangular_solve_p.bind(a, b, lower=lower, unit_diagonal=unit_diagonal)


def right_divide(b: Array, a: Array, *, lower: bool, unit_diagonal: bool = False) -> Array:
    """`b @ inv(a)`, reading one triangle of `a`."""
    return transposed(left_divide(transposed(a), transposed(b), lower=not lower, unit_diagonal=unit_diagonal))


@fused()
def triangular_solve(
    a: ArrayLike,
    b: ArrayLike,
    *,
    left_side: bool = False,
    lower: bool = False,
    transpose_a: bool = False,
    conjugate_a: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """Solves `x @ op(a) = b`, or `op(a) @ x = b` with `left_side`. `op` transposes and conjugates as asked."""
    a, b = as_arrays("triangular_solve", a, b)
    check_operand("triangular_solve", a.aval, square=True)
    if conjugate_a:
        a = conj(a)
    if bool(transpose_a) == bool(left_side):
        a, lower = transposed(a), not lower
    options = {"lower": bool(lower), "unit_diagonal": bool(unit_diagonal)}
    if b.ndim == a.ndim - 1:
        return left_divide(a, b[..., None], **options)[..., 0]
    check_operand("triangular_solve", b.aval)
    return left_divide(a, b, **options) if left_side else transposed(left_divide(a, transposed(b), **options))
