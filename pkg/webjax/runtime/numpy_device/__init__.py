"""The numpy device: each primitive evaluated by numpy. It is the readable reference for the compiled devices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.core import host
from webjax.core.array import Literal, to_host
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, JaxprEqn, cached_on_jaxpr, prune_jaxpr
from webjax.core.staging import INLINED_CALLS, lowering_jaxpr
from webjax.runtime.callbacks import call_host
from webjax.runtime.devices import Buffer, Device, Executable
from webjax.runtime.numpy_device.operations import OPERATIONS

Step = Callable[..., Sequence[np.ndarray]]


class NumpyDevice(Device):
    name, platform, device_kind = "numpy", "cpu", "numpy"

    def put(self, values: np.ndarray, aval: ShapedArray) -> Buffer:
        return values.copy()

    def get(self, buffer: Buffer, aval: ShapedArray) -> np.ndarray:
        return buffer

    def compile(self, jaxpr: Jaxpr, donated: tuple[int, ...]) -> Executable:
        run = _interpreter(prune_jaxpr(jaxpr, [True] * len(jaxpr.outvars), True)[0])

        def quietly(buffers: list[Buffer]) -> Sequence[Buffer]:
            with np.errstate(all="ignore"):
                return run(*buffers)

        return quietly


@cached_on_jaxpr
def _interpreter(jaxpr: Jaxpr) -> Step:
    atoms = [*[atom for eqn in jaxpr.eqns for atom in eqn.invars], *jaxpr.outvars]
    literals = {id(atom): atom.held() for atom in atoms if isinstance(atom, Literal)}
    inputs, outputs = list(map(id, jaxpr.invars)), list(map(id, jaxpr.outvars))
    steps, needed = [], set(outputs)
    for eqn in reversed(jaxpr.eqns):
        reads = list(map(id, eqn.invars))
        steps.append((_step(eqn), reads, list(map(id, eqn.outvars)), set(reads) - needed))
        needed.update(reads)
    steps.reverse()

    def run(*args: np.ndarray) -> list[np.ndarray]:
        values = {**literals, **dict(zip(inputs, args, strict=True))}
        for step, reads, writes, dead in steps:
            values.update(zip(writes, step(*[values[name] for name in reads]), strict=True))
            for name in dead:
                del values[name]
        return [values[name] for name in outputs]

    return run


def _step(eqn: JaxprEqn) -> Step:
    primitive, params = eqn.primitive, eqn.params
    if primitive.foreign:
        return _interpreter(lowering_jaxpr(primitive, primitive.lowering, [x.aval for x in eqn.invars], params))
    if primitive.name in INLINED_CALLS:
        return _interpreter(params[INLINED_CALLS[primitive.name]])
    if primitive.name in _WITH_PROGRAMS:
        return _WITH_PROGRAMS[primitive.name](eqn, **params)
    avals = [atom.aval for atom in eqn.invars]
    # numpy has no complex arctan2, and its complex log1p cancels near zero.
    in_numpy = primitive.name in OPERATIONS and primitive.name not in ("atan2", "log1p")
    if primitive.complex_lowering and not in_numpy and any(aval.kind == "c" for aval in avals):
        return _interpreter(lowering_jaxpr(primitive, primitive.complex_lowering, avals, params))
    if primitive.name not in OPERATIONS:
        return _interpreter(lowering_jaxpr(primitive, primitive.lowering, avals, params))
    operation = OPERATIONS[primitive.name]
    if primitive.multiple_results:
        return operation
    dtype = eqn.outvars[0].aval.dtype
    if primitive.name == "bitcast_convert_type":
        return lambda x: [operation(x, avals[0].dtype, dtype)]
    return lambda *args: [host.hold(operation(*args, **params), dtype)]


def _while(eqn: JaxprEqn, *, cond_jaxpr: Jaxpr, body_jaxpr: Jaxpr, cond_nconsts: int, body_nconsts: int) -> Step:
    condition, body = _interpreter(cond_jaxpr), _interpreter(body_jaxpr)

    def run(*args: np.ndarray) -> Sequence[np.ndarray]:
        carry: Sequence[np.ndarray] = args[cond_nconsts + body_nconsts :]
        while condition(*args[:cond_nconsts], *carry)[0]:
            carry = body(*args[cond_nconsts : cond_nconsts + body_nconsts], *carry)
        return carry

    return run


def _counted_loop(eqn: JaxprEqn, *, body_jaxpr: Jaxpr, length: int, num_consts: int) -> Step:
    body = _interpreter(body_jaxpr)

    def run(*args: np.ndarray) -> Sequence[np.ndarray]:
        carry: Sequence[np.ndarray] = args[num_consts:]
        for _ in range(length):
            carry = body(*args[:num_consts], *carry)
        return carry

    return run


def _cond(eqn: JaxprEqn, *, branches: Sequence[Jaxpr]) -> Step:
    runs = list(map(_interpreter, branches))
    return lambda index, *args: runs[int(index)](*args)


def _constant(eqn: JaxprEqn, *, value: Any) -> Step:
    held = host.hold(to_host(value.array), value.aval.dtype)
    return lambda: [held]


def _host_call(eqn: JaxprEqn, *, callback: Callable[..., Any], **_: Any) -> Step:
    return lambda *args: call_host(callback, args, [x.aval for x in eqn.invars], [x.aval for x in eqn.outvars])


_WITH_PROGRAMS: dict[str, Callable[..., Step]] = {
    "while": _while,
    "counted_loop": _counted_loop,
    "cond": _cond,
    "constant": _constant,
    "host_call": _host_call,
}
