"""Describes and compares the signatures of the API's names."""

from __future__ import annotations

import enum
import inspect
from typing import Any

from .names import api, resolve

ANY_DEFAULT = "..."

Parameter = list[str]  # name, kind, default
Description = dict[str, Any]


def _is_simple(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_simple, value))
    return value is None or type(value) in (bool, int, float, str)


def _default(parameter: inspect.Parameter) -> str:
    if parameter.default is parameter.empty:
        return ""
    return repr(parameter.default) if _is_simple(parameter.default) else ANY_DEFAULT


def describe(value: Any) -> Description:
    # Scalar types, enums and abstract classes have metaclasses, and no constructor that a program relies on.
    if inspect.isclass(value) and (type(value) is not type or issubclass(value, enum.Enum)):
        return {"parameters": None}
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return {"parameters": None}
    described = [[p.name, p.kind.name, _default(p)] for p in parameters if not p.name.startswith("_")]
    is_open = all(kind.startswith("VAR_") for _, kind, _ in described) and len(described) == 2
    return {"parameters": described, "is_open": is_open}


def _describe_name(name: str) -> Description:
    try:
        return describe(resolve(name))
    except Exception as error:
        return {"missing": f"{type(error).__name__}: {error}"}


def describe_api() -> dict[str, Description]:
    return {name: _describe_name(name) for name in api()}


def _render(parameters: list[Parameter]) -> str:
    words = []
    kinds = [kind for _, kind, _ in parameters]
    for index, (name, kind, default) in enumerate(parameters):
        if kind == "KEYWORD_ONLY" and not {"KEYWORD_ONLY", "VAR_POSITIONAL"} & set(kinds[:index]):
            words.append("*")
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(kind, "")
        words.append(f"{stars}{name}={default}" if default else stars + name)
        if kind == "POSITIONAL_ONLY" and "POSITIONAL_ONLY" not in kinds[index + 1 :]:
            words.append("/")
    return f"({', '.join(words)})"


def _same(want: Parameter, got: Parameter) -> bool:
    same_name = want[0] == got[0] or want[1].startswith("VAR_")
    return same_name and want[1] == got[1] and (want[2] == got[2] or (want[2] == ANY_DEFAULT and got[2] != ""))


def mismatch(expected: Description, actual: Description) -> str | None:
    """How webjax's signature differs from JAX's, or None. A bare (*args, **kwargs) in JAX asks for nothing."""
    if "missing" in actual:
        return "not implemented"
    want, got = expected["parameters"], actual["parameters"]
    if want is None or expected["is_open"]:
        return None
    if got is not None and len(want) == len(got) and all(map(_same, want, got)):
        return None
    return f"signature {'unknown' if got is None else _render(got)}, but JAX has {_render(want)}"
