"""What the lowerings of the special functions share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import webjax
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.core.primitive import Primitive, Rule
from webjax.primitives.elementwise import FLOATING, adopt_scalars, common_shape, elementwise, unary, uniform_type


def is_double(x: Array) -> bool:
    """Whether `x` has float64 precision."""
    return x.aval.dtype.itemsize == (16 if x.aval.kind == "c" else 8)


def horner(coefficients: Sequence[float], x: Array) -> Array:
    """The polynomial with at least two `coefficients`, the constant term first."""
    result = ops.mul(x, float(coefficients[-1]))
    for coefficient in coefficients[-2:0:-1]:
        result = ops.mul(ops.add(result, float(coefficient)), x)
    return ops.add(result, float(coefficients[0]))


def fitted(table: Sequence[Sequence[float]], x: Array) -> Array:
    """A polynomial of `_coefficients`, in the precision of `x`."""
    return horner(table[is_double(x)], x)


def special(
    name: str, lowering: Callable[[Array], Array], derivative: Callable[[Array, Array], Array]
) -> tuple[Primitive, Callable[..., Array]]:
    """A real function of one argument. Transformations see one equation, and never the branches of `lowering`."""
    return unary(name, FLOATING, derivative, lowering=ops.in_float32(lowering))


def with_loops(lowering: Callable[..., Array]) -> Callable[..., Array]:
    """Gives an elementwise lowering operands of one shape and a strong type of 32 bits or more, as a carry needs."""

    def broadcast(*args: Array) -> Array:
        shape = common_shape(lowering.__name__, [x.aval for x in args])
        result = lowering(*[ops.expand_to(ops.cast(x, x.dtype), shape) for x in args])
        return ops.cast(result, result.dtype, all(x.aval.weak_type for x in args))

    return ops.in_float32(broadcast)


def opaque(name: str, lowering: Rule, *derivatives: Rule | None, kinds: str = FLOATING) -> Rule:
    """An elementwise primitive. `derivative(result, *args)` is the partial derivative in one argument.

    In place of None comes a further primitive that differentiates `lowering` in forward mode, so that reverse mode
    meets neither its loops nor the NaNs of its unused branches.
    """
    primitive = elementwise(name, uniform_type(name, kinds))
    primitive.def_lowering(with_loops(lowering))

    @functools.cache
    def forward(position: int) -> Rule:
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
