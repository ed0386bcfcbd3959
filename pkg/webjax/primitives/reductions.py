"""Reductions over whole axes."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.primitive import Primitive
from webjax.primitives.elementwise import ANY, BITS, NUMBER, named
from webjax.primitives.helpers import check_axes, check_kind, filled, other_axes, shape_of, shift_past

Axes = tuple[int, ...]


def _reduction_primitive(name: str, kinds: str, *, needs_elements: bool = False) -> Primitive:
    def abstract_eval(x: ShapedArray, *, axes: Axes, index_dtype: DType = None) -> ShapedArray:
        check_kind(name, x, kinds)
        check_axes(name, axes, x)
        if needs_elements and not all(x.shape[axis] for axis in axes):
            raise ValueError(f"{name}: axes {axes} of {x} are empty, and the operation has no identity.")
        shape = [x.shape[axis] for axis in other_axes(x.ndim, axes)]
        return x.update(shape=shape) if index_dtype is None else ShapedArray(shape, index_dtype)

    primitive = Primitive(name, abstract_eval)

    @primitive.def_batching
    def batching(args: Any, batch_axes: Any, *, axes: Axes, **params: Any) -> tuple[Array, int]:
        shifted = shift_past(axes, batch_axes[0])
        return primitive.bind(args[0], axes=shifted, **params), batch_axes[0] - sum(a < batch_axes[0] for a in shifted)

    return primitive


def _reduction(name: str, kinds: str, *, needs_elements: bool = False) -> tuple[Primitive, Callable[..., Array]]:
    primitive = _reduction_primitive(name, kinds, needs_elements=needs_elements)
    primitive.def_partials(None)

    def function(operand: ArrayLike, axes: Sequence[int]) -> Array:
        return (
            primitive.bind(operand, axes=tuple(sorted(map(operator.index, axes))))
            if len(axes)
            else ops.as_array(operand)
        )

    return primitive, named(function, name, "Reduces over `axes`, which are counted from the front.")


reduce_sum_p, reduce_sum = _reduction("reduce_sum", NUMBER)
reduce_prod_p, reduce_prod = _reduction("reduce_prod", NUMBER)
reduce_max_p, reduce_max = _reduction("reduce_max", ANY, needs_elements=True)
reduce_min_p, reduce_min = _reduction("reduce_min", ANY, needs_elements=True)
reduce_and_p, reduce_and = _reduction("reduce_and", BITS)
reduce_or_p, reduce_or = _reduction("reduce_or", BITS)
reduce_xor_p, reduce_xor = _reduction("reduce_xor", BITS)

reduce_sum_p.def_linear(
    lambda cotangent, x, *, axes: [ops.broadcast_in_dim(cotangent, x.aval.shape, other_axes(x.aval.ndim, axes))]
)


def _extremum_jvp(g: Array, result: Array, x: Array, *, axes: Axes) -> Array:
    """Elements that tie share the derivative equally."""
    chosen = ops.cast(ops.eq(x, ops.expand_dims(result, axes)), get_aval(g).dtype, True)
    return ops.div(reduce_sum(ops.mul(g, chosen), axes), reduce_sum(chosen, axes))


reduce_max_p.def_partials(_extremum_jvp)
reduce_min_p.def_partials(_extremum_jvp)


def merge_into_first(x: ArrayLike, axes: Axes) -> Array:
    """`x` with `axes` merged into one leading axis."""
    shape = shape_of(x)
    kept = other_axes(len(shape), axes)
    return ops.reshape(x, [math.prod(shape[a] for a in axes), *[shape[a] for a in kept]], [*axes, *kept])


def halves(x: Array, identity: Any) -> Sequence[Array]:
    """The two halves of the first axis, after making its size even with `identity`."""
    size = x.shape[0]
    x = ops.pad(x, ops.scalar_like(x, identity), [(0, size % 2, 0)] + [(0, 0, 0)] * (x.ndim - 1))
    return ops.split(x, [x.shape[0] // 2] * 2)


def _product_jvp(g: Array, result: Array, x: Array, *, axes: Axes) -> Array:
    """The product rule over a balanced tree, which needs no division and so is right at zeros."""
    x, g = merge_into_first(x, axes), merge_into_first(g, axes)
    if not x.shape[0]:
        return filled(get_aval(result), 0)
    while x.shape[0] > 1:
        (a, b), (da, db) = halves(x, 1), halves(g, 0)
        x, g = ops.mul(a, b), ops.add(ops.mul(da, b), ops.mul(a, db))
    return ops.squeeze(g, [0])


reduce_prod_p.def_partials(_product_jvp)


def _arg_reduction(name: str, extremum: Callable[..., Array]) -> tuple[Primitive, Callable[..., Array]]:
    primitive = _reduction_primitive(name, "biuf", needs_elements=True)

    @primitive.def_lowering
    def lowering(x: Array, *, axes: Axes, index_dtype: DType) -> Array:
        chosen = ops.bitwise_or(ops.eq(x, ops.expand_dims(extremum(x, axes), axes)), ops.is_nan(x))
        positions = ops.where(chosen, ops.broadcasted_iota(dtypes.int32, x.shape, axes[0]), x.shape[axes[0]] - 1)
        return ops.cast(reduce_min(positions, axes), index_dtype)

    def function(operand: ArrayLike, axis: int, index_dtype: DTypeLike) -> Array:
        index_dtype = dtypes.canonicalize_dtype(index_dtype)
        check_kind(f"{name}'s index_dtype", ShapedArray((), index_dtype), "iu")
        return primitive.bind(operand, axes=(operator.index(axis),), index_dtype=index_dtype)

    return primitive, named(function, name, "The index of the first extreme element, or of the first NaN.")


argmax_p, argmax = _arg_reduction("argmax", reduce_max)
argmin_p, argmin = _arg_reduction("argmin", reduce_min)
