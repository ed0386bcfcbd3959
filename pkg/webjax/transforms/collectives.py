"""Operations across a named `vmap` axis.

Each is a linear primitive until the `vmap` of that name meets it, and there becomes plain work on the mapped axis.
They involve at most their operand's first axis, so any other `vmap` keeps out of the way at the back.
"""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, get_aval
from webjax.core.avals import Shape, ShapedArray, canonical_axis
from webjax.core.primitive import Primitive
from webjax.core.trace import NamedAxis, Tracer, axis_sizes
from webjax.core.tree import tree_map
from webjax.transforms.batching import MappedAxis


def _names(axis_name: Any) -> tuple[Hashable, ...]:
    return tuple(axis_name) if isinstance(axis_name, (tuple, list)) else (axis_name,)


def _size(name: Hashable) -> int:
    sizes = dict(axis_sizes.get())
    if name not in sizes:
        raise NameError(f"Found an unbound axis name: {name}. Call this under vmap(..., axis_name={name!r}).")
    return sizes[name]


def _named(name: str, abstract_eval: Callable[..., ShapedArray]) -> Primitive:
    def unbound(*_: Any, axis_name: Hashable, **__: Any) -> None:
        raise NameError(f"{name} ran outside the vmap whose axis_name is {axis_name!r}.")

    primitive = Primitive(name, abstract_eval)
    primitive.def_effects(lambda *, axis_name, **_: frozenset([NamedAxis(axis_name)]))
    primitive.impl = primitive.lowering = unbound
    return primitive


def _collective(name: str, shape: Callable[[Shape, int], Shape], whole: Callable[..., tuple[Any, Any]]) -> Primitive:
    """`whole` takes the operand with the mapped axis in front, and returns the result and where that has the axis."""
    primitive = _named(name, lambda x, *, axis_size, **_: x.update(shape=shape(x.shape, axis_size)))

    @primitive.def_axis_batching
    def batching(axis: MappedAxis, args: Any, dims: Any, *, axis_name: Any, axis_size: int, **params: Any) -> Any:
        if axis.name == axis_name:
            return whole(ops.batch_at(args[0], dims[0], axis.size), **params)
        out = primitive.bind(ops.move_axis(args[0], dims[0], -1), axis_name=axis_name, axis_size=axis_size, **params)
        return out, out.ndim - 1

    return primitive


def _send(x: Array, *, perm: tuple[tuple[int, int], ...]) -> tuple[Array, int]:
    # Members to which nobody sends read an added row of zeros.
    sources = np.full((x.shape[0], 1), x.shape[0], np.int32)
    for source, destination in perm:
        sources[destination] = source
    padded = ops.concatenate([x, ops.filled(x.aval.update(shape=(1, *x.shape[1:])), 0)], 0)
    numbers = ops.GatherDimensionNumbers(tuple(range(1, x.ndim)), (0,), (0,))
    return ops.gather(padded, sources, numbers, (1, *x.shape[1:]), mode="clip"), 0


psum_p = _collective("psum", lambda shape, _: shape, lambda x: (ops.reduce_sum(x, [0]), None))
all_gather_p = _collective("all_gather", lambda shape, size: (size, *shape), lambda x: (x, None))
reduce_scatter_p = _collective("reduce_scatter", lambda shape, _: shape[1:], lambda x: (ops.reduce_sum(x, [0]), 0))
all_to_all_p = _collective("all_to_all", lambda shape, _: shape, lambda x: (x, 1))
ppermute_p = _collective("ppermute", lambda shape, _: shape, _send)

psum_p.def_linear(lambda cotangent, _, **params: [psum_p.bind(cotangent, **params)])
all_gather_p.def_linear(lambda cotangent, _, **params: [reduce_scatter_p.bind(cotangent, **params)])
reduce_scatter_p.def_linear(lambda cotangent, _, **params: [all_gather_p.bind(cotangent, **params)])
all_to_all_p.def_linear(lambda cotangent, _, **params: [all_to_all_p.bind(cotangent, **params)])
ppermute_p.def_linear(
    lambda cotangent, _, perm, **params: [ppermute_p.bind(cotangent, perm=tuple(p[::-1] for p in perm), **params)]
)

axis_index_p = _named("axis_index", lambda **_: ShapedArray((), dtypes.int32))
axis_index_p.def_axis_batching(lambda axis, *_, **__: (ops.iota(dtypes.int32, axis.size), 0))


def _across(primitive: Primitive, x: Any, name: Hashable, **params: Any) -> Any:
    return primitive.bind(x, axis_name=name, axis_size=_size(name), **params)


def _refuse_groups(groups: Any, who: str) -> None:
    if groups is not None:
        raise NotImplementedError(f"{who}: axis_index_groups is not supported under vmap. Use two nested vmaps.")


def axis_size(axis_name: Any) -> int:
    """The size of a named axis, or the product of several, as a Python int."""
    return math.prod(map(_size, _names(axis_name)))


def axis_index(axis_name: Any) -> Array:
    """This member's position along a named axis. Several axes count in row-major order."""
    axis_size(axis_name)
    first, *others = _names(axis_name)
    index: Array = axis_index_p.bind(axis_name=first)
    for name in others:
        index = ops.add(ops.mul(index, _size(name)), axis_index_p.bind(axis_name=name))
    return index


def _reduce(x: Any, axis_name: Any, positional: Callable[..., Any], named: Callable[[Any, Hashable], Any]) -> Any:
    axes = [canonical_axis(axis, get_aval(x).ndim) for axis in _names(axis_name) if isinstance(axis, int)]
    names = [name for name in _names(axis_name) if not isinstance(name, int)]
    return functools.reduce(named, names, positional(x, axes) if axes else x)


def psum(x: Any, axis_name: Any, *, axis_index_groups: Any = None) -> Any:
    """The sum of each leaf of `x` over the named axes. Booleans count as integers."""
    _refuse_groups(axis_index_groups, "psum")

    def over(x: Any, name: Hashable) -> Any:
        if isinstance(x, Tracer):
            return _across(psum_p, x, name)
        # `psum(1, name)` is an idiom for the axis's size, and is used in shapes.
        return ops.mul(x, _size(name)) if isinstance(x, Array) else x * _size(name)

    def total(x: Any) -> Any:
        x = ops.cast(x, dtypes.int32) if get_aval(x).kind == "b" else x
        return _reduce(x, axis_name, ops.reduce_sum, over)

    return tree_map(total, x)


def pmean(x: Any, axis_name: Any, *, axis_index_groups: Any = None) -> Any:
    """The mean of each leaf of `x` over the named axes."""
    size = axis_size(axis_name)
    return tree_map(lambda total: total / size, psum(x, axis_name, axis_index_groups=axis_index_groups))


def _extreme(reduction: Callable[..., Any], x: Any, axis_name: Any) -> Any:
    return tree_map(
        lambda x: _reduce(x, axis_name, reduction, lambda x, name: reduction(_across(all_gather_p, x, name), [0])), x
    )


def pmax(x: Any, axis_name: Any, *, axis_index_groups: Any = None) -> Any:
    """The maximum of each leaf of `x` over the named axes."""
    _refuse_groups(axis_index_groups, "pmax")
    return _extreme(ops.reduce_max, x, axis_name)


def pmin(x: Any, axis_name: Any, *, axis_index_groups: Any = None) -> Any:
    """The minimum of each leaf of `x` over the named axes."""
    _refuse_groups(axis_index_groups, "pmin")
    return _extreme(ops.reduce_min, x, axis_name)


def _place(rows: Array, axis: int, tiled: bool, who: str) -> Array:
    """Moves the first axis, which has one row for each member, to `axis`, or with `tiled` merges it into that axis."""
    axis = canonical_axis(axis, rows.ndim - tiled, who)
    rows = ops.move_axis(rows, 0, axis)
    shape = rows.shape
    return ops.reshape(rows, (*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :])) if tiled else rows


def _rows(x: Any, axis: int, size: int, tiled: bool, who: str) -> Array:
    """The inverse of `_place`."""
    shape = get_aval(x).shape
    axis = canonical_axis(axis, len(shape), who)
    if shape[axis] % size if tiled else shape[axis] != size:
        raise ValueError(
            f"{who}: axis {axis} of {get_aval(x)} must be {'a multiple of ' * tiled}the axis size, {size}."
        )
    if tiled:
        x = ops.reshape(x, (*shape[:axis], size, shape[axis] // size, *shape[axis + 1 :]))
    return ops.move_axis(x, axis, 0)


def _gathered(x: Any, axis_name: Any) -> Array:
    rows = functools.reduce(lambda x, name: _across(all_gather_p, x, name), reversed(_names(axis_name)), x)
    return ops.reshape(rows, (axis_size(axis_name), *get_aval(x).shape))


def _by_axis(rows: Array, axis_name: Any) -> Array:
    return ops.reshape(rows, (*map(_size, _names(axis_name)), *rows.shape[1:]))


def all_gather(
    x: Any, axis_name: Any, *, axis_index_groups: Any = None, axis: int = 0, tiled: bool = False, to: str = "varying"
) -> Any:
    """Every member's `x`, stacked along `axis`, or with `tiled` concatenated."""
    _refuse_groups(axis_index_groups, "all_gather")
    if to != "varying":
        raise NotImplementedError(f"all_gather: to={to!r} needs a mesh of devices, and webjax runs on one.")
    return tree_map(lambda x: _place(_gathered(x, axis_name), axis, tiled, "all_gather"), x)


def psum_scatter(
    x: Any, axis_name: Any, *, scatter_dimension: int = 0, axis_index_groups: Any = None, tiled: bool = False
) -> Any:
    """Like `psum`, but each member keeps only its own part of `scatter_dimension`."""
    _refuse_groups(axis_index_groups, "psum_scatter")

    def scatter(x: Any) -> Any:
        rows = _by_axis(_rows(x, scatter_dimension, axis_size(axis_name), tiled, "psum_scatter"), axis_name)
        return functools.reduce(lambda x, name: _across(reduce_scatter_p, x, name), _names(axis_name), rows)

    return tree_map(scatter, x)


def all_to_all(
    x: Any, axis_name: Any, split_axis: int, concat_axis: int, *, axis_index_groups: Any = None, tiled: bool = False
) -> Any:
    """Sends part `i` of `split_axis` to member `i`, which lines up what it gets along `concat_axis`."""
    _refuse_groups(axis_index_groups, "all_to_all")

    def exchange(x: Any) -> Array:
        rows = _rows(x, split_axis, axis_size(axis_name), tiled, "all_to_all")
        parts = _by_axis(rows, axis_name)
        for i, name in enumerate(_names(axis_name)):
            parts = ops.move_axis(_across(all_to_all_p, ops.move_axis(parts, i, 0), name), 0, i)
        return _place(ops.reshape(parts, rows.shape), concat_axis, tiled, "all_to_all")

    return tree_map(exchange, x)


def pswapaxes(x: Any, axis_name: Any, axis: int, *, axis_index_groups: Any = None) -> Any:
    """Swaps the named axis with `axis`."""
    return all_to_all(x, axis_name, axis, axis, axis_index_groups=axis_index_groups)


def ppermute(x: Any, axis_name: Any, perm: Sequence[tuple[int, int]]) -> Any:
    """Sends `x` along each (source, destination) pair of `perm`. A member that gets nothing gets zeros."""
    size, names = axis_size(axis_name), _names(axis_name)
    pairs = tuple((int(source), int(destination)) for source, destination in perm)
    for ends in zip(*pairs, strict=True):
        if len(set(ends)) != len(ends) or not all(0 <= end < size for end in ends):
            raise ValueError(f"ppermute: sources and destinations must each be distinct and below {size}, got {pairs}.")

    def send(x: Any) -> Any:
        if len(names) == 1:
            return _across(ppermute_p, x, names[0], perm=pairs)
        rows = _send(_gathered(x, names), perm=pairs)[0]
        own = ops.dynamic_slice(rows, [axis_index(names), *[0] * (rows.ndim - 1)], (1, *rows.shape[1:]))
        return ops.reshape(own, rows.shape[1:])

    return tree_map(send, x)


def pshuffle(x: Any, axis_name: Any, perm: Sequence[int]) -> Any:
    """Gives member `i` the `x` of member `perm[i]`."""
    if sorted(perm) != list(range(len(perm))):
        raise ValueError(f"pshuffle: perm must be a permutation, got {perm}.")
    return ppermute(x, axis_name, [(source, i) for i, source in enumerate(perm)])


__all__ = [
    "all_gather",
    "all_to_all",
    "axis_index",
    "axis_size",
    "pmax",
    "pmean",
    "pmin",
    "ppermute",
    "pshuffle",
    "psum",
    "psum_scatter",
    "pswapaxes",
]
