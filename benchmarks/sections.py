"""Which workloads each section runs, and against whom."""

from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
import workloads
from checks import Check, f64, matches, sample
from programs import programs
from workloads import Workload, label

_PEERS = {
    "workloads": ("jax-js", "TensorFlow.js"),
    "awkward": ("jax-js", "TensorFlow.js"),
    "programs": ("jax-js",),
    "bandwidth": (),
    "overheads": ("jax-js",),
}


def _bandwidth(small: bool, portable: bool) -> list[Workload]:
    # A portable device binds at most 128 MiB.
    rows, columns = (512, 512) if small else (4096 if portable else 8192, 8192)

    def expect(x: np.ndarray) -> Check:
        at = sample(x.size, 4096)
        return matches(x[at], x.shape, at, tolerance=0)

    copy = Workload(f"copy {label(rows * columns)}", "copy", jnp.copy, [(rows * columns,)], expect)
    return [copy, *workloads.memory_bound(rows, columns)]


def _eager_chain(x: jax.Array, a: jax.Array, b: jax.Array) -> jax.Array:
    for _ in range(50):
        x = x * a + b
    return x


def _layers(count: int) -> Workload:
    """Each layer has its own constant, so no shader serves two layers or two programs."""

    def function(x: jax.Array, w: jax.Array, xp: ModuleType = jnp) -> jax.Array:
        for layer in range(count):
            x = x + xp.tanh(x @ w * 0.01 + 1 / (count + layer)) / count
        return x

    expect = lambda x, w: matches(function(f64(x), f64(w), np))
    return Workload(f"compile {count} layers", "compile", function, [(16, 32), (32, 32)], expect, max_calls=1)


def _overheads(small: bool) -> list[Workload]:
    expect_chain = lambda *args: matches(_eager_chain(*map(f64, args)))
    vector, layers = (2048,), 2 if small else 8
    return [
        # First, so that neither library has compiled anything yet.
        workloads.round_sizes(small)[-1],
        Workload("warm jit call", "add", lambda x: x + 1, [vector], lambda x: matches(f64(x) + 1), max_calls=2000),
        Workload("100 eager operations", "eager", _eager_chain, [vector] * 3, expect_chain, jit=False),
        _layers(layers),
        _layers(10 * layers),
    ]


def select(section: str, *, small: bool, portable: bool, only: list[str]) -> list[Workload]:
    """A section's workloads whose names hold one of the words in `only`, if it has any."""
    if section == "bandwidth":
        found = _bandwidth(small, portable)
    else:
        sized = {"workloads": workloads.round_sizes, "awkward": workloads.awkward_sizes}
        found = (sized | {"programs": programs, "overheads": _overheads})[section](small)
    named = [w for w in found if not only or any(word.lower() in w.name.lower() for word in only)]
    return [w for w in found if w in named or (named and w.kind == "copy")]


def contenders(section: str, workload: Workload, *, peers: bool, onnx: bool) -> list[str]:
    if workload.kind == "copy":
        return ["WGSL copy"]
    by_hand = ["by hand"] if workload.kind == "add" else []
    third_peer = ["onnxruntime-web"] if onnx and workload.kind in ("matmul", "conv", "attention") else []
    return ["webjax", *by_hand, *([*_PEERS[section], *third_peer] if peers else [])]
