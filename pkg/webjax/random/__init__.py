"""Random numbers from explicit keys: `jax.random`. A key gives the same numbers here as in JAX."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.random._basic import *  # noqa: F403
    from webjax.random._continuous import *  # noqa: F403
    from webjax.random._counts import *  # noqa: F403
    from webjax.random._discrete import *  # noqa: F403
    from webjax.random._gamma import *  # noqa: F403
    from webjax.random._keys import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__, parts=["._keys", "._basic", "._discrete", "._continuous", "._gamma", "._counts"]
)
