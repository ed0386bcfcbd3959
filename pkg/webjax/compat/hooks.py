"""Where libraries plug into JAX's tracebacks, metrics and profiles. webjax records no metrics or named spans."""

import contextlib
import os
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from webjax.core.tree import registry

_registry = registry
_exclude_paths = [os.path.dirname(os.path.dirname(__file__)) + os.sep]


def register_exclusion(path: str) -> None:
    """Marks the files under `path` as a library's, for `include_frame`."""
    _exclude_paths.append(path)


def include_frame(frame: FrameType) -> bool:
    """Whether a frame is the user's own."""
    return not frame.f_code.co_filename.startswith(tuple(_exclude_paths))


def api_boundary(fun: Callable[..., Any], **_: Any) -> Callable[..., Any]:
    """`fun` itself, since webjax leaves tracebacks whole."""
    return fun


def record_event(event: str, *values: Any, **labels: Any) -> None:
    """Reports to the listeners, of which there are none."""


record_event_duration_secs = record_event


@contextlib.contextmanager
def TraceAnnotation(name: str, **labels: Any) -> Iterator[None]:
    """Labels a block in the running XLA trace, of which there is none."""
    yield


StepTraceAnnotation = TraceAnnotation


def annotate_function(func: Callable[..., Any], name: str | None = None, **labels: Any) -> Callable[..., Any]:
    """Like `TraceAnnotation`, for a function."""
    return func
