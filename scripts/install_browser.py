"""Installs what the hosts and the tests need and this computer lacks: Chromium, Firefox, Vulkan's loader, libatomic."""

import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from webjax.cli import system

# Libraries of the node host on Linux, with their Debian packages.
LIBRARIES = {"vulkan": "libvulkan1", "atomic": "libatomic1"}


def apt_install(*packages: str) -> bool:
    if not shutil.which("apt-get") or os.geteuid() != 0:
        return False
    print(f"Installing {', '.join(packages)} with apt", flush=True)
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(["apt-get", "update", "-qq"], env=env)
    install = ["apt-get", "install", "-qq", "--yes", "--no-install-recommends", *packages]
    return subprocess.run(install, env=env, stdout=subprocess.DEVNULL).returncode == 0


def has_chromium() -> bool:
    if system.installed_chromium():
        return True
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return Path(playwright.chromium.executable_path).is_file()


def main() -> None:
    if sys.platform == "linux":
        missing = [package for name, package in LIBRARIES.items() if not ctypes.util.find_library(name)]
        if missing and not apt_install(*missing):
            print(f"The node host lacks libraries. On Debian: sudo apt install {' '.join(missing)}", file=sys.stderr)
    if not (shutil.which("firefox-esr") or shutil.which("firefox") or apt_install("firefox-esr")):
        print("One browser test needs Firefox on PATH. On Debian: sudo apt install firefox-esr", file=sys.stderr)
    if has_chromium() or (apt_install("chromium") and has_chromium()):
        return
    if subprocess.run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]).returncode:
        sys.exit("No Chromium was found or could be downloaded. Install one, or set WEBJAX_CHROMIUM to its path.")


if __name__ == "__main__":
    main()
