"""`pad` and `trim_zeros`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, concrete_or_error
from webjax.core.avals import canonical_axes
from webjax.core.tree import tree_map
from webjax.numpy._util import as_array
from webjax.transforms.fused import fused

__all__ = ["pad", "trim_zeros"]

Pairs = Sequence[Sequence[Any]]

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_OPTION_OF_MODE = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(_STATISTICS, "stat_length"),
    **dict.fromkeys(("edge", "wrap", "empty")),
}


def _pairs(name: str, values: Any, ndim: int) -> Pairs:
    """One (before, after) for each axis, from a scalar, one pair or all of them."""
    if values.shape in ((), (1,), (1, 1)):
        return [(values.reshape(()),) * 2] * ndim
    if values.shape in ((2,), (1, 2)):
        return [tuple(values.reshape(2))] * ndim
    if values.shape in ((ndim, 2), (ndim, 1)):
        return [(row[0], row[-1]) for row in values]
    raise ValueError(f"pad: {name} is a scalar, a pair, or a pair for each of {ndim} axes; got shape {values.shape}.")


def _counts(name: str, counts: Any, ndim: int) -> tuple[tuple[int, int], ...]:
    known = np.asarray(tree_map(lambda x: concrete_or_error(np.asarray, x, f"pad: {name} must be static."), counts))
    if known.size and known.dtype.kind not in "iu":
        raise TypeError(f"pad: {name} must hold integers, got {counts}.")
    if (known < 0).any():
        raise ValueError(f"pad: {name} cannot be negative, got {counts}. lax.pad can remove elements.")
    return tuple((int(before), int(after)) for before, after in _pairs(name, known, ndim))


def _resized(x: Array, axis: int, size: int) -> Array:
    return ops.expand_to(x, (*x.shape[:axis], size, *x.shape[axis + 1 :]))


def _along(vector: Array, x: Array, axis: int) -> Array:
    return ops.expand_dims(vector, ops.other_axes(x.ndim, [axis]))


def _pad_constant(x: Array, widths: Pairs, values: ArrayLike) -> Array:
    values = jnp.asarray(values)
    values = ops.cast(values, x.dtype, x.weak_type)
    if not values.ndim:
        return ops.pad(x, values, [(*pair, 0) for pair in widths])
    for axis, ((before, after), fills) in enumerate(
        zip(widths, _pairs("constant_values", values, x.ndim), strict=True)
    ):
        for fill, amounts in zip(fills, [(before, 0, 0), (0, after, 0)], strict=True):
            x = ops.pad(x, fill, [amounts if d == axis else (0, 0, 0) for d in range(x.ndim)])
    return x


def _repeat_far(x: Array, axis: int, before: int, after: int, mode: str, odd: bool) -> Array:
    """Wraps or mirrors `x` any number of times, by computing where each element comes from."""
    size = x.shape[axis]
    period = {"wrap": size, "reflect": 2 * size - 2, "symmetric": 2 * size}[mode]
    turn, phase = jnp.divmod(ops.sub(ops.iota(dtypes.int32, before + size + after), before), period)
    source = ops.where(phase < size, phase, period - (mode == "symmetric") - phase)
    result = jnp.take(x, source, axis, mode="clip")
    if not odd:
        return result
    first, last = ops.slice_in_dim(x, 0, 1, axis=axis), ops.slice_in_dim(x, -1, None, axis=axis)
    result = ops.where(_along(phase < size, x, axis), result, 2 * last - result)
    return result + _along(ops.cast(turn, x.dtype, True), x, axis) * 2 * (last - first)


def _margin(x: Array, axis: int, width: int, at_end: bool, mode: str, option: Any) -> Array:
    """What goes on one side of `x`."""

    def nearest(skip: int, count: int, end: bool = at_end) -> Array:
        start = x.shape[axis] - skip - count if end else skip
        return ops.slice_in_dim(x, start, start + count, axis=axis)

    if mode == "wrap":
        return nearest(0, width, not at_end)
    if mode in ("reflect", "symmetric"):
        mirrored = ops.rev(nearest(int(mode == "reflect"), width), [axis])
        return 2 * nearest(0, 1) - mirrored if option == "odd" else mirrored
    if mode == "edge":
        return _resized(nearest(0, 1), axis, width)
    if mode == "linear_ramp":
        dtype = dtypes.to_inexact(x.dtype)
        edge, end = ops.cast(nearest(0, 1), dtype), ops.cast(option, dtype)
        ramp = end + (edge - end) * _along(ops.cast(ops.iota(dtypes.int32, width), dtype), x, axis) / width
        if x.aval.kind in "iu":
            # The ramp's values are multiples of 1 / width, so this keeps a whole one from rounding down.
            ramp = ops.floor(ramp + 0.5 / width)
        return ops.rev(ramp, [axis] if at_end else [])
    value = getattr(jnp, _STATISTICS[mode])(nearest(0, min(option, x.shape[axis])), axis, keepdims=True)
    return _resized(jnp.round(value) if x.aval.kind in "iu" else value, axis, width)


@fused("x", "values")
def _pad(x: ArrayLike, values: ArrayLike, widths: Pairs, mode: str, setting: Any) -> Array:
    x = as_array("pad", x)
    if mode in ("constant", "empty"):
        return _pad_constant(x, widths, values)
    if mode == "linear_ramp":
        options = _pairs("end_values", jnp.asarray(values), x.ndim)
    else:
        options = setting if mode in _STATISTICS else [(setting, setting)] * x.ndim
    for axis, (before, after) in enumerate(widths):
        size = x.shape[axis]
        if not before and not after:
            continue
        if not size:
            raise ValueError(f"pad: mode {mode!r} cannot extend the empty axis {axis}. Use 'constant'.")
        way = "edge" if size == 1 and mode in ("wrap", "reflect", "symmetric") else mode
        if way in ("wrap", "reflect", "symmetric") and max(before, after) > size - (way == "reflect"):
            x = _repeat_far(x, axis, before, after, way, setting == "odd")
            continue
        low, high = (
            [ops.cast(_margin(x, axis, width, end, way, option), x.dtype, x.weak_type)] if width else []
            for width, end, option in zip((before, after), (False, True), options[axis], strict=True)
        )
        x = ops.concatenate([*low, x, *high], axis)
    return x


def pad(array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any) -> Array:
    """Extends each axis by `(before, after)` elements, with numpy's modes and their options.

    A function as the mode gets `(padded_line, widths, axis, kwargs)` and returns the new line.
    """
    array = as_array("pad", array)
    widths = _counts("pad_width", pad_width, array.ndim)
    if callable(mode):
        array = _pad(array, 0, widths, "constant", None)
        for axis, pair in enumerate(widths):
            array = jnp.apply_along_axis(mode, axis, array, pair, axis, kwargs)
        return array
    if mode not in _OPTION_OF_MODE:
        raise NotImplementedError(f"pad: there is no mode {mode!r}. Use a function, or {', '.join(_OPTION_OF_MODE)}.")
    if unknown := set(kwargs) - {_OPTION_OF_MODE[mode]}:
        raise ValueError(f"pad: mode {mode!r} does not take {', '.join(sorted(unknown))}.")
    setting = kwargs.get("reflect_type", "even")
    if setting not in ("even", "odd"):
        raise ValueError(f"pad: reflect_type is 'even' or 'odd', got {setting!r}.")
    if mode in _STATISTICS:
        lengths = kwargs.get("stat_length")
        setting = _counts("stat_length", max(array.shape, default=1) if lengths is None else lengths, array.ndim)
        if mode in ("maximum", "minimum") and any(0 in pair for pair in setting):
            raise ValueError(f"pad: there is no {mode} of 0 elements. Make stat_length positive.")
    return _pad(array, kwargs.get("constant_values", kwargs.get("end_values", 0)), widths, mode, setting)


@fused("x")
def _nonzero_bounds(x: Array, axes: Sequence[int]) -> Array:
    """For each of `axes`, the first position that holds something, and the one past the last."""
    bounds = []
    for axis in axes:
        places = ops.broadcasted_iota(dtypes.int32, x.shape, axis)
        bounds += [jnp.min(places, where=x != 0, initial=x.shape[axis]), jnp.max(places + 1, where=x != 0, initial=0)]
    return jnp.stack(bounds).reshape(-1, 2)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: int | Sequence[int] | None = None) -> Array:
    """`filt` without the zeros at the front ("f") and back ("b") of each axis."""
    filt = as_array("trim_zeros", filt)
    known = concrete_or_error(None, filt, "trim_zeros: the values decide the result's shape.")
    axes, trim = canonical_axes(axis, filt.ndim, "trim_zeros"), trim.lower()
    index = [slice(None)] * filt.ndim
    for d, (start, stop) in zip(axes, _nonzero_bounds(known, axes).tolist() if axes else [], strict=True):
        index[d] = slice(start if "f" in trim else None, stop if "b" in trim else None)
    return filt[tuple(index)]
