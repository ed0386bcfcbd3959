"""The Laplace distribution."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy.stats._families import exp_of, log_density, probability


@log_density
def logpdf(x: Array) -> Array:
    return -ops.abs(x) - math.log(2)


@probability
def cdf(x: Array) -> Array:
    tail = 0.5 * ops.exp(where(x < 0, x, -x))
    return where(x < 0, tail, 1 - tail)


pdf = exp_of(logpdf)
