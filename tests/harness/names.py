"""JAX's public names: their short spellings, the list that coverage is measured on, and lookup."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[1]
API_LIST = TESTS / "data" / "api.txt"

_ALIASES = {"jax": "jax", "jnp": "jax.numpy", "jsp": "jax.scipy"}


def full_name(name: str) -> str:
    """`jnp.sum` is `jax.numpy.sum`, and `lax.pad` is `jax.lax.pad`."""
    head, dot, rest = name.partition(".")
    return _ALIASES.get(head, f"jax.{head}") + dot + rest


@functools.cache
def api() -> dict[str, bool]:
    """Each name of the API, and whether it is starred."""
    lines = [line.split() for line in API_LIST.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    return {words[0]: "*" in words for words in lines if words}


def resolve(name: str) -> Any:
    """The object that a name stands for, in whichever library `import jax` gives."""
    path, *attributes = full_name(name).split(".")
    found = importlib.import_module(path)
    for attribute in attributes:
        path = f"{path}.{attribute}"
        try:
            found = getattr(found, attribute)
        except AttributeError as missing:
            try:
                found = importlib.import_module(path)
            except ModuleNotFoundError:
                raise missing from None
    return found
