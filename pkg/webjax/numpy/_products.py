"""Products of vectors, matrices and tensors."""

import operator
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes
from webjax.core.dtypes import DTypeLike
from webjax.core.sharding import check_sharding
from webjax.numpy._shapes import listed, moveaxis, ravel
from webjax.numpy._util import as_arrays, promote_dtypes, refuse
from webjax.transforms.fused import fused

AxisPair = tuple[Sequence[int], Sequence[int]]


def _contract(a: Array, b: Array, summed: AxisPair, batch: AxisPair, precision: Any, preferred: DTypeLike) -> Array:
    """`dot_general` with numpy's promotion."""
    a, b = promote_dtypes("dot", a, b)
    result = ops.dot_general(a, b, (summed, batch), precision, preferred)
    return ops.cast(result, result.dtype, a.weak_type and preferred is None)


@fused()
def dot(
    a: ArrayLike,
    b: ArrayLike,
    *,
    precision: Any = None,
    preferred_element_type: DTypeLike = None,
    out_sharding: Any = None,
) -> Array:
    """Sums over the last axis of `a` and the last but one of `b`, or its only one. Scalars multiply."""
    check_sharding("dot", out_sharding)
    a, b = as_arrays("dot", a, b)
    summed = ([a.ndim - 1], [max(b.ndim - 2, 0)]) if a.ndim and b.ndim else ([], [])
    return _contract(a, b, summed, ([], []), precision, preferred_element_type)


@fused()
def matmul(
    a: ArrayLike,
    b: ArrayLike,
    *,
    precision: Any = None,
    preferred_element_type: DTypeLike = None,
    out_sharding: Any = None,
) -> Array:
    """`a @ b`: the matrix product over the last two axes. The others broadcast."""
    check_sharding("matmul", out_sharding)
    a, b = as_arrays("matmul", a, b)
    if not a.ndim or not b.ndim:
        raise ValueError(f"matmul needs at least one dimension on each side, got {a.shape} and {b.shape}. Use `*`.")
    if b.ndim <= 2 or a.ndim == 1:
        return dot(a, b, precision=precision, preferred_element_type=preferred_element_type)
    rank = max(a.ndim, b.ndim) - 2
    left, right = ((1,) * (rank + 2 - x.ndim) + x.shape[:-2] for x in (a, b))
    if any(m != n and 1 not in (m, n) for m, n in zip(left, right, strict=True)):
        raise ValueError(f"matmul: the leading axes of {a.shape} and {b.shape} do not broadcast.")
    # An axis that only one side really has is one of that side's free axes, so nothing is copied to broadcast it.
    shared = [d for d in range(rank) if left[d] == right[d]]
    only_a = [d for d in range(rank) if left[d] != right[d] == 1]
    only_b = ops.other_axes(rank, shared, only_a)
    kept_a, kept_b = sorted(shared + only_a), sorted(shared + only_b)
    a = ops.reshape(a, [*[left[d] for d in kept_a], *a.shape[-2:]])
    b = ops.reshape(b, [*[right[d] for d in kept_b], *b.shape[-2:]])
    batch = [kept_a.index(d) for d in shared], [kept_b.index(d) for d in shared]
    result = _contract(a, b, ([a.ndim - 1], [b.ndim - 2]), batch, precision, preferred_element_type)
    return ops.transpose(result, ops.inverse_permutation([*shared, *only_a, rank, *only_b, rank + 1]))


@fused()
def tensordot(
    a: ArrayLike,
    b: ArrayLike,
    axes: Any = 2,
    *,
    precision: Any = None,
    preferred_element_type: DTypeLike = None,
    out_sharding: Any = None,
) -> Array:
    """Sums over the last `axes` axes of `a` and the first of `b`, or over a pair of lists of axes."""
    check_sharding("tensordot", out_sharding)
    a, b = as_arrays("tensordot", a, b)
    if not isinstance(axes, (tuple, list)):
        count = operator.index(axes)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise TypeError(f"tensordot: cannot sum over {count} axes of shapes {a.shape} and {b.shape}.")
        axes = range(a.ndim - count, a.ndim), range(count)
    if len(axes) != 2 or len(listed(axes[0])) != len(listed(axes[1])):
        raise TypeError(f"tensordot: axes must be a count, or two equally long lists of axes. Got {axes}.")
    summed = canonical_axes(axes[0], a.ndim, "tensordot"), canonical_axes(axes[1], b.ndim, "tensordot")
    return _contract(a, b, summed, ([], []), precision, preferred_element_type)


@fused()
def inner(a: ArrayLike, b: ArrayLike, *, precision: Any = None, preferred_element_type: DTypeLike = None) -> Array:
    """Sums over the last axes of both. Scalars multiply."""
    a, b = as_arrays("inner", a, b)
    axes = (-1, -1) if a.ndim and b.ndim else 0
    return tensordot(a, b, axes, precision=precision, preferred_element_type=preferred_element_type)


@fused()
def vdot(a: ArrayLike, b: ArrayLike, *, precision: Any = None, preferred_element_type: DTypeLike = None) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    a, b = as_arrays("vdot", a, b)
    return dot(jnp.conj(ravel(a)), ravel(b), precision=precision, preferred_element_type=preferred_element_type)


@fused()
def vecdot(
    x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1, precision: Any = None, preferred_element_type: DTypeLike = None
) -> Array:
    """The dot products along `axis`, with `x1` conjugated. The other axes broadcast."""
    x1, x2 = (moveaxis(x, axis, -1) for x in as_arrays("vecdot", x1, x2))
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(f"vecdot: the vectors have different sizes, {x1.shape[-1]} and {x2.shape[-1]}.")
    row, column = ops.expand_dims(jnp.conj(x1), [-2]), ops.expand_dims(x2, [-1])
    product = matmul(row, column, precision=precision, preferred_element_type=preferred_element_type)
    return ops.squeeze(product, [-2, -1])


def _check_matrix_and_vector(name: str, matrix: Array, vector: Array, axis: int) -> None:
    if matrix.ndim < 2 or not vector.ndim or matrix.shape[axis] != vector.shape[-1]:
        raise ValueError(f"{name}: matrices of shape {matrix.shape} do not fit vectors of shape {vector.shape}.")


@fused()
def matvec(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Matrices times vectors. The leading axes broadcast."""
    x1, x2 = as_arrays("matvec", x1, x2)
    _check_matrix_and_vector("matvec", x1, x2, -1)
    return ops.squeeze(matmul(x1, ops.expand_dims(x2, [-1])), [-1])


@fused()
def vecmat(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Conjugated vectors times matrices. The leading axes broadcast."""
    x1, x2 = as_arrays("vecmat", x1, x2)
    _check_matrix_and_vector("vecmat", x2, x1, -2)
    return ops.squeeze(matmul(ops.expand_dims(jnp.conj(x1), [-2]), x2), [-2])


@fused()
def outer(a: ArrayLike, b: ArrayLike, out: None = None) -> Array:
    """The matrix of the products of each element of `a` with each of `b`."""
    refuse("outer", out=out)
    a, b = as_arrays("outer", a, b)
    return ops.reshape(a, (a.size, 1)) * ops.reshape(b, (1, b.size))


@fused()
def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: a block of `b` times each element of `a`."""
    a, b = as_arrays("kron", a, b)
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    blocks = ops.reshape(a, [n for size in left for n in (size, 1)])
    within = ops.reshape(b, [n for size in right for n in (1, size)])
    return ops.reshape(blocks * within, [m * n for m, n in zip(left, right, strict=True)])


@fused()
def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross product. A vector of two has a third component of 0, and two such give only that component."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promote_dtypes("cross", a, b)
    a, b = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError(f"cross: vectors must have 2 or 3 components, got {a.shape[-1]} and {b.shape[-1]}.")
    u, v = ([*jnp.unstack(x, axis=-1), ops.scalar_like(x, 0)] for x in (a, b))
    if a.shape[-1] == b.shape[-1] == 2:
        return u[0] * v[1] - u[1] * v[0]
    return jnp.stack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], axisc)


__all__ = ["cross", "dot", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "vdot", "vecdot", "vecmat"]
