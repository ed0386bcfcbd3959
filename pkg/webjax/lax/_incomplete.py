"""The regularised incomplete gamma and beta functions."""

import math
from typing import Any

import webjax
from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.lax import _coefficients as tables
from webjax.lax._approximation import fitted, is_double, opaque, with_loops
from webjax.lax._erf import scaled_erfc
from webjax.lax._gamma import HALF_LOG_TWO_PI, digamma, lgamma, stirling_error
from webjax.primitives import where
from webjax.primitives.elementwise import FLOATING, adopt_scalars, binary, elementwise, uniform_type

__all__ = ["betainc", "igamma", "igamma_grad_a", "igamma_grad_a_p", "igamma_p", "igammac", "igammac_p"]
__all__ += ["random_gamma_grad", "regularized_incomplete_beta_p"]

_BETA_STEPS = 20_000
"""The continued fraction takes about sqrt(max(a, b)) steps. What has not settled after this many is NaN."""


def _deviance(a: Array, x: Array) -> Array:
    """x - a - a log(x / a), without its cancellation near x = a."""
    d = (x - a) / a
    return where(ops.abs(d) < 0.3, 0.5 * a * ops.square(d * fitted(tables.ETA, d)), x - a - a * ops.log(x / a))


def _weight(a: Array, x: Array) -> Array:
    """x**a exp(-x) / gamma(a + 1), which is a factor of both tails."""
    large = -_deviance(a, x) - stirling_error(a) - 0.5 * ops.log(a) - HALF_LOG_TWO_PI
    return where(x == math.inf, 0, ops.exp(where(a < 3, a * ops.log(x) - x - lgamma(a + 1), large)))


def _is_lower(a: Array, x: Array) -> Array:
    return x < ops.max(a, 1)


def _tail_over_weight(a: Array, x: Array) -> Array:
    """P / weight where `_is_lower`, else Q / weight.

    The power series (DLMF 8.7.1) and Legendre's continued fraction (8.9.2) are slow only for large a with x near it,
    where Temme's uniform expansion (8.12) takes over. So a fixed depth is enough, and no step tests for convergence.
    """
    threshold, depth = (2000, 400) if is_double(x) else (50, 56)
    lower = _is_lower(a, x)

    def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        k, rest = state
        ratio = where(lower, x * rest, k * (a - k)) / where(lower, a + k, rest)
        return k - 1, ratio + where(lower, 1, (x - a) + (2 * k - 1))

    start = (ops.filled(x.aval.update(shape=()), depth), where(lower, 1, (x - a) + (2 * depth + 1)))
    rest = lax.fori_loop(0, depth, step, start)[1]

    d = (x - a) / a
    side = where(lower, -ops.filled(x.aval, 1), 1)
    z = side * d * fitted(tables.ETA, d) * ops.sqrt(0.5 * a)
    series = fitted(tables.TEMME_0, d) + (fitted(tables.TEMME_1, d) + fitted(tables.TEMME_2, d) / a) / a
    uniform = (ops.sqrt(a * (math.pi / 2)) * scaled_erfc(z) + side * series) * ops.exp(stirling_error(a))
    return where((a > threshold) & (ops.abs(d) < 0.3), uniform, where(lower, rest, a / rest))


def _out_of_domain(a: Array, x: Array) -> Array:
    return ~((a >= 0) & (x >= 0)) | ((a == x) & ((a == 0) | (a == math.inf)))


def _tail(a: Array, x: Array, *, upper: bool) -> Array:
    tail = where((x == math.inf) | (a == math.inf) | (x == 0), 0, _weight(a, x) * _tail_over_weight(a, x))
    lower = _is_lower(a, x)
    return where(_out_of_domain(a, x), math.nan, where(~lower if upper else lower, tail, 1 - tail))


def _slope_over_weight(a: Array, x: Array) -> Array:
    """dP/da divided by the weight, which may underflow."""
    ratio, slope = webjax.jvp(lambda a: _tail_over_weight(a, x), (a,), (ops.filled(a.aval, 1),))
    # For large a, log(x) and digamma(a + 1) nearly cancel.
    inverse = 1 / a
    log_ratio = where(ops.abs(x - a) < 0.5 * a, ops.log1p((x - a) / a), ops.log(x / a))
    large = log_ratio - inverse * (0.5 - inverse * fitted(tables.DIGAMMA_FAR, inverse * inverse))
    total = where(a < 3, ops.log(x) - digamma(a + 1), large) * ratio + slope
    return where((a > 0) & (x >= 0), where(x == 0, 0, where(_is_lower(a, x), total, -total)), math.nan)


def _density(a: Array, x: Array) -> Array:
    """dP/dx."""
    power = (a - 1) * ops.log(where((a == 1) & (x == 0), 1, x))
    return ops.exp(power - x - lgamma(a))


def _no_derivative(*_: Array) -> Array:
    raise NotImplementedError("The incomplete gamma function has no second derivative that involves its shape a.")


igamma_p, _igamma = binary(
    "igamma", FLOATING, (lambda g, y, a, x: g * igamma_grad_a(a, x), lambda g, y, a, x: g * _density(a, x))
)
igamma_p.def_lowering(with_loops(lambda a, x: _tail(a, x, upper=False)))
igammac_p, _igammac = binary(
    "igammac", FLOATING, (lambda g, y, a, x: g * -igamma_grad_a(a, x), lambda g, y, a, x: g * -_density(a, x))
)
igammac_p.def_lowering(with_loops(lambda a, x: _tail(a, x, upper=True)))
igamma_grad_a_p, _igamma_grad_a = binary("igamma_grad_a", FLOATING, (_no_derivative, _no_derivative))
igamma_grad_a_p.def_lowering(with_loops(lambda a, x: _weight(a, x) * _slope_over_weight(a, x)))
_random_gamma_grad = opaque("random_gamma_grad", lambda a, x: -(x / a) * _slope_over_weight(a, x), None, None)


def igamma(a: ArrayLike, x: ArrayLike) -> Array:
    """The regularised lower incomplete gamma function, P(a, x)."""
    return _igamma(a, x)


def igammac(a: ArrayLike, x: ArrayLike) -> Array:
    """The regularised upper incomplete gamma function, Q(a, x) = 1 - P(a, x)."""
    return _igammac(a, x)


def igamma_grad_a(a: ArrayLike, x: ArrayLike) -> Array:
    """The derivative of `igamma` in `a`."""
    return _igamma_grad_a(a, x)


def random_gamma_grad(*args: ArrayLike) -> Array:
    """Given `a` and a sample of Gamma(a), the derivative in `a` of the sample at a fixed quantile."""
    return _random_gamma_grad(*args)


def _gamma_remainder(x: Array) -> Array:
    """lgamma(x) - x log x + x, which grows only as log x does."""
    return where(x < 3, lgamma(x) - x * ops.log(x) + x, stirling_error(x) + HALF_LOG_TWO_PI - 0.5 * ops.log(x))


def _beta_fraction(a: Array, b: Array, x: Array, y: Array) -> Array:
    """x**a y**b / (B(a, b) I_x(a, b)) for y = 1 - x: the even part of DLMF 8.17.22, by Lentz's method."""
    tolerance = 3e-16 if is_double(x) else 2e-7
    gap = a * y - b * x + 1

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        m, active, value, c, d = state
        span = a + (2 * m - 1)
        shared = m * (b - m) * x / span
        above = shared * ((a + (m - 1)) / span) * ((a + b + (m - 1)) * x)
        below = m + shared + (a + m) / (span + 2) * (gap + m * (1 + y))
        c, d = below + above / c, 1 / (below + above * d)
        return m + 1, active & (ops.abs(c * d - 1) > tolerance), where(active, value * (c * d), value), c, d

    def unsettled(state: tuple[Array, ...]) -> Array:
        return ops.reduce_or(state[1], range(x.ndim)) & (state[0] < _BETA_STEPS)

    first = a * gap / (a + 1)
    start = (ops.filled(x.aval.update(shape=()), 1), (x > 0) & (a > 0) & (b > 0), first, first, ops.filled(x.aval, 0))
    _, active, value, _, _ = lax.while_loop(unsettled, step, start)
    return where(active, math.nan, value)


def _betainc(a: Array, b: Array, x: Array) -> Array:
    total, y = a + b, 1 - x
    exponent = _gamma_remainder(total) - _gamma_remainder(a) - _gamma_remainder(b)
    weight = ops.exp(exponent - _deviance(a, total * x) - _deviance(b, total * y))
    flip = x * (total + 2) > a + 1
    tail = weight / _beta_fraction(where(flip, b, a), where(flip, a, b), where(flip, y, x), where(flip, x, y))
    # A shape of 0 or infinity puts all the mass at one end.
    at_zero, at_one = (a == 0) | (b == math.inf), (b == 0) | (a == math.inf)
    result = where((x == 0) | (at_one & (x < 1)), 0, where((x == 1) | at_zero, 1, where(flip, 1 - tail, tail)))
    return where((a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & ~(at_zero & at_one), result, math.nan)


def _beta_density(g: Array, _: Array, a: Array, b: Array, x: Array) -> Array:
    left = (a - 1) * ops.log(where((a == 1) & (x == 0), 1, x))
    right = (b - 1) * ops.log1p(-where((b == 1) & (x == 1), 0, x))
    return g * ops.exp(left + right + lgamma(a + b) - lgamma(a) - lgamma(b))


def _no_derivative_in_shape(*_: Any) -> Array:
    raise ValueError("betainc has no derivative in a or b. Wrap them in lax.stop_gradient.")


regularized_incomplete_beta_p = elementwise("regularized_incomplete_beta", uniform_type("betainc", FLOATING))
regularized_incomplete_beta_p.def_partials(_no_derivative_in_shape, _no_derivative_in_shape, _beta_density)
regularized_incomplete_beta_p.def_lowering(with_loops(_betainc))


def betainc(a: ArrayLike, b: ArrayLike, x: ArrayLike) -> Array:
    """The regularised incomplete beta function, I_x(a, b)."""
    return regularized_incomplete_beta_p.bind(*adopt_scalars(a, b, x))
