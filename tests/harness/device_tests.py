"""Helpers for tests/device/, whose tests run inside Pyodide, where there is no pytest."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")


def only_on(*devices: str) -> Callable[[T], T]:
    """Restricts a test to some devices. The harness reads the names from the source, so write them as literals."""
    return lambda test: test


@contextlib.contextmanager
def expect_error(error_class: type[BaseException], match: str = "") -> Iterator[None]:
    try:
        yield
    except error_class as error:
        assert re.search(match, str(error)), f"the message does not match {match!r}: {error}"
    else:
        raise AssertionError(f"expected {error_class.__name__}, but nothing was raised")
