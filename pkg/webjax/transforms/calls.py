"""Primitives that call a jaxpr. Each rule transforms the callee, once, and calls the result."""

from collections.abc import Sequence
from typing import Any

from webjax.core.jaxpr import Jaxpr, interleave, pick, prune_jaxpr
from webjax.core.primitive import Primitive
from webjax.core.tangents import is_undefined_primal
from webjax.runtime.dispatch import run_jaxpr
from webjax.transforms.batching import MappedAxis, batch_jaxpr
from webjax.transforms.jvp import jvp_jaxpr, nonzero, with_zeros
from webjax.transforms.partial_eval import PartialTrace, split_jaxpr
from webjax.transforms.transpose import spread_cotangents, transpose_jaxpr


def call_primitive(name: str) -> Primitive:
    """A primitive that calls its `jaxpr` parameter, and passes its other parameters on unchanged."""
    primitive = Primitive(name, lambda *_, jaxpr, **__: jaxpr.out_avals, multiple_results=True, higher_order=True)
    primitive.def_impl(lambda *args, jaxpr, **_: run_jaxpr(jaxpr, args))

    @primitive.def_jvp
    def jvp(primals: Sequence[Any], tangents: Sequence[Any], *, jaxpr: Jaxpr, **params: Any) -> tuple[Any, Any]:
        mask, count = nonzero(tangents), len(jaxpr.outvars)
        derived, out_mask = jvp_jaxpr(jaxpr, mask)
        results = primitive.bind(*primals, *pick(tangents, mask), jaxpr=derived, **params)
        return results[:count], with_zeros(out_mask, results[count:], results[:count])

    @primitive.def_partial_eval
    def partial_eval(
        trace: PartialTrace, args: Sequence[Any], unknowns: Sequence[bool], *, jaxpr: Jaxpr, **params: Any
    ) -> Any:
        split, known = split_jaxpr(jaxpr, unknowns), pick(args, unknowns, False)
        outputs, residuals = split.separate(known, primitive.bind(*known, jaxpr=split.known, **params))
        staged = trace.stage(primitive, [*residuals, *pick(args, unknowns)], {"jaxpr": split.unknown, **params})
        return interleave(split.unknown_outputs, staged, outputs)

    @primitive.def_transpose
    def transpose(cotangents: Sequence[Any], *args: Any, jaxpr: Jaxpr, **params: Any) -> list[Any]:
        linear, mask = list(map(is_undefined_primal, args)), nonzero(cotangents)
        derived, found = transpose_jaxpr(jaxpr, linear, mask)
        results = primitive.bind(*pick(args, linear, False), *pick(cotangents, mask), jaxpr=derived, **params)
        return spread_cotangents(linear, found, results)

    @primitive.def_axis_batching
    def batching(
        axis: MappedAxis, args: Sequence[Any], dims: Sequence[Any], *, jaxpr: Jaxpr, **params: Any
    ) -> tuple[Any, Any]:
        derived, out_dims = batch_jaxpr(jaxpr, axis, dims)
        return primitive.bind(*args, jaxpr=derived, **params), out_dims

    @primitive.def_prune
    def prune(used: Sequence[bool], *, jaxpr: Jaxpr, **params: Any) -> tuple[Any, Any, dict[str, Any]]:
        derived, inputs = prune_jaxpr(jaxpr, used)
        return inputs, used, {"jaxpr": derived, **params}

    return primitive


jit_p = call_primitive("jit")
