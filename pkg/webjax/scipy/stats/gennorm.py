"""The generalised normal distribution with exponent `beta`."""

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.primitives import where
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, method


@method
def logpdf(x: Array, beta: Array) -> Array:
    return ops.log(beta / 2) - special.gammaln(1 / beta) - ops.abs(x) ** beta


@method
def cdf(x: Array, beta: Array) -> Array:
    tail = 0.5 * special.gammaincc(1 / beta, ops.abs(x) ** beta)
    return where(x < 0, tail, 1 - tail)


pdf = exp_of(logpdf)
