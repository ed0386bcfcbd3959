"""A pytree as one vector: `jax.flatten_util`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from webjax import primitives as ops
from webjax.core import dtypes
from webjax.core.array import Array, get_aval
from webjax.core.avals import ShapedArray
from webjax.core.tree import PyTreeDef, tree_flatten
from webjax.numpy._util import as_array, check_arrays
from webjax.transforms.fused import fused

__all__ = ["ravel_pytree"]


@fused("leaves")
def _join(leaves: list[Any], aval: ShapedArray) -> Array:
    pieces = [ops.reshape(ops.cast(x, aval.dtype, aval.weak_type), (get_aval(x).size,)) for x in leaves]
    return ops.concatenate(pieces, 0) if pieces else ops.filled(aval, 0)


@fused("flat")
def _cut(flat: Array, avals: tuple[ShapedArray, ...], convert: bool) -> list[Array]:
    pieces = ops.split(flat, [aval.size for aval in avals]) if avals else []
    return [
        ops.reshape(ops.cast(piece, aval.dtype) if convert else piece, aval.shape)
        for piece, aval in zip(pieces, avals, strict=True)
    ]


@dataclass(frozen=True)
class _Unravel:
    """Compares by value, so that jit does not trace again when it is a static argument."""

    treedef: PyTreeDef
    avals: tuple[ShapedArray, ...]
    flat: ShapedArray

    def __call__(self, flat: Any) -> Any:
        vector = as_array("ravel_pytree", flat)
        mixed = any(aval.dtype is not self.flat.dtype for aval in self.avals)
        if mixed and vector.dtype is not self.flat.dtype:
            raise TypeError(f"ravel_pytree: unravel restores several dtypes from {self.flat}, got {vector.aval}.")
        if vector.shape != self.flat.shape:
            raise ValueError(f"ravel_pytree: unravel takes shape {self.flat.shape}, got {vector.shape}.")
        return self.treedef.unflatten(_cut(vector, self.avals, mixed))


def ravel_pytree(pytree: Any) -> tuple[Array, Callable[[Any], Any]]:
    """The leaves joined into one vector of their common dtype, and the function that undoes this."""
    leaves, treedef = tree_flatten(pytree)
    leaves = check_arrays("ravel_pytree", *leaves)
    avals = tuple(map(get_aval, leaves))
    dtype, _ = dtypes.join(*[(aval.dtype, False) for aval in avals]) if avals else (dtypes.float32, False)
    weak = bool(avals) and all(aval.weak_type and aval.dtype is dtype for aval in avals)
    flat = ShapedArray((sum(aval.size for aval in avals),), dtype, weak)
    return _join(leaves, flat), _Unravel(treedef, avals, flat)
