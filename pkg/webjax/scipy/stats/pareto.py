"""The Pareto distribution with index `b`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy.stats._families import exp_of, log1mexp, log_density, probability, quantile


@log_density
def logpdf(x: Array, b: Array) -> Array:
    return where(x < 1, -math.inf, ops.log(b) - (b + 1) * ops.log(where(x < 1, 1, x)))


@probability
def logsf(x: Array, b: Array) -> Array:
    return -b * ops.log(where(x < 1, 1, x))


@probability
def cdf(x: Array, b: Array) -> Array:
    return -ops.expm1(logsf(x, b))


@probability
def logcdf(x: Array, b: Array) -> Array:
    return log1mexp(-logsf(x, b))


@quantile
def ppf(q: Array, b: Array) -> Array:
    return ops.exp(-ops.log1p(-q) / b)


pdf, sf = exp_of(logpdf), exp_of(logsf)
