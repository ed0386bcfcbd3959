"""Faults of the GPU and interruptions, each provoked in a browser of its own."""

import re

import pytest

from e2e.embedding import BLANK, Driver
from webjax.cli.chromium import launch_options

SETUP = """
import jax, jax.numpy as jnp, numpy as np
from jax import lax
offsets = np.arange(1000, dtype=np.float32)
step = jax.jit(lambda w: 0.5 * w + offsets)
kept = step(jnp.zeros(1000))
jax.devices()[0].name
"""


@pytest.fixture(scope="module")
def own_browser(playwright):
    with playwright.chromium.launch(**launch_options(playwright.chromium.executable_path)) as browser:
        yield browser


@pytest.fixture(scope="module")
def started(own_browser, serve_site):
    driver = Driver(own_browser.new_page(), serve_site({"index.html": BLANK}, isolated=True))
    driver.start()
    return driver


@pytest.fixture
def python(started):
    assert started.run(SETUP) == "webgpu"
    return started


@pytest.mark.parametrize(
    "work",
    [
        pytest.param(
            "jax.jit(lambda x: [print('go')] and [(x := x + 1).shape for _ in iter(int, 1)])(1.0)", id="tracing"
        ),
        pytest.param(
            "for n in range(2, 10**6): print('go'); jax.jit(lambda x: jnp.sort(x) * n)(kept[:n])", id="compiling"
        ),
        pytest.param("while True: float(step(kept)[5]); print('go')", id="reading"),
        pytest.param(
            "print('go'); lax.while_loop(lambda x: x >= 0, lambda x: x + 1, kept[0])", id="a loop in a shader"
        ),
        pytest.param("print('go'); lax.fori_loop(0, 10**9, lambda i, w: step(w[::-1]), kept)", id="a counted loop"),
    ],
)
def test_stop_interrupts_and_leaves_the_runtime_usable(python, work):
    error = python.stopped(f"try:\n  {work}\nexcept KeyboardInterrupt:\n  print('interrupted')\n  raise")
    assert "interrupted" in error["printed"]
    assert python.run("float(jax.grad(lambda s: (s * step(kept)).sum())(1.0))") == 1.5 * 499_500


def test_a_lack_of_memory_names_the_size_and_spares_other_arrays(python):
    largest = python.run("largest = jax.devices()[0].memory_stats()['largest_array_bytes']; largest")
    python.run("recent = kept")
    for make in ("jnp.zeros(largest, jnp.uint8)", "jnp.asarray(np.empty(largest, np.uint8))"):
        # `recent` is in the same batch of commands as the array that fails.
        error = python.error(f"recent = step(recent); [{make} for _ in iter(int, 1)]")
        assert error["type"] == "MemoryError"
        assert re.search(f"{largest:,} more bytes.*limit", error["message"])
    assert python.run("float(recent.sum() + jnp.ones(1 << 21).sum())") == 1.75 * 499_500 + (1 << 21)


def test_a_device_that_is_lost_in_the_middle_of_a_step_says_so_and_is_replaced(python, own_browser):
    training = """
w = kept
while True:
    w = lax.fori_loop(0, 20, lambda i, w: step(w), w)
    assert abs(float(w[1]) - 2) < 1e-4, "a wrong value"
    print("go")
"""
    python.js("window.outcome = failure(runtime.run(arg, { onOutput: () => (window.going = true) }))", training)
    python.page.wait_for_function("window.going", timeout=0)
    own_browser.new_browser_cdp_session().send("Browser.crashGpuProcess")
    for error in (python.js("return outcome"), python.error("print(kept)"), python.error("kept + 1")):
        assert error["type"] == "JaxRuntimeError"
        assert "device was lost" in error["message"]
    assert python.run("[jax.devices()[0].name, float(step(jnp.zeros(1000)).sum())]") == ["webgpu", 499_500]
