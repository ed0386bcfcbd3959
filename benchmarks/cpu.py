"""Times the wasm device beside numpy and jax-js's Wasm back end in Chromium, on a plain and on an isolated page.

Progress goes to stderr. The exit status is 1 if webjax was wrong or failed anywhere, or a page could not finish.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from records import Record
from run import Run, staged

from webjax.cli.host import run_script

PEERS = ("numpy", "numpy einsum", "jax-js")


def in_pyodide(folder: Path, isolated: bool, job: Record, on_stdout: Callable[[str], None]) -> int:
    script = folder / "cpu_in_pyodide.py"
    return run_script(script, device="wasm", isolated=isolated, args=[json.dumps(job)], on_stdout=on_stdout)


def table(results: list[Record]) -> Iterator[str]:
    rows: dict[tuple[str, str], dict[str, Record]] = {}
    for result in results:
        rows.setdefault((result["section"], result["workload"]), {})[result["contender"]] = result
    yield f"| workload | webjax | {' | '.join(PEERS)} | best peer / webjax |"
    yield "| --- |" + " ---: |" * (len(PEERS) + 2)
    ratios = []
    for (section, workload), row in rows.items():
        times = {name: result["ms"] for name, result in row.items() if result["status"] == "ok"}
        cells = [
            f"{times[name]:.{2 * (times[name] < 100)}f}" if name in times else row.get(name, {}).get("status", "")
            for name in ("webjax", *PEERS)
        ]
        peers = [times[name] for name in PEERS if name in times]
        ratio = min(peers) / times["webjax"] if peers and "webjax" in times else None
        ratios += [ratio] if ratio and section != "loop" else []
        yield f"| {workload} | {' | '.join(cells).replace('absent', '')} | {f'{ratio:.2f}x' if ratio else ''} |"
    if ratios:
        yield f"\nWithout the scan: geometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--pages", nargs="+", choices=("plain", "isolated"), default=("plain", "isolated"))
    add("--only", nargs="+", default=[], metavar="WORD", help="only the workloads with one of these in their names")
    add("--no-peers", dest="peers", action="store_false", help="leave out numpy and jax-js")
    options, failed = parser.parse_args(namespace=argparse.Namespace(json=None)), False
    with staged() as folder:
        for page in options.pages:
            run, load = Run(options), os.getloadavg()[0]
            run.complete(partial(in_pyodide, folder, page == "isolated"), ["cpu"])
            print(
                f"\n### {page.capitalize()} page\n\nMilliseconds. {run.machine.get('device')}; {os.cpu_count()} cores,"
            )
            print(f"load average {load:.1f} before and {os.getloadavg()[0]:.1f} after.\n")
            print(*table(run.results), *run.problems, sep="\n")
            own = [result["status"] for result in run.results if result["contender"] == "webjax"]
            failed |= bool(run.problems) or set(own) != {"ok"}
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
