"""Lets scratch slots whose lifetimes do not overlap share one buffer."""

from collections import defaultdict
from collections.abc import Sequence

from webjax.compiler.steps import Control, Slot, Step


def size_class(nbytes: int) -> int:
    """The size of the buffer that holds `nbytes`: whole 16-byte vectors, in eight steps an octave, so that it is reusable."""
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
