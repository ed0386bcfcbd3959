"""Changes of dtype, and the identities that only transformations or the compiler notice."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, Literal, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.dtypes import DType, DTypeLike
from webjax.core.primitive import Primitive
from webjax.core.tangents import Zero
from webjax.core.trace import current, eval_trace
from webjax.primitives.elementwise import elementwise, unary
from webjax.primitives.helpers import check_kind


def _convert_type(x: ShapedArray, *, new_dtype: DType, weak_type: bool) -> ShapedArray:
    if new_dtype is not x.dtype and (x.kind in "k0" or dtypes.KIND[new_dtype] in "k0"):
        raise ValueError(f"convert_element_type: cannot convert {x.dtype} to {new_dtype}.")
    return ShapedArray(x.shape, new_dtype, weak_type)


convert_element_type_p = elementwise("convert_element_type", _convert_type)
convert_element_type_p.def_partials(lambda g, y, x, *, new_dtype, weak_type: cast(g, new_dtype, weak_type))
convert_element_type_p.def_transpose(lambda cotangent, x, **_: [cast(cotangent, x.aval.dtype, x.aval.weak_type)])

_KEEPS_VALUE = {bool: "biufc", int: "iufc", float: "fc", complex: "c"}


def cast(x: ArrayLike, dtype: DType, weak_type: bool = False) -> Array:
    """Converts to a canonical `dtype`, and sets the weak type. Always returns an `Array`."""
    kind = dtypes.KIND[dtype]
    if kind in _KEEPS_VALUE.get(type(x), ""):
        x = Literal(x, ShapedArray((), dtype, weak_type))
        if current.get() is not eval_trace:
            return x
    aval = get_aval(x)
    if aval.dtype is dtype and aval.weak_type == weak_type and isinstance(x, Array) and type(x) is not Literal:
        return x
    if aval.kind == "c" and kind in "iuf":
        x = ops.real(x)
    return convert_element_type_p.bind(x, new_dtype=dtype, weak_type=weak_type)


def as_array(x: ArrayLike) -> Array:
    """`x` as an `Array` of the type that it already has. Outside a trace, that is never a `Literal`."""
    if isinstance(x, Array) and (type(x) is not Literal or current.get() is not eval_trace):
        return x
    aval = get_aval(x)
    return cast(x, aval.dtype, aval.weak_type)


def convert_element_type(operand: ArrayLike, new_dtype: DTypeLike) -> Array:
    """Converts values. Floats become integers by truncating and saturating; NaN becomes 0."""
    dtype = dtypes.user_dtype(new_dtype, "convert_element_type")
    if get_aval(operand).kind == "c" and dtypes.KIND[dtype] in "iuf":
        warnings.warn(f"Converting to {dtype} drops the imaginary part.", np.exceptions.ComplexWarning, stacklevel=2)
    return cast(operand, dtype, False)


def _bitcast_type(x: ShapedArray, *, new_dtype: DType) -> ShapedArray:
    for aval in (x, x.update(dtype=new_dtype)):
        check_kind("bitcast_convert_type", aval, "iuf")
    return ShapedArray(x.shape, new_dtype)


bitcast_convert_type_p = elementwise("bitcast_convert_type", _bitcast_type)
bitcast_convert_type_p.def_partials(None)


def bitcast_convert_type(operand: ArrayLike, new_dtype: DTypeLike) -> Array:
    """Reinterprets bits. A narrower dtype adds a last axis, and a wider one consumes it, little-endian."""
    aval, dtype = get_aval(operand), dtypes.user_dtype(new_dtype, "bitcast_convert_type")
    old, new = aval.dtype.itemsize, dtype.itemsize
    if old == new:
        return cast(operand, dtype) if dtype is aval.dtype else bitcast_convert_type_p.bind(operand, new_dtype=dtype)
    bits = bitcast_convert_type(operand, dtypes.unsigned_of(aval.dtype))
    wide = dtypes.unsigned_of(dtype if new > old else aval.dtype)
    if new < old:
        shape = (*aval.shape, old // new)
        shifts = ops.mul(ops.broadcasted_iota(wide, shape, aval.ndim), 8 * new)
        bits = ops.shift_right_logical(ops.expand_dims(bits, [aval.ndim]), shifts)
        return bitcast_convert_type(cast(bits, dtypes.unsigned_of(dtype)), dtype)
    if aval.shape[-1:] != (new // old,):
        raise ValueError(f"bitcast_convert_type: {aval} to {dtype} needs a last axis of size {new // old}.")
    shifts = ops.mul(ops.broadcasted_iota(wide, aval.shape, aval.ndim - 1), 8 * old)
    return bitcast_convert_type(ops.reduce_or(ops.shift_left(cast(bits, wide), shifts), [aval.ndim - 1]), dtype)


stop_gradient_p, _ = unary("stop_gradient", "biufck", lowering=lambda x: x)

optimization_barrier_p = Primitive("optimization_barrier", lambda *avals: avals, multiple_results=True)
"""The compiler shares no work between the two sides of it."""
optimization_barrier_p.def_batching(lambda args, axes: (optimization_barrier_p.bind(*args), axes))
optimization_barrier_p.def_transpose(lambda cotangents, *_: cotangents)


@optimization_barrier_p.def_jvp
def _barrier_jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    passed = iter(optimization_barrier_p.bind(*[t for t in tangents if type(t) is not Zero]))
    return optimization_barrier_p.bind(*primals), [t if type(t) is Zero else next(passed) for t in tangents]
