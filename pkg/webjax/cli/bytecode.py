"""Turns sources into Pyodide's bytecode with a host Python of the same version, compiling each source only once."""

import hashlib
import pickle
import subprocess
from pathlib import Path

from webjax.cli import assets
from webjax.cli.errors import HostError
from webjax.cli.resources import Files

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


def compiled(files: Files, python: Path) -> Files:
    """`files` with a .pyc in place of each .py, as pyodide-build would leave them."""
    folder = assets.cache_folder() / "bytecode" / "sites"
    sources = {name: content for name, content in files.items() if name.endswith(".py")}
    cached = {name: folder / hashlib.sha256(name.encode() + b"\0" + sources[name]).hexdigest() for name in sources}
    codes = {name: path.read_bytes() for name, path in cached.items() if path.exists()}
    if missing := {name: source for name, source in sources.items() if name not in codes}:
        command = [str(python), "-I", "-S", "-W", "ignore", "-c", _COMPILER]
        result = subprocess.run(command, input=pickle.dumps(missing, 4), capture_output=True)
        if result.returncode:
            raise HostError(f"{python} could not compile bytecode:\n{result.stderr.decode(errors='replace').strip()}")
        for name, code in pickle.loads(result.stdout).items():
            codes[name] = code
            assets.keep(cached[name], code)
    return {f"{name}c" if name in codes else name: codes.get(name, content) for name, content in files.items()}
