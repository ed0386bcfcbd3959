"""The vocabulary of a file of cases: `op`, `case`, `behaviour`, `raises`, `unsupported` and `note`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .names import resolve
from .specs import Spec, substitute

MODES = ("eager", "jit", "grad", "vmap")

Names = str | Sequence[str]


@dataclass(frozen=True)
class Tolerance:
    """Bounds that replace the defaults of the result's dtype. None keeps that default."""

    rtol: float | None
    atol: float | None


EXACT = Tolerance(0.0, 0.0)
RELATIVE = Tolerance(None, 0.0)


def within(rtol: float, reason: str, *, atol: float | None = None) -> Tolerance:
    """A looser tolerance, with the reason that the default cannot hold. `atol` defaults to `rtol / 5`."""
    if len(reason.split()) < 3:
        raise ValueError("within: say in a few words why the default tolerance cannot hold")
    return Tolerance(rtol, rtol / 5 if atol is None else atol)


@dataclass
class Case:
    kind: str
    names: tuple[str, ...]
    function: Callable[..., Any] | None  # None calls the first name
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    modes: tuple[str, ...]
    x64: bool
    tolerance: Tolerance | None
    match: str | None

    @property
    def specs(self) -> list[Spec]:
        found: list[Spec] = []
        substitute((self.args, self.kwargs), found.append)
        return found

    def call(self, *traced: Any) -> Any:
        """Calls the function, with `traced` in place of the specs."""
        remaining = iter(traced)
        args, kwargs = substitute((self.args, self.kwargs), lambda spec: next(remaining))
        function = resolve(self.names[0]) if self.function is None else self.function
        return function(*args, **kwargs)


@dataclass
class Registered:
    """What the statement that is being loaded has declared so far."""

    cases: list[Case] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)


registered = Registered()


def _as_tuple(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _register(
    kind: str, names: Names, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], match: str | None = None
) -> None:
    kwargs = dict(kwargs)
    modes = tuple(" ".join(_as_tuple(kwargs.pop("modes", MODES))).split()) if kind == "case" else ("eager",)
    if not modes or not set(modes) <= set(MODES):
        raise ValueError(f"modes={modes}: choose from {MODES}")
    x64, tolerance = kwargs.pop("x64", False), kwargs.pop("tolerance", None)
    if tolerance is not None and not isinstance(tolerance, Tolerance):
        raise TypeError('tolerance must be EXACT, RELATIVE or within(rtol, "reason")')
    modes = tuple(mode for mode in MODES if mode in modes)
    registered.cases.append(Case(kind, _as_tuple(names), function, args, kwargs, modes, x64, tolerance, match))


def _call_or_decorate(
    kind: str, names: Names, args: tuple[Any, ...], kwargs: dict[str, Any], match: str | None = None
) -> Any:
    if args and callable(args[0]):
        return _register(kind, names, args[0], args[1:], kwargs, match)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        _register(kind, names, function, args, kwargs, match)
        return function

    return decorate


def op(name: str, /, *args: Any, **kwargs: Any) -> None:
    """Compares `name(*args, **kwargs)` eagerly and under jit, grad and vmap. Specs are traced; the rest is static."""
    _register("case", name, None, args, kwargs)


def case(names: Names, /, *args: Any, **kwargs: Any) -> Any:
    """Like `op`, for a function that uses `names`: `case(names, function, *args)` or `@case(names, *args)`."""
    return _call_or_decorate("case", names, args, kwargs)


def behaviour(names: Names, /, *args: Any, **kwargs: Any) -> Any:
    """Runs a function once, eagerly, and compares what it returns."""
    return _call_or_decorate("behaviour", names, args, kwargs)


def raises(names: Names, /, *args: Any, match: str | None = None, **kwargs: Any) -> Any:
    """Real JAX raises; webjax must raise that class, with a message in which `match` is found."""
    return _call_or_decorate("raises", names, args, kwargs, match)


def unsupported(name: str, text: str, /, *args: Any, match: str | None = None, **kwargs: Any) -> Any:
    """Real JAX returns; webjax must raise NotImplementedError. `text` becomes a note."""
    note(name, text)
    return _call_or_decorate("unsupported", name, args, kwargs, match)


def note(names: Names, text: str) -> None:
    """Declares a deliberate difference from JAX, for docs/compatibility.md."""
    registered.notes.extend((name, text) for name in _as_tuple(names))
