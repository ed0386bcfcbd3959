"""Picks the fastest of a kernel's rival shaders, by a short measurement on the adapter in use."""

import json
import time
from typing import TYPE_CHECKING

from webjax.compiler.steps import Launch
from webjax.compiler.wgsl.writer import Shader
from webjax.core.caches import Cache
from webjax.runtime import ffi

if TYPE_CHECKING:
    from webjax.runtime.webgpu import WebGPUDevice

_LEAST_ROUNDS, _SECONDS = 2, 0.1
_MARGIN = 0.96
"""A rival must beat the first choice by more than the noise."""


class Tuner:
    def __init__(self, device: "WebGPUDevice") -> None:
        self.device = device
        self.winners = Cache(256)

    def choose(self, launch: Launch) -> Shader:
        shader: Shader = launch.kernel
        if not shader.rivals or not ffi.can_run_sync():
            return shader
        if shader.code not in self.winners:
            contenders = (shader, *shader.rivals)
            times = self.measure(contenders, [slot.nbytes for slot in launch.slots])
            times[0] *= _MARGIN
            self.winners.store(shader.code, contenders[times.index(min(times))])
        return self.winners[shader.code]

    def measure(self, shaders: tuple[Shader, ...], sizes: list[int]) -> list[float]:
        """Each one's best time on scratch buffers. They take turns, since the GPU's clocks rise as it gets busy."""
        device, handles = self.device, [self.device.new_handle() for _ in shaders]
        scratch = list(map(device.buffer_size, sizes))
        compiling = []
        for handle, shader in zip(handles, shaders, strict=True):
            step = {
                "op": "launch",
                "slots": list(range(len(sizes))),
                "shader": 0,
                "grid": shader.grid,
                "microseconds": 0,
            }
            plan = {"inputs": 0, "donated": [], "scratch": scratch, "outputs": [], "steps": [step]}
            compiling.append(device.executor.load(handle.number, json.dumps({**plan, "shaders": [shader.code]}), True))
        device.finish_compiling(*compiling)
        device.wait()
        rounds: list[list[float]] = []
        while len(rounds) < _LEAST_ROUNDS or sum(map(sum, rounds)) < _SECONDS:
            rounds.append([])
            for handle in handles:
                start = time.perf_counter()
                if (waiting := device.run(handle.number, 0)) is not None:
                    device.drive(waiting, ())
                device.wait()
                rounds[-1].append(time.perf_counter() - start)
        return list(map(min, zip(*rounds, strict=True)))
