"""Requests and the cache in Pyodide, on fetch and the Cache API. native.py has the same names."""

import contextlib
from typing import Any
from urllib.parse import quote, unquote

import js
from pyodide.ffi import JsException, create_once_callable, to_js

from webjax.transfer import streams
from webjax.transfer.streams import Response, Stream
from webjax.transfer.waiting import wait

UNREACHABLE = "Check the address and the connection, and that the server allows other origins (CORS)."
_CACHE = "webjax-downloads-v1"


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


async def cached(url: str) -> tuple[Stream, str] | None:
    with contextlib.suppress(JsException):
        if (cache := await _cache()) is not None and (answer := await wait(cache.match(url))) is not None:
            entry = _Response(answer, js.AbortController.new())
            entry.name = url
            return entry, unquote(entry.header("X-Version"))
    return None


async def forget(url: str | None) -> None:
    """Drops one entry, or all."""
    with contextlib.suppress(JsException):
        if (cache := await _cache()) is not None:
            await wait(js.caches.delete(_CACHE) if url is None else cache.delete(url))


class CacheWriter:
    """An entry that nobody sees until `commit`. Its methods raise OSError if the cache is full."""

    def __init__(self, cache: Any, url: str, version: str) -> None:
        start = create_once_callable(lambda controller: setattr(self, "body", controller))
        self.body: Any = None
        stream = js.ReadableStream.new(_object(start=start))
        # The browser stores the body as it arrives, and keeps nothing of one that ends in an error.
        self.stored = cache.put(url, js.Response.new(stream, _object(headers={"X-Version": quote(version)})))
        _ignore_failure(self.stored)

    def write(self, data: memoryview) -> None:
        if self.stored.done():
            raise OSError(self.stored.exception())
        piece = js.Uint8Array.new(len(data))
        piece.assign(data)
        try:
            self.body.enqueue(piece)
        except JsException as error:
            raise OSError(error.message) from None

    async def commit(self) -> None:
        try:
            self.body.close()
            await wait(self.stored)
        except JsException as error:
            raise OSError(f"{error.name}: {error.message}") from None

    def discard(self) -> None:
        self.body.error()


async def start_caching(url: str, version: str) -> CacheWriter | None:
    """None where there is no cache."""
    cache = await _cache()
    return CacheWriter(cache, url, version) if cache is not None and url.startswith("http") else None
