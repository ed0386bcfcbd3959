"""The process that runs real JAX. It lists the cases of a family, and writes their answers to the cache."""

from __future__ import annotations

import ast
import dataclasses
import functools
import sys
from collections import Counter
from typing import Any

import jax

from . import modes, store
from .encoding import Record, encode_error, encode_result
from .fingerprint import Fingerprint
from .loader import Family, load_family, short_traceback
from .protocol import emit, read_job
from .reach import NEVER_USED, check_claims
from .signatures import describe_api
from .table import Case


@functools.cache
def fingerprints(name: str) -> dict[tuple[int, int], Fingerprint]:
    """Taken before any case runs, since a case may change a list or a dict that others refer to."""
    family = load_family(name)
    places = [(index, ordinal) for index, s in enumerate(family.statements) for ordinal in range(len(s.cases))]
    return {place: Fingerprint(family, *place) for place in places}


def list_family(name: str) -> Record:
    try:
        family = load_family(name)
    except SyntaxError as error:
        return {"cases": [{"id": "syntax", "line": error.lineno, "broken": str(error)}], "notes": []}
    entries: list[Record] = []
    counts: Counter[str] = Counter()
    keys: set[tuple[int, str]] = set()
    for index, statement in enumerate(family.statements):
        line = statement.node.lineno
        for ordinal, case in enumerate(statement.cases):
            is_named = isinstance(statement.node, ast.FunctionDef) and not statement.node.name.startswith("_")
            label = f"{case.names[0]}:{getattr(statement.node, 'name', '')}" if is_named else case.names[0]
            counts[label] += 1
            key = fingerprints(name)[index, ordinal].key
            entry = {
                "id": label if counts[label] == 1 else f"{label}-{counts[label]}",
                "line": line,
                "place": [index, ordinal],
                "key": key,
                "kind": case.kind,
                "names": case.names,
                "x64": case.x64,
                "match": case.match,
                "tolerance": case.tolerance and dataclasses.astuple(case.tolerance),
            }
            if (index, key) in keys:
                entry["broken"] = "It repeats an earlier case. Bind the loop's variable: lambda x, axis=axis: ..."
            keys.add((index, key))
            entries.append(entry)
        if statement.error:
            entries.append({"id": f"line-{line}", "line": line, "broken": statement.error})
    return {"cases": entries, "notes": family.notes}


def _reason(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0][:160]
    return first_line if isinstance(error, modes.NotApplicable) else f"{type(error).__name__}: {first_line}"


def _run(case: Case, mode: str, parts: list[str]) -> Record:
    return {"parts": parts, **encode_result(modes.run(case, mode, parts))}


def _allowed_outcome(case: Case, mode: str, dropped: dict[str, str]) -> Record | None:
    """The outcome of those parts of a mode that JAX allows. The others go into `dropped`, with its reason."""
    parts: list[str] = []
    try:
        parts = modes.parts_of(case, mode)
        return _run(case, mode, parts)
    except Exception as error:
        if len(parts) < 2 or isinstance(error, modes.NotApplicable):
            dropped[mode] = _reason(error)
            return None
    allowed: list[str] = []
    outcome = None
    for part in parts:
        try:
            outcome = _run(case, mode, [*allowed, part])
            allowed.append(part)
        except Exception as error:
            dropped[f"{mode} ({part})"] = _reason(error)
    return outcome


def _expected_error(case: Case) -> Record:
    try:
        modes.run(case, "eager", ["eager"])
    except NameError:
        raise
    except Exception as error:
        return {"modes": {"eager": {"parts": ["eager"], **encode_error(error)}}, "dropped": {}, "claims": {}}
    return {"broken": "Real JAX raises nothing."}


def _answer(case: Case, family: Family, words: set[str]) -> Record:
    if case.kind == "raises":
        return _expected_error(case)
    if not case.x64 and any(spec.dtype in ("float64", "int64", "uint64", "complex128") for spec in case.specs):
        return {"broken": "A 64-bit input needs x64=True."}
    dropped: dict[str, str] = {}
    outcomes = {
        mode: _run(case, mode, [mode]) if mode == "eager" else _allowed_outcome(case, mode, dropped)
        for mode in case.modes
    }
    outcomes = {mode: outcome for mode, outcome in outcomes.items() if outcome}
    if not outcomes:
        return {"broken": f"Real JAX refuses every mode that the case asks for: {dropped}"}
    claims = {}
    if case.kind != "unsupported":
        claims = check_claims(case, family.module, words)
    unused = [name for name, objection in claims.items() if objection == NEVER_USED]
    if unused and case.kind == "case":
        return {"broken": f"It claims {', '.join(unused)}, but never calls that while it runs."}
    return {"modes": outcomes, "dropped": dropped, "claims": claims}


def write_answer(family_name: str, place: list[int], key: str) -> None:
    if store.answer_path(key).exists():
        return
    family = load_family(family_name)
    case, fingerprint = family.find(*place), fingerprints(family_name)[place[0], place[1]]
    if key != fingerprint.key:
        raise RuntimeError("the file has changed since its cases were listed")
    try:
        with modes.settings(case):
            answer = _answer(case, family, fingerprint.words)
    except Exception as error:
        answer = {"broken": f"It fails under real JAX:\n{short_traceback(error)}"}
    store.write(store.answer_path(key), answer)


def perform(task: dict[str, Any]) -> None:
    if task["do"] == "list":
        path = store.listing_path(task["family"])
        store.write(path, list_family(task["family"]))
    elif task["do"] == "answer":
        write_answer(task["family"], task["place"], task["key"])
    else:
        store.write(store.signatures_path(), describe_api())


def main(job_path: str) -> None:
    if jax.__version__ != store.JAX_VERSION:
        sys.exit(f"The answer is not in {store.CACHE}, and JAX {jax.__version__} is not JAX {store.JAX_VERSION}.")
    for number, task in enumerate(read_job(job_path)["tasks"]):
        emit(start=number)
        try:
            perform(task)
        except Exception as error:
            emit(done=number, result={"failure": short_traceback(error)})
        else:
            emit(done=number, result={})
        if number % 100 == 99:
            jax.clear_caches()


if __name__ == "__main__":
    main(sys.argv[1])
