"""Runs the selected cases ahead of pytest, in batches, on every core.

Starting Pyodide takes seconds, so a batch holds many cases. Batches are claimed with file locks and their verdicts
left in files, which lets the workers of pytest-xdist share them.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import math
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from . import process, store
from .catalog import Entry
from .runner import Verdict, run_entries
from .targets import Target

LARGEST_BATCH = 350


class Schedule:
    def __init__(self, runs: Sequence[tuple[Target, Entry]], folder: Path, threads: int) -> None:
        self._folder = folder
        self._batches: list[tuple[Target, list[Entry]]] = []
        for target in dict.fromkeys(target for target, _ in runs):
            entries = [entry for other, entry in runs if other == target]
            size = math.ceil(len(entries) / math.ceil(len(entries) / LARGEST_BATCH))
            self._batches += [(target, entries[start : start + size]) for start in range(0, len(entries), size)]
        self._batch_of = {
            (target, entry.title): number for number, (target, entries) in enumerate(self._batches) for entry in entries
        }
        self._verdicts: dict[int, dict[str, dict]] = {}
        self._finished = [threading.Event() for _ in self._batches]
        self._threads = [threading.Thread(target=self._work_ahead, daemon=True) for _ in range(threads)]
        self._stopping = False
        for thread in self._threads:
            thread.start()

    def verdict(self, target: Target, entry: Entry) -> Verdict:
        number = self._batch_of[target, entry.title]
        if number not in self._verdicts:
            while not self._path(number).exists() and any(thread.is_alive() for thread in self._threads):
                self._finished[number].wait(0.1)
            self._run(number, wait=True)
            self._verdicts[number] = store.read(self._path(number))
        return Verdict(**self._verdicts[number][entry.title])

    def close(self, *, interrupted: bool) -> None:
        """Unless interrupted, finishes the running batches: another worker may be waiting for them."""
        self._stopping = True
        if interrupted:
            process.cancel()
        for thread in self._threads:
            thread.join()

    def _path(self, number: int) -> Path:
        return self._folder / f"batch-{number}.json"

    def _work_ahead(self) -> None:
        # The other tests run one after another, so they get the cores first. Linux applies this to the thread alone.
        os.nice(5)
        with contextlib.suppress(process.Cancelled):
            for number in range(len(self._batches)):
                if not self._stopping:
                    self._run(number, wait=False)

    def _run(self, number: int, *, wait: bool) -> None:
        with self._path(number).with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                return
            if not self._path(number).exists():
                target, entries = self._batches[number]
                verdicts = zip(entries, run_entries(entries, target), strict=True)
                store.write(self._path(number), {entry.title: dataclasses.asdict(v) for entry, v in verdicts})
        self._finished[number].set()
