"""Faults to plant in webjax, which show what the fuzzer catches. Each rewrites a phrase in one function's source."""

import contextlib
import importlib
import inspect
import operator
import textwrap
from typing import NamedTuple


class Fault(NamedTuple):
    device: str
    relevant: str
    """A pattern for the programs that may meet it."""
    module: str
    function: str
    phrase: str
    replacement: str


def _in_numpy(relevant, *edit):
    return Fault("numpy", relevant, "runtime.numpy_device.operations", *edit)


def _in_compiler(relevant, module, *edit):
    return Fault("wasm", relevant, f"compiler.{module}", *edit)


FAULTS = {
    "indices wrap instead of clamping": _in_numpy(
        r"\.at\[|gather|take", "_positions", "np.clip(start, 0, ", "np.mod(start, 1 + "
    ),
    "quotients are 64 ULP off": _in_numpy(" / |mean|softmax", "_div", "return x / y", "return x / y * (1 + 2**-17)"),
    "products keep 11 bits, as TF32 does": _in_numpy(
        "dot_general|einsum|conv_",
        "_dot_general",
        "_wide(operand)",
        "((operand.view('i4') >> 13 << 13).view('f4') if operand.dtype == 'f4' else _wide(operand))",
    ),
    "NaN converts to the integer 1": _in_numpy(r"(?s)astype\('u?int.*'special'", "_convert", "wide, 0)", "wide, 1)"),
    "ties double a gradient": Fault(
        "numpy",
        r"(?s)(maximum|minimum|clip\().*= (grad|jvp)",
        "primitives.arithmetic",
        "_share",
        "(1, 0.5, 0)",
        "(1, 1, 0)",
    ),
    "bfloat16 is truncated": Fault("numpy", "bfloat16", "core.host", "round_to_bfloat16", "0x7FFF", "0"),
    "a maximum starts from 0": _in_compiler(
        r"\.(max|min)\(", "decompose", "identity", 'dtypes.extreme(dtype, highest=op == "min")', "0"
    ),
    "a split sum's ragged end is ones": _in_compiler(r"\d{4}[],]", "decompose", "_chunked", "(x, fill,", "(x, 1,"),
    "short sorts are unstable": _in_compiler("sort|top_k", "decompose", "stable_order", '"lt", second', '"gt", second'),
    "scatters write out of range": _in_compiler(
        r"\.at\[|scatter|segment", "bodies", "_Builder.update", "check=True", "check=False"
    ),
    "a live buffer is overwritten": _in_compiler(
        r"lambda|update|\.at\[", "planning", "_Planner.take", "self.uses[node] == 1", "True"
    ),
    "a coefficient of exp is wrong": _in_compiler(
        "exp|softmax|tanh", "wasm.library", "_small_expm1", "1 / 24", "1 / 25"
    ),
}


@contextlib.contextmanager
def planted(name):
    import webjax

    fault = FAULTS[name]
    module = importlib.import_module(f"webjax.{fault.module}")
    function = operator.attrgetter(fault.function)(module)
    source, names = textwrap.dedent(inspect.getsource(function)), {}
    assert fault.phrase in source, f"{fault.function} has changed. Update {name!r} in tests/fuzz/planted.py."
    exec(source.replace(fault.phrase, fault.replacement), vars(module), names)
    sound, function.__code__ = function.__code__, names[function.__name__].__code__
    webjax.clear_caches()
    try:
        yield
    finally:
        function.__code__ = sound
        webjax.clear_caches()
