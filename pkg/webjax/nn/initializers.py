"""Initial values for weights: `jax.nn.initializers`. An initializer is a function `(key, shape, dtype)`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax import random
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import Shape, canonical_shape
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding
from webjax.transforms.fused import fused

__all__ = [
    "Initializer",
    "constant",
    "delta_orthogonal",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "kaiming_normal",
    "kaiming_uniform",
    "lecun_normal",
    "lecun_uniform",
    "normal",
    "ones",
    "orthogonal",
    "truncated_normal",
    "uniform",
    "variance_scaling",
    "xavier_normal",
    "xavier_uniform",
    "zeros",
]

Axes = int | Sequence[int]

# The standard deviations of a unit normal, real and complex, that is cut off at magnitude 2.
_CUT_REAL = math.sqrt(1 - 4 * math.exp(-2) / (math.sqrt(2 * math.pi) * math.erf(math.sqrt(2))))
_CUT_COMPLEX = 0.95311164380491208


@runtime_checkable
class Initializer(Protocol):
    """The type of an initializer."""

    def __call__(self, key: Array, shape: Sequence[int], dtype: DTypeLike = None, out_sharding: Any = None) -> Array:
        """An array of this shape and dtype."""


def _initializer(draw: Callable[..., Array], dtype: DTypeLike, *parameters: Any) -> Initializer:
    def init(key: Array, shape: Sequence[int], dtype: DTypeLike = dtype, out_sharding: Any = None) -> Array:
        check_sharding("nn.initializers", out_sharding)
        dtype = dtypes.user_dtype(float if dtype is None else dtype, "nn.initializers")
        return draw(key, canonical_shape(shape, "nn.initializers"), dtype, *parameters)

    return init


def constant(value: ArrayLike, dtype: DTypeLike = None) -> Initializer:
    """`value` everywhere."""
    return _initializer(lambda _, shape, dtype: jnp.full(shape, value, dtype), dtype)


def zeros(key: Array, shape: Sequence[int], dtype: DTypeLike = None, out_sharding: Any = None) -> Array:
    """Zeros. This is an initializer itself."""
    return constant(0)(key, shape, dtype, out_sharding)


def ones(key: Array, shape: Sequence[int], dtype: DTypeLike = None, out_sharding: Any = None) -> Array:
    """Ones. This is an initializer itself."""
    return constant(1)(key, shape, dtype, out_sharding)


@fused("key", "scale")
def _scaled(key: Array, shape: Shape, dtype: DType, sampler: Callable[..., Array], scale: ArrayLike) -> Array:
    return sampler(key, shape, dtype) * jnp.asarray(scale, dtype)


@fused("key", "scale", "lower", "upper")
def _truncated(key: Array, shape: Shape, dtype: DType, scale: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Array:
    return random.truncated_normal(key, lower, upper, shape, dtype) * jnp.asarray(scale, dtype)


def uniform(scale: ArrayLike = 0.01, dtype: DTypeLike = None) -> Initializer:
    """Uniform in [0, scale)."""
    return _initializer(_scaled, dtype, random.uniform, scale)


def normal(stddev: ArrayLike = 0.01, dtype: DTypeLike = None) -> Initializer:
    """Normal with mean 0."""
    return _initializer(_scaled, dtype, random.normal, stddev)


def truncated_normal(
    stddev: ArrayLike = 0.01, dtype: DTypeLike = None, lower: ArrayLike = -2.0, upper: ArrayLike = 2.0
) -> Initializer:
    """`stddev` times a unit normal that is cut off at `lower` and `upper`."""
    return _initializer(_truncated, dtype, stddev, lower, upper)


def _fans(shape: Shape, in_axis: Axes, out_axis: Axes, batch_axis: Axes) -> tuple[float, float]:
    """How many inputs reach one output, and how many outputs one input reaches."""
    if in_axis == -2 and len(shape) < 2:
        raise ValueError(f"variance_scaling: shape {shape} has no input and output axes. Pass in_axis and out_axis.")
    inputs, outputs, batch = (
        math.prod(shape[axis] for axis in ([axes] if isinstance(axes, int) else axes))
        for axes in (in_axis, out_axis, batch_axis)
    )
    field = math.prod(shape) / (inputs * outputs * batch)
    return inputs * field, outputs * field


_FAN: dict[str, Callable[[float, float], float]] = {
    "fan_in": lambda fan_in, fan_out: fan_in,
    "fan_out": lambda fan_in, fan_out: fan_out,
    "fan_avg": lambda fan_in, fan_out: (fan_in + fan_out) / 2,
    "fan_geo_avg": lambda fan_in, fan_out: math.sqrt(fan_in * fan_out),
}


def _unit_variance(key: Array, shape: Shape, dtype: DType, distribution: str) -> Array:
    if distribution == "normal":
        return random.normal(key, shape, dtype)
    if dtypes.KIND[dtype] != "c":
        if distribution == "uniform":
            return random.uniform(key, shape, dtype, -1) * math.sqrt(3)
        return random.truncated_normal(key, -2, 2, shape, dtype) / _CUT_REAL
    area, turn = (random.uniform(part, shape, dtypes.to_real(dtype)) for part in random.split(key))
    if distribution == "uniform":
        radius = ops.sqrt(2 * area)
    else:
        radius = ops.sqrt(-ops.log1p(math.expm1(-4) * area)) / _CUT_COMPLEX
    angle = 2 * math.pi * turn
    return ops.complex(radius * ops.cos(angle), radius * ops.sin(angle))


@fused("key", "scale")
def _variance_scaled(
    key: Array, shape: Shape, dtype: DType, scale: ArrayLike, mode: str, distribution: str, axes: tuple[Axes, ...]
) -> Array:
    if mode not in _FAN:
        raise ValueError(f"variance_scaling: mode must be one of {list(_FAN)}, got {mode!r}.")
    if distribution not in ("normal", "truncated_normal", "uniform"):
        raise ValueError(
            f"variance_scaling: distribution must be 'normal', 'truncated_normal' or 'uniform', got {distribution!r}."
        )
    fan = _FAN[mode](*_fans(shape, *axes)) if math.prod(shape) else 1
    return _unit_variance(key, shape, dtype, distribution) * ops.cast(jnp.sqrt(scale / fan), dtype)


def variance_scaling(
    scale: ArrayLike,
    mode: str,
    distribution: str,
    in_axis: Axes = -2,
    out_axis: Axes = -1,
    batch_axis: Axes = (),
    dtype: DTypeLike = None,
) -> Initializer:
    """Mean 0 and variance scale / fan. The unnamed axes are a convolution's window, and count in each fan."""
    return _initializer(_variance_scaled, dtype, scale, mode, distribution, (in_axis, out_axis, batch_axis))


def _preset(name: str, scale: float, mode: str, distribution: str) -> Callable[..., Initializer]:
    def preset(in_axis: Axes = -2, out_axis: Axes = -1, batch_axis: Axes = (), dtype: DTypeLike = None) -> Initializer:
        return variance_scaling(scale, mode, distribution, in_axis, out_axis, batch_axis, dtype)

    preset.__name__ = preset.__qualname__ = name
    preset.__doc__ = f"`variance_scaling({scale}, {mode!r}, {distribution!r})`."
    return preset


glorot_normal = xavier_normal = _preset("glorot_normal", 1.0, "fan_avg", "truncated_normal")
glorot_uniform = xavier_uniform = _preset("glorot_uniform", 1.0, "fan_avg", "uniform")
he_normal = kaiming_normal = _preset("he_normal", 2.0, "fan_in", "truncated_normal")
he_uniform = kaiming_uniform = _preset("he_uniform", 2.0, "fan_in", "uniform")
lecun_normal = _preset("lecun_normal", 1.0, "fan_in", "truncated_normal")
lecun_uniform = _preset("lecun_uniform", 1.0, "fan_in", "uniform")


@fused("key", "scale")
def _orthogonal(key: Array, shape: Shape, dtype: DType, scale: ArrayLike, column_axis: int) -> Array:
    if len(shape) < 2:
        raise ValueError(f"initializers.orthogonal needs a shape with at least 2 axes, got {shape}.")
    rest = list(shape)
    columns = rest.pop(column_axis)
    matrix = random.orthogonal(key, math.prod(rest), (), dtype, columns)
    return jnp.moveaxis(ops.reshape(matrix, (*rest, columns)), -1, column_axis) * jnp.asarray(scale, dtype)


@fused("key", "scale")
def _delta_orthogonal(key: Array, shape: Shape, dtype: DType, scale: ArrayLike, column_axis: int) -> Array:
    if not 3 <= len(shape) <= 5 or shape[-1] < shape[-2]:
        raise ValueError(
            f"initializers.delta_orthogonal needs 1 to 3 window axes, then inputs <= outputs, got shape {shape}."
        )
    window = shape[:-2]
    centre = ops.expand_dims(_orthogonal(key, shape[-2:], dtype, scale, column_axis), range(len(window)))
    padding = [((size - 1) // 2, size // 2, 0) for size in window]
    return ops.pad(centre, ops.scalar_like(centre, 0), [*padding, (0, 0, 0), (0, 0, 0)])


def orthogonal(scale: ArrayLike = 1.0, column_axis: int = -1, dtype: DTypeLike = None) -> Initializer:
    """`scale` times a random orthogonal matrix, with `column_axis` as its columns and all other axes as its rows."""
    return _initializer(_orthogonal, dtype, scale, column_axis)


def delta_orthogonal(scale: ArrayLike = 1.0, column_axis: int = -1, dtype: DTypeLike = None) -> Initializer:
    """A convolution kernel that is orthogonal at the window's centre and 0 elsewhere (Xiao et al., 2018)."""
    return _initializer(_delta_orthogonal, dtype, scale, column_axis)
