"""The WGSL back end: turns each kernel of a program into a shader."""

from collections import Counter
from collections.abc import Sequence

from webjax.compiler.attention import Attention
from webjax.compiler.graph import Target
from webjax.compiler.kernel import Kernel
from webjax.compiler.steps import Branch, Control, Launch, Loop, Program, Slot, StableOrder, Step, walk
from webjax.compiler.wgsl.attention import attention_shader
from webjax.compiler.wgsl.contraction import ContractionSchedule
from webjax.compiler.wgsl.direct import DirectContractionSchedule
from webjax.compiler.wgsl.elementwise_loops import elementwise_loop_steps
from webjax.compiler.wgsl.paging import paged
from webjax.compiler.wgsl.resident import resident_steps
from webjax.compiler.wgsl.schedules import MapSchedule, PrefixSchedule, RowSchedule, Schedule
from webjax.compiler.wgsl.scope import bind_operands
from webjax.compiler.wgsl.sorting import sorting_steps
from webjax.compiler.wgsl.writer import Shader, Writer
from webjax.core.caches import Cache

_SCHEDULES: dict[str, type[Schedule]] = {
    "map": MapSchedule,
    "row": RowSchedule,
    "prefix": PrefixSchedule,
    "contraction": ContractionSchedule,
}
_shaders = Cache(1024)


def _write(schedule: Schedule) -> Shader:
    kernel, writer = schedule.kernel, Writer(schedule.target)
    schedule.emit(writer, bind_operands(writer, kernel))
    shader = writer.finish(f"{kernel.schedule} {'x'.join(map(str, kernel.sizes))}", schedule.threads, schedule.groups)
    return shader._replace(
        traffic=sum(operand.size * operand.dtype.itemsize for operand in kernel.operands),
        work=kernel.work * (2 if kernel.schedule == "contraction" else len(kernel.ops)),
    )


def shader_for(kernel: Kernel, target: Target) -> Shader:
    found = _shaders.get((kernel, target))
    if found is None:
        direct = target.software and kernel.schedule == "contraction"
        schedule = (DirectContractionSchedule if direct else _SCHEDULES[kernel.schedule])(kernel, target)
        found = _shaders.store(
            (kernel, target), _write(schedule)._replace(rivals=tuple(map(_write, schedule.rivals())))
        )
    return found


def generate(program: Program, target: Target) -> Program:
    """The same program, where every launch runs a `Shader`."""
    uses: Counter[Slot] = Counter([*program.outputs, *[slot for step in walk(program.steps) for slot in step.slots]])

    def in_one_shader(control: Control, repeated: bool) -> list[Step] | None:
        if any(slot.nbytes > target.max_binding_bytes for step in walk([control]) for slot in step.slots):
            return None
        if isinstance(control, Loop) and (per_element := elementwise_loop_steps(control, uses, target)):
            return per_element
        # Asking the GPU whether a loop has ended is too dear for every round of a loop around it.
        return resident_steps(control, uses, target, may_pause=target.can_read_back and not repeated)

    def convert(steps: Sequence[Step], repeated: bool) -> list[Step]:
        result: list[Step] = []
        for step in steps:
            if isinstance(step, Launch) and isinstance(step.kernel, StableOrder):
                result += [paged(s, target) if isinstance(s, Launch) else s for s in sorting_steps(step, target)]
            elif isinstance(step, Launch):
                generator = attention_shader if isinstance(step.kernel, Attention) else shader_for
                result.append(paged(step._replace(kernel=generator(step.kernel, target)), target))
            elif not isinstance(step, Control):
                result.append(step)
            elif (shader_steps := in_one_shader(step, repeated)) is not None:
                result += shader_steps
            else:
                blocks = tuple(convert(block, repeated or not isinstance(step, Branch)) for block in step.blocks)
                result.append(step._replace(blocks=blocks))  # type: ignore[arg-type]
        return result

    return program._replace(steps=convert(program.steps, False))
