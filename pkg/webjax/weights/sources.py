"""Where a file is: at a path, at a URL, in a Hugging Face repository, or in memory."""

import contextlib
import io
import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import quote, unquote, urljoin, urlsplit

from webjax.transfer.streams import FileStream, Stream
from webjax.weights.entries import brief

T = TypeVar("T")
Source = str | os.PathLike[str] | bytes | bytearray | memoryview
_USUAL_FILES = ("model.safetensors", "model.safetensors.index.json")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = (".safetensors", ".npy", ".npz", ".json")


def stays_inside(name: object) -> bool:
    """Whether `name` is the path of a file under the folder that it is relative to."""
    if not isinstance(name, str) or not name.isprintable() or "\\" in name or ":" in name:
        return False
    return not {"", ".."} & set(name.split("/"))


class Location(NamedTuple):
    place: Path | str | bytes
    """A str is a URL."""
    immutable: bool = False

    def beside(self, name: str) -> "Location":
        if isinstance(self.place, bytes):
            raise ValueError("load: the shards of an index cannot be found from its bytes. Give its path or URL.")
        place = self.place.parent / name if isinstance(self.place, Path) else urljoin(self.place, quote(name))
        return Location(place, self.immutable)

    async def read(self, read: Callable[[Stream], Awaitable[T]], keep: bool = True) -> T:
        if isinstance(self.place, str):
            from webjax.transfer.download import fetch

            return await fetch(self.place, read, immutable=self.immutable, keep=keep)
        if isinstance(self.place, bytes):
            return await read(FileStream(io.BytesIO(self.place), "The data"))
        with contextlib.closing(FileStream(self.place.open("rb"), str(self.place))) as stream:
            return await read(stream)


def _in_folder(folder: Path) -> list[Path]:
    if usual := [folder / name for name in _USUAL_FILES if (folder / name).exists()]:
        return usual[:1]
    for pattern in ("[!.]*.safetensors.index.json", "[!.]*.safetensors"):
        if len(found := sorted(folder.glob(pattern))) == 1:
            return found
    raise FileNotFoundError(f"{folder} holds no {' or '.join(_USUAL_FILES)}. Name a file in it with filename=.")


def _candidates(source: Source, filename: str | None, revision: str) -> list[Location]:
    if filename is not None and not stays_inside(filename):
        raise ValueError(f"filename must be a path inside the folder or repository, not {brief(filename)}.")
    if isinstance(source, bytes | bytearray | memoryview):
        return [Location(bytes(source))]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"A source is a path, a URL, a Hugging Face name or bytes, not a {type(source).__name__}.")
    names = [quote(filename)] if filename else _USUAL_FILES
    if isinstance(source, str) and re.match(r"\s*(https?|blob):", source, re.IGNORECASE):
        parts = urlsplit(source := source.strip())
        if not filename and not parts.path.endswith("/"):
            return [Location(source)]
        return [Location(parts._replace(path=f"{parts.path.rstrip('/')}/{name}").geturl()) for name in names]
    if isinstance(source, str) and source.startswith("file:"):
        source = Path(unquote(urlsplit(source).path))
    if os.path.isdir(path := Path(os.path.expanduser(source))):
        return [Location(file) for file in ([path / filename] if filename else _in_folder(path))]
    if os.path.exists(path):
        return [Location(path / filename if filename else path)]
    if not isinstance(source, str) or not _REPOSITORY.fullmatch(source) or source.endswith(_FILE_SUFFIXES):
        raise FileNotFoundError(f"There is no file {brief(str(source))}, nor is that a URL or a name like owner/model.")
    if not revision.strip("."):
        raise ValueError(f"revision must be a branch, a tag or a commit, not {revision!r}.")
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    commit = re.fullmatch("[0-9a-f]{40}", revision) is not None
    return [Location(f"{hub}/{source}/resolve/{quote(revision, safe='')}/{name}", commit) for name in names]


async def find(source: Source, filename: str | None, revision: str, use: Callable[[Location], Awaitable[T]]) -> T:
    """What `use` makes of the file that the arguments name."""
    first, *others = _candidates(source, filename, revision)
    if not others:
        return await use(first)
    from webjax.transfer.download import is_cached, shown

    (second,) = others
    if await is_cached(str(second.place)) and not await is_cached(str(first.place)):
        first, second = second, first  # Offline, no server says that the other one is missing.
    for location in (first, second):
        try:
            return await use(location)
        except FileNotFoundError as error:
            if f"{shown(str(location.place))} " not in str(error):
                raise
    where = shown(str(first.place)).rpartition("/")[0]
    raise FileNotFoundError(
        f"{where} has no {' or '.join(_USUAL_FILES)}. Check the name and the revision, or choose a file with filename=."
    )
