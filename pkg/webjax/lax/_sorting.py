"""Sorting pairs, and finding the largest few elements."""

import math
import operator

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import canonical_axis
from webjax.transforms.fused import fused

__all__ = ["approx_max_k", "approx_min_k", "sort_key_val", "top_k"]

_SORT_WHOLE = 2048
"""Rows up to this long are simply sorted."""


def sort_key_val(
    keys: ArrayLike, values: ArrayLike, dimension: int = -1, is_stable: bool = True
) -> tuple[Array, Array]:
    """Sorts `keys`, and moves `values` with them."""
    return ops.sort((keys, values), dimension)


def _ranks(x: Array) -> Array:
    """Integers in the total order of `x`, where -NaN < -Inf, -0.0 < 0.0 and Inf < NaN."""
    if x.aval.kind != "f":
        return ops.cast(x, dtypes.int32) if x.itemsize < 4 else x
    bits = ops.bitcast_convert_type(x, dtypes.signed_of(x.dtype))
    return ops.where(ops.lt(bits, 0), ops.bitwise_xor(bits, (1 << (8 * x.itemsize - 1)) - 1), bits)


def _lowest(ranks: Array, k: int) -> Array:
    """Where the `k` lowest are along the last axis, in order, the earlier first among equals."""
    *batch, size = ranks.shape
    last = len(batch)
    if k == 1:
        return ops.expand_dims(ops.argmin(ranks, last, dtypes.int32), [last])
    if size <= _SORT_WHOLE or not 0 < 16 * k <= size:
        order = ops.sort((ranks, ops.broadcasted_iota(dtypes.int32, ranks.shape, last)))[1]
        return ops.slice_in_dim(order, 0, k, axis=last)
    # The k lowest lie in the k blocks with the lowest minima, so about 2 * sqrt(k * size) elements need sorting.
    width = math.isqrt(size // k)
    count = -(-size // width)
    padding = [(0, 0, 0)] * last + [(0, count * width - size, 0)]
    padded = ops.pad(ranks, int(dtypes.extreme(ranks.dtype, highest=True)), padding)
    blocks = ops.sort(_lowest(ops.reduce_min(ops.reshape(padded, (*batch, count, width)), [last + 1]), k))
    offsets = ops.broadcasted_iota(dtypes.int32, (*batch, k, width), last + 1)
    places = ops.reshape(ops.add(ops.expand_dims(ops.mul(blocks, width), [last + 1]), offsets), (*batch, k * width))
    return ops.take_along(places, _lowest(ops.take_along(padded, places, last), k), last)


@fused("operand")
def _extremes(name: str, operand: ArrayLike, k: int, axis: int, largest: bool) -> list[Array]:
    aval, k = get_aval(operand), operator.index(k)
    axis = canonical_axis(axis, aval.ndim, name)
    if aval.kind not in "biuf":
        raise ValueError(f"{name}: {aval} has no order. Pass a real array, such as its absolute values.")
    if not 0 <= k <= aval.shape[axis]:
        raise ValueError(f"{name}: k must be between 0 and the size of axis {axis} of {aval}, got {k}.")
    ranks = _ranks(ops.move_axis(operand, axis, -1))
    places = ops.move_axis(_lowest(ops.bitwise_not(ranks) if largest else ranks, k), -1, axis)
    return [ops.take_along(operand, places, axis, unique_indices=True), places]


def top_k(operand: ArrayLike, k: int, *, axis: int = -1) -> list[Array]:
    """The `k` largest elements along `axis` in falling order, and their indices. Among equals the first wins."""
    return _extremes("top_k", operand, k, axis, True)


def _approx_k(name: str, operand: ArrayLike, k: int, axis: int, aggregate: bool, largest: bool) -> list[Array]:
    aval = get_aval(operand)
    if aval.kind != "f" or k < 1:
        raise ValueError(f"{name} takes a floating-point array and a positive k, got {aval} and {k}.")
    size = aval.shape[canonical_axis(axis, aval.ndim, name)]
    return _extremes(name, operand, k if aggregate else max(k, size), axis, largest)


def approx_max_k(
    operand: ArrayLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
) -> list[Array]:
    """The `k` largest elements and their indices. The answer is exact, so it meets any recall target."""
    return _approx_k("approx_max_k", operand, k, reduction_dimension, aggregate_to_topk, True)


def approx_min_k(
    operand: ArrayLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
) -> list[Array]:
    """The `k` smallest elements and their indices. The answer is exact, so it meets any recall target."""
    return _approx_k("approx_min_k", operand, k, reduction_dimension, aggregate_to_topk, False)
