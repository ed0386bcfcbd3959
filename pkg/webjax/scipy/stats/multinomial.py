"""The counts of each outcome in `n` trials, where the outcomes have probabilities `p`."""

import math

import webjax.numpy as jnp
from webjax.core.array import Array, ArrayLike
from webjax.numpy._util import as_array, promote_inexact
from webjax.scipy import special
from webjax.transforms.fused import fused


@fused()
def logpmf(x: ArrayLike, n: ArrayLike, p: ArrayLike) -> Array:
    """The logarithm of the probability mass. The outcomes run along the last axis."""
    counts, trials = as_array("multinomial.logpmf", x), as_array("multinomial.logpmf", n)
    if counts.aval.kind not in "iu" or trials.aval.kind not in "iu":
        raise ValueError(f"multinomial.logpmf: x and n must be integers, got {counts.dtype} and {trials.dtype}.")
    (chances,) = promote_inexact("multinomial.logpmf", p)
    k, total = counts.astype(chances.dtype), trials.astype(chances.dtype)
    inside = special.gammaln(total + 1) + (special.xlogy(k, chances) - special.gammaln(k + 1)).sum(-1)
    return jnp.where(counts.sum(-1) == trials, inside, -math.inf)


@fused()
def pmf(x: ArrayLike, n: ArrayLike, p: ArrayLike) -> Array:
    """The probability mass."""
    return jnp.exp(logpmf(x, n, p))
