"""Meshes and partition specs. A mesh has one device, so each of its axes has size 1 and no array is ever split."""

import collections
import enum
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from webjax.core.sharding import Sharding


class AxisType(enum.Enum):
    Auto = enum.auto()
    Explicit = enum.auto()
    Manual = enum.auto()

    def __repr__(self) -> str:
        return self.name


class _Unconstrained(enum.Enum):
    UNCONSTRAINED = enum.auto()

    def __repr__(self) -> str:
        return self.name


class PartitionSpec:
    """For each axis of an array: None, or the mesh axes that it is split over."""

    UNCONSTRAINED = _Unconstrained.UNCONSTRAINED

    def __init__(self, *partitions: Any, unreduced: Any = frozenset(), reduced: Any = frozenset()) -> None:
        groups = [tuple(part) if isinstance(part, (tuple, list)) else (part,) for part in partitions]
        self.partitions = tuple(group if len(group) > 1 else group[0] if group else None for group in groups)
        self.unreduced, self.reduced = frozenset(unreduced), frozenset(reduced)

    def _key(self) -> tuple[Any, ...]:
        return self.partitions, self.unreduced, self.reduced

    def update(self, **changes: Any) -> "PartitionSpec":
        partitions = changes.pop("partitions", self.partitions)
        return PartitionSpec(*partitions, **{"unreduced": self.unreduced, "reduced": self.reduced, **changes})

    def index(self, value: Any) -> int:
        return self.partitions.index(value)

    def count(self, value: Any) -> int:
        return self.partitions.count(value)

    def __getitem__(self, index: Any) -> Any:
        return self.partitions[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.partitions)

    def __len__(self) -> int:
        return len(self.partitions)

    def __add__(self, other: Any) -> "PartitionSpec":
        return self.update(partitions=(*self, *other))

    def __radd__(self, other: Any) -> "PartitionSpec":
        return self.update(partitions=(*other, *self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartitionSpec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"P{self.partitions}"


class _Axes:
    """What concrete and abstract meshes share."""

    _device: Any = None

    def __init__(self, axis_sizes: Sequence[int], axis_names: Any, axis_types: Any = None) -> None:
        self.axis_sizes = tuple(axis_sizes)
        self.axis_names: tuple[Hashable, ...] = (axis_names,) if isinstance(axis_names, str) else tuple(axis_names)
        types = (AxisType.Auto,) * len(self.axis_names) if axis_types is None else axis_types
        self.axis_types = (types,) if isinstance(types, AxisType) else tuple(types)
        if not len(self.axis_sizes) == len(set(self.axis_names)) == len(self.axis_names) == len(self.axis_types):
            raise ValueError(
                f"A mesh of shape {self.axis_sizes} needs one distinct name and one type for each axis, "
                f"got {self.axis_names} and {self.axis_types}."
            )
        if math.prod(self.axis_sizes) != 1:
            raise ValueError(f"A mesh of shape {self.axis_sizes} needs more devices than the one that there is.")
        self.shape_tuple = tuple(zip(self.axis_names, self.axis_sizes))
        self.shape = collections.OrderedDict(self.shape_tuple)
        self.empty, self.size = not self.axis_names, int(bool(self.axis_names))
        self.auto_axes, self.explicit_axes, self.manual_axes = groups = [
            tuple(name for name, its in zip(self.axis_names, self.axis_types) if its is kind) for kind in AxisType
        ]
        self.are_all_axes_auto, self.are_all_axes_explicit, self.are_all_axes_manual = (
            bool(group) and group == self.axis_names for group in groups
        )

    @property
    def abstract_mesh(self) -> "AbstractMesh":
        return AbstractMesh(self.axis_sizes, self.axis_names, self.axis_types)

    def _key(self) -> tuple[Any, ...]:
        return self.axis_names, self.axis_types, self._device

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Axes) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name!r}: {size}" for name, size in self.shape_tuple) or "()"
        return f"{type(self).__name__}({sizes}, axis_types={self.axis_types})"


class AbstractMesh(_Axes):
    """Named axes, without their device."""

    def update_axis_types(self, name_to_type: dict[Hashable, AxisType]) -> "AbstractMesh":
        types = [name_to_type.get(name, kind) for name, kind in zip(self.axis_names, self.axis_types)]
        return AbstractMesh(self.axis_sizes, self.axis_names, types)


class Mesh(_Axes):
    """An array of devices with named axes. `with mesh:` lets a bare `PartitionSpec` refer to them."""

    is_multi_process = False

    def __init__(self, devices: Any, axis_names: Any, axis_types: Any = None) -> None:
        self.devices = np.array(devices, object)
        super().__init__(self.devices.shape, axis_names, axis_types)
        self._device = self.devices.item()
        self.local_devices, self.local_mesh = [self._device], self
        self.device_ids = np.zeros(self.axis_sizes, int)

    def __enter__(self) -> "Mesh":
        active.entered.append(self)
        return self

    def __exit__(self, *_: Any) -> None:
        active.entered.pop()


NO_MESH = AbstractMesh((), ())


class active:
    """The meshes in force: those of `set_mesh`, and those of the enclosing `with mesh:` blocks."""

    mesh: Mesh | None = None
    abstract = NO_MESH
    entered: list[Mesh] = []  # noqa: RUF012


class NamedSharding(Sharding):
    """Places an array's axes on a mesh's."""

    def __init__(self, mesh: Mesh | AbstractMesh, spec: PartitionSpec, *, memory_kind: str | None = None) -> None:
        if not isinstance(mesh, _Axes) or not isinstance(spec, PartitionSpec):
            raise TypeError(f"NamedSharding takes a Mesh and a PartitionSpec, got {mesh!r} and {spec!r}.")
        if memory_kind not in (None, "device"):
            raise NotImplementedError(f"NamedSharding: the only memory_kind is 'device', got {memory_kind!r}.")
        parts = [part for part in spec if part is not None and part is not spec.UNCONSTRAINED]
        names = [name for part in parts for name in (part if type(part) is tuple else (part,))]
        if len(set(names)) != len(names) or not set(names) <= set(mesh.axis_names):
            raise ValueError(f"{spec} must name axes of {mesh}, each at most once.")
        self.mesh, self.spec, self._device = mesh, spec, mesh._device

    def update(self, **changes: Any) -> "NamedSharding":
        return NamedSharding(**{"mesh": self.mesh, "spec": self.spec, **changes})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NamedSharding) and (self.mesh, self.spec) == (other.mesh, other.spec)

    def __hash__(self) -> int:
        return hash((self.mesh, self.spec))

    def __repr__(self) -> str:
        return f"NamedSharding(mesh={self.mesh}, spec={self.spec})"


def as_sharding(operation: str, sharding: Any, shape: Sequence[int] | None = None) -> Sharding:
    """A `Sharding`, or a `PartitionSpec` on the mesh in force, checked against the array's shape if that is known."""
    if isinstance(sharding, PartitionSpec):
        mesh = active.mesh or (active.entered[-1] if active.entered and active.abstract.empty else active.abstract)
        if mesh.empty and any(part is not None for part in sharding):
            raise RuntimeError(f"{operation}: {sharding} needs a mesh. Call jax.set_mesh, or pass a NamedSharding.")
        sharding = NamedSharding(mesh, sharding)
    if not isinstance(sharding, Sharding):
        raise TypeError(f"{operation}: a sharding is a Sharding or a PartitionSpec, got {sharding!r}.")
    if shape is not None and isinstance(sharding, NamedSharding) and len(sharding.spec) > len(shape):
        raise ValueError(
            f"{operation}: {sharding.spec} has more entries than an array of shape {tuple(shape)} has axes."
        )
    return sharding
