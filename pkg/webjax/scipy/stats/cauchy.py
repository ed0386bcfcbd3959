"""The Cauchy distribution."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy.stats._families import exp_of, log_density, log_of, probability, quantile


@log_density
def logpdf(x: Array) -> Array:
    return -math.log(math.pi) - ops.log1p(x * x)


@probability
def cdf(x: Array) -> Array:
    return ops.atan2(1, -x) / math.pi


@probability
def sf(x: Array) -> Array:
    return cdf(-x)


@quantile
def ppf(q: Array) -> Array:
    # The distance to the nearer end keeps its precision in the tails.
    angle = math.pi * where(q < 0.5, q, 1 - q)
    return where(q < 0.5, -ops.cos(angle), ops.cos(angle)) / ops.sin(angle)


@quantile
def isf(q: Array) -> Array:
    return -ppf(q)


pdf, logcdf, logsf = exp_of(logpdf), log_of(cdf), log_of(sf)
