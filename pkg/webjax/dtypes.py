"""Element types: `jax.dtypes`."""

from typing import Any

from webjax.core import dtypes as _dtypes
from webjax.core.dtypes import (
    TypePromotionError,
    canonicalize_dtype,
    extended,
    finfo,
    float0,
    iinfo,
    issubdtype,
    prng_key,
)
from webjax.numpy import _types

bfloat16 = _dtypes.bfloat16.type


def result_type(*args: Any, return_weak_type_flag: bool = False) -> Any:
    """The dtype that an operation on these arrays, numbers or dtypes gives, and optionally whether it is weak."""
    dtype = _types.result_type(*args)
    if not return_weak_type_flag:
        return dtype
    return dtype, _dtypes.join(*[_types.type_of(float if x is None else x) for x in args])[1]


def scalar_type_of(x: Any) -> type:
    """The Python type of the elements of `x`."""
    dtype = _types.type_of(x)[0]
    found = {"b": bool, "i": int, "u": int, "f": float, "c": complex}.get(_dtypes.KIND[dtype])
    if found is None:
        raise TypeError(f"scalar_type_of: Python has no type for elements of dtype {dtype}.")
    return found


def itemsize_bits(dtype: Any) -> int:
    """The number of bits that one element takes."""
    if dtype is None:
        raise ValueError("itemsize_bits: dtype cannot be None.")
    return int(_dtypes.as_dtype(dtype).itemsize) * 8


__all__ = [
    "TypePromotionError", "bfloat16", "canonicalize_dtype", "extended", "finfo", "float0", "iinfo", "issubdtype",
    "itemsize_bits", "prng_key", "result_type", "scalar_type_of",
]  # fmt: skip
