"""Convolution and correlation of whole arrays."""

from collections.abc import Sequence

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axes
from webjax.numpy._util import promote_dtypes
from webjax.primitives import PrecisionLike
from webjax.primitives.fourier import fast_length
from webjax.transforms.fused import fused

__all__ = ["convolve", "convolve2d", "correlate", "correlate2d", "fftconvolve"]


def _operands(name: str, in1: ArrayLike, in2: ArrayLike, mode: str) -> list[Array]:
    x, y = promote_dtypes(name, in1, in2, to=dtypes.to_inexact)
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"{name}: mode must be 'full', 'same' or 'valid', got {mode!r}.")
    if x.ndim != y.ndim or not (x.size and y.size):
        raise ValueError(f"{name} needs non-empty arrays of one rank, got {x.aval} and {y.aval}.")
    return [x, y]


def _covers(name: str, x: Array, y: Array, axes: Sequence[int]) -> bool:
    """Whether `x` is at least as large as `y` on all `axes`. If it is not, `y` has to cover `x`."""
    excess = [x.shape[axis] - y.shape[axis] for axis in axes]
    if min(excess, default=0) < 0 < max(excess):
        raise ValueError(f"{name}: one input must be at least as large on every axis, got {x.shape} and {y.shape}.")
    return min(excess, default=0) >= 0


def _kept(mode: str, first: int, second: int, *, late: bool = False) -> tuple[int, int]:
    """The start and size of the part of a full convolution that `mode` keeps. `late` rounds its centre up."""
    if mode == "same":
        return (second - 1 + late) // 2, first
    return (0, first + second - 1) if mode == "full" else (min(first, second) - 1, abs(first - second) + 1)


def _direct(name: str, x: Array, y: Array, mode: str, precision: PrecisionLike, *, late: bool = False) -> Array:
    kept = [_kept(mode, *sizes, late=late) for sizes in zip(x.shape, y.shape, strict=True)]
    signal, kernel = (x, y) if _covers(name, x, y, range(x.ndim)) else (y, x)
    padding = [(k - 1 - start, start + size - n) for (start, size), n, k in zip(kept, signal.shape, kernel.shape)]
    lhs, rhs = (ops.expand_dims(z, (0, 1)) for z in (signal, ops.rev(kernel, range(x.ndim))))
    return ops.squeeze(ops.conv_general_dilated(lhs, rhs, (1,) * x.ndim, padding, precision=precision), (0, 1))


def _reflected(y: Array) -> Array:
    return ops.rev(jnp.conj(y), range(y.ndim))


@fused()
def fftconvolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: int | Sequence[int] | None = None) -> Array:
    """`convolve` by way of the Fourier transform. Axes other than `axes` broadcast."""
    x, y = _operands("fftconvolve", in1, in2, mode)
    axes = canonical_axes(axes, x.ndim, "fftconvolve")
    if any(len({x.shape[axis], y.shape[axis]} - {1}) > 1 for axis in ops.other_axes(x.ndim, axes)):
        raise ValueError(f"fftconvolve: shapes {x.shape} and {y.shape} must broadcast outside the axes {axes}.")
    if mode == "valid":
        _covers("fftconvolve", x, y, axes)
    # Convolving with one element is multiplying by it.
    long = [axis for axis in axes if min(x.shape[axis], y.shape[axis]) > 1]
    if long:
        lengths = [fast_length(x.shape[axis] + y.shape[axis] - 1) for axis in long]
        forward, back = (jnp.fft.fftn, jnp.fft.ifftn) if x.aval.kind == "c" else (jnp.fft.rfftn, jnp.fft.irfftn)
        full = back(forward(x, lengths, long) * forward(y, lengths, long), lengths, long)
    else:
        full = x * y
    for axis in axes:
        start, size = _kept(mode, x.shape[axis], y.shape[axis])
        full = ops.slice_in_dim(full, start, start + size, axis=axis)
    return full


@fused()
def convolve(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto", precision: PrecisionLike = None
) -> Array:
    """The convolution of two arrays of one rank. The method 'auto' is 'direct'."""
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"convolve: method must be 'auto', 'direct' or 'fft', got {method!r}.")
    x, y = _operands("convolve", in1, in2, mode)
    return fftconvolve(x, y, mode) if method == "fft" else _direct("convolve", x, y, mode, precision)


@fused()
def correlate(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto", precision: PrecisionLike = None
) -> Array:
    """The convolution of `in1` with the reversed conjugate of `in2`."""
    x, y = _operands("correlate", in1, in2, mode)
    return convolve(x, _reflected(y), mode, method, precision)


def _matrices(name: str, in1: ArrayLike, in2: ArrayLike, mode: str, boundary: str, fillvalue: float) -> list[Array]:
    if boundary != "fill" or fillvalue != 0:
        raise NotImplementedError(f"{name} only fills the boundary with zeros. Pad with jnp.pad, and use 'valid'.")
    x, y = _operands(name, in1, in2, mode)
    if x.ndim != 2:
        raise ValueError(f"{name} takes two matrices, got {x.aval} and {y.aval}. Use {name[:-2]} for other ranks.")
    return [x, y]


@fused()
def convolve2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: float = 0,
    precision: PrecisionLike = None,
) -> Array:
    """`convolve` for matrices."""
    x, y = _matrices("convolve2d", in1, in2, mode, boundary, fillvalue)
    return _direct("convolve2d", x, y, mode, precision)


@fused()
def correlate2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: float = 0,
    precision: PrecisionLike = None,
) -> Array:
    """`correlate` for matrices, except that 'same' rounds the centre of an even size up."""
    x, y = _matrices("correlate2d", in1, in2, mode, boundary, fillvalue)
    result = _direct("correlate2d", x, _reflected(y), mode, precision, late=True)
    # JAX conjugates the first input instead when the second is the larger, for this mode alone.
    return jnp.conj(result) if mode == "valid" and y.size > x.size else result
