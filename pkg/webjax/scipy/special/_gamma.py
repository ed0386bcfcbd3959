"""The gamma function and its relatives."""

import math
import operator
from fractions import Fraction

import numpy as np

from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.lax import _gamma as core
from webjax.lax._approximation import horner, is_double, opaque
from webjax.lax._gamma import BERNOULLI, HALF_LOG_TWO_PI, is_odd, is_pole, lgamma, stirling_error
from webjax.numpy._util import as_array, promote_inexact
from webjax.primitives import where
from webjax.scipy._formulas import Formula, formula, real_formula
from webjax.transforms.fused import fused

__all__ = ["bernoulli", "beta", "betainc", "betaln", "comb", "digamma", "factorial", "gamma", "gammainc", "gammaincc"]
__all__ += ["gammaln", "gammasgn", "loggamma", "multigammaln", "poch", "polygamma", "zeta"]


@formula
def gammaln(x: Array) -> Array:
    """log |gamma(x)|."""
    return lgamma(x)


@formula
def digamma(x: Array) -> Array:
    """The derivative of `gammaln`."""
    return core.digamma(x)


@fused()
def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    """The derivative of order `n` of `digamma`."""
    order = as_array("polygamma", n)
    if order.aval.kind not in "iu":
        raise ValueError(f"polygamma: the order n must be an integer, got {order.dtype}.")
    return core.polygamma(*promote_inexact("polygamma", order, x))


@formula
def gammainc(a: Array, x: Array) -> Array:
    """The regularised lower incomplete gamma function."""
    return lax.igamma(a, x)


@formula
def gammaincc(a: Array, x: Array) -> Array:
    """The regularised upper incomplete gamma function."""
    return lax.igammac(a, x)


@formula
def betainc(a: Array, b: Array, x: Array) -> Array:
    """The regularised incomplete beta function."""
    return lax.betainc(a, b, x)


@real_formula
def gammasgn(x: Array) -> Array:
    """The sign of gamma(x). It is NaN at the negative integers."""
    flipped = (x < 0) & is_odd(ops.floor(x)) | ((x == 0) & (ops.bitcast_convert_type(x, dtypes.signed_of(x.dtype)) < 0))
    sign = 1 - 2 * ops.cast(flipped, x.dtype)
    return where(ops.is_nan(x) | ((x < 0) & is_pole(x)), math.nan, sign)


def _complex_loggamma(z: Array) -> Array:
    """Stirling's series after a shift to the right. The left half-plane is reflected."""
    below, left = z.imag < 0, z.real < 0
    upper = where(below, ops.conj(z), z)
    w = where(left, 1 - upper, upper)
    shift, terms = (8, 9) if is_double(z) else (3, 4)
    far = w + shift
    series = horner([b / ((2 * k + 1) * (2 * k + 2)) for k, b in enumerate(BERNOULLI[:terms])], ops.square(1 / far))
    value = (far - 0.5) * ops.log(far) - far + HALF_LOG_TWO_PI + series / far
    for k in range(shift):
        value = value - ops.log(w + k)
    turn = 2j * math.pi * (upper - ops.round_even(z.real))
    reflected = 2 * HALF_LOG_TWO_PI + 1j * math.pi * (upper - 0.5) - ops.log(-ops.expm1(turn)) - value
    value = where(left, reflected, value)
    return where(is_pole(z.real) & (z.imag == 0), complex(math.nan, math.nan), where(below, ops.conj(value), value))


_loggamma = opaque("loggamma", _complex_loggamma, None, kinds="c")


@formula
def loggamma(x: Array) -> Array:
    """The principal branch of log gamma(x). It is NaN for real x <= 0."""
    return _loggamma(x) if x.aval.kind == "c" else where(x > 0, lgamma(x), math.nan)


@formula
def gamma(x: Array) -> Array:
    """The gamma function."""
    return ops.exp(_loggamma(x)) if x.aval.kind == "c" else gammasgn(x) * ops.exp(lgamma(x))


@fused()
def factorial(n: ArrayLike, exact: bool = False) -> Array:
    """gamma(n + 1), or 0 for negative `n`."""
    if exact:
        raise NotImplementedError("factorial: exact=True needs unbounded integers. Use math.factorial.")
    (x,) = promote_inexact("factorial", n)
    return where(x < 0, 0, ops.exp(lgamma(x + 1)))


def _log_rise_value(z: Array, m: Array) -> Array:
    """lgamma(z + m) - lgamma(z), without the cancellation for large z."""
    end = z + m
    large = (z - 0.5) * ops.log1p(m / z) + m * (ops.log(end) - 1) + (stirling_error(end) - stirling_error(z))
    return where((z >= 8) & (end >= 8) & (end < math.inf), large, lgamma(end) - lgamma(z))


log_rise = opaque("log_rise", _log_rise_value, None, lambda y, z, m: core.digamma(z + m))


@formula
def betaln(a: Array, b: Array) -> Array:
    """log |beta(a, b)|."""
    ordered = a < b
    small, large = where(ordered, a, b), where(ordered, b, a)
    return lgamma(small) - log_rise(large, small)


@real_formula
def beta(a: Array, b: Array) -> Array:
    """gamma(a) gamma(b) / gamma(a + b)."""
    return gammasgn(a) * gammasgn(b) * gammasgn(a + b) * ops.exp(betaln(a, b))


@real_formula
def poch(z: Array, m: Array) -> Array:
    """The rising factorial, gamma(z + m) / gamma(z)."""
    at_pole = (m == 0) & (is_pole(z) | ~ops.is_finite(z))
    z = where(at_pole, 1, z)
    return gammasgn(z + m) * gammasgn(z) * ops.exp(log_rise(z, m))


@fused("N", "k")
def comb(N: ArrayLike, k: ArrayLike, *, repetition: bool = False) -> Array:
    """The number of ways to choose `k` of `N` things, as a float."""
    total, chosen = promote_inexact("comb", N, k)
    none_of_any = (chosen == 0) & (total >= 0)
    if repetition:
        total = where(none_of_any, 0, total + chosen - 1)
    possible = (chosen >= 0) & (chosen <= total)
    total, chosen = where(possible, total, 0), where(possible, chosen, 0)
    chosen = where(2 * chosen > total, total - chosen, chosen)
    return where(possible, ops.exp(log_rise(total - chosen + 1, chosen) - lgamma(chosen + 1)), 0)


@fused("a")
def multigammaln(a: ArrayLike, d: int) -> Array:
    """The logarithm of the multivariate gamma function of dimension `d`."""
    d = operator.index(d)
    (x,) = promote_inexact("multigammaln", a)
    halves = 0.5 * ops.broadcasted_iota(x.dtype, (*x.shape, d), x.ndim)
    return lgamma(x[..., None] - halves).sum(-1) + d * (d - 1) / 4 * math.log(math.pi)


_zeta: Formula = opaque("hurwitz_zeta", core.zeta_value, None, lambda y, s, q: -s * _zeta(s + 1, q))


@fused("x", "q")
def zeta(x: ArrayLike, q: ArrayLike | None = None) -> Array:
    """The Hurwitz zeta function: the sum of (q + k) ** -x over k >= 0."""
    if q is None:
        raise NotImplementedError("zeta needs q. For x > 1, Riemann's function is zeta(x, 1).")
    return _zeta(*promote_inexact("zeta", x, q))


def bernoulli(n: int) -> Array:
    """The Bernoulli numbers B0 to Bn, with B1 = -1/2."""
    n = operator.index(n)
    if n < 0:
        raise ValueError(f"bernoulli: n must not be negative, got {n}.")
    numbers = np.zeros(n + 1)
    exact = {0: Fraction(1), 1: Fraction(-1, 2)}
    # From B260 on they overflow float64.
    for m in range(2, min(n, 258) + 1, 2):
        exact[m] = -sum((math.comb(m + 1, k) * b for k, b in exact.items()), Fraction(0)) / (m + 1)
    for m in [*range(min(n + 1, 2)), *range(2, n + 1, 2)]:
        numbers[m] = float(exact[m]) if m in exact else math.inf * (m % 4 - 1)
    with np.errstate(over="ignore"):
        return ops.as_array(numbers.astype(dtypes.default_float()))
