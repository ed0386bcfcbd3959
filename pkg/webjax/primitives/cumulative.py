"""Running sums, products and extrema along one axis."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.primitive import Primitive
from webjax.primitives.arithmetic import max_p, min_p, mul_p
from webjax.primitives.elementwise import ANY, NUMBER, named
from webjax.primitives.helpers import check_axes, check_kind


def shifted(x: ArrayLike, distance: int, axis: int, fill: Any) -> Array:
    """`x` moved `distance` places up `axis`, with `fill` coming in."""
    config = [(distance, -distance, 0) if d == axis else (0, 0, 0) for d in range(get_aval(x).ndim)]
    return ops.pad(x, ops.scalar_like(x, fill), config)


def _cumulative(name: str, kinds: str) -> tuple[Primitive, Callable[..., Array]]:
    def abstract_eval(x: ShapedArray, *, axis: int, reverse: bool) -> ShapedArray:
        check_kind(name, x, kinds)
        check_axes(name, [axis], x)
        return x

    def function(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
        return primitive.bind(operand, axis=operator.index(axis), reverse=bool(reverse))

    primitive = Primitive(name, abstract_eval)
    primitive.def_batching(
        lambda args, axes, *, axis, reverse: (function(args[0], axis + (axis >= axes[0]), reverse), axes[0])
    )
    return primitive, named(function, name, "Accumulates along `axis`, from its end if `reverse`.")


Combine = Callable[[Sequence[Array], Sequence[Array]], Sequence[Array]]


def prefix_scan(combine: Combine, xs: Sequence[Array], axis: int, reverse: bool = False) -> Sequence[Array]:
    """Ladner and Fischer's scan: pair neighbours up, scan the pairs, then fill in the places between them."""
    size = xs[0].shape[axis]
    if size < 2:
        return xs
    if reverse:
        return [ops.rev(x, [axis]) for x in prefix_scan(combine, [ops.rev(x, [axis]) for x in xs], axis)]

    def take(arrays: Sequence[Array], start: int, stop: int, step: int = 1) -> list[Array]:
        return [ops.slice_in_dim(x, start, stop, step, axis) for x in arrays]

    def spread(x: Array, start: int) -> Array:
        high = size - start - ops.dilated(x.shape[axis], 2)
        return ops.pad(x, ops.scalar_like(x, 0), [(start, high, 1) if d == axis else (0, 0, 0) for d in range(x.ndim)])

    odds = prefix_scan(combine, combine(take(xs, 0, size - 1, 2), take(xs, 1, size, 2)), axis)
    evens = take(xs, 0, 1)
    if size > 2:
        later = combine(take(odds, 0, (size - 1) // 2), take(xs, 2, size, 2))
        evens = [ops.concatenate(pair, axis) for pair in zip(evens, later, strict=True)]
    is_odd = ops.eq(ops.bitwise_and(ops.broadcasted_iota(dtypes.int32, xs[0].shape, axis), 1), 1)
    return [ops.where(is_odd, spread(odd, 1), spread(even, 0)) for odd, even in zip(odds, evens, strict=True)]


def _as_prefix_scan(primitive: Primitive, combine: Primitive) -> None:
    """Gives `primitive` the derivative, and the complex form, of a scan with the binary `combine`."""
    partials: Any = combine.partials

    def with_tangents(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
        out = combine.bind(a[0], b[0])
        left, right = partials
        return [out, ops.add(left(a[1], out, a[0], b[0]), right(b[1], out, a[0], b[0]))]

    primitive.def_partials(
        lambda g, out, x, **along: prefix_scan(with_tangents, [*map(ops.as_array, (x, g))], **along)[1]
    )
    primitive.def_complex_lowering(lambda x, **along: prefix_scan(lambda a, b: [combine.bind(*a, *b)], [x], **along)[0])


cumsum_p, cumsum = _cumulative("cumsum", NUMBER)
cumsum_p.def_linear(lambda cotangent, x, *, axis, reverse: [cumsum(cotangent, axis, not reverse)])
cumprod_p, cumprod = _cumulative("cumprod", NUMBER)
cummax_p, cummax = _cumulative("cummax", ANY)
cummin_p, cummin = _cumulative("cummin", ANY)
_as_prefix_scan(cumprod_p, mul_p)
_as_prefix_scan(cummax_p, max_p)
_as_prefix_scan(cummin_p, min_p)
