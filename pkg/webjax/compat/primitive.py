"""Users' own primitives, and the tables in which JAX keeps their rules."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import primitive
from webjax.core.array import Array, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.primitive import NO_EFFECTS, Rule
from webjax.core.trace import eval_trace


class _AnyPrimitive(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, primitive.Primitive) if cls is Primitive else super().__instancecheck__(instance)


class Primitive(primitive.Primitive, metaclass=_AnyPrimitive):
    """An operation whose rules the user gives. Devices always inline its lowering, whatever its name."""

    foreign = True
    call_primitive = map_primitive = False

    def __init__(self, name: str) -> None:
        # A subclass may define these as methods, or at class level.
        declared = {key: getattr(self, key) for key in ("multiple_results", "impl") if hasattr(self, key)}
        # The parameters can be anything, so the shape rule is not memoised.
        super().__init__(name, higher_order=True)
        vars(self).update(declared)

    def infer(self, avals: Sequence[ShapedArray], params: dict[str, Any]) -> Any:
        result = super().infer(avals, params)
        try:
            if isinstance(result, (tuple, list)) != self.multiple_results:
                raise TypeError(f"It returned {result!r}, and multiple_results is {self.multiple_results}.")
            return list(map(_as_aval, result)) if self.multiple_results else _as_aval(result)
        except TypeError as error:
            raise TypeError(f"The shape rule of {self.name} must give a ShapedArray for each result. {error}") from None

    def def_effectful_abstract_eval(self, rule: Rule) -> Rule:
        """`rule(*avals, **params) -> (aval, effects)`. Once it has reported an effect, no call is dropped as dead."""
        seen: set[Any] = set()

        def abstract_eval(*avals: ShapedArray, **params: Any) -> Any:
            result, effects = rule(*avals, **params)
            seen.update(effects)
            return result

        self.abstract_eval, self.effects = abstract_eval, lambda **_: NO_EFFECTS.union(seen)
        return rule


def _as_aval(result: Any) -> ShapedArray:
    return result if type(result) is ShapedArray else get_aval(result)


def apply_primitive(prim: Primitive, /, *args: Any, **params: Any) -> Any:
    """Compiles and runs the lowering. It serves as an `impl`."""
    return eval_trace.evaluate(prim, args, params)


def as_operand(x: Any) -> Any:
    """Rules expect `x.aval` of every operand, which numbers and numpy arrays lack."""
    return x if isinstance(x, Array) or get_aval(x).kind == "0" else ops.as_array(x)


class Rules(MutableMapping[Any, Rule]):
    """A table of one kind of rule. Storing a rule installs it on the primitive, in webjax's convention."""

    def __init__(self, slot: str, install: Callable[[Any, Rule], Any], built_in: Callable[[Any], Any]) -> None:
        self._slot, self._install, self._built_in = slot, install, built_in
        self._given: dict[Any, Rule] = {}

    def __setitem__(self, prim: Any, rule: Rule) -> None:
        if not isinstance(prim, primitive.Primitive) or not callable(rule):
            raise TypeError(f"A {self._slot} rule is a function, stored under a Primitive. Got {rule!r} for {prim!r}.")
        self._install(prim, rule)
        self._given[prim] = rule

    def __getitem__(self, prim: Any) -> Rule:
        rule = self._given.get(prim) or (isinstance(prim, primitive.Primitive) and self._built_in(prim))
        if not rule:
            raise KeyError(prim)
        return rule

    def __delitem__(self, prim: Any) -> None:
        del self._given[prim]
        setattr(prim, self._slot, None)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)
