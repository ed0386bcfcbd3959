"""Reruns an edited program in the playground, and checks that memory stays flat. Then times the record of a run.

python -m benchmarks.playground [--runs 500]
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterable
from typing import Any

from playwright.sync_api import Page, sync_playwright

from benchmarks.memory import PROBE, page_heap, worker_heap
from webjax.cli import site
from webjax.cli.chromium import launch_options
from webjax.cli.server import serving

PROGRAM = """import jax, jax.numpy as jnp
from webjax import display

x = jnp.ones((256, 256))

@jax.jit
def f(x, scale):
    return x * scale + {edit}.0

@display.interact(scale=display.slider("Scale", 0.0, 4.0, 2.0))
def show(scale):
    y = f(x, scale)
    display.image(y)
    display.plot(y[0])
    print("result", int(y[0, 0]))
"""

EDITS = 10
"""The reruns cycle through this many versions, since each new shader takes a place in a bounded cache."""

ALLOWED = {
    "device bytes": (0, 0),
    "Python objects": (100, 0),
    "Python heap bytes": (50_000, 100),
    "proxies of Python objects": (2, 0),
    "proxies of JavaScript objects": (2, 0),
    "worker heap bytes": (300_000, 500),
    "page heap bytes": (100_000, 100),
    "DOM nodes": (20, 0),
}
"""The growth that counts as flat: so much for noise, and so much for each run."""

TRAINING = """import json, time, jax, jax.numpy as jnp
from webjax.runtime import dispatch

@jax.jit
def step(w, x):
    return w - 0.01 * jax.grad(lambda w: jnp.mean(jnp.tanh(x @ w) ** 2))(w)

def train(steps=1000):
    w, x = jnp.full((16, 16), 0.01), jnp.ones((8, 16))
    start = time.perf_counter()
    for _ in range(steps):
        w = step(w, x)
    w.block_until_ready()
    return (time.perf_counter() - start) / steps

recorder, pairs = dispatch.observer[:], []
for _ in range(15):
    dispatch.observer[:] = []
    plain = train()
    dispatch.observer[:] = recorder
    pairs.append((plain, train()))
print("times", json.dumps(pairs))
"""


def run(page: Page, code: str, word: str) -> Any:
    """The JSON that the program prints after `word`."""
    page.focus(".cm-content")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(code)
    page.keyboard.press("Control+Enter")
    page.wait_for_function("() => /done|failed/.test(document.querySelector('#status').dataset.state)", polling=20)
    printed = page.evaluate("document.querySelector('#screen .shown')?.textContent ?? ''")
    if word not in printed:
        raise RuntimeError(page.inner_text("#output"))
    return json.loads(printed.partition(word)[2])


def measure(page: Page) -> dict[str, Any]:
    # Twice, so that neither of the output's two pages holds the program's.
    found = [run(page, PROBE, "probe") for _ in range(2)][-1]
    # A new draft always draws the same lines, and has no undo history, which is the user's and not a leak.
    page.evaluate("document.querySelector('#new').click()")
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")
    return {**found, **page_heap(page), "worker heap bytes": worker_heap(page)}


def rerun(page: Page, edits: Iterable[int], program: str = PROGRAM) -> None:
    for edit in edits:
        if (result := run(page, program.format(edit=edit), "result")) != 2 + edit:
            raise RuntimeError(f"Edit {edit} gave {result}.")


def growth(before: dict[str, Any], after: dict[str, Any], runs: int) -> dict[str, int]:
    """The measures that did not stay flat, and by how much they grew."""
    if before["python"] != after["python"]:
        raise RuntimeError("Python was restarted between the measurements, which would hide a leak.")
    grown = {name: after[name] - before[name] for name in ALLOWED}
    return {name: grown[name] for name, (noise, each) in ALLOWED.items() if grown[name] > noise + each * runs}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=500)
    options = parser.parse_args()
    with serving(site.live_playground()) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options(playwright.chromium.executable_path)).new_page()
        page.set_default_timeout(600_000)
        page.goto(url + "?device=webgpu")
        page.wait_for_selector(".cm-content")
        run(page, PROBE, "probe")
        rerun(page, [*range(EDITS)] * 3)
        print(f"{'runs':>5}", *ALLOWED, sep=" | ")
        marks, began, rows = [options.runs * fifth // 5 for fifth in range(6)], time.perf_counter(), []
        for last, mark in zip([0, *marks], marks):
            rerun(page, [run % EDITS for run in range(last, mark)])
            rows.append(measure(page))
            print(f"{mark:5}", *[f"{rows[-1][name]:{len(name)},}" for name in ALLOWED], sep=" | ", flush=True)
        grown = growth(rows[0], rows[-1], options.runs)
        print(f"Grew: {grown}" if grown else "Flat.", f"It took {time.perf_counter() - began:.0f} s.")
        rerun(page, range(EDITS, EDITS + 20))
        cached = measure(page)
        print("Each new shader adds", {name: (cached[name] - rows[-1][name]) // 20 for name in ALLOWED}, flush=True)
        for device in ("webgpu", "wasm"):
            page.select_option("#device", device)
            pairs = run(page, TRAINING, "times")
            plain, recorded = (1e6 * min(times) for times in zip(*pairs))
            ratio = statistics.median(b / a for a, b in pairs)
            print(f"{device}: a step takes {plain:.1f} µs, and {recorded:.1f} µs recorded. Median ratio {ratio:.2f}.")
    return 1 if grown else 0


if __name__ == "__main__":
    sys.exit(main())
