"""The first call of a long program, and of one over a large pytree, against that of one a tenth the size.

webjax run benchmarks/sizes.py [--device webgpu] [--host node]
"""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def layers(equations: int) -> tuple[Callable[..., Any], Any]:
    def program(x: jax.Array) -> jax.Array:
        for _ in range(equations // 5):
            x = jnp.tanh(x.T) - x.max(0, keepdims=True)
        return x

    return program, jnp.ones((8, 8))


def leaves(count: int) -> tuple[Callable[..., Any], Any]:
    def step(tree: Any) -> Any:
        grads = jax.grad(lambda tree: sum((leaf**2).sum() for leaf in jax.tree.leaves(tree)) ** 0.5)(tree)
        return jax.tree.map(lambda leaf, grad: leaf - 0.1 * grad, tree, grads)

    return step, {f"w{i}": jnp.full(4, float(i)) for i in range(count)}


def first_call(function: Callable[..., Any], argument: Any) -> float:
    start = time.perf_counter()
    jax.block_until_ready(jax.jit(function)(argument))
    return time.perf_counter() - start


print(jax.devices()[0])
for make, size in ((layers, 20_000), (leaves, 5_000)):
    first_call(*make(size // 20))
    small, large = first_call(*make(size // 10)), first_call(*make(size))
    print(f"{make.__name__}: {size // 10:,} in {small:.2f} s, {size:,} in {large:.2f} s, {large / small:.1f}x")
