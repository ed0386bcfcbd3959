"""The binomial distribution whose probability is drawn from Beta(a, b)."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, shifted


@shifted
def logpmf(k: Array, n: Array, a: Array, b: Array) -> Array:
    k = ops.floor(k)
    ways = -ops.log1p(n) - special.betaln(n - k + 1, k + 1)
    inside = ways + special.betaln(k + a, n - k + b) - special.betaln(a, b)
    return where((n < 0) | (a <= 0) | (b <= 0), math.nan, where((k < 0) | (k > n), -math.inf, inside))


pmf = exp_of(logpmf)
