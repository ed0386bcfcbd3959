"""webjax.display where there is no page: what it prints, and what it refuses."""

import asyncio
import base64
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import webjax
import webjax.numpy as jnp
from webjax import display


@pytest.fixture
def printed(capsys):
    def printed():
        display.channel.send_unsent()
        return capsys.readouterr().out.splitlines()

    yield printed
    display.channel.reset()


def test_each_display_prints_a_line(printed):
    display.image(jnp.array([[1.0, np.nan], [2.0, 6.0]], jnp.bfloat16), title="Field")
    with display.row():
        display.plot([0, 1, 2], {"a": jnp.array([3, -1, 2]), "b": [np.nan, 1, 0.5]})
        display.scatter({"c": ([1], [2])}, title="Dots")
    display.bars([0.25, 0.75], "xy", percent=True)
    display.text(3)
    assert printed() == [
        "Field: 2 x 2, from 1 to 6, mean 3",
        "plot: a 3 points, from -1 to 3; b 3 points, from 0.5 to 1",
        "Dots: c 1 point, from 2 to 2",
        "bars: x 25.0%, y 75.0%",
        "3",
    ]


def test_a_loop_prints_few_lines_and_its_last_values(printed):
    curve = display.plot(title="Loss")
    for step in display.progress(range(2000), label="Training", unit="steps"):
        curve.append(step / 2)
    lines = printed()
    assert len(lines) < 100
    assert lines[-2:] == ["Loss: 2000 points, last 999.5", "Training: 2000/2000 steps"]


def test_values_are_taken_when_they_are_given(printed):
    curve, values, donated = display.plot([0]), np.array([1.0, 2.0]), jnp.arange(300.0)
    curve.update({"written": values, "donated": donated})
    values[:] = 9
    webjax.jit(lambda x: x + 1, donate_argnums=0)(donated)
    assert printed()[-1] == "plot: written 2 points, from 1 to 2; donated 300 points, from 0 to 299"


def test_a_callback_is_called_once_with_the_first_values(printed):
    calls = []
    display.interact(
        lambda **values: calls.append(values),
        middle=display.slider("", 0, 1),
        whole=display.slider("", 1, 10, step=2),
        ratio=display.slider("", 1, 100, log=True),
        kind=display.choice("", "ab", "b"),
        words=display.text_input("", "hello"),
        pointer=display.pointer(),
        ink=display.pad(size=1, value=np.array([[51]], np.uint8)),
    )
    display.interact(lambda picture: calls.append(picture), picture=display.image_input("Without a first picture"))
    [values] = calls
    assert values.pop("ink") == np.float32(0.2)
    assert repr(list(values.values())) == repr([0.5, 5, 10.0, "b", "hello", display.Pointer(0.5, 0.5, 0.0, 0.0, False)])
    assert printed() == []


def test_an_async_callback_is_run_to_its_end(printed):
    async def double(x):
        await asyncio.sleep(0)
        return 2 * x

    with ThreadPoolExecutor() as thread:  # Playwright may have an event loop running on this one.
        thread.submit(display.interact, double, x=display.slider("", 0, 4)).result()
    assert printed() == ["4.0"]


@pytest.mark.parametrize(("frames", "runs"), [(None, 10), (3, 3), (500, 10)])
def test_an_animation_runs_a_few_frames_and_prints_the_last(printed, frames, runs):
    def step(count):
        print("frame", count + 1)
        display.text(count + 1)
        return count + 1

    stdout = sys.stdout
    assert display.animate(step, 0, frames=frames).state == runs
    assert printed() == [f"frame {runs}", str(runs)]
    assert sys.stdout is stdout


def test_a_notebook_gets_a_png_that_updates_in_place(monkeypatch, printed):
    shown = []

    def show(bundle, raw, display_id):
        shown.append(("new", bundle))
        return SimpleNamespace(update=lambda bundle, raw: shown.append(("update", bundle)))

    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=object))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=show))
    colours = np.random.default_rng(0).integers(0, 256, (300, 5, 4), np.uint8)
    display.image(colours, cmap=["#000000", "#ff8000"]).update(jnp.array([[0.0, np.nan, 2.0]]))
    assert printed() == []
    assert [how for how, _ in shown] == ["new", "update"]
    first, second = [np.asarray(Image.open(io.BytesIO(base64.b64decode(bundle["image/png"])))) for _, bundle in shown]
    np.testing.assert_array_equal(first, colours)
    assert second.shape == (75, 225, 4)
    assert second[::75, ::75].tolist() == [[[0, 0, 0, 255], [0, 0, 0, 0], [255, 128, 0, 255]]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: display.image(jnp.zeros(4)), ValueError, r"needs shape \(height, width\).*not \(4,\)"),
        (lambda: display.image(np.zeros((3, 8, 8))), ValueError, "Move the channels last"),
        (lambda: display.image(np.zeros((0, 8))), ValueError, r"1 to 8192 pixels.*\(0, 8\)"),
        (lambda: display.image(np.zeros((1, 8193))), ValueError, "1 to 8192 pixels"),
        (lambda: display.image([[1], [1, 2]]), ValueError, "do not form an array"),
        (lambda: display.image([[1j]]), TypeError, "complex"),
        (lambda: display.image("cat.png"), TypeError, "needs numbers, not str"),
        (lambda: display.image(webjax.random.key(0)), TypeError, "needs numbers"),
        (lambda: display.image([[1]], cmap="jet"), ValueError, "one of gray, viridis"),
        (lambda: display.image([[1]], vmin=1, vmax=1), ValueError, "vmin must be below vmax"),
        (lambda: display.image([[1]], vmin=np.nan), ValueError, "vmin must be a finite number"),
        (lambda: webjax.jit(display.image)(jnp.eye(2)), TypeError, "inside jit"),
        (lambda: display.plot([1, 2], [1, 2, 3]), ValueError, r"same shape, not \(2,\) and \(3,\)"),
        (lambda: display.plot({"a": np.eye(2)}), ValueError, "y of 'a' must be a scalar or a vector"),
        (lambda: display.plot([1], [1], [1]), TypeError, "got 3 arguments"),
        (lambda: display.plot(ylim=(0, 1), log=True), ValueError, "0 < low < high"),
        (lambda: display.plot().append(None), TypeError, "needs numbers, not NoneType"),
        (lambda: display.scatter(dict.fromkeys(range(65), 1)), ValueError, "at most 64 series"),
        (lambda: display.bars([1, 2], ["a"]), ValueError, "2 values but 1 labels"),
        (lambda: display.progress(total=-1), ValueError, "must not be negative"),
        (lambda: display.slider("x", 1, 1), ValueError, "min < max"),
        (lambda: display.slider("x", 0, 1, 2), ValueError, "not between 0 and 1"),
        (lambda: display.slider(0, 1, 0.5), TypeError, "label"),
        (lambda: display.choice("x", []), ValueError, "needs options"),
        (lambda: display.pad(value=np.zeros((3, 3))), ValueError, r"shape \(28, 28\), not \(3, 3\)"),
        (lambda: display.image_input("x", np.zeros((2, 2, 3))), ValueError, "needs uint8"),
        (lambda: display.interact(print, x=(0, 1)), TypeError, "x must be a control"),
        (lambda: display.animate(lambda x: None, 1), TypeError, "must return the next state"),
        (lambda: display.animate(print, fps=0), ValueError, "must be positive"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
