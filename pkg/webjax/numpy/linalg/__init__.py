"""numpy's linear algebra: `jax.numpy.linalg`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.numpy.linalg._decompositions import *  # noqa: F403
    from webjax.numpy.linalg._determinants import *  # noqa: F403
    from webjax.numpy.linalg._norms import *  # noqa: F403
    from webjax.numpy.linalg._products import *  # noqa: F403
    from webjax.numpy.linalg._solvers import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=["._norms", "._solvers", "._decompositions", "._determinants", "._products"],
)
