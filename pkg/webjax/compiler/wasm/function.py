"""Builds one function. A named expression is computed once, in the outermost block where its operands exist."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from webjax.compiler import index as ix
from webjax.compiler.index import Index
from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.encoding import OPCODES, unsigned

ARGUMENTS = 256
"""The address at which a kernel finds the addresses of its operands."""
MAX_OPERANDS = 64
SCRATCH_BYTES = 2 << 20
"""Each thread's own memory."""
CHANGING = 1 << 30
"""The level of what may change at any time, and so is neither moved nor reused."""

_FORMATS = {"f32x4": "<f", "f64x2": "<d", "i32x4": "<I", "i64x2": "<Q"}


class Engine(NamedTuple):
    """What code generation needs to know of the browser."""

    fma: bool = False
    threads: int = 1


class Term:
    """An expression. Its `level` is the depth of the innermost block whose values it uses."""

    __slots__ = ("code", "function", "level", "type")

    def __init__(self, function: "Function", code: bytes, type: str, level: int) -> None:
        self.function, self.code, self.type, self.level = function, code, type, level

    def like(self, value: "Term | float") -> "Term":
        return value if isinstance(value, Term) else self.function.constant(value, self.type)

    def then(self, instruction: bytes, *others: "Term | float", to: str = "") -> "Term":
        code, level = self.code, self.level
        for other in others:
            term = other if isinstance(other, Term) else self.function.constant(other, self.type)
            code += term.code
            if term.level > level:
                level = term.level
        return Term(self.function, code + instruction, to or self.type, level)

    def op(self, name: str, *others: "Term | float", to: str = "") -> "Term":
        return self.then(OPCODES[self.type][name], *others, to=to)

    def named(self) -> "Term":
        return self.function.let(self)

    def viewed(self, type: str) -> "Term":
        """The same bits as another kind of vector."""
        return Term(self.function, self.code, type, self.level)

    def where(self, chosen: "Term", otherwise: "Term | float") -> "Term":
        """Selects by this mask."""
        return chosen.op("bitselect", otherwise, self)

    def madd(self, factor: "Term | float", addend: "Term | float") -> "Term":
        """`self * factor + addend`, rounded once or twice."""
        if self.function.engine.fma and self.type[0] == "f":
            return self.op("relaxed_madd", factor, addend)
        return self * factor + addend

    def lane(self, lane: int) -> "Term":
        return self.then(OPCODES[self.type]["extract"] + bytes([lane]), to=self.type[:3])

    def shuffled(self, lanes: Sequence[int], width: int, other: "Term | None" = None) -> "Term":
        """Picks lanes of `width` bytes from this vector followed by `other`. The pattern repeats to fill a vector."""
        pattern = bytes([lane * width + byte for lane in lanes for byte in range(width)])
        first = self if other else self.named()
        return first.then(en.SHUFFLE + (pattern * 16)[:16], other or first)

    def __add__(self, other: "Term | float") -> "Term":
        return self.op("add", other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self.op("sub", other)

    def __mul__(self, other: "Term | float") -> "Term":
        return self.op("mul", other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self.op("div", other)

    def __and__(self, other: "Term | int") -> "Term":
        return self.op("and", other)

    def __or__(self, other: "Term | int") -> "Term":
        return self.op("or", other)

    def __xor__(self, other: "Term | int") -> "Term":
        return self.op("xor", other)

    def __lshift__(self, places: int) -> "Term":
        return self.op("shl", self.function.constant(places))

    def __rshift__(self, places: int) -> "Term":
        return self.op("shr_u", self.function.constant(places))

    def shifted_signed(self, places: int) -> "Term":
        return self.op("shr_s", self.function.constant(places))


def vector_of(scalars: Sequence[Term]) -> Term:
    """A vector that starts with these scalars. The first also fills the remaining lanes."""
    first = scalars[0]
    vector = first.op("splat", to=first.type + ("x4" if first.type[1] == "3" else "x2"))
    for lane, scalar in enumerate(scalars[1:], 1):
        vector = vector.then(OPCODES[vector.type]["replace"] + bytes([lane]), scalar)
    return vector


class Address(NamedTuple):
    base: Term
    offset: int = 0

    def load(self, instruction: bytes, type: str = "i32") -> Term:
        return self.base.then(instruction + b"\0" + unsigned(self.offset), to=type)

    def load_lane(self, nbytes: int, vector: Term, lane: int) -> Term:
        instruction = en.LOAD_LANE[nbytes] + b"\0" + unsigned(self.offset) + bytes([lane])
        return self.base.then(instruction, vector, to=vector.type)

    def store(self, nbytes: int, vector: Term, lane: int = 0) -> None:
        instruction = en.STORE_LANE[nbytes] + b"\0" + unsigned(self.offset) + (bytes([lane]) if nbytes < 16 else b"")
        self.base.function.emit(self.base.code + vector.code + instruction)

    def store_word(self, word: Term) -> None:
        self.base.function.emit(self.base.code + word.code + en.STORE_WORD + b"\0" + unsigned(self.offset))


def changing(term: Term) -> Term:
    return Term(term.function, term.code, term.type, CHANGING)


class Function:
    """A kernel's parameters are the range of its items to do, and the address of the thread's scratch memory."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.start, self.stop, self.scratch = (Term(self, en.LOCAL_GET + bytes([i]), "i32", 0) for i in range(3))
        self.items = 1
        """Into how many independent items the work divides."""
        self.variables: dict[str, Term] = {}
        """The variables that indices may mention."""
        self._locals: list[bytes] = []
        self._blocks: list[list[bytes]] = [[]]
        self._names: list[dict[bytes, bytes]] = [{}]
        self._constants: dict[tuple[str, str], Term] = {}

    def emit(self, code: bytes) -> None:
        self._blocks[-1].append(code)

    def _new_local(self, term: Term, level: int) -> bytes:
        number = unsigned(len(self._locals) + 3)
        self._locals.append(b"\1" + en.TYPES.get(term.type, en.V128))
        self._blocks[level].append(term.code + en.LOCAL_SET + number)
        return en.LOCAL_GET + number

    def let(self, term: Term) -> Term:
        code, level = term.code, term.level
        if level == CHANGING:
            level = len(self._blocks) - 1
            return Term(self, self._new_local(term, level), term.type, level)
        if len(code) <= 3 and code[0] == 0x20 and (len(code) == 2 or code[1] > 127):
            return term
        name = self._names[level].get(code)
        if name is None:
            name = self._names[level][code] = self._new_local(term, level)
        return Term(self, name, term.type, level)

    def mutable(self, first: Term) -> Term:
        return Term(self, self._new_local(first, -1), first.type, CHANGING)

    def assign(self, variable: Term, value: Term) -> None:
        self.emit(value.code + en.LOCAL_SET + variable.code[1:])

    def constant(self, value: float, type: str = "i32") -> Term:
        if type == "i32":
            return Term(self, b"\x41" + en.signed((int(value) + 2**31) % 2**32 - 2**31), type, 0)
        key = (repr(value), type)
        if key not in self._constants:
            self._constants[key] = self.constants([value] * int(type[-1]), type)
        return self._constants[key]

    def constants(self, values: Sequence[float], type: str) -> Term:
        if type[0] == "i":
            values = [int(value) % (1 << int(type[1:3])) for value in values]
        data = b"".join([struct.pack(_FORMATS[type], value) for value in values])
        return self.let(Term(self, en.VECTOR_CONSTANT + data, type, 0))

    def operand(self, number: int) -> Term:
        return Address(self.constant(0), ARGUMENTS + 4 * number).load(en.LOAD_WORD).named()

    def variable(self, term: Term, size: int) -> Index:
        """Lets indices use a value that lies in `range(size)`."""
        name = f"v{len(self.variables)}"
        self.variables[name] = term
        return ix.variable(name, size)

    @contextmanager
    def block(self, opening: bytes) -> Iterator[None]:
        self._blocks.append([opening])
        self._names.append({})
        yield
        self._names.pop()
        inner = self._blocks.pop()
        self.emit(b"".join(inner) + en.END)

    @contextmanager
    def counting(self, start: Term, stop: Term, step: int = 1) -> Iterator[Term]:
        """A loop that runs at least once, and must meet `stop` exactly."""
        counter = self.mutable(start)
        with self.block(en.LOOP):
            yield Term(self, counter.code, "i32", len(self._blocks) - 1)
            self.assign(counter, counter + step)
            self.emit(counter.op("ne", stop).code + en.BRANCH_IF + b"\0")

    @contextmanager
    def loop(self, count: int, *, shared: bool = False) -> Iterator[Index]:
        """The rounds of a `shared` loop are the function's items."""
        if count == 1:
            yield ix.ZERO
            return
        if shared:
            self.items = count
        with self.counting(*((self.start, self.stop) if shared else (self.constant(0), self.constant(count)))) as at:
            yield self.variable(at, count)

    def finish(self) -> bytes:
        return en.sized(en.listed(self._locals) + b"".join(self._blocks[0]) + en.END)
