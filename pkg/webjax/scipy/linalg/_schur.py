"""The Schur form, which comes from the host, and what the device computes from it."""

from collections.abc import Callable
from typing import Any

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import broadcast_shapes
from webjax.lax.linalg._common import (
    adjoint,
    check_matrix,
    column_numbers,
    columns_at,
    conj,
    diagonal_of,
    identity_like,
    inexact,
    nonzero,
    on_diagonal,
    or_nan,
    repeat,
    row_numbers,
    rows_at,
    take_rows,
    transposed,
    upper_part,
    with_block,
)
from webjax.lax.linalg._triangular import left_divide
from webjax.transforms.fused import fused

__all__ = ["funm", "rsf2csf", "schur", "solve_sylvester", "sqrtm"]


def _as_complex(a: Array) -> Array:
    return ops.cast(a, dtypes.to_complex(a.dtype))


@fused()
def schur(a: ArrayLike, output: str = "real") -> list[Array]:
    """T and unitary Z with `a = Z @ T @ Z^H`. A "real" T has a 2 x 2 block for each complex pair. Runs on the host."""
    if output not in ("real", "complex"):
        raise ValueError(f"schur: output is 'real' or 'complex', got {output!r}.")
    (a,) = inexact("schur", a)
    check_matrix("schur", a, square=True)
    return lax.linalg.schur(_as_complex(a) if output == "complex" else a)


@fused()
def rsf2csf(T: ArrayLike, Z: ArrayLike, check_finite: bool = True) -> tuple[Array, Array]:
    """The complex Schur form, from the real one."""
    t, z = map(_as_complex, inexact("rsf2csf", T, Z))
    check_matrix("rsf2csf", t, square=True)
    if z.shape[-2:] != t.shape[-2:]:
        raise ValueError(f"rsf2csf: T and Z must be matrices of one size, got shapes {t.shape} and {z.shape}.")
    if t.shape[-1] < 2:
        return t, z
    diagonal, above, below = diagonal_of(t), diagonal_of(t[..., 1:]), diagonal_of(t[..., 1:, :])
    first, second = diagonal[..., :-1], diagonal[..., 1:]
    is_block = jnp.abs(below) > float(dtypes.finfo(t.dtype).eps) * (jnp.abs(first) + jnp.abs(second))
    # A block's eigenvector is (eigenvalue - second, below). The blocks are disjoint, so all turn at once.
    unit = nonzero(jnp.abs(first - second) + jnp.abs(above) + jnp.abs(below))
    half, above, below = (first - second) / (2 * unit), above / unit, below / unit
    top = half + _principal_root(half * half + above * below)
    length = nonzero(jnp.hypot(jnp.abs(top), jnp.abs(below)))
    cosine, sine = jnp.where(is_block, top / length, 1), jnp.where(is_block, below / length, 0)

    def extended(x: Array, before: int, value: int) -> Array:
        return jnp.pad(x, [*[(0, 0)] * (x.ndim - 1), (before, 1 - before)], constant_values=value)[..., None, :]

    depth = row_numbers(t) - column_numbers(t)
    rotation = jnp.select(
        [depth == 0, depth == 1, depth == -1],
        [extended(cosine, 0, 1) * extended(conj(cosine), 1, 1), extended(sine, 0, 0), extended(-conj(sine), 1, 0)],
    )
    return upper_part(adjoint(rotation) @ t @ rotation), z @ rotation


def _principal_root(x: Array) -> Array:
    """The square root that takes a negative number upwards, whichever sign its imaginary zero has."""
    return jnp.sqrt(ops.complex(ops.real(x), ops.where(ops.imag(x) == 0, 0, ops.imag(x))))


def _triangular_form(name: str, a: Array) -> tuple[Array, Array]:
    """The complex Schur form. Going through the real one keeps real eigenvalues exactly real."""
    check_matrix(name, a, square=True)
    t, z = lax.linalg.schur(a)
    return (t, z) if a.aval.kind == "c" else rsf2csf(t, z)


def _fill_superdiagonals(diagonal: Array, t: Array, entries: Callable[..., Array]) -> Array:
    """Builds a triangular X outwards from its diagonal.

    `entries(X, product)` gives the next superdiagonal, where `product(P, Q)` is `P @ Q` on that superdiagonal.
    """
    rows, n = row_numbers(t), t.shape[-1]

    def step(k: Array, x: Array) -> Array:
        targets = rows + k + 1

        def product(p: Array, q: Array) -> Array:
            return jnp.sum(p * take_rows(transposed(q), jnp.minimum(targets, n - 1)), -1, keepdims=True)

        return ops.where(column_numbers(t) == targets, entries(x, product), x)

    return repeat(n - 1, step, ops.where(on_diagonal(t), diagonal[..., None], 0))


@fused()
def sqrtm(A: ArrayLike, blocksize: int = 1) -> Array:
    """The principal square root, as a complex matrix, by Björck and Hammarling's recurrence on the Schur form."""
    if blocksize != 1:
        raise NotImplementedError(f"sqrtm: blocksize must be 1, got {blocksize}.")
    t, z = _triangular_form("sqrtm", *inexact("sqrtm", A))
    roots = _principal_root(diagonal_of(t))

    def entries(x: Array, product: Callable[..., Array]) -> Array:
        rest = t - product(x, x)
        return ops.where(rest == 0, 0, rest / (roots[..., None] + roots[..., None, :]))

    return z @ _fill_superdiagonals(roots, t, entries) @ adjoint(z)


def funm(A: ArrayLike, func: Callable[[Array], Array], disp: bool = True) -> Any:
    """`func` of a matrix, by Parlett's recurrence on the Schur form. It needs distinct eigenvalues.

    Unless `disp`, an estimate of the relative error follows, which is 1 where eigenvalues coincide.
    """
    t, z = _triangular_form("funm", *inexact("funm", A))
    result, error = _parlett(t, z, func(diagonal_of(t)))
    return result if disp else (result, error)


@fused()
def _parlett(t: Array, z: Array, images: Array) -> tuple[Array, Array]:
    values = diagonal_of(t)
    gaps = values[..., None, :] - values[..., None]
    # F commutes with T.
    f = _fill_superdiagonals(
        ops.cast(images, t.dtype), t, lambda x, product: (product(t, x) - product(x, t)) / nonzero(gaps)
    )
    eps = float(dtypes.finfo(t.dtype).eps)
    least = jnp.min(jnp.abs(ops.where(on_diagonal(t), t[..., :1, :1], gaps)), (-2, -1), initial=jnp.inf)
    error = eps * jnp.linalg.matrix_norm(upper_part(t, strict=True), ord=1) / jnp.where(least == 0, eps, least)
    result = z @ f @ adjoint(z)
    return result, jnp.where(jnp.any(jnp.isinf(result), (-2, -1)), jnp.inf, jnp.clip(error, eps, 1))


def _triangular_sylvester(r: Array, s: Array, c: Array) -> Array:
    def step(j: Array, y: Array) -> Array:
        column = columns_at(s, j)
        shifted = r + rows_at(column, j) * identity_like(r)
        return with_block(y, left_divide(shifted, columns_at(c, j) - y @ column, lower=False), 0, j)

    return repeat(c.shape[-1], step, jnp.zeros_like(c))


@fused()
def solve_sylvester(A: ArrayLike, B: ArrayLike, C: ArrayLike, *, method: str = "schur", tol: float = 1e-8) -> Array:
    """Solves `A @ X + X @ B = C`. X is NaN if an eigenvalue of A and one of B add up to less than `tol`."""
    a, b, c = inexact("solve_sylvester", A, B, C)
    check_matrix("solve_sylvester", a, square=True)
    check_matrix("solve_sylvester", b, square=True)
    if c.shape[-2:] != (a.shape[-1], b.shape[-1]):
        raise ValueError(f"solve_sylvester: C needs the rows of A and the columns of B: {a.shape, b.shape, c.shape}.")
    if method not in ("schur", "eigen"):
        raise ValueError(f"solve_sylvester: method is 'schur' or 'eigen', got {method!r}.")
    batch = broadcast_shapes(*[x.shape[:-2] for x in (a, b, c)])
    a, b, c = (ops.expand_to(x, (*batch, *x.shape[-2:])) for x in (a, b, c))
    if method == "schur":
        (r, u), (s, v) = _triangular_form("solve_sylvester", a), _triangular_form("solve_sylvester", b)
        sums = diagonal_of(r)[..., None] + diagonal_of(s)[..., None, :]
        x = u @ _triangular_sylvester(r, s, adjoint(u) @ c @ v) @ adjoint(v)
    else:
        (left, u), (right, v) = jnp.linalg.eig(a), jnp.linalg.eig(b)
        sums = left[..., None] + right[..., None, :]
        x = u @ (jnp.linalg.solve(u, c @ v) / sums) @ jnp.linalg.inv(v)
    return or_nan(jnp.all(jnp.abs(sums) >= tol, (-2, -1), keepdims=True), x if c.aval.kind == "c" else ops.real(x))
