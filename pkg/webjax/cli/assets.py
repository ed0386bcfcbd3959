"""The pinned parts that Python runs on: Pyodide, numpy built for it, and Dawn.

Each is fetched once from an npm registry or through pip, checked against its hash and unpacked into the user's cache.
"""

import contextlib
import functools
import hashlib
import io
import os
import platform
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from webjax.cli import npm, resources
from webjax.cli.errors import HostError, note
from webjax.cli.resources import Files

PYTHON_VERSION = "3.14"
WHEEL_PLATFORM = "pyemscripten_2026_0_wasm32"

Members = Iterable[tuple[str, bytes]]


def cache_folder() -> Path:
    """Where assets and bytecode are kept: $WEBJAX_CACHE, or webjax/ in the user's cache."""
    if folder := os.environ.get("WEBJAX_CACHE"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "webjax"


def keep(path: Path, content: bytes) -> None:
    """Writes a file of the cache, whole or not at all. A cache that cannot be written only costs time."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(content)
        os.replace(file.name, path)


def _made_once(name: str, make: Callable[[], Members]) -> Path:
    folder = cache_folder() / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="partial-") as scratch:
            resources.write_folder(Path(scratch, "whole"), dict(make()))
            try:
                Path(scratch, "whole").rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process got there first.
                    raise
    return folder


def derived(key: str, make: Callable[[], Files]) -> Files:
    """What `make` returns, from the cache after the first time. `key` names all that the result depends on."""
    return resources.read_folder(_made_once(f"derived/{key}", lambda: make().items()))


@dataclass(frozen=True)
class Asset:
    """Archives from a package registry, and the part of them that we keep."""

    name: str
    digest: str
    """Of the archives one after another, by name, as `algorithm:hex`."""
    download: Callable[[Path], object]
    """Saves the archives in an empty folder."""
    unpack: Callable[[Path], Members]

    def folder(self) -> Path:
        """The unpacked asset, fetched now if it is not in the cache."""
        return _made_once(self.name, self._fetch)

    def _fetch(self) -> Members:
        note(f"fetching {self.name} into {cache_folder()}")
        with tempfile.TemporaryDirectory() as scratch:
            self.download(Path(scratch))
            archives = sorted(Path(scratch).iterdir())
            algorithm = self.digest.partition(":")[0]
            digest = f"{algorithm}:{hashlib.new(algorithm, b''.join(map(Path.read_bytes, archives))).hexdigest()}"
            if digest != self.digest:
                raise HostError(f"the download of {self.name} has the hash {digest}, but {self.digest} is pinned.")
            return [member for archive in archives for member in self.unpack(archive)]


def download_wheels(requirements: Sequence[str], folder: Path) -> None:
    """Saves the wheels that Pyodide would install for `requirements`. pip knows the user's index and its settings."""
    command = [sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest", str(folder)]
    command += ["--python-version", PYTHON_VERSION, "--platform", WHEEL_PLATFORM, "--", *requirements]
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise HostError(f"could not fetch {', '.join(requirements)} for Pyodide:\n{result.stderr.strip()}")


def npm_members(archive: Path) -> Files:
    return {name.partition("/")[2]: content for name, content in resources.read_tar(archive).items()}


def zip_members(archive: Path | bytes) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(archive) if isinstance(archive, bytes) else archive) as zipped:
        yield from ((member.filename, zipped.read(member)) for member in zipped.infolist() if not member.is_dir())


def _unpack_pyodide(archive: Path) -> Members:
    for name, content in npm_members(archive).items():
        if name == "python_stdlib.zip":
            # As loose files, the standard library gets cached bytecode like any other source.
            yield from ((f"stdlib/{inner}", source) for inner, source in zip_members(content))
        elif name.endswith((".mjs", ".wasm", ".json")):
            yield name, content


def _unpack_numpy(archive: Path) -> Members:
    for name, content in zip_members(archive):
        path = PurePosixPath(name)
        if "tests" not in path.parts and path.suffix not in (".pyi", ".a", ".h", ".c", ".pxd"):
            yield name, content


def _dawn_platform() -> str:
    if sys.platform == "darwin":
        return "darwin-universal"
    return f"{sys.platform}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def _unpack_dawn(archive: Path) -> Members:
    for name, content in npm_members(archive).items():
        if "/" not in name or name.startswith(f"dist/{_dawn_platform()}/"):
            yield name, content


PYODIDE = Asset(
    "pyodide-314.0.8",
    "sha256:9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    functools.partial(npm.download, "pyodide", "314.0.8"),
    _unpack_pyodide,
)
NUMPY = Asset(
    "numpy-2.6.0rc1",
    "sha256:e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8",
    functools.partial(download_wheels, ["numpy==2.6.0rc1"]),
    _unpack_numpy,
)
DAWN = Asset(
    f"webgpu-0.6.2-{_dawn_platform()}",
    "sha256:77a6be6513b9f7c2e94425620ce603efb38cdc5d0393e1b31a1b0c8479330ffd",
    functools.partial(npm.download, "webgpu", "0.6.2"),
    _unpack_dawn,
)
ALL = (PYODIDE, NUMPY, DAWN)
