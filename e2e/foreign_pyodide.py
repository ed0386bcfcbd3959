"""Pyodide as other people host it: the npm package untouched, with wheels from PyPI behind the names in its lock."""

import hashlib
import json
import tempfile
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from webjax.cli import assets, resources

_STOCK = Path(__file__).parents[1] / "node_modules" / "pyodide"
# micropip, and what JupyterLite's kernel needs.
_WANTED = ("micropip", "ipython", "jedi")
# PyPI has only this numpy for Pyodide. The kernel looks for comm there.
_OTHER_VERSIONS = {"numpy": "2.6.0rc1", "comm": "0.2.3"}


def files():
    stock = resources.read_folder(_STOCK)
    lock = json.loads(stock["pyodide-lock.json"])
    listed = lock["packages"]
    names = list(_WANTED)
    for name in names:
        names += [other for other in map(canonicalize_name, listed[name]["depends"]) if other not in names]
    versions = {name: listed[name]["version"] for name in names} | _OTHER_VERSIONS
    requirements = [f"{name}=={version}" for name, version in versions.items()]

    def download():
        with tempfile.TemporaryDirectory() as folder:
            assets.download_wheels(requirements, Path(folder))
            return resources.read_folder(Path(folder))

    wheels = assets.derived(f"test-wheels-{hashlib.sha256(repr(requirements).encode()).hexdigest()[:16]}", download)
    lock["packages"] = {}
    for file, content in wheels.items():
        name = parse_wheel_filename(file)[0]
        entry = listed.get(name) or listed["micropip"] | {"name": name, "imports": [name]}
        found = {"file_name": file, "version": versions[name], "sha256": hashlib.sha256(content).hexdigest()}
        lock["packages"][name] = entry | found
    return stock | wheels | {"pyodide-lock.json": json.dumps(lock).encode()}
