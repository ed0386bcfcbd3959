"""Trains an MLP and a small CNN to read handwritten digits.

This is plain JAX: it runs unchanged with `python mnist.py` on JAX, and with `webjax run mnist.py` in a browser.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Layer = dict[str, jax.Array]
Params = list[Layer]
Model = Callable[[Params, jax.Array], jax.Array]

BATCH_SIZE = 50
MOMENTUM = 0.9


def load_digits(split: str) -> tuple[np.ndarray, np.ndarray]:
    """Images of shape (n, 28, 28, 1) with values from 0 to 1, and their labels."""
    with np.load(Path(__file__).with_name("mnist_5k.npz")) as data:
        return data[f"{split}_images"][..., None].astype(np.float32) / 255, data[f"{split}_labels"].astype(np.int32)


def init(key: jax.Array, shapes: list[tuple[int, ...]]) -> Params:
    """A layer for each shape, whose last axis is its outputs, with He's initialisation."""
    keys = jax.random.split(key, len(shapes))
    return [
        {"w": jax.random.normal(k, shape) * math.sqrt(2 / math.prod(shape[:-1])), "b": jnp.zeros(shape[-1])}
        for k, shape in zip(keys, shapes)
    ]


def dense(layer: Layer, x: jax.Array) -> jax.Array:
    return x.reshape(x.shape[0], -1) @ layer["w"] + layer["b"]


def conv(layer: Layer, x: jax.Array, stride: int, padding: str) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, layer["w"], (stride, stride), padding, dimension_numbers=layout) + layer["b"]


def max_pool(x: jax.Array) -> jax.Array:
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def mlp(params: Params, x: jax.Array) -> jax.Array:
    return dense(params[1], jax.nn.relu(dense(params[0], x)))


def cnn(params: Params, x: jax.Array) -> jax.Array:
    x = max_pool(jax.nn.relu(conv(params[0], x, 2, "VALID")))  # 28x28 -> 12x12 -> 6x6
    x = max_pool(jax.nn.relu(conv(params[1], x, 1, "SAME")))  # 6x6 -> 3x3
    return dense(params[2], x)


def train(name: str, model: Model, params: Params, steps: int, learning_rate: float) -> None:
    """Gradient descent with momentum and a falling learning rate, then a test on digits that it never saw."""

    def loss_of(params: Params, images: jax.Array, labels: jax.Array) -> jax.Array:
        log_probabilities = jax.nn.log_softmax(model(params, images))
        return -jnp.mean(jnp.sum(jax.nn.one_hot(labels, 10) * log_probabilities, axis=-1))

    loss_and_grads = jax.jit(jax.value_and_grad(loss_of))

    @jax.jit
    def update(params: Params, velocity: Params, grads: Params, rate: float) -> tuple[Params, Params]:
        velocity = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocity, grads)
        return jax.tree.map(lambda p, v: p - rate * v, params, velocity), velocity

    @jax.jit
    def accuracy_of(params: Params, images: jax.Array, labels: jax.Array) -> jax.Array:
        return jnp.mean(jnp.argmax(model(params, images), axis=-1) == labels)

    started = time.perf_counter()
    images, labels = load_digits("train")
    velocity = jax.tree.map(jnp.zeros_like, params)
    for step in range(1, steps + 1):
        first = (step - 1) * BATCH_SIZE % len(images)
        batch = slice(first, first + BATCH_SIZE)
        loss, grads = loss_and_grads(params, images[batch], labels[batch])
        params, velocity = update(params, velocity, grads, learning_rate * (1 - (step - 1) / steps))
        if step < 5 or step % 5 == 0:
            print(f"{name} step {step:3d}/{steps}  loss {float(loss):.5f}")
    accuracy = float(accuracy_of(params, *load_digits("test")))
    print(f"{name} held-out accuracy {accuracy:.1%} after {time.perf_counter() - started:.1f} s")


def main() -> None:
    mlp_key, cnn_key = jax.random.split(jax.random.key(0))
    train("mlp", mlp, init(mlp_key, [(784, 64), (64, 10)]), steps=160, learning_rate=0.15)
    train("cnn", cnn, init(cnn_key, [(5, 5, 1, 8), (3, 3, 8, 16), (144, 10)]), steps=120, learning_rate=0.06)


if __name__ == "__main__":
    main()
