"""What the factorisations share. A matrix is the last two axes of an array, and the axes before them are a batch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive, Rule
from webjax.numpy._util import promote_dtypes

BLOCK = 32
"""The width of a panel. Blocked loops update the rest of the matrix once a panel, with a matrix product."""


def is_blocked(steps: int) -> bool:
    return steps > 2 * BLOCK


def padding_for(steps: int) -> int:
    """What brings `steps` to a whole number of panels."""
    return -steps % BLOCK


def inexact(name: str, *args: Any) -> list[Array]:
    return promote_dtypes(name, *args, to=dtypes.to_inexact)


def check_matrix(name: str, a: Any, *, square: bool = False, error: type[Exception] = ValueError) -> None:
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        wanted = "square matrices, of shape (..., n, n)" if square else "matrices, of shape (..., m, n)"
        raise error(f"{name} takes {wanted}, got shape {a.shape}.")


def check_operand(name: str, a: ShapedArray, *, square: bool = False) -> None:
    """The checks of a primitive's shape rule."""
    check_matrix(name, a, error=TypeError)
    check_matrix(name, a, square=square)
    ops.check_kind(name, a, "fc")
    if a.dtype.itemsize < 4:
        raise NotImplementedError(f"{name}: dtype {a.dtype} is too coarse to factorise. Convert it to float32.")


def vector_type(a: ShapedArray, size: int, dtype: Any = None) -> ShapedArray:
    """The type of one vector for each matrix of `a`."""
    return ShapedArray((*a.shape[:-2], size), a.dtype if dtype is None else dtype)


def matrix_type(a: ShapedArray, height: int, width: int) -> ShapedArray:
    return a.update(shape=(*a.shape[:-2], height, width))


def factorisation(name: str, abstract_eval: Rule, lowering: Rule) -> Primitive:
    """A primitive from matrices to several results.

    `lowering` sees exactly one batch axis and no empty matrix. It may leave axes of size 1 in its results.
    """
    primitive = Primitive(name, abstract_eval, multiple_results=True)

    @primitive.def_batching
    def batching(args: Any, axes: Any, **params: Any) -> tuple[Any, Any]:
        results = primitive.bind(*ops.batch_all_at_front(args, axes), **params)
        return results, [0] * len(results)

    @primitive.def_lowering
    def on_one_batch_axis(a: Array, **params: Any) -> list[Array]:
        avals = abstract_eval(a.aval, **params)
        if not a.size:
            return [_trivial_factor(aval, a.ndim) for aval in avals]
        results = lowering(stacked(a), **params)
        return [ops.reshape(x, aval.shape) for x, aval in zip(results, avals, strict=True)]

    return primitive


def _trivial_factor(aval: ShapedArray, matrix_rank: int) -> Array:
    """An empty matrix's factors are identities: as matrices, as permutations, or as reflectors."""
    if aval.kind == "i":
        return ops.broadcasted_iota(aval.dtype, aval.shape, aval.ndim - 1)
    zeros = ops.filled(aval, 0)
    return identity_like(zeros) if aval.ndim == matrix_rank else zeros


def stacked(a: Array) -> Array:
    """`a` with one batch axis and a strong type, as loops carry it."""
    return ops.reshape(ops.cast(a, a.dtype), (math.prod(a.shape[:-2]), *a.shape[-2:]))


def repeat(count: int, step: Callable[[Any, Any], Any], state: Any) -> Any:
    """A device loop with an int32 counter."""
    if count <= 1:
        return step(np.int32(0), state) if count == 1 else state
    # Under x64 the loop would count in int64.
    return lax.fori_loop(0, count, lambda k, value: step(ops.cast(k, np.dtype(np.int32)), value), state)


def row_numbers(a: Array) -> Array:
    return ops.broadcasted_iota(dtypes.int32, (*[1] * (a.ndim - 2), a.shape[-2], 1), a.ndim - 2)


def column_numbers(a: Array) -> Array:
    return ops.broadcasted_iota(dtypes.int32, (*[1] * (a.ndim - 1), a.shape[-1]), a.ndim - 1)


def on_diagonal(a: Array) -> Array:
    return ops.eq(row_numbers(a), column_numbers(a))


def identity_like(a: Array) -> Array:
    return ops.expand_to(ops.cast(on_diagonal(a), a.dtype), a.shape)


def identity(a: Array, height: int, width: int) -> Array:
    """Identity matrices with the batch and the dtype of `a`."""
    return identity_like(ops.filled(matrix_type(a.aval, height, width), 0))


def lower_part(a: Array, *, strict: bool = False) -> Array:
    return ops.where((ops.gt if strict else ops.ge)(row_numbers(a), column_numbers(a)), a, 0)


def upper_part(a: Array, *, strict: bool = False) -> Array:
    return ops.where((ops.lt if strict else ops.le)(row_numbers(a), column_numbers(a)), a, 0)


def unit_lower_part(a: Array) -> Array:
    return ops.where(on_diagonal(a), 1, lower_part(a))


def diagonal_of(a: Array) -> Array:
    *batch, m, n = a.shape
    flat = ops.reshape(a, (*batch, m * n))
    return ops.slice_in_dim(flat, 0, min(m * n, min(m, n) * (n + 1)), n + 1, axis=len(batch))


def conj(a: Array) -> Array:
    return ops.conj(a) if a.aval.kind == "c" else a


def real(a: Array) -> Array:
    return ops.real(a) if a.aval.kind == "c" else a


def transposed(a: Array) -> Array:
    return ops.move_axis(a, -1, -2)


def adjoint(a: Array) -> Array:
    return conj(transposed(a))


def hermitian_part(a: Array) -> Array:
    return a * 0.5 + adjoint(a) * 0.5


def from_lower(a: Array) -> Array:
    """The Hermitian matrices that have the lower triangles of `a`."""
    mirrored = ops.where(ops.ge(row_numbers(a), column_numbers(a)), a, adjoint(a))
    return ops.where(on_diagonal(a), ops.cast(real(a), a.dtype), mirrored) if a.aval.kind == "c" else mirrored


def flipped(a: Array) -> Array:
    """Reverses rows and columns, which turns an upper triangle into a lower one."""
    return ops.rev(a, (a.ndim - 2, a.ndim - 1))


def squared_size(a: Array) -> Array:
    return ops.real(a) ** 2 + ops.imag(a) ** 2 if a.aval.kind == "c" else a * a


def pivot_size(a: Array) -> Array:
    """The magnitude by which LAPACK chooses pivots. It needs no square root."""
    return ops.abs(ops.real(a)) + ops.abs(ops.imag(a)) if a.aval.kind == "c" else ops.abs(a)


def nonzero(a: Array) -> Array:
    """`a` with ones for its zeros, as a divisor."""
    return ops.where(ops.eq(a, 0), 1, a)


def reciprocal_or_zero(a: Array) -> Array:
    return ops.where(ops.eq(a, 0), 0, 1 / nonzero(a))


def _starts(a: Array, row: Any, column: Any) -> list[Any]:
    return [np.int32(start) if isinstance(start, int) else start for start in (*[0] * (a.ndim - 2), row, column)]


def rows_at(a: Array, start: Any, count: int = 1) -> Array:
    return ops.dynamic_slice_p.bind(a, *_starts(a, start, 0), slice_sizes=(*a.shape[:-2], count, a.shape[-1]))


def columns_at(a: Array, start: Any, count: int = 1) -> Array:
    return ops.dynamic_slice_p.bind(a, *_starts(a, 0, start), slice_sizes=(*a.shape[:-1], count))


def with_block(a: Array, block: Array, row: Any, column: Any) -> Array:
    return ops.dynamic_update_slice_p.bind(a, block, *_starts(a, row, column))


def corner(a: Array, height: int, width: int) -> Array:
    return ops.slice(a, (0,) * a.ndim, (*a.shape[:-2], height, width))


def padded(a: Array, below: int, right: int) -> Array:
    if not below and not right:
        return a
    return ops.pad(a, ops.scalar_like(a, 0), [*[(0, 0, 0)] * (a.ndim - 2), (0, below, 0), (0, right, 0)])


def padded_to_panels(a: Array) -> Array:
    """`a` with zeros added until its shorter side is a whole number of panels."""
    m, n = a.shape[-2:]
    total = min(m, n) + padding_for(min(m, n))
    return padded(a, max(total - m, 0), max(total - n, 0))


def padded_with_identity(a: Array, extra: int) -> Array:
    grown = padded(a, extra, extra)
    return ops.where(row_numbers(grown) >= a.shape[-1], identity_like(grown), grown)


def take_rows(a: Array, positions: Array) -> Array:
    """The rows at `positions`, a column of indices for each matrix."""
    return ops.take_along(a, ops.expand_to(positions, (*a.shape[:-2], positions.shape[-2], a.shape[-1])), a.ndim - 2)


def take_columns(a: Array, positions: Array) -> Array:
    """The columns at `positions`, a row of indices for each matrix."""
    return ops.take_along(a, ops.expand_to(positions, (*a.shape[:-1], positions.shape[-1])), a.ndim - 1)


def exchange(numbers: Array, first: Any, second: Array) -> Array:
    """The permutation of `numbers` that swaps two of them."""
    return ops.where(ops.eq(numbers, first), second, ops.where(ops.eq(numbers, second), first, numbers))


def inverse_order(order: Array, axis: int) -> Array:
    return ops.sort((order, ops.broadcasted_iota(dtypes.int32, order.shape, axis % order.ndim)), axis)[1]


def position_of_largest(sizes: Array, axis: int) -> Array:
    axis %= sizes.ndim
    return ops.expand_dims(ops.argmax(sizes, axis, dtypes.int32), [axis])


def binary_scale(size: Array) -> tuple[Array, Array]:
    """A power of two near `size`, and its reciprocal. Both are normal numbers, so scaling by them is exact."""
    info, integer = np.finfo(size.dtype), dtypes.signed_of(size.dtype)
    twice_bias = 2 * (info.maxexp - 1)
    exponent = ops.clamp(
        1, ops.shift_right_logical(ops.bitcast_convert_type(size, integer), info.nmant), twice_bias - 1
    )
    up, down = (ops.shift_left(field, info.nmant) for field in (exponent, ops.sub(twice_bias, exponent)))
    return ops.bitcast_convert_type(up, size.dtype), ops.bitcast_convert_type(down, size.dtype)


def lengths(a: Array, axis: int | Sequence[int]) -> Array:
    """Euclidean norms along `axis`, which is kept. The squares neither overflow nor underflow."""
    up, down = binary_scale(jnp.max(pivot_size(a), axis, keepdims=True))
    return ops.sqrt(jnp.sum(squared_size(a * down), axis, keepdims=True)) * up


def normalised(a: Array) -> tuple[Array, Array, Array]:
    """`a` scaled to entries of about 1, the factor that undoes that, and which matrices are finite.

    The others become zero, so that iterations end at once.
    """
    finite = jnp.all(jnp.isfinite(a), (-2, -1), keepdims=True)
    a = ops.where(finite, a, 0)
    up, down = binary_scale(jnp.max(pivot_size(a), (-2, -1), keepdims=True))
    return a * down, up, finite


def or_nan(valid: Array, a: Array) -> Array:
    return ops.where(valid, a, complex(math.nan, math.nan) if a.aval.kind == "c" else math.nan)


def index_range(name: str, subset: Sequence[int] | None, size: int) -> slice:
    """A `subset_by_index` argument."""
    if subset is None:
        return slice(None)
    if len(subset) != 2 or not 0 <= subset[0] < subset[1] <= size:
        raise ValueError(f"{name}: subset_by_index is (start, stop) with 0 <= start < stop <= {size}, got {subset}.")
    return slice(*subset)


def no_derivative(primitive: Primitive, way_out: str) -> None:
    @primitive.def_jvp
    def refuse(*_: Any, **__: Any) -> Any:
        raise NotImplementedError(f"{primitive.name} has no derivative. {way_out}")
