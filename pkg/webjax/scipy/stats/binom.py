"""The number of successes in `n` trials that each succeed with probability `p`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, shifted


@shifted
def logpmf(k: Array, n: Array, p: Array) -> Array:
    ways = -ops.log1p(n) - special.betaln(n - k + 1, k + 1)
    return where((k >= 0) & (k < n + 1), ways + special.xlogy(k, p) + special.xlog1py(n - k, -p), -math.inf)


pmf = exp_of(logpmf)
