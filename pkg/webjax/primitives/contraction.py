"""`dot_general`: batched sums of products."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.dtypes import DTypeLike
from webjax.core.primitive import Primitive
from webjax.core.sharding import check_sharding
from webjax.core.tangents import is_undefined_primal
from webjax.primitives.elementwise import ANY
from webjax.primitives.helpers import (
    BatchAxis,
    check_axes,
    check_kind,
    check_same_dtype,
    inverse_permutation,
    other_axes,
    shift_past,
)
from webjax.primitives.views import ints

DotDimensionNumbers = tuple[tuple[Sequence[int], Sequence[int]], tuple[Sequence[int], Sequence[int]]]


class Precision(enum.Enum):
    """The least precision that a contraction may use. webjax always computes at the highest."""

    DEFAULT = 0
    HIGH = 1
    HIGHEST = 2

    @classmethod
    def _missing_(cls, value: object) -> "Precision | None":
        groups = (
            (None, "default", "fastest", "bfloat16"),
            ("high", "tensorfloat32", "bfloat16_3x"),
            ("highest", "float32", "F32_F32_F32"),
        )
        return next((cls(level) for level, names in enumerate(groups) if value in names), None)


PrecisionLike = None | str | Precision | tuple[str, str] | tuple[Precision, Precision]


def check_precision(precision: PrecisionLike) -> None:
    for level in precision if isinstance(precision, (tuple, list)) else (precision,):
        Precision(level)


def contract_as(
    contract: Callable[[Array, Array], Array],
    lhs: ArrayLike,
    rhs: ArrayLike,
    precision: PrecisionLike,
    wanted: DTypeLike,
) -> Array:
    """Runs a contraction in a dtype that holds both operands and `wanted`, and returns `wanted`."""
    check_precision(precision)
    types = [(aval.dtype, aval.weak_type) for aval in map(get_aval, (lhs, rhs))]
    if wanted is None and types[0][0] is types[1][0]:
        return contract(lhs, rhs)
    if wanted is not None:
        types.append((dtypes.user_dtype(wanted, "preferred_element_type"), False))
    dtype, weak = dtypes.join(*types)
    result = contract(ops.cast(lhs, dtype, weak), ops.cast(rhs, dtype, weak))
    return result if wanted is None else ops.cast(result, types[-1][0])


def _dot_general_type(lhs: ShapedArray, rhs: ShapedArray, *, dimension_numbers: DotDimensionNumbers) -> ShapedArray:
    check_kind("dot_general", lhs, ANY)
    check_same_dtype("dot_general", lhs, rhs)
    free = []
    for side, aval in enumerate((lhs, rhs)):
        used = [*dimension_numbers[0][side], *dimension_numbers[1][side]]
        check_axes("dot_general", used, aval, TypeError)
        free += [aval.shape[axis] for axis in other_axes(aval.ndim, used)]
    for role, (left, right) in zip(("contracting", "batch"), dimension_numbers, strict=True):
        sizes = tuple(lhs.shape[axis] for axis in left), tuple(rhs.shape[axis] for axis in right)
        if sizes[0] != sizes[1]:
            raise TypeError(
                f"dot_general: the {role} axes of {lhs} and {rhs} have sizes {sizes[0]} and {sizes[1]}, which must be "
                "equal. Transpose or reshape an operand."
            )
    batch = [lhs.shape[axis] for axis in dimension_numbers[1][0]]
    return ShapedArray(batch + free, lhs.dtype, lhs.weak_type and rhs.weak_type)


dot_general_p = Primitive("dot_general", _dot_general_type)
dot_general_p.def_partials(
    lambda g, out, x, y, **params: dot_general_p.bind(g, y, **params),
    lambda g, out, x, y, **params: dot_general_p.bind(x, g, **params),
)


def dot_general(
    lhs: ArrayLike,
    rhs: ArrayLike,
    dimension_numbers: DotDimensionNumbers,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike = None,
    *,
    out_sharding: Any = None,
) -> Array:
    """Contracts `((lhs axes, rhs axes), (lhs batch axes, rhs batch axes))`.

    The result has the batch axes, then the other axes of `lhs`, then those of `rhs`.
    """
    check_sharding("dot_general", out_sharding)
    numbers = tuple((ints(left), ints(right)) for left, right in dimension_numbers)
    return contract_as(
        lambda x, y: dot_general_p.bind(x, y, dimension_numbers=numbers), lhs, rhs, precision, preferred_element_type
    )


@dot_general_p.def_transpose
def _dot_general_transpose(
    cotangent: Array, lhs: Any, rhs: Any, *, dimension_numbers: DotDimensionNumbers
) -> list[Any]:
    (lhs_sum, rhs_sum), (lhs_batch, rhs_batch) = dimension_numbers
    lhs_free = other_axes(get_aval(lhs).ndim, lhs_sum, lhs_batch)
    rhs_free = other_axes(get_aval(rhs).ndim, rhs_sum, rhs_batch)
    batch, first_rhs = range(len(lhs_batch)), len(lhs_batch) + len(lhs_free)
    # Each operand keeps its side, so a plain matrix product's gradients need no transpose.
    if is_undefined_primal(lhs):
        result = dot_general(
            cotangent, rhs, ((range(first_rhs, first_rhs + len(rhs_free)), rhs_free), (batch, rhs_batch))
        )
        holds = [*lhs_batch, *lhs_free, *[own for _, own in sorted(zip(rhs_sum, lhs_sum, strict=True))]]
        return [ops.transpose(result, inverse_permutation(holds)), None]
    result = dot_general(lhs, cotangent, ((lhs_free, range(len(batch), first_rhs)), (lhs_batch, batch)))
    holds = [*rhs_batch, *[own for _, own in sorted(zip(lhs_sum, rhs_sum, strict=True))], *rhs_free]
    return [None, ops.transpose(result, inverse_permutation(holds))]


@dot_general_p.def_batching
def _dot_general_batching(
    args: Any, axes: Sequence[BatchAxis], *, dimension_numbers: DotDimensionNumbers
) -> tuple[Array, int]:
    summed, batch = (
        [dims if axis is None else shift_past(dims, axis) for dims, axis in zip(pair, axes, strict=True)]
        for pair in dimension_numbers
    )
    if axes[0] is not None and axes[1] is not None:
        return dot_general(args[0], args[1], ((summed[0], summed[1]), ((axes[0], *batch[0]), (axes[1], *batch[1])))), 0
    free = [
        (side, axis) for side in (0, 1) for axis in other_axes(get_aval(args[side]).ndim, summed[side], batch[side])
    ]
    position = next(i for i, (side, axis) in enumerate(free) if axis == axes[side])
    return dot_general(args[0], args[1], ((summed[0], summed[1]), (batch[0], batch[1]))), len(batch[0]) + position


@dot_general_p.def_complex_lowering
def _complex_dot_general(lhs: Array, rhs: Array, **params: Any) -> Array:
    (ac, ad), (bc, bd) = (
        [dot_general_p.bind(left(lhs), right(rhs), **params) for right in (ops.real, ops.imag)]
        for left in (ops.real, ops.imag)
    )
    return ops.complex(ops.sub(ac, bd), ops.add(ad, bc))
