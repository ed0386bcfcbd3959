"""One coroutine serves both the blocking and the awaitable form of a function.

Such a coroutine suspends only through `wait`. Under `block`, `wait` waits in place, so work that never has to wait,
like reading a local file, needs no JSPI.
"""

import sys
import time
from collections.abc import Awaitable, Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
IN_BROWSER = sys.platform == "emscripten"
_blocking: ContextVar[str | None] = ContextVar("blocking", default=None)


def block(work: Coroutine[Any, Any, T], name: str) -> T:
    """Runs `work` to its end. `name` is the public function, whose awaitable form ends in `_async`."""
    token = _blocking.set(name)
    try:
        work.send(None)
    except StopIteration as done:
        return done.value
    finally:
        work.close()
        _blocking.reset(token)
    raise RuntimeError(f"{name} suspended outside `wait`.")


def is_blocking() -> bool:
    return _blocking.get() is not None


async def wait(promise: Awaitable[T]) -> T:
    if (name := _blocking.get()) is None:
        return await promise
    from webjax.runtime.ffi import block_on

    return block_on(lambda: promise, name, f"await {name}_async(...)")


async def sleep(seconds: float) -> None:
    if IN_BROWSER:
        import asyncio

        await wait(asyncio.ensure_future(asyncio.sleep(seconds)))
    else:
        time.sleep(seconds)
