"""Python's side of runtime/js/present.js."""

import asyncio
import functools
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np

from webjax.display import channel
from webjax.runtime import devices
from webjax.runtime.array import DeviceArray


def on_gpu(array: Any) -> bool:
    """Whether only the GPU has the values."""
    return type(array) is DeviceArray and array.device.name == "webgpu" and array._held is None


@functools.lru_cache(1)
def presenter(device: Any) -> Any:
    from webjax.runtime import ffi

    return ffi.evaluate_module("present.js", "Presenter").new(device.executor)


def why_no_canvas(device: Any) -> str:
    """Why pictures cannot go straight from this GPU to the screen, or nothing if they can."""
    # Where a GPU is emulated, merely trying a canvas can lose every device of the page, and nothing tells beforehand.
    if device.target.software and os.environ.get("WEBJAX_GPU_CANVAS") != "1":
        return "this browser only emulates a GPU"
    return "" if presenter(device).works() else "this browser's GPU canvas stays blank"


async def keep_pace() -> None:
    """Waits until the GPU is at most one call of this behind, and raises any error that it met."""
    if "webgpu" in devices.started:
        from pyodide.ffi import JsException

        device: Any = devices.started["webgpu"]
        try:
            await presenter(device).keepPace()
        except JsException as error:
            device.fail(error)


def start_reading(arrays: Sequence[Any]) -> Awaitable[list[np.ndarray]]:
    """Queues one read of all that is on the GPU, behind the work so far. Nothing waits until the result is awaited."""
    from pyodide.ffi import JsException, to_js

    from webjax.core import host

    remote = {i: x for i, x in enumerate(arrays) if on_gpu(x)}
    if remote:
        pairs = [n for x in remote.values() for n in (x.resident().number, x.nbytes)]
        device = next(iter(remote.values())).device
        promise = presenter(device).gather(to_js(pairs))

    async def finish() -> list[np.ndarray]:
        found, offset = list(arrays), 0
        try:
            data = np.frombuffer((await promise).to_bytes() if remote else b"", np.uint8)
        except JsException as error:
            device.fail(error)
        for i, x in remote.items():
            found[i] = host.from_bytes(data[offset : offset + x.nbytes], x.dtype, x.shape)
            offset += -(-x.nbytes // 4) * 4
        return [np.asarray(x) for x in found]

    return finish()


class Reader:
    """Hands arrays' values to callbacks, in order, without ever leaving the GPU idle."""

    def __init__(self) -> None:
        self.last: Any = None

    def read(self, arrays: Sequence[Any], then: Callable[[list[np.ndarray]], None]) -> None:
        previous = self.last if self.last and not self.last.done() else None
        if previous is None and not any(map(on_gpu, arrays)):
            return then([np.asarray(x) for x in arrays])
        from webjax.runtime import ffi

        values = start_reading(arrays)

        async def deliver() -> None:
            if previous:
                await asyncio.wait([previous])
            then(await values)

        self.last = asyncio.ensure_future(deliver())
        channel.track(self.last)
        # A read can only end while Python waits. Waiting for the one before leaves the GPU a batch of work.
        if previous and ffi.can_run_sync():
            ffi.block_on(lambda: previous, "Displaying", "await")
