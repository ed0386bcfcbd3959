"""Kummer's and Gauss's hypergeometric functions, for real arguments."""

import math
from collections.abc import Callable

from webjax import lax
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.lax._approximation import is_double, opaque
from webjax.lax._gamma import is_pole, lgamma
from webjax.primitives import where
from webjax.scipy._formulas import Formula, real_formula
from webjax.scipy.special._gamma import gammasgn

__all__ = ["hyp1f1", "hyp2f1"]

_MAX_TERMS = 10_000
_RESCALE = 2.0**-40
State = tuple[Array, ...]


def _sum_series(ratio: Callable[[Array], Array], active: Array, last: Array) -> tuple[Array, Array]:
    """Sums 1 + ratio(0) + ratio(0) ratio(1) + ..., up to the term `last`, where `active` holds.

    Returns a factor and the logarithm of another, so that the sum may be out of range. It is NaN if it does not settle.
    """
    tolerance = 1e-18 if is_double(last) else 1e-9

    def step(state: State) -> State:
        k, active, term, bound, total, scalings = state
        factor = where(active, ratio(k), 0)
        # The bound passes over the first zero factor, which ends the series but not its derivative in a parameter.
        term, bound = term * factor, bound * where((factor == 0) & (term != 0), 1, ops.abs(factor))
        total = total + term
        huge = ops.max(bound, ops.abs(total)) > 1 / _RESCALE
        huge = huge & (term != 0)
        going = ((bound > tolerance * ops.abs(total)) | (ops.abs(factor) > 1)) & (k + 1 < last) & ops.is_finite(bound)
        scaled = [where(huge, x * _RESCALE, x) for x in (term, bound, total)]
        return k + 1, active & going, *scaled, scalings + huge

    def unsettled(state: State) -> Array:
        return state[1].any() & (state[0] < _MAX_TERMS)

    one = ops.filled(last.aval, 1)
    start = (ops.filled(last.aval.update(shape=()), 0), active & (last > 0), one, one, one, ops.filled(last.aval, 0))
    _, active, _, _, total, scalings = lax.while_loop(unsettled, step, start)
    return where(active, math.nan, total), scalings * -math.log(_RESCALE)


def _hyp1f1_value(a: Array, b: Array, x: Array) -> Array:
    # Kummer's transformation avoids the alternating series. A polynomial is better off without it.
    flip = (x < 0) & ~is_pole(a)
    p, z = where(flip, b - a, a), where(flip, -x, x)
    far = (z > 100) & ((ops.abs(b - p) + 1) * (ops.abs(1 - p) + 1) < 2 * z) & ~is_pole(p)

    def ratio(k: Array) -> Array:
        return where(far, (b - p + k) * (1 - p + k) / z, (p + k) / (b + k) * z) / (k + 1)

    total, exponent = _sum_series(ratio, ops.is_finite(a + b + x), where(is_pole(b) & is_pole(p), -p, math.inf))
    # DLMF 13.7.1.
    asymptotic = where(flip, 0, x) + (p - b) * ops.log(z) + lgamma(b) - lgamma(p)
    exponent = exponent + where(far, asymptotic, where(flip, x, 0))
    half = ops.exp(0.5 * exponent)
    value = where(far, gammasgn(b) * gammasgn(p), 1) * total * half * half
    singular = is_pole(b) & ~(is_pole(a) & (a >= b))
    return where(ops.is_nan(x) | ~ops.is_finite(a + b), math.nan, where(singular, math.inf, value))


_hyp1f1: Formula = opaque("hyp1f1", _hyp1f1_value, None, None, lambda y, a, b, x: a / b * _hyp1f1(a + 1, b + 1, x))


@real_formula
def hyp1f1(a: Array, b: Array, x: Array) -> Array:
    """Kummer's confluent hypergeometric function."""
    return _hyp1f1(a, b, x)


def _gauss_series(a: Array, b: Array, c: Array, z: Array, active: Array, last: Array) -> Array:
    total, exponent = _sum_series(lambda k: (a + k) / (c + k) * (b + k) / (k + 1) * z, active, last)
    return total * ops.exp(exponent)


def _approach_one(a: Array, b: Array, c: Array, gap: Array, target: Array, value: Array, slope: Array) -> Array:
    """Follows the differential equation from 1 - gap to 1 - target in Taylor steps. `slope` is gap times dF/dz.

    Unlike the connection formulas, this has no special case where c - a - b is nearly whole.
    """

    def advance(state: State) -> State:
        gap, value, slope = state
        z, after = 1 - gap, ops.min(ops.max(0.7 * gap, target), gap)
        h = (gap - after) / gap

        def term(i: Array, terms: State) -> State:
            previous, current, value, slope = terms
            n = ops.cast(i, gap.dtype)
            drift = n * (2 * gap - 1) + (c - a - b - 1) + (a + b + 1) * gap
            following = ((n + a) * (n + b) * gap * previous / (n + 1) - drift * current) / (z * (n + 2))
            return current * h, following * h, value + following * h * h, slope + (n + 2) * following * h

        _, _, value, slope = lax.fori_loop(
            0, 64 if is_double(a) else 36, term, (value, slope, value + slope * h, slope)
        )
        return after, value, slope * (1 - h)

    return lax.while_loop(lambda state: (state[0] > target).any(), advance, (gap, value, slope))[1]


def _hyp2f1_value(a: Array, b: Array, c: Array, x: Array) -> Array:
    degree = ops.min(where(is_pole(a), -a, math.inf), where(is_pole(b), -b, math.inf))
    polynomial = degree < math.inf
    # Pfaff's transformation takes x < 0 into (0, 1). Changing the smaller parameter keeps more terms positive.
    flip = (x < 0) & ~polynomial
    p, q = where(a < b, a, b), where(a < b, b, a)
    p, q = where(flip & (c < q), c - p, p), where(flip & (c >= q), c - q, q)
    z, gap = where(flip, x / (x - 1), x), where(flip, 1 / (1 - x), 1 - x)
    excess = c - p - q
    inside = (gap > 1e-36) & ops.is_finite(excess + x)
    slow = inside & (gap < 0.125) & (excess < 8) & ~polynomial & ~is_pole(p) & ~is_pole(q)

    start = where(slow, 0.875, z)
    last = where((ops.abs(x) < 0.9) & ~is_pole(c), math.inf, degree)
    value = _gauss_series(p, q, c, start, inside | polynomial, last)
    slope = 0.125 * p * q / c * _gauss_series(p + 1, q + 1, c + 1, start, slow, last)
    eighth = ops.filled(x.aval, 0.125)
    value = where(slow, _approach_one(p, q, c, eighth, where(slow, gap, eighth), value, slope), value)
    value = where(flip, value * ops.pow(gap, where(c < where(a < b, b, a), q, p)), value)

    sign = gammasgn(c) * gammasgn(c - a) * gammasgn(c - b)
    at_one = sign * ops.exp(lgamma(c) + lgamma(excess) - lgamma(c - a) - lgamma(c - b))
    at_one = where(is_pole(c - a) | is_pole(c - b), 0, at_one)
    beyond = where(x >= 1, where((x == 1) & (excess > 0), at_one, math.inf), math.nan)
    value = where(is_pole(c) & (degree > -c), math.inf, where(inside | polynomial, value, beyond))
    return where(ops.is_nan(excess + x), math.nan, value)


_hyp2f1: Formula = opaque(
    "hyp2f1", _hyp2f1_value, None, None, None, lambda y, a, b, c, x: a * b / c * _hyp2f1(a + 1, b + 1, c + 1, x)
)


@real_formula
def hyp2f1(a: Array, b: Array, c: Array, x: Array) -> Array:
    """Gauss's hypergeometric function, for x <= 1."""
    return _hyp2f1(a, b, c, x)
