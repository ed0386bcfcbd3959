"""The wheels behind `--install` and the playground's libraries. `webjax.packages` chooses and fetches them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from webjax.cli import assets, wheels
from webjax.cli.errors import HostError
from webjax.cli.resources import Files
from webjax.packages import pins

PLAYGROUND = (*pins.LIBRARIES, *pins.TOOLS)
_LISTING = "packages.json"


def resolve(requirements: Sequence[str]) -> tuple[Files, dict[str, Any]]:
    """The wheels by their file names, and the `packages` of runtime.json."""
    if not requirements:
        return {}, {}
    if tuple(requirements) == PLAYGROUND:  # These are pinned, so the answer lasts.
        key = wheels.digest({"pins": repr((PLAYGROUND, pins.TESTED, pins.NEEDS, pins.PURE_FORM)).encode()})
        files = assets.derived(f"libraries-{key}", lambda: _fetch(requirements))
    else:
        files = _fetch(requirements)
    return files, json.loads(files.pop(_LISTING))


def _fetch(requirements: Sequence[str]) -> Files:
    try:
        from webjax.packages import host
    except ModuleNotFoundError as error:
        raise HostError(f"choosing packages needs {error.name}. Install webjax's `cli` extra.") from error
    try:
        found = host.resolve(requirements)
    except host.InstallError as error:
        raise HostError(str(error)) from error
    packages = {
        wheel.name: {
            "version": wheel.version,
            "wheel": f"wheels/{wheel.filename}",
            "sha256": hashlib.sha256(wheel.content).hexdigest(),
            "imports": wheel.imports(),
            "requires": list(wheel.requires),
        }
        for wheel in found
    }
    return {wheel.filename: wheel.content for wheel in found} | {_LISTING: json.dumps(packages).encode()}
