"""Puts the Python that compiles Pyodide's bytecode into the cache, if this computer has none."""

import shutil
import subprocess
import sys

from webjax.cli import assets, system

if not system.pyodide_python():
    version, prefix = assets.PYTHON_VERSION, system.cached_python()
    print(f"Installing Python {version} into {prefix}", flush=True)
    if micromamba := shutil.which("micromamba"):
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([micromamba, "create", "--yes", "--quiet", *channel, "--prefix", prefix, f"python={version}"])
    else:
        subprocess.run([sys.executable, "-m", "uv", "venv", "--quiet", "--no-project", "--python", version, prefix])
if not system.pyodide_python():
    print(f"The tests of bytecode need python{assets.PYTHON_VERSION} on PATH, or in WEBJAX_PYTHON.", file=sys.stderr)
