"""Making a class a pytree container."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from webjax.core.tree import NodeKind, kind_of, registry, tree_flatten
from webjax.tree_util._operations import flatten_one_level, is_tree_node
from webjax.tree_util._paths import GetAttrKey, flatten_one_level_with_keys, tree_flatten_with_path

__all__ = [
    "default_registry",
    "register_dataclass",
    "register_pytree_node",
    "register_pytree_node_class",
    "register_pytree_with_keys",
    "register_pytree_with_keys_class",
    "register_static",
]

Class = TypeVar("Class", bound=type)
Flatten = Callable[[Any], tuple[Iterable[Any], Any]]
Unflatten = Callable[[Any, Any], Any]


def _checked(nodetype: type, flatten: Flatten, field: str) -> Flatten:
    """Checks the first result of `flatten`, and then steps aside."""

    def checked(node: Any) -> tuple[Iterable[Any], Any]:
        result = flatten(node)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], Iterable)):
            raise ValueError(
                f"The flatten function of {nodetype.__name__} must return (children, static data), where the children "
                f"are iterable. It returned {result!r}."
            )
        unchecked: dict[str, Any] = {field: flatten}
        registry[nodetype] = registry[nodetype]._replace(**unchecked)
        return result

    return checked


def register_pytree_node(
    nodetype: type, flatten_func: Flatten, unflatten_func: Unflatten, flatten_with_keys_func: Flatten | None = None
) -> None:
    """`flatten_func(node)` gives (children, static data), and `unflatten_func(data, children)` rebuilds the node."""
    if nodetype in registry:
        raise ValueError(f"Duplicate pytree registration: {nodetype} is a container already. Register it only once.")
    with_keys = flatten_with_keys_func and _checked(nodetype, flatten_with_keys_func, "with_keys")
    registry[nodetype] = NodeKind(_checked(nodetype, flatten_func, "flatten"), unflatten_func, with_keys)


def register_pytree_node_class(cls: Class) -> Class:
    """Registers a class that has a method `tree_flatten` and a class method `tree_unflatten`."""
    register_pytree_node(cls, lambda node: node.tree_flatten(), cls.tree_unflatten)  # type: ignore[attr-defined]
    return cls


def register_pytree_with_keys(
    nodetype: type, flatten_with_keys: Flatten, unflatten_func: Unflatten, flatten_func: Flatten | None = None
) -> None:
    """Like `register_pytree_node`, with (key, child) pairs for children."""

    def without_keys(node: Any) -> tuple[list[Any], Any]:
        pairs, data = flatten_with_keys(node)
        return [child for _, child in pairs], data

    register_pytree_node(nodetype, flatten_func or without_keys, unflatten_func, flatten_with_keys)


def register_pytree_with_keys_class(cls: Class) -> Class:
    """Registers a class that has a method `tree_flatten_with_keys` and a class method `tree_unflatten`."""
    methods: Any = cls
    register_pytree_with_keys(
        cls, methods.tree_flatten_with_keys, methods.tree_unflatten, getattr(cls, "tree_flatten", None)
    )
    return cls


def register_static(cls: Class) -> Class:
    """Registers a hashable class as a container without leaves, so its instances are static under jit."""
    register_pytree_node(cls, lambda node: ((), node), lambda node, _: node)
    return cls


def register_dataclass(
    nodetype: Class,
    data_fields: Sequence[str] | None = None,
    meta_fields: Sequence[str] | None = None,
    drop_fields: Sequence[str] = (),
) -> Class:
    """Registers a class whose fields are children (`data_fields`) or static data (`meta_fields`).

    Without the two lists, a dataclass's fields are children unless their metadata has `static=True`.
    """
    is_dataclass = dataclasses.is_dataclass(nodetype)
    declared = dataclasses.fields(nodetype) if is_dataclass else ()
    fields = [field for field in declared if field.init and field.name not in drop_fields]
    if data_fields is None or meta_fields is None:
        if data_fields is not None or meta_fields is not None:
            raise TypeError("register_dataclass: give both data_fields and meta_fields, or neither.")
        if not is_dataclass:
            raise TypeError(f"register_dataclass: {nodetype} is not a dataclass, so give data_fields and meta_fields.")
        meta_fields = [field.name for field in fields if field.metadata.get("static")]
        data_fields = [field.name for field in fields if not field.metadata.get("static")]
    children, static = tuple(data_fields), tuple(meta_fields)
    names, wanted = children + static, {field.name for field in fields}
    if len(set(names)) != len(names):
        raise ValueError(f"register_dataclass: a field is named twice in {children} and {static}.")
    if is_dataclass and set(names) != wanted:
        raise ValueError(
            f"register_dataclass: data_fields and meta_fields must name the init fields of {nodetype.__name__}. "
            f"Missing: {sorted(wanted - set(names))}. Unexpected: {sorted(set(names) - wanted)}."
        )

    def flatten(node: Any) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(node, name) for name in children], tuple([getattr(node, name) for name in static])

    def with_keys(node: Any) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        values, data = flatten(node)
        return list(zip(map(GetAttrKey, children), values, strict=True)), data

    def unflatten(data: tuple[Any, ...], values: Iterable[Any]) -> Any:
        return nodetype(**dict(zip(names, (*values, *data), strict=True)))

    register_pytree_node(nodetype, flatten, unflatten, with_keys)
    return nodetype


class PyTreeRegistry:
    """The registered containers. Unlike the functions of the same names, the one-level methods give None for a leaf."""

    flatten = staticmethod(tree_flatten)
    is_node = staticmethod(is_tree_node)
    register_node = staticmethod(register_pytree_node)

    def flatten_with_path(self, tree: Any, leaf_predicate: Callable[[Any, Any], bool] | None = None) -> Any:
        return tree_flatten_with_path(tree, leaf_predicate, is_leaf_takes_path=True)

    def flatten_one_level(self, tree: Any) -> Any:
        return kind_of(tree) and flatten_one_level(tree)

    def flatten_one_level_with_keys(self, tree: Any) -> Any:
        return kind_of(tree) and flatten_one_level_with_keys(tree)


default_registry = PyTreeRegistry()
