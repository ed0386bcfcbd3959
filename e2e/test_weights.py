"""Weights in Chromium, from another origin. tests/test_weights*.py have the formats' details."""

import io
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from e2e.page_python import PAGE, PagePython, PythonFailed
from tests.mock_hub import MockHub, cut
from webjax import weights

VALUES = np.arange(500_000, dtype=np.float32)
OLD, NEW = (safetensors.numpy.save({"w": VALUES + shift}) for shift in (0, 1))
SETUP = """
import os, warnings
import jax, jax.numpy as jnp, numpy as np
from webjax import weights
from webjax.transfer import browser, download, streams
os.environ["HF_ENDPOINT"] = {url!r}
download.PAUSES, browser.PART_BYTES = (0.001,) * 4, 1 << 20

def shift_of(tensors):
    (shift,) = np.unique(np.asarray(tensors["w"]) - np.arange(500_000))
    return float(shift)
"""


@pytest.fixture(scope="module")
def server():
    with MockHub() as hub:
        yield hub


@pytest.fixture(scope="module")
def started(module_page, serve_site, server):
    module_page.goto(serve_site({"index.html": PAGE}))
    python = PagePython(module_page, device="webgpu")
    python(SETUP.format(url=server.url))
    return python


@pytest.fixture
def python(started):
    started("weights.clear_cache()")
    return started


@pytest.fixture
def hub(server):
    server.__init__()
    yield server
    assert not [request for request in server.requests if request[0] == "OPTIONS"], "A header needed a preflight."


def cached(python):
    return python.page.evaluate("async () => (await (await caches.open('webjax-downloads-v1')).keys()).length")


def test_the_heap_grows_by_about_the_largest_tensor(python, hub, tmp_path):
    """It goes first, since the heap never shrinks."""
    mib = 1 << 20
    tensors = {
        "float": np.arange(9 * mib, dtype=np.float32),
        "long": np.arange(5 * mib),
        "brain": np.full(20 * mib, 1.5, ml_dtypes.bfloat16),
        "largest": np.arange(12 * mib, dtype=np.int32),
    }
    weights.save(tmp_path / "model.safetensors.index.json", tensors, shard_bytes=40 * mib)
    hub.add_repository("owner/large", tmp_path)
    growth, last = python("""
        from pyodide_js import _module
        before, browser.PART_BYTES = _module.HEAPU8.length, 32 << 20
        large = weights.load("owner/large")
        browser.PART_BYTES = 1 << 20
        growth = _module.HEAPU8.length - before
        assert {x.device.name for x in large.values()} == {"webgpu"}
        growth, {name: float(large.pop(name)[-1]) for name in list(large)}
    """)
    assert last == {name: float(x[-1]) for name, x in tensors.items()}
    assert 24 * mib < growth < 1.5 * 48 * mib


@pytest.mark.parametrize("device", ["webgpu", "wasm"])
def test_files_pass_through_the_device_unchanged(python, hub, device):
    rng = np.random.default_rng(0)
    dtypes = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "float16", "bfloat16", "float32", "complex64"]
    tensors = {
        f"{dtype} {shape}": rng.uniform(0, 100, shape).astype(dtype)
        for dtype in dtypes
        for shape in [(), (0, 2), (3,), (33, 41)]
    } | {"mask": rng.random(2001) > 0.5}
    np.savez_compressed(archive := io.BytesIO(), w=np.asfortranarray(VALUES.reshape(500, -1), ">f8"))
    file = safetensors.numpy.save(tensors)
    hub.add_repository("owner/model", {"model.safetensors": file, "a.npz": archive.getvalue()})
    doubled = python(f"""
        with jax.default_device(jax.devices({device!r})[0]):
            tensors = await weights.load_async("owner/model")
            assert {{x.device.name for x in tensors.values()}} == {{{device!r}}}
            weights.save("blocking.safetensors", tensors)
            await weights.save_async("awaited.safetensors", tensors)
            weights.save("a.npz", weights.load("owner/model", filename="a.npz"), compress=True)
            doubled = (tensors["bfloat16 (33, 41)"] * 2).tolist()
        doubled
    """)
    assert doubled == (tensors["bfloat16 (33, 41)"].astype(float) * 2).tolist()
    for name in ("blocking.safetensors", "awaited.safetensors"):
        assert dict(safetensors.deserialize(python.read(name))) == dict(safetensors.deserialize(file))
    np.testing.assert_array_equal(np.load(io.BytesIO(python.read("a.npz")))["w"], VALUES.reshape(500, -1))


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_the_cache_serves_notices_a_change_and_works_offline(python, hub, validator):
    hub.validator, path = validator, "/owner/model/resolve/main/model.safetensors"
    load = 'shift_of(weights.load("owner/model"))'
    hub.add(path, OLD)
    assert python(load) == 0
    assert "model.safetensors" in python.page.locator("#output").inner_text()
    assert python.page.locator("#output progress, #output [role=progressbar]").count() == 1
    hub.add(path, OLD, cut(0, stall=True))
    assert python(load) == 0
    assert len(hub.requests) == 2
    hub.add(path, NEW)
    assert python(load) == 1
    hub.online = False
    assert python(load) == 1
    with pytest.raises(PythonFailed, match="ConnectionError: Could not download"):
        python(f"weights.clear_cache(); {load}")


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(python, hub, ranges):
    hub.ranges = ranges
    url = hub.add("/resolve/a", OLD, 503, cut(1_200_000, stall=True), 500, cut(100_000))
    assert (
        python(f"""
        streams.STALL_SECONDS = 2
        try:
            tensors = weights.load({url!r})
        finally:
            streams.STALL_SECONDS = 60
        shift_of(tensors)
    """)
        == 0
    )
    assert "bytes=1200000-" in hub.ranges_asked("/resolve/a")
    hub.online = False
    assert python(f"shift_of(await weights.load_async({url!r}))") == 0


def test_a_copy_that_lost_a_part_is_replaced_and_a_smaller_file_frees_its_parts(python, hub):
    url = hub.add("/a", OLD * 2)
    size = f"len(weights.read({url!r}))"
    assert python(size) == 2 * len(OLD)
    python.page.evaluate("caches.open('webjax-downloads-v1').then(async (c) => c.delete((await c.keys())[1]))")
    assert python(size) == 2 * len(OLD)
    assert cached(python) > 2
    hub.add("/a", b"{}")
    assert (python(size), cached(python)) == (2, 2)


def test_two_versions_are_never_joined(python, hub):
    assert python(f"shift_of(weights.load({hub.add('/a', OLD, cut(1_000_000, then_serve=NEW))!r}))") == 1


@pytest.mark.parametrize(
    ("content", "faults", "message"),
    [
        (OLD[:-4], [cut(5000, stall=True)], "WeightsError: .* is truncated"),
        (OLD + b"1234", [cut(5000, stall=True)], "WeightsError: .* is too long"),
        (OLD, [cut(1_500_000)] + [cut(0)] * 99, "ConnectionError: .* broke off"),
        (b"<!doctype html>Sign in", [], "HTML page"),
        (b"", [], "is empty"),
        (OLD, [404], "FileNotFoundError"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_download_keeps_nothing(python, hub, content, faults, message):
    with pytest.raises(PythonFailed, match=message):
        python(f"weights.load({hub.add('/a', content, *faults)!r})")
    assert cached(python) == 0


def test_a_blob_loads_by_its_url(python):
    url = python.page.evaluate("(hex) => URL.createObjectURL(new Blob([Uint8Array.fromHex(hex)]))", NEW.hex())
    assert python(f"shift_of(weights.load({url!r}))") == 1


def test_a_server_without_cors_is_named_as_a_cause(python, hub):
    hub.cors = False
    with pytest.raises(PythonFailed, match="CORS"):
        python(f"weights.load({hub.add('/a', OLD)!r})")


def test_stop_ends_a_download_and_keeps_nothing(python, hub):
    url = hub.add("/a", OLD, cut(1_500_000, stall=True))
    run = "(runtime, code) => void runtime.run(code, {output}).catch((error) => (window.ended = error))"
    python.runtime.evaluate(run, f"await weights.load_async({url!r})")
    python.page.locator("#output progress, #output [role=progressbar]").wait_for()
    python.runtime.evaluate("(runtime) => runtime.stop()")
    assert python.page.wait_for_function("window.ended?.name").json_value() == "StoppedError"
    if python.page.evaluate("ended.restarted"):  # As it is if the machine is too busy for Python to answer in time.
        python(SETUP.format(url=hub.url))
    assert cached(python) == 0
    assert python(f"shift_of(weights.load({url!r}))") == 0


def test_without_blocking_local_files_load_and_downloads_name_the_awaitable_form(python, hub):
    python.write("old.safetensors", OLD)
    url = hub.add("/a", NEW)
    local, message, awaited = python(f"""
        from unittest import mock
        with jax.default_device(jax.devices("wasm")[0]), mock.patch("webjax.runtime.ffi.can_run_sync", lambda: False):
            try:
                weights.load({url!r})
            except RuntimeError as error:
                message = str(error)
            local, awaited = weights.load("old.safetensors"), await weights.load_async({url!r})
        shift_of(local), message, shift_of(awaited)
    """)
    assert (local, awaited) == (0, 1)
    assert "await webjax.weights.load_async(...)" in message


def test_a_full_cache_costs_a_warning(python, hub):
    session, origin = python.page.context.new_cdp_session(python.page), {"origin": python.page.url.rstrip("/")}
    session.send("Storage.overrideQuotaForOrigin", origin | {"quotaSize": 100_000})
    try:
        assert python(f"shift_of(weights.load({hub.add('/a', OLD)!r}))") == 0
    finally:
        session.send("Storage.overrideQuotaForOrigin", origin)
    assert re.search("could not be cached.*Quota", python.page.locator("#output").inner_text())
    assert cached(python) == 0


def test_the_sandbox_has_no_cache_and_runs_the_manual(started, hub):
    python = PagePython(started.page, device="wasm", sandbox=True)
    python(SETUP.format(url=hub.url))
    hub.add_repository("distilbert/distilgpt2", {"model.safetensors": OLD, "config.json": b'{"n_layer": 6}'})
    manual = (Path(__file__).parents[1] / "docs" / "weights.md").read_text()
    python("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    url = hub.add("/a", OLD, cut(1_000_000))
    assert python(f"shift_of(weights.load({url!r}))") == 0
    hub.online = False
    with pytest.raises(PythonFailed, match="ConnectionError"):
        python(f"weights.load({url!r})")
    python.close()
