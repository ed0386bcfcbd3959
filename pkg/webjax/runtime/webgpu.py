"""The webgpu device: Python's side of the executor in js/."""

import functools
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np

from webjax.compiler.graph import Target
from webjax.compiler.steps import HostCall
from webjax.core.avals import ShapedArray
from webjax.core.errors import DeviceUnavailableError
from webjax.core.jaxpr import Jaxpr
from webjax.runtime import ffi
from webjax.runtime.callbacks import call_host
from webjax.runtime.devices import Executable
from webjax.runtime.handles import ExecutorDevice, Handle, LoadedProgram, values_of
from webjax.runtime.plans import Plan
from webjax.runtime.tuning import Tuner

_MAX_BUFFERS = 16
_LARGE_BYTES = 4 << 20


class WebGPUDevice(ExecutorDevice):
    name, platform = "webgpu", "gpu"
    canvas_may_work = True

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
        wants_canvas = not ffi.can_run_sync() and cls.canvas_may_work
        if wants_canvas and not await executor.tryCanvas():
            # A canvas that does not work can take the device with it.
            WebGPUDevice.canvas_may_work = False
            executor.device.destroy()
            return await cls.start(portable=portable)
        return cls(executor, reads_by_canvas=wants_canvas)

    def __init__(self, executor: Any, reads_by_canvas: bool) -> None:
        super().__init__(executor)
        limits, info = executor.device.limits, executor.adapter.info
        self.reads_by_canvas = reads_by_canvas
        self.device_kind = " ".join(filter(None, (info.vendor, info.architecture, info.device))) or "unnamed adapter"
        self.target = Target(
            max_buffers=min(limits.maxStorageBuffersPerShaderStage, _MAX_BUFFERS),
            max_threads=min(limits.maxComputeInvocationsPerWorkgroup, 256),
            shared_bytes=limits.maxComputeWorkgroupStorageSize,
            max_buffer_bytes=int(min(limits.maxBufferSize, 2 * executor.bindingBytes, 1 << 31)) // 256 * 256,
            max_binding_bytes=int(executor.bindingBytes),
            software="swiftshader" in self.device_kind.lower() or bool(getattr(info, "isFallbackAdapter", False)),
            can_read_back=ffi.can_run_sync() or reads_by_canvas,
        )
        self.tuner = Tuner(self)
        self.profiled: dict[int, Plan] | None = None
        """While a profile is taken, the plan of each program that has run."""

    @property
    def is_lost(self) -> bool:
        return bool(self.executor.isLost)

    def block_on(self, start: Callable[[], Awaitable[Any]], what: str, instead: str = "await x.to_numpy()") -> Any:
        try:
            return ffi.block_on(start, what, instead)
        except ffi.JsException as error:
            self.fail(error)

    def _read(self, method: Any, buffer: Handle, aval: ShapedArray) -> Any:
        return method(buffer.number, aval.size * aval.dtype.itemsize, *self.take_dropped())

    def get(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        if not self.reads_by_canvas or ffi.can_run_sync():
            read = functools.partial(self._read, self.executor.read, buffer, aval)
            return values_of(self.block_on(read, "Reading an array from the GPU"), aval)
        try:
            return values_of(self._read(self.executor.readNow, buffer, aval), aval)
        except ffi.JsException as error:
            self.fail(error)

    def start_get(self, buffer: Handle, aval: ShapedArray) -> Callable[[], np.ndarray] | None:
        if not ffi.can_run_sync():
            return None
        try:
            arriving = self._read(self.executor.read, buffer, aval)
        except ffi.JsException as error:
            self.fail(error)
        # A failure also marks the arrays, so one that nobody waits for needs no warning from asyncio.
        arriving.add_done_callback(lambda done: done.cancelled() or done.exception())
        return lambda: values_of(self.block_on(lambda: arriving, "Reading an array from the GPU"), aval)

    async def get_async(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        try:
            return values_of(await self._read(self.executor.read, buffer, aval), aval)
        except ffi.JsException as error:
            self.fail(error)

    def wait(self, buffer: Handle | None = None) -> None:
        if ffi.can_run_sync():
            self.block_on(lambda: self.executor.finish(*self.take_dropped()), "block_until_ready")
        if buffer is None:
            return
        try:
            # Where there is no way to wait at all, the next read reports what went wrong.
            if self.reads_by_canvas and not ffi.can_run_sync():
                self.executor.readNow(buffer.number, 0)
            else:
                self.executor.bufferOf(buffer.number)
        except ffi.JsException as error:
            self.fail(error)

    def put_bytes(self, data: np.ndarray) -> Handle:
        if _LARGE_BYTES <= data.size <= self.target.max_buffer_bytes:
            reserving = self.executor.reserve(self.buffer_size(data.size), *self.take_dropped())
            if reserving is not None:
                self.drive(reserving, ())
        return super().put_bytes(data)

    def drive(self, run: Any, calls: Sequence[HostCall]) -> None:
        """Takes a `Run` of js/run.js to its end, and answers its host calls."""
        state, results = False, list[Handle]()
        try:
            while state is not True:
                answer = ""
                if state is not False:
                    callback, in_avals, out_avals = calls[state.call].call
                    args = list(map(values_of, state.args, in_avals))
                    results = list(map(self.put, call_host(callback, args, in_avals, out_avals), out_avals))
                    answer = json.dumps([result.number for result in results])
                try:
                    state = ffi.run_sync(run.advance(answer)) if ffi.can_run_sync() else run.advanceNow(answer)
                except ffi.JsException as error:
                    self.fail(error)
        except BaseException:
            run.abandon()
            raise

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
        if self.plan.waits and not self.device.reads_by_canvas:
            ffi.require_blocking("A program with a callback, a while_loop or a large cond", "the wasm device")
        return LoadedProgram.run(self, buffers)

    def drive(self, waiting: Any) -> None:
        self.device.drive(waiting, self.plan.calls)
