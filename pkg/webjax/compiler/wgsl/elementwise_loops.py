"""Runs a loop whose elements never meet, such as an escape-time fractal, with one thread for each element.

The carry then stays in registers, and the whole loop is one dispatch that fills the GPU.
"""

from collections import Counter
from collections.abc import Sequence

from webjax.compiler import index as ix
from webjax.compiler.graph import Target
from webjax.compiler.kernel import Kernel, Op, Operand, Store
from webjax.compiler.steps import Copy, Launch, Loop, Move, Slot, Step
from webjax.compiler.wgsl.scalars import Value, type_name
from webjax.compiler.wgsl.schedules import ceil_div
from webjax.compiler.wgsl.scope import Buffer, Scope, bind_operands
from webjax.compiler.wgsl.slices import SLICE_COST, in_slices
from webjax.compiler.wgsl.writer import Writer

_SLICE_WORK = 1 << 34
"""More in one dispatch might trip the watchdog of a slow GPU."""
_MAX_OPS = 4000


def _own_element(operand: Operand) -> ix.Index:
    return ix.variable("i", operand.size)


def _private_slots(body: Sequence[Step]) -> dict[Slot, Operand] | None:
    """The slots that the body changes, if every thread would touch only its own element of them, or a scalar."""
    launches = [step for step in body if isinstance(step, Launch)]
    copies = [step.slots for step in body if isinstance(step, (Copy, Move))]
    if len(launches) + len(copies) < len(body) or not all(isinstance(s.kernel, Kernel) for s in launches):
        return None
    if len({step.kernel.work for step in launches} - {1}) != 1 or any(s.kernel.schedule != "map" for s in launches):
        return None
    types = {slot: operand for step in launches for slot, operand in zip(step.slots, step.kernel.operands, strict=True)}
    private = {
        step.slots[store.buffer]: types[step.slots[store.buffer]] for step in launches for store in step.kernel.stores
    }
    for source, destination in copies:
        known = types.get(source) or types.get(destination)
        if known is None or known.size not in (1, max(step.kernel.work for step in launches)):
            return None
        private[source] = private[destination] = types[source] = types[destination] = known
    for kernel, slots, _ in launches:
        loads = [(op.attr, op.index) for op in kernel.ops if op.name == "load" and slots[op.attr] in private]
        for number, index in [*loads, *[(store.buffer, store.index) for store in kernel.stores]]:
            if kernel.operands[number].size not in (1, kernel.work) or index != _own_element(kernel.operands[number]):
                return None
        if any(
            s.guard is not None or s.combine or kernel.operands[s.buffer].size != kernel.work for s in kernel.stores
        ):
            return None
    return private


def elementwise_loop_steps(loop: Loop, uses: Counter[Slot], target: Target) -> list[Step] | None:
    """None unless the loop is of this kind. `uses` counts how often the whole program mentions each slot."""
    body = loop.blocks[0]
    private = _private_slots(body)
    if private is None:
        return None
    launches = [step for step in body if isinstance(step, Launch)]
    size, op_count = max(step.kernel.work for step in launches), sum(len(step.kernel.ops) for step in launches)
    own = Counter(slot for step in body for slot in step.slots)
    written = {step.slots[1] for step in body if isinstance(step, (Copy, Move))}
    written |= {step.slots[store.buffer] for step in launches for store in step.kernel.stores}
    entering = [slot for slot in private if not slot.is_scratch or uses[slot] > own[slot]]
    shared = {
        s: o for step in launches for s, o in zip(step.slots, step.kernel.operands, strict=True) if s not in private
    }
    # Every thread reads a scalar carry as it starts, and by then another may have finished and written it.
    snapshots = {slot: Slot(slot.nbytes) for slot in entering if slot in written and private[slot].size == 1}
    operands = {
        **shared,
        **{slot: private[slot]._replace(written=slot in written) for slot in entering},
        **{copy: private[slot]._replace(written=False) for slot, copy in snapshots.items()},
    }
    if len(operands) > target.max_buffers or op_count > _MAX_OPS:
        return None

    numbers = {slot: number for number, slot in enumerate(operands)}
    loads = [Op("load", private[s].dtype, (), numbers[snapshots.get(s, s)], _own_element(private[s])) for s in entering]
    stores = [Store(numbers[s], _own_element(private[s]), n) for n, s in enumerate(entering) if s in written]
    frame = Kernel("map", (size,), tuple(operands.values()), tuple(loads), tuple(stores))

    def generate(part: Loop) -> list[Step]:
        writer = Writer(target)
        buffers = dict(zip(operands, bind_operands(writer, frame), strict=True))
        item = writer.declare("let", "item", f"group * {target.max_threads}u + thread")
        variables = {"i": ix.variable(item, size)}
        with writer.block(f"if ({item} < {size}u)"):
            scope = Scope(writer, frame, list(buffers.values()), variables)
            starts = {slot: scope.value(number).code for number, slot in enumerate(entering)}
            names = {
                s: writer.declare("var", "carry", starts.get(s, f"{type_name(o.dtype)}()")) for s, o in private.items()
            }
            with writer.loop("round", part.length):
                for step in body:
                    _emit_step(writer, step, names, buffers, variables)
            for store in stores:
                slot = entering[store.value]
                scope.values[store.value] = Value(names[slot])
                scope.store(store, Value(f"{item} == 0u") if slot in snapshots else None)
        shader = writer.finish(f"loop {part.length}x{size}", target.max_threads, ceil_div(size, target.max_threads))
        shader = shader._replace(traffic=sum(slot.nbytes for slot in operands), work=part.length * size * op_count)
        return [
            *[Copy(pair, pair[0].nbytes) for pair in snapshots.items()],
            Launch(shader, list(operands), launches[0].source),
        ]

    most = _SLICE_WORK >> 6 if target.software else _SLICE_WORK
    return in_slices(loop, max(min(most // size, SLICE_COST) // op_count, 1), generate)


def _emit_step(
    writer: Writer, step: Step, names: dict[Slot, str], buffers: dict[Slot, Buffer], variables: dict[str, ix.Index]
) -> None:
    if not isinstance(step, Launch):
        source, destination = (names[slot] for slot in step.slots)
        writer.line(f"{destination} = {source};")
        return
    kernel, slots, _ = step
    with writer.block(""):
        known = {
            n: Value(names[slots[op.attr]])
            for n, op in enumerate(kernel.ops)
            if op.name == "load" and slots[op.attr] in names
        }
        scope = Scope(
            writer, kernel, {n: buffers[slot] for n, slot in enumerate(slots) if slot not in names}, variables, known
        )
        for store in kernel.stores:
            writer.line(f"{names[slots[store.buffer]]} = {scope.value(store.value).code};")
