"""The script that cpu.py starts in Pyodide: the CPU workloads, numpy's forms of them, and the contenders."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import workloads
from checks import matches
from contenders import PeerTrial
from method import Contender, JaxTrial, compare
from records import Record, emit
from workloads import LEARNING_RATE, Workload

Product = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    powers /= powers.sum(-1, keepdims=True)
    return powers


def _layernorm(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(-1, keepdims=True)
    centred /= np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
    return centred


def _gelu(x: np.ndarray) -> np.ndarray:
    x = x * 1.5 + 0.5
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))


def _conv(product: Product, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), axis=(2, 3))
    patches = windows.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), w[0].size, -1)
    return np.stack([product(w.reshape(len(w), -1), image) for image in patches])


def _mlp(product: Product, *args: np.ndarray) -> list[np.ndarray]:
    *weights, x, y = args
    layers, updated = [x], list[np.ndarray]()
    for w in weights[:-1]:
        layers.append(np.maximum(product(layers[-1], w), 0))
    cotangent = _softmax(product(layers[-1], weights[-1])) - y
    for w, layer in zip(weights[::-1], layers[::-1]):
        updated.insert(0, w - LEARNING_RATE * product(layer.T, cotangent))
        if layer is not x:
            cotangent = product(cotangent, w.T) * (layer > 0)
    return updated


def _einsum(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pyodide's numpy has no BLAS, and its einsum walks memory in a better order than its matmul."""
    return np.einsum("ik,kj->ij", np.ascontiguousarray(a), np.ascontiguousarray(b))


def _scan(state: jax.Array, xs: jax.Array) -> jax.Array:
    return jax.lax.scan(lambda state, x: (jnp.tanh(0.9 * state + x),) * 2, state, xs)[1]


def _python_loop(state: np.ndarray, xs: np.ndarray) -> np.ndarray:
    states = np.empty_like(xs)
    for step, x in enumerate(xs):
        states[step] = state = np.tanh(0.9 * state + x)
    return states


PLAIN = {"gelu": _gelu, "sum": np.sum, "softmax": _softmax, "layernorm": _layernorm, "scan": _python_loop}
WITH_PRODUCTS: dict[str, Callable[..., object]] = {
    "matmul": lambda product, a, b: product(a, b),
    "conv": _conv,
    "mlp": _mlp,
}


class NumpyTrial:
    def __init__(self, function: Callable[..., object], inputs: Sequence[np.ndarray]) -> None:
        self.function, self.inputs = function, inputs
        self.last: object = None

    @classmethod
    def prepare(cls, product: Product, workload: Workload, inputs: Sequence[np.ndarray]) -> "NumpyTrial | None":
        if workload.kind in WITH_PRODUCTS:
            return cls(partial(WITH_PRODUCTS[workload.kind], product), inputs)
        return cls(PLAIN[workload.kind], inputs) if product is np.matmul else None

    def round(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self.last = self.function(*self.inputs)
        return 1e3 * (time.perf_counter() - start)

    def outputs(self) -> list[np.ndarray]:
        return [np.asarray(x) for x in jax.tree.leaves(self.last)]

    def details(self) -> Record:
        return {}

    def close(self) -> None:
        self.last = None


def _seven(n: int, rows: int, columns: int, images: tuple[int, ...], network: tuple[int, ...]) -> list[Workload]:
    _, gelu, _, softmax, layernorm = workloads.memory_bound(rows, columns)
    total = workloads.memory_bound(4 * rows - rows % 4, columns)[2]
    return [workloads.matmul(n), gelu, total, softmax, layernorm, workloads.conv(images), workloads.mlp(*network)]


def main(job: Record) -> None:
    contenders: dict[str, Contender] = {"webjax": JaxTrial}
    if job["peers"]:
        contenders["numpy"] = partial(NumpyTrial.prepare, np.matmul)
        contenders["numpy einsum"] = partial(NumpyTrial.prepare, _einsum)
        contenders["jax-js"] = partial(PeerTrial.prepare, "jax-js?device=wasm")

    def expect_scan(state: np.ndarray, xs: np.ndarray) -> Callable[..., None]:
        return matches(_python_loop(state.astype(np.float64), xs.astype(np.float64)))

    sections = {
        "round": _seven(512, 1024, 1024, (4, 32, 28, 28), (64, 784, 256)),
        "awkward": _seven(499, 1001, 1021, (3, 31, 27, 29), (61, 781, 250)),
        "loop": [Workload("scan of 100,000 steps", "scan", _scan, [(4,), (100_000, 4)], expect_scan)],
    }
    emit("machine", device=jax.devices()[0].device_kind)
    for section, listed in sections.items():
        for workload in listed:
            if not job["only"] or any(word.lower() in workload.name.lower() for word in job["only"]):
                compare(section, workload, contenders, job["done"])


main(json.loads(sys.argv[1]))
