"""Matrices with a name. Those that depend only on their size are constants, which numpy computes exactly."""

import math
import operator
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import broadcast_shapes
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import as_array, promote_dtypes
from webjax.transforms.fused import fused

__all__ = [
    "block_diag",
    "circulant",
    "companion",
    "convolution_matrix",
    "dft",
    "fiedler",
    "fiedler_companion",
    "hadamard",
    "hankel",
    "helmert",
    "hilbert",
    "invhilbert",
    "invpascal",
    "leslie",
    "pascal",
    "toeplitz",
]


def _grid(height: int, width: int) -> tuple[Array, Array]:
    """The row and the column of each entry."""
    rows, columns = (ops.broadcasted_iota(dtypes.int32, (height, width), axis) for axis in (0, 1))
    return rows, columns


def _vectors(name: str, *args: Any) -> list[Array]:
    """The arguments as vectors of one dtype, with the same batch axes."""
    vectors = [jnp.atleast_1d(x) for x in promote_dtypes(name, *args)]
    batch = broadcast_shapes(*[x.shape[:-1] for x in vectors])
    return [ops.expand_to(x, (*batch, x.shape[-1])) for x in vectors]


def _arrange(values: Array, positions: Array) -> Array:
    """The matrix of the entries at `positions`, with zeros where a position lies outside the vector."""
    if not values.shape[-1]:
        return jnp.zeros((*values.shape[:-1], *positions.shape), values.dtype)
    inside = (positions >= 0) & (positions < values.shape[-1])
    taken = jnp.take(values, positions, -1, mode="clip")
    return jnp.where(ops.expand_to(inside, taken.shape), taken, jnp.zeros((), taken.dtype))


@fused()
def block_diag(*arrs: ArrayLike) -> Array:
    """The matrix with the arguments along its diagonal. Scalars and vectors count as one row."""
    if not arrs:
        return jnp.zeros((1, 0))
    blocks = [jnp.atleast_2d(x) for x in promote_dtypes("block_diag", *arrs)]
    if any(block.ndim > 2 for block in blocks):
        raise ValueError(f"block_diag takes arrays of at most two axes, got shapes {[x.shape for x in blocks]}.")
    strips, before, total = [], 0, sum(block.shape[1] for block in blocks)
    for block in blocks:
        strips.append(jnp.pad(block, [(0, 0), (before, total - before - block.shape[1])]))
        before += block.shape[1]
    return jnp.concatenate(strips)


@fused("c", "r")
def toeplitz(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """Constant diagonals, from the first column `c` and the first row `r`, by default the conjugate of `c`."""
    c, r = _vectors("toeplitz", c, jnp.conj(as_array("toeplitz", c)) if r is None else r)
    rows, columns = _grid(c.shape[-1], r.shape[-1])
    return _arrange(jnp.concatenate([r[..., :0:-1], c], -1), rows - columns + (r.shape[-1] - 1))


@fused("c", "r")
def hankel(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """Constant antidiagonals, from the first column `c` and the last row `r`, by default zeros."""
    c, r = _vectors("hankel", c, jnp.zeros_like(as_array("hankel", c)) if r is None else r)
    rows, columns = _grid(c.shape[-1], r.shape[-1])
    return _arrange(jnp.concatenate([c, r[..., 1:]], -1), rows + columns)


@fused()
def circulant(c: ArrayLike) -> Array:
    """Each column is the one before it, rolled down by one. The first is `c`."""
    (c,) = _vectors("circulant", c)
    rows, columns = _grid(c.shape[-1], c.shape[-1])
    return _arrange(c, rows - columns + jnp.where(rows < columns, c.shape[-1], 0))


@fused("a")
def convolution_matrix(a: ArrayLike, n: int, mode: str = "full") -> Array:
    """The matrix M with `M @ v == convolve(a, v, mode)` for `v` of length `n`."""
    a = as_array("convolution_matrix", a)
    if n < 1 or not a.ndim or not a.shape[-1]:
        raise ValueError(f"convolution_matrix needs a vector with entries and a positive n, got {a.shape} and {n}.")
    short, long = sorted((a.shape[-1], n))
    windows = {"full": (0, long + short - 1), "same": ((short - 1) // 2, long), "valid": (short - 1, long - short + 1)}
    if mode not in windows:
        raise ValueError(f"convolution_matrix: mode is 'full', 'same' or 'valid', got {mode!r}.")
    start, height = windows[mode]
    rows, columns = _grid(height, n)
    return _arrange(a, rows - columns + start)


@fused()
def leslie(f: ArrayLike, s: ArrayLike) -> Array:
    """The fecundities `f` in the first row, and the survival rates `s` on the subdiagonal."""
    f, s = _vectors("leslie", f, s)
    n = f.shape[-1]
    if n < 2 or s.shape[-1] != n - 1:
        raise ValueError(f"leslie needs n >= 2 fecundities and n - 1 survival rates, got {n} and {s.shape[-1]}.")
    rows, columns = _grid(n, n)
    positions = jnp.where(rows == 0, columns, jnp.where(rows == columns + 1, n + columns, -1))
    return _arrange(jnp.concatenate([f, s], -1), positions)


def _negated_monic(name: str, a: ArrayLike, least: int) -> Array:
    """`-a[1:] / a[0]`, followed by a 1."""
    a = jnp.atleast_1d(*promote_dtypes(name, a, to=dtypes.to_inexact))
    if a.shape[-1] < least:
        raise ValueError(f"{name} needs at least {least} coefficients, got shape {a.shape}.")
    return jnp.concatenate([-a[..., 1:] / a[..., :1], jnp.ones_like(a[..., :1])], -1)


@fused()
def companion(a: ArrayLike) -> Array:
    """A matrix whose eigenvalues are the roots of the polynomial `a`, highest power first."""
    entries = _negated_monic("companion", a, 2)
    n = entries.shape[-1] - 1
    rows, columns = _grid(n, n)
    return _arrange(entries, jnp.where(rows == 0, columns, jnp.where(rows == columns + 1, n, -1)))


@fused()
def fiedler_companion(a: ArrayLike) -> Array:
    """Like `companion`, with five diagonals."""
    entries = _negated_monic("fiedler_companion", a, 1)
    n = entries.shape[-1] - 1
    rows, columns = _grid(n, n)
    is_even, offset = rows % 2 == 0, columns - rows
    is_coefficient = is_even & ((offset == 1) | (columns == jnp.maximum(rows - 1, 0)))
    is_one = jnp.where(is_even, offset == 2, columns == jnp.maximum(rows - 2, 0))
    return _arrange(entries, jnp.where(is_coefficient, jnp.maximum(rows, columns), jnp.where(is_one, n, -1)))


@fused()
def fiedler(a: ArrayLike) -> Array:
    """The distances `abs(a[i] - a[j])`."""
    (a,) = _vectors("fiedler", a)
    return jnp.abs(a[..., None] - a[..., None, :])


@fused("")
def hilbert(n: int) -> Array:
    """`1 / (i + j + 1)`."""
    rows, columns = _grid(n, n)
    return 1 / ops.cast(rows + columns + 1, dtypes.default_float())


def _constant(values: Any, dtype: DTypeLike = None) -> Array:
    with np.errstate(over="ignore"):
        return jnp.asarray(np.asarray(values).astype(dtypes.default_float() if dtype is None else dtype))


def _binomials(size: int) -> np.ndarray:
    """`comb(i, j)` at [i, j]."""
    table = np.zeros((size, size))
    table[:, :1] = 1
    for i in range(1, size):
        table[i, 1:] = table[i - 1, 1:] + table[i - 1, :-1]
    return table


def _checkerboard(n: int) -> np.ndarray:
    return 1 - 2 * (np.indices((n, n)).sum(0) % 2)


def invhilbert(n: int) -> Array:
    """The inverse of `hilbert(n)`."""
    comb, (i, j) = _binomials(2 * operator.index(n)), np.indices((n, n))
    size = (i + j + 1) * comb[n + i, n - j - 1] * comb[n + j, n - i - 1] * comb[i + j, i] ** 2
    return _constant(_checkerboard(n) * size)


def _pascal_kind(name: str, kind: str | None) -> str:
    if kind not in (None, "symmetric", "lower", "upper"):
        raise ValueError(f"{name}: kind is 'symmetric', 'lower' or 'upper', got {kind!r}.")
    return kind or "symmetric"


def pascal(n: int, kind: str | None = None) -> Array:
    """Binomial coefficients, as a "symmetric", "lower" or "upper" matrix."""
    kind, lower = _pascal_kind("pascal", kind), _binomials(operator.index(n))
    return _constant(lower if kind == "lower" else lower.T if kind == "upper" else lower @ lower.T)


def invpascal(n: int, kind: str | None = None) -> Array:
    """The inverse of `pascal(n, kind)`."""
    kind, lower = _pascal_kind("invpascal", kind), _binomials(operator.index(n)) * _checkerboard(n)
    return _constant(lower if kind == "lower" else lower.T if kind == "upper" else lower.T @ lower)


@fused("")
def hadamard(n: int, dtype: DTypeLike = int) -> Array:
    """Sylvester's orthogonal matrix of 1 and -1. `n` is a power of two."""
    if n < 1 or n & (n - 1):
        raise ValueError(f"hadamard: n must be a power of two, got {n}.")
    rows, columns = _grid(n, n)
    return ops.cast(1 - 2 * (ops.population_count(rows & columns) & 1), dtypes.user_dtype(dtype, "hadamard"))


@fused("")
def helmert(n: int, full: bool = False) -> Array:
    """Orthonormal contrasts: row k compares entry k + 1 with those before it. `full` puts the constant row first."""
    if n < 1:
        raise ValueError(f"helmert: n must be positive, got {n}.")
    k, columns = (ops.cast(x, dtypes.default_float()) for x in _grid(n, n))
    contrasts = jnp.where(columns < k, 1, jnp.where(columns == k, -k, 0)) / jnp.sqrt(jnp.maximum(k * (k + 1), 1))
    return jnp.where(k == 0, n**-0.5, contrasts) if full else contrasts[1:]


def dft(n: int, scale: str | None = None, *, dtype: DTypeLike = None) -> Array:
    """The matrix of the discrete Fourier transform, divided by "sqrtn" or "n" if `scale` says so."""
    if scale not in (None, "sqrtn", "n"):
        raise ValueError(f"dft: scale is None, 'sqrtn' or 'n', got {scale!r}.")
    dtype = dtypes.default_complex() if dtype is None else dtypes.user_dtype(dtype, "dft")
    if dtypes.KIND[dtype] != "c":
        raise ValueError(f"dft: dtype must be complex, got {dtype}.")
    k = np.arange(operator.index(n), dtype=np.int64)
    roots = np.exp(-2j * np.pi * k / n) / {None: 1, "sqrtn": math.sqrt(n), "n": n}[scale]
    return _constant(roots[(np.outer(k, k) % max(n, 1)).astype(np.intp)], dtype)
