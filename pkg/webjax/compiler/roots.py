"""Chooses the roots: the nodes that are computed once. All others are recomputed inside the roots that use them."""

from typing import Any, NamedTuple

from webjax.compiler.graph import (
    ANCHORS,
    IN_MEMORY,
    OPAQUE,
    UPDATES,
    VIEWS,
    Graph,
    Node,
    is_elementwise,
    storage_of,
    underlying,
)
from webjax.compiler.kernel import CODE_SIZES

_ALWAYS = IN_MEMORY | ANCHORS | UPDATES | OPAQUE | {"assemble"}
_COSTS = {
    **dict.fromkeys(("literal", "iota", "view", "reshape"), 0),
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log1p", "sin", "cos", "tanh", "atan2", "pow", "rem", "gather"), 5),
    "threefry": 50,
}
_LOAD_COST = 2
_CHEAP, _CHEAP_SCALAR = 6, 16
"""The cost up to which computing a node again beats storing it."""
_LONGEST_CHAIN = 400
"""Drivers compile a very long shader more slowly than several short ones."""

_SEVERAL, _TILED = object(), object()


class Roots(NamedTuple):
    nodes: list[Node]
    """The live roots, in order."""
    buffers: set[Node]
    """Those that must be in memory, whatever they are fused with."""
    large: set[Node]
    """The nodes that would take two bindings."""


def _needs_buffers(node: Node) -> tuple[Node, ...]:
    return node.inputs if node.op in OPAQUE else node.inputs[:1] if node.op in UPDATES else ()


def _costs(graph: Graph) -> dict[Node, int]:
    """The work to compute one element of each node, if only the nodes that must be are stored."""
    costs: dict[Node, int] = {}
    for node in graph.nodes:
        if node.op in _ALWAYS:
            costs[node] = _LOAD_COST if node.size > 1 else 1
        else:
            costs[node] = min(_COSTS.get(node.op, 1) + sum(costs[x] for x in node.inputs), 1000)
    return costs


def choose_roots(graph: Graph) -> Roots:
    costs = _costs(graph)
    buffers = set(map(storage_of, graph.outputs))
    # A node's context names the one place at which its root reads it. It is _SEVERAL if each element is needed
    # more than once, and _TILED if a contraction needs it once for each tile.
    contexts: dict[Node, Any] = dict.fromkeys([*buffers, *graph.effects])
    roots: set[Node] = set()
    for node in reversed(graph.nodes):
        if node not in contexts:
            continue
        context = contexts[node]
        if node.op in _ALWAYS or node in buffers or _worth_storing(node, context, costs[node]):
            roots.add(node)
            context = _TILED if node.op == "dot" else node
        elif node.op in VIEWS and context is not _SEVERAL and context is not _TILED:
            context = node
        if not node.size:
            continue
        whole = _needs_buffers(node)
        for operand in map(storage_of, whole):
            buffers.add(operand)
            contexts.setdefault(operand, None)
        for operand in node.inputs[len(whole) :]:
            repeated = operand.size < node.size and node.op not in ("pad", "concat", "assemble", "result", *UPDATES)
            own = _SEVERAL if repeated and context is not _TILED else context
            known = contexts.setdefault(operand, own)
            if known is not own:
                contexts[operand] = _TILED if _TILED in (known, own) else _SEVERAL
    live = [node for node in graph.nodes if node in contexts]
    large = {node for node in live if node.nbytes > graph.target.max_binding_bytes}
    while _enforce_limits(live, roots, graph.target.max_buffers - 1 - bool(large), large):
        pass
    return Roots([node for node in live if node in roots], buffers, large)


def _worth_storing(node: Node, context: Any, cost: int) -> bool:
    if not node.inputs or not (is_elementwise(node) or node.op == "gather"):
        return False
    if context is _TILED and node.size > 1:
        return node.op != "convert" and any(underlying(x).op != "literal" for x in node.inputs)
    return context in (_SEVERAL, _TILED) and cost > (_CHEAP if node.size > 1 else _CHEAP_SCALAR)


def _enforce_limits(live: list[Node], roots: set[Node], max_sources: int, large: set[Node]) -> bool:
    """Adds roots until none reads more buffers than can be bound, or the buffer that it overwrites, or is too long.

    Returns whether to look again: a new root is one more buffer for the nodes that were counted before it became one.
    """
    again = False
    sources: dict[Node, frozenset[Node]] = {}
    depths: dict[Node, int] = {}

    def promote(operand: Node) -> None:
        nonlocal again
        again |= operand not in roots
        make_root(operand)

    def make_root(node: Node) -> None:
        roots.add(node)
        sources[node], depths[node] = frozenset([node]), 0

    for node in live:
        operands = () if node.op in OPAQUE or node.op in IN_MEMORY or not node.size else node.inputs
        if node.op in UPDATES:
            operands = operands[1:]
            for operand in operands:
                if storage_of(node.inputs[0]) in sources[operand]:
                    promote(operand)
        reads = frozenset().union(*[sources[x] for x in operands]) if node.op != "assemble" else frozenset()
        while len(reads) + len(reads & large) > max_sources:
            widest = max(operands, key=lambda x: len(sources[x]))
            if len(sources[widest]) == 1:
                break
            promote(widest)
            reads = frozenset().union(*[sources[x] for x in operands])
        sources[node], depths[node] = reads, CODE_SIZES.get(node.op, 1) + max([depths[x] for x in operands], default=0)
        if node in roots or (depths[node] > _LONGEST_CHAIN and is_elementwise(node)):
            make_root(node)
    return again
