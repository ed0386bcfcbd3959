"""Interpolation in n-dimensional arrays: `jax.scipy.ndimage`."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.transforms.fused import fused

__all__ = ["map_coordinates"]


def _bounce(index: Array, period: int, turn: int) -> Array:
    index = index % max(period, 1)
    return jnp.minimum(index, turn - index)


_EXTENSIONS: dict[str, Callable[[Array, int], Array]] = {
    "constant": lambda index, size: index,
    "nearest": lambda index, size: index,
    "wrap": lambda index, size: index % size,
    "mirror": lambda index, size: _bounce(index, 2 * size - 2, 2 * size - 2),
    "reflect": lambda index, size: _bounce(index, 2 * size, 2 * size - 1),
}
"""Where each mode reads an index. What is still outside is then clamped."""


def _neighbours(coordinate: Array, order: int) -> list[tuple[Array, ArrayLike]]:
    """The indices that a coordinate reads, with their weights."""
    if order == 0:
        return [(ops.cast(ops.round(coordinate) if coordinate.aval.kind == "f" else coordinate, dtypes.int32), 1)]
    floor = jnp.floor(coordinate)
    index, beyond = ops.cast(floor, dtypes.int32), coordinate - floor
    return [(index, 1 - beyond), (index + 1, beyond)]


@fused("input", "coordinates", "cval")
def map_coordinates(
    input: ArrayLike, coordinates: Sequence[ArrayLike], order: int, mode: str = "constant", cval: ArrayLike = 0.0
) -> Array:
    """Reads `input` at fractional indices, one array of them for each axis: the nearest at order 0, linearly at 1."""
    x, axes = jnp.asarray(input), [jnp.asarray(coordinate) for coordinate in coordinates]
    if len(axes) != x.ndim:
        raise ValueError(f"map_coordinates: {x.aval} needs {x.ndim} arrays of coordinates, got {len(axes)}.")
    if order not in (0, 1):
        raise NotImplementedError(f"map_coordinates: order must be 0 or 1, got {order}.")
    if mode not in _EXTENSIONS:
        raise NotImplementedError(f"map_coordinates: mode must be one of {', '.join(_EXTENSIONS)}, got {mode!r}.")
    choices = [
        [(_EXTENSIONS[mode](index, size), weight) for index, weight in _neighbours(coordinate, order)]
        for coordinate, size in zip(axes, x.shape, strict=True)
    ]
    terms = []
    for corner in itertools.product(*choices):
        indices = tuple(jnp.clip(index, 0, size - 1) for (index, _), size in zip(corner, x.shape, strict=True))
        value = x.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
        if mode == "constant":
            inside = [clipped == index for clipped, (index, _) in zip(indices, corner, strict=True)]
            value = jnp.where(functools.reduce(operator.and_, inside, True), value, ops.cast(cval, x.dtype))
        terms.append(math.prod(weight for _, weight in corner) * value if order else value)
    result = functools.reduce(operator.add, terms)
    return ops.cast(ops.round(result) if x.aval.kind in "iu" and result.aval.kind == "f" else result, x.dtype)
