"""The wasm device: Python's side of js/wasm.js. Programs run to their end within the call, so nothing has to wait."""

import json
import os
from collections.abc import Sequence

import numpy as np

from webjax.compiler.planning import plan
from webjax.compiler.wasm import TARGET, Module
from webjax.compiler.wasm.function import SCRATCH_BYTES, Engine
from webjax.core import host
from webjax.core.avals import ShapedArray
from webjax.core.errors import DeviceUnavailableError
from webjax.core.jaxpr import Jaxpr
from webjax.runtime import ffi
from webjax.runtime.callbacks import call_host
from webjax.runtime.devices import Executable
from webjax.runtime.handles import ExecutorDevice, Handle, LoadedProgram, values_of


def _wanted_threads() -> int:
    text = os.environ.get("WEBJAX_THREADS")
    if text and not (text.isdecimal() and int(text)):
        raise DeviceUnavailableError(f"WEBJAX_THREADS must be a positive whole number, not {text!r}.")
    return int(text or 0)


def _nbytes(aval: ShapedArray) -> int:
    return 0 if aval.kind == "0" else int(aval.size * aval.dtype.itemsize)


class WasmDevice(ExecutorDevice):
    name, platform, target = "wasm", "cpu", TARGET

    def __init__(self, *, threads: int | None = None, portable: bool | None = None) -> None:
        """`threads` counts only on a cross-origin isolated page. With `portable` it does without relaxed SIMD."""
        portable = os.environ.get("WEBJAX_PORTABLE") == "1" if portable is None else portable
        try:
            start = ffi.evaluate_module("wasm.js", "start")
            executor = start(threads or _wanted_threads(), portable, SCRATCH_BYTES, ffi.create_proxy(self._answer))
        except ffi.JsException as error:
            executor = str(error)
        if isinstance(executor, str):
            raise DeviceUnavailableError(f"The wasm device is not available. {executor}")
        super().__init__(executor)
        self.engine = Engine(executor.fma, executor.threads)
        self.device_kind = f"WebAssembly SIMD, {executor.threads} thread{'s' * (executor.threads > 1)}"
        self.calling: list[_CallingProgram] = []
        """The programs with callbacks that are running, innermost last."""

    def _answer(self, call: int, table: int) -> bool:
        return self.calling[-1].answer(call, table)

    def get(self, buffer: Handle, aval: ShapedArray) -> np.ndarray:
        return values_of(self.executor.read(buffer.number, _nbytes(aval)), aval)

    def compile(self, jaxpr: Jaxpr, donated: tuple[int, ...]) -> Executable:
        module, handle = Module(plan(jaxpr, TARGET, donated), self.engine), self.new_handle()
        layout = {"inputs": module.inputs, "scratch": module.scratch, "outputs": module.new_outputs}
        try:
            self.executor.load(handle.number, module.binary, json.dumps({**layout, "spreads": module.spreads}))
        except ffi.JsException as error:
            self.fail(error)
        return (_CallingProgram if module.calls else LoadedProgram)(self, module, handle).run

    def describe(self, jaxpr: Jaxpr) -> str:
        return Module(plan(jaxpr, TARGET), self.engine).to_text()


class _CallingProgram(LoadedProgram):
    device: WasmDevice

    def __init__(self, device: WasmDevice, module: Module, handle: Handle) -> None:
        super().__init__(device, module, handle)
        self.calls = module.calls
        self.failure: list[BaseException] = []

    def run(self, buffers: list[Handle]) -> Sequence[Handle]:
        self.device.calling.append(self)
        try:
            return super().run(buffers)
        except Exception:
            if not self.failure:
                raise
        finally:
            self.device.calling.pop()
        raise self.failure.pop()

    def answer(self, call: int, table: int) -> bool:
        """Runs a callback. Its exception waits here while the module's frames unwind."""
        (callback, in_avals, out_avals), entries = self.calls[call]
        view = self.device.executor.viewEntry
        try:
            args = [values_of(view(table, e, _nbytes(aval)), aval) for e, aval in zip(entries, in_avals, strict=False)]
            results = call_host(callback, args, in_avals, out_avals)
            for entry, values, aval in zip(entries[len(args) :], results, out_avals, strict=True):
                if _nbytes(aval):
                    view(table, entry, _nbytes(aval)).assign(host.to_bytes(values, aval.dtype))
        except BaseException as error:
            self.failure.append(error)
            return False
        return True
