"""The same elements under other axes."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import avals
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import Shape, canonical_axes, canonical_axis, canonical_shape
from webjax.core.sharding import check_sharding
from webjax.numpy._util import as_array, as_arrays
from webjax.transforms.fused import fused


def listed(value: Any) -> Sequence[Any]:
    """One integer or several, as a sequence."""
    return value if isinstance(value, (tuple, list, range)) or getattr(value, "shape", None) else (value,)


def _solve_shape(a: Array, shape: Any) -> Shape:
    try:
        sizes = list(map(operator.index, listed(shape)))
    except TypeError:
        return canonical_shape(shape, "reshape")
    if sizes.count(-1) > 1:
        raise TypeError(f"reshape: only one size can be -1, got {tuple(sizes)}.")
    if -1 in sizes:
        known = -math.prod(sizes)
        if known <= 0 or a.size % known:
            raise TypeError(
                f"reshape: cannot fit {a.aval} ({a.size} elements) into {tuple(sizes)}. "
                f"Choose positive sizes whose product divides {a.size}."
            )
        sizes[sizes.index(-1)] = a.size // known
    return tuple(sizes)


def reshape(a: ArrayLike, shape: Any, order: str = "C", *, copy: bool | None = None, out_sharding: Any = None) -> Array:
    """Gives the elements a new shape, in which one size may be -1."""
    check_sharding("reshape", out_sharding)
    a = as_array("reshape", a)
    sizes = _solve_shape(a, shape)
    if order == "C":
        result = ops.reshape(a, sizes)
        return result.copy() if copy else result
    if order == "F":
        return transpose(ops.reshape(transpose(a), sizes[::-1]))
    error = NotImplementedError if order == "A" else ValueError
    raise error(f"reshape: order must be 'C' or 'F', not {order!r}.")


def ravel(a: ArrayLike, order: str = "C", *, out_sharding: Any = None) -> Array:
    """All elements along one axis."""
    if order == "K":
        raise NotImplementedError("ravel: arrays have no memory order. Use 'C' or 'F'.")
    a = as_array("ravel", a)
    return reshape(a, (a.size,), order, out_sharding=out_sharding)


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """Reorders the axes, by default in reverse."""
    a = as_array("transpose", a)
    order = range(a.ndim)[::-1] if axes is None else [canonical_axis(d, a.ndim, "transpose") for d in listed(axes)]
    return ops.transpose(a, order)


def permute_dims(a: ArrayLike, /, axes: tuple[int, ...]) -> Array:
    """Reorders the axes."""
    return transpose(a, axes)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swaps the last two axes."""
    x = as_array("matrix_transpose", x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose needs at least two dimensions, got shape {x.shape}.")
    return swapaxes(x, -1, -2)


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """Swaps two axes."""
    a = as_array("swapaxes", a)
    if not (-a.ndim <= axis1 < a.ndim and -a.ndim <= axis2 < a.ndim):
        raise IndexError(f"swapaxes: axes {axis1} and {axis2} are not both within the {a.ndim} dimensions.")
    order = list(range(a.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return ops.transpose(a, order)


def moveaxis(a: ArrayLike, source: Any, destination: Any) -> Array:
    """Moves axes to new positions. The others keep their order."""
    a = as_array("moveaxis", a)
    sources, destinations = (canonical_axes(listed(axes), a.ndim, "moveaxis") for axes in (source, destination))
    if len(sources) != len(destinations):
        raise ValueError(f"moveaxis: {len(sources)} source axes do not match {len(destinations)} destinations.")
    moved, rest = dict(zip(destinations, sources, strict=True)), iter(ops.other_axes(a.ndim, sources))
    return ops.transpose(a, [moved[d] if d in moved else next(rest) for d in range(a.ndim)])


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """Moves `axis` to just before the axis `start`."""
    a = as_array("rollaxis", a)
    axis = canonical_axis(axis, a.ndim, "rollaxis")
    if not -a.ndim <= start <= a.ndim:
        raise ValueError(f"rollaxis: start must be from {-a.ndim} to {a.ndim}, got {start}.")
    start += a.ndim * (start < 0)
    return ops.move_axis(a, axis, start - (start > axis))


def expand_dims(a: ArrayLike, axis: Any) -> Array:
    """Inserts axes of size 1 at these positions of the result."""
    return ops.expand_dims(as_array("expand_dims", a), listed(axis))


def squeeze(a: ArrayLike, axis: Any = None) -> Array:
    """Removes axes of size 1, by default all of them."""
    a = as_array("squeeze", a)
    return ops.squeeze(a, [d for d, size in enumerate(a.shape) if size == 1] if axis is None else listed(axis))


def _at_least(name: str, arrays: Sequence[ArrayLike], new_axes: Sequence[Sequence[int]]) -> Any:
    """`new_axes[n]` are the axes that an array of n dimensions gains."""
    results = [ops.expand_dims(x, new_axes[x.ndim]) if x.ndim < len(new_axes) else x for x in as_arrays(name, *arrays)]
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: ArrayLike) -> Any:
    """Makes scalars vectors."""
    return _at_least("atleast_1d", arys, [(0,)])


def atleast_2d(*arys: ArrayLike) -> Any:
    """Makes scalars and vectors matrices of one row."""
    return _at_least("atleast_2d", arys, [(0, 1), (0,)])


def atleast_3d(*arys: ArrayLike) -> Any:
    """Makes shape (n,) into (1, n, 1), and (m, n) into (m, n, 1)."""
    return _at_least("atleast_3d", arys, [(0, 1, 2), (0, 2), (2,)])


def broadcast_shapes(*shapes: Any) -> Shape:
    """The shape that these shapes broadcast to."""
    return avals.broadcast_shapes(*[tuple(listed(shape)) for shape in shapes])


def broadcast_to(array: ArrayLike, shape: Any, *, out_sharding: Any = None) -> Array:
    """Repeats `array` along new leading axes and along its axes of size 1."""
    check_sharding("broadcast_to", out_sharding)
    x, sizes = as_array("broadcast_to", array), canonical_shape(shape, "broadcast_to")
    if x.ndim > len(sizes) or any(m not in (1, n) for m, n in zip(x.shape[::-1], sizes[::-1], strict=False)):
        raise ValueError(f"Incompatible shapes for broadcasting: {x.shape} cannot become {sizes}.")
    return ops.expand_to(x, sizes)


def broadcast_arrays(*args: ArrayLike) -> list[Array]:
    """The arrays, broadcast to one shape."""
    arrays = as_arrays("broadcast_arrays", *args)
    shape = avals.broadcast_shapes(*[x.shape for x in arrays])
    return [ops.expand_to(x, shape) for x in arrays]


def flip(m: ArrayLike, axis: Any = None) -> Array:
    """Reverses the order of elements along `axis`, by default along all."""
    m = as_array("flip", m)
    return ops.rev(m, sorted(canonical_axes(axis, m.ndim, "flip")))


def fliplr(m: ArrayLike) -> Array:
    """Reverses axis 1."""
    return flip(m, 1)


def flipud(m: ArrayLike) -> Array:
    """Reverses axis 0."""
    return flip(m, 0)


@fused()
def rot90(m: ArrayLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """Turns `k` times by a right angle, from the first of `axes` towards the second."""
    m = as_array("rot90", m)
    if m.ndim < 2 or len(axes) != 2:
        raise ValueError(f"rot90 needs a plane: two axes of an array. Got axes {axes} and shape {m.shape}.")
    first, second = canonical_axes(axes, m.ndim, "rot90")
    turns = operator.index(k) % 4
    flipped = flip(m, [(), second, (first, second), first][turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def _rotate(a: Array, shift: Any, axis: int) -> Array:
    size = a.shape[axis]
    if not size:
        return a
    if isinstance(shift, int):
        cut = -shift % size
        return ops.concatenate(ops.split(a, (cut, size - cut), axis)[::-1], axis) if cut else a
    cut = size - (shift.astype(int) % size)
    starts = [cut if d == axis else ops.scalar_like(cut, 0) for d in range(a.ndim)]
    return ops.dynamic_slice(ops.concatenate([a, a], axis), starts, a.shape, allow_negative_indices=False)


@fused("a", "shifts")
def _roll(a: Array, shifts: Sequence[Any], axes: Sequence[int] | None) -> Array:
    if axes is None:
        return ops.reshape(_roll(ravel(a), shifts, (0,)), a.shape)
    (count,) = avals.broadcast_shapes((len(shifts),), (len(axes),))
    for i in range(count):
        a = _rotate(a, shifts[i % len(shifts)], canonical_axis(axes[i % len(axes)], a.ndim, "roll"))
    return a


def roll(a: ArrayLike, shift: Any, axis: Any = None) -> Array:
    """Shifts elements along `axis`. Those that leave at one end come back at the other."""
    if getattr(shift, "ndim", 0) > 1 or np.ndim(axis) > 1:
        raise ValueError("roll: shift and axis must be scalars or 1-D sequences.")
    shifts = [s if isinstance(s, Array) else operator.index(s) for s in listed(shift)]
    return _roll(as_array("roll", a), shifts, None if axis is None else tuple(map(operator.index, listed(axis))))


__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "expand_dims",
    "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis", "permute_dims", "ravel", "reshape", "roll", "rollaxis",
    "rot90", "squeeze", "swapaxes", "transpose",
]  # fmt: skip
