"""Determinants. Their derivative is the matrix of cofactors, which exists at singular matrices too."""

import functools
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.lax.linalg._common import (
    check_matrix,
    column_numbers,
    diagonal_of,
    exchange,
    identity_like,
    inexact,
    nonzero,
    on_diagonal,
    pivot_size,
    position_of_largest,
    real,
    repeat,
    row_numbers,
    take_columns,
    take_rows,
    transposed,
)
from webjax.lax.linalg._lu import eliminate
from webjax.lax.linalg._triangular import left_divide
from webjax.transforms.custom_derivatives import custom_jvp
from webjax.transforms.fused import fused

__all__ = ["det", "slogdet"]


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _pivots(a: Array, method: str) -> tuple[Array, Array]:
    """Numbers whose product is the determinant, and whether that needs a minus sign."""
    if method == "qr":
        packed, taus = jnp.linalg.qr(a, "raw")
        flips = taus != 0
    else:
        packed, swaps, _ = lax.linalg.lu(a)
        flips = swaps != ops.broadcasted_iota(swaps.dtype, swaps.shape, swaps.ndim - 1)
    return diagonal_of(packed), jnp.sum(flips, -1) % 2 == 1


def _adjugate(a: Array) -> Array:
    """`det(a) * inv(a)`, without dividing by a zero pivot.

    Complete pivoting gives `P A Q = L D U` with unit triangles whose entries are at most 1, whatever the rank.
    """
    rows, columns = row_numbers(a), column_numbers(a)

    def step(k: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        a, p, q, odd = state
        sizes = ops.where((rows >= k) & (columns >= k), pivot_size(a), -1)
        i = position_of_largest(jnp.max(sizes, -1, keepdims=True), -2)
        j = position_of_largest(take_rows(sizes, i), -1)
        down, across = exchange(rows, k, i), exchange(columns, k, j)
        a = eliminate(take_columns(take_rows(a, down), across), k, k)
        return a, take_rows(p, down), take_columns(q, across), odd ^ (i != k) ^ (j != k)

    a = ops.cast(a, a.dtype)
    start = (a, identity_like(a), identity_like(a), jnp.zeros((*a.shape[:-2], 1, 1), bool))
    packed, p, q, odd = repeat(a.shape[-1] - 1, step, start)
    pivots = diagonal_of(packed)[..., None]
    others = jnp.prod(ops.where(on_diagonal(a), 1, transposed(pivots)), -1, keepdims=True)
    scaled = ops.where(odd, -others, others) * left_divide(packed, p, lower=True, unit_diagonal=True)
    return q @ left_divide(packed / nonzero(pivots), scaled, lower=False, unit_diagonal=True)


@custom_jvp
def _determinant(a: Array) -> Array:
    pivots, odd = _pivots(a, "lu")
    product = jnp.prod(pivots, -1)
    return ops.where(odd, -product, product)


_determinant.defjvp(
    lambda primals, tangents: (_determinant(*primals), jnp.sum(transposed(_adjugate(*primals)) * tangents[0], (-2, -1)))
)


@fused()
def det(a: ArrayLike) -> Array:
    """The determinant of square matrices."""
    (a,) = inexact("linalg.det", a)
    check_matrix("linalg.det", a, square=True)
    n = a.shape[-1]
    if n not in (2, 3):
        return _determinant(a)
    x = [ops.reshape(entry, a.shape[:-2]) for entry in ops.split(a.reshape(*a.shape[:-2], n * n), [1] * n * n, -1)]
    if n == 2:
        return x[0] * x[3] - x[1] * x[2]
    return x[0] * (x[4] * x[8] - x[5] * x[7]) - x[1] * (x[3] * x[8] - x[5] * x[6]) + x[2] * (x[3] * x[7] - x[4] * x[6])


@functools.partial(custom_jvp, nondiff_argnums=(1,))
def _sign_and_logarithm(a: Array, method: str) -> tuple[Array, Array]:
    pivots, odd = _pivots(a, method)
    sign = jnp.prod(jnp.sign(pivots), -1)
    return ops.where(odd & (sign != 0), -sign, sign), jnp.sum(jnp.log(jnp.abs(pivots)), -1)


@_sign_and_logarithm.defjvp
def _sign_and_logarithm_jvp(method: str, primals: Any, tangents: Any) -> tuple[Any, Any]:
    sign, logarithm = _sign_and_logarithm(*primals, method)
    change = jnp.sum(transposed(jnp.linalg.inv(*primals)) * tangents[0], (-2, -1))
    d_sign = sign * (change - real(change)) if sign.aval.kind == "c" else jnp.zeros_like(sign)
    return (sign, logarithm), (d_sign, real(change))


@fused()
def slogdet(a: ArrayLike, *, method: str | None = None) -> SlogdetResult:
    """The sign of the determinant and the logarithm of its magnitude, by "lu" or "qr". It does not overflow."""
    (a,) = inexact("linalg.slogdet", a)
    check_matrix("linalg.slogdet", a, square=True)
    if method not in (None, "lu", "qr"):
        raise ValueError(f"linalg.slogdet: method is 'lu' or 'qr', got {method!r}.")
    if method == "qr" and a.aval.kind == "c":
        raise NotImplementedError("linalg.slogdet: method 'qr' takes real matrices only. Use 'lu'.")
    return SlogdetResult(*_sign_and_logarithm(a, method or "lu"))
