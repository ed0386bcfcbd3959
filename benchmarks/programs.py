"""Three whole programs in plain JAX, each beside its forward pass in float64."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import reference
from checks import GRADIENT_TOLERANCE, Check, f64, require, require_close, sample
from workloads import LEARNING_RATE, Shape, Workload, label, network_inputs, uniform

HEADS = 4


def _cnn(weights: Sequence[jax.Array], x: jax.Array) -> jax.Array:
    for w in weights[:2]:
        x = jax.nn.relu(jax.lax.conv(x, w, (1, 1), "SAME"))
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
    return jax.nn.relu(x.reshape(len(x), -1) @ weights[2]) @ weights[3]


def _cnn_reference(weights: Sequence[np.ndarray], x: np.ndarray) -> np.ndarray:
    for w in weights[:2]:
        x = np.maximum(reference.conv(x, w), 0)
        x = functools.reduce(np.maximum, (x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)))
    return reference.matmul(np.maximum(reference.matmul(x.reshape(len(x), -1), weights[2]), 0), weights[3])


def _transformer(weights: Sequence[jax.Array], x: jax.Array) -> jax.Array:
    embedding, positions, *blocks, readout = weights
    x = x @ embedding + positions
    for start in range(0, len(blocks), 6):
        *projections, merge, up, down = blocks[start : start + 6]
        normal = jax.nn.standardize(x)
        q, k, v = ((normal @ w).reshape(*x.shape[:2], HEADS, -1) for w in projections)
        x = x + jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ merge
        x = x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down
    return jax.nn.standardize(x) @ readout


def _transformer_reference(weights: Sequence[np.ndarray], x: np.ndarray) -> np.ndarray:
    matmul, standardize = reference.matmul, reference.standardize
    embedding, positions, *blocks, readout = weights
    x = matmul(x, embedding) + positions
    for start in range(0, len(blocks), 6):
        *projections, merge, up, down = blocks[start : start + 6]
        normal = standardize(x)
        q, k, v = (matmul(normal, w).reshape(*x.shape[:2], HEADS, -1) for w in projections)
        x = x + matmul(reference.attention(q, k, v, causal=True).reshape(x.shape), merge)
        x = x + matmul(reference.gelu(matmul(standardize(x), up)), down)
    return matmul(standardize(x), readout)


def _training(name: str, kind: str, model: Callable, model_reference: Callable, shapes: Sequence[Shape]) -> Workload:
    """A step of gradient descent on the cross-entropy, which returns the new weights and then the loss."""

    def step(*args: jax.Array) -> list[jax.Array]:
        *weights, x, y = args
        loss = lambda weights: -(jax.nn.log_softmax(model(weights, x)) * y).sum()
        value, gradients = jax.value_and_grad(loss)(weights)
        return [*(w - LEARNING_RATE * g for w, g in zip(weights, gradients)), value]

    def expect(*args: np.ndarray) -> Check:
        *weights, x, y = map(f64, args)
        loss = lambda weights: -(reference.log_softmax(model_reference(weights, x)) * y).sum()
        value = loss(weights)

        def check(outputs: Sequence[np.ndarray]) -> None:
            *updated, got = outputs
            require_close(got, value)
            gradients = [(w - new.reshape(w.shape)) / LEARNING_RATE for w, new in zip(weights, updated, strict=True)]
            # Along the gradient a wrong scale shows, and along the noise anything else. Each weight counts equally.
            rng, nudge, norms = np.random.default_rng(0), 1e-9, [np.linalg.norm(g) for g in gradients]
            directions = [(g / norm + rng.standard_normal(g.shape)) / norm for g, norm in zip(gradients, norms)]
            slope = (loss([w + nudge * d for w, d in zip(weights, directions)]) - value) / nudge
            error = abs(sum(np.vdot(g, d) for g, d in zip(gradients, directions)) - slope) / len(weights) ** 0.5
            require(error, GRADIENT_TOLERANCE, "the gradient, against a finite difference,")

        return check

    return Workload(name, kind, step, shapes, expect, network_inputs, parameters=len(shapes) - 2)


def cnn(batch: int, side: int, channels: int) -> Workload:
    filters = [(channels, 1, 3, 3), (2 * channels, channels, 3, 3)]
    dense = [(2 * channels * (side // 4) ** 2, 4 * channels), (4 * channels, 10)]
    shapes = [*filters, *dense, (batch, 1, side, side), (batch, 10)]
    name = f"CNN step {label(batch, side, side)}, {channels} and {2 * channels} channels"
    return _training(name, "cnn", _cnn, _cnn_reference, shapes)


def transformer(batch: int, tokens: int, width: int, layers: int, vocabulary: int) -> Workload:
    block = [(width, width)] * 4 + [(width, 4 * width), (4 * width, width)]
    weights = [(vocabulary, width), (tokens, width), *block * layers, (width, vocabulary)]
    name = f"transformer step {label(batch, tokens, width)}, depth {layers}"
    shapes = weights + [(batch, tokens, vocabulary)] * 2
    return _training(name, "transformer", _transformer, _transformer_reference, shapes)


def _rnn(w: jax.Array, u: jax.Array, start: jax.Array, xs: jax.Array) -> jax.Array:
    """The sum of all the states: the last one alone has forgotten most of the steps."""

    def step(carry: tuple[jax.Array, jax.Array], x: jax.Array) -> tuple[tuple[jax.Array, jax.Array], None]:
        state = jnp.tanh(carry[0] @ w + x @ u)
        return (state, carry[1] + state), None

    return jax.lax.scan(step, (start, jnp.zeros_like(start)), xs)[0][1]


def _rnn_inputs(*shapes: Shape) -> list[np.ndarray]:
    w, u, start, xs = uniform(*shapes)
    return [w / len(w) ** 0.5, u / len(u) ** 0.5, start, xs]


def _expect_rnn(w: np.ndarray, u: np.ndarray, start: np.ndarray, xs: np.ndarray) -> Check:
    rows = sample(len(start), 4)
    w, u, state, total = f64(w), f64(u), f64(start[rows]), 0.0
    for x in f64(xs[:, rows]):
        state = np.tanh(state @ w + x @ u)
        total = total + state
    return lambda outputs: require_close(outputs[0].reshape(start.shape)[rows], total)


def rnn(steps: int, batch: int, features: int, hidden: int) -> Workload:
    shapes = [(hidden, hidden), (features, hidden), (batch, hidden), (steps, batch, features)]
    name = f"RNN scan, {steps} steps of {label(batch, hidden)}"
    return Workload(name, "rnn", _rnn, shapes, _expect_rnn, _rnn_inputs)


def programs(small: bool) -> list[Workload]:
    if small:
        return [cnn(4, 12, 4), transformer(2, 16, 32, 1, 16), rnn(50, 4, 8, 16)]
    return [cnn(64, 28, 32), transformer(8, 128, 128, 2, 64), rnn(1000, 32, 32, 128)]
