"""The matrix exponential, by scaling and squaring a Padé approximant (Higham, 2005)."""

import functools
import math
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.lax.linalg._common import check_matrix, identity_like, inexact, or_nan, repeat
from webjax.lax.linalg._triangular import left_divide
from webjax.transforms.fused import fused

__all__ = ["expm", "expm_frechet"]

_SINGLE, _DOUBLE = (7, 3.925724783138660), (13, 5.371920351148152)
"""An approximant's degree, and the 1-norm up to which it is exact to rounding."""


def _pade(a: Array, degree: int, upper_triangular: bool) -> Array:
    weights = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    powers = [identity_like(a), a @ a]
    while len(powers) <= degree // 2:
        powers.append(powers[-1] @ powers[1])
    even, odd = (functools.reduce(ops.add, map(ops.mul, weights[parity::2], powers)) for parity in (0, 1))
    odd = a @ odd
    # The approximant is I + 2 inv(even - odd) odd. Solving for the second term keeps small entries accurate.
    change = left_divide(even - odd, odd, lower=False) if upper_triangular else jnp.linalg.solve(even - odd, odd)
    return powers[0] + 2 * change


@fused()
def expm(A: ArrayLike, *, upper_triangular: bool = False, max_squarings: int = 16) -> Array:
    """The exponential of square matrices. It is NaN where the norm is too large for `max_squarings`."""
    (a,) = inexact("expm", A)
    check_matrix("expm", a, square=True)
    if not a.size:
        return a
    degree, reach = _DOUBLE if dtypes.to_real(a.dtype) == dtypes.float64 else _SINGLE
    size = jnp.linalg.matrix_norm(lax.stop_gradient(a), ord=1, keepdims=True) / reach
    # JAX's limit counts whole doublings of the norm, and the fraction that is left takes one more squaring.
    limit = max_squarings + 1
    squarings = jnp.clip(jnp.frexp(size)[1], 0, limit)
    most = jnp.max(squarings)

    def square(k: Array, x: Array) -> Array:
        return lax.cond(k < most, lambda x: ops.where(k < squarings, x @ x, x), lambda x: x, x)

    result = repeat(limit, square, _pade(a * jnp.ldexp(jnp.ones_like(size), -squarings), degree, upper_triangular))
    return or_nan(size < 2.0**limit, result)


@fused()
def expm_frechet(A: ArrayLike, E: ArrayLike, *, method: str | None = None, compute_expm: bool = True) -> Any:
    """`expm(A)` if wanted, and its derivative in the direction `E`. SciPy's methods all give that same result."""
    a, e = inexact("expm_frechet", A, E)
    check_matrix("expm_frechet", a, square=True)
    check_matrix("expm_frechet", e, square=True)
    if a.shape[-1] != e.shape[-1]:
        raise ValueError(f"expm_frechet: A and E must be matrices of one size, got shapes {a.shape} and {e.shape}.")
    a, e = jnp.broadcast_arrays(a, e)
    value, derivative = webjax.jvp(expm, (a,), (e,))
    return (value, derivative) if compute_expm else derivative
