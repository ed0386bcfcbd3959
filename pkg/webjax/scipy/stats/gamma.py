"""The gamma distribution with shape `a`."""

import math

from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, log_density, log_of, probability


@log_density
def logpdf(x: Array, a: Array) -> Array:
    return where(x < 0, -math.inf, special.xlogy(a - 1, where(x < 0, 1, x)) - x - special.gammaln(a))


@probability
def cdf(x: Array, a: Array) -> Array:
    return where(x < 0, 0, special.gammainc(a, where(x < 0, 1, x)))


@probability
def sf(x: Array, a: Array) -> Array:
    return where(x < 0, 1, special.gammaincc(a, where(x < 0, 1, x)))


pdf, logcdf, logsf = exp_of(logpdf), log_of(cdf), log_of(sf)
