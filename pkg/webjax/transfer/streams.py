"""Bytes that are read once, from front to back."""

import os
import re
from typing import IO

CHUNK_BYTES = 1 << 20
STALL_SECONDS = 60
"""A connection that is silent for this long counts as broken."""


class Stream:
    name = ""
    size: int | None = None
    """The number of bytes, if that is certain."""

    async def read_some(self, into: memoryview) -> int:
        """Reads at least one byte, or none at the end."""
        raise NotImplementedError

    def close(self) -> None:
        """Frees the file or the connection."""

    async def fill(self, into: memoryview) -> int:
        """Reads until `into` is full or the stream ends, and returns how many bytes that were."""
        done = 0
        while done < len(into) and (count := await self.read_some(into[done : done + CHUNK_BYTES])):
            done += count
        return done

    async def read(self, limit: int | None = None) -> bytes:
        """Up to `limit` bytes. Memory is taken as they arrive, so `limit` need not be trusted."""
        pieces, left = [], float("inf") if limit is None else limit
        buffer = memoryview(bytearray(int(min(left, CHUNK_BYTES))))
        while left and (count := await self.fill(buffer[: int(min(left, CHUNK_BYTES))])):
            pieces.append(bytes(buffer[:count]))
            left -= count
        return b"".join(pieces)


class FileStream(Stream):
    """The rest of an open file."""

    def __init__(self, file: IO[bytes], name: str, size: int | None = None) -> None:
        self.file, self.name, self.size = file, name, size
        if size is None and file.seekable():
            start = file.tell()
            self.size = file.seek(0, os.SEEK_END) - start
            file.seek(start)

    async def read_some(self, into: memoryview) -> int:
        return self.file.readinto(into)  # type: ignore[attr-defined]

    def close(self) -> None:
        self.file.close()


class Response(Stream):
    """The answer to a request. Reading raises ConnectionError if the connection breaks."""

    status: int
    url: str
    """Where redirects led."""

    def header(self, name: str) -> str:
        """Empty if the server did not send it, or does not let a page see it."""
        raise NotImplementedError

    def stated_size(self) -> int | None:
        """From the start of this answer to the end of the file. A server may send less of a range than that."""
        if part := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", self.header("Content-Range")):
            length = str(int(part[2]) - int(part[1]))
        else:
            length = self.header("Content-Length")
        plain = self.header("Content-Encoding") in ("", "identity")
        return int(length) if plain and length.isdecimal() else None
