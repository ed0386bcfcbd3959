"""The names and signatures that the editor offers. The host lists them, so the page needs no Python for that."""

import importlib
import inspect
import json
import re
import warnings
from types import ModuleType
from typing import Any

Member = list[Any]
"""The kind, the parameters or None, and the first paragraph of the docstring."""

_ROOTS = ("webjax", "webjax.display", "webjax.weights", "webjax.editor", "numpy", "numpy.linalg", "numpy.random")
_EAGER = ("Array", "ShapeDtypeStruct", "config")
"""The package imports these itself, so they are not in the `__all__` of its lazy parts."""
_INTERNAL = re.compile(
    r"webjax\.(core|primitives|transforms|compiler|runtime|cli|_src|embed|packages|display.channel)\b"
)


def _default(value: Any) -> str:
    text = getattr(value, "__name__", None) or repr(value)
    return text if len(text) <= 32 and not text.startswith("<") else "..."


def _parameters(value: Any) -> list[str] | None:
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except (TypeError, ValueError):
        return None
    listed: list[str] = []
    for p in parameters:
        if p.kind is p.KEYWORD_ONLY and not any(text.startswith("*") for text in listed):
            listed.append("*")
        stars = "*" * (p.kind is p.VAR_POSITIONAL) + "**" * (p.kind is p.VAR_KEYWORD)
        listed.append(stars + p.name + ("" if p.default is p.empty else f"={_default(p.default)}"))
    if only := sum(p.kind is p.POSITIONAL_ONLY for p in parameters):
        listed.insert(only, "/")
    return listed


def _describe(value: Any, documented: bool) -> Member:
    if isinstance(value, ModuleType):
        kind = "namespace"
    elif isinstance(value, property):
        kind = "property"
    elif callable(value):
        kind = "class" if inspect.isclass(value) else "function"
    else:
        return ["constant", None, ""]
    doc = value.__doc__ if documented and isinstance(value.__doc__, str) else ""
    return [kind, _parameters(value), " ".join(doc.strip().partition("\n\n")[0].split())]


def _add(module: ModuleType, path: str, scopes: dict[str, dict[str, Member]]) -> None:
    members = scopes[path] = {}
    ours = path.startswith("webjax")
    listed = getattr(module, "__all__", None)
    for name in sorted({*(listed or dir(module)), *(_EAGER if path == "webjax" else ())}):
        inner = f"{path}.{name}"
        if name.startswith("_") or _INTERNAL.match(inner) or not (ours or name in vars(module) or inner in _ROOTS):
            continue
        value = getattr(module, name)
        if isinstance(value, ModuleType):
            if not (value.__name__.startswith(inner) if ours else inner in _ROOTS):
                continue
            _add(value, inner, scopes)
        elif not listed and callable(value) and not getattr(value, "__module__", path).startswith("webjax"):
            continue
        members[name] = _describe(value, ours)


def _methods(cls: type, functions: dict[str, Member]) -> dict[str, Member]:
    """Some methods only pass their arguments on to one of `functions`."""
    members = {name: _describe(getattr(cls, name), True) for name in dir(cls) if not name.startswith("_")}
    for name, (kind, parameters, doc) in members.items():
        if doc == f"See `jnp.{name}`.":
            kind, parameters, doc = functions[name]
        if parameters and not parameters[0].startswith("*"):
            parameters = parameters[2 if parameters[1:2] == ["/"] else 1 :]
        members[name] = ["property" if kind == "constant" else kind, parameters, doc]
    return members


def index() -> dict[str, dict[str, Member]]:
    """The members of each public module by its path, those of an array as "Array", and those of `x.at[i]` as "at"."""
    import webjax

    scopes: dict[str, dict[str, Member]] = {}
    with warnings.catch_warnings(action="ignore"):
        for path in _ROOTS:
            if path not in scopes:
                module = importlib.import_module(path)
                _add(module, path, scopes)
                parent, _, name = path.rpartition(".")
                if parent:
                    scopes[parent][name] = _describe(module, True)
    scopes["Array"] = _methods(webjax.Array, scopes["webjax.numpy"])
    updates = _methods(type(webjax.numpy.zeros(1).at[0]), {})
    scopes["at"] = {name: member for name, member in updates.items() if member[0] == "function"}
    return scopes


def index_json() -> bytes:
    """The playground's api.json."""
    return json.dumps({"version": 1, "scopes": index()}, separators=(",", ":")).encode()
