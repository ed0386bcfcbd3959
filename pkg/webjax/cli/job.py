"""What a host is asked to run, and what it reports back. js/boot.js holds the other side."""

import os
import queue
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from webjax.cli import vendor

_PASSED_VARIABLES = ("WEBJAX_", "JAX_", "HF_ENDPOINT")
JS_FOLDER = Path(__file__).with_name("js")

# Each has a "type": stdout, stderr, bytecode, file, exit or failure.
Event = dict[str, Any]
Events = queue.SimpleQueue[Event]


def guest_path(path: Path) -> str:
    """Where a file of the host appears in Pyodide: at the same path, so that tracebacks name real files."""
    return "/" + "/".join(path.parts[1:])


@dataclass(frozen=True)
class Job:
    """A script to run. It sees its own folder and the working folder, as it would under `python`."""

    script: Path
    args: Sequence[str]
    device: str | None
    cwd: Path
    isolated: bool = False
    """Whether the page is cross-origin isolated, which gives the wasm device threads."""

    @property
    def folders(self) -> list[Path]:
        """The folders that the script sees, outer ones first."""
        return sorted({self.cwd, self.script.parent})

    @property
    def modules(self) -> dict[str, Path]:
        """The npm modules that the script may import, by name."""
        return {vendor.TOKENIZERS: vendor.asset(vendor.TOKENIZERS).folder() / "module.mjs"}

    def describe(self, folder_urls: Sequence[str], module_urls: Mapping[str, str] | None = None) -> dict[str, Any]:
        """The `Job` of js/boot.js, given the URLs of `folders`, each ending in a slash, and of `modules`."""
        urls = dict(zip(self.folders, folder_urls))
        env = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_VARIABLES)}
        return {
            "script": guest_path(self.script),
            "args": list(self.args),
            "device": self.device,
            "cwd": guest_path(self.cwd),
            "env": env | {"WEBJAX_SCRIPT_URL": urls[self.script.parent]},
            "folders": [{"path": guest_path(folder), "url": url} for folder, url in urls.items()],
            "modules": dict(module_urls or {}),
            "reportBytecode": True,
        }
