"""webjax.display in a page: what is drawn, what controls do, and what never leaves the GPU."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from e2e.output_page import HTML, REPOSITORY, VIEWPORT, OutputPage, PythonError, expect, page_with_gpu_canvas

PRELUDE = """
import jax, jax.numpy as jnp, numpy as np, webjax
from webjax import display
resident = jax.jit(lambda x: x + 0)  # Only the device has the result.
"""
COUNT_READS = """() => {
  if (!("reads" in self)) {
    const ways = [[GPUBuffer, "mapAsync"], [OffscreenCanvasRenderingContext2D, "getImageData"]];
    for (const [{ prototype }, name] of ways) {
      const original = prototype[name];
      prototype[name] = function (...args) { self.reads++; return original.apply(this, args); };
    }
  }
  return (self.reads ??= 0);
}"""
BLUE, ORANGE, PALE_BLUE = (0x3B, 0x5B, 0xDB), (0xE8, 0x59, 0x0C), (0x8E, 0xA4, 0xFF)
RAMP = np.arange(5 * 70).reshape(5, 70) % 256
SHOW_RAMP = "display.image(resident(np.arange(5 * 70).reshape(5, 70) % 256))"


@pytest.fixture(scope="module")
def url(serve_site):
    return serve_site({"index.html": HTML})


@pytest.fixture(scope="module")
def direct(playwright, url):
    """In a browser whose GPU canvas works."""
    with page_with_gpu_canvas(playwright) as page:
        yield OutputPage(page, url, device="webgpu", try_canvas=True)


@pytest.fixture(scope="module")
def shared(module_page, url):
    return OutputPage(module_page, url, device="webgpu")


@pytest.fixture
def view(shared):
    yield shared
    shared.clear()


def reads(view):
    """How often the worker has taken anything from the GPU."""
    return view.page.workers[0].evaluate(COUNT_READS)


def grey(values):
    return np.stack([values] * 3 + [np.full_like(values, 255)], axis=-1)


def where(pixels, colour):
    """The rows and columns of the pixels that have this colour."""
    return np.nonzero((np.abs(pixels[..., :3] - colour).max(axis=-1) < 12) & (pixels[..., 3] > 160))


def test_uplot_is_only_loaded_for_a_plot(view):
    loaded = "performance.getEntriesByType('resource').some(({name}) => name.includes('uplot'))"
    view.run(PRELUDE + "display.text('words')")
    assert not view.page.evaluate(loaded)
    view.run(PRELUDE + "display.plot([1, 2])")
    view.plot_pixels()
    assert view.page.evaluate(loaded)


@pytest.mark.parametrize("device", ["webgpu", "wasm", "numpy"])
def test_pixels_of_every_kind_of_image(direct, device):
    view = direct
    view.run(f"""{PRELUDE}
webjax.set_default_device({device!r})
display.image(resident(np.array([[-2, 0, 3], [np.nan, np.inf, -np.inf]], np.float32)))
display.image(resident(np.array([[0, 5, 10, 99]], np.float32)), cmap="viridis", vmin=0, vmax=10)
display.image(resident(np.arange(210, dtype=np.uint8).reshape(1, 70, 3)))
display.image(resident(np.array([[[1, 0.4, -1, 1], [2, 0, 0, 0.6], [0, np.nan, 0, 1]]], np.float32)))
picture = display.image(np.zeros((9, 9), bool))
{SHOW_RAMP.replace("display.image", "picture.update")}
""")
    black, white, clear, yellow = [0, 0, 0, 255], [255] * 4, [0] * 4, [0xFD, 0xE7, 0x25, 255]
    assert view.pixels(nth=0).tolist() == [[black, [102, 102, 102, 255], white], [clear, white, black]]
    assert view.pixels(nth=1).tolist() == [[[0x44, 0x01, 0x54, 255], [0x21, 0x91, 0x8C, 255], yellow, yellow]]
    assert view.pixels(nth=2).tolist() == [[[3 * i, 3 * i + 1, 3 * i + 2, 255] for i in range(70)]]
    assert view.pixels(nth=3).tolist() == [[[255, 102, 0, 255], [255, 0, 0, 153], clear]]
    np.testing.assert_array_equal(view.pixels(nth=4), grey(RAMP))
    assert view.out.inner_text().strip() == ""


ANIMATION = """
step = jax.jit(lambda x: jnp.roll(x, 1, axis=1))
animation = display.animate(step, jnp.eye(8), {})
"""


def test_an_animation_reaches_the_screen_with_no_read_back(direct):
    view = direct
    view.run(PRELUDE + SHOW_RAMP)  # The first picture tries the canvas out.
    before = reads(view)
    view.run(PRELUDE + ANIMATION.format("frames=11"))
    expect(view.out.get_by_text("Ended")).to_be_visible()
    expected = 255 * np.roll(np.eye(8, dtype=int), 11, axis=1)
    np.testing.assert_array_equal(view.pixels(), grey(expected))
    np.testing.assert_array_equal(view.on_screen(".wj-image canvas")[14::28, 14::28, 0], expected)
    assert reads(view) == before
    assert view.value("animation.frame, float(animation.state.sum())") == [11, 8]
    assert reads(view) == before + 1


def test_a_gpu_error_behind_a_picture_is_raised(direct):
    with pytest.raises(PythonError, match="The GPU failed"):
        direct.run(f"""{PRELUDE}
import js
x = resident(np.arange(5 * 70).reshape(5, 70))
display.image(x)
await display.channel.flush()
x.device.executor.device.createBuffer(js.JSON.parse('{{"size": 4, "usage": 0}}'))
display.image(x)
""")


def test_a_sandbox_shows_gpu_pictures_and_one_with_a_blank_canvas_copies_them(direct, url):
    with direct.page.context.browser.new_page() as page:
        view = OutputPage(page, url, device="webgpu", sandbox=True, try_canvas=True)
        view.run(PRELUDE + SHOW_RAMP)
        np.testing.assert_array_equal(view.pixels(), grey(RAMP))
        assert view.out.inner_text().strip() == ""

        view.run(f"""{PRELUDE}
import js
from webjax.display._gpu import presenter
presenter.cache_clear()
js.GPUCommandEncoder.prototype.copyBufferToTexture = js.Function.prototype
{SHOW_RAMP}""")
        np.testing.assert_array_equal(view.pixels(), grey(RAMP))
        assert view.out.inner_text().strip() == "Copied through the CPU, since this browser's GPU canvas stays blank."


def test_an_emulated_gpu_keeps_its_arrays_and_copies_pictures(view):
    view.run(f"{PRELUDE}kept = resident(np.arange(3))\n{SHOW_RAMP}")
    np.testing.assert_array_equal(view.pixels(), grey(RAMP))
    assert view.value("kept.tolist()") == [0, 1, 2]
    emulated = view.value("kept.device.target.software")
    assert view.out.inner_text().strip() == "Copied through the CPU, since this browser only emulates a GPU." * emulated


def stands_still(view):
    view.frames(5)
    view.value("from webjax.runtime.devices import default_device; default_device().wait()")
    before = view.value("animation.frame")
    view.frames(10)
    return view.value("animation.frame") == before


def moves_on(view):
    return view.until(f"animation.frame > {view.value('animation.frame') + 2}")


def test_an_animation_pauses_and_ends(view):
    view.run(PRELUDE + ANIMATION.format(""))
    assert moves_on(view)
    view.out.get_by_role("button", name="Pause").press("Enter")
    assert stands_still(view)
    view.out.get_by_role("button", name="Play").click()
    assert moves_on(view)
    view.out.evaluate("(element) => element.hidden = true")
    assert stands_still(view)
    view.out.evaluate("(element) => element.hidden = false")
    assert moves_on(view)
    view.run("print('again')", fresh=False)
    assert stands_still(view)
    assert view.value("len(display.channel.handlers)") == 0

    view.run(f"{PRELUDE}display.animate(lambda n: (display.text(n), n + 1)[1], 0)")
    expect(view.out.locator(".wj-text")).not_to_have_text("0")
    view.page.evaluate("runtime.stop()")
    expect(view.out.get_by_role("button", name="Play")).to_be_disabled()
    view.value("0")
    shown = view.out.inner_text()
    view.frames(10)
    view.value("0")
    assert view.out.inner_text() == shown


def test_a_slider_recalls_a_jitted_function_with_its_latest_value_only(view):
    view.run(f"""{PRELUDE}
import asyncio
traces, calls, gate = [], [], asyncio.Event()
gate.set()
@jax.jit
def shade(level, count):
    traces.append(level)
    return jnp.full((2, 2, 3), level * count)
@display.interact(level=display.slider("Level", 0, 1, 0), count=display.slider("Count", 1, 4, 1, step=1))
async def show(level, count):
    calls.append([level, count, type(level).__name__, type(count).__name__])
    await gate.wait()
    print("level", level)
    return shade(level, count)
""")
    level = view.out.get_by_role("slider", name="Level")
    view.page.workers[0].evaluate("""() => {
      const original = GPUDevice.prototype.createShaderModule;
      self.shaders = 0;
      GPUDevice.prototype.createShaderModule = function (options) { shaders++; return original.call(this, options); };
    }""")
    canvas = view.out.locator("canvas").element_handle()
    view.value("gate.clear()")
    for position in range(20, 201, 20):
        level.fill(str(position))
    view.out.get_by_role("slider", name="Count").press("ArrowRight")
    view.value("gate.set()")
    view.settle()
    assert view.value("calls") == [[0, 1, "float", "int"], [0.02, 1, "float", "int"], [0.2, 2, "float", "int"]]
    assert view.pixels().tolist() == [[[102, 102, 102, 255]] * 2] * 2
    level.press("ArrowRight")
    view.settle()
    assert view.out.locator(".wj-text").inner_text() == "level 0.21\n"
    assert view.value("len(traces)") == 1
    assert view.page.workers[0].evaluate("shaders") == 0
    assert canvas.evaluate("(element) => element.isConnected")


def test_an_error_in_a_callback_is_shown_and_the_controls_go_on_working(view):
    view.run(f"{PRELUDE}display.interact(lambda n: 12 // n, n=display.slider('N', 0, 3, 1, step=1))")
    view.out.get_by_role("slider").press("ArrowLeft")
    expect(view.out.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    assert view.out.get_by_role("alert").inner_text().count("File ") == 1
    assert view.out.locator(".wj-slot").inner_text() == "12"
    view.out.get_by_role("slider").press("End")
    expect(view.out.locator(".wj-slot")).to_have_text("4")
    expect(view.out.get_by_role("alert")).to_be_hidden()

    view.run(f"{PRELUDE}animation = display.animate(lambda n: n - 1 + 0 // n, 3)")
    expect(view.out.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    expect(view.out.get_by_role("button", name="Play")).to_be_enabled()
    assert view.value("animation.frame") == 3
    with pytest.raises(PythonError, match="ZeroDivisionError"):
        view.run(f"{PRELUDE}display.interact(lambda n: 1 / n, n=display.slider('N', 0, 3, 0))")
    expect(view.out.get_by_role("slider")).to_be_disabled()


def test_appending_device_scalars_reads_them_in_batches_that_keep_the_gpu_busy(view):
    before = reads(view)
    view.run(f"""{PRELUDE}
from types import SimpleNamespace
from webjax.display import _plots
step = jax.jit(lambda x: x + 1, donate_argnums=0)
# With the clock held, batches only depend on counts.
clock, _plots.time = _plots.time, SimpleNamespace(monotonic=lambda: 0.0)
try:
    curve, x, waited_for_newest = display.plot(title="Count"), jnp.zeros(()), False
    for _ in range(500):
        x = step(x)
        batches = curve._reader.last
        curve.append(x)
        waited_for_newest |= curve._reader.last is not batches and curve._reader.last.done()
finally:
    _plots.time = clock
""")
    assert 5 <= reads(view) - before <= 25
    assert view.value("waited_for_newest") is False
    expect(view.out.get_by_role("img")).to_have_attribute("aria-label", "Count: 500 points, last 500")
    rows, columns = where(view.plot_pixels(), BLUE)
    assert np.ptp(columns) > 600
    assert np.abs(np.polyval(np.polyfit(columns, rows, 1), columns) - rows).max() < 2
    assert np.corrcoef(columns, rows)[0, 1] < -0.999
    view.out.locator(".u-over").hover(position={"x": 0, "y": 50})
    expect(view.out.locator(".wj-legend")).to_have_text("1 at 0")


def in_plot(view, pixels, colour):
    """Where a colour is, in shares of the plotting area from its lower left corner."""
    canvas, area = [view.out.locator(part).first.bounding_box() for part in (".wj-chart canvas", ".u-over")]
    rows, columns = where(pixels, colour)
    x, y = canvas["x"] + columns + 0.5 - area["x"], canvas["y"] + rows + 0.5 - area["y"]
    return x / area["width"], 1 - y / area["height"]


def test_points_land_where_they_belong_in_the_colours_of_the_scheme(view):
    view.run(f"""{PRELUDE}
plot = display.plot({{"old": [1, 2]}}, dots=["dot"], xlim=(0, 10), ylim=(1, 1000), log=True)
gap = resident(np.array([100, 100, np.nan, 100, 100], np.float32))
plot.update({{"dot": (resident(np.array([2])), [10]), "line": ([0, 3, 5, 7, 10], gap)}})
""")
    pixels = view.plot_pixels()
    np.testing.assert_allclose(np.mean(in_plot(view, pixels, BLUE), axis=1), [0.2, 1 / 3], atol=0.005)
    x, y = in_plot(view, pixels, ORANGE)
    np.testing.assert_allclose(
        [y.min(), y.max(), x[x < 0.5].max(), x[x > 0.5].min()], [2 / 3, 2 / 3, 0.3, 0.7], atol=0.01
    )
    assert view.out.locator(".wj-legend").inner_text().split() == ["dot", "line"]
    view.page.emulate_media(color_scheme="dark")
    try:
        view.frames(10)
        np.testing.assert_allclose(
            np.mean(in_plot(view, view.plot_pixels(), PALE_BLUE), axis=1), [0.2, 1 / 3], atol=0.005
        )
    finally:
        view.page.emulate_media(color_scheme="light")


def test_awkward_plots_are_drawn(view):
    view.run(f"""{PRELUDE}
for log in (False, True):
    for y in ([5.0], [3, 3], [1e300, -1e300, 1], [1, 1 + 1e-15], [1e-320, 1e-300, 1e-10], [np.inf, 0, 1, np.nan]):
        display.plot(y, log=log)
display.scatter(np.random.default_rng(0).random(30_000) + 1)
display.plot([], log=True)
""")
    for nth in range(13):
        assert (view.plot_pixels(nth)[..., 2:] > [200, 60]).all(axis=-1).any(), nth
    view.plot_pixels(13)
    assert view.out.inner_text().strip() == ""


def test_text_bars_and_progress_update_in_place_and_stay_text(view):
    markup = "<img src=x onerror=alert(1)><b>&amp;"
    view.run(f"""{PRELUDE}
markup = {markup!r}
print("before", end="")
status = display.text("first")
for i in range(1000):
    status.update(i)
chart = display.bars([0.1, 0.9], [markup, "b"], title=markup, percent=True)
chart.update(resident(np.array([0.75, 0.25], np.float32)))
with display.progress(total=4e6, label=markup, unit="B") as bar:
    for _ in range(1000):
        bar.update(1000)
display.plot({{markup: [1, 2]}}, title=markup)
display.image([[1]], title=markup)
display.interact(lambda **values: markup, a=display.choice(markup, [markup]), b=display.text_input(markup, markup))
print(markup)
""")
    assert view.out.locator("img, b").count() == 0
    assert view.out.evaluate("(element) => element.textContent").count(markup) == 11
    assert view.out.locator("> *").all_inner_texts()[:2] == ["before", "999"]
    assert view.out.locator(".wj-bar .wj-detail").all_inner_texts() == ["75.0%", "25.0%"]
    track, bar = [view.out.locator(part).first.bounding_box()["width"] for part in (".wj-track", ".wj-track span")]
    assert bar / track == pytest.approx(0.75, abs=0.01)
    assert view.out.get_by_role("progressbar", name=markup).evaluate("(element) => element.value") == 0.25
    assert "1.0 / 4.0 MB" in view.out.locator(".wj-progress").inner_text()
    view.run("status.update('from another cell')", output="other", fresh=False)
    expect(view.out.locator(".wj-text").first).to_have_text("from another cell")


def test_long_output_is_bounded_and_keeps_the_newest(view):
    view.run(f"""{PRELUDE}
for i in range(320):
    display.text(i)
for i in range(3000):
    print(i, "x" * 100)
print("\\x1b[31m10%\\r20%\\r\\ndone")
""")
    text = view.out.evaluate("(element) => element.textContent")
    assert text.startswith("Earlier output was dropped.2021")
    assert text.endswith(f"2999 {'x' * 100}\n20%\ndone\n")
    assert 190_000 < len(text) < 201_000
    assert view.out.locator(".wj-text").count() == 300


def picture_file(name, image, **options):
    content = io.BytesIO()
    image.save(content, name.rpartition(".")[2], **options)
    return {"name": name, "mimeType": "", "buffer": content.getvalue()}


def test_text_choice_and_image_inputs(view):
    view.run(f"""{PRELUDE}
seen = []
@display.interact(words=display.text_input("Words", "a"), size=display.choice("Size", [(1,), (2, 3)]))
def read(words, size):
    seen.append([words, repr(size)])
    for part in size:
        display.text(part)
pictures = []
display.interact(lambda picture: pictures.append(picture), picture=display.image_input("Picture"))
""")
    view.out.get_by_role("textbox").press_sequentially("ü字 ")
    view.out.get_by_role("textbox").press("Enter")
    for option, shown in [(1, ["2", "3"]), (0, ["1"])]:
        view.settle()
        view.out.get_by_role("combobox").select_option(index=option)
        expect(view.out.locator(".wj-text")).to_have_text(shown)
    assert view.value("seen") == [["a", "(1,)"], ["ü字 a", "(1,)"], ["ü字 a", "(2, 3)"], ["ü字 a", "(1,)"]]

    chooser = view.out.get_by_label("Picture")
    chooser.set_input_files({"name": "notes.png", "mimeType": "image/png", "buffer": b"words"})
    expect(view.out.get_by_role("status")).to_contain_text("notes.png is not an image")
    assert view.value("len(pictures)") == 0
    sideways = Image.Exif()
    sideways[0x0112] = 6  # As a phone that is held upright saves it.
    chooser.set_input_files(picture_file("photo.jpeg", Image.new("RGB", (4096, 64)), exif=sideways))
    assert view.until("pictures and [*pictures[0].shape, str(pictures[0].dtype)]") == [2048, 32, 3, "uint8"]
    dropped = picture_file("a.png", Image.fromarray(np.array([[[1, 2, 3, 255], [9, 9, 9, 0]]], np.uint8)))
    transfer = view.page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("(t, bytes) => t.items.add(new File([new Uint8Array(bytes)], 'a.png'))", list(dropped["buffer"]))
    view.out.locator(".wj-drop").dispatch_event("drop", {"dataTransfer": transfer})
    assert view.until("pictures[1:] and pictures[1].tolist()") == [[[1, 2, 3], [255, 255, 255]]]


def touch(view, selector, points):
    box, session = view.out.locator(selector).bounding_box(), view.page.context.new_cdp_session(view.page)
    for i, (x, y) in enumerate(points):
        finger = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if i else "touchStart", "touchPoints": [finger]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    session.detach()


def test_the_pad_takes_a_mouse_a_finger_and_the_keyboard(view):
    view.run(f"{PRELUDE}pad = display.interact(lambda ink: None, ink=display.pad(size=25))")

    def inked():
        view.frames()
        view.settle()
        found = view.value("np.argwhere(pad.values['ink'] > 0.9).tolist()")
        view.out.get_by_role("button", name="Clear").click()
        view.settle()
        assert view.value("float(pad.values['ink'].max()), str(pad.values['ink'].dtype)") == [0, "float32"]
        return found

    view.drag(".wj-pad canvas", [(0.1, 0.3), (0.5, 0.3)])
    assert inked() == [[7, column] for column in range(2, 13)]
    touch(view, ".wj-pad canvas", [(0.9, 0.1), (0.9, 0.3), (0.9, 0.5)])
    assert inked() == [[row, 22] for row in range(2, 13)]
    for key in ["ArrowLeft", "Space", "ArrowDown", "ArrowDown", "Space", "ArrowLeft"]:
        view.out.get_by_role("application").press(key)
    assert inked() == [[12, 21], [13, 21], [14, 21]]


def test_an_animation_is_told_of_the_pointer_and_does_not_retrace(view):
    view.run(f"""{PRELUDE}
traces, seen = [], []
@jax.jit
def travel(total, pointer):
    traces.append(total)
    return total + jnp.array([pointer.dx, pointer.dy])
def step(total, pointer):
    seen.append(pointer)
    display.image(np.zeros((2, 4)), width=400)
    return travel(total, pointer)
animation = display.animate(step, jnp.zeros(2), pointer=display.pointer())
""")
    view.drag(".wj-image canvas", [(0.25, 0.75), (0.5, 0.5), (0.75, 0.5)])
    view.until("any(p.down for p in seen) and not seen[-1].down and seen[-1].x > 0.7")
    np.testing.assert_allclose(
        view.value("[*seen[-1][:4], *animation.state.tolist()]"), [0.75, 0.5, 0, 0, 0.5, -0.25], atol=0.01
    )
    assert view.value("len(traces)") == 1


def test_the_manual_runs_as_it_is_printed(view):
    manual = (REPOSITORY / "docs/display.md").read_text()
    view.run("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    assert view.pixels()[128, 128].tolist() == [0xFC, 0xFD, 0xBF, 255]
    expect(view.out.locator(".wj-chart")).to_have_attribute("aria-label", re.compile("Loss: 300 points, last 0.000566"))
    assert np.unique(view.pixels(nth=1)).tolist() == [0, 255]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_everything_is_accessible_and_fits_a_phone(view, scheme):
    view.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    view.page.set_viewport_size({"width": 340, "height": 700})
    try:
        view.run(f"""{PRELUDE}
import sys
print("out " * 40); print("error", file=sys.stderr)
display.text("Heading", style="heading")
display.progress(total=10, label="Steps").update(3)
display.progress()
with display.row():
    display.bars([1, -2], ["a long label " * 9, "b"], title="Bars")
    display.plot([0, 1], {{"a": [1, 2], "b": [2, 1]}}, title="Plot", xlabel="x", ylabel="y")
controls = dict(a=display.slider("Rate", 1e-4, 1, log=True), b=display.choice("Kind", ["long " * 30]),
                c=display.text_input("Words"), d=display.image_input("Picture", np.zeros((1, 1, 3), np.uint8)))
display.interact(lambda **values: "result", **controls)
display.interact(lambda ink: ink, ink=display.pad())
animation = display.animate(lambda x, pointer: x, np.eye(900), pointer=display.pointer())
""")
        view.plot_pixels()
        assert view.accessibility_faults() == []
        assert view.page.evaluate("document.documentElement.scrollWidth") == 340
        view.out.get_by_role("button", name="Play").scroll_into_view_if_needed()
        assert stands_still(view), "Who asks for reduced motion starts an animation themselves."
    finally:
        view.page.emulate_media(color_scheme="light", reduced_motion="no-preference")
        view.page.set_viewport_size(VIEWPORT)
