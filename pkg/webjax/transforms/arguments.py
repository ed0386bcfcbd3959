"""What the public transformations share in handling a function and its arguments."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core.array import Array, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.dtypes import canonicalize_dtype


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def check_callable(function: Any, transformation: str) -> None:
    if not callable(function):
        raise TypeError(f"{transformation} takes a function, got {type(function).__name__}. Pass f, not f(x).")


def wraps(function: Any, wrapper: Any) -> Any:
    """Gives `wrapper` the name and doc of `function`, but not its attributes."""
    return functools.update_wrapper(wrapper, function, updated=())


def as_tuple(value: Any) -> tuple[Any, ...]:
    """An argument such as `static_argnums`: None, one item or several."""
    return () if value is None else (value,) if isinstance(value, (int, str)) else tuple(value)


def positions(argnums: Any, count: int, option: str, error: type[Exception] = ValueError) -> tuple[int, ...]:
    numbers = tuple(map(operator.index, as_tuple(argnums)))
    if not all(-count <= number < count for number in numbers):
        raise error(f"{option}={argnums} needs more than the {count} positional arguments that were passed.")
    return tuple(number % count for number in numbers)


def only_of(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], chosen: Sequence[int]
) -> Callable[..., Any]:
    """`function` as a function of the positional arguments `chosen`, with the others fixed."""

    def partial(*values: Any) -> Any:
        merged = list(args)
        for position, value in zip(chosen, values, strict=True):
            merged[position] = value
        return function(*merged, **kwargs)

    return partial


def example_aval(x: Any) -> ShapedArray:
    """Where nothing runs, anything with a shape and a dtype can stand for an array."""
    if hasattr(x, "shape") and hasattr(x, "dtype") and not hasattr(x, "aval"):
        return ShapedArray(x.shape, canonicalize_dtype(x.dtype), getattr(x, "weak_type", False))
    return get_aval(x)


def input_avals(leaves: Sequence[Any], who: str, advice: str = "", aval_of: Any = get_aval) -> list[ShapedArray]:
    try:
        return list(map(aval_of, leaves))
    except TypeError as error:
        raise TypeError(f"An argument of {who} is not an array. {error} {advice}".strip()) from None


def output_arrays(leaves: Sequence[Any], who: str) -> list[Array]:
    try:
        return [ops.as_array(leaf) for leaf in leaves]
    except TypeError as error:
        raise TypeError(f"{who} returned something that is not an array or a pytree of arrays. {error}") from None
