"""Writes a site into a folder. Only files that an earlier build wrote, and nobody has edited, are ever replaced."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from webjax.cli.errors import UsageError
from webjax.cli.resources import Files

MARKER = ".webjax-site.json"
Hashes = dict[str, list[str]]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def written_before(folder: Path) -> Hashes:
    """The hashes that each of our files in `folder` may have. Raises if the folder is someone else's."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Choose another with -o.")
    if not (folder / MARKER).exists():
        if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise UsageError(f"{folder} holds files that webjax did not write. Choose a new or empty folder with -o.")
        return {}
    with contextlib.suppress(ValueError, KeyError, TypeError):
        marker = json.loads((folder / MARKER).read_bytes())
        if marker["version"] == 1:
            return {name: list(hashes) for name, hashes in dict(marker["files"]).items()}
    raise UsageError(f"{folder / MARKER} is damaged, or from a newer webjax. Choose another folder with -o.")


def write(files: Files, folder: Path) -> None:
    """Makes `folder` hold `files`, in place of the last build's. Anything else that it holds stays."""
    earlier = written_before(folder)
    folder = folder.resolve()
    hashes = {name: [_hash(content)] for name, content in files.items()}
    allowed = {name: earlier.get(name, []) + hashes.get(name, []) for name in earlier | hashes}

    def is_ours(name: str) -> bool:
        path = folder / name
        inside = path.resolve() == path and path.is_relative_to(folder)
        return inside and path.is_file() and _hash(path.read_bytes()) in allowed.get(name, ())

    stale = [folder / name for name in earlier if name not in files and is_ours(name)]
    for name in files:
        path = folder / name
        blocked = any(up.is_symlink() or (up.is_file() and up not in stale) for up in path.parents)
        emptied = path.is_dir() and not path.is_symlink() and all(p in stale or p.is_dir() for p in path.rglob("*"))
        if blocked or (os.path.lexists(path) and not (emptied or is_ours(name))):
            raise UsageError(f"writing {path} would replace something that you added or edited. Move that away first.")
    _mark(folder, allowed)  # A build that is interrupted can then be repeated.
    for path in stale:
        path.unlink()
        with contextlib.suppress(OSError):
            os.removedirs(path.parent)
    for name, content in files.items():
        _replace(folder / name, content)
    _mark(folder, hashes)


def _mark(folder: Path, hashes: Hashes) -> None:
    _replace(folder / MARKER, json.dumps({"version": 1, "files": hashes}, indent=1).encode())


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".webjax-{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
