"""Keeps each dispatch of a loop short. An operating system resets a GPU that does not answer for about two seconds."""

from collections.abc import Callable

from webjax.compiler.graph import Target
from webjax.compiler.steps import Branch, Launch, Loop, Step, While
from webjax.compiler.wgsl.schedules import ceil_div

SLICE_COST = 1 << 22
"""How many operations one thread may do in a dispatch, one after another: some tens of milliseconds on a fast GPU."""
_STEP_COST = 32
_ASSUMED_ROUNDS = 8


def serial_cost(step: Step, target: Target) -> int:
    """The operations of one thread, when one workgroup runs `step`."""
    if isinstance(step, Launch):
        return _STEP_COST + len(step.kernel.ops) * ceil_div(step.kernel.work, 8 if target.software else 256)
    if not isinstance(step, (Loop, While, Branch)):
        return _STEP_COST
    costs = [sum(serial_cost(inner, target) for inner in block) for block in step.blocks]
    if isinstance(step, Branch):
        return max(costs)
    return max(sum(costs), 1) * (step.length if isinstance(step, Loop) else _ASSUMED_ROUNDS)


def in_slices(loop: Loop, rounds: int, generate: Callable[[Loop], list[Step]]) -> list[Step]:
    """The steps of `loop`, with at most `rounds` of its rounds in each piece that `generate` makes."""
    if loop.length <= rounds:
        return generate(loop)
    count = ceil_div(loop.length, rounds)
    # A length that divides the loop's saves a second shader.
    count = next((more for more in range(count, min(2 * count, count + 256)) if loop.length % more == 0), count)
    rounds = loop.length // count if loop.length % count == 0 else rounds
    count, rest = divmod(loop.length, rounds)
    whole = Loop((generate(loop._replace(length=rounds)),), count)
    return [whole, *(generate(loop._replace(length=rest)) if rest else ())]
