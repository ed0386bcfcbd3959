"""Reducing, broadcasting and transposing pytrees, and questions about their structure."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from webjax.core.tree import (
    Partial,
    PyTreeDef,
    kind_of,
    registry,
    tree_flatten,
    tree_leaves,
    tree_map,
    tree_structure,
    tree_unflatten,
)

__all__ = [
    "Partial",
    "PyTreeDef",
    "all_leaves",
    "flatten_one_level",
    "is_tree_node",
    "tree_all",
    "tree_broadcast",
    "tree_flatten",
    "tree_leaves",
    "tree_map",
    "tree_reduce",
    "tree_reduce_associative",
    "tree_structure",
    "tree_transpose",
    "tree_unflatten",
    "treedef_children",
    "treedef_is_leaf",
    "treedef_tuple",
]

IsLeaf = Callable[[Any], bool] | None
_NOT_GIVEN: Any = object()


def is_tree_node(typ: type) -> bool:
    """Whether instances of `typ` are containers rather than leaves."""
    return typ in registry or (issubclass(typ, tuple) and hasattr(typ, "_fields"))


def all_leaves(iterable: Iterable[Any], is_leaf: IsLeaf = None) -> bool:
    """Whether no item is a container."""
    return all((is_leaf is not None and is_leaf(item)) or kind_of(item) is None for item in iterable)


def flatten_one_level(tree: Any) -> tuple[Iterable[Any], Any]:
    """The children of a container, and its static data."""
    kind = kind_of(tree)
    if kind is None:
        raise ValueError(f"flatten_one_level needs a container, but {type(tree).__name__} is a leaf.")
    children, data = kind.flatten(tree)
    if type(tree) is dict:
        return tuple(children), data
    return children if type(tree) in registry else list(children), data


def tree_all(tree: Any, *, is_leaf: IsLeaf = None) -> bool:
    """Whether every leaf is true."""
    return all(tree_leaves(tree, is_leaf))


def tree_reduce(
    function: Callable[[Any, Any], Any], tree: Any, initializer: Any = _NOT_GIVEN, is_leaf: IsLeaf = None
) -> Any:
    """Folds `function` over the leaves, from the left."""
    start = () if initializer is _NOT_GIVEN else (initializer,)
    return functools.reduce(function, tree_leaves(tree, is_leaf), *start)


def tree_reduce_associative(
    operation: Callable[[Any, Any], Any], tree: Any, *, identity: Any = _NOT_GIVEN, is_leaf: IsLeaf = None
) -> Any:
    """Combines the leaves in a balanced tree of calls. `identity` is the result when there are none."""

    def combine(items: list[Any]) -> Any:
        half = len(items) // 2
        return operation(combine(items[:half]), combine(items[half:])) if half else items[0]

    leaves = tree_leaves(tree, is_leaf)
    if not leaves and identity is _NOT_GIVEN:
        raise TypeError("tree_reduce_associative: the tree has no leaves. Pass `identity`.")
    return combine(leaves) if leaves else identity


def tree_broadcast(prefix_tree: Any, full_tree: Any, is_leaf: IsLeaf = None) -> Any:
    """A tree shaped like `full_tree`, in which each leaf is the leaf of `prefix_tree` above it."""
    return tree_map(lambda value, subtree: tree_map(lambda _: value, subtree), prefix_tree, full_tree, is_leaf=is_leaf)


def tree_transpose(outer_treedef: PyTreeDef, inner_treedef: PyTreeDef | None, pytree_to_transpose: Any) -> Any:
    """Turns an outer tree of inner trees inside out. With None, the first inner tree gives the inner structure."""
    leaves, treedef = tree_flatten(pytree_to_transpose)
    if inner_treedef is None:
        inner_treedef = tree_structure(outer_treedef.flatten_up_to(pytree_to_transpose)[0])
    width = inner_treedef.num_leaves
    if len(leaves) != outer_treedef.num_leaves * width:
        raise TypeError(f"tree_transpose: expected {outer_treedef.compose(inner_treedef)}, got {treedef}.")
    return inner_treedef.unflatten(outer_treedef.unflatten(leaves[column::width]) for column in range(width))


def treedef_children(treedef: PyTreeDef) -> list[PyTreeDef]:
    """The structures one level down."""
    return treedef.children()


def treedef_is_leaf(treedef: PyTreeDef) -> bool:
    """Whether the structure is a single node: a leaf or an empty container."""
    return treedef.num_nodes == 1


def treedef_tuple(treedefs: Iterable[PyTreeDef]) -> PyTreeDef:
    """The structure of a tuple of trees with these structures."""
    return PyTreeDef((tuple, None, tuple(treedef.structure for treedef in treedefs)))
