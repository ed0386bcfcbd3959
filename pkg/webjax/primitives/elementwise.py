"""Factories for elementwise primitives. Operands have one rank and broadcast their axes of size 1, or are scalars."""

from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval
from webjax.core.avals import Shape, ShapedArray
from webjax.core.primitive import Primitive, Rule
from webjax.primitives.helpers import BatchAxis, check_kind, check_same_dtype, move_axis, scalar_like, shape_of

FLOATING, INEXACT, INTEGER, BITS, REAL, NUMBER, ANY = "f", "fc", "iu", "biu", "iuf", "iufc", "biufc"

_SCALAR_FITS = {int: "iufc", float: "fc", complex: "c"}


def common_shape(name: str, avals: Sequence[ShapedArray]) -> Shape:
    shapes = [aval.shape for aval in avals if aval.ndim]
    if all(len(shape) == len(shapes[0]) for shape in shapes):
        sizes = [set(column) - {1} for column in zip(*shapes, strict=True)]
        if all(len(choices) <= 1 for choices in sizes):
            return tuple(choices.pop() if choices else 1 for choices in sizes)
    raise TypeError(
        f"{name} got incompatible shapes for broadcasting: {', '.join(map(str, shapes))}. "
        "Each axis needs equal sizes, or a size of 1."
    )


def adopt_scalars(*args: ArrayLike) -> Sequence[ArrayLike]:
    """Gives Python numbers the dtype of the arrays beside them, so that a rule can write `mul(x, 2)`."""
    for model in args:
        if type(model) not in _SCALAR_FITS:
            kind = get_aval(model).kind
            return [scalar_like(model, x) if kind in _SCALAR_FITS.get(type(x), "") else x for x in args]
    return args


def elementwise(name: str, abstract_eval: Rule, *, multiple_results: bool = False) -> Primitive:
    """A primitive with the batching rule that all elementwise ones share."""
    primitive = Primitive(name, abstract_eval, multiple_results=multiple_results)

    @primitive.def_batching
    def batching(args: Sequence[ArrayLike], axes: Sequence[BatchAxis], **params: Any) -> tuple[Any, Any]:
        ranks = [get_aval(x).ndim - (axis is not None) for x, axis in zip(args, axes, strict=True)]
        rank = max(ranks)
        target = next((axis for axis, r in zip(axes, ranks, strict=True) if axis is not None and r == rank), 0)

        def align(x: ArrayLike, axis: BatchAxis, own_rank: int) -> ArrayLike:
            if axis is None:
                return ops.expand_dims(x, [target]) if own_rank else x
            if own_rank == rank:
                return move_axis(x, axis, target)
            return ops.reshape(x, [shape_of(x)[0] if d == target else 1 for d in range(rank + 1)])

        result = primitive.bind(*map(align, args, axes, ranks), **params)
        return result, [target] * len(result) if multiple_results else target

    return primitive


def uniform_type(name: str, kinds: str, result: Callable[[Any], Any] | None = None) -> Rule:
    """The shape rule for operands of one dtype. `result` maps that dtype to the output's."""

    def abstract_eval(*avals: ShapedArray, **params: Any) -> ShapedArray:
        check_kind(name, avals[0], kinds)
        check_same_dtype(name, *avals)
        dtype = result(avals[0].dtype) if result else avals[0].dtype
        return ShapedArray(common_shape(name, avals), dtype, all(aval.weak_type for aval in avals))

    return abstract_eval


def named(function: Any, name: str, doc: str = "") -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc or f"Elementwise {name}. Operands are not promoted."
    return function


def unary(
    name: str,
    kinds: str,
    derivative: Callable[[Array, Array], ArrayLike] | None = None,
    *,
    lowering: Rule | None = None,
    result: Callable[[Any], Any] | None = None,
    approximate: bool = False,
) -> tuple[Primitive, Callable[..., Array]]:
    """A primitive and its function. `derivative(x, y)` is dy/dx; without one, the derivative is zero.

    An `approximate` function takes lax's `accuracy` argument.
    """
    primitive = elementwise(name, uniform_type(name, kinds, result))
    primitive.def_partials(derivative and (lambda g, y, x: ops.mul(g, derivative(x, y))))
    primitive.lowering = lowering

    def exact(x: ArrayLike) -> Array:
        return primitive.bind(x)

    def with_accuracy(x: ArrayLike, *, accuracy: Any = None) -> Array:
        if accuracy is not None:
            raise NotImplementedError(f"{name}: accuracy cannot be chosen. Leave it as None.")
        return primitive.bind(x)

    return primitive, named(with_accuracy if approximate else exact, name)


def binary(
    name: str,
    kinds: str,
    partials: tuple[Rule | None, Rule | None] = (None, None),
    *,
    result: Callable[[Any], Any] | None = None,
) -> tuple[Primitive, Callable[[ArrayLike, ArrayLike], Array]]:
    """A primitive and its function. Each partial is `rule(tangent, output, x, y)`."""
    primitive = elementwise(name, uniform_type(name, kinds, result))
    primitive.def_partials(*partials)

    def function(x: ArrayLike, y: ArrayLike) -> Array:
        if type(x) in _SCALAR_FITS or type(y) in _SCALAR_FITS:
            x, y = adopt_scalars(x, y)
        return primitive.bind(x, y)

    return primitive, named(function, name)


def boolean(_: Any) -> Any:
    return dtypes.bool_
