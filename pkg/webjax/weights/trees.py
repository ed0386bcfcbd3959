"""Pytrees in safetensors. Arrays are tensors named by their paths, and the metadata describes every leaf.

Version 1 of the description, which is JSON under the key `webjax.tree`:

    {"version": 1, "leaves": [{"name": "params.w", "kind": "array"}, ...], "structure": ...}

A leaf's kind is `array`, `weak` (a weakly typed array), `key` (with `impl`), `numpy`, `numpy_scalar`, `value` (with
`value`: a Python number or string), `complex` (with `value`: its two parts) or `other`, which is not stored.
`structure` is there if all containers are plain: `"leaf"`, null, `{"list": [...]}`, `{"tuple": [...]}` or
`{"dict": [[key, ...], ...]}`.
"""

import enum
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from webjax.core import dtypes
from webjax.weights import arrays
from webjax.weights.entries import BFLOAT16, Entry, Mismatch, WeightsError, brief, some
from webjax.weights.loader import Loader
from webjax.weights.safetensors import METADATA

KEY, VERSION = "webjax.tree", 1
_TENSOR_KINDS = ("array", "weak", "key", "numpy", "numpy_scalar")


def _named_leaves(tree: Any) -> tuple[dict[str, Any], Any]:
    tree_util = arrays.current_jax().tree_util
    pairs, treedef = tree_util.tree_flatten_with_path(tree)
    leaves: dict[str, Any] = {}
    for path, leaf in pairs:
        name = tree_util.keystr(path, simple=True, separator=".")
        while name in leaves or name == METADATA:  # As for {"a.b": x, "a": {"b": y}}.
            name += "'"
        leaves[name] = leaf
    return leaves, treedef


def _is_code(x: Any) -> bool:
    """Whether a leaf belongs to the program rather than to its state, as a function or a dtype does."""
    return callable(x) or type(x) is object or isinstance(x, np.dtype | dtypes.ExtendedDType | enum.Enum)


def _structure(node: Any) -> Any:
    """Raises TypeError at a container that only its class could rebuild."""
    if type(node) in (list, tuple):
        return {type(node).__name__: [_structure(child) for child in node]}
    if type(node) is dict and all(type(key) in (str, int) for key in node):
        return {"dict": [[key, _structure(node[key])] for key in sorted(node)]}
    if node is not None and not arrays.current_jax().tree_util.all_leaves([node]):
        raise TypeError
    return None if node is None else "leaf"


def _build(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is None or structure == "leaf":
        return structure and next(leaves)
    ((kind, children),) = structure.items()
    if kind == "dict":
        return {key: _build(child, leaves) for key, child in children}
    return {"list": list, "tuple": tuple}[kind]([_build(child, leaves) for child in children])


def flatten(tree: Any, metadata: Mapping[str, str] | None) -> tuple[dict[str, Any], dict[str, str]]:
    """The tensors and the metadata that store `tree`."""
    jax, tensors, leaves = arrays.current_jax(), {}, []
    for name, x in _named_leaves(tree)[0].items():
        leaf: dict[str, Any]
        if _is_code(x):
            leaf = {"kind": "other"}
        elif arrays.is_key(x):
            leaf, x = {"kind": "key", "impl": str(jax.random.key_impl(x))}, jax.random.key_data(x)
        elif isinstance(x, np.ndarray | np.generic):
            leaf = {"kind": "numpy" if isinstance(x, np.ndarray) else "numpy_scalar"}
        elif hasattr(x, "__array__") and hasattr(x, "dtype"):
            leaf = {"kind": "weak" if getattr(x, "weak_type", False) else "array"}
        elif type(x) is complex:
            leaf = {"kind": "complex", "value": [x.real, x.imag]}
        elif type(x) in (bool, int, float, str):
            leaf = {"kind": "value", "value": x}
        else:
            raise TypeError(
                f"save_tree: {brief(name)} is a {type(x).__name__}. Leaves are arrays, numbers, strings or functions."
            )
        leaves.append({"name": name, **leaf})
        if leaf["kind"] in _TENSOR_KINDS:
            tensors[name] = x
    layout = {"version": VERSION, "leaves": leaves}
    try:
        if all(leaf["kind"] != "other" for leaf in leaves):
            layout["structure"] = _structure(tree)
    except TypeError:
        pass
    return tensors, {**(metadata or {}), KEY: json.dumps(layout, separators=(",", ":"))}


class TreeLoader(Loader):
    """Checks the file against `like`, if there is one, before it reads a tensor."""

    def __init__(self, like: Any) -> None:
        super().__init__()
        leaves, self.treedef = _named_leaves(like)
        self.like = None if like is None else leaves
        self.leaves: dict[str, dict[str, Any]] = {}

    def prepare(self, file: str, entries: Sequence[Entry], metadata: dict[str, str]) -> None:
        self.file, stored = file, {entry.name: entry for entry in entries}
        plain: Any = {"version": VERSION, "leaves": [{"name": name, "kind": "array"} for name in stored]}
        try:
            self.layout: Any = json.loads(metadata[KEY]) if KEY in metadata else plain
            if (version := self.layout["version"]) == VERSION:
                self.leaves = {leaf["name"]: leaf for leaf in self.layout["leaves"]}
                if {name for name, leaf in self.leaves.items() if leaf["kind"] in _TENSOR_KINDS} != stored.keys():
                    raise ValueError("its leaves are not the file's tensors")
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise WeightsError(f"{file} has a damaged description of its pytree: {brief(error)}.") from None
        if version != VERSION:
            raise Mismatch(
                f"{file} holds a pytree in version {brief(version)} of the layout. Update webjax to read it."
            )
        if self.like is not None:
            self._compare(self.like, stored)
        elif "structure" not in self.layout:
            raise Mismatch(f"{file} does not say which classes hold its arrays. Pass a pytree of that form as `like`.")
        super().prepare(file, entries, metadata)

    def _compare(self, like: dict[str, Any], stored: dict[str, Entry]) -> None:
        if missing := [name for name in like if name not in self.leaves]:
            raise Mismatch(f"{self.file} lacks {some(missing)}, which `like` has. It has {some([*self.leaves])}.")
        if extra := [name for name in self.leaves if name not in like]:
            raise Mismatch(f"{self.file} has {some(extra)}, which `like` lacks.")
        for name, x in like.items():
            if _is_code(x) or not hasattr(x, "shape"):
                continue
            kind, entry = self.leaves[name]["kind"], stored.get(name)
            shape = () if entry is None else entry.shape[: -1 if kind == "key" else None]
            if shape != tuple(x.shape) or (kind == "key") != arrays.is_key(x) or kind == "other":
                found = f"{'a key' if kind == 'key' else 'a leaf'} of shape {shape}"
                raise Mismatch(f"{self.file}: {brief(name)} is {found}, and `like` has {x.dtype}{list(x.shape)}.")

    def _on_host(self, entry: Entry) -> bool:
        return str(self.leaves[entry.name]["kind"]).startswith("numpy")

    def target(self, entry: Entry) -> np.dtype[Any]:
        return entry.dtype if self._on_host(entry) else super().target(entry)

    def finish(self, entry: Entry, values: np.ndarray) -> Any:
        if not self._on_host(entry):
            return super().finish(entry, values)
        if values.dtype == BFLOAT16:
            values = values.view(dtypes.bfloat16) if isinstance(dtypes.bfloat16, np.dtype) else arrays.widen(values)
        return values.copy()

    def _leaf(self, name: str, tensors: dict[str, Any]) -> Any:
        match self.leaves[name]:
            case {"kind": "array" | "numpy"}:
                return tensors[name]
            case {"kind": "numpy_scalar"}:
                return tensors[name][()]
            case {"kind": "weak"}:
                return arrays.weakened(tensors[name])
            case {"kind": "key", "impl": impl}:
                return self.jax.random.wrap_key_data(tensors[name], impl=impl)
            case {"kind": "value", "value": value}:
                return value
            case {"kind": "complex", "value": parts}:
                return complex(*parts)
            case {"kind": "other"} if self.like is not None:
                return self.like[name]
        raise ValueError(self.leaves[name])

    def unflatten(self, tensors: Any) -> Any:
        tensors = tensors if isinstance(tensors, dict) else {"array": tensors}
        try:
            leaves = [self._leaf(name, tensors) for name in (self.leaves if self.like is None else self.like)]
            if self.like is None:
                tree = _build(self.layout["structure"], rest := iter(leaves))
                if list(rest):
                    raise ValueError("its structure leaves some leaves out")
                return tree
        except (ValueError, TypeError, KeyError, AttributeError, StopIteration, RecursionError) as error:
            raise WeightsError(f"{self.file} has a damaged description of its pytree: {brief(error)}.") from None
        return self.treedef.unflatten(leaves)
