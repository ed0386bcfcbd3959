"""Reductions that leave NaN out."""

import math
from collections.abc import Callable
from typing import Any

import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.core.dtypes import DTypeLike
from webjax.numpy._reductions import as_mask, check_inexact, variance
from webjax.numpy._util import as_array, refuse
from webjax.primitives.elementwise import named
from webjax.transforms.fused import fused

Function = Callable[..., Array]


def _replaced(name: str, a: ArrayLike, value: float) -> Array:
    a = as_array(name, a)
    return ops.where(ops.is_nan(a), value, a) if a.aval.kind in "fc" else a


def _present(name: str, a: Array, where: ArrayLike) -> Array:
    return ops.eq(a, a) if where is None else ops.eq(a, a) & as_mask(name, where)


def _total(name: str, reduce: Function, identity: int) -> Function:
    def function(
        a: ArrayLike,
        axis: Any = None,
        dtype: DTypeLike = None,
        out: None = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = None,
    ) -> Array:
        return reduce(_replaced(name, a, identity), axis, dtype, out, keepdims, initial, where)

    return fused("a", "initial", "where")(named(function, name, f"`{name[3:]}`, with NaN counted as {identity}."))


def _running(name: str, accumulate: Function, identity: int) -> Function:
    def function(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: None = None) -> Array:
        return accumulate(_replaced(name, a, identity), axis, dtype, out)

    return fused()(named(function, name, f"`{name[3:]}`, with NaN counted as {identity}."))


def _extremum(name: str, reduce: Function, identity: float) -> Function:
    def function(
        a: ArrayLike,
        axis: Any = None,
        out: None = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = None,
    ) -> Array:
        a = as_array(name, a)
        result = reduce(_replaced(name, a, identity), axis, out, keepdims, initial, where)
        if initial is not None or a.aval.kind not in "fc":
            return result
        return ops.where(jnp.all(ops.is_nan(a), axis, keepdims=keepdims), math.nan, result)

    return fused("a", "initial", "where")(named(function, name, f"`{name[3:]}` of the numbers, or NaN without any."))


def _position(name: str, locate: Function, identity: float) -> Function:
    def function(a: ArrayLike, axis: int | None = None, out: None = None, keepdims: bool | None = None) -> Array:
        a = as_array(name, a)
        found = locate(_replaced(name, a, identity), axis, out, keepdims)
        return ops.where(jnp.all(ops.is_nan(a), axis, keepdims=bool(keepdims)), -1, found)

    return fused()(named(function, name, f"`{name[3:]}` of the numbers, or -1 without any."))


def _spread(name: str) -> Function:
    def function(
        a: ArrayLike,
        axis: Any = None,
        dtype: DTypeLike = None,
        out: None = None,
        ddof: Any = 0,
        keepdims: bool = False,
        where: ArrayLike = None,
        mean: ArrayLike = None,
    ) -> Array:
        refuse(name, out=out)
        if name == "nanstd":
            check_inexact(name, dtype)
        a = as_array(name, a)
        result = variance(name, a, axis, dtype, ddof, keepdims, _present(name, a, where), mean)
        return ops.sqrt(result) if name == "nanstd" else result

    return fused("a", "where", "mean")(named(function, name, f"`{name[3:]}` of the elements that are not NaN."))


@fused("a", "where")
def nanmean(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: None = None,
    keepdims: bool = False,
    where: ArrayLike = None,
) -> Array:
    """`mean` of the elements that are not NaN."""
    a = as_array("nanmean", a)
    return jnp.mean(a, axis, dtype, out, keepdims, where=_present("nanmean", a, where))


nansum, nanprod = _total("nansum", jnp.sum, 0), _total("nanprod", jnp.prod, 1)
nancumsum, nancumprod = _running("nancumsum", jnp.cumsum, 0), _running("nancumprod", jnp.cumprod, 1)
nanmax, nanmin = _extremum("nanmax", jnp.max, -math.inf), _extremum("nanmin", jnp.min, math.inf)
nanargmax, nanargmin = _position("nanargmax", jnp.argmax, -math.inf), _position("nanargmin", jnp.argmin, math.inf)
nanvar, nanstd = _spread("nanvar"), _spread("nanstd")

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod", "nanstd", "nansum",
    "nanvar",
]  # fmt: skip
