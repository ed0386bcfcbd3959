"""Tracing the functions that control flow is given, once for each function and signature."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import get_aval
from webjax.core.avals import ShapedArray
from webjax.core.caches import Cache
from webjax.core.config import config
from webjax.core.jaxpr import Jaxpr, Var, cached_on_jaxpr, pick
from webjax.core.staging import StagingTrace
from webjax.core.trace import Tracer, axis_sizes, current, eval_trace
from webjax.core.tree import PyTreeDef, tree_flatten
from webjax.transforms.arguments import input_avals, name_of
from webjax.transforms.jit import Traced, trace_call
from webjax.transforms.surgery import Mask, call, cut, rewire

Adapter = tuple[Any, ...]
"""`(function, *static)`, to trace `function(fun, *static, *args)` in place of `fun(*args)`. It is part of the key."""

_traces: weakref.WeakKeyDictionary[Any, Cache] = weakref.WeakKeyDictionary()


def adapted(fun: Callable[..., Any], adapter: Adapter) -> Callable[..., Any]:
    return (lambda *args: adapter[0](fun, *adapter[1:], *args)) if adapter else fun


def trace_body(
    fun: Callable[..., Any], tree: PyTreeDef, avals: Sequence[ShapedArray], who: str, adapter: Adapter = ()
) -> Traced:
    """Traces `fun` for the argument tuple `tree`. The result is remembered for as long as `fun` lives."""
    key = (adapter, tree, config.trace_key, axis_sizes.get(), *avals)
    try:
        cache = _traces.get(fun)
        if cache is None:
            cache = _traces[fun] = Cache(64)
    except TypeError:
        cache = Cache(1)
    traced = cache.get(key)
    if traced is None:
        traced = trace_call(adapted(fun, adapter), tree.structure, avals, f"{who}({name_of(fun)})")
        if not any(isinstance(x, Tracer) for x in traced.consts):
            cache.store(key, traced)
    return traced


def call_as_one(fun: Callable[..., Any], adapter: Adapter, args: tuple[Any, ...], who: str) -> Any:
    """Calls the adapted `fun` as one cached program."""
    if runs_in_python():
        return adapted(fun, adapter)(*args)
    leaves, tree = tree_flatten(args)
    traced = trace_body(fun, tree, input_avals(leaves, who), who, adapter)
    return traced.out_tree.unflatten(call(traced.jaxpr, *traced.consts, *leaves, name=who))


def runs_in_python() -> bool:
    """Whether `disable_jit` applies. It does not while a jaxpr is built, since that would unroll loops into it."""
    if not config.jax_disable_jit:
        return False
    trace = current.get()
    while trace is not eval_trace and type(trace) is not StagingTrace:
        trace = trace.parent
    return trace is eval_trace


def trace_loop(
    trace: Callable[[list[ShapedArray]], tuple[Traced, PyTreeDef]], carry: Sequence[Any], tree: PyTreeDef, who: str
) -> tuple[Traced, list[Any]]:
    """A loop's body, and its first carry, in which weakly typed values have taken the dtype that the body gives them.

    `trace(carry_avals)` returns the body, whose first outputs are the carry, and the structure of those.
    """
    carry = list(carry)
    for may_promote in (True, False):
        avals = input_avals(carry, who)
        traced, out_tree = trace(avals)
        if out_tree != tree:
            raise TypeError(
                f"{who}: the carry must keep its pytree structure, but it enters as {tree} and leaves as {out_tree}."
            )
        pairs = list(zip(avals, traced.jaxpr.out_avals, strict=False))
        weak = [i for i, (a, b) in enumerate(pairs) if a.weak_type and not a.matches(b) and b.kind in "biufc"]
        if not (may_promote and weak):
            break
        for i in weak:
            carry[i] = ops.cast(carry[i], dtypes.join(*[(aval.dtype, aval.weak_type) for aval in pairs[i]])[0])
    changed = [f"leaf {i} enters as {a} and leaves as {b}" for i, (a, b) in enumerate(pairs) if not a.matches(b)]
    if changed:
        raise TypeError(
            f"{who}: the carry must keep its shapes and dtypes, but {'; '.join(changed)}. "
            "Give the initial value the type that the body returns."
        )
    return traced, carry


@cached_on_jaxpr
def fix_unchanged(body: Jaxpr, num_consts: int, num_carry: int) -> tuple[Jaxpr, Mask]:
    """Makes further constants of the carries that a body only passes on. They are then never copied or stacked."""
    consts, carry, rest = cut(body.invars, num_consts, num_carry)
    carry_out, ys = cut(body.outvars, num_carry)
    same = tuple(a is b for a, b in zip(carry, carry_out, strict=True))
    invars = [*consts, *pick(carry, same), *pick(carry, same, False), *rest]
    return rewire(body, invars, [*pick(carry_out, same, False), *ys]), same


@cached_on_jaxpr
def _with_shared_constants(branch: Jaxpr, places: Sequence[int], avals: Sequence[ShapedArray]) -> Jaxpr:
    own = dict(zip(places, branch.invars, strict=False))
    shared = [own[i] if i in own else Var(aval) for i, aval in enumerate(avals)]
    return rewire(branch, [*shared, *branch.invars[len(places) :]])


def share_constants(traces: Sequence[Traced]) -> tuple[tuple[Jaxpr, ...], list[Any]]:
    """The jaxprs, changed so that each takes the constants of them all, and those constants."""
    consts = {id(x): x for traced in traces for x in traced.consts}
    places, avals = {key: i for i, key in enumerate(consts)}, list(map(get_aval, consts.values()))
    jaxprs = tuple(_with_shared_constants(t.jaxpr, [places[id(x)] for x in t.consts], avals) for t in traces)
    return jaxprs, list(consts.values())


def refuse_io(jaxprs: Sequence[Jaxpr], reason: str) -> None:
    if any("io_callback" in jaxpr.effects for jaxpr in jaxprs):
        raise NotImplementedError(f"{reason}, which would repeat its io_callback. Move the callback outside.")


def select_rows(chosen: Any, on_true: Any, on_false: Any) -> Any:
    """Chooses along the first axis by the vector `chosen`."""
    return ops.where(ops.broadcast_in_dim(chosen, get_aval(on_true).shape, [0]), on_true, on_false)


def at_front(flags: Sequence[bool]) -> list[int | None]:
    return [0 if flag else None for flag in flags]


def is_batched(dims: Sequence[int | None]) -> Mask:
    return tuple(dim is not None for dim in dims)
