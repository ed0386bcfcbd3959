"""Short names for the functions of `tree_util`: `jax.tree`."""

from typing import Any

from webjax.tree_util._operations import tree_all as all
from webjax.tree_util._operations import tree_broadcast as broadcast
from webjax.tree_util._operations import tree_flatten as flatten
from webjax.tree_util._operations import tree_leaves as leaves
from webjax.tree_util._operations import tree_map as map
from webjax.tree_util._operations import tree_reduce as reduce
from webjax.tree_util._operations import tree_reduce_associative as reduce_associative
from webjax.tree_util._operations import tree_structure as structure
from webjax.tree_util._operations import tree_transpose as transpose
from webjax.tree_util._operations import tree_unflatten as unflatten
from webjax.tree_util._paths import tree_flatten_with_path as flatten_with_path
from webjax.tree_util._paths import tree_leaves_with_path as leaves_with_path
from webjax.tree_util._paths import tree_map_with_path as map_with_path

__all__ = [
    "all",
    "broadcast",
    "flatten",
    "flatten_with_path",
    "leaves",
    "leaves_with_path",
    "map",
    "map_with_path",
    "reduce",
    "reduce_associative",
    "static",
    "structure",
    "transpose",
    "unflatten",
]


def static(**kwargs: Any) -> Any:
    """A `dataclasses.field` that `register_dataclass` treats as static data."""
    import dataclasses  # Slow to import, and most programs never get here.

    return dataclasses.field(**{**kwargs, "metadata": {**(kwargs.get("metadata") or {}), "static": True}})
