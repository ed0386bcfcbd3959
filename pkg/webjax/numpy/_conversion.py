"""From Python and numpy values to arrays, and from one dtype to another."""

import warnings
from typing import Any

import numpy as np

import webjax
from webjax import primitives as ops
from webjax.core import dtypes, host
from webjax.core.array import Array, ArrayLike, check_int_fits, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.sharding import check_sharding
from webjax.numpy._util import as_array, check_arrays, refuse
from webjax.runtime.array import DeviceArray, from_host
from webjax.transforms.fused import fused


def placed(x: Array, device: Any) -> Array:
    """Honours a `device=` argument."""
    return x if device is None else webjax.device_put(x, device)


def _survey(items: Any, types: set[tuple[DType, bool]]) -> bool:
    """Adds the types of the leaves of nested sequences to `types`. Returns whether any leaf is an `Array`."""
    classes = set(map(type, items))
    if classes <= dtypes.PYTHON_SCALARS.keys():
        types.update((dtypes.PYTHON_SCALARS[each], each is not bool) for each in classes)
        return False
    has_arrays = False
    for x in items:
        if isinstance(x, (list, tuple)):
            has_arrays |= _survey(x, types)
        else:
            leaf = _leaf(x)
            has_arrays |= isinstance(leaf, Array)
            aval = get_aval(leaf)
            types.add((aval.dtype, aval.weak_type))
    return has_arrays


def _leaf(x: Any) -> ArrayLike:
    """Anything but a list or tuple, as an array or a number."""
    if isinstance(x, (Array, np.ndarray, np.generic, int, float, complex)):
        if isinstance(x, np.ma.MaskedArray):
            raise ValueError("array: masked arrays are not supported. Call x.filled() first.")
        return x
    if hasattr(x, "__jax_array__"):
        return x.__jax_array__()
    if x is None:
        raise ValueError("array: None is not a valid element. Use jnp.nan for a missing value.")
    found = np.asarray(x)
    if found.dtype.kind in "OSU":
        raise TypeError(f"array: cannot make an array of numbers from {type(x).__name__} {repr(x)[:60]}.")
    return found


def _is_text(x: Any) -> bool:
    """Whether `x` holds strings, which can be parsed once a dtype is given."""
    while isinstance(x, (list, tuple)) and x:
        x = x[0]
    return isinstance(x, str)


def _warn_if_imaginary_is_lost(source: DType, target: DType) -> None:
    if dtypes.KIND.get(source) == "c" and dtypes.KIND[target] in "iuf":
        warnings.warn(f"Converting to {target} drops the imaginary part.", np.exceptions.ComplexWarning, stacklevel=4)


def _stack_nested(items: Any, dtype: DType) -> Array:
    if not isinstance(items, (list, tuple)):
        return ops.cast(_leaf(items), dtype)
    if not _survey(items, set()):
        return upload(items, dtype)
    return ops.concatenate([ops.expand_dims(_stack_nested(x, dtype), [0]) for x in items], 0)


_stack_fused = fused("items")(_stack_nested)
_STACKED_AT_ONCE = 32


def upload(values: Any, dtype: DType, weak_type: bool = False) -> Array:
    """Host data as an array. It is converted on the host, so 64-bit values reach a narrower dtype in one rounding."""
    if type(values) is int and dtypes.is_integer(dtype):
        check_int_fits(values, dtype)
    held = host.hold(values, dtype)
    return from_host(held, ShapedArray(held.shape, dtype, weak_type))


def _from_sequence(items: Any, dtype: DType | None) -> Array:
    types: set[tuple[DType, bool]] = set()
    has_arrays = _survey(items, types)
    if dtype is None:
        dtype = dtypes.join(*types)[0] if types else dtypes.default_float()
    if not has_arrays:
        return upload(items, dtype)
    if len(items) <= _STACKED_AT_ONCE:
        return _stack_fused(items, dtype)
    # A long list, such as a history of losses, reuses one small program instead of compiling one of its own length.
    starts = range(0, len(items), _STACKED_AT_ONCE)
    return ops.concatenate([_stack_fused(items[i : i + _STACKED_AT_ONCE], dtype) for i in starts], 0)


def array(
    object: Any,
    dtype: DTypeLike = None,
    *args: Any,
    copy: bool | None = True,
    order: str | None = "K",
    ndmin: int = 0,
    device: Any = None,
    out_sharding: Any = None,
) -> Array:
    """An array from a number, an array, a buffer or nested sequences of those."""
    if args:
        warnings.warn("array: pass copy, order and ndmin by name.", DeprecationWarning, stacklevel=2)
        given: list[Any] = [*args, *(copy, order, ndmin)[len(args) :]]
        copy, order, ndmin = given
    if order not in (None, "K"):
        raise NotImplementedError(f"array: arrays have no memory order to choose, so order must be 'K', not {order!r}.")
    check_sharding("array", out_sharding)
    wanted = None if dtype is None else dtypes.user_dtype(dtype, "array")
    if wanted is not None and _is_text(object):
        result = upload(object, wanted)
    elif isinstance(object, (list, tuple)):
        result = _from_sequence(object, wanted)
    else:
        x = _leaf(object)
        target, weak = (get_aval(x).dtype, get_aval(x).weak_type) if wanted is None else (wanted, False)
        if isinstance(x, Array):
            _warn_if_imaginary_is_lost(x.dtype, target)
            result = ops.cast(x, target, weak)
            if copy and result is x and isinstance(x, DeviceArray):
                result = x.__copy__()
        else:
            result = upload(x, target, weak)
    if result.ndim < ndmin:
        result = ops.expand_dims(result, range(ndmin - result.ndim))
    return placed(result, device)


def asarray(
    a: Any,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    copy: bool | None = None,
    device: Any = None,
    out_sharding: Any = None,
) -> Array:
    """Like `array`, but an array that needs no conversion is returned as it is."""
    if type(a) is DeviceArray and dtype is order is copy is device is out_sharding is None:
        return a
    if copy is False and not isinstance(a, Array):
        raise ValueError(f"asarray: a {type(a).__name__} has to be copied to the device. Leave `copy` as None.")
    return array(a, dtype, copy=bool(copy), order=order, device=device, out_sharding=out_sharding)


def copy(a: ArrayLike, order: str | None = None) -> Array:
    """An array that outlives the deletion or donation of `a`."""
    return array(check_arrays("copy", a)[0], order=order)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = False, device: Any = None) -> Array:
    """Converts to `dtype`. Floats become integers by truncating and saturating."""
    x = as_array("astype", x)
    target = dtypes.user_dtype(float if dtype is None else dtype, "astype")
    _warn_if_imaginary_is_lost(x.dtype, target)
    result = ops.cast(x, target)
    return placed(array(result) if copy else result, device)


@fused()
def view(self: Array, dtype: DTypeLike = None, type: None = None) -> Array:
    """The same bytes as another dtype. The last axis grows or shrinks to fit."""
    refuse("view", type=type)
    target, x = self.dtype if dtype is None else dtypes.user_dtype(dtype, "view"), self
    if target is x.dtype:
        return x
    if x.itemsize != target.itemsize and (not x.ndim or x.shape[-1] * x.itemsize % target.itemsize):
        raise ValueError(f"view: the last axis of {x.aval} does not hold a whole number of {target} elements.")
    shape = (*x.shape[:-1], x.shape[-1] * x.itemsize // target.itemsize) if x.ndim else ()
    if x.aval.kind == "c":
        x = ops.concatenate([ops.expand_dims(part(x), [x.ndim]) for part in (ops.real, ops.imag)], x.ndim)
    elif x.aval.kind == "b":
        x = ops.cast(x, dtypes.uint8)
    kind = dtypes.KIND[target]
    word = dtypes.uint8 if kind == "b" else dtypes.to_real(target)
    if word.itemsize > x.itemsize:
        group = word.itemsize // x.itemsize
        x = ops.reshape(x, (x.size // group, group))
    x = ops.bitcast_convert_type(x, word)
    if kind == "c":
        x = ops.complex(*ops.split(ops.reshape(x, (x.size // 2, 2)), (1, 1), 1))
    return ops.reshape(ops.cast(x, target), shape)


@fused()
def byteswap(self: Array) -> Array:
    """Reverses the bytes of each element, or of each part of a complex one."""
    width = dtypes.to_real(self.dtype).itemsize
    octets = view(ops.reshape(self, (self.size,)), dtypes.uint8)
    swapped = ops.rev(ops.reshape(octets, (octets.size // width, width)), [1])
    return ops.reshape(view(ops.reshape(swapped, (octets.size,)), self.dtype), self.shape)


__all__ = ["array", "asarray", "astype", "copy"]
