"""Functions made of logarithms and exponentials, with the right limits at 0."""

import math
from typing import Any

from webjax import nn
from webjax import primitives as ops
from webjax.core.array import Array, ArrayLike
from webjax.lax._approximation import opaque
from webjax.nn import logsumexp
from webjax.primitives import where
from webjax.primitives.elementwise import INEXACT
from webjax.scipy._formulas import formula

__all__ = ["boxcox", "boxcox1p", "entr", "expit", "kl_div", "log_softmax", "logit", "logsumexp", "rel_entr", "softmax"]
__all__ += ["xlog1py", "xlogy"]


def softmax(x: ArrayLike, /, *, axis: Any = None) -> Array:
    """exp(x), scaled to sum to 1 along `axis`, or over the whole array."""
    return nn.softmax(x, axis)


def log_softmax(x: ArrayLike, /, *, axis: Any = None) -> Array:
    """The logarithm of `softmax`, without its underflow."""
    return nn.log_softmax(x, axis)


@formula
def expit(x: Array) -> Array:
    """The logistic function, 1 / (1 + exp(-x))."""
    return ops.logistic(x)


@formula
def logit(x: Array) -> Array:
    """log(x / (1 - x)), the inverse of `expit`."""
    return ops.log(x / (1 - x))


def _times(x: Array, logarithm: Array, y: Array) -> Array:
    return where((x == 0) & ~ops.is_nan(y), 0, x * logarithm)


_xlogy = opaque(
    "xlogy", lambda x, y: _times(x, ops.log(y), y), lambda z, x, y: ops.log(y), lambda z, x, y: x / y, kinds=INEXACT
)
_xlog1py = opaque(
    "xlog1py",
    lambda x, y: _times(x, ops.log1p(y), y),
    lambda z, x, y: ops.log1p(y),
    lambda z, x, y: x / (1 + y),
    kinds=INEXACT,
)


@formula
def xlogy(x: Array, y: Array) -> Array:
    """x log y, which is 0 where x is 0."""
    return _xlogy(x, y)


@formula
def xlog1py(x: Array, y: Array) -> Array:
    """x log(1 + y), which is 0 where x is 0."""
    return _xlog1py(x, y)


def _check_real(name: str, x: Array) -> None:
    if x.aval.kind == "c":
        raise ValueError(f"{name} takes real arguments, got {x.dtype}.")


@formula
def entr(x: Array) -> Array:
    """-x log x, a term of an entropy. It is -inf for negative `x`."""
    _check_real("entr", x)
    return where(x < 0, -math.inf, -_xlogy(x, x))


@formula
def rel_entr(p: Array, q: Array) -> Array:
    """p log(p / q), a term of a relative entropy. It is inf outside its domain."""
    _check_real("rel_entr", p)
    inside = (p > 0) & (q > 0)
    safe_p, safe_q = where(inside, p, 1), where(inside, q, 1)
    return where(inside | ((p == 0) & (q >= 0)), safe_p * (ops.log(safe_p) - ops.log(safe_q)), math.inf)


@formula
def kl_div(p: Array, q: Array) -> Array:
    """p log(p / q) - p + q."""
    return rel_entr(p, q) - p + q


def _box_cox(logarithm: Array, power: Array) -> Array:
    zero = power == 0
    safe = where(zero, 1, power)
    # The second term is 0. It is there for its derivative in the power.
    limit = logarithm + power * ops.square(where(ops.is_finite(logarithm), logarithm, 0)) / 2
    return where(zero, limit, ops.expm1(safe * logarithm) / safe)


@formula
def boxcox(x: Array, lmbda: Array) -> Array:
    """(x ** lmbda - 1) / lmbda, or log x where `lmbda` is 0."""
    return _box_cox(ops.log(x), lmbda)


@formula
def boxcox1p(x: Array, lmbda: Array) -> Array:
    """`boxcox` of 1 + x."""
    return _box_cox(ops.log1p(x), lmbda)
