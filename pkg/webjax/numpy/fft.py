"""Discrete Fourier transforms of any length: `jax.numpy.fft`."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import as_array
from webjax.primitives import fourier
from webjax.primitives.fourier import FftType
from webjax.transforms.fused import fused

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Sizes = Sequence[int] | None

_FORWARD_POWER = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}
"""For each `norm`, the power of the number of points that divides the forward transform."""


def _norm_power(name: str, norm: str | None) -> float:
    if norm not in _FORWARD_POWER:
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', got {norm!r}.")
    return _FORWARD_POWER[norm]


@fused("a")
def _transform(name: str, kind: FftType, a: ArrayLike, s: Sizes, axes: Sizes, power: float) -> Array:
    x = as_array(name, a)
    if axes is None:
        axes = range(0 if s is None else -len(s), x.ndim if s is None else 0)
    axes = canonical_axes(tuple(axes), x.ndim, name)
    if s is not None and (len(s) != len(axes) or min(ops.ints(s), default=1) < 1):
        raise ValueError(f"{name} needs one positive length for each of the axes {axes}, got {tuple(s)}.")
    if not axes:
        return fourier.fft(x, kind, ())
    lengths = [x.shape[axis] for axis in axes] if s is None else list(ops.ints(s))
    needed = list(lengths)
    if kind is FftType.IRFFT and s is None:
        lengths[-1] = max(2 * (lengths[-1] - 1), 0)
    if kind is FftType.IRFFT:
        needed[-1] = lengths[-1] // 2 + 1 if lengths[-1] else 0
    order = [*ops.other_axes(x.ndim, axes), *axes]
    padding = [(0, size - x.shape[axis], 0) for size, axis in zip(needed, axes, strict=True)]
    x = ops.pad(ops.transpose(x, order), ops.scalar_like(x, 0), [(0, 0, 0)] * (x.ndim - len(axes)) + padding)
    result = fourier.fft(x, kind, lengths)
    if power and result.size:
        result = ops.mul(result, math.prod(lengths) ** (power if kind in (FftType.IFFT, FftType.IRFFT) else -power))
    return ops.transpose(result, ops.inverse_permutation(order))


def _along_one(name: str, kind: FftType, a: ArrayLike, n: int | None, axis: int, power: float) -> Array:
    if isinstance(axis, (tuple, list)):
        raise ValueError(f"{name} transforms one axis, got {axis}. Use fftn or its kin for several.")
    return _transform(name, kind, a, None if n is None else [n], None if axis is None else [axis], power)


def _along_two(name: str, kind: FftType, a: ArrayLike, s: Sizes, axes: Sequence[int], norm: str | None) -> Array:
    if len(axes) != 2:
        raise ValueError(f"{name} transforms two axes, got {axes}. Use {name[:-1]}n for another number.")
    return _transform(name, kind, a, s, axes, _norm_power(name, norm))


def fft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The transform along one axis, which is first cut or padded with zeros to `n` points."""
    return _along_one("fft", FftType.FFT, a, n, axis, _norm_power("fft", norm))


def ifft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The inverse of `fft`."""
    return _along_one("ifft", FftType.IFFT, a, n, axis, _norm_power("ifft", norm))


def rfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The `n // 2 + 1` non-negative frequencies of a real signal."""
    return _along_one("rfft", FftType.RFFT, a, n, axis, _norm_power("rfft", norm))


def irfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The inverse of `rfft`. The signal has an even length unless `n` is given."""
    return _along_one("irfft", FftType.IRFFT, a, n, axis, _norm_power("irfft", norm))


@fused("a")
def hfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The real transform of a Hermitian signal, of which `a` is the first half."""
    return _along_one("hfft", FftType.IRFFT, jnp.conj(a), n, axis, 1 - _norm_power("hfft", norm))


@fused("a")
def ihfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The inverse of `hfft`."""
    return ops.conj(_along_one("ihfft", FftType.RFFT, a, n, axis, 1 - _norm_power("ihfft", norm)))


def fft2(a: ArrayLike, s: Sizes = None, axes: Sequence[int] = (-2, -1), norm: str | None = None) -> Array:
    """`fft` along two axes."""
    return _along_two("fft2", FftType.FFT, a, s, axes, norm)


def ifft2(a: ArrayLike, s: Sizes = None, axes: Sequence[int] = (-2, -1), norm: str | None = None) -> Array:
    """The inverse of `fft2`."""
    return _along_two("ifft2", FftType.IFFT, a, s, axes, norm)


def rfft2(a: ArrayLike, s: Sizes = None, axes: Sequence[int] = (-2, -1), norm: str | None = None) -> Array:
    """`fft2` of a real signal, with the second of the axes halved."""
    return _along_two("rfft2", FftType.RFFT, a, s, axes, norm)


def irfft2(a: ArrayLike, s: Sizes = None, axes: Sequence[int] = (-2, -1), norm: str | None = None) -> Array:
    """The inverse of `rfft2`."""
    return _along_two("irfft2", FftType.IRFFT, a, s, axes, norm)


def fftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: str | None = None) -> Array:
    """`fft` along `axes`. By default they are the last `len(s)`, or all."""
    return _transform("fftn", FftType.FFT, a, s, axes, _norm_power("fftn", norm))


def ifftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: str | None = None) -> Array:
    """The inverse of `fftn`."""
    return _transform("ifftn", FftType.IFFT, a, s, axes, _norm_power("ifftn", norm))


def rfftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: str | None = None) -> Array:
    """`fftn` of a real signal, with the last of the axes halved."""
    return _transform("rfftn", FftType.RFFT, a, s, axes, _norm_power("rfftn", norm))


def irfftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: str | None = None) -> Array:
    """The inverse of `rfftn`."""
    return _transform("irfftn", FftType.IRFFT, a, s, axes, _norm_power("irfftn", norm))


@fused("d")
def _cycles(n: int, d: ArrayLike, dtype: DTypeLike, negative: bool) -> Array:
    steps = ops.iota(dtypes.int32, n if negative else n // 2 + 1)
    if negative:
        steps = ops.where(ops.lt(steps, (n + 1) // 2), steps, ops.sub(steps, n))
    wide = dtypes.float32 if dtype.itemsize < 4 else dtypes.to_inexact(dtype)
    return ops.cast(ops.cast(steps, wide) / (ops.cast(d, wide) * n), dtype)


def _frequencies(name: str, n: int, d: ArrayLike, dtype: DTypeLike, device: Any, *, negative: bool) -> Array:
    if isinstance(n, (tuple, list)) or isinstance(d, (tuple, list)):
        raise ValueError(f"{name} takes one length and one spacing, got n={n} and d={d}.")
    dtype = dtypes.default_float() if dtype is None else dtypes.user_dtype(dtype, name)
    result = _cycles(operator.index(n), d, dtype, negative)
    return result if device is None else webjax.device_put(result, device)


def fftfreq(n: int, d: ArrayLike = 1.0, *, dtype: DTypeLike = None, device: Any = None) -> Array:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _frequencies("fftfreq", n, d, dtype, device, negative=True)


def rfftfreq(n: int, d: ArrayLike = 1.0, *, dtype: DTypeLike = None, device: Any = None) -> Array:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies("rfftfreq", n, d, dtype, device, negative=False)


def _shift(name: str, x: ArrayLike, axes: int | Sizes, direction: int) -> Array:
    x = as_array(name, x)
    axes = canonical_axes(axes, x.ndim, name)
    return jnp.roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes) if axes else x


def fftshift(x: ArrayLike, axes: int | Sizes = None) -> Array:
    """Rolls the zero frequency to the middle."""
    return _shift("fftshift", x, axes, 1)


def ifftshift(x: ArrayLike, axes: int | Sizes = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift("ifftshift", x, axes, -1)
