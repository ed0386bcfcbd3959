"""Runs families of cases and prints what fails: python -m tests.harness FAMILY... [-k TEXT] [--target T]..."""

from __future__ import annotations

import argparse
import sys
import textwrap
import time
from collections.abc import Sequence

from .catalog import Entry, answers, case_families, device_families, entries, library_families
from .loader import family_path
from .runner import run_entries
from .targets import CHOICES, Target, select_targets


def _family_names(given: Sequence[str]) -> list[str]:
    names = [name.removeprefix("tests/").removeprefix("cases/").removesuffix(".py").rstrip("/") for name in given]
    groups = {"device": device_families(), "libraries": library_families()}
    return [family for name in names for family in groups.get(name, [name])]


def _report(chosen: Sequence[Entry], target: Target, most: int, timeout: float) -> int:
    started = time.perf_counter()
    pairs = list(zip(chosen, run_entries(chosen, target, timeout), strict=True))
    failed: dict[str, list[Entry]] = {}
    for entry, verdict in pairs:
        if verdict.failures:
            failed.setdefault(verdict.explain(), []).append(entry)
    for text, alike in list(failed.items())[:most]:
        others = f" and {len(alike) - 1} more: {', '.join(e.id for e in alike[1:9])}" if len(alike) > 1 else ""
        print(f"FAIL {alike[0].title} ({alike[0].location}){others}\n{textwrap.indent(text, '    ')}")
    if hidden := [entry.title for alike in list(failed.values())[most:] for entry in alike]:
        print(textwrap.fill(f"Also failed: {' '.join(hidden)}", 120, break_on_hyphens=False))
    slowest = sorted(pairs, key=lambda pair: -pair[1].seconds)[:3]
    print("Slowest:", ", ".join(f"{entry.title} {verdict.seconds:.2f} s" for entry, verdict in slowest))
    count = sum(map(len, failed.values()))
    print(f"{target.name}: {len(pairs) - count} passed, {count} failed in {time.perf_counter() - started:.1f} s")
    return count


def _report_dropped(chosen: Sequence[Entry]) -> None:
    for entry, answer in zip(chosen, answers(chosen), strict=True):
        for mode, reason in answer.get("dropped", {}).items():
            print(f"{entry.title} [{mode}] {reason}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.harness", description="Compares webjax with real JAX.")
    parser.add_argument("families", nargs="*", help="a file of tests/cases/, device[/NAME] or libraries[/NAME]")
    parser.add_argument("-k", action="append", metavar="TEXT", help="only cases with TEXT in their id or names")
    parser.add_argument("--target", action="append", choices=CHOICES, help="default: cpython-numpy")
    parser.add_argument("--show", type=int, default=20, metavar="N", help="explain N failures (default: 20)")
    parser.add_argument("--timeout", type=float, default=60, metavar="S", help="seconds for one case (default: 60)")
    parser.add_argument("--dropped", action="store_true", help="list the modes that real JAX refuses, and run nothing")
    options = parser.parse_args()

    families = _family_names(options.families) if options.families else case_families() + device_families()
    for family in families:
        if not family_path(family).is_file():
            parser.error(f"there is no {family_path(family)}")
    chosen = [
        entry
        for entry in entries(families)
        if entry.broken or any(text in " ".join([entry.title, *entry.names]) for text in options.k or [""])
    ]
    if options.dropped:
        _report_dropped(chosen)
        return 0
    only_device_tests = all(entry.kind == "device test" for entry in chosen)
    targets = select_targets(options.target or ["all" if only_device_tests else "cpython-numpy"])
    runs = [(runnable, target) for target in targets if (runnable := [e for e in chosen if e.runs_on(target)])]
    if not runs:
        parser.error("no case matches")
    return int(sum(_report(runnable, target, options.show, options.timeout) for runnable, target in runs) > 0)


if __name__ == "__main__":
    sys.exit(main())
