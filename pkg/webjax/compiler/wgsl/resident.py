"""Runs a small loop or branch inside one shader.

One workgroup runs the kernels one after another, with barriers between them. That costs no dispatch for each kernel,
and above all no trip to the host to learn whether a `while` goes on.
"""

from collections import Counter
from collections.abc import Sequence

from webjax.compiler.graph import Target
from webjax.compiler.kernel import Kernel
from webjax.compiler.steps import Branch, Control, Copy, HostCall, Launch, Loop, Move, Slot, Step, While, walk
from webjax.compiler.wgsl.schedules import MapSchedule, RowSchedule, ceil_div, power_of_two
from webjax.compiler.wgsl.scope import Buffer
from webjax.compiler.wgsl.writer import Binding, Writer

_SCHEDULES = {"map": MapSchedule, "row": RowSchedule}
_DISPATCH_WORK = 1 << 14
"""What one workgroup gets done in the time of a dispatch."""
_READBACK_WORK = 1 << 19
"""The same, in the time of a trip to the host."""
_MAX_OPS = 6000
_REDUCTION_BYTES = 3 * 1024 + 16


def _words(slot: Slot) -> int:
    return max(ceil_div(slot.nbytes, 4), 1)


def _work(step: Step) -> int:
    return (
        int(step.kernel.work)
        if isinstance(step, Launch)
        else _words(step.slots[0])
        if isinstance(step, (Copy, Move))
        else 0
    )


def fits_in_one_shader(control: Control) -> bool:
    steps = list(walk([control]))
    kernels = [step.kernel for step in steps if isinstance(step, Launch)]
    if any(isinstance(step, HostCall) for step in steps) or not all(
        isinstance(k, Kernel) and k.schedule in _SCHEDULES for k in kernels
    ):
        return False
    saved = len(kernels) * _DISPATCH_WORK + sum(_READBACK_WORK for step in steps if isinstance(step, (While, Branch)))
    return sum(map(_work, steps)) <= saved and sum(len(kernel.ops) for kernel in kernels) <= _MAX_OPS


def _written(step: Step) -> Sequence[Slot]:
    if isinstance(step, Launch):
        return [slot for slot, operand in zip(step.slots, step.kernel.operands, strict=True) if operand.written]
    return step.slots[1:] if isinstance(step, (Copy, Move)) else ()


def resident_steps(control: Control, uses: Counter[Slot], target: Target) -> list[Step]:
    """`uses` counts how often the whole program mentions each slot."""
    return _Resident(control, uses, target).steps


class _Resident:
    """The smallest slots live in workgroup memory while the shader runs.

    The largest of those that the rest of the program sees are bound directly. Since bindings are few, the others are
    copied into one `packed` buffer before, and out of it after.
    """

    def __init__(self, control: Control, uses: Counter[Slot], target: Target) -> None:
        inner = list(walk([control]))
        own = Counter(slot for step in inner for slot in step.slots)
        written = {slot for step in inner for slot in _written(step)}
        largest = max(map(_work, inner))
        self.threads = (
            1 if largest <= (4096 if target.software else 8) else min(power_of_two(largest), target.max_threads)
        )
        self.target, self.writer = target, Writer(target)

        by_size = sorted(own, key=_words)
        arena, arena_words = Binding("arena", "u32", True), 0
        self.places: dict[Slot, tuple[Binding, int]] = {}
        for slot in by_size:
            if 4 * (arena_words + _words(slot)) <= target.shared_bytes - _REDUCTION_BYTES:
                self.places[slot] = arena, arena_words
                arena_words += _words(slot)

        outside = [slot for slot in reversed(by_size) if not slot.is_scratch or uses[slot] > own[slot]]
        stored = outside + [slot for slot in by_size if slot not in self.places and slot not in outside]
        direct = stored if len(stored) <= target.max_buffers else stored[: target.max_buffers - 1]
        homes = {slot: (Binding(f"data{i}", "u32", slot in written), 0) for i, slot in enumerate(direct)}
        self.writer.bindings = [binding for binding, _ in homes.values()]
        packed, binding = Slot(0), Binding("packed", "u32", True)
        for slot in stored[len(direct) :]:
            homes[slot] = binding, packed.nbytes // 4
            packed.nbytes += 4 * _words(slot)
        self.writer.bindings += [binding] if packed.nbytes else []

        mirrored = [slot for slot in outside if slot in self.places]
        self.places = {**homes, **self.places}
        self.writes_storage = any(self.places[slot][0] is not arena for slot in written)
        for slot in mirrored:
            self.copy(homes[slot], self.places[slot], _words(slot))
        self.barrier()
        self.block([control])
        for slot in mirrored:
            if slot in written:
                self.copy(self.places[slot], homes[slot], _words(slot))

        launches = [step for step in inner if isinstance(step, Launch)]
        shader = self.writer.finish("loop", self.threads, 1, arena=(arena, max(arena_words, 1)))
        # One workgroup is slow, so the estimate that paces submits is high.
        shader = shader._replace(traffic=sum(slot.nbytes for slot in outside), work=1 << 32)
        spilled = [(slot, 4 * homes[slot][1]) for slot in outside if slot not in direct]
        self.steps: list[Step] = [
            *[Copy((slot, packed), slot.nbytes, (0, offset)) for slot, offset in spilled],
            Launch(shader, direct + [packed] * (packed.nbytes > 0), launches[0].source if launches else None),
            *[Copy((packed, slot), slot.nbytes, (offset, 0)) for slot, offset in spilled if slot in written],
        ]

    def barrier(self) -> None:
        if self.threads > 1:
            self.writer.line("storageBarrier(); workgroupBarrier();" if self.writes_storage else "workgroupBarrier();")

    def copy(self, source: tuple[Binding, int], destination: tuple[Binding, int], words: int) -> None:
        if words == self.threads == 1:
            self.writer.line(destination[0].write(f"{destination[1]}u", source[0].read(f"{source[1]}u")))
            return
        with self.writer.loop("word", words, "thread", self.threads) as word:
            self.writer.line(
                destination[0].write(f"{destination[1]}u + {word}", source[0].read(f"{source[1]}u + {word}"))
            )

    def uniform(self, slot: Slot) -> str:
        """The first word of a slot, in a form that may decide whether a barrier is reached."""
        binding, offset = self.places[slot]
        if self.threads == 1:
            return binding.read(f"{offset}u")
        self.writer.shared["choice"] = "u32"
        self.writer.line(f"if (thread == 0u) {{ choice = {binding.read(f'{offset}u')}; }}")
        return "workgroupUniformLoad(&choice)"

    def block(self, steps: Sequence[Step]) -> None:
        writer = self.writer
        unsettled: dict[Slot, bool] = {}
        """The slots that were used since the last barrier, and whether they were written."""
        for step in steps:
            changes = _written(step)
            if (unsettled and isinstance(step, Control)) or any(
                unsettled[s] or s in changes for s in step.slots if s in unsettled
            ):
                self.barrier()
                unsettled.clear()
            unsettled.update({slot: slot in changes for slot in step.slots})
            if isinstance(step, Launch):
                self.launch(step)
            elif isinstance(step, (Copy, Move)):
                self.copy(self.places[step.slots[0]], self.places[step.slots[1]], _words(step.slots[0]))
            elif isinstance(step, Loop):
                with writer.loop("round", step.length):
                    self.block(step.blocks[0])
            elif isinstance(step, While):
                with writer.block("loop"):
                    self.block(step.blocks[0])
                    writer.line(f"if (({self.uniform(step.slots[0])} & 0xffu) == 0u) {{ break; }}")
                    self.block(step.blocks[1])
            elif isinstance(step, Branch):
                with writer.block(f"switch ({self.uniform(step.slots[0])})"):
                    for number, branch in enumerate(step.blocks):
                        with writer.block(f"case {number}u" if number else "default"):
                            self.block(branch)
        if unsettled:
            self.barrier()

    def launch(self, step: Launch) -> None:
        kernel = step.kernel
        schedule = _SCHEDULES[kernel.schedule](kernel, self.target, self.threads)
        buffers = [
            Buffer(self.places[slot][0], operand.dtype, operand.size, self.places[slot][1])
            for slot, operand in zip(step.slots, kernel.operands, strict=True)
        ]
        with self.writer.block(
            "" if schedule.groups == 1 else f"for (var group = 0u; group < {schedule.groups}u; group++)"
        ):
            schedule.emit(self.writer, buffers)
