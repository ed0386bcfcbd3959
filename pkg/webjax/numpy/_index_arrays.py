"""Functions that make arrays of indices, or convert between flat and multi-axis ones."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.numpy._masks import static_size
from webjax.numpy._util import as_array, as_arrays, promote_dtypes
from webjax.transforms.fused import fused

__all__ = [
    "diag_indices",
    "diag_indices_from",
    "indices",
    "ix_",
    "mask_indices",
    "ravel_multi_index",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]


@fused()
def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Puts each vector on its own axis, so that indexing with the result selects every combination."""
    arrays = as_arrays("ix_", *args)
    for x in arrays:
        if x.ndim != 1:
            raise ValueError(f"ix_ takes vectors, got {x.aval}.")
        if x.aval.kind == "b":
            raise NotImplementedError("ix_ does not take masks. Convert one with jnp.flatnonzero.")
    arrays = [x if x.size else ops.cast(x, dtypes.default_int()) for x in arrays]
    return tuple(ops.expand_dims(x, ops.other_axes(len(arrays), [axis])) for axis, x in enumerate(arrays))


def indices(dimensions: Sequence[int], dtype: DTypeLike | None = None, sparse: bool = False) -> Any:
    """Each position's index on each axis: stacked, or if `sparse` as a tuple of arrays that broadcast."""
    shape = tuple(static_size("indices", size) for size in dimensions)
    dtype = dtypes.default_int() if dtype is None else dtypes.user_dtype(dtype, "indices")
    grids = tuple(
        ops.broadcasted_iota(dtype, [size if d == axis or not sparse else 1 for d, size in enumerate(shape)], axis)
        for axis in range(len(shape))
    )
    return grids if sparse else jnp.stack(grids) if grids else jnp.zeros(0, dtype)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The indices of the main diagonal of an array with `ndim` axes of size `n`."""
    return (ops.iota(dtypes.default_int(), static_size("diag_indices", n)),) * static_size("diag_indices", ndim)


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """The indices of the main diagonal of `arr`."""
    arr = as_array("diag_indices_from", arr)
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"diag_indices_from needs two or more axes of one size, got {arr.aval}.")
    return diag_indices(len(arr), arr.ndim)


def _triangle(function: Callable[..., Any], n: int, k: int, m: int | None) -> tuple[Array, Array]:
    name = function.__name__
    k = concrete_or_error(operator.index, k, f"{name}: k must be static.")
    rows, columns = function(static_size(name, n), k, static_size(name, n if m is None else m))
    return ops.cast(rows, dtypes.default_int()), ops.cast(columns, dtypes.default_int())


def _triangle_of(function: Callable[..., Any], arr: ArrayLike, k: int) -> tuple[Array, Array]:
    shape = jnp.shape(arr)
    if len(shape) != 2:
        raise ValueError(f"{function.__name__}_from needs a matrix, got shape {shape}.")
    return _triangle(function, shape[0], k, shape[1])


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices on and below diagonal `k` of an `n` by `m` matrix."""
    return _triangle(np.tril_indices, n, k, m)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices on and above diagonal `k` of an `n` by `m` matrix."""
    return _triangle(np.triu_indices, n, k, m)


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """The indices on and below diagonal `k` of `arr`."""
    return _triangle_of(np.tril_indices, arr, k)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """The indices on and above diagonal `k` of `arr`."""
    return _triangle_of(np.triu_indices, arr, k)


def mask_indices(n: int, mask_func: Callable[..., Array], k: int = 0, *, size: int | None = None) -> tuple[Array, ...]:
    """The indices that `mask_func(matrix, k)` keeps of an `n` by `n` matrix."""
    return jnp.nonzero(mask_func(jnp.ones((n, n)), k), size=size)


@fused("arrays")
def _ravel(arrays: list[Array], dims: tuple[int, ...], mode: str, dtype: DType) -> Array:
    result = jnp.zeros((), dtype)
    for index, size in zip(arrays, dims, strict=True):
        index = ops.cast(index, dtypes.int32) if index.itemsize < 4 else index
        index = jnp.clip(index, 0, size - 1) if mode == "clip" else index % size if mode == "wrap" else index
        result = result * size + ops.cast(index, dtype)
    return result


def ravel_multi_index(
    multi_index: Sequence[ArrayLike],
    dims: Sequence[int],
    mode: str = "raise",
    order: str = "C",
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The flat index of each position in an array of shape `dims`."""
    name = "ravel_multi_index"
    arrays, dims = promote_dtypes(name, *multi_index), canonical_shape(dims, name)
    if len(arrays) != len(dims) or arrays[0].aval.kind not in "iu":
        raise ValueError(f"{name} needs {len(dims)} integer arrays, got {len(arrays)} of dtype {arrays[0].dtype}.")
    if mode not in ("raise", "clip", "wrap", "ignore") or order not in ("C", "F"):
        raise ValueError(
            f"{name}: mode is 'raise', 'clip', 'wrap' or 'ignore', and order 'C' or 'F'; got {mode!r}, {order!r}."
        )
    dtype = arrays[0].dtype if dtype is None else dtypes.user_dtype(dtype, name)
    if math.prod(dims) - 1 > dtypes.iinfo(dtype).max:
        raise ValueError(f"{name}: the flat indices of shape {dims} do not fit {dtype}. Pass a wider dtype.")
    if mode == "raise":
        for index, size in zip(arrays, dims, strict=True):
            values = concrete_or_error(
                np.asarray, index, f"{name} checks the values; under jit use mode='clip' or 'wrap'."
            )
            if values.size and not 0 <= int(values.min()) <= int(values.max()) < size:
                raise ValueError(f"{name}: a coordinate is invalid for shape {dims}.")
    step = 1 if order == "C" else -1
    return _ravel(arrays[::step], dims[::step], mode, dtype)


@fused()
def unravel_index(indices: ArrayLike, shape: Any) -> tuple[Array, ...]:
    """The position of each flat index in an array of `shape`. Indices out of bounds give the first or last."""
    rest = as_array("unravel_index", indices)
    sizes = list(shape) if isinstance(shape, (tuple, list)) or jnp.ndim(shape) else [shape]
    if any(map(jnp.ndim, sizes)):
        raise ValueError(f"unravel_index: shape is an integer or a sequence of them, got {shape}.")
    found = []
    for size in reversed(sizes):
        rest, index = jnp.divmod(rest, size)
        found.append(index)
    # A negative index leaves -1, and is in bounds.
    beyond, before = rest > 0, (rest < -1 if rest.aval.kind == "i" else False)
    return tuple(
        jnp.where(beyond, size - 1, jnp.where(before, 0, i)) for size, i in zip(sizes, found[::-1], strict=True)
    )
