"""Special functions: `jax.scipy.special`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.scipy.special._bessel import *  # noqa: F403
    from webjax.scipy.special._faddeeva import *  # noqa: F403
    from webjax.scipy.special._gamma import *  # noqa: F403
    from webjax.scipy.special._hypergeometric import *  # noqa: F403
    from webjax.scipy.special._integrals import *  # noqa: F403
    from webjax.scipy.special._logarithms import *  # noqa: F403
    from webjax.scipy.special._normal import *  # noqa: F403

__getattr__, __dir__ = lazy_package(
    __name__,
    parts=["._logarithms", "._normal", "._gamma", "._bessel", "._integrals", "._faddeeva", "._hypergeometric"],
)
