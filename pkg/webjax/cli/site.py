"""Assembles sites: the runtime folder `webjax/`, and the playground around it. A site is its files, by their paths."""

import hashlib
import json
import re
from collections.abc import Callable

from webjax.cli import assets, bytecode, resources, system, vendor, wheels
from webjax.cli.resources import Files

RUNTIME = "webjax/"
_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json")
_WEB_URL = re.compile(rb"""(?<=["'`(])(?:\.\./)+web/""")
_BUILD_MARK = b"__WEBJAX_BUILD__"


def runtime_files() -> Files:
    """The `webjax/` folder of a site."""
    web = resources.folder("web")
    files = {name: vendor.link(name, web[name], "vendor") if name.endswith(".js") else web[name] for name in web}
    files |= vendor.files()
    files |= {f"pyodide/{name}": (assets.PYODIDE.folder() / name).read_bytes() for name in _PYODIDE_FILES}
    archives = _archives()
    files[f"pyodide/{wheels.STDLIB}"] = archives.pop(wheels.STDLIB)
    files |= {f"wheels/{name}": content for name, content in archives.items()}
    manifest = {
        "version": 1,
        "build": _digest(files),
        "wheels": [f"wheels/{name}" for name in archives],
        "packages": {},
        "preinstall": [],
        "sizes": {name: len(content) for name, content in files.items() if not name.startswith("licenses/")},
    }
    files["runtime.json"] = json.dumps(manifest).encode()
    return {RUNTIME + name: content for name, content in files.items()}


def playground_files(*, live: bool = False) -> Files:
    """The playground, its examples and its runtime. A `live` one may change, so browsers keep no copy of it."""
    files = runtime_files() | {f"examples/{name}": content for name, content in resources.folder("examples").items()}
    page = {name: _link_page(name, content) for name, content in resources.folder("playground").items()}
    build = _digest(files | page)
    files |= {name: content.replace(_BUILD_MARK, build.encode()) for name, content in page.items()}
    listing = {"version": 1, "build": build, "live": live, "files": sorted(files)}
    return files | {"files.json": json.dumps(listing).encode()}


def _link_page(name: str, content: bytes) -> bytes:
    if name.endswith((".js", ".html", ".css")):
        content = _WEB_URL.sub(f"{vendor.relative(RUNTIME, name)}/".encode(), content)
    return vendor.link(name, content, f"{RUNTIME}vendor") if name.endswith(".js") else content


def _archives() -> Files:
    python = system.pyodide_python()

    def pack(read: Callable[[], tuple[str, Files]], *, compress: bool = True) -> tuple[str, bytes]:
        name, files = read()
        files = bytecode.compiled(files, python) if python else files
        return name, wheels.zipped(wheels.with_record(files), compress=compress)

    key = f"{assets.PYODIDE.name}-{assets.NUMPY.name}-{'bytecode' if python else 'source'}"
    pinned = assets.derived(key, lambda: dict(map(pack, (wheels.stdlib, wheels.numpy))))
    return pinned | dict([pack(wheels.package, compress=False)])


def _digest(files: Files) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(b"%s\0%d\0" % (name.encode(), len(files[name])))
        digest.update(files[name])
    return digest.hexdigest()[:16]
