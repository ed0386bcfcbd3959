"""Straight-line code for one pytree structure. A function that is called often with it then skips the general walk."""

from collections.abc import Callable, Sequence
from typing import Any

from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.tree import NAMEDTUPLE, Structure, kind_of, registry


class _Writer:
    """Only generated names reach the source. Every key, class and static value is passed in as a global."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.scope: dict[str, Any] = {}
        self.count = 0

    def local(self) -> str:
        self.count += 1
        return f"x{self.count}"

    def constant(self, value: Any) -> str:
        name = f"c{len(self.scope)}"
        self.scope[name] = value
        return name

    def finish(self, result: str) -> Any:
        exec("\n ".join(["def pytree(x0):", *self.lines, f"return {result}"]), self.scope)
        return self.scope.pop("pytree")


def _listed(names: Sequence[str]) -> str:
    return "".join(f"{name}, " for name in names)


def _leaf_aval(x: Any) -> ShapedArray | None:
    return None if kind_of(x) else get_aval(x)


def matcher(structure: Structure, avals: Sequence[ShapedArray], usual: type) -> Callable[[Any], list[Any] | None]:
    """A function that gives a tree's leaves if it has this structure and these types. If not, it gives None or raises.

    Leaves of the class `usual` are checked quickest.
    """
    code, leaves = _Writer(), list[str]()
    array, other = code.constant(usual), code.constant(_leaf_aval)

    def visit(node: Structure, x: str) -> None:
        if node is None:
            aval = code.constant(avals[len(leaves)])
            code.lines.append(f"if ({x}.aval if type({x}) is {array} else {other}({x})) is not {aval}: return")
            leaves.append(x)
            return
        cls, data, children = node
        code.lines.append(f"if type({x}) is not {code.constant(cls)}: return")
        names = [code.local() for _ in children]
        if cls is dict:
            code.lines.append(f"if len({x}) != {len(names)}: return")
            code.lines += [f"{name} = {x}[{code.constant(key)}]" for name, key in zip(names, data)]
        elif cls is tuple or cls is list or cls not in registry:
            code.lines.append(f"[{_listed(names)}] = {x}")
        elif cls is not type(None):
            code.lines.append(f"[{_listed(names)}], data = {code.constant(registry[cls].flatten)}({x})")
            code.lines.append(f"if not (data is {(known := code.constant(data))} or data == {known}): return")
        for child, name in zip(children, names):
            visit(child, name)

    visit(structure, "x0")
    return code.finish(f"[{_listed(leaves)}]")


def builder(structure: Structure) -> Callable[[Sequence[Any]], Any]:
    """A function from leaves to the tree of this structure."""
    code, leaves = _Writer(), list[str]()

    def visit(node: Structure) -> str:
        if node is None:
            leaves.append(code.local())
            return leaves[-1]
        cls, data, children = node
        if cls is type(None):
            return "None"
        names = list(map(visit, children))
        if cls is dict:
            value = "{" + _listed([f"{code.constant(key)}: {name}" for key, name in zip(data, names)]) + "}"
        elif cls is tuple or cls is list:
            value = f"({_listed(names)})" if cls is tuple else f"[{_listed(names)}]"
        else:
            unflatten = code.constant(registry.get(cls, NAMEDTUPLE).unflatten)
            value = f"{unflatten}({code.constant(data)}, ({_listed(names)}))"
        code.lines.append(f"{(name := code.local())} = {value}")
        return name

    result = visit(structure)
    code.lines.insert(0, f"[{_listed(leaves)}] = x0")
    return code.finish(result)
