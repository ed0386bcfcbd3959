"""Faults to plant in webjax, which show what the fuzzer would catch. Each rewrites a phrase in one function's source."""

import contextlib
import importlib
import inspect
import textwrap

_NUMPY, _COMPILER = "runtime.numpy_device.operations", "compiler"

FAULTS = {
    # name: (device, module, function, the phrase, what replaces it)
}


@contextlib.contextmanager
def fault(name):
    if not name:
        yield
        return
    raise NotImplementedError
