"""The `while` primitive and its rules. Its operands are the condition's constants, the body's, and the first carry."""

from collections.abc import Sequence
from typing import Any, NoReturn

from webjax import primitives as ops
from webjax.core.jaxpr import Jaxpr, Var, cached_on_jaxpr, interleave, pick, prune_jaxpr
from webjax.core.primitive import Primitive
from webjax.core.staging import trace_closed
from webjax.transforms.batching import MappedAxis, batch_jaxpr, match_axis
from webjax.transforms.control_flow.bodies import at_front, is_batched, refuse_io, select_rows
from webjax.transforms.control_flow.scan_primitive import jvp_of_body
from webjax.transforms.jvp import nonzero, with_zeros
from webjax.transforms.partial_eval import PartialTrace, split_jaxpr
from webjax.transforms.surgery import Mask, call, cut, either, grow, rewire, without_dead_code

while_p = Primitive(
    "while", lambda *_, body_jaxpr, **__: body_jaxpr.out_avals, multiple_results=True, higher_order=True
)


def bind_while(
    cond: Jaxpr, body: Jaxpr, cond_consts: Sequence[Any], body_consts: Sequence[Any], carry: Sequence[Any]
) -> list[Any]:
    params = {
        "cond_jaxpr": cond,
        "body_jaxpr": body,
        "cond_nconsts": len(cond_consts),
        "body_nconsts": len(body_consts),
    }
    return list(while_p.bind(*cond_consts, *body_consts, *carry, **params))


@cached_on_jaxpr
def _ignoring(cond: Jaxpr, avals: Sequence[Any]) -> Jaxpr:
    return rewire(cond, [*cond.invars, *map(Var, avals)])


@while_p.def_jvp
def _jvp(
    primals: Sequence[Any],
    tangents: Sequence[Any],
    *,
    cond_jaxpr: Jaxpr,
    body_jaxpr: Jaxpr,
    cond_nconsts: int,
    body_nconsts: int,
) -> tuple[list[Any], list[Any]]:
    cond_consts, consts, carry = cut(primals, cond_nconsts, body_nconsts)
    tangents = tangents[cond_nconsts:]
    body, mask, out_mask = jvp_of_body(body_jaxpr, body_nconsts, len(carry), nonzero(tangents))
    consts_dot, carry_dot = cut(list(map(ops.instantiate, pick(tangents, mask))), sum(mask[:body_nconsts]))
    cond = _ignoring(cond_jaxpr, body.out_avals[len(carry) :])
    outputs, derivatives = cut(
        bind_while(cond, body, cond_consts, [*consts, *consts_dot], [*carry, *carry_dot]), len(carry)
    )
    return outputs, with_zeros(out_mask, derivatives, outputs)


@cached_on_jaxpr
def _known_part(jaxpr: Jaxpr, unknowns: Mask, forced: Mask) -> Jaxpr:
    split = split_jaxpr(jaxpr, unknowns, forced)
    return without_dead_code(rewire(split.known, None, split.known.outvars[: split.unknown_outputs.count(False)]))


@while_p.def_partial_eval
def _partial_eval(trace: PartialTrace, args: Sequence[Any], unknowns: Sequence[bool], **params: Any) -> list[Any]:
    """Nobody knows how many residuals to keep, so the staged loop repeats the known work."""
    cond, body, counts = params["cond_jaxpr"], params["body_jaxpr"], (params["cond_nconsts"], params["body_nconsts"])
    in_cond, in_body, carry = cut(unknowns, *counts)
    waiting = grow(carry, lambda mask: split_jaxpr(body, [*in_body, *mask], mask).unknown_outputs)
    staged = trace.stage(while_p, args, params)
    if all(waiting) or split_jaxpr(cond, [*in_cond, *waiting]).unknown_outputs[0]:
        return list(staged)
    outputs = bind_while(
        _known_part(cond, (*in_cond, *waiting), (False,)),
        _known_part(body, (*in_body, *waiting), waiting),
        *[pick(xs, mask, False) for xs, mask in zip(cut(args, *counts), (in_cond, in_body, waiting), strict=True)],
    )
    return interleave(waiting, pick(staged, waiting), outputs)


@while_p.def_transpose
def _transpose(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "Reverse-mode differentiation cannot go through lax.while_loop, or a lax.fori_loop with traced bounds, because "
        "the number of steps to remember is unknown. Use lax.scan, static bounds, jvp, or a custom_vjp."
    )


@cached_on_jaxpr
def _until_all_stop(body: Jaxpr, cond: Jaxpr, cond_nconsts: int) -> tuple[Jaxpr, Jaxpr]:
    """From a batched body and condition, a loop that also carries which members go on, and holds the others still."""
    carried = [*cond.out_avals, *body.out_avals]
    body_consts = body.in_avals[: len(body.invars) - len(body.outvars)]

    def step(*values: Any) -> list[Any]:
        for_cond, for_body, (active,), carry = cut(values, cond_nconsts, len(body_consts), 1)
        carry = [select_rows(active, *pair) for pair in zip(call(body, *for_body, *carry), carry, strict=True)]
        return [*call(cond, *for_cond, *carry), *carry]

    return (
        trace_closed(lambda active, *_: [ops.reduce_or(active, [0])], carried, "vmap"),
        trace_closed(step, [*cond.in_avals[:cond_nconsts], *body_consts, *carried], "vmap"),
    )


@while_p.def_axis_batching
def _batching(
    axis: MappedAxis,
    args: Sequence[Any],
    dims: Sequence[Any],
    *,
    cond_jaxpr: Jaxpr,
    body_jaxpr: Jaxpr,
    cond_nconsts: int,
    body_nconsts: int,
) -> tuple[list[Any], Sequence[Any]]:
    cond_consts, body_consts, carry = cut(args, cond_nconsts, body_nconsts)
    cond_dims, body_dims, carry_dims = cut(dims, cond_nconsts, body_nconsts)

    def derive(mask: Mask) -> tuple[Jaxpr, Jaxpr, bool, Mask]:
        cond, (pred_dim,) = batch_jaxpr(cond_jaxpr, axis, [*cond_dims, *at_front(mask)], False)
        body, out_dims = batch_jaxpr(body_jaxpr, axis, [*body_dims, *at_front(mask)], mask)
        return cond, body, pred_dim is not None, (True,) * len(mask) if pred_dim is not None else is_batched(out_dims)

    cond, body, diverges, mask = derive(grow(is_batched(carry_dims), lambda mask: derive(mask)[3]))
    carry = [match_axis(*each, axis.size) for each in zip(carry, carry_dims, at_front(mask), strict=True)]
    if not diverges:
        return bind_while(cond, body, cond_consts, body_consts, carry), at_front(mask)
    refuse_io([cond, body], "while_loop under vmap runs until its last member stops")
    carry = [*call(cond, *cond_consts, *carry), *carry]
    cond, body = _until_all_stop(body, cond, cond_nconsts)
    return bind_while(cond, body, (), [*cond_consts, *body_consts], carry)[1:], at_front(mask)


@while_p.def_prune
def _prune(used: Sequence[bool], *, cond_jaxpr: Jaxpr, body_jaxpr: Jaxpr, cond_nconsts: int, body_nconsts: int) -> Any:
    def derive(mask: Mask) -> Any:
        return prune_jaxpr(body_jaxpr, mask, [*[False] * body_nconsts, *mask])

    tested = prune_jaxpr(cond_jaxpr, [True])[1][cond_nconsts:]
    live = grow(either(used, tested), lambda mask: derive(mask)[1][body_nconsts:])
    body, body_inputs = derive(live)
    cond, cond_inputs = prune_jaxpr(cond_jaxpr, [True], [*[False] * cond_nconsts, *live])
    counts = {"cond_nconsts": sum(cond_inputs[:cond_nconsts]), "body_nconsts": sum(body_inputs[:body_nconsts])}
    return [*cond_inputs[:cond_nconsts], *body_inputs], live, {"cond_jaxpr": cond, "body_jaxpr": body, **counts}
