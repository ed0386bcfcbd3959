"""The map, row and prefix schedules: which thread does which iterations, and how threads combine their results."""

import math
from collections.abc import Sequence

from webjax.compiler import index as ix
from webjax.compiler.decompose import identity
from webjax.compiler.graph import Target
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel, Op
from webjax.compiler.wgsl.scalars import Expressions, Value, literal, type_name
from webjax.compiler.wgsl.scope import LANE, Buffer, Scope
from webjax.compiler.wgsl.writer import Writer

_VECTOR_WORK = 1 << 14
"""Smaller kernels stay scalar: they have threads to spare, and compile four times less code."""
_BUSY_THREADS = 1 << 15
"""About how many threads keep a large GPU busy."""
_STRIPS = 256
_RADIX = 16


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


class Schedule:
    """A way to run a kernel. Given `threads`, it must use workgroups of that size, and no vectors."""

    threads: int
    groups: int

    def __init__(self, kernel: Kernel, target: Target, threads: int | None = None) -> None:
        self.kernel, self.target = kernel, target
        self.wide = threads is None and kernel.work >= _VECTOR_WORK
        self.arrange(threads)
        self.thread, self.group = ix.variable("thread", self.threads), ix.variable("group", self.groups)

    def arrange(self, threads: int | None) -> None:
        """Sets `threads` and `groups`."""
        raise NotImplementedError

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        raise NotImplementedError

    def rivals(self) -> Sequence["Schedule"]:
        """Other arrangements that are worth timing against this one."""
        return ()


class MapSchedule(Schedule):
    def arrange(self, threads: int | None) -> None:
        self.items = ceil_div(self.kernel.work, 4 if self.wide else 1)
        self.threads = threads or min(self.target.max_threads, power_of_two(self.items))
        self.groups = ceil_div(self.items, self.threads)

    def in_patches(self, flat: Index) -> Index:
        """Reorders a transposing map so that a workgroup covers a square patch, whose reads share cache lines."""
        size = self.kernel.work
        for op in self.kernel.ops:
            if op.name == "load" and op.index is not None and self.kernel.operands[op.attr].size >= size:
                digits = ix.digits_of(op.index, ix.variable("i", size)) or ()
                for width, height, _ in [digit for digit in digits if digit[2] == 1]:
                    across, down = math.gcd(width, 32), math.gcd(height, 32)
                    if min(across, down) >= 8 and size % (width * down) == 0:
                        band, patch, line, place = ix.unravel(
                            flat, (size // (width * down), width // across, down, across)
                        )
                        return ix.combine((band, width * down), (line, width), (patch, across), (place, 1))
        return flat

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        (size,), name = self.kernel.sizes, writer.declare("let", "item", f"group * {self.threads}u + thread")
        item = ix.variable(name, self.items)
        flat = self.in_patches(ix.combine((item, 4), (LANE, 1))) if self.wide else item
        with writer.only_if(f"{name} < {self.items}u" if self.items % self.threads else None):
            scope = Scope(writer, self.kernel, buffers, {"i": flat})
            for store in self.kernel.stores:
                whole = store.index == ix.variable("i", size) and buffers[store.buffer].size == size
                scope.store(store, scope.within(flat, size), padded=whole)


def _combine(writer: Writer, op: Op, a: Value, b: Value) -> str:
    wide = a.wide or b.wide
    return Expressions(writer, wide).apply(op.attr, [a.widened(wide), b.widened(wide)], op.dtype, op.dtype)


def _neutral(writer: Writer, op: Op) -> Value:
    return literal(writer, identity(op.attr, op.dtype), op.dtype)


class RowSchedule(Schedule):
    """A team of threads shares each row. It passes over the columns once for each layer of dependent reductions."""

    def arrange(self, threads: int | None) -> None:
        kernel, (rows, columns) = self.kernel, self.kernel.sizes
        self.reductions = [number for number, op in enumerate(kernel.ops) if op.name == "reduce"]
        self.across = rows > 1 and kernel.nearest_in_memory(("column", "row"), *self.reductions) == "row"
        """Whether neighbours in memory are in different rows. Neighbouring threads and lanes then are too."""
        self.wide &= rows % 4 == 0 and rows >= 64 if self.across else columns >= 32 or columns % 4 == 0
        self.rows = rows // 4 if self.wide and self.across else rows
        self.columns = ceil_div(columns, 4) if self.wide and not self.across else columns
        most = threads or self.target.max_threads
        if columns <= 16:
            team = 1
        elif self.target.software:
            # As few as keep the rounding error of each thread's running sum small.
            team = power_of_two(ceil_div(self.columns, 512))
        elif self.across:
            # Whole cache lines, unless narrower strips are needed to make enough workgroups.
            vectors = min(max(power_of_two(self.rows) // _STRIPS, 2), 8)
            side_by_side = min(power_of_two(self.rows), vectors if self.wide else 32)
            team = min(
                max(most // side_by_side, 1), power_of_two(columns // 4), power_of_two(4 * _BUSY_THREADS // self.rows)
            )
        else:
            team = power_of_two(ceil_div(self.columns, 4))
            team = power_of_two(self.columns) if rows * team < _BUSY_THREADS else team
        self.team = min(team, most)
        self.threads = threads or min(most, power_of_two(self.rows) * self.team)
        self.teams = self.threads // self.team
        self.groups = ceil_div(self.rows, self.teams)

    def column(self, member: Index, step: Index) -> Index:
        if not self.wide or self.across:
            return ix.combine((step, self.team), (member, 1))
        if self.kernel.sizes[1] % 4:
            # Rows are not aligned, so there are no vector loads. Spreading the lanes keeps scalar ones coalesced.
            return ix.combine((step, 4 * self.team), (LANE, self.team), (member, 1))
        return ix.combine((step, 4 * self.team), (member, 4), (LANE, 1))

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        kernel, columns = self.kernel, self.kernel.sizes[1]
        member, place = ix.divide(self.thread, self.teams) if self.across else ix.divide(self.thread, self.team)[::-1]
        name = writer.declare(
            "let", "row", f"group * {self.teams}u + {Scope(writer, kernel, buffers, {}).index(place).code}"
        )
        # Threads past the last row still have to reach the barriers. They compute garbage and store nothing.
        row, wide_rows = ix.variable(name, self.rows), self.wide and self.across
        has_row = Value(writer.let("inside", f"{name} < {self.rows}u")) if self.rows % self.teams else None
        outer = Scope(writer, kernel, buffers, {"row": ix.combine((row, 4), (LANE, 1)) if wide_rows else row})

        layers: list[int] = []
        for op in kernel.ops:
            layers.append(max([layers[need] for need in op.needs()], default=0) + (op.name == "reduce"))
        per_element = [store for store in kernel.stores if "column" in ix.mentions(store.index)]
        passes = (
            max([layers[number] - 1 for number in self.reductions] + [layers[store.value] for store in per_element]) + 1
        )
        steps = ceil_div(self.columns, self.team)

        def scope_at(step: Index) -> tuple[Scope, Index]:
            column = self.column(member, step)
            return Scope(writer, kernel, buffers, {**outer.variables, "column": column}), column

        # Unrolled, a thread's few elements stay in registers from one pass to the next.
        unrolled = steps == 1 or (
            self.wide and steps <= 8 and steps * len(kernel.ops) <= 256 and not self.target.software
        )
        kept = [scope_at(ix.constant(step)) for step in range(steps)] if unrolled else []
        for layer in range(passes):
            numbers = [number for number in self.reductions if layers[number] == layer + 1]
            totals = {
                n: Value(writer.declare("var", "total", _neutral(writer, kernel.ops[n]).widened(self.wide)), self.wide)
                for n in numbers
            }

            def visit(scope: Scope, column: Index, layer: int = layer, totals: dict[int, Value] = totals) -> None:
                scope.values.update({n: outer.values[n] for n in self.reductions if n in outer.values})
                inside = scope.within(column, columns)
                for number, total in totals.items():
                    op = kernel.ops[number]
                    term = scope.masked(scope.value(op.args[0]), inside, _neutral(writer, op))
                    writer.line(f"{total.code} = {_combine(writer, op, total, term)};")
                for store in per_element:
                    if layers[store.value] == layer:
                        scope.store(store, scope.both(has_row, inside))

            for scope, column in kept:
                visit(scope, column)
            if not unrolled:
                with writer.loop("step", steps) as step:
                    visit(*scope_at(ix.variable(step, steps)))
            for number, total in totals.items():
                outer.values[number] = self.gather(outer, kernel.ops[number], total, member)

        leads = outer.both(has_row, outer.within(member, 1))
        for store in kernel.stores:
            if store not in per_element:
                outer.store(store, leads)

    def gather(self, scope: Scope, op: Op, total: Value, member: Index) -> Value:
        """Combines the totals of all lanes and all members of a team, and gives each member the result."""
        writer = scope.writer
        if total.wide and not self.across:
            halves = [
                Value(
                    writer.declare("let", "half", _combine(writer, op, Value(total.lane(i)), Value(total.lane(i + 2))))
                )
                for i in (0, 1)
            ]
            total = Value(writer.declare("let", "lanes", _combine(writer, op, *halves)))
        if self.team == 1:
            return Value(writer.declare("let", "reduced", total.code), total.wide)
        scratch, apart = writer.scratch(type_name(op.dtype, total.wide), self.threads), self.teams if self.across else 1

        def fold(first: str, count: int, distance: int) -> str:
            result = writer.declare("var", "team", f"{scratch}[{first}]")
            with writer.loop("other", count, "1u") as other:
                partner = Value(f"{scratch}[{first} + {other} * {distance}u]", total.wide)
                writer.line(f"{result} = {_combine(writer, op, Value(result, total.wide), partner)};")
            return result

        writer.line(f"{scratch}[thread] = {total.code};")
        writer.line("workgroupBarrier();")
        left = min(self.team, _RADIX)
        if self.team > left:
            with writer.block(f"if ({scope.index(member).code} < {left}u)"):
                writer.line(f"{scratch}[thread] = {fold('thread', self.team // left, left * apart)};")
            writer.line("workgroupBarrier();")
        result = fold(scope.index(ix.combine((self.thread, 1), (member, -apart))).code, left, apart)
        writer.line("workgroupBarrier();")
        return Value(writer.declare("let", "reduced", result), total.wide)


class PrefixSchedule(Schedule):
    """Each thread scans four columns, and a team scans its members' totals by doubling."""

    def arrange(self, threads: int | None) -> None:
        rows, columns = self.kernel.sizes
        self.team = power_of_two(ceil_div(columns, 4))
        self.threads = min(self.target.max_threads, power_of_two(rows) * self.team)
        self.groups = ceil_div(rows, self.threads // self.team)

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        kernel, (rows, columns) = self.kernel, self.kernel.sizes
        number, op = next((number, op) for number, op in enumerate(kernel.ops) if op.name == "prefix")
        place, member = ix.divide(self.thread, self.team)
        row, column = (
            ix.combine((self.group, self.threads // self.team), (place, 1)),
            ix.combine((member, 4), (LANE, 1)),
        )
        scope, neutral = Scope(writer, kernel, buffers, {"row": row, "column": column}), _neutral(writer, op)
        own = Value(writer.declare("var", "own", scope.value(op.args[0]).widened()), True)
        for lane in range(1, 4):
            writer.line(f"{own.lane(lane)} = {_combine(writer, op, Value(own.lane(lane - 1)), Value(own.lane(lane)))};")
        scratch, position = writer.scratch(type_name(op.dtype), self.threads), scope.index(member).code

        def earlier(distance: str) -> Value:
            return Value(
                writer.declare(
                    "let",
                    "earlier",
                    f"select({neutral.code}, {scratch}[thread - {distance}], {position} >= {distance})",
                )
            )

        writer.line(f"{scratch}[thread] = {own.lane(3)};")
        with writer.loop("round", self.team.bit_length() - 1) as turn:
            writer.line("workgroupBarrier();")
            before = earlier(writer.let("distance", f"1u << {turn}"))
            writer.line("workgroupBarrier();")
            writer.line(f"{scratch}[thread] = {_combine(writer, op, before, Value(f'{scratch}[thread]'))};")
        writer.line("workgroupBarrier();")
        scope.values[number] = Value(writer.declare("let", "scanned", _combine(writer, op, earlier("1u"), own)), True)
        for store in kernel.stores:
            scope.store(store, scope.both(scope.within(row, rows), scope.within(column, columns)))
