"""`jax.sharding`: meshes and placements, all of which have one device."""

from webjax.core.meshes import AbstractMesh, AxisType, Mesh, NamedSharding, PartitionSpec
from webjax.core.sharding import Sharding
from webjax.runtime.sharding import SingleDeviceSharding
from webjax.transforms.meshes import (
    auto_axes,
    explicit_axes,
    get_abstract_mesh,
    get_mesh,
    reshard,
    set_mesh,
    use_abstract_mesh,
)

__all__ = [
    "AbstractMesh", "AxisType", "Mesh", "NamedSharding", "PartitionSpec", "Sharding", "SingleDeviceSharding",
    "auto_axes", "explicit_axes", "get_abstract_mesh", "get_mesh", "reshard", "set_mesh", "use_abstract_mesh",
]  # fmt: skip
