"""The discrete Fourier transform, in O(n log n) for any length. The package does not import it until `lax` asks.

The lowering works on real arrays whose first axis holds the real and imaginary parts, so that each Cooley-Tukey stage
is one real contraction with a small DFT matrix. Lengths with a large prime factor use Bluestein's convolution. Every
root of unity is computed by numpy in float64.
"""

import enum
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray, canonical_shape
from webjax.core.primitive import Primitive

_RADIX = 16
"""Small primes are merged into stages up to this size."""
_LARGEST_PRIME = 61
"""A larger prime costs more as a dense matrix than as two padded transforms."""


class FftType(enum.IntEnum):
    """Which transform `fft` computes."""

    FFT = 0
    IFFT = 1
    RFFT = 2
    IRFFT = 3


def _halved(lengths: Shape) -> Shape:
    return (*lengths[:-1], lengths[-1] // 2 + 1 if lengths[-1] else 0)


def _fft_type(x: ShapedArray, *, fft_type: FftType, fft_lengths: Shape) -> ShapedArray:
    expected = _halved(fft_lengths) if fft_type is FftType.IRFFT else fft_lengths
    if x.shape[-len(expected) :] != expected:
        raise ValueError(f"fft: {fft_type.name} of lengths {fft_lengths} needs last axes of {expected}, got {x}.")
    batch = x.shape[: -len(expected)]
    if fft_type is FftType.IRFFT:
        return ShapedArray(batch + fft_lengths, dtypes.to_real(x.dtype))
    lengths = _halved(fft_lengths) if fft_type is FftType.RFFT else fft_lengths
    return ShapedArray(batch + lengths, dtypes.to_complex(x.dtype))


fft_p = Primitive("fft", _fft_type)
fft_p.def_batching(lambda args, axes, **params: (fft_p.bind(ops.move_axis(args[0], axes[0], 0), **params), 0))


def fft(x: ArrayLike, fft_type: FftType | str, fft_lengths: Sequence[int]) -> Array:
    """Transforms the last `len(fft_lengths)` axes. The inverse transforms divide by the number of points."""
    if isinstance(fft_type, str):
        if fft_type.upper() not in FftType.__members__:
            raise ValueError(f"fft: unknown type {fft_type!r}. Use one of {', '.join(FftType.__members__)}.")
        fft_type = FftType[fft_type.upper()]
    fft_type, aval, lengths = FftType(fft_type), get_aval(x), canonical_shape(fft_lengths, "fft")
    dtype = dtypes.to_inexact(aval.dtype) if fft_type is FftType.RFFT else dtypes.to_complex(aval.dtype)
    if fft_type is FftType.RFFT and dtype not in (dtypes.float32, dtypes.float64):
        raise ValueError(
            f"fft: a real transform takes float32 or float64, got {aval}. Convert it, or use a complex one."
        )
    x = ops.cast(x, dtype)
    return fft_p.bind(x, fft_type=fft_type, fft_lengths=lengths) if lengths else x


def _pad_last(x: Array, size: int) -> Array:
    return ops.pad(x, 0, [(0, 0, 0)] * (x.ndim - 1) + [(0, size - x.shape[-1], 0)])


def _count_mirrored(x: Array, length: int, scale: float = 1.0) -> Array:
    """Doubles the terms of a half spectrum that stand for their mirror images too."""
    weights = np.full(x.shape[-1], 2 * scale)
    weights[:1] = weights[(length + 1) // 2 :] = scale
    return ops.mul(x, weights.astype(x.dtype).reshape((1,) * (x.ndim - 1) + (-1,)))


@fft_p.def_linear
def _fft_transpose(cotangent: Array, x: Any, *, fft_type: FftType, fft_lengths: Shape) -> list[Array]:
    if not x.aval.size:
        return [ops.filled(x.aval, 0)]
    if fft_type is FftType.RFFT:
        return [ops.real(fft(_pad_last(cotangent, fft_lengths[-1]), FftType.FFT, fft_lengths))]
    if fft_type is FftType.IRFFT:
        spectrum = ops.conj(fft(cotangent, FftType.RFFT, fft_lengths))
        return [_count_mirrored(spectrum, fft_lengths[-1], 1 / math.prod(fft_lengths))]
    return [fft(cotangent, fft_type, fft_lengths)]


def _radices(length: int) -> list[int] | None:
    """The sizes of the stages, as few and as even as packing the prime factors gives. None if one is too large."""
    primes = []
    for prime in range(2, _LARGEST_PRIME + 1):
        while length % prime == 0:
            primes.append(prime)
            length //= prime
    if length > 1:
        return None
    for count in itertools.count(1):
        stages = [1] * count
        for prime in reversed(primes):
            stages[stages.index(min(stages))] *= prime
        if all(stage <= _RADIX or stage in primes for stage in stages):
            break
    return stages


def fast_length(least: int) -> int:
    """The first length from `least` on that has no prime factor above 5."""
    odd_parts = (3**threes * 5**fives for threes in range(4) for fives in range(4))
    return min(odd << (max(-(-least // odd), 1) - 1).bit_length() for odd in odd_parts)


def _roots(powers: np.ndarray, order: int, sign: int) -> np.ndarray:
    """exp(sign * 2 pi i * powers / order), exact on the axes."""
    powers = powers % order
    roots = np.exp(sign * 2j * np.pi / order * powers)
    return np.where(4 * powers % order == 0, roots.round(), roots)


def _range(size: int) -> np.ndarray:
    return np.arange(size, dtype=np.int64)


def _times(z: Array, factors: np.ndarray) -> Array:
    """The complex product with constants that have the shape of one part of `z`, or broadcast to it."""
    straight, crossed = factors.real[None].astype(z.dtype), factors.imag[None].astype(z.dtype)
    signs = np.array([-1, 1], z.dtype).reshape((2,) + (1,) * factors.ndim)
    return ops.add(ops.mul(z, straight), ops.mul(ops.mul(ops.rev(z, [0]), signs), crossed))


def _both_parts(z: Array) -> Array:
    return ops.pad(z, 0, [(0, 2 - z.shape[0], 0)] + [(0, 0, 0)] * (z.ndim - 1))


def _transform(z: Array, sign: int) -> Array:
    """From [parts, batch, n] to the transform as [2, n, batch]. A real signal may come as one part."""
    _, batch, length = z.shape
    radices = _radices(length)
    if radices is None:
        return _bluestein(_both_parts(z), sign)
    # Each stage turns the leading digit of the time into a digit of the frequency, and leaves it in front of those
    # before. So the frequencies end up in their natural order, with no pass to reverse their digits.
    rest = length
    for radix in radices:
        rest //= radix
        dft = _roots(np.outer(_range(radix), _range(radix)), radix, sign)
        matrix = np.array([[dft.real, -dft.imag], [dft.imag, dft.real]], z.dtype)[:, : z.shape[0]]
        z = ops.reshape(z, (z.shape[0], batch * length // (radix * rest), radix, rest))
        z = ops.dot_general(matrix, z, (((1, 3), (0, 2)), ((), ())))
        if rest > 1:
            z = _times(z, _roots(np.outer(_range(radix), _range(rest)), radix * rest, sign)[:, None])
    return ops.reshape(z, (2, length, batch))


def _bluestein(z: Array, sign: int) -> Array:
    """Since 2jk = j*j + k*k - (k - j)**2, the transform is a convolution with a chirp, which may be padded."""
    length = z.shape[2]
    padded = fast_length(2 * length - 1)
    chirp = _roots(_range(length) ** 2, 2 * length, sign)
    kernel = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
    spectrum = _transform(_pad_last(_times(z, chirp[None]), padded), -1)
    product = _times(spectrum, np.fft.fft(kernel)[:, None] / padded)
    convolved = _transform(ops.transpose(product, (0, 2, 1)), 1)
    return _times(ops.slice_in_dim(convolved, 0, length, axis=1), chirp[:, None])


def _transform_last(z: Array, sign: int) -> Array:
    """Transforms the last axis, and moves it to just behind the parts."""
    parts, *others, length = z.shape
    return ops.reshape(_transform(ops.reshape(z, (parts, math.prod(others), length)), sign), (2, length, *others))


@fft_p.def_lowering
def _fft_lowering(x: Array, *, fft_type: FftType, fft_lengths: Shape) -> Array:
    aval, rank = _fft_type(x.aval, fft_type=fft_type, fft_lengths=fft_lengths), len(fft_lengths)
    if not aval.size:
        return ops.filled(aval, 0)
    parts = [x] if fft_type is FftType.RFFT else [ops.real(x), ops.imag(x)]
    z = ops.concatenate([ops.expand_dims(part, [0]) for part in parts], 0)
    sign = 1 if fft_type in (FftType.IFFT, FftType.IRFFT) else -1
    if fft_type is FftType.IRFFT:
        # The halved axis goes last, so that the other transforms have half the work.
        z = ops.move_axis(z, z.ndim - 1, z.ndim - rank)
        for _ in range(rank - 1):
            z = _transform_last(z, sign)
        z = _transform_last(_pad_last(_count_mirrored(z, fft_lengths[-1]), fft_lengths[-1]), sign)
        z = ops.move_axis(z, 1, rank)
    else:
        z = ops.slice_in_dim(_transform_last(z, sign), 0, aval.shape[-1], axis=1)
        for _ in range(rank - 1):
            z = _transform_last(z, sign)
    z = ops.transpose(z, (0, *range(rank + 1, z.ndim), *range(1, rank + 1)))
    if sign > 0:
        z = ops.mul(z, 1 / math.prod(fft_lengths))
    re, im = (ops.squeeze(part, [0]) for part in ops.split(z, (1, 1)))
    return re if fft_type is FftType.IRFFT else ops.complex(re, im)
