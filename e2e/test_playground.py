"""The playground runs programs on WebGPU, and shows what they did. These tests share one page and its Python."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from benchmarks.memory import PROBE
from benchmarks.playground import PROGRAM as RERUN_PROGRAM
from benchmarks.playground import growth, measure, rerun, run
from e2e.playground_page import ROOT, Playground, expect, link_for

TRAINING = """import jax, jax.numpy as jnp

@jax.jit
def step(w):
    return w - 0.25 * jax.grad(lambda w: jnp.sum((w - 3) ** 2))(w)

w = jnp.zeros(64)
for _ in range(20):
    w = step(w)
print(jax.devices()[0].name, float(w[0]))
"""


@pytest.fixture(scope="module")
def app(module_page, playground_url):
    return Playground(module_page).visit(playground_url)


def saved(save, *args, **kwargs):
    buffer = io.BytesIO()
    save(buffer, *args, **kwargs)
    return buffer.getvalue()


def assert_trained(printed, device):
    assert printed.split()[0] == device
    assert float(printed.split()[1]) == pytest.approx(3 * (1 - 0.5**20))


def test_first_visit_runs_the_tour_on_the_adapter_that_it_names(app):
    app.wait()
    expect(app.output).to_contain_text("The steepest slope is 1.500")
    adapter = app.page.evaluate("navigator.gpu.requestAdapter().then(({ info }) => info.vendor)")
    expect(app.page.locator("#device :checked")).to_contain_text(f"WebGPU · {adapter}")
    assert not app.page.evaluate("crossOriginIsolated")
    assert app.drafts() == []
    assert app.violations() == []
    # The slider can still call Python, until Stop.
    app.click("Stop")
    expect(app.output.get_by_role("slider")).to_be_disabled()
    expect(app.page.locator("#stop")).to_be_disabled()


def test_tabs_show_the_jaxpr_the_wgsl_and_the_profile(app):
    assert_trained(app.run(TRAINING), "webgpu")
    expect(app.tab("jaxpr").locator(":checked")).to_have_text("jit(step) f32[64]")
    expect(app.page.locator("#jaxpr pre")).to_contain_text(re.compile(r"\{ lambda ; a:f32\[64\]\. let.*sub", re.S))
    expect(app.tab("wgsl").locator("pre")).to_contain_text("@compute @workgroup_size")
    assert app.violations() == []
    rows = app.tab("profile").locator("tbody", has_text="jit(step)").locator("tr")
    expect(rows.first.locator("td").first).to_have_text("20")
    expect(rows.nth(1)).to_contain_text(re.compile(r"map 64.*line 5\s*[1-9][\d.]* [µm]?s"))
    assert app.violations() == []
    rows.get_by_role("button", name="line 5").first.click()
    expect(app.page.locator(".cm-activeLineGutter")).to_have_text("5")
    app.tab("output")


def test_record_leaves_the_users_own_profile_and_long_loops_alone(app):
    code = """import jax, jax.numpy as jnp, webjax
f = jax.jit(lambda x: x + 1)
with webjax.profile() as report:
    f(f(jnp.asarray([1.0, 2.0])))
def chatty(x):
    return jax.pure_callback(lambda x: x * 2, x, x) + 1
print(sum(kernel.runs for kernel in report.kernels), jax.jit(chatty)(jnp.asarray([1.0, 2.0])))"""
    assert app.run(code) == "2 [3. 5.]"
    cells = app.tab("profile").locator("tbody", has_text="jit(chatty)").locator("td")
    expect(cells.nth(2)).to_have_text(re.compile(r"\d [µm]?s"))
    app.tab("output")


def test_traceback_marks_the_line_and_output_stays_text(app):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    printed = app.run(f"print({markup!r})\ndef f():\n    raise ValueError({markup!r})\nf()", "failed")
    assert printed == markup
    expect(app.page.locator(".cm-errorLine")).to_contain_text("raise ValueError")
    expect(app.page.locator(".line-message")).to_have_text(f"ValueError: {markup}")
    expect(app.error).to_contain_text('File "main.py", line 3, in f')
    assert app.page.locator("main img:not(.cm-widgetBuffer), main b").count() == 0
    assert app.violations() == []
    app.run("x = (1,\ny = = 2", "failed")
    expect(app.error).to_contain_text("SyntaxError")
    assert app.run("6 * 7") == "42"
    expect(app.error).to_be_hidden()
    assert app.page.locator(".cm-errorLine").count() == 0


def test_stop_ends_an_endless_loop_and_keeps_its_checkpoint_and_jaxpr(app):
    app.start("""import jax, numpy as np
double = jax.jit(lambda x: x * 2)
np.save("checkpoint.npy", double(np.arange(3.0)))
print("saved")
while True: pass
""")
    expect(app.output).to_have_text("saved")
    app.page.keyboard.type("jax.vma")
    expect(app.page.get_by_role("option", name="vmap", exact=True)).to_be_visible()
    app.click("Stop")
    app.wait("stopped")
    expect(app.tab("jaxpr")).to_contain_text("mul a 2.0")
    with app.page.expect_download() as download:
        app.tab("files").get_by_role("button", name="Download checkpoint.npy").click()
    assert np.load(download.value.path()).tolist() == [0, 2, 4]
    assert app.run("import numpy as np\nprint(np.load('checkpoint.npy').sum())") == "6.0"


def test_live_mode_keeps_the_last_output_through_mistakes_and_endless_loops(app):
    assert app.run("print(1 + 1)") == "2"
    app.page.evaluate("""() => {
      window.seen = new Set();
      const look = () => seen.add(document.querySelector("#screen .shown")?.textContent.trim());
      const changes = { subtree: true, childList: true, attributes: true };
      new MutationObserver(look).observe(document.querySelector("#screen"), changes);
    }""")
    app.click("Live", "switch")
    app.write("print(2 + 3)")
    expect(app.output).to_have_text("5")
    app.write("print(2 +")
    expect(app.status).to_have_text("Line 1: '(' was never closed")
    app.write("prin")
    expect(app.error).to_contain_text("NameError")
    app.write("open('looping', 'w').close()\nwhile True: pass")
    expect(app.page.locator("#files")).to_contain_text("looping")
    app.write("import jax.numpy as jnp\nprint(jnp.arange(5).sum())")
    expect(app.output).to_have_text("10")
    expect(app.error).to_be_hidden()
    app.click("Live", "switch")
    assert app.page.evaluate("[...seen]") in (["2", "5", "10"], ["5", "10"])


def test_opened_files_are_read_by_the_lines_that_the_page_offers(app):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)
    app.write('"""Docs."""\nimport jax\n\nprint(photo.tolist(), weights, bundle["b"], data["prix €"], sep="|")')
    app.drop("photo.png", saved(Image.fromarray(pixels).save, "png"))
    app.open_files(
        {
            "weights.npy": saved(np.save, np.arange(3)),
            "bundle.npz": saved(np.savez_compressed, b=np.ones(2)),
            "for.csv": "\ufeffnom;prix €\r\nthé;1,5\r\ncafé;2,25\r\n".encode(),
            '1 "<b>".txt': b"text",
        }
    )
    expect(app.page.locator("#files li", has_text="<b>")).to_be_visible()
    assert app.violations() == []
    for name in ('1 "<b>".txt', "photo.png.npy", "weights.npy", "bundle.npz", "for.csv"):
        app.click(f"Insert the line that reads {name}")
    assert app.code.startswith('"""Docs."""\nimport jax\n')
    assert app.run() == f"{pixels.tolist()}|[0 1 2]|[1. 1.]|[1.5  2.25]"


@pytest.mark.parametrize(
    ("encoding", "first", "newline", "indent"),
    [
        ("utf-8-sig", "", "\r\n", "\t"),
        ("utf-16", "", "\r\n", "    "),
        ("latin-1", "# -*- coding: latin-1 -*-\n", "\r", "    "),
    ],
)
def test_python_file_runs_like_a_clean_one(app, encoding, first, newline, indent):
    before = app.code
    source = f"{first}def f():\n{indent}text = '''é\n'''\n{indent}print(ascii(text))\n\nf()\nif True:"
    app.drop(f"{encoding}.py", source.replace("\n", newline).encode(encoding))
    expect(app.page.locator("#title")).to_have_value(f"{encoding}.py")
    app.page.focus(".cm-content")
    app.page.keyboard.press("Control+End")
    app.page.keyboard.type("\nprint(1)")
    assert app.code.endswith(f"if True:\n{indent}print(1)")
    assert app.run().split() == ["'\\xe9\\n'", "1"]
    assert before in app.drafts()


def test_memory_stays_flat_over_reruns_and_a_leak_would_show(app):
    run(app.page, PROBE, "probe")
    rerun(app.page, [0, 1] * 2)
    before = measure(app.page)
    rerun(app.page, [0, 1] * 6)
    after = measure(app.page)
    assert before["device"] == "webgpu"
    assert growth(before, after, 12) == {}
    leak = """
import js, pyodide.ffi
kept = vars(jax).setdefault("kept", [])
kept += [jnp.ones(2**20), js.Array.new(10**5).fill(0.5), js.Object.new(), [[] for _ in range(999)]]
pyodide.ffi.create_proxy(x)
"""
    rerun(app.page, range(3), RERUN_PROGRAM + leak + "None")
    leaked = {"device bytes", "Python objects", "Python heap bytes", "worker heap bytes", "proxies of Python objects"}
    assert set(growth(after, measure(app.page), 3)) >= leaked | {"proxies of JavaScript objects"}


def test_program_that_names_an_examples_data_gets_it(app):
    size = (ROOT / "examples/sonnets.txt").stat().st_size
    assert app.run("import pathlib\nlen(pathlib.Path(__file__).with_name('sonnets.txt').read_bytes())") == str(size)


def test_library_installs_when_imported_with_progress(app):
    app.page.evaluate("""() => {
      const status = document.querySelector("#status");
      window.said = new Set();
      new MutationObserver(() => said.add(status.textContent)).observe(status, { childList: true });
    }""")
    code = "import optax, jax.numpy as jnp\nprint(optax.l2_loss(jnp.asarray(3.0)))"
    assert app.run(code) == "4.5"
    assert "Installing libraries…" in app.page.evaluate("[...said]")


def test_wasm_device_has_a_profile_and_the_wgsl_that_a_gpu_would_run(app):
    app.open_files({"kept.txt": b"kept"})
    expect(app.page.locator("#files")).to_contain_text("kept.txt")
    app.page.select_option("#device", "wasm")
    assert_trained(app.run(TRAINING), "wasm")
    expect(app.tab("wgsl")).to_contain_text("This ran on the wasm device")
    expect(app.page.locator("#wgsl pre")).to_contain_text("@compute @workgroup_size")
    expect(app.tab("profile").locator("tbody", has_text="jit(step)").locator("td").first).to_have_text("20")
    app.tab("output")
    assert app.run("print(open('kept.txt').read())") == "kept"


REACH = """import js, os, jax.numpy as jnp
def reaches(use):
    try:
        use()
        return True
    except Exception:
        return False
print(js.origin, reaches(lambda: js.indexedDB.open("x")), reaches(lambda: js.caches.keys), os.listdir())
print(jnp.arange(4.0).sum(), jnp.zeros(1).device.name)
"""


def test_link_waits_for_run_and_stays_sandboxed(app, playground_url):
    sandboxed = "null False False []\n6.0 webgpu"
    assert app.run("open('private', 'w').close()\n" + REACH).startswith(f"{playground_url.rstrip('/')} True True ['")
    app.page.evaluate("localStorage.setItem('webjax.settings', JSON.stringify({ version: 1, live: true }))")
    app.page.goto("about:blank")
    app.page.clock.install()
    app.visit(playground_url + link_for(REACH)).wait("ready")
    expect(app.page.get_by_role("switch")).to_be_checked()
    app.write(REACH + "# edited")
    app.page.clock.fast_forward(60_000)
    expect(app.page.locator("#output")).to_contain_text("This code came from a link")
    assert app.status.get_attribute("data-state") == "ready"
    assert app.run() == sandboxed
    app.write(REACH + "print('live')")
    expect(app.output).to_have_text(sandboxed + "\nlive")
    app.reload().wait("ready")
    expect(app.page.locator("#sandboxed")).to_be_visible()
    assert app.run() == sandboxed + "\nlive"
