"""A URL as a stream that outlives broken connections, and is cached once its reader has accepted it."""

import contextlib
import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, unquote, urlsplit

from webjax.transfer.streams import CHUNK_BYTES, Response, Stream
from webjax.transfer.waiting import IN_BROWSER, sleep

if TYPE_CHECKING or not IN_BROWSER:
    from webjax.transfer import native as platform
else:
    from webjax.transfer import browser as platform

T = TypeVar("T")
PAUSES = (0.25, 0.5, 1.0, 2.0)
"""Seconds before each new attempt. A connection that brought new bytes starts them over."""
_PASSING = (408, 429, 500, 502, 503, 504)
_LONGEST_PAUSE = 30


class _Restart(Exception):
    """What has been read cannot be continued."""


def shown(url: str) -> str:
    """`url` for messages: without a password, or a query that may hold a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.netloc else url[:60]


async def connect(url: str, headers: dict[str, str], patient: bool = True) -> Response:
    """A successful response. If `patient`, failures that may pass are retried before they raise ConnectionError."""
    for pause in (*(PAUSES if patient else ()), None):
        asked = ""
        try:
            response = await platform.request(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers)
        except ConnectionError as error:
            reason = f"{str(error).rstrip('.')}. {platform.UNREACHABLE}"
        else:
            status, asked = response.status, response.header("Retry-After")
            if status in (200, 206):
                return response
            response.close()
            if status == 416:  # The file is empty, or has shrunk. Either way its whole content tells more.
                return await connect(url, {}, patient) if headers else _refuse(url, status)
            if status not in _PASSING:
                _refuse(url, status)
            reason = f"the server answers HTTP {status}. Try again later."
        if pause is not None:
            await sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
    raise ConnectionError(f"Could not download {shown(url)}: {reason}")


def _refuse(url: str, status: int) -> Any:
    if status in (404, 410):
        raise FileNotFoundError(f"There is no {shown(url)} (HTTP {status}).")
    if status in (401, 403):
        raise PermissionError(f"{shown(url)} is private, gated or not there (HTTP {status}).")
    raise OSError(f"Could not download {shown(url)}: the server answers HTTP {status}.")


def _version(response: Response) -> str:
    """Pages see Last-Modified always, and ETag if the server exposes it."""
    return response.header("ETag").removeprefix("W/") or response.header("Last-Modified")


class _Download(Stream):
    def __init__(self, url: str, response: Response, resumable: bool) -> None:
        self.url, self.name, self.response = url, shown(url), response
        self.size, self.version, self.stated = response.size, _version(response), response.stated_size()
        self.final_url = response.url
        self.position = self.failures = 0
        self.ended, self.resumable = False, resumable and bool(self.version)
        self.copy: platform.CacheWriter | None = None
        self.bar: Any = None

    async def read_some(self, into: memoryview) -> int:
        while True:
            try:
                if self.failures:
                    await self._resume()
                count = await self.response.read_some(into)
                if not count and self.position < (self.size or 0):
                    raise ConnectionError("the connection closed early")
                break
            except ConnectionError as error:
                self.response.close()
                if not self.resumable:  # Nothing would tell whether the rest is of the same file.
                    raise _Restart(error) from None
                if self.failures == len(PAUSES):
                    raise ConnectionError(f"{self.name} broke off after {self.position:,} bytes: {error}") from None
                await sleep(PAUSES[self.failures])
                self.failures += 1
        self.failures, self.ended = 0, not count
        self.position += count
        self._show(count)
        if self.copy is not None and count:
            try:
                self.copy.write(into[:count])
            except OSError as error:
                self._stop_caching(error)
        return count

    async def _resume(self) -> None:
        # If-Range would need a preflight, so the version is compared here.
        self.response = response = await connect(self.url, {"Range": f"bytes={self.position}-"}, patient=False)
        start, rest = self.position if response.status == 206 else 0, response.stated_size()
        if _version(response) != self.version or (rest is not None and self.stated not in (None, start + rest)):
            raise _Restart("the file changed meanwhile")
        if not (response.header("Content-Range") or f"bytes {start}-").startswith(f"bytes {start}-"):
            raise _Restart("the server sent another range than the one asked for")
        skipped = memoryview(bytearray(min(self.position - start, CHUNK_BYTES)))
        while start < self.position:
            if not (count := await response.fill(skipped[: self.position - start])):
                raise ConnectionError("the connection closed early")
            start += count

    def _show(self, count: int) -> None:
        if self.bar is not None:
            self.bar.update(count)
        elif max(self.stated or 0, self.position) > CHUNK_BYTES and self.position > 1024:
            from webjax.display import progress

            self.bar = progress(total=self.stated, label=unquote(self.name.rpartition("/")[2]), unit="B")
            self.bar.update(self.position)

    def _stop_caching(self, error: OSError) -> None:
        if self.copy is not None:
            self.copy.discard()
        self.copy = None
        warnings.warn(f"{self.name} could not be cached, and will be downloaded again: {error}", stacklevel=1)

    async def keep(self) -> None:
        if self.copy is not None and self.ended:
            try:
                await self.copy.commit()
                self.copy = None
            except OSError as error:
                self._stop_caching(error)

    def close(self) -> None:
        self.response.close()
        if self.copy is not None:
            self.copy.discard()
        if self.bar is not None:
            self.bar.close()


async def is_cached(url: str) -> bool:
    if entry := await platform.cached(url):
        entry[0].close()
    return entry is not None


async def _open(url: str, immutable: bool, keep: bool, accept: str) -> Stream:
    entry, version = await platform.cached(url) or (None, "")
    with contextlib.ExitStack() as unused:
        if entry is not None:
            entry.name = shown(url)
            if immutable:
                return entry
            unused.callback(entry.close)
        try:
            # Asking for a range keeps servers from compressing, which makes the length certain.
            headers = {"Accept": accept} if accept else {"Range": "bytes=0-"}
            download = _Download(url, await connect(url, headers, patient=entry is None), resumable=not accept)
        except ConnectionError:
            if entry is None:
                raise
            unused.pop_all()
            return entry
        current = f"{download.version} {download.stated}"
        if entry is not None and download.version and version == current:
            download.close()
            unused.pop_all()
            return entry
        if keep:
            download.copy = await platform.start_caching(url, current)
        return download


async def fetch(
    url: str, read: Callable[[Stream], Awaitable[T]], *, immutable: bool = False, keep: bool = True, accept: str = ""
) -> T:
    """What `read` makes of the file. `read` is called again if the file has to be started over.

    With `keep`, the file is cached if `read` reaches its end and returns. A cached copy serves while the server states
    the same version or cannot be reached, and without asking if the URL is `immutable`. `read` refuses content by
    raising ValueError. `accept` lists media types.
    """
    reason: object = None
    for pause in (0, *PAUSES):
        if pause and isinstance(reason, _Restart):
            await sleep(pause)
        with contextlib.closing(await _open(url, immutable, keep, accept)) as stream:
            try:
                result = await read(stream)
            except _Restart as error:
                reason = error
                continue
            except (ValueError, ConnectionError) as error:
                if isinstance(stream, _Download) or getattr(error, "file_is_sound", False):
                    raise
                reason = error
                await platform.forget(url)  # The copy was damaged in storage.
                continue
            if isinstance(stream, _Download):
                await stream.keep()
            return result
    raise ConnectionError(f"Could not download {shown(url)}: {reason}.")
