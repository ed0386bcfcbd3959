"""`fused`: makes a library function one compiled program when it is called eagerly."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from webjax.core.array import Array, ConcreteArray, get_aval
from webjax.core.caches import Cache
from webjax.core.config import config
from webjax.core.trace import current, eval_trace
from webjax.core.tree import Structure, build, flatten_into
from webjax.runtime.array import DeviceArray
from webjax.runtime.dispatch import run_jaxpr
from webjax.transforms.jit import trace_call

F = TypeVar("F", bound=Callable[..., Any])

_traces = Cache(4096)
_DATA = (ConcreteArray, np.ndarray, np.number, np.bool_, float, complex, bool)


def _is_data(x: Any) -> bool:
    if isinstance(x, np.ndarray):
        return x.dtype.kind in "biufc"
    return isinstance(x, _DATA) or (type(x) is int and -(2**31) <= x < 2**31)


def _frozen(value: Any) -> Any:
    """A static argument as a cache key. It keeps types apart, since 1 == 1.0 == True."""
    if isinstance(value, Array):
        raise TypeError("unhashable")
    return (type(value), *map(_frozen, value)) if isinstance(value, (tuple, list)) else (type(value), value)


def fused(*array_parameters: str) -> Callable[[F], F]:
    """Decorates a function whose named parameters are arrays, pytrees of arrays or None. The others are static.

    With no names, the positional parameters that have no default are the arrays. Python numbers in those positions
    travel as data, so the function must not branch on them. Under a transformation it is simply called.
    """

    def decorate(function: F) -> F:
        code = function.__code__
        positional = code.co_varnames[: code.co_argcount]
        starred = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if code.co_flags & 0x04 else ""
        names: set[Any] = set(
            array_parameters or (*positional[: len(positional) - len(function.__defaults__ or ())], starred)
        )
        is_array: dict[Any, bool] = {
            **{i: name in names for i, name in enumerate(positional)},
            **dict.fromkeys(names, True),
        }

        def trace(args: Any, kwargs: dict[str, Any], dynamic: dict[Any, Structure], leaves: list[Any]) -> Any:
            def call(*values: Any) -> Any:
                given = dict(zip(dynamic, values, strict=True))
                return function(
                    *[given.get(i, x) for i, x in enumerate(args)], **{k: given.get(k, x) for k, x in kwargs.items()}
                )

            return trace_call(
                call, (tuple, None, tuple(dynamic.values())), list(map(get_aval, leaves)), function.__name__
            )

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if current.get() is not eval_trace:
                return function(*args, **kwargs)
            key: list[Any] = [wrapper, config.trace_key]
            leaves: list[Any] = []
            dynamic: dict[Any, Structure] = {}
            try:
                for where, arg in [*enumerate(args), *kwargs.items()] if kwargs else enumerate(args):
                    if not is_array.get(where, starred in names and type(where) is int):
                        key.append((where, _frozen(arg)))
                    elif type(arg) is DeviceArray or type(arg) is float:
                        leaves.append(arg)
                        dynamic[where] = None
                        key.append((where, get_aval(arg)))
                    else:
                        start = len(leaves)
                        dynamic[where] = flatten_into(leaves, arg)
                        if not all(map(_is_data, leaves[start:])):
                            raise TypeError("not an array")
                        key.append((where, dynamic[where], *map(get_aval, leaves[start:])))
                traced = _traces.get(tuple(key), False)
            except TypeError:
                traced = None
            if traced is None:
                # The function's own checks say best what is wrong, if anything is.
                return function(*args, **kwargs)
            if traced is False:
                traced = _traces.store(tuple(key), trace(args, kwargs, dynamic, leaves))
            return build(traced.out_tree.structure, iter(run_jaxpr(traced.jaxpr, traced.consts + leaves)))

        return cast(F, wrapper)

    return decorate
