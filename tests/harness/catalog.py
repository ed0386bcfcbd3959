"""Finds the cases and device tests, and their answers. It starts real JAX only for what the cache lacks."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import store
from .loader import family_path
from .names import TESTS
from .process import run_tasks
from .targets import Target

Answer = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """A case or a device test, as the listing of its family describes it."""

    family: str
    id: str
    line: int
    kind: str = "case"
    names: Sequence[str] = ()
    place: Sequence[int] = ()
    key: str = ""
    x64: bool = False
    match: str | None = None
    tolerance: Sequence[float | None] | None = None
    devices: Sequence[str] = ()
    broken: str | None = None

    @property
    def title(self) -> str:
        return f"{self.family}/{self.id}"

    @property
    def location(self) -> str:
        return f"{family_path(self.family).relative_to(TESTS.parent)}:{self.line}"

    def runs_on(self, target: Target) -> bool:
        if self.kind != "device test":
            return not (self.family.startswith("libraries/") and target.name == "chromium-numpy")
        return target.in_pyodide and (not self.devices or target.device in self.devices)


def case_families() -> list[str]:
    return sorted(path.stem for path in (TESTS / "cases").glob("[!_]*.py"))


def library_families() -> list[str]:
    return sorted(f"libraries/{path.stem}" for path in (TESTS / "libraries").glob("[!_]*.py"))


def device_families() -> list[str]:
    return sorted(f"device/{path.stem}" for path in (TESTS / "device").glob("[!_]*.py"))


def listings(families: Sequence[str]) -> dict[str, dict[str, Any]]:
    """For each family of cases, its "cases" and its "notes"."""
    paths = {family: store.listing_path(family) for family in families}
    stale = [family for family in families if not paths[family].exists()]
    results = dict(
        zip(stale, run_tasks("start_oracle", [{"do": "list", "family": name} for name in stale]), strict=True)
    )

    def listing(family: str) -> dict[str, Any]:
        if paths[family].exists():
            return dict(store.read(paths[family]))
        failure = results[family].get("failure", "The file changed while it was being listed.")
        return {"cases": [{"id": "listing", "line": 1, "broken": failure}], "notes": []}

    return {family: listing(family) for family in families}


def _device_tests(family: str) -> list[Entry]:
    try:
        body = ast.parse(family_path(family).read_text(encoding="utf-8")).body
    except SyntaxError as error:
        return [Entry(family, "syntax", error.lineno or 1, "device test", broken=str(error))]
    found = []
    for node in body:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name.startswith("test_"):
            calls = [d for d in node.decorator_list if isinstance(d, ast.Call) and "only_on" in ast.unparse(d.func)]
            devices = [ast.literal_eval(argument) for call in calls for argument in call.args]
            found.append(Entry(family, node.name, node.lineno, "device test", devices=devices))
    return found


def entries(families: Sequence[str]) -> list[Entry]:
    listed = listings([family for family in families if not family.startswith("device/")])
    found: list[Entry] = []
    for family in families:
        found += [Entry(family, **c) for c in listed[family]["cases"]] if family in listed else _device_tests(family)
    return found


def answers(wanted: Sequence[Entry]) -> list[Answer]:
    """Real JAX's answer to each entry. One with "broken" says why there is none; a device test's is empty."""
    missing = [entry for entry in wanted if entry.key and not store.answer_path(entry.key).exists()]
    tasks = [{"do": "answer", "family": entry.family, "place": entry.place, "key": entry.key} for entry in missing]
    results = {entry.key: result for entry, result in zip(missing, run_tasks("start_oracle", tasks), strict=True)}

    def answer(entry: Entry) -> Answer:
        if entry.broken:
            return {"broken": entry.broken}
        if "failure" in results.get(entry.key, {}):
            return {"broken": f"Real JAX gave no answer. {results[entry.key]['failure']}"}
        return dict(store.read(store.answer_path(entry.key))) if entry.key else {}

    return [answer(entry) for entry in wanted]
