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
        signal.signal(signal.SIGINT, self._on_signal)
        # Pyodide's loop would throw these into JavaScript when they end a task.
        loop: Any = asyncio.get_event_loop()
        loop._keyboard_interrupt_handler = lambda: None
        loop._system_exit_handler = lambda code: None
        loop.set_exception_handler(_report_unless_stopped)

    def begin(self) -> None:
        """A task that is just coming back from `run_sync` misses its cancellation, and gets the signal instead."""
        for task in self._targets():
            task.cancel()
        self._raise_signal()

    def end(self) -> None:
        self.targets = None

    def _targets(self) -> set[asyncio.Task[Any]]:
        if self.targets is None:
            self.targets = asyncio.all_tasks()
        return self.targets

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        task, targets = asyncio.current_task(), self._targets()
        if task in targets and not (frame and _is_fragile(frame)):
            targets.remove(task)
            if not isinstance(sys.exception(), STOPS):
                raise KeyboardInterrupt
        self._raise_signal()


def _is_fragile(frame: FrameType) -> bool:
    """Python would only print an exception from a finalizer. One from what Pyodide's C code calls can end Pyodide."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return frame.f_code.co_name == "__del__" or package in ("_pyodide", "pyodide", "asyncio", "abc", "inspect")


def _report_unless_stopped(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), STOPS):
        loop.default_exception_handler(context)
