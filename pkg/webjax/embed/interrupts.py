"""Stops every task, whether it waits or computes, and never hits the event loop itself."""

import asyncio
import signal
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

STOPS = (KeyboardInterrupt, asyncio.CancelledError)


class Interrupts:
    def __init__(self, raise_signal: Callable[[], None]) -> None:
        """`raise_signal` makes SIGINT arrive soon after Python next computes."""
        self._raise_signal = raise_signal
        self.targets: set[asyncio.Task[Any]] | None = None
        """During a stop, the tasks that have yet to get their KeyboardInterrupt. None gets two."""
        self._has_raised = False
        signal.signal(signal.SIGINT, self._on_signal)
        # Pyodide's loop would throw these into JavaScript when they end a task.
        loop: Any = asyncio.get_event_loop()
        loop._keyboard_interrupt_handler = lambda: None
        loop._system_exit_handler = lambda code: None
        loop.set_exception_handler(_report_unless_stopped)

    def begin(self) -> None:
        """A task that is just coming back from `run_sync` misses its cancellation, and gets the signal instead."""
        # Once a signal has got there first, new tasks are those of `finally` blocks.
        if self.targets is None or not self._has_raised:
            self.targets = asyncio.all_tasks()
        for task in self.targets:
            task.cancel()
        self._raise_signal()

    def end(self) -> None:
        self.targets, self._has_raised = None, False

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self.targets is None:
            self.targets = asyncio.all_tasks()
        if (task := asyncio.current_task()) in self.targets and not (frame and _is_fragile(frame)):
            self.targets.remove(task)
            if not isinstance(sys.exception(), STOPS):
                self._has_raised = True
                raise KeyboardInterrupt
        if not all(map(asyncio.Task.done, self.targets)):
            self._raise_signal()


def _is_fragile(frame: FrameType) -> bool:
    """Python would only print an exception from a finalizer. One from what Pyodide's C code calls can end Pyodide."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return frame.f_code.co_name == "__del__" or package in ("_pyodide", "pyodide", "asyncio", "abc", "inspect")


def _report_unless_stopped(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), STOPS):
        loop.default_exception_handler(context)
