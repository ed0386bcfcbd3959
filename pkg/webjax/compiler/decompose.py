"""Reductions, contractions, scans, scatters and sorts in canonical form, split so that they fill a device."""

import math
from collections.abc import Sequence
from typing import Any

from webjax.compiler.graph import IN_MEMORY, Graph, Node, memory_strides, underlying
from webjax.core import dtypes
from webjax.core.dtypes import DType

_GROUP_ELEMENTS = 8192
"""About how many elements one workgroup should reduce."""
_ENOUGH_GROUPS = 512
_SMALL_CONTRACTION = 1 << 15
"""Up to this many products, tiles do not pay for themselves."""
_LARGE_CONTRACTION = 1 << 28
_CROWDED = 16
_PAIRWISE_LENGTH = 32
"""Up to this length, comparing all pairs beats a scan or a sort, because it fuses with its neighbours."""
PREFIX_LENGTH = 512
"""The longest row that one workgroup scans."""


def identity(op: str, dtype: DType) -> Any:
    if op in ("max", "min"):
        return dtypes.extreme(dtype, highest=op == "min")
    if op == "and":
        return -1 if dtypes.KIND[dtype] == "i" else dtypes.extreme(dtype, highest=True)
    return int(op == "mul")


def _widened(graph: Graph, x: Node) -> Node:
    """Accumulators have at least 32 bits."""
    wide = {"f": dtypes.float32, "i": dtypes.int32}.get(dtypes.KIND[x.dtype], dtypes.uint32)
    return x if x.dtype.itemsize >= 4 else graph.convert(x, wide)


def _chunk_size(length: int, wanted: int) -> int:
    """A size near `wanted` that divides `length` and keeps vectors aligned, or else `wanted`."""
    near = sorted(range(wanted // 8 * 4 or 4, 2 * wanted + 1, 4), key=lambda size: abs(size - wanted))
    return next((size for size in near if length % size == 0), wanted)


def _chunked(graph: Graph, x: Node, axis: int, chunk: int, fill: Any) -> Node:
    """Splits `axis` in two, the second of size `chunk`."""
    x = graph.pad_axis(x, fill, axis, 0, -x.shape[axis] % chunk)
    return graph.reshape(x, (*x.shape[:axis], x.shape[axis] // chunk, chunk, *x.shape[axis + 1 :]))


def reduce(graph: Graph, x: Node, op: str, axes: Sequence[int]) -> Node:
    kept = [axis for axis in range(len(x.shape)) if axis not in axes]
    shape = tuple(x.shape[axis] for axis in kept)
    if not x.size:
        return graph.literal(identity(op, x.dtype), x.dtype, shape)
    if math.prod(shape) == x.size:
        return graph.reshape(x, shape)
    matrix = graph.grouped(_widened(graph, x), kept, axes)
    return graph.convert(graph.reshape(_reduce_rows(graph, matrix, op), shape), x.dtype)


def _reduce_rows(graph: Graph, matrix: Node, op: str) -> Node:
    rows, columns = matrix.shape
    if columns > 1024:
        row_stride, column_stride = memory_strides(matrix)
        side_by_side = min(rows, 32) if 0 < row_stride < column_stride else 1
        # A GPU's workgroup takes as few as eight such rows, which is cheaper than a second kernel.
        fewest = min(side_by_side, 8) if rows >= 256 and rows % 4 == 0 and not graph.target.sequential else side_by_side
        if columns * fewest > 4 * _GROUP_ELEMENTS and rows < _ENOUGH_GROUPS * side_by_side:
            chunk = _chunk_size(columns, _GROUP_ELEMENTS // side_by_side // 4 * 4)
            rest = columns % chunk
            if rest and graph.target.sequential and underlying(matrix).op in IN_MEMORY:
                # Padding would cost a test at every load, so the last columns are reduced by themselves.
                parts = [
                    graph.view(matrix, (rows, size), [(0, ((0, 1),)), (start, ((1, 1),))])
                    for start, size in ((0, columns - rest), (columns - rest, rest))
                ]
                return graph.apply(op, *[reduce(graph, part, op, [1]) for part in parts])
            chunks = _chunked(graph, matrix, 1, chunk, identity(op, matrix.dtype))
            order = [1, 0] if side_by_side > 1 else [0, 1]
            flat = graph.grouped(chunks, order, [2])
            partial = graph.add("reduce", [flat], op, flat.shape[:1], flat.dtype)
            return reduce(graph, graph.reshape(partial, [chunks.shape[axis] for axis in order]), op, [order.index(1)])
    return graph.add("reduce", [matrix], op, (rows,), matrix.dtype)


def contract(graph: Graph, lhs: Node, rhs: Node, dimension_numbers: Any) -> Node:
    (lhs_sum, rhs_sum), (lhs_batch, rhs_batch) = dimension_numbers
    lhs_free = [axis for axis in range(len(lhs.shape)) if axis not in lhs_sum and axis not in lhs_batch]
    rhs_free = [axis for axis in range(len(rhs.shape)) if axis not in rhs_sum and axis not in rhs_batch]
    shape = (*[lhs.shape[axis] for axis in (*lhs_batch, *lhs_free)], *[rhs.shape[axis] for axis in rhs_free])
    if not lhs.size:
        return graph.literal(0, lhs.dtype, shape)
    order = list(range(len(shape)))
    if max(len(lhs_sum), len(lhs_free), len(rhs_free)) > 1:
        # Axes that merge may do so in any order. The one that is closest in memory goes last.
        left, right = memory_strides(lhs), memory_strides(rhs)
        side, larger, strides = (0, lhs, left) if lhs.size >= rhs.size else (1, rhs, right)
        pairs = sorted(zip(lhs_sum, rhs_sum, strict=True), key=lambda pair: -strides[pair[side]])
        if pairs and larger.shape[pairs[-1][side]] < 8:
            # Too short to be read in runs, like a convolution's taps. A long last axis keeps the indices simple.
            pairs.sort(key=lambda pair: larger.shape[pair[side]] >= 8)
        lhs_sum, rhs_sum = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        rows, columns = sorted(lhs_free, key=lambda a: -left[a]), sorted(rhs_free, key=lambda a: -right[a])
        order[len(lhs_batch) :] = [
            *[len(lhs_batch) + lhs_free.index(axis) for axis in rows],
            *[len(lhs_batch) + len(rows) + rhs_free.index(axis) for axis in columns],
        ]
        lhs_free, rhs_free = rows, columns
    a = graph.grouped(_widened(graph, lhs), lhs_batch, lhs_free, lhs_sum)
    b = graph.grouped(_widened(graph, rhs), rhs_batch, rhs_sum, rhs_free)
    product = graph.reshape(_matrix_product(graph, a, b), [shape[axis] for axis in order])
    return graph.convert(graph.untranspose(product, order), lhs.dtype)


def _repacked(graph: Graph, x: Node, order: list[int]) -> Node:
    """A small operand is read once for every tile. If it is scattered, storing it in `order` first is cheaper."""
    if 1 in memory_strides(x)[1:]:
        return x
    ordered = graph.transpose(x, order)
    return graph.untranspose(graph.apply("copy", ordered), order)


def _matrix_product(graph: Graph, a: Node, b: Node) -> Node:
    (batch, m, k), n = a.shape, b.shape[2]
    small = _SMALL_CONTRACTION // 16 if graph.target.sequential else _SMALL_CONTRACTION
    if min(m, n) < 4 or k < 4 or m * n < 64 or m * n * k * batch <= small:
        space = (batch, m, n, k)
        left = graph.broadcast(a, space, (0, 1, 3))
        right = graph.broadcast(b, space, (0, 3, 2))
        return reduce(graph, graph.apply("mul", left, right), "add", [3])
    if m * n * k * batch >= _LARGE_CONTRACTION:
        a = _repacked(graph, a, [0, 2, 1]) if 16 * m <= n else a
        b = _repacked(graph, b, [0, 1, 2]) if 16 * n <= m else b
    tiles = batch * -(-m // 32) * -(-n // 32)
    splits = min(k // 512, _ENOUGH_GROUPS // tiles)
    if splits < 4:
        return graph.add("dot", [a, b], None, (batch, m, n), a.dtype)
    chunk = _chunk_size(k, -(-k // (64 * splits)) * 64)
    a, b = (
        graph.grouped(_chunked(graph, a, 2, chunk, 0), [2, 0], [1], [3]),
        graph.grouped(_chunked(graph, b, 1, chunk, 0), [1, 0], [2], [3]),
    )
    partial = graph.add("dot", [a, b], None, (a.shape[0], m, n), a.dtype)
    return reduce(graph, graph.reshape(partial, (a.shape[0] // batch, batch, m, n)), "add", [0])


def _reversed(graph: Graph, matrix: Node) -> Node:
    return graph.view(matrix, matrix.shape, [(0, ((0, 1),)), (matrix.shape[1] - 1, ((1, -1),))])


def accumulate(graph: Graph, x: Node, op: str, axis: int, reverse: bool) -> Node:
    order = [*[d for d in range(len(x.shape)) if d != axis], axis]
    matrix = graph.grouped(_widened(graph, x), order[:-1], [axis])
    result = _reversed(graph, _prefix(graph, _reversed(graph, matrix), op)) if reverse else _prefix(graph, matrix, op)
    return graph.convert(graph.untranspose(graph.reshape(result, [x.shape[d] for d in order]), order), x.dtype)


def _prefix(graph: Graph, matrix: Node, op: str) -> Node:
    (rows, length), neutral = matrix.shape, identity(op, matrix.dtype)
    if length <= (1 if graph.target.sequential else _PAIRWISE_LENGTH):
        space = (rows, length, length)
        earlier = graph.apply("le", graph.iota(space, 2), graph.iota(space, 1), dtype=dtypes.bool_)
        terms = graph.apply(
            "select", earlier, graph.literal(neutral, matrix.dtype), graph.broadcast(matrix, space, (0, 2))
        )
        return reduce(graph, terms, op, [2])
    if length <= PREFIX_LENGTH:
        return graph.add("prefix", [matrix], op, matrix.shape, matrix.dtype)
    # Scan each block by itself, and start it from the scan of the totals of the blocks before it.
    blocks = _chunked(graph, matrix, 1, PREFIX_LENGTH, neutral)
    starts = graph.pad_axis(_prefix(graph, reduce(graph, blocks, op, [2]), op), neutral, 1, 1, -1)
    within = graph.reshape(_prefix(graph, graph.grouped(blocks, [0, 1], [2]), op), blocks.shape)
    whole = graph.grouped(graph.apply(op, graph.broadcast(starts, blocks.shape, (0, 1)), within), [0], [1, 2])
    return graph.view(whole, matrix.shape, [(0, ((0, 1),)), (0, ((1, 1),))])


def scatter(graph: Graph, x: Node, indices: Node, updates: Node, combine: str | None, numbers: Any) -> Node:
    if not updates.size:
        return x
    copies = min(updates.size // (4 * x.size), 4096)
    if combine is None or copies < _CROWDED or x.dtype.itemsize != 4 or graph.target.name != "webgpu":
        return graph.add("scatter", [x, updates, indices], (combine, numbers, 1), x.shape, x.dtype)
    # Threads that hit one place take turns. So they spread over many copies of it, which are then reduced.
    shape = (copies, *x.shape)
    blank = graph.literal(identity(combine, x.dtype), x.dtype, shape)
    spread = graph.add("scatter", [blank, updates, indices], (combine, numbers, copies), shape, x.dtype)
    return graph.apply(combine, x, reduce(graph, spread, combine, [0]))


def stable_order(graph: Graph, keys: Node) -> Node:
    length = keys.shape[-1]
    matrix = graph.reshape(keys, (keys.size // length, length))
    if length > _PAIRWISE_LENGTH:
        return graph.new(
            "result", [graph.new("stable_order", [matrix], None, (), keys.dtype)], 0, keys.shape, dtypes.int32
        )
    space = (*matrix.shape, length)
    own, other = graph.broadcast(matrix, space, (0, 1)), graph.broadcast(matrix, space, (0, 2))
    first, second = graph.iota(space, 1), graph.iota(space, 2)

    def test(op: str, x: Node, y: Node) -> Node:
        return graph.apply(op, x, y, dtype=dtypes.bool_)

    ahead = graph.apply("select", test("lt", second, first), test("lt", other, own), test("le", other, own))
    rank = reduce(graph, graph.convert(ahead, dtypes.int32), "add", [2])
    lands = test("eq", graph.broadcast(rank, space, (0, 2)), first)
    return graph.reshape(
        reduce(graph, graph.apply("select", lands, graph.literal(0, dtypes.int32), second), "add", [2]), keys.shape
    )
