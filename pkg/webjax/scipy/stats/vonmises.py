"""The von Mises distribution on the circle, with concentration `kappa`."""

import math

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, method


@method
def logpdf(x: Array, kappa: Array) -> Array:
    inside = -2 * kappa * ops.square(ops.sin(x / 2)) - ops.log(2 * math.pi * special.i0e(kappa))
    return where(kappa > 0, inside, math.nan)


pdf = exp_of(logpdf)
