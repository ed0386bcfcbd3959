"""Operations on sampled functions of one variable: interpolation, convolution and correlation."""

from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import as_array, promote_dtypes
from webjax.transforms.fused import fused

__all__ = ["convolve", "correlate", "interp"]


@fused("x", "xp", "fp", "outside", "period")
def _interp(x: Any, xp: Any, fp: Any, outside: list[Any], extrapolate: list[bool], period: Any) -> Array:
    x, xp = promote_dtypes("interp", x, xp, to=dtypes.to_inexact)
    (fp,) = promote_dtypes("interp", fp, to=dtypes.to_inexact)
    if xp.ndim != 1 or xp.shape != fp.shape or x.aval.kind == "c":
        raise ValueError(f"interp needs real points, and xp and fp as vectors of one length; got {xp.aval}, {fp.aval}.")
    if period is not None:
        period = jnp.abs(as_array("interp", period))
        if period.ndim:
            raise ValueError(f"interp: period must be a scalar, got {period.aval}.")
        x, (xp, fp) = x % period, ops.sort([xp % period, fp])
        xp, fp = jnp.concatenate([xp[-1:] - period, xp, xp[:1] + period]), jnp.concatenate([fp[-1:], fp, fp[:1]])
    ends = fp[0], fp[-1]
    upper = jnp.clip(jnp.searchsorted(xp, x, "right"), 1, max(xp.size - 1, 1))
    x0, x1, f0, f1 = (
        v.at[i].get(mode="clip", wrap_negative_indices=False) for v in (xp, fp) for i in (upper - 1, upper)
    )
    result = jnp.where(x1 == x0, f0, f0 + (x - x0) / jnp.where(x1 == x0, 1, x1 - x0) * (f1 - f0))
    for beyond, end, value, extends in zip((x < xp[0], x > xp[-1]), ends, outside, extrapolate, strict=True):
        if period is None and not extends:
            result = jnp.where(beyond, end if value is None else value, result)
    return result


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | str | None = None,
    right: ArrayLike | str | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """The piecewise linear function through `(xp, fp)`, at `x`. `left` and `right` are values or "extrapolate"."""
    sides = (left, right)
    if any(isinstance(side, str) and side != "extrapolate" for side in sides):
        raise ValueError(f"interp: left and right are values or 'extrapolate', got {left!r} and {right!r}.")
    values = [None if isinstance(side, str) else side for side in sides]
    return _interp(x, xp, fp, values, [isinstance(side, str) for side in sides], period)


@fused("a", "v")
def _slide(name: str, a: Any, v: Any, mode: str, precision: Any, dtype: DTypeLike | None) -> Array:
    """Slides the shorter vector along the longer."""
    a, v = promote_dtypes(name, a, v, to=dtypes.to_inexact if dtype is None else None)
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size:
        raise ValueError(f"{name} needs two vectors that are not empty, got {a.aval} and {v.aval}.")
    v = jnp.conj(v) if name == "correlate" else v
    long, short = (v, a) if a.size < v.size else (a, v)
    reach = short.size - 1
    paddings = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    if mode not in paddings:
        raise ValueError(f"{name}: mode is 'full', 'same' or 'valid', got {mode!r}.")
    kernel = short[::-1] if name == "convolve" else short
    result = ops.conv_general_dilated(
        long[None, None], kernel[None, None], (1,), [paddings[mode]], precision=precision, preferred_element_type=dtype
    )[0, 0]
    return result[::-1] if name == "correlate" and a.size < v.size else result


def convolve(
    a: ArrayLike,
    v: ArrayLike,
    mode: str = "full",
    *,
    precision: Any = None,
    preferred_element_type: DTypeLike | None = None,
) -> Array:
    """The convolution of two vectors."""
    return _slide("convolve", a, v, mode, precision, preferred_element_type)


def correlate(
    a: ArrayLike,
    v: ArrayLike,
    mode: str = "valid",
    *,
    precision: Any = None,
    preferred_element_type: DTypeLike | None = None,
) -> Array:
    """The cross-correlation of two vectors: the sums of `a[n + k] * conj(v[n])`."""
    return _slide("correlate", a, v, mode, precision, preferred_element_type)
