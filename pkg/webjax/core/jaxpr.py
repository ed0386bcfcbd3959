"""Jaxprs: traced programs as a list of primitive applications."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from webjax.core import source
from webjax.core.array import Literal
from webjax.core.avals import ShapedArray
from webjax.core.config import config
from webjax.core.primitive import NO_EFFECTS, Primitive
from webjax.core.trace import NamedAxis, axis_sizes

F = TypeVar("F", bound=Callable[..., Any])


class Var:
    __slots__ = ("aval",)

    def __init__(self, aval: ShapedArray) -> None:
        self.aval = aval

    def __repr__(self) -> str:
        return f"Var(id={id(self)}):{self.aval}"


Atom = Var | Literal


class JaxprEqn:
    __slots__ = ("invars", "outvars", "params", "primitive", "source")

    def __init__(
        self,
        primitive: Primitive,
        invars: Sequence[Atom],
        outvars: Sequence[Var],
        params: dict[str, Any],
        origin: source.Source = None,
    ) -> None:
        self.primitive, self.invars, self.outvars, self.params, self.source = primitive, invars, outvars, params, origin

    @property
    def effects(self) -> frozenset[Any]:
        return effects_of(self.primitive, self.params)

    @property
    def source_info(self) -> source.Source:
        return self.source

    def replace(self, *, effects: Any = None, **changes: Any) -> "JaxprEqn":
        """A copy with some fields changed. Its effects follow from its primitive and parameters."""
        fields = {name: getattr(self, name) for name in ("primitive", "invars", "outvars", "params")}
        return JaxprEqn(origin=changes.pop("source_info", self.source), **{**fields, **changes})

    def __repr__(self) -> str:
        outputs, inputs = (" ".join(str(v.aval) for v in side) for side in (self.outvars, self.invars))
        return f"{outputs} = {self.primitive} {inputs}"


class Jaxpr:
    """A program. Only those that `make_jaxpr` returns have `constvars`: inside webjax, constants are leading inputs."""

    __slots__ = ("__weakref__", "_effects", "consts", "constvars", "derived", "eqns", "invars", "outvars")

    def __init__(
        self,
        constvars: Sequence[Var],
        invars: Sequence[Var],
        outvars: Sequence[Atom],
        eqns: Sequence[JaxprEqn],
        consts: Sequence[Any] = (),
    ) -> None:
        self.constvars, self.invars, self.outvars = list(constvars), list(invars), list(outvars)
        self.eqns, self.consts = list(eqns), list(consts)
        self.derived: dict[Any, Any] = {}
        """Transformed and compiled forms, which live as long as this jaxpr."""
        self._effects: frozenset[Any] | None = None

    debug_info = None

    def __del__(self, dying: list[Any] = []) -> None:  # noqa: B006 - shared by all jaxprs, even as Python exits
        # Freeing nested jaxprs would recurse in C, and overflow the browser's stack. The outermost frees them in turn.
        is_outermost = not dying
        dying.append((getattr(self, "eqns", None), getattr(self, "derived", None)))
        self.eqns, self.derived = [], {}
        if is_outermost:
            try:
                while len(dying) > 1 or dying[0]:
                    dying[0] = dying.pop() if len(dying) > 1 else None
            finally:
                dying.clear()

    @property
    def jaxpr(self) -> "Jaxpr":
        """The program without the values of its constants, which JAX's interface has as a type of its own."""
        if OpenJaxpr not in self.derived:
            self.derived[OpenJaxpr] = OpenJaxpr(self.constvars, self.invars, self.outvars, self.eqns)
        return self.derived[OpenJaxpr]

    @property
    def literals(self) -> list[Any]:
        return self.consts

    @property
    def in_avals(self) -> list[ShapedArray]:
        return [var.aval for var in self.invars]

    @property
    def out_avals(self) -> list[ShapedArray]:
        return [atom.aval for atom in self.outvars]

    @property
    def effects(self) -> frozenset[Any]:
        if self._effects is None:
            self._effects = NO_EFFECTS.union(*[eqn.effects for eqn in self.eqns])
        return self._effects

    def replace(self, **changes: Any) -> "Jaxpr":
        fields = {name: getattr(self, name) for name in ("constvars", "invars", "outvars", "eqns", "consts")}
        return Jaxpr(**{**fields, **changes})

    def pretty_print(self) -> str:
        from webjax.core.printing import format_jaxpr

        return format_jaxpr(self)

    __repr__ = pretty_print


class OpenJaxpr(Jaxpr):
    """JAX's `Jaxpr`. Effects follow from the equations, so that argument is not needed."""

    __slots__ = ()

    def __init__(
        self, constvars: Any, invars: Any, outvars: Any, eqns: Any, effects: Any = None, debug_info: Any = None
    ) -> None:
        super().__init__(constvars, invars, outvars, eqns)

    @property
    def jaxpr(self) -> Jaxpr:
        raise AttributeError("Only a ClosedJaxpr has a jaxpr inside.")

    def replace(self, *, effects: Any = None, debug_info: Any = None, **changes: Any) -> Jaxpr:
        return super().replace(**changes).jaxpr


def jaxprs_in(params: dict[str, Any]) -> list[Jaxpr]:
    values = [item for value in params.values() for item in (value if type(value) is tuple else (value,))]
    return [value for value in values if isinstance(value, Jaxpr)]


def effects_of(primitive: Primitive, params: dict[str, Any]) -> frozenset[Any]:
    if primitive.effects is not None:
        return primitive.effects(**params)
    if primitive.higher_order:
        return NO_EFFECTS.union(*[jaxpr.effects for jaxpr in jaxprs_in(params)])
    return NO_EFFECTS


def has_side_effects(effects: frozenset[Any]) -> bool:
    return bool(effects) and any(type(effect) is not NamedAxis for effect in effects)


def cached_on_jaxpr(derive: F) -> F:
    """Remembers `derive(jaxpr, *hashable)` for as long as `jaxpr` lives. Lists count as tuples."""

    @functools.wraps(derive)
    def cached(jaxpr: Jaxpr, *args: Any) -> Any:
        args = tuple(tuple(arg) if type(arg) is list else arg for arg in args)
        key = (derive, config.trace_key, axis_sizes.get(), *args)
        if key not in jaxpr.derived:
            jaxpr.derived[key] = derive(jaxpr, *args)
        return jaxpr.derived[key]

    return cast(F, cached)


def eval_jaxpr(jaxpr: Jaxpr, consts: Sequence[Any], *args: Any) -> list[Any]:
    """Binds each equation under the current trace."""
    if len(args) != len(jaxpr.invars):
        raise TypeError(f"eval_jaxpr: the jaxpr takes {len(jaxpr.invars)} arguments, got {len(args)}.")
    values: dict[Any, Any] = dict(zip(jaxpr.invars, args, strict=True))
    values.update(zip(jaxpr.constvars, consts, strict=True))
    outer = source.replayed[0]
    try:
        for eqn in jaxpr.eqns:
            source.replayed[0] = eqn.source or outer
            result = eqn.primitive.bind(*[values[x] if type(x) is Var else x for x in eqn.invars], **eqn.params)
            if eqn.primitive.multiple_results:
                values.update(zip(eqn.outvars, result, strict=True))
            else:
                values[eqn.outvars[0]] = result
    finally:
        source.replayed[0] = outer
    return [values[x] if type(x) is Var else x for x in jaxpr.outvars]


def jaxpr_as_fun(jaxpr: Jaxpr) -> Callable[..., list[Any]]:
    return functools.partial(eval_jaxpr, jaxpr, jaxpr.consts)


@cached_on_jaxpr
def prune_jaxpr(
    jaxpr: Jaxpr, used_outputs: Sequence[bool], keep_inputs: Sequence[bool] | bool = False
) -> tuple[Jaxpr, list[bool]]:
    """Drops unused outputs, the dead code behind them, and unused inputs that `keep_inputs` does not name.

    Returns the smaller jaxpr and which inputs it kept.
    """
    outvars = [atom for atom, used in zip(jaxpr.outvars, used_outputs, strict=True) if used]
    live = {atom for atom in outvars if type(atom) is Var}
    eqns = []
    for eqn in reversed(jaxpr.eqns):
        if live.isdisjoint(eqn.outvars) and not has_side_effects(eqn.effects):
            continue
        if eqn.primitive.prune is not None:
            inputs, outputs, params = eqn.primitive.prune([var in live for var in eqn.outvars], **eqn.params)
            eqn = JaxprEqn(eqn.primitive, pick(eqn.invars, inputs), pick(eqn.outvars, outputs), params, eqn.source)
        eqns.append(eqn)
        live.update([atom for atom in eqn.invars if type(atom) is Var])
    keep = [keep_inputs] * len(jaxpr.invars) if isinstance(keep_inputs, bool) else keep_inputs
    kept = [forced or var in live for var, forced in zip(jaxpr.invars, keep, strict=True)]
    return Jaxpr(jaxpr.constvars, pick(jaxpr.invars, kept), outvars, eqns[::-1], jaxpr.consts), kept


def pick(items: Sequence[Any], mask: Sequence[bool], wanted: bool = True) -> list[Any]:
    """The items whose flag is `wanted`."""
    return [item for item, flag in zip(items, mask, strict=True) if bool(flag) == wanted]


def interleave(mask: Sequence[bool], if_true: Sequence[Any], if_false: Sequence[Any]) -> list[Any]:
    """Undoes two `pick`s."""
    sources = iter(if_false), iter(if_true)
    return [next(sources[bool(flag)]) for flag in mask]
