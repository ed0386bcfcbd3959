"""The wasm device in browsers: as the default where there is no GPU, and with threads on an isolated page."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from webjax.cli.chromium import launch_options
from webjax.cli.image import Image
from webjax.cli.job import JS_FOLDER, Job
from webjax.cli.server import runtime_routes, serving

PATIENCE_SECONDS = 300
PAGE = b"""<!doctype html><script type="module">
import { launch } from "./runtime/launch.js";
const printed = { stdout: "", stderr: "" };
launch(await (await fetch("job.json")).json(), (event) => {
  if (event.type in printed) printed[event.type] += event.text;
  if (event.type !== "exit" && event.type !== "failure") return;
  window.outcome = { ...printed, ...event };
  window.dump?.(`\\noutcome ${JSON.stringify(window.outcome)}\\n`);
});
</script>"""

# Prints the device, the workers that started, and a digest of results that have been checked against numpy.
PROGRAM = """
import hashlib, jax, jax.numpy as jnp, numpy as np

a, b = np.random.default_rng(0).uniform(-1, 1, (2, 389, 389)).astype(np.float32)
product = np.einsum("ik,kj->ij", a, b, dtype=np.float64)
digest = hashlib.sha256()
program = jax.jit(lambda a, b: (a @ b, jax.nn.softmax(a), jnp.sin(a).sum(0), jnp.sort(a), a.cumsum(1)))
powers = np.exp(a)
expected = product, powers / powers.sum(1, keepdims=True), np.sin(a).sum(0), np.sort(a), a.cumsum(1)
ballast = []
for round in range(8):
    # Each round's arrays lie in memory that has grown since the workers last looked.
    ballast.append(jnp.full(4_000_000, 1.0 + round))
    for got, wanted in zip(program(a, b), expected):
        np.testing.assert_allclose(got, wanted, 1e-4, 1e-4)
        digest.update(np.asarray(got).tobytes())
assert [float(x.min()) for x in ballast] == list(range(1, 9))
assert jax.lax.while_loop(lambda n: n < 1000, lambda n: jax.pure_callback(lambda m: m * 3, n, n), jnp.int32(1)) == 2187
(device,) = jax.devices()
counts = device.statistics()
assert bool(counts["workers"]) == bool(counts["sharesByWorkers"]), counts
print(device.name, counts["workers"], digest.hexdigest())
"""


@pytest.fixture
def visit(tmp_path):
    """Runs PROGRAM in a browser, with no device named. Gives the words that it prints, and its lines on stderr."""
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(browser, *, isolated=False, first=""):
        worker = first.encode() + (JS_FOLDER / "worker.js").read_bytes()
        routes = runtime_routes() | {"index.html": PAGE, "image.bin": Image({}).pack(), "files/": tmp_path}
        routes["runtime/worker.js"] = worker
        with serving(routes, isolated=isolated) as url:
            job = Job(tmp_path / "program.py", [], None, tmp_path).describe([f"{url}files/"])
            job |= {"env": job["env"] | {"WEBJAX_THREADS": "3"}, "reportBytecode": False}
            routes["job.json"] = json.dumps(job).encode()
            outcome = browser(url)
        assert outcome.get("status") == 0, outcome
        return outcome["stdout"].split(), outcome["stderr"].splitlines()

    return run


@pytest.fixture
def chromium(playwright):
    def show(url, **options):
        options = launch_options(playwright.chromium.executable_path) | options
        with playwright.chromium.launch(**options) as browser:
            page = browser.new_page()
            page.goto(url)
            return page.wait_for_function("window.outcome", timeout=1000 * PATIENCE_SECONDS, polling=200).json_value()

    return show


@pytest.fixture(params=["chromium_without_webgpu", "firefox"])
def browser_without_webgpu(request, chromium):
    flags = ["--disable-gpu", "--disable-features=WebGPUService"]
    return firefox if request.param == "firefox" else lambda url: chromium(url, args=flags)


def firefox(url):
    """Playwright drives only its own build, so the page reports through Firefox's stdout."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Firefox is not installed. `make setup` installs it on Debian."
    settings = {
        "browser.dom.window.dump.enabled": "true",
        "dom.webgpu.enabled": "false",
        "network.dns.disabled": "true",
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text("".join(f'user_pref("{k}", {v});\n' for k, v in settings.items()))
        command = [path, "--headless", "--no-remote", "--profile", profile, url]
        options = {"env": os.environ | {"HOME": profile}, "text": True, "start_new_session": True}
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            watchdog = threading.Timer(PATIENCE_SECONDS, os.killpg, (process.pid, signal.SIGKILL))
            watchdog.start()
            line = next((line for line in process.stdout if line.startswith("outcome ")), None)
            watchdog.cancel()
            assert line, "Firefox ended before the page reported."
            os.killpg(process.pid, signal.SIGKILL)
    return json.loads(line.removeprefix("outcome "))


def test_without_webgpu_wasm_is_the_default_and_threads_change_no_bit(visit, browser_without_webgpu):
    (device, workers, digest), (notice,) = visit(browser_without_webgpu)
    assert (device, workers) == ("wasm", "0")
    assert notice.startswith("webjax: running on the CPU, on the wasm device.")
    assert "no WebGPU" in notice
    assert visit(browser_without_webgpu, isolated=True) == (["wasm", "2", digest], [notice])


def test_without_jspi_wasm_is_the_default_even_beside_a_gpu(visit, chromium):
    (device, *_), (notice,) = visit(chromium, first="delete WebAssembly.Suspending; delete WebAssembly.promising;\n")
    assert device == "wasm"
    assert "JSPI" in notice


def test_the_command_runs_on_wasm_with_threads(webjax, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    result = webjax("run", "program.py", "--device", "wasm", "--isolated", env={"WEBJAX_THREADS": "2"})
    assert (result.returncode, result.stdout.split()[:2], result.stderr) == (0, ["wasm", "1"], "")


def test_bad_thread_settings_are_errors(webjax, tmp_path):
    (tmp_path / "program.py").write_text("print('ran')")
    result = webjax("run", "program.py", "--device", "wasm", "--host", "node", env={"WEBJAX_THREADS": "many"})
    assert (result.returncode, result.stdout) == (1, "")
    assert "WEBJAX_THREADS must be a positive whole number, not 'many'" in result.stderr
    result = webjax("run", "program.py", "--isolated", "--host", "node")
    assert (result.returncode, result.stdout) == (1, "")
    assert "--isolated needs --host chromium" in result.stderr
