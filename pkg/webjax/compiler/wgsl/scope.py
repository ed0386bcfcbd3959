"""Writes a kernel's body for one iteration, or for four neighbouring ones at once.

A schedule gives each kernel variable an index in terms of the shader's own variables. To vectorise, it adds `LANE` to
one of them. What depends on the lane then becomes a vec4, and a load becomes one vector load wherever the simplified
index is a multiple of four plus the lane.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.compiler.kernel import Kernel, Op, Store, values_in
from webjax.compiler.wgsl.scalars import Expressions, Value, literal, type_name
from webjax.compiler.wgsl.writer import Binding, Writer
from webjax.core import dtypes
from webjax.core.dtypes import DType

LANE = ix.variable("lane", 4)
_HINTS = {"load": "x", "select": "chosen", "convert": "converted", "bitcast": "bits", "within": "inside"}


class Buffer(NamedTuple):
    """Where a kernel's operand is."""

    binding: Binding
    dtype: DType
    size: int
    offset: int = 0
    """In 32-bit words."""


def bind_operands(writer: Writer, kernel: Kernel) -> list[Buffer]:
    """Gives each operand a binding of its own."""
    buffers = []
    for number, (dtype, size, written) in enumerate(kernel.operands):
        stores = [store for store in kernel.stores if store.buffer == number]
        plain = dtype.itemsize == 4 and not any(store.combine for store in stores)
        # Writing one component of a vector may write all four, so vector and scalar stores must not be mixed.
        binding = Binding(
            f"{'out' if written else 'in'}{number}",
            type_name(dtype) if plain else "u32",
            written,
            may_vectorize=plain and len(stores) < 2,
        )
        writer.bindings.append(binding)
        buffers.append(Buffer(binding, dtype, size))
    return buffers


def _may_be_known_zero(ops: Sequence[Op], number: int) -> bool:
    """Whether a value is a literal zero, or is chosen or converted from one, as padding is."""
    values = [ops[number]]
    for _ in range(4):
        if any(op.name == "literal" and op.attr in (0, "0.0") for op in values):
            return True
        values = [ops[arg] for op in values if op.name in ("select", "convert") for arg in op.args[-2:]]
    return False


class Scope:
    def __init__(
        self,
        writer: Writer,
        kernel: Kernel,
        buffers: Sequence[Buffer] | Mapping[int, Buffer],
        variables: Mapping[str, Index],
        known: Mapping[int, Value] | None = None,
    ) -> None:
        self.writer, self.kernel, self.buffers, self.variables = writer, kernel, buffers, variables
        self.values = dict(known or {})

    def value(self, number: int) -> Value:
        for current in self.kernel.closure(number, known=self.values):
            self.values[current] = self._emit(self.kernel.ops[current])
        return self.values[number]

    def _emit(self, op: Op) -> Value:
        writer = self.writer
        if op.name == "literal":
            return literal(writer, op.attr, op.dtype)
        if op.index is not None:
            index = ix.substitute(op.index, self.variables)
            if op.name == "load":
                return self._load(self.buffers[op.attr], index)
            if op.name == "within":
                return self.within(index, op.attr) or Value("true", literal=True)
            at = self.index(index)
            return Value(
                writer.let("position", Expressions(writer, at.wide).as_type("i32", writer.let("at", at.code))), at.wide
            )
        args = [self.values[arg] for arg in op.args]
        if all(arg.literal for arg in args):
            # Overflow or NaN in a constant expression does not compile. A `let` is never constant.
            args[0] = Value(writer.let("constant", args[0].code) if not args[0].code.isidentifier() else args[0].code)
        if op.name in ("add", "sub", "mul", "div") and dtypes.KIND[op.dtype] == "f":
            for side in (0, 1):
                if self._would_rearrange(op, side):
                    args[side] = Value(writer.call("opaque", args[side].wide, args[side].code), args[side].wide)
        wide = any(arg.wide for arg in args)
        source = self.kernel.ops[op.args[-1]].dtype
        code = Expressions(writer, wide).apply(op.name, [arg.widened(wide) for arg in args], source, op.dtype, op.attr)
        return Value(writer.let(_HINTS.get(op.name, op.name), code), wide)

    def _would_rearrange(self, op: Op, side: int) -> bool:
        """Whether a driver might simplify an operand away, as in x * 0, x + 0 and x - x, or move its parentheses."""
        ops, other = self.kernel.ops, op.args[1 - side]
        operand = ops[op.args[side]]
        if op.args[side] == other and op.name in ("sub", "div"):
            return not side
        if _may_be_known_zero(ops, op.args[side]):
            return True
        if op.name in ("mul", "div"):
            return operand.name == "mul" and op.name == "mul"
        if operand.name not in ("add", "sub"):
            return operand.name == "reduce"
        # A sum of products stays free: whether they are fused already leaves its rounding open.
        return all(ops[term].name != "mul" for term in operand.args) or any(
            term == other or ops[term].name == ops[other].name == "literal" for term in operand.args
        )

    def _atom(self, atom: Any) -> Value:
        if atom[0] == ix.VARIABLE:
            return Value("vec4u(0u, 1u, 2u, 3u)", True) if atom[1] == "lane" else Value(atom[1])
        if atom[0] == ix.VALUE:
            value = self.values[atom[1]]
            return Value(Expressions(self.writer, value.wide).as_type("u32", value.code), value.wide)
        _, base, divisor, modulus, _ = atom
        at = self.index(base)
        code = at.code + (f" / {divisor}u" if divisor > 1 else "") + (f" % {modulus}u" if modulus else "")
        return Value(self.writer.let("at", code), at.wide)

    def index(self, index: Index) -> Value:
        """An index over the shader's variables as a u32. A negative one wraps around, far out of bounds."""
        if not index.terms:
            return Value(f"{index.offset % 2**32}u", literal=True)
        terms = [(self._atom(atom), scale) for atom, scale in sorted(index.terms, key=lambda term: -term[1])]
        signed = [(scale, value.code if abs(scale) == 1 else f"{value.code} * {abs(scale)}u") for value, scale in terms]
        signed += [(index.offset, f"{abs(index.offset)}u")] if index.offset else []
        code = " ".join(f"{'+' if scale > 0 else '-'} {text}" for scale, text in signed)
        return Value(
            self.writer.let("at", code[2:] if code[0] == "+" else f"0u {code}"), any(value.wide for value, _ in terms)
        )

    def _is_wide(self, index: Index) -> bool:
        return any(name == "lane" or (type(name) is int and self.values[name].wide) for name in ix.mentions(index))

    def _vector_index(self, index: Index) -> Index | None:
        """Which vector holds exactly the four lanes of `index`, if one does."""
        if "lane" not in ix.mentions(index):
            return None
        vector, lane = ix.divide(index, 4)
        return vector if lane == LANE and not self._is_wide(vector) else None

    def within(self, index: Index, size: int) -> Value | None:
        """Whether `0 <= index < size`, or None if that always holds."""
        if index.low >= 0 and index.high < size:
            return None
        vector = None if size % 4 else self._vector_index(index)
        at = self.index(index if vector is None else vector)
        bound = Value(f"{size if vector is None else size // 4}u").widened(at.wide)
        return Value(self.writer.let("inside", f"{at.code} < {bound}"), at.wide)

    def both(self, first: Value | None, second: Value | None) -> Value | None:
        if first is None or second is None:
            return first or second
        wide = first.wide or second.wide
        return Value(self.writer.let("inside", f"{first.widened(wide)} & {second.widened(wide)}"), wide)

    def masked(self, value: Value, inside: Value | None, outside: Value) -> Value:
        if inside is None:
            return value
        wide = value.wide or inside.wide
        return Value(
            self.writer.let("masked", f"select({outside.widened(wide)}, {value.widened(wide)}, {inside.code})"), wide
        )

    def _word(self, buffer: Buffer, index: Index) -> Value:
        """The place in the binding of a word of `buffer`."""
        at = self.index(ix.shift(index, buffer.offset))
        # A constant index out of a fixed-size array's bounds does not compile, even if its value is discarded.
        return Value(self.writer.let("at", at.code)) if at.literal and not 0 <= index.offset < buffer.size else at

    def _load(self, buffer: Buffer, index: Index) -> Value:
        binding, dtype, writer = buffer.binding, buffer.dtype, self.writer
        vector = self._vector_index(index) if binding.may_vectorize else None
        if vector is not None:
            binding.vector = True
            return Value(writer.let("x", f"{binding.name}[{self.index(vector).code}]"), True)
        word, part = ix.divide(index, 4 // dtype.itemsize)
        at, wide = self._word(buffer, word), self._is_wide(index)
        code = (
            f"vec4({', '.join(binding.read(at.lane(lane)) for lane in range(4))})" if at.wide else binding.read(at.code)
        )
        if dtype.itemsize < 4:
            places = self.index(ix.combine((part, 8 * dtype.itemsize)))
            code = f"({Value(code, at.wide).widened(wide)} >> {places.widened(wide)})"
        if binding.element != type_name(dtype) or dtype.itemsize < 4:
            code = Expressions(writer, wide).from_bits(code, dtype)
        return Value(writer.let("x", code), wide)

    def store(self, store: Store, inside: Value | None = None, *, padded: bool = False) -> None:
        """Writes a store where `inside` holds. With `padded`, lanes past the end of the buffer need no guard."""
        buffer, writer, value = self.buffers[store.buffer], self.writer, self.value(store.value)
        for number in values_in(store.index):
            self.value(number)
        index, binding, dtype = ix.substitute(store.index, self.variables), buffer.binding, buffer.dtype
        vector = None if store.combine else self._vector_index(index)
        if store.guard is not None and self.kernel.ops[store.guard].attr is not True:
            inside = self.both(inside, self.value(store.guard))
        elif padded and vector is not None:
            inside = None
        if vector is not None and not (inside and inside.wide) and (binding.may_vectorize or dtype.itemsize < 4):
            with writer.only_if(inside and inside.code):
                self._store_vector(buffer, vector, value.widened())
            return
        word, part = ix.divide(index, 4 // dtype.itemsize)
        at, places = self._word(buffer, word), self.index(ix.combine((part, 8 * dtype.itemsize)))
        for lane in range(4 if self._is_wide(index) or value.wide or (inside and inside.wide) else 1):
            with writer.only_if(inside and inside.lane(lane)):
                self._store_scalar(buffer, at.lane(lane), places.lane(lane), value.lane(lane), store.combine)

    def _store_vector(self, buffer: Buffer, vector: Index, value: str) -> None:
        binding, width = buffer.binding, buffer.dtype.itemsize
        if width == 4:
            binding.vector = True
            self.writer.line(f"{binding.name}[{self.index(vector).code}] = {value};")
            return
        bits = self.writer.declare("let", "bits", Expressions(self.writer, True).to_bits(value, buffer.dtype))
        for word in range(width):
            lanes = "xyzw"[word * 4 // width : (word + 1) * 4 // width]
            packed = " | ".join(f"({bits}.{lane} << {8 * width * i}u)" for i, lane in enumerate(lanes))
            self.writer.line(binding.write(self._word(buffer, ix.combine((vector, width), offset=word)).code, packed))

    def _store_scalar(self, buffer: Buffer, at: str, places: str, value: str, combine: str | None) -> None:
        writer, binding, dtype = self.writer, buffer.binding, buffer.dtype
        scalar = Expressions(writer, False)
        if combine is None and (dtype.itemsize == 4 or buffer.size == 1):
            writer.line(
                binding.write(at, value if binding.element == type_name(dtype) else scalar.to_bits(value, dtype))
            )
            return
        # Other threads write to the same word.
        binding.atomic = True
        word, keep = f"&{binding.name}[{at}]", f"~({(1 << 8 * dtype.itemsize) - 1:#x}u << {places})"
        if combine is None:
            writer.line(f"atomicAnd({word}, {keep});")
            writer.line(f"atomicOr({word}, {scalar.to_bits(value, dtype)} << {places});")
        elif dtype is dtypes.int32 and combine == "add":
            writer.line(f"atomicAdd({word}, bitcast<u32>({value}));")
        else:
            seen = writer.declare("var", "seen", f"atomicLoad({word})")
            with writer.block("loop"):
                old = writer.declare("let", "old", scalar.from_bits(f"({seen} >> {places})", dtype))
                merged = writer.declare("let", "merged", scalar.apply(combine, [old, value], dtype, dtype))
                updated = f"({seen} & {keep}) | ({scalar.to_bits(merged, dtype)} << {places})"
                attempt = writer.declare("let", "attempt", f"atomicCompareExchangeWeak({word}, {seen}, {updated})")
                writer.line(f"if ({attempt}.exchanged) {{ break; }}")
                writer.line(f"{seen} = {attempt}.old_value;")
