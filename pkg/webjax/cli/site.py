"""Assembles sites: the runtime folder `webjax/`, and an app or the playground around it.

A site is a dictionary of its files by their paths, to be served or written out.
"""

import functools
import html
import json
import re
from collections.abc import Sequence
from urllib.parse import quote

from webjax.cli import assets, libraries, mnist, resources, vendor, wheels
from webjax.cli.app import App
from webjax.cli.resources import Files
from webjax.cli.server import Route

RUNTIME = "webjax/"
_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")
_WEB_URL = re.compile(rb"""(?<=["'`(])(?:\.\./)+web/""")
_BUILD_MARK = b"__WEBJAX_BUILD__"
# Its npm package has no licence file.
_PYODIDE_NOTICE = f"""\
pyodide/ is {assets.PYODIDE.name}, under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/
Its source code is at https://github.com/pyodide/pyodide

It holds CPython and its standard library, Copyright (c) 2001 Python Software Foundation; All Rights Reserved, under
the Python Software Foundation License: https://docs.python.org/{assets.PYTHON_VERSION}/license.html
Its .mjs files are named .js here, and the standard library may have been compiled to bytecode.

The licences of numpy and other Python packages are in their wheels, in the .dist-info folders.
"""
_APP_POLICY = (
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'"
)
_APP_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="style.css">
<script type="module" src="webjax/webjax.js"></script>
<main>
  <h1>{title}</h1>
  <webjax-cell output-only {attributes}></webjax-cell>
  <noscript>This page runs Python in your browser, which needs JavaScript.</noscript>
</main>
</html>
"""
_APP_STYLE = b"""\
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 52rem; margin: 2rem auto; padding: 0 0.5rem; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; }
"""


def runtime_files(*, form: wheels.Form = "live", install: Sequence[str] = (), preinstall: bool = False) -> Files:
    """The `webjax/` folder. The packages in `install` load when they are imported, or at the start if `preinstall`."""
    web = resources.folder("web")
    files = {name: vendor.link(name, web[name], "vendor") if name.endswith(".js") else web[name] for name in web}
    executors = resources.read_folder(resources.PACKAGE / "runtime" / "js")
    files |= {f"executors/{name}": content for name, content in executors.items()}
    files |= vendor.files()
    for name in _PYODIDE_FILES:
        # Some servers do not know that .mjs is JavaScript, and browsers then refuse to import it.
        files[f"pyodide/{name.replace('.mjs', '.js')}"] = (assets.PYODIDE.folder() / name).read_bytes()
    files["licenses/pyodide.txt"] = _PYODIDE_NOTICE.encode()
    archives = wheels.archives(form)
    files[f"pyodide/{wheels.STDLIB}"] = archives.pop(wheels.STDLIB)
    extras, packages = libraries.resolve(install)
    files |= {f"wheels/{name}": content for name, content in (archives | extras).items()}
    manifest = {
        "version": 1,
        "build": wheels.digest(files),
        "wheels": [f"wheels/{name}" for name in archives],
        "packages": packages,
        "preinstall": list(packages) if preinstall else [],
        "modules": {vendor.TOKENIZERS: f"vendor/{vendor.TOKENIZERS}.js"},
        "sizes": {name: len(content) for name, content in files.items()},
    }
    files["runtime.json"] = json.dumps(manifest).encode()
    return {RUNTIME + name: content for name, content in files.items()}


def app_files(app: App, *, form: wheels.Form, title: str, device: str | None, install: Sequence[str]) -> Files:
    """A page that runs `app` and shows its output. The app's files are in `app/`, where no name can clash with ours."""
    files = runtime_files(form=form, install=install, preinstall=True)
    packages = json.loads(files[f"{RUNTIME}runtime.json"])["packages"]
    app.report_gaps([name for package in packages.values() for name in package["imports"]])
    script, *others = (quote(f"app/{name}") for name in app.files)
    attributes = {"src": script, "files": " ".join(others), "device": device}
    page = _APP_PAGE.format(
        title=html.escape(title),
        policy=_APP_POLICY,
        attributes=" ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items() if value),
    )
    files |= {f"app/{name}": content for name, content in app.files.items()}
    # Without .nojekyll, GitHub Pages leaves out every __init__.py.
    return files | {"index.html": page.encode(errors="replace"), "style.css": _APP_STYLE, ".nojekyll": b""}


def playground_files(*, form: wheels.Form = "live") -> Files:
    """The playground, its examples and its runtime."""
    return _playground(form, {"api.json": _api_index()}, live=False)


def live_playground() -> dict[str, Route]:
    """The playground as one that may change, of which browsers keep no copy."""
    return {**_playground("live", {}, live=True), "api.json": _api_index}


def _playground(form: wheels.Form, files: Files, *, live: bool) -> Files:
    examples = resources.folder("examples")
    examples[mnist.FILE] = examples.get(mnist.FILE) or (mnist.DIGITS.folder() / mnist.FILE).read_bytes()
    files = files | {f"examples/{name}": content for name, content in examples.items()}
    files |= runtime_files(form=form, install=libraries.PLAYGROUND)
    page = {name: _link_page(name, content) for name, content in resources.folder("playground").items()}
    build = wheels.digest(files | page)
    files |= {name: content.replace(_BUILD_MARK, build.encode()) for name, content in page.items()}
    listing = {"version": 1, "build": build, "live": live, "files": sorted(files)}
    return files | {"files.json": json.dumps(listing).encode()}


@functools.cache
def _api_index() -> bytes:
    from webjax.editor import api

    return api.index_json()


def _link_page(name: str, content: bytes) -> bytes:
    if name.endswith((".js", ".html", ".css")):
        content = _WEB_URL.sub(f"{vendor.relative(RUNTIME, name)}/".encode(), content)
    return vendor.link(name, content, f"{RUNTIME}vendor") if name.endswith(".js") else content
