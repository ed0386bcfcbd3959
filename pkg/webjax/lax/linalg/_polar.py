"""The polar decomposition, by the QR-based dynamically weighted Halley iteration of Nakatsukasa, Bai and Gygi."""

import functools
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.lax.linalg._common import (
    adjoint,
    check_operand,
    column_numbers,
    hermitian_part,
    identity,
    lengths,
    nonzero,
    reciprocal_or_zero,
    row_numbers,
)
from webjax.lax.linalg._eigh import eigh
from webjax.lax.linalg._qr import qr
from webjax.numpy._util import as_array
from webjax.transforms.custom_derivatives import custom_jvp
from webjax.transforms.fused import fused

__all__ = ["qdwh"]

DEFAULT_ITERATIONS = 10


def _weights(eps: float) -> list[tuple[float, float, float]]:
    """For each step, the factors that move singular values from [eps, 1] towards 1. The last are plain Halley's."""
    steps, low = [], eps
    while low < 1 - 5 * eps:
        gamma = (4 * (1 - low**2) / low**4) ** (1 / 3)
        root = (1 + gamma) ** 0.5
        a = root + 0.5 * (8 - 4 * gamma + 8 * (2 - low**2) / (low**2 * root)) ** 0.5
        b = (a - 1) ** 2 / 4
        steps.append((a, b, a + b - 1))
        low *= (a + b * low**2) / (1 + (a + b - 1) * low**2)
    return [(c**0.5, b / c, (a - b / c) / c**0.5) for a, b, c in [*steps, (3.0, 1.0, 3.0)]]


@functools.partial(custom_jvp, nondiff_argnums=(1, 2))
def unitary_factor(x: Array, max_iterations: int | None, eps: float | None) -> tuple[Array, Array, Array]:
    """The unitary polar factor of tall matrices, the number of steps taken, and whether they converged."""
    m, n = x.shape[-2:]
    eps = float(np.finfo(x.dtype).eps if eps is None else eps)
    limit = DEFAULT_ITERATIONS if max_iterations is None else max_iterations
    table = jnp.asarray(np.array(_weights(eps), dtypes.to_real(x.dtype)))
    last = table.shape[0] - 1

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        u, count, _ = state
        root, kept, gained = table[jnp.minimum(count, last)]
        q, _ = qr(jnp.concatenate([root * u, identity(u, n, n)], -2), full_matrices=False)
        moved = kept * u + gained * (q[..., :m, :] @ adjoint(q[..., m:, :]))
        settled = jnp.all(lengths(moved - u, (-2, -1)) <= (4 * eps) ** (1 / 3))
        return moved, count + 1, settled & (count + 1 >= last)

    start = ops.cast(x, x.dtype) / nonzero(lengths(x, (-2, -1))) if x.size else x
    state = (start, jnp.asarray(0), jnp.asarray(not x.size))
    if not x.size:
        return state
    u, count, converged = lax.while_loop(lambda state: (state[1] < limit) & ~state[2], step, state)
    # A Newton-Schulz step removes the rounding errors that the factorisations left in U^H U.
    return 1.5 * u - 0.5 * u @ (adjoint(u) @ u), count, converged


@unitary_factor.defjvp
def _unitary_factor_jvp(max_iterations: int | None, eps: float | None, primals: Any, tangents: Any) -> tuple[Any, Any]:
    (x,), (dx,) = primals, tangents
    u, *status = results = unitary_factor(x, max_iterations, eps)
    v, s = eigh(adjoint(u) @ x)
    # W = U^H dU solves H W + W H = U^H dX - dX^H U, which is diagonal in the eigenvectors of H.
    left, dx_v = u @ v, dx @ v
    projected = adjoint(left) @ dx_v
    du_v = left @ ((projected - adjoint(projected)) * reciprocal_or_zero(s[..., None] + s[..., None, :]))
    if x.shape[-2] > x.shape[-1]:
        du_v += (dx_v - left @ projected) * reciprocal_or_zero(s)[..., None, :]
    return results, (du_v @ adjoint(v), *[np.zeros((), dtypes.float0) for _ in status])


@fused("x", "dynamic_shape")
def qdwh(
    x: ArrayLike,
    *,
    is_hermitian: bool = False,
    max_iterations: int | None = None,
    eps: float | None = None,
    dynamic_shape: tuple[int, int] | None = None,
) -> tuple[Array, Array, Array, Array]:
    """`(u, h, iterations, converged)` with `x = u @ h`, for `x` of full column rank.

    Only the corner `dynamic_shape` of `x` is read, if given. `is_hermitian` is a hint that changes nothing.
    """
    x = as_array("qdwh", x)
    check_operand("qdwh", x.aval)
    if x.shape[-2] < x.shape[-1]:
        raise ValueError(f"qdwh needs at least as many rows as columns, got shape {x.shape}. Pass the transpose.")
    if dynamic_shape is not None:
        x = ops.where((row_numbers(x) < dynamic_shape[0]) & (column_numbers(x) < dynamic_shape[1]), x, 0)
    u, count, converged = unitary_factor(x, max_iterations, eps)
    return u, hermitian_part(adjoint(u) @ x), count, converged
