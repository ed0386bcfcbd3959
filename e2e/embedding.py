"""What the tests of web/ share: the manual's snippets, a site on a plain file server, and a runtime to drive."""

import contextlib
import functools
import hashlib
import io
import json
import re
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/embedding.md").read_text()
BLANK = '<!doctype html><title>Test</title><div id="out"></div>'


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)\n```", MANUAL, re.DOTALL)


POLICY, SANDBOX_POLICY = snippets("csp")


def meta(policy):
    return f'<meta http-equiv="Content-Security-Policy" content="{policy}">'


def with_packages(runtime_files):
    """The runtime, with packages `alpha` and `gamma`. Each needs `beta`, and has an `ANSWER` of 42."""
    manifest, files = json.loads(runtime_files["webjax/runtime.json"]), {}
    for name, requires in {"alpha": ["beta"], "beta": [], "gamma": ["beta"]}.items():
        archive, info, path = io.BytesIO(), f"{name}-1.0.dist-info", f"wheels/{name}-1.0-py3-none-any.whl"
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.writestr(
                f"{name}/__init__.py", "from beta import HALF\nANSWER = 2 * HALF" if requires else "HALF = 21"
            )
            needs = "".join(f"Requires-Dist: {other}\n" for other in requires)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        content = files[f"webjax/{path}"] = archive.getvalue()
        entry = {"version": "1.0", "wheel": path, "sha256": hashlib.sha256(content).hexdigest()}
        manifest["packages"][name] = entry | {"imports": [name], "requires": requires}
        manifest["sizes"][path] = len(content)
    return runtime_files | files | {"webjax/runtime.json": json.dumps(manifest)}


@contextlib.contextmanager
def file_server(folder, files, headers=None):
    """Writes `files` to a sub-folder, and serves them with the handler of `python -m http.server`."""
    for name, content in files.items():
        path = folder / "some" / "path" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            for header in (headers or {}).items():
                self.send_header(*header)
            super().end_headers()

        def handle(self):
            with contextlib.suppress(ConnectionError):
                super().handle()

        def log_message(self, *args):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/some/path/"
        finally:
            server.shutdown()


def watch_policy(page):
    """A list that fills with the page's complaints about its security policy."""
    violations = []
    page.on("console", lambda message: "Content Security Policy" in message.text and violations.append(message.text))
    return violations


class Driver:
    """Runs JavaScript in a page, where `webjax` is the module and `runtime` is what `start` gave."""

    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.js("""
            window.webjax = await import(new URL("webjax/webjax.js", location));
            window.failure = (promise) => promise.then(
                (value) => ({ name: "no error", value }),
                (error) => ({ ...error, name: error.name, message: error.message }));
        """)

    def js(self, body, arg=None):
        return self.page.evaluate(f"async (arg) => {{ {body} }}", arg)

    def start(self, options="{}"):
        return self.js(f"window.runtime = await webjax.start({options}); return runtime.device")

    def run(self, code, **options):
        return self.js(
            "return runtime.run(...arg).catch((e) => { throw new Error(e.traceback ?? e) })", [code, options]
        )

    def failure(self, expression, arg=None):
        """The fields of the error that a promise rejects with."""
        return self.js(f"return failure({expression})", arg)

    def error(self, code, **options):
        return self.failure("runtime.run(...arg)", [code, options])

    def printed(self, code, **options):
        return self.js(
            """let all = "";
            await runtime.run(arg[0], { ...arg[1], onOutput: ({ text }) => (all += text) });
            return all""",
            [code, options],
        )

    def stopped(self, code):
        """Stops the code when it prints "go". Gives its error, with what it printed."""
        return self.js(
            """let printed = "", stopping;
            const onOutput = ({ text }) => (printed += text).includes("go") && (stopping ??= runtime.stop());
            const error = await failure(runtime.run(arg, { onOutput }));
            await stopping;
            return { ...error, printed }""",
            code,
        )
