"""`scan`, `while_loop` and `fori_loop`."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import get_aval, is_concrete
from webjax.core.avals import ShapedArray
from webjax.core.errors import ConcretizationTypeError
from webjax.core.jaxpr import Jaxpr, cached_on_jaxpr, interleave, pick
from webjax.core.tree import PyTreeDef, tree_flatten, tree_map
from webjax.transforms.arguments import check_callable, input_avals
from webjax.transforms.control_flow.bodies import (
    Adapter,
    adapted,
    fix_unchanged,
    runs_in_python,
    trace_body,
    trace_loop,
)
from webjax.transforms.control_flow.scan_primitive import bind_scan, scan_p
from webjax.transforms.control_flow.while_primitive import bind_while, while_p
from webjax.transforms.jit import Traced
from webjax.transforms.surgery import Mask, cut, rewire


def common_length(leaves: Sequence[Any], length: Any, who: str) -> int:
    """The size of the first axis that all `leaves` share, which is `length` if that is given."""
    for x in leaves:
        if not getattr(x, "shape", ()):
            error = IndexError if hasattr(x, "shape") else ValueError
            raise error(f"{who} runs along the first axis of each array, but got {x!r:.60}, which has none.")
    if not is_concrete(length):
        raise ConcretizationTypeError(f"{who}: length must be known while tracing. {length.why_abstract()}")
    sizes = [x.shape[0] for x in leaves] + ([] if length is None else [int(length)])
    if not sizes:
        raise ValueError(f"{who}: there are no arrays to run along, and no length.")
    if len(set(sizes)) > 1 or sizes[0] < 0:
        given = "" if length is None else f", and length={length}"
        raise ValueError(f"{who} needs one number of steps, got first axes of sizes {sizes[: len(leaves)]}{given}.")
    return int(sizes[0])


def _check_unroll(unroll: Any, who: str) -> None:
    if not is_concrete(unroll):
        raise ConcretizationTypeError(f"{who}: unroll must be known while tracing. {unroll.why_abstract()}")
    if operator.index(unroll) < 0:
        raise ValueError(f"{who}: unroll is a bool or a non-negative int, got {unroll}.")


def _scan_in_python(f: Callable[..., Any], carry: Any, xs: Any, length: int, reverse: bool) -> tuple[Any, Any]:
    ys: list[Any] = [None] * length
    for i in reversed(range(length)) if reverse else range(length):
        carry, ys[i] = f(carry, tree_map(lambda x, i=i: ops.squeeze(ops.slice_in_dim(x, i, i + 1), [0]), xs))
    return carry, tree_map(lambda *rows: ops.concatenate([ops.expand_dims(y, [0]) for y in rows], 0), *ys)


def run_scan(
    f: Callable[..., Any], adapter: Adapter, init: Any, xs: Any, length: Any, reverse: bool, who: str
) -> tuple[Any, Any]:
    (carry, carry_tree), (inputs, xs_tree) = tree_flatten(init), tree_flatten(xs)
    length = common_length(inputs, length, who)
    if length and runs_in_python():
        return _scan_in_python(adapted(f, adapter), init, xs, length, reverse)
    tree = PyTreeDef((tuple, None, (carry_tree.structure, xs_tree.structure)), len(carry) + len(inputs))
    rows = [aval.update(shape=aval.shape[1:]) for aval in input_avals(inputs, who)]

    def trace(avals: list[ShapedArray]) -> tuple[Traced, PyTreeDef]:
        traced = trace_body(f, tree, [*avals, *rows], who, adapter)
        parts = traced.out_tree.children()
        if len(parts) != 2:
            raise TypeError(f"{who}: the body must return a pair (carry, output), got {traced.out_tree}.")
        return traced, parts[0]

    traced, carry = trace_loop(trace, carry, carry_tree, who)
    body, same = fix_unchanged(traced.jaxpr, len(traced.consts), len(carry))
    fixed, moving = pick(carry, same), pick(carry, same, False)
    results = bind_scan(body, [*traced.consts, *fixed], moving, inputs, length=length, reverse=bool(reverse))
    moving, ys = cut(results, len(moving))
    final, stacked = traced.out_tree.unflatten([*interleave(same, list(map(ops.as_array, fixed)), moving), *ys])
    return final, stacked


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
    _split_transpose: bool = False,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` along the first axis of `xs`. Returns the last carry and the stacked `y`s.

    The body is compiled once, whatever the length. `unroll` and `_split_transpose` are hints that change no result;
    the device decides how to run the loop.
    """
    check_callable(f, "scan")
    _check_unroll(unroll, "scan")
    return run_scan(f, (), init, xs, length, reverse, "scan")


@cached_on_jaxpr
def _with_constants_first(cond: Jaxpr, same: Mask) -> Jaxpr:
    consts, carry = cut(cond.invars, len(cond.invars) - len(same))
    return rewire(cond, [*consts, *pick(carry, same), *pick(carry, same, False)])


def _run_while(
    cond_fun: Callable[..., Any], body_fun: Callable[..., Any], adapter: Adapter, init: Any, who: str
) -> Any:
    if runs_in_python():
        step = adapted(body_fun, adapter)
        init = tree_map(ops.as_array, init)
        while is_concrete(proceed := cond_fun(init)):
            if not proceed:
                return init
            init = tree_map(ops.as_array, step(init))
    carry, tree = tree_flatten((init,))

    def trace(avals: list[ShapedArray]) -> tuple[Traced, PyTreeDef]:
        traced = trace_body(body_fun, tree, avals, who, adapter)
        return traced, traced.out_tree

    traced, carry = trace_loop(trace, carry, tree.children()[0], who)
    test = trace_body(cond_fun, tree, list(map(get_aval, carry)), who)
    if test.out_tree.structure is not None or not test.jaxpr.out_avals[0].matches(ShapedArray((), dtypes.bool_)):
        got = test.jaxpr.out_avals[0] if test.out_tree.structure is None else test.out_tree
        raise TypeError(f"{who}: cond_fun must return a boolean scalar, got {got}. Compare, or reduce with any or all.")
    body, same = fix_unchanged(traced.jaxpr, len(traced.consts), len(carry))
    fixed, cond = pick(carry, same), _with_constants_first(test.jaxpr, same)
    results = bind_while(cond, body, [*test.consts, *fixed], [*traced.consts, *fixed], pick(carry, same, False))
    return traced.out_tree.unflatten(interleave(same, list(map(ops.as_array, fixed)), results))


def while_loop(cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any) -> Any:
    """Repeats `val = body_fun(val)` while `cond_fun(val)` holds. It has forward-mode derivatives only."""
    check_callable(cond_fun, "while_loop")
    check_callable(body_fun, "while_loop")
    return _run_while(cond_fun, body_fun, (), init_val, "while_loop")


def _counted_step(body_fun: Callable[..., Any], state: tuple[Any, Any], _: None) -> tuple[Any, None]:
    i, value = state
    return (ops.add(i, 1), body_fun(i, value)), None


def _bounded_step(body_fun: Callable[..., Any], state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    i, upper, value = state
    return ops.add(i, 1), upper, body_fun(i, value)


def _below_bound(state: tuple[Any, Any, Any]) -> Any:
    return ops.lt(state[0], state[1])


def fori_loop(
    lower: Any, upper: Any, body_fun: Callable[[Any, Any], Any], init_val: Any, *, unroll: int | bool | None = None
) -> Any:
    """Runs `val = body_fun(i, val)` for each `i` in `range(lower, upper)`.

    With bounds that are known while tracing this is a `scan`. Otherwise it is a `while_loop`, without reverse mode.
    """
    check_callable(body_fun, "fori_loop")
    low, high = input_avals([lower, upper], "fori_loop")
    if low.ndim or high.ndim:
        raise TypeError(f"fori_loop: the bounds must be scalars, got {low} and {high}.")
    if low.dtype is not high.dtype:
        if not (low.kind in "iu" and high.kind in "iu" and (low.weak_type or high.weak_type)):
            raise TypeError(f"fori_loop: the bounds must have one dtype, got {low} and {high}. Convert one of them.")
        lower, upper = (ops.cast(lower, high.dtype), upper) if low.weak_type else (lower, ops.cast(upper, low.dtype))
    if is_concrete(lower) and is_concrete(upper):
        _check_unroll(unroll or 0, "fori_loop")
        length = max(int(upper) - int(lower), 0)
        return run_scan(body_fun, (_counted_step,), (int(lower), init_val), None, length, False, "fori_loop")[0][1]
    if unroll not in (None, False, 1) or unroll is True:
        raise ValueError("fori_loop: unroll needs bounds that are known while tracing.")
    return _run_while(_below_bound, body_fun, (_bounded_step,), (lower, upper, init_val), "fori_loop")[2]


__all__ = ["fori_loop", "scan", "scan_p", "while_loop", "while_p"]
