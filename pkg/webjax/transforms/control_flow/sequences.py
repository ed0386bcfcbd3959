"""`map` and `associative_scan`."""

import builtins
import operator
from collections.abc import Callable
from typing import Any

from webjax import primitives as ops
from webjax.core.avals import canonical_axis
from webjax.core.tree import tree_flatten, tree_leaves, tree_map
from webjax.transforms.arguments import check_callable, input_avals
from webjax.transforms.control_flow.bodies import call_as_one
from webjax.transforms.control_flow.loops import common_length, run_scan
from webjax.transforms.vmap import vmap


def _apply(f: Callable[..., Any], _: tuple[()], x: Any) -> tuple[tuple[()], Any]:
    return (), f(x)


def _map_in_batches(f: Callable[..., Any], length: int, size: int, xs: Any) -> Any:
    if not size or size >= length:
        return vmap(f)(xs)
    whole = length - length % size
    batches = tree_map(lambda x: ops.reshape(ops.slice_in_dim(x, 0, whole), (whole // size, size, *x.shape[1:])), xs)
    ys = tree_map(lambda y: ops.reshape(y, (whole, *y.shape[2:])), map(vmap(f), batches))
    if whole == length:
        return ys
    rest = vmap(f)(tree_map(lambda x: ops.slice_in_dim(x, whole, length), xs))
    return tree_map(lambda *parts: ops.concatenate(parts, 0), ys, rest)


def map(f: Callable[[Any], Any], xs: Any, *, batch_size: int | None = None) -> Any:
    """Applies `f` along the first axis of `xs` in a loop, which needs less memory than `vmap`.

    With `batch_size`, each step takes that many rows through `vmap`. Zero means all of them.
    """
    check_callable(f, "map")
    if batch_size is None:
        return run_scan(f, (_apply,), (), xs, None, False, "map")[1]
    if operator.index(batch_size) < 0:
        raise ValueError(f"map: batch_size cannot be negative, got {batch_size}.")
    length = common_length(tree_leaves(xs), None, "map")
    return call_as_one(f, (_map_in_batches, length, operator.index(batch_size)), (xs,), "map")


def _prefixes(fn: Callable[..., Any], reverse: bool, axis: int, elems: Any) -> Any:
    """Brent and Kung's network: combine neighbours, scan those pairs, and fill in the places between them."""
    leaves, tree = tree_flatten(elems)

    def combine(left: list[Any], right: list[Any]) -> list[Any]:
        result = tree.flatten_up_to(fn(tree.unflatten(left), tree.unflatten(right)))
        return list(builtins.map(ops.as_array, result))

    def part(xs: list[Any], start: int, stop: int, stride: int = 1) -> list[Any]:
        return [ops.slice_in_dim(x, start, stop, stride, axis) for x in xs]

    def weave(even: Any, odd: Any) -> Any:
        count, shape = odd.shape[axis], list(odd.shape)
        shape[axis] *= 2
        pairs = [ops.expand_dims(x, [axis + 1]) for x in (*part([even], 0, count), odd)]
        woven = ops.reshape(ops.concatenate(pairs, axis + 1), shape)
        return woven if even.shape[axis] == count else ops.concatenate([woven, *part([even], count, count + 1)], axis)

    def prefixes(xs: list[Any]) -> list[Any]:
        n = xs[0].shape[axis]
        if n < 2:
            return xs
        odd = prefixes(combine(part(xs, 0, n - 1, 2), part(xs, 1, n, 2)))
        even = part(xs, 0, 1)
        if n > 2:
            later = combine(part(odd, 0, (n - 1) // 2), part(xs, 2, n, 2))
            even = [ops.concatenate(pair, axis) for pair in zip(even, later, strict=True)]
        return list(builtins.map(weave, even, odd))

    def oriented(xs: list[Any]) -> list[Any]:
        return [ops.rev(x, [axis]) if reverse else ops.as_array(x) for x in xs]

    return tree.unflatten(oriented(prefixes(oriented(leaves))))


def associative_scan(fn: Callable[[Any, Any], Any], elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """All prefixes of `elems` under the associative `fn`, in a logarithmic number of steps.

    `fn` combines two pytrees like `elems`, elementwise along `axis`.
    """
    check_callable(fn, "associative_scan")
    avals = input_avals(tree_leaves(elems), "associative_scan")
    if not avals:
        return elems
    axis = canonical_axis(axis, avals[0].ndim, "associative_scan")
    if len({aval.shape[axis : axis + 1] for aval in avals}) > 1:
        raise ValueError(
            f"associative_scan: the arrays must have one size on axis {axis}, got {', '.join(str(a) for a in avals)}."
        )
    return call_as_one(fn, (_prefixes, bool(reverse), axis), (elems,), "associative_scan")


__all__ = ["associative_scan", "map"]
