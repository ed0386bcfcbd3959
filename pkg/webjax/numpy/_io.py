"""Arrays to and from files, buffers and text. The data passes through the host."""

from typing import Any

import numpy as np
from numpy import array_repr, array_str, get_printoptions, printoptions, set_printoptions

from webjax.core import dtypes, host
from webjax.core.array import Array, ConcreteArray
from webjax.core.dtypes import DTypeLike
from webjax.numpy._conversion import asarray, upload


def _storable(x: Any) -> Any:
    """Keeps bfloat16 as two raw bytes. Where numpy lacks that type, converting the array would widen it."""
    if isinstance(x, ConcreteArray) and x.dtype is dtypes.bfloat16:
        return host.to_bytes(x.held(), x.dtype).view("V2").reshape(x.shape)
    return x


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Writes one array as a .npy file."""
    np.save(file, _storable(arr), allow_pickle)


def savez(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Writes several arrays as a .npz file."""
    # Before numpy 2.2 the keyword would be stored as one more array.
    options: dict[str, Any] = {} if allow_pickle else {"allow_pickle": False}
    np.savez(file, *map(_storable, args), **options, **{name: _storable(x) for name, x in kwds.items()})


def load(file: Any, *args: Any, **kwargs: Any) -> Any:
    """Reads a .npy file as an array. For a .npz file it returns numpy's mapping of numpy arrays."""
    loaded = np.load(file, *args, **kwargs)
    if not isinstance(loaded, np.ndarray):
        return loaded
    if loaded.dtype == "V2":
        # The format has no name for bfloat16, which is saved as two raw bytes.
        return frombuffer(loaded.tobytes(), dtypes.bfloat16).reshape(loaded.shape)
    return asarray(loaded) if loaded.dtype.kind in "biufc" else loaded


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0) -> Array:
    """Reads bytes as a vector of `dtype`."""
    stored = dtypes.as_dtype(dtype)
    if stored is dtypes.bfloat16:
        words = np.frombuffer(buffer, np.uint16, count, offset)
        return upload(host.from_bytes(words.view(np.uint8), stored, words.shape), stored)
    return asarray(np.frombuffer(buffer, stored, count, offset))


def fromstring(string: str, dtype: DTypeLike = float, count: int = -1, *, sep: str) -> Array:
    """Reads a vector from numbers in text, with `sep` between them."""
    stored = dtypes.as_dtype(dtype)
    return upload(np.fromstring(string, host.holder(stored), count, sep=sep), dtypes.canonicalize_dtype(stored))


def fromfile(*args: Any, **kwargs: Any) -> Array:
    """Not available, as in JAX: reading is a side effect that jit would not repeat."""
    raise NotImplementedError("fromfile is not available. Use jnp.asarray(np.fromfile(...)) outside of jit.")


def fromiter(*args: Any, **kwargs: Any) -> Array:
    """Not available, as in JAX: using up an iterator is a side effect that jit would not repeat."""
    raise NotImplementedError("fromiter is not available. Use jnp.asarray(np.fromiter(...)) outside of jit.")


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """An array from another library's array in host memory, through the DLPack protocol."""
    if not isinstance(x, Array) and not hasattr(x, "__dlpack__"):
        raise TypeError(f"from_dlpack needs an object with a __dlpack__ method, got {type(x).__name__}.")
    return asarray(x if isinstance(x, Array) else np.from_dlpack(x), copy=copy, device=device)


__all__ = [
    "array_repr", "array_str", "from_dlpack", "frombuffer", "fromfile", "fromiter", "fromstring", "get_printoptions",
    "load", "printoptions", "save", "savez", "set_printoptions",
]  # fmt: skip
