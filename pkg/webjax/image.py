"""Resampling images, one axis at a time: `jax.image`. Pixel i covers [i, i + 1), with its centre in the middle."""

import enum
import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import Shape, canonical_axes, canonical_shape
from webjax.numpy._util import as_array
from webjax.primitives import Precision, PrecisionLike
from webjax.transforms.fused import fused

__all__ = ["ResizeMethod", "resize", "scale_and_translate"]

_SPARSE = 8
"""A filter this many times shorter than its axis gathers its taps. A longer one is a matrix product."""


class ResizeMethod(enum.Enum):
    """The filter that resamples."""

    NEAREST = 0
    LINEAR = 1
    LANCZOS3 = 2
    LANCZOS5 = 3
    CUBIC = 4
    CUBIC_PYTORCH = 5
    AREA = 6

    @staticmethod
    def from_string(s: str) -> "ResizeMethod":
        if s not in _NAMES:
            raise ValueError(f"Unknown resize method {s!r}. Use one of {', '.join(_NAMES)}.")
        return _NAMES[s]


_NAMES = {
    "nearest": ResizeMethod.NEAREST,
    **dict.fromkeys(("linear", "bilinear", "trilinear", "triangle"), ResizeMethod.LINEAR),
    "lanczos3": ResizeMethod.LANCZOS3,
    "lanczos5": ResizeMethod.LANCZOS5,
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), ResizeMethod.CUBIC),
    **dict.fromkeys(("cubic-pytorch", "bicubic-pytorch"), ResizeMethod.CUBIC_PYTORCH),
    "area": ResizeMethod.AREA,
}


def _cubic(slope: float, x: Array) -> Array:
    """Keys's cubic (1981), which has this slope at 1."""
    near, far = ((slope + 2) * x - (slope + 3)) * x * x + 1, slope * (x - 1) * (x - 2) * (x - 2)
    return jnp.where(x < 1, near, jnp.where(x < 2, far, 0))


def _lanczos(lobes: int, x: Array) -> Array:
    angle = math.pi * jnp.where(x > 1e-3, x, 1)
    wave = lobes * jnp.sin(angle) * jnp.sin(angle / lobes) / (angle * angle)
    return jnp.where(x > lobes, 0, jnp.where(x > 1e-3, wave, 1))


_FILTERS: dict[ResizeMethod, tuple[int, Callable[[Array], Array]]] = {
    ResizeMethod.LINEAR: (1, lambda x: jnp.maximum(1 - x, 0)),
    ResizeMethod.LANCZOS3: (3, functools.partial(_lanczos, 3)),
    ResizeMethod.LANCZOS5: (5, functools.partial(_lanczos, 5)),
    ResizeMethod.CUBIC: (2, functools.partial(_cubic, -0.5)),
    ResizeMethod.CUBIC_PYTORCH: (2, functools.partial(_cubic, -0.75)),
}
"""Each filter's radius, and its weight at a distance."""


def _radius(method: ResizeMethod, antialias: bool, step: ArrayLike) -> float:
    """How far from a sample pixels may count, when samples are `step` pixels apart. Infinite if that is traced."""
    if not antialias and method is not ResizeMethod.AREA:
        return _FILTERS[method][0]
    if not isinstance(step, float):
        return math.inf
    return (step + 1) / 2 if method is ResizeMethod.AREA else _FILTERS[method][0] * max(step, 1)


def _weights(method: ResizeMethod, antialias: bool, step: ArrayLike, offsets: Array) -> Array:
    if method is ResizeMethod.AREA:
        half = abs(step) / 2
        return jnp.maximum(jnp.minimum(offsets + 0.5, half) - jnp.maximum(offsets - 0.5, -half), 0)
    return _FILTERS[method][1](ops.abs(offsets / jnp.maximum(step, 1) if antialias else offsets))


def _resample(
    x: Array, axis: int, count: int, step: ArrayLike, shift: ArrayLike, method: ResizeMethod, antialias: bool
) -> Array:
    """`count` samples along `axis`. Coordinate c of the result is `(c - shift) * step` of `x`."""
    if method is ResizeMethod.CUBIC_PYTORCH and antialias:
        method = ResizeMethod.CUBIC
    size, repeats_edges = x.shape[axis], method is ResizeMethod.CUBIC_PYTORCH
    real = dtypes.float32 if x.itemsize < 4 else dtypes.to_real(x.dtype)
    centres = ((ops.iota(real, count) + 0.5 - shift) * step - 0.5)[:, None]
    radius = _radius(method, antialias, step)
    sparse = repeats_edges or 2 * radius * _SPARSE <= size
    if sparse:
        reach = math.ceil(radius)
        taps = ops.cast(jnp.floor(centres), dtypes.int32) + (ops.iota(dtypes.int32, 2 * reach) + (1 - reach))[None]
    else:
        taps = ops.iota(dtypes.int32, size)[None]
    weights = _weights(method, antialias, step, ops.cast(taps, real) - centres)
    if sparse and not repeats_edges:
        weights = jnp.where((taps >= 0) & (taps < size), weights, 0)
    total = weights.sum(1, keepdims=True)
    usable = ops.abs(total) > 1e-4
    if not repeats_edges:
        usable &= (centres >= -0.5) & (centres <= size - 0.5)
    weights = ops.cast(jnp.where(usable, weights / jnp.where(usable, total, 1), 0), x.dtype)
    if not sparse:
        return ops.move_axis(ops.dot_general(x, weights, (((axis,), (1,)), ((), ()))), -1, axis)
    pixels = jnp.take(x, taps, axis, mode="clip")
    return ops.reduce_sum(pixels * ops.expand_dims(weights, ops.other_axes(pixels.ndim, (axis, axis + 1))), [axis + 1])


def _checked(
    name: str, image: ArrayLike, shape: Sequence[int], method: str | ResizeMethod, precision: PrecisionLike
) -> tuple[Array, Shape, ResizeMethod]:
    x, shape = as_array(name, image), canonical_shape(shape, name)
    ops.check_precision(precision)
    if len(shape) != x.ndim:
        raise ValueError(f"{name}: shape needs a size for every axis of {x.aval}, channels included, got {shape}.")
    return x, shape, ResizeMethod.from_string(method) if isinstance(method, str) else ResizeMethod(method)


@fused("image")
def resize(
    image: ArrayLike,
    shape: Sequence[int],
    method: str | ResizeMethod,
    antialias: bool = True,
    precision: PrecisionLike = Precision.HIGHEST,
) -> Array:
    """Resamples every axis whose size `shape` changes. With `antialias`, shrinking widens the filter."""
    x, shape, method = _checked("resize", image, shape, method, precision)
    if method is not ResizeMethod.NEAREST:
        x = ops.cast(x, dtypes.to_inexact(x.dtype))
    if not math.prod(shape):
        return ops.filled(x.aval.update(shape=shape), 0)
    if not x.size:
        raise ValueError(f"resize: {x.aval} has no pixels to fill the shape {shape} from.")
    # The axes that shrink most go first, which leaves the least work for the others.
    for axis in sorted(range(x.ndim), key=lambda axis: shape[axis] / x.shape[axis]):
        size, count = x.shape[axis], shape[axis]
        if count != size and method is ResizeMethod.NEAREST:
            nearest = (2 * np.arange(count, dtype=np.int64) + 1) * size // (2 * count)
            x = jnp.take(x, nearest.astype(np.int32), axis, mode="clip")
        elif count != size:
            x = _resample(x, axis, count, size / count, 0.0, method, antialias)
    return x


@fused("image", "scale", "translation")
def scale_and_translate(
    image: ArrayLike,
    shape: Sequence[int],
    spatial_dims: Sequence[int],
    scale: ArrayLike,
    translation: ArrayLike,
    method: str | ResizeMethod,
    antialias: bool = True,
    precision: PrecisionLike = Precision.HIGHEST,
) -> Array:
    """Moves coordinate c of each spatial axis to `c * scale + translation`. Samples off the image are zero."""
    x, shape, method = _checked("scale_and_translate", image, shape, method, precision)
    if method is ResizeMethod.NEAREST:
        raise ValueError("scale_and_translate has no nearest-neighbour method. Use 'linear', or resize.")
    axes = canonical_axes(tuple(spatial_dims), x.ndim, "scale_and_translate")
    scale, translation = as_array("scale_and_translate", scale), as_array("scale_and_translate", translation)
    if not scale.shape == translation.shape == (len(axes),):
        raise ValueError(
            f"scale_and_translate: scale and translation need one entry for each of the axes {axes}, "
            f"got {scale.aval} and {translation.aval}."
        )
    x = ops.cast(x, dtypes.to_inexact(x.dtype))
    real = dtypes.float32 if x.itemsize < 4 else dtypes.to_real(x.dtype)
    steps, shifts = 1 / ops.cast(scale, real), ops.cast(translation, real)
    for i, axis in enumerate(axes):
        x = _resample(x, axis, shape[axis], steps[i], shifts[i], method, antialias)
    return x
