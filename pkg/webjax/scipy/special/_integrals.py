"""Exponential, trigonometric and logarithmic integrals."""

import math

import numpy as np

from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.lax._approximation import horner, is_double, opaque
from webjax.lax._gamma import BERNOULLI, digamma, lgamma
from webjax.primitives import where
from webjax.scipy._formulas import Formula, count_down, real_formula
from webjax.scipy.special._normal import wide_float
from webjax.transforms.fused import fused

__all__ = ["exp1", "expi", "expn", "sici", "spence"]


def _fraction(n: Array | int, z: Array) -> Array:
    """exp(z) En(z) for |z| >= 1 in the right half-plane: the even part of DLMF 8.19.17."""
    depth = 120 if is_double(z) else 30
    return 1 / count_down(depth, lambda k, rest: z + n + (2 * k - 2) - k * (n + k - 1) / rest, z + n + 2 * depth, z)


def _expn_value(n: Array, x: Array) -> Array:
    def step(k: Array, rest: Array) -> Array:
        gap = n - k
        return where(gap == 0, 0, 1 / gap) - rest * x / k

    # DLMF 8.19.8. The term that the sum leaves out is the logarithmic one.
    series = count_down(20 if is_double(x) else 12, step, ops.filled(x.aval, 0), x)
    singular = ops.pow(x, n - 1) * ops.exp(-lgamma(n)) * (digamma(n) - ops.log(x))
    value = where(x > 1, ops.exp(-x) * _fraction(n, x), series + where(n % 2 == 1, singular, -singular))
    value = where(n == 0, ops.exp(-x) / x, where(x == 0, where(n > 1, 1 / (n - 1), math.inf), value))
    return where((n < 0) | (x < 0) | (n != ops.floor(n)), math.nan, value)


_expn: Formula = opaque(
    "expn",
    _expn_value,
    lambda y, n, x: ops.filled(y.aval, 0),
    lambda y, n, x: -where(n == 0, y * (1 + 1 / where(n == 0, x, 1)), _expn(ops.max(n - 1, 0), x)),
)


@real_formula
def expn(n: Array, x: Array) -> Array:
    """The integral of exp(-xt) / t ** n over t > 1, for whole n >= 0."""
    return _expn(n, x)


@real_formula
def exp1(x: Array) -> Array:
    """`expn` of order 1."""
    return _expn(1, x)


def _expi_value(x: Array) -> Array:
    end, terms = (40, 115) if is_double(x) else (20, 56)
    zeros = ops.filled(x.aval, 0)
    near = np.euler_gamma + ops.log(x) + count_down(terms, lambda k, rest: (1 / k + rest) * x / k, zeros, x)
    half = ops.exp(0.5 * x)
    far = count_down(end - 2, lambda k, rest: 1 + rest * k / x, zeros, x) * (half / x) * half
    return where(x < 0, -_expn(1, -x), where(x < end, near, where(x == math.inf, x, far)))


_expi = opaque("expi", _expi_value, lambda y, x: ops.exp(x) / x)


@real_formula
def expi(x: Array) -> Array:
    """The principal value of the integral of exp(t) / t up to `x`."""
    return _expi(x)


def _trigonometric(x: Array, *, odd: bool) -> Array:
    """Si(x) if `odd`, else Ci(|x|). Away from 0 they are the parts of E1(ix)."""
    size = ops.abs(x)
    terms = range(16 if is_double(x) else 9)
    series = horner([(-1) ** k / ((2 * k + 2 - odd) * math.factorial(2 * k + 2 - odd)) for k in terms], x * x)
    far = ops.complex(ops.cos(size), -ops.sin(size)) * _fraction(1, 1j * size)
    if odd:
        return where(size < 2.5, x * series, ops.sign(x) * (math.pi / 2 + where(size == math.inf, 0, far.imag)))
    return where(size < 2.5, np.euler_gamma + ops.log(size) - x * x * series, where(x == math.inf, 0, -far.real))


_si = opaque(
    "si", lambda x: _trigonometric(x, odd=True), lambda y, x: where(x == 0, 1, ops.sin(x) / where(x == 0, 1, x))
)
_ci = opaque("ci", lambda x: _trigonometric(x, odd=False), lambda y, x: ops.cos(x) / x)


@real_formula
def sici(x: Array) -> tuple[Array, Array]:
    """The sine integral and the cosine integral."""
    return _si(x), _ci(x)


def _spence_value(x: Array) -> Array:
    # Inversion and reflection bring the argument within a factor of 2 of 1, where the series in its logarithm is fast.
    inverted = x > 2
    y = where(inverted, 1 / x, x)
    reflected, log_y = y < 0.5, ops.log(y)
    u = -where(reflected, ops.log1p(-y), log_y)
    even = [b / math.factorial(2 * k + 3) for k, b in enumerate(BERNOULLI[: 9 if is_double(x) else 4])]
    series = u * (horner([1, *even], u * u) - 0.25 * u)
    value = where(reflected, math.pi**2 / 6 + where(x == 0, 0, log_y * u) - series, series)
    return where(inverted, -0.5 * log_y * log_y - value, value)


def _spence_slope(_: Array, x: Array) -> Array:
    safe = where(x == 1, 2, x)
    return where(x == 1, 0.5 * (x - 3), ops.log(safe) / (1 - safe))


_spence = opaque("spence", _spence_value, _spence_slope)


@fused()
def spence(x: ArrayLike) -> Array:
    """The integral of log(t) / (1 - t) from 1 to `x`: the dilogarithm of 1 - x."""
    return _spence(wide_float("spence", x))
