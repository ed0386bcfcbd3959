"""Drives the playground as its user would."""

import base64
import re
import zlib
from pathlib import Path

from playwright.sync_api import expect

ROOT = Path(__file__).parents[1]
expect.set_options(timeout=120_000)


def link_for(code):
    """A version-1 fragment, made without the page's own encoder."""
    data = code.encode() if isinstance(code, str) else code
    return "#code=1." + base64.urlsafe_b64encode(zlib.compress(data)).decode().rstrip("=")


def without_python(page):
    """Python's download never ends, which leaves the rest of the page to be tested cheaply."""
    page.context.route("**/webjax/runtime.json", lambda route: None)


class Playground:
    def __init__(self, page):
        self.page = page
        self.status, self.output = page.locator("#status"), page.locator("#screen .shown")
        self.error, self.notices = page.locator("#error"), page.locator("#notices")

    def visit(self, url):
        self.page.goto(url)
        return self.opened()

    def reload(self):
        self.page.reload()
        return self.opened()

    def opened(self):
        self.page.wait_for_selector(".cm-content")
        return self

    @property
    def code(self):
        return self.page.evaluate(
            """async () => {
              const { EditorView } = await import("./webjax/vendor/@codemirror/view.js");
              return EditorView.findFromDOM(document.querySelector(".cm-editor")).state.doc.toString();
            }"""
        )

    def write(self, code):
        self.page.focus(".cm-content")
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(code)

    def start(self, code=None):
        if code is not None:
            self.write(code)
        self.page.keyboard.press("Control+Enter")

    def wait(self, state="done"):
        expect(self.status).to_have_attribute("data-state", re.compile(f"^({state}|done|failed)$"))
        assert self.status.get_attribute("data-state") == state, self.page.inner_text("#output")

    def run(self, code=None, state="done"):
        """What the program printed."""
        self.start(code)
        self.wait(state)
        return "".join(self.output.locator(".wj-stdout").all_text_contents()).strip()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def tab(self, name):
        self.page.click(f"#tab-{name}")
        return self.page.locator(f"#{name}")

    def open_files(self, files):
        payloads = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
        self.page.set_input_files("#picker", payloads)

    def drop(self, name, content, on=".cm-content"):
        transfer = self.page.evaluate_handle(
            """([name, bytes]) => {
              const transfer = new DataTransfer();
              transfer.items.add(new File([new Uint8Array(bytes)], name));
              return transfer;
            }""",
            [name, list(content)],
        )
        for event in ("dragover", "drop"):
            self.page.dispatch_event(on, event, {"dataTransfer": transfer})

    def drafts(self):
        """The code of every stored draft."""
        stored = self.page.evaluate(
            """() => Object.entries(localStorage).filter(([key]) => key.startsWith("webjax.draft."))
                       .map(([, record]) => JSON.parse(record).code)"""
        )
        return sorted(stored)

    def violations(self):
        """What axe-core finds in either theme. Only colours differ between them."""
        page = self.page
        if not page.evaluate("'axe' in window"):
            page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
        found = []
        for scheme, options in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
            page.emulate_media(color_scheme=scheme)
            results = page.evaluate("(options) => axe.run({ ...options, resultTypes: ['violations'] })", options)
            found += [
                (scheme, v["id"], n["html"], n["failureSummary"]) for v in results["violations"] for n in v["nodes"]
            ]
        return found
