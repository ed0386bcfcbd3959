"""The `scan` primitive and its rules.

Its operands are constants, the first carry, and `xs`. Its body maps (constants, carry, one row of each of `xs`) to
(carry, one row of each of `ys`). A property of a carry, such as having a tangent, can spread to other carries from step
to step, so each rule first grows its mask of carries until that stops.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Literal, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, interleave, pick, prune_jaxpr
from webjax.core.primitive import Primitive
from webjax.core.staging import trace_closed
from webjax.core.tangents import is_undefined_primal
from webjax.transforms.batching import MappedAxis, batch_jaxpr, match_axis
from webjax.transforms.control_flow.bodies import at_front, is_batched
from webjax.transforms.jvp import jvp_jaxpr, nonzero, with_zeros
from webjax.transforms.partial_eval import PartialTrace, split_jaxpr
from webjax.transforms.surgery import Mask, call, cut, grow, hoist, rewire
from webjax.transforms.transpose import transpose_jaxpr


def _scan_type(*_: ShapedArray, jaxpr: Jaxpr, length: int, num_carry: int, **__: Any) -> list[ShapedArray]:
    carry, ys = cut(jaxpr.out_avals, num_carry)
    return [*carry, *[y.update(shape=(length, *y.shape)) for y in ys]]


scan_p = Primitive("scan", _scan_type, multiple_results=True, higher_order=True)

counted_loop_p = Primitive(
    "counted_loop", lambda *_, body_jaxpr, **__: body_jaxpr.out_avals, multiple_results=True, higher_order=True
)
"""Applies its body `length` times. Only lowerings bind it, so it needs no derivative."""


def bind_scan(body: Jaxpr, consts: Sequence[Any], carry: Sequence[Any], xs: Sequence[Any], **params: Any) -> list[Any]:
    if not (body.outvars or body.effects):
        return []
    return list(scan_p.bind(*consts, *carry, *xs, jaxpr=body, num_consts=len(consts), num_carry=len(carry), **params))


@scan_p.def_lowering
def _lowering(*args: Any, jaxpr: Jaxpr, length: int, reverse: bool, num_consts: int, num_carry: int) -> list[Any]:
    consts, init, xs = cut(args, num_consts, num_carry)
    stacks = [ops.filled(y.update(shape=(length, *y.shape)), 0) for y in jaxpr.out_avals[num_carry:]]
    if not length:
        return [*init, *stacks]
    index = ShapedArray((), dtypes.int32)
    zero = Literal(0, index)

    def step(*values: Any) -> list[Any]:
        fixed, inputs, (i,), carry, outputs = cut(values, num_consts, len(xs), 1, num_carry)
        rows = [ops.dynamic_slice_p.bind(x, i, *[zero] * (x.ndim - 1), slice_sizes=(1, *x.shape[1:])) for x in inputs]
        carry, ys = cut(call(jaxpr, *fixed, *carry, *[ops.reshape(x, x.shape[1:]) for x in rows]), num_carry)
        outputs = [
            ops.dynamic_update_slice_p.bind(stack, ops.reshape(y, (1, *y.shape)), i, *[zero] * y.ndim)
            for stack, y in zip(outputs, ys, strict=True)
        ]
        return [ops.add(i, -1 if reverse else 1) if xs or stacks else i, *carry, *outputs]

    operands = [*consts, *xs, Literal(length - 1 if reverse else 0, index), *init, *stacks]
    body = trace_closed(step, list(map(get_aval, operands)), "scan")
    return list(counted_loop_p.bind(*operands, body_jaxpr=body, length=length, num_consts=num_consts + len(xs)))[1:]


@cached_on_jaxpr
def jvp_of_body(body: Jaxpr, num_consts: int, num_carry: int, given: Mask) -> tuple[Jaxpr, Mask, Mask]:
    """A loop's body in which each group of inputs and outputs is followed by its tangents, and who has a tangent."""
    consts, carry, xs = cut(given, num_consts, num_carry)
    free = [False] * (len(body.outvars) - num_carry)

    def derive(mask: Mask) -> tuple[Jaxpr, Mask]:
        return jvp_jaxpr(body, [*consts, *mask, *xs], [*mask, *free])

    moving = grow(carry, lambda mask: derive(mask)[1][:num_carry])
    derived, out_mask = derive(moving)
    k, c, x, dk, dc, dx = cut(derived.invars, num_consts, num_carry, len(xs), sum(consts), sum(moving))
    c_out, y, dc_out, dy = cut(derived.outvars, num_carry, len(free), sum(moving))
    derived = rewire(derived, [*k, *dk, *c, *dc, *x, *dx], [*c_out, *dc_out, *y, *dy])
    return derived, (*consts, *moving, *xs), out_mask


@scan_p.def_jvp
def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, jaxpr: Jaxpr, num_consts: int, num_carry: int, **params: Any
) -> tuple[list[Any], list[Any]]:
    body, mask, out_mask = jvp_of_body(jaxpr, num_consts, num_carry, nonzero(tangents))
    groups = [cut(each, num_consts, num_carry) for each in (primals, tangents, mask)]
    operands = [[*p, *map(ops.instantiate, pick(t, m))] for p, t, m in zip(*groups, strict=True)]
    results = bind_scan(body, *operands, **params)
    carry, carry_dot, ys, ys_dot = cut(results, num_carry, sum(out_mask[:num_carry]), len(out_mask) - num_carry)
    return [*carry, *ys], with_zeros(out_mask, [*carry_dot, *ys_dot], [*carry, *ys])


class _Halves(NamedTuple):
    """A scan as two. Residuals are numbered along: known constants, hoisted values, known `xs`, stacked values."""

    unknowns: Mask
    unknown_outputs: Mask
    once: Jaxpr
    """From the known constants to the residuals that never change, then further constants of `known`."""
    num_invariant: int
    known: Jaxpr
    unknown: Jaxpr
    const_residuals: list[int]
    row_residuals: list[int]


@cached_on_jaxpr
def _halves(body: Jaxpr, num_consts: int, num_carry: int, given: Mask) -> _Halves:
    consts, carry, xs = cut(given, num_consts, num_carry)
    free = [False] * (len(body.outvars) - num_carry)

    def derive(mask: Mask) -> Any:
        return split_jaxpr(body, [*consts, *mask, *xs], [*mask, *free])

    waiting = grow(carry, lambda mask: derive(mask).unknown_outputs[:num_carry])
    split = derive(waiting)
    known_consts, known_carry, known_xs = consts.count(False), waiting.count(False), xs.count(False)
    outputs, residuals = split.separate(split.known.invars, split.known.outvars)
    # Constants and xs already exist whole, so they are passed on. A carry has to be stacked like a computed value.
    passed = [i is not None and not known_consts <= i < known_consts + known_carry for i in split.forwarded]
    made = pick(residuals, passed, False)
    movable = [False] * len(outputs) + [True] * len(made)
    once, known, moved = hoist(rewire(split.known, None, [*outputs, *made]), known_consts, movable)
    moved, num_invariant = moved[len(outputs) :], sum(moved)
    first_row = known_consts + num_invariant
    numbers = interleave(
        passed,
        [i if i < known_consts else i - known_carry + num_invariant for i in pick(split.forwarded, passed)],
        interleave(
            moved, range(known_consts, first_row), range(first_row + known_xs, first_row + known_xs + len(made))
        ),
    )
    fixed = [number < first_row for number in numbers]
    saved, rest = cut(split.unknown.invars, len(residuals))
    unknown = rewire(split.unknown, [*pick(saved, fixed), *rest, *pick(saved, fixed, False)])
    return _Halves(
        (*consts, *waiting, *xs),
        split.unknown_outputs,
        once,
        num_invariant,
        known,
        unknown,
        pick(numbers, fixed),
        pick(numbers, fixed, False),
    )


@scan_p.def_partial_eval
def _partial_eval(
    trace: PartialTrace,
    args: Sequence[Any],
    unknowns: Sequence[bool],
    *,
    jaxpr: Jaxpr,
    num_consts: int,
    num_carry: int,
    **params: Any,
) -> list[Any]:
    halves = _halves(jaxpr, num_consts, num_carry, tuple(unknowns))
    groups = list(zip(cut(args, num_consts, num_carry), cut(halves.unknowns, num_consts, num_carry), strict=True))
    consts, carry, xs = [pick(values, mask, False) for values, mask in groups]
    invariant, extra = cut(call(halves.once, *consts, name="loop_invariants"), halves.num_invariant)
    results = bind_scan(halves.known, [*consts, *extra], carry, xs, **params)
    outputs, stacked = cut(results, halves.unknown_outputs.count(False))
    residuals = [*consts, *invariant, *xs, *stacked]
    consts, carry, xs = [pick(values, mask) for values, mask in groups]
    consts = [*[residuals[i] for i in halves.const_residuals], *consts]
    staged = trace.stage(
        scan_p,
        [*consts, *carry, *xs, *[residuals[i] for i in halves.row_residuals]],
        {"jaxpr": halves.unknown, "num_consts": len(consts), "num_carry": len(carry), **params},
    )
    return interleave(halves.unknown_outputs, staged, outputs)


@cached_on_jaxpr
def _transposed(body: Jaxpr, num_consts: int, num_carry: int, linear: Mask, given: Mask) -> tuple[Jaxpr, Mask]:
    """The backward body, which also carries the sums of the constants' cotangents, and who gets a cotangent."""
    consts, carry, xs = cut(linear, num_consts, num_carry)
    forced = [False] * sum(consts) + carry + [False] * sum(xs)
    derived, found = transpose_jaxpr(body, linear, [*carry, *given], forced)
    num_sums = sum(found[: sum(consts)])
    fixed, rows, carried, ys = cut(derived.in_avals, consts.count(False), xs.count(False), num_carry)

    def step(*values: Any) -> list[Any]:
        k, sums, c, x, y = cut(values, len(fixed), num_sums, num_carry, len(rows))
        terms, rest = cut(call(derived, *k, *x, *c, *y), num_sums)
        return [*map(ops.add, sums, terms), *rest]

    return trace_closed(step, [*fixed, *derived.out_avals[:num_sums], *carried, *rows, *ys], "transpose"), found


@scan_p.def_transpose
def _transpose(
    cotangents: Sequence[Any], *args: Any, jaxpr: Jaxpr, length: int, reverse: bool, num_consts: int, num_carry: int
) -> list[Any]:
    # Partial evaluation left only linear carries here, though some start from a known zero.
    linear = [is_undefined_primal(x) or num_consts <= i < num_consts + num_carry for i, x in enumerate(args)]
    carry, ys = cut(cotangents, num_carry)
    body, found = _transposed(jaxpr, num_consts, num_carry, tuple(linear), nonzero(ys))
    consts, xs = cut(pick(args, linear, False), linear[:num_consts].count(False))
    sums = [ops.filled(aval, 0) for aval in body.out_avals[: sum(found[: sum(linear[:num_consts])])]]
    carry = [*sums, *map(ops.instantiate, carry)]
    results = bind_scan(body, consts, carry, [*xs, *pick(ys, nonzero(ys))], length=length, reverse=not reverse)
    return interleave(linear, interleave(found, results, [None] * len(found)), [None] * len(args))


@scan_p.def_axis_batching
def _batching(
    axis: MappedAxis,
    args: Sequence[Any],
    dims: Sequence[Any],
    *,
    jaxpr: Jaxpr,
    num_consts: int,
    num_carry: int,
    **params: Any,
) -> tuple[list[Any], list[Any]]:
    consts, carry, xs = cut(args, num_consts, num_carry)
    const_dims, carry_dims, xs_dims = cut(dims, num_consts, num_carry)
    row_dims = [None if dim is None else max(dim - 1, 0) for dim in xs_dims]
    free = [False] * (len(jaxpr.outvars) - num_carry)

    def derive(mask: Mask) -> Any:
        return batch_jaxpr(jaxpr, axis, [*const_dims, *at_front(mask), *row_dims], [*mask, *free])

    body, out_dims = derive(grow(is_batched(carry_dims), lambda mask: is_batched(derive(mask)[1][:num_carry])))
    carry = [match_axis(*each, axis.size) for each in zip(carry, carry_dims, out_dims, strict=False)]
    xs = [ops.move_axis(x, 0, 1) if dim == 0 else x for x, dim in zip(xs, xs_dims, strict=True)]
    ys_dims = [None if dim is None else 1 for dim in out_dims[num_carry:]]
    return bind_scan(body, consts, carry, xs, **params), [*out_dims[:num_carry], *ys_dims]


@scan_p.def_prune
def _prune(used: Sequence[bool], *, jaxpr: Jaxpr, num_consts: int, num_carry: int, **params: Any) -> Any:
    carry, ys = cut(used, num_carry)
    num_xs = len(jaxpr.invars) - num_consts - num_carry

    def derive(mask: Mask) -> Any:
        return prune_jaxpr(jaxpr, [*mask, *ys], [*[False] * num_consts, *mask, *[False] * num_xs])

    live = grow(carry, lambda mask: derive(mask)[1][num_consts : num_consts + num_carry])
    body, inputs = derive(live)
    return (
        inputs,
        [*live, *ys],
        {"jaxpr": body, "num_consts": sum(inputs[:num_consts]), "num_carry": sum(live), **params},
    )
