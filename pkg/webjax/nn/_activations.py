"""Activation functions and one-hot encoding."""

import math
import operator
from typing import Any

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_axis
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import as_array, promote, promote_inexact
from webjax.transforms.custom_derivatives import custom_jvp
from webjax.transforms.fused import fused

__all__ = [
    "celu",
    "elu",
    "gelu",
    "glu",
    "hard_sigmoid",
    "hard_silu",
    "hard_swish",
    "hard_tanh",
    "identity",
    "leaky_relu",
    "log1mexp",
    "log_sigmoid",
    "mish",
    "one_hot",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "soft_sign",
    "softplus",
    "sparse_plus",
    "sparse_sigmoid",
    "squareplus",
    "swish",
    "tanh",
]


def _floats(name: str, x: Any) -> Array:
    return promote_inexact(f"nn.{name}", x)[0]


@custom_jvp
def _relu(x: Array) -> Array:
    return ops.max(x, 0)


@custom_jvp
def _relu6(x: Array) -> Array:
    return ops.min(ops.max(x, 0), 6)


_relu.defjvps(lambda g, y, x: ops.where(ops.gt(x, 0), g, 0))
_relu6.defjvps(lambda g, y, x: ops.where(ops.bitwise_and(ops.gt(x, 0), ops.lt(x, 6)), g, 0))


@fused()
def relu(x: ArrayLike) -> Array:
    """max(x, 0). The derivative at 0 is 0."""
    return _relu(promote("nn.relu", x, 0)[0])


@fused()
def relu6(x: ArrayLike) -> Array:
    """x held between 0 and 6. The derivative at both corners is 0."""
    return _relu6(promote("nn.relu6", x, 0.0)[0])


def identity(x: ArrayLike) -> Array:
    """x, as an array."""
    return as_array("nn.identity", x)


@fused()
def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent."""
    return ops.tanh(_floats("tanh", x))


@fused()
def sigmoid(x: ArrayLike) -> Array:
    """1 / (1 + exp(-x))."""
    return ops.logistic(as_array("nn.sigmoid", x))


@fused()
def silu(x: ArrayLike) -> Array:
    """x * sigmoid(x)."""
    x = as_array("nn.silu", x)
    return x * ops.logistic(x)


@fused()
def softplus(x: ArrayLike) -> Array:
    """log(1 + exp(x))."""
    return jnp.logaddexp(as_array("nn.softplus", x), 0)


@fused()
def log_sigmoid(x: ArrayLike) -> Array:
    """log(sigmoid(x)), without underflow."""
    return -softplus(-as_array("nn.log_sigmoid", x))


@fused()
def mish(x: ArrayLike) -> Array:
    """x * tanh(softplus(x))."""
    return as_array("nn.mish", x) * ops.tanh(softplus(x))


@fused()
def soft_sign(x: ArrayLike) -> Array:
    """x / (1 + |x|)."""
    x = as_array("nn.soft_sign", x)
    return x / (abs(x) + 1)


@fused("x", "b")
def squareplus(x: ArrayLike, b: ArrayLike = 4) -> Array:
    """(x + sqrt(x**2 + b)) / 2."""
    x, b = promote_inexact("nn.squareplus", x, b)
    return (x + ops.sqrt(ops.square(x) + b)) / 2


@fused()
def sparse_plus(x: ArrayLike) -> Array:
    """0 below -1, x above 1, and the parabola (x + 1)**2 / 4 between."""
    x = as_array("nn.sparse_plus", x)
    return jnp.where(x <= -1, 0.0, jnp.where(x >= 1, x, ops.square(x + 1.0) / 4))


@fused()
def sparse_sigmoid(x: ArrayLike) -> Array:
    """The derivative of `sparse_plus`: a ramp from 0 at -1 to 1 at 1."""
    return ops.min(ops.max(as_array("nn.sparse_sigmoid", x) + 1.0, 0), 2) * 0.5


@fused("x", "negative_slope")
def leaky_relu(x: ArrayLike, negative_slope: ArrayLike = 0.01) -> Array:
    """x where it is not negative, else negative_slope * x."""
    x = as_array("nn.leaky_relu", x)
    return jnp.where(x >= 0, x, x * negative_slope)


@fused("x", "alpha")
def elu(x: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """x where it is positive, else alpha * (exp(x) - 1)."""
    x = as_array("nn.elu", x)
    positive = x > 0
    # An overflow in the unused branch would make the gradient NaN.
    return jnp.where(positive, x, ops.expm1(jnp.where(positive, 0.0, x)) * alpha)


@fused("x", "alpha")
def celu(x: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """x where it is positive, else alpha * (exp(x / alpha) - 1)."""
    x, alpha, _ = promote("nn.celu", x, alpha, 0.0)
    return ops.max(x, 0) + alpha * ops.expm1(ops.min(x, 0) / alpha)


@fused()
def selu(x: ArrayLike) -> Array:
    """`elu` with the constants that keep mean 0 and variance 1 (Klambauer et al., 2017)."""
    return elu(x, 1.6732632423543772) * 1.0507009873554805


@fused()
def gelu(x: ArrayLike, approximate: bool = True) -> Array:
    """x times the normal distribution function at x, or a tanh curve close to it (Hendrycks and Gimpel, 2016)."""
    x = _floats("gelu", x)
    x = ops.cast(x, x.dtype)
    if not approximate:
        return 0.5 * x * lax.erfc(x * -math.sqrt(0.5))
    return x * (0.5 * (1 + ops.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * ops.integer_pow(x, 3)))))


@fused()
def glu(x: ArrayLike, axis: int = -1) -> Array:
    """The first half of `axis` times the sigmoid of the second half."""
    x = as_array("nn.glu", x)
    axis = canonical_axis(axis, x.ndim, "nn.glu")
    if x.shape[axis] % 2:
        raise AssertionError(f"nn.glu halves axis {axis}, so its size must be even, got {x.aval}.")
    value, gate = ops.split(x, [x.shape[axis] // 2] * 2, axis)
    return value * ops.logistic(gate)


@fused()
def hard_tanh(x: ArrayLike) -> Array:
    """x held between -1 and 1. The derivative at both corners is 1."""
    x = as_array("nn.hard_tanh", x)
    return jnp.where(x > 1, 1, jnp.where(x < -1, -1, x))


@fused()
def hard_sigmoid(x: ArrayLike) -> Array:
    """A ramp from 0 at -3 to 1 at 3."""
    return _relu6(as_array("nn.hard_sigmoid", x) + 3.0) / 6


@fused()
def hard_silu(x: ArrayLike) -> Array:
    """x * hard_sigmoid(x)."""
    return as_array("nn.hard_silu", x) * hard_sigmoid(x)


swish, hard_swish = silu, hard_silu


@custom_jvp
def _log1mexp(x: Array) -> Array:
    # Each form loses digits on the other side of log 2 (Maechler, 2012).
    return ops.where(x < math.log(2), ops.log(-ops.expm1(-x)), ops.log1p(-ops.exp(-x)))


_log1mexp.defjvps(lambda g, y, x: g / ops.expm1(x))


@fused()
def log1mexp(x: ArrayLike) -> Array:
    """log(1 - exp(-x)) for x >= 0."""
    return _log1mexp(_floats("log1mexp", x))


@fused("x")
def _one_hot(x: ArrayLike, count: int, dtype: DTypeLike, axis: int) -> Array:
    x = as_array("nn.one_hot", x)
    axis = canonical_axis(axis, x.ndim + 1, "nn.one_hot")
    if x.itemsize < 4:
        x = ops.cast(x, dtypes.float32 if x.aval.kind == "f" else dtypes.int32)
    classes = ops.broadcasted_iota(x.dtype, ops.insert_at((1,) * x.ndim, axis, count), axis)
    hot = ops.eq(ops.expand_dims(x, [axis]), classes)
    return ops.cast(hot, dtypes.user_dtype(float if dtype is None else dtype, "nn.one_hot"))


def one_hot(x: Any, num_classes: int, *, dtype: DTypeLike = None, axis: int = -1) -> Array:
    """A new axis that is 1 at position x and 0 elsewhere. An x out of range gives only zeros."""
    count = concrete_or_error(operator.index, num_classes, "nn.one_hot: num_classes sets the shape of the result.")
    return _one_hot(jnp.asarray(x) if isinstance(x, (list, tuple)) else x, count, dtype, axis)
