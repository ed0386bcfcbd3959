"""`checkpoint`: reverse mode that computes intermediate values again instead of keeping them."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, interleave, pick, prune_jaxpr
from webjax.core.primitive import Primitive
from webjax.core.staging import trace_closed
from webjax.core.tangents import is_undefined_primal
from webjax.core.tree import tree_flatten, tree_map
from webjax.transforms.arguments import as_tuple, check_callable, input_avals, positions, wraps
from webjax.transforms.calls import call_primitive
from webjax.transforms.control_flow.bodies import refuse_io, trace_body
from webjax.transforms.jvp import nonzero
from webjax.transforms.partial_eval import PartialTrace, split_jaxpr
from webjax.transforms.surgery import Mask, call, cut, inline_calls, rewire, without_dead_code
from webjax.transforms.transpose import spread_cotangents, transpose_jaxpr

Policy = Callable[..., bool]
"""`policy(primitive, *avals, **params)` says whether an operation's result may be kept."""

checkpoint_p = call_primitive("checkpoint")


@cached_on_jaxpr
def _halves(jaxpr: Jaxpr, unknowns: Mask, policy: Policy | None) -> tuple[Jaxpr, Jaxpr, Mask, Sequence[bool]]:
    """The known jaxpr, the one to stage, the unknown outputs, and the known inputs that the second one needs.

    The first also returns the values to keep. The second takes those inputs, those values, and the unknown inputs.
    """
    refuse_io([jaxpr], "Differentiating a checkpoint runs it again")
    split = split_jaxpr(jaxpr, unknowns)
    known = inline_calls(split.known)
    outputs, residuals = split.separate(known.invars, known.outvars)
    saved = [bool(policy and policy(e.primitive, *[x.aval for x in e.invars], **e.params)) for e in known.eqns]
    candidates = [var for eqn in pick(known.eqns, saved) for var in eqn.outvars]
    again = Jaxpr((), [*known.invars, *candidates], residuals, pick(known.eqns, saved, False))
    again, needed = prune_jaxpr(again, [True] * len(residuals))
    inputs, kept = cut(needed, len(known.invars))

    def staged(*args: Any) -> list[Any]:
        first, rest = cut(args, len(again.invars))
        return call(split.unknown, *call(again, *first, name="recompute"), *rest, name="tangents")

    return (
        without_dead_code(rewire(known, None, [*outputs, *pick(candidates, kept)])),
        trace_closed(staged, [*again.in_avals, *pick(jaxpr.in_avals, unknowns)], "checkpoint"),
        split.unknown_outputs,
        inputs,
    )


@checkpoint_p.def_partial_eval
def _partial_eval(
    trace: PartialTrace, args: Sequence[Any], unknowns: Sequence[bool], *, jaxpr: Jaxpr, **params: Any
) -> list[Any]:
    known, unknown, out_mask, needed = _halves(jaxpr, tuple(unknowns), params["policy"])
    inputs = pick(args, unknowns, False)
    outputs, kept = cut(call(known, *inputs, name="checkpoint"), out_mask.count(False))
    operands = [*pick(inputs, needed), *kept, *pick(args, unknowns)]
    return interleave(out_mask, trace.stage(checkpoint_p, operands, {"jaxpr": unknown, **params}), outputs)


@cached_on_jaxpr
def _behind_barrier(jaxpr: Jaxpr) -> Jaxpr:
    """Keeps the compiler from merging the second computation with the first, which would keep its values after all."""
    return trace_closed(lambda *args: call(jaxpr, *ops.optimization_barrier_p.bind(*args)), jaxpr.in_avals)


@ops.optimization_barrier_p.def_partial_eval
def _barrier_partial_eval(trace: PartialTrace, args: Sequence[Any], unknowns: Sequence[bool]) -> list[Any]:
    """Residuals and cotangents cross one barrier, and must come out as known and as linear as they went in."""
    known = pick(args, unknowns, False)
    staged = trace.stage(ops.optimization_barrier_p, pick(args, unknowns), {})
    return interleave(unknowns, staged, ops.optimization_barrier_p.bind(*known) if known else ())


@checkpoint_p.def_transpose
def _transpose(cotangents: Sequence[Any], *args: Any, jaxpr: Jaxpr, **params: Any) -> list[Any]:
    linear, mask = list(map(is_undefined_primal, args)), nonzero(cotangents)
    derived, found = transpose_jaxpr(jaxpr, linear, mask)
    derived = _behind_barrier(derived) if params["prevent_cse"] else derived
    results = checkpoint_p.bind(*pick(args, linear, False), *pick(cotangents, mask), jaxpr=derived, **params)
    return spread_cotangents(linear, found, results)


class _Static:
    """A static argument as part of a cache key. One that cannot be hashed equals no other."""

    def __init__(self, value: Any) -> None:
        self.value = value
        try:
            self.key: Any = (type(value), value, hash(value))
        except TypeError:
            self.key = object()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Static) and self.key == other.key


def _with_statics(fun: Callable[..., Any], statics: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    positional, named = list(args), dict(kwargs)
    for where, static in statics:
        (positional if isinstance(where, int) else named)[where] = static.value
    return fun(*positional, **named)


def checkpoint(
    fun: Callable[..., Any],
    *,
    prevent_cse: bool = True,
    policy: Policy | None = None,
    static_argnums: int | Sequence[int] = (),
    static_argnames: str | Sequence[str] = (),
    concrete: bool = False,
) -> Callable[..., Any]:
    """Makes reverse mode keep only the inputs of `fun`, and compute the rest again on the way back.

    A `policy` from `jax.checkpoint_policies` names further values to keep. A loop or branch inside `fun` counts as one
    operation for it. `prevent_cse=False` lets the compiler merge the two computations, which is safe inside a `scan`.
    """
    check_callable(fun, "checkpoint")
    if concrete:
        raise NotImplementedError("checkpoint: concrete=True is not supported. Use static_argnums.")
    names = as_tuple(static_argnames)
    by_name = [i for i, name in enumerate(inspect.signature(fun).parameters) if name in names] if names else []

    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        numbers = {*positions(static_argnums, len(args), "static_argnums"), *[i for i in by_name if i < len(args)]}
        statics = (
            *[(i, _Static(args[i])) for i in sorted(numbers)],
            *[(n, _Static(kwargs[n])) for n in names if n in kwargs],
        )
        leaves, tree = tree_flatten(
            (
                [None if i in numbers else x for i, x in enumerate(args)],
                {k: kwargs[k] for k in kwargs if k not in names},
            )
        )
        avals = input_avals(leaves, "checkpoint", "Or mark it static with static_argnums.")
        traced = trace_body(fun, tree, avals, "checkpoint", (_with_statics, statics))
        params = {"jaxpr": traced.jaxpr, "prevent_cse": bool(prevent_cse), "policy": policy}
        return traced.out_tree.unflatten(checkpoint_p.bind(*traced.consts, *leaves, **params))

    return wraps(fun, checkpointed)


def remat(
    fun: Callable[..., Any],
    *,
    prevent_cse: bool = True,
    policy: Policy | None = None,
    static_argnums: int | Sequence[int] = (),
    concrete: bool = False,
) -> Callable[..., Any]:
    """Another name for `checkpoint`."""
    return checkpoint(fun, prevent_cse=prevent_cse, policy=policy, static_argnums=static_argnums, concrete=concrete)


name_p = Primitive("name", lambda x, *, name: x)
name_p.def_lowering(lambda x, *, name: x)
name_p.def_impl(lambda x, *, name: ops.as_array(x))
name_p.def_jvp(lambda primals, tangents, *, name: (name_p.bind(*primals, name=name), tangents[0]))
name_p.def_transpose(lambda cotangent, _, *, name: [cotangent])
name_p.def_batching(lambda args, dims, *, name: (name_p.bind(*args, name=name), dims[0]))


def checkpoint_name(x: Any, name: str) -> Any:
    """`x`, labelled so that a checkpoint policy can choose it."""
    return tree_map(functools.partial(name_p.bind, name=name), x)


__all__ = ["checkpoint", "remat"]
