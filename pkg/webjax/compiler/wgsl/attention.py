"""Attention and its gradients, a tile of scores at a time (Milakov and Gimelshein, 2018; Dao et al., 2022).

The output keeps a running peak and total for each query, and rescales its sums when the peak rises. The gradients
compute each tile's weights again from the final peak and total. One routine owns queries and another owns keys, so
that neither adds to what another workgroup writes.
"""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager

from webjax.compiler.attention import Attention
from webjax.compiler.graph import Target
from webjax.compiler.wgsl.attention_tiles import Block, Fetch, Tiles, Tokens
from webjax.compiler.wgsl.schedules import ceil_div
from webjax.compiler.wgsl.writer import Binding, Shader, Writer
from webjax.core.caches import memoize

_LOWEST = "-0x1.fffffep+127f"
_EXTRA_TYPES = {"bias": "f32", "mask": "u32", "lengths": "i32"}


def _exp(x: str) -> str:
    # The argument is never positive, and the built-in's error is only large where the weight is negligible.
    return f"exp2(({x}) * 1.442695041)"


class _Routine:
    def __init__(self, routine: Attention, target: Target) -> None:
        self.routine, self.tiling, self.extras = routine, routine.tiling, dict(routine.extras)
        self.writer = writer = Writer(target)
        batch, self.queries, self.heads, self.features = routine.query
        self.keys, self.owns_keys = routine.key[1], routine.gives == "key gradients"
        self.row_count, self.column_count = (self.keys, self.queries) if self.owns_keys else (self.queries, self.keys)
        # How far before and after itself a row sees.
        self.before, self.after = (routine.ahead, routine.back) if self.owns_keys else (routine.back, routine.ahead)
        problems, row_tiles = batch * self.heads, ceil_div(self.row_count, self.tiling.rows)
        self.groups = problems * row_tiles
        if (self.before is None) == (self.after is None):
            problem, tile = f"group / {row_tiles}u", f"group % {row_tiles}u"
        else:
            # The tiles that see the most start first, so that the last to finish are short.
            problem, tile = f"group % {problems}u", f"group / {problems}u"
            tile = f"({row_tiles - 1}u - {tile})" if self.before is None else tile
        writer.line(f"let problem = {problem};")
        writer.line(f"let batch = problem / {self.heads}u;")
        writer.line(f"let head = problem % {self.heads}u;")
        writer.line(f"let first_row = {tile} * {self.tiling.rows}u;")
        writer.line(f"let hidden = vec4({writer.call('from_bits', False, '0xff800000u')});")
        writer.line(f"let scale = vec4f({routine.scale!r});")
        self.tiles = tiles = Tiles(writer, self.tiling, self.features)
        self.rows = [
            writer.declare("let", "rows", f"first_row + (row + {i * tiles.apart}u) * 4u + vec4u(0, 1, 2, 3)")
            for i in range(tiles.row_vectors)
        ]
        self.query = self.bind("query", self.queries, self.heads)
        self.key, self.value = (self.bind(name, self.keys, routine.key[2]) for name in ("key", "value"))
        if routine.gives != "output":
            self.cotangent = self.bind("cotangent", self.queries, self.heads)
            writer.bindings.append(Binding("statistics", "f32", False))
        writer.bindings += [Binding(name, _EXTRA_TYPES[name], False) for name in self.extras]
        limit = f"u32(clamp(lengths[batch], 0, {self.keys}))" if "lengths" in self.extras else f"{self.keys}u"
        writer.line(f"let key_count = {limit};")

    def bind(self, name: str, tokens: int, heads: int, written: bool = False) -> Tokens:
        self.writer.bindings.append(Binding(name, "vec4f", written))
        start = f"(batch * {tokens * heads}u + head / {self.heads // heads}u) * {self.features // 4}u"
        self.writer.line(f"let {name}_start = {start};")
        return Tokens(name, tokens, heads * self.features // 4)

    @contextmanager
    def each_tile(self, own: Tokens, other: Tokens) -> Iterator[tuple[Fetch, Fetch]]:
        """Loops over the tiles in which some row may see something. Gives the fetches for its scores and the next's."""
        writer, rows, columns = self.writer, self.tiling.rows, self.tiling.columns
        start = (
            "0u" if self.before is None else f"u32(max(i32(first_row) - ({self.before}), 0)) / {columns}u * {columns}u"
        )
        stop = f"select(0u, {self.queries}u, first_row < key_count)" if self.owns_keys else "key_count"
        if self.after is not None:
            stop = f"min({stop}, u32(max(i32(first_row) + ({rows + self.after}), 0)))"
        writer.line(f"let start = {start};")
        writer.line(f"let stop = {stop};")
        fetch = functools.partial(self.tiles.fetch_for_scores, own, other)
        fetch("start")("0u")
        with writer.block(f"for (var first_column = start; first_column < stop; first_column += {columns}u)"):
            yield fetch(), fetch(f"first_column + {columns}u")

    def column(self, number: int) -> str:
        return f"first_column + lane + {number * self.tiling.lanes}u"

    def extra(self, name: str, rows: str, column: str) -> str:
        """The bias or the mask for four rows."""
        shape, elements = self.extras[name], []
        for part in "xyzw":
            query, key = (column, f"{rows}.{part}") if self.owns_keys else (f"{rows}.{part}", column)
            places = enumerate(zip(("batch", "head", query, key), shape, strict=True))
            terms = [f"({at}) * {math.prod(shape[axis + 1 :])}u" for axis, (at, size) in places if size > 1]
            at = self.writer.let("at", " + ".join(terms) or "0u")
            elements.append(
                f"bias[{at}]" if name == "bias" else f"extractBits(mask[{at} / 4u], {at} % 4u * 8u, 8u) != 0u"
            )
        return f"vec4({', '.join(elements)})"

    def each_vector(self, block: Block) -> Iterator[tuple[str, str, str]]:
        for number, line in enumerate(block):
            for name, rows in zip(line, self.rows, strict=True):
                yield name, rows, self.column(number)

    def scores(self, fetch: Fetch, then: Fetch) -> Block:
        """A tile's scaled and biased scores, with -inf where a query does not see a key."""
        writer, high, wide = self.writer, self.tiling.rows, self.tiling.columns
        scores = self.tiles.scores("score", fetch, then)
        for name, rows, column in self.each_vector(scores):
            biased = "bias" in self.extras
            writer.line(
                f"{name} = fma({name}, scale, {self.extra('bias', rows, column)});" if biased else f"{name} *= scale;"
            )
            if "mask" in self.extras:
                writer.line(f"{name} = select(hidden, {name}, {self.extra('mask', rows, column)});")
        # Each edge has a test of whether it crosses the tile, and one of which side an element is on.
        edges, offset = [], "i32(first_column) - i32(first_row)"
        if self.column_count % wide or ("lengths" in self.extras and not self.owns_keys):
            count = f"{self.queries}u" if self.owns_keys else "key_count"
            edges.append((f"first_column + {wide}u > {count}", f"vec4({{column}} < {count})"))
        if "lengths" in self.extras and self.owns_keys:
            edges.append((f"first_row + {high}u > key_count", "({rows} < vec4(key_count))"))
        if self.before is not None:
            edges.append(
                (
                    f"{offset} < {high - 1 - self.before}",
                    f"(vec4i({{rows}}) <= vec4(i32({{column}}) + ({self.before})))",
                )
            )
        if self.after is not None:
            edges.append(
                (f"{offset} > {self.after - wide + 1}", f"(vec4i({{rows}}) >= vec4(i32({{column}}) - ({self.after})))")
            )
        if edges:
            with writer.block(f"if ({' || '.join(f'({crosses})' for crosses, _ in edges)})"):
                for name, rows, column in self.each_vector(scores):
                    seen = " & ".join(test.format(rows=rows, column=column) for _, test in edges)
                    writer.line(f"{name} = select(hidden, {name}, {seen});")
        return scores

    def output(self) -> None:
        writer, tiles = self.writer, self.tiles
        output = self.bind("output", self.queries, self.heads, True)
        writer.bindings.append(Binding("statistics", "vec2f", True))
        sums, (totals,) = tiles.zeros("sum", 4 * tiles.thread_quads), tiles.zeros("total", 1)
        peaks = [writer.declare("var", "peak", f"vec4({_LOWEST})") for _ in self.rows]
        with self.each_tile(self.query, self.key) as (fetch, fetch_next):
            fetch_values = tiles.fetch_for_sum(self.value)
            scores = self.scores(fetch, fetch_values)
            by_row = list(zip(*scores, strict=True))
            own = [functools.reduce("max({}, {})".format, line, peak) for line, peak in zip(by_row, peaks, strict=True)]
            for i, peak in enumerate(tiles.across_lanes("new_peak", own, "max({}, {})")):
                decay = writer.declare("let", "decay", _exp(f"{peaks[i]} - {peak}"))
                writer.line(f"{peaks[i]} = {peak};")
                for name in by_row[i]:
                    writer.line(f"{name} = {_exp(f'{name} - {peak}')};")
                writer.line(f"{totals[i]} = {totals[i]} * {decay} + ({' + '.join(by_row[i])});")
                for line in sums:
                    writer.line(f"{line[i]} *= {decay};")
            tiles.add_weighted(sums, scores, fetch_values, fetch_next)
        totals = tiles.across_lanes("whole", totals, "{} + {}")
        hides = self.before is not None or self.after is not None or self.extras.keys() - {"bias"}
        inverses = [writer.declare("let", "inverse", self.inverse(x) if hides else f"1.0 / {x}") for x in totals]
        tiles.store(output, sums, self.rows, inverses)
        for rows, peak, total in zip(self.rows, peaks, totals, strict=True):
            for part in "xyzw":
                with writer.block(f"if (lane == 0u && {rows}.{part} < {self.queries}u)"):
                    writer.line(
                        f"statistics[problem * {self.queries}u + {rows}.{part}] = vec2({peak}.{part}, {total}.{part});"
                    )

    @staticmethod
    def inverse(total: str) -> str:
        return f"select(1.0 / {total}, vec4f(), {total} == vec4f())"

    def statistic(self, which: int, *queries: str) -> str:
        """The peak, the total or output . cotangent, of four queries or of one four times."""
        places = [
            f"(problem * {self.queries}u + min({query}, {self.queries - 1}u)) * 3u + {which}u" for query in queries
        ]
        hint = ("peak", "total", "mean")[which]
        return self.writer.declare("let", hint, f"vec4({', '.join(f'statistics[{place}]' for place in places)})")

    def query_gradient(self) -> None:
        writer, tiles = self.writer, self.tiles
        gradient = self.bind("query_gradient", self.queries, self.heads, True)
        sums = tiles.zeros("sum", 4 * tiles.thread_quads)
        peaks, totals, means = (
            [self.statistic(which, *[f"{rows}.{part}" for part in "xyzw"]) for rows in self.rows] for which in range(3)
        )
        with self.each_tile(self.query, self.key) as (fetch, fetch_next):
            fetch_values, fetch_keys = tiles.fetch_for_scores(self.cotangent, self.value), tiles.fetch_for_sum(self.key)
            scores = self.scores(fetch, fetch_values)
            slopes = tiles.scores("slope", fetch_values, fetch_keys)
            for lines in zip(scores, slopes, strict=True):
                for score, slope, peak, mean in zip(*lines, peaks, means, strict=True):
                    writer.line(f"{slope} = {_exp(f'{score} - {peak}')} * ({slope} - {mean});")
            tiles.add_weighted(sums, slopes, fetch_keys, fetch_next)
        tiles.store(gradient, sums, self.rows, [writer.let("factor", f"scale * {self.inverse(x)}") for x in totals])

    def key_gradients(self) -> None:
        writer, tiles = self.writer, self.tiles
        gradients = [self.bind(name, self.keys, self.heads, True) for name in ("key_gradient", "value_gradient")]
        key_sums, value_sums = (tiles.zeros(hint, 4 * tiles.thread_quads) for hint in ("key_sum", "value_sum"))
        with self.each_tile(self.key, self.query) as (fetch, fetch_next):
            fetch_cotangents, fetch_queries = tiles.fetch_for_sum(self.cotangent), tiles.fetch_for_sum(self.query)
            fetch_values = tiles.fetch_for_scores(self.value, self.cotangent)
            weights = self.scores(fetch, fetch_cotangents)
            for number, line in enumerate(weights):
                peak, total = (self.statistic(which, self.column(number)) for which in range(2))
                for name in line:
                    writer.line(f"{name} = {_exp(f'{name} - {peak}')} * {writer.let('inverse', self.inverse(total))};")
            tiles.add_weighted(value_sums, weights, fetch_cotangents, fetch_values)
            slopes = tiles.scores("slope", fetch_values, fetch_queries)
            for number, lines in enumerate(zip(weights, slopes, strict=True)):
                mean = self.statistic(2, self.column(number))
                for weight, slope in zip(*lines, strict=True):
                    writer.line(f"{slope} = {weight} * ({slope} - {mean});")
            tiles.add_weighted(key_sums, slopes, fetch_queries, fetch_next)
        tiles.store(gradients[0], key_sums, self.rows, ["scale"] * len(self.rows))
        tiles.store(gradients[1], value_sums, self.rows, ["vec4f(1)"] * len(self.rows))


_BODIES = {
    "output": (_Routine.output, 2),
    "query gradient": (_Routine.query_gradient, 3),
    "key gradients": (_Routine.key_gradients, 4),
}
"""How to write each routine, and how many products it takes."""


@memoize
def attention_shader(routine: Attention, target: Target) -> Shader:
    (body, products), code = _BODIES[routine.gives], _Routine(routine, target)
    body(code)
    name = f"attention {routine.gives} {'x'.join(map(str, routine.query))}"
    return code.writer.finish(name, routine.tiling.threads, code.groups)._replace(
        traffic=4 * products * (math.prod(routine.query) + math.prod(routine.key)),
        work=2 * products * math.prod(routine.query) * routine.key[1],
    )
