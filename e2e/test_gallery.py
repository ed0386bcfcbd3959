"""Each example of the gallery runs in Chromium on WebGPU, draws what it should, and computes what real JAX does."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from e2e.output_page import HTML, REPOSITORY, OutputPage, expect, page_with_gpu_canvas, with_constants

EXAMPLES = REPOSITORY / "examples"
GALLERY = json.loads((EXAMPLES / "gallery.json").read_text())["examples"]
MODELS = {"distilgpt2.py", "resnet18.py", "sentence_search.py"}  # test_models.py has these.

# For each example: smaller sizes, and code that sets `found` to a list of arrays once it has run.
CASES = {
    "tour.py": ({}, "x, ys = curves(2.5); found = [x, *ys.values()]"),
    "digits.py": (
        {"HIDDEN": 32, "BATCH": 50, "STEPS": 200},
        "found = [accuracy, images[4000:].mean(axis=0), chances(params_of(state), images[4000:]).mean(axis=0)]",
    ),
    "mandelbrot.py": (
        {"WIDTH": 96, "HEIGHT": 64, "ITERATIONS": 100},
        "found = [render(PLACES['Seahorse Valley'], 1.0)]",
    ),
    "fluid.py": (
        {"WIDTH": 96, "HEIGHT": 64},
        "state = still\n"
        "for _ in range(8): state, picture = advance(state, display.Pointer(0.4, 0.5, 0.02, 0.01, True), 0.15)\n"
        "found = [*state, picture]",
    ),
    "hmc.py": (
        {"CHAINS": 400, "BINS": 40, "LEAPS": 12},
        "state, _, accepted = advance(start, 0.1); found = [state[0], state[1], accepted]",
    ),
    "neural_ode.py": ({"HIDDEN": 16, "STEPS": 40, "TRACKS": 32, "POINTS": 4}, "found = [loss, *params_of(state)]"),
    "transformer.py": (
        {"LAYERS": 1, "WIDTH": 16, "HEADS": 2, "CONTEXT": 8, "BATCH": 8, "STEPS": 40, "LETTERS": 12},
        "found = [loss, params_of(state)['out']]",
    ),
}
AS_JSON = "\nimport json, numpy; json.dumps([numpy.asarray(x).tolist() for x in found])"

UNDER_JAX = """
import contextlib, io, json, sys
import jax
from webjax.display import channel
assert jax.__name__ == "jax"
results = {}
for path, (source, probe, last) in json.load(sys.stdin).items():
    names = {"__file__": path, "__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(source, path, "exec"), names)
        channel.send_unsent()
    exec(probe, names)
    results[path] = printed.getvalue(), eval(last, names)
json.dump(results, sys.stdout)
"""


def source_of(name):
    return with_constants((EXAMPLES / name).read_text(), CASES[name][0])


@pytest.fixture(scope="module")
def under_jax():
    """What each example prints under real JAX, and what its probe finds there."""
    imports, last = AS_JSON.split("; ")
    jobs = {str(EXAMPLES / name): (source_of(name), probe + imports, last) for name, (_, probe) in CASES.items()}
    command = [sys.executable, "-c", UNDER_JAX]
    output = subprocess.run(command, input=json.dumps(jobs), stdout=subprocess.PIPE, text=True, check=True).stdout
    results = json.loads(output).items()
    return {Path(path).name: (text, [np.array(x) for x in json.loads(found)]) for path, (text, found) in results}


@pytest.fixture(scope="module")
def view(playwright, serve_site):
    with page_with_gpu_canvas(playwright) as page:
        view = OutputPage(page, serve_site({"index.html": HTML}), device="webgpu", try_canvas=True)
        # Animations wait for Play, so that they use no time until a test wants them to.
        page.emulate_media(reduced_motion="reduce")
        yield view


@pytest.fixture
def run(view, under_jax):
    """Runs an example, and gives what it prints under JAX, what the probe finds here, and what it finds there."""

    def run(name, device="webgpu"):
        for file in next(entry["files"] for entry in GALLERY if entry["file"] == name):
            view.write_file(EXAMPLES / file)
        view.run(f"import webjax; webjax.set_default_device({device!r})\n{source_of(name)}")
        assert not any(view.out.locator(".wj-stderr, .wj-note").all_text_contents())
        found = [np.array(x) for x in json.loads(view.value(CASES[name][1] + AS_JSON))]
        return under_jax[name][0], found, under_jax[name][1]

    yield run
    view.clear()


def assert_close(found, expected, tolerance):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)


def count(pixels, colour):
    return ((np.abs(pixels[..., :3] - colour).max(axis=-1) < 16) & (pixels[..., 3] > 120)).sum()


BLUE, ORANGE, GREEN = (0x3B, 0x5B, 0xDB), (0xE8, 0x59, 0x0C), (0x0C, 0x9A, 0x70)
on_both_devices = pytest.mark.parametrize("device", ["webgpu", "wasm"])


def test_every_example_is_tested_and_has_its_files():
    assert {entry["file"] for entry in GALLERY} - MODELS == set(CASES)
    assert all((EXAMPLES / file).is_file() for entry in GALLERY for file in [entry["file"], *entry["files"]])


@on_both_devices
def test_tour(view, run, device):
    printed, found, expected = run("tour.py", device)
    assert_close(found, expected, 1e-5)
    assert view.out.locator(".wj-text").inner_text() == printed.splitlines(keepends=True)[-1]
    assert all(count(view.plot_pixels(), colour) > 600 for colour in (BLUE, ORANGE, GREEN))
    view.out.get_by_role("slider").press("End")
    expect(view.out.locator(".wj-text")).to_have_text("The steepest slope is 3.995")


def arc(x, y, across, down, start, end):
    angles = np.radians(np.linspace(start, end, 12))
    return list(zip(x + across * np.cos(angles), y + down * np.sin(angles)))


STROKES = {
    7: [(0.3, 0.25), (0.72, 0.25), (0.45, 0.8)],
    3: arc(0.45, 0.35, 0.18, 0.14, -150, 90) + arc(0.45, 0.64, 0.2, 0.15, -90, 150),
    0: arc(0.3, 0.35, 0.16, 0.23, 0, 360),  # Small, and off centre.
}


def test_digits_trains_and_reads_what_is_drawn(view, run):
    printed, found, expected = run("digits.py")
    assert found[0] > 0.9
    assert_close(found[1:2], expected[1:2], 1e-5)
    assert_close(found, expected, 5e-3)  # Five digits of the thousand.
    assert f"{view.out.locator('.wj-bars .wj-title').inner_text()}:" in printed
    rows, columns = np.nonzero(view.plot_pixels()[..., 2] > 200)
    assert rows[columns > 600].mean() > rows[columns < 80].mean() + 60, "The loss falls."
    for digit, stroke in STROKES.items():
        view.out.get_by_role("button", name="Clear").click()
        expect(view.out.locator(".wj-bars .wj-title")).to_have_text("The pad is empty")
        view.drag(".wj-pad canvas", stroke)
        view.settle()
        assert view.out.locator(".wj-bars .wj-title").inner_text() == f"I read {digit}"


@on_both_devices
def test_mandelbrot(view, run, device):
    _, [found], [expected] = run("mandelbrot.py", device)
    # On the edge of the set, the rounding of one operation decides when a point leaves.
    assert np.mean(np.abs(found - expected) < 1e-4) > 0.98
    view.out.get_by_role("slider").press("Home")
    view.settle()
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in view.value("COLOURS")])
    colours = np.stack([np.interp(found, np.linspace(0, 1, len(stops)), channel) for channel in stops.T], axis=-1)
    np.testing.assert_allclose(view.pixels()[..., :3], colours, atol=4)  # Half a step of 256 colours.
    assert np.mean(found == 0) * 3.75 * 2.5 == pytest.approx(1.51, abs=0.1), "The set's area is known."


@on_both_devices
def test_fluid(view, run, device):
    _, found, expected = run("fluid.py", device)
    assert_close(found, expected, 1e-3)
    before = view.pixels()
    assert before[28:36, 40:56, :3].max() < 10
    view.out.get_by_role("button", name="Play").click()
    view.drag(".wj-image canvas", [(0.48, 0.5), (0.5, 0.5)])
    view.out.get_by_role("application").press("Space")
    while not (view.pixels()[28:36, 40:56, :3] @ [-1, 2, -1]).max() > 100:  # The pointer's ink is green.
        assert view.value("next(iter(display.channel.handlers.values())).__self__.frame") < 100
        assert view.out.get_by_role("button", name="Pause").is_visible()
    assert view.pixels()[..., :3].sum() > before[..., :3].sum()


@on_both_devices
def test_hmc(view, run, device):
    _, found, expected = run("hmc.py", device)
    assert np.mean(np.abs(found[0] - expected[0]) < 1e-3) > 0.99  # A rounding can turn a proposal down.
    assert found[2] == pytest.approx(expected[2], abs=0.01)
    assert all(count(view.plot_pixels(), colour) > 100 for colour in (BLUE, ORANGE))
    np.testing.assert_array_equal(view.pixels()[..., :3].sum(axis=-1) > 4, found[1] > 0)
    x, y = np.array(view.value("for _ in range(40): state = advance(state, 0.1)[0]\nstate[0].T.tolist()"))
    # Across the ring the density is normal, with a deviation of 0.25, times the radius.
    across = np.hypot(x, y) - 2 - 0.5 * np.cos(5 * np.arctan2(x, y))
    assert (across.mean(), across.std()) == pytest.approx((0.25**2 / 2, 0.25), abs=0.04)


@on_both_devices
def test_neural_ode(view, run, device):
    printed, found, expected = run("neural_ode.py", device)
    assert_close(found, expected, 1e-3)
    assert view.out.locator(".wj-text").inner_text() == printed.splitlines()[-1]
    assert all(count(view.plot_pixels(), colour) > 300 for colour in (BLUE, ORANGE))
    rows, columns = np.nonzero(view.plot_pixels(1)[..., 2] > 200)
    assert rows[columns.argmax()] > rows[columns.argmin()] + 150, "The loss falls."


@on_both_devices
def test_transformer(view, run, device):
    printed, found, expected = run("transformer.py", device)
    assert_close(found, expected, 1e-3)
    assert found[0] < 3.4 < np.log(view.value("len(alphabet)"))
    poem = view.out.locator(".wj-text")
    assert len(poem.text_content()) == len("Shall I compare thee") + 12
    assert printed.endswith(poem.text_content() + "\n")
    view.out.get_by_role("textbox").fill("字 Love")
    view.out.get_by_role("button", name="Write").click()
    view.settle()
    assert (poem.text_content()[:6], len(poem.text_content())) == ("字 Love", 18)
