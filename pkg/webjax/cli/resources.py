"""The files that sites are made from: web/, playground/, examples/ and the pins of npm packages.

A checkout has them as they are. The wheel has them as one archive, which scripts/wheel_hook.py makes.
"""

import contextlib
import functools
import json
import os
import tarfile
from pathlib import Path

Files = dict[str, bytes]

PACKAGE = Path(__file__).parents[1]
PINS = "npm-pins.json"
_NPM_ROOTS = ("@codemirror/", "@lezer/", "uplot", "@huggingface/tokenizers")
_REPOSITORY = PACKAGE.parents[1]
_ARCHIVE = Path(__file__).with_name("resources.tar.bz2")


def read_folder(folder: Path, suffix: str = "") -> Files:
    """Every file under `folder`, by its relative path, without hidden files and cached bytecode."""
    files = {}
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        subfolders[:] = [name for name in subfolders if not _leads_back(Path(parent, name))]
        for path in [Path(parent, name) for name in names if name.endswith(suffix) and not name.startswith(".")]:
            with contextlib.suppress(FileNotFoundError):  # Editors leave short-lived files beside what they edit.
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return dict(sorted(files.items()))


def _leads_back(path: Path) -> bool:
    return path.is_symlink() and any(up.resolve().is_relative_to(path.resolve()) for up in path.parents)


def write_folder(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_tar(archive: Path) -> Files:
    with tarfile.open(archive) as tar:
        return {member.name: file.read() for member in tar if (file := tar.extractfile(member))}


@functools.cache
def _archived() -> Files | None:
    return read_tar(_ARCHIVE) if _ARCHIVE.exists() else None


@functools.cache
def npm_pins() -> dict[str, list[str]]:
    """The version and the hash of each npm package that sites carry, as package-lock.json has them."""
    if archived := _archived():
        return json.loads(archived[PINS])
    locked = json.loads((_REPOSITORY / "package-lock.json").read_bytes())["packages"]
    names = [name for name in locked[""]["dependencies"] if name.startswith(_NPM_ROOTS)]
    for name in names:
        names += [other for other in locked[f"node_modules/{name}"].get("dependencies", ()) if other not in names]
    return {name: [locked[f"node_modules/{name}"][key] for key in ("version", "integrity")] for name in sorted(names)}


def folder(name: str) -> Files:
    """The files of a folder of the repository, by their paths in it."""
    if archived := _archived():
        return {path.removeprefix(f"{name}/"): data for path, data in archived.items() if path.startswith(f"{name}/")}
    return read_folder(_REPOSITORY / name)


def last_change() -> tuple[int, int]:
    """A value that differs after any edit to the package or the folders above."""
    times = []
    for top in (PACKAGE, *(_REPOSITORY / name for name in ("web", "playground", "examples") if not _archived())):
        for parent, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    times.append(os.stat(os.path.join(parent, name)).st_ctime_ns)
    return len(times), sum(times)
