"""Pytrees: nested containers, seen as a flat list of leaves and a structure."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

Structure = tuple[type, Any, tuple[Any, ...]] | None
"""None for a leaf, else a container's type, its static data and its children's structures."""


class NodeKind(NamedTuple):
    """How to take a container apart and rebuild it. `with_keys` is like `flatten`, with (key, child) pairs."""

    flatten: Callable[[Any], tuple[Iterable[Any], Any]]
    unflatten: Callable[[Any, Any], Any]
    with_keys: Callable[[Any], tuple[Iterable[tuple[Any, Any]], Any]] | None = None


def _flatten_dict(node: dict[Any, Any]) -> tuple[Iterable[Any], tuple[Any, ...]]:
    try:
        keys = tuple(node) if len(node) < 2 else tuple(sorted(node))
    except TypeError as error:
        raise ValueError(f"A dict in a pytree needs keys that can be sorted, got {list(node)}.") from error
    return [node[key] for key in keys], keys


def _flatten_defaultdict(node: Any) -> tuple[Iterable[Any], Any]:
    children, keys = _flatten_dict(node)
    return children, (node.default_factory, keys)


registry: dict[type, NodeKind] = {
    tuple: NodeKind(lambda node: (node, None), lambda _, children: tuple(children)),
    list: NodeKind(lambda node: (node, None), lambda _, children: list(children)),
    dict: NodeKind(_flatten_dict, lambda keys, children: dict(zip(keys, children))),
    type(None): NodeKind(lambda _: ((), None), lambda *_: None),
    collections.OrderedDict: NodeKind(
        lambda node: (list(node.values()), tuple(node)),
        lambda keys, children: collections.OrderedDict(zip(keys, children, strict=True)),
    ),
    collections.defaultdict: NodeKind(
        _flatten_defaultdict,
        lambda data, children: collections.defaultdict(data[0], zip(data[1], children, strict=True)),
    ),
}
NAMEDTUPLE = NodeKind(lambda node: (node, type(node)), lambda cls, children: cls(*children))


def kind_of(node: Any) -> NodeKind | None:
    """None if `node` is a leaf."""
    kind = registry.get(type(node))
    if kind is None and isinstance(node, tuple) and hasattr(node, "_fields"):
        return NAMEDTUPLE
    return kind


# The next functions run on every call of a jitted function, and libraries call them several times more. So they take
# tuples, lists, dicts, None and leaves without a further call.
_NONE: Structure = (type(None), None, ())


def flatten_into(leaves: list[Any], node: Any) -> Structure:
    """Appends the leaves of `node`."""
    cls = type(node)
    if cls is tuple or cls is list:
        children, data = node, None
    elif cls is dict:
        children, data = _flatten_dict(node)
    else:
        kind = registry.get(cls) or kind_of(node)
        if kind is None:
            leaves.append(node)
            return None
        children, data = kind[0](node)
    structures: list[Structure] = []
    for child in children:
        if type(child) in registry or isinstance(child, tuple):
            structures.append(_NONE if child is None else flatten_into(leaves, child))
        else:
            leaves.append(child)
            structures.append(None)
    return cls, data, tuple(structures)


def _flatten_until(leaves: list[Any], node: Any, is_leaf: Callable[[Any], bool]) -> Structure:
    kind = None if is_leaf(node) else kind_of(node)
    if kind is None:
        leaves.append(node)
        return None
    children, data = kind[0](node)
    return type(node), data, tuple([_flatten_until(leaves, child, is_leaf) for child in children])


def build(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    cls, data, structures = structure
    children = []
    for child in structures:
        children.append(next(leaves) if child is None else None if child is _NONE else build(child, leaves))
    if cls is tuple:
        return tuple(children)
    if cls is list:
        return children
    return dict(zip(data, children)) if cls is dict else registry.get(cls, NAMEDTUPLE)[1](data, tuple(children))


def _map_one(f: Callable[[Any], Any], node: Any, kind: NodeKind, is_leaf: Any) -> Any:
    children, data = kind[0](node)
    results = []
    for child in children:
        if is_leaf is not None and is_leaf(child):
            results.append(f(child))
        elif type(child) in registry:
            results.append(None if child is None else _map_one(f, child, registry[type(child)], is_leaf))
        else:
            is_named = isinstance(child, tuple) and kind_of(child)
            results.append(_map_one(f, child, NAMEDTUPLE, is_leaf) if is_named else f(child))
    return kind[1](data, tuple(results))


def _map_many(f: Callable[..., Any], nodes: Sequence[Any], kind: NodeKind, is_leaf: Any) -> Any:
    first, flatten = nodes[0], kind[0]
    children, data = flatten(first)
    columns = [tuple(children)]
    for other in nodes[1:]:
        children, other_data = flatten(other) if type(other) is type(first) else ((), _map_many)
        columns.append(tuple(children))
        if len(columns[-1]) != len(columns[0]) or not (other_data is data or other_data == data):
            _refuse_difference(tree_structure(first, is_leaf).structure, other)
    results = []
    for row in zip(*columns):
        child = row[0]
        if is_leaf is not None and is_leaf(child):
            results.append(f(*row))
        else:
            inner = registry.get(type(child)) or (isinstance(child, tuple) and kind_of(child))
            results.append(_map_many(f, row, inner, is_leaf) if inner else f(*row))
    return kind[1](data, tuple(results))


def _count(structure: Structure, per_container: int) -> int:
    return 1 if structure is None else per_container + sum(_count(child, per_container) for child in structure[2])


def _describe(structure: Structure) -> str:
    if structure is None:
        return "*"
    cls, data, structures = structure
    parts = [_describe(child) for child in structures]
    listed = ", ".join(parts)
    if cls is tuple:
        return f"({listed}{',' if len(parts) == 1 else ''})"
    if cls is list:
        return f"[{listed}]"
    if cls is dict:
        return "{" + ", ".join(f"{key!r}: {part}" for key, part in zip(data, parts, strict=True)) + "}"
    if cls is type(None):
        return "None"
    label = f"{cls.__name__}[{data}]" if cls in registry else f"namedtuple[{cls.__name__}]"
    return f"CustomNode({label}, [{listed}])"


def _collect_subtrees(structure: Structure, node: Any, subtrees: list[Any]) -> None:
    if structure is None:
        subtrees.append(node)
        return
    cls, data, structures = structure
    kind = kind_of(node)
    if kind is not None and type(node) is cls:
        children, node_data = kind.flatten(node)
        children = list(children)
        if len(children) == len(structures) and (node_data is data or node_data == data):
            for child_structure, child in zip(structures, children, strict=True):
                _collect_subtrees(child_structure, child, subtrees)
            return
    _refuse_difference(structure, node)


def _refuse_difference(structure: Structure, node: Any) -> NoReturn:
    raise ValueError(
        f"Pytree structures differ: expected {_describe(structure)}, got {_describe(flatten_into([], node))}."
    )


class PyTreeDef:
    """The structure of a pytree."""

    __slots__ = ("num_leaves", "structure")

    def __init__(self, structure: Structure, num_leaves: int | None = None) -> None:
        self.structure = structure
        self.num_leaves = _count(structure, 0) if num_leaves is None else num_leaves

    @property
    def num_nodes(self) -> int:
        return _count(self.structure, 1)

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"unflatten: {self} takes {self.num_leaves} leaves, got {len(leaves)}.")
        return build(self.structure, iter(leaves))

    def flatten_up_to(self, tree: Any) -> list[Any]:
        """The subtrees of `tree` that stand where this structure has leaves."""
        subtrees: list[Any] = []
        _collect_subtrees(self.structure, tree, subtrees)
        return subtrees

    def children(self) -> list["PyTreeDef"]:
        return [] if self.structure is None else [PyTreeDef(child) for child in self.structure[2]]

    def node_data(self) -> tuple[type, Any] | None:
        if self.structure is None:
            return None
        cls, data, _ = self.structure
        return cls, list(data) if cls is dict else data if cls in registry else None

    @staticmethod
    def from_node_data_and_children(
        _registry: Any, node_data: tuple[type, Any] | None, children: Iterable["PyTreeDef"]
    ) -> "PyTreeDef":
        """The inverse of `node_data` and `children`."""
        if node_data is None:
            return PyTreeDef(None)
        cls, data = node_data
        data = tuple(data) if cls is dict else data if cls in registry else cls
        return PyTreeDef((cls, data, tuple(child.structure for child in children)))

    def walk(
        self, f_node: Callable[[Any, Any], Any], f_leaf: Callable[[Any], Any] | None, leaves: Iterable[Any], /
    ) -> Any:
        """Folds from the bottom up, with `f_leaf(leaf)` and `f_node(results of the children, static data)`."""
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"walk: {self} takes {self.num_leaves} leaves, got {len(leaves)}.")
        remaining = iter(leaves) if f_leaf is None else map(f_leaf, leaves)

        def visit(node: Structure) -> Any:
            if node is None:
                return next(remaining)
            return f_node(tuple(map(visit, node[2])), list(node[1]) if node[0] is dict else node[1])

        return visit(self.structure)

    def compose(self, inner: "PyTreeDef") -> "PyTreeDef":
        """This structure with `inner` at each leaf."""

        def graft(node: Structure) -> Structure:
            return inner.structure if node is None else (node[0], node[1], tuple(map(graft, node[2])))

        return PyTreeDef(graft(self.structure), self.num_leaves * inner.num_leaves)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PyTreeDef) and self.structure == other.structure

    def __hash__(self) -> int:
        # A container's static data need not be hashable.
        return hash((self.num_leaves, self.structure and self.structure[0]))

    def __repr__(self) -> str:
        return f"PyTreeDef({_describe(self.structure)})"


def tree_flatten(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> tuple[list[Any], PyTreeDef]:
    """The leaves of `tree`, left to right, and its structure."""
    leaves: list[Any] = []
    structure = flatten_into(leaves, tree) if is_leaf is None else _flatten_until(leaves, tree, is_leaf)
    return leaves, PyTreeDef(structure, len(leaves))


def tree_unflatten(treedef: PyTreeDef, leaves: Iterable[Any]) -> Any:
    """The pytree with this structure and these leaves."""
    return treedef.unflatten(leaves)


def tree_leaves(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> list[Any]:
    """The leaves of `tree`, left to right."""
    return tree_flatten(tree, is_leaf)[0]


def tree_structure(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> PyTreeDef:
    """The structure of `tree`."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map(f: Callable[..., Any], tree: Any, *rest: Any, is_leaf: Callable[[Any], bool] | None = None) -> Any:
    """Applies `f` to each leaf of `tree`, and to what stands in the same place in each of `rest`."""
    kind = None if is_leaf is not None and is_leaf(tree) else kind_of(tree)
    if kind is None:
        return f(tree, *rest)
    return _map_many(f, (tree, *rest), kind, is_leaf) if rest else _map_one(f, tree, kind, is_leaf)


def broadcast_prefix(prefix: Any, treedef: PyTreeDef, is_leaf: Callable[[Any], bool] | None = None) -> list[Any]:
    """One value for each leaf of `treedef`: the leaf of `prefix` above it. None counts as a leaf of `prefix`."""
    if prefix is None or type(prefix) is int:
        return [prefix] * treedef.num_leaves
    values, outer = tree_flatten(prefix, lambda x: x is None or (is_leaf is not None and is_leaf(x)))
    subtrees = outer.flatten_up_to(treedef.unflatten(range(treedef.num_leaves)))
    return [value for value, subtree in zip(values, subtrees, strict=True) for _ in tree_leaves(subtree)]


class FlatCall:
    """A function of pytrees, seen as one from flat arguments to a flat list. Calling it sets `out_tree`."""

    __slots__ = ("function", "in_tree", "out_tree")

    out_tree: PyTreeDef

    def __init__(self, function: Callable[..., Any], in_tree: PyTreeDef) -> None:
        self.function, self.in_tree = function, in_tree

    def __call__(self, *leaves: Any) -> Sequence[Any]:
        outputs, self.out_tree = tree_flatten(self.function(*build(self.in_tree.structure, iter(leaves))))
        return outputs


class Partial(functools.partial):
    """A `functools.partial` that is a pytree of its arguments, so it can be passed to transformed functions."""

    def __new__(cls, func: Callable[..., Any], *args: Any, **kw: Any) -> "Partial":
        # functools would merge a nested partial's arguments into these, and turn static ones into leaves.
        function: Any = _Opaque(func) if isinstance(func, functools.partial) else func
        return super().__new__(cls, function, *args, **kw)


class _Opaque(NamedTuple):
    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


registry[Partial] = NodeKind(
    lambda node: ((node.args, node.keywords), node.func),
    lambda func, children: Partial(func, *children[0], **children[1]),
)
