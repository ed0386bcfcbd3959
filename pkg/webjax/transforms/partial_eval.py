"""Partial evaluation: run what is known now, and stage the rest. Applied to a JVP, it is linearisation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax.core.array import get_aval
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, eval_jaxpr, interleave, pick, prune_jaxpr
from webjax.core.primitive import Primitive
from webjax.core.staging import StagingTrace, trace_closed
from webjax.core.tangents import Zero
from webjax.core.trace import CustomJVP, CustomVJP, FlatFunction
from webjax.transforms.jvp import jvp_flat, nonzero


class PartialTrace(StagingTrace):
    """Its own tracers are the unknown values. Known values that an unknown one needs become constants: residuals."""

    __slots__ = ()

    def process(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        unknowns = [self.owns(x) for x in args]
        if True not in unknowns:
            return self.parent.process(primitive, args, params)
        if primitive.partial_eval is not None:
            return self.parent.call(primitive.partial_eval, self, args, unknowns, **params)
        return self.stage(primitive, args, params)

    def process_custom(self, custom: CustomJVP | CustomVJP, args: Sequence[Any]) -> Sequence[Any]:
        return self.call(custom.fun, *args) if any(map(self.owns, args)) else self.parent.process_custom(custom, args)

    def finish_pruned(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Jaxpr, list[Any]]:
        """Like `finish`, without dead code and the residuals that only it needed."""
        jaxpr, residuals = self.finish(inputs, outputs)
        jaxpr, kept = prune_jaxpr(jaxpr, [True] * len(outputs), [False] * len(residuals) + [True] * len(inputs))
        return jaxpr, pick(residuals, kept[: len(residuals)])


def linearize_flat(
    function: FlatFunction, primals: Sequence[Any], name: str = "linearize"
) -> tuple[list[Any], Jaxpr, list[Any], tuple[bool, ...]]:
    """The outputs, a linear jaxpr, its residuals, and which outputs have a tangent.

    The jaxpr maps the residuals and one tangent for each primal to the outputs' nonzero tangents.
    """
    trace = PartialTrace(name)
    inputs = [trace.new_input(get_aval(x).to_tangent_aval()) for x in primals]
    outputs, tangents = trace.run(jvp_flat, function, primals, inputs, name)
    # A linear function's known outputs can only be zero.
    tangents = [t if trace.owns(t) else Zero(get_aval(t)) for t in tangents]
    mask = nonzero(tangents)
    return outputs, *trace.finish_pruned(inputs, pick(tangents, mask)), mask


class Split(NamedTuple):
    """A jaxpr in two parts."""

    known: Jaxpr
    """From the known inputs to the known outputs, then the computed residuals."""
    unknown: Jaxpr
    """From all residuals, then the unknown inputs, to the unknown outputs."""
    unknown_outputs: tuple[bool, ...]
    forwarded: tuple[int | None, ...]
    """For each residual, which known input it is, or None if `known` computes it."""

    def separate(self, known_inputs: Sequence[Any], known_results: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The known outputs and all residuals, from what `known` took and returned."""
        count = self.unknown_outputs.count(False)
        computed = iter(known_results[count:])
        return list(known_results[:count]), [next(computed) if i is None else known_inputs[i] for i in self.forwarded]


@cached_on_jaxpr
def split_jaxpr(jaxpr: Jaxpr, unknowns: Sequence[bool], instantiate: Sequence[bool] | bool = False) -> Split:
    """Splits a jaxpr by which inputs are unknown. Outputs that `instantiate` names count as unknown regardless."""
    forced = [instantiate] * len(jaxpr.outvars) if isinstance(instantiate, bool) else instantiate
    rest: list[Any] = []

    def known_part(*known: Any) -> list[Any]:
        trace = PartialTrace("partial evaluation")
        inputs = [trace.new_input(aval) for aval in pick(jaxpr.in_avals, unknowns)]
        outputs = trace.run(eval_jaxpr, jaxpr, (), *interleave(unknowns, inputs, known))
        mask = tuple(force or trace.owns(x) for x, force in zip(outputs, forced, strict=True))
        unknown, residuals = trace.finish_pruned(inputs, pick(outputs, mask))
        positions = {id(x): i for i, x in enumerate(known)}
        rest.extend((unknown, mask, tuple(positions.get(id(x)) for x in residuals)))
        return [*pick(outputs, mask, False), *[x for x in residuals if id(x) not in positions]]

    known = trace_closed(known_part, pick(jaxpr.in_avals, unknowns, False), "partial evaluation")
    return Split(prune_jaxpr(known, [True] * len(known.outvars), True)[0], *rest)
