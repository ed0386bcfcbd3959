"""The `cond` primitive and its rules. It calls the branch that its first operand, an int32 in range, names.

All branches share one signature, so each rule takes the union of what the branches need.
"""

import functools
from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, Var, cached_on_jaxpr, interleave, pick, prune_jaxpr
from webjax.core.primitive import Primitive
from webjax.core.staging import trace_closed
from webjax.core.tangents import is_undefined_primal
from webjax.core.trace import CustomJVP, current
from webjax.transforms.batching import MappedAxis, batch_jaxpr, batched_aval, match_axis
from webjax.transforms.control_flow.bodies import at_front, is_batched, refuse_io, select_rows
from webjax.transforms.jvp import jvp_flat, jvp_jaxpr, nonzero, with_zeros
from webjax.transforms.partial_eval import PartialTrace, split_jaxpr
from webjax.transforms.surgery import Mask, call, cut, either, fresh, rewire
from webjax.transforms.transpose import spread_cotangents, transpose_jaxpr

Branches = tuple[Jaxpr, ...]


def _cond_type(*_: ShapedArray, branches: Branches) -> list[ShapedArray]:
    return branches[0].out_avals


cond_p = Primitive("cond", _cond_type, multiple_results=True, higher_order=True)


@cond_p.def_jvp
def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, branches: Branches) -> tuple[list[Any], list[Any]]:
    mask = nonzero(tangents[1:])
    out_mask = either(*[jvp_jaxpr(branch, mask)[1] for branch in branches])
    derived = tuple(_jvp_branch(branch, mask, out_mask) for branch in branches)
    outputs, derivatives = cut(cond_p.bind(*primals, *pick(tangents[1:], mask), branches=derived), len(out_mask))
    return outputs, with_zeros(out_mask, derivatives, outputs)


def _jvp_branch(branch: Jaxpr, mask: Mask, out_mask: Mask) -> Jaxpr:
    derived, found = jvp_jaxpr(branch, mask)
    return derived if found == out_mask else jvp_jaxpr(branch, mask, out_mask)[0]


@cached_on_jaxpr
def _halves(first: Jaxpr, others: Branches, unknowns: Mask) -> tuple[Branches, Branches, Mask, list[int]]:
    """The known and the unknown branches, the unknown outputs, and the known inputs that are residuals.

    Only one branch runs, so branches share the slots for residuals of one type, and fill the rest with zeros.
    """
    branches = (first, *others)
    out_mask = either(*[split_jaxpr(branch, unknowns).unknown_outputs for branch in branches])
    splits = [split_jaxpr(branch, unknowns, out_mask) for branch in branches]
    count = out_mask.count(False)
    passed = sorted({i for split in splits for i in split.forwarded if i is not None})
    slots: dict[tuple[ShapedArray, int], int] = {}

    def places(avals: Sequence[ShapedArray]) -> list[int]:
        seen: dict[ShapedArray, int] = {}
        found = []
        for aval in avals:
            seen[aval] = seen.get(aval, 0) + 1
            found.append(slots.setdefault((aval, seen[aval]), len(slots)))
        return found

    placed = [places(split.known.out_avals[count:]) for split in splits]

    def known(split: Any, own: list[int]) -> Jaxpr:
        def padded(*args: Any) -> list[Any]:
            outputs, residuals = cut(call(split.known, *args), count)
            made = dict(zip(own, residuals, strict=True))
            return [*outputs, *[made[i] if i in made else ops.filled(aval, 0) for (aval, _), i in slots.items()]]

        return trace_closed(padded, split.known.in_avals, "cond")

    def unknown(split: Any, own: list[int]) -> Jaxpr:
        invars = [*fresh([split.known.invars[i] for i in passed]), *[Var(aval) for aval, _ in slots]]
        computed = iter(own)
        for var, i in zip(split.unknown.invars, split.forwarded, strict=False):
            invars[len(passed) + next(computed) if i is None else passed.index(i)] = var
        return rewire(split.unknown, [*invars, *split.unknown.invars[len(split.forwarded) :]])

    return tuple(map(known, splits, placed)), tuple(map(unknown, splits, placed)), out_mask, passed


@cond_p.def_partial_eval
def _partial_eval(trace: PartialTrace, args: Sequence[Any], unknowns: Sequence[bool], *, branches: Branches) -> Any:
    if unknowns[0]:
        return trace.stage(cond_p, args, {"branches": branches})
    known, unknown, out_mask, passed = _halves(branches[0], branches[1:], tuple(unknowns[1:]))
    index, *inputs = pick(args, unknowns, False)
    outputs, residuals = cut(cond_p.bind(index, *inputs, branches=known), out_mask.count(False))
    operands = [index, *[inputs[i] for i in passed], *residuals, *pick(args, unknowns)]
    return interleave(out_mask, trace.stage(cond_p, operands, {"branches": unknown}), outputs)


@cond_p.def_transpose
def _transpose(cotangents: Sequence[Any], index: Any, *args: Any, branches: Branches) -> list[Any]:
    linear, mask = list(map(is_undefined_primal, args)), nonzero(cotangents)
    found = either(*[transpose_jaxpr(branch, linear, mask)[1] for branch in branches])
    derived = tuple(transpose_jaxpr(branch, linear, mask, found)[0] for branch in branches)
    results = cond_p.bind(index, *pick(args, linear, False), *pick(cotangents, mask), branches=derived)
    return [None, *spread_cotangents(linear, found, results)]


@cached_on_jaxpr
def _run_all_and_select(first: Jaxpr, others: Branches, axis: MappedAxis, dims: Sequence[Any], guard: bool) -> Jaxpr:
    """With `guard`, derivatives pass only through the branch that a member takes, which keeps out NaNs."""
    guarded = [guard and aval.kind in "fc" for aval in first.in_avals]
    inner = [0 if g else dim for dim, g in zip(dims, guarded, strict=True)]

    def selected(index: Any, *args: Any) -> list[Any]:
        moved = [match_axis(*each, axis.size) for each in zip(args, dims, inner, strict=True)]
        results: list[Any] = []
        for number, branch in enumerate((first, *others)):
            taken = ops.eq(index, number)
            operands = [
                select_rows(taken, x, ops.stop_gradient_p.bind(x)) if g else x
                for x, g in zip(moved, guarded, strict=True)
            ]
            outputs = call(batch_jaxpr(branch, axis, inner, True)[0], *operands, name="branch")
            results = [select_rows(taken, *pair) for pair in zip(outputs, results, strict=True)] if number else outputs
        return [ops.cast(x, aval.dtype, aval.weak_type) for x, aval in zip(results, first.out_avals, strict=True)]

    avals = [batched_aval(aval, dim, axis.size) for aval, dim in zip(first.in_avals, dims, strict=True)]
    return trace_closed(selected, [ShapedArray((axis.size,), "int32"), *avals], "vmap")


def _with_mapped_index(axis: MappedAxis, args: Sequence[Any], dims: Sequence[Any], branches: Branches) -> Sequence[Any]:
    """The guard gives each member its own copy of a shared operand, so only differentiation pays for it."""
    refuse_io(branches, "cond under vmap runs every branch for every member")

    def run(guard: bool, *xs: Any) -> list[Any]:
        return call(_run_all_and_select(branches[0], branches[1:], axis, dims[1:], guard), *xs, name="cond")

    custom = CustomJVP("cond", functools.partial(run, False), functools.partial(jvp_flat, functools.partial(run, True)))
    return current.get().process_custom(custom, args)


@cond_p.def_axis_batching
def _batching(axis: MappedAxis, args: Sequence[Any], dims: Sequence[Any], *, branches: Branches) -> tuple[Any, Any]:
    if dims[0] is not None:
        return _with_mapped_index(axis, args, dims, branches), [0] * len(branches[0].outvars)
    mask = either(*[is_batched(batch_jaxpr(branch, axis, dims[1:], False)[1]) for branch in branches])
    derived = tuple(batch_jaxpr(branch, axis, dims[1:], mask)[0] for branch in branches)
    return cond_p.bind(*args, branches=derived), at_front(mask)


@cond_p.def_prune
def _prune(used: Sequence[bool], *, branches: Branches) -> Any:
    inputs = either(*[prune_jaxpr(branch, used)[1] for branch in branches])
    return [True, *inputs], used, {"branches": tuple(prune_jaxpr(branch, used, inputs)[0] for branch in branches)}
