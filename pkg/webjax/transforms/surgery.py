"""Changes to a jaxpr that reuse its equations, and so cost no tracing."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from webjax.core.jaxpr import Jaxpr, Var, cached_on_jaxpr, has_side_effects, pick, prune_jaxpr
from webjax.core.staging import trace_closed
from webjax.core.trace import current
from webjax.transforms.calls import jit_p

Mask = tuple[bool, ...]


def cut(items: Sequence[Any], *counts: int) -> list[list[Any]]:
    """Consecutive groups of these sizes, and then the rest."""
    edges = [0, *itertools.accumulate(counts), len(items)]
    return [list(items[start:stop]) for start, stop in itertools.pairwise(edges)]


def either(*masks: Sequence[bool]) -> Mask:
    return tuple(map(any, zip(*masks, strict=True)))


def grow(mask: Sequence[bool], step: Callable[[Mask], Sequence[bool]]) -> Mask:
    """The smallest mask that contains `mask` and to which `step` adds nothing."""
    found = tuple(mask)
    while (larger := either(found, step(found))) != found:
        found = larger
    return found


def rewire(jaxpr: Jaxpr, invars: Sequence[Var] | None = None, outvars: Sequence[Any] | None = None) -> Jaxpr:
    """The same equations with other inputs or outputs."""
    return Jaxpr(
        (), jaxpr.invars if invars is None else invars, jaxpr.outvars if outvars is None else outvars, jaxpr.eqns
    )


def fresh(variables: Sequence[Any]) -> list[Var]:
    """New variables of the same types."""
    return [Var(var.aval) for var in variables]


def without_dead_code(jaxpr: Jaxpr) -> Jaxpr:
    return prune_jaxpr(jaxpr, [True] * len(jaxpr.outvars), True)[0]


def call(jaxpr: Jaxpr, *args: Any, name: str = "call") -> list[Any]:
    """Applies a jaxpr as one operation: eagerly, that is one program."""
    return list(jit_p.bind(*args, jaxpr=jaxpr, name=name)) if jaxpr.outvars or jaxpr.effects else []


@cached_on_jaxpr
def inline_calls(jaxpr: Jaxpr) -> Jaxpr:
    """`jaxpr` with the bodies of its `jit` calls in their place."""
    if not any(eqn.primitive is jit_p for eqn in jaxpr.eqns):
        return jaxpr

    def replay(jaxpr: Jaxpr, args: Sequence[Any]) -> list[Any]:
        values = dict(zip(jaxpr.invars, args, strict=True))
        for eqn in jaxpr.eqns:
            operands = [values[x] if type(x) is Var else x for x in eqn.invars]
            if eqn.primitive is jit_p:
                result = replay(eqn.params["jaxpr"], operands)
            else:
                result = eqn.primitive.bind(*operands, **eqn.params)
                current.get().eqns[-1].source = eqn.source  # type: ignore[attr-defined]
            values.update(zip(eqn.outvars, result if eqn.primitive.multiple_results else [result], strict=True))
        return [values[x] if type(x) is Var else x for x in jaxpr.outvars]

    return trace_closed(lambda *args: replay(jaxpr, args), jaxpr.in_avals)


_FREE_TO_REPEAT = ("broadcast_in_dim", "iota")


def hoist(body: Jaxpr, num_consts: int, movable: Sequence[bool]) -> tuple[Jaxpr, Jaxpr, Mask]:
    """Takes the work that depends only on the first `num_consts` inputs out of a loop's body.

    Returns a jaxpr to run once, the new body, and which of the `movable` outputs left the body. The first jaxpr maps
    the constants to those outputs and then to new constants, which the body takes after the old ones.
    """
    body = inline_calls(body)
    consts, varying = cut(body.invars, num_consts)
    invariant = set(consts)
    outside, inside = [], []
    for eqn in body.eqns:
        moves = all(type(x) is not Var or x in invariant for x in eqn.invars) and not has_side_effects(eqn.effects)
        if moves:
            outside.append(eqn)
            invariant.update(eqn.outvars)
        if not moves or eqn.primitive.name in _FREE_TO_REPEAT:
            inside.append(eqn)
    moved = tuple(can and (type(x) is not Var or x in invariant) for can, x in zip(movable, body.outvars, strict=True))
    at_hand = {*consts, *[var for eqn in inside for var in eqn.outvars]}
    offered = [var for eqn in outside for var in eqn.outvars if var not in at_hand]
    loop = Jaxpr((), [*consts, *offered, *varying], pick(body.outvars, moved, False), inside)
    keep = [True] * num_consts + [False] * len(offered) + [True] * len(varying)
    loop, kept = prune_jaxpr(loop, [True] * len(loop.outvars), keep)
    needed = pick(offered, kept[num_consts : num_consts + len(offered)])
    return without_dead_code(Jaxpr((), consts, [*pick(body.outvars, moved), *needed], outside)), loop, moved
