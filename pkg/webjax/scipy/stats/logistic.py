"""The logistic distribution."""

import webjax.numpy as jnp
from webjax.core.array import Array
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, log_density, probability, quantile


@log_density
def logpdf(x: Array) -> Array:
    return -2 * jnp.logaddexp(x / 2, -x / 2)


@probability
def cdf(x: Array) -> Array:
    return special.expit(x)


@probability
def sf(x: Array) -> Array:
    return special.expit(-x)


@quantile
def ppf(x: Array) -> Array:
    return special.logit(x)


@quantile
def isf(x: Array) -> Array:
    return -special.logit(x)


pdf = exp_of(logpdf)
