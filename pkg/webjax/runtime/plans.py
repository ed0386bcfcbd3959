"""A compiled program as the plain data that the executor replays, and as text for people."""

import json
from collections.abc import Sequence
from typing import Any

from webjax.compiler.graph import Target
from webjax.compiler.memory import share_buffers
from webjax.compiler.planning import plan
from webjax.compiler.steps import Branch, Control, Copy, HostCall, Launch, Loop, Move, Slot, Step, While, walk
from webjax.compiler.wgsl import generate
from webjax.core.jaxpr import Jaxpr

_DISPATCH_MICROSECONDS, _BYTES_A_MICROSECOND, _OPERATIONS_A_MICROSECOND = 3, 2e6, 2e7
"""A fast GPU's pace. It only decides how many dispatches share a submit."""


def check_size(nbytes: int, target: Target) -> None:
    if nbytes > target.max_buffer_bytes:
        raise MemoryError(
            f"An array of {nbytes:,} bytes is past this GPU's limit of {target.max_buffer_bytes:,} for one buffer."
        )


class Plan:
    """The executor's table of buffers holds the program's inputs, then its constants, then its scratch buffers."""

    def __init__(self, jaxpr: Jaxpr, target: Target, donated: Sequence[int] = ()) -> None:
        program = generate(plan(jaxpr, target, donated), target)
        steps = list(walk(program.steps))
        slots = dict.fromkeys([*[slot for step in steps for slot in step.slots], *program.outputs])
        check_size(max([slot.nbytes for slot in slots], default=0), target)
        self.constants = [slot for slot in slots if slot.data is not None]
        numbers, sizes = share_buffers(program.steps, program.outputs)
        self.inputs = len(program.inputs) + len(self.constants)
        self.scratch = [min(size, target.max_buffer_bytes) for size in sizes]
        self._table = {slot: i for i, slot in enumerate([*program.inputs, *self.constants])}
        self._table.update({slot: self.inputs + number for slot, number in numbers.items()})
        self.outputs = self._entries(program.outputs)
        self.waits = any(isinstance(step, (While, Branch, HostCall)) for step in steps)
        self.launches: list[Launch] = []
        self.calls: list[HostCall] = []
        self._shaders: dict[str, int] = {}
        self._steps = self._encode(program.steps)

    def _entries(self, slots: Sequence[Slot]) -> list[int]:
        return [self._table[slot] for slot in slots]

    def _encode(self, steps: Sequence[Step]) -> list[dict[str, Any]]:
        return [{"slots": self._entries(step.slots), **self._fields(step)} for step in steps]

    def _fields(self, step: Step) -> dict[str, Any]:
        if isinstance(step, Launch):
            shader = step.kernel
            self.launches.append(step)
            return {
                "op": "launch",
                "shader": self._shaders.setdefault(shader.code, len(self._shaders)),
                "grid": shader.grid,
                "microseconds": _DISPATCH_MICROSECONDS
                + max(shader.traffic / _BYTES_A_MICROSECOND, shader.work / _OPERATIONS_A_MICROSECOND),
                "label": len(self.launches) - 1,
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

    @property
    def new_outputs(self) -> list[int]:
        """The outputs that need a new handle: each scratch buffer, once."""
        return list(dict.fromkeys(entry for entry in self.outputs if entry >= self.inputs))

    def to_json(self) -> str:
        fields = {"inputs": self.inputs, "scratch": self.scratch, "outputs": self.new_outputs, "waits": self.waits}
        return json.dumps({**fields, "shaders": list(self._shaders), "steps": self._steps})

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
