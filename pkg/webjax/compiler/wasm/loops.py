"""Turns a kernel's flat variables into nests of loops in which its indices need no division."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel
from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.function import Function
from webjax.compiler.wasm.scope import Scope

_ENOUGH_ITEMS = 16


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def most_lanes(kernel: Kernel) -> int:
    return 2 if any(op.dtype.itemsize == 8 for op in kernel.ops) else 4


def axes_of(kernel: Kernel, name: str, size: int) -> list[int]:
    """The sizes of the axes that a variable runs through, outermost first, as far as the indices reveal them."""
    places = set()
    pending = [*[op.index for op in kernel.ops if op.index], *[store.index for store in kernel.stores]]
    while pending:
        for atom, _ in pending.pop().terms:
            if atom[0] == ix.DIGIT:
                _, base, divisor, modulus, _ = atom
                pending.append(base)
                for scale in [abs(scale) for inner, scale in base.terms if inner[1] == name]:
                    places |= {place // scale for place in (divisor, divisor * modulus) if not place % scale}
    axes, reached = [], 1
    for place in sorted(places):
        if reached < place < size and not size % place and not place % reached:
            axes.append(place // reached)
            reached = place
    return [size // reached, *axes[::-1]]


def access_cost(indices: Sequence[Index], name: str, lanes: int) -> int:
    """The memory instructions for one vector along a variable."""
    return sum(1 if ix.stride(index, name) <= 1 else 2 * lanes for index in indices)


def piece_start(function: Function, piece: Index, width: int, size: int) -> Index:
    """Where a piece of an axis starts. The last one steps back to end with the axis, and repeats some of the work."""
    start = ix.combine((piece, width))
    if start.high + width <= size:
        return start
    at = Scope.bare(function).scalar(start)
    return function.variable(at.then(en.SELECT, size - width, at.op("lt_u", size - width)).named(), size - width + 1)


@contextmanager
def sweep(function: Function, axes: Sequence[int], width: int = 1, *, shared: bool = False) -> Iterator[list[Index]]:
    """Loops over axes, `width` at a time along the last. If `shared`, threads may divide one of the loops."""
    counts = [*axes[:-1], ceil_div(axes[-1], width)] if axes else []
    divided = max(range(len(counts)), key=lambda axis: min(counts[axis], _ENOUGH_ITEMS)) if shared else None
    with ExitStack() as stack:
        position = [stack.enter_context(function.loop(n, shared=axis == divided)) for axis, n in enumerate(counts)]
        yield [*position[:-1], piece_start(function, position[-1], width, axes[-1])] if axes else []


def flat(position: Sequence[Index], axes: Sequence[int], *more: Index) -> Index:
    parts = [(at, math.prod(axes[axis + 1 :])) for axis, at in enumerate(position)]
    return ix.combine(*parts, *[(at, 1) for at in more])
