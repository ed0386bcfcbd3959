"""Between bytes in numpy and arrays on a device: webjax's, or real JAX's in a program that has imported it."""

import importlib
import sys
from typing import Any

import numpy as np

import webjax
from webjax.core import dtypes, host
from webjax.core.array import ConcreteArray
from webjax.core.avals import ShapedArray
from webjax.runtime.array import DeviceArray, from_host
from webjax.runtime.devices import default_device
from webjax.transfer.waiting import is_blocking
from webjax.weights.entries import BFLOAT16, FLOAT8_E4M3, FLOAT8_E5M2, Entry, brief


def current_jax() -> Any:
    jax = sys.modules.get("jax")
    return webjax if getattr(jax, "Array", webjax.Array) is webjax.Array else jax


def stored_dtype(dtype: Any) -> np.dtype[Any]:
    """A JAX dtype as an `Entry` has it."""
    return BFLOAT16 if dtype.name == "bfloat16" else np.dtype(dtype).newbyteorder("=")


def widen(values: np.ndarray) -> np.ndarray:
    """`values`, with the floats that numpy lacks as float32."""
    if values.dtype == FLOAT8_E5M2:  # The upper half of a float16.
        return (values.view(np.uint8).astype(np.uint16) << 8).view(np.float16).astype(np.float32)
    if values.dtype == FLOAT8_E4M3:  # Moved into a float16, its exponent's bias is 8 too large. It has no infinity.
        bits = values.view(np.uint8).astype(np.uint16)
        scaled = ((bits & 0x80) << 8 | (bits & 0x7F) << 7).view(np.float16).astype(np.float32) * 256
        return np.where(bits & 0x7F == 0x7F, np.float32("nan"), scaled)
    return host.from_bytes(values, dtypes.bfloat16, values.shape) if values.dtype == BFLOAT16 else values


def to_device(values: np.ndarray) -> Any:
    """An array that shares no memory with the contiguous `values`."""
    jax, brain = current_jax(), values.dtype == BFLOAT16
    if jax is not webjax:
        return jax.device_put((values.view(jax.numpy.bfloat16) if brain else values).copy())
    aval = ShapedArray(values.shape, dtypes.bfloat16 if brain else dtypes.as_dtype(values.dtype))
    if brain and (device := default_device()).name != "numpy":
        # The device stores these very bits, so they need not pass through float32.
        bits = device.put(values.view(np.uint16), ShapedArray(values.shape, dtypes.uint16))
        return DeviceArray(aval, device, bits)
    return from_host(widen(values), aval)


def weakened(x: Any) -> Any:
    """A newly loaded array, with a weak type."""
    if type(x) is DeviceArray:
        x.aval = ShapedArray(x.shape, x.dtype, True)
        return x
    convert = importlib.import_module("jax.extend.core.primitives").convert_element_type_p
    return convert.bind(x, new_dtype=x.dtype, weak_type=True, sharding=None)


def is_key(x: Any) -> bool:
    return str(getattr(x, "dtype", "")).startswith("key<")


def describe(name: str, x: Any) -> tuple[Entry, Any]:
    """The entry of something to be saved, and that thing as an array."""
    if is_key(x):
        raise TypeError(f"save: {brief(name)} is a PRNG key. Use save_tree, or save jax.random.key_data(key).")
    x = np.asarray(x) if isinstance(x, list | int | float | complex) else x
    if not hasattr(x, "dtype"):
        raise TypeError(f"save: {brief(name)} is a {type(x).__name__}, not an array. For pytrees, use save_tree.")
    if not hasattr(x.dtype, "name"):
        x = np.asarray(x)
    if x.dtype.name != "bfloat16" and (x.dtype.kind not in "biufc" or x.dtype.name.startswith("float8")):
        raise TypeError(f"save: {brief(name)} holds {x.dtype}, which webjax cannot store.")
    return Entry(name, stored_dtype(x.dtype), tuple(map(int, x.shape))), x


async def bytes_of(x: Any) -> memoryview:
    """Row-major and little-endian."""
    brain = x.dtype.name == "bfloat16"
    if brain and type(x) is DeviceArray and x.buffer is not None and x.device.name != "numpy":
        x, brain = DeviceArray(ShapedArray(x.shape, dtypes.uint16), x.device, x.buffer), False
    values = await x.to_numpy() if isinstance(x, ConcreteArray) and not is_blocking() else np.asarray(x)
    if brain:
        return host.to_bytes(values.astype(np.float32), dtypes.bfloat16).data
    return np.ascontiguousarray(values, values.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
