"""Chooses a contraction's tiles from its shape and the adapter's limits."""

from typing import NamedTuple

from webjax.compiler.graph import Target
from webjax.compiler.wgsl.schedules import ceil_div, power_of_two

_ENOUGH_GROUPS = 128
_TUNED_WORK = 1 << 33
"""From this many products on, a better tiling soon repays the time to find it."""


class Tiling(NamedTuple):
    rows: int
    columns: int
    depth: int
    """How much of the summed axis a tile spans."""
    thread_rows: int
    thread_columns: int
    slices: int = 1
    """Into how many parts the workgroup divides each tile's depth. It gives small results enough threads."""


def _side(size: int) -> int:
    """The largest side of a tile that does not hang far over the edge."""
    tile = min(max(power_of_two(size), 8), 128)
    half = tile // 2
    return half if tile > 32 and ceil_div(size, tile) * tile > 1.2 * ceil_div(size, half) * half else tile


def choose_tiling(batch: int, rows: int, columns: int, depth: int, target: Target) -> Tiling:
    """The largest tiles that still make enough workgroups."""
    high, wide = _side(rows), _side(columns)
    while max(high, wide) > 32 and (
        batch * ceil_div(rows, high) * ceil_div(columns, wide) < _ENOUGH_GROUPS or high * wide > 64 * 128
    ):
        high, wide = (high // 2, wide) if high >= wide else (high, wide // 2)
    per_thread = 8 if high * wide >= 64 * 128 or high * wide > 16 * target.max_threads else 4
    room = 1 << ((target.shared_bytes // 4 // (high + wide + 8)).bit_length() - 1)
    span = min(room, max(power_of_two(depth), 4), 16 if per_thread == 8 else 64)
    slices = 1 if per_thread == 8 else min(max(target.max_threads * 16 // (high * wide), 1), max(span // 8, 1))
    return Tiling(high, wide, span, per_thread, per_thread, slices)


def rival_tilings(chosen: Tiling, rows: int, columns: int, work: int, target: Target) -> list[Tiling]:
    """Tilings for GPUs with more registers, or fewer. They sum in the same order, so results do not depend on them."""
    if work < _TUNED_WORK or chosen.slices > 1:
        return []
    tilings = [
        Tiling(128, 128, 8, 16, 8),
        Tiling(128, 128, 16, 16, 8),
        Tiling(64, 64, 16, 4, 4),
        Tiling(64, 64, 16, 8, 4),
    ]
    return [
        t
        for t in tilings
        if t != chosen
        and t.rows <= _side(rows)
        and t.columns <= _side(columns)
        and 4 * (t.rows + t.columns + 8) * t.depth <= target.shared_bytes
        and t.rows * t.columns <= t.thread_rows * t.thread_columns * target.max_threads
    ]
