"""What rules have in common: constants, tangents and batch axes."""

from collections.abc import Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike, Literal, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.tangents import Zero

BatchAxis = int | None


def shape_of(x: ArrayLike) -> tuple[int, ...]:
    return get_aval(x).shape


def scalar_like(x: ArrayLike, value: Any) -> Literal:
    """A scalar of the dtype of `x`. It is weak, so it leaves the result's weak type to the other operands."""
    return Literal(value, ShapedArray((), get_aval(x).dtype, True))


def filled(aval: ShapedArray, value: Any) -> Array:
    """An array of type `aval` with `value` everywhere."""
    return ops.broadcast(Literal(value, aval.update(shape=())), aval.shape)


def instantiate(tangent: Any) -> Any:
    """Turns a `Zero` into real zeros."""
    return filled(tangent.aval, 0) if type(tangent) is Zero else tangent


def add_tangents(a: Any, b: Any) -> Any:
    return b if type(a) is Zero else a if type(b) is Zero else ops.add(a, b)


def expand_to(x: ArrayLike, shape: Sequence[int]) -> Array:
    """Broadcasts as numpy does, aligning the last axes."""
    return ops.broadcast_in_dim(x, shape, range(len(shape) - get_aval(x).ndim, len(shape)))


def sum_to(cotangent: Array, aval: ShapedArray) -> Array:
    """The transpose of the broadcasting that elementwise primitives do."""
    shape = shape_of(cotangent)
    if shape == aval.shape:
        return cotangent
    axes = [axis for axis, size in enumerate(shape) if not aval.ndim or aval.shape[axis] != size]
    return ops.reshape(ops.reduce_sum(cotangent, axes), aval.shape)


def move_axis(x: ArrayLike, source: int, destination: int) -> Array:
    order = list(range(get_aval(x).ndim))
    moved = order.pop(source)
    order.insert(destination % (len(order) + 1), moved)
    return ops.transpose(x, order)


def batch_at(x: ArrayLike, axis: BatchAxis, size: int, destination: int = 0) -> Array:
    """`x` with its batch axis at `destination`. An unbatched `x` is broadcast."""
    if axis is not None:
        return move_axis(x, axis, destination)
    shape = list(shape_of(x))
    destination %= len(shape) + 1
    shape.insert(destination, size)
    return ops.broadcast_in_dim(x, shape, [d for d in range(len(shape)) if d != destination])


def batch_size(args: Sequence[ArrayLike], axes: Sequence[BatchAxis]) -> int:
    return next(shape_of(x)[axis] for x, axis in zip(args, axes, strict=True) if axis is not None)


def batch_all_at_front(args: Sequence[ArrayLike], axes: Sequence[BatchAxis]) -> list[Array]:
    size = batch_size(args, axes)
    return [batch_at(x, axis, size) for x, axis in zip(args, axes, strict=True)]


def shift_past(dimensions: Sequence[int], batch_axis: int) -> tuple[int, ...]:
    """Where `dimensions` are once a batch axis is inserted."""
    return tuple(d + (d >= batch_axis) for d in dimensions)


def insert_at(items: Sequence[Any], position: int, item: Any) -> tuple[Any, ...]:
    return (*items[:position], item, *items[position:])


def other_axes(ndim: int, *taken: Sequence[int]) -> list[int]:
    return [axis for axis in range(ndim) if not any(axis in group for group in taken)]


def inverse_permutation(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def check_axes(name: str, axes: Sequence[int], aval: ShapedArray, error: type[Exception] = ValueError) -> None:
    if len(set(axes)) != len(axes) or not all(0 <= axis < aval.ndim for axis in axes):
        raise error(f"{name}: axes must be distinct and in range for {aval}, got {tuple(axes)}.")


def check_same_dtype(name: str, *avals: ShapedArray) -> None:
    if any(aval.dtype is not avals[0].dtype for aval in avals):
        raise TypeError(
            f"{name} requires arguments of the same dtype, got {', '.join(str(aval.dtype) for aval in avals)}. "
            "Convert them with astype, or use the jax.numpy function, which promotes."
        )


def check_kind(name: str, aval: ShapedArray, kinds: str) -> None:
    if aval.kind not in kinds:
        words = {"b": "boolean", "i": "integer", "u": "unsigned", "f": "floating", "c": "complex", "k": "key"}
        raise TypeError(
            f"{name} does not accept dtype {aval.dtype}. It takes {' or '.join(words[k] for k in kinds)} arrays."
        )
