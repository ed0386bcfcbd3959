"""Values on their way to JavaScript and back: JSON, with the bytes of arrays beside it. See web/values.js."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import webjax
from webjax.core import dtypes

_SAFE_INTEGER = 2**53 - 1


class UnconvertibleError(TypeError):
    """JavaScript has nothing like this value."""


def decode(tree: Any, buffers: Sequence[Any]) -> Any:
    """`buffers` are Uint8Arrays."""
    if isinstance(tree, list):
        return [decode(item, buffers) for item in tree]
    match tree:
        case {"float": text}:
            return float(text)
        case {"int": text}:
            return int(text)
        case {"dict": pairs}:
            return {_key(decode(key, buffers)): decode(item, buffers) for key, item in pairs}
        case {"bytes": index}:
            return buffers[index].to_bytes()
        case {"array": index, "dtype": dtype, "shape": shape}:
            data = np.empty(buffers[index].length, np.uint8)
            buffers[index].assign_to(data)
            if dtype == "bfloat16":
                return webjax.numpy.asarray(data.view(np.float32).reshape(shape), dtype)
            return (data != 0 if dtype == "bool" else data.view(dtype)).reshape(shape)
    return tree


def _key(key: Any) -> Any:
    return tuple(map(_key, key)) if isinstance(key, list) else key


async def encode(
    value: Any, add_buffer: Callable[[Any], int], where: str = "result", outer: tuple[int, ...] = ()
) -> Any:
    """`add_buffer` takes the bytes of an array, and gives their number."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) <= _SAFE_INTEGER else {"int": str(int(value))}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"float": str(float(value)).replace("inf", "Infinity")}
    if isinstance(value, bytes | bytearray):
        return {"bytes": add_buffer(value)}
    if isinstance(value, np.ndarray | np.generic | complex | webjax.Array):
        array, dtype = await _values_of(value, where)
        if dtype is None or (array.ndim == 0 and array.dtype.kind != "c"):
            return await encode(array.tolist(), add_buffer, where, outer)
        flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
        return {"array": add_buffer(flat.view(np.uint8)), "dtype": dtype, "shape": array.shape}

    if id(value) in outer:
        raise UnconvertibleError(f"{where} contains itself.")
    outer += (id(value),)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        value = dict(zip(value._fields, value, strict=True))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {
            "dict": [
                [
                    await encode(key, add_buffer, where, outer),
                    await encode(item, add_buffer, f"{where}[{key!r}]", outer),
                ]
                for key, item in value.items()
            ]
        }
    if isinstance(value, list | tuple):
        if all(type(item) in (int, float) and abs(item) <= _SAFE_INTEGER for item in value):
            return value
        return [await encode(item, add_buffer, f"{where}[{i}]", outer) for i, item in enumerate(value)]
    raise UnconvertibleError(
        f"{where} is of type {type(value).__name__}, which cannot go to JavaScript. "
        "Return numbers, strings, arrays, or lists and dicts of them."
    )


async def _values_of(value: Any, where: str) -> tuple[np.ndarray, str | None]:
    """An array's values and the name of their dtype, which strings and objects do without."""
    if isinstance(value, webjax.Array):
        if value.dtype is dtypes.key:
            raise UnconvertibleError(f"{where} is a random key. Return jax.random.key_data(key).")
        values = await value.to_numpy()
        if value.dtype is dtypes.bfloat16:
            return values.astype(np.float32), "bfloat16"
    else:
        values = np.asarray(value)
    if values.dtype.kind in "UO":
        return values, None
    if values.dtype.kind not in "biufc" or values.dtype.char in "gG":
        raise UnconvertibleError(f"{where} has dtype {values.dtype}, which JavaScript has no typed array for.")
    return values, values.dtype.name
