"""Turns sources into Pyodide's bytecode, with a host Python of the same version.

A release goes through pyodide-build. A site that is served while it is edited has its files compiled one by one.
"""

import functools
import hashlib
import pickle
import subprocess
import tempfile
from pathlib import Path

from webjax.cli import assets, resources
from webjax.cli.errors import HostError
from webjax.cli.resources import Files

RECIPE = 2
"""Part of the names of cached results. Raise it when they would come out differently."""

# Of pyodide-build's dependencies, only those that its py-compile command imports.
_TOOLS = ["pyodide-build==0.39.2", "click==8.5.1", "markdown-it-py==4.4.0", "mdurl==0.1.2", "packaging==26.4"]
_TOOLS += ["platformdirs==4.16.0", "pygments==2.21.1", "rich==15.0.0"]
PYODIDE_BUILD = assets.Asset(
    "pyodide-build-0.39.2",
    "sha256:e7302d8449254e95f6645a5ebf8b7c2826a8f39a17c16432b6b939ca60fa7738",
    functools.partial(assets.download_wheels, _TOOLS),
    assets.zip_members,
)
# Without SOURCE_DATE_EPOCH, each .pyc would hold the time of its making.
_PY_COMPILE = """
import os, sys
os.environ["SOURCE_DATE_EPOCH"] = "315532800"
sys.path.append(sys.argv.pop(1))
from pyodide_build.cli.py_compile import main
main()
"""
_CHECKER = """
import ast, sys
try:
    ast.parse(sys.stdin.buffer.read())
except SyntaxError as error:
    sys.stdout.buffer.write(f"line {error.lineno or 1}: {error.msg}".encode())
"""
# A source that does not compile is left out, and so reports its own error when it is imported.
_COMPILER = """
import importlib.util, marshal, pickle, sys
compiled = {}
for name, source in pickle.load(sys.stdin.buffer).items():
    try:
        code = compile(source, name, "exec", dont_inherit=True)
    except SyntaxError:
        continue
    compiled[name] = importlib.util.MAGIC_NUMBER + bytes([1, 0, 0, 0, *bytes(8)]) + marshal.dumps(code)
pickle.dump(compiled, sys.stdout.buffer, 4)
"""


def _run(python: Path, program: str, *arguments: str | Path, given: bytes = b"") -> bytes:
    # Columns serve only to underline a source line, which is not shipped. They would be a quarter of the download.
    command = [python, "-I", "-S", "-X", "no_debug_ranges", "-W", "ignore", "-c", program, *arguments]
    if (result := subprocess.run(list(map(str, command)), input=given, capture_output=True)).returncode:
        raise HostError(f"{python} could not compile bytecode:\n{result.stderr.decode(errors='replace').strip()}")
    return result.stdout


def syntax_error(source: str, python: Path) -> str:
    """Where and why `source` does not parse, or nothing."""
    return _run(python, _CHECKER, given=source.encode()).decode()


def py_compile(name: str, archive: bytes, python: Path) -> tuple[str, Files]:
    """The name and the files of a wheel or a zip after `pyodide py-compile`."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, name).write_bytes(archive)
        _run(python, _PY_COMPILE, PYODIDE_BUILD.folder(), "--silent", "--compression-level=0", Path(scratch, name))
        ((name, archive),) = resources.read_folder(Path(scratch)).items()
    return name, dict(assets.zip_members(archive))


def compiled(files: Files, python: Path) -> Files:
    """`files` with a .pyc in place of each .py, as pyodide-build would leave them."""
    folder = assets.cache_folder() / "bytecode" / f"sites-{RECIPE}"
    sources = {name: content for name, content in files.items() if name.endswith(".py")}
    cached = {name: folder / hashlib.sha256(name.encode() + b"\0" + sources[name]).hexdigest() for name in sources}
    codes = {name: path.read_bytes() for name, path in cached.items() if path.exists()}
    if missing := {name: source for name, source in sources.items() if name not in codes}:
        for name, code in pickle.loads(_run(python, _COMPILER, given=pickle.dumps(missing, 4))).items():
            codes[name] = code
            assets.keep(cached[name], code)
    return {f"{name}c" if name in codes else name: codes.get(name, content) for name, content in files.items()}
