"""Running sums, products and extrema along one axis."""

import operator
from collections.abc import Callable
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


def _by_doubling(primitive: Primitive, combine: Primitive, identity: Callable[[Any], Any]) -> None:
    """Gives `primitive` the derivative, and the complex form, of log2(n) steps that each combine twice as far."""

    def scan(x: Array, g: Array | None, axis: int, reverse: bool) -> tuple[Array, Any]:
        aval = get_aval(x)
        for step in range(max(aval.shape[axis] - 1, 0).bit_length()):
            distance = -(1 << step) if reverse else 1 << step
            earlier = shifted(x, distance, axis, identity(aval.dtype))
            combined = combine.bind(earlier, x)
            if g is not None:
                left, right = combine.partials  # type: ignore[misc]
                g = ops.add(left(shifted(g, distance, axis, 0), combined, earlier, x), right(g, combined, earlier, x))  # type: ignore[misc]
            x = combined
        return x, g

    primitive.def_partials(lambda g, result, x, *, axis, reverse: scan(x, g, axis, reverse)[1])
    primitive.def_complex_lowering(lambda x, *, axis, reverse: scan(x, None, axis, reverse)[0])


cumsum_p, cumsum = _cumulative("cumsum", NUMBER)
cumsum_p.def_linear(lambda cotangent, x, *, axis, reverse: [cumsum(cotangent, axis, not reverse)])
cumprod_p, cumprod = _cumulative("cumprod", NUMBER)
cummax_p, cummax = _cumulative("cummax", ANY)
cummin_p, cummin = _cumulative("cummin", ANY)
_by_doubling(cumprod_p, mul_p, lambda dtype: 1)
_by_doubling(cummax_p, max_p, lambda dtype: dtypes.extreme(dtype, highest=False))
_by_doubling(cummin_p, min_p, lambda dtype: dtypes.extreme(dtype, highest=True))
