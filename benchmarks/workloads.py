"""The twelve workloads in plain JAX, with their sizes and their float64 checks."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import reference
from checks import Check, f64, matches, require_same_update, sample

Shape = tuple[int, ...]
LEARNING_RATE = 0.01


@functools.lru_cache(maxsize=3)
def _noise(seed: int, size: int) -> np.ndarray:
    values = np.random.default_rng(seed).random(size, np.float32)
    values *= 2
    values -= 1
    return values


def uniform(*shapes: Shape) -> list[np.ndarray]:
    """Arrays of values between -1 and 1, the same in every run."""
    return [_noise(seed, math.prod(shape)).reshape(shape) for seed, shape in enumerate(shapes)]


def network_inputs(*shapes: Shape) -> list[np.ndarray]:
    """Weights scaled to keep activations near 1, then examples, then one-hot labels."""
    *weights, x, scores = uniform(*shapes)
    fan_ins = [w[0].size if w.ndim == 4 else len(w) for w in weights]
    labels = np.eye(scores.shape[-1], dtype=np.float32)[scores.argmax(-1)]
    return [*(w * math.sqrt(3 / fan_in) for w, fan_in in zip(weights, fan_ins)), x, labels]


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str
    """The name under which each peer keeps its own form of `function`."""
    function: Callable[..., Any]
    shapes: Sequence[Shape]
    expect: Callable[..., Check]
    """Takes the inputs and computes the reference, once for all contenders."""
    make_inputs: Callable[..., list[np.ndarray]] = uniform
    jit: bool = True
    max_calls: int = 100
    """In one round. A peer may hold the output of every queued call."""
    parameters: int = 0
    """How many of the first inputs come back updated as the first outputs."""


def _expect_matmul(a: np.ndarray, b: np.ndarray) -> Check:
    rows = sample(len(a), 6)
    return matches(reference.matmul(a[rows], b), (len(a), b.shape[1]), rows)


def _expect_matvec(a: np.ndarray, v: np.ndarray) -> Check:
    rows = sample(len(a), 256)
    return matches(f64(a[rows]) @ f64(v), (len(a),), rows)


def _expect_rows(function: Callable[[np.ndarray], np.ndarray], count: int) -> Callable[[np.ndarray], Check]:
    def expect(x: np.ndarray) -> Check:
        rows = sample(len(x), count)
        return matches(function(f64(x[rows])), x.shape, rows)

    return expect


def _expect_sum(x: np.ndarray) -> Check:
    # The sum itself may fall near zero, so the scale is its standard deviation.
    return matches(np.asarray(x.sum(dtype=np.float64)), scale=math.sqrt(x.size / 3))


def _expect_conv(x: np.ndarray, w: np.ndarray) -> Check:
    images, filters = sample(len(x), 3), sample(len(w))
    want = reference.conv(f64(x[images]), f64(w[filters]))
    return matches(want, (len(x), len(w), *x.shape[2:]), np.ix_(images, filters))


def _expect_attention(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> Check:
    tokens = sample(q.shape[1])
    return matches(reference.attention(q[:, tokens], k, v), q.shape, (slice(None), tokens))


def _mlp_loss(weights: Sequence[jax.Array], x: jax.Array, y: jax.Array) -> jax.Array:
    hidden = jax.nn.relu(jax.nn.relu(x @ weights[0]) @ weights[1])
    return -(jax.nn.log_softmax(hidden @ weights[2]) * y).sum()


def _mlp_step(*args: jax.Array) -> list[jax.Array]:
    *weights, x, y = args
    return [w - LEARNING_RATE * g for w, g in zip(weights, jax.grad(_mlp_loss)(weights, x, y))]


def _expect_mlp(*args: np.ndarray) -> Check:
    *weights, x, y = map(f64, args)
    layers = [x]
    for w in weights[:-1]:
        layers.append(np.maximum(reference.matmul(layers[-1], w), 0))
    cotangent = reference.softmax(reference.matmul(layers[-1], weights[-1])) - y
    updated: list[np.ndarray] = []
    for w, layer in zip(weights[::-1], layers[::-1]):
        updated.insert(0, w - LEARNING_RATE * reference.matmul(layer.T, cotangent))
        if layer is not x:
            cotangent = reference.matmul(cotangent, w.T) * (layer > 0)

    def check(outputs: Sequence[np.ndarray]) -> None:
        for before, got, want in zip(weights, outputs, updated, strict=True):
            require_same_update(before, got, want)

    return check


def label(*sizes: int) -> str:
    return "x".join(f"{size >> 20}M" if size % 2**20 == 0 else str(size) for size in sizes)


def matmul(n: int) -> Workload:
    return Workload(f"matmul {n}", "matmul", jnp.matmul, [(n, n), (n, n)], _expect_matmul)


def memory_bound(rows: int, columns: int) -> list[Workload]:
    matrix, size = (rows, columns), rows * columns
    gelu, expect_gelu = lambda x: jax.nn.gelu(x * 1.5 + 0.5), lambda x: reference.gelu(x * 1.5 + 0.5)
    name = label(*matrix)
    return [
        Workload(f"matvec {name}", "matvec", jnp.matmul, [matrix, (columns,)], _expect_matvec),
        Workload(f"gelu chain {label(size)}", "gelu", gelu, [(size,)], _expect_rows(expect_gelu, 65536)),
        Workload(f"sum {label(size)}", "sum", jnp.sum, [(size,)], _expect_sum),
        Workload(f"softmax {name}", "softmax", jax.nn.softmax, [matrix], _expect_rows(reference.softmax, 32)),
        Workload(
            f"layernorm {name}", "layernorm", jax.nn.standardize, [matrix], _expect_rows(reference.standardize, 32)
        ),
    ]


def conv(images: Shape) -> Workload:
    function, filters = lambda x, w: jax.lax.conv(x, w, (1, 1), "SAME"), (images[1], images[1], 3, 3)
    return Workload(f"conv {label(*images)}, 3x3", "conv", function, [images, filters], _expect_conv)


def mlp(batch: int, features: int, hidden: int) -> Workload:
    shapes = [(features, hidden), (hidden, hidden), (hidden, 10), (batch, features), (batch, 10)]
    name = f"MLP step {features}-{hidden}-{hidden}-10, batch {batch}"
    return Workload(name, "mlp", _mlp_step, shapes, _expect_mlp, network_inputs)


def _twelve(medium: int, large: int, images: Shape, tokens: Shape, length: int, network: Shape) -> list[Workload]:
    attention, vector = jax.nn.dot_product_attention, [(length,)]
    return [
        matmul(medium),
        matmul(large),
        *memory_bound(large, large),
        conv(images),
        Workload(f"attention {label(*tokens)}", "attention", attention, [tokens] * 3, _expect_attention),
        Workload(f"sort {label(length)}", "sort", jnp.sort, vector, lambda x: matches(np.sort(x), tolerance=0)),
        Workload(f"cumsum {label(length)}", "cumsum", jnp.cumsum, vector, lambda x: matches(np.cumsum(f64(x)))),
        mlp(*network),
    ]


def round_sizes(small: bool) -> list[Workload]:
    if small:
        return _twelve(64, 256, (2, 8, 16, 16), (1, 64, 2, 32), 4096, (16, 64, 32))
    return _twelve(1024, 4096, (32, 64, 56, 56), (4, 1024, 12, 64), 2**20, (256, 784, 512))


def awkward_sizes(small: bool) -> list[Workload]:
    if small:
        return _twelve(50, 251, (3, 7, 15, 17), (1, 61, 3, 20), 4093, (15, 61, 30))
    return _twelve(1000, 4093, (31, 61, 55, 57), (3, 1000, 11, 60), 1_000_003, (250, 781, 500))
