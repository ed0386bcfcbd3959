"""Counts and times the programs that run. Its cost for each call and its size are both bounded."""

import asyncio
import json
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from webjax.core.jaxpr import Jaxpr
from webjax.runtime.devices import Buffer, Executable

MAX_PROGRAMS = 48
"""Of jitted functions, and as many again of eager operations."""
MAX_TEXT = 200_000
_SAMPLED_CALLS = frozenset({1, 2, *(8**power for power in range(1, 8))})
_MAX_TIMESTAMPS = 1024
_MAX_KERNELS = 12
_STRIDE, _QUICK_SECONDS = 31, 0.002
_REPORT_SECONDS = 0.5


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n... and {len(text) - MAX_TEXT:,} more characters"


def _is_jitted(name: str) -> bool:
    """Whether it is a function of the user's. `webjax.display` jits one too."""
    return name.startswith("jit(") and name != "jit(display_image)"


class Program:
    """One jaxpr, as one device ran it."""

    def __init__(self, number: int, name: str, jaxpr: Jaxpr, device: Any, run: Executable) -> None:
        self.number, self.name, self.jaxpr, self.device = number, name, jaxpr, device
        self.loaded: Any = getattr(run, "__self__", None)
        self.plan: Any = getattr(self.loaded, "plan", None)
        self.on_gpu, self.jitted, self.announced = device.name == "webgpu", _is_jitted(name), False
        self.calls = self.timed_calls = self.next_timed = 0
        self.seconds = self.timed_at = 0.0
        self.samples: list[tuple[float, dict[int, float]]] = []
        """On a GPU, the seconds of some calls, each with those of its kernels if they are known."""

    def note(self, start: float, end: float) -> None:
        """Takes this call's time for that of each since the last one that was timed."""
        count = self.calls - self.timed_calls
        self.seconds += (end - start) * count
        # Reading the clock costs a good part of a small call, so calls in quick succession mostly go without.
        self.next_timed = self.calls + (_STRIDE if end - self.timed_at < count * _QUICK_SECONDS else 1)
        self.timed_calls, self.timed_at = self.calls, end

    def wgsl(self) -> str:
        """What the GPU ran. For another device, what a GPU with the guaranteed limits would run."""
        from webjax.runtime.plans import portable_text

        return _clipped(self.plan.to_text() if self.plan else portable_text(self.jaxpr))

    def introduction(self) -> dict[str, Any]:
        self.announced = True
        return {
            "number": self.number,
            "name": self.name,
            "jitted": self.jitted,
            "device": self.device.name,
            "inputs": [str(aval) for aval in self.jaxpr.in_avals[:8]] + ["..."] * (len(self.jaxpr.invars) > 8),
            "jaxpr": _clipped(str(self.jaxpr)),
            "wgsl": self.wgsl() if self.plan else None,
        }

    def timing(self) -> dict[str, Any]:
        """A GPU's time is that of the median sample, for every call."""
        seconds, kernels = None if self.on_gpu else self.seconds * self.calls / max(self.timed_calls, 1), []
        if self.samples:
            each, parts = sorted(self.samples, key=lambda sample: sample[0])[(len(self.samples) - 1) // 2]
            seconds = each * self.calls
            for label in sorted(parts, key=lambda label: -parts[label])[:_MAX_KERNELS]:
                shader, _, source = self.plan.launches[label]
                kernels.append({"name": shader.name, "source": source, "seconds": parts[label] * self.calls})
        return {"number": self.number, "calls": self.calls, "seconds": seconds, "kernels": kernels}


class Recorder:
    """An observer for `runtime.dispatch`. It calls `report` twice a second, and after a new jitted function."""

    def __init__(self, report: Callable[[], None]) -> None:
        self.programs: dict[Executable, Program] = {}
        self.unlisted = 0
        """The calls of programs for which there was no room."""
        self._report, self._due = report, 0.0
        self._room = {True: MAX_PROGRAMS, False: MAX_PROGRAMS}
        self._reading: set[asyncio.Future[None]] = set()

    def run(self, jaxpr: Jaxpr, device: Any, run: Executable, buffers: list[Buffer]) -> Sequence[Buffer]:
        program = self.programs.get(run) or self._admit(jaxpr, device, run)
        if program is None:
            self.unlisted += 1
            return run(buffers)
        calls = program.calls = program.calls + 1
        if calls < program.next_timed and calls not in _SAMPLED_CALLS:
            return run(buffers)
        start = perf_counter()
        made = self._sample(program, run, buffers) if program.on_gpu and calls in _SAMPLED_CALLS else run(buffers)
        end = perf_counter()
        program.note(start, end)
        if end >= self._due:
            self._report()
            self._due = perf_counter() + _REPORT_SECONDS
        return made

    def _admit(self, jaxpr: Jaxpr, device: Any, run: Executable) -> Program | None:
        name = jaxpr.derived.get("name") or (jaxpr.eqns[0].primitive.name if len(jaxpr.eqns) == 1 else "program")
        jitted = _is_jitted(name)
        if not self._room[jitted]:
            return None
        self._room[jitted] -= 1
        if jitted:
            self._due = 0.0
        program = self.programs[run] = Program(len(self.programs), name, jaxpr, device, run)
        return program

    def _sample(self, program: Program, run: Executable, buffers: list[Buffer]) -> Sequence[Buffer]:
        from webjax.runtime.ffi import can_run_sync

        device, plan = program.device, program.plan
        if device.profiled is not None:  # The user's own profile is being taken.
            return run(buffers)
        stamped = plan and not plan.waits and plan.dispatches <= _MAX_TIMESTAMPS
        if stamped and device.executor.device.features.has("timestamp-query"):
            device.executor.startProfile()
            try:
                return run(buffers)
            finally:
                # The timestamps arrive whenever Python next waits, so the GPU's queue never drains for them.
                reading = asyncio.ensure_future(self._read(program, device.executor.stopProfile()))
                self._reading.add(reading)
                reading.add_done_callback(self._reading.discard)
        if not (program.jitted and can_run_sync()):
            return run(buffers)
        device.wait()
        start = perf_counter()
        made = run(buffers)
        device.wait()
        program.samples.append((perf_counter() - start, {}))
        return made

    async def _read(self, program: Program, timestamps: Any) -> None:
        from webjax.runtime.ffi import JsException

        try:
            timings = json.loads(await timestamps)
        except JsException:
            return  # The arrays of a failed batch raise the error when they are used.
        parts: dict[int, float] = {}
        for handle, label, nanoseconds in timings:
            if handle == program.loaded.handle.number:
                parts[label] = parts.get(label, 0.0) + nanoseconds / 1e9
        program.samples.append((sum(parts.values()), parts))

    async def settle(self) -> None:
        """Waits for the timestamps that are on their way."""
        await asyncio.gather(*self._reading)

    def summary(self) -> dict[str, Any]:
        """Every program's time so far, and the text of those that no summary has held yet."""
        programs = self.programs.values()
        return {
            "introduced": [program.introduction() for program in programs if not program.announced],
            "timings": [program.timing() for program in programs],
            "unlisted": self.unlisted,
        }
