"""numpy's interface on webjax arrays: `jax.numpy`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.numpy._arithmetic import *  # noqa: F403
    from webjax.numpy._bit_packing import *  # noqa: F403
    from webjax.numpy._conversion import *  # noqa: F403
    from webjax.numpy._covariance import *  # noqa: F403
    from webjax.numpy._creation import *  # noqa: F403
    from webjax.numpy._differences import *  # noqa: F403
    from webjax.numpy._einsum import *  # noqa: F403
    from webjax.numpy._elementary import *  # noqa: F403
    from webjax.numpy._floats import *  # noqa: F403
    from webjax.numpy._grids import *  # noqa: F403
    from webjax.numpy._histograms import *  # noqa: F403
    from webjax.numpy._index_arrays import *  # noqa: F403
    from webjax.numpy._io import *  # noqa: F403
    from webjax.numpy._joining import *  # noqa: F403
    from webjax.numpy._masks import *  # noqa: F403
    from webjax.numpy._matrices import *  # noqa: F403
    from webjax.numpy._nan_reductions import *  # noqa: F403
    from webjax.numpy._padding import *  # noqa: F403
    from webjax.numpy._piecewise import *  # noqa: F403
    from webjax.numpy._polynomials import *  # noqa: F403
    from webjax.numpy._products import *  # noqa: F403
    from webjax.numpy._quantiles import *  # noqa: F403
    from webjax.numpy._reductions import *  # noqa: F403
    from webjax.numpy._sequences import *  # noqa: F403
    from webjax.numpy._sets import *  # noqa: F403
    from webjax.numpy._shapes import *  # noqa: F403
    from webjax.numpy._sorting import *  # noqa: F403
    from webjax.numpy._take import *  # noqa: F403
    from webjax.numpy._tapers import *  # noqa: F403
    from webjax.numpy._types import *  # noqa: F403
    from webjax.numpy._ufunc import *  # noqa: F403
    from webjax.numpy._vectorize import *  # noqa: F403

__array_api_version__ = "2024.12"

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=[
        "._types",
        "._conversion",
        "._creation",
        "._arithmetic",
        "._shapes",
        "._elementary",
        "._reductions",
        "._products",
        "._joining",
        "._floats",
        "._matrices",
        "._einsum",
        "._ufunc",
        "._take",
        "._sorting",
        "._masks",
        "._padding",
        "._nan_reductions",
        "._vectorize",
        "._index_arrays",
        "._differences",
        "._sets",
        "._quantiles",
        "._sequences",
        "._piecewise",
        "._histograms",
        "._covariance",
        "._grids",
        "._polynomials",
        "._tapers",
        "._bit_packing",
        "._io",
    ],
    submodules=["fft", "linalg"],
)
