"""Turns a formula on arrays of one float type into a public function, or into a primitive."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import webjax
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.lax._approximation import with_loops
from webjax.numpy._util import promote_inexact
from webjax.primitives.elementwise import FLOATING, adopt_scalars, elementwise, uniform_type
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


def opaque(name: str, lowering: Formula, *derivatives: Formula | None, kinds: str = FLOATING) -> Formula:
    """An elementwise primitive. `derivative(result, *args)` is the partial derivative in one argument.

    In place of None comes a further primitive that differentiates `lowering` in forward mode, so that reverse mode
    meets neither its loops nor the NaNs of its unused branches.
    """
    primitive = elementwise(name, uniform_type(name, kinds))
    primitive.def_lowering(with_loops(lowering))

    @functools.cache
    def forward(position: int) -> Formula:
        def slope(*args: Array) -> Array:
            x = args[position]
            along = lambda x: lowering(*args[:position], x, *args[position + 1 :])
            return webjax.jvp(along, (x,), (ops.filled(x.aval, 1),))[1]

        return opaque(f"{name}_grad_{position}", slope, *[None] * len(derivatives), kinds=kinds)

    def partial(position: int, tangent: Array, result: Array, *args: Any) -> Array:
        known, arrays = derivatives[position], [ops.as_array(x) for x in args]
        return ops.mul(tangent, known(result, *arrays) if known else forward(position)(*arrays))

    primitive.def_partials(*[functools.partial(partial, position) for position in range(len(derivatives))])
    return lambda *args: primitive.bind(*adopt_scalars(*args))


def count_down(steps: int, step: Callable[[Array, Any], Any], start: Any, like: Array) -> Any:
    """Folds `step(k, state)` over k = steps, ..., 1 in a device loop. `k` has the dtype of `like`."""
    return webjax.lax.fori_loop(0, steps, lambda i, state: step(ops.cast(steps - i, like.dtype), state), start)
