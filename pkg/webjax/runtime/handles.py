"""What the webgpu and wasm devices share: buffers and programs that live in JavaScript, named by integers."""

import json
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from webjax.compiler.graph import Target
from webjax.compiler.lowering import check_supported
from webjax.compiler.memory import BufferTable, check_size, size_class
from webjax.core import host
from webjax.core.avals import ShapedArray
from webjax.core.errors import JaxRuntimeError
from webjax.runtime import ffi
from webjax.runtime.devices import Device, retire

_MAX_DROPPED = 16384
"""JavaScript limits the number of arguments of a call."""


class Handle:
    """A buffer or a program in the executor. Dropping it costs no call: its number goes along with the next one."""

    __slots__ = ("dropped", "number")

    def __init__(self, number: int, dropped: list[int]) -> None:
        self.number, self.dropped = number, dropped

    def __del__(self) -> None:
        self.dropped.append(self.number)


def values_of(data: Any, aval: ShapedArray) -> np.ndarray:
    """Copies an array out of a Uint8Array."""
    stored = np.empty(aval.size * aval.dtype.itemsize, np.uint8)
    if not stored.size:
        return np.zeros(aval.shape, host.holder(aval.dtype))
    data.assign_to(stored)
    return host.from_bytes(stored, aval.dtype, aval.shape)


class ExecutorDevice(Device):
    target: Target

    def __init__(self, executor: Any) -> None:
        self.executor, self.run, self.upload = executor, executor.run, executor.upload
        self.dropped: list[int] = []
        self.next_number = 0

    def fail(self, error: Exception) -> NoReturn:
        """Raises Python's form of an error that the executor threw."""
        message = str(getattr(error, "message", error))
        if self.is_lost:
            retire(self)
            message += " New arrays go to a new device: make these again, or load them from a checkpoint."
        exhausted = message.startswith(("Out of GPU memory", "Out of memory"))
        raise (MemoryError if exhausted else JaxRuntimeError)(message) from None

    def buffer_size(self, nbytes: int) -> int:
        return min(size_class(nbytes), self.target.max_buffer_bytes)

    def new_handle(self) -> Handle:
        self.next_number += 1
        return Handle(self.next_number - 1, self.dropped)

    def take_dropped(self) -> list[int]:
        taken = self.dropped[:_MAX_DROPPED]
        del self.dropped[: len(taken)]
        return taken

    def put_bytes(self, data: np.ndarray) -> Handle:
        check_size(data.size, self.target)
        handle, size = self.new_handle(), self.buffer_size(data.size)
        source = int.from_bytes(data.tobytes(), "little") if data.size <= 4 else data
        try:
            self.upload(handle.number, size, source, *self.take_dropped())
        except ffi.JsException as error:
            self.fail(error)
        return handle

    def put(self, values: np.ndarray, aval: ShapedArray) -> Handle:
        check_supported(aval, self.target)
        return self.put_bytes(np.zeros(0, np.uint8) if aval.kind == "0" else host.to_bytes(values, aval.dtype))

    def statistics(self) -> dict[str, int]:
        """The executor's counters, among them the bytes used, idle and at the peak."""
        return dict(json.loads(self.executor.statistics(*self.take_dropped())))

    def memory_stats(self) -> dict[str, int]:
        found = self.statistics()
        return {
            "bytes_in_use": found["usedBytes"],
            "peak_bytes_in_use": found["peakBytes"],
            "pool_bytes": found["idleBytes"],
            "largest_array_bytes": self.target.max_buffer_bytes,
        }


class LoadedProgram:
    """A program that the executor knows by `handle`."""

    def __init__(self, device: ExecutorDevice, table: BufferTable, handle: Handle) -> None:
        self.device, self.handle = device, handle
        self.constants = [device.put_bytes(slot.data) for slot in table.constants if slot.data is not None]
        new = table.new_outputs
        self.count = len(new)
        places = {entry: table.inputs + position for position, entry in enumerate(new)}
        self.outputs = None if new == table.outputs else [places.get(entry, entry) for entry in table.outputs]
        """Where each output is among the inputs and the new buffers, unless it is simply the new buffers."""

    def drive(self, waiting: Any) -> None:
        """Finishes a run that the executor could not complete in one call."""
        raise NotImplementedError

    def run(self, buffers: list[Handle]) -> Sequence[Handle]:
        device = self.device
        if self.constants:
            buffers = buffers + self.constants
        first, dropped = device.next_number, device.dropped
        device.next_number += self.count
        # Made first, so that an interrupt cannot leave a result without an owner.
        made = [Handle(number, dropped) for number in range(first, first + self.count)]
        try:
            waiting = device.run(
                self.handle.number, first, *[buffer.number for buffer in buffers], *device.take_dropped()
            )
        except ffi.JsException as error:
            device.fail(error)
        if waiting is not None:
            self.drive(waiting)
        if self.outputs is None:
            return made
        both = buffers + made
        return [both[place] for place in self.outputs]
