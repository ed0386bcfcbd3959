"""SciPy's linear algebra: `jax.scipy.linalg`.

Arrays are immutable and never read back to be checked. So, as in JAX, the hints `overwrite_*`, `check_finite`, `lwork`,
`turbo`, `debug` and `lapack_driver` cannot change a result.
"""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.scipy.linalg._decompositions import *  # noqa: F403
    from webjax.scipy.linalg._exponential import *  # noqa: F403
    from webjax.scipy.linalg._schur import *  # noqa: F403
    from webjax.scipy.linalg._solvers import *  # noqa: F403
    from webjax.scipy.linalg._special_matrices import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=["._solvers", "._exponential", "._special_matrices", "._decompositions", "._schur"],
)
