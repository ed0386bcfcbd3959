"""Contractions on an adapter that emulates a GPU, where workgroup memory is no faster and barriers are very slow."""

from collections.abc import Sequence

from webjax.compiler import index as ix
from webjax.compiler.wgsl.scalars import Value, type_name
from webjax.compiler.wgsl.schedules import Schedule, ceil_div
from webjax.compiler.wgsl.scope import LANE, Buffer, Scope
from webjax.compiler.wgsl.writer import Writer

_LARGE_WORK = 1 << 24
"""From here on, larger blocks repay their longer compilation."""


class DirectContractionSchedule(Schedule):
    """Each thread computes a block of the result straight from the operands."""

    def arrange(self, threads: int | None) -> None:
        batch, m, n, _ = self.kernel.sizes
        self.high, self.wide_vectors = (8, 2) if self.kernel.work >= _LARGE_WORK and min(m, n) >= 16 else (4, 1)
        self.blocks = (batch, ceil_div(m, self.high), ceil_div(n, 4 * self.wide_vectors))
        self.items = batch * self.blocks[1] * self.blocks[2]
        self.threads = 16
        self.groups = ceil_div(self.items, self.threads)

    def emit(self, writer: Writer, buffers: Sequence[Buffer]) -> None:
        kernel, (_, rows, columns, depth) = self.kernel, self.kernel.sizes
        number, op = next((number, op) for number, op in enumerate(kernel.ops) if op.name == "dot")
        item = writer.declare("let", "item", f"group * {self.threads}u + thread")
        batch, row, column = ix.unravel(ix.variable(item, self.items), self.blocks)

        def scope(line: ix.Index, vector: ix.Index, **more: ix.Index) -> Scope:
            m, n = (
                ix.combine((row, self.high), (line, 1)),
                ix.combine((column, 4 * self.wide_vectors), (vector, 4), (LANE, 1)),
            )
            return Scope(writer, kernel, buffers, {"batch": batch, "m": m, "n": n, **more})

        with writer.block(f"if ({item} < {self.items}u)"):
            sums = [
                writer.declare("var", "sum", f"{type_name(op.dtype, True)}()")
                for _ in range(self.high * self.wide_vectors)
            ]
            with writer.loop("k", depth) as name:
                k = ix.variable(name, depth)
                right = [scope(ix.ZERO, ix.constant(i), k=k).value(op.args[1]) for i in range(self.wide_vectors)]
                for line in range(self.high):
                    left = scope(ix.constant(line), ix.ZERO, k=k).value(op.args[0])
                    for i, vector in enumerate(right):
                        writer.line(f"{sums[line * self.wide_vectors + i]} += {left.code} * {vector.widened()};")
            results = writer.declare("var", "results", f"array({', '.join(sums)})")
            with writer.loop("block", len(sums)) as block:
                rest = scope(*ix.divide(ix.variable(block, len(sums)), self.wide_vectors))
                rest.values[number] = Value(writer.declare("let", "dot", f"{results}[{block}]"), True)
                inside = rest.both(rest.within(rest.variables["m"], rows), rest.within(rest.variables["n"], columns))
                for store in kernel.stores:
                    rest.store(store, inside)
