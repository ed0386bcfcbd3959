"""The files that Pyodide starts with: the standard library, numpy, webjax and any mounts, with their bytecode.

Compiling them would be most of a start. So Pyodide hands back the bytecode of each module that it had to compile,
and we keep it under a hash of the module's path and source for the next start.
"""

import contextlib
import hashlib
import json
import os
import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from webjax.cli import assets, wheels
from webjax.cli.errors import HostError

_STDLIB = f"/lib/python{assets.PYTHON_VERSION}"
_SITE_PACKAGES = f"{_STDLIB}/site-packages"
_BYTECODE_SUFFIX = f".cpython-{assets.PYTHON_VERSION.replace('.', '')}.pyc"
_DATA_FOLDER = re.compile(r"^[^/]+\.data/(pure|plat)lib/")


class Image:
    """Files by their path in Pyodide. `mounts` maps folders there to files or folders here; `libraries` are wheels."""

    def __init__(self, mounts: Mapping[str, Path], libraries: Iterable[bytes] = ()) -> None:
        self._bytecode_folder = assets.cache_folder() / "bytecode" / assets.PYODIDE.name
        self._files = {f"{_SITE_PACKAGES}/webjax/{path}": content for path, content in wheels.package_files().items()}
        self._uncompiled: dict[str, Path] = {}
        trees = [
            (_STDLIB, assets.PYODIDE.folder() / "stdlib"),
            (_SITE_PACKAGES, assets.NUMPY.folder()),
            *mounts.items(),
        ]
        for guest_folder, source in trees:
            self._files.update(_read_tree(guest_folder, Path(source)))
        for wheel in libraries:
            for name, content in assets.zip_members(wheel):
                self._files[f"{_SITE_PACKAGES}/{_DATA_FOLDER.sub('', name)}"] = content
        for path in [path for path in self._files if path.endswith(".py")]:
            self._add_bytecode(path)

    def _add_bytecode(self, path: str) -> None:
        cached = self._bytecode_folder / hashlib.sha256(path.encode() + b"\0" + self._files[path]).hexdigest()
        folder, _, name = path.removesuffix(".py").rpartition("/")
        try:
            self._files[f"{folder}/__pycache__/{name}{_BYTECODE_SUFFIX}"] = cached.read_bytes()
        except FileNotFoundError:
            self._uncompiled[path] = cached

    def pack(self) -> bytes:
        """The form that js/image.js reads: the index's length, the index (paths and sizes), then the contents."""
        index = json.dumps([(path, len(content)) for path, content in self._files.items()]).encode()
        return b"".join([struct.pack("<I", len(index)), index, *self._files.values()])

    def keep_bytecode(self, path: str, bytecode: bytes) -> None:
        """Caches what Pyodide compiled from `path`, if that is one of this image's sources."""
        if cached := self._uncompiled.get(path):
            assets.keep(cached, bytecode)


def _read_tree(guest_folder: str, source: Path) -> Iterator[tuple[str, bytes]]:
    guest = PurePosixPath("/", guest_folder)
    if source.is_file():
        yield str(guest / source.name), source.read_bytes()
        return
    if not source.is_dir():
        raise HostError(f"cannot mount {source} at {guest_folder}: there is no such file or folder.")
    for folder, subfolders, names in os.walk(source):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        prefix = guest / Path(folder).relative_to(source).as_posix()
        for name in names:
            # Editors leave dangling links and short-lived files beside what they edit.
            with contextlib.suppress(FileNotFoundError), open(os.path.join(folder, name), "rb") as file:
                yield f"{prefix}/{name}", file.read()
