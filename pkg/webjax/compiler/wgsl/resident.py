"""Runs a small loop or branch inside one shader.

One workgroup runs the kernels one after another, with barriers between them. That costs no dispatch for each kernel,
and above all no trip to the host to learn whether a `while` goes on.

No dispatch may run for long. A counted loop is cut into slices beforehand. A shader with a `while` pauses once it has
done a slice's work: it notes which loop it was in, and the executor starts it again until it has ended.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from webjax.compiler.graph import Target
from webjax.compiler.kernel import Kernel
from webjax.compiler.steps import Branch, Control, Copy, HostCall, Launch, Loop, Move, Slot, Step, While, walk
from webjax.compiler.wgsl.schedules import MapSchedule, RowSchedule, ceil_div, power_of_two
from webjax.compiler.wgsl.scope import Buffer
from webjax.compiler.wgsl.slices import SLICE_COST, in_slices, serial_cost
from webjax.compiler.wgsl.writer import Binding, Writer

_SCHEDULES = {"map": MapSchedule, "row": RowSchedule}
_DISPATCH_WORK = 1 << 14
"""What one workgroup gets done in the time of a dispatch."""
_READBACK_WORK = 1 << 19
"""The same, in the time of a trip to the host."""
_MAX_OPS = 6000
_REDUCTION_BYTES = 3 * 1024 + 16
_WORK_A_COST = 200_000
"""Converts one thread's operations into those that a whole GPU does meanwhile, which paces submits."""
_PAUSED = "0xffffffffu"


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


def _fits_in_one_shader(control: Control) -> bool:
    steps = list(walk([control]))
    kernels = [step.kernel for step in steps if isinstance(step, Launch)]
    if any(isinstance(step, HostCall) for step in steps) or not all(
        isinstance(k, Kernel) and k.schedule in _SCHEDULES for k in kernels
    ):
        return False
    saved = len(kernels) * _DISPATCH_WORK + sum(_READBACK_WORK for step in steps if isinstance(step, (While, Branch)))
    copies = len(steps) + len({slot for step in steps for slot in step.slots})
    return sum(map(_work, steps)) <= saved and sum(len(kernel.ops) for kernel in kernels) + 8 * copies <= _MAX_OPS


def _written(step: Step) -> Sequence[Slot]:
    if isinstance(step, Launch):
        return [slot for slot, operand in zip(step.slots, step.kernel.operands, strict=True) if operand.written]
    return step.slots[1:] if isinstance(step, (Copy, Move)) else ()


def resident_steps(control: Control, uses: Counter[Slot], target: Target, *, may_pause: bool) -> list[Step] | None:
    """None unless `control` suits one shader. `uses` counts how often the whole program mentions each slot."""
    if not _fits_in_one_shader(control):
        return None
    if may_pause and any(isinstance(step, While) for step in walk([control])):
        return _Pausing(control, uses, target).steps()
    cost = serial_cost(control, target)
    if cost <= SLICE_COST:
        return _Resident(control, uses, target).steps()
    if not isinstance(control, Loop) or (rounds := SLICE_COST * control.length // cost) < 2:
        return None
    return in_slices(control, rounds, lambda part: _Resident(part, uses, target).steps())


class _Resident:
    """The smallest slots live in workgroup memory while the shader runs.

    The largest of those that the rest of the program sees are bound directly. Since bindings are few, the others are
    copied into one `packed` buffer before, and out of it after.
    """

    state: Slot | None = None
    """Set if the shader runs several times, and must then leave everything in storage."""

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
        stored = [self.state] if self.state else []
        stored += outside + [s for s in by_size if (self.state or s not in self.places) and s not in outside]
        direct = stored if len(stored) <= target.max_buffers else stored[: target.max_buffers - 1]
        homes = {
            slot: (Binding(f"data{i}", "u32", slot in written or slot is self.state), 0)
            for i, slot in enumerate(direct)
        }
        self.writer.bindings = [binding for binding, _ in homes.values()]
        packed, binding = Slot(0), Binding("packed", "u32", True)
        for slot in stored[len(direct) :]:
            homes[slot] = binding, packed.nbytes // 4
            packed.nbytes += 4 * _words(slot)
        self.writer.bindings += [binding] if packed.nbytes else []

        mirrored = [slot for slot in stored if slot in self.places]
        self.places = {**homes, **self.places}
        self.writes_storage = any(self.places[slot][0] is not arena for slot in written)
        for slot in mirrored:
            self.copy(homes[slot], self.places[slot], _words(slot))
        self.barrier()
        self.main(control)
        for slot in mirrored:
            if slot in written:
                self.copy(self.places[slot], homes[slot], _words(slot))

        launches = [step for step in inner if isinstance(step, Launch)]
        shader = self.writer.finish("loop", self.threads, 1, arena=(arena, max(arena_words, 1)))
        work = max(1 << 32, min(serial_cost(control, target), SLICE_COST) * _WORK_A_COST)
        shader = shader._replace(traffic=sum(slot.nbytes for slot in outside), work=work)
        spilled = [(slot, 4 * homes[slot][1]) for slot in outside if slot not in direct]
        self.before = [Copy((slot, packed), slot.nbytes, (0, offset)) for slot, offset in spilled]
        self.dispatch = Launch(
            shader, direct + [packed] * (packed.nbytes > 0), launches[0].source if launches else None
        )
        self.after = [Copy((packed, slot), slot.nbytes, (offset, 0)) for slot, offset in spilled if slot in written]

    def steps(self) -> list[Step]:
        return [*self.before, self.dispatch, *self.after]

    def main(self, control: Control) -> None:
        self.block([control])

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

    def uniform(self, slot: Slot, word: int = 0) -> str:
        """A word of a slot, in a form that may decide whether a barrier is reached."""
        binding, offset = self.places[slot]
        offset += word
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
                    self.leave_unless(step.slots[0])
                    self.block(step.blocks[1])
            elif isinstance(step, Branch):
                self.switch(step, self.block)
        if unsettled:
            self.barrier()

    def leave_unless(self, condition: Slot) -> None:
        self.writer.line(f"if (({self.uniform(condition)} & 0xffu) == 0u) {{ break; }}")

    def switch(self, step: Branch, emit: Callable[[Sequence[Step]], None]) -> None:
        with self.writer.block(f"switch ({self.uniform(step.slots[0])})"):
            for number, branch in enumerate(step.blocks):
                with self.writer.block(f"case {number}u" if number else "default"):
                    emit(branch)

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


class _Pausing(_Resident):
    """`state` holds whether the shader has paused, the number of the loop where it did, and each loop's round.

    The variable `seek` is 0 while the shader works. It is a loop's number while the shader skips ahead to that loop,
    and `_PAUSED` while it skips to its end.
    """

    state: Slot

    def __init__(self, control: Control, uses: Counter[Slot], target: Target) -> None:
        self.target = target
        self.state = Slot(4 * (2 + self.loops([control])))
        self.next_number = 1
        super().__init__(control, uses, target)

    def steps(self) -> list[Step]:
        start = Copy((Slot(4, data=np.zeros(4, np.uint8)), self.state), 4, (0, 4))
        return [start, *self.before, While(([self.dispatch], []), (self.state,)), *self.after]

    def is_long(self, step: Step) -> bool:
        return any(isinstance(inner, While) for inner in walk([step])) or serial_cost(step, self.target) > SLICE_COST

    def loops(self, steps: Sequence[Step]) -> int:
        """How many of these steps, and of those within them, are loops that can pause."""
        return sum(isinstance(step, (Loop, While)) and self.is_long(step) for step in walk(steps))

    def note(self, word: int, value: str) -> None:
        self.writer.line(f"if (thread == 0u) {{ {self.places[self.state][0].write(f'{word}u', value)} }}")

    def main(self, control: Control) -> None:
        self.writer.line(f"var seek = {self.uniform(self.state, 1)};")
        self.writer.line("var spent = 0u;")
        self.resumable([control])
        self.note(0, f"u32(seek == {_PAUSED})")

    def resumable(self, steps: Sequence[Step]) -> None:
        for is_long, group in groupby(steps, self.is_long):
            if not is_long:
                with self.writer.block("if (seek == 0u)"):
                    self.counted(list(group))
                continue
            for step in group:
                first, stop = self.next_number, self.next_number + self.loops([step])
                with self.writer.block(f"if (seek == 0u || (seek >= {first}u && seek < {stop}u))"):
                    if isinstance(step, Branch):
                        self.switch(step, self.resumable)
                    else:
                        assert isinstance(step, (Loop, While))
                        self.loop(step)

    def counted(self, steps: Sequence[Step]) -> None:
        self.block(steps)
        self.writer.line(f"spent += {min(sum(serial_cost(step, self.target) for step in steps), SLICE_COST) + 1}u;")

    def loop(self, step: Loop | While) -> None:
        writer, number = self.writer, self.next_number
        self.next_number += 1
        # With no loop inside that could pause, nothing inside has to be skipped.
        is_leaf = self.loops([step]) == 1
        emit = self.counted if is_leaf else self.resumable
        header, turn = "loop", ""
        if isinstance(step, Loop):
            turn = writer.declare("var", "round", f"select(0u, {self.uniform(self.state, 1 + number)}, seek != 0u)")
            header = f"for (; {turn} < {step.length}u; {turn}++)"
        writer.line(f"if (seek == {number}u) {{ seek = 0u; }}")
        with writer.block(header):
            with writer.block(f"if (seek == 0u && spent > {SLICE_COST}u)"):
                writer.line(f"seek = {_PAUSED};")
                self.note(1, f"{number}u")
                writer.line("break;")
            emit(step.blocks[0])
            if isinstance(step, While):
                with writer.only_if(None if is_leaf else "seek == 0u"):
                    self.leave_unless(step.slots[0])
                emit(step.blocks[1])
            if not is_leaf:
                writer.line(f"if (seek == {_PAUSED}) {{ break; }}")
        if turn:
            self.note(1 + number, turn)
