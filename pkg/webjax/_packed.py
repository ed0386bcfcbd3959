"""Imports the modules that the wheel holds in one archive.

A zip compresses each file alone. Compressed together, the internal modules' sources take two fifths less to download.
They are unchanged, and `traceback` and `inspect` show them. A checkout has no archive, and then this does nothing.
"""

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location

ARCHIVE = "_packed.tar.bz2"
_FOLDER = os.path.dirname(__file__)
_BLOCK = 512

sources: dict[str, bytes] = {}
"""By their paths in the package."""


class _Loader(SourceFileLoader):
    def __init__(self, fullname: str, name: str) -> None:
        super().__init__(fullname, os.path.join(_FOLDER, *name.split("/")))
        self._source = sources[name]

    def get_data(self, path: str) -> bytes:
        return self._source if path == self.path else super().get_data(path)

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError  # So no bytecode is cached, which would outlast an uninstall.


class _Finder:
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *parts = fullname.split(".")
        for name in ("/".join(parts) + ending for ending in ("/__init__.py", ".py") if top == __package__):
            if name in sources:
                loader = _Loader(fullname, name)
                return spec_from_file_location(fullname, loader.path, loader=loader)
        return None


def _read() -> None:
    """Without `tarfile`, which would take longer to import than this takes."""
    import bz2

    with bz2.open(os.path.join(_FOLDER, ARCHIVE)) as file:
        tar, at = file.read(), 0
    while name := tar[at : at + 100].rstrip(b"\0").decode():
        size = int(tar[at + 124 : at + 135], 8)
        sources[name] = tar[at + _BLOCK : at + _BLOCK + size]
        at += _BLOCK + size + -size % _BLOCK


if os.path.exists(os.path.join(_FOLDER, ARCHIVE)):
    _read()
    sys.meta_path.insert(0, _Finder())
