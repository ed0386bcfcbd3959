"""Polynomials as arrays of coefficients, the highest power first."""

import math
import operator
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import broadcast_shapes
from webjax.numpy._masks import known
from webjax.numpy._util import as_array, as_arrays, promote_dtypes
from webjax.transforms.fused import fused

__all__ = [
    "poly",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
    "vander",
]


def _inexact(name: str, *args: ArrayLike) -> list[Array]:
    return promote_dtypes(name, *args, to=dtypes.to_inexact)


def _order(name: str, m: Any) -> int:
    order: int = concrete_or_error(operator.index, m, f"{name}: the order must be static.")
    if order < 0:
        raise ValueError(f"{name}: the order cannot be negative, got {order}.")
    return order


def _falling_factorials(p: Array, count: int, m: int) -> Array:
    """What `m` derivatives multiply the top `count` coefficients of a polynomial with `count + m` by."""
    powers = np.arange(count + m - 1, m - 1, -1, dtype=np.float64)
    return ops.cast((powers[:, None] - np.arange(m)).prod(1), p.dtype)


@fused("x")
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """The Vandermonde matrix: the first `N` powers of `x`, one a column."""
    x = as_array("vander", x)
    if x.ndim != 1:
        raise ValueError(f"vander: x must be one-dimensional, got {x.aval}.")
    count = x.size if N is None else _order("vander", N)
    x = ops.cast(x, dtypes.default_int() if x.aval.kind == "b" else x.dtype)
    first = ops.eq(ops.broadcasted_iota(dtypes.int32, (x.size, count), 1), 0)
    powers = ops.cumprod(ops.where(first, 1, x[:, None]), 1)
    return powers if increasing else ops.rev(powers, [1])


@fused()
def polyval(p: ArrayLike, x: ArrayLike, *, unroll: int = 16) -> Array:
    """The polynomial's value at `x`, by Horner's rule."""
    p, x = promote_dtypes("polyval", p, x)
    value = jnp.zeros(broadcast_shapes(p.shape[1:], x.shape), x.dtype)
    if len(p) > unroll:
        return ops.as_array(lax.scan(lambda total, c: (total * x + c, None), value, p, unroll=unroll)[0])
    for i in range(len(p)):
        value = value * x + p[i]
    return value


def _aligned(name: str, a1: ArrayLike, a2: ArrayLike) -> list[Array]:
    arrays = promote_dtypes(name, a1, a2)
    length = max(map(len, arrays))
    padded = [ops.pad(p, ops.scalar_like(p, 0), [(length - len(p), 0, 0)] + [(0, 0, 0)] * (p.ndim - 1)) for p in arrays]
    rank = max(p.ndim for p in padded)
    return [ops.expand_dims(p, range(1, 1 + rank - p.ndim)) for p in padded]


@fused()
def polyadd(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The sum of two polynomials."""
    return ops.add(*_aligned("polyadd", a1, a2))


@fused()
def polysub(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The difference of two polynomials."""
    return ops.sub(*_aligned("polysub", a1, a2))


def polymul(a1: ArrayLike, a2: ArrayLike, *, trim_leading_zeros: bool = False) -> Array:
    """The product of two polynomials."""
    factors = _inexact("polymul", a1, a2)
    if trim_leading_zeros and max(map(len, factors)) > 1:
        factors = [jnp.trim_zeros(p, "f") for p in factors]
    left, right = (p if len(p) else jnp.zeros(1, p.dtype) for p in factors)
    return jnp.convolve(left, right)


@fused()
def _long_division(u: ArrayLike, v: ArrayLike) -> tuple[Array, Array]:
    u, v = (ops.cast(p, p.dtype) for p in _inexact("polydiv", u, v))
    if len(u) < len(v):
        return jnp.zeros(1, u.dtype), u

    def step(rest: Array, i: Array) -> tuple[Array, Array]:
        window = ops.dynamic_slice(rest, [i], v.shape)
        factor = window[0] / v[0]
        return ops.dynamic_update_slice(rest, window - factor * v, [i]), factor

    rest, quotient = lax.scan(step, u, ops.iota(dtypes.int32, len(u) - len(v) + 1))
    return quotient, rest


def polydiv(u: ArrayLike, v: ArrayLike, *, trim_leading_zeros: bool = False) -> tuple[Array, Array]:
    """The quotient and the remainder, which is as long as `u` unless it is trimmed."""
    quotient, rest = _long_division(u, v)
    if trim_leading_zeros:
        # What cancelled is only zero up to rounding.
        matters = known("polydiv", jnp.abs(rest) > math.sqrt(dtypes.finfo(rest.dtype).eps), "Under jit, do not trim.")
        rest = rest[len(rest) - len(jnp.trim_zeros(matters, "f")) :]
    return quotient, rest


@fused("p")
def polyder(p: ArrayLike, m: int = 1) -> Array:
    """The `m`-th derivative."""
    (p,), m = _inexact("polyder", p), _order("polyder", m)
    count = max(len(p) - m, 0)
    return p[:count] * _falling_factorials(p, count, m) if m else p


@fused("p", "k")
def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Array:
    """The `m`-th antiderivative, with `k` as the constants of integration, the first integral's first."""
    (p, k), m = _inexact("polyint", p, 0 if k is None else k), _order("polyint", m)
    if k.shape not in ((), (1,), (m,)):
        raise ValueError(f"polyint: k is a scalar or a vector of {m} constants, got {k.aval}.")
    if not m:
        return p
    factorials = np.array([math.factorial(i) for i in reversed(range(m))], np.float64)
    return jnp.concatenate([p / _falling_factorials(p, len(p), m), k / ops.cast(factorials, k.dtype)])


@fused()
def poly(seq_of_zeros: ArrayLike) -> Array:
    """The monic polynomial with these roots, or the characteristic polynomial of a square matrix."""
    zeros = jnp.atleast_1d(_inexact("poly", seq_of_zeros)[0])
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] > 0:
        zeros = jnp.linalg.eigvals(zeros)
    if zeros.ndim != 1:
        raise ValueError(f"poly needs a vector, or a square matrix that is not empty; got {zeros.aval}.")
    if not zeros.size:
        return jnp.ones((), zeros.dtype)
    one = ops.cast(ops.iota(dtypes.int32, zeros.size + 1) == 0, zeros.dtype)
    return ops.as_array(lax.scan(lambda p, zero: (p - zero * ops.shifted(p, 1, 0, 0), None), one, zeros)[0])


@fused()
def _companion_roots(p: Array) -> Array:
    return jnp.linalg.eigvals(jnp.eye(p.size - 1, k=-1, dtype=p.dtype).at[0].set(-p[1:] / p[0]))


@fused()
def _padded_roots(p: Array) -> Array:
    """Moving the leading zeros to the end adds as many roots at 0, and those become NaN."""
    leading = jnp.where(jnp.any(p != 0), jnp.argmax(p != 0), p.size)
    found = _companion_roots(jnp.where(leading == p.size, 1, jnp.roll(p, -leading)))
    extra, found = ops.sort([jnp.argsort(jnp.argsort(jnp.abs(found))) < leading, found])
    return ops.where(extra, complex(math.nan, math.nan), found)


def roots(p: ArrayLike, *, strip_zeros: bool = True) -> Array:
    """The complex roots. Without `strip_zeros` it works under jit, and gives a NaN for each leading zero of `p`."""
    p = jnp.atleast_1d(_inexact("roots", p)[0])
    if p.ndim != 1:
        raise ValueError(f"roots needs a vector of coefficients, got {p.aval}.")
    if strip_zeros and p.size > 1:
        known("roots", p, "Under jit, pass strip_zeros=False.")
        p = jnp.trim_zeros(p, "f")
    if p.size < 2:
        return jnp.zeros(0, dtypes.to_complex(p.dtype))
    return _companion_roots(p) if strip_zeros else _padded_roots(p)


@fused("x", "y", "w")
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """The least-squares polynomial of degree `deg` through `(x, y)`, for each column of `y`."""
    terms = _order("polyfit", deg) + 1
    x, y, weights = _inexact("polyfit", *as_arrays("polyfit", x, y), 1 if w is None else w)
    if (
        x.ndim != 1
        or not x.size
        or y.ndim not in (1, 2)
        or len(y) != len(x)
        or (w is not None and weights.shape != x.shape)
    ):
        raise TypeError(
            f"polyfit needs a vector x, and a row of y and a weight for each entry; got {x.aval}, {y.aval}."
        )
    rcond = len(x) * float(dtypes.finfo(x.dtype).eps) if rcond is None else rcond
    design = vander(x, terms)
    if w is not None:
        design, y = design * weights[:, None], y * ops.expand_dims(weights, range(1, y.ndim))
    # Columns of equal length make the problem far better conditioned.
    lengths = jnp.sqrt(jnp.sum(design * jnp.conj(design), 0))
    design = design / lengths[None]
    solution, residuals, rank, singular_values = jnp.linalg.lstsq(design, y, rcond)
    coefficients = solution / ops.expand_dims(lengths, range(1, y.ndim))
    if full:
        return coefficients, residuals, rank, singular_values, ops.as_array(rcond)
    if not cov:
        return coefficients
    covariance = jnp.linalg.inv(design.T @ design) / jnp.outer(lengths, lengths)
    covariance = covariance if y.ndim == 1 else covariance[..., None]
    if cov == "unscaled":
        return coefficients, covariance
    if len(x) <= terms:
        raise ValueError(f"polyfit: scaling the covariance needs more than {terms} points. Or pass cov='unscaled'.")
    return coefficients, covariance * ops.expand_dims(residuals, range(y.ndim)) / (len(x) - terms)
