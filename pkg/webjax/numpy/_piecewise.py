"""Functions given in pieces, or applied line by line."""

from collections.abc import Callable, Sequence
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike
from webjax.core.avals import canonical_axis
from webjax.numpy._util import as_array, as_arrays, promote_dtypes
from webjax.transforms.fused import fused

__all__ = ["apply_along_axis", "apply_over_axes", "piecewise", "select"]


@fused("condlist", "choicelist", "default")
def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    """Each element from the first choice whose condition holds there, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            f"select needs at least one condition, and a choice for each; got {len(condlist)} and {len(choicelist)}."
        )
    result, *choices = promote_dtypes("select", default, *choicelist)
    for condition, choice in zip(as_arrays("select", *condlist)[::-1], choices[::-1], strict=True):
        result = jnp.where(condition, choice, result)
    return result


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Applies to each element the function, or constant, of the last condition that holds. One more is the default."""
    x = as_array("piecewise", x)
    conditions = list(jnp.asarray(condlist, dtypes.bool_))
    if len(funclist) - len(conditions) not in (0, 1):
        raise ValueError(
            f"piecewise: {len(conditions)} conditions need as many functions or one more, got {len(funclist)}."
        )
    which = jnp.full(x.shape, len(conditions), dtypes.int32)
    for i, condition in enumerate(conditions):
        which = jnp.where(condition, i, which)
    result = ops.filled(x.aval.strip_weak_type(), 0)
    for i, piece in enumerate(funclist):
        chosen = which == i
        if callable(piece):
            # A piece may have no derivative where it is not chosen, and 0 * NaN would spoil the gradient.
            guarded = ops.where(chosen, x, ops.stop_gradient_p.bind(x))
            piece = jnp.vectorize(lambda value, piece=piece: piece(value, *args, **kw))(guarded)
        result = jnp.where(chosen, ops.cast(piece, x.dtype), result)
    return result


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> Any:
    """Calls `func1d` on each line along `axis`. The axes of its result take that axis's place."""
    arr = as_array("apply_along_axis", arr)
    axis = canonical_axis(axis, arr.ndim, "apply_along_axis")

    def mapped(line: Array) -> Any:
        return func1d(line, *args, **kwargs)

    function: Callable[..., Any] = mapped
    for place in [-1] * (arr.ndim - axis - 1) + [0] * axis:
        function = webjax.vmap(function, in_axes=place, out_axes=place)
    return function(arr)


def apply_over_axes(func: Callable[..., Array], a: ArrayLike, axes: Sequence[int]) -> Array:
    """Calls `func(a, axis=axis)` for each axis in turn, and puts back the axis if the call removes it."""
    result = as_array("apply_over_axes", a)
    for axis in axes:
        value = func(result, axis=axis)
        if result.ndim - value.ndim not in (0, 1):
            raise ValueError(
                f"apply_over_axes: func may remove one axis at most, but made {value.aval} of {result.aval}."
            )
        result = value if value.ndim == result.ndim else ops.expand_dims(value, [axis])
    return result
