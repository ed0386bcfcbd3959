"""Resolves on CPython for the Pyodide that the command line runs. pip downloads, so its settings apply."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging import tags
from packaging.version import Version

from webjax.cli import assets
from webjax.packages import pins, provided, resolver
from webjax.packages.index import Index
from webjax.packages.wheel import InstallError, Release, Wheel
from webjax.transfer.waiting import block

_OTHER_PLATFORM = "macosx_11_0_arm64"
"""Whose wheels give the pure forms."""


class Pip(Index):
    def __init__(self) -> None:
        self.name = "pip's index"

    def run(self, command: list[str], foreign: bool, arguments: list[str]) -> "subprocess.CompletedProcess[str]":
        options = ["--only-binary=:all:", "--python-version", assets.PYTHON_VERSION, "--no-input"]
        options += ["--platform", assets.WHEEL_PLATFORM, *["--platform", _OTHER_PLATFORM] * foreign]
        if url := os.environ.get("WEBJAX_INDEX_URL"):
            options += ["--index-url", url]
        line = [sys.executable, "-P", "-m", "pip", *command, *options, "--", *arguments]
        return subprocess.run(line, capture_output=True, text=True)

    async def releases(self, name: str) -> list[Release]:
        result = self.run(["index", "versions", "--json", "--pre"], name in pins.PURE_FORM, [name])
        if not result.returncode:
            return [Release(name, version) for version in json.loads(result.stdout)["versions"]]
        # pip ends with the same words when it cannot reach the index.
        if "No matching distribution" in result.stderr and "Retrying" not in result.stderr:
            return []
        raise InstallError(f"pip could not list the versions of {name}:\n{result.stderr.strip()}")

    async def look_up(self, releases: Sequence[Release]) -> list[Wheel]:
        found = {}
        with tempfile.TemporaryDirectory() as folder:
            for foreign in (False, True):
                batch = [f"{r.name}=={r.version}" for r in releases if (r.name in pins.PURE_FORM) == foreign]
                if batch and (done := self.run(["download", "--no-deps", "-d", folder], foreign, batch)).returncode:
                    raise InstallError(f"pip could not download {', '.join(batch)}:\n{done.stderr.strip()}")
            for path in Path(folder).iterdir():
                release = Release.of(path.name)
                found[release.name, Version(release.version)] = Wheel(*release[:3], path.read_bytes())
        return [found[release.name, Version(release.version)] for release in releases]


def pyodide() -> resolver.Platform:
    python, platforms = assets.PYTHON_VERSION, [assets.WHEEL_PLATFORM]
    version, interpreter = tuple(map(int, python.split("."))), f"cp{python.replace('.', '')}"
    markers = {
        **dict.fromkeys(("python_full_version", "implementation_version"), f"{python}.2"),
        "python_version": python,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "posix",
        "sys_platform": "emscripten",
        "platform_system": "Emscripten",
        "platform_machine": "wasm32",
        "platform_release": "0",
        "platform_version": "#1",
    }
    usable = [
        *tags.cpython_tags(version, [interpreter], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
    return resolver.Platform(markers, usable, provided(assets.NUMPY.name.removeprefix("numpy-")))


def resolve(requirements: Sequence[str], index: Index | None = None) -> list[Wheel]:
    """The wheels for these requirements, paths and URLs, sorted by name. Raises `InstallError`."""
    try:
        return block(resolver.resolve(requirements, pyodide(), index or Pip(), {}), "resolve")
    except OSError as error:
        raise InstallError(str(error)) from None
