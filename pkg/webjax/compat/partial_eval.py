"""`jax.interpreters.partial_eval`: tracing flat functions, with all inputs unknown or only some."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax.compat.flat_functions import WrappedFun
from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, pick, prune_jaxpr
from webjax.core.staging import JitTracer, trace_to_jaxpr
from webjax.transforms.partial_eval import PartialTrace

DynamicJaxprTracer = JaxprTracer = JitTracer


class PartialVal(NamedTuple):
    """The type of an unknown value, or a known value."""

    aval: ShapedArray | None
    const: Any

    @classmethod
    def known(cls, const: Any) -> "PartialVal":
        return cls(None, const)

    @classmethod
    def unknown(cls, aval: ShapedArray) -> "PartialVal":
        return cls(aval, None)

    def is_known(self) -> bool:
        return self.aval is None

    def get_known(self) -> Any:
        return self.const

    def get_aval(self) -> ShapedArray:
        return self.aval or get_aval(self.const)


def _with_constvars(jaxpr: Jaxpr, count: int) -> Jaxpr:
    return jaxpr.replace(constvars=jaxpr.invars[:count], invars=jaxpr.invars[count:]).jaxpr


def _each(flags: bool | Sequence[bool], items: Sequence[Any]) -> Sequence[bool]:
    return [flags] * len(items) if isinstance(flags, bool) else flags


def trace_to_jaxpr_dynamic(fun: WrappedFun, in_avals: Sequence[ShapedArray]) -> tuple[Jaxpr, list[Any], list[Any]]:
    """The jaxpr of `fun`, the types of its outputs, and its constants."""
    jaxpr, consts = trace_to_jaxpr(fun.call_wrapped, in_avals)
    return _with_constvars(jaxpr, len(consts)), jaxpr.out_avals, consts


def trace_to_jaxpr_nounits(
    fun: WrappedFun, pvals: Sequence[PartialVal], instantiate: bool | Sequence[bool] = False
) -> tuple[Jaxpr, list[PartialVal], list[Any]]:
    """Computes what the known inputs decide. Returns the rest as a jaxpr, all outputs, and the jaxpr's constants."""
    trace = PartialTrace(fun.debug_info.traced_for if fun.debug_info else "partial evaluation")
    args = [const if aval is None else trace.new_input(aval) for aval, const in pvals]
    outputs = trace.run(fun.call_wrapped, *args)
    staged = [forced or trace.owns(x) for x, forced in zip(outputs, _each(instantiate, outputs), strict=True)]
    jaxpr, consts = trace.finish_pruned(list(filter(trace.owns, args)), pick(outputs, staged))
    results = [PartialVal.unknown(get_aval(x)) if later else PartialVal.known(x) for x, later in zip(outputs, staged)]
    return _with_constvars(jaxpr, len(consts)), results, consts


def dce_jaxpr(
    jaxpr: Jaxpr, used_outputs: bool | Sequence[bool], instantiate: bool | Sequence[bool] = False
) -> tuple[Jaxpr, list[bool]]:
    """`jaxpr` without its dead code, and which inputs it still takes."""
    pruned, kept = prune_jaxpr(jaxpr, _each(used_outputs, jaxpr.outvars), instantiate)
    return pruned.jaxpr, list(kept)


__all__ = [
    "DynamicJaxprTracer", "JaxprTracer", "PartialVal", "dce_jaxpr", "trace_to_jaxpr_dynamic", "trace_to_jaxpr_nounits",
]  # fmt: skip
