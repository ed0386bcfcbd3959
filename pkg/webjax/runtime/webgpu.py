"""The webgpu device: Python's side of the executor in js/."""

import functools
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np

from webjax.compiler.graph import Target
from webjax.core.avals import ShapedArray
from webjax.core.errors import DeviceUnavailableError
from webjax.core.jaxpr import Jaxpr
from webjax.runtime import ffi
from webjax.runtime.callbacks import call_host
from webjax.runtime.devices import Executable
from webjax.runtime.handles import ExecutorDevice, Handle, LoadedProgram, raise_from_js, values_of
from webjax.runtime.plans import Plan
from webjax.runtime.tuning import Tuner

_MAX_BUFFERS = 16


class WebGPUDevice(ExecutorDevice):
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
        super().__init__(executor)
        limits, info = executor.device.limits, executor.adapter.info
        self.device_kind = " ".join(filter(None, (info.vendor, info.architecture, info.device))) or "unnamed adapter"
        self.target = Target(
            max_buffers=min(limits.maxStorageBuffersPerShaderStage, _MAX_BUFFERS),
            max_threads=min(limits.maxComputeInvocationsPerWorkgroup, 256),
            shared_bytes=limits.maxComputeWorkgroupStorageSize,
            max_buffer_bytes=int(min(limits.maxBufferSize, limits.maxStorageBufferBindingSize, 1 << 31)) // 256 * 256,
            software="swiftshader" in self.device_kind.lower() or bool(getattr(info, "isFallbackAdapter", False)),
        )
        self.tuner = Tuner(self)
        self.profiled: dict[int, Plan] | None = None
        """While a profile is taken, the plan of each program that has run."""

    def block_on(self, start: Callable[[], Awaitable[Any]], what: str, instead: str = "await x.to_numpy()") -> Any:
        try:
            return ffi.block_on(start, what, instead)
        except ffi.JsException as error:
            raise_from_js(error)

    def _read(self, buffer: Handle, aval: ShapedArray) -> Any:
        return self.executor.read(buffer.number, aval.size * aval.dtype.itemsize, *self.take_dropped())

    def get(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        return values_of(self.block_on(lambda: self._read(buffer, aval), "Reading an array from the GPU"), aval)

    async def get_async(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        try:
            return values_of(await self._read(buffer, aval), aval)
        except ffi.JsException as error:
            raise_from_js(error)

    def wait(self) -> None:
        self.block_on(lambda: self.executor.finish(*self.take_dropped()), "block_until_ready")

    def finish_compiling(self, *loads: Any) -> None:
        """Waits for what the executor's `load` returned: a promise, or None if its shaders were known."""
        for load in loads:
            if load is not None:
                self.block_on(lambda load=load: load, "Compiling")  # type: ignore[misc]

    def compile(self, jaxpr: Jaxpr, donated: tuple[int, ...]) -> Executable:
        return _Program(self, Plan(jaxpr, self.target, donated, self.tuner.choose)).run

    def describe(self, jaxpr: Jaxpr) -> str:
        return Plan(jaxpr, self.target, choose=self.tuner.choose).to_text()


class _Program(LoadedProgram):
    device: WebGPUDevice

    def __init__(self, device: WebGPUDevice, plan: Plan) -> None:
        self.plan, handle = plan, device.new_handle()
        device.finish_compiling(device.executor.load(handle.number, plan.to_json(), ffi.can_run_sync()))
        super().__init__(device, plan, handle)

    def run(self, buffers: list[Handle]) -> Sequence[Handle]:
        if self.device.profiled is not None:
            self.device.profiled[self.handle.number] = self.plan
        return LoadedProgram.run(self, buffers)

    def drive(self, waiting: Any) -> None:
        """Waits for a program that reads from the GPU as it runs, and answers its host calls."""
        device, results = self.device, list[Handle]()
        what = "A program with a callback, or a large while_loop or cond,"
        try:
            while True:
                answer = json.dumps([result.number for result in results])
                state = device.block_on(functools.partial(waiting.next, answer), what, "the wasm device")
                if state.done:
                    return
                callback, in_avals, out_avals = self.plan.calls[state.value.call].call
                args = list(map(values_of, state.value.args, in_avals))
                results = list(map(device.put, call_host(callback, args, in_avals, out_avals), out_avals))
        except BaseException:
            getattr(waiting, "return")()
            raise
