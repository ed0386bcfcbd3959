"""Gives tasks to a worker process. A crash or a hang fails the task that was running; a new worker takes the rest."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from .names import TESTS
from .protocol import MARK
from .store import XLA_FLAGS

START_SECONDS = 300.0
TASK_SECONDS = 180.0

Task = dict[str, Any]
Result = dict[str, Any]

_ENVIRONMENT = {
    "XLA_FLAGS": XLA_FLAGS,
    "JAX_PLATFORMS": "cpu",
    "JAX_TRACEBACK_FILTERING": "off",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    # Without bytecode, importing JAX takes seconds, and an environment may come with none.
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(TESTS.parent / ".cache" / "harness-bytecode"),
}

_running: set[subprocess.Popen[str]] = set()
_cancelled = threading.Event()


class Cancelled(Exception):
    """The run was interrupted."""


def cancel() -> None:
    """Ends every worker that this process started, and starts no more."""
    _cancelled.set()
    for worker in list(_running):
        _stop(worker)


def run_tasks(module: str, tasks: Sequence[Task], *, timeout: float = TASK_SECONDS, **job: Any) -> list[Result]:
    """One result for each task. A result with "failure" says why the task gave nothing else."""
    results: list[Result] = []
    while len(results) < len(tasks):
        with tempfile.TemporaryDirectory(prefix="webjax-job-") as folder:
            job_path = Path(folder) / "job.json"
            job_path.write_text(json.dumps({**job, "tasks": tasks[len(results) :]}), encoding="utf-8")
            results.extend(_run_worker(module, job_path, len(tasks) - len(results), timeout))
    return results


def _run_worker(module: str, job_path: Path, count: int, timeout: float) -> Iterator[Result]:
    """Yields at least one result."""
    if _cancelled.is_set():
        raise Cancelled
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    worker = subprocess.Popen(
        [sys.executable, "-m", f"tests.harness.{module}", str(job_path)],
        cwd=TESTS.parent,
        env=inherited | _ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        # Not stdout's pipe: Playwright's Node makes the stderr that it inherits non-blocking, which cuts long writes.
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    _running.add(worker)
    events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
    output: deque[str] = deque(maxlen=30)
    threading.Thread(target=_read, args=(worker.stdout, events, output), daemon=True).start()
    stderr_reader = threading.Thread(target=_read, args=(worker.stderr, queue.SimpleQueue(), output), daemon=True)
    stderr_reader.start()
    started = finished = 0
    try:
        while finished < count:
            limit = timeout if started else START_SECONDS
            try:
                event = events.get(timeout=limit)
            except queue.Empty:
                ending = f"gave no answer in {limit:g} s"
                break
            if event is None:
                ending = f"ended with status {worker.wait()}"
                break
            if event.get("start", event.get("done")) != finished:
                ending = "garbled its report"
                break
            if "start" in event:
                started += 1
            else:
                finished += 1
                yield event["result"] | {"output": event["output"]}
        else:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(timeout=10)
            return
    finally:
        _stop(worker)
    stderr_reader.join(timeout=2)
    if _cancelled.is_set():
        raise Cancelled
    if not started:
        yield from [
            {"failure": f"The process {ending} before its first task.\n{''.join(output.copy())}".strip()}
        ] * count
    elif started > finished:
        yield {"failure": f"The process {ending}.\n{''.join(output.copy())}".strip()}


def _read(stream: IO[str], events: queue.SimpleQueue[dict[str, Any] | None], output: deque[str]) -> None:
    """Queues the worker's events, and keeps the end of what else it printed since the last one."""
    with stream:
        for line in stream:
            if line.startswith(MARK):
                event = {}
                with contextlib.suppress(ValueError):
                    event = json.loads(line[len(MARK) :])
                events.put(event | {"output": "".join(output.copy())})
                output.clear()
            elif line.strip():
                output.append(line[:2000])
    events.put(None)


def _stop(worker: subprocess.Popen[str]) -> None:
    # SIGTERM first lets Playwright close its browser, which is in a process group of its own.
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        if worker.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal_number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(timeout=5)
    _running.discard(worker)
