"""The contenders that run inside Pyodide."""

import asyncio
import functools
import os
import time
from collections.abc import Awaitable, Sequence
from typing import Any

import jax
import js
import numpy as np
from method import JaxTrial
from pyodide.code import run_js
from pyodide.ffi import run_sync, to_js
from records import Record
from workloads import Workload

PATIENCE_SECONDS = 120


def wait(promise: Awaitable[Any]) -> Any:
    return run_sync(asyncio.wait_for(promise, PATIENCE_SECONDS))


@functools.cache
def load(name: str) -> Any:
    """A module of peers/. A query may follow its name."""
    name, mark, query = name.partition("?")
    return wait(run_js("url => import(url)")(f"{os.environ['WEBJAX_SCRIPT_URL']}peers/{name}.js{mark}{query}"))


def js_object(**fields: Any) -> Any:
    return to_js(fields, dict_converter=js.Object.fromEntries)


def js_input(x: np.ndarray) -> Any:
    values = js.Float32Array.new(x.size)
    values.assign(x.ravel())
    return js_object(values=values, shape=list(x.shape))


def _from_js(values: Any) -> np.ndarray:
    array = np.empty(values.length, np.float32)
    values.assign_to(array)
    return array


class WebjaxTrial(JaxTrial):
    def __init__(self, workload: Workload, inputs: Sequence[np.ndarray], *, profile: bool) -> None:
        super().__init__(workload, inputs)
        self.workload, self.profile, self.device = workload, profile, jax.devices()[0]
        self.kernels = 0

    def round(self, calls: int) -> float:
        before = self.device.statistics()["dispatches"]
        milliseconds = super().round(calls)
        self.kernels = (self.device.statistics()["dispatches"] - before) // calls
        if not self.kernels:
            raise RuntimeError(f"{calls} calls took fewer than {calls} dispatches, so some were not run.")
        return milliseconds

    def details(self) -> Record:
        found: Record = {"kernels": self.kernels}
        if self.workload.kind == "compile":
            found["equations"] = len(jax.make_jaxpr(self.workload.function)(*self.args).eqns)
        elif self.profile:
            try:
                with jax.profile() as report:
                    self.round(1)
                found["profile"] = str(report)
            except Exception as error:
                found["profile"] = f"No profile. {type(error).__name__}: {error}"
        return found


class PeerTrial:
    """Runs, and is timed, wholly in JavaScript."""

    def __init__(self, trial: Any) -> None:
        self.trial = trial

    @classmethod
    def prepare(cls, module: str, workload: Workload, inputs: Sequence[np.ndarray]) -> "PeerTrial | None":
        peer = load(module)
        if not peer.has(workload.kind):
            return None
        return cls(wait(peer.prepare(workload.kind, to_js([js_input(x) for x in inputs]))))

    def round(self, calls: int) -> float:
        return wait(load("trial").round(self.trial, calls))

    def outputs(self) -> list[np.ndarray]:
        return [_from_js(values) for values in wait(self.trial.outputs())]

    def details(self) -> Record:
        return {}

    def close(self) -> None:
        self.trial.close()


class HandwrittenTrial(PeerTrial):
    """One dispatch as a Python programmer would write it against WebGPU. It even reuses its output buffer."""

    def __init__(self, workload: Workload, inputs: Sequence[np.ndarray]) -> None:
        peer = PeerTrial.prepare("wgsl", workload, inputs)
        assert peer is not None
        super().__init__(peer.trial)

    def round(self, calls: int) -> float:
        device, pipeline, groups = self.trial.device, self.trial.pipeline, self.trial.groups
        queue, layout = device.queue, pipeline.getBindGroupLayout(0)
        entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(self.trial.buffers)]
        from_entries = js.Object.fromEntries
        start = time.perf_counter()
        for _ in range(calls):
            group = device.createBindGroup(to_js({"layout": layout, "entries": entries}, dict_converter=from_entries))
            encoder = device.createCommandEncoder()
            compute = encoder.beginComputePass()
            compute.setPipeline(pipeline)
            compute.setBindGroup(0, group)
            compute.dispatchWorkgroups(groups)
            compute.end()
            queue.submit(to_js([encoder.finish()]))
        run_sync(queue.onSubmittedWorkDone())
        return 1e3 * (time.perf_counter() - start)
