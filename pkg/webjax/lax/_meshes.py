"""What `lax` says about where values lie on a mesh."""

from typing import Any

from webjax.transforms.collectives import axis_size
from webjax.transforms.meshes import with_sharding_constraint


def pcast(x: Any, axis_name: Any, *, to: str) -> Any:
    """Marks `x` as varying, or not, along a mesh axis. With one device that is `x` itself."""
    axis_size(axis_name)
    return x


__all__ = ["pcast", "with_sharding_constraint"]
