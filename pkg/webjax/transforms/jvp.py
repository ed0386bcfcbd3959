"""Forward-mode differentiation: each value travels with its tangent."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array, ConcreteArray, Literal, get_aval
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, eval_jaxpr, pick
from webjax.core.primitive import Primitive
from webjax.core.staging import trace_closed
from webjax.core.tangents import Zero
from webjax.core.trace import CustomJVP, CustomVJP, FlatFunction, Trace, Tracer


class JVPTracer(Tracer):
    __slots__ = ("primal", "tangent")

    def __init__(self, trace: Trace, primal: Any, tangent: Any) -> None:
        self.owner, self.primal, self.tangent, self.aval = trace, primal, tangent, get_aval(primal)

    def to_concrete_value(self) -> ConcreteArray | None:
        return self.primal.to_concrete_value() if isinstance(self.primal, Array) else Literal(self.primal, self.aval)

    def why_abstract(self) -> str:
        return self.primal.why_abstract() if isinstance(self.primal, Tracer) else super().why_abstract()

    def __repr__(self) -> str:
        return f"JVPTracer(primal={self.primal!r})"


class JVPTrace(Trace):
    __slots__ = ()

    def split(self, values: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        primals, tangents = [], []
        for x in values:
            own = type(x) is JVPTracer and x.owner is self
            primals.append(x.primal if own else x)
            tangents.append(x.tangent if own else Zero(get_aval(x).to_tangent_aval()))
        return primals, tangents

    def join(self, primal: Any, tangent: Any) -> Any:
        """A value without a tangent needs no tracer."""
        return (
            primal if type(tangent) is Zero or get_aval(primal).kind not in "fc" else JVPTracer(self, primal, tangent)
        )

    def involved(self, args: Sequence[Any]) -> bool:
        return any(type(x) is JVPTracer and x.owner is self for x in args)

    def process(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        if not self.involved(args):
            return self.parent.process(primitive, args, params)
        out, tangent = self.parent.call(differentiate, primitive, *self.split(args), params)
        return list(map(self.join, out, tangent)) if primitive.multiple_results else self.join(out, tangent)

    def process_custom(self, custom: CustomJVP | CustomVJP, args: Sequence[Any]) -> Sequence[Any]:
        if not self.involved(args):
            return self.parent.process_custom(custom, args)
        if isinstance(custom, CustomJVP):
            return list(map(self.join, *self.parent.call(custom.jvp, *self.split(args))))
        return list(map(self.join, *self.parent.call(_defer_to_backward_pass, custom, *self.split(args))))


def differentiate(
    primitive: Primitive, primals: list[Any], tangents: list[Any], params: dict[str, Any]
) -> tuple[Any, Any]:
    if primitive.jvp is not None:
        return primitive.jvp(primals, tangents, **params)
    if primitive.linear:
        return primitive.bind(*primals, **params), primitive.bind(*map(ops.instantiate, tangents), **params)
    out = primitive.bind(*primals, **params)
    aval = get_aval(out)
    total = Zero(aval.to_tangent_aval())
    if aval.kind not in "fc":
        return out, total
    if primitive.partials is None:
        raise NotImplementedError(f"{primitive.name} has no derivative. Wrap it in custom_jvp, or use stop_gradient.")
    for rule, tangent in zip(primitive.partials, tangents, strict=False):
        if rule is not None and type(tangent) is not Zero:
            total = ops.add_tangents(total, rule(tangent, out, *primals, **params))
    return out, total if get_aval(total).shape == aval.shape else ops.expand_to(total, aval.shape)


def _refuse_forward_mode(*args: Any, name: str, **params: Any) -> Any:
    raise TypeError(
        f"{name} is a custom_vjp function, which has no forward-mode derivative. Use vjp or grad, or custom_jvp."
    )


custom_lin_p = Primitive("custom_lin", lambda *_, out_avals, **__: out_avals, multiple_results=True, higher_order=True)
"""The derivative of a custom_vjp function: a linear map that can only be transposed."""
custom_lin_p.impl = custom_lin_p.lowering = custom_lin_p.jvp = _refuse_forward_mode


def _defer_to_backward_pass(custom: CustomVJP, primals: list[Any], tangents: list[Any]) -> tuple[Any, Any]:
    perturbed = nonzero(tangents)
    outputs, residuals, bwd = custom.fwd(primals, perturbed)
    avals = tuple(get_aval(out).to_tangent_aval() for out in outputs)
    params = {"name": custom.name, "bwd": bwd, "perturbed": perturbed, "out_avals": avals}
    return outputs, custom_lin_p.bind(*residuals, *pick(tangents, perturbed), **params)


@custom_lin_p.def_transpose
def _custom_lin_transpose(cotangents: Any, *args: Any, bwd: Any, perturbed: tuple[bool, ...], **_: Any) -> list[Any]:
    count = len(args) - sum(perturbed)
    return [*[None] * count, *pick(bwd(args[:count], cotangents), perturbed)]


def nonzero(tangents: Sequence[Any]) -> tuple[bool, ...]:
    return tuple(type(t) is not Zero for t in tangents)


def with_zeros(mask: Sequence[bool], tangents: Sequence[Any], primals: Sequence[Any]) -> list[Any]:
    """One tangent for each of `primals`: the next of `tangents` where `mask` is set, else a `Zero`."""
    given = iter(tangents)
    return [next(given) if flag else Zero.from_primal_value(primal) for flag, primal in zip(mask, primals, strict=True)]


def jvp_flat(
    function: FlatFunction, primals: Sequence[Any], tangents: Sequence[Any], name: str = "jvp"
) -> tuple[list[Any], list[Any]]:
    """The outputs of a flat function and their tangents. Tangents may be `Zero` both ways."""
    trace = JVPTrace(name)
    return trace.split(trace.run(function, *map(trace.join, primals, tangents)))


@cached_on_jaxpr
def jvp_jaxpr(
    jaxpr: Jaxpr, nonzeros: Sequence[bool], instantiate: Sequence[bool] | bool = False
) -> tuple[Jaxpr, tuple[bool, ...]]:
    """A jaxpr from (primals, nonzero tangents) to (outputs, nonzero tangents), and which outputs have a tangent.

    Outputs that `instantiate` names get a tangent even if it is zero.
    """
    count = len(jaxpr.invars)
    found: list[bool] = []
    forced = [instantiate] * len(jaxpr.outvars) if isinstance(instantiate, bool) else instantiate

    def differentiated(*args: Any) -> list[Any]:
        primals = args[:count]
        outputs, tangents = jvp_flat(
            lambda *xs: eval_jaxpr(jaxpr, (), *xs), primals, with_zeros(nonzeros, args[count:], primals)
        )
        tangents = [ops.instantiate(t) if force else t for t, force in zip(tangents, forced, strict=True)]
        found.extend(nonzero(tangents))
        return [*outputs, *pick(tangents, found)]

    return trace_closed(differentiated, [*jaxpr.in_avals, *pick(jaxpr.in_avals, nonzeros)], "jvp"), tuple(found)
