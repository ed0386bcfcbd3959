"""<webjax-cell> in an article on a plain file server, under the manual's security policy in a <meta>."""

import re

import pytest
from playwright.sync_api import expect

from e2e.embedding import POLICY, ROOT, SANDBOX_POLICY, file_server, meta, snippets, watch_policy, with_packages

PATIENCE_MS = 300_000
HEAD = f"""<!doctype html><html lang="en"><meta charset="utf-8">{meta(POLICY)}<title>Article</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">"""
ARTICLE = f"""{HEAD}
<script type="module" src="webjax/webjax.js"></script>
<main><h1>Article</h1>
<webjax-cell id="first"><script type="text/python">
\t\timport jax, jax.numpy as jnp
\t\torder = ["first"]
\t\tdef below(x, a):
\t\t\treturn (x<a) & (x>0)  # <b>&amp;</b>
</script></webjax-cell>
<webjax-cell id="aside" independent>raise ValueError("not for the others")</webjax-cell>
<webjax-cell id="second">
    order.append("second")
    below(jnp.arange(4), 3).sum()
</webjax-cell>
<webjax-cell id="unescaped" independent>print(1<x or y>2)</webjax-cell>
<webjax-cell id="missing" independent src="absent.py"></webjax-cell>
<webjax-cell id="last"><pre>print(order)</pre></webjax-cell>
{"<br>" * 200}
<webjax-cell id="app" output-only src="app/main.py"
  files="app/lib/tool.py app/my%20data.txt extra.txt" packages="gamma"></webjax-cell>
</main>"""
FILES = {
    "index.html": ARTICLE,
    "sandbox.html": ARTICLE.replace(POLICY, SANDBOX_POLICY),
    "manual.html": HEAD + snippets("html")[0],
    "app/main.py": """\ufeffimport importlib\r\nfrom lib import tool\r\nfrom webjax import display\r
print(tool.read("my data.txt"), tool.read("extra.txt"), importlib.import_module("gamma").ANSWER)\r
@display.interact(n=display.slider("Count", 1, 9, 2, step=1))\r
def show(n):\r
\tprint("total", jnp.full(3, n).sum())\r\n""",
    "app/lib/tool.py": "def read(name): return open(name).read()",
    "app/my data.txt": "<i>data</i>",
    "extra.txt": "extra",
    "latin.py": "# coding: latin-1\nprint('é')".encode("latin-1"),
    "wide.py": "print('é😀')".encode("utf-16"),
    "broken.py": b"print('\xe9')",
}


@pytest.fixture(scope="module")
def url(runtime_files, tmp_path_factory):
    with file_server(tmp_path_factory.mktemp("site"), with_packages(runtime_files) | FILES) as url:
        yield url


@pytest.fixture(scope="module")
def requests(module_page):
    seen = []
    module_page.context.on("request", lambda request: seen.append(request.url))
    return seen


@pytest.fixture(scope="module")
def article(module_page, url, requests):
    violations = watch_policy(module_page)
    module_page.set_viewport_size({"width": 800, "height": 1400})
    module_page.goto(url)
    module_page.evaluate("""window.events = [];
        for (const type of ["run", "done", "error", "stop"]) {
            addEventListener(`webjax-${type}`, ({ target }) => events.push(`${target.id} ${type}`));
        }""")
    module_page.wait_for_selector("#last .cm-editor")
    yield module_page
    assert violations == []


def reaches(page, cell, state):
    page.wait_for_selector(f"{cell}:is([state={state}], [state=error])", state="attached")
    assert page.get_attribute(cell, "state") == state, page.text_content(f"{cell} [part=error]")


def output(page, cell):
    return page.text_content(f"{cell} [part=output]")


def type_and_run(page, cell, code):
    page.click(f"{cell} .cm-content")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(code)
    page.keyboard.press("Control+Enter")


def test_code_is_dedented_and_python_waits_for_a_run(article, requests):
    assert article.evaluate("first.code") == (
        'import jax, jax.numpy as jnp\norder = ["first"]\ndef below(x, a):\n\treturn (x<a) & (x>0)  # <b>&amp;</b>'
    )
    assert article.evaluate("[second.code.split('\\n')[0], last.code]") == ['order.append("second")', "print(order)"]
    assert not [url for url in requests if re.search("pyodide|wheels|runtime.json", url)]
    assert not article.workers


def test_code_that_cannot_be_had_says_why(article):
    reaches(article, "#missing", "error")
    assert "absent.py: the server answered 404" in article.text_content("#missing [part=error]")
    assert 'Put the code inside <script type="text/python">' in article.text_content("#unescaped [part=error]")


def test_src_is_read_in_its_own_encoding(article):
    for name, code in {"latin.py": "print('é')", "wide.py": "print('é😀')"}.items():
        article.evaluate("(name) => missing.setAttribute('src', name)", name)
        expect(article.locator("#missing .cm-content")).to_contain_text(code, timeout=PATIENCE_MS)
    article.evaluate("missing.setAttribute('src', 'broken.py')")
    expect(article.locator("#missing [part=error]")).to_contain_text("Save it as UTF-8", timeout=PATIENCE_MS)


def test_a_cell_runs_after_those_above_it_in_one_python(article):
    article.evaluate("events.length = 0")
    article.click("#last button")
    reaches(article, "#last", "done")
    assert output(article, "#last") == "['first', 'second']\n"
    assert output(article, "#second") == "Array(2, dtype=int32)\n"
    ran = [f"{cell} {event}" for cell in ("first", "second", "last") for event in ("run", "done")]
    assert article.evaluate("events") == ran
    assert article.text_content("#last .device") == "webgpu"
    assert len(article.workers) == 1
    call = "async () => [...(await (await first.getRuntime()).call('below', new Int32Array([1, 5]), 3)).data]"
    assert article.evaluate(call) == [1, 0]


def test_an_edit_runs_from_the_keyboard_and_an_error_marks_its_line(article):
    type_and_run(article, "#second", "print('before')\njnp.ones(3).reshape(2)")
    reaches(article, "#second", "error")
    assert article.text_content("#second .cm-errorLine") == "jnp.ones(3).reshape(2)"
    assert article.text_content("#second [role=status]") == "TypeError in line 2"
    assert output(article, "#second") == "before\n"
    article.keyboard.press("Escape")
    article.keyboard.press("Tab")
    expect(article.locator("#second button")).to_be_focused()

    article.evaluate("second.code = 'jax.grad(jnp.sin)(0.0).item()'")
    article.keyboard.press("Enter")
    reaches(article, "#second", "done")
    assert (output(article, "#second"), article.locator("#second .cm-errorLine").count()) == ("1.0\n", 0)
    assert article.evaluate("aside.run()") is False


def test_an_output_only_cell_runs_when_seen_with_its_files_and_packages(article, requests, url):
    assert article.get_attribute("#app", "state") == "idle"
    article.locator("#app").scroll_into_view_if_needed()
    reaches(article, "#app", "done")
    article.get_by_text("total 6").wait_for()
    assert output(article, "#app").startswith("<i>data</i> extra 42\n")
    assert article.locator("#app .cm-editor").count() == 0
    expect(article.locator("#app [part=button]")).to_be_hidden()
    article.get_by_role("slider").press("ArrowRight")
    article.get_by_text("total 9").wait_for()
    assert all(request.startswith(url) for request in requests if "favicon" not in request)


@pytest.mark.parametrize(("scheme", "width"), [("light", 800), ("dark", 360)])
def test_axe_finds_nothing(article, scheme, width):
    article.emulate_media(color_scheme=scheme)
    article.set_viewport_size({"width": width, "height": 1400})
    article.evaluate("scrollTo(0, 0)")
    article.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    violations = article.evaluate("axe.run({ preload: false }).then(({ violations }) => violations)")
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []
    assert article.evaluate("document.documentElement.scrollWidth") <= width
    colour = article.locator("#first [part=editor]").evaluate("(editor) => getComputedStyle(editor).backgroundColor")
    assert (int(re.search(r"\d+", colour)[0]) < 128) == (scheme == "dark")


def test_after_stopping_an_endless_cell_the_others_run_again(article):
    type_and_run(article, "#second", "print('go')\nwhile True: pass")
    article.locator("#second [part=output]").get_by_text("go").wait_for()
    article.evaluate("void last.run()")
    article.click("#second button")
    reaches(article, "#second", "stopped")
    assert "restarted" in article.text_content("#second [role=status]")
    assert article.get_attribute("#last", "state") == "stopped"
    expect(article.locator("#app [part=button]")).to_be_visible()
    assert article.evaluate("last.run()") is True
    assert output(article, "#last") == "['first']\n"


def test_manuals_cells_print_what_it_says(page, url):
    page.goto(url + "manual.html")
    reaches(page, "webjax-cell[output-only]", "done")
    promised = re.findall(r"print\(.*\)  # (.*)", snippets("html")[0])
    assert page.locator("[part=output]").all_text_contents() == [f"{line}\n" for line in promised] != []


def test_cell_says_when_python_cannot_load_and_tries_again(page, url):
    page.context.route("**/pyodide.asm.wasm", lambda route: route.fulfill(status=503))
    page.goto(url + "sandbox.html")
    page.evaluate("first.setAttribute('sandbox', ''); first.setAttribute('device', 'wasm')")
    assert page.evaluate("first.run()") is False
    assert "the server answered 503" in page.text_content("#first [part=error]")
    page.context.unroute("**/pyodide.asm.wasm")
    page.evaluate("second.code = 'import js; js.origin, jnp.ones(1).device.name'")
    assert page.evaluate("second.run()") is True
    assert output(page, "#second") == "('null', 'wasm')\n"
