"""The Cauchy distribution wrapped onto [0, 2 pi], with concentration `c`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy.stats._families import exp_of, method


@method
def logpdf(x: Array, c: Array) -> Array:
    inside = ops.log((1 - c * c) / (2 * math.pi * (1 + c * c - 2 * c * ops.cos(x))))
    return where((c > 0) & (c < 1), where((x < 0) | (x > 2 * math.pi), -math.inf, inside), math.nan)


pdf = exp_of(logpdf)
