"""How JAX describes where an array lives. Here that is always one whole array on one device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax.runtime.devices import Device, resolve_device


class SingleDeviceSharding:
    """The placement of an array that lies whole on one device."""

    is_fully_addressable = is_fully_replicated = True
    num_devices = 1
    memory_kind = "device"

    def __init__(self, device: Device) -> None:
        self._device = resolve_device(device)

    @property
    def device_set(self) -> set[Device]:
        return {self._device}

    addressable_devices = device_set

    def shard_shape(self, global_shape: Sequence[int]) -> tuple[int, ...]:
        return tuple(global_shape)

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


def device_of(place: Device | SingleDeviceSharding | str) -> Device:
    """The device that a `device=` argument means."""
    return place._device if isinstance(place, SingleDeviceSharding) else resolve_device(place)
