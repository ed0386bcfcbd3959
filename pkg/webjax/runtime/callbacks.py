"""Calling Python from a running program."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.core import host
from webjax.core.array import get_aval, to_host
from webjax.core.avals import ShapedArray
from webjax.core.errors import JaxRuntimeError
from webjax.core.trace import eval_trace
from webjax.runtime.array import from_host
from webjax.runtime.devices import resolve_device


def call_host(
    callback: Callable[..., Sequence[Any]],
    args: Sequence[np.ndarray],
    in_avals: Sequence[ShapedArray],
    out_avals: Sequence[ShapedArray],
) -> list[np.ndarray]:
    """Runs the flat function of a `host_call` on arrays of the numpy device, and checks what it returns."""
    cpu = resolve_device("numpy")
    results = eval_trace.call(callback, *[from_host(x, aval, cpu) for x, aval in zip(args, in_avals, strict=True)])
    got = [get_aval(x) for x in results]
    if len(got) != len(out_avals) or not all(map(ShapedArray.matches, got, out_avals)):
        found, declared = (", ".join(map(str, avals)) for avals in (got, out_avals))
        raise JaxRuntimeError(f"A callback returned ({found}), but was declared to return ({declared}).")
    return [host.hold(to_host(x), a.dtype).copy() for x, a in zip(results, out_avals, strict=True)]
