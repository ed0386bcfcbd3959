"""Reductions over segments: `jax.ops`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import ShapedArray
from webjax.core.sharding import check_sharding
from webjax.numpy._util import as_arrays
from webjax.transforms.fused import fused

__all__ = ["segment_max", "segment_min", "segment_prod", "segment_sum"]

_REDUCTIONS = {"add": ops.reduce_sum, "multiply": ops.reduce_prod, "min": ops.reduce_min, "max": ops.reduce_max}


@fused("data", "ids")
def _reduce(
    data: Array, ids: Array, update: str, count: int, bucket_size: int | None, unique: bool, mode: Any
) -> Array:
    identity = {"add": 0, "multiply": 1}.get(update, dtypes.extreme(data.dtype, highest=update == "min"))
    shape: tuple[int, ...] = (count, *data.shape[1:])
    index: tuple[Array, ...] = (ids,)
    bucketed = bucket_size is not None and ids.size > bucket_size
    if bucket_size is not None and bucketed:
        shape, index = (-(-ids.size // bucket_size), *shape), (ops.iota(dtypes.int32, ids.size) // bucket_size, ids)
    target = ops.filled(ShapedArray(shape, data.dtype), identity).at[index]
    result: Array = getattr(target, update)(data, unique_indices=unique, mode=mode, wrap_negative_indices=False)
    return _REDUCTIONS[update](result, [0]) if bucketed else result


def _segment_function(noun: str, update: str) -> Callable[..., Array]:
    name = f"segment_{noun}"

    def function(
        data: ArrayLike,
        segment_ids: ArrayLike,
        num_segments: int | None = None,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        bucket_size: int | None = None,
        mode: str | ops.GatherScatterMode | None = None,
        out_sharding: Any = None,
    ) -> Array:
        check_sharding(name, out_sharding)
        data, ids = as_arrays(name, data, segment_ids)
        why = f"{name}: num_segments decides the result's shape, so under jit it must be given, and static."
        if num_segments is None:
            num_segments = concrete_or_error(np.asarray, ids, why).max().item() + 1
        count = concrete_or_error(operator.index, num_segments, why)
        if count < 0 or (bucket_size is not None and bucket_size < 1):
            raise ValueError(f"{name} needs num_segments >= 0 and bucket_size >= 1, got {count} and {bucket_size}.")
        return _reduce(data, ids, update, count, bucket_size, unique_indices, mode)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"""The {noun} of the rows of `data` that share each id. Ids out of range are dropped.

    With `bucket_size`, runs of that many rows are reduced apart first, which limits rounding error.
    """
    return function


segment_sum = _segment_function("sum", "add")
segment_prod = _segment_function("prod", "multiply")
segment_min = _segment_function("min", "min")
segment_max = _segment_function("max", "max")
