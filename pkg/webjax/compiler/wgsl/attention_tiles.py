"""The two matrix products from which the attention routines are made.

A workgroup owns some tokens, its rows, and walks over tiles of the other side's tokens, its columns. Each thread keeps
a block of every result in registers, as vectors along the rows. Operands pass through workgroup memory a chunk of the
summed axis at a time, and while one chunk is multiplied the next is loaded, even if it belongs to the next product.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from webjax.compiler.attention import Tiling
from webjax.compiler.wgsl.schedules import ceil_div
from webjax.compiler.wgsl.writer import Writer

Block = list[list[str]]
"""A thread's registers: for each of its columns or features, a vector for each four of its rows."""
Fetch = Callable[[str], None]
"""Writes the loads of the chunk with this number."""


class Tokens(NamedTuple):
    """One head of an array in storage. Its first vector is at `NAME_start`."""

    name: str
    length: int
    stride: int

    def vector(self, token: str, quad: str) -> str:
        return f"{self.name}[{self.name}_start + ({token}) * {self.stride}u + {quad}]"


class Tiles:
    """Its code uses `first_row`, and declares `lane` and `row`, the thread's place in the workgroup.

    A thread's column `i` is the tile's `i * lanes + lane`, and its vector `i` of rows is the tile's `row + i * apart`.
    """

    def __init__(self, writer: Writer, tiling: Tiling, features: int) -> None:
        self.writer, self.tiling, self.quads = writer, tiling, features // 4
        self.apart, self.row_vectors = tiling.rows // tiling.thread_rows, tiling.thread_rows // 4
        self.thread_quads = tiling.thread_quads(features)
        self.chunk_quads = min(tiling.depth // 4, self.quads)
        self.chunk_columns = min(tiling.depth, tiling.columns)
        # The odd strides here and in `scores` spread the threads that write at once over the memory's banks.
        self.stride = tiling.rows // 4 + 1
        writer.shared["tiles"] = f"array<vec4f, {tiling.shared_vectors(features)}>"
        writer.line(f"let lane = thread % {tiling.lanes}u;")
        writer.line(f"let row = thread / {tiling.lanes}u % {self.apart}u;")
        loads = max(
            4 * sum(self._turns(size // 4 * self.chunk_quads) for size in (tiling.rows, tiling.columns)),
            self._turns(self.chunk_columns * self.thread_quads * tiling.lanes),
        )
        self.next = [writer.declare("var", "next", "vec4f()") for _ in range(loads)]

    def zeros(self, hint: str, count: int) -> Block:
        return [[self.writer.declare("var", hint, "vec4f()") for _ in range(self.row_vectors)] for _ in range(count)]

    def _turns(self, items: int) -> int:
        return ceil_div(items, self.tiling.threads)

    def _shares(self, items: int) -> list[tuple[str, str | None]]:
        """Each of this thread's items of a chunk, and the condition for having it."""
        threads = self.tiling.threads
        return [
            (
                f"(thread + {start}u)" if start else "thread",
                f"thread < {items - start}u" if items - start < threads else None,
            )
            for start in range(0, items, threads)
        ]

    def _squares(self) -> list[tuple[bool, str, str, str | None, list[str]]]:
        """Four tokens by four features, to transpose: (of the rows?, group, quad, condition, registers)."""
        quads, shares = self.chunk_quads, []
        for own, size in ((True, self.tiling.rows), (False, self.tiling.columns)):
            shares += [
                (own, f"{at} / {quads}u", f"{at} % {quads}u", guard) for at, guard in self._shares(size // 4 * quads)
            ]
        return [(*share, self.next[4 * i : 4 * i + 4]) for i, share in enumerate(shares)]

    def fetch_for_scores(self, own: Tokens, other: Tokens, first_column: str = "first_column") -> Fetch:
        writer, lanes = self.writer, self.tiling.lanes

        def fetch(chunk: str) -> None:
            for is_own, group, quad, guard, registers in self._squares():
                source, step = (own, 1) if is_own else (other, lanes)
                ragged = source.length % (self.tiling.rows if is_own else self.tiling.columns)
                with writer.only_if(guard):
                    first = f"{first_column} + {group} / {lanes}u * {4 * lanes}u + {group} % {lanes}u"
                    token = writer.declare("let", "token", f"first_row + {group} * 4u" if is_own else first)
                    at = writer.declare("let", "quad", f"{chunk} * {self.chunk_quads}u + {quad}")
                    for i, name in enumerate(registers):
                        place = f"{token} + {i * step}u"
                        value = source.vector(f"min({place}, {source.length - 1}u)" if ragged else place, at)
                        if self.quads % self.chunk_quads:
                            value = f"select(vec4f(), {value}, {at} < {self.quads}u)"
                        writer.line(f"{name} = {value};")

        return fetch

    def fetch_for_sum(self, other: Tokens) -> Fetch:
        writer, width = self.writer, self.thread_quads * self.tiling.lanes

        def fetch(chunk: str) -> None:
            for name, (item, guard) in zip(self.next, self._shares(self.chunk_columns * width), strict=False):
                with writer.only_if(guard):
                    token = f"first_column + {chunk} * {self.chunk_columns}u + {item} / {width}u"
                    value = other.vector(token, f"{item} % {width}u")
                    if other.length % self.tiling.columns:
                        value = f"select(vec4f(), {value}, {token} < {other.length}u)"
                    writer.line(f"{name} = {value};")

        return fetch

    def _chunks(
        self, count: int, fetch: Fetch, then: Fetch, put: Callable[[str], None], use: Callable[[], None]
    ) -> None:
        writer = self.writer
        with writer.loop("chunk", count) as chunk:
            put(chunk)
            writer.line("workgroupBarrier();")
            with writer.block(f"if ({chunk} + 1u < {count}u)"):
                fetch(f"({chunk} + 1u)")
            with writer.block("else"):
                then("0u")
            use()
            writer.line("workgroupBarrier();")

    def _steps(self, quads: int) -> Iterator[tuple[str, int]]:
        """Loops over a chunk's summed axis: each place is a quad and one of its four. A long loop takes two quads."""
        together = 1 if quads % 8 else 2
        with self.writer.loop("turn", quads // together) as turn:
            for step in range(4 * together):
                yield f"({turn} * {together}u + {step // 4}u)", step % 4

    def _outer_product(self, sums: Block, left_at: str, right_at: str) -> None:
        writer = self.writer
        left = [
            writer.declare("let", "left", f"tiles[{left_at} + row + {i * self.apart}u]")
            for i in range(self.row_vectors)
        ]
        for quad in range(len(sums) // 4):
            right = writer.declare("let", "right", f"tiles[{right_at} + lane + {quad * self.tiling.lanes}u]")
            for part, line in zip("xyzw", sums[4 * quad :], strict=False):
                for vector, name in zip(left, line, strict=True):
                    writer.line(f"{name} = fma({vector}, vec4({right}.{part}), {name});")

    def scores(self, hint: str, fetch: Fetch, then: Fetch) -> Block:
        """The dot product of each row with each column. It needs its first chunk fetched, and fetches `then`'s."""
        writer, rows, columns = self.writer, self.tiling.rows, self.tiling.columns
        sums, stride = self.zeros(hint, self.tiling.thread_columns), rows + columns + max(8 // self.chunk_quads, 1) % 4

        def put(_: str) -> None:
            for is_own, group, quad, guard, registers in self._squares():
                start, step = (0, rows // 4) if is_own else (rows, columns // 4)
                with writer.only_if(guard):
                    for i, part in enumerate("xyzw"):
                        vector = ", ".join(f"{name}.{part}" for name in registers)
                        writer.line(f"tiles[{quad} * {stride}u + {group} + {start + i * step}u] = vec4({vector});")

        def use() -> None:
            for quad, i in self._steps(self.chunk_quads):
                base = f"{quad} * {stride}u"
                self._outer_product(sums, f"{base} + {i * rows // 4}u", f"{base} + {rows + i * columns // 4}u")

        self._chunks(ceil_div(self.quads, self.chunk_quads), fetch, then, put, use)
        return sums

    def add_weighted(self, sums: Block, weights: Block, fetch: Fetch, then: Fetch) -> None:
        """Adds to each row the columns' features, each times its weight."""
        writer, lanes, depth = self.writer, self.tiling.lanes, self.chunk_columns
        each, width, start = depth // lanes, self.thread_quads * lanes, depth * self.stride

        def put(chunk: str) -> None:
            for first in range(0, len(weights), each):
                with writer.block(f"if ({chunk} == {first // each}u)"):
                    for column, line in enumerate(weights[first : first + each]):
                        self._put_column(line, column * lanes * self.stride)
            for name, (item, guard) in zip(self.next, self._shares(depth * width), strict=False):
                with writer.only_if(guard):
                    writer.line(f"tiles[{item} + {start}u] = {name};")

        def use() -> None:
            for quad, i in self._steps(depth // 4):
                at = f"({quad} * 4u + {i}u)"
                self._outer_product(sums, f"{at} * {self.stride}u", f"{at} * {width}u + {start}u")

        self._chunks(len(weights) // each, fetch, then, put, use)

    def _put_column(self, vectors: Sequence[str], start: int) -> None:
        for i, vector in enumerate(vectors):
            self.writer.line(f"tiles[lane * {self.stride}u + row + {start + i * self.apart}u] = {vector};")

    def across_lanes(self, hint: str, vectors: Sequence[str], combine: str) -> list[str]:
        """Combines what the threads of each row hold, by a format of two fields."""
        self._put_column(vectors, 0)
        self.writer.line("workgroupBarrier();")
        results = []
        for i in range(len(vectors)):
            first, *others = (
                f"tiles[row + {lane * self.stride + i * self.apart}u]" for lane in range(self.tiling.lanes)
            )
            results.append(self.writer.declare("var", hint, first))
            for other in others:
                self.writer.line(f"{results[-1]} = {combine.format(results[-1], other)};")
        self.writer.line("workgroupBarrier();")
        return results

    def store(self, destination: Tokens, sums: Block, rows: Sequence[str], factors: Sequence[str]) -> None:
        """Writes a block of features. `rows` are vectors of its tokens, and `factors` scale them."""
        for i, (tokens, factor) in enumerate(zip(rows, factors, strict=True)):
            for part in "xyzw":
                for number in range(self.thread_quads):
                    quad = f"lane + {number * self.tiling.lanes}u"
                    vector = ", ".join(f"{line[i]}.{part}" for line in sums[4 * number : 4 * number + 4])
                    with self.writer.block(f"if ({tokens}.{part} < {destination.length}u && {quad} < {self.quads}u)"):
                        place = destination.vector(f"{tokens}.{part}", quad)
                        self.writer.line(f"{place} = vec4({vector}) * {factor}.{part};")
