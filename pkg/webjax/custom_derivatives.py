"""`jax.custom_derivatives`: functions that bring their own derivative, and what their rules need."""

from typing import Any

from webjax.core.staging import custom_jvp_call_p, custom_vjp_call_p
from webjax.core.tangents import Zero
from webjax.core.tree import tree_map
from webjax.transforms.autodiff import dense
from webjax.transforms.closures import closure_convert, custom_gradient
from webjax.transforms.custom_derivatives import CustomVJPPrimal, SymbolicZero, custom_jvp, custom_vjp


def custom_vjp_primal_tree_values(tree: Any) -> Any:
    """The plain values of the arguments that a forward rule gets under `symbolic_zeros=True`."""
    return tree_map(lambda leaf: leaf.value, tree)


def zero_from_primal(val: Any, symbolic_zeros: bool = False) -> Any:
    """A zero tangent for each leaf of `val`."""
    zeros = tree_map(Zero.from_primal_value, val)
    return zeros if symbolic_zeros else tree_map(dense, zeros)


__all__ = [
    "CustomVJPPrimal",
    "SymbolicZero",
    "closure_convert",
    "custom_gradient",
    "custom_jvp",
    "custom_jvp_call_p",
    "custom_vjp",
    "custom_vjp_call_p",
    "custom_vjp_primal_tree_values",
    "zero_from_primal",
]
