"""The contraction schedule: tiles of both operands in workgroup memory, and a block of the result in each thread's registers.

The operands are arbitrary scalar bodies, so transposes and a convolution's windows are read in place. Each tile holds
vectors along whichever axis is contiguous in memory. While one pair of tiles is multiplied, the next is being loaded.
"""

from collections.abc import Sequence
from typing import NamedTuple

from webjax.compiler import index as ix
from webjax.compiler.graph import Target
from webjax.compiler.index import Index
from webjax.compiler.wgsl.scalars import Value, literal, type_name
from webjax.compiler.wgsl.schedules import Schedule, ceil_div, power_of_two
from webjax.compiler.wgsl.scope import LANE, Buffer, Scope
from webjax.compiler.wgsl.writer import Writer
from webjax.core import dtypes

_ENOUGH_GROUPS = 256


class Tiling(NamedTuple):
    rows: int
    columns: int
    depth: int
    """How much of the summed axis a tile spans."""
    thread_rows: int
    thread_columns: int
    slices: int
    """Into how many parts the workgroup divides each tile's depth. It gives small results enough threads."""


def choose_tiling(batch: int, rows: int, columns: int, depth: int, target: Target) -> Tiling:
    """The largest tiles that still make enough workgroups and do not hang far over the edges."""

    def side(size: int) -> int:
        tile = min(max(power_of_two(size), 8), 128)
        return (
            tile // 2
            if tile > 32 and ceil_div(size, tile) * tile > 1.2 * ceil_div(size, tile // 2) * (tile // 2)
            else tile
        )

    high, wide = side(rows), side(columns)
    while max(high, wide) > 32 and (
        batch * ceil_div(rows, high) * ceil_div(columns, wide) < _ENOUGH_GROUPS or high * wide > 64 * target.max_threads
    ):
        high, wide = (high // 2, wide) if high > wide else (high, wide // 2)
    thread_rows = 8 if high * wide > 16 * target.max_threads else 4
    thread_columns = 8 if high * wide > 32 * target.max_threads else 4
    room = 1 << ((min(target.shared_bytes, 16384) // 4 // (high + wide)).bit_length() - 1)
    span = min(room, max(power_of_two(depth), 4))
    slices = min(target.max_threads * thread_rows * thread_columns // (high * wide), max(span // 8, 1))
    return Tiling(high, wide, span, thread_rows, thread_columns, slices)


class _Side(NamedTuple):
    """One operand, and its share of the tiles."""

    value: int
    name: str
    size: int
    tile: int
    per_thread: int
    along_depth: bool
    start: int
    """Its first vector in workgroup memory."""

    @property
    def threads(self) -> int:
        return self.tile // self.per_thread


class ContractionSchedule(Schedule):
    def arrange(self, threads: int | None) -> None:
        kernel = self.kernel
        self.number, self.op = next((number, op) for number, op in enumerate(kernel.ops) if op.name == "dot")
        self.batch, m, n, self.depth = kernel.sizes
        operands = [(self.op.args[0], "m", m), (self.op.args[1], "n", n)]
        # Results are stored in vectors along the second side, so that should be the one that is contiguous.
        if kernel.stores and ix.stride(kernel.stores[-1].index, "m") < ix.stride(kernel.stores[-1].index, "n"):
            operands.reverse()
        tiling = self.tiling = choose_tiling(self.batch, operands[0][2], operands[1][2], self.depth, self.target)
        shares = (
            (tiling.rows, tiling.thread_rows, 0),
            (tiling.columns, tiling.thread_columns, tiling.rows * tiling.depth // 4),
        )
        self.left, self.right = (
            _Side(value, name, size, tile, per_thread, kernel.nearest_in_memory((name, "k"), value) == "k", start)
            for (value, name, size), (tile, per_thread, start) in zip(operands, shares, strict=True)
        )
        self.threads = self.left.threads * self.right.threads * tiling.slices
        self.grid = (self.batch, ceil_div(self.left.size, tiling.rows), ceil_div(self.right.size, tiling.columns))
        self.groups = self.grid[0] * self.grid[1] * self.grid[2]

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        tiling, left, right = self.tiling, self.left, self.right
        self.writer, self.buffers, self.plain = writer, buffers, Scope(writer, self.kernel, buffers, {})
        self.vector = type_name(self.op.dtype, True)
        self.batch_index, *tiles = map(
            self.named, ("batch", "tile_row", "tile_column"), ix.unravel(self.group, self.grid)
        )
        self.tile_of = dict(zip((left.name, right.name), tiles, strict=True))
        places = ix.unravel(self.thread, (tiling.slices, left.threads, right.threads))
        self.slice, row, column = map(self.named, ("slice", "row", "column"), places)
        blocks = left.per_thread * right.per_thread // 4
        needed = max((left.tile + right.tile) * tiling.depth // 4, blocks * self.threads * (tiling.slices > 1))
        writer.shared["tiles"] = f"array<{self.vector}, {needed}>"
        sums = [
            [writer.declare("var", "sum", f"{self.vector}()") for _ in range(right.per_thread // 4)]
            for _ in range(left.per_thread)
        ]

        steps = ceil_div(self.depth, tiling.depth)
        first = self.fetch(left, ix.ZERO) + self.fetch(right, ix.ZERO)
        fetched = [(writer.declare("var", "next", value), place, guard) for value, place, guard in first]
        with writer.loop("step", steps) as step:
            for name, place, guard in fetched:
                with writer.only_if(guard):
                    writer.line(f"tiles[{place}] = {name};")
            writer.line("workgroupBarrier();")
            if steps > 1:
                following = ix.shift(ix.variable(step, steps), 1)
                for (name, _, _), (value, _, _) in zip(
                    fetched, self.fetch(left, following) + self.fetch(right, following), strict=True
                ):
                    writer.line(f"{name} = {value};")
            quads = tiling.depth // 4 // tiling.slices
            with writer.loop("quad", quads) as quad:
                self.multiply(sums, ix.combine((self.slice, quads), (ix.variable(quad, quads), 1)), row, column)
            writer.line("workgroupBarrier();")
        self.finish([name for line in sums for name in line], row, column)

    def named(self, hint: str, index: Index) -> Index:
        return ix.variable(self.writer.declare("let", hint, self.plain.index(index).code), index.high + 1)

    def swizzled(self, side: _Side, quad: Index, group: Index, member: Index) -> str:
        """Where a tile of vectors along the depth keeps one. Both its readers and its writers spread over the banks."""
        base = self.plain.index(ix.combine((quad, side.tile), (member, side.tile // 4), offset=side.start)).code
        return (
            f"{base} + ({self.plain.index(group).code} ^ {self.plain.index(ix.divide(quad, side.tile // 4)[1]).code})"
        )

    def fetch(self, side: _Side, step: Index) -> list[tuple[str, str, str | None]]:
        """This thread's vectors of a tile: each with its place in workgroup memory, and the condition for having one."""
        span, fetched = self.tiling.depth, []
        count = side.tile * span // 4
        for start in range(0, count, self.threads):
            item = ix.shift(self.thread, start)
            if side.along_depth:
                offset, quad = ix.divide(item, span // 4)
                depth, place = ix.combine((quad, 4), (LANE, 1)), self.swizzled(side, quad, *ix.divide(offset, 4))
            else:
                depth, quad = ix.divide(item, side.tile // 4)
                offset, place = ix.combine((quad, 4), (LANE, 1)), self.plain.index(ix.shift(item, side.start)).code
            k = ix.combine((step, span), (depth, 1))
            variables = {
                "batch": self.batch_index,
                side.name: ix.combine((self.tile_of[side.name], side.tile), (offset, 1)),
                "k": k,
            }
            scope = Scope(self.writer, self.kernel, self.buffers, variables)
            # Past the other edges a tile may hold anything, since those results are not stored.
            inside = scope.within(k, self.depth) if self.depth % span else None
            value = scope.masked(scope.value(side.value), inside, literal(self.writer, 0, self.op.dtype))
            guard = scope.within(item, count)
            fetched.append((value.widened(), place, guard and guard.code))
        return fetched

    def read(self, side: _Side, quad: Index, place: Index, k: int) -> list[str]:
        """A thread's elements of one side at one depth, as one scalar each."""
        elements = []
        for block in range(side.per_thread // 4):
            group = ix.shift(place, block * side.threads)
            if side.along_depth:
                vectors = [
                    self.writer.let(side.name, f"tiles[{self.swizzled(side, quad, group, ix.constant(i))}]")
                    for i in range(4)
                ]
                elements += [Value(vector, True).lane(k) for vector in vectors]
            else:
                at = ix.combine((quad, side.tile), (group, 1), offset=side.start + k * side.tile // 4)
                vector = self.writer.let(side.name, f"tiles[{self.plain.index(at).code}]")
                elements += [Value(vector, True).lane(i) for i in range(4)]
        return elements

    def multiply(self, sums: list[list[str]], quad: Index, row: Index, column: Index) -> None:
        for k in range(4):
            left, right = self.read(self.left, quad, row, k), self.read(self.right, quad, column, k)
            vectors = [
                self.writer.let("column", f"vec4({', '.join(right[i : i + 4])})") for i in range(0, len(right), 4)
            ]
            for scalar, line in zip(left, sums, strict=True):
                for vector, name in zip(vectors, line, strict=True):
                    fused = dtypes.KIND[self.op.dtype] == "f"
                    self.writer.line(
                        f"{name} = fma(vec4({scalar}), {vector}, {name});"
                        if fused
                        else f"{name} += {scalar} * {vector};"
                    )

    def finish(self, sums: list[str], row: Index, column: Index) -> None:
        """Adds up the slices, and runs the rest of the kernel on each vector of results."""
        writer, left, right, slices = self.writer, self.left, self.right, self.tiling.slices
        if slices > 1:
            for number, name in enumerate(sums):
                writer.line(f"tiles[thread + {number * self.threads}u] = {name};")
            writer.line("workgroupBarrier();")
        else:
            results = writer.declare("var", "results", f"array({', '.join(sums)})")
        with writer.loop("block", len(sums), self.plain.index(self.slice).code, slices) as name:
            block, apart = ix.variable(name, len(sums)), self.threads // slices
            if slices > 1:
                first = self.plain.index(ix.combine((block, self.threads), (row, right.threads), (column, 1))).code
                total = " + ".join(f"tiles[{first} + {part * apart}u]" for part in range(slices))
            else:
                total = f"{results}[{name}]"
            row_block, line, column_block = ix.unravel(block, (left.per_thread // 4, 4, right.per_thread // 4))
            at = {
                side.name: ix.combine(
                    (self.tile_of[side.name], side.tile), (part, 4 * side.threads), (place, 4), (inner, 1)
                )
                for side, part, place, inner in ((left, row_block, row, line), (right, column_block, column, LANE))
            }
            known = {self.number: Value(writer.declare("let", "dot", total), True)}
            scope = Scope(writer, self.kernel, self.buffers, {"batch": self.batch_index, **at}, known)
            inside = scope.both(scope.within(at[left.name], left.size), scope.within(at[right.name], right.size))
            for store in self.kernel.stores:
                scope.store(store, inside)
