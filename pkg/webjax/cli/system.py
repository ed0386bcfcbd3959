"""Finds what is installed on this computer: Chromium, Node, a GPU and a software Vulkan driver."""

import importlib.util
import os
import shutil
import sys
from glob import glob
from pathlib import Path

from webjax.cli.errors import HostError

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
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
