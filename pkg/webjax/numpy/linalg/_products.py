"""Products, and the array API's stricter spellings of numpy's functions."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax.core.array import Array, ArrayLike
from webjax.core.dtypes import DTypeLike
from webjax.core.sharding import check_sharding
from webjax.lax.linalg._common import check_matrix, identity_like
from webjax.numpy._util import as_array, as_arrays
from webjax.transforms.fused import fused

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
]


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross product of vectors with three entries along `axis`."""
    x1, x2 = as_arrays("linalg.cross", x1, x2)
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(f"linalg.cross needs 3 entries along axis {axis}, got shapes {x1.shape} and {x2.shape}.")
    return jnp.cross(x1, x2, axis=axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The outer product of two vectors."""
    x1, x2 = as_arrays("linalg.outer", x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"linalg.outer takes two vectors, got shapes {x1.shape} and {x2.shape}. jnp.outer flattens.")
    return jnp.outer(x1, x2)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A diagonal of the matrices in the last two axes."""
    return jnp.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """The sum of a diagonal of the matrices in the last two axes."""
    return jnp.trace(x, offset, -2, -1, dtype)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swaps the last two axes."""
    return jnp.matrix_transpose(x)


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, *, precision: Any = None, preferred_element_type: DTypeLike = None
) -> Array:
    """The matrix product."""
    return jnp.matmul(x1, x2, precision=precision, preferred_element_type=preferred_element_type)


def vecdot(
    x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1, precision: Any = None, preferred_element_type: DTypeLike = None
) -> Array:
    """The inner product along `axis`, which conjugates `x1`."""
    return jnp.vecdot(x1, x2, axis=axis, precision=precision, preferred_element_type=preferred_element_type)


def tensordot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    *,
    axes: Any = 2,
    precision: Any = None,
    preferred_element_type: DTypeLike = None,
    out_sharding: Any = None,
) -> Array:
    """Sums products over `axes`."""
    check_sharding("linalg.tensordot", out_sharding)
    return jnp.tensordot(x1, x2, axes, precision=precision, preferred_element_type=preferred_element_type)


@fused("a")
def matrix_power(a: ArrayLike, n: int) -> Array:
    """The `n`th power of square matrices, by repeated squaring. A negative `n` inverts first."""
    a = as_array("linalg.matrix_power", a)
    check_matrix("linalg.matrix_power", a, square=True, error=TypeError)
    try:
        n = operator.index(n)
    except TypeError:
        raise TypeError(f"linalg.matrix_power: the exponent must be a concrete integer, got {n}.") from None
    if n == 0:
        return identity_like(a)
    result = base = jnp.linalg.inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """For each run of a chain whose matrix i is `sizes[i]` by `sizes[i + 1]`, where its last product should be."""
    count = len(sizes) - 1
    costs, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for i, j in zip(range(count), range(length, count + 1), strict=False):
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + sizes[i] * sizes[k] * sizes[j], k) for k in range(i + 1, j)
            )
    return splits


@fused()
def multi_dot(arrays: Sequence[ArrayLike], *, precision: Any = None) -> Array:
    """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
    chain = as_arrays("linalg.multi_dot", *arrays)
    shapes = [x.shape for x in chain]
    if len(chain) < 2 or any(x.ndim != 2 for x in chain[1:-1]) or {chain[0].ndim, chain[-1].ndim} - {1, 2}:
        raise ValueError(f"linalg.multi_dot takes two or more matrices, or vectors at the ends. Got shapes {shapes}.")
    if any(left[-1] != right[0] for left, right in itertools.pairwise(shapes)):
        raise ValueError(f"linalg.multi_dot: each array's last size must be the next one's first, got {shapes}.")
    first, last = (1, *shapes[0])[-2], (*shapes[-1], 1)[1]
    splits = _cheapest_splits([first, *[shape[0] for shape in shapes[1:]], last])

    def product(i: int, j: int) -> Array:
        if j == i + 1:
            return chain[i]
        return jnp.matmul(product(i, splits[i, j]), product(splits[i, j], j), precision=precision)

    return product(0, len(chain))
