"""The installed libraries that the cases of tests/libraries/ import, as mounts for Pyodide."""

from __future__ import annotations

import importlib.metadata
from pathlib import Path

# Pyodide ignores the native extensions of msgpack and PyYAML, and both fall back on Python.
DISTRIBUTIONS = (
    *("optax", "absl-py", "equinox", "jaxtyping", "wadler-lindig", "typing-extensions"),
    *("flax", "msgpack", "PyYAML", "rich", "treescope", "opt-einsum", "diffrax", "lineax", "optimistix"),
)


def library_mounts(folder: str) -> dict[str, Path]:
    """Puts each one's packages and metadata in `folder`."""
    mounts = {}
    for distribution in map(importlib.metadata.distribution, DISTRIBUTIONS):
        for top in {file.parts[0] for file in distribution.files or ()} - {"..", "__pycache__"}:
            source = Path(str(distribution.locate_file(top)))
            mounts[folder if source.is_file() else f"{folder}/{top}"] = source
    return mounts
