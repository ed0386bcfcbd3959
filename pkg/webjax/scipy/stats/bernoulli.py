"""The Bernoulli distribution, which gives 1 with probability `p`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, is_probability, method, shifted


@shifted
def logpmf(k: Array, p: Array) -> Array:
    return where((k < 0) | (k > 1), -math.inf, special.xlogy(k, p) + special.xlog1py(1 - k, -p))


@method
def cdf(k: Array, p: Array) -> Array:
    return where(ops.is_nan(k) | ~is_probability(p), math.nan, where(k < 0, 0, where(k < 1, 1 - p, 1)))


@method
def ppf(q: Array, p: Array) -> Array:
    return where(is_probability(q) & is_probability(p), ops.cast(q > 1 - p, q.dtype, q.aval.weak_type), math.nan)


pmf = exp_of(logpmf)
