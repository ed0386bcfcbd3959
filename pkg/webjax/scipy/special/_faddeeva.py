"""The Faddeeva function, and the real integrals that are special cases of it."""

import functools
import math

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array
from webjax.lax._approximation import horner, is_double, opaque
from webjax.primitives import where
from webjax.scipy._formulas import formula

__all__ = ["dawsn", "fresnel", "wofz"]

_ROOT_PI = math.sqrt(math.pi)


@functools.cache
def _weideman(count: int) -> tuple[float, list[float]]:
    """The scale and coefficients of J. A. C. Weideman, "Computation of the complex error function" (1994)."""
    scale = math.sqrt(count / math.sqrt(2))
    angles = np.arange(1 - 2 * count, 2 * count) * (math.pi / (2 * count))
    t = scale * np.tan(angles / 2)
    samples = np.exp(-t * t) * (scale * scale + t * t)
    return scale, (np.cos(np.outer(np.arange(1, count + 1), angles)) @ samples / (4 * count)).tolist()


def _upper_half_plane(z: Array) -> Array:
    scale, coefficients = _weideman(42 if is_double(z) else 20)
    inverse = 1 / (scale - 1j * z)
    return inverse * (2 * inverse * horner(coefficients, (scale + 1j * z) * inverse) + 1 / _ROOT_PI)


def _wofz_value(z: Array) -> Array:
    below = z.imag < 0
    value = where((ops.abs(z.real) == math.inf) | (z.imag == math.inf), 0, _upper_half_plane(where(below, -z, z)))
    return where(below, 2 * ops.exp(-z * z) - value, value)


_wofz = opaque("wofz", _wofz_value, lambda w, z: 2j / _ROOT_PI - 2 * z * w, kinds="c")


@formula
def wofz(z: Array) -> Array:
    """The Faddeeva function, exp(-z * z) erfc(-iz)."""
    return _wofz(ops.cast(z, dtypes.to_complex(z.dtype)))


_dawsn = opaque("dawsn", lambda x: _ROOT_PI / 2 * wofz(x).imag, lambda y, x: 1 - 2 * x * y)


@formula
def dawsn(x: Array) -> Array:
    """Dawson's integral: exp(-x * x) times the integral of exp(t * t) from 0 to `x`."""
    if x.aval.kind == "c":
        raise ValueError(f"dawsn takes real arguments, got {x.dtype}. Use wofz for complex ones.")
    return _dawsn(ops.cast(x, x.dtype))


def _phase(x: Array) -> Array:
    """pi x * x / 2, modulo 2 pi. Splitting off the nearest even number keeps it accurate for large x."""
    even = 2 * ops.round_even(0.5 * x)
    rest = x - even
    half_turns = even * rest
    return math.pi * (half_turns - 2 * ops.round_even(0.5 * half_turns) + 0.5 * rest * rest)


def _fresnel_value(x: Array, *, sine: bool) -> Array:
    size, angle = ops.abs(x), math.pi / 2 * x * x
    powers = range(sine, 24 if is_double(x) else 14, 2)
    series = horner([(-1) ** (k // 2) / (math.factorial(k) * (2 * k + 1)) for k in powers], angle * angle)
    # DLMF 7.5.10 and 7.5.11.
    turn = ops.complex(ops.cos(_phase(size)), ops.sin(_phase(size)))
    tail = (0.5 + 0.5j) * turn * _upper_half_plane((0.5 + 0.5j) * _ROOT_PI * size)
    far = 0.5 - where(size == math.inf, 0, tail.imag if sine else tail.real)
    return where(size < 1, x * (angle * series if sine else series), ops.sign(x) * far)


_fresnel_s = opaque("fresnel_s", lambda x: _fresnel_value(x, sine=True), lambda y, x: ops.sin(_phase(x)))
_fresnel_c = opaque("fresnel_c", lambda x: _fresnel_value(x, sine=False), lambda y, x: ops.cos(_phase(x)))


@formula
def fresnel(x: Array) -> tuple[Array, Array]:
    """The integrals of sin(pi t * t / 2) and of cos(pi t * t / 2) from 0 to `x`."""
    if x.aval.kind == "c":
        raise NotImplementedError(f"fresnel takes real arguments, got {x.dtype}.")
    x = ops.cast(x, x.dtype)
    return _fresnel_s(x), _fresnel_c(x)
