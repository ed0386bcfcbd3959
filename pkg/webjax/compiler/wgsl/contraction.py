"""The contraction schedule: tiles of both operands in workgroup memory, and a block of results in each thread.

The operands are arbitrary scalar bodies, so transposes and a convolution's windows are read in place. A tile holds
vectors along the result's axes. While one pair of tiles is multiplied, the next is being loaded into registers.
"""

from collections.abc import Sequence
from typing import NamedTuple

from webjax.compiler import index as ix
from webjax.compiler.graph import Target
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel
from webjax.compiler.wgsl.scalars import Value, literal, type_name
from webjax.compiler.wgsl.schedules import Schedule, ceil_div
from webjax.compiler.wgsl.scope import LANE, Buffer, Scope
from webjax.compiler.wgsl.tiling import Tiling, choose_tiling, rival_tilings
from webjax.compiler.wgsl.writer import Writer
from webjax.core import dtypes

_UNROLLED_DEPTH = 4


class _Side(NamedTuple):
    """One operand, and its share of the tiles."""

    value: int
    name: str
    size: int
    tile: int
    per_thread: int
    along_depth: bool
    """Whether its neighbours in memory lie along the summed axis, so that loading a tile transposes it."""

    @property
    def threads(self) -> int:
        return self.tile // self.per_thread

    @property
    def pitch(self) -> int:
        """The vectors from one depth of a tile to the next. A spare one spreads transposing writes over the banks."""
        return self.tile // 4 + self.along_depth


class _Fetch(NamedTuple):
    """Vectors that a thread loads, and where in a tile they go."""

    values: list[str]
    place: Index
    pitch: int
    guard: str | None


class ContractionSchedule(Schedule):
    def __init__(self, kernel: Kernel, target: Target, tiling: Tiling | None = None) -> None:
        self.chosen = tiling
        super().__init__(kernel, target)

    def rivals(self) -> Sequence[Schedule]:
        tilings = rival_tilings(self.tiling, self.left.size, self.right.size, self.kernel.work, self.target)
        return [ContractionSchedule(self.kernel, self.target, tiling) for tiling in tilings]

    def arrange(self, threads: int | None) -> None:
        kernel = self.kernel
        self.number, self.op = next((number, op) for number, op in enumerate(kernel.ops) if op.name == "dot")
        batch, m, n, self.depth = kernel.sizes
        operands = [(self.op.args[0], "m", m), (self.op.args[1], "n", n)]
        # Results are stored in vectors along the second side, so that should be the one that is contiguous.
        if kernel.stores and ix.stride(kernel.stores[-1].index, "m") < ix.stride(kernel.stores[-1].index, "n"):
            operands.reverse()
        tiling = self.tiling = self.chosen or choose_tiling(
            batch, operands[0][2], operands[1][2], self.depth, self.target
        )
        shares = (tiling.rows, tiling.thread_rows), (tiling.columns, tiling.thread_columns)
        self.left, self.right = (
            _Side(value, name, size, tile, per_thread, kernel.nearest_in_memory((name, "k"), value) == "k")
            for (value, name, size), (tile, per_thread) in zip(operands, shares, strict=True)
        )
        self.threads = self.left.threads * self.right.threads * tiling.slices
        self.grid = (batch, ceil_div(self.left.size, tiling.rows), ceil_div(self.right.size, tiling.columns))
        self.groups = self.grid[0] * self.grid[1] * self.grid[2]

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        tiling, left, right = self.tiling, self.left, self.right
        self.writer, self.buffers, self.plain = writer, buffers, Scope(writer, self.kernel, buffers, {})
        self.batch, *tiles = map(self.named, ("batch", "tile_row", "tile_column"), ix.unravel(self.group, self.grid))
        self.tile_of = dict(zip((left.name, right.name), tiles, strict=True))
        self.start_of = {left.name: 0, right.name: left.pitch * tiling.depth}
        places = ix.unravel(self.thread, (tiling.slices, left.threads, right.threads))
        self.slice, row, column = map(self.named, ("slice", "row", "column"), places)
        vector = type_name(self.op.dtype, True)
        sums = [writer.declare("var", "sum", f"{vector}()") for _ in range(left.per_thread * right.per_thread // 4)]
        needed = max((left.pitch + right.pitch) * tiling.depth, len(sums) * self.threads * (tiling.slices > 1))
        writer.shared["tiles"] = f"array<{vector}, {needed}>"

        steps = ceil_div(self.depth, tiling.depth)
        held = [
            fetch._replace(values=[writer.declare("var", "next", value) for value in fetch.values])
            for fetch in self.fetch(left, ix.ZERO) + self.fetch(right, ix.ZERO)
        ]
        with writer.loop("step", steps) as name:
            step = ix.variable(name, steps)
            for fetch in held:
                self.put(fetch)
            writer.line("workgroupBarrier();")
            if steps > 1:
                following = self.fetch(left, ix.shift(step, 1)) + self.fetch(right, ix.shift(step, 1))
                for old, new in zip(held, following, strict=True):
                    for variable, value in zip(old.values, new.values, strict=True):
                        writer.line(f"{variable} = {value};")
            span = tiling.depth // tiling.slices
            unrolled = min(_UNROLLED_DEPTH, span)
            with writer.loop("part", span // unrolled) as part:
                first = ix.combine((self.slice, span), (ix.variable(part, span // unrolled), unrolled))
                for k in range(unrolled):
                    self.multiply(sums, ix.shift(first, k), row, column)
            writer.line("workgroupBarrier();")
        self.finish(sums, row, column)

    def named(self, hint: str, index: Index) -> Index:
        return (
            index
            if not index.terms
            else ix.variable(self.writer.declare("let", hint, self.code(index)), index.high + 1)
        )

    def code(self, index: Index) -> str:
        return self.plain.index(index).code

    def element(self, side: _Side, offset: Index, k: Index) -> str:
        at = ix.combine((self.tile_of[side.name], side.tile), (offset, 1))
        scope = Scope(self.writer, self.kernel, self.buffers, {"batch": self.batch, side.name: at, "k": k})
        # Past the other edges a tile may hold anything, since those results are not stored.
        inside = scope.within(k, self.depth) if self.depth % self.tiling.depth else None
        return scope.masked(scope.value(side.value), inside, literal(self.writer, 0, self.op.dtype)).widened()

    def fetch(self, side: _Side, step: Index) -> list[_Fetch]:
        """This thread's share of a tile. Neighbouring threads read neighbouring memory."""
        span, groups, fetches = self.tiling.depth, side.tile // 4, []
        # If there are enough 4x4 blocks to go round, vector loads and a transpose in registers beat scalar loads.
        in_blocks = side.along_depth and self.depth % 4 == 0 and groups * span // 4 >= self.threads
        count = groups * span // (4 if in_blocks else 1)
        for start in range(0, count, self.threads):
            item = ix.shift(self.thread, start)
            if in_blocks:
                group, quad = ix.divide(item, span // 4)
                depth, k = ix.combine((quad, 4)), ix.combine((step, span), (quad, 4), (LANE, 1))
                values = [self.element(side, ix.combine((group, 4), offset=line), k) for line in range(4)]
            else:
                group, depth = ix.divide(item, span) if side.along_depth else ix.divide(item, groups)[::-1]
                values = [self.element(side, ix.combine((group, 4), (LANE, 1)), ix.combine((step, span), (depth, 1)))]
            place = ix.combine((depth, side.pitch), (group, 1), offset=self.start_of[side.name])
            guard = self.plain.within(item, count)
            fetches.append(_Fetch(values, place, side.pitch, guard and guard.code))
        return fetches

    def put(self, fetch: _Fetch) -> None:
        vectors = fetch.values
        if len(vectors) > 1:
            vectors = [f"vec4({', '.join(f'{name}.{lane}' for name in fetch.values)})" for lane in "xyzw"]
        with self.writer.only_if(fetch.guard):
            for k, vector in enumerate(vectors):
                self.writer.line(f"tiles[{self.code(ix.shift(fetch.place, k * fetch.pitch))}] = {vector};")

    def multiply(self, sums: list[str], k: Index, row: Index, column: Index) -> None:
        """Adds the outer product of this thread's elements at one depth of the tiles."""

        def read(side: _Side, place: Index) -> list[str]:
            first = ix.combine((k, side.pitch), (place, 1), offset=self.start_of[side.name])
            places = [ix.shift(first, block * side.threads) for block in range(side.per_thread // 4)]
            return [self.writer.declare("let", side.name, f"tiles[{self.code(at)}]") for at in places]

        left, right = read(self.left, row), read(self.right, column)
        products = [(f"{vector}.{lane}", other) for vector in left for lane in "xyzw" for other in right]
        for name, (scalar, vector) in zip(sums, products, strict=True):
            if dtypes.KIND[self.op.dtype] == "f":
                self.writer.line(f"{name} = fma(vec4({scalar}), {vector}, {name});")
            else:
                self.writer.line(f"{name} += {scalar} * {vector};")

    def finish(self, sums: list[str], row: Index, column: Index) -> None:
        """Adds up the slices, and runs the rest of the kernel on each vector of results."""
        writer, left, right, slices = self.writer, self.left, self.right, self.tiling.slices
        if slices > 1:
            for number, name in enumerate(sums):
                writer.line(f"tiles[thread + {number * self.threads}u] = {name};")
            writer.line("workgroupBarrier();")
        else:
            results = writer.declare("var", "results", f"array({', '.join(sums)})")
        with writer.loop("block", len(sums), self.code(self.slice), slices) as name:
            block, apart = ix.variable(name, len(sums)), self.threads // slices
            if slices > 1:
                first = self.code(ix.combine((block, self.threads), (row, right.threads), (column, 1)))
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
            scope = Scope(writer, self.kernel, self.buffers, {"batch": self.batch, **at}, known)
            inside = scope.both(scope.within(at[left.name], left.size), scope.within(at[right.name], right.size))
            for store in self.kernel.stores:
                scope.store(store, inside)
