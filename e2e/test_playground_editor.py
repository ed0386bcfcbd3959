"""The playground's editor, links and drafts, while Python is still loading."""

import random
import re

import pytest

from e2e.playground_page import Playground, expect, link_for, without_python

# Written by the first release. They must open for ever.
VERSION_1_LINK = "#code=1.eJzLzC3ILypRyEqs4Cooyswr0VB61NGupAMS0EsvSkzRSEwq1tTQNdIz0NTkAgB6rg62"
VERSION_1_DRAFTS = {
    "webjax.draft.a1": '{"version":1,"title":"Mine","code":"print(\'é\')\\n","sandbox":false,"updated":1798200000000}',
    "webjax.draft.b2": '{"version":1,"title":"Theirs","code":"x = 1","sandbox":true,"updated":1798100000000}',
}
STORE = "(records) => Object.entries(records).forEach(([key, value]) => localStorage.setItem(key, value))"


@pytest.fixture(scope="module")
def shared(open_page, playground_url):
    with open_page(permissions=["clipboard-read", "clipboard-write"]) as page:
        without_python(page)
        yield Playground(page).visit(playground_url)


@pytest.fixture
def app(shared):
    """It shows the first example, and has no drafts."""
    shared.page.keyboard.press("Escape")
    shared.page.evaluate("localStorage.clear(); history.replaceState(null, '', '#'); window.title.value = ''")
    follow(shared, "#example=tour", "grad, vmap and jit")
    return shared


def follow(app, fragment, title=None):
    app.page.evaluate("(fragment) => { location.hash = fragment }", fragment)
    if title:
        expect(app.page.locator("#title")).to_have_value(title)


@pytest.mark.parametrize(
    ("before", "typed", "wanted", "unwanted"),
    [
        ("import jax.numpy as xp\n", "xp.linalg.so", "solve", "sort"),
        ("from jax import (\n    nn,  # layers\n    lax as L,\n)\n", "L.sc", "scan", "select_n"),
        ("import jax as j, numpy\n", "j.random.sp", "split", "spacing"),
        ("import numpy as jnp\n", "jnp.lo", "loadtxt", "lax"),
        ("", "from webjax.display import pl", "plot", "place"),
        ("", "import jax.n", "numpy", "named_scope"),
        ("from jax.nn import *\n", "sof", "softmax", "sort"),
        ("x = 1\n", "x.at[0].se", "set", "searchsorted"),
        ("import jax\n", "jax.jit(f, sta", "static_argnums=", "fun="),
    ],
)
def test_completion_follows_the_programs_imports(shared, before, typed, wanted, unwanted):
    shared.write(before + typed[:-1])
    shared.page.keyboard.type(typed[-1])
    options = shared.page.locator(".cm-tooltip-autocomplete li")
    expect(options.get_by_text(wanted, exact=True)).to_be_visible()
    assert unwanted not in options.all_text_contents()
    assert shared.status.get_attribute("data-state") == "loading"


def test_signature_marks_the_argument_at_the_cursor(app):
    signature = app.page.locator(".cm-tooltip.signature")
    app.write("from jax.numpy import linspace as steps, sum\ndef mine(a, *rest, scale=2): pass\n")
    for typed, name, marked in [
        ("steps((1, 2), ", "steps", "stop"),
        ("sum(x, keepdims=", "sum", "keepdims=False"),
        ("1), ", "steps", "num=50"),
        ("mine(1, 2, 3", "mine", "*rest"),
    ]:
        app.page.keyboard.type(typed)
        expect(signature.locator("mark")).to_have_text(marked)
        expect(signature.locator("b")).to_have_text(name)
    app.page.keyboard.type("))")
    expect(signature).to_be_hidden()


def test_keyboard_leaves_the_editor_and_reaches_the_tabs(app):
    app.write("x")
    app.page.keyboard.press("Home")
    app.page.keyboard.press("Tab")
    assert app.code == "    x"
    app.write("import jax\njax.grad(jax.")
    app.page.keyboard.type("j")
    expect(app.page.locator(".cm-tooltip-autocomplete")).to_be_visible()
    for key in ("Escape", "Tab"):
        app.page.keyboard.press(key)
    expect(app.page.locator("#tab-output")).to_be_focused()
    app.page.keyboard.press("ArrowLeft")
    expect(app.page.locator("#files")).to_contain_text("No files")


def test_shared_link_gives_back_the_code_and_keeps_the_draft(app):
    code = "\ufeff# ∇ 😀 </script>\n\tprint('\\r')\n"
    app.write(code)
    app.click("Share")
    expect(app.page.locator("#share")).to_contain_text("Copied.")
    assert app.violations() == []
    link = app.page.evaluate("navigator.clipboard.readText()")
    app.page.keyboard.press("Escape")
    follow(app, link.partition("#")[2], "Shared program")
    assert app.code == code
    app.page.focus(".cm-content")
    app.page.keyboard.press("Control+z")
    assert (app.code, app.drafts()) == (code, [code])


def test_version_1_links_and_drafts_open(app):
    follow(app, VERSION_1_LINK, "Shared program")
    assert app.code == 'import jax\nprint("∇", jax.grad(abs)(-2.0))\n'
    later = {"webjax.draft.c3": '{"version":2,"source":"y"}', "webjax.draft.d4": '{"version":1,"co'}
    app.page.evaluate(STORE, VERSION_1_DRAFTS | later)
    for fragment, title, code, sandboxed in (
        ("#draft=b2", "Theirs", "x = 1", True),
        ("", "Mine", "print('é')\n", False),
    ):
        follow(app, fragment, title)
        assert (app.code, app.page.is_visible("#sandboxed")) == (code, sandboxed)
    follow(app, "#draft=c3")
    expect(app.notices).to_contain_text("from a newer playground")
    app.write("z")
    app.click("Drafts")
    expect(app.page.locator("#drafts")).to_contain_text("2 more could not be read")
    assert app.violations() == []
    assert later.items() <= app.page.evaluate("({ ...localStorage })").items()


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        (VERSION_1_LINK[:-3], "damaged or was cut short"),
        ("#code=", "damaged or was cut short"),
        (link_for(b"\xff\xfe"), "damaged or was cut short"),
        ("#code=2.abc", "format 2, from a newer playground"),
        (link_for(bytes(50_000_000)), "more than 1 MB"),
        ("#code=1." + "A" * 1_500_000, "more than 1 MB"),
        ("#example=<b>", 'no example called "%3Cb%3E"'),
        ("#draft=elsewhere", "not in this browser"),
    ],
    ids=["cut", "empty", "not-text", "newer", "bomb", "long", "example", "draft"],
)
def test_bad_address_is_a_clear_error_and_loses_nothing(app, fragment, message):
    app.write("mine")
    follow(app, fragment)
    expect(app.notices).to_contain_text(message)
    assert (app.code, app.drafts()) == ("mine", ["mine"])


def test_mangled_links_give_the_same_code_or_a_link_error(shared):
    rng, cases = random.Random(0), []
    for _ in range(12):
        code = "".join(rng.choices("abc (\n\té∇😀", k=rng.choice([0, 1, 40, 3000])))
        value = link_for(code).removeprefix("#code=")
        cases += [(intact, code, True) for intact in (value, value + ").", f"{value[:5]}%0A{value[5:]}")]
        for _ in range(60):
            start = rng.randrange(len(value))
            junk = "".join(rng.choices("Aa0-_.%=/+ \0é", k=rng.randrange(4)))
            cases.append((value[:start] + junk + value[start + rng.choice([0, 1, 1, 9, 9999]) :], code, False))
    outcomes = shared.page.evaluate(
        """async (values) => {
          const { decodeLink, LinkError } = await import("./links.js");
          const failed = (error) => (error instanceof LinkError ? null : [`${error}`]);
          return Promise.all(values.map((value) => decodeLink(value).catch(failed)));
        }""",
        [value for value, _, _ in cases],
    )
    for (value, code, intact), outcome in zip(cases, outcomes, strict=True):
        assert outcome == code or (outcome is None and not intact), value
    assert outcomes.count(None) > len(cases) / 2


def test_drafts_outlast_examples_a_reload_and_deletion(app):
    app.write("first")
    app.click("Examples")
    assert app.violations() == []
    app.page.get_by_role("link", name="Mandelbrot").click()
    expect(app.page.locator("#title")).to_have_value("Mandelbrot")
    assert app.page.url.endswith("#example=mandelbrot")
    app.write("second")
    expect(app.page).to_have_url(re.compile("#draft="))
    assert app.reload().code == "second"
    app.page.go_back()
    expect(app.page.locator(".cm-content")).to_have_text("first")
    app.click("Drafts")
    app.click("Delete Mandelbrot")
    assert app.drafts() == ["first"]
    app.click("Undo")
    assert app.drafts() == ["first", "second"]


def test_two_tabs_on_one_draft_keep_both_edits(app):
    app.write("start")
    with app.page.context.new_page() as page:
        other = Playground(page).visit(app.page.url)
        other.write("from the second tab")
        app.page.wait_for_function("Object.values(localStorage).join().includes('second tab')", polling=50)
        app.write("from the first tab")
        expect(app.notices).to_contain_text("saved as a copy")
        other.write("from the second tab, again")
        app.page.wait_for_function("Object.values(localStorage).join().includes('again')", polling=50)
    assert app.drafts() == ["from the first tab", "from the second tab, again"]
    app.click("Dismiss")


def test_full_storage_is_reported_until_there_is_room(app):
    app.write("small")
    app.page.evaluate("""() => {
      for (let size = 1 << 22, i = 0; size >= 1; i++) {
        try { localStorage.setItem(`filler${i}`, "x".repeat(size)) } catch { size >>= 1 }
      }
    }""")
    app.write("large " * 20)
    expect(app.notices).to_contain_text("not saved")
    assert app.drafts() == ["small"]
    app.page.evaluate("localStorage.removeItem('filler0')")
    app.page.keyboard.type("!")
    expect(app.notices).not_to_contain_text("not saved")
    assert app.drafts() == ["large " * 20 + "!"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.py", b"print('\xe9')", "cannot be read as utf-8"),
        ("b.npy", b"1,2,3", "not in numpy's format"),
        ("c.png", b"\x89PNG cut short", "cannot decode it as an image"),
        ("d.csv", b"", "It is empty"),
    ],
)
def test_bad_file_is_a_clear_error(app, name, content, message):
    before = app.code
    app.drop(name, content)
    expect(app.notices).to_contain_text(re.compile(f"Could not open {name}. .*{message}"))
    assert app.code == before


def test_phone_with_blocked_storage_keeps_work_in_the_tab(open_page, playground_url):
    with open_page(viewport={"width": 360, "height": 720}, has_touch=True, is_mobile=True) as page:
        without_python(page)
        page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('') } })")
        app = Playground(page).visit(playground_url)
        app.write("precious")
        expect(app.notices).to_contain_text("full or blocked")
        for control in ("#run", "#stop", "#share-button", "#tab-files", "#device"):
            expect(page.locator(control)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert app.violations() == []
        follow(app, link_for("theirs"), "Shared program")
        app.click("Drafts")
        page.get_by_role("link", name="not saved").tap()
        expect(page.locator(".cm-content")).to_have_text("precious")
        with page.expect_download() as download:
            app.click("Download")
        assert download.value.path().read_text() == "precious"
        with page.expect_event("dialog") as dialog:
            page.close(run_before_unload=True)
        assert dialog.value.type == "beforeunload"
        dialog.value.accept()


def test_page_says_why_python_cannot_load(page, playground_url):
    page.context.route("**/pyodide.asm.wasm", lambda route: route.fulfill(status=503))
    app = Playground(page).visit(playground_url)
    app.wait("failed")
    expect(app.error).to_contain_text(re.compile("pyodide.asm.wasm.*503|503.*pyodide.asm.wasm"))
