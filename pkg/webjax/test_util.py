"""Checks derivatives against finite differences."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webjax
import webjax.numpy as jnp
from webjax.core.tree import tree_leaves, tree_map

__all__ = ["check_grads", "check_jvp", "check_vjp"]

Function = Callable[..., Any]

_STEP = 1e-4
_TOLERANCES = {"bfloat16": 1e-1, "float16": 1e-2, "float32": 2e-3, "complex64": 1e-3}
_DOUBLE_TOLERANCE = 1e-5


def _direction(tree: Any, seed: int) -> Any:
    generator = np.random.default_rng(seed)

    def like(x: Any) -> Any:
        x = jnp.asarray(x)
        real, imaginary = generator.standard_normal((2, *x.shape))
        return jnp.asarray(real + 1j * imaginary if jnp.iscomplexobj(x) else real, x.dtype)

    return tree_map(like, tree)


def _wide(x: Any) -> np.ndarray:
    return np.asarray(x).astype(np.complex128)


def _compare(what: str, got: Any, expected: Any, like: Any, atol: float | None, rtol: float | None) -> None:
    """The default tolerance is that of the dtypes in `like`, and grows with an array's size."""
    for a, b, model in zip(tree_leaves(got), tree_leaves(expected), tree_leaves(like), strict=True):
        default = _TOLERANCES.get(jnp.result_type(model).name, _DOUBLE_TOLERANCE)
        absolute, relative = ((default if given is None else given) * np.size(a) for given in (atol, rtol))
        np.testing.assert_allclose(
            np.real_if_close(_wide(a)), np.real_if_close(_wide(b)), relative, absolute, err_msg=what
        )


def _central_difference(f: Function, args: Sequence[Any], direction: Any, eps: float) -> Any:
    ahead, behind = (f(*tree_map(lambda x, d, h=h: x + h * d, tuple(args), direction)) for h in (eps, -eps))
    return tree_map(lambda a, b: (_wide(a) - _wide(b)) / (2 * eps), ahead, behind)


def _pairing(left: Any, right: Any) -> float:
    pairs = zip(tree_leaves(left), tree_leaves(right), strict=True)
    return float(sum(np.sum(_wide(a) * _wide(b)).real for a, b in pairs))


def check_jvp(
    f: Function,
    f_jvp: Function,
    args: Sequence[Any],
    atol: float | None = None,
    rtol: float | None = None,
    eps: float = _STEP,
    err_msg: str = "",
) -> None:
    """Raises AssertionError unless `f_jvp(args, tangents)` gives the value of `f` and its slope along a direction."""
    direction = _direction(tuple(args), 0)
    value, slope = f_jvp(tuple(args), direction)
    _compare(f"{err_msg} value", value, f(*args), value, atol, rtol)
    _compare(f"{err_msg} tangent", slope, _central_difference(f, args, direction, eps), value, atol, rtol)


def check_vjp(
    f: Function,
    f_vjp: Function,
    args: Sequence[Any],
    atol: float | None = None,
    rtol: float | None = None,
    eps: float = _STEP,
    err_msg: str = "",
) -> None:
    """Raises AssertionError unless `f_vjp(*args)` gives the value of `f` and the transpose of its derivative."""
    value, pullback = f_vjp(*args)
    _compare(f"{err_msg} value", value, f(*args), value, atol, rtol)
    direction, cotangent = _direction(tuple(args), 0), _direction(value, 1)
    expected = _pairing(_central_difference(f, args, direction, eps), cotangent)
    coarsest = min(tree_leaves(direction), key=lambda x: jnp.finfo(x.dtype).nmant)
    _compare(f"{err_msg} cotangent", _pairing(direction, pullback(cotangent)), expected, coarsest, atol, rtol)


def check_grads(
    f: Function,
    args: Sequence[Any],
    order: int,
    modes: Sequence[str] = ("fwd", "rev"),
    atol: float | None = None,
    rtol: float | None = None,
    eps: float | None = None,
) -> None:
    """Checks the derivatives of `f` up to `order`, in every combination of `modes`."""
    if isinstance(modes, str) or not set(modes) <= {"fwd", "rev"}:
        raise ValueError(f"check_grads: modes is a list of 'fwd' and 'rev', got {modes!r}.")
    args, step = tuple(args), eps or _STEP
    if "fwd" in modes:
        forward = functools.partial(webjax.jvp, f)
        check_jvp(f, forward, args, atol, rtol, step, "JVP")
        if order > 1:
            check_grads(forward, (args, _direction(args, 2)), order - 1, modes, atol, rtol, eps)
    if "rev" in modes:
        check_vjp(f, functools.partial(webjax.vjp, f), args, atol, rtol, step, "VJP")

        def backward(*args: Any) -> Any:
            value, pullback = webjax.vjp(f, *args)
            return pullback(value)

        if order > 1:
            check_grads(backward, args, order - 1, modes, atol, rtol, eps)
