"""The kernel form that code generators take: an iteration space, a scalar body and stores.

| schedule | variables | anchor |
| --- | --- | --- |
| map | i | none |
| row | row, column | any number of `reduce`, each over the columns, which later ones may depend on |
| prefix | row, column | one `prefix`: the running combination along the columns |
| contraction | batch, m, n, k | one `dot`: the sum over k of a value of (batch, m, k) times one of (batch, k, n) |

Kernels are plain tuples and name no array, so equal ones from different layers or programs share their code.
"""

import math
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.core import dtypes
from webjax.core.dtypes import DType

VARIABLES = {
    "map": ("i",),
    "row": ("row", "column"),
    "prefix": ("row", "column"),
    "contraction": ("batch", "m", "n", "k"),
}

CODE_SIZES = {
    **dict.fromkeys(("sin", "cos", "pow", "atan2", "rem", "threefry"), 24),
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log1p", "tanh"), 6),
}
"""How many plain operations one of these counts as for a driver, whose time grows faster than a shader's length."""


class Op(NamedTuple):
    """One scalar value. Besides the elementwise operations and the anchors there are:

    `literal`; `load` of buffer `attr` at `index`; `index`, as an int32; and `within`, which is `0 <= index < attr`.
    """

    name: str
    dtype: DType
    args: tuple[int, ...] = ()
    attr: Any = None
    index: Index | None = None  # type: ignore[assignment]

    def needs(self) -> tuple[int, ...]:
        return self.args if self.index is None else values_in(self.index)


def values_in(index: Index) -> tuple[int, ...]:
    return tuple(name for name in ix.mentions(index) if type(name) is int)


def dependencies(ops: Sequence[Op], values: Iterable[int], known: Container[int] = ()) -> list[int]:
    """The values that these depend on, themselves included, in order. It does not look behind `known` ones."""
    needed, stack = set(), list(values)
    while stack:
        number = stack.pop()
        if number not in known and number not in needed:
            needed.add(number)
            stack.extend(ops[number].needs())
    return sorted(needed)


class Store(NamedTuple):
    buffer: Any
    index: Index  # type: ignore[assignment]
    value: int
    guard: int | None = None
    combine: str | None = None
    """An elementwise operation that merges the value into memory. Several threads may hit one place."""


class Operand(NamedTuple):
    dtype: DType
    size: int
    written: bool


class Kernel(NamedTuple):
    schedule: str
    sizes: tuple[int, ...]
    operands: tuple[Operand, ...]
    ops: tuple[Op, ...]
    stores: tuple[Store, ...]

    @property
    def work(self) -> int:
        return math.prod(self.sizes)

    def closure(self, *values: int, known: Container[int] = ()) -> list[int]:
        return dependencies(self.ops, values, known)

    def nearest_in_memory(self, names: tuple[str, str], *values: int) -> str:
        """Along which of two variables the largest buffer behind `values` is the more contiguous."""
        loads = [op for op in map(self.ops.__getitem__, self.closure(*values)) if op.name == "load"]
        if not loads:
            return names[0]
        index = max(loads, key=lambda op: self.operands[op.attr].size).index
        assert index is not None
        return min(names, key=lambda name: ix.stride(index, name) or math.inf)


class Body:
    """A list of operations under construction. An operation that is already there is not added again."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self._numbers: dict[Op, int] = {}

    def add(self, op: Op) -> int:
        number = self._numbers.setdefault(op, len(self.ops))
        if number == len(self.ops):
            self.ops.append(op)
        return number

    def literal(self, value: Any, dtype: DType) -> int:
        return self.add(Op("literal", dtype, (), value))

    def within(self, index: Index, size: int) -> int:
        if index.low >= size or index.high < 0 or (index.low >= 0 and index.high < size):
            return self.literal(index.low >= 0 and index.high < size, dtypes.bool_)
        return self.add(Op("within", dtypes.bool_, (), size, index))

    def apply(self, name: str, dtype: DType, *args: int, attr: Any = None) -> int:
        """An elementwise operation, or the operand that it would only pass on."""
        if name == "copy":
            return args[0]
        if name in _NEUTRAL:
            for own, other in (args, args[::-1]):
                if (
                    self.ops[other].name == "literal"
                    and self.ops[other].attr in _NEUTRAL[name]
                    and (name != "and" or dtype is dtypes.bool_)
                ):
                    return own
        elif name == "select" and (self.ops[args[0]].name == "literal" or args[1] == args[2]):
            return args[2] if self.ops[args[0]].attr else args[1]
        return self.add(Op(name, dtype, args, attr))


_NEUTRAL = {"mul": (1, "1.0"), "add": (0, "-0.0"), "and": (True,)}
