"""How JAX describes where an array lives. Here that is always one whole array on one device."""

from collections.abc import Sequence
from typing import Any


class Sharding:
    """A placement of arrays. `_device` is None where it names no particular device."""

    is_fully_addressable = is_fully_replicated = has_addressable_devices = True
    num_devices = 1
    memory_kind = "device"
    _device: Any = None

    @property
    def device_set(self) -> set[Any]:
        if self._device is None:
            raise ValueError(f"{self} has an abstract mesh, which names no devices.")
        return {self._device}

    addressable_devices = device_set

    def shard_shape(self, global_shape: Sequence[int]) -> tuple[int, ...]:
        return tuple(global_shape)

    def devices_indices_map(self, global_shape: Sequence[int]) -> dict[Any, tuple[slice, ...]]:
        return dict.fromkeys(self.device_set, (slice(None),) * len(global_shape))

    addressable_devices_indices_map = devices_indices_map

    def is_equivalent_to(self, other: "Sharding", ndim: int) -> bool:
        return self._device is other._device


def check_sharding(operation: str, sharding: Any, shape: Sequence[int] | None = None) -> None:
    """Validates an argument such as `out_sharding`. On one device, a valid one changes nothing."""
    if sharding is not None:
        from webjax.core.meshes import as_sharding

        as_sharding(operation, sharding, shape)
