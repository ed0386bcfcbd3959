"""Building blocks of neural networks: `jax.nn`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.nn import initializers as initializers
    from webjax.nn._activations import *  # noqa: F403
    from webjax.nn._attention import *  # noqa: F403
    from webjax.nn._normalization import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__, parts=["._activations", "._normalization", "._attention"], submodules=["initializers"]
)
