"""The map, row and prefix schedules."""

import math
from collections.abc import Iterable, Sequence

from webjax.compiler import index as ix
from webjax.compiler.decompose import identity
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel, Op
from webjax.compiler.wasm import elementwise
from webjax.compiler.wasm.encoding import IF, MATH
from webjax.compiler.wasm.function import SCRATCH_BYTES, Function, Term
from webjax.compiler.wasm.loops import access_cost, axes_of, ceil_div, flat, most_lanes, sweep
from webjax.compiler.wasm.scope import Buffer, Scope, lane, operand_buffers
from webjax.core.dtypes import KIND

COSTLY = frozenset({*MATH, "threefry"})
_UNROLL = 4
_SHORT_SUM = 128
"""A running sum of up to this many terms has a small enough rounding error."""


def _may_unroll(kernel: Kernel, size: int, lanes: int) -> bool:
    """Whether several vectors at a time, along an axis of this size, repay their longer code."""
    ops = len(kernel.ops)
    return ops <= 160 and kernel.work >= 1024 * max(ops, 16) and size >= 4 * _UNROLL * lanes


def _transposed_axis(kernel: Kernel, axes: Sequence[int]) -> int | None:
    """An outer axis along which a load is contiguous, if the last axis takes that load from line to line."""
    for op in kernel.ops:
        if op.name == "load" and op.index and ix.stride(op.index, "i") >= 16:
            for axis, size in enumerate(axes[:-1]):
                step = ix.evaluate(op.index, {"i": math.prod(axes[axis + 1 :])}) - ix.evaluate(op.index, {})
                if size >= 16 and abs(step) == 1:
                    return axis
    return None


def emit_map(function: Function, kernel: Kernel) -> None:
    buffers, axes = operand_buffers(function, kernel), axes_of(kernel, "i", kernel.work)
    lanes = min(most_lanes(kernel), axes[-1])
    # A scatter's updates are applied once each and in order.
    scatters = any(store.guard is not None or store.combine for store in kernel.stores)
    while scatters and axes[-1] % lanes:
        lanes -= 1
    large = not scatters and _may_unroll(kernel, axes[-1], lanes)
    turned = _transposed_axis(kernel, axes) if large else None
    # Several vectors fill a cache line of a transposition, and hide the latency of a long chain of operations.
    vectors = _UNROLL if turned is not None or (large and any(op.name in COSTLY for op in kernel.ops)) else 1
    outer = [1 if axis == turned else size for axis, size in enumerate(axes)]
    with (
        sweep(function, outer, vectors * lanes, shared=not scatters) as position,
        function.loop(1 if turned is None else axes[turned]) as innermost,
    ):
        first = flat([innermost if axis == turned else at for axis, at in enumerate(position)], axes, lane(lanes))
        scopes = [Scope(function, kernel, buffers, {"i": ix.shift(first, v * lanes)}, lanes) for v in range(vectors)]
        for number in range(len(kernel.ops) if vectors > 1 else 0):
            for scope in scopes:
                scope.value(number)
        for scope in scopes:
            for store in kernel.stores:
                scope.store(store)


def _neutral(function: Function, op: Op) -> Term:
    return elementwise.literal(function, identity(op.attr, op.dtype), op.dtype)


def _combine_all(op: Op, parts: Sequence[Term]) -> Term:
    if len(parts) == 1:
        return parts[0].named()
    half = len(parts) // 2
    return elementwise.accumulate(
        op.attr, _combine_all(op, parts[:half]), _combine_all(op, parts[half:]), op.dtype
    ).named()


class _Totals:
    """Several sets of running totals. A long sum of floats is taken in stretches, so that its error stays small."""

    def __init__(self, function: Function, ops: dict[int, Op], sets: int, steps: int) -> None:
        self.function, self.ops, self.stretch = function, ops, 1 << (math.isqrt(steps).bit_length())
        self.sets = [{n: function.mutable(_neutral(function, op)) for n, op in ops.items()} for _ in range(sets)]
        long = [n for n, op in ops.items() if steps > _SHORT_SUM and op.attr == "add" and KIND[op.dtype] == "f"]
        self.earlier = [{n: function.mutable(_neutral(function, ops[n])) for n in long} for _ in range(sets)]
        self.steps = function.mutable(function.constant(0)) if long else None

    def end_step(self) -> None:
        function = self.function
        if self.steps is None:
            return
        function.assign(self.steps, self.steps + 1)
        with function.block((self.steps & (self.stretch - 1)).op("eqz").code + IF):
            for current, earlier in zip(self.sets, self.earlier, strict=True):
                for number, total in earlier.items():
                    function.assign(total, total + current[number])
                    function.assign(current[number], total.like(0.0))

    def results(self, number: int) -> list[Term]:
        return [
            earlier[number] + current[number] if number in earlier else current[number]
            for current, earlier in zip(self.sets, self.earlier, strict=True)
        ]


class _Rows:
    """Passes over each row once for each layer of dependent reductions. Lanes lie along a row, or `across` rows."""

    def __init__(self, function: Function, kernel: Kernel) -> None:
        self.function, self.kernel, self.buffers = function, kernel, operand_buffers(function, kernel)
        self.rows, self.columns = axes_of(kernel, "row", kernel.sizes[0]), axes_of(kernel, "column", kernel.sizes[1])
        self.across = self._cost("row", self.rows[-1]) < self._cost("column", self.columns[-1])
        along = (self.rows if self.across else self.columns)[-1]
        self.lanes = min(most_lanes(kernel), along)
        self.unroll = _UNROLL if _may_unroll(kernel, along, self.lanes) else 1
        self.height = self.unroll * self.lanes if self.across else 1
        """The rows that are done together."""
        layers: list[int] = []
        for op in kernel.ops:
            layers.append(max([layers[need] for need in op.needs()], default=0) + (op.name == "reduce"))
        reductions = [number for number, op in enumerate(kernel.ops) if op.name == "reduce"]
        self.per_element = [store for store in kernel.stores if "column" in ix.mentions(store.index)]
        count = max([layers[n] for n in reductions] + [layers[store.value] + 1 for store in self.per_element])
        self.reductions = [[n for n in reductions if layers[n] == layer + 1] for layer in range(count)]
        self.stores = [[store for store in self.per_element if layers[store.value] == layer] for layer in range(count)]
        self.kept: dict[int, tuple[int, Buffer]] = {}
        """Costly values that later passes read from scratch memory, with the pass that computes each."""
        self.recalled = self._plan_keeping()

    def _cost(self, name: str, size: int) -> float:
        """The instructions for one element, with lanes along this variable."""
        kernel, lanes = self.kernel, min(most_lanes(self.kernel), size)
        indices = [op.index for op in kernel.ops if op.name == "load" and op.index] + [s.index for s in kernel.stores]
        inner = [index for index in indices if "column" in ix.mentions(index)]
        work = access_cost(inner, name, lanes) + sum(20 if op.name in COSTLY else 1 for op in kernel.ops)
        folding = 12 / kernel.sizes[1] if name == "column" else 0
        return work * ceil_div(size, lanes) / size + folding

    def _needed(self, roots: Iterable[int], known: Iterable[int] = ()) -> set[int]:
        """The values that a pass touches to compute `roots`."""
        seen, stack, stops = set(), list(roots), set(known)
        while stack:
            number = stack.pop()
            if number not in seen and self.kernel.ops[number].name != "reduce":
                seen.add(number)
                stack.extend(() if number in stops else self.kernel.ops[number].needs())
        return seen

    def _plan_keeping(self) -> list[set[int]]:
        """For each pass, the values that it does not compute again."""
        ops, size = self.kernel.ops, self.kernel.sizes[1] * self.height
        varying, costly = set[int](), set[int]()
        for number, op in enumerate(ops):
            if op.name != "reduce" and (varying & {*op.needs()} or (op.index and "column" in ix.mentions(op.index))):
                varying.add(number)
                costly |= {number} if op.name in COSTLY or costly & {*op.needs()} else set()
        first: dict[int, int] = {}
        recalled: list[set[int]] = []
        for layer, (reductions, stores) in enumerate(zip(self.reductions, self.stores, strict=True)):
            roots = [*[ops[number].args[0] for number in reductions], *[store.value for store in stores]]
            for number in sorted(self._needed(roots, first) & first.keys() - self.kept.keys()):
                if (len(self.kept) + 1) * size * 8 <= SCRATCH_BYTES:
                    address = (self.function.scratch + len(self.kept) * size * 8).named()
                    self.kept[number] = first[number], Buffer(address, ops[number].dtype, size, True)
            needed = self._needed(roots, self.kept)
            recalled.append(needed & self.kept.keys())
            first = {n: layer for n in needed & costly if KIND[ops[n].dtype] == "f"} | first
        return recalled

    def emit(self) -> None:
        function, kernel = self.function, self.kernel
        with sweep(function, self.rows, self.height, shared=True) as position:
            self.places = [ix.shift(lane(self.lanes), at) for at in range(0, self.height, self.lanes)]
            self.places = self.places if self.across else [ix.ZERO]
            lanes = self.lanes if self.across else 1
            self.outer = [
                Scope(function, kernel, self.buffers, {"row": flat(position, self.rows, at)}, lanes)
                for at in self.places
            ]
            for layer in range(len(self.reductions)):
                (self._pass_across if self.across else self._pass_along)(layer)
            for scope in self.outer:
                for store in kernel.stores:
                    if store not in self.per_element:
                        scope.store(store)

    def _totals(self, layer: int, steps: int) -> _Totals:
        return _Totals(self.function, {n: self.kernel.ops[n] for n in self.reductions[layer]}, self.unroll, steps)

    def _visit(self, layer: int, part: int, column: Index, totals: dict[int, Term], fresh: Term | None = None) -> None:
        """One vector of a pass. Only its `fresh` lanes count towards the totals."""
        function, outer = self.function, self.outer[part]
        scope = Scope(function, self.kernel, self.buffers, {**outer.variables, "column": column}, self.lanes)
        scope.values, scope.wide = dict(outer.values), set(outer.wide)
        place = ix.combine((column, self.height), (self.places[part], 1))
        for number in self.recalled[layer]:
            scope.define(number, scope.load(self.kept[number][1], place), True)
        for number, total in totals.items():
            op = self.kernel.ops[number]
            term = scope.value(op.args[0])
            term = elementwise.select(fresh, term, _neutral(function, op)).named() if fresh else term
            function.assign(total, elementwise.accumulate(op.attr, total, term, op.dtype))
        for store in self.stores[layer]:
            scope.store(store)
        for number, (first, buffer) in self.kept.items():
            if first == layer:
                scope.write(buffer, place, scope.value(number))

    def _pass_across(self, layer: int) -> None:
        totals = self._totals(layer, self.kernel.sizes[1])
        with sweep(self.function, self.columns) as position:
            for part, own in enumerate(totals.sets):
                self._visit(layer, part, flat(position, self.columns), own)
            totals.end_step()
        for number in self.reductions[layer]:
            for scope, total in zip(self.outer, totals.results(number), strict=True):
                scope.define(number, total, True)

    def _pass_along(self, layer: int) -> None:
        function, axes, lanes = self.function, self.columns, self.lanes
        if not self.reductions[layer]:
            with sweep(function, axes, lanes) as position:
                self._visit(layer, 0, flat(position, axes, lane(lanes)), {})
            return
        totals, done = self._totals(layer, self.kernel.sizes[1] // (lanes * self.unroll)), 0
        with sweep(function, axes[:-1]) as position:
            first = flat(position, axes, lane(lanes))
            for vectors in (self.unroll, 1):
                steps = (axes[-1] - done) // (vectors * lanes)
                if steps:
                    with function.loop(steps) as step:
                        for vector in range(vectors):
                            column = ix.combine((first, 1), (step, vectors * lanes), offset=done + vector * lanes)
                            self._visit(layer, 0, column, totals.sets[vector])
                        totals.end_step()
                done += steps * vectors * lanes
            if done < axes[-1]:
                start = axes[-1] - lanes
                fresh = function.constants([-(start + i >= done) for i in range(4)], "i32x4")
                self._visit(layer, 0, ix.shift(first, start), totals.sets[0], fresh)
        for number in self.reductions[layer]:
            op = self.kernel.ops[number]
            total = _combine_all(op, totals.results(number))
            parts = [total.shuffled([i], op.dtype.itemsize) for i in range(lanes)] if lanes > 1 else [total]
            self.outer[0].define(number, _combine_all(op, parts), False)


def emit_rows(function: Function, kernel: Kernel) -> None:
    _Rows(function, kernel).emit()


def emit_prefix(function: Function, kernel: Kernel) -> None:
    """Scans each vector by doubling, and carries its last lane into the next."""
    number, op = next((number, op) for number, op in enumerate(kernel.ops) if op.name == "prefix")
    buffers, rows, columns = operand_buffers(function, kernel), axes_of(kernel, "row", kernel.sizes[0]), kernel.sizes[1]
    lanes, unit = 1 if columns % most_lanes(kernel) else most_lanes(kernel), op.dtype.itemsize
    neutral, whole = _neutral(function, op), 16 // unit
    with sweep(function, rows, shared=True) as position:
        carry = function.mutable(neutral)
        with sweep(function, [columns], lanes) as (column,):
            variables = {"row": flat(position, rows), "column": flat([column], [columns], lane(lanes))}
            scope = Scope(function, kernel, buffers, variables, lanes)
            own = scope.value(op.args[0])
            for distance in (1, 2)[: lanes // 2]:
                own = _combine_all(
                    op, [neutral.shuffled(range(whole - distance, 2 * whole - distance), unit, own), own]
                )
            scope.define(number, elementwise.accumulate(op.attr, carry, own, op.dtype), True)
            function.assign(carry, scope.values[number].shuffled([lanes - 1], unit))
            for store in kernel.stores:
                scope.store(store)
