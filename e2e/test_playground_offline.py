"""The built playground, under a sub-path: it works with the server gone, and is never stale while there is one."""

import json
from urllib.parse import urlsplit

from e2e.playground_page import Playground, expect, link_for
from webjax.cli import site
from webjax.cli.server import serving

PREFIX = "/courses/jax/"


def rebuilt(files, build, *, live=False):
    """The same site as a later build, which shows its name, and makes its copy without waiting for Python."""
    main = f"import {{ keepOffline }} from './offline.js'; keepOffline(); document.body.dataset.build = '{build}';"
    listing = json.loads(files["files.json"])
    return files | {
        "files.json": json.dumps(listing | {"build": build, "live": live}).encode(),
        "offline.js": files["offline.js"].replace(listing["build"].encode(), build.encode()),
        "index.html": files["index.html"].replace(b"<span>playground", f"<span>{build}".encode()),
        "main.js": main.encode(),
    }


def test_second_visit_works_offline_and_a_new_build_replaces_it(page):
    files = site.playground_files()
    app, offline = Playground(page), page.locator("#offline")
    with serving(files, prefix=PREFIX) as url:
        page.add_init_script("""window.shown = new Set();
          addEventListener("DOMContentLoaded", () => {
            const amount = document.querySelector("#amount");
            if (amount) new MutationObserver(() => shown.add(amount.textContent)).observe(amount, { childList: true });
          });""")
        app.visit(url + link_for("print('first')"))
        expect(offline).to_be_visible()
        assert len([text for text in page.evaluate("[...shown]") if text.endswith(" MB")]) > 1
        page.evaluate("caches.open('of another page')")
    page.goto("about:blank")

    app.visit(url + "#example=tour").wait()
    expect(app.output).to_contain_text("The steepest slope is 1.500")
    page.goto(url + link_for("import jax\nprint(jax.grad(lambda x: x**3)(2.0))"))
    expect(page.locator("#sandboxed")).to_be_visible()
    assert app.run() == "12.0"

    def visit_build(name):
        with page.context.new_page() as tab:
            tab.goto(url)
            expect(tab.locator("h1 span")).to_have_text(name)
            expect(tab.locator("body")).to_have_attribute("data-build", name)
            expect(tab.locator("#offline")).to_have_attribute("data-ready", str(name == "second").lower())
            return sorted(tab.evaluate("caches.keys()"))

    port = urlsplit(url).port
    with serving(rebuilt(files, "second"), prefix=PREFIX, port=port):
        assert visit_build("second") == ["of another page", f"webjax-playground {url} second"]
        expect(app.notices).to_contain_text("The playground has been updated.")
    with serving(rebuilt(files, "developing", live=True), prefix=PREFIX, port=port):
        assert visit_build("developing") == ["of another page"]
        assert page.evaluate("navigator.serviceWorker.getRegistrations().then((all) => all.length)") == 0
