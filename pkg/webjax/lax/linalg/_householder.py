"""Householder reflectors `I - tau v v^H`, with the signs of LAPACK. v is stored below the diagonal, less its 1."""

from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.lax.linalg._common import (
    BLOCK,
    adjoint,
    binary_scale,
    column_numbers,
    columns_at,
    conj,
    corner,
    exchange,
    is_blocked,
    lengths,
    on_diagonal,
    padded,
    padded_to_panels,
    padding_for,
    pivot_size,
    position_of_largest,
    real,
    repeat,
    row_numbers,
    rows_at,
    squared_size,
    take_columns,
    transposed,
    unit_lower_part,
    with_block,
)
from webjax.lax.linalg._triangular import left_divide


def reflector(column: Array, k: Any) -> tuple[Array, Array, Array]:
    """The v and tau that clear `column` below row `k` and make that row real, and the column as LAPACK stores it."""
    rows, head = row_numbers(column), rows_at(column, k)
    tail_size = jnp.max(ops.where(rows > k, pivot_size(column), 0), -2, keepdims=True)
    up, down = binary_scale(ops.max(tail_size, pivot_size(head)))
    x, alpha = ops.where(rows >= k, column, 0) * down, head * down
    length = ops.sqrt(jnp.sum(squared_size(x), -2, keepdims=True))
    beta = ops.where(jnp.signbit(real(alpha)), length, -length)
    is_clear = (tail_size == 0) & (ops.imag(head) == 0) if head.aval.kind == "c" else tail_size == 0
    tau = ops.where(is_clear, 0, (beta - alpha) / beta)
    v = ops.where(rows == k, 1, x / ops.where(is_clear, 1, alpha - beta))
    stored = ops.where(rows > k, v, ops.where((rows == k) & ~is_clear, ops.cast(beta * up, column.dtype), column))
    return v, tau, stored


def reflect(v: Array, tau: Array, a: Array) -> Array:
    """`(I - tau v v^H)^H @ a`."""
    return a - v * (conj(tau) * jnp.sum(conj(v) * a, -2, keepdims=True))


def _clear_column(a: Array, taus: Array, k: Any, j: Any) -> tuple[Array, Array]:
    v, tau, stored = reflector(columns_at(a, j), k)
    columns = column_numbers(a)
    return ops.where(columns > j, reflect(v, tau, a), ops.where(columns == j, stored, a)), with_block(taus, tau, j, 0)


def no_taus(a: Array, count: int) -> Array:
    """A column of `count` zeros for each matrix."""
    return jnp.zeros((*a.shape[:-2], count, 1), a.dtype)


def _factor_panel(panel: Array, start: Any) -> tuple[Array, Array]:
    steps = min(panel.shape[-2:])
    return repeat(
        steps, lambda j, state: _clear_column(state[0], state[1], start + j, j), (panel, no_taus(panel, steps))
    )


def _apply_block(v: Array, taus: Array, c: Array, use_adjoint: bool) -> Array:
    """Applies the product of several reflectors as `I - V T V^H`, where inv(T) is triu(V^H V, 1) + diag(1 / tau)."""
    gram = adjoint(v) @ v
    t = left_divide(taus * gram, ops.where(on_diagonal(gram), taus, 0), lower=False, unit_diagonal=True)
    return c - v @ ((adjoint(t) if use_adjoint else t) @ (adjoint(v) @ c))


def triangularise(a: Array) -> tuple[Array, Array]:
    """R with the reflectors below it, and their taus as a column."""
    m, n = a.shape[-2:]
    steps = min(m, n)
    if not is_blocked(steps):
        return _factor_panel(a, 0)
    a = padded_to_panels(a)
    total = min(a.shape[-2:])

    def panel(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        a, taus = state
        start = index * BLOCK
        factored, found = _factor_panel(columns_at(a, start, BLOCK), start)
        depth = row_numbers(factored) - start - column_numbers(factored)
        v = ops.where(depth > 0, factored, ops.cast(depth == 0, a.dtype))
        a = ops.where(column_numbers(a) >= start, _apply_block(v, found, a, True), a)
        return with_block(a, factored, 0, start), with_block(taus, found, start, 0)

    a, taus = repeat(total // BLOCK, panel, (a, no_taus(a, total)))
    return corner(a, m, n), corner(taus, steps, 1)


def triangularise_pivoted(a: Array) -> tuple[Array, Array, Array]:
    """Like `triangularise`, taking the longest remaining column at each step. Their order comes last, as a row."""
    rows, columns, steps = row_numbers(a), column_numbers(a), min(a.shape[-2:])

    def step(k: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        a, taus, order = state
        remaining = ops.where(columns >= k, lengths(ops.where(rows >= k, a, 0), -2), -1)
        swap = exchange(columns, k, position_of_largest(remaining, -1))
        return *_clear_column(take_columns(a, swap), taus, k, k), take_columns(order, swap)

    return repeat(steps, step, (a, no_taus(a, steps), ops.expand_to(columns, (*a.shape[:-2], 1, a.shape[-1]))))


def apply_reflectors(packed: Array, taus: Array, c: Array, *, use_adjoint: bool = False) -> Array:
    """`Q @ c` or `Q^H @ c`, for the Q that `packed` and the column `taus` describe."""
    count = taus.shape[-2]
    v = unit_lower_part(corner(packed, packed.shape[-2], count))
    if not is_blocked(count):
        return _apply_block(v, taus, c, use_adjoint)
    v, taus = padded(v, 0, padding_for(count)), padded(taus, padding_for(count), 0)
    panels = v.shape[-1] // BLOCK

    def panel(index: Array, c: Array) -> Array:
        start = (index if use_adjoint else panels - 1 - index) * BLOCK
        return _apply_block(columns_at(v, start, BLOCK), rows_at(taus, start, BLOCK), c, use_adjoint)

    return repeat(panels, panel, c)


def reflect_both_sides(v: Array, tau: Array, a: Array) -> Array:
    """`H^H @ a @ H`."""
    a = reflect(v, tau, a)
    return a - (tau * jnp.sum(a * transposed(v), -1, keepdims=True)) * adjoint(v)
