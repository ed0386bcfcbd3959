"""Checks, under real JAX, that a case earns the names that it claims."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import types
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from . import modes
from .names import api, full_name, resolve
from .table import MODES, Case

NEVER_USED = "never uses it"


def _holds_array(tree: Any, kinds: tuple[type, ...]) -> bool:
    return any(isinstance(leaf, kinds) for leaf in jax.tree_util.tree_leaves(tree))


class _Spy:
    """Stands in for a function, and records how it is used."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.used = self.took_arrays = self.gave_arrays = False

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.used = True
        result = self.function(*args, **kwargs)
        self.took_arrays |= _holds_array((args, kwargs), (jax.Array, np.ndarray))
        self.gave_arrays |= _holds_array(result, (jax.Array,))
        return result

    def __getattr__(self, attribute: str) -> Any:
        self.used |= not attribute.startswith("_")
        return getattr(self.function, attribute)


def _is_function(value: Any) -> bool:
    is_alias = type(value).__module__ in ("typing", "types", "contextlib")
    is_setting = type(value).__module__.endswith(("config", "_config"))
    return callable(value) and not inspect.isclass(value) and not is_alias and not is_setting


@contextlib.contextmanager
def _watching(name: str, spy: _Spy, module: types.ModuleType) -> Iterator[None]:
    """Only the public attribute is replaced, so a call from inside JAX does not count."""
    home, _, attribute = name.rpartition(".")
    places = [(resolve(home), attribute)]
    if vars(module).get(attribute) is spy.function:
        places.append((module, attribute))
    for owner, alias in places:
        setattr(owner, alias, spy)
    try:
        yield
    finally:
        for owner, alias in places:
            setattr(owner, alias, spy.function)


def check_claims(case: Case, module: types.ModuleType, words: set[str]) -> dict[str, str | None]:
    """For each API name that the case claims: None if the case covers it, or else the reason that it does not."""
    claimed = [name for name in map(full_name, case.names) if name in api()]
    spies = {name: _Spy(resolve(name)) for name in claimed if _is_function(resolve(name))}
    if spies:
        direct = next((spy for spy in spies.values() if spy.function is case.function), case.function)
        with contextlib.ExitStack() as stack:
            for name, spy in spies.items():
                stack.enter_context(_watching(name, spy, module))
            # This run only observes. A spy can upset a case that inspects the function itself.
            with contextlib.suppress(Exception):
                modes.run(dataclasses.replace(case, function=direct), "eager", ["eager"])

    def objection(name: str) -> str | None:
        spy = spies.get(name)
        if spy is None:
            is_called = case.function is None and name == full_name(case.names[0])
            return None if is_called or name.rpartition(".")[2] in words else NEVER_USED
        if not spy.used:
            return NEVER_USED
        if not spy.gave_arrays:
            return None
        if case.modes != MODES:
            return "does not run in every mode"
        if case.x64:
            return "needs 64-bit types, so it does not run on webgpu"
        if spy.took_arrays and not case.specs:
            return "has no input spec, so it does not run under grad or vmap"
        return None

    return {name: objection(name) for name in claimed}
