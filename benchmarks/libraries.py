"""What optax, equinox, flax and diffrax cost to import, and for each warm training step.

    webjax run benchmarks/libraries.py --install flax --install diffrax --device wasm --isolated
    python benchmarks/libraries.py      # real JAX

Every step trains eight tiny layers with Adam, so its time is overhead. The peer is that step in plain JAX.
The figure is the quickest single call, which takes the fine clock of a cross-origin isolated page.
"""

import importlib
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

LAYERS, WIDTH, CALLS, ROUNDS = 8, 4, 5, 60
Step = Callable[[Any], Any]
KEY, BATCH = jax.random.key(0), jnp.ones((2, WIDTH))


def layers() -> list[dict[str, Any]]:
    return [
        {"w": jax.random.normal(key, (WIDTH, WIDTH)), "b": jnp.zeros(WIDTH)} for key in jax.random.split(KEY, LAYERS)
    ]


def loss(params: list[dict[str, Any]]) -> Any:
    x = BATCH
    for layer in params:
        x = x @ layer["w"] + layer["b"]
    return jnp.sum(x**2)


def plain() -> tuple[Step, Any]:
    def step(state: Any) -> Any:
        params, mean, square, count = state
        grads, count = jax.grad(loss)(params), count + 1
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, grads)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g**2, square, grads)
        rate = 1e-3 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        params = jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), params, mean, square)
        return params, mean, square, count

    zeros = jax.tree.map(jnp.zeros_like, layers())
    return jax.jit(step), (layers(), zeros, zeros, jnp.zeros(()))


def with_optax() -> tuple[Step, Any]:
    import optax

    adam = optax.adam(1e-3)

    def step(state: Any) -> Any:
        updates, moments = adam.update(jax.grad(loss)(state[0]), state[1])
        return optax.apply_updates(state[0], updates), moments

    return jax.jit(step), (layers(), adam.init(layers()))


def with_equinox() -> tuple[Step, Any]:
    import equinox as eqx
    import optax

    adam, model = optax.adam(1e-3), eqx.nn.MLP(WIDTH, WIDTH, WIDTH, LAYERS - 1, lambda x: x, key=KEY)

    def step(state: Any) -> Any:
        updates, moments = adam.update(eqx.filter_grad(lambda m: jnp.sum(jax.vmap(m)(BATCH) ** 2))(state[0]), state[1])
        return eqx.apply_updates(state[0], updates), moments

    return eqx.filter_jit(step), (model, adam.init(eqx.filter(model, eqx.is_array)))


def with_linen() -> tuple[Step, Any]:
    import optax
    from flax import linen
    from flax.training.train_state import TrainState

    model = linen.Sequential([linen.Dense(WIDTH) for _ in range(LAYERS)])
    gradient = jax.grad(lambda params: jnp.sum(model.apply(params, BATCH) ** 2))
    start = TrainState.create(apply_fn=model.apply, params=model.init(KEY, BATCH), tx=optax.adam(1e-3))
    return jax.jit(lambda state: state.apply_gradients(grads=gradient(state.params))), start


def with_nnx() -> tuple[Step, Any]:
    import optax
    from flax import nnx

    rngs = nnx.Rngs(0)
    model = nnx.Sequential(*[nnx.Linear(WIDTH, WIDTH, rngs=rngs) for _ in range(LAYERS)])
    optimiser, gradient = (
        nnx.Optimizer(model, optax.adam(1e-3), wrt=nnx.Param),
        nnx.grad(lambda m: jnp.sum(m(BATCH) ** 2)),
    )
    update = nnx.jit(lambda model, optimiser: optimiser.update(model, gradient(model)))

    def step(_: Any) -> Any:
        update(model, optimiser)
        return optimiser.step[...]

    return step, None


def main() -> None:
    jax.jit(jax.grad(loss))(layers())
    for name in ("optax", "equinox", "flax.linen", "flax.nnx", "diffrax"):
        started = time.perf_counter()
        importlib.import_module(name)
        print(f"import {name:11} {time.perf_counter() - started:6.2f} s, after those above")
    runs = {make.__name__: list(make()) for make in (plain, with_optax, with_equinox, with_linen, with_nnx)}
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(ROUNDS):
        for name, run in runs.items():
            for _ in range(CALLS):
                started = time.perf_counter()
                run[1] = run[0](run[1])
                best[name] = min(best[name], time.perf_counter() - started)
            jax.block_until_ready(run[1])
    for name, seconds in best.items():
        print(f"{name:13} {seconds * 1e6:7.0f} µs a step, {seconds / best['plain']:5.1f} times plain")


if __name__ == "__main__":
    main()
