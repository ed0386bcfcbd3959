"""Seeing values inside transformed functions: `jax.debug`. Calls always happen in program order."""

import functools
import logging
import string
import sys
from collections.abc import Callable
from typing import Any

from webjax.core.array import is_array_like
from webjax.core.errors import unavailable
from webjax.transforms.callbacks import debug_callback


def callback(
    callback: Callable[..., Any] | None = None,
    *args: Any,
    ordered: bool = False,
    partitioned: bool = False,
    **kwargs: Any,
) -> Any:
    """Calls `callback(*args, **kwargs)` each time the program gets here, with the arrays' values.

    With options only, it returns a function that takes the callback and its arguments.
    """
    if callback is None and not args and not kwargs:
        return lambda callback, /, *args, **kwargs: debug_callback(callback, args, kwargs)
    return debug_callback(callback, args, kwargs)  # type: ignore[arg-type]


class _Checker(string.Formatter):
    """Finds fields without an argument, and arguments without a field, while the mistake has a traceback."""

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[Any, Any]:
        first = field_name.partition(".")[0].partition("[")[0]
        key = int(first) if first.isdigit() else first
        return self.get_value(key, args, kwargs), key

    def format_field(self, value: Any, format_spec: str) -> str:
        return ""

    def check_unused_args(self, used_args: Any, args: Any, kwargs: Any) -> None:
        unused = [key for key in (*range(len(args)), *kwargs) if key not in used_args]
        if unused:
            raise ValueError(
                f"debug.print: the format has no field for the arguments {unused}. "
                'Write debug.print("x = {}", x), and not an f-string.'
            )


def _emit(check: bool, use_logging: bool, fmt: Any, /, *args: Any, **kwargs: Any) -> None:
    if not isinstance(fmt, str):
        got = "an array" if is_array_like(fmt) else type(fmt).__name__
        raise TypeError(f'debug.print takes a format string first, got {got}. Write debug.print("{{}}", x).')
    if check:
        _Checker().vformat(fmt, args, kwargs)

    def write(args: Any, kwargs: Any) -> None:
        text = fmt.format(*args, **kwargs)
        if use_logging:
            logging.getLogger("webjax").info("%s", text)
        else:
            sys.stdout.write(text + "\n")

    debug_callback(write, (args, kwargs), {})


def print(
    fmt: str | None = None,
    *args: Any,
    ordered: bool = False,
    partitioned: bool = False,
    skip_format_check: bool = False,
    _use_logging: bool = False,
    **kwargs: Any,
) -> Any:
    """Prints `fmt.format(*args, **kwargs)` each time the program gets here.

    With options only, it returns a function that takes the format and its arguments.
    """
    emit = functools.partial(_emit, not skip_format_check, _use_logging)
    return emit if fmt is None and not args and not kwargs else emit(fmt, *args, **kwargs)


log = functools.partial(print, _use_logging=True)
"""Like `print`, to the logger "webjax" at level INFO."""

breakpoint = unavailable("debug.breakpoint", "There is no debugger in a page. Use debug.print or debug.callback.")

__all__ = ["breakpoint", "callback", "log", "print"]
