"""`vectorize`: numpy's generalised ufuncs, by `vmap`."""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import webjax
import webjax.numpy as jnp
from webjax import primitives as ops
from webjax.core.array import Array
from webjax.core.avals import Shape, broadcast_shapes
from webjax.numpy._util import check_rank_promotion

Core = tuple[str, ...]

_GROUP = r"\((?:\w+(?:,\w+)*)?\)"
_SIDE = rf"{_GROUP}(?:,{_GROUP})*"


def _parse(signature: str) -> list[list[Core]]:
    """The names of the core dimensions of each input, and of each output."""
    text = "".join(signature.split())
    if not re.fullmatch(f"{_SIDE}->{_SIDE}", text):
        raise ValueError(f"vectorize: {signature!r} is not a signature such as '(m,n),(n)->(m)'.")
    return [[tuple(re.findall(r"\w+", group)) for group in re.findall(_GROUP, side)] for side in text.split("->")]


def _bind_sizes(sizes: dict[str, int], names: Core, shape: Shape, role: str) -> None:
    if len(shape) != len(names):
        raise ValueError(f"vectorize: an {role} of shape {shape} does not have the core dimensions {names}.")
    for name, size in zip(names, shape, strict=True):
        if sizes.setdefault(name, size) != size:
            raise ValueError(f"vectorize: core dimension {name!r} has size {sizes[name]}, but {size} in an {role}.")


def _check_outputs(result: Any, cores: Sequence[Core], sizes: dict[str, int]) -> None:
    outputs = result if isinstance(result, tuple) else (result,)
    if len(cores) != len(outputs):
        error = ValueError if isinstance(result, tuple) else TypeError
        raise error(f"vectorize: the signature has {len(cores)} outputs, but the function gave {len(outputs)}.")
    for output, names in zip(outputs, cores, strict=True):
        _bind_sizes(sizes, names, jnp.shape(output), "output")


def _map_over(function: Callable[..., Any], arrays: Sequence[Array], loops: Sequence[Shape]) -> Any:
    """Maps over the leading axes `loops` of each array. An array is not mapped over an axis that it broadcasts."""
    shape = broadcast_shapes(*loops)
    padded = [(1,) * (len(shape) - len(loop)) + loop for loop in loops]
    for axis in reversed(range(len(shape))):
        function = webjax.vmap(function, tuple(0 if loop[axis] == shape[axis] else None for loop in padded))
    return function(
        *[
            ops.reshape(x, [*[m for m, n in zip(full, shape, strict=True) if m == n], *x.shape[len(loop) :]])
            for x, loop, full in zip(arrays, loops, padded, strict=True)
        ]
    )


def vectorize(
    pyfunc: Callable[..., Any], *, excluded: Collection[int | str] = frozenset(), signature: str | None = None
) -> Callable[..., Any]:
    """Makes a function of scalars, or of the core dimensions in `signature`, broadcast over leading axes.

    Keyword arguments, and those whose positions are in `excluded`, are passed on as they are.
    """
    if not all(isinstance(x, (int, str)) for x in excluded):
        raise TypeError(f"vectorize: `excluded` holds positions and names, got {excluded}.")
    if any(isinstance(x, int) and x < 0 for x in excluded):
        raise ValueError(f"vectorize: positions in `excluded` cannot be negative, got {excluded}.")

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        positions = [i for i in range(len(args)) if i not in excluded]
        scalars: list[Core] = [()] * len(positions)
        inputs, outputs = (scalars, []) if signature is None else _parse(signature)
        if len(inputs) != len(positions):
            raise TypeError(f"vectorize: {signature!r} takes {len(inputs)} arguments, got {len(positions)}.")
        if any(args[i] is None and names for i, names in zip(positions, inputs, strict=True)):
            raise ValueError("vectorize: None cannot stand for an argument that has core dimensions.")
        cores = {i: names for i, names in zip(positions, inputs, strict=True) if args[i] is not None}
        arrays, loops = [jnp.asarray(args[i]) for i in cores], []
        sizes: dict[str, int] = {}
        for x, names in zip(arrays, cores.values(), strict=True):
            loops.append(x.shape[: max(x.ndim - len(names), 0)])
            _bind_sizes(sizes, names, x.shape[len(loops[-1]) :], "input")
        check_rank_promotion("vectorize", loops)

        def call(*values: Array) -> Any:
            given = dict(zip(cores, values, strict=True))
            result = pyfunc(*[given.get(i, x) for i, x in enumerate(args)], **kwargs)
            if outputs:
                _check_outputs(result, outputs, sizes)
            return result

        return _map_over(call, arrays, loops)

    return vectorized


__all__ = ["vectorize"]
