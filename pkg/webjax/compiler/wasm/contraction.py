"""The contraction schedule: blocks of both operands packed in scratch memory, and a tile of the result in registers.

Packing evaluates the operands' scalar bodies, so transposes and a convolution's windows are read in place, and the
innermost loop is the same for all. An item is one block of the result. Its sums run in the order of k however the
blocks are cut, so the number of threads does not change them.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel
from webjax.compiler.wasm import elementwise
from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.function import SCRATCH_BYTES, Address, Function, changing
from webjax.compiler.wasm.loops import access_cost, axes_of, ceil_div, flat, most_lanes, piece_start, sweep
from webjax.compiler.wasm.scope import Buffer, Scope, lane, operand_buffers

_BLOCK_BYTES = 1024
"""The longest side of a block. Three blocks then fit in a second-level cache, and a strip in the first."""
_LINE = 64
SHARED_WORK = 1 << 21
"""From this many products on, threads are worth waking."""


class _Cut:
    """Cuts a variable's range into equal blocks: whole inner axes, times a piece of the next axis."""

    def __init__(self, kernel: Kernel, name: str, size: int, limit: int, tile: int) -> None:
        self.name, self.outer, inner = name, axes_of(kernel, name, size), list[int]()
        while len(self.outer) > 1 and math.prod(inner) * self.outer[-1] <= limit:
            inner.insert(0, self.outer.pop())
        self.length, self.unit = self.outer.pop(), math.prod(inner)
        fewest = ceil_div(self.length, limit // self.unit)

        def cost(piece: int) -> int:
            return ceil_div(self.length, piece) * (ceil_div(piece * self.unit, tile) * tile + 8)

        self.piece = min([ceil_div(self.length, count) for count in range(fewest, fewest + 3)], key=cost)
        self.pieces = ceil_div(self.length, self.piece)
        self.axes = [self.piece, *inner]
        self.count, self.size = math.prod(self.outer) * self.pieces, self.piece * self.unit
        self.padded = ceil_div(self.size, tile) * tile
        self.start = self.repeated = ix.ZERO

    def enter(self, function: Function, block: Index) -> None:
        """Sets where a block starts, and how much of its beginning the block before it has covered."""
        outer, piece = ix.divide(block, self.pieces)
        start = piece_start(function, piece, self.piece, self.length)
        self.start = ix.combine((outer, self.length * self.unit), (start, self.unit))
        self.repeated = ix.combine((piece, self.size), (start, -self.unit))


def _pitch(size: int, unit: int) -> int:
    """Rows an odd number of cache lines apart spread over all the cache's sets."""
    return (ceil_div(size * unit, _LINE) | 1) * _LINE // unit


class _Contraction:
    def __init__(self, function: Function, kernel: Kernel) -> None:
        self.function, self.kernel, self.buffers = function, kernel, operand_buffers(function, kernel)
        self.number, self.op = next((number, op) for number, op in enumerate(kernel.ops) if op.name == "dot")
        (batch, m, n, k), unit = kernel.sizes, self.op.dtype.itemsize
        # x86 has 16 vector registers. Without FMA each product needs one more.
        self.high, self.wide = min(6 if function.engine.fma else 4, m), 32 // unit
        self.k = _Cut(kernel, "k", k, _BLOCK_BYTES // unit, 1)
        limits = [_BLOCK_BYTES // unit] * 2
        wanted = function.engine.threads if kernel.work >= SHARED_WORK else 1
        while True:
            self.m, self.n = _Cut(kernel, "m", m, limits[0], self.high), _Cut(kernel, "n", n, limits[1], self.wide)
            blocks = batch * self.m.count * self.n.count
            if blocks % wanted == 0 or blocks >= 3 * wanted or max(self.m.size, self.n.size) <= 32:
                break
            longer = int(self.n.size > self.m.size)
            limits[longer] = (self.m, self.n)[longer].size - 1
        self.depth_pitch, self.width_pitch = _pitch(self.k.size, unit), _pitch(self.n.padded, unit)
        sizes = [self.m.padded * self.depth_pitch, self.k.size * self.width_pitch, self.m.padded * self.width_pitch]
        assert sum(sizes) * unit <= SCRATCH_BYTES
        self.left, self.right, self.result = (
            Buffer((function.scratch + sum(sizes[:i]) * unit).named(), self.op.dtype, size, True)
            for i, size in enumerate(sizes)
        )

    def _clear(self, buffer: Buffer) -> None:
        self.function.emit(buffer.address.then(en.MEMORY_FILL, 0, buffer.size * buffer.dtype.itemsize).code)

    def emit(self) -> None:
        function, kernel, (m, n, k) = self.function, self.kernel, (self.m, self.n, self.k)
        # Tiles hang over the edges of a block, where stale bits could be slow subnormals.
        for cut, buffer in ((m, self.left), (n, self.right)):
            if cut.padded > cut.size:
                self._clear(buffer)
        blocks = (kernel.sizes[0], m.count, n.count)
        with function.loop(math.prod(blocks), shared=True) as item:
            self.batch, row, column = ix.unravel(item, blocks)
            m.enter(function, row)
            n.enter(function, column)
            if k.count > 1:
                self._clear(self.result)
            with function.loop(k.count) as block:
                k.enter(function, block)
                self._pack(self.op.args[0], m, k, self.left, self.depth_pitch)
                self._pack(self.op.args[1], k, n, self.right, self.width_pitch)
                self._multiply()
            indices = [store.index for store in kernel.stores]
            with self._over_block(m, n, self.width_pitch, indices) as (scope, place):
                scope.define(self.number, scope.load(self.result, place), True)
                for store in kernel.stores:
                    scope.store(store)

    @contextmanager
    def _over_block(
        self, rows: _Cut, columns: _Cut, pitch: int, indices: Sequence[Index]
    ) -> Iterator[tuple[Scope, Index]]:
        """Visits a block with lanes along the side that suits `indices`. Gives the place in scratch memory too."""
        most = most_lanes(self.kernel)

        def cost(cut: _Cut) -> float:
            size, lanes = cut.axes[-1], min(most, cut.axes[-1])
            work = 4 + access_cost(indices, cut.name, lanes) + (1 if cut is columns else lanes)
            return (work * ceil_div(size, lanes) + 8) / size

        outer, inner = (columns, rows) if cost(rows) < cost(columns) else (rows, columns)
        lanes = min(most, inner.axes[-1])
        with sweep(self.function, [*outer.axes, *inner.axes], lanes) as position:
            within = {
                outer: flat(position[: len(outer.axes)], outer.axes),
                inner: flat(position[len(outer.axes) :], inner.axes, lane(lanes)),
            }
            variables = {cut.name: ix.combine((cut.start, 1), (at, 1)) for cut, at in within.items()}
            scope = Scope(self.function, self.kernel, self.buffers, {"batch": self.batch, **variables}, lanes)
            yield scope, ix.combine((within[rows], pitch), (within[columns], 1))

    def _pack(self, value: int, rows: _Cut, columns: _Cut, buffer: Buffer, pitch: int) -> None:
        ops = [self.kernel.ops[number] for number in self.kernel.closure(value)]
        indices = [op.index for op in ops if op.name == "load" and op.index]
        with self._over_block(rows, columns, pitch, indices) as (scope, place):
            scope.write(buffer, place, scope.value(value))

    def _multiply(self) -> None:
        function, unit, type = self.function, self.op.dtype.itemsize, elementwise.vector_type(self.op.dtype)
        scope, skipped = Scope.bare(function), self.k.repeated
        left_pitch, pitch = self.depth_pitch * unit, self.width_pitch * unit
        with sweep(function, [self.n.padded // self.wide, self.m.padded // self.high]) as (column, row):
            tile = changing(self.result.address + scope.scalar(ix.combine((row, self.high * pitch), (column, 32))))
            places = [Address(tile, line * pitch + half) for line in range(self.high) for half in (0, 16)]
            sums = [
                function.mutable(place.load(en.LOAD[16], type) if self.k.count > 1 else function.constant(0, type))
                for place in places
            ]
            strip = self.left.address + scope.scalar(ix.combine((row, self.high * left_pitch)))
            right = function.mutable(self.right.address + scope.scalar(ix.combine((column, 32), (skipped, pitch))))
            first, last = strip + scope.scalar(ix.combine((skipped, unit))), (strip + self.k.size * unit).named()
            with function.counting(first, last, unit) as left:
                halves = [Address(right, half).load(en.LOAD[16], type).named() for half in (0, 16)]
                for line in range(self.high):
                    factor = Address(left, line * left_pitch).load(en.LOAD[unit], type).named()
                    for total, half in zip(sums[2 * line : 2 * line + 2], halves, strict=True):
                        function.assign(total, factor.madd(half, total))
                function.assign(right, right + pitch)
            for place, total in zip(places, sums, strict=True):
                place.store(16, total)


def emit_contraction(function: Function, kernel: Kernel) -> None:
    _Contraction(function, kernel).emit()
