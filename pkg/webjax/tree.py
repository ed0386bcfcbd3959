"""Short names for the functions of `tree_util`: `jax.tree`."""

from typing import Any

__all__ = [
    *("all", "broadcast", "flatten", "flatten_with_path", "leaves", "leaves_with_path", "map", "map_with_path"),
    *("reduce", "reduce_associative", "static", "structure", "transpose", "unflatten"),
]


def static(**kwargs: Any) -> Any:
    """A `dataclasses.field` that `register_dataclass` treats as static data."""
    import dataclasses  # Slow to import, and most programs never get here.

    return dataclasses.field(**{**kwargs, "metadata": {**(kwargs.get("metadata") or {}), "static": True}})
