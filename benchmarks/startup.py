"""Times a cold start in Chromium: from navigation to a first jitted result, beside bare Pyodide's `import numpy`.

    .venv/bin/python benchmarks/startup.py [--rounds 7] [--mbit 50]

Every visit has a new browser with empty caches, and the contenders take turns. All run Python in a worker, and get
the same numpy from the same loopback server. Times are medians. CPU time is that of all the browser's processes.
"""

import argparse
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from webjax.cli import resources, site, wheels
from webjax.cli.app import App
from webjax.cli.chromium import launch_options
from webjax.cli.resources import Files
from webjax.cli.server import Route, serving

TARGET = 1.3
BASELINE = "bare Pyodide"
STOCK = Path(__file__).parents[1] / "node_modules" / "pyodide"

APP = """
import jax
import jax.numpy as jnp

result = jax.jit(lambda x: jnp.sum(x * x))(jnp.arange(8.0))
print(result.device.name, float(result))
"""
BARE_PAGE = """<!doctype html><link rel="icon" href="data:,"><script>
new Worker("worker.js", { type: "module" }).onmessage = ({ data }) => finish(data);
</script>"""
# Named in `packages`, numpy downloads while Python starts.
BARE_WORKER = """
import { loadPyodide } from "./pyodide.mjs";
const pyodide = await loadPyodide({ packages: [new URL("NUMPY", location.href).href] });
postMessage(pyodide.runPython("import numpy; f'numpy {(numpy.arange(8.0) ** 2).sum()}'"));
"""
STOPWATCH = """
window.outcome = new Promise((resolve) => (window.finish = (text) => resolve([performance.now(), text.trim()])));
addEventListener("webjax-output", ({ detail }) => finish(detail.text));
addEventListener("webjax-error", ({ detail }) => finish(String(detail)));
"""


def bare(form: wheels.Form) -> Files:
    """Pyodide as npm has it, or with the same bytecode as a built site."""
    archives = wheels.archives(form)
    numpy = next(name for name in archives if name.startswith("numpy"))
    page = {"index.html": BARE_PAGE.encode(), "worker.js": BARE_WORKER.replace("NUMPY", numpy).encode()}
    stdlib = {} if form == "source" else {wheels.STDLIB: archives[wheels.STDLIB]}
    return resources.read_folder(STOCK) | page | stdlib | {numpy: archives[numpy]}


def built(form: wheels.Form) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(APP)
        return site.app_files(App(Path(folder, "app.py")), form=form, title="Start", device=None, install=())


class Line:
    """Counts what is downloaded. With a speed, files queue for it, each arriving whole when its turn is over."""

    def __init__(self, files: Files, mbit: float | None) -> None:
        self.bytes, self._mbit, self._lock = 0, mbit, threading.Lock()
        self.routes: Mapping[str, Route] = {name: self._route(content) for name, content in files.items()}

    def _route(self, content: bytes) -> Callable[[], bytes]:
        def send() -> bytes:
            for start in range(0, len(content), 1 << 16):
                with self._lock:
                    self.bytes += (size := min(1 << 16, len(content) - start))
                    if self._mbit:
                        time.sleep(8e-6 * size / self._mbit)
                time.sleep(0)
            return content

        return send


def cpu_seconds(browser: Browser) -> float:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return sum(process["cpuTime"] for process in processes)


def visit(browser: Browser, line: Line, expected: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and megabytes."""
    page = browser.new_page()
    page.add_init_script(STOPWATCH)
    with serving(line.routes) as url:
        before = cpu_seconds(browser)
        page.goto(url, wait_until="commit", timeout=0)
        milliseconds, text = page.evaluate("outcome")
        cpu = cpu_seconds(browser) - before
    if text != expected:
        raise SystemExit(f"Expected {expected!r}, and got {text!r}.")
    return milliseconds / 1000, cpu, line.bytes / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--mbit", type=float, help="limit the server to this many megabits a second")
    options = parser.parse_args()
    contenders = {
        BASELINE: (bare("source"), "numpy 140.0"),
        "webjax build": (built("release"), "webgpu 140.0"),
        "webjax build --source": (built("source"), "webgpu 140.0"),
        "bare Pyodide, as bytecode": (bare("release"), "numpy 140.0"),
    }
    samples: dict[str, list[tuple[float, float, float]]] = {name: [] for name in contenders}
    with sync_playwright() as playwright:
        for turn in range(options.rounds):
            for name in list(contenders)[:: -1 if turn % 2 else 1]:
                with playwright.chromium.launch(**launch_options(playwright.chromium.executable_path)) as browser:
                    files, expected = contenders[name]
                    samples[name].append(visit(browser, Line(files, options.mbit), expected))

    medians = {name: [statistics.median(column) for column in zip(*rows)] for name, rows in samples.items()}
    print("| site | seconds (range) | ratio | CPU seconds | ratio | MB |\n| --- | --- | --- | --- | --- | --- |")
    for name, (wall, cpu, size) in medians.items():
        spread = f"{min(samples[name])[0]:.2f} to {max(samples[name])[0]:.2f}"
        ratios = wall / medians[BASELINE][0], cpu / medians[BASELINE][1]
        print(f"| {name} | {wall:.2f} ({spread}) | {ratios[0]:.2f} | {cpu:.2f} | {ratios[1]:.2f} | {size:.1f} |")
    print(f"\nThe target for `webjax build` is a ratio of at most {TARGET}.")


if __name__ == "__main__":
    main()
