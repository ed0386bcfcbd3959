"""Finds what is installed on this computer: Chromium, Node, Python 3.14, a GPU and a software Vulkan driver."""

import functools
import importlib.util
import os
import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path

from webjax.cli import assets
from webjax.cli.errors import HostError

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_BYTECODE_MAGIC = "2b0e0d0a"
_SWIFTSHADER_MANIFEST = "vk_swiftshader_icd.json"


def _configured_program(variable: str) -> Path | None:
    if not (name := os.environ.get(variable)):
        return None
    if not (program := shutil.which(name)):
        raise HostError(f"{variable} is {name!r}, which is not a program.")
    return Path(program)


def installed_chromium() -> Path | None:
    """$WEBJAX_CHROMIUM, or a Chromium or Chrome on PATH. Playwright's own download is not looked for."""
    found = (Path(program) for name in (*_CHROMIUM_NAMES, _MAC_CHROME) if (program := shutil.which(name)))
    return _configured_program("WEBJAX_CHROMIUM") or next(found, None)


def node() -> Path:
    """$WEBJAX_NODE, or the Node inside Playwright: the one on PATH is often too old to have JSPI."""
    if program := _configured_program("WEBJAX_NODE"):
        return program
    playwright = importlib.util.find_spec("playwright")
    if playwright is None or playwright.origin is None:
        raise HostError("the node host needs webjax's `cli` extra, or WEBJAX_NODE set to Node 26 or newer.")
    return Path(playwright.origin).parent / "driver" / ("node.exe" if sys.platform == "win32" else "node")


def cached_python() -> Path:
    """Where `make setup` installs Python."""
    return assets.cache_folder() / f"python-{assets.PYTHON_VERSION}"


def pyodide_python() -> Path | None:
    """A Python whose bytecode is Pyodide's: $WEBJAX_PYTHON, this one, one on PATH, or the one from `make setup`."""
    name = f"python{assets.PYTHON_VERSION}"
    if configured := _configured_program("WEBJAX_PYTHON"):
        if not _writes_pyodide_bytecode(str(configured)):
            raise HostError(f"WEBJAX_PYTHON is {str(configured)!r}, which is not Python {assets.PYTHON_VERSION}.")
        return configured
    if importlib.util.MAGIC_NUMBER.hex() == _BYTECODE_MAGIC:
        return Path(sys.executable)
    found = (shutil.which(name), shutil.which(name, path=cached_python() / "bin"))
    return next((Path(program) for program in found if program and _writes_pyodide_bytecode(program)), None)


@functools.cache
def _writes_pyodide_bytecode(program: str) -> bool:
    """A name proves nothing: pyenv has one for each version that it knows, and prereleases have other bytecode."""
    command = [program, "-I", "-S", "-c", "import importlib.util as u; print(u.MAGIC_NUMBER.hex())"]
    return subprocess.run(command, capture_output=True).stdout.strip() == _BYTECODE_MAGIC.encode()


def may_have_gpu() -> bool:
    """False on a Linux without a GPU's device file, where looking for a driver only wastes time."""
    return sys.platform != "linux" or any(map(glob, ("/dev/dri/renderD*", "/dev/nvidia*", "/dev/dxg")))


def swiftshader_manifest() -> Path | None:
    """The Vulkan manifest of the software driver that comes with Chromium."""
    folders = ["/usr/lib/chromium", "/usr/lib64/chromium-browser", "/opt/google/chrome"]
    if chromium := installed_chromium():
        folders.insert(0, str(chromium.resolve().parent))
    downloads = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache" / "ms-playwright"
    folders += glob(f"{downloads}/chromium-*/*")
    manifests = (Path(folder, _SWIFTSHADER_MANIFEST) for folder in folders)
    return next((manifest for manifest in manifests if manifest.is_file()), None)
