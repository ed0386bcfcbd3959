"""Pytrees: jax.tree_util, jax.tree and jax.flatten_util."""

import collections
import dataclasses
import functools
import operator

import jax
import jax.flatten_util
import jax.numpy as jnp
from jax import tree_util

from tests.harness import behaviour, case, f16, f32, i32, note, raises

Point = collections.namedtuple("Point", "x y")


def nested():
    return {
        "b": [1, (2, None)],
        "a": Point(3, {"z": 4, "y": 5}),
        "c": collections.defaultdict(int, k=6),
    }


def both(*names):
    return [f"{module}{name}" for name in names for module in ("jax.tree.", "jax.tree_util.tree_")]


def spellings(name):
    return getattr(jax.tree, name), getattr(tree_util, f"tree_{name}")


def is_list(x):
    return isinstance(x, list)


def paths(tree):
    return [(repr(path), tree_util.keystr(path), leaf) for path, leaf in jax.tree.leaves_with_path(tree)]


# The coverage check itself calls tree_leaves, so it cannot watch that name together with others.
behaviour("jax.tree_util.tree_leaves", lambda: tree_util.tree_leaves(nested()))


@behaviour([*both("flatten", "unflatten", "structure"), "jax.tree.leaves"])
def flattening():
    leaves, treedef = jax.tree.flatten(nested())
    return (
        [repr(flatten(nested(), is_list)) for flatten in spellings("flatten")],
        [repr(unflatten(treedef, iter(leaves))) for unflatten in spellings("unflatten")],
        [repr(find(nested(), is_leaf=lambda x: x is None)) for find in spellings("leaves") + spellings("structure")],
    )


@behaviour("ordered dicts")
def ordered_dicts_keep_their_order():
    ordered = collections.OrderedDict(z=4, y=5)
    negated = jax.tree.map(operator.neg, ordered)
    return paths(ordered), repr(jax.tree.structure(ordered)), type(negated).__name__, list(negated.items())


@behaviour(both("map", "all", "reduce", "reduce_associative"))
def mapping_and_reducing():
    return (
        [repr(apply(lambda x, y: (x, y), [1, {"a": 2}], [[3], {"a": None}])) for apply in spellings("map")],
        [(every(nested()), every([1, [0]]), every([1, [0]], is_leaf=lambda x: x == [0])) for every in spellings("all")],
        [(fold(operator.sub, nested()), fold(operator.add, [], None)) for fold in spellings("reduce")],
        [
            (fold("({}{})".format, list("abcdefg")), fold(max, {}, identity=7), fold(max, [1], identity=7))
            for fold in spellings("reduce_associative")
        ],
    )


@behaviour(both("broadcast", "transpose"))
def reshaping():
    rows, outer = [{"a": 1, "b": (2, 3)}, {"a": 4, "b": (5, 6)}], jax.tree.structure([0, 0])
    return (
        [repr(spread((1, {"k": 2}), ([0, None, 0], {"k": (0, 0)}))) for spread in spellings("broadcast")],
        repr(jax.tree.broadcast((None, 1), ([0, None], [0, None]), is_leaf=lambda x: x is None)),
        [
            repr(turn(outer, inner, rows))
            for turn in spellings("transpose")
            for inner in (None, jax.tree.structure(rows[0]))
        ],
    )


@behaviour([*both("flatten_with_path", "leaves_with_path", "map_with_path"), "jax.tree_util.keystr"])
def key_paths():
    def name(path, *leaves):
        return tree_util.keystr(path, simple=True, separator="/"), leaves

    return (
        paths(nested()),
        [repr(find(nested(), lambda path, x: len(path) == 2, True)) for find in spellings("flatten_with_path")],
        [repr(find(nested(), is_list)) for find in spellings("leaves_with_path")],
        [repr(apply(name, nested(), nested())) for apply in spellings("map_with_path")],
    )


@behaviour(
    [f"jax.tree_util.{n}" for n in ("DictKey", "FlattenedIndexKey", "GetAttrKey", "SequenceKey", "KeyEntry", "KeyPath")]
)
def path_steps():
    steps = [tree_util.DictKey(0), tree_util.FlattenedIndexKey(0), tree_util.GetAttrKey("a"), tree_util.SequenceKey(0)]
    match steps:
        case [tree_util.DictKey(key), _, tree_util.GetAttrKey(name), tree_util.SequenceKey(idx=idx)]:
            fields = key, name, idx
    equal = [a == b for a in steps for b in steps], tree_util.DictKey(0) in set(steps)
    return fields, equal, repr(steps), list(map(str, steps)), repr(tree_util.KeyEntry), repr(tree_util.KeyPath)


@behaviour([f"jax.tree_util.{n}" for n in ("PyTreeDef", "treedef_children", "treedef_is_leaf", "treedef_tuple")])
def structures():
    treedef, pair = jax.tree.structure(nested()), jax.tree.structure((0, 0))
    children = tree_util.treedef_children(treedef)
    return (
        isinstance(treedef, tree_util.PyTreeDef),
        (treedef.num_leaves, treedef.num_nodes, treedef == jax.tree.structure(nested()), treedef == pair),
        repr((children, tree_util.treedef_tuple(children), pair.compose(pair), pair.flatten_up_to(([1], 2)))),
        [tree_util.treedef_is_leaf(jax.tree.structure(x)) for x in (1, None, [], [1])],
        repr(jax.tree.structure({"a": [1, 2], "b": None}).walk(lambda *node: node, str, [3, 4])),
        [
            tree_util.PyTreeDef.from_node_data_and_children(tree_util.default_registry, t.node_data(), t.children())
            == t
            for t in (treedef, *children, jax.tree.structure(0))
        ],
    )


@behaviour(
    [
        f"jax.tree_util.{name}"
        for name in (
            "all_leaves",
            "is_tree_node",
            "flatten_one_level",
            "flatten_one_level_with_keys",
            "default_registry",
        )
    ]
)
def one_level():
    nodes = [[1, [2]], (1,), {"b": 1, "a": 2}, Point(1, 2), None]
    return (
        [tree_util.all_leaves(x) for x in ([1, 2], [1, [2]], [None])],
        tree_util.all_leaves([1, (2,)], lambda x: x == (2,)),
        [tree_util.is_tree_node(cls) for cls in (list, Point, int, type(None))],
        [(repr(list(children)), str(data)) for children, data in map(tree_util.flatten_one_level, nodes)],
        [repr(list(tree_util.flatten_one_level_with_keys(node)[0])) for node in nodes if node != (1, 2)],
        (tree_util.default_registry.flatten_one_level(1), repr(tree_util.default_registry.flatten(nodes))),
    )


def box_class():
    class Box:
        def __init__(self, item, label):
            self.item, self.label = item, label

        def tree_flatten(self):
            return (self.item,), self.label

        def tree_flatten_with_keys(self):
            return ((tree_util.GetAttrKey("item"), self.item),), self.label

        @classmethod
        def tree_unflatten(cls, label, children):
            return cls(*children, label)

    return Box


@behaviour([f"jax.tree_util.register_pytree_{n}" for n in ("node", "node_class", "with_keys", "with_keys_class")])
def registration():
    classes = plain, keyed, plain_class, keyed_class = [box_class() for _ in range(4)]
    tree_util.register_pytree_node(plain, plain.tree_flatten, plain.tree_unflatten)
    tree_util.register_pytree_with_keys(keyed, keyed.tree_flatten_with_keys, keyed.tree_unflatten)
    tree_util.register_pytree_node_class(plain_class)
    tree_util.register_pytree_with_keys_class(keyed_class)
    boxes = [cls([1.0], "tag") for cls in classes]
    return paths(boxes), repr(jax.tree.structure(boxes)), [vars(box) for box in jax.jit(lambda x: x)(boxes)]


@behaviour(["jax.tree_util.register_dataclass", "jax.tree_util.register_static", "jax.tree.static"])
def dataclass_registration():
    fields = [("w", float), ("b", float), ("op", str, jax.tree.static(default="add"))]
    inferred, listed, dropped, static = (dataclasses.make_dataclass("Layer", fields, frozen=True) for _ in range(4))
    tree_util.register_dataclass(inferred)
    tree_util.register_dataclass(listed, ["b"], ["op", "w"])
    tree_util.register_dataclass(dropped, ["b", "w"], [], drop_fields=["op"])
    tree_util.register_static(static)
    layers = [cls(1, 2, "mul") for cls in (inferred, listed, dropped, static)]
    return paths(layers), repr(jax.tree.structure(layers)), repr(jax.tree.map(operator.neg, layers))


@behaviour("jax.tree_util.Partial")
def partial_is_a_pytree():
    inner = tree_util.Partial(functools.partial(lambda a, b, c, d: a + b * c - d, 1.0), 2.0, d=4.0)
    return paths(inner), jax.jit(lambda function: function(3.0))(inner), inner.args, inner.keywords


raises("jax.tree.map", lambda: jax.tree.map(max, {"a": 1}, {"b": 1}), match="structures differ")
raises("jax.tree.unflatten", lambda: jax.tree.unflatten(jax.tree.structure([1]), [1, 2]), match="takes 1 leaves")
raises("jax.tree.transpose", lambda: jax.tree.transpose(*[jax.tree.structure([1, 2])] * 2, [1]), match="expected")
raises("jax.tree.reduce_associative", lambda: jax.tree.reduce_associative(max, []), match="identity")
raises("jax.tree_util.register_pytree_node", lambda: tree_util.register_pytree_node(list, len, len), match="Duplicate")
raises(
    "jax.tree_util.register_dataclass",
    lambda: tree_util.register_dataclass(dataclasses.make_dataclass("Pair", ["a", "b"]), ["a"], []),
    match="Missing: .'b'",
)
note(
    "jax.tree_util.flatten_one_level_with_keys", "Each field of a named tuple gets its own name; JAX repeats the first."
)
note("jax.tree_util.PyTreeDef", "It can be pickled, but has no protocol buffer form.")


def round_trip(tree):
    flat, unravel = jax.flatten_util.ravel_pytree(tree)
    return flat, unravel(flat * 2)


case("jax.flatten_util.ravel_pytree", round_trip, {"w": f32(2, 3), "b": (f32(), f32(2))})
case("jax.flatten_util.ravel_pytree", round_trip, [f16(2), i32(2), f32(0, 2)], modes="eager")
behaviour("jax.flatten_util.ravel_pytree", lambda: [round_trip(tree) for tree in ([], [1.0, 2.0], [1, 2.0])])
raises(
    "jax.flatten_util.ravel_pytree",
    lambda: jax.flatten_util.ravel_pytree([jnp.ones(1), 1])[1](jnp.arange(2)),
    match="several dtypes",
)
