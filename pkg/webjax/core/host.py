"""How values look in numpy memory.

Inside webjax a bfloat16 array is held as float32 values that are already rounded, and a key as one uint64 whose
memory is its two uint32 words. That way nothing depends on ml_dtypes.
"""

from typing import Any

import numpy as np

from webjax.core import dtypes
from webjax.core.dtypes import DType


def holder(dtype: DType) -> np.dtype[Any]:
    """The numpy dtype that holds values of `dtype`."""
    return dtypes.float32 if dtype is dtypes.bfloat16 else dtypes.uint64 if dtype is dtypes.key else dtype


def round_to_bfloat16(values: np.ndarray) -> np.ndarray:
    """Rounds float32 to the nearest bfloat16, ties to even."""
    bits = values.view(np.uint32)
    rounded = (bits + (np.uint32(0x7FFF) + ((bits >> 16) & 1))) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(values), values, np.asarray(rounded).view(np.float32))


def hold(value: Any, dtype: DType) -> np.ndarray:
    """`value` as a numpy array of `holder(dtype)`. It may share memory with `value`."""
    if type(value) is np.ndarray and value.dtype is dtype and dtype is not dtypes.bfloat16:
        return value
    with np.errstate(over="ignore", invalid="ignore"):
        held = np.asarray(value, holder(dtype))
        return round_to_bfloat16(held) if dtype is dtypes.bfloat16 else held


def expose(held: np.ndarray, dtype: DType) -> np.ndarray:
    """What users get from `np.asarray`. Without ml_dtypes, bfloat16 comes out as float32, which loses nothing."""
    if dtype is dtypes.key:
        raise TypeError("A key array cannot become a numpy array. Use jax.random.key_data(key) for its bits.")
    return held.astype(dtype) if dtype is dtypes.bfloat16 and isinstance(dtype, np.dtype) else held


def key_words(held: np.ndarray) -> np.ndarray:
    """Keys as uint32, with a last axis of two."""
    return np.ascontiguousarray(held).reshape(-1).view(np.uint32).reshape(*held.shape, 2)


def to_bytes(held: np.ndarray, dtype: DType) -> np.ndarray:
    """The packed, row-major bytes that a device buffer stores."""
    flat = np.ascontiguousarray(held).reshape(-1)
    if dtype is dtypes.bfloat16:
        flat = (flat.view(np.uint32) >> 16).astype(np.uint16)
    return flat.view(np.uint8)


def from_bytes(data: np.ndarray, dtype: DType, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `to_bytes`."""
    if dtype is dtypes.bfloat16:
        return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(shape)
    return data.view(holder(dtype)).reshape(shape)
