"""Strict operations that map closely to primitives: `jax.lax`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.lax._basics import *  # noqa: F403
    from webjax.lax._primitives import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[
        "._primitives",
        "._basics",
    ],
    submodules=["linalg"],
)
