"""Scaled dot-product attention (Vaswani et al., 2017)."""

import functools
import math
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.nn._attention_formula import Options, conditions, products, weighted_sum
from webjax.nn._attention_primitives import attention_p
from webjax.nn._normalization import logsumexp, softmax
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["dot_product_attention"]

_NAME = "nn.dot_product_attention"
_FEWEST_TOKENS, _FEWEST_SCORES = 32, 1 << 20
"""Smaller problems are two contractions around a softmax, which fuse with their neighbours."""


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


def _over_scores(label: str, x: ArrayLike, shape: tuple[int, ...]) -> Array:
    x = _with_four_axes(label, x)
    if any(size not in (1, wanted) for size, wanted in zip(x.shape, shape, strict=True)):
        raise TypeError(f"{_NAME}: {label} must broadcast to (batch, heads, queries, keys) = {shape}, got {x.aval}.")
    return x


def _lengths(label: str, lengths: ArrayLike, batch: int) -> Array:
    lengths = as_array(_NAME, lengths)
    if lengths.shape != (batch,):
        raise ValueError(f"{_NAME}: {label} must have shape ({batch},), got {lengths.aval}.")
    if lengths.dtype is not dtypes.int32:
        raise ValueError(f"{_NAME}: {label} must be int32, got {lengths.aval}.")
    return lengths


def _floor(dtype: dtypes.DType) -> float:
    """The score of a hidden key. Being finite, it gives a query that sees nothing equal weights rather than NaN."""
    return -0.7 * float(dtypes.finfo(dtype).max)


def _with_all_scores(
    query: Array, key: Array, value: Array, scale: Any, extras: dict[str, Array], options: Options, with_residual: bool
) -> tuple[Array, Array | None]:
    scores = products(query, key)
    scores = scores * ops.cast(scale, scores.dtype)
    if "bias" in extras:
        scores = scores + extras["bias"]
    visible = conditions(scores, options, extras)
    if visible:
        scores = ops.where(functools.reduce(ops.bitwise_and, visible), scores, _floor(scores.dtype))
    result = jnp.swapaxes(weighted_sum(ops.cast(softmax(scores), value.dtype), value), 1, 2)
    return result, jnp.swapaxes(logsumexp(scores, -1), 1, 2) if with_residual else None


def _without_storing_scores(
    query: Array, key: Array, value: Array, scale: Any, extras: dict[str, Array], options: Options, with_residual: bool
) -> tuple[Array, Array | None]:
    dtype, wide = query.dtype, dtypes.promote_types(query.dtype, dtypes.float32)
    query, key, value = (ops.convert_element_type(x, wide) for x in (query, key, value))
    if isinstance(scale, (int, float)) and abs(scale) < 1e38:
        options = options._replace(scale=float(scale))
    else:
        query = query * ops.cast(scale, wide)
    result, statistics = attention_p.bind(query, key, value, *extras.values(), options=options)
    peak, total = (jnp.swapaxes(statistics[..., i], 1, 2) for i in range(2))
    residual = peak + ops.log(total) if with_residual else None
    hides = options.back is not None or options.ahead is not None or extras.keys() - {"bias"}
    if hides and (extras or options.back is not None or (options.ahead or 0) < 0):
        # Some query may see nothing. All its scores are then the floor, so it weighs the values equally.
        mean = jnp.repeat(jnp.mean(value, 1, keepdims=True), query.shape[2] // key.shape[2], 2)
        result = ops.where(total[..., None] == 0, mean, result)
        residual = residual if residual is None else ops.where(total == 0, _floor(wide), residual)
    return ops.cast(result, dtype), residual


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
    (batch, queries, heads, features), keys = query.shape, key.shape[1]
    wide, extras = dtypes.promote_types(query.dtype, dtypes.float32), {}
    if bias is not None:
        extras["bias"] = ops.cast(_over_scores("bias", bias, (batch, heads, queries, keys)), wide)
    if mask is not None:
        extras["mask"] = _over_scores("mask", mask, (batch, heads, queries, keys))
        if extras["mask"].dtype is not dtypes.bool_:
            raise ValueError(f"{_NAME}: mask must be boolean, got {extras['mask'].aval}. Pass added scores as `bias`.")
    if key_value_seq_lengths is not None:
        extras["lengths"] = _lengths("key_value_seq_lengths", key_value_seq_lengths, batch)
    window: Any = local_window_size
    back, ahead = window if isinstance(window, (tuple, list)) else (window, window)
    if is_causal:
        ahead = 0 if ahead is None else min(ahead, 0)
    # A side of the window that hides nothing is no side.
    back = None if back is None or back >= queries else int(back)
    ahead = None if ahead is None or ahead >= keys else int(ahead)

    large = min(queries, keys) >= _FEWEST_TOKENS and batch * heads * queries * keys >= _FEWEST_SCORES
    attend = _without_storing_scores if large and features and query.aval.kind == "f" else _with_all_scores
    factor = 1 / math.sqrt(features) if scale is None else scale
    result, residual = attend(
        query, key, value, factor, extras, Options(1.0, back, ahead, tuple(extras)), return_residual
    )
    if query_seq_lengths is not None:
        lengths = ops.reshape(_lengths("query_seq_lengths", query_seq_lengths, batch), (batch, 1, 1))
        real = ops.lt(ops.broadcasted_iota(dtypes.int32, (1, queries, 1), 1), lengths)
        result = ops.where(real[..., None], result, 0)
        residual = residual if residual is None else ops.where(real, residual, _floor(wide))
    result = ops.reshape(result, shape)
    if residual is None:
        return result
    return result, ops.reshape(ops.stop_gradient_p.bind(ops.cast(residual, result.dtype)), shape[:-1])
