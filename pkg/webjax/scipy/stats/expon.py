"""The exponential distribution."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy.stats._families import exp_of, log_density, log_of, probability, quantile


@log_density
def logpdf(x: Array) -> Array:
    return where(x < 0, -math.inf, -x)


@probability
def logsf(x: Array) -> Array:
    return where(x < 0, 0, -x)


@probability
def cdf(x: Array) -> Array:
    return -ops.expm1(logsf(x))


@quantile
def ppf(q: Array) -> Array:
    return -ops.log1p(-q)


pdf, sf, logcdf = exp_of(logpdf), exp_of(logsf), log_of(cdf)
