"""Writes a kernel's body for a few neighbouring iterations at once.

A schedule gives each kernel variable an index in terms of its loops' variables, and adds `lane(n)` to one of them.
What depends on the lane is wide. A load is one instruction if its index is the lane plus something that is not wide.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel, Op, Store, values_in
from webjax.compiler.wasm import elementwise
from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.function import Address, Function, Term, changing, vector_of
from webjax.core.dtypes import DType


def lane(lanes: int) -> Index:
    return ix.variable("lane", lanes)


class Buffer(NamedTuple):
    """The heap keeps a vector's worth of memory readable on both sides of every buffer."""

    address: Term
    dtype: DType
    size: int
    written: bool


def operand_buffers(function: Function, kernel: Kernel) -> list[Buffer]:
    return [Buffer(function.operand(number), *operand) for number, operand in enumerate(kernel.operands)]


class Scope:
    def __init__(
        self, function: Function, kernel: Kernel, buffers: Sequence[Buffer], variables: Mapping[str, Index], lanes: int
    ) -> None:
        self.function, self.kernel, self.buffers, self.variables = function, kernel, buffers, variables
        self.lanes = lanes
        self.values: dict[int, Term] = {}
        self.wide: set[Any] = {"lane"}
        """The variable and the values that differ from lane to lane."""

    @classmethod
    def bare(cls, function: Function) -> "Scope":
        """A scope for indices and buffers that involve no kernel's values."""
        return cls(function, Kernel("map", (), (), (), ()), (), {}, 1)

    def define(self, number: int, value: Term, wide: bool) -> None:
        self.values[number] = value.named()
        if wide and self.lanes > 1:
            self.wide.add(number)

    def value(self, number: int) -> Term:
        for current in self.kernel.closure(number, known=self.values):
            self.define(current, *self._compute(self.kernel.ops[current]))
        return self.values[number]

    def _compute(self, op: Op) -> tuple[Term, bool]:
        if op.name == "literal":
            return elementwise.literal(self.function, op.attr, op.dtype), False
        if op.index is not None:
            index = ix.substitute(op.index, self.variables)
            if op.name == "load":
                return self.load(self.buffers[op.attr], index), self.is_wide(index)
            return self._within(index, op.attr) if op.name == "within" else self.vector(index), self.is_wide(index)
        wide, source = not self.wide.isdisjoint(op.args), self.kernel.ops[op.args[-1]].dtype
        args, lanes = [self.values[arg] for arg in op.args], self.lanes if wide else 1
        return elementwise.apply(op.name, args, source, op.dtype, lanes, op.args[-1] in self.wide, op.attr), wide

    def _within(self, index: Index, size: int) -> Term:
        # Unsigned order is signed order with the top bit flipped, and x86 compares only signed lanes.
        return self.vector(ix.shift(index, 2**31)).op("lt_s", size + 2**31)

    def is_wide(self, index: Index) -> bool:
        return not self.wide.isdisjoint(ix.mentions(index))

    def _stride(self, index: Index) -> int | None:
        """How far `index` moves from each lane to the next, if that is the same for all."""
        stride = 0
        for atom, scale in index.terms:
            if atom[1] == "lane":
                stride = scale
            elif self.is_wide(atom[1]) if atom[0] == ix.DIGIT else atom[1] in self.wide:
                return None
        return stride

    def _atom(self, atom: Any, lane: int) -> Term:
        if atom[0] == ix.VARIABLE:
            return self.function.variables[atom[1]]
        if atom[0] == ix.VALUE:
            return self.values[atom[1]].lane(lane if atom[1] in self.wide else 0).named()
        _, base, divisor, modulus, _ = atom
        at = self.scalar(base, lane)
        at = at.op("div_u", divisor).named() if divisor > 1 else at
        return at.op("rem_u", modulus).named() if modulus else at

    def _sum(self, index: Index, lane: int, unit: int, first: Term | None) -> tuple[Term, int]:
        """`first + index * unit` as a term and a constant. Outer loops' parts come first, so that they are hoisted."""
        offset, parts = index.offset * unit, [first] if first else []
        for atom, scale in index.terms:
            if atom[1] == "lane":
                offset += lane * scale * unit
            else:
                at = self._atom(atom, lane)
                parts.append(at if scale * unit == 1 else at * (scale * unit))
        parts.sort(key=lambda part: part.level)
        total = parts[0] if parts else self.function.constant(0)
        for part in parts[1:]:
            total = (total.named() if part.level > total.level else total) + part
        return total.named(), offset

    def scalar(self, index: Index, lane: int = 0) -> Term:
        total, offset = self._sum(index, lane, 1, None)
        return (total + offset).named() if offset else total

    def vector(self, index: Index) -> Term:
        stride = self._stride(index)
        if stride is None:
            return vector_of([self.scalar(index, lane) for lane in range(self.lanes)])
        total, offset = self._sum(index, 0, 1, None)
        return vector_of([total]) + self.function.constants([offset + stride * lane for lane in range(4)], "i32x4")

    def address(self, buffer: Buffer, index: Index, lane: int = 0) -> Address:
        base, offset = self._sum(index, lane, buffer.dtype.itemsize, buffer.address)
        # An instruction's own offset is added without wrapping around, so neither part may be negative.
        if offset < 0 or index.low < index.offset:
            base, offset = base + offset, 0
        return Address(changing(base) if buffer.written else base, offset)

    def _readable(self, buffer: Buffer, index: Index, lane: int, count: int) -> Address:
        """Where to read `count` elements. If none of them exists their values get discarded, so any will do."""
        if index.low >= 0 and index.high < buffer.size:
            return self.address(buffer, index, lane)
        last = self.scalar(ix.shift(index, count - 1), lane)
        safe = last.then(en.SELECT, 0, last.op("lt_u", buffer.size + count - 1))
        unit = buffer.dtype.itemsize
        return Address(safe * unit + (buffer.address - (count - 1) * unit).named())

    def load(self, buffer: Buffer, index: Index, only: int | None = None) -> Term:
        """With `only`, every lane gets the element of that one."""
        unit, stride = buffer.dtype.itemsize, 0 if only is not None else self._stride(index)
        count = self.lanes if stride == 1 and self.lanes != 3 else 1
        type = "i64x2" if unit == 8 else "i32x4"
        bits = self._readable(buffer, index, only or 0, count).load(en.LOAD[count * unit], type)
        for lane in range(count, self.lanes if stride != 0 else 0):
            bits = self._readable(buffer, index, lane, 1).load_lane(unit, bits, lane)
        bits = bits.op("widen8_u") if unit == 1 else bits
        return elementwise.from_bits(bits.op("widen16_u") if unit < 4 else bits, buffer.dtype)

    def write(self, buffer: Buffer, index: Index, value: Term, only: int | None = None) -> None:
        unit, bits = buffer.dtype.itemsize, elementwise.to_bits(value, buffer.dtype)
        spacing, stride = max(4 // unit, 1), self._stride(index)
        if only is None and stride == 1 and self.lanes != 3:
            packed = bits.shuffled(range(0, 4 * spacing, spacing), unit) if unit < 4 else bits
            self.address(buffer, index).store(self.lanes * unit, packed)
            return
        bits = bits.named()
        for lane in [only] if only is not None else range(self.lanes) if stride != 0 else [self.lanes - 1]:
            self.address(buffer, index, lane).store(unit, bits, lane * spacing)

    def _guarded(self, guard: int | None, lane: int) -> AbstractContextManager[None]:
        if guard is None:
            return nullcontext()
        return self.function.block(self.value(guard).lane(lane).code + en.IF)

    def store(self, store: Store) -> None:
        buffer, value = self.buffers[store.buffer], self.value(store.value)
        guard = None if store.guard is None or self.kernel.ops[store.guard].attr is True else store.guard
        for number in (*values_in(store.index), *([] if guard is None else [guard])):
            self.value(number)
        index = ix.substitute(store.index, self.variables)
        # Lanes that might hit the same place, or that have guards of their own, take turns.
        together = guard not in self.wide and (not store.combine or bool(self._stride(index)))
        for only in [None] if together else range(self.lanes):
            with self._guarded(guard, only or 0):
                merged = value
                if store.combine:
                    args = [self.load(buffer, index, only).named(), value]
                    merged = elementwise.apply(store.combine, args, buffer.dtype, buffer.dtype, self.lanes, True)
                self.write(buffer, index, merged, only)
