"""What all displays share: a place in the output, a pace of updates, and checks of arrays."""

import asyncio
import contextlib
import copy
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from webjax.display import channel
from webjax.runtime.array import DeviceArray

_BURST = 8
"""So many updates in a row go out at once: a status set just before a long computation must not wait for its end."""


class Group:
    """A place that holds views. When it is filled again, each view takes over the one in the same position."""

    def __init__(self, name: str, quiet: bool = False) -> None:
        self.id, self.count = name, 0
        self.quiet = quiet
        """Whether to print nothing where there is no page."""
        self.printed: Any = None
        """The view that takes what is printed, until another view follows it."""

    @contextlib.contextmanager
    def filling(self) -> Iterator[None]:
        self.count, self.printed = 0, None
        token = current_group.set(self)
        try:
            yield
        finally:
            current_group.reset(token)
            channel.send_unsent()


current_group: ContextVar[Group | None] = ContextVar("current_group", default=None)
animating = ContextVar("animating", default=False)
"""Whether this is a frame, which must not wait for the GPU to draw it: its animation keeps the pace."""


class View:
    """Something in the output that can change in place."""

    def __init__(self, kind: str, **options: Any) -> None:
        channel.send_unsent()
        group = current_group.get()
        self._id = f"{group.id}.{group.count}" if group else channel.new_id()
        self._on_page, self._quiet = channel.host() is not None, bool(group and group.quiet)
        self._interval = 0.05 if self._on_page else 2.0
        self._credit = self._burst = float(_BURST if self._on_page else 1)
        self._credited, self._timer_set = time.monotonic(), False
        if group:
            group.count, group.printed = group.count + 1, None
        if self._on_page:
            channel.send({"type": "show", "id": self._id, "parent": group and group.id, "kind": kind, **options})

    def _send(self, *transfer: Any, **fields: Any) -> None:
        channel.send({"type": "update", "id": self._id, **fields}, *transfer)

    def _draw(self) -> None:
        """Sends the newest state to the page."""
        raise NotImplementedError

    def _print(self) -> None:
        raise NotImplementedError

    def _flush(self) -> None:
        channel.unsent.pop(self._flush, None)
        if self._on_page:
            self._draw()
        elif not self._quiet:
            self._print()

    def _changed(self) -> None:
        now = time.monotonic()
        self._credit, self._credited = min(self._credit + (now - self._credited) / self._interval, self._burst), now
        if self._credit >= 1:
            self._credit -= 1
            self._flush()
        else:
            self._hold_back()

    def _hold_back(self) -> None:
        channel.unsent[self._flush] = None
        if not self._timer_set:
            with contextlib.suppress(RuntimeError):  # Without an event loop it goes with the next view, or at exit.
                asyncio.get_running_loop().call_later(self._interval, self._catch_up)
                self._timer_set = True

    def _catch_up(self) -> None:
        self._timer_set = False
        if self._flush in channel.unsent:
            self._flush()

    def _ipython_display_(self) -> None:
        """It has shown itself, so a notebook has nothing to add."""

    def __repr__(self) -> str:
        return f"<display.{type(self).__name__}>"


def snapshot(value: Any, who: str) -> Any:
    """`value` as an array of real numbers that neither a later write nor a donation can change. Nothing is read."""
    if type(value) is DeviceArray:
        array: Any = copy.copy(value)
    elif any(base.__name__ == "Tracer" for base in type(value).__mro__):
        raise TypeError(f"{who} needs values, but was called inside jit, grad or vmap. Display the function's result.")
    else:
        try:
            array = np.array(value)
        except ValueError as error:
            raise ValueError(f"{who}: the values do not form an array. {error}") from None
    if array.dtype.kind == "c":
        raise TypeError(f"{who} cannot show complex numbers. Take abs(x), x.real or jnp.angle(x).")
    if array.dtype.kind not in "biuf" and "float" not in array.dtype.name:
        raise TypeError(f"{who} needs numbers, not {type(value).__name__}: {repr(value)[:60]}")
    return array


def number(value: Any, what: str) -> float:
    try:
        if not isinstance(value, str) and math.isfinite(value):
            return float(value)
    except TypeError:
        raise TypeError(f"{what} must be a number, not {value!r}.") from None
    raise ValueError(f"{what} must be a finite number, not {value!r}.")
