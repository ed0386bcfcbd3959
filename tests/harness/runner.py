"""Runs entries on a target and gives a verdict on each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .catalog import Answer, Entry, answers
from .compare import Record, error_difference, holds_64_bits, refuses_64_bits, result_difference
from .process import TASK_SECONDS, Result, run_tasks
from .targets import Target


@dataclass
class Verdict:
    failures: dict[str, str] = field(default_factory=dict)  # by mode
    seconds: float = 0.0
    output: str = ""

    def explain(self) -> str:
        """Modes that end in the same line are reported once."""
        grouped: dict[str, list[str]] = {}
        for mode, text in self.failures.items():
            grouped.setdefault(text.strip().rpartition("\n")[2], []).append(mode)
        parts = [f"[{', '.join(modes)}] {self.failures[modes[0]].strip()}" for modes in grouped.values()]
        return "\n".join([*parts, f"[printed] {self.output.strip()}"] if self.output.strip() else parts)


def _lacks_64_bits(entry: Entry, target: Target) -> bool:
    return entry.x64 and target.device == "webgpu"


def _task(entry: Entry, answer: Answer) -> dict[str, Any]:
    if entry.kind == "device test":
        return {"do": "device test", "family": entry.family, "name": entry.id}
    modes = {mode: outcome["parts"] for mode, outcome in answer["modes"].items()}
    return {"do": "case", "family": entry.family, "place": entry.place, "modes": modes}


def difference(entry: Entry, target: Target, expected: Record, actual: Record) -> str | None:
    if _lacks_64_bits(entry, target):
        if refuses_64_bits(actual, target.device):
            return None
        if holds_64_bits(expected):
            got = actual.get("traceback", "a result")
            return f"expected an error that names {target.device} and the 64-bit type, got {got}"
    if entry.kind == "raises":
        return error_difference(expected["raised"][0], actual, None if target.host == "jax" else entry.match)
    if entry.kind == "unsupported" and target.host != "jax":
        return error_difference("NotImplementedError", actual, entry.match)
    return result_difference(expected, actual, entry.tolerance)


def _judge(entry: Entry, target: Target, answer: Answer, result: Result) -> Verdict:
    verdict = Verdict({}, result.get("seconds", 0.0), result.get("output", ""))
    if "failure" in result:
        verdict.failures["run"] = result["failure"]
        return verdict
    for mode, expected in answer.get("modes", {}).items():
        if found := difference(entry, target, expected, result["modes"][mode]):
            verdict.failures[mode] = found
    return verdict


def run_entries(entries: Sequence[Entry], target: Target, timeout: float = TASK_SECONDS) -> list[Verdict]:
    pairs = list(zip(entries, answers(entries), strict=True))
    tasks = [_task(entry, answer) for entry, answer in pairs if "broken" not in answer]
    results = iter(run_tasks("start_subject", tasks, timeout=timeout, host=target.host, device=target.device))
    return [
        Verdict({"broken case": answer["broken"]})
        if "broken" in answer
        else _judge(entry, target, answer, next(results))
        for entry, answer in pairs
    ]
