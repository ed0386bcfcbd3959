"""Loads a family of cases one top-level statement at a time, so that a missing name fails only its statement."""

from __future__ import annotations
import __future__

import ast
import functools
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path

from .names import TESTS
from .table import Case, registered


@dataclass
class Statement:
    node: ast.stmt
    cases: list[Case]
    error: str | None


@dataclass
class Family:
    module: types.ModuleType
    statements: list[Statement]
    notes: list[tuple[str, str]]

    def find(self, index: int, ordinal: int) -> Case:
        """The case that the statement at `index` registers in place `ordinal`."""
        cases = self.statements[index].cases
        if ordinal < len(cases):
            return cases[ordinal]
        raise LookupError(self.statements[index].error or "the file has changed since its cases were listed")

    def failed_helpers(self) -> str:
        """The first failure of an import or definition, which is the cause of later NameErrors."""
        failures = (s.error for s in self.statements if s.error and not isinstance(s.node, (ast.Expr, ast.For)))
        return next(failures, "")


def family_path(name: str) -> Path:
    """`reductions` is tests/cases/reductions.py, and `device/memory` is tests/device/memory.py."""
    return TESTS / f"{name}.py" if "/" in name else TESTS / "cases" / f"{name}.py"


def short_traceback(error: BaseException) -> str:
    """The case's own line and the last few frames."""
    frames = traceback.extract_tb(error.__traceback__)
    shown = [frame for frame in frames if Path(frame.filename).parent != TESTS / "harness"]
    lines = [
        f"{'/'.join(Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}: {(frame.line or '')[:100]}"
        for frame in (shown if len(shown) <= 5 else shown[:1] + shown[-4:])
    ]
    return "\n".join([*lines, f"{type(error).__name__}: {str(error)[:1500]}"])


@functools.cache
def load_family(name: str) -> Family:
    path = family_path(name)
    module = types.ModuleType(".".join(path.relative_to(TESTS.parent).with_suffix("").parts))
    module.__file__, module.__package__ = str(path), module.__name__.rpartition(".")[0]
    sys.modules[module.__name__] = module
    family = Family(module, [], [])
    flags = 0
    for node in ast.parse(path.read_text(encoding="utf-8"), str(path)).body:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            flags = __future__.annotations.compiler_flag
        registered.cases, registered.notes = [], family.notes
        error = None
        try:
            exec(compile(ast.Module([node], []), str(path), "exec", flags, dont_inherit=True), vars(module))
        except Exception as failure:
            error = short_traceback(failure)
        family.statements.append(Statement(node, registered.cases, error))
    registered.cases, registered.notes = [], []
    return family
