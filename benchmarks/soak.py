"""Trains, and computes eagerly with changing scalars, for a long time in Chromium. Checks that memory stays flat.

python -m benchmarks.soak [--steps 100000] [--device webgpu]
"""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any

from playwright.sync_api import Page, sync_playwright

from benchmarks.memory import PROBE, worker_heap
from e2e.embedding import BLANK, Driver
from webjax.cli import site
from webjax.cli.chromium import launch_options
from webjax.cli.server import serving

PROGRAM = """
import jax, jax.numpy as jnp, numpy as np

truth = np.linspace(-1, 1, 8, dtype=np.float32)
w, key, total, count = jnp.zeros(8), jax.random.key(0), jnp.zeros(300, jnp.uint32), 0

@jax.jit
def step(w, key, rate):
    key, own = jax.random.split(key)
    x = jax.random.normal(own, (16, 8))
    return w - rate * jax.grad(lambda w: jnp.mean((x @ w - x @ truth) ** 2))(w), key

def train(steps):
    global w, key
    for i in range(steps):
        w, key = step(w, key, 0.05 / (1 + i / steps))
    assert np.allclose(w, truth, atol=1e-4), w

def eager(steps):
    global total, count
    for count in range(count + 1, count + 1 + steps):
        total = total + count
    assert int(total[0]) == count * (count + 1) // 2 % 2**32
"""

NOISE = {
    "device bytes": 0.1,
    "Python objects": 1000,
    "Python heap bytes": 200_000,
    "proxies of Python objects": 2,
    "proxies of JavaScript objects": 2,
    "worker heap bytes": 500_000,
}
"""The growth that counts as flat, however many steps there are. A fraction is a share of the start."""


def soak(page: Page, python: Driver, work: str, steps: int, report: Callable[..., Any] = print) -> dict[str, int]:
    """What grew from the end of the first fifth of the steps to the end of the last."""
    rows = []
    for fifth in range(1, 6):
        python.run(f"{work}({steps // 5})")
        rows.append(json.loads(python.printed(PROBE).removeprefix("probe")) | {"worker heap bytes": worker_heap(page)})
        report(f"{work} {fifth * steps // 5:7}", *[f"{rows[-1][name]:{len(name)},}" for name in NOISE], sep=" | ")
    grown = {name: rows[-1][name] - rows[0][name] for name in NOISE}
    allowed = {name: noise * rows[0][name] if noise < 1 else noise for name, noise in NOISE.items()}
    return {name: growth for name, growth in grown.items() if growth > allowed[name]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--device", default="webgpu", choices=("webgpu", "wasm"))
    options = parser.parse_args()
    with serving(site.runtime_files() | {"index.html": BLANK.encode()}) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options(playwright.chromium.executable_path)).new_page()
        python = Driver(page, url)
        print(python.start(json.dumps({"device": options.device})))
        python.run(PROGRAM)
        print(" " * 13, *NOISE, sep=" | ")
        grown = [soak(page, python, work, options.steps) for work in ("train", "eager")]
    print(f"Grew: {grown}" if any(grown) else "Flat.")
    return any(grown)


if __name__ == "__main__":
    sys.exit(main())
