"""Choosing a mesh, and placing arrays on it. On one device that checks the arguments and changes no value."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core.array import get_aval
from webjax.core.meshes import NO_MESH, AbstractMesh, AxisType, Mesh, NamedSharding, active, as_sharding
from webjax.core.meshes import PartitionSpec as P
from webjax.core.trace import current, eval_trace
from webjax.core.tree import broadcast_prefix, tree_flatten
from webjax.runtime.devices import default_device
from webjax.transforms.arguments import as_tuple, wraps
from webjax.transforms.placement import device_put


def make_mesh(
    axis_shapes: Sequence[int], axis_names: Sequence[Hashable], axis_types: Any = None, *, devices: Any = None
) -> Mesh:
    """A mesh of the default device. Its axes are explicit unless `axis_types` says otherwise."""
    shape = tuple(axis_shapes)
    if math.prod(shape) != 1:
        raise ValueError(f"make_mesh: the shape {shape} needs {math.prod(shape)} devices, and there is one.")
    device = default_device() if devices is None else np.ravel(devices)[0]
    types = (AxisType.Explicit,) * len(shape) if axis_types is None else axis_types
    return Mesh(np.full(shape, device, object), axis_names, types)


class _InForce:
    """Takes effect at once, and is undone at the end of a `with` block."""

    def __init__(self, mesh: Mesh | None, abstract: AbstractMesh) -> None:
        self._before = active.mesh, active.abstract
        active.mesh, active.abstract = mesh, abstract

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: Any) -> None:
        active.mesh, active.abstract = self._before


def set_mesh(mesh: Mesh | None) -> _InForce:
    """Sets the mesh that a bare `PartitionSpec` refers to, from now on or for a `with` block."""
    if mesh is not None and not isinstance(mesh, Mesh):
        raise ValueError(f"set_mesh takes a Mesh, got {mesh!r}.")
    return _InForce(mesh, NO_MESH if mesh is None else mesh.abstract_mesh)


def use_abstract_mesh(mesh: AbstractMesh) -> _InForce:
    """Like `set_mesh`, for the names and types of the axes alone."""
    return _InForce(active.mesh, mesh)


def get_abstract_mesh() -> AbstractMesh:
    """The axes in force. There are none until `set_mesh`."""
    return active.abstract


def get_mesh() -> Mesh | AbstractMesh:
    """The mesh of `set_mesh`, or an empty one."""
    return active.mesh or NO_MESH


def constrain(who: str, tree: Any, shardings: Any) -> Any:
    """Checks `shardings`, a pytree prefix of `tree`. Outside transformations it also places the arrays."""

    def place(x: Any, sharding: Any) -> Any:
        sharding = None if sharding is None else as_sharding(who, sharding, get_aval(x).shape)
        return device_put(x, sharding) if sharding and current.get() is eval_trace else ops.as_array(x)

    leaves, treedef = tree_flatten(tree)
    return treedef.unflatten(map(place, leaves, broadcast_prefix(shardings, treedef)))


def with_sharding_constraint(x: Any, shardings: Any) -> Any:
    """`x`, on the device of `shardings`, which may be a pytree prefix of it. Under a transformation nothing moves."""
    return constrain("with_sharding_constraint", x, shardings)


def reshard(xs: Any, out_shardings: Any) -> Any:
    """The same as `with_sharding_constraint`, for explicit axes."""
    return constrain("reshard", xs, out_shardings)


def with_axis_type(kind: AxisType, f: Any, axes: Any, mesh: AbstractMesh | None = None) -> Callable[..., Any]:
    """`f`, run while these axes of the mesh, or all, have the type `kind`."""

    def retyped(*args: Any, **kwargs: Any) -> Any:
        outer = mesh or active.abstract
        with use_abstract_mesh(outer.update_axis_types(dict.fromkeys(as_tuple(axes) or outer.axis_names, kind))):
            return f(*args, **kwargs)

    return retyped


def auto_axes(f: Any = None, /, *, axes: Any = None, out_sharding: Any = None) -> Any:
    """Runs `f` with automatic mesh axes. The new function takes `out_sharding` too."""
    if f is None:
        return functools.partial(auto_axes, axes=axes, out_sharding=out_sharding)
    inner = with_axis_type(AxisType.Auto, f, axes)
    return wraps(f, lambda *args, out_sharding=out_sharding, **kwargs: reshard(inner(*args, **kwargs), out_sharding))


def explicit_axes(f: Any = None, /, *, axes: Any = None, in_sharding: Any = None) -> Any:
    """Runs `f` with explicit mesh axes. The new function takes `in_sharding` too."""
    if f is None:
        return functools.partial(explicit_axes, axes=axes, in_sharding=in_sharding)
    inner = with_axis_type(AxisType.Explicit, f, axes)
    return wraps(f, lambda *args, in_sharding=in_sharding, **kwargs: inner(*reshard(args, in_sharding), **kwargs))


def make_array_from_callback(shape: Sequence[int], sharding: Any, data_callback: Any, dtype: Any = None) -> Any:
    """Asks `data_callback(index)` for the device's part of an array, which is all of it."""
    return make_array_from_process_local_data(
        sharding, np.asarray(data_callback((slice(None),) * len(shape)), dtype), shape
    )


def make_array_from_process_local_data(sharding: Any, local_data: Any, global_shape: Any = None) -> Any:
    """`local_data` on the device of `sharding`. The one process has all the data."""
    if global_shape is not None and hasattr(local_data, "shape") and local_data.shape != tuple(global_shape):
        raise ValueError(f"The one device holds the whole shape {tuple(global_shape)}, got {local_data.shape}.")
    return device_put(local_data, sharding)


__all__ = [
    "NamedSharding",
    "P",
    "make_array_from_callback",
    "make_array_from_process_local_data",
    "make_mesh",
    "reshard",
    "set_mesh",
]
