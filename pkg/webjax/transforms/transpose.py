"""Transposition: running a linear jaxpr backwards. After linearisation, it is reverse mode."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import source
from webjax.core.jaxpr import Jaxpr, Var, cached_on_jaxpr, eval_jaxpr, interleave, pick
from webjax.core.staging import custom_jvp_call_p, custom_vjp_call_p, trace_closed
from webjax.core.tangents import UndefinedPrimal, Zero, is_undefined_primal
from webjax.transforms.jvp import nonzero, with_zeros
from webjax.transforms.partial_eval import split_jaxpr


def backward_pass(jaxpr: Jaxpr, args: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
    """The cotangent of each input that is an `UndefinedPrimal` in `args`, and None for the others.

    Equations that do not depend on those inputs are evaluated first. Cotangents may be `Zero` both ways.
    """
    known = {var: x for var, x in zip(jaxpr.invars, args, strict=True) if not is_undefined_primal(x)}
    totals: dict[Any, Any] = {}

    def read(atom: Any) -> Any:
        return atom if type(atom) is not Var else known[atom] if atom in known else UndefinedPrimal(atom.aval)

    def accumulate(atoms: Sequence[Any], values: Sequence[Any]) -> None:
        for atom, value in zip(atoms, values, strict=True):
            if value is not None and type(value) is not Zero and type(atom) is Var and atom not in known:
                totals[atom] = ops.add(totals[atom], value) if atom in totals else value

    def take(var: Var) -> Any:
        return totals.pop(var) if var in totals else Zero(var.aval.to_tangent_aval())

    linear, outer = [], source.replayed[0]
    try:
        for eqn in jaxpr.eqns:
            if any(type(atom) is Var and atom not in known for atom in eqn.invars):
                linear.append(eqn)
            else:
                result = eqn.primitive.bind(*map(read, eqn.invars), **eqn.params)
                known.update(zip(eqn.outvars, result if eqn.primitive.multiple_results else [result], strict=True))
        accumulate(jaxpr.outvars, cotangents)
        for eqn in reversed(linear):
            primitive, source.replayed[0] = eqn.primitive, eqn.source
            if not any(var in totals for var in eqn.outvars):
                continue
            if primitive.transpose is None:
                raise NotImplementedError(
                    f"{primitive.name} is not linear, so it cannot be transposed. Check any custom_jvp rule."
                )
            incoming = list(map(take, eqn.outvars)) if primitive.multiple_results else take(eqn.outvars[0])
            accumulate(eqn.invars, primitive.transpose(incoming, *map(read, eqn.invars), **eqn.params))
    finally:
        source.replayed[0] = outer
    return [None if var in known else take(var) for var in jaxpr.invars]


@cached_on_jaxpr
def transpose_jaxpr(
    jaxpr: Jaxpr, linear: Sequence[bool], nonzeros: Sequence[bool], instantiate: Sequence[bool] | bool = False
) -> tuple[Jaxpr, tuple[bool, ...]]:
    """A jaxpr from (the other inputs, nonzero output cotangents) to the linear inputs' nonzero cotangents.

    Also returns which linear inputs have one. `instantiate` forces that for each linear input that it names.
    """
    count = len(linear) - sum(linear)
    found: list[bool] = []
    forced = [instantiate] * sum(linear) if isinstance(instantiate, bool) else instantiate

    def transposed(*args: Any) -> list[Any]:
        # Splitting first untangles nested calls and loops that mix linear and other values.
        split = split_jaxpr(jaxpr, linear, True)
        _, residuals = split.separate(args[:count], eval_jaxpr(split.known, (), *args[:count]))
        undefined = [UndefinedPrimal(aval) for aval in pick(jaxpr.in_avals, linear)]
        results = backward_pass(
            split.unknown, [*residuals, *undefined], with_zeros(nonzeros, args[count:], jaxpr.outvars)
        )
        results = [
            ops.instantiate(c) if force else c for c, force in zip(results[len(residuals) :], forced, strict=True)
        ]
        found.extend(nonzero(results))
        return pick(results, found)

    avals = [*pick(jaxpr.in_avals, linear, False), *pick(jaxpr.out_avals, nonzeros)]
    return trace_closed(transposed, avals, "transpose"), tuple(found)


def spread_cotangents(linear: Sequence[bool], found: Sequence[bool], results: Sequence[Any]) -> list[Any]:
    """What a transpose rule returns, from the results of a jaxpr that `transpose_jaxpr` made."""
    return interleave(linear, interleave(found, results, [None] * len(found)), [None] * len(linear))


for _call in (custom_jvp_call_p, custom_vjp_call_p):
    _call.def_transpose(lambda cotangents, *args, call_jaxpr, **_: backward_pass(call_jaxpr, args, cotangents))
