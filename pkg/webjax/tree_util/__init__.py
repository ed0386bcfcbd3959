"""Pytrees, which are nested containers of arrays: `jax.tree_util`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.tree_util._operations import *  # noqa: F403
    from webjax.tree_util._paths import *  # noqa: F403
    from webjax.tree_util._registration import *  # noqa: F403

__getattr__, __dir__ = lazy_package(__name__, parts=["._operations", "._paths", "._registration"])
