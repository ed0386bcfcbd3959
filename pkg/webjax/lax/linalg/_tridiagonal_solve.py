"""Tridiagonal systems, by elimination with partial pivoting, in linear time."""

from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero
from webjax.lax.linalg._common import check_operand, nonzero, or_nan, pivot_size, real
from webjax.lax.linalg._triangular import solver_batching
from webjax.numpy._util import as_arrays

__all__ = ["tridiagonal_solve", "tridiagonal_solve_p"]


def _solution_type(dl: ShapedArray, d: ShapedArray, du: ShapedArray, b: ShapedArray, **_: Any) -> ShapedArray:
    ops.check_same_dtype("tridiagonal_solve", dl, d, du, b)
    check_operand("tridiagonal_solve", b)
    if not dl.shape == d.shape == du.shape == b.shape[:-1]:
        raise ValueError(f"tridiagonal_solve: each diagonal needs an entry for each row of {b}, got {dl}, {d}, {du}.")
    return b.strip_weak_type()


tridiagonal_solve_p = Primitive("tridiagonal_solve", _solution_type)
tridiagonal_solve_p.def_batching(solver_batching(tridiagonal_solve_p))


def _shifted(x: Array, distance: int, axis: int) -> Array:
    """Moves entries towards the end by `distance`, and fills up with zeros."""
    widths = [(distance, -distance, 0) if i == axis % x.ndim else (0, 0, 0) for i in range(x.ndim)]
    return ops.pad(x, ops.scalar_like(x, 0), widths) if x.size else x


@tridiagonal_solve_p.def_lowering
def _lowering(dl: Array, d: Array, du: Array, b: Array, *, perturb_singular: bool) -> Array:
    if not b.size:
        return b
    dl, d, du, b = (ops.move_axis(ops.cast(x, b.dtype), -2, 0) for x in (dl[..., None], d[..., None], du[..., None], b))
    du = jnp.concatenate([du[:-1], jnp.zeros_like(du[:1])])
    zero = jnp.zeros_like(d[0])

    def eliminate(held: tuple[Array, ...], following: tuple[Array, ...]) -> tuple[Any, Any]:
        # A row is three adjacent entries and its right-hand side. A swap gives U a second superdiagonal.
        pairs = list(zip((held[0], held[1], zero, held[2]), following, strict=True))
        swap = pivot_size(following[0]) > pivot_size(held[0])
        top, bottom = [ops.where(swap, y, x) for x, y in pairs], [ops.where(swap, x, y) for x, y in pairs]
        multiplier = bottom[0] / nonzero(top[0])
        return tuple(y - multiplier * x for x, y in zip(top[1:], bottom[1:], strict=True)), top

    # The row of zeros after the last one lets the loop emit every row of U.
    following = tuple(_shifted(x, -1, 0) for x in (dl, d, du, b))
    _, (pivots, first, second, sides) = lax.scan(eliminate, (d[0], du[0], b[0]), following)
    if perturb_singular:
        largest = jnp.max(jnp.abs(jnp.concatenate([pivots, first, second])), 0, keepdims=True)
        least = nonzero(largest) * float(np.finfo(b.dtype).eps)
        pivots = jnp.where(jnp.abs(pivots) < least, jnp.where(real(pivots) < 0, -least, least), pivots)

    def substitute(solved: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[Any, Array]:
        x = (row[3] - row[1] * solved[0] - row[2] * solved[1]) / row[0]
        return (x, solved[0]), x

    _, x = lax.scan(substitute, (jnp.zeros_like(b[0]),) * 2, (pivots, first, second, sides), reverse=True)
    return ops.move_axis(or_nan(jnp.all(pivots != 0, 0, keepdims=True), x), 0, -2)


@tridiagonal_solve_p.def_jvp
def _tridiagonal_solve_jvp(primals: Any, tangents: Any, **params: bool) -> tuple[Array, Array]:
    x, db = tridiagonal_solve_p.bind(*primals, **params), tangents[3]
    for diagonal, distance in zip(tangents, (1, 0, -1), strict=False):
        if type(diagonal) is not Zero:
            db = ops.add_tangents(db, diagonal[..., None] * -_shifted(x, distance, -2))
    return x, tridiagonal_solve_p.bind(*primals[:3], db, **params)


@tridiagonal_solve_p.def_transpose
def _tridiagonal_solve_transpose(cotangent: Array, dl: Array, d: Array, du: Array, b: Any, **params: bool) -> list[Any]:
    return [
        None,
        None,
        None,
        tridiagonal_solve_p.bind(_shifted(du, 1, -1), d, _shifted(dl, -1, -1), cotangent, **params),
    ]


def tridiagonal_solve(
    dl: ArrayLike, d: ArrayLike, du: ArrayLike, b: ArrayLike, *, perturb_singular: bool = False
) -> Array:
    """Solves `A @ x = b`, where row i of A holds `dl[i], d[i], du[i]` around the diagonal.

    A singular A gives NaN, unless `perturb_singular` lifts its pivots to the size of rounding errors.
    """
    operands = as_arrays("tridiagonal_solve", dl, d, du, b)
    return tridiagonal_solve_p.bind(*operands, perturb_singular=bool(perturb_singular))
