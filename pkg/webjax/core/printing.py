"""Jaxprs as text."""

import enum
from typing import Any

import numpy as np

from webjax.core.jaxpr import Atom, Jaxpr, Var


def format_jaxpr(jaxpr: Jaxpr) -> str:
    return _Printer().jaxpr(jaxpr, "")


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Var, str] = {}

    def use(self, atom: Atom) -> str:
        if not isinstance(atom, Var):
            return f"{atom.number}:{atom.aval}"
        if atom not in self.names:
            number, name = len(self.names), ""
            while True:
                number, letter = divmod(number, 26)
                name = chr(ord("a") + letter) + name
                if not number:
                    break
            self.names[atom] = name
        return self.names[atom]

    def define(self, variables: Any) -> str:
        return " ".join(f"{self.use(var)}:{var.aval}" for var in variables)

    def value(self, value: Any, indent: str) -> str:
        if isinstance(value, Jaxpr):
            return self.jaxpr(value, indent)
        if type(value) is tuple and value and isinstance(value[0], Jaxpr):
            return "(" + "".join(f"\n{indent}  {self.jaxpr(item, indent + '  ')}" for item in value) + f"\n{indent})"
        if isinstance(value, enum.Enum):
            return value.name
        if callable(value) and not isinstance(value, np.dtype):
            return str(getattr(value, "__name__", type(value).__name__))
        return str(value)

    def jaxpr(self, jaxpr: Jaxpr, indent: str) -> str:
        head = f"{{ lambda {self.define(jaxpr.constvars)}; {self.define(jaxpr.invars)}. let"
        inner = indent + "    "
        lines = []
        for eqn in jaxpr.eqns:
            outputs = self.define(eqn.outvars)
            params = [f"{k}={self.value(v, inner + '  ')}" for k, v in sorted(eqn.params.items()) if v is not None]
            listed = " ".join(params)
            if "\n" in listed or len(listed) > 72:
                listed = "".join(f"\n{inner}  {param}" for param in params) + f"\n{inner}"
            call = [f"{eqn.primitive}[{listed}]" if params else str(eqn.primitive), *map(self.use, eqn.invars)]
            lines.append(f"{inner}{outputs}{' = ' if outputs else ''}{' '.join(call)}")
        results = ", ".join(map(self.use, jaxpr.outvars)) + ("," if len(jaxpr.outvars) == 1 else "")
        compact = f"{head} {'; '.join(map(str.strip, lines))} in ({results}) }}"
        if not lines or ("\n" not in compact and len(indent + compact) <= 80):
            return compact
        return "\n".join([head, *lines, f"{indent}  in ({results}) }}"])
