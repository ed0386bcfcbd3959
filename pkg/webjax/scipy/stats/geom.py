"""The number of trials up to the first success, when each succeeds with probability `p`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, shifted


@shifted
def logpmf(k: Array, p: Array) -> Array:
    return where(k <= 0, -math.inf, special.xlog1py(k - 1, -p) + ops.log(p))


pmf = exp_of(logpmf)
