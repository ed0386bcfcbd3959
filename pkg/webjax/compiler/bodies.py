"""Each root as a scalar body: its value at one position, in terms of loads from other roots."""

import math
from collections.abc import Generator, Sequence
from typing import Any

from webjax.compiler import index as ix
from webjax.compiler.graph import UPDATES, Node, Position, broadcast_position, operand_position
from webjax.compiler.index import Index
from webjax.compiler.kernel import VARIABLES, Body, Op, Store
from webjax.core import dtypes

Visit = Generator[tuple[Node, Position], int, Any]
"""Yields an operand and a position to learn its value number. A loop drives it, so long chains need no deep stack."""


class Task:
    """The work of one root, or of one piece of an `assemble`, over its own iteration space."""

    __slots__ = ("loads", "node", "ops", "schedule", "sizes", "store", "whole")

    def __init__(
        self, node: Node, schedule: str, sizes: tuple[int, ...], ops: list[Op], store: Store, whole: bool
    ) -> None:
        self.node, self.schedule, self.sizes, self.ops, self.store = node, schedule, sizes, ops, store
        self.whole = whole
        """Whether it computes each element of `node` exactly once, so that others may use the value in place."""
        self.loads: list[tuple[Node, Any]] = [(op.attr, op.index) for op in ops if op.name == "load"]


def tasks_of(node: Node, roots: set[Node]) -> list[Task]:
    if node.op == "assemble":
        tasks, start = [], 0
        for piece in node.inputs:
            tasks.append(_Builder(node, roots).piece(piece, start))
            start += piece.shape[node.attr]
        return tasks
    builder = _Builder(node, roots)
    if node.op in UPDATES:
        return [builder.update()]
    return [
        builder.contraction()
        if node.op == "dot"
        else builder.rows()
        if node.op in ("reduce", "prefix")
        else builder.map()
    ]


def _variables(schedule: str, sizes: Sequence[int]) -> Position:
    return tuple(map(ix.variable, VARIABLES[schedule], sizes))


def _replace(position: Position, axis: int, index: Index) -> Position:
    return (*position[:axis], index, *position[axis + 1 :])


class _Builder:
    def __init__(self, root: Node, roots: set[Node]) -> None:
        self.root, self.roots, self.body = root, roots, Body()
        # Positions are interned, so that the memo can go by their identity instead of hashing them again and again.
        self._positions: dict[Position, Position] = {}
        self._memo: dict[tuple[Node, int], int] = {}

    def map(self) -> Task:
        flat = ix.variable("i", self.root.size)
        value = self.run(self.compute(self.root, self.intern(ix.unravel(flat, self.root.shape))))
        return Task(self.root, "map", (self.root.size,), self.body.ops, Store(self.root, flat, value), True)

    def piece(self, piece: Node, start: int) -> Task:
        position, axis = ix.unravel(ix.variable("i", piece.size), piece.shape), self.root.attr
        target = ix.ravel(_replace(position, axis, ix.shift(position[axis], start)), self.root.shape)
        return Task(
            self.root, "map", (piece.size,), self.body.ops, Store(self.root, target, self.value(piece, position)), False
        )

    def rows(self) -> Task:
        root, (matrix,) = self.root, self.root.inputs
        position = _variables("row", matrix.shape)
        value = self.body.add(Op(root.op, root.dtype, (self.value(matrix, position),), root.attr))
        store = Store(root, ix.ravel(position[: len(root.shape)], root.shape), value)
        return Task(root, "row" if root.op == "reduce" else "prefix", matrix.shape, self.body.ops, store, True)

    def contraction(self) -> Task:
        root, (lhs, rhs) = self.root, self.root.inputs
        sizes = (*root.shape, lhs.shape[2])
        batch, m, n, k = _variables("contraction", sizes)
        value = self.body.add(Op("dot", root.dtype, (self.value(lhs, (batch, m, k)), self.value(rhs, (batch, k, n)))))
        return Task(
            root, "contraction", sizes, self.body.ops, Store(root, ix.ravel((batch, m, n), root.shape), value), True
        )

    def update(self) -> Task:
        root, (x, updates, *indices) = self.root, self.root.inputs
        flat = ix.variable("i", updates.size)
        position = ix.unravel(flat, updates.shape)
        if root.op == "scatter":
            _, numbers, copies = root.attr
            # With several copies, the first axis is theirs, and each slice of updates goes to the next one.
            shape = x.shape[copies > 1 :]
            target, guard = self.run(self.indexed(shape, indices[0], numbers, updates.shape, position, check=True))
            if copies > 1:
                turn = ix.divide(flat, math.prod(updates.shape[axis] for axis in numbers[0]))[0]
                target = (ix.divide(turn, copies)[1], *target)
        else:
            target, guard = self.run(self.window(x, updates.shape, indices, position)), None
        store = Store(root, ix.ravel(target, x.shape), self.value(updates, position), guard, root.attr and root.attr[0])
        return Task(root, "map", (updates.size,), self.body.ops, store, False)

    def intern(self, position: Position) -> Position:
        return self._positions.setdefault(position, position)

    def value(self, node: Node, position: Position) -> int:
        def ask() -> Visit:
            return (yield node, self.intern(position))

        return self.run(ask())

    def run(self, visit: Visit) -> Any:
        stack: list[tuple[Visit, Any]] = [(visit, None)]
        answer: Any = None
        while stack:
            try:
                node, position = stack[-1][0].send(answer)
            except StopIteration as finished:
                answer = self._memo[stack.pop()[1]] = finished.value
                continue
            key = (node, id(position))
            if key in self._memo:
                answer = self._memo[key]
            elif node.op == "literal":
                answer = self.body.literal(node.attr, node.dtype)
            elif node in self.roots:
                answer = self._memo[key] = self.body.add(
                    Op("load", node.dtype, (), node, ix.ravel(position, node.shape))
                )
            else:
                answer = None
                stack.append((self.compute(node, position), key))
        return answer

    def compute(self, node: Node, position: Position) -> Visit:
        op, body = node.op, self.body
        if op == "literal":
            return body.literal(node.attr, node.dtype)
        if op == "iota":
            at = position[node.attr]
            return (
                body.add(Op("index", dtypes.int32, (), None, at)) if at.terms else body.literal(at.offset, dtypes.int32)
            )
        x = node.inputs[0]
        if op in ("view", "reshape"):
            return (yield x, self.intern(operand_position(node, position)))
        if op == "pad":
            return (yield from self.pad(node, position))
        if op == "concat":
            return (yield from self.concat(node, position))
        if op == "dynamic_slice":
            return (yield x, self.intern((yield from self.window(x, node.shape, node.inputs[1:], position))))
        if op == "gather":
            source, _ = yield from self.indexed(x.shape, node.inputs[1], node.attr, node.shape, position, check=False)
            return (yield x, self.intern(source))
        args = []
        for operand in node.inputs:
            args.append(
                (
                    yield (
                        operand,
                        position if operand.shape == node.shape else self.intern(broadcast_position(operand, position)),
                    )
                )
            )
        return body.apply(op, node.dtype, *args, attr=node.attr)

    def pad(self, node: Node, position: Position) -> Visit:
        """Outside the operand its value is still computed, from whatever the loads find, and then discarded."""
        (x, fill), body = node.inputs, self.body
        source, inside = operand_position(node, position), body.literal(True, dtypes.bool_)
        for at, read, size, (low, high, gap) in zip(position, source, x.shape, node.attr, strict=True):
            tests = [body.within(read, size)] if low > 0 or high > 0 else []
            tests += [body.within(ix.divide(ix.shift(at, -low), gap + 1)[1], 1)] if gap else []
            for test in tests:
                inside = body.apply("and", dtypes.bool_, inside, test)
        return body.apply("select", node.dtype, inside, (yield fill, self.intern(())), (yield x, self.intern(source)))

    def concat(self, node: Node, position: Position) -> Visit:
        result, start, axis = None, 0, node.attr
        for piece in node.inputs:
            at = ix.shift(position[axis], -start)
            start += piece.shape[axis]
            if (at.high >= 0 and at.low < piece.shape[axis]) or (result is None and piece is node.inputs[-1]):
                value = yield piece, self.intern(_replace(position, axis, at))
                result = (
                    value
                    if result is None
                    else self.body.apply("select", node.dtype, self.body.within(at, piece.shape[axis]), result, value)
                )
        return result

    def clamped(self, value: int, highest: int) -> Index:
        op, body = self.body.ops[value], self.body
        if op.name == "literal" or not highest:
            return ix.constant(min(max(op.attr, 0), highest) if highest else 0)
        if op.name == "index" and op.index is not None and op.index.low >= 0 and op.index.high <= highest:
            return op.index
        value = body.apply("max", dtypes.int32, value, body.literal(0, dtypes.int32))
        return ix.computed(body.apply("min", dtypes.int32, value, body.literal(highest, dtypes.int32)), highest + 1)

    def window(self, x: Node, shape: Sequence[int], starts: Sequence[Node], position: Position) -> Visit:
        source = []
        for start, at, size, limit in zip(starts, position, shape, x.shape, strict=True):
            first = self.clamped((yield start, self.intern(())), limit - size) if size < limit else ix.ZERO
            source.append(ix.combine((first, 1), (at, 1)))
        return tuple(source)

    def indexed(
        self,
        extent: Sequence[int],
        indices: Node,
        numbers: Any,
        shape: Sequence[int],
        position: Position,
        *,
        check: bool,
    ) -> Visit:
        """Where a gather or scatter reaches into `extent`, and with `check` whether its slice is in bounds."""
        window_dims, dropped, indexed_axes, x_batch, index_batch = numbers
        outer = [at for axis, at in enumerate(position) if axis not in window_dims]
        window_of = dict(
            zip([d for d in range(len(extent)) if d not in dropped and d not in x_batch], window_dims, strict=True)
        )
        source = [position[window_of[d]] if d in window_of else ix.ZERO for d in range(len(extent))]
        for d, paired in zip(x_batch, index_batch, strict=True):
            source[d] = outer[paired]
        body, inside = self.body, self.body.literal(True, dtypes.bool_)
        for entry, d in enumerate(indexed_axes):
            start = yield indices, self.intern((*outer, ix.constant(entry)))
            highest = extent[d] - (shape[window_of[d]] if d in window_of else 1)
            source[d] = ix.combine((source[d], 1), (self.clamped(start, highest), 1))
            for test, bound in (("ge", 0), ("le", highest)) if check else ():
                inside = body.apply(
                    "and",
                    dtypes.bool_,
                    inside,
                    body.apply(test, dtypes.bool_, start, body.literal(bound, dtypes.int32)),
                )
        return tuple(source), inside
