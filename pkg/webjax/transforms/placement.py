"""Where arrays are: listing devices, moving arrays between them, and waiting for them."""

import gc
from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core.array import ConcreteArray, get_aval
from webjax.core.primitive import Primitive
from webjax.core.trace import Tracer
from webjax.core.tree import broadcast_prefix, tree_flatten, tree_leaves, tree_map
from webjax.runtime.array import DeviceArray, to_device_array
from webjax.runtime.devices import Device, default_device, resolve_device, started
from webjax.transforms.arguments import input_avals


def devices(backend: str | None = None) -> list[Device]:
    """The one device of `backend` ("webgpu", "wasm", "numpy", "gpu" or "cpu"), or the default device."""
    return [default_device() if backend is None else resolve_device(backend)]


def local_devices(
    process_index: int | None = None, backend: str | None = None, host_id: int | None = None
) -> list[Device]:
    """The same as `devices`, since there is one process."""
    if process_index or host_id:
        raise ValueError(f"local_devices: the only process is 0, got {process_index or host_id}.")
    return devices(backend)


def device_count(backend: str | None = None) -> int:
    """How many devices `backend` has."""
    return len(devices(backend))


def local_device_count(backend: str | None = None) -> int:
    """The same as `device_count`, since there is one process."""
    return device_count(backend)


def process_count(backend: str | None = None) -> int:
    """How many processes share the devices."""
    return len({device.process_index for device in devices(backend)})


def process_index(backend: str | None = None) -> int:
    """The number of this process."""
    return devices(backend)[0].process_index


def default_backend() -> str:
    """The default device's platform: "gpu" or "cpu"."""
    return default_device().platform


def _home(x: Any) -> Device | None:
    """The device that the value behind `x` is committed to, if that is known."""
    while isinstance(x, Tracer):
        x = getattr(x, "primal", getattr(x, "val", None))
    return x.device if type(x) is DeviceArray and x.committed else None


device_put_p = Primitive("device_put", lambda x, **_: x)
"""Moves a value under `grad` or `vmap`. A compiled program has one device, and inside it nothing moves."""
device_put_p.def_impl(lambda x, *, device, source: to_device_array(x, device))
device_put_p.def_lowering(lambda x, **_: x)
device_put_p.def_linear(
    lambda cotangent, _, device, source: [device_put_p.bind(cotangent, device=source, source=device)]
)
device_put_p.def_batching(lambda args, dims, **params: (device_put_p.bind(*args, **params), dims[0]))


def _put(x: Any, place: Any, donate: bool) -> Any:
    if place is not None and not isinstance(place, (Device, str)):
        from webjax.core.meshes import as_sharding

        try:
            sharding = as_sharding("device_put", place, get_aval(x).shape)
        except TypeError:
            raise ValueError(
                f"device_put: a device is one of jax.devices(), its name or a sharding. Got {place!r}."
            ) from None
        placed = _put(x, sharding._device, donate)
        if type(placed) is DeviceArray:
            placed._sharding = sharding
        return placed
    device = _home(x) if place is None else resolve_device(place)
    if isinstance(x, Tracer):
        return ops.as_array(x) if device is None else device_put_p.bind(x, device=device, source=_home(x))
    if donate and type(x) is DeviceArray:
        moved = to_device_array(x, device)
        x.delete()
        return moved
    return to_device_array(x, device)


def device_put(x: Any, device: Any = None, *, src: Any = None, donate: Any = False, may_alias: Any = None) -> Any:
    """The arrays of `x` on `device`, and committed to it: programs that use them will run there.

    `device` and `donate` may be pytree prefixes of `x`. Donated arrays are deleted. `src` and `may_alias` are hints
    that change nothing, since an array knows its device and is never written to.
    """
    leaves, tree = tree_flatten(x)
    input_avals(leaves, "device_put")
    options: Sequence[Any] = [broadcast_prefix(option, tree) for option in (device, donate)]
    return tree.unflatten(map(_put, leaves, *options))


def device_get(x: Any) -> Any:
    """`x` with its arrays as numpy arrays. Keys, which numpy cannot hold, and other leaves stay as they are."""

    def get(leaf: Any) -> Any:
        return np.asarray(leaf) if isinstance(leaf, ConcreteArray) and leaf.aval.kind != "k" else leaf

    return tree_map(get, x)


def block_until_ready(x: Any) -> Any:
    """Waits until the arrays of `x` are computed, and returns `x`."""
    for leaf in tree_leaves(x):
        if not isinstance(leaf, Tracer) and hasattr(leaf, "block_until_ready"):
            leaf.block_until_ready()
    return x


def effects_barrier() -> None:
    """Waits until all programs that were started, and so their callbacks, are done."""
    for device in list(started.values()):
        device.wait()


def live_arrays(platform: str | None = None) -> list[Any]:
    """All arrays on the default device, or on `platform`. It searches the heap, so arrays need no registry."""
    (device,) = devices(platform)
    return [x for x in gc.get_objects() if type(x) is DeviceArray and x.device is device and not x.is_deleted()]


__all__ = [
    "block_until_ready",
    "default_backend",
    "device_count",
    "device_get",
    "device_put",
    "devices",
    "effects_barrier",
    "live_arrays",
    "local_device_count",
    "local_devices",
    "process_count",
    "process_index",
]
