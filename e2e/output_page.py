"""A page with one runtime and one output, and ways to look at what the output shows."""

import ast
import base64
import contextlib
import io
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Expect

from webjax.cli.chromium import launch_options

REPOSITORY = Path(__file__).parents[1]
PATIENCE_MS = 120_000
VIEWPORT = {"width": 780, "height": 900}
# Without these, Chromium on SwiftShader computes correctly, but loses its devices when a WebGPU canvas is used.
CANVAS_FLAGS = ["--use-webgpu-adapter=swiftshader", "--use-angle=swiftshader", "--enable-features=Vulkan"]
CANVAS_FLAGS += ["--use-vulkan=swiftshader"]

HTML = """<!doctype html><html lang="en"><title>Output</title><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style>body { margin: 0; color: light-dark(#1d2130, #e4e6ee); background: light-dark(#fff, #171922) }
main { padding: 20px } h1 { position: absolute; left: -999px }</style>
<main><h1>Output</h1><div id="out"></div><div id="other"></div></main>"""

_START = """async (options) => {
  const { start } = await import("./webjax/webjax.js");
  window.runtime = await start(options);
}"""
_RUN = """([code, id, fresh]) => runtime.run(code, { output: id && document.getElementById(id), fresh }).then(
  (value) => ({ value }), (error) => ({ error: error.traceback ?? String(error) }))"""
_PIXELS = """(canvas) => {
  const context = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  context.drawImage(canvas, 0, 0);
  return [canvas.height, new Uint8Array(context.getImageData(0, 0, canvas.width, canvas.height).data).toBase64()];
}"""
_FRAMES = "async (n) => { while (n--) await new Promise(requestAnimationFrame); }"


expect = Expect()
expect.set_options(timeout=PATIENCE_MS)


class PythonError(Exception):
    pass


class OutputPage:
    def __init__(self, page, url, try_canvas=False, **options):
        self.page, self.out = page, page.locator("#out")
        self.prelude = "import os; os.environ['WEBJAX_GPU_CANVAS'] = '1'\n" * try_canvas
        page.set_viewport_size(VIEWPORT)
        page.goto(url)
        page.evaluate(_START, options)

    def run(self, code, output="out", fresh=True):
        outcome = self.page.evaluate(_RUN, [self.prelude + code, output, fresh])
        if "error" in outcome:
            raise PythonError(outcome["error"])
        return outcome["value"]

    def clear(self):
        self.run("", fresh=False)

    def value(self, code):
        """The value of an expression among the last run's variables. The output stays as it is."""
        return self.run(code, None, False)

    def write_file(self, path):
        script = "([name, content]) => runtime.writeFile(name, Uint8Array.fromBase64(content))"
        self.page.evaluate(script, [path.name, base64.b64encode(path.read_bytes()).decode()])

    def frames(self, count=2):
        """Waits until the page has been drawn so many more times."""
        self.page.evaluate(_FRAMES, count)

    def until(self, code):
        for _ in range(3000):
            if found := self.value(code):
                return found
            self.frames()
        raise TimeoutError(code)

    def settle(self):
        """Waits until no control's function is running."""
        self.out.locator("[aria-busy]").first.wait_for(state="detached")

    def pixels(self, selector=".wj-image canvas", nth=0):
        """A canvas's own pixels, as (height, width, RGBA)."""
        height, data = self.out.locator(selector).nth(nth).evaluate(_PIXELS)
        flat = np.frombuffer(base64.b64decode(data), np.uint8)
        return flat.reshape(height, flat.size // 4 // height, 4).astype(int)

    def plot_pixels(self, nth=0):
        self.out.locator(".wj-chart").nth(nth).locator("canvas").wait_for()
        self.frames()
        return self.pixels(".wj-chart canvas", nth)

    def on_screen(self, selector):
        """What the screen shows of an element, as (height, width, RGB)."""
        return np.asarray(Image.open(io.BytesIO(self.out.locator(selector).screenshot())).convert("RGB")).astype(int)

    def drag(self, selector, points):
        """Drags the mouse through points that are given as shares of an element's width and height."""
        target, mouse = self.out.locator(selector), self.page.mouse
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        for i, (x, y) in enumerate(points):
            mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if not i:
                mouse.down()
        mouse.up()

    def accessibility_faults(self):
        self.page.add_script_tag(path=REPOSITORY / "node_modules/axe-core/axe.min.js")
        violations = self.page.evaluate("async () => (await axe.run()).violations")
        return [(found["id"], [node["html"] for node in found["nodes"]]) for found in violations]


@contextlib.contextmanager
def page_with_gpu_canvas(playwright):
    """A page in a Chromium whose WebGPU canvases work. An uncaught error in it fails the test."""
    options, errors = launch_options(playwright.chromium.executable_path), []
    if "--enable-gpu" not in options["args"]:
        options["args"] += [flag for flag in CANVAS_FLAGS if flag not in options["args"]]
    with playwright.chromium.launch(**options) as browser:
        page = browser.new_page(viewport=VIEWPORT)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


def with_constants(source, constants):
    """A program with other values for some of its top-level constants."""
    lines, left = source.splitlines(), dict(constants)
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign) and (name := getattr(node.targets[0], "id", None)) in left:
            lines[node.lineno - 1] = f"{name} = {left.pop(name)!r}"
    assert not left, f"There are no constants {list(left)}."
    return "\n".join(lines) + "\n"
