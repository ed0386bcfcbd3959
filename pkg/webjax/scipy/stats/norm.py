"""The normal distribution."""

import math

from webjax.core.array import Array
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, log_density, probability, quantile


@log_density
def logpdf(x: Array) -> Array:
    return -0.5 * x * x - math.log(2 * math.pi) / 2


@probability
def cdf(x: Array) -> Array:
    return special.ndtr(x)


@probability
def sf(x: Array) -> Array:
    return special.ndtr(-x)


@probability
def logcdf(x: Array) -> Array:
    return special.log_ndtr(x)


@probability
def logsf(x: Array) -> Array:
    return special.log_ndtr(-x)


@quantile
def ppf(q: Array) -> Array:
    return special.ndtri(q)


@quantile
def isf(q: Array) -> Array:
    return -special.ndtri(q)


pdf = exp_of(logpdf)
