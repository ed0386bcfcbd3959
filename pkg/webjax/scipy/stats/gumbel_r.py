"""The Gumbel distribution of maxima, whose long tail is on the right."""

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.scipy.stats._families import exp_of, log1mexp, log_density, probability, quantile


@log_density
def logpdf(x: Array) -> Array:
    return -x - ops.exp(-x)


@probability
def logcdf(x: Array) -> Array:
    return -ops.exp(-x)


@probability
def sf(x: Array) -> Array:
    return -ops.expm1(logcdf(x))


@probability
def logsf(x: Array) -> Array:
    return log1mexp(ops.exp(-x))


@quantile
def ppf(p: Array) -> Array:
    return -ops.log(-ops.log(p))


pdf, cdf = exp_of(logpdf), exp_of(logcdf)
