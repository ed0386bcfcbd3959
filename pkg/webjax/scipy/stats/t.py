"""Student's t distribution with `df` degrees of freedom."""

from webjax import primitives as ops
from webjax.core.array import Array
from webjax.scipy import special
from webjax.scipy.stats._families import exp_of, log_density


@log_density
def logpdf(x: Array, df: Array) -> Array:
    return -special.betaln(df / 2, 0.5) - 0.5 * (ops.log(df) + (df + 1) * ops.log1p(x * x / df))


pdf = exp_of(logpdf)
