"""Measures which names of the API count: python -m tests.harness.coverage [PREFIX...] [--write]"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from . import store
from .catalog import answers, case_families, entries, listings
from .names import TESTS, api, full_name
from .process import run_tasks
from .signatures import mismatch

PAGE = TESTS.parent / "docs" / "compatibility.md"

_INTRODUCTION = """\
# Compatibility with JAX

webjax has {counted} of the {total} names of JAX {version} that make sense on one device ({share:.1%}), and
{starred_counted} of the {starred} that jax-js 0.1.25 has. A name counts when it has JAX's signature and a test compares
it with real JAX: eagerly, and under `jit`, `grad` and `vmap` where JAX allows them. See [testing](testing.md).

`python -m tests.harness.coverage --write` generates this page from tests/cases/.
"""


@dataclass
class Coverage:
    untested: dict[str, str]  # why no case covers the name
    mismatched: dict[str, str]  # how its signature differs, or that it is absent
    notes: list[tuple[str, str]]

    def counts(self, name: str) -> bool:
        return name not in self.untested and name not in self.mismatched


def _signature_mismatches() -> dict[str, str]:
    path = store.signatures_path()
    results = run_tasks("start_oracle", [] if path.exists() else [{"do": "signatures"}])
    results += run_tasks("start_subject", [{"do": "signatures"}], host="cpython", device="numpy")
    for result in results:
        if "failure" in result:
            raise RuntimeError(f"Could not read the signatures. {result['failure']}")
    expected, actual = store.read(path), results[-1]["signatures"]
    return {name: found for name in api() if (found := mismatch(expected[name], actual[name]))}


def untested_names(families: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Those of `names` that no case of `families` covers, each with the reason."""
    untested = dict.fromkeys(names, "no case")
    claiming = [entry for entry in entries(families) if any(full_name(name) in untested for name in entry.names)]
    for entry, answer in zip(claiming, answers(claiming), strict=True):
        broken = dict.fromkeys(map(full_name, entry.names), "is broken") if "broken" in answer else {}
        for name, objection in answer.get("claims", broken).items():
            if objection is None:
                untested.pop(name, None)
            elif name in untested:
                untested[name] = f"{entry.title} {objection}"
    return untested


def measure(names: Sequence[str] | None = None) -> Coverage:
    families = case_families()
    notes = [(name, text) for listing in listings(families).values() for name, text in listing["notes"]]
    return Coverage(untested_names(families, list(api()) if names is None else names), _signature_mismatches(), notes)


def _module(name: str) -> str:
    return name.rpartition(".")[0]


def render(coverage: Coverage) -> str:
    counted = [name for name in api() if coverage.counts(name)]
    introduction = _INTRODUCTION.format(
        version=store.JAX_VERSION,
        counted=len(counted),
        total=len(api()),
        share=len(counted) / len(api()),
        starred=sum(api().values()),
        starred_counted=sum(api()[name] for name in counted),
    )
    lines = [introduction, "| module | names | missing |", "| --- | --- | --- |"]
    for module in dict.fromkeys(map(_module, api())):
        members = [name for name in api() if _module(name) == module]
        missing = [f"`{name.rpartition('.')[2]}`" for name in members if not coverage.counts(name)]
        lines.append(f"| `{module}` | {len(members) - len(missing)} of {len(members)} | {', '.join(missing)} |")

    by_text: dict[str, list[str]] = {}
    for name, text in sorted(set(coverage.notes), key=lambda note: (full_name(note[0]), note)):
        by_text.setdefault(text, []).append(f"`{name}`")
    if by_text:
        lines += ["", "## Differences and unsupported arguments", ""]
        lines += [f"- {', '.join(names)}: {text}" for text, names in by_text.items()]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.harness.coverage", description="Lists what does not count.")
    parser.add_argument("prefixes", nargs="*", metavar="PREFIX", help="as in jnp.linalg. or lax.conv (default: all)")
    parser.add_argument("--write", action="store_true", help="regenerate docs/compatibility.md")
    options = parser.parse_args()
    if options.write:
        PAGE.write_text(render(measure()), encoding="utf-8")
        return 0
    names = [name for name in api() if name.startswith(tuple(map(full_name, options.prefixes or ["jax"])))]
    if not names:
        parser.error("no name of tests/data/api.txt starts with that")
    coverage = measure(names)
    by_reason: dict[str, list[str]] = {}
    for name in names:
        if reasons := [found[name] for found in (coverage.mismatched, coverage.untested) if name in found]:
            by_reason.setdefault("; ".join(reasons), []).append(name.removeprefix("jax.") + "*" * api()[name])
    for reason, alike in by_reason.items():
        print(f"{alike[0]}: {reason}" if len(alike) == 1 else f"{reason}: {' '.join(alike)}")
    print(f"{sum(map(coverage.counts, names))} of {len(names)} names count. A star marks one that must.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
