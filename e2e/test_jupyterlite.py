"""The bare wheel works in a Pyodide that is not ours: through micropip, and in JupyterLite."""

import base64
import io
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from e2e import foreign_pyodide
from webjax.cli import resources
from webjax.cli.server import serving

PATIENCE_MS = 300_000
TRAINING = """
import jax
import jax.numpy as jnp

x = jnp.linspace(-1.0, 1.0, 32)

@jax.jit
def step(w):
    return w - 0.3 * jax.grad(lambda w: jnp.mean((jnp.tanh(w[0] * x) + w[1] - x**3 - 0.5) ** 2))(w)

w = jnp.zeros(2)
for _ in range(20):
    w = step(w)
trained = w.tolist()
"""
START = "import webjax\nwebjax.install_as_jax()\nawait webjax.init()\n"
REPORT = "import json\nreport = json.dumps([w.device.name, trained])\n"
SHOW = "print(report)\nwebjax.display.image(jnp.eye(2))"

INSTALL = """
const { loadPyodide } = await import("./pyodide/pyodide.mjs");
const pyodide = await loadPyodide({ packages: ["micropip"] });
await pyodide.pyimport("micropip").install(new URL(WHEEL, location.href).href);
export default await pyodide.runPythonAsync(PROGRAM);
"""
PLACES = {
    "main thread": "import('./install.js').then((module) => module.default)",
    "worker": """new Promise((resolve) => {
        new Worker("worker.js", { type: "module" }).onmessage = ({ data }) => resolve(data);
    })""",
}
WORKER = "import('./install.js').then((module) => postMessage(module.default), (error) => postMessage(String(error)));"


@pytest.fixture(scope="module")
def pyodide():
    return foreign_pyodide.files()


@pytest.fixture(scope="module")
def check():
    """Compares a report with what real JAX trains."""
    program = f"{TRAINING}\nprint(trained)"
    expected = json.loads(subprocess.check_output([sys.executable, "-c", program]))

    def check(report):
        assert report.startswith("["), report
        device, trained = json.loads(report)
        assert device == "webgpu"
        np.testing.assert_allclose(trained, expected, rtol=1e-5)

    return check


@pytest.mark.parametrize("place", PLACES)
def test_micropip_installs_the_wheel_and_it_trains(page, pyodide, wheel, check, place):
    program = START + TRAINING + REPORT + "report"
    install = INSTALL.replace("WHEEL", json.dumps(wheel.name)).replace("PROGRAM", json.dumps(program))
    routes = {"index.html": b"<!doctype html>", "install.js": install.encode(), "worker.js": WORKER.encode()}
    with serving(routes | {wheel.name: wheel} | {f"pyodide/{name}": pyodide[name] for name in pyodide}) as url:
        page.goto(url)
        check(page.evaluate(PLACES[place]))


def test_jupyterlite_installs_the_wheel_and_trains(browser, pyodide, wheel, check, tmp_path):
    resources.write_folder(tmp_path / "static" / "pyodide", pyodide)
    (tmp_path / "pypi").mkdir()
    shutil.copy(wheel, tmp_path / "pypi")
    kernel = {"@jupyterlite/pyodide-kernel-extension:kernel": {"disablePyPIFallback": True}}
    (tmp_path / "jupyter-lite.json").write_text(json.dumps({"jupyter-config-data": {"litePluginSettings": kernel}}))
    command = [sys.executable, "-m", "jupyterlite_core", "build", "--apps=repl", "--no-sourcemaps", "--output-dir=site"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    with serving({"": tmp_path / "site"}) as url, browser.new_context() as context:
        requests = []
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"{url}repl/index.html?kernel=python")
        expect(page.locator(".jp-CodeConsole-banner")).to_contain_text("Pyodide", timeout=PATIENCE_MS)
        for number, cell in enumerate(["%pip install webjax", f"{START}{TRAINING}{REPORT}{SHOW}"], 1):
            page.locator(".jp-CodeConsole-promptCell .cm-content").fill(cell)
            page.keyboard.press("Shift+Enter")
            prompt = page.locator(".jp-CodeConsole-content .jp-CodeCell .jp-InputPrompt").last
            expect(prompt).to_have_text(f"[{number}]:", timeout=PATIENCE_MS)
        output = page.locator(".jp-CodeConsole-content .jp-OutputArea").last
        expect(output).to_have_text(re.compile(r"\S"), timeout=PATIENCE_MS)
        check(output.inner_text())
        png = base64.b64decode(output.locator("img").get_attribute("src").partition("image/png;base64,")[2])
        assert np.asarray(Image.open(io.BytesIO(png)))[::112, ::112, 0].tolist() == [[255, 0], [0, 255]]
        assert any(request.partition("?")[0].endswith(wheel.name) for request in requests)
        assert [request for request in requests if not request.startswith((url, "data:", "blob:"))] == []
