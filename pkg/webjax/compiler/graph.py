"""The compiler's view of a program: a graph of real-valued arrays in a few canonical operations."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.core import dtypes, host
from webjax.core.avals import Shape
from webjax.core.dtypes import DType
from webjax.core.source import Source

IN_MEMORY = frozenset({"input", "constant", "result"})
"""Nodes that are buffers from the start. A `result` is one output of an opaque node."""
VIEWS = frozenset({"view", "reshape", "pad", "concat", "dynamic_slice", "gather"})
ANCHORS = frozenset({"reduce", "dot", "prefix"})
"""Nodes that decide a kernel's schedule: [rows, columns] -> [rows], [b, m, k] x [b, k, n], and a scan of short rows."""
UPDATES = frozenset({"update_slice", "scatter"})
"""Nodes that overwrite part of their first input."""
OPAQUE = frozenset({"loop", "while", "cond", "host_call", "barrier", "stable_order", "attention"})
"""Nodes that take and give whole buffers."""

Position = tuple[Index, ...]


class Target(NamedTuple):
    """What code generation needs to know of a device. The defaults are what WebGPU guarantees."""

    name: str = "webgpu"
    max_buffers: int = 8
    max_threads: int = 256
    shared_bytes: int = 16384
    max_buffer_bytes: int = 256 << 20
    max_binding_bytes: int = 128 << 20
    """A larger buffer takes two bindings."""
    software: bool = False
    """Whether the adapter emulates a GPU on the CPU, where barriers are dear and division is exact."""
    has_64_bits: bool = False
    sequential: bool = False
    """Whether launches and branches cost next to nothing, so that extra arithmetic to save one does not pay."""
    can_read_back: bool = True
    """Whether a running program can ask the device for a value."""


class Node:
    """Elementwise nodes carry their primitive's name, and broadcast their inputs as it does."""

    __slots__ = ("attr", "dtype", "inputs", "op", "shape", "size", "source")

    def __init__(
        self, op: str, inputs: tuple["Node", ...], attr: Any, shape: Shape, dtype: DType, source: Source
    ) -> None:
        self.op, self.inputs, self.attr, self.shape, self.dtype, self.source = op, inputs, attr, shape, dtype, source
        self.size = math.prod(shape)

    @property
    def nbytes(self) -> int:
        return int(self.size * self.dtype.itemsize)

    def __repr__(self) -> str:
        return f"{self.op}:{self.dtype}{list(self.shape)}"


def storage_of(node: Node) -> Node:
    """The node whose buffer is also this one's."""
    return node.inputs[0] if node.op == "reshape" else node


def underlying(node: Node) -> Node:
    """The node that `node` only rearranges or repeats."""
    while node.op in ("view", "reshape"):
        node = node.inputs[0]
    return node


def literal_value(attr: Any) -> Any:
    """Floats are kept as text, so that NaN equals itself and 0.0 differs from -0.0."""
    return float(attr) if type(attr) is str else attr


class Graph:
    """Nodes in an order in which they can run. Equal nodes are made once."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.nodes: list[Node] = []
        self.inputs: list[Node] = []
        self.outputs: list[Node] = []
        self.effects: list[Node] = []
        self.source: Source = None
        self._known: dict[tuple[Any, ...], Node] = {}

    def __del__(self) -> None:
        # Freeing a long chain of nodes would recurse in C, and overflow the browser's stack.
        for node in self.nodes:
            node.inputs = ()

    def new(self, op: str, inputs: Sequence[Node], attr: Any, shape: Shape, dtype: DType) -> Node:
        self.nodes.append(Node(op, tuple(inputs), attr, shape, dtype, self.source))
        return self.nodes[-1]

    def add(self, op: str, inputs: Sequence[Node], attr: Any, shape: Shape, dtype: DType) -> Node:
        key = (op, attr, shape, dtype, *inputs)
        found = self._known.get(key)
        if found is None:
            found = self._known[key] = self.new(op, inputs, attr, shape, dtype)
        return found

    def input(self, shape: Shape, dtype: DType) -> Node:
        self.inputs.append(self.new("input", (), None, shape, dtype))
        return self.inputs[-1]

    def literal(self, value: Any, dtype: DType, shape: Shape = ()) -> Node:
        number = host.hold(value, dtype).item()
        scalar = self.add("literal", (), repr(number) if type(number) is float else number, (), dtype)
        return self.view(scalar, shape, ())

    def constant(self, values: np.ndarray, dtype: DType) -> Node:
        if values.size <= 1:
            return self.literal(values.item() if values.size else 0, dtype, values.shape)
        return self.new("constant", (), values, values.shape, dtype)

    def iota(self, shape: Shape, axis: int) -> Node:
        return self.add("iota", (), axis, shape, dtypes.int32)

    def apply(self, op: str, *inputs: Node, dtype: DType = None, attr: Any = None) -> Node:
        """An elementwise operation. Its dtype is its last input's, unless given."""
        shapes = {node.shape for node in inputs if node.shape}
        shape = shapes.pop() if len(shapes) == 1 else tuple(map(max, zip(*shapes, strict=True)))
        return self.add(op, inputs, attr, shape, inputs[-1].dtype if dtype is None else dtype)

    def convert(self, x: Node, dtype: DType) -> Node:
        if x.dtype is dtype:
            return x
        if x.op == "literal" and dtypes.KIND[dtype] == "f":
            return self.literal(literal_value(x.attr), dtype)
        return self.apply("convert", x, dtype=dtype)

    def view(self, x: Node, shape: Shape, axis_map: Any) -> Node:
        """Each axis of `x` has `(offset, ((result axis, step), ...))`, and is read at their sum."""
        axis_map = tuple((offset, tuple(term for term in terms if shape[term[0]] > 1)) for offset, terms in axis_map)
        if math.prod(shape) == x.size:
            moving = [entry for entry, size in zip(axis_map, x.shape, strict=True) if size > 1]
            if moving == [(0, ((axis, 1),)) for axis, size in enumerate(shape) if size > 1]:
                return self.reshape(x, shape)
        return self.add("view", [x], axis_map, shape, x.dtype)

    def reshape(self, x: Node, shape: Sequence[int]) -> Node:
        x, shape = storage_of(x), tuple(shape)
        return x if shape == x.shape else self.add("reshape", [x], None, shape, x.dtype)

    def broadcast(self, x: Node, shape: Shape, axes: Sequence[int]) -> Node:
        return self.view(
            x, shape, [(0, ((axis, 1),) if size > 1 else ()) for size, axis in zip(x.shape, axes, strict=True)]
        )

    def transpose(self, x: Node, order: Sequence[int]) -> Node:
        shape = tuple(x.shape[axis] for axis in order)
        return self.view(x, shape, [(0, ((order.index(axis), 1),)) for axis in range(len(order))])

    def untranspose(self, x: Node, order: Sequence[int]) -> Node:
        return self.transpose(x, sorted(range(len(order)), key=order.__getitem__))

    def grouped(self, x: Node, *groups: Sequence[int]) -> Node:
        """`x` with one axis for each group of its axes."""
        ordered = self.transpose(x, [axis for group in groups for axis in group])
        return self.reshape(ordered, [math.prod(x.shape[axis] for axis in group) for group in groups])

    def pad(self, x: Node, value: Node, config: Sequence[tuple[int, int, int]]) -> Node:
        if not any(map(any, config)):
            return x
        shape = tuple(low + high + n + max(n - 1, 0) * gap for n, (low, high, gap) in zip(x.shape, config, strict=True))
        return self.add("pad", [x, value], tuple(config), shape, x.dtype) if x.size else self.view(value, shape, ())

    def pad_axis(self, x: Node, value: Any, axis: int, low: int, high: int) -> Node:
        config = [(low, high, 0) if d == axis else (0, 0, 0) for d in range(len(x.shape))]
        return self.pad(x, self.literal(value, x.dtype), config)


def operand_position(node: Node, position: Position) -> Position:
    """Where a view, reshape or pad reads its operand."""
    if node.op == "view":
        return tuple(
            ix.combine(*[(position[a], step) for a, step in terms], offset=offset) for offset, terms in node.attr
        )
    if node.op == "pad":
        return tuple(
            ix.divide(ix.shift(at, -low), gap + 1)[0] for at, (low, _, gap) in zip(position, node.attr, strict=True)
        )
    # Regroups the fewest axes at a time, so that an axis that the reshape leaves alone keeps a simple index.
    old, new, result = node.inputs[0].shape, node.shape, list[Index]()
    start = 0
    while start < len(new):
        stop, old_stop = start + 1, len(result)
        size, old_size = new[start], 1
        while size != old_size:
            if old_size < size:
                old_size, old_stop = old_size * old[old_stop], old_stop + 1
            else:
                size, stop = size * new[stop], stop + 1
        result += ix.unravel(ix.ravel(position[start:stop], new[start:stop]), old[len(result) : old_stop])
        start = stop
    return (*result, *[ix.ZERO] * (len(old) - len(result)))


def broadcast_position(operand: Node, position: Position) -> Position:
    """Where an elementwise node reads an input of another shape."""
    return tuple(at if size > 1 else ix.ZERO for at, size in zip(position, operand.shape, strict=False))


def memory_strides(node: Node) -> list[int]:
    """Roughly how far a step along each axis moves in the memory that `node` is computed from."""
    rank = len(node.shape)
    position: Position = tuple(ix.variable(f"axis{axis}", size) for axis, size in enumerate(node.shape))
    for _ in range(12):
        if node.op in ("view", "reshape", "pad"):
            node, position = node.inputs[0], operand_position(node, position)
        elif node.inputs and is_elementwise(node):
            node = max(node.inputs, key=lambda operand: underlying(operand).size)
            position = broadcast_position(node, position)
    offset = ix.ravel(position, node.shape)
    return [ix.stride(offset, f"axis{axis}") for axis in range(rank)]


_STRUCTURAL = IN_MEMORY | VIEWS | ANCHORS | UPDATES | OPAQUE | {"assemble"}


def is_elementwise(node: Node) -> bool:
    return node.op not in _STRUCTURAL
