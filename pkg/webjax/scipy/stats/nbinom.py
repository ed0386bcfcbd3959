"""The number of failures before `n` successes, in trials that each succeed with probability `p`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, shifted


@shifted
def logpmf(k: Array, n: Array, p: Array) -> Array:
    ways = -ops.log(n + k) - special.betaln(n, k + 1)
    return where(k < 0, -math.inf, ways + special.xlogy(n, p) + special.xlog1py(k, -p))


pmf = exp_of(logpmf)
