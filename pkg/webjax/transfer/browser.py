"""Requests and the cache in Pyodide, on fetch and the Cache API. native.py has the same names."""

import contextlib
import json
import os
from typing import Any
from urllib.parse import quote, unquote

import js
from pyodide.ffi import JsException, create_once_callable, to_js

from webjax.transfer import streams
from webjax.transfer.streams import Response, Stream
from webjax.transfer.waiting import wait

UNREACHABLE = "Check the address and the connection, and that the server allows other origins (CORS)."
_CACHE = "webjax-downloads-v1"
PART_BYTES = 32 << 20


def _object(**fields: Any) -> Any:
    return to_js(fields, dict_converter=js.Object.fromEntries)


def _ignore_failure(promise: Any) -> None:
    promise.add_done_callback(lambda done: done.cancelled() or done.exception())


async def _unless_stalled(promise: Any, controller: Any) -> Any:
    timer = js.setTimeout(controller.abort.bind(controller), streams.STALL_SECONDS * 1000)
    try:
        return await wait(promise)
    except JsException as error:
        stalled = controller.signal.aborted
        raise ConnectionError(f"no data for {streams.STALL_SECONDS} s" if stalled else error.message) from None
    except BaseException:
        _ignore_failure(promise)
        controller.abort()
        raise
    finally:
        js.clearTimeout(timer)


class _Response(Response):
    def __init__(self, answer: Any, controller: Any) -> None:
        self.answer, self.controller, self.status, self.url = answer, controller, answer.status, answer.url
        self.reader = answer.body.getReader() if answer.body else None
        self.chunk: Any = None
        self.start = self.end = 0
        # Another origin's Content-Encoding is hidden, so its length may be that of compressed bytes. A range's is not.
        self.size = self.stated_size() if answer.type != "cors" or self.status == 206 else None

    def header(self, name: str) -> str:
        return self.answer.headers.get(name) or ""

    async def read_some(self, into: memoryview) -> int:
        while self.start == self.end:
            if self.reader is None or (step := await _unless_stalled(self.reader.read(), self.controller)).done:
                return 0
            self.chunk = step.value
            self.start, self.end = 0, self.chunk.length
        count = min(len(into), self.end - self.start)
        self.chunk.subarray(self.start, self.start + count).assign_to(into[:count])
        self.start += count
        return count

    def close(self) -> None:
        if self.reader is not None:
            _ignore_failure(self.reader.cancel())


async def request(url: str, headers: dict[str, str]) -> Response:
    """`headers` must be among those that CORS allows without asking."""
    controller = js.AbortController.new()
    options = _object(headers=headers, signal=controller.signal, cache="no-store")
    return _Response(await _unless_stalled(js.fetch(url, options), controller), controller)


async def _cache() -> Any:
    """None in Node, on insecure pages and in opaque origins, where even looking for it raises."""
    try:
        return await wait(js.caches.open(_CACHE))
    except (AttributeError, JsException):
        return None


def _key(url: str, part: int | str) -> str:
    """An entry is its parts, and a head that is written last. A private window refuses any one large response."""
    return f"https://webjax.invalid/{part}/{quote(url, safe='')}"


class _Entry(Stream):
    def __init__(self, parts: list[Response], size: int) -> None:
        self.parts, self.size = parts, size

    async def read_some(self, into: memoryview) -> int:
        while self.parts:
            if count := await self.parts[0].read_some(into):
                return count
            del self.parts[0]
        return 0

    def close(self) -> None:
        for part in self.parts:
            part.close()


async def cached(url: str) -> tuple[Stream, str] | None:
    with contextlib.suppress(JsException, ValueError, KeyError):
        if (cache := await _cache()) is not None and (answer := await wait(cache.match(_key(url, "head")))) is not None:
            head = json.loads(await wait(answer.text()))
            parts = [await wait(cache.match(_key(url, number))) for number in range(head["parts"])]
            # Another tab may be replacing the entry.
            if all(part is not None and part.headers.get("X-Writer") == head["writer"] for part in parts):
                bodies: list[Response] = [_Response(part, js.AbortController.new()) for part in parts]
                return _Entry(bodies, head["size"]), head["version"]
    return None


async def _delete_parts(cache: Any, url: str, first: int) -> None:
    for request in await wait(cache.keys()):
        part, _, rest = request.url.removeprefix("https://webjax.invalid/").partition("/")
        if unquote(rest) == url and (int(part) if part.isdecimal() else 0) >= first:
            await wait(cache.delete(request))


async def forget(url: str | None) -> None:
    """Drops one entry, or all."""
    with contextlib.suppress(JsException):
        if (cache := await _cache()) is not None:
            await (wait(js.caches.delete(_CACHE)) if url is None else _delete_parts(cache, url, 0))


class CacheWriter:
    """An entry that nobody sees until `commit`. Its methods raise OSError if the cache is full.

    The browser takes each part as it arrives, and keeps none that has not been closed, even if the tab dies.
    """

    def __init__(self, cache: Any, url: str, version: str) -> None:
        self.cache, self.url, self.version, self.writer = cache, url, version, os.urandom(8).hex()
        self.bodies: list[Any] = []
        self.puts: list[Any] = []
        self.size = 0

    def write(self, data: memoryview) -> None:
        try:
            if self.size >= len(self.puts) * PART_BYTES:
                body = js.ReadableStream.new(_object(start=create_once_callable(self.bodies.append)))
                response = js.Response.new(body, _object(headers={"X-Writer": self.writer}))
                self.puts.append(self.cache.put(_key(self.url, len(self.puts)), response))
                _ignore_failure(self.puts[-1])
            if self.puts[-1].done():
                raise OSError(self.puts[-1].exception())
            piece = js.Uint8Array.new(len(data))
            piece.assign(data)
            self.bodies[-1].enqueue(piece)
        except JsException as error:
            raise OSError(error.message) from None
        self.size += len(data)

    async def commit(self) -> None:
        head = {"version": self.version, "size": self.size, "parts": len(self.puts), "writer": self.writer}
        try:
            for body, put in zip(self.bodies, self.puts):
                body.close()
                await wait(put)
            await wait(self.cache.put(_key(self.url, "head"), js.Response.new(json.dumps(head))))
            await _delete_parts(self.cache, self.url, max(len(self.puts), 1))
        except JsException as error:
            await forget(self.url)
            raise OSError(f"{error.name}: {error.message}") from None

    def discard(self) -> None:
        for body in self.bodies:
            body.error()


async def start_caching(url: str, version: str) -> CacheWriter | None:
    """None where there is no cache."""
    cache = await _cache()
    return CacheWriter(cache, url, version) if cache is not None and not url.startswith("blob:") else None
