"""Turns a result or an exception into JSON data that means the same in every process."""

from __future__ import annotations

import base64
import enum
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from .loader import short_traceback

Record = dict[str, Any]


class Incomparable(Exception):
    """Not a TypeError, which a `raises` case would take for the error that it expects."""


def encode_error(error: BaseException) -> Record:
    classes = [cls.__name__ for cls in type(error).__mro__]
    return {"raised": classes, "message": str(error), "traceback": short_traceback(error)}


def encode_result(result: Any) -> Record:
    """One record for each container and each leaf, in order. `what` must match exactly; `data` holds numbers."""
    return {"nodes": list(_nodes(result, "result"))}


def _numbers(path: str, what: str, dtype: str, data: np.ndarray) -> Record:
    record: Record = {"path": path, "what": what, "dtype": dtype, "shape": list(data.shape)}
    if dtype != "float0":
        # Pyodide has no ml_dtypes, so its types travel as float32.
        stored = data if data.dtype.kind in "biufc" and "float8" not in dtype else data.astype(np.float32)
        record |= {"storage": stored.dtype.name, "data": base64.b64encode(stored.tobytes()).decode()}
    return record


def _dtype_name(dtype: Any) -> str:
    return "float0" if getattr(dtype, "names", None) == ("float0",) else str(dtype.name)


def _nodes(value: Any, path: str) -> Iterator[Record]:
    if isinstance(value, jax.Array):
        dtype = _dtype_name(value.dtype)
        if dtype.startswith("key<"):
            yield _numbers(path, f"Array of shape {tuple(value.shape)}", dtype, np.asarray(jax.random.key_data(value)))
            return
        data = np.asarray(value)
        if data.shape != tuple(value.shape):
            raise AssertionError(f"{path} has shape {value.shape}, but its values have shape {data.shape}")
        yield _numbers(path, "weakly typed Array" if value.weak_type else "Array", dtype, data)
    elif isinstance(value, (np.ndarray, np.generic)) and not isinstance(value, str):
        what = "numpy array" if isinstance(value, np.ndarray) else "numpy scalar"
        is_default_int = bool(value.dtype == np.dtype(np.intp))
        yield _numbers(path, what, _dtype_name(value.dtype), np.asarray(value)) | {"default_int": is_default_int}
    elif isinstance(value, (float, complex)):
        # Mostly `float(x)` of a float32 array, so it gets that tolerance.
        what, dtype = ("Python float", "float32") if isinstance(value, float) else ("Python complex", "complex64")
        yield _numbers(path, what, dtype, np.asarray(complex(value) if isinstance(value, complex) else float(value)))
    elif (text := _describe(value)) is not None:
        yield {"path": path, "what": text}
    else:
        children = _children(value)
        yield {"path": path, "what": f"{type(value).__name__}({', '.join(children)})"}
        for step, child in children.items():
            yield from _nodes(child, path + step)


def _describe(value: Any) -> str | None:
    """Text for a leaf that holds no inexact numbers; None for a container."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, int) and not isinstance(value, bool):
        return repr(int(value))
    if value is None or value is ... or value is NotImplemented or isinstance(value, (bool, bytes, slice, range)):
        return repr(value)
    if isinstance(value, (set, frozenset)):
        return f"set({sorted(map(repr, value))})"
    if isinstance(value, type):
        return f"class {value.__name__}"
    if isinstance(value, (tuple, list, dict)):
        return None
    if isinstance(value, np.dtype) or (hasattr(value, "itemsize") and hasattr(value, "name")):
        return f"dtype {_dtype_name(value)}"
    if type(value).__name__ in ("ShapeDtypeStruct", "ShapedArray"):
        weak = ", weak" if value.weak_type else ""
        return f"{type(value).__name__}({tuple(value.shape)}, {_dtype_name(value.dtype)}{weak})"
    if type(value).__name__ in ("PyTreeDef", "DictKey", "SequenceKey", "GetAttrKey", "FlattenedIndexKey"):
        return repr(value)
    return None


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {f".{name}": child for name, child in zip(value._fields, value, strict=True)}
    if isinstance(value, (tuple, list)):
        return {f"[{index}]": child for index, child in enumerate(value)}
    if isinstance(value, dict):
        return {f"[{name!r}]": child for name, child in value.items()}
    leaves = jax.tree_util.tree_leaves(value)
    if len(leaves) == 1 and leaves[0] is value:
        raise Incomparable(f"A {type(value).__name__} cannot be compared. Return its attributes or its repr instead.")
    return {f"<leaf {index}>": leaf for index, leaf in enumerate(leaves)}
