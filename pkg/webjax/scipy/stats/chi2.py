"""The chi-squared distribution with `df` degrees of freedom."""

from webjax.core.array import Array
from webjax.scipy.stats import gamma
from webjax.scipy.stats._families import exp_of, log_density, log_of, probability


@log_density
def logpdf(x: Array, df: Array) -> Array:
    return gamma.logpdf(x, df / 2, scale=2)


@probability
def cdf(x: Array, df: Array) -> Array:
    return gamma.cdf(x, df / 2, scale=2)


@probability
def sf(x: Array, df: Array) -> Array:
    return gamma.sf(x, df / 2, scale=2)


pdf, logcdf, logsf = exp_of(logpdf), log_of(cdf), log_of(sf)
