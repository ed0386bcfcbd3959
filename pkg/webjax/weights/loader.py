"""Moves tensors from a stream to the device, one at a time, through one buffer as large as the largest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax.core import dtypes, host
from webjax.transfer.streams import Stream
from webjax.weights import arrays
from webjax.weights.entries import BFLOAT16, Entry, Mismatch, WeightsError, brief

_PIECE = 1 << 15
"""How many elements are converted at once."""


def _name(dtype: np.dtype[Any]) -> str:
    return "bfloat16" if dtype == BFLOAT16 else dtype.name


def _convert(values: np.ndarray, dtype: np.dtype[Any], where: str) -> np.ndarray:
    if dtype.kind == "b":
        return values.view(np.uint8) != 0
    values = arrays.widen(values)
    with np.errstate(all="ignore"):
        if dtype == BFLOAT16:
            result = host.to_bytes(host.hold(values, dtypes.bfloat16), dtypes.bfloat16).view(BFLOAT16)
        else:
            result = values.astype(dtype)
        lost = result != values if dtype.kind in "iu" else np.isinf(arrays.widen(result)) & np.isfinite(values)
    if lost.any():
        narrowed = values.dtype.itemsize >= 8 and dtype.itemsize >= 4
        remedy = "Turn on the jax_enable_x64 option, on the wasm device." if narrowed else "Choose a wider dtype."
        raise OverflowError(f"{where} holds {values[lost][0]}, which does not fit in {_name(dtype)}. {remedy}")
    return result


class Loader:
    """Floating-point tensors become `dtype`, if given. 64-bit types narrow as they do in JAX."""

    def __init__(self, dtype: Any = None) -> None:
        self.jax, self.buffer = arrays.current_jax(), np.empty(0, np.uint8)
        self.floats = None
        if dtype is not None:
            if dtypes.KIND.get(dtypes.as_dtype(dtype)) != "f":
                raise TypeError(f"load: dtype converts floating-point tensors to another such type, not to {dtype}.")
            self.floats = arrays.stored_dtype(self.jax.dtypes.canonicalize_dtype(dtypes.as_dtype(dtype)))

    def target(self, entry: Entry) -> np.dtype[Any]:
        if self.floats is not None and entry.dtype.kind in "fV":
            return self.floats
        if entry.dtype.names:
            raise Mismatch(f"Tensor {brief(entry.name)} holds 8-bit floats. Name a wider type, as in dtype='bfloat16'.")
        if entry.dtype == BFLOAT16:
            return BFLOAT16
        return np.dtype(self.jax.dtypes.canonicalize_dtype(np.dtype(entry.dtype.name)))

    def prepare(self, file: str, entries: Sequence[Entry], metadata: dict[str, str]) -> None:
        """Called with all tensors before any is read."""
        needed, name = max(
            ((entry.size * self.target(entry).itemsize, entry.name) for entry in entries), default=(0, "")
        )
        if needed > self.buffer.size:
            try:
                self.buffer = np.empty(needed, np.uint8)
            except (MemoryError, ValueError, OverflowError):
                raise MemoryError(
                    f"{file}: tensor {brief(name)} takes {needed:,} bytes, more than there are."
                ) from None

    def finish(self, entry: Entry, values: np.ndarray) -> Any:
        return arrays.to_device(values)

    async def tensor(self, stream: Stream, entry: Entry) -> Any:
        where, dtype = f"{stream.name}: tensor {brief(entry.name)}", self.target(entry)

        async def fill(into: np.ndarray) -> np.ndarray:
            if await stream.fill(into.data) < into.size:
                raise WeightsError(f"{stream.name} is truncated: it ends within tensor {brief(entry.name)}.")
            return into

        raw = self.buffer[: entry.size * dtype.itemsize]
        if raw.size < entry.size * dtype.itemsize:
            raise WeightsError(f"{stream.name} changed while it was read.")
        values = raw.view(dtype).reshape(entry.shape)
        if dtype == entry.dtype and dtype.kind != "b" and not entry.fortran:
            await fill(raw)
        else:
            piece = np.empty(min(_PIECE, entry.size) * entry.dtype.itemsize, np.uint8)
            in_file_order = values.T.flat if entry.fortran else values.reshape(-1)
            for start in range(0, entry.size, _PIECE):
                stored = (await fill(piece[: (entry.size - start) * entry.dtype.itemsize])).view(entry.dtype)
                in_file_order[start : start + stored.size] = _convert(stored, dtype, where)
        return self.finish(entry, values)
