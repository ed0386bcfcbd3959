"""Between bits and bytes."""

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.numpy._take import along
from webjax.transforms.fused import fused

__all__ = ["packbits", "unpackbits"]


def _shifts(name: str, shape: tuple[int, ...], axis: int, bitorder: str) -> Array:
    """The place in its byte of each bit along `axis`."""
    if bitorder not in ("big", "little"):
        raise ValueError(f"{name}: bitorder is 'big' or 'little', got {bitorder!r}.")
    places = ops.broadcasted_iota(dtypes.uint8, shape, axis)
    return ops.sub(7, places) if bitorder == "big" else places


def _resized(x: Array, axis: int, size: int) -> Array:
    return ops.pad(x, 0, [(0, size - x.shape[axis] if d == axis else 0, 0) for d in range(x.ndim)])


@fused()
def packbits(a: ArrayLike, axis: int | None = None, bitorder: str = "big") -> Array:
    """Packs whether each element is not zero into uint8, eight to a byte, and pads the last byte with zeros."""
    a, axis = along("packbits", a, axis)
    if a.aval.kind not in "biu":
        raise TypeError(f"packbits takes integers or booleans, got {a.dtype}.")
    count = -(-a.shape[axis] // 8)
    shape = (*a.shape[:axis], count, 8, *a.shape[axis + 1 :])
    bits = ops.reshape(_resized(ops.cast(ops.cast(a, dtypes.bool_), dtypes.uint8), axis, 8 * count), shape)
    return ops.reduce_or(ops.shift_left(bits, _shifts("packbits", shape, axis + 1, bitorder)), [axis + 1])


@fused()
def unpackbits(a: ArrayLike, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Array:
    """The bits of a uint8 array: `count` of them, or all but the last `-count`."""
    a, axis = along("unpackbits", a, axis)
    if a.dtype is not dtypes.uint8:
        raise TypeError(f"unpackbits takes uint8, got {a.dtype}.")
    before, total, after = a.shape[:axis], 8 * a.shape[axis], a.shape[axis + 1 :]
    shifts = _shifts("unpackbits", (*before, a.shape[axis], 8, *after), axis + 1, bitorder)
    bits = ops.bitwise_and(ops.shift_right_logical(ops.expand_dims(a, [axis + 1]), shifts), 1)
    size = total if count is None else count if count >= 0 else max(total + count, 0)
    return _resized(ops.reshape(bits, (*before, total, *after)), axis, size)
