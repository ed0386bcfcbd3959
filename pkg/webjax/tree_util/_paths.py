"""Key paths: where in a pytree each leaf is."""

import collections
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar

from webjax.core.tree import NAMEDTUPLE, PyTreeDef, Structure, kind_of

__all__ = [
    "DictKey",
    "FlattenedIndexKey",
    "GetAttrKey",
    "KeyEntry",
    "KeyPath",
    "SequenceKey",
    "flatten_one_level_with_keys",
    "keystr",
    "tree_flatten_with_path",
    "tree_leaves_with_path",
    "tree_map_with_path",
]

KeyEntry = TypeVar("KeyEntry")
KeyPath = tuple[KeyEntry, ...]
IsLeaf = Callable[..., bool] | None


class _Step:
    """One step of a path. A subclass names its only field in `__match_args__`."""

    __match_args__: ClassVar[tuple[str]]
    _format: ClassVar[str]

    @property
    def _value(self) -> Any:
        return getattr(self, self.__match_args__[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.__match_args__[0]}={self._value!r})"

    def __str__(self) -> str:
        return self._format.format(self._value)


class SequenceKey(_Step):
    """A position in a list or tuple."""

    __match_args__ = ("idx",)
    _format = "[{}]"

    def __init__(self, idx: int) -> None:
        self.idx = idx


class DictKey(_Step):
    """A key of a dict."""

    __match_args__ = ("key",)
    _format = "[{!r}]"

    def __init__(self, key: Any) -> None:
        self.key = key


class GetAttrKey(_Step):
    """A field of a named tuple or dataclass."""

    __match_args__ = ("name",)
    _format = ".{}"

    def __init__(self, name: str) -> None:
        self.name = name


class FlattenedIndexKey(_Step):
    """A position among the children of a container that was registered without keys."""

    __match_args__ = ("key",)
    _format = "[<flat index {}>]"

    def __init__(self, key: int) -> None:
        self.key = key


def keystr(keys: Iterable[Any], *, simple: bool = False, separator: str = "") -> str:
    """A path as text, such as `['a'][0].b`. With `simple`, the steps lose their brackets, quotes and dots."""
    return separator.join(str(key._value if simple and isinstance(key, _Step) else key) for key in keys)


def flatten_one_level_with_keys(tree: Any) -> tuple[Iterable[tuple[Any, Any]], Any]:
    """The (key, child) pairs of a container, and its static data."""
    kind, cls = kind_of(tree), type(tree)
    if kind is None:
        raise ValueError(f"flatten_one_level_with_keys needs a container, but {cls.__name__} is a leaf.")
    if kind.with_keys is not None:
        return kind.with_keys(tree)
    children, data = kind.flatten(tree)
    if kind is NAMEDTUPLE:
        return tuple(zip(map(GetAttrKey, tree._fields), children, strict=True)), data
    if cls in (dict, collections.OrderedDict, collections.defaultdict):
        names = data[1] if cls is collections.defaultdict else data
        return tuple(zip(map(DictKey, names), children, strict=True)), data
    step = SequenceKey if cls in (list, tuple) else FlattenedIndexKey
    return tuple((step(index), child) for index, child in enumerate(children)), data


def tree_flatten_with_path(
    tree: Any, is_leaf: IsLeaf = None, is_leaf_takes_path: bool = False
) -> tuple[list[tuple[tuple[Any, ...], Any]], PyTreeDef]:
    """The (path, leaf) pairs of `tree`, left to right, and its structure."""
    found = []

    def visit(path: tuple[Any, ...], node: Any) -> Structure:
        stop = is_leaf is not None and (is_leaf(path, node) if is_leaf_takes_path else is_leaf(node))
        if stop or kind_of(node) is None:
            found.append((path, node))
            return None
        pairs, data = flatten_one_level_with_keys(node)
        return type(node), data, tuple([visit((*path, key), child) for key, child in pairs])

    structure = visit((), tree)
    return found, PyTreeDef(structure, len(found))


def tree_leaves_with_path(
    tree: Any, is_leaf: IsLeaf = None, is_leaf_takes_path: bool = False
) -> list[tuple[tuple[Any, ...], Any]]:
    """The (path, leaf) pairs of `tree`, left to right."""
    return tree_flatten_with_path(tree, is_leaf, is_leaf_takes_path)[0]


def tree_map_with_path(
    f: Callable[..., Any], tree: Any, *rest: Any, is_leaf: IsLeaf = None, is_leaf_takes_path: bool = False
) -> Any:
    """Like `tree_map`, and `f` gets each leaf's path first."""
    pairs, treedef = tree_flatten_with_path(tree, is_leaf, is_leaf_takes_path)
    rows = zip(pairs, *[treedef.flatten_up_to(other) for other in rest], strict=True)
    return treedef.unflatten([f(*pair, *others) for pair, *others in rows])
