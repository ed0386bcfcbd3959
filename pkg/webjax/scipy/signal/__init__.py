"""Convolution and spectral analysis: `jax.scipy.signal`."""

from typing import TYPE_CHECKING

from webjax.core.lazy import lazy_package

if TYPE_CHECKING:
    from webjax.scipy.signal._convolution import *  # noqa: F403
    from webjax.scipy.signal._spectra import *  # noqa: F403

__getattr__, __dir__ = lazy_package(__name__, parts=["._convolution", "._spectra"])
