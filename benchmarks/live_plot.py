"""What a live loss curve costs a training loop: `webjax run benchmarks/live_plot.py [WIDTH] [STEPS]`.

It measures Python's and the GPU's side. The messages go nowhere, since a page draws on a thread of its own.
"""

import statistics
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
from method import ROUNDS

from webjax import display

WIDTH, STEPS = (*map(int, sys.argv[1:]), *(512, 2000)[len(sys.argv) - 1 :])


@jax.jit
def train(w: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    loss, grad = jax.value_and_grad(lambda w: jnp.mean((jnp.tanh(x @ w) - x) ** 2))(w)
    return w - grad, loss


def seconds_with(report: Callable[[Any, jax.Array], object]) -> float:
    curve, w, x = display.plot(), jnp.zeros((WIDTH, WIDTH)), jax.random.normal(jax.random.key(0), (128, WIDTH))
    x.block_until_ready()
    started = time.perf_counter()
    for _ in range(STEPS):
        w, loss = train(w, x)
        report(curve, loss)
    display.channel.send_unsent()
    w.block_until_ready()
    return time.perf_counter() - started


REPORTS: dict[str, Callable[[Any, jax.Array], object]] = {
    "no curve": lambda curve, loss: None,
    "curve.append(loss)": lambda curve, loss: curve.append(loss),
    "curve.append(float(loss))": lambda curve, loss: curve.append(float(loss)),
}
sys.modules["_webjax_host"] = SimpleNamespace(send=lambda message, transfer: None)  # type: ignore[assignment]
rounds = [[seconds_with(report) for report in REPORTS.values()] for _ in range(1 + ROUNDS)][1:]
print(f"{jax.devices()[0].device_kind}: {STEPS} steps of width {WIDTH}, median of {ROUNDS} rounds")
for i, name in enumerate(REPORTS):
    step, ratio = statistics.median(r[i] for r in rounds) / STEPS, statistics.median(r[i] / r[0] for r in rounds)
    print(f"{name:26} {1e6 * step:8.0f} us a step  {ratio:5.2f}x")
