"""Arrays that are made from a shape or a range."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import webjax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error, get_aval
from webjax.core.avals import Shape, ShapedArray, broadcast_shapes, canonical_axis, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding
from webjax.numpy._conversion import asarray, placed, upload
from webjax.numpy._util import as_array, as_arrays, check_arrays
from webjax.transforms.fused import fused


def _dtype_or_float(dtype: DTypeLike, name: str) -> DType:
    return dtypes.default_float() if dtype is None else dtypes.user_dtype(dtype, name)


def static_int(value: Any, name: str, argument: str) -> int:
    """An argument that decides a shape."""
    return int(concrete_or_error(operator.index, value, f"{name}: `{argument}` must be known while tracing."))


def _constant(name: str, value: int, shape: Any, dtype: DTypeLike, device: Any, out_sharding: Any) -> Array:
    check_sharding(name, out_sharding)
    return placed(ops.filled(ShapedArray(canonical_shape(shape, name), _dtype_or_float(dtype, name)), value), device)


def zeros(shape: Any, dtype: DTypeLike = None, *, device: Any = None, out_sharding: Any = None) -> Array:
    """An array of zeros."""
    return _constant("zeros", 0, shape, dtype, device, out_sharding)


def ones(shape: Any, dtype: DTypeLike = None, *, device: Any = None, out_sharding: Any = None) -> Array:
    """An array of ones."""
    return _constant("ones", 1, shape, dtype, device, out_sharding)


def empty(shape: Any, dtype: DTypeLike = None, *, device: Any = None, out_sharding: Any = None) -> Array:
    """An array whose values do not matter. They are zeros."""
    return _constant("empty", 0, shape, dtype, device, out_sharding)


def _fill(name: str, value: Array, shape: Shape) -> Array:
    if value.ndim and broadcast_shapes(value.shape, shape) != shape:
        raise ValueError(f"{name}: a fill value of shape {value.shape} does not broadcast to {shape}.")
    return ops.expand_to(value, shape)


def _fill_value(value: ArrayLike, dtype: DType, weak_type: bool = False) -> Array:
    if type(value) is int and dtypes.is_integer(dtype) and -(2**31) <= value < 2**31:
        value = np.int32(value).astype(dtype)
    if isinstance(value, Array) or type(value) is float:
        return ops.cast(value, dtype, weak_type)
    return upload(value, dtype, weak_type)


def full(
    shape: Any, fill_value: ArrayLike, dtype: DTypeLike = None, *, device: Any = None, out_sharding: Any = None
) -> Array:
    """An array with `fill_value`, which may itself be an array that broadcasts, everywhere."""
    check_sharding("full", out_sharding)
    (value,) = check_arrays("full", fill_value)
    value = asarray(value) if dtype is None else _fill_value(value, dtypes.user_dtype(dtype, "full"))
    return placed(_fill("full", value, canonical_shape(shape, "full")), device)


def _like(name: str, a: Any, value: ArrayLike, dtype: DTypeLike, shape: Any, device: Any, out_sharding: Any) -> Array:
    check_sharding(name, out_sharding)
    if not isinstance(a, Array) and hasattr(a, "shape") and hasattr(a, "dtype"):
        aval = ShapedArray(a.shape, dtypes.canonicalize_dtype(a.dtype), getattr(a, "weak_type", False))
    else:
        aval = get_aval(check_arrays(name, a)[0])
    if dtype is not None:
        aval = ShapedArray(aval.shape, dtypes.user_dtype(dtype, name))
    if shape is not None:
        aval = aval.update(shape=canonical_shape(shape, name))
    if device is None and getattr(a, "committed", False):
        device = a.device
    if type(value) is int and value in (0, 1):
        return placed(ops.filled(aval, value), device)
    return placed(
        _fill(name, _fill_value(value, aval.dtype, aval.weak_type and not get_aval(value).ndim), aval.shape), device
    )


def zeros_like(
    a: Any, dtype: DTypeLike = None, shape: Any = None, *, device: Any = None, out_sharding: Any = None
) -> Array:
    """Zeros with the shape and dtype of `a`."""
    return _like("zeros_like", a, 0, dtype, shape, device, out_sharding)


def ones_like(
    a: Any, dtype: DTypeLike = None, shape: Any = None, *, device: Any = None, out_sharding: Any = None
) -> Array:
    """Ones with the shape and dtype of `a`."""
    return _like("ones_like", a, 1, dtype, shape, device, out_sharding)


def empty_like(prototype: Any, dtype: DTypeLike = None, shape: Any = None, *, device: Any = None) -> Array:
    """Like `empty`, with the shape and dtype of `prototype`."""
    return _like("empty_like", prototype, 0, dtype, shape, device, None)


def full_like(
    a: Any,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    shape: Any = None,
    *,
    device: Any = None,
    out_sharding: Any = None,
) -> Array:
    """`fill_value` with the shape and dtype of `a`."""
    return _like("full_like", a, check_arrays("full_like", fill_value)[0], dtype, shape, device, out_sharding)


@fused("start", "step")
def _progression(start: Array, step: Array, count: int, dtype: DType) -> Array:
    return ops.cast(ops.add(ops.mul(ops.iota(start.dtype, count), step), start), dtype)


def arange(
    start: ArrayLike,
    stop: ArrayLike = None,
    step: ArrayLike = None,
    dtype: DTypeLike = None,
    *,
    device: Any = None,
    out_sharding: Any = None,
) -> Array:
    """Values `step` apart from `start` up to, but without, `stop`. With one argument, from 0 up to that."""
    check_sharding("arange", out_sharding)
    given = check_arrays("arange", *[x for x in (start, stop, step) if x is not None])
    if any(get_aval(x).ndim for x in given):
        raise ValueError(f"arange takes scalars, got shapes {[get_aval(x).shape for x in given]}.")
    target = webjax.numpy.result_type(*given) if dtype is None else dtypes.user_dtype(dtype, "arange")
    start, stop, step = (
        x if x is None else np.asarray(concrete_or_error(None, x, "arange: the bounds decide the shape.")).item()
        for x in (start, stop, step)
    )
    start, stop, step = (0, start, step) if stop is None else (start, stop, step)
    step = 1 if step is None else step
    if step == 0:
        raise ZeroDivisionError("arange: step must not be zero.")
    if start == 0 and step == 1 and not isinstance(stop, complex):
        return placed(ops.iota(target, max(math.ceil(stop), 0)), device)
    if dtypes.is_integer(target) and all(isinstance(x, int) for x in (start, stop, step)):
        count = max(-((start - stop) // step), 0)
        wrapped = np.array(step % 2**64, np.uint64).astype(target)
        return placed(_progression(upload(start, target), upload(wrapped, target), count, target), device)
    if dtypes.KIND[target] == "f":
        wide, count = dtypes.float32 if target.itemsize < 4 else target, max(math.ceil((stop - start) / step), 0)
        return placed(_progression(upload(start, wide), upload(step, wide), count, target), device)
    return placed(upload(np.arange(start, stop, step, dtype=target), target), device)


def _diagonal_offsets(name: str, rows: Any, columns: Any) -> Array:
    """Each element's column less its row."""
    shape = (static_int(rows, name, "N"), static_int(rows if columns is None else columns, name, "M"))
    if min(shape) < 0:
        raise ValueError(f"{name}: sizes cannot be negative, got {shape}.")
    return ops.sub(ops.broadcasted_iota(dtypes.int32, shape, 1), ops.broadcasted_iota(dtypes.int32, shape, 0))


@fused("k")
def _band(name: str, compare: Callable[..., Array], rows: Any, columns: Any, k: ArrayLike, dtype: DType) -> Array:
    offset = as_array(name, k)
    if offset.ndim or offset.aval.kind not in "iu":
        raise ValueError(f"{name}: k must be an integer scalar, got {offset.aval}.")
    return ops.cast(compare(_diagonal_offsets(name, rows, columns), ops.cast(offset, dtypes.int32)), dtype)


def eye(N: int, M: int | None = None, k: ArrayLike = 0, dtype: DTypeLike = None, *, device: Any = None) -> Array:
    """A matrix with ones on the diagonal that is `k` above the main one."""
    return placed(_band("eye", ops.eq, N, M, k, _dtype_or_float(dtype, "eye")), device)


def identity(n: int, dtype: DTypeLike = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = None) -> Array:
    """A matrix with ones on and below diagonal `k`."""
    return _band("tri", ops.le, N, M, k, _dtype_or_float(dtype, "tri"))


def _spaced_dtypes(name: str, start: ArrayLike, stop: ArrayLike, dtype: DTypeLike) -> tuple[DType, DType]:
    """The dtype of the result, and the one in which it is computed."""
    if dtype is None:
        target = dtypes.to_inexact(webjax.numpy.result_type(*check_arrays(name, start, stop)))
    else:
        target = dtypes.user_dtype(dtype, name)
    return target, dtypes.to_inexact(target)


@fused("start", "stop")
def _linspace(start: ArrayLike, stop: ArrayLike, num: int, endpoint: bool, dtype: DTypeLike, axis: int) -> Any:
    target, inexact = _spaced_dtypes("linspace", start, stop, dtype)
    # Half-precision floats cannot count far.
    wide = dtypes.float32 if inexact.itemsize < 4 else inexact
    shape = broadcast_shapes(get_aval(start).shape, get_aval(stop).shape)
    first, last = (ops.expand_to(ops.cast(x, wide), shape) for x in check_arrays("linspace", start, stop))
    axis, intervals = canonical_axis(axis, len(shape) + 1, "linspace"), num - 1 if endpoint else num
    step = ops.div(ops.sub(last, first), intervals) if intervals > 0 else ops.filled(first.aval, np.nan)
    first, last = ops.expand_dims(first, [axis]), ops.expand_dims(last, [axis])
    index = ops.broadcasted_iota(dtypes.int32, ops.insert_at(shape, axis, num), axis)
    position = ops.cast(index, wide)
    if dtypes.is_inexact(target):
        share = ops.div(position, max(intervals, 1))
        values = ops.add(ops.mul(first, ops.sub(1, share)), ops.mul(last, share))
    else:
        # Multiplying first keeps a value that should be whole from landing just below it.
        values = ops.add(first, ops.div(ops.mul(position, ops.sub(last, first)), max(intervals, 1)))
    if endpoint and num > 1:
        values = ops.where(ops.eq(index, intervals), last, values)
    return ops.cast(ops.floor(values) if dtypes.is_integer(target) else values, target), ops.cast(step, inexact)


def _count(num: Any, name: str) -> int:
    count = static_int(num, name, "num")
    if count < 0:
        raise ValueError(f"{name}: the number of samples cannot be negative, got {count}.")
    return count


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """`num` evenly spaced values, and with `retstep` also their spacing."""
    values, step = _linspace(start, stop, _count(num, "linspace"), endpoint, dtype, axis)
    return (placed(values, device), step) if retstep else placed(values, device)


@fused("start", "stop", "base")
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    """`base` to the power of evenly spaced values."""
    target, inexact = _spaced_dtypes("logspace", start, stop, dtype)
    exponents = linspace(start, stop, _count(num, "logspace"), endpoint, dtype=inexact, axis=axis)
    return ops.cast(webjax.numpy.power(base, exponents), target)


@fused()
def geomspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, dtype: DTypeLike = None, axis: int = 0
) -> Array:
    """Values with a constant ratio, from `start` to `stop`."""
    jnp = webjax.numpy
    target, inexact = _spaced_dtypes("geomspace", start, stop, dtype)
    first, last = (ops.cast(x, inexact) for x in check_arrays("geomspace", start, stop))
    sign = ops.sign(first)
    sizes = logspace(jnp.log10(first / sign), jnp.log10(last / sign), num, endpoint, dtype=inexact)
    return ops.cast(jnp.moveaxis(sizes * sign, 0, axis), target)


@fused()
def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> list[Array]:
    """The coordinates of a grid, one array for each vector. With "xy" the first two axes change places."""
    if not copy:
        raise ValueError("meshgrid: arrays have no views, so `copy` must be True.")
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing is 'xy' or 'ij', not {indexing!r}.")
    vectors = as_arrays("meshgrid", *xi)
    if any(x.ndim != 1 for x in vectors):
        raise ValueError(f"meshgrid takes 1-D arrays, got shapes {[x.shape for x in vectors]}.")
    axes = list(range(len(vectors)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    shape = [vectors[i].size for i in axes]
    return [
        ops.broadcast_in_dim(x, [n if d == axis or not sparse else 1 for d, n in enumerate(shape)], [axis])
        for x, axis in zip(vectors, axes, strict=True)
    ]


def fromfunction(function: Callable[..., Any], shape: Any, *, dtype: DTypeLike = float, **kwargs: Any) -> Any:
    """Maps `function`, which takes one scalar index for each axis, over `shape`."""
    sizes, target = canonical_shape(shape, "fromfunction"), dtypes.user_dtype(dtype, "fromfunction")

    def mapped(*indices: Array) -> Any:
        return function(*indices, **kwargs)

    for axis in reversed(range(len(sizes))):
        mapped = webjax.vmap(mapped, in_axes=tuple(0 if d == axis else None for d in range(len(sizes))))
    return mapped(*[ops.iota(target, size) for size in sizes])


__all__ = [
    "arange", "empty", "empty_like", "eye", "fromfunction", "full", "full_like", "geomspace", "identity", "linspace",
    "logspace", "meshgrid", "ones", "ones_like", "tri", "zeros", "zeros_like",
]  # fmt: skip
