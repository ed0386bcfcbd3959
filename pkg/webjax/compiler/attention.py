"""Decides whether a GPU runs attention as routines, which never store the scores, and how they are tiled."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax.compiler.decompose import reduce
from webjax.compiler.graph import Graph, Node, Target
from webjax.core import dtypes
from webjax.core.avals import Shape

PRIMITIVES = {"attention": ("output",), "attention_backward": ("query gradient", "key gradients")}
"""The routines of each primitive."""
_FEWEST_ROWS = 8192
"""Over all heads. A routine divides only its rows among workgroups, so with fewer the contractions are faster."""
_ENOUGH_GROUPS = 256
_ACCUMULATORS = 128
"""How many of a thread's registers may hold results."""


class Tiling(NamedTuple):
    """A workgroup owns `rows` tokens, and meets the other side's tokens `lanes * thread_columns` at a time."""

    rows: int
    thread_rows: int
    lanes: int
    """How many threads share a row. They divide its scores between them, and also its features."""
    thread_columns: int
    depth: int
    """How much of a summed axis is in workgroup memory at once."""

    @property
    def columns(self) -> int:
        return self.lanes * self.thread_columns

    @property
    def threads(self) -> int:
        return self.rows // self.thread_rows * self.lanes

    def thread_quads(self, features: int) -> int:
        """How many vectors of a row's features each thread accumulates."""
        return -(-features // (4 * self.lanes))

    def shared_vectors(self, features: int) -> int:
        """Room for the operands of either product with their padding."""
        widest = max(self.columns // 4, self.thread_quads(features) * self.lanes)
        return self.depth * (self.rows // 4 + widest + 1)


class Attention(NamedTuple):
    """One routine. It reads float32 [batch, tokens, heads, features], with features in whole vectors.

    Its operands are the query, key and value; for a gradient, the output's cotangent and each query's peak, total and
    output . cotangent; and then the `extras`. "key gradients" gives those of the key and the value for each query head.
    """

    gives: str
    query: Shape
    key: Shape
    scale: float
    back: int | None
    ahead: int | None
    extras: tuple[tuple[str, Shape], ...]
    """The shapes of "bias", "mask" and "lengths", where there are any."""
    tiling: Tiling

    @property
    def result_shapes(self) -> list[Shape]:
        batch, queries, heads, features = self.query
        if self.gives == "key gradients":
            return [(batch, self.key[1], heads, features)] * 2
        return [self.query, (batch, heads, queries, 2)] if self.gives == "output" else [self.query]

    @property
    def result_bytes(self) -> list[int]:
        return [4 * math.prod(shape) for shape in self.result_shapes]


def choose_tiling(gives: str, problems: int, tokens: int, features: int, target: Target) -> Tiling | None:
    """The largest tiles that fit in registers and workgroup memory, and still make enough workgroups."""
    if problems * tokens < _FEWEST_ROWS or features > 256:
        return None
    lanes = 4 if features <= 16 else 8 if features <= 32 or 64 < features <= 96 else 16
    thread_columns = 8 if lanes == 4 else 4
    sums, scores = 1 + (gives == "key gradients"), 1 + (gives != "output")
    per_row = sums * 4 * -(-features // (4 * lanes)) + scores * thread_columns
    thread_rows = 8 if 8 * per_row <= _ACCUMULATORS else 4
    rows = min(128 // lanes * thread_rows, 128)
    while rows > 32 and (rows >= 2 * tokens or problems * -(-tokens // rows) < _ENOUGH_GROUPS):
        rows, thread_rows = rows // 2, 4
    candidates = (Tiling(rows, thread_rows, lanes, thread_columns, depth) for depth in (32, 16))
    return next((x for x in candidates if 16 * x.shared_vectors(features) <= target.shared_bytes), None)


def attention_routines(graph: Graph, primitive: str, operands: Sequence[Node], options: Any) -> list[Node] | None:
    """The primitive's results, or None where its lowering has to do."""
    target, (query, key) = graph.target, operands[:2]
    batch, queries, heads, features = query.shape
    if target.name != "webgpu" or target.software:
        return None
    padding, whole = -features % 4, 3 if primitive == "attention" else 4
    extras = tuple(zip(options.extras, [x.shape for x in operands[len(operands) - len(options.extras) :]], strict=True))
    inputs = [*[graph.pad_axis(x, 0, 3, 0, padding) for x in operands[:whole]], *operands[whole:]]
    results = []
    for gives in PRIMITIVES[primitive]:
        tokens = key.shape[1] if gives == "key gradients" else queries
        tiling = choose_tiling(gives, batch * heads, tokens, features + padding, target)
        if tiling is None or len(inputs) + 2 > target.max_buffers:
            return None
        shapes = inputs[0].shape, inputs[1].shape
        routine = Attention(gives, *shapes, options.scale, options.back, options.ahead, extras, tiling)
        node = graph.new("attention", inputs, routine, (), query.dtype)
        results += [graph.new("result", [node], i, x, dtypes.float32) for i, x in enumerate(routine.result_shapes)]

    def unpadded(x: Node) -> Node:
        return graph.view(x, (*x.shape[:3], features), [(0, ((axis, 1),)) for axis in range(4)])

    def summed_over_group(x: Node) -> Node:
        return reduce(graph, graph.reshape(x, (*key.shape[:3], heads // key.shape[2], features)), "add", [3])

    if primitive == "attention":
        return [unpadded(results[0]), results[1]]
    return [unpadded(results[0]), *[summed_over_group(unpadded(x)) for x in results[1:]]]
