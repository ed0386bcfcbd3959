"""Jacobi rotations in a parallel order.

Round r of a sweep pairs the indices that add up to r modulo n, and rotates all those pairs at once. So n rounds meet
every pair. An index that is its own partner rests. Matrices arrive scaled to entries of about 1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.lax.linalg._common import (
    column_numbers,
    conj,
    diagonal_of,
    identity_like,
    on_diagonal,
    real,
    repeat,
    row_numbers,
    squared_size,
    take_columns,
    take_rows,
    transposed,
)

MAX_SWEEPS = 100
"""Far more than convergence takes. A matrix that reaches it gets NaN results."""


class Rotations(NamedTuple):
    """One round. Each field is a column with an entry for each index."""

    partners: Array
    sine: Array
    versine: Array
    """1 - cosine. Small rotations lose nothing to rounding in this form, which keeps long products orthogonal."""

    def of_rows(self, a: Array) -> Array:
        return a + (conj(self.sine) * take_rows(a, self.partners) - self.versine * a)

    def of_columns(self, a: Array) -> Array:
        partners, sine, versine = map(transposed, self)
        return a + (sine * take_columns(a, partners) - versine * a)


def _partners(a: Array, turn: Array) -> Array:
    difference = turn - row_numbers(a)
    return ops.where(difference < 0, difference + a.shape[-2], difference)


def _root_size(diagonal: Array) -> Array:
    """An entry counts as zero when it is small beside the product of these, which cannot underflow."""
    info = np.finfo(diagonal.dtype)
    return ops.sqrt(ops.max(ops.abs(diagonal), float(info.tiny) / float(info.eps) ** 1.5))


def _rotations(diagonal: Array, coupling: Array, partners: Array) -> tuple[Rotations, Array, Array]:
    """What diagonalises each pair's Hermitian 2 x 2 block, where `coupling[i]` is the entry [partner, i].

    Also the change of the diagonal, and the size of the coupling relative to the diagonal.
    """
    rows, other = row_numbers(diagonal), take_rows(diagonal, partners)
    # Both indices of a pair must see the same block, to the last bit.
    coupling = ops.where(rows == partners, 0, (coupling + conj(take_rows(coupling, partners))) * 0.5)
    size, gap = ops.abs(coupling), (other - diagonal) * 0.5
    relative = size / (_root_size(diagonal) * _root_size(other))
    active = relative > float(np.finfo(diagonal.dtype).eps) / 2
    unit = ops.where(active, ops.max(size, ops.abs(gap)), 1)
    x, y = ops.abs(gap) / unit, coupling / unit
    tangent = ops.where(active, y / (x + ops.sqrt(x * x + squared_size(y))), 0)
    tangent = ops.where(ops.where(gap == 0, rows < partners, gap > 0), -tangent, tangent)
    square = squared_size(tangent)
    secant = ops.sqrt(1 + square)
    rotations = Rotations(partners, tangent / secant, square / (secant * (1 + secant)))
    return rotations, real(tangent * conj(coupling)), relative


def _sweep_while(sweep: Callable[[Any], tuple[Any, Array]], state: Any, unsettled: Array) -> tuple[Any, Array]:
    """Sweeps until every matrix has settled. Returns the state, and which have."""
    _, state, unsettled = lax.while_loop(
        lambda carry: (carry[0] < MAX_SWEEPS) & jnp.any(carry[2]),
        lambda carry: (carry[0] + 1, *sweep(carry[1])),
        (np.int32(0), state, unsettled),
    )
    return state, ~unsettled


def diagonalise(a: Array, with_vectors: bool) -> tuple[Array, list[Array], Array]:
    """Two-sided Jacobi: the eigenvalues as a column, `[V^H]` if wanted, and which matrices converged."""
    eps = float(np.finfo(a.dtype).eps)

    def unsettled(a: Array) -> Array:
        root = _root_size(real(diagonal_of(a))[..., None])
        return jnp.any((ops.abs(a) > eps * root * transposed(root)) & ~on_diagonal(a), (1, 2), keepdims=True)

    def rotate(turn: Array, state: list[Array]) -> list[Array]:
        a, *vectors = state
        partners, diagonal = _partners(a, turn), real(diagonal_of(a))[..., None]
        rotations, change, _ = _rotations(diagonal, conj(take_columns(a, partners)), partners)
        rotated = ops.where(column_numbers(a) == partners, 0, rotations.of_columns(rotations.of_rows(a)))
        return [jnp.where(on_diagonal(a), diagonal + change, rotated), *map(rotations.of_rows, vectors)]

    def sweep(state: list[Array]) -> tuple[list[Array], Array]:
        state = repeat(a.shape[-1], rotate, state)
        return state, unsettled(state[0])

    (a, *vectors), converged = _sweep_while(sweep, [a, identity_like(a)] if with_vectors else [a], unsettled(a))
    return real(diagonal_of(a))[..., None], vectors, converged


def orthogonalise_rows(a: Array, with_vectors: bool) -> tuple[Array, list[Array], Array]:
    """One-sided Jacobi on square matrices: `U^H @ a` with orthogonal rows, `[U^H]` if wanted, and which converged."""
    batch, n, _ = a.shape
    # The rounding error of an inner product is the least that can be asked of it.
    tolerance = 2 * n**0.5 * float(np.finfo(a.dtype).eps)

    def rotate(turn: Array, state: tuple[list[Array], Array]) -> tuple[list[Array], Array]:
        matrices, moved = state
        a, partners = matrices[0], _partners(matrices[0], turn)
        diagonal = jnp.sum(squared_size(a), -1, keepdims=True)
        coupling = jnp.sum(take_rows(a, partners) * conj(a), -1, keepdims=True)
        rotations, _, cosines = _rotations(diagonal, coupling, partners)
        return list(map(rotations.of_rows, matrices)), moved | (cosines > tolerance)

    def sweep(matrices: list[Array]) -> tuple[list[Array], Array]:
        matrices, moved = repeat(n, rotate, (matrices, jnp.zeros((batch, n, 1), bool)))
        return matrices, jnp.any(moved, 1, keepdims=True)

    start = [a, identity_like(a)] if with_vectors else [a]
    (a, *vectors), converged = _sweep_while(sweep, start, jnp.ones((batch, 1, 1), bool))
    return a, vectors, converged


def ascending(keys: Array) -> tuple[Array, Array]:
    """A column of keys, sorted, and where each came from."""
    return ops.sort((keys, ops.expand_to(row_numbers(keys), keys.shape)), -2)
