"""`jax.experimental`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.experimental._callbacks import *  # noqa: F403

__getattr__, __dir__ = lazy_package(__name__, parts=["._callbacks"], submodules=["mesh_utils", "ode"])
