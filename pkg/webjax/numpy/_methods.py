"""Gives `Array` its operators and numpy's methods. They forward to functions that are imported on first use."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax.core.array import Array, get_aval
from webjax.core.caches import Cache
from webjax.core.config import config
from webjax.core.trace import current, eval_trace
from webjax.runtime.array import DeviceArray
from webjax.runtime.dispatch import run_jaxpr

Method = Callable[..., Any]

_OPERANDS = (Array, np.ndarray, np.generic, int, float, complex)
_CONTAINERS = (list, tuple, dict, set)
_programs = Cache(2048)


def _late(module: str, name: str) -> Method:
    """Stands for a function of a module that is not imported yet."""
    found: list[Method] = []

    def call(*args: Any, **kwargs: Any) -> Any:
        if not found:
            found.append(getattr(importlib.import_module(module, "webjax.numpy"), name))
        return found[0](*args, **kwargs)

    return call


_trace_call = _late("webjax.transforms.jit", "trace_call")


def _operator(name: str, *, reflected: bool = False, int_is_data: bool = True) -> Method:
    """A binary operator. A warm eager call costs one look-up before its program runs."""

    def apply(self: Any, other: Any) -> Any:
        function = getattr(jnp, name)
        return function(other, self) if reflected else function(self, other)

    def method(self: Array, other: Any) -> Any:
        kind = type(other)
        if (
            type(self) is DeviceArray
            and (kind is DeviceArray or kind is float or (kind is int and int_is_data and -(2**31) <= other < 2**31))
            and current.get() is eval_trace
        ):
            key = (apply, config.trace_key, self.aval, other.aval if kind is DeviceArray else kind)
            traced = _programs.get(key)
            if traced is None:
                avals = [self.aval, get_aval(other)]
                traced = _programs.store(key, _trace_call(apply, (tuple, None, (None, None)), avals, name))
            return run_jaxpr(traced.jaxpr, (*traced.consts, self, other))[0]
        if isinstance(other, _OPERANDS) or hasattr(other, "__jax_array__"):
            return apply(self, other)
        if kind in _CONTAINERS:
            # Python would fall back on repeating the list, or on comparing identities.
            raise TypeError(f"{name}: unsupported operand type {kind.__name__}. Convert it with jnp.asarray.")
        return NotImplemented

    return method


def _forward(name: str) -> Method:
    def method(self: Array, *args: Any, **kwargs: Any) -> Any:
        return getattr(jnp, name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"See `jnp.{name}`."
    return method


def _divmod(self: Array, other: Any) -> Any:
    return jnp.divmod(self, other) if isinstance(other, _OPERANDS) else NotImplemented


def _reflected_divmod(self: Array, other: Any) -> Any:
    return jnp.divmod(other, self) if isinstance(other, _OPERANDS) else NotImplemented


def _round(self: Array, ndigits: int | None = None) -> Any:
    return jnp.round(self).astype(int) if ndigits is None else jnp.round(self, ndigits)


_rows = _late("._joining", "rows")


def _iterate(self: Array) -> Iterator[Array]:
    if not self.ndim:
        raise TypeError("iteration over a 0-d array")
    return _rows(self)


def _reshape(self: Array, *args: Any, order: str = "C", out_sharding: Any = None) -> Any:
    """See `jnp.reshape`. The sizes may be separate arguments."""
    return jnp.reshape(self, args[0] if len(args) == 1 else args, order, out_sharding=out_sharding)


def _transpose(self: Array, *args: Any) -> Any:
    """See `jnp.transpose`. The axes may be separate arguments."""
    return jnp.transpose(self, args[0] if len(args) == 1 else args or None)


def _astype(self: Array, dtype: Any, copy: bool = False, device: Any = None) -> Any:
    """See `jnp.astype`."""
    return jnp.astype(self, dtype, copy=copy, device=device)


def _compress(self: Array, condition: Any, axis: int | None = None, **kwargs: Any) -> Any:
    """See `jnp.compress`."""
    return jnp.compress(condition, self, axis, **kwargs)


def _to_device(self: Array, device: Any, *, stream: Any = None) -> Any:
    """This array on `device`."""
    if stream is not None:
        raise NotImplementedError("to_device: devices have no streams. Leave `stream` out.")
    return jnp.asarray(self, device=device)


def _namespace(self: Array, *, api_version: str | None = None) -> Any:
    if api_version not in (None, jnp.__array_api_version__):
        raise ValueError(f"The array API version is {jnp.__array_api_version__}, not {api_version}.")
    return jnp


def _flat(self: Array) -> Any:
    raise NotImplementedError("Arrays have no `flat` iterator. Use x.ravel().")


def _dlpack(self: Array, **options: Any) -> Any:
    """Exports a copy in host memory, since no other library can read a device's buffer."""
    return np.array(self).__dlpack__(**options)


def _members() -> Iterator[tuple[str, Any]]:
    arithmetic = {
        "add": "add",
        "sub": "subtract",
        "mul": "multiply",
        "truediv": "divide",
        "floordiv": "floor_divide",
        "mod": "remainder",
        "pow": "power",
        "matmul": "matmul",
        "lshift": "left_shift",
        "rshift": "right_shift",
        "and": "bitwise_and",
        "or": "bitwise_or",
        "xor": "bitwise_xor",
    }
    for symbol, name in arithmetic.items():
        yield f"__{symbol}__", _operator(name, int_is_data=symbol != "pow")
        yield f"__r{symbol}__", _operator(name, reflected=True)
    comparisons = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
    for symbol, name in zip(("eq", "ne", "lt", "le", "gt", "ge"), comparisons, strict=True):
        yield f"__{symbol}__", _operator(name)
    renamed = {"__neg__": "negative", "__pos__": "positive", "__abs__": "abs", "__invert__": "invert"}
    for member, name in {**renamed, "flatten": "ravel"}.items():
        yield member, _forward(name)
    for name in (
        *("all", "any", "argmax", "argmin", "argpartition", "argsort", "choose", "clip", "conj", "conjugate", "copy"),
        *("cumprod", "cumsum", "diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "ptp", "ravel", "repeat"),
        *("round", "searchsorted", "sort", "squeeze", "std", "sum", "swapaxes", "take", "trace", "var"),
    ):
        yield name, _forward(name)
    for member, name in {"T": "transpose", "mT": "matrix_transpose", "real": "real", "imag": "imag"}.items():
        yield member, property(_forward(name))
    yield from {
        "__divmod__": _divmod,
        "__rdivmod__": _reflected_divmod,
        "__round__": _round,
        "__iter__": _iterate,
        "__hash__": None,
        "__array_namespace__": _namespace,
        "__getitem__": _late("._indexing", "getitem"),
        "at": property(_late("._at", "At")),
        "flat": property(_flat),
        "__dlpack__": _dlpack,
        "__dlpack_device__": lambda self: np.empty(0).__dlpack_device__(),
        "view": _late("._conversion", "view"),
        "byteswap": _late("._conversion", "byteswap"),
        "reshape": _reshape,
        "transpose": _transpose,
        "astype": _astype,
        "compress": _compress,
        "to_device": _to_device,
    }.items()


for _name, _member in _members():
    setattr(Array, _name, _member)
