"""The Poisson distribution with mean `mu`."""

import math
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.lax._approximation import horner
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, method, shifted


@shifted
def logpmf(k: Array, mu: Array) -> Array:
    return where((k < 0) | (k != ops.floor(k)), -math.inf, special.xlogy(k, mu) - special.gammaln(k + 1) - mu)


@shifted
def cdf(k: Array, mu: Array) -> Array:
    return where(k < 0, 0, special.gammaincc(ops.max(ops.floor(k), 0) + 1, mu))


@method
def entropy(mu: Array, loc: Any = 0) -> Array:
    # A direct sum serves small means, and the asymptotic series in 1 / mu serves the rest.
    switch, terms = (300, 480) if mu.dtype.itemsize == 8 else (16, 56)
    small, large = where(mu < switch, mu, 1), where(mu < switch, switch, mu)
    logs = logpmf(ops.broadcasted_iota(mu.dtype, (*mu.shape, terms), mu.ndim), small[..., None])
    series = horner((0, -1 / 12, -1 / 24, -19 / 360, -9 / 80, -863 / 2520), 1 / large)
    value = where(mu < switch, -(ops.exp(logs) * logs).sum(-1), 0.5 * ops.log(2 * math.pi * math.e * large) + series)
    return jnp.broadcast_arrays(where(mu == 0, 0, where(mu > 0, value, math.nan)), loc)[0]


pmf = exp_of(logpmf)
