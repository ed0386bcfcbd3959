"""Turns a formula on arrays of one float type into a public function."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import webjax
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.numpy._util import promote_inexact
from webjax.transforms.fused import fused

Formula = Callable[..., Any]


def formula(function: Formula, *, strong: bool = False, real: bool = False) -> Formula:
    """All arguments, defaults too, are promoted to one inexact type and rank. An eager call is one program."""
    signature, name = inspect.signature(function), function.__name__

    def promoted(*args: Any) -> Any:
        arrays = promote_inexact(name, *args)
        if real and arrays[0].aval.kind == "c":
            raise ValueError(f"{name} takes real arguments, got {arrays[0].dtype}.")
        return function(*[ops.cast(x, x.dtype) for x in arrays] if strong else arrays)

    promoted.__name__ = name
    compiled = fused()(promoted)

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != len(signature.parameters):
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{name}(): {error}") from None
            bound.apply_defaults()
            args = bound.args
        return compiled(*args)

    return public


def real_formula(function: Formula) -> Formula:
    """A `formula` that refuses complex numbers, and whose result is never weakly typed."""
    return formula(function, strong=True, real=True)


def count_down(steps: int, step: Callable[[Array, Any], Any], start: Any, like: Array) -> Any:
    """Folds `step(k, state)` over k = steps, ..., 1 in a device loop. `k` has the dtype of `like`."""
    return webjax.lax.fori_loop(0, steps, lambda i, state: step(ops.cast(steps - i, like.dtype), state), start)
