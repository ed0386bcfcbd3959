"""Releases, which an index lists, and wheels, which are downloaded ones."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_COMPILED = (".so", ".pyd", ".dylib", ".dll")
_MAX_UNPACKED_BYTES = 1 << 30
_FILENAME = re.compile(r"([\w.]+)-([\w.!+]+)(-\d\w*)?(-[\w.]+){3}\.whl", re.ASCII)


class InstallError(RuntimeError):
    """Requirements could not be met, and none of them was installed."""


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Release(NamedTuple):
    name: str
    version: str
    filename: str = ""
    """Empty if the index chooses the file."""
    sha256: str = ""
    url: str = ""
    """Empty if the index has to look it up. `site:PATH` is among the site's files, and `path:PATH` on the disk."""
    requires_python: str = ""
    yanked: bool = False

    @classmethod
    def of(cls, filename: str, sha256: str = "", url: str = "") -> "Release":
        if not (match := _FILENAME.fullmatch(filename)):
            raise InstallError(f"{filename!r} is not the name of a wheel, such as optax-0.2.9-py3-none-any.whl.")
        return cls(normal(match[1]), match[2], filename, sha256.lower(), url)

    def check(self, content: bytes) -> bytes:
        if self.sha256 and (found := hashlib.sha256(content).hexdigest()) != self.sha256:
            raise InstallError(f"{self.filename} has the SHA-256 {found}, but {self.sha256} was expected.")
        return content


class Wheel(NamedTuple):
    name: str
    version: str
    filename: str
    content: bytes
    requires: tuple[str, ...] = ()
    """The names of the other wheels that it needs."""

    def files(self, pattern: str = "") -> dict[str, bytes]:
        """The files whose names match, by their paths in site-packages."""
        files = {}
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                if sum(info.file_size for info in archive.infolist()) > _MAX_UNPACKED_BYTES:
                    raise ValueError("it unpacks to more than 1 GiB")
                for info in archive.infolist():
                    path = re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", info.filename)
                    if "\\" in path or {"", ".", ".."} & set(path.removesuffix("/").split("/")):
                        raise ValueError(f"its file {path!r} would land outside site-packages")
                    if not info.is_dir() and not re.match(r"[^/]+\.data/", path) and re.search(pattern, path):
                        files[path] = archive.read(info)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InstallError(f"{self.filename} is no sound wheel: {error}.") from None
        return files

    def metadata(self) -> str:
        if len(found := self.files(r"^[^/]+\.dist-info/METADATA$")) != 1:
            raise InstallError(f"{self.filename} is no sound wheel: it has {len(found)} METADATA files.")
        return found.popitem()[1].decode(errors="replace")

    def imports(self) -> list[str]:
        """The top-level modules that it provides."""
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            paths = [path for path in archive.namelist() if path.endswith((".py", ".pyc", ".so"))]
        return sorted({match[0] for path in paths if (match := re.match(r"\w+(?=/|\.[^/]*$)", path))} - {"__pycache__"})

    def pure_form(self) -> "Wheel":
        """Without its compiled modules."""
        files = {path: content for path, content in self.files().items() if not path.endswith(_COMPILED)}
        return pack(self.name, self.version, files)


def pack(name: str, version: str, files: Mapping[str, bytes]) -> Wheel:
    """A pure wheel, with a WHEEL and a RECORD to suit. Its bytes depend on the arguments alone."""
    from base64 import urlsafe_b64encode

    info = next(path for path in files if path.endswith(".dist-info/METADATA")).removesuffix("METADATA")
    files = {**files, f"{info}WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    files.pop(record := f"{info}RECORD", None)
    lines = [
        f"{path},sha256={urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')},{len(content)}\n"
        for path, content in files.items()
    ]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return Wheel(name, version, f"{name.replace('-', '_')}-{version}-py3-none-any.whl", buffer.getvalue())


def closure(names: Iterable[str], needs: Mapping[str, Iterable[str]]) -> list[str]:
    """`names` and all that they need, as far as `needs` has them."""
    found = list(dict.fromkeys(names))
    for name in found:
        found.extend(other for other in needs.get(name, ()) if other not in found)
    return [name for name in found if name in needs]
