"""Hashes what a case computes, whatever its place in the file, so that an edit recomputes only what it changes."""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import hashlib
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .loader import Family
from .specs import Dtype, Spec
from .store import helpers_digest, logic_digest

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, slice, range, np.dtype, np.generic)


def _is_ours(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("tests.")


def _code_names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_names(constant)


class Fingerprint:
    """`key` is the hash, and `words` are the identifiers and strings in the code that was hashed."""

    def __init__(self, family: Family, index: int, ordinal: int) -> None:
        self._pieces = [logic_digest()]
        self._seen: set[int] = set()
        self._met_opaque = False
        self.words: set[str] = set()
        statement = family.statements[index]
        case = statement.cases[ordinal]
        self._add((case.kind, case.names, case.modes, case.x64, case.function, case.args, case.kwargs))
        if self._met_opaque:
            # A class or a `custom_jvp` function can be changed by any statement, so every helper counts.
            helpers = [other.node for other in family.statements if not other.cases]
            source = "\n".join(ast.dump(node) for node in [statement.node, *helpers])
            self._pieces += [source, str(ordinal), helpers_digest()]
            self.words.update(re.findall(r"(?:attr|id)='(\w+)'", source))
        self.words.update(re.findall(r"(?:attr|id)='(\w+)'", ast.dump(statement.node)))
        self.key = hashlib.sha256("\0".join(self._pieces).encode()).hexdigest()[:32]

    def _add(self, value: Any) -> None:
        self._pieces.append(type(value).__name__)
        if isinstance(value, (*_PLAIN, enum.Enum)):
            self._pieces.append(repr(value))
        elif isinstance(value, (tuple, list)):
            self._pieces.append(f"{len(value)}{getattr(value, '_fields', '')}")
            for item in value:
                self._add(item)
        elif isinstance(value, dict):
            self._add(list(value.items()))
        elif isinstance(value, (set, frozenset)):
            self._add(sorted(value, key=repr))
        elif isinstance(value, np.ndarray) and value.dtype != object:
            self._add((value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()))
        elif isinstance(value, (Spec, Dtype)):
            self._add([getattr(value, field.name) for field in dataclasses.fields(value)])
        elif isinstance(value, types.CodeType):
            self.words.update(value.co_names)
            self._add((value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames))
            self._add((value.co_name, value.co_argcount, value.co_kwonlyargcount, value.co_flags))
        elif isinstance(value, functools.partial):
            self._add((value.func, value.args, value.keywords))
        elif isinstance(value, types.ModuleType):
            self._pieces.append(helpers_digest() if value.__name__.startswith("tests.") else value.__name__)
        elif isinstance(value, types.FunctionType) and value.__globals__["__name__"].startswith("tests."):
            self._add_function(value)
        elif (name := _library_name(value)) is not None:
            self._pieces.append(name)
            self.words.add(name.rpartition(".")[2])
        else:
            self._met_opaque = True

    def _add_function(self, function: types.FunctionType) -> None:
        if id(function) in self._seen:
            self._pieces.append(function.__qualname__)
            return
        self._seen.add(id(function))
        scope = function.__globals__
        self._add((function.__code__, function.__defaults__, function.__kwdefaults__))
        self._add([cell.cell_contents for cell in function.__closure__ or ()])
        self._add({name: scope[name] for name in _code_names(function.__code__) if name in scope})


def _library_name(value: Any) -> str | None:
    """The name of a function or class that a library exports, as opposed to one that it made for a case."""
    if _is_ours(value):
        return None
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    for home in (module, "jax.numpy", "numpy"):
        if isinstance(home, str) and isinstance(name, str) and vars(sys.modules.get(home, sys)).get(name) is value:
            return f"{home}.{name}"
    return None
