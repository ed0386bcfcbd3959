"""`jax.experimental.mesh_utils`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax.transforms.meshes import make_mesh


def create_device_mesh(mesh_shape: Sequence[int], devices: Any = None, **placement_hints: Any) -> np.ndarray:
    """The device as an array of this shape, for `Mesh`."""
    return make_mesh(mesh_shape, range(len(mesh_shape)), devices=devices).devices
