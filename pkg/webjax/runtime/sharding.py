"""What an array says of its own placement."""

from typing import Any, NamedTuple

from webjax.core.sharding import Sharding
from webjax.runtime.devices import Device, resolve_device


class SingleDeviceSharding(Sharding):
    """The placement of an array that lies whole on one device."""

    def __init__(self, device: Device) -> None:
        self._device = resolve_device(device)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SingleDeviceSharding) and other._device is self._device

    def __hash__(self) -> int:
        return hash(self._device)

    def __repr__(self) -> str:
        return f"SingleDeviceSharding(device={self._device})"


class Shard(NamedTuple):
    """The part of an array that one device holds."""

    device: Device
    index: tuple[slice, ...]  # type: ignore[assignment]
    replica_id: int
    data: Any
