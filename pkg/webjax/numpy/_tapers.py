"""Window functions, which taper a signal towards its ends."""

from collections.abc import Callable

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_shape
from webjax.transforms.fused import fused

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _length(name: str, M: int) -> int:
    return canonical_shape(concrete_or_error(int, M, f"{name}: the length must be static."), name)[0]


def _constant(window: Callable[[int], np.ndarray], M: int) -> Array:
    return ops.cast(window(_length(window.__name__, M)), dtypes.default_float())


def bartlett(M: int) -> Array:
    """A triangle of `M` points with zeros at the ends."""
    return _constant(np.bartlett, M)


def blackman(M: int) -> Array:
    """Blackman's window of `M` points: three cosine terms."""
    return _constant(np.blackman, M)


def hamming(M: int) -> Array:
    """Hamming's window of `M` points: a raised cosine that ends at 0.08."""
    return _constant(np.hamming, M)


def hanning(M: int) -> Array:
    """Hann's window of `M` points: a raised cosine that ends at 0."""
    return _constant(np.hanning, M)


@fused("beta")
def kaiser(M: int, beta: ArrayLike) -> Array:
    """Kaiser's window of `M` points. A larger `beta` makes it narrower."""
    length, dtype = _length("kaiser", M), dtypes.default_float()
    if length < 2:
        return jnp.ones(length, dtype)
    return jnp.i0(beta * ops.cast(np.sqrt(1 - np.linspace(-1, 1, length) ** 2), dtype)) / jnp.i0(beta)
