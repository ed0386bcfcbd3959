"""The three ways to read from the GPU: blocking through JSPI, through a canvas, and awaiting."""

import pytest

from e2e.output_page import page_with_gpu_canvas
from e2e.page_python import PAGE, PagePython, PythonFailed

NO_JSPI = b"delete WebAssembly.Suspending; delete WebAssembly.promising; delete WebAssembly.Suspender;\n"
# What a browser does to resist fingerprinting, from the moment that `noisy` is set.
NOISE = b"""
const { getImageData } = OffscreenCanvasRenderingContext2D.prototype;
OffscreenCanvasRenderingContext2D.prototype.getImageData = function (...args) {
  const image = getImageData.apply(this, args);
  if (self.noisy) image.data[4 * args[2] + 801] ^= 1;
  return image;
};
"""
IMPORTS = """
import js, jax, jax.numpy as jnp, numpy as np, webjax
from jax import lax
from pyodide.ffi import can_run_sync
[can_run_sync(), jax.devices()[0].name]
"""


def start(page, serve_site, runtime_files, prelude, **options):
    worker = "webjax/worker/main.js"
    page.goto(serve_site({"index.html": PAGE, worker: prelude + runtime_files[worker]}))
    return PagePython(page, **options)


@pytest.fixture(scope="module")
def canvas(playwright, serve_site, runtime_files):
    with page_with_gpu_canvas(playwright) as page:
        python = start(page, serve_site, runtime_files, NO_JSPI + NOISE)
        assert python(IMPORTS) == [False, "webgpu"]
        yield python


def test_a_canvas_returns_every_bit_pattern_at_every_size(canvas):
    assert (
        canvas("""
        rng, matches = np.random.default_rng(0), []
        for size in (1025, 2048, 2051, 70_000, 4 * 512 * 2047 + 5):
            data = rng.integers(0, 256, size, np.uint8)
            matches.append(np.array_equal(jnp.asarray(data), data))
        special = np.resize(np.float32([np.nan, np.inf, -0.0, 1e-45, 1]), 500)
        [*matches, np.asarray(jnp.asarray(special)).tobytes() == special.tobytes()]
    """)
        == [True] * 6
    )


def test_training_loops_and_callbacks_read_through_a_canvas(canvas):
    assert canvas("""
        step, w = jax.jit(lambda w: w - 0.25 * jax.grad(lambda w: (w - 3) ** 2)(w)), 0.0
        for _ in range(3):
            w = step(w).block_until_ready()
        halvings = lax.while_loop(lambda s: s[0] > 1, lambda s: (s[0] // 2, s[1] + 1), (1000, 0))[1]
        doubled = jax.jit(lambda x: jax.pure_callback(lambda v: np.asarray(v) * 2, x, x + 1))(w)
        [float(w), int(halvings), float(doubled)]
    """) == [2.625, 9, 7.25]


def test_weights_save_and_load_without_jspi(canvas):
    assert canvas("""
        await webjax.weights.save_async("w.safetensors", {"w": jnp.arange(500.0) + 1})
        loaded = (await webjax.weights.load_async("w.safetensors"))["w"]
        [loaded.device.name, float(loaded.sum())]
    """) == ["webgpu", 500 * 501 / 2]


def test_a_canvas_with_noise_raises_instead_of_giving_wrong_values(canvas):
    canvas("x = (jnp.arange(500.0) + 1).block_until_ready(); js.noisy = True")
    with pytest.raises(PythonFailed, match=r"canvas.*altered"):
        canvas("np.asarray(x)")
    assert canvas("js.noisy = False; float(x.sum())") == 500 * 501 / 2


def test_a_refused_batch_is_noticed_through_a_canvas(canvas):
    refused = """
        x = (jnp.arange(500.0) + 1).block_until_ready()
        executor, victim = x.device.executor, x + 1
        executor.bufferOf(victim.buffer.number).destroy()
        doomed = victim + x
        executor.bufferOf(doomed.buffer.number)
        np.asarray(doomed)
    """
    with pytest.raises(PythonFailed, match=r"JaxRuntimeError: The GPU failed.*refused"):
        canvas(refused)
    assert canvas("del victim, doomed; float((x + x).sum())") == 500 * 501


def test_a_lost_device_is_noticed_through_a_canvas_and_replaced(canvas):
    with pytest.raises(PythonFailed, match=r"JaxRuntimeError.*lost"):
        canvas("x = jnp.arange(500.0) + 1; x.device.executor.device.destroy(); np.asarray(x)")
    assert canvas("await webjax.init(); [jax.devices()[0].name, float(jnp.arange(500.0).sum())]") == ["webgpu", 124750]


def test_with_neither_the_default_is_wasm_and_the_gpu_is_read_by_awaiting(page, serve_site, runtime_files):
    # Without its special flags, Chromium leaves the canvas blank.
    python = start(page, serve_site, runtime_files, NO_JSPI)
    assert python(IMPORTS) == [False, "wasm"]
    assert python("float(jnp.arange(500.0).sum())") == 124750
    python("await webjax.init('webgpu'); y = (jnp.arange(500.0) * 2).block_until_ready()")
    with pytest.raises(PythonFailed, match=r"cannot block.*await x\.to_numpy\(\)"):
        python("print(y)")
    assert python("""
        halvings = lax.while_loop(lambda s: s[0] > 1, lambda s: (s[0] // 2, s[1] + 1), (1000, 0))[1]
        [y.device.name, float((await y.to_numpy()).sum()), int(await halvings.to_numpy())]
    """) == ["webgpu", 249500, 9]
