"""Staging: the trace that records a jaxpr instead of computing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.core import source
from webjax.core.array import Array, ConcreteArray, Literal, get_aval
from webjax.core.avals import ShapedArray, ShapeDtypeStruct
from webjax.core.caches import Cache
from webjax.core.config import config
from webjax.core.jaxpr import Atom, Jaxpr, JaxprEqn, Var, eval_jaxpr, jaxpr_as_fun
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero
from webjax.core.trace import CustomJVP, CustomVJP, FlatFunction, Trace, Tracer, current


class JitTracer(Tracer):
    __slots__ = ("variable",)

    def __init__(self, trace: Trace, var: Var) -> None:
        self.owner, self.variable, self.aval = trace, var, var.aval


class StagingTrace(Trace):
    """Records every operation. Values from outside, tracers of other traces included, become constants."""

    __slots__ = ("allow_escaped", "constants", "eqns")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.eqns: list[JaxprEqn] = []
        self.constants: dict[int, tuple[Var, Any]] = {}
        self.allow_escaped: bool = getattr(self.parent, "allow_escaped", False)

    def new_input(self, aval: ShapedArray) -> JitTracer:
        return JitTracer(self, Var(aval))

    def owns(self, x: Any) -> bool:
        return type(x) is JitTracer and x.owner is self

    def atom(self, x: Any) -> Atom:
        if type(x) is JitTracer and x.owner is self:
            return x.variable
        if isinstance(x, Tracer):
            if not x.owner.alive and not self.allow_escaped:
                x.raise_escaped()
        elif isinstance(x, ConcreteArray):
            literal = x.as_literal()
            if literal is not None:
                return literal
        elif not (isinstance(x, np.ndarray) and x.ndim) and type(x) is not ShapeDtypeStruct:
            return Literal(x, get_aval(x))
        if id(x) not in self.constants:
            self.constants[id(x)] = Var(get_aval(x)), x
        return self.constants[id(x)][0]

    def stage(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        """Records one equation and returns its outputs."""
        atoms = [self.atom(x) for x in args]
        result = primitive.infer([atom.aval for atom in atoms], params)
        outvars = [Var(aval) for aval in result] if primitive.multiple_results else [Var(result)]
        self.eqns.append(JaxprEqn(primitive, atoms, outvars, params, source.user_line()))
        return [JitTracer(self, var) for var in outvars] if primitive.multiple_results else JitTracer(self, outvars[0])

    process = stage

    def process_custom(self, custom: CustomJVP | CustomVJP, args: Sequence[Any]) -> Sequence[Any]:
        jaxpr, consts = self.call(trace_to_jaxpr, custom.fun, [get_aval(x) for x in args], custom.name)
        primitive = custom_jvp_call_p if isinstance(custom, CustomJVP) else custom_vjp_call_p
        params = {"name": custom.name, "call_jaxpr": jaxpr, "rule": _StagedRule(custom, consts)}
        return self.stage(primitive, [*consts, *args], params)

    def finish(self, inputs: Sequence[JitTracer], outputs: Sequence[Any]) -> tuple[Jaxpr, list[Any]]:
        """The jaxpr so far, whose leading inputs are its constants, and their values."""
        outvars = [self.atom(x) for x in outputs]
        constants = list(self.constants.values())
        invars = [var for var, _ in constants] + [tracer.variable for tracer in inputs]
        return Jaxpr((), invars, outvars, self.eqns), [value for _, value in constants]


def trace_to_jaxpr(
    function: FlatFunction, avals: Sequence[ShapedArray], name: str = "jit", *, allow_escaped: bool = False
) -> tuple[Jaxpr, list[Any]]:
    """Traces a function from flat arrays to a list of arrays. Call the result as `jaxpr(*consts, *args)`."""
    trace = StagingTrace(name)
    trace.allow_escaped |= allow_escaped
    inputs = [trace.new_input(aval) for aval in avals]
    return trace.finish(inputs, trace.run(function, *inputs))


def trace_closed(function: FlatFunction, avals: Sequence[ShapedArray], name: str = "jit") -> Jaxpr:
    """Traces a function that closes over no tracer. Its constant arrays are embedded, so its inputs are `avals`."""
    jaxpr, consts = trace_to_jaxpr(function, avals, name)
    if not consts:
        return jaxpr
    embedded = []
    for var, value in zip(jaxpr.invars, consts, strict=False):
        if isinstance(value, Tracer):
            value.raise_escaped()
        embedded.append(JaxprEqn(constant_p, (), [var], {"value": Embedded(value)}))
    return Jaxpr((), jaxpr.invars[len(consts) :], jaxpr.outvars, embedded + jaxpr.eqns)


class Embedded:
    """An array as a primitive's parameter, hashed by identity."""

    __slots__ = ("array", "aval")

    def __init__(self, array: Any) -> None:
        self.array, self.aval = array, get_aval(array)

    def __repr__(self) -> str:
        return str(self.aval)


constant_p = Primitive("constant", lambda *, value: value.aval, higher_order=True)
constant_p.def_impl(lambda *, value: value.array)

_lowered = Cache(1024)


def lowering_jaxpr(primitive: Primitive, rule: Any, avals: Sequence[ShapedArray], params: dict[str, Any]) -> Jaxpr:
    """The jaxpr of one of a primitive's lowerings."""
    if rule is None:
        operands = ", ".join(map(str, avals))
        raise NotImplementedError(f"{primitive.name} has no lowering for ({operands}), so no device can run it.")

    def flat(*args: Any) -> Sequence[Any]:
        result = rule(*args, **params)
        return result if primitive.multiple_results else [result]

    key = (rule, config.trace_key, *avals, *params.items())
    try:
        return _lowered[key]
    except KeyError:
        return _lowered.store(key, trace_closed(flat, avals, primitive.name))
    except TypeError:
        return trace_closed(flat, avals, primitive.name)


class _StagedRule:
    """A custom derivative inside a jaxpr, where the function's constants have become leading arguments.

    The rule is only run if someone differentiates. By then the tracers that it closes over may be dead, so it is
    traced and they are replaced with those arguments.
    """

    def __init__(self, custom: CustomJVP | CustomVJP, consts: Sequence[Any]) -> None:
        self.custom, self.consts = custom, consts
        self.closes_over_tracers = any(isinstance(x, Tracer) for x in consts)

    def __repr__(self) -> str:
        return self.custom.name

    def _revive(self, rule: Callable[..., Any], now: Sequence[Any], *groups: Sequence[Any]) -> list[Any]:
        """Calls `rule`, which maps lists of values to lists of values, with the dead tracers replaced."""
        if not self.closes_over_tracers:
            return list(rule(*groups))
        results: list[Any] = []

        def flat(*args: Any) -> list[Any]:
            results.extend(rule(*_refill(groups, args)))
            return _arrays_in(results)

        avals = [get_aval(x) for x in _arrays_in(groups)]
        jaxpr, captured = trace_to_jaxpr(flat, avals, self.custom.name, allow_escaped=True)
        replacement = {id(old): new for old, new in zip(self.consts, now, strict=True)}
        return _refill(
            results, eval_jaxpr(jaxpr, (), *[replacement.get(id(x), x) for x in captured], *_arrays_in(groups))
        )

    def _refuse_perturbed(self, perturbed: Sequence[bool]) -> None:
        if any(perturbed[: len(self.consts)]):
            raise TypeError(
                f"{self.custom.name} has a custom derivative, and closes over a value that is being differentiated. "
                "Pass that value as an argument."
            )

    def rebuild(self, jaxpr: Jaxpr) -> CustomJVP | CustomVJP:
        custom, count = self.custom, len(self.consts)

        def jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
            self._refuse_perturbed([type(t) is not Zero for t in tangents])
            return self._revive(custom[2], primals[:count], primals[count:], tangents[count:])

        def fwd(primals: Sequence[Any], perturbed: Sequence[bool]) -> Any:
            self._refuse_perturbed(perturbed)
            rules = []

            def forward(args: Sequence[Any]) -> Any:
                outputs, residuals, rule = custom[2](args, perturbed[count:])  # type: ignore[misc]
                rules.append(rule)
                return outputs, residuals

            def bwd(saved: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
                (result,) = self._revive(lambda *both: [rules[0](*both)], saved[:count], saved[count:], cotangents)
                return [*map(Zero.from_primal_value, saved[:count]), *result]

            outputs, residuals = self._revive(forward, primals[:count], primals[count:])
            return outputs, [*primals[:count], *residuals], bwd

        if isinstance(custom, CustomJVP):
            return CustomJVP(custom.name, jaxpr_as_fun(jaxpr), jvp)
        return CustomVJP(custom.name, jaxpr_as_fun(jaxpr), fwd)


def _arrays_in(groups: Sequence[Sequence[Any]]) -> list[Any]:
    return [x for group in groups for x in group if type(x) is not Zero]


def _refill(groups: Sequence[Sequence[Any]], arrays: Sequence[Any]) -> list[Any]:
    remaining = iter(arrays)
    return [[x if type(x) is Zero else next(remaining) for x in group] for group in groups]


class _CustomCall(Primitive):
    def __init__(self, name: str) -> None:
        super().__init__(
            name, lambda *_, call_jaxpr, **__: call_jaxpr.out_avals, multiple_results=True, higher_order=True
        )

    def bind(self, *args: Array, **params: Any) -> Any:
        trace = current.get()
        if type(trace) is StagingTrace:
            return trace.stage(self, args, params)
        return trace.process_custom(params["rule"].rebuild(params["call_jaxpr"]), args)


custom_jvp_call_p = _CustomCall("custom_jvp_call")
custom_vjp_call_p = _CustomCall("custom_vjp_call")

INLINED_CALLS = {
    "jit": "jaxpr",
    "checkpoint": "jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
}
"""Primitives that a device treats as a plain call, with the parameter that holds the callee."""
