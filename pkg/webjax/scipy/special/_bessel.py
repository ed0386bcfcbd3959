"""Bessel functions and spherical harmonics."""

import functools
import math
import operator
from typing import Any

import webjax
from webjax import lax
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.lax._bessel import bessel_i0e, bessel_i1e
from webjax.numpy._util import as_array, promote_inexact, refuse
from webjax.primitives import where
from webjax.scipy._formulas import formula
from webjax.transforms.fused import fused

__all__ = ["bessel_jn", "i0", "i0e", "i1", "i1e", "sph_harm_y"]


@formula
def i0e(x: Array) -> Array:
    """exp(-|x|) i0(x)."""
    return bessel_i0e(x)


@formula
def i1e(x: Array) -> Array:
    """exp(-|x|) i1(x)."""
    return bessel_i1e(x)


@formula
def i0(x: Array) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    return ops.exp(x * ops.sign(x)) * bessel_i0e(x)


@formula
def i1(x: Array) -> Array:
    """The modified Bessel function of the first kind and order 1."""
    return ops.exp(x * ops.sign(x)) * bessel_i1e(x)


@functools.partial(webjax.custom_jvp, nondiff_argnums=(1, 2))
def _bessel_orders(z: Array, highest: int, start: int) -> Array:
    """Miller's backward recurrence, on the ratios J(k) / J(k - 1) so that nothing overflows."""

    def step(state: tuple[Array, Array], k: Array) -> tuple[tuple[Array, Array], Array]:
        ratio, total = state
        below = 2 * k - z * ratio
        ratio = z / where(below == 0, 1e-15, below)
        return (ratio, ratio * (total + 2 * (1 - k % 2))), ratio

    zeros = ops.filled(z.aval, 0)
    (_, total), ratios = lax.scan(step, (zeros, zeros), ops.iota(z.dtype, max(start, highest) + 1) + 1, reverse=True)
    # J0 + 2 (J2 + J4 + ...) = 1 fixes the scale.
    return lax.cumprod(ops.concatenate([1 / (1 + total[None]), ratios[:highest]], 0), 0)


@_bessel_orders.defjvp
def _bessel_orders_jvp(highest: int, start: int, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    orders = _bessel_orders(primals[0], highest + 1, start)
    previous = ops.concatenate([-orders[1:2], orders[:highest]], 0)
    return orders[:-1], 0.5 * (previous - orders[1:]) * tangents[0][None]


@fused()
def bessel_jn(z: ArrayLike, *, v: int, n_iter: int = 50) -> Array:
    """Bessel functions of the first kind and orders 0 to `v`, stacked. `n_iter` must be well above `v` and |z|."""
    (x,) = promote_inexact("bessel_jn", z)
    if x.aval.kind == "c":
        raise ValueError(f"bessel_jn takes real arguments, got {x.dtype}.")
    if operator.index(v) < 0:
        raise ValueError(f"bessel_jn: the order v must not be negative, got {v}.")
    orders = ops.in_float32(lambda x: _bessel_orders(x, operator.index(v), operator.index(n_iter)))
    return orders(ops.cast(x, x.dtype))


@fused("n", "m", "theta", "phi")
def _harmonic(n: ArrayLike, m: ArrayLike, theta: ArrayLike, phi: ArrayLike, steps: int) -> Array:
    arrays = promote_inexact("sph_harm_y", n, m, theta, phi)
    dtype = dtypes.promote_types(arrays[0].dtype, dtypes.float32)
    degree, signed, polar, azimuth = webjax.numpy.broadcast_arrays(*[ops.cast(x, dtype) for x in arrays])
    degree, signed = lax.stop_gradient((degree, signed))
    order, cosine, sine = ops.abs(signed), ops.cos(polar), ops.abs(ops.sin(polar))

    def step(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        """Raises the normalised Legendre function's degree, and its order too until that is reached."""
        current, previous = state
        k = ops.cast(i + 1, dtype)
        diagonal = k <= order
        held = ops.min(order, k - 1)
        up = ops.sqrt((4 * k * k - 1) / (k * k - held * held))
        back = ops.sqrt(((k - 1) ** 2 - held * held) / (4 * (k - 1) ** 2 - 1))
        raised = where(diagonal, -ops.sqrt(1 + 0.5 / k) * sine * current, up * (cosine * current - back * previous))
        return where(k <= degree, raised, current), current

    start = ops.filled(polar.aval, 0.5 / math.sqrt(math.pi))
    size = lax.fori_loop(0, steps, step, (start, start))[0]
    size = where(
        order > degree, 0, where(degree > steps, math.nan, where((signed < 0) & (order % 2 == 1), -size, size))
    )
    return ops.complex(size * ops.cos(signed * azimuth), size * ops.sin(signed * azimuth))


def sph_harm_y(
    n: ArrayLike, m: ArrayLike, theta: ArrayLike, phi: ArrayLike, diff_n: Any = None, n_max: int | None = None
) -> Array:
    """The spherical harmonic of degree `n` and order `m` at colatitude `theta` and longitude `phi`.

    `n_max` bounds `n`, and is needed when `n` is traced.
    """
    refuse("sph_harm_y", diff_n=diff_n)
    if n_max is None:
        with webjax.ensure_compile_time_eval():
            n_max = int(as_array("sph_harm_y", n).max())
    return _harmonic(n, m, theta, phi, int(n_max))
