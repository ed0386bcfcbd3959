"""Diagonals and triangles."""

import operator

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_axes
from webjax.core.dtypes import DTypeLike
from webjax.numpy._creation import static_int
from webjax.numpy._util import as_array, refuse
from webjax.transforms.fused import fused


def _planes_last(name: str, a: ArrayLike, axis1: int, axis2: int) -> Array:
    a = as_array(name, a)
    if a.ndim < 2:
        raise ValueError(f"{name} needs at least two dimensions, got shape {a.shape}.")
    plane = canonical_axes((axis1, axis2), a.ndim, name)
    return ops.transpose(a, [*ops.other_axes(a.ndim, plane), *plane])


@fused()
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonal that is `offset` above the main one in the plane of two axes, as a new last axis."""
    a, offset = _planes_last("diagonal", a, axis1, axis2), static_int(offset, "diagonal", "offset")
    *batch, rows, columns = a.shape
    length = min(rows + min(offset, 0), columns - max(offset, 0))
    flat = ops.reshape(a, (*batch, rows * columns))
    if length <= 0:
        return ops.slice_in_dim(flat, 0, 0, axis=len(batch))
    start = max(offset, -offset * columns)
    return ops.slice_in_dim(flat, start, start + (length - 1) * (columns + 1) + 1, columns + 1, len(batch))


@fused()
def trace(
    a: ArrayLike, offset: ArrayLike = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None, out: None = None
) -> Array:
    """The sum of a diagonal."""
    refuse("trace", out=out)
    a = _planes_last("trace", a, axis1, axis2)
    if not isinstance(offset, Array):
        return jnp.sum(diagonal(a, offset, -2, -1), -1, dtype)
    return jnp.sum(a, (-2, -1), dtype, where=jnp.eye(a.shape[-2], a.shape[-1], k=offset, dtype=bool))


@fused()
def diag(v: ArrayLike, k: int = 0) -> Array:
    """A matrix with the vector `v` on diagonal `k`, or that diagonal of the matrix `v`."""
    v, k = as_array("diag", v), concrete_or_error(operator.index, k, "diag: `k` decides the shape.")
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, got shape {v.shape}.")
    zero = ops.filled(v.aval.update(shape=(), weak_type=False), 0)
    by_column = ops.pad(v, zero, [(max(k, 0), max(-k, 0), 0)])
    return ops.where(jnp.eye(by_column.size, k=k, dtype=bool), ops.expand_dims(by_column, [0]), zero)


@fused()
def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """A matrix with all the elements of `v` on diagonal `k`."""
    return diag(jnp.ravel(as_array("diagflat", v)), k)


def _triangle(name: str, m: ArrayLike, k: int) -> Array:
    m = as_array(name, m)
    if m.ndim < 2:
        raise ValueError(f"{name} needs at least two dimensions, got shape {m.shape}.")
    shape = (1,) * (m.ndim - 2) + m.shape[-2:]
    rows, columns = (ops.broadcasted_iota(dtypes.int32, shape, axis) for axis in (m.ndim - 2, m.ndim - 1))
    inside = (ops.le if name == "tril" else ops.ge)(columns, rows if isinstance(k, int) and not k else rows + k)
    return ops.where(inside, m, ops.scalar_like(m, 0))


@fused()
def tril(m: ArrayLike, k: int = 0) -> Array:
    """Zeroes what is above diagonal `k` of the last two axes."""
    return _triangle("tril", m, k)


@fused()
def triu(m: ArrayLike, k: int = 0) -> Array:
    """Zeroes what is below diagonal `k` of the last two axes."""
    return _triangle("triu", m, k)


__all__ = ["diag", "diagflat", "diagonal", "trace", "tril", "triu"]
