"""Comparisons, bit operations and selection."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.tangents import Zero, is_undefined_primal
from webjax.primitives.elementwise import (
    ANY,
    BITS,
    FLOATING,
    INTEGER,
    adopt_scalars,
    binary,
    boolean,
    common_shape,
    elementwise,
    unary,
)
from webjax.primitives.helpers import check_kind, check_same_dtype, expand_to, scalar_like, shape_of, sum_to

eq_p, eq = binary("eq", ANY + "k", result=boolean)
ne_p, ne = binary("ne", ANY + "k", result=boolean)
lt_p, lt = binary("lt", ANY, result=boolean)
le_p, le = binary("le", ANY, result=boolean)
gt_p, gt = binary("gt", ANY, result=boolean)
ge_p, ge = binary("ge", ANY, result=boolean)
is_finite_p, is_finite = unary("is_finite", FLOATING, result=boolean)

not_p, bitwise_not = unary("not", BITS)
and_p, bitwise_and = binary("and", BITS)
or_p, bitwise_or = binary("or", BITS)
xor_p, bitwise_xor = binary("xor", BITS)
shift_left_p, shift_left = binary("shift_left", INTEGER)
shift_right_logical_p, shift_right_logical = binary("shift_right_logical", INTEGER)
shift_right_arithmetic_p, shift_right_arithmetic = binary("shift_right_arithmetic", INTEGER)
population_count_p, population_count = unary("population_count", INTEGER)
clz_p, clz = unary("clz", INTEGER)


def _select_n_type(which: ShapedArray, *cases: ShapedArray) -> ShapedArray:
    check_kind("select_n", which, BITS)
    check_same_dtype("select_n", *cases)
    if which.kind == "b" and len(cases) > 2:
        raise TypeError(f"select_n: a boolean chooses between two cases, got {len(cases)}.")
    return ShapedArray(common_shape("select_n", [which, *cases]), cases[0].dtype, all(case.weak_type for case in cases))


select_n_p = elementwise("select_n", _select_n_type)


def where(pred: ArrayLike, on_true: ArrayLike, on_false: ArrayLike) -> Array:
    """`select` with the broadcasting of the other elementwise primitives."""
    return select_n_p.bind(pred, *adopt_scalars(on_false, on_true))


def select_n(which: ArrayLike, *cases: ArrayLike) -> Array:
    """Takes each element from `cases[which]`."""
    if not cases:
        raise ValueError("select_n needs at least one case.")
    shapes = [shape_of(case) for case in cases]
    if len(set(shapes)) > 1 or shape_of(which) not in ((), shapes[0]):
        raise TypeError(
            f"select: the cases need one shape, and the selector that shape or (). Got {shape_of(which)}, {shapes}."
        )
    return select_n_p.bind(which, *adopt_scalars(*cases))


def select(pred: ArrayLike, on_true: ArrayLike, on_false: ArrayLike) -> Array:
    """`on_true` where `pred` holds, else `on_false`."""
    return select_n(pred, on_false, on_true)


@select_n_p.def_jvp
def _select_n_jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Array, Array]:
    out = select_n_p.bind(*primals)
    cases = [scalar_like(out, 0) if type(t) is Zero else t for t in tangents[1:]]
    return out, expand_to(select_n_p.bind(primals[0], *cases), out.shape)


@select_n_p.def_transpose
def _select_n_transpose(cotangent: Array, which: Array, *cases: Any) -> list[Array | None]:
    zero = scalar_like(cotangent, 0)

    def share(chosen: int) -> Array:
        return select_n_p.bind(which, *[cotangent if i == chosen else zero for i in range(len(cases))])

    return [None, *[sum_to(share(i), case.aval) if is_undefined_primal(case) else None for i, case in enumerate(cases)]]


@select_n_p.def_lowering
def _select_n_lowering(which: Array, *cases: Array) -> Array:
    """Devices implement the boolean form."""
    result = cases[0]
    for i, case in enumerate(cases[1:], 1):
        result = where(ge(which, i), case, result)
    return expand_to(result, common_shape("select_n", [get_aval(x) for x in (which, *cases)]))


def is_nan(x: ArrayLike) -> Array:
    return ops.ne(x, x)
