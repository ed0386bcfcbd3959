"""Standard streams that know which run is writing, so that a cell's tasks and widgets write to that cell."""

import io
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

output: ContextVar[int] = ContextVar("output", default=0)


def open_streams(select: Callable[[int], None]) -> list[io.TextIOWrapper]:
    """stdout and stderr, unbuffered. `select` hears the number of the run that writes, when that changes."""
    selected = -1

    class Descriptor(io.FileIO):
        def write(self, data: Any) -> int:
            nonlocal selected
            if output.get() != selected:
                select(output.get())
                selected = output.get()
            return super().write(data)

        def close(self) -> None:
            """Later runs need it too."""

    files = (Descriptor(number, "w", closefd=False) for number in (1, 2))
    return [io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True) for file in files]
