"""Lets scratch slots whose lifetimes do not overlap share one buffer."""

from collections import defaultdict
from collections.abc import Sequence

from webjax.compiler.graph import Target
from webjax.compiler.steps import Control, Program, Slot, Step, walk


def size_class(nbytes: int) -> int:
    """The size of a buffer for `nbytes`: whole vectors, and one of eight sizes an octave, so that it gets reused."""
    step = max(256, 1 << max(nbytes.bit_length() - 4, 0))
    return max(-(-nbytes // step) * step, step)


def share_buffers(steps: Sequence[Step], outputs: Sequence[Slot]) -> tuple[dict[Slot, int], list[int]]:
    """Each scratch slot's buffer number, and each buffer's size."""
    first: dict[Slot, int] = {}
    last: dict[Slot, int] = {}
    clock = 0

    def scan(block: Sequence[Step]) -> set[Slot]:
        nonlocal clock
        touched: set[Slot] = set()
        for step in block:
            clock += 1
            start, own = clock, set(step.slots)
            if isinstance(step, Control):
                inner = set[Slot]().union(*map(scan, step.blocks))
                # What comes from outside a loop is needed again in its next round.
                own |= {slot for slot in inner if first[slot] < start}
                touched |= inner
            for slot in own:
                first[slot], last[slot] = min(first.get(slot, start), start), clock
            touched |= own
        return touched

    scan(steps)
    for slot in outputs:
        first.setdefault(slot, clock)
        last[slot] = clock + 1
    events = [
        (time, ends, slot) for slot in first if slot.is_scratch for ends, time in enumerate((first[slot], last[slot]))
    ]
    numbers: dict[Slot, int] = {}
    sizes: list[int] = []
    free: defaultdict[int, list[int]] = defaultdict(list)
    for _, ends, slot in sorted(events, key=lambda event: event[:2]):
        size = size_class(slot.nbytes)
        if ends:
            free[size].append(numbers[slot])
        elif free[size]:
            numbers[slot] = free[size].pop()
        else:
            numbers[slot] = len(sizes)
            sizes.append(size)
    return numbers, sizes


def check_size(nbytes: int, target: Target) -> None:
    if nbytes > target.max_buffer_bytes:
        owner = "this GPU" if target.name == "webgpu" else f"the {target.name} device"
        raise MemoryError(
            f"An array of {nbytes:,} bytes is past {owner}'s limit of {target.max_buffer_bytes:,} for one buffer."
        )


class BufferTable:
    """Numbers a program's buffers for its executor: the inputs, then the constants, then the scratch buffers."""

    def __init__(self, program: Program, target: Target) -> None:
        slots = dict.fromkeys([*[slot for step in walk(program.steps) for slot in step.slots], *program.outputs])
        check_size(max([slot.nbytes for slot in slots], default=0), target)
        self.constants = [slot for slot in slots if slot.data is not None]
        numbers, sizes = share_buffers(program.steps, program.outputs)
        self.inputs = len(program.inputs) + len(self.constants)
        self.scratch = [min(size, target.max_buffer_bytes) for size in sizes]
        self._table = {slot: i for i, slot in enumerate([*program.inputs, *self.constants])}
        self._table.update({slot: self.inputs + number for slot, number in numbers.items()})
        self.outputs = self.entries(program.outputs)

    def entries(self, slots: Sequence[Slot]) -> list[int]:
        return [self._table[slot] for slot in slots]

    @property
    def new_outputs(self) -> list[int]:
        """The outputs that need a new handle: each scratch buffer, once."""
        return list(dict.fromkeys(entry for entry in self.outputs if entry >= self.inputs))
