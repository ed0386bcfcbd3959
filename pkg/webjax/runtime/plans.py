"""A compiled program as the plain data that the executor replays, and as text for people."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from webjax.compiler.graph import Target
from webjax.compiler.memory import BufferTable
from webjax.compiler.planning import plan
from webjax.compiler.steps import Branch, Control, Copy, HostCall, Launch, Loop, Move, Step, While, walk
from webjax.compiler.wgsl import generate
from webjax.compiler.wgsl.writer import Shader
from webjax.core.jaxpr import Jaxpr

_DISPATCH_MICROSECONDS, _BYTES_A_MICROSECOND, _OPERATIONS_A_MICROSECOND = 3, 2e6, 2e7
"""A fast GPU's pace. It only decides how many dispatches share a submit."""
_LONG_MICROSECONDS = 50_000
"""A longer program is recorded in turns, so that it does not pile up in the queue and can be interrupted."""


def _over_launches(steps: list[dict[str, Any]], measure: Callable[[dict[str, Any]], float]) -> float:
    """The sum of `measure` over the launches of one run, without those under a `while` or a branch."""
    loops = [step["length"] * _over_launches(step["blocks"][0], measure) for step in steps if step["op"] == "loop"]
    return sum(loops) + sum(measure(step) for step in steps if step["op"] == "launch")


class Plan(BufferTable):
    def __init__(
        self,
        jaxpr: Jaxpr,
        target: Target,
        donated: Sequence[int] = (),
        choose: Callable[[Launch], Shader] | None = None,
    ) -> None:
        """`choose` picks between a launch's shader and its rivals."""
        self._choose = choose
        program = generate(plan(jaxpr, target, donated), target)
        super().__init__(program, target)
        self.waits = any(isinstance(step, (While, Branch, HostCall)) for step in walk(program.steps))
        self._donated = list(donated)
        self.launches: list[Launch] = []
        self.calls: list[HostCall] = []
        self._shaders: dict[str, int] = {}
        self._steps = self._encode(program.steps)
        self.dispatches = int(_over_launches(self._steps, lambda _: 1))
        """Those of one run, if it does not wait."""

    def _encode(self, steps: Sequence[Step]) -> list[dict[str, Any]]:
        return [{"slots": self.entries(step.slots), **self._fields(step)} for step in steps]

    def _fields(self, step: Step) -> dict[str, Any]:
        if isinstance(step, Launch):
            shader = self._choose(step) if self._choose else step.kernel
            self.launches.append(step._replace(kernel=shader))
            return {
                "op": "launch",
                "shader": self._shaders.setdefault(shader.code, len(self._shaders)),
                "grid": shader.grid,
                "microseconds": _DISPATCH_MICROSECONDS
                + max(shader.traffic / _BYTES_A_MICROSECOND, shader.work / _OPERATIONS_A_MICROSECOND),
                "label": len(self.launches) - 1,
                **({"offsets": shader.offsets} if shader.offsets else {}),
            }
        if isinstance(step, Copy):
            return {"op": "copy", "offsets": step.offsets, "bytes": step.nbytes}
        if isinstance(step, Move):
            return {"op": "move"}
        if isinstance(step, HostCall):
            self.calls.append(step)
            return {
                "op": "host",
                "call": len(self.calls) - 1,
                "reads": [slot.nbytes for slot in step.slots[: len(step.call[1])]],
            }
        assert isinstance(step, Control)
        fields = {"op": type(step).__name__.lower(), "blocks": list(map(self._encode, step.blocks))}
        return {**fields, "length": step.length} if isinstance(step, Loop) else fields

    def to_json(self) -> str:
        buffers = {"inputs": self.inputs, "donated": self._donated, "scratch": self.scratch}
        waits = self.waits or _over_launches(self._steps, lambda step: step["microseconds"]) > _LONG_MICROSECONDS
        code = {"shaders": list(self._shaders), "steps": self._steps, "waits": waits}
        return json.dumps({**buffers, "outputs": self.new_outputs, **code})

    def to_text(self) -> str:
        def lines(steps: list[dict[str, Any]], indent: str) -> list[str]:
            listed = []
            for step in steps:
                name = (
                    f"kernel {step['shader']}"
                    if step["op"] == "launch"
                    else f"{step['op']} {step.get('length', '')}".strip()
                )
                listed.append(f"//{indent}{name}({', '.join(f'b{slot}' for slot in step['slots'])})")
                for block in step.get("blocks", ()):
                    listed += [f"//{indent}{{", *lines(block, indent + "  "), f"//{indent}}}"]
            return listed

        names = {launch.kernel.code: launch.kernel.name for launch in self.launches}
        summary = [*lines(self._steps, " "), f"// return {', '.join(f'b{slot}' for slot in self.outputs)}\n"]
        return "\n".join(
            [*summary, *[f"// kernel {number}: {names[code]}\n{code}" for code, number in self._shaders.items()]]
        )


def portable_text(jaxpr: Jaxpr) -> str:
    """The WGSL for an adapter with only the guaranteed limits. It needs no browser."""
    return Plan(jaxpr, Target()).to_text()
