"""Scaled dot-product attention (Vaswani et al., 2017), as two contractions around a softmax."""

import functools
import math
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.nn._normalization import logsumexp, softmax
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["dot_product_attention"]

_NAME = "nn.dot_product_attention"


def _with_four_axes(label: str, x: ArrayLike) -> Array:
    x = as_array(_NAME, x)
    if x.ndim > 4:
        raise ValueError(f"{_NAME}: {label} has at most 4 axes, got {x.aval}.")
    return ops.reshape(x, (1,) * (4 - x.ndim) + x.shape)


def _check_operands(query: Array, key: Array, value: Array) -> None:
    got = f"Got query {query.aval}, key {key.aval} and value {value.aval}, as (batch, length, heads, features)."
    if value.shape != key.shape or (query.shape[0], query.shape[3]) != (key.shape[0], key.shape[3]):
        raise ValueError(f"{_NAME}: key and value need one shape, and the query their batch and features. {got}")
    if not query.dtype == key.dtype == value.dtype:
        raise ValueError(f"{_NAME}: query, key and value need one dtype. {got}")
    if query.shape[2] % key.shape[2]:
        raise ValueError(f"{_NAME}: the query's heads must be a multiple of the key's. {got}")


def _within(label: str, positions: Array, lengths: ArrayLike, batch: int) -> Array:
    lengths = as_array(_NAME, lengths)
    if lengths.shape != (batch,):
        raise ValueError(f"{_NAME}: {label} must have shape ({batch},), got {lengths.aval}.")
    if lengths.dtype is not dtypes.int32:
        raise ValueError(f"{_NAME}: {label} must be int32, got {lengths.aval}.")
    return ops.lt(positions, ops.reshape(lengths, (batch, 1, 1, 1)))


@fused("query", "key", "value", "bias", "mask", "scale", "query_seq_lengths", "key_value_seq_lengths")
def dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    bias: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    *,
    scale: float | None = None,
    is_causal: bool = False,
    query_seq_lengths: ArrayLike | None = None,
    key_value_seq_lengths: ArrayLike | None = None,
    local_window_size: int | tuple[int, int] | None = None,
    implementation: str | None = None,
    return_residual: bool = False,
) -> Any:
    """softmax(scale * query . key + bias) . value, for arrays of shape ([batch,] length, heads, features).

    `bias` and `mask` broadcast to (batch, heads, queries, keys). With fewer key heads than query heads, neighbouring
    query heads share one. `local_window_size` is how far a query sees (back, ahead). `return_residual` adds the
    log-sum-exp of each query's scores.
    """
    if implementation not in (None, "xla"):
        error = NotImplementedError if implementation == "cudnn" else ValueError
        raise error(f"{_NAME}: implementation {implementation!r} is not available. Leave it as None.")
    shape = as_array(_NAME, query).shape
    query, key, value = map(_with_four_axes, ("query", "key", "value"), (query, key, value))
    _check_operands(query, key, value)
    (batch, queries, heads, features), (_, keys, shared, _) = query.shape, key.shape
    grouped = (batch, shared, heads // shared, queries, keys)

    wide = dtypes.promote_types(query.dtype, dtypes.float32)
    by_group = ops.reshape(query, (batch, queries, shared, heads // shared, features))
    by_group = ops.transpose(by_group, (0, 2, 3, 1, 4))
    scores = ops.dot_general(by_group, key, (((4,), (3,)), ((0, 1), (0, 2))), preferred_element_type=wide)
    scores = ops.reshape(scores, (batch, heads, queries, keys))
    scores = scores * ops.cast(1 / math.sqrt(features) if scale is None else scale, wide)
    if bias is not None:
        scores = scores + ops.cast(_with_four_axes("bias", bias), wide)

    row = ops.broadcasted_iota(dtypes.int32, (1, 1, queries, 1), 2)
    column = ops.broadcasted_iota(dtypes.int32, (1, 1, 1, keys), 3)
    visible = []
    if mask is not None:
        visible.append(_with_four_axes("mask", mask))
        if visible[0].dtype is not dtypes.bool_:
            raise ValueError(f"{_NAME}: mask must be boolean, got {visible[0].aval}. Pass added scores as `bias`.")
    if is_causal:
        visible.append(column <= row)
    if local_window_size is not None:
        back, ahead = (local_window_size,) * 2 if isinstance(local_window_size, int) else local_window_size
        visible += [column >= row - back, column <= row + ahead]
    if key_value_seq_lengths is not None:
        visible.append(_within("key_value_seq_lengths", column, key_value_seq_lengths, batch))
    if query_seq_lengths is not None:
        real_rows = _within("query_seq_lengths", row, query_seq_lengths, batch)
        visible.append(real_rows)
    if visible:
        # A finite floor gives a query that sees nothing equal weights, where -inf would give NaN.
        scores = ops.where(functools.reduce(ops.bitwise_and, visible), scores, -0.7 * float(dtypes.finfo(wide).max))

    weights = ops.reshape(ops.cast(softmax(scores), value.dtype), grouped)
    result = ops.dot_general(weights, value, (((4,), (1,)), ((0, 1), (0, 2))))
    result = ops.reshape(result, (batch, heads, queries, features))
    if query_seq_lengths is not None:
        result = ops.where(real_rows, result, 0)
    result = ops.reshape(ops.transpose(result, (0, 2, 1, 3)), shape)
    if not return_residual:
        return result
    residual = ops.stop_gradient_p.bind(ops.cast(logsumexp(scores, -1), result.dtype))
    return result, ops.reshape(jnp.swapaxes(residual, 1, 2), shape[:-1])
