"""The normal distribution, cut to the interval from `a` to `b` standard deviations."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats import norm
from webjax.scipy.stats._families import exp_of, log1mexp, log_density, probability


def _log_mass(a: Array, b: Array) -> Array:
    """The logarithm of the normal distribution's mass on [a, b], mirrored so as to work in the left tail."""
    mirror = a > -b
    low, high = where(mirror, -b, a), where(mirror, -a, b)
    # Finite stand-ins keep gradients finite when an end is open.
    top = special.log_ndtr(where(high == math.inf, 40, high))
    is_open = low == -math.inf
    return top + where(is_open, 0, log1mexp(top - special.log_ndtr(where(is_open, ops.min(high, 0) - 1, low))))


@log_density
def logpdf(x: Array, a: Array, b: Array) -> Array:
    return where(a < b, where((x < a) | (x > b), -math.inf, norm.logpdf(x) - _log_mass(a, b)), math.nan)


@probability
def logcdf(x: Array, a: Array, b: Array) -> Array:
    # Any point inside stands in for those outside, whose gradients would be NaN.
    middle = 0.5 * (ops.max(a, ops.min(b, 0) - 1) + ops.min(b, ops.max(a, 0) + 1))
    inside = _log_mass(a, where((x <= a) | (x >= b), middle, x)) - _log_mass(a, b)
    return where(a < b, where(x <= a, -math.inf, where(x >= b, 0, inside)), math.nan)


@probability
def logsf(x: Array, a: Array, b: Array) -> Array:
    return logcdf(-x, -b, -a)


pdf, cdf, sf = exp_of(logpdf), exp_of(logcdf), exp_of(logsf)
