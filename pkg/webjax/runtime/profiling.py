"""`profile`: where the GPU's time goes."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from webjax.core.errors import DeviceUnavailableError
from webjax.runtime.devices import default_device


@dataclass
class KernelProfile:
    """One kernel of one program, summed over its runs."""

    name: str
    file: str | None
    line: int | None
    bytes: int
    """The size of the buffers that one run reads and writes."""
    code: str = field(repr=False)
    runs: int = 0
    seconds: float = 0.0


@dataclass
class Profile:
    kernels: list[KernelProfile] = field(default_factory=list)
    """Slowest first. It is filled in when the `with` block ends."""

    @property
    def seconds(self) -> float:
        return sum(kernel.seconds for kernel in self.kernels)

    def __str__(self) -> str:
        rows = [f"{'ms':>9} {'runs':>6} {'MB a run':>9}  {'kernel':<32} source"]
        for k in self.kernels:
            source = f"{os.path.basename(k.file)}:{k.line}" if k.file else ""
            rows.append(f"{1e3 * k.seconds:9.3f} {k.runs:6} {k.bytes / 1e6:9.2f}  {k.name:<32} {source}".rstrip())
        return "\n".join([*rows, f"{1e3 * self.seconds:9.3f} in all"])


@contextmanager
def profile() -> Iterator[Profile]:
    """Times each kernel that runs inside the block: `with webjax.profile() as report: ...`, then `print(report)`."""
    device: Any = default_device()
    if device.name != "webgpu" or not device.executor.device.features.has("timestamp-query"):
        raise DeviceUnavailableError(
            f"profile needs the webgpu device and its timestamp-query feature, which {device} lacks."
        )
    if device.profiled is not None:
        raise RuntimeError("profile: another profile is being taken. They cannot be nested.")
    report, plans = Profile(), dict[int, Any]()
    device.profiled = plans
    device.executor.startProfile()
    try:
        yield report
    finally:
        device.profiled = None
        timings = json.loads(device.block_on(device.executor.stopProfile, "profile"))
    kernels: dict[tuple[int, int], KernelProfile] = {}
    for program, label, nanoseconds in timings:
        shader, _, source = plans[program].launches[label]
        file, line = source or (None, None)
        kernel = kernels.setdefault(
            (program, label), KernelProfile(shader.name, file, line, shader.traffic, shader.code)
        )
        kernel.runs += 1
        kernel.seconds += nanoseconds / 1e9
    report.kernels = sorted(kernels.values(), key=lambda kernel: -kernel.seconds)


__all__ = ["profile"]
