"""`Primitive`: an operation that transformations do not look into, with one rule for each of them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from webjax.core.avals import ShapedArray
from webjax.core.caches import Cache
from webjax.core.trace import current

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)
NO_EFFECTS: frozenset[Any] = frozenset()

_inferred = Cache(8192)


class Primitive:
    """Arrays are a primitive's positional arguments. Everything else is a hashable keyword parameter.

    Where `multiple_results` is set, each output in the rules' descriptions is a list.
    """

    foreign = False
    """Whether it came through JAX's interface. Its name then means nothing to a device."""
    batching_sees_all = False
    """Whether a `vmap` with an axis name calls the batching rule even if no operand is mapped."""

    def __init__(
        self,
        name: str,
        abstract_eval: Rule | None = None,
        *,
        multiple_results: bool = False,
        higher_order: bool = False,
    ) -> None:
        self.name = name
        self.multiple_results = multiple_results
        self.higher_order = higher_order
        """Whether its parameters hold jaxprs or functions."""
        self.abstract_eval = abstract_eval
        self.impl: Rule | None = None
        self.lowering: Rule | None = None
        self.complex_lowering: Rule | None = None
        self.jvp: Rule | None = None
        self.partials: Sequence[Rule | None] | None = None
        self.linear = False
        self.transpose: Rule | None = None
        self.batching: Rule | None = None
        self.batching_takes_axis = False
        self.partial_eval: Rule | None = None
        self.prune: Rule | None = None
        self.effects: Callable[..., frozenset[Any]] | None = None

    def __repr__(self) -> str:
        return self.name

    def bind(self, *args: Any, **params: Any) -> Any:
        """Applies the primitive under the current trace."""
        return current.get().process(self, args, params)

    def get_bind_params(self, params: dict[str, Any]) -> dict[str, Any]:
        """The keywords with which to bind an equation of a jaxpr again."""
        return params

    def infer(self, avals: Sequence[ShapedArray], params: dict[str, Any]) -> Any:
        """The outputs' abstract values."""
        if self.abstract_eval is None:
            raise NotImplementedError(f"{self.name} cannot be traced: give it a shape rule with def_abstract_eval.")
        if self.higher_order:
            return self.abstract_eval(*avals, **params)
        key = (self, *avals, *params.items())
        try:
            return _inferred[key]
        except KeyError:
            pass
        except TypeError:
            return self.abstract_eval(*avals, **params)
        return _inferred.store(key, self.abstract_eval(*avals, **params))

    def def_abstract_eval(self, rule: R) -> R:
        """`rule(*avals, **params) -> aval`. It also validates, and raises the user's error."""
        self.abstract_eval = rule
        return rule

    def def_impl(self, rule: R) -> R:
        """`rule(*args, **params) -> output` replaces the device in eager calls."""
        self.impl = rule
        return rule

    def def_lowering(self, rule: R) -> R:
        """`rule(*args, **params) -> output` in simpler primitives, inlined by devices that lack this one."""
        self.lowering = rule
        return rule

    def def_complex_lowering(self, rule: R) -> R:
        """Like `def_lowering`, for complex operands or results. Compiled devices know only real arithmetic."""
        self.complex_lowering = rule
        return rule

    def def_jvp(self, rule: R) -> R:
        """`rule(primals, tangents, **params) -> (output, tangent)`. Some tangents may be `Zero`, never all."""
        self.jvp = rule
        return rule

    def def_partials(self, *rules: Rule | None) -> None:
        """A JVP as one `rule(tangent, output, *primals, **params)` an argument; None where the derivative is zero."""
        self.partials = rules

    def def_transpose(self, rule: R) -> R:
        """`rule(cotangent, *args, **params) -> cotangents`, one for each argument.

        Linear arguments arrive as `UndefinedPrimal`. Return None for the others.
        """
        self.transpose = rule
        return rule

    def def_linear(self, transpose: R) -> R:
        """Declares the primitive linear in all its arguments together, which makes it its own JVP."""
        self.linear = True
        self.transpose = transpose
        return transpose

    def def_batching(self, rule: R) -> R:
        """`rule(args, batch_axes, **params) -> (output, batch_axis)`. An unbatched value's axis is None."""
        self.batching = rule
        return rule

    def def_axis_batching(self, rule: R) -> R:
        """Like `def_batching`, with the `MappedAxis` first. Also called when only the effects name that axis."""
        self.batching, self.batching_takes_axis = rule, True
        return rule

    def def_partial_eval(self, rule: R) -> R:
        """`rule(trace, args, unknowns, **params) -> outputs` runs the known part and stages the rest."""
        self.partial_eval = rule
        return rule

    def def_prune(self, rule: R) -> R:
        """`rule(used_outputs, **params) -> (used_inputs, kept_outputs, params)` drops dead code inside."""
        self.prune = rule
        return rule

    def def_effects(self, rule: R) -> R:
        """`rule(**params) -> frozenset` of what the primitive does besides computing its outputs."""
        self.effects = rule
        return rule
