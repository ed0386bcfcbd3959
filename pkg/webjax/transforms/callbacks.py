"""Calls from a compiled program back to Python."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes, host
from webjax.core.array import get_aval, is_array_like, to_host
from webjax.core.avals import ShapedArray
from webjax.core.errors import JaxRuntimeError
from webjax.core.jaxpr import interleave, pick
from webjax.core.primitive import NO_EFFECTS, Primitive
from webjax.core.sharding import check_sharding
from webjax.core.tree import tree_flatten, tree_leaves
from webjax.runtime.array import from_host
from webjax.runtime.callbacks import call_host
from webjax.runtime.dispatch import choose_device
from webjax.transforms.arguments import check_callable, input_avals, name_of

FlatCallback = Callable[..., Sequence[Any]]
_VMAP_METHODS = ("sequential", "sequential_unrolled", "expand_dims", "broadcast_all", "legacy_vectorized")

host_call_p = Primitive("host_call", lambda *_, out_avals, **__: out_avals, multiple_results=True, higher_order=True)
"""`kind` is the public function that made it. Only a pure_callback may be dropped when its result is unused."""
host_call_p.def_effects(lambda *, kind, **_: NO_EFFECTS if kind == "pure_callback" else frozenset([kind]))


@host_call_p.def_impl
def _call_now(*args: Any, callback: FlatCallback, out_avals: Sequence[ShapedArray], kind: str, **_: Any) -> list[Any]:
    avals, (device, committed) = list(map(get_aval, args)), choose_device(args)
    held = [host.hold(to_host(x), aval.dtype) for x, aval in zip(args, avals, strict=True)]
    try:
        results = call_host(callback, held, avals, out_avals)
    except JaxRuntimeError as error:
        # Outside a program, a debugging callback is a plain call, and raises its own error.
        if kind == "debug.callback" and error.__cause__ is not None:
            raise error.__cause__ from None
        raise
    return [from_host(x, aval, device if committed else None) for x, aval in zip(results, out_avals, strict=True)]


@host_call_p.def_jvp
def _jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, Any]:
    if params["kind"] != "debug.callback":
        raise ValueError(f"{params['kind']} has no derivative. Give the function that calls it a custom_jvp.")
    return host_call_p.bind(*primals, **params), []


def _one_at_a_time(callback: FlatCallback, mapped: Sequence[bool], size: int, avals: Sequence[ShapedArray]) -> Any:
    """The loop runs on the host, so the whole batch costs one trip there."""

    def sequential(*args: Any) -> list[Any]:
        row_avals = [x.aval.update(shape=x.shape[1:]) if m else x.aval for x, m in zip(args, mapped, strict=True)]
        held = [x.held() for x in args]
        rows = [
            call_host(callback, [x[i] if m else x for x, m in zip(held, mapped, strict=True)], row_avals, avals)
            for i in range(size)
        ]
        stacked = [aval.update(shape=(size, *aval.shape)) for aval in avals]
        return [from_host(np.reshape([row[i] for row in rows], aval.shape), aval) for i, aval in enumerate(stacked)]

    return sequential


@host_call_p.def_batching
def _batching(args: Sequence[Any], dims: Sequence[Any], **params: Any) -> tuple[Any, list[int]]:
    method, avals, size = params["vmap_method"], params["out_avals"], ops.batch_size(args, dims)
    if method is None and params["kind"] == "io_callback":
        raise ValueError("io_callback with ordered=True cannot be used under vmap. Use lax.map, or ordered=False.")
    if method is None:
        raise NotImplementedError(f"pure_callback under vmap needs a vmap_method, one of {', '.join(_VMAP_METHODS)}.")
    added = {"expand_dims": 1, "broadcast_all": size}.get(method)
    args = [
        x if d is None and added is None else ops.batch_at(x, d, added or 0) for x, d in zip(args, dims, strict=True)
    ]
    if method.startswith("sequential"):
        params["callback"] = _one_at_a_time(params["callback"], [dim is not None for dim in dims], size, avals)
    params["out_avals"] = tuple(aval.update(shape=(size, *aval.shape)) for aval in avals)
    return host_call_p.bind(*args, **params), [0] * len(avals)


def _declared(result: Any, kind: str) -> ShapedArray:
    if not (hasattr(result, "shape") and hasattr(result, "dtype")):
        raise TypeError(f"{kind}: result_shape_dtypes holds ShapeDtypeStructs or arrays, got {type(result).__name__}.")
    dtype = dtypes.as_dtype(result.dtype)
    if dtypes.canonicalize_dtype(dtype) is not dtype:
        raise ValueError(f"{kind}: a result cannot be {dtype} unless jax_enable_x64 is set. Declare a 32-bit type.")
    return ShapedArray(result.shape, dtype)


def _call_back(kind: str, callback: Any, results: Any, args: Any, kwargs: Any, vmap_method: str | None) -> Any:
    check_callable(callback, kind)
    (leaves, tree), (declared, out_tree) = tree_flatten((args, kwargs)), tree_flatten(results)
    is_data = [kind != "debug.callback" or is_array_like(leaf) for leaf in leaves]
    data, static = pick(leaves, is_data), pick(leaves, is_data, False)
    input_avals(data, kind, "Or let the callback close over it.")

    def flat(*arrays: Any) -> list[Any]:
        positional, named = tree.unflatten(interleave(is_data, arrays, static))
        try:
            result = callback(*positional, **named)
        except Exception as error:
            raise JaxRuntimeError(f"{kind}: {flat.__name__} raised {type(error).__name__}: {error}") from error
        return [] if kind == "debug.callback" else tree_leaves(result)

    flat.__name__ = name_of(callback)
    avals = tuple(_declared(result, kind) for result in declared)
    return out_tree.unflatten(
        host_call_p.bind(*data, callback=flat, out_avals=avals, kind=kind, vmap_method=vmap_method)
    )


def pure_callback(
    callback: Callable[..., Any],
    result_shape_dtypes: Any,
    *args: Any,
    sharding: Any = None,
    vmap_method: str | None = None,
    **kwargs: Any,
) -> Any:
    """Calls a Python function without side effects from inside a program, on arrays of the numpy device.

    `vmap_method` says what `vmap` does: "sequential" calls it for each member; "expand_dims" and "broadcast_all" call
    it once, with a leading axis of size 1 or of the full size added to the arguments that are not mapped.
    """
    check_sharding("pure_callback", sharding)
    if vmap_method is not None and vmap_method not in _VMAP_METHODS:
        raise ValueError(f"pure_callback: vmap_method is one of {', '.join(_VMAP_METHODS)}, got {vmap_method!r}.")
    return _call_back("pure_callback", callback, result_shape_dtypes, args, kwargs, vmap_method)


def io_callback(
    callback: Callable[..., Any],
    result_shape_dtypes: Any,
    *args: Any,
    sharding: Any = None,
    ordered: bool = False,
    **kwargs: Any,
) -> Any:
    """Like `pure_callback`, for a function with side effects. It runs in order, even if its result is unused."""
    check_sharding("io_callback", sharding)
    return _call_back("io_callback", callback, result_shape_dtypes, args, kwargs, None if ordered else "sequential")


def debug_callback(callback: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
    """Calls `callback` for its side effects, under any transformation. Leaves that are not arrays pass unchanged."""
    _call_back("debug.callback", callback, None, args, kwargs, "sequential")


__all__ = ["pure_callback"]
