"""Random bits, and the uniform and normal numbers that other samplers start from.

The `draw_` functions check nothing. They take one typed key and a shape, or an array of keys and the shape ().
"""

import math
from collections.abc import Sequence
from typing import Any

from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import Shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.random._arguments import prepare
from webjax.random._keys import child, random_words
from webjax.transforms.fused import fused

__all__ = ["bits", "normal", "uniform"]


def draw_bits(keys: Array, shape: Shape, dtype: DType) -> Array:
    high, low = random_words(keys, shape)
    if dtype is dtypes.uint64:
        return ops.bitwise_or(ops.shift_left(ops.cast(high, dtype), 32), ops.cast(low, dtype))
    return ops.cast(ops.bitwise_xor(high, low), dtype)


def draw_unit(keys: Array, shape: Shape, dtype: DType) -> Array:
    """Uniform in [0, 1): random bits as the mantissa of a number in [1, 2), less one."""
    info, unsigned = dtypes.finfo(dtype), dtypes.unsigned_of(dtype)
    source = dtypes.uint8 if info.nmant < 8 else unsigned
    mantissa = ops.shift_right_logical(draw_bits(keys, shape, source), 8 * source.itemsize - int(info.nmant))
    one = (int(info.maxexp) - 1) << int(info.nmant)
    return ops.sub(ops.bitcast_convert_type(ops.bitwise_or(ops.cast(mantissa, unsigned), one), dtype), 1)


def draw_between(keys: Array, shape: Shape, dtype: DType, low: ArrayLike, high: ArrayLike) -> Array:
    low, high = ops.cast(low, dtype), ops.cast(high, dtype)
    return ops.max(low, ops.add(ops.mul(draw_unit(keys, shape, dtype), ops.sub(high, low)), low))


def draw_signed_unit(keys: Array, shape: Shape, dtype: DType) -> Array:
    """Uniform in (-1, 1), without either end."""
    return draw_between(keys, shape, dtype, float(dtypes.finfo(dtype).epsneg) - 1, 1.0)


def draw_normal(keys: Array, shape: Shape, dtype: DType) -> Array:
    if dtypes.KIND[dtype] == "c":
        parts = [draw_normal(child(keys, i), shape, dtypes.to_real(dtype)) for i in (0, 1)]
        return ops.complex(*[ops.div(part, math.sqrt(2)) for part in parts])
    return ops.mul(lax.erf_inv(draw_signed_unit(keys, shape, dtype)), math.sqrt(2))


def draw_exponential(keys: Array, shape: Shape, dtype: DType) -> Array:
    return ops.neg(ops.log1p(ops.neg(draw_unit(keys, shape, dtype))))


@fused()
def bits(key: ArrayLike, shape: Sequence[int] = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """Unsigned integers in which every bit is random."""
    return draw_bits(*prepare("bits", key, shape, dtype, out_sharding, kinds="u"))


@fused("key", "minval", "maxval")
def uniform(
    key: ArrayLike,
    shape: Sequence[int] = (),
    dtype: DTypeLike = None,
    minval: ArrayLike = 0.0,
    maxval: ArrayLike = 1.0,
    *,
    out_sharding: Any = None,
) -> Array:
    """Uniform in [minval, maxval)."""
    if type(minval) is type(maxval) is float and (minval, maxval) == (0, 1):
        return draw_unit(*prepare("uniform", key, shape, dtype, out_sharding))
    return draw_between(*prepare("uniform", key, shape, dtype, out_sharding, minval, maxval))


@fused()
def normal(key: ArrayLike, shape: Sequence[int] = (), dtype: DTypeLike = None, *, out_sharding: Any = None) -> Array:
    """Normal with mean 0 and variance 1."""
    return draw_normal(*prepare("normal", key, shape, dtype, out_sharding, kinds="fc"))
