"""Runs a library's own tests against webjax, on CPython's numpy device, and prints the counts.

    python scripts/library_tests.py optax [--again | --jax] [--timeout SECONDS] [PYTEST ARGUMENTS]

The pinned release comes from the package index into .cache/library-tests/, where each test's outcome is kept too.
"""

import argparse
import collections
import importlib.metadata
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

import webjax

CACHE = Path(__file__).resolve().parents[1] / ".cache" / "library-tests"
SOURCES = {
    "optax": ("--only-binary", "optax"),
    "equinox": ("--no-binary", "tests"),
    "flax": ("--no-binary", "tests"),
    "diffrax": ("--no-binary", "test"),
}
"""Which of a release's archives would hold its tests, and in which folder."""


def fetch(library: str) -> Path:
    """The unpacked archive of the installed version."""
    version = importlib.metadata.version(library)
    folder = CACHE / f"{library}-{version}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            download = ["download", "--quiet", "--no-deps", SOURCES[library][0], library, "--dest", scratch]
            subprocess.run([sys.executable, "-m", "pip", *download, f"{library}=={version}"], check=True)
            (archive,) = Path(scratch).iterdir()
            unpacked = Path(scratch, "unpacked")
            if archive.suffix == ".whl":
                shutil.unpack_archive(archive, unpacked, "zip")
            else:
                shutil.unpack_archive(archive, scratch, filter="data")
                unpacked = Path(scratch, folder.name)
            unpacked.rename(folder)
    return folder


class TimedOut(BaseException):
    """Not an Exception, so that neither the test nor webjax can catch it."""


class Recorder:
    """A pytest plugin that limits each test's CPU time, and appends its outcome to a log."""

    def __init__(self, log: Path, timeout: float, wanted: Callable[[pytest.Item], bool]) -> None:
        self.log, self.timeout, self.wanted = log, timeout, wanted
        self.failing = ""

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = filter(self.wanted, items)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        def expire(*_: Any) -> None:
            raise TimedOut(f"over {self.timeout:g} CPU-seconds")

        signal.signal(signal.SIGPROF, expire)
        signal.setitimer(signal.ITIMER_PROF, self.timeout, 0.5)
        try:
            return (yield)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if not report.passed or (report.when == "call" and not is_subtest):
            self.record(report)

    def pytest_collectreport(self, report: Any) -> None:
        if report.nodeid.endswith(".py"):
            self.record(report, "collected" if report.passed else None)

    def record(self, report: Any, outcome: str | None = None) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        cause = crash.message.strip() if crash else report.longreprtext.strip().rpartition("\n")[2]
        outcome = outcome or ("timed out" if "TimedOut" in cause else report.outcome)
        entry = {"test": report.nodeid, "outcome": outcome, "cause": cause[:400], "detail": report.longreprtext[-3000:]}
        # A failed subtest is reported before its test, which then passes.
        if outcome != "passed" or self.failing != report.nodeid:
            with self.log.open("a", encoding="utf-8") as file:
                print(json.dumps(entry), file=file)
        self.failing = report.nodeid if report.failed else self.failing


def outcomes(log: Path) -> dict[str, dict[str, str]]:
    """The latest outcome of each test."""
    entries = map(json.loads, log.read_text(encoding="utf-8").splitlines() if log.exists() else ())
    latest = {entry["test"]: entry for entry in entries}
    return {test: entry for test, entry in latest.items() if entry["outcome"] != "collected"}


def summarise(log: Path) -> None:
    entries = outcomes(log).values()
    causes = collections.Counter(e["cause"].partition("\n")[0][:110] for e in entries if e["outcome"] == "failed")
    for cause, count in causes.most_common(25):
        print(f"{count:5} {cause}")
    counts = collections.Counter(entry["outcome"] for entry in entries)
    print(f"{len(entries)} tests:", ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", choices=SOURCES)
    parser.add_argument("--timeout", type=float, default=30, help="CPU-seconds for each test (default: 30)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--again", action="store_true", help="run only the tests that have not passed yet")
    mode.add_argument("--jax", action="store_true", help="run the failures under real JAX, to see which fail there too")
    mode.add_argument("--counts", action="store_true", help="run nothing, and print the last counts")
    options, for_pytest = parser.parse_known_args()

    folder = fetch(options.library)
    tests = SOURCES[options.library][1]
    if not (folder / tests).is_dir():
        sys.exit(f"The published archive of {folder.name} has no tests.")
    log = CACHE / f"{folder.name}.jsonl"
    known = outcomes(log)
    failed = {test for test, entry in known.items() if entry["outcome"] in ("failed", "timed out")}

    def wanted(item: pytest.Item) -> bool:
        if options.jax:
            return bool({item.nodeid, item.location[0]} & failed)
        return not options.again or item.nodeid in failed or item.nodeid not in known

    if options.jax:
        log = log.with_suffix(".jax.jsonl")
        log.unlink(missing_ok=True)
    else:
        webjax.install_as_jax(force=True)
    if not options.counts:
        os.chdir(folder)
        sys.path.insert(0, str(folder))
        paths = [] if any(Path(argument.partition("::")[0]).exists() for argument in for_pytest) else [tests]
        settings = ["-c", os.devnull, "--rootdir", ".", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
        output = ["-qq", "--tb=short", "--no-summary"]
        pytest.main([*settings, *output, *for_pytest, *paths], [Recorder(log, options.timeout, wanted)])
    summarise(log)


if __name__ == "__main__":
    main()
