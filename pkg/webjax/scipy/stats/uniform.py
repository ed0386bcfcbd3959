"""The uniform distribution on [loc, loc + scale]."""

import math
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy.stats._families import exp_of, method, probability, quantile


@method
def logpdf(x: Array, loc: Any = 0, scale: Any = 1) -> Array:
    return where((x < loc) | (x > loc + scale), -math.inf, -ops.log(scale))


@probability
def cdf(x: Array) -> Array:
    return ops.cast(where(x <= 0, 0, where(x >= 1, 1, x)), x.dtype)


@quantile
def ppf(q: Array) -> Array:
    return q


pdf = exp_of(logpdf)
