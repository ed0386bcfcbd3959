"""Python's side of runtime/js/present.js."""

import asyncio
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.core import host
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


async def _result(device: Any, promise: Any) -> Any:
    from pyodide.ffi import JsException

    try:
        return await promise
    except JsException as error:
        device.fail(error)


async def keep_pace() -> None:
    """Waits until the GPU is at most one call of this behind, and raises any error that it met."""
    if device := devices.started.get("webgpu"):
        await _result(device, presenter(device).keepPace())


class Reader:
    """Hands arrays' values to callbacks, in order, without ever leaving the GPU idle."""

    def __init__(self) -> None:
        self.last: Any = None

    def read(self, arrays: Sequence[Any], then: Callable[[list[np.ndarray]], None]) -> None:
        """Queues one read of all that is on the GPU, behind the work so far."""
        device = next((x.device for x in arrays if on_gpu(x)), None)
        if device is None:
            deliver = lambda _: then([np.asarray(x) for x in arrays])
            return self._after(None, None, deliver) if self.last and not self.last.done() else deliver(None)
        from pyodide.ffi import to_js

        remote = {i: x for i, x in enumerate(arrays) if on_gpu(x) and x.device is device}

        def unpack(gathered: Any) -> None:
            found, data, offset = list(arrays), np.frombuffer(gathered.to_bytes(), np.uint8), 0
            for i, x in remote.items():
                found[i] = host.from_bytes(data[offset : offset + x.nbytes], x.dtype, x.shape)
                offset += -(-x.nbytes // 4) * 4
            then([np.asarray(x) for x in found])

        pairs = [n for x in remote.values() for n in (x.resident().number, x.nbytes)]
        self._after(device, presenter(device).gather(to_js(pairs)), unpack)

    def watch(self, device: Any) -> None:
        """Reads nothing, but has an error in the work so far raised, which would otherwise just be a wrong picture."""
        self._after(device, device.executor.finish(), lambda _: None)

    def _after(self, device: Any, promise: Any, then: Callable[[Any], None]) -> None:
        from pyodide.ffi import can_run_sync, run_sync

        previous = self.last if self.last and not self.last.done() else None

        async def deliver() -> None:
            if previous:
                await asyncio.wait([previous])
            then(device and await _result(device, promise))

        self.last = asyncio.ensure_future(deliver())
        channel.track(self.last)
        # A read can only end while Python waits. Waiting for the one before leaves the GPU a batch of work.
        if previous and can_run_sync():
            run_sync(previous)
