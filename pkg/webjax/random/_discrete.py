"""Coin flips, integers, shuffles and choices."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error, get_aval
from webjax.core.avals import Shape, canonical_axis, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding
from webjax.numpy._util import as_array, as_arrays, check_arrays, promote_inexact
from webjax.random._arguments import parameter, prepare, sample_shape
from webjax.random._basic import draw_bits, draw_unit
from webjax.random._continuous import gumbel
from webjax.random._keys import child, one_key
from webjax.transforms.fused import fused

__all__ = ["bernoulli", "categorical", "choice", "geometric", "permutation", "rademacher", "randint"]


@fused("key", "p")
def bernoulli(
    key: ArrayLike,
    p: ArrayLike = 0.5,
    shape: Sequence[int] | None = None,
    mode: str = "low",
    *,
    out_sharding: Any = None,
) -> Array:
    """True with probability `p`. Mode "high" draws twice the bits, which resolves very small probabilities."""
    if mode not in ("low", "high"):
        raise ValueError(f"random.bernoulli: mode must be 'low' or 'high', got {mode!r}.")
    aval = get_aval(*check_arrays("random.bernoulli", p))
    if aval.kind != "f":
        raise TypeError(f"random.bernoulli: p must be a float, got {aval}.")
    key, shape, dtype, p = prepare("bernoulli", key, shape, aval.dtype, out_sharding, p)
    if mode == "low":
        return ops.lt(draw_unit(key, shape, dtype), p)
    coarse, fine = draw_unit(key, (2, *shape), dtype)
    return fine * float(dtypes.finfo(dtype).eps) < p - coarse


@fused()
def rademacher(
    key: ArrayLike, shape: Sequence[int] = (), dtype: DTypeLike = None, *, out_sharding: Any = None
) -> Array:
    """1 or -1, equally likely."""
    key, shape, dtype = prepare("rademacher", key, shape, dtype, out_sharding, kinds="iufc")
    return 2 * ops.cast(bernoulli(key, 0.5, shape), dtype) - 1


def _saturate(x: Array, dtype: DType, beyond: int = 0) -> Array:
    """`x`, held in the range of `dtype`, whose top is raised by `beyond`."""
    own, target = dtypes.iinfo(x.dtype), dtypes.iinfo(dtype)
    x = ops.max(x, target.min) if own.min < target.min else x
    return ops.min(x, target.max + beyond) if own.max > target.max + beyond else x


@fused("key", "minval", "maxval")
def randint(
    key: ArrayLike,
    shape: Sequence[int],
    minval: ArrayLike,
    maxval: ArrayLike,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Integers in [minval, maxval), or minval where that is empty."""
    name = "random.randint"
    key, shape, dtype = prepare("randint", key, shape, dtype, out_sharding, kinds="iufc")
    if not dtypes.is_integer(dtype):
        raise TypeError(f"{name}: dtype must be an integer type, got {dtype}.")
    low, high = (
        x if x.aval.kind in "iu" else ops.cast(x, dtypes.default_int()) for x in as_arrays(name, minval, maxval)
    )
    sample_shape(name, shape, low.shape, high.shape)
    wide = dtype if dtype.itemsize >= 4 else dtypes.int32
    unsigned, top = dtypes.unsigned_of(wide), dtypes.iinfo(dtype).max
    low = parameter(_saturate(low, dtype), wide, shape)
    end = parameter(_saturate(high, dtype, beyond=int(wide is not dtype)), wide, shape)
    span = ops.where(ops.gt(end, low), ops.cast(ops.sub(end, low), unsigned), 1)
    if wide is dtype and dtypes.iinfo(high.dtype).max > top:
        includes_top = ops.bitwise_and(parameter(ops.gt(high, top), dtypes.bool_, shape), ops.gt(end, low))
        span = ops.add(span, ops.cast(includes_top, unsigned))

    # Two words, read as one number modulo the span, leave far less bias than one word would.
    half_word = ops.rem(1 << (4 * wide.itemsize), span)
    word = ops.rem(ops.mul(half_word, half_word), span)
    upper, lower = (ops.rem(draw_bits(child(key, i), shape, unsigned), span) for i in (0, 1))
    offset = ops.rem(ops.add(ops.mul(upper, word), lower), span)
    return ops.cast(ops.add(low, ops.cast(offset, wide)), dtype)


@fused("key", "p")
def geometric(
    key: ArrayLike,
    p: ArrayLike,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """How many trials it takes to get a success, when each has probability `p`."""
    (p,) = promote_inexact("random.geometric", p)
    key, shape, dtype = prepare("geometric", key, p.shape if shape is None else shape, dtype, out_sharding, kinds="iu")
    sample_shape("random.geometric", shape, p.shape)
    failures = ops.log(draw_unit(key, shape, p.dtype)) / ops.log1p(-parameter(p, p.dtype, shape))
    return ops.cast(ops.floor(failures) + 1, dtype)


def _shuffle(key: Array, x: Array, axis: int) -> Array:
    # Sorting by 32 random bits leaves ties in order, so it is repeated until there are 3 log2(size) bits in all.
    for _ in range(math.ceil(3 * math.log(max(1, x.size)) / math.log(2**32 - 1))):
        _, x = ops.sort((draw_bits(child(key, 1), x.shape, dtypes.uint32), x), axis)
        key = child(key, 0)
    return x


def _population(name: str, x: Any) -> tuple[Array | None, int]:
    """An array to draw from, or None and the size of a range."""
    aval = get_aval(*check_arrays(name, x))
    if aval.ndim:
        return as_array(name, x), 0
    if aval.kind not in "iu":
        raise TypeError(f"{name} draws from an array or from range(n), got the scalar {aval}.")
    return None, concrete_or_error(operator.index, x, f"{name}: the size of a range to draw from must be static.")


@fused("key", "x")
def _permutation(key: ArrayLike, x: Array | None, count: int, axis: int, independent: bool) -> Array:
    key = one_key("random.permutation", key)
    x = ops.iota(dtypes.default_int(), max(count, 0)) if x is None else x
    axis = canonical_axis(axis, x.ndim, "random.permutation")
    if independent or (x.ndim == 1 and x.aval.kind != "k"):
        return _shuffle(key, x, axis)
    return jnp.take(x, _shuffle(key, ops.iota(dtypes.int32, x.shape[axis]), 0), axis, mode="clip", unique_indices=True)


def permutation(
    key: ArrayLike, x: ArrayLike, axis: int = 0, independent: bool = False, *, out_sharding: Any = None
) -> Array:
    """`x`, or range(x), shuffled along `axis`. With `independent`, each line along that axis gets its own order."""
    check_sharding("random.permutation", out_sharding)
    return _permutation(key, *_population("random.permutation", x), axis, independent)


@fused("key", "a", "p")
def _choice(
    key: ArrayLike, a: Array | None, count: int, shape: Shape, replace: bool, p: Any, axis: int, mode: str | None
) -> Array:
    name, draws = "random.choice", math.prod(shape)
    key = one_key(name, key)
    if a is not None:
        axis = canonical_axis(axis, a.ndim, name)
        count = a.shape[axis]
    if draws and (count <= 0 or (draws > count and not replace)):
        raise ValueError(f"{name}: cannot draw {draws} from {count} items with replace={replace}.")
    if not draws:
        picks = jnp.zeros(shape, int)
    elif p is None:
        picks = randint(key, shape, 0, count) if replace else permutation(key, count)[:draws]
    else:
        (p,) = promote_inexact(name, p)
        if p.shape != (count,):
            raise ValueError(f"{name}: p needs one probability for each of {count} items, got shape {p.shape}.")
        if replace:
            cumulative = jnp.cumsum(p)
            picks = jnp.searchsorted(cumulative, cumulative[-1] * (1 - draw_unit(key, shape, p.dtype)))
            picks = ops.cast(picks, dtypes.default_int())
        else:
            picks = ops.cast(
                lax.top_k(gumbel(key, (count,), p.dtype, mode) + ops.log(p), draws)[1], dtypes.default_int()
            )
    picks = ops.reshape(picks, shape)
    return picks if a is None else jnp.take(a, picks, axis, mode="clip")


def choice(
    key: ArrayLike,
    a: ArrayLike,
    shape: Sequence[int] = (),
    replace: bool = True,
    p: ArrayLike | None = None,
    axis: int = 0,
    mode: str | None = None,
) -> Array:
    """Items of `a` along `axis`, or of range(a), with weights `p`. `mode` is that of `gumbel`."""
    shape = canonical_shape(shape, "random.choice")
    if isinstance(a, float) and a.is_integer():
        a = int(a)
    return _choice(key, *_population("random.choice", a), shape, replace, p, axis, mode)


@fused()
def categorical(
    key: ArrayLike,
    logits: ArrayLike,
    axis: int = -1,
    shape: Sequence[int] | None = None,
    replace: bool = True,
    mode: str | None = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Positions along `axis`, with the probabilities softmax(logits): the largest logit after adding Gumbel noise.

    `shape` ends with the other axes of `logits`. Without `replace`, the draws along its leading axes are distinct.
    """
    name = "random.categorical"
    check_sharding(name, out_sharding)
    key, logits = one_key(name, key), as_array(name, logits)
    axis = canonical_axis(axis, logits.ndim, name)
    classes, batch = logits.shape[axis], logits.shape[:axis] + logits.shape[axis + 1 :]
    shape = sample_shape(name, shape, batch)
    leading = len(shape) - len(batch)
    if replace:
        noise = gumbel(key, ops.insert_at(shape, leading + axis, classes), logits.dtype, mode)
        return ops.argmax(noise + parameter(logits, logits.dtype, noise.shape), leading + axis, dtypes.default_int())
    draws = math.prod(shape[:leading])
    if draws > classes:
        raise ValueError(f"{name}: cannot draw {draws} from {classes} categories with replace=False.")
    noisy = logits + gumbel(key, logits.shape, logits.dtype, mode)
    return ops.reshape(ops.move_axis(lax.top_k(ops.move_axis(noisy, axis, -1), draws)[1], -1, 0), shape)
