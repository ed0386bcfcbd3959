"""Requests and the cache on CPython. browser.py has the same names."""

import contextlib
import hashlib
import http.client
import os
import shutil
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import IO, Any

from webjax.transfer import streams
from webjax.transfer.streams import FileStream, Response, Stream

UNREACHABLE = "Check the address and the connection."
_ABANDONED_SECONDS = 3600


class _Response(Response):
    def __init__(self, answer: Any) -> None:
        self.answer, self.status, self.url = answer, answer.status, answer.url
        self.size = self.stated_size()

    def header(self, name: str) -> str:
        return self.answer.headers.get(name, "")

    async def read_some(self, into: memoryview) -> int:
        try:
            return self.answer.readinto(into)
        except (OSError, http.client.HTTPException) as error:
            raise ConnectionError(str(error) or type(error).__name__) from None

    def close(self) -> None:
        self.answer.close()


async def request(url: str, headers: dict[str, str]) -> Response:
    try:
        asked = urllib.request.Request(url, headers={"User-Agent": "webjax", **headers})
        return _Response(urllib.request.urlopen(asked, timeout=streams.STALL_SECONDS))
    except urllib.error.HTTPError as answer:
        return _Response(answer)
    except (OSError, http.client.HTTPException) as error:
        raise ConnectionError(str(getattr(error, "reason", error))) from None


def _folder() -> Path:
    from webjax.cli.assets import cache_folder

    return cache_folder() / "downloads-v1"


def _path(url: str) -> Path:
    """An entry is one file: a line with the version that the server stated, then the content."""
    return _folder() / hashlib.sha256(url.encode()).hexdigest()


async def cached(url: str) -> tuple[Stream, str] | None:
    try:
        file = _path(url).open("rb")
    except OSError:
        return None
    version = file.readline(4096).decode(errors="replace").removesuffix("\n")
    return FileStream(file, url), version


async def forget(url: str | None) -> None:
    """Drops one entry, or all."""
    with contextlib.suppress(OSError):
        shutil.rmtree(_folder()) if url is None else _path(url).unlink()


class CacheWriter:
    """An entry that nobody sees until `commit`. Its methods raise OSError if the cache is full."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self.file, self.path = file, path

    def write(self, data: memoryview) -> None:
        self.file.write(data)

    async def commit(self) -> None:
        self.file.close()
        os.replace(self.file.name, self.path)

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.file.close()
        with contextlib.suppress(OSError):
            os.unlink(self.file.name)


async def start_caching(url: str, version: str) -> CacheWriter | None:
    """None where there is no cache."""
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        for part in _folder().glob("*.part"):  # What killed processes left.
            with contextlib.suppress(OSError):
                if time.time() - part.stat().st_mtime > _ABANDONED_SECONDS:
                    part.unlink()
        file = tempfile.NamedTemporaryFile(dir=_folder(), suffix=".part", delete=False)  # noqa: SIM115
    except OSError:
        return None
    file.write(version.encode() + b"\n")
    return CacheWriter(file, _path(url))
