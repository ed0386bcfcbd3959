"""A stable merge sort. Each element finds its place in a merge by itself, with a binary search of the other run."""

import numpy as np

from webjax.compiler.graph import Target
from webjax.compiler.steps import Launch, Slot, StableOrder, Step
from webjax.compiler.wgsl.schedules import ceil_div, power_of_two
from webjax.compiler.wgsl.writer import Binding, Shader, Writer
from webjax.core.caches import memoize

_BLOCK = 1024


def _merge_place(writer: Writer, key: str, at: str, width: str, length: str, key_at: str) -> str:
    """Where the element `at` goes when its run of `width` merges with the neighbouring one. `key_at` has a `{}`."""
    writer.line(f"let own_run = {at} & ~({width} - 1u);")
    writer.line(f"let other_run = min(own_run ^ {width}, {length});")
    writer.line("var low = other_run;")
    writer.line(f"var high = min(other_run + {width}, {length});")
    with writer.block("while (low < high)"):
        writer.line("let middle = (low + high) / 2u;")
        writer.line(f"let found = {key_at.format('middle')};")
        writer.line("// Among equal keys, those of the earlier run come first.")
        writer.line(f"let before = found < {key} || (found == {key} && other_run < own_run);")
        writer.line("if (before) { low = middle + 1u; } else { high = middle; }")
    return f"({at} & ~{width}) + (low - other_run)"


def _writer(target: Target, inputs: list[str], last: bool) -> Writer:
    writer = Writer(target)
    outputs = ["order_out"] if last else ["order_out", "keys_out"]
    writer.bindings = [Binding(name, "u32", name in outputs) for name in inputs + outputs]
    return writer


@memoize
def _sort_blocks(rows: int, length: int, target: Target) -> Shader:
    block = min(power_of_two(length), _BLOCK)
    blocks, threads = ceil_div(length, block), min(block, target.max_threads)
    writer, each = _writer(target, ["keys"], blocks == 1), block // threads
    writer.shared["run"] = f"array<vec2u, {block}>"
    writer.line(f"let first = group % {blocks}u * {block}u;")
    writer.line(f"let start = group / {blocks}u * {length}u + first;")
    writer.line(f"let count = min({block}u, {length}u - first);")
    with writer.loop("at", block, "thread", threads) as at:
        writer.line(f"run[{at}] = vec2u(keys[start + {at}], first + {at});")
    writer.line(f"var held: array<vec3u, {each}>;")
    with writer.loop("level", block.bit_length() - 1) as level:
        writer.line(f"let width = 1u << {level};")
        writer.line("workgroupBarrier();")
        with writer.loop("own", each) as own:
            writer.line(f"let at = {own} * {threads}u + thread;")
            writer.line("let item = run[at];")
            place = _merge_place(writer, "item.x", "at", "width", "count", "run[{}].x")
            writer.line(f"held[{own}] = vec3u(item, select(at, {place}, at < count));")
        writer.line("workgroupBarrier();")
        with writer.loop("own", each) as own:
            writer.line(f"run[held[{own}].z] = held[{own}].xy;")
    writer.line("workgroupBarrier();")
    with writer.loop("at", block, "thread", threads) as at, writer.block(f"if ({at} < count)"):
        writer.line(f"order_out[start + {at}] = run[{at}].y;")
        if blocks > 1:
            writer.line(f"keys_out[start + {at}] = run[{at}].x;")
    return writer.finish("sort blocks", threads, rows * blocks)._replace(
        traffic=12 * rows * length, work=400 * rows * length
    )


@memoize
def _merge_runs(rows: int, length: int, target: Target) -> Shader:
    """The width of the runs is data, so that one shader serves every pass."""
    writer, threads = _writer(target, ["order", "keys", "widths"], False), target.max_threads
    writer.line(f"let item = group * {threads}u + thread;")
    with writer.block(f"if (item < {rows * length}u)"):
        writer.line(f"let at = item % {length}u;")
        writer.line("let start = item - at;")
        writer.line("let key = keys[item];")
        writer.line("let width = widths[0];")
        writer.line(
            f"let place = start + {_merge_place(writer, 'key', 'at', 'width', f'{length}u', 'keys[start + {}]')};"
        )
        writer.line("keys_out[place] = key;")
        writer.line("order_out[place] = order[item];")
    return writer.finish("merge", threads, ceil_div(rows * length, threads))._replace(
        traffic=16 * rows * length, work=200 * rows * length
    )


def sorting_steps(launch: Launch, target: Target) -> list[Step]:
    routine: StableOrder = launch.kernel
    keys, result = launch.slots
    widths = [_BLOCK << level for level in range((ceil_div(routine.length, _BLOCK) - 1).bit_length())]
    runs = [[Slot(keys.nbytes), Slot(keys.nbytes)] for _ in widths]
    runs.append([result, Slot(keys.nbytes)] if widths else [result])
    steps: list[Step] = [Launch(_sort_blocks(*routine, target), [keys, *runs[0]], launch.source)]
    for width, before, after in zip(widths, runs, runs[1:], strict=False):
        data = Slot(4, data=np.array([width], np.uint32).view(np.uint8))
        steps.append(Launch(_merge_runs(*routine, target), [*before, data, *after], launch.source))
    return steps
