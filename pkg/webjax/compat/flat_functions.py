"""The helpers of `jax.api_util` and `jax.extend.linear_util` that prepare a function for tracing."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from webjax.core.tree import FlatCall, PyTreeDef
from webjax.transforms.arguments import name_of


class DebugInfo(NamedTuple):
    traced_for: str
    func_name: str


class WrappedFun(NamedTuple):
    call_wrapped: Callable[..., Any]
    debug_info: DebugInfo | None = None


def debug_info(traced_for: str, fun: Callable[..., Any], args: Any, kwargs: Any, **_: Any) -> DebugInfo:
    return DebugInfo(traced_for, name_of(fun))


def wrap_init(f: Callable[..., Any], params: Any = None, *, debug_info: DebugInfo | None = None) -> WrappedFun:
    return WrappedFun(functools.partial(f, **dict(params or {})), debug_info)


def flatten_fun_nokwargs(fun: WrappedFun, in_tree: PyTreeDef) -> tuple[WrappedFun, Callable[[], PyTreeDef]]:
    """`fun` from leaves to leaves, and a function that gives the result's structure once it has run."""
    flat = FlatCall(fun.call_wrapped, in_tree)
    return WrappedFun(flat, fun.debug_info), lambda: flat.out_tree


def flatten_fun(fun: WrappedFun, in_tree: PyTreeDef) -> tuple[WrappedFun, Callable[[], PyTreeDef]]:
    """The same, where `in_tree` is the structure of `(args, kwargs)`."""
    spread = WrappedFun(lambda args, kwargs: fun.call_wrapped(*args, **kwargs), fun.debug_info)
    return flatten_fun_nokwargs(spread, in_tree)


def safe_zip(*columns: Iterable[Any]) -> list[tuple[Any, ...]]:
    return list(zip(*columns, strict=True))


def safe_map(f: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    return [f(*row) for row in safe_zip(*columns)]
