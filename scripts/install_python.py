"""Puts the Python that compiles Pyodide's bytecode into the cache, if this computer has none and has micromamba."""

import shutil
import subprocess
import sys

from webjax.cli import assets, system

if not system.pyodide_python() and (micromamba := shutil.which("micromamba")):
    print(f"Installing Python {assets.PYTHON_VERSION} from conda-forge", flush=True)
    options = [
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
        system.cached_python(),
    ]
    subprocess.run([micromamba, "create", *options, f"python={assets.PYTHON_VERSION}"])
if not system.pyodide_python():
    print(f"The tests of bytecode need python{assets.PYTHON_VERSION} on PATH, or in WEBJAX_PYTHON.", file=sys.stderr)
