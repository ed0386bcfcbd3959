"""Short-time Fourier transforms, and the spectral densities that average them."""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_axis
from webjax.core.dtypes import DType
from webjax.numpy._util import promote_dtypes, refuse
from webjax.scipy.signal._windows import named_window
from webjax.transforms.fused import fused

__all__ = ["csd", "detrend", "istft", "stft", "welch"]

Detrend = bool | str | Callable[[Array], Array] | None

_BOUNDARIES: dict[str, dict[str, str]] = {
    "zeros": {"mode": "constant"},
    "constant": {"mode": "edge"},
    "even": {"mode": "reflect"},
    "odd": {"mode": "reflect", "reflect_type": "odd"},
}


def _without_line(x: Array, axis: int) -> Array:
    size = x.shape[axis]
    x = x - x.mean(axis, keepdims=True)
    if size < 2:
        return x
    # A centred ramp is orthogonal to the constant, so the two fits are independent.
    ramp = np.arange(size) - (size - 1) / 2
    ramp = (ramp / np.linalg.norm(ramp)).reshape([-1 if d == axis else 1 for d in range(x.ndim)])
    unit = jnp.asarray(ramp, x.dtype)
    return x - unit * (unit * x).sum(axis, keepdims=True)


@fused("data")
def detrend(data: ArrayLike, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: None = None) -> Array:
    """Subtracts the mean, or the least-squares line between each two of the breakpoints `bp`."""
    refuse("detrend", overwrite_data=overwrite_data)
    if type not in ("constant", "linear"):
        raise ValueError(f"detrend: type must be 'linear' or 'constant', got {type!r}.")
    (x,) = promote_dtypes("detrend", jnp.asarray(data), to=dtypes.to_inexact)
    axis = canonical_axis(axis, x.ndim, "detrend")
    if type == "constant" or not x.size:
        return x - x.mean(axis, keepdims=True)
    edges = sorted({0, *np.ravel(bp).tolist(), x.shape[axis]})
    if edges[0] < 0 or edges[-1] > x.shape[axis]:
        raise ValueError(f"detrend: breakpoints must lie between 0 and the length, {x.shape[axis]}, got {bp}.")
    pieces = ops.split(x, [stop - start for start, stop in itertools.pairwise(edges)], axis)
    return ops.cast(ops.concatenate([_without_line(piece, axis) for piece in pieces], axis), x.dtype, x.weak_type)


class _Framing(NamedTuple):
    """How a signal is cut into segments, and how many points each is padded to."""

    size: int
    hop: int
    points: int


def _count(name: str, argument: str, value: Any, default: int) -> int:
    return default if value is None else concrete_or_error(int, value, f"{name} needs a concrete {argument}.")


def _framing(name: str, size: int, noverlap: int | None, nfft: int | None) -> _Framing:
    overlap, points = _count(name, "noverlap", noverlap, size // 2), _count(name, "nfft", nfft, size)
    if size < 1 or overlap >= size or points < size:
        raise ValueError(f"{name} needs 0 < nperseg, noverlap < nperseg <= nfft, got {size}, {overlap} and {points}.")
    return _Framing(size, size - overlap, points)


def _is_named(window: Any) -> bool:
    return isinstance(window, str) or (isinstance(window, tuple) and isinstance(window[0], str))


def _taper(name: str, window: Any, size: int, dtype: DType) -> Array:
    taper = jnp.asarray(named_window(name, window, size) if _is_named(window) else window, dtype)
    if taper.shape != (size,):
        raise ValueError(f"{name}: the window must be a vector of nperseg={size} values, got {taper.aval}.")
    return taper


def _plan(
    name: str, x: Array, axis: int, window: Any, nperseg: int | None, noverlap: int | None, nfft: int | None
) -> tuple[Array, _Framing]:
    """The window's values and the framing, with a segment no longer than the signal."""
    size, length = _count(name, "nperseg", nperseg, 256 if _is_named(window) else len(window)), x.shape[axis]
    if size > length:
        if not _is_named(window):
            raise ValueError(f"{name}: a window of {size} values is longer than the signal's {length}.")
        warnings.warn(f"{name}: nperseg={size} is cut to the signal's length, {length}.", stacklevel=3)
        size = length
    framing = _framing(name, size, noverlap, nfft)
    return _taper(name, window, size, x.dtype), framing


def _one_sided(name: str, asked: bool, x: Array) -> bool:
    if asked and x.aval.kind == "c":
        warnings.warn(f"{name}: a complex signal has no one-sided spectrum, so both sides are returned.", stacklevel=3)
    return bool(asked) and x.aval.kind != "c"


def _spectra(x: Array, taper: Array, framing: _Framing, trend: Detrend, one_sided: bool) -> Array:
    """From [..., time] to [..., segment, frequency]."""
    ones = (1,) * (x.ndim - 1)
    segments = ops.sliding_windows(x, (*ones, framing.size), (*ones, framing.hop), (*ones, 1))
    segments = ops.reshape(segments, (*segments.shape[: x.ndim], framing.size))
    if trend:
        segments = trend(segments) if callable(trend) else detrend(segments, type=str(trend))
    return (jnp.fft.rfft if one_sided else jnp.fft.fft)(segments * ops.broadcast(taper, (*ones, 1)), framing.points)


def _frequencies(framing: _Framing, fs: ArrayLike, one_sided: bool, x: Array) -> Array:
    return (jnp.fft.rfftfreq if one_sided else jnp.fft.fftfreq)(framing.points, 1 / fs, dtype=dtypes.to_real(x.dtype))


def _pad_end(x: Array, count: int) -> Array:
    return ops.pad(x, 0, [(0, 0, 0)] * (x.ndim - 1) + [(0, count, 0)])


def _nothing(x: Array, dtype: DType) -> tuple[Array, Array]:
    return jnp.zeros(x.shape, dtypes.to_real(x.dtype)), jnp.zeros(x.shape, dtype)


@fused("x", "fs", "taper")
def _stft(
    x: Array,
    fs: ArrayLike,
    taper: Array,
    axis: int,
    framing: _Framing,
    trend: Detrend,
    one_sided: bool,
    boundary: str | None,
    padded: bool,
) -> tuple[Array, Array, Array]:
    x, half = ops.move_axis(x, axis, -1), framing.size // 2
    if boundary is not None:
        x = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(half, half)], **_BOUNDARIES[boundary])
    if padded:
        x = _pad_end(x, (framing.size - x.shape[-1]) % framing.hop % framing.size)
    spectra = _spectra(x, taper, framing, trend, one_sided) / abs(taper.sum())
    starts = ops.iota(dtypes.to_real(x.dtype), spectra.shape[-2]) * framing.hop
    times = (starts if boundary is not None else starts + framing.size / 2) / fs
    return _frequencies(framing, fs, one_sided, x), times, ops.move_axis(spectra, -1, axis)


def stft(
    x: ArrayLike,
    fs: ArrayLike = 1.0,
    window: Any = "hann",
    nperseg: int = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
) -> tuple[Array, Array, Array]:
    """The frequencies, the times, and the transform of each segment. Frequency takes `axis`, and time goes last."""
    (x,) = promote_dtypes("stft", x, to=dtypes.to_inexact)
    axis = canonical_axis(axis, x.ndim, "stft")
    if boundary is not None and boundary not in _BOUNDARIES:
        raise ValueError(f"stft: boundary must be None or one of {', '.join(_BOUNDARIES)}, got {boundary!r}.")
    if not x.size:
        grid, spectra = _nothing(x, dtypes.to_complex(x.dtype))
        return grid, grid, spectra
    taper, framing = _plan("stft", x, axis, window, nperseg, noverlap, nfft)
    return _stft(x, fs, taper, axis, framing, detrend, _one_sided("stft", return_onesided, x), boundary, padded)


def _median(x: Array) -> Array:
    """The median over segments, scaled to estimate the mean of a chi-squared variable with two degrees of freedom."""
    bias = sum((-1) ** (k + 1) / k for k in range(1, x.shape[-2] + x.shape[-2] % 2))
    if x.aval.kind == "c":
        return ops.complex(jnp.median(x.real, -2), jnp.median(x.imag, -2)) / bias
    return jnp.median(x, -2) / bias


@fused("x", "y", "fs", "taper")
def _density(
    x: Array,
    y: Array | None,
    fs: ArrayLike,
    taper: Array,
    axis: int,
    framing: _Framing,
    trend: Detrend,
    one_sided: bool,
    scaling: str,
    average: str,
) -> tuple[Array, Array]:
    signals = [ops.move_axis(z, canonical_axis(axis, z.ndim, "csd"), -1) for z in ([x] if y is None else [x, y])]
    length = max(z.shape[-1] for z in signals)
    spectra = [_spectra(_pad_end(z, length - z.shape[-1]), taper, framing, trend, one_sided) for z in signals]
    products = jnp.conj(spectra[0]) * spectra[-1]
    if y is None:
        products = products.real
    result = products.mean(-2) if average == "mean" else _median(products)
    taper = taper.real
    result = result / (fs * (taper * taper).sum() if scaling == "density" else taper.sum() ** 2)
    if one_sided:
        terms = ops.broadcasted_iota(dtypes.int32, result.shape, result.ndim - 1)
        result = jnp.where((terms > 0) & (2 * terms < framing.points), 2 * result, result)
    return _frequencies(framing, fs, one_sided, x), ops.move_axis(result, -1, axis % x.ndim)


def _check_estimate(name: str, scaling: str, average: str) -> None:
    if scaling not in ("density", "spectrum"):
        raise ValueError(f"{name}: scaling must be 'density' or 'spectrum', got {scaling!r}.")
    if average not in ("mean", "median"):
        raise ValueError(f"{name}: average must be 'mean' or 'median', got {average!r}.")


def csd(
    x: ArrayLike,
    y: ArrayLike | None,
    fs: ArrayLike = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, Array]:
    """The frequencies and the cross spectral density, by Welch's method. The shorter signal is padded with zeros."""
    _check_estimate("csd", scaling, average)
    x, y = promote_dtypes("csd", x, x if y is None else y, to=dtypes.to_inexact)
    if x.ndim != y.ndim:
        raise ValueError(f"csd needs signals of one rank, got {x.aval} and {y.aval}.")
    axis = canonical_axis(axis, x.ndim, "csd")
    if not (x.size and y.size):
        return _nothing(y if x.size else x, dtypes.to_complex(x.dtype))
    taper, framing = _plan("csd", x, axis, window, nperseg, noverlap, nfft)
    return _density(x, y, fs, taper, axis, framing, detrend, _one_sided("csd", return_onesided, x), scaling, average)


def welch(
    x: ArrayLike,
    fs: ArrayLike = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, Array]:
    """The frequencies and the power spectral density: the average of the periodograms of overlapping segments."""
    _check_estimate("welch", scaling, average)
    (x,) = promote_dtypes("welch", x, to=dtypes.to_inexact)
    axis = canonical_axis(axis, x.ndim, "welch")
    if not x.size:
        return _nothing(x, dtypes.to_real(x.dtype))
    taper, framing = _plan("welch", x, axis, window, nperseg, noverlap, nfft)
    one_sided = _one_sided("welch", return_onesided, x)
    return _density(x, None, fs, taper, axis, framing, detrend, one_sided, scaling, average)


def _overlap_add(segments: Array, hop: int) -> Array:
    """From [..., segment, place] to [..., time]. In blocks of one hop, each sample sums only the segments on it."""
    *batch, count, size = segments.shape
    blocks = -(-size // hop)
    segments = ops.reshape(_pad_end(segments, blocks * hop - size), (math.prod(batch), count, hop * blocks))
    windows = ops.reshape(segments, (segments.shape[0], count, 1, 1, blocks, hop))
    shape = (segments.shape[0], count + blocks - 1, hop)
    summed = ops.overlap_add_p.bind(windows, shape=shape, strides=(1, 1, hop), dilations=(1, 1, 1))
    return ops.reshape(summed, (*batch, shape[1] * hop))[..., : size + (count - 1) * hop]


@fused("z", "fs", "taper")
def _istft(
    z: Array, fs: ArrayLike, taper: Array, axes: tuple[int, int], framing: _Framing, one_sided: bool, boundary: bool
) -> tuple[Array, Array]:
    time_axis, freq_axis = axes
    z = ops.transpose(z, [*ops.other_axes(z.ndim, axes), *axes])
    segments = (jnp.fft.irfft if one_sided else jnp.fft.ifft)(z, framing.points)[..., : framing.size]
    x = _overlap_add(segments * ops.expand_to(taper * taper.sum(), segments.shape), framing.hop)
    coverage = _overlap_add(ops.broadcast(taper * taper, [z.shape[-2]]), framing.hop)
    x = x / ops.expand_to(jnp.where(coverage > 1e-10, coverage, 1), x.shape)
    if boundary:
        x = x[..., framing.size // 2 : x.shape[-1] - framing.size // 2]
    x = ops.move_axis(x, -1, time_axis - (freq_axis < time_axis))
    return ops.iota(taper.dtype, x.shape[0]) / fs, x


def istft(
    Zxx: ArrayLike,
    fs: ArrayLike = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
) -> tuple[Array, Array]:
    """The times, and the signal whose `stft` is nearest to `Zxx` in the least-squares sense."""
    (z,) = promote_dtypes("istft", Zxx, to=dtypes.to_complex)
    if z.ndim < 2:
        raise ValueError(f"istft needs an axis of frequency and one of time, got {z.aval}.")
    axes = canonical_axis(time_axis, z.ndim, "istft"), canonical_axis(freq_axis, z.ndim, "istft")
    if axes[0] == axes[1]:
        raise ValueError(f"istft: time_axis and freq_axis must differ, got {time_axis} and {freq_axis}.")
    points = 2 * (z.shape[axes[1]] - 1) if input_onesided else z.shape[axes[1]]
    size = _count("istft", "nperseg", nperseg, points)
    if nfft is None:
        nfft = size if input_onesided and size == points + 1 else points
    framing = _framing("istft", size, noverlap, nfft)
    taper = _taper("istft", window, size, dtypes.to_real(z.dtype))
    return _istft(z, fs, taper, axes, framing, bool(input_onesided), bool(boundary))
