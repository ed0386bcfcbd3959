"""Stable sorting. Devices implement one routine, the stable order of uint32 keys; everything else is lowered to it."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import ShapedArray, canonical_axis
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero
from webjax.primitives.helpers import batch_all_at_front, move_axis

stable_order_p = Primitive("stable_order", lambda keys: ShapedArray(keys.shape, dtypes.int32))
"""For lowerings only: the positions that sort the last axis of uint32 keys, earlier ones first among equals."""


def _sort_type(*operands: ShapedArray, dimension: int, num_keys: int) -> Sequence[ShapedArray]:
    if len({x.shape for x in operands}) > 1:
        raise TypeError(f"sort: all operands need one shape, got {', '.join(map(str, operands))}.")
    return operands


sort_p = Primitive("sort", _sort_type, multiple_results=True)
sort_p.def_batching(
    lambda args, axes, *, dimension, num_keys: (
        sort_p.bind(*batch_all_at_front(args, axes), dimension=dimension + 1, num_keys=num_keys),
        [0] * len(args),
    )
)


def sort(
    operand: ArrayLike | Sequence[ArrayLike], dimension: int = -1, is_stable: bool = True, num_keys: int = 1
) -> Any:
    """Sorts one array, or several by their first `num_keys`. NaNs go last, and the sort is always stable."""
    several = isinstance(operand, (tuple, list))
    operands = operand if several else [operand]
    if not 1 <= num_keys <= len(operands):
        raise ValueError(f"sort: num_keys must be between 1 and the {len(operands)} operands, got {num_keys}.")
    results = sort_p.bind(
        *operands, dimension=canonical_axis(dimension, get_aval(operands[0]).ndim, "sort"), num_keys=num_keys
    )
    return tuple(results) if several else results[0]


@sort_p.def_jvp
def _sort_jvp(primals: Any, tangents: Any, *, dimension: int, num_keys: int) -> tuple[Any, Any]:
    positions = ops.broadcasted_iota(dtypes.int32, get_aval(primals[0]).shape, dimension)
    *results, order = sort_p.bind(*primals, positions, dimension=dimension, num_keys=num_keys)
    return results, [
        t if type(t) is Zero else ops.take_along(t, order, dimension, unique_indices=True) for t in tangents
    ]


def _ordered_words(x: Array) -> list[Array]:
    """uint32 arrays, most significant first, that compare as `x` does."""
    if x.aval.kind == "c":
        return _ordered_words(ops.real(x)) + _ordered_words(ops.imag(x))
    if x.itemsize < 4:
        x = ops.cast(x, dtypes.float32 if x.aval.kind == "f" else dtypes.int32)
    unsigned, top = dtypes.unsigned_of(x.dtype), 1 << (8 * x.itemsize - 1)
    bits = ops.bitcast_convert_type(x, unsigned)
    if x.aval.kind == "i":
        bits = ops.bitwise_xor(bits, top)
    elif x.aval.kind == "f":
        # Sign and magnitude become an offset from the middle, which also makes -0.0 equal 0.0.
        magnitude = ops.bitwise_and(bits, top - 1)
        bits = ops.where(
            ops.is_nan(x), 2 * top - 1, ops.where(ops.ge(bits, top), ops.sub(top, magnitude), ops.add(top, magnitude))
        )
    return [
        ops.cast(word, dtypes.uint32)
        for word in ([ops.shift_right_logical(bits, 32), bits] if x.itemsize == 8 else [bits])
    ]


@sort_p.def_lowering
def _sort_lowering(*operands: Array, dimension: int, num_keys: int) -> list[Array]:
    last = operands[0].ndim - 1
    *words, least = (word for key in operands[:num_keys] for word in _ordered_words(move_axis(key, dimension, last)))
    order = stable_order_p.bind(least)
    for word in reversed(words):
        order = ops.take_along(order, stable_order_p.bind(ops.take_along(word, order, last)), last)
    return [ops.take_along(x, move_axis(order, last, dimension), dimension) for x in operands]
