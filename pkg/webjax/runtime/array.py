"""Arrays that live on a device."""

from typing import Any

import numpy as np

from webjax.core import host
from webjax.core.array import ArrayLike, ConcreteArray, Literal, check_int_fits, get_aval, to_host
from webjax.core.avals import ShapedArray
from webjax.runtime.devices import Buffer, Device, default_device
from webjax.runtime.sharding import Shard, SingleDeviceSharding

_SMALL_BYTES = 1024
"""Up to this size an array keeps its values on the host as well, and is only uploaded when a program needs it."""


class DeviceArray(ConcreteArray):
    """A committed array was placed by the user, and programs that use it run there. Others move where needed."""

    __slots__ = ("_arriving", "_held", "_sharding", "buffer", "committed", "device")
    is_fully_addressable = is_fully_replicated = True
    _sharding: Any

    def __init__(self, aval: ShapedArray, device: Device, buffer: Buffer, committed: bool = False) -> None:
        self.aval, self.device, self.buffer, self.committed = aval, device, buffer, committed
        self._held: np.ndarray | None = None
        self._arriving: Any = None

    def resident(self) -> Buffer:
        """The buffer on `self.device`."""
        if self.buffer is None:
            self.buffer = self.device.put(self.held(), self.aval)
        return self.buffer

    def _remember(self, values: np.ndarray) -> np.ndarray:
        if values.nbytes <= _SMALL_BYTES:
            self._held = values
        return values

    def held(self) -> np.ndarray:
        if self._held is not None:
            return self._held
        self._check_alive()
        arriving, self._arriving = self._arriving, None
        return self._remember(arriving() if arriving else self.device.get(self.buffer, self.aval))

    async def to_numpy(self) -> np.ndarray:
        """The values. Unlike `np.asarray`, this also works in browsers where Python cannot block."""
        self._check_alive()
        values = (
            self._held
            if self._held is not None
            else self._remember(await self.device.get_async(self.buffer, self.aval))
        )
        return np.array(host.expose(values, self.aval.dtype))

    def as_literal(self) -> Literal | None:
        return Literal(self._held, self.aval) if self._held is not None and not self.aval.ndim else None

    def _check_alive(self) -> None:
        if self.is_deleted():
            raise RuntimeError(
                f"This {self.aval} array has been deleted, by delete() or by donating it to a jitted function."
            )

    def block_until_ready(self) -> "DeviceArray":
        self._check_alive()
        if self._held is None:
            self.device.wait(self.buffer)
        return self

    def is_ready(self) -> bool:
        """Waits, since a device can only tell Python that it has finished while Python is suspended."""
        self.block_until_ready()
        return True

    def copy_to_host_async(self) -> None:
        """Starts the next blocking read now, so that it need not wait for work that is queued in between."""
        self._check_alive()
        if self._held is None and self._arriving is None:
            self._arriving = self.device.start_get(self.buffer, self.aval)

    def is_deleted(self) -> bool:
        return self.buffer is None and self._held is None

    def delete(self) -> None:
        """Frees the memory now."""
        self.buffer = self._held = self._arriving = None

    def devices(self) -> set[Device]:
        return {self.device}

    @property
    def sharding(self) -> Any:
        """The sharding that the array was placed with, if any. Results computed from it do not inherit that."""
        return getattr(self, "_sharding", None) or SingleDeviceSharding(self.device)

    @property
    def addressable_shards(self) -> list[Shard]:
        return [Shard(self.device, (slice(None),) * self.ndim, 0, self)]

    def __repr__(self) -> str:
        return f"Array(<deleted> {self.aval})" if self.is_deleted() else super().__repr__()

    def __copy__(self) -> "DeviceArray":
        return to_device_array(self, self.device if self.committed else None)

    def __deepcopy__(self, memo: Any) -> "DeviceArray":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (1, self.held(), self.aval)


def _unpickle(version: int, values: np.ndarray, aval: ShapedArray) -> DeviceArray:
    if version != 1:
        raise ValueError(f"This array was pickled in format {version}, by a newer webjax.")
    return from_host(values, aval)


def from_host(values: Any, aval: ShapedArray, device: Device | None = None) -> DeviceArray:
    """Copies host values into an array of type `aval`. It is committed if `device` is given."""
    if type(values) is int and aval.kind in "iu":
        check_int_fits(values, aval.dtype)
    held = host.hold(values, aval.dtype)
    array = DeviceArray(aval, device or default_device(), None, device is not None)
    if held.nbytes <= _SMALL_BYTES:
        array._held = held.copy()
    else:
        array.buffer = array.device.put(held, aval)
    return array


def to_device_array(x: ArrayLike, device: Device | None = None) -> DeviceArray:
    """A new array with the values of the concrete `x`. It is committed if `device` is given."""
    if type(x) is DeviceArray and x.buffer is not None and device in (None, x.device):
        array = DeviceArray(x.aval, x.device, x.buffer, device is not None)
        array._held = x._held
        return array
    return from_host(to_host(x), get_aval(x), device)
