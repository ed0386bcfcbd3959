"""Running jaxprs, and single primitives as cached jaxprs of one equation."""

import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.core.array import Literal, get_aval, to_host
from webjax.core.caches import Cache
from webjax.core.config import config
from webjax.core.jaxpr import Jaxpr, JaxprEqn, Var
from webjax.core.primitive import Primitive
from webjax.core.trace import eval_trace
from webjax.runtime.array import DeviceArray, from_host, to_device_array
from webjax.runtime.devices import Buffer, Device, Executable, default_device

_scalars = Cache(256)
_single_equations = Cache(4096)

observer: list[Callable[[Jaxpr, Device, Executable, list[Buffer]], Sequence[Buffer]]] = []
"""At most one function, which then runs every program. The playground counts and times them with it."""


def choose_device(args: Sequence[Any]) -> tuple[Device, bool]:
    """Where a program on `args` runs, and whether they commit it to that device."""
    device = None
    for x in args:
        if type(x) is DeviceArray and x.committed:
            if device not in (None, x.device):
                raise ValueError(
                    f"Arguments are committed to both {device} and {x.device}. Move one with jax.device_put."
                )
            device = x.device
    return (default_device(), False) if device is None else (device, True)


def _buffer_on(device: Device, x: Any) -> Buffer:
    if type(x) is DeviceArray:
        return (x if x.device is device else to_device_array(x, device)).resident()
    if type(x) is Literal or type(x) in (float, int, bool):
        aval, value = get_aval(x), x.number if type(x) is Literal else x
        # repr tells -0.0 from 0.0.
        key = (device, aval, value or repr(value))
        found = _scalars.get(key)
        return _scalars.store(key, from_host(value, aval, device).resident()) if found is None else found
    return to_device_array(x, device).resident()


def executable(jaxpr: Jaxpr, device: Device, donated: tuple[int, ...] = ()) -> tuple[Executable, list[Any]]:
    found = jaxpr.derived.get((device, donated))
    if found is None:
        if config.jax_log_compiles:
            logging.getLogger("webjax").warning(
                "Compiling for %s: (%s)", device.name, ", ".join(map(str, jaxpr.in_avals))
            )
        found = jaxpr.derived[device, donated] = device.compile(jaxpr, donated), jaxpr.out_avals
    return found


def run_jaxpr(
    jaxpr: Jaxpr, args: Sequence[Any], donated: tuple[int, ...] = (), device: Device | None = None
) -> list[DeviceArray]:
    """Runs a jaxpr on concrete arguments. This is the path of every warm call."""
    device, committed = choose_device(args) if device is None else (device, True)
    buffers = [
        x.buffer if type(x) is DeviceArray and x.device is device and x.buffer is not None else _buffer_on(device, x)
        for x in args
    ]
    if donated:
        # Compiling can fail, and must do so before any argument is given up.
        executable(jaxpr, device, donated)
        donated = _give_up(args, buffers, donated)
    run, avals = executable(jaxpr, device, donated)
    made = observer[0](jaxpr, device, run, buffers) if observer else run(buffers)
    outputs = [DeviceArray(aval, device, buffer, committed) for aval, buffer in zip(avals, made, strict=True)]
    if config.jax_debug_nans or config.jax_debug_infs:
        _check_numbers(jaxpr, outputs)
    return outputs


def _give_up(args: Sequence[Any], buffers: list[Buffer], donated: tuple[int, ...]) -> tuple[int, ...]:
    """Deletes donated arrays. Returns those whose buffer no other array shares, and so may be overwritten."""
    for i in donated:
        if type(args[i]) is DeviceArray:
            args[i].delete()
    # The two references are the list's and getrefcount's own argument.
    return tuple(i for i in donated if sys.getrefcount(buffers[i]) <= 2)


def _check_numbers(jaxpr: Jaxpr, outputs: Sequence[DeviceArray]) -> None:
    for wanted, test, label in ((config.jax_debug_nans, np.isnan, "nan"), (config.jax_debug_infs, np.isinf, "inf")):
        if wanted and any(out.aval.kind in "fc" and test(out.held()).any() for out in outputs):
            names = ", ".join(dict.fromkeys(eqn.primitive.name for eqn in jaxpr.eqns))
            raise FloatingPointError(
                f"Invalid value ({label}) encountered in {names}. Use jax.disable_jit() to narrow it down."
            )


def _evaluate(primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
    avals = [get_aval(x) for x in args]
    if (
        primitive.name == "convert_element_type"
        and type(args[0]) is not DeviceArray
        and avals[0].dtype is params["new_dtype"]
    ):
        return from_host(to_host(args[0]), primitive.infer(avals, params))
    key = (primitive, config.trace_key, *avals, *params.items())
    try:
        jaxpr = _single_equations.get(key)
    except TypeError:
        key, jaxpr = (), None
    if jaxpr is None:
        result = primitive.infer(avals, params)
        invars, outvars = (
            [Var(a) for a in avals],
            [Var(a) for a in (result if primitive.multiple_results else [result])],
        )
        jaxpr = Jaxpr((), invars, outvars, [JaxprEqn(primitive, invars, outvars, params)])
        if key:
            _single_equations.store(key, jaxpr)
    outputs = run_jaxpr(jaxpr, args)
    return outputs if primitive.multiple_results else outputs[0]


eval_trace.evaluate = _evaluate
