"""Times webjax beside its peers on one adapter, checks every output, and prints Markdown tables.

Progress goes to stderr. The exit status is 1 if webjax was wrong or failed anywhere, or a process could not finish.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import report
from records import MARK, Record

from webjax.cli import assets
from webjax.cli.errors import HostError
from webjax.cli.host import HOSTS, run_script

HERE = Path(__file__).resolve().parent
SECTIONS = ("workloads", "awkward", "programs", "bandwidth", "overheads", "ceiling")
FORMAT_VERSION = 1

Launch = Callable[[Record, Callable[[str], None]], int]
"""Runs a job in a new process, hands over its stdout as it comes, and returns its exit status."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--host", choices=list(HOSTS), default="node")
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS, metavar="NAME", help=", ".join(SECTIONS))
    add("--only", nargs="+", default=[], metavar="WORD", help="only the workloads with one of these in their names")
    add("--small", action="store_true", help="sizes that suit a software adapter")
    add("--portable", action="store_true", help="hold webjax, but not its peers, to WebGPU's guaranteed limits")
    add("--no-peers", dest="peers", action="store_false", help="leave out the other browser libraries")
    add("--profile", action="store_true", help="print webjax.profile() for each workload")
    add("--ceiling-platform", choices=("gpu", "cpu"), default="gpu", help="where real JAX must run to be measured")
    add("--json", type=lambda name: Path(name).resolve(), metavar="FILE", help="also save each result as it comes")
    return parser.parse_args()


class Run:
    """Collects the records of every process."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.file: Path | None = options.json
        self.options = {name: value for name, value in vars(options).items() if name != "json"}
        self.machine: Record = {}
        self.results: list[Record] = []
        self.problems: list[str] = []
        self.began = time.monotonic()
        self._running: Record | None = None
        self._unfinished_line = ""

    def summary(self) -> Record:
        found = {"options": self.options, "machine": self.machine, "results": self.results, "problems": self.problems}
        return {"version": FORMAT_VERSION, "seconds": time.monotonic() - self.began, **found}

    def save(self) -> None:
        if self.file:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.write_text(json.dumps(self.summary(), indent=1))

    def complete(self, launch: Launch, sections: list[str]) -> None:
        """If a contender takes the process down, that is its result, and a new process goes on after it."""
        while sections:
            done = [[result["section"], result["workload"], result["contender"]] for result in self.results]
            self._unfinished_line = ""
            try:
                status = launch(self.options | {"sections": sections, "done": done}, self._read)
                if status == 0:
                    return
                message = f"the process ended with status {status}"
            except HostError as error:
                message = str(error)
            if self._running is None:
                self.problems.append(f"Could not finish {', '.join(sections)}: {message}")
                return
            self._add(self._running | {"status": "failed", "message": message})

    def _read(self, text: str) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for line in lines:
            if not line.startswith(MARK):
                print(line, file=sys.stderr)
                continue
            record = json.loads(line.removeprefix(MARK))
            match record.pop("type"):
                case "machine":
                    self.machine |= record
                case "start":
                    self._running = record
                case "result":
                    self._add(record)

    def _add(self, result: Record) -> None:
        self._running = None
        self.results.append(result)
        self.save()
        if result["status"] != "absent":
            elapsed = time.monotonic() - self.began
            print(f"[{elapsed:5.1f} s] {report.describe(result)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def staged() -> Iterator[Path]:
    """A browser can reach only the script's folder, so this makes one that also holds the peers and Pyodide."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(HERE, Path(scratch, "benchmarks"), ignore=shutil.ignore_patterns("__pycache__")))
        (folder / "node_modules").symlink_to(HERE.parent / "node_modules", target_is_directory=True)
        (folder / "pyodide-dist").symlink_to(assets.PYODIDE.folder().resolve(), target_is_directory=True)
        (folder / "package.json").write_text('{"type": "module"}')
        yield folder


def in_pyodide(folder: Path, job: Record, on_stdout: Callable[[str], None]) -> int:
    script = folder / "in_pyodide.py"
    return run_script(script, device="webgpu", host=job["host"], args=[json.dumps(job)], on_stdout=on_stdout)


def on_cuda(job: Record, on_stdout: Callable[[str], None]) -> int:
    command = [sys.executable, str(HERE / "on_cuda.py"), json.dumps(job)]
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            on_stdout(line)
    return process.returncode


def main() -> int:
    options = parse_arguments()
    options.portable |= os.environ.get("WEBJAX_PORTABLE") == "1"
    if options.portable:
        os.environ["WEBJAX_PORTABLE"] = "1"
    options.onnx = (HERE.parent / "node_modules" / "onnxruntime-web").is_dir()
    chosen = lambda *names: [name for name in names if name in options.sections]
    run = Run(options)
    run.save()
    try:
        with staged() as folder:
            run.complete(partial(in_pyodide, folder), chosen("workloads", "awkward", "programs", "bandwidth"))
            # In a process of their own, where a first call finds nothing compiled.
            run.complete(partial(in_pyodide, folder), chosen("overheads"))
        if chosen("ceiling"):
            run.complete(on_cuda, ["workloads"])
    except KeyboardInterrupt:
        run.problems.append("Interrupted.")
    if not (run.results or run.problems):
        run.problems.append("Nothing was measured. Check --sections and --only.")
    run.save()
    print(report.markdown(run.summary()))
    return int(bool(run.problems) or any(r["contender"] == "webjax" and r["status"] != "ok" for r in run.results))


if __name__ == "__main__":
    sys.exit(main())
