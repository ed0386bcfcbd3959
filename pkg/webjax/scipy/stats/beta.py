"""The beta distribution with shapes `a` and `b`."""

import math

from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, log_density, log_of, probability


@log_density
def logpdf(x: Array, a: Array, b: Array) -> Array:
    outside = (x < 0) | (x > 1)
    x = where(outside, 0.5, x)
    inside = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
    return where((a <= 0) | (b <= 0), math.nan, where(outside, -math.inf, inside))


@probability
def cdf(x: Array, a: Array, b: Array) -> Array:
    return special.betainc(a, b, where(x < 0, 0, where(x > 1, 1, x)))


@probability
def sf(x: Array, a: Array, b: Array) -> Array:
    return cdf(1 - x, b, a)


pdf, logcdf, logsf = exp_of(logpdf), log_of(cdf), log_of(sf)
