"""Matrix factorisations: `jax.lax.linalg`.

Each is a primitive with its own derivative, and a lowering made of loops over arrays of static shape, where masks pick
the part that a step works on. So every device runs them. Only `eig` and `schur` go through the host.
"""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.lax.linalg._cholesky import *  # noqa: F403
    from webjax.lax.linalg._condensed import *  # noqa: F403
    from webjax.lax.linalg._eig import *  # noqa: F403
    from webjax.lax.linalg._eigh import *  # noqa: F403
    from webjax.lax.linalg._lu import *  # noqa: F403
    from webjax.lax.linalg._polar import *  # noqa: F403
    from webjax.lax.linalg._qr import *  # noqa: F403
    from webjax.lax.linalg._svd import *  # noqa: F403
    from webjax.lax.linalg._triangular import *  # noqa: F403
    from webjax.lax.linalg._tridiagonal_solve import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[
        *("._triangular", "._cholesky", "._lu", "._qr", "._eigh", "._svd"),
        *("._tridiagonal_solve", "._eig", "._condensed", "._polar"),
    ],
)
