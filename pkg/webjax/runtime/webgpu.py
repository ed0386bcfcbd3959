"""The webgpu device: Python's side of the executor in js/."""

import json
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from webjax.compiler.graph import Target
from webjax.compiler.lowering import check_supported
from webjax.compiler.memory import size_class
from webjax.core import host
from webjax.core.avals import ShapedArray
from webjax.core.errors import DeviceUnavailableError, JaxRuntimeError
from webjax.core.jaxpr import Jaxpr
from webjax.runtime import ffi
from webjax.runtime.callbacks import call_host
from webjax.runtime.devices import Device, Executable
from webjax.runtime.plans import Plan, check_size

_MAX_BUFFERS = 16
_MAX_DROPPED = 16384
"""JavaScript limits the number of arguments of a call."""


class Handle:
    """A buffer or a program in the executor. Dropping it costs no call: its number goes along with the next one."""

    __slots__ = ("dropped", "number")

    def __init__(self, number: int, dropped: list[int]) -> None:
        self.number, self.dropped = number, dropped

    def __del__(self) -> None:
        self.dropped.append(self.number)


def _raise(error: Exception) -> NoReturn:
    message = str(getattr(error, "message", error))
    raise (MemoryError if message.startswith("Out of GPU memory") else JaxRuntimeError)(message) from None


def _values(data: Any, aval: ShapedArray) -> np.ndarray:
    stored = np.empty(aval.size * aval.dtype.itemsize, np.uint8)
    if not stored.size:
        return np.zeros(aval.shape, host.holder(aval.dtype))
    data.assign_to(stored)
    return host.from_bytes(stored, aval.dtype, aval.shape)


class WebGPUDevice(Device):
    name, platform = "webgpu", "gpu"

    @classmethod
    async def start(cls, *, portable: bool | None = None) -> "WebGPUDevice":
        """With `portable`, which WEBJAX_PORTABLE=1 also asks for, it keeps to what every adapter can do."""
        module = await ffi.import_module("executor.js")
        try:
            executor = await module.start(os.environ.get("WEBJAX_PORTABLE") == "1" if portable is None else portable)
        except ffi.JsException as error:
            executor = str(error)
        if isinstance(executor, str):
            raise DeviceUnavailableError(f"The webgpu device is not available. {executor}")
        return cls(executor)

    def __init__(self, executor: Any) -> None:
        self.executor, self.run, self.upload = executor, executor.run, executor.upload
        limits, info = executor.device.limits, executor.adapter.info
        self.device_kind = " ".join(filter(None, (info.vendor, info.architecture, info.device))) or "unnamed adapter"
        self.target = Target(
            max_buffers=min(limits.maxStorageBuffersPerShaderStage, _MAX_BUFFERS),
            max_threads=min(limits.maxComputeInvocationsPerWorkgroup, 256),
            shared_bytes=limits.maxComputeWorkgroupStorageSize,
            max_buffer_bytes=int(min(limits.maxBufferSize, limits.maxStorageBufferBindingSize, 1 << 31)) // 256 * 256,
            software="swiftshader" in self.device_kind.lower() or bool(getattr(info, "isFallbackAdapter", False)),
        )
        self.dropped: list[int] = []
        self.next_number = 0
        self.profiled: dict[int, Plan] | None = None
        """While a profile is taken, the plan of each program that has run."""

    def new_handle(self) -> Handle:
        self.next_number += 1
        return Handle(self.next_number - 1, self.dropped)

    def take_dropped(self) -> list[int]:
        taken = self.dropped[:_MAX_DROPPED]
        del self.dropped[: len(taken)]
        return taken

    def block_on(self, start: Callable[[], Awaitable[Any]], what: str, instead: str = "await x.to_numpy()") -> Any:
        try:
            return ffi.block_on(start, what, instead)
        except ffi.JsException as error:
            _raise(error)

    def put_bytes(self, data: np.ndarray) -> Handle:
        check_size(data.size, self.target)
        handle, size = self.new_handle(), min(size_class(data.size), self.target.max_buffer_bytes)
        self.upload(
            handle.number, size, int.from_bytes(data, "little") if data.size <= 4 else data, *self.take_dropped()
        )
        return handle

    def put(self, values: np.ndarray, aval: ShapedArray) -> Handle:
        check_supported(aval, self.target)
        return self.put_bytes(np.zeros(0, np.uint8) if aval.kind == "0" else host.to_bytes(values, aval.dtype))

    def _read(self, buffer: Handle, aval: ShapedArray) -> Any:
        return self.executor.read(buffer.number, aval.size * aval.dtype.itemsize, *self.take_dropped())

    def get(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        return _values(self.block_on(lambda: self._read(buffer, aval), "Reading an array from the GPU"), aval)

    async def get_async(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        try:
            return _values(await self._read(buffer, aval), aval)
        except ffi.JsException as error:
            _raise(error)

    def wait(self) -> None:
        self.block_on(lambda: self.executor.finish(*self.take_dropped()), "block_until_ready")

    def compile(self, jaxpr: Jaxpr, donated: tuple[int, ...]) -> Executable:
        return _Program(self, Plan(jaxpr, self.target, donated)).run

    def describe(self, jaxpr: Jaxpr) -> str:
        return Plan(jaxpr, self.target).to_text()

    def statistics(self) -> dict[str, int]:
        """The executor's counters: bytes used, idle and at the peak, dispatches and submits."""
        return dict(json.loads(self.executor.statistics(*self.take_dropped())))

    def memory_stats(self) -> dict[str, int]:
        found = self.statistics()
        return {
            "bytes_in_use": found["usedBytes"],
            "peak_bytes_in_use": found["peakBytes"],
            "pool_bytes": found["idleBytes"],
        }


class _Program:
    def __init__(self, device: WebGPUDevice, plan: Plan) -> None:
        self.device, self.plan, self.handle = device, plan, device.new_handle()
        compiling = device.executor.load(self.handle.number, plan.to_json(), ffi.can_run_sync())
        if compiling is not None:
            device.block_on(lambda: compiling, "Compiling")
        self.constants = [device.put_bytes(slot.data) for slot in plan.constants if slot.data is not None]
        new = plan.new_outputs
        self.count = len(new)
        places = {entry: plan.inputs + position for position, entry in enumerate(new)}
        self.outputs = None if new == plan.outputs else [places.get(entry, entry) for entry in plan.outputs]
        """Where each output is among the inputs and the new buffers, unless it is simply the new buffers."""

    def run(self, buffers: list[Handle]) -> Sequence[Handle]:
        device = self.device
        if self.constants:
            buffers = buffers + self.constants
        if device.profiled is not None:
            device.profiled[self.handle.number] = self.plan
        first, dropped = device.next_number, device.dropped
        device.next_number += self.count
        try:
            waiting = device.run(
                self.handle.number, first, *[buffer.number for buffer in buffers], *device.take_dropped()
            )
        except ffi.JsException as error:
            _raise(error)
        if waiting is not None:
            self._drive(waiting)
        made = [Handle(number, dropped) for number in range(first, first + self.count)]
        if self.outputs is None:
            return made
        both = buffers + made
        return [both[place] for place in self.outputs]

    def _drive(self, waiting: Any) -> None:
        """Waits for a program that reads from the GPU as it runs, and answers its host calls."""
        device, results = self.device, list[Handle]()
        what = "A program with a callback, or a large while_loop or cond,"
        try:
            while True:
                state = device.block_on(
                    lambda: waiting.next(json.dumps([r.number for r in results])), what, "the numpy device"
                )  # noqa: B023
                if state.done:
                    return
                callback, in_avals, out_avals = self.plan.calls[state.value.call].call
                args = list(map(_values, state.value.args, in_avals))
                results = list(map(device.put, call_host(callback, args, in_avals, out_avals), out_avals))
        except BaseException:
            getattr(waiting, "return")()
            raise
