"""What turns lax's strict primitives into numpy's forgiving functions: argument checks, promotion and broadcasting."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval, is_array_like
from webjax.core.avals import Shape, broadcast_shapes
from webjax.core.config import config
from webjax.core.dtypes import DType


def check_arrays(name: str, *args: Any) -> list[ArrayLike]:
    """Refuses lists and the like, which would be slow under jit. Objects with `__jax_array__` are converted."""
    checked = list(args)
    for position, x in enumerate(args):
        if not is_array_like(x):
            if not hasattr(x, "__jax_array__"):
                raise TypeError(
                    f"{name} requires arrays or scalars, got {type(x).__name__} at position {position}. "
                    "Convert it with jnp.asarray."
                )
            checked[position] = x.__jax_array__()
    return checked


def as_arrays(name: str, *args: Any) -> list[Array]:
    """Each argument as an `Array`, with its own dtype."""
    return [ops.as_array(x) for x in check_arrays(name, *args)]


def as_array(name: str, x: Any) -> Array:
    return x if isinstance(x, Array) else as_arrays(name, x)[0]


def promote_dtypes(name: str, *args: Any, to: Callable[[DType], DType] | None = None) -> list[Array]:
    """The arguments in their common dtype, passed through `to` if given (`dtypes.to_inexact`, say)."""
    checked = check_arrays(name, *args)
    dtype, weak = dtypes.join(*[(aval.dtype, aval.weak_type) for aval in map(get_aval, checked)])
    dtype = dtype if to is None else to(dtype)
    return [ops.cast(_wrapped(x, dtype) if type(x) is int else x, dtype, weak) for x in checked]


def _wrapped(value: int, dtype: DType) -> int:
    """A Python int wraps around in a narrow integer dtype, as it does when it reaches a program as int32 data."""
    if not dtypes.is_integer(dtype) or not -(2**31) <= value < 2**31:
        return value
    span = 1 << 8 * dtype.itemsize
    low = -span // 2 if dtype.kind == "i" else 0
    return int((value - low) % span + low)


def check_rank_promotion(name: str, shapes: Sequence[Shape]) -> None:
    """Warns or raises, if the user asked for that, when arrays of different ranks are about to broadcast."""
    if config.jax_numpy_rank_promotion != "allow" and len({len(shape) for shape in shapes if shape}) > 1:
        message = f"{name} adds axes to broadcast shapes {shapes}, which jax_numpy_rank_promotion objects to."
        if config.jax_numpy_rank_promotion == "raise":
            raise ValueError(message)
        warnings.warn(message, stacklevel=4)


def promote_ranks(name: str, *args: ArrayLike) -> list[ArrayLike]:
    """Gives all but scalars one rank. The elementwise primitives do the rest of broadcasting."""
    shapes = [get_aval(x).shape for x in args]
    if len({len(shape) for shape in shapes if shape}) < 2:
        return list(args)
    rank = len(broadcast_shapes(*shapes))
    check_rank_promotion(name, shapes)
    return [
        ops.reshape(x, (1,) * (rank - len(shape)) + shape) if shape else x
        for x, shape in zip(args, shapes, strict=True)
    ]


def promote(name: str, *args: Any, to: Callable[[DType], DType] | None = None) -> list[Array]:
    """The arguments, ready for an elementwise primitive."""
    return promote_ranks(name, *promote_dtypes(name, *args, to=to))


def promote_inexact(name: str, *args: Any) -> list[Array]:
    return promote(name, *args, to=dtypes.to_inexact)


def refuse(name: str, **arguments: Any) -> None:
    """Raises for each argument that was given, that is, is not None. For `out=` and the like."""
    for argument, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{name}: the argument `{argument}` is not supported. Leave it out.")
