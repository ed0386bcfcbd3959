"""What `jit` remembers of a function: its traces, and a short way to the one that it is mostly called for."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from webjax.core.caches import Cache
from webjax.core.tree import Structure
from webjax.runtime.array import DeviceArray

if TYPE_CHECKING:
    from webjax.transforms.jit import Traced

_CALLS_IN_A_ROW = 24
"""Generating code for a signature costs about as much as flattening its arguments this many times."""


class Habit(NamedTuple):
    """A signature, as code that recognises its arguments and code that builds its result."""

    context: Any
    traced: "Traced"
    match: Callable[[Any], Any]
    build: Callable[[Sequence[Any]], Any]


class Traces(Cache):
    __slots__ = ("_last", "_streak", "habit")

    def __init__(self) -> None:
        super().__init__(256)
        self.clear()

    def clear(self) -> None:
        super().clear()
        self.habit: Habit | None = None
        self._last: Traced | None = None
        self._streak = 0

    def count_call(self, traced: "Traced", structure: Structure, context: Any) -> None:
        """Notes a call that was not the habit's. Enough of one signature in a row become the habit."""
        self._last, self._streak = traced, self._streak + 1 if traced is self._last else 1
        if self._streak == _CALLS_IN_A_ROW:
            derived = traced.jaxpr.derived
            if Habit not in derived:
                from webjax.core.tree_code import builder, matcher

                avals = traced.jaxpr.in_avals[len(traced.consts) :]
                derived[Habit] = matcher(structure, avals, DeviceArray), builder(traced.out_tree.structure)
            self.habit = Habit(context, traced, *derived[Habit])


_shared: dict[int, tuple[weakref.ref[Any], dict[Any, Traces]]] = {}


def traces_of(fun: Callable[..., Any], options: Any) -> Traces:
    """Traces belong to the function, so that writing `jit(f)(x)` in a loop compiles once."""
    if id(fun) not in _shared:
        try:
            _shared[id(fun)] = weakref.ref(fun, functools.partial(_shared.pop, id(fun))), {}
        except TypeError:
            return Traces()
    found = _shared[id(fun)][1]
    return found[options] if options in found else found.setdefault(options, Traces())
