"""From a jaxpr to a graph: inlines calls and lowerings, and splits complex numbers and keys into real pairs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from webjax.compiler import attention, decompose
from webjax.compiler.graph import OPAQUE, Graph, Node, Target
from webjax.core import dtypes, host
from webjax.core.array import to_host
from webjax.core.avals import ShapedArray
from webjax.core.config import config
from webjax.core.dtypes import DType
from webjax.core.jaxpr import Jaxpr, JaxprEqn, Var, has_side_effects, prune_jaxpr
from webjax.core.staging import INLINED_CALLS, lowering_jaxpr

Value = tuple[Node, ...]
"""One node, or two for a complex number or a key."""

_ELEMENTWISE = {
    *("neg", "abs", "add", "sub", "mul", "div", "rem", "max", "min", "floor", "ceil", "round_even"),
    *("exp", "exp2", "expm1", "log", "log1p", "sqrt", "rsqrt", "sin", "cos", "tanh", "atan2", "pow"),
    *("eq", "ne", "lt", "le", "gt", "ge", "is_finite", "not", "and", "or", "xor"),
    *("shift_left", "shift_right_logical", "shift_right_arithmetic", "population_count", "clz"),
}
_COMBINERS = {"sum": "add", "prod": "mul", "max": "max", "min": "min", "and": "and", "or": "or", "xor": "xor"}
_PART_BY_PART = {
    *("neg", "add", "sub", "select_n", "reduce_sum", "cumsum"),
    *("broadcast_in_dim", "reshape", "transpose", "rev", "slice", "pad", "concatenate", "strided_view"),
    *("dynamic_slice", "dynamic_update_slice", "gather", "scatter", "scatter_add"),
}
"""What treats both parts of a pair alike."""
_INLINE_PIECES = 4
_SPECULATED_ELEMENTS = 1 << 18
"""Branches that compute at most this much are all run and one is selected, which is cheaper than asking the host."""


def part_dtype(dtype: DType) -> DType:
    return dtypes.uint32 if dtype is dtypes.key else dtypes.to_real(dtype)


def _is_pair(aval: ShapedArray) -> bool:
    return aval.kind in "ck"


def lower(jaxpr: Jaxpr, target: Target) -> Graph:
    """The graph of a whole program. It has one input and one output for each of the jaxpr's, with pairs interleaved."""
    lowering = _Lowering(Graph(target))
    args = [lowering.deinterleave(lowering.graph.input(*lowering.stored_type(aval)), aval) for aval in jaxpr.in_avals]
    outputs = lowering.inline(prune_jaxpr(jaxpr, [True] * len(jaxpr.outvars), True)[0], args)
    lowering.graph.outputs = [lowering.interleave(value) for value in outputs]
    return lowering.graph


def check_supported(aval: ShapedArray, target: Target) -> None:
    if not target.has_64_bits and part_dtype(aval.dtype).itemsize == 8:
        raise TypeError(
            f"The {target.name} device has no 64-bit types, so it cannot hold {aval.dtype}. "
            "Turn jax_enable_x64 off, or compute under jax.default_device(jax.devices('cpu')[0])."
        )


def _flat(values: Sequence[Value]) -> list[Node]:
    return [node for value in values for node in value]


def _is_cheap(branches: Sequence[Graph]) -> bool:
    nodes = [node for branch in branches for node in branch.nodes]
    work = sum(node.size * (node.inputs[0].shape[2] // 16 + 1 if node.op == "dot" else 1) for node in nodes)
    return work <= _SPECULATED_ELEMENTS and not any(node.op in OPAQUE for node in nodes)


class _Lowering:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def stored_type(self, aval: ShapedArray) -> tuple[tuple[int, ...], DType]:
        check_supported(aval, self.graph.target)
        if aval.kind == "0":
            return (0,), dtypes.bool_
        return (*aval.shape, 2) if _is_pair(aval) else aval.shape, part_dtype(aval.dtype)

    def deinterleave(self, stored: Node, aval: ShapedArray) -> Value:
        if not _is_pair(aval):
            return (stored,)
        axes = [(0, ((axis, 1),)) for axis in range(aval.ndim)]
        return tuple(self.graph.view(stored, aval.shape, [*axes, (part, ())]) for part in (0, 1))

    def interleave(self, value: Value) -> Node:
        if len(value) == 1:
            return value[0]
        shape = value[0].shape
        pieces = [self.graph.reshape(part, (*shape, 1)) for part in value]
        return self.graph.add("assemble", pieces, len(shape), (*shape, 2), value[0].dtype)

    def embed(self, values: np.ndarray, aval: ShapedArray) -> Value:
        if aval.kind == "k":
            parts = list(np.moveaxis(host.key_words(values), -1, 0))
        else:
            parts = [values.real, values.imag] if aval.kind == "c" else [values]
        check_supported(aval, self.graph.target)
        return tuple(self.graph.constant(np.asarray(part), part_dtype(aval.dtype)) for part in parts)

    def nothing(self, aval: ShapedArray) -> Value:
        shape, dtype = self.stored_type(aval)
        return (self.graph.literal(0, dtype, aval.shape if _is_pair(aval) else shape),) * (1 + _is_pair(aval))

    def inline(self, jaxpr: Jaxpr, args: Sequence[Value]) -> list[Value]:
        values: dict[Any, Value] = dict(zip(jaxpr.invars, args, strict=True))
        graph, outer = self.graph, self.graph.source

        def read(atom: Any) -> Value:
            if type(atom) is Var:
                return values[atom]
            return self.nothing(atom.aval) if atom.aval.kind == "0" else self.embed(atom.held(), atom.aval)

        for eqn in jaxpr.eqns:
            graph.source = eqn.source or outer
            values.update(zip(eqn.outvars, self.equation(eqn, list(map(read, eqn.invars))), strict=True))
        graph.source = outer
        return list(map(read, jaxpr.outvars))

    def expand(self, eqn: JaxprEqn, rule: Any, args: Sequence[Value]) -> list[Value]:
        return self.inline(lowering_jaxpr(eqn.primitive, rule, [atom.aval for atom in eqn.invars], eqn.params), args)

    def equation(self, eqn: JaxprEqn, args: list[Value]) -> Sequence[Value]:
        primitive, name = eqn.primitive, eqn.primitive.name
        avals = [var.aval for var in eqn.outvars]
        if primitive.foreign:
            return self.expand(eqn, primitive.lowering, args)
        if name in INLINED_CALLS:
            return self.inline(eqn.params[INLINED_CALLS[name]], args)
        if all(not aval.size or aval.kind == "0" for aval in avals) and not has_side_effects(eqn.effects):
            return list(map(self.nothing, avals))
        for aval in avals:
            check_supported(aval, self.graph.target)
        if name == "host_call":
            return self.host_call(eqn, args)
        if name in attention.PRIMITIVES:
            routines = attention.attention_routines(self.graph, name, _flat(args), **eqn.params)
            return [(node,) for node in routines] if routines else self.expand(eqn, primitive.lowering, args)
        if name in _WHOLE:
            return _WHOLE[name](self, args, avals, **eqn.params)
        if name not in _PART_BY_PART and (any(len(arg) == 2 for arg in args) or any(map(_is_pair, avals))):
            return self.expand(eqn, primitive.complex_lowering or primitive.lowering, args)
        if name == "select_n" and (len(args) != 3 or args[0][0].dtype is not dtypes.bool_):
            return self.expand(eqn, primitive.lowering, args) if len(args) > 2 else [args[1]]
        if name not in _ELEMENTWISE and name not in _RULES:
            return self.expand(eqn, primitive.lowering, args)
        shape, dtype = avals[0].shape, part_dtype(avals[0].dtype)
        parts = [[arg[min(part, len(arg) - 1)] for arg in args] for part in range(1 + _is_pair(avals[0]))]
        if name in _ELEMENTWISE:
            return [tuple(self.graph.add(name, inputs, None, shape, dtype) for inputs in parts)]
        return [tuple(_RULES[name](self.graph, shape, *inputs, **eqn.params) for inputs in parts)]

    def expanded_to(self, node: Node, aval: ShapedArray) -> Node:
        return self.graph.broadcast(node, aval.shape, range(len(node.shape)))

    def pack(self, args: list[Value], avals: list[ShapedArray]) -> list[Value]:
        return [
            tuple(self.graph.convert(self.expanded_to(part, avals[0]), part_dtype(avals[0].dtype)) for (part,) in args)
        ]

    def convert(self, args: list[Value], avals: list[ShapedArray], **_: Any) -> list[Value]:
        graph, aval = self.graph, avals[0]
        parts = [graph.convert(part, part_dtype(aval.dtype)) for part in args[0]]
        if len(parts) == 2 and aval.kind == "b":
            return [(graph.apply("or", *parts),)]
        return [(*parts, self.nothing(aval)[0])[: 1 + _is_pair(aval)]]

    def threefry(self, args: list[Value], avals: list[ShapedArray]) -> list[Value]:
        return [(self.graph.apply("threefry", *_flat(args), attr=word),) for word in (0, 1)]

    def constant(self, args: list[Value], avals: list[ShapedArray], *, value: Any) -> list[Value]:
        return [self.embed(host.hold(to_host(value.array), avals[0].dtype), avals[0])]

    def subgraph(self, jaxpr: Jaxpr) -> Graph:
        """The graph of a loop's body or a branch, in which each part of a pair is an input or output of its own."""
        key = (lower, self.graph.target, config.trace_key)
        if key in jaxpr.derived:
            return jaxpr.derived[key]
        inner = _Lowering(Graph(self.graph.target))
        inner.graph.source = self.graph.source
        args = [
            tuple(inner.graph.input(like.shape, like.dtype) for like in self.nothing(aval)) for aval in jaxpr.in_avals
        ]
        inner.graph.outputs = _flat(inner.inline(jaxpr, args))
        jaxpr.derived[key] = inner.graph
        return inner.graph

    def opaque(self, op: str, inputs: Sequence[Node], attr: Any, likes: Sequence[Value], effects: bool) -> list[Value]:
        assert op in OPAQUE
        node = self.graph.new(op, inputs, attr, (), dtypes.bool_)
        if effects:
            self.graph.effects.append(node)
        numbers = iter(range(len(_flat(likes))))
        return [
            tuple(self.graph.new("result", [node], next(numbers), x.shape, x.dtype) for x in like) for like in likes
        ]

    def counted_loop(
        self, args: list[Value], avals: Any, *, body_jaxpr: Jaxpr, length: int, num_consts: int
    ) -> list[Value]:
        if length <= 1:
            return self.inline(body_jaxpr, args) if length else args[num_consts:]
        body = self.subgraph(body_jaxpr)
        return self.opaque("loop", _flat(args), (body, length), args[num_consts:], bool(body.effects))

    def while_loop(
        self,
        args: list[Value],
        avals: Any,
        *,
        cond_jaxpr: Jaxpr,
        body_jaxpr: Jaxpr,
        cond_nconsts: int,
        body_nconsts: int,
    ) -> list[Value]:
        condition, body = self.subgraph(cond_jaxpr), self.subgraph(body_jaxpr)
        carry = args[cond_nconsts + body_nconsts :]
        return self.opaque("while", _flat(args), (body, condition), carry, bool(condition.effects or body.effects))

    def cond(self, args: list[Value], avals: list[ShapedArray], *, branches: Sequence[Jaxpr]) -> list[Value]:
        graph, (which,) = self.graph, args[0]
        if which.op == "literal":
            return self.inline(branches[which.attr], args[1:])
        graphs = list(map(self.subgraph, branches))
        if graph.target.sequential or not _is_cheap(graphs):
            return self.opaque(
                "cond", _flat(args), graphs, list(map(self.nothing, avals)), any(g.effects for g in graphs)
            )
        results = self.inline(branches[0], args[1:])
        for number, branch in enumerate(branches[1:], 1):
            chosen = graph.apply("eq", which, graph.literal(number, which.dtype), dtype=dtypes.bool_)
            results = [
                tuple(
                    graph.apply("select", chosen, old, new) if old.size else old for old, new in zip(*pair, strict=True)
                )
                for pair in zip(results, self.inline(branch, args[1:]), strict=True)
            ]
        return results

    def host_call(self, eqn: JaxprEqn, args: list[Value]) -> list[Value]:
        in_avals, avals = [atom.aval for atom in eqn.invars], [var.aval for var in eqn.outvars]
        likes = [(self.graph.literal(0, dtype, shape),) for shape, dtype in map(self.stored_type, avals)]
        call = (eqn.params["callback"], in_avals, avals)
        results = self.opaque("host_call", list(map(self.interleave, args)), call, likes, has_side_effects(eqn.effects))
        return [self.deinterleave(stored, aval) for (stored,), aval in zip(results, avals, strict=True)]

    def barrier(self, args: list[Value], avals: list[ShapedArray]) -> list[Value]:
        return self.opaque("barrier", _flat(args), None, args, False)


def _indices(graph: Graph, x: Node) -> Node:
    """Indices are int32. Larger ones are out of bounds anyway, and stay so."""
    if x.dtype.itemsize == 8 or x.dtype is dtypes.uint32:
        x = graph.apply("min", x, graph.literal(2**31 - 1, x.dtype))
        x = graph.apply("max", x, graph.literal(-1, x.dtype)) if x.dtype is dtypes.int64 else x
    return graph.convert(x, dtypes.int32)


def _starts(graph: Graph, starts: Sequence[Node]) -> list[Node]:
    converted = [_indices(graph, start) for start in starts]
    if len({start for start in converted if start.op != "literal"}) <= _INLINE_PIECES:
        return converted
    # So many separate scalars might need more buffers than a kernel can bind.
    vector = graph.add("assemble", [graph.reshape(start, (1,)) for start in converted], 0, (len(starts),), dtypes.int32)
    return [graph.view(vector, (), [(axis, ())]) for axis in range(len(starts))]


def _concatenate(graph: Graph, shape: tuple[int, ...], *pieces: Node, dimension: int) -> Node:
    present = [piece for piece in pieces if piece.size]
    if len(present) == 1:
        return present[0]
    return graph.add(
        "concat" if len(present) <= _INLINE_PIECES else "assemble", present, dimension, shape, present[0].dtype
    )


def _update_slice(graph: Graph, shape: tuple[int, ...], x: Node, update: Node, *starts: Node) -> Node:
    if update.shape == shape or not update.size:
        return update if update.size else x
    return graph.add("update_slice", [x, update, *_starts(graph, starts)], None, shape, x.dtype)


def _scatter(combine: str | None) -> Callable[..., Node]:
    def rule(
        graph: Graph, shape: tuple[int, ...], x: Node, indices: Node, updates: Node, *, dimension_numbers: Any, **_: Any
    ) -> Node:
        return decompose.scatter(graph, x, _indices(graph, indices), updates, combine, dimension_numbers)

    return rule


_RULES: dict[str, Callable[..., Node]] = {
    "select_n": lambda graph, shape, *inputs: graph.apply("select", *inputs),
    "bitcast_convert_type": lambda graph, shape, x, *, new_dtype: graph.apply("bitcast", x, dtype=new_dtype),
    "iota": lambda graph, _, *, dtype, shape, dimension: graph.convert(graph.iota(shape, dimension), dtype),
    "broadcast_in_dim": lambda graph, _, x, *, shape, broadcast_dimensions: graph.broadcast(
        x, shape, broadcast_dimensions
    ),
    "reshape": lambda graph, shape, x, **_: graph.reshape(x, shape),
    "transpose": lambda graph, shape, x, *, permutation: graph.transpose(x, permutation),
    "rev": lambda graph, shape, x, *, dimensions: graph.view(
        x,
        shape,
        [(size - 1, ((axis, -1),)) if axis in dimensions else (0, ((axis, 1),)) for axis, size in enumerate(shape)],
    ),
    "slice": lambda graph, shape, x, *, start_indices, limit_indices, strides: graph.view(
        x, shape, [(start_indices[axis], ((axis, step),)) for axis, step in enumerate(strides)]
    ),
    "strided_view": lambda graph, _, x, *, shape, axis_map: graph.view(x, shape, axis_map),
    "pad": lambda graph, shape, x, value, *, padding_config: graph.pad(x, value, padding_config),
    "concatenate": _concatenate,
    "dynamic_slice": lambda graph, shape, x, *starts, **_: (
        x if shape == x.shape else graph.add("dynamic_slice", [x, *_starts(graph, starts)], None, shape, x.dtype)
    ),
    "dynamic_update_slice": _update_slice,
    "gather": lambda graph, shape, x, indices, *, dimension_numbers, **_: graph.add(
        "gather", [x, _indices(graph, indices)], dimension_numbers, shape, x.dtype
    ),
    "scatter": _scatter(None),
    **{f"scatter_{op}": _scatter(op) for op in ("add", "mul", "min", "max")},
    **{
        f"reduce_{name}": lambda graph, shape, x, *, axes, op=op: decompose.reduce(graph, x, op, axes)
        for name, op in _COMBINERS.items()
    },
    **{
        f"cum{name}": lambda graph, shape, x, *, axis, reverse, op=op: decompose.accumulate(graph, x, op, axis, reverse)
        for name, op in _COMBINERS.items()
    },
    "dot_general": lambda graph, shape, x, y, *, dimension_numbers: decompose.contract(graph, x, y, dimension_numbers),
    "stable_order": lambda graph, shape, keys: decompose.stable_order(graph, keys),
}
"""Primitives on real arrays, as `rule(graph, result shape, *inputs, **params)`."""

_WHOLE: dict[str, Callable[..., Sequence[Value]]] = {
    "complex": _Lowering.pack,
    "key_pack": _Lowering.pack,
    "real": lambda self, args, avals: [args[0][:1]],
    "imag": lambda self, args, avals: [args[0][1:]],
    "key_word": lambda self, args, avals, *, word: [(args[0][word],)],
    "convert_element_type": _Lowering.convert,
    "threefry2x32": _Lowering.threefry,
    "constant": _Lowering.constant,
    "counted_loop": _Lowering.counted_loop,
    "while": _Lowering.while_loop,
    "cond": _Lowering.cond,
    "optimization_barrier": _Lowering.barrier,
}
"""Primitives that see both parts of a pair, or have several results."""
