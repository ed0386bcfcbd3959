"""Gaussian elimination with partial pivoting."""

from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import ShapedArray
from webjax.core.tangents import Zero
from webjax.lax.linalg._common import (
    BLOCK,
    check_operand,
    column_numbers,
    columns_at,
    corner,
    exchange,
    factorisation,
    is_blocked,
    lower_part,
    nonzero,
    padded_to_panels,
    pivot_size,
    position_of_largest,
    repeat,
    row_numbers,
    rows_at,
    take_rows,
    unit_lower_part,
    upper_part,
    vector_type,
    with_block,
)
from webjax.lax.linalg._triangular import left_divide, right_divide
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["lu", "lu_p", "lu_pivots_to_permutation"]

State = tuple[Array, Array, Array]
"""The matrix, then the pivots and the order of the rows, each as a column."""


def eliminate(a: Array, k: Any, j: Any) -> Array:
    """Clears column `j` below row `k`, and leaves the multipliers there."""
    columns, row = column_numbers(a), rows_at(a, k)
    multipliers = columns_at(a, j) / nonzero(columns_at(row, j))
    updated = ops.where(columns > j, a - multipliers * row, ops.where(columns == j, multipliers, a))
    return ops.where(row_numbers(a) > k, updated, a)


def _unpermuted(a: Array) -> Array:
    return ops.expand_to(row_numbers(a), (*a.shape[:-1], 1))


def _factor_panel(panel: Array, start: Any) -> State:
    rows, steps = row_numbers(panel), min(panel.shape[-2:])

    def step(j: Array, state: State) -> State:
        panel, pivots, order = state
        k = start + j
        best = position_of_largest(ops.where(rows >= k, pivot_size(columns_at(panel, j)), -1), -2)
        swap = exchange(rows, k, best)
        return eliminate(take_rows(panel, swap), k, j), with_block(pivots, best, j, 0), take_rows(order, swap)

    order = _unpermuted(panel)
    return repeat(steps, step, (panel, corner(order, steps, 1), order))


def _lowering(a: Array) -> State:
    m, n = a.shape[-2:]
    steps = min(m, n)
    if not is_blocked(steps):
        return _factor_panel(a, 0)
    a = padded_to_panels(a)
    total = min(a.shape[-2:])
    rows, columns = row_numbers(a), column_numbers(a)

    def panel(index: Array, state: State) -> State:
        a, pivots, order = state
        start = index * BLOCK
        factored, chosen, moved = _factor_panel(columns_at(a, start, BLOCK), start)
        a = with_block(take_rows(a, moved), factored, 0, start)
        strip, later = rows_at(a, start, BLOCK), columns >= start + BLOCK
        solved = left_divide(rows_at(factored, start, BLOCK), strip, lower=True, unit_diagonal=True)
        a = ops.where(later & (rows >= start + BLOCK), a - factored @ solved, a)
        a = with_block(a, ops.where(later, solved, strip), start, 0)
        return a, with_block(pivots, chosen, start, 0), take_rows(order, moved)

    a, pivots, order = repeat(total // BLOCK, panel, (a, _unpermuted(a), _unpermuted(a)))
    return corner(a, m, n), corner(pivots, steps, 1), corner(order, m, 1)


def _factor_types(a: ShapedArray) -> list[ShapedArray]:
    check_operand("lu", a)
    return [a, vector_type(a, min(a.shape[-2:]), dtypes.int32), vector_type(a, a.shape[-2], dtypes.int32)]


lu_p = factorisation("lu", _factor_types, _lowering)


def split_factors(packed: Array) -> tuple[Array, Array]:
    """L and U, from the matrix that holds both."""
    m, n = packed.shape[-2:]
    return unit_lower_part(corner(packed, m, min(m, n))), upper_part(corner(packed, min(m, n), n))


@lu_p.def_jvp
def _lu_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
    packed, pivots, order = lu_p.bind(*primals)
    m, n = packed.shape[-2:]
    k = min(m, n)
    lower, upper = split_factors(packed)
    square, da = corner(packed, k, k), take_rows(tangents[0], order[..., None])
    # On the leading square, inv(L) P dA inv(U) splits into the triangles inv(L) dL and dU inv(U).
    both = left_divide(square, right_divide(corner(da, k, k), square, lower=False), lower=True, unit_diagonal=True)
    d_lower, d_upper = corner(lower, k, k) @ lower_part(both, strict=True), upper_part(both) @ corner(upper, k, k)
    tangent = d_lower + d_upper
    if m > k:
        rest = right_divide(da[..., k:, :] - lower[..., k:, :] @ d_upper, square, lower=False)
        tangent = ops.concatenate([tangent, rest], da.ndim - 2)
    elif n > k:
        rest = left_divide(square, da[..., k:] - d_lower @ upper[..., k:], lower=True, unit_diagonal=True)
        tangent = ops.concatenate([tangent, rest], da.ndim - 1)
    return [packed, pivots, order], [tangent, Zero.from_primal_value(pivots), Zero.from_primal_value(order)]


def lu(x: ArrayLike) -> list[Array]:
    """L and U in one matrix, the row swapped in at each step, and the permutation with `x[permutation] = L @ U`."""
    return list(lu_p.bind(as_array("lu", x)))


@fused("pivots")
def lu_pivots_to_permutation(pivots: ArrayLike, permutation_size: int) -> Array:
    """The order of the rows after the swaps that `pivots` records."""
    pivots = as_array("lu_pivots_to_permutation", pivots)
    if pivots.dtype != dtypes.int32:
        raise TypeError(f"lu_pivots_to_permutation takes int32 pivots, got {pivots.dtype}.")
    if not pivots.ndim or pivots.shape[-1] > permutation_size:
        raise ValueError(
            f"lu_pivots_to_permutation: pivots of shape {pivots.shape} do not fit a permutation of {permutation_size}."
        )
    swaps = pivots[..., None]
    order = ops.broadcasted_iota(dtypes.int32, (*pivots.shape[:-1], permutation_size, 1), pivots.ndim - 1)

    def step(k: Array, order: Array) -> Array:
        return take_rows(order, exchange(row_numbers(order), k, rows_at(swaps, k)))

    return repeat(pivots.shape[-1], step, order)[..., 0]
