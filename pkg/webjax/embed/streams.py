"""Standard streams that know which run is writing, so that a cell's tasks and widgets write to that cell."""

import codecs
import io
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

output: ContextVar[int] = ContextVar("output", default=0)


class _Raw(io.RawIOBase):
    def __init__(self, name: str, send: Callable[[int, str, str], None]) -> None:
        self.name, self._send = name, send
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def write(self, data: Any) -> int:
        data = bytes(data)
        if text := self._decode(data):
            self._send(output.get(), self.name, text)
        return len(data)


def open_stream(name: str, send: Callable[[int, str, str], None]) -> io.TextIOWrapper:
    """`send` takes the run's number, the stream's name and the text."""
    return io.TextIOWrapper(_Raw(name, send), "utf-8", "backslashreplace", write_through=True)
