"""The mathematics of attention on [batch, tokens, heads, features], whole or a block of queries at a time."""

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array
from webjax.transforms.checkpoint import checkpoint
from webjax.transforms.control_flow import sequences

_BLOCK_SCORES = 1 << 22
"""How many scores are held at once, unless that leaves too few queries for an efficient product."""
_FEWEST_QUERIES = 16


class Options(NamedTuple):
    scale: float
    back: int | None
    """How many keys before its own position a query sees. None is all."""
    ahead: int | None
    extras: tuple[str, ...]
    """Names the last operands: a "bias" and a "mask" on [batch, heads, queries, keys], and the keys' "lengths"."""


def products(query: Array, key: Array) -> Array:
    """query . key as [batch, heads, queries, keys], in at least float32."""
    (batch, queries, heads, features), (_, keys, shared, _) = query.shape, key.shape
    by_group = ops.transpose(ops.reshape(query, (batch, queries, shared, heads // shared, features)), (0, 2, 3, 1, 4))
    wide = dtypes.promote_types(query.dtype, dtypes.float32)
    scores = ops.dot_general(by_group, key, (((4,), (3,)), ((0, 1), (0, 2))), preferred_element_type=wide)
    return ops.reshape(scores, (batch, heads, queries, keys))


def weighted_sum(weights: Array, value: Array) -> Array:
    """The values under weights on [batch, heads, queries, keys], as [batch, heads, queries, features]."""
    (batch, heads, queries, keys), (_, _, shared, features) = weights.shape, value.shape
    by_group = ops.reshape(weights, (batch, shared, heads // shared, queries, keys))
    result = ops.dot_general(by_group, value, (((4,), (1,)), ((0, 1), (0, 2))))
    return ops.reshape(result, (batch, heads, queries, features))


def conditions(scores: Array, options: Options, extras: Mapping[str, Array], first_query: Any = 0) -> list[Array]:
    """What must all hold for a query to see a key."""
    row = ops.broadcasted_iota(dtypes.int32, (1, 1, scores.shape[2], 1), 2) + first_query
    column = ops.broadcasted_iota(dtypes.int32, (1, 1, 1, scores.shape[3]), 3)
    visible = [extras["mask"]] if "mask" in extras else []
    if options.back is not None:
        visible.append(column >= row - options.back)
    if options.ahead is not None:
        visible.append(column <= row + options.ahead)
    if "lengths" in extras:
        visible.append(ops.lt(column, ops.reshape(extras["lengths"], (scores.shape[0], 1, 1, 1))))
    return visible


def _attend_block(
    query: Array, key: Array, value: Array, extras: Mapping[str, Array], options: Options, first_query: Any = 0
) -> list[Array]:
    scores = products(query, key) * options.scale
    if "bias" in extras:
        scores = scores + extras["bias"]
    visible = conditions(scores, options, extras, first_query)
    if visible:
        scores = ops.where(functools.reduce(ops.bitwise_and, visible), scores, -math.inf)
    lowest = float(dtypes.finfo(scores.dtype).min)
    peak = jnp.maximum(jnp.max(ops.stop_gradient_p.bind(scores), -1, keepdims=True), lowest)
    weights = ops.exp(scores - peak)
    total = jnp.sum(weights, -1, keepdims=True)
    output = weighted_sum(weights, value) / (ops.where(total == 0, 1, total) if visible else total)
    return [jnp.swapaxes(output, 1, 2), ops.stop_gradient_p.bind(jnp.concatenate([peak, total], -1))]


def attend_in_blocks(query: Array, key: Array, value: Array, *rest: Array, options: Options) -> list[Array]:
    """The output, and on [batch, heads, queries, 2] each query's peak score and its total of exp(score - peak).

    A query that sees no key has an output and a total of 0. Derivatives compute each block's scores again.
    """
    (batch, queries, heads, _), extras = query.shape, dict(zip(options.extras, rest, strict=True))
    count = -(-queries // max(_BLOCK_SCORES // (batch * heads * key.shape[1]), _FEWEST_QUERIES))
    if count == 1:
        return _attend_block(query, key, value, extras, options)
    size = -(-queries // count)

    def split(x: Array, axis: int) -> Array:
        x = jnp.pad(x, [(0, count * size - queries if d == axis else 0) for d in range(x.ndim)])
        return ops.move_axis(ops.reshape(x, (*x.shape[:axis], count, size, *x.shape[axis + 1 :])), axis, 0)

    def join(x: Array, axis: int) -> Array:
        x = ops.reshape(ops.move_axis(x, 0, axis), (*x.shape[1 : axis + 1], count * size, *x.shape[axis + 2 :]))
        return x[(slice(None),) * axis + (slice(queries),)]

    def block(parts: tuple[Array, Array, dict[str, Array]]) -> list[Array]:
        return _attend_block(parts[1], key, value, {**extras, **parts[2]}, options, parts[0])

    by_query = {name: split(x, 2) for name, x in extras.items() if name != "lengths" and x.shape[2] > 1}
    starts = ops.broadcasted_iota(dtypes.int32, (count,), 0) * size
    output, statistics = sequences.map(checkpoint(block, prevent_cse=False), (starts, split(query, 1), by_query))
    return [join(output, 1), join(statistics, 2)]
