"""Networks as combinations of layers: `jax.example_libraries.stax`.

A layer is two functions. `init(rng, input_shape)` gives the output's shape and the parameters, and
`apply(params, inputs, **kwargs)` gives the output. A batch axis of any size may be written as -1.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import lax, random
from webjax.core.array import Array
from webjax.core.avals import Shape, ShapeDtypeStruct
from webjax.nn import elu, gelu, leaky_relu, log_softmax, relu, selu, sigmoid, softmax, softplus, standardize
from webjax.nn.initializers import Initializer, glorot_normal, normal, ones, zeros

Layer = tuple[Callable[..., Any], Callable[..., Any]]
Sizes = Sequence[int]

glorot, randn, logsoftmax = glorot_normal, normal, log_softmax
_WEIGHTS, _BIAS, _TINY_BIAS = glorot_normal(), normal(), normal(1e-6)


def _output_shape(function: Callable[..., Array], inputs: Shape, *others: Shape) -> Shape:
    """Finds the shape by tracing. A size of -1 is traced as 0 and restored."""
    specs = [ShapeDtypeStruct([max(size, 0) for size in shape], jnp.float32) for shape in (inputs, *others)]
    return tuple(-1 if size == 0 and -1 in inputs else size for size in webjax.eval_shape(function, *specs).shape)


def _stateless(reshape: Callable[[Any], Any], function: Callable[[Any], Any]) -> Layer:
    return lambda rng, input_shape: (reshape(input_shape), ()), lambda params, inputs, **kwargs: function(inputs)


def Dense(out_dim: int, W_init: Initializer = _WEIGHTS, b_init: Initializer = _BIAS) -> Layer:
    """An affine map of the last axis."""

    def init(rng: Array, input_shape: Shape) -> Any:
        for_weights, for_bias = random.split(rng)
        params = W_init(for_weights, (input_shape[-1], out_dim)), b_init(for_bias, (out_dim,))
        return (*input_shape[:-1], out_dim), params

    return init, lambda params, inputs, **kwargs: jnp.dot(inputs, params[0]) + params[1]


def _convolution(convolve: Callable[..., Array]) -> Callable[..., Layer]:
    def layer(
        dimension_numbers: tuple[str, str, str],
        out_chan: int,
        filter_shape: Sizes,
        strides: Sizes | None = None,
        padding: Any = "VALID",
        W_init: Initializer | None = None,
        b_init: Initializer = _TINY_BIAS,
    ) -> Layer:
        """A convolution and a bias. `dimension_numbers` spells the axes of the input, the kernel and the output."""
        source, kernel, target = dimension_numbers
        make_kernel = W_init or glorot_normal(kernel.index("I"), kernel.index("O"))

        def linear(inputs: Array, weights: Array) -> Array:
            steps = strides or (1,) * len(filter_shape)
            return convolve(inputs, weights, steps, padding, dimension_numbers=dimension_numbers)

        def init(rng: Array, input_shape: Shape) -> Any:
            sizes = dict(zip([axis for axis in kernel if axis not in "IO"], filter_shape, strict=True))
            sizes.update(I=input_shape[source.index("C")], O=out_chan)
            kernel_shape = tuple(sizes[axis] for axis in kernel)
            bias_shape = tuple(out_chan if axis == "C" else 1 for axis in target)
            for_weights, for_bias = random.split(rng)
            params = make_kernel(for_weights, kernel_shape), b_init(for_bias, bias_shape)
            return _output_shape(linear, input_shape, kernel_shape), params

        return init, lambda params, inputs, **kwargs: linear(inputs, params[0]) + params[1]

    return layer


GeneralConv, GeneralConvTranspose = _convolution(lax.conv_general_dilated), _convolution(lax.conv_transpose)
Conv = functools.partial(GeneralConv, ("NHWC", "HWIO", "NHWC"))
ConvTranspose = functools.partial(GeneralConvTranspose, ("NHWC", "HWIO", "NHWC"))
Conv1DTranspose = functools.partial(GeneralConvTranspose, ("NHC", "HIO", "NHC"))


def BatchNorm(
    axis: int | tuple[int, ...] = (0, 1, 2),
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    beta_init: Initializer = zeros,
    gamma_init: Initializer = ones,
) -> Layer:
    """Standardises over `axis` with the batch's own moments, then scales and shifts."""
    axes = (axis,) if isinstance(axis, int) else tuple(axis)

    def init(rng: Array, input_shape: Shape) -> Any:
        shape = tuple(size for d, size in enumerate(input_shape) if d not in axes)
        for_shift, for_scale = random.split(rng)
        return input_shape, (
            beta_init(for_shift, shape) if center else (),
            gamma_init(for_scale, shape) if scale else (),
        )

    def apply(params: Any, x: Array, **kwargs: Any) -> Array:
        y = standardize(x, axes, epsilon=epsilon)
        y = y * jnp.expand_dims(params[1], axes) if scale else y
        return y + jnp.expand_dims(params[0], axes) if center else y

    return init, apply


def elementwise(fun: Callable[..., Any], **fun_kwargs: Any) -> Layer:
    """A function that keeps its input's shape, as a layer."""
    return _stateless(lambda shape: shape, functools.partial(fun, **fun_kwargs))


Tanh, Relu, Exp, Sigmoid, Softplus = map(elementwise, (jnp.tanh, relu, jnp.exp, sigmoid, softplus))
Elu, LeakyRelu, Selu, Gelu, Softmax, LogSoftmax = map(elementwise, (elu, leaky_relu, selu, gelu, softmax, log_softmax))
Identity = elementwise(lambda x: x)
Flatten = _stateless(lambda shape: (shape[0], math.prod(shape[1:])), lambda x: jnp.reshape(x, (x.shape[0], -1)))
FanInSum = _stateless(lambda shapes: shapes[0], sum)


def FanOut(num: int) -> Layer:
    """A list of `num` copies of the input."""
    return _stateless(lambda shape: [shape] * num, lambda x: [x] * num)


def FanInConcat(axis: int = -1) -> Layer:
    """Joins a list of inputs along `axis`."""

    def joined(shapes: Sequence[Shape]) -> Shape:
        sizes = list(shapes[0])
        sizes[axis] = sum(shape[axis] for shape in shapes)
        return tuple(sizes)

    return _stateless(joined, lambda inputs: jnp.concatenate(inputs, axis))


def _pooling(combine: Callable[..., Array], identity: float, average: bool = False) -> Callable[..., Layer]:
    def layer(
        window_shape: Sizes, strides: Sizes | None = None, padding: Any = "VALID", spec: str | None = None
    ) -> Layer:
        """Reduces each window. `spec` spells the input's axes, such as "NCHW"; by default channels are last."""
        axes = spec or "N" + "*" * len(window_shape) + "C"

        def on_all_axes(spatial: Sizes) -> tuple[int, ...]:
            sizes = iter(spatial)
            return tuple(1 if axis in "NC" else next(sizes) for axis in axes)

        window, steps = on_all_axes(window_shape), on_all_axes(strides or (1,) * len(window_shape))

        def reduce(x: Array) -> Array:
            return lax.reduce_window(x, identity, combine, window, steps, padding)

        def mean(x: Array) -> Array:
            spatial = [size for size, axis in zip(x.shape, axes, strict=True) if axis not in "NC"]
            return reduce(x) / reduce(jnp.ones(on_all_axes(spatial), x.dtype))

        return _stateless(functools.partial(_output_shape, reduce), mean if average else reduce)

    return layer


MaxPool, SumPool, AvgPool = _pooling(lax.max, -math.inf), _pooling(lax.add, 0.0), _pooling(lax.add, 0.0, average=True)


def Dropout(rate: float, mode: str = "train") -> Layer:
    """In mode "train", KEEPS each element with probability `rate` and scales it by 1 / rate."""

    def apply(params: Any, inputs: Array, **kwargs: Any) -> Array:
        if kwargs.get("rng") is None:
            raise ValueError("Dropout needs a key. Call apply(params, inputs, rng=key).")
        if mode != "train":
            return inputs
        return jnp.where(random.bernoulli(kwargs["rng"], rate, inputs.shape), inputs / rate, 0)

    return Identity[0], apply


def _bound(layers: Sequence[Layer], params: Any, rng: Array | None, kwargs: dict[str, Any]) -> Iterator[Any]:
    """Each layer's `apply`, given its parameters and a key of its own."""
    keys: Any = [None] * len(layers) if rng is None else random.split(rng, len(layers))
    for (_, apply), own, key in zip(layers, params, keys, strict=True):
        yield functools.partial(apply, own, rng=key, **kwargs)


def serial(*layers: Layer) -> Layer:
    """The layers, one after another."""

    def init(rng: Array, input_shape: Any) -> Any:
        params = []
        for init_layer, _ in layers:
            rng, key = random.split(rng)
            input_shape, own = init_layer(key, input_shape)
            params.append(own)
        return input_shape, params

    def apply(params: Any, inputs: Any, rng: Array | None = None, **kwargs: Any) -> Any:
        return functools.reduce(lambda x, layer: layer(x), _bound(layers, params, rng, kwargs), inputs)

    return init, apply


def parallel(*layers: Layer) -> Layer:
    """The layers side by side, each on its own item of a list of inputs."""

    def init(rng: Array, input_shape: Any) -> Any:
        rows = zip(layers, random.split(rng, len(layers)), input_shape, strict=True)
        return tuple(zip(*[layer[0](key, shape) for layer, key, shape in rows], strict=True))

    def apply(params: Any, inputs: Any, rng: Array | None = None, **kwargs: Any) -> Any:
        return [layer(x) for layer, x in zip(_bound(layers, params, rng, kwargs), inputs, strict=True)]

    return init, apply


def shape_dependent(make_layer: Callable[[Shape], Layer]) -> Layer:
    """The layer that `make_layer` builds once the input's shape is known."""
    return (
        lambda rng, input_shape: make_layer(input_shape)[0](rng, input_shape),
        lambda params, inputs, **kwargs: make_layer(inputs.shape)[1](params, inputs, **kwargs),
    )
