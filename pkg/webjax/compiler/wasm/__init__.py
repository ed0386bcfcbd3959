"""The WebAssembly back end: one module for each program, with a function for each kernel.

The module's `main` takes the address of a table of the buffers' addresses, and runs all steps, loops included.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax.compiler.graph import Target
from webjax.compiler.kernel import Kernel
from webjax.compiler.memory import BufferTable
from webjax.compiler.steps import Branch, Control, Copy, HostCall, Launch, Loop, Move, Program, Slot, StableOrder, Step
from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.contraction import SHARED_WORK, emit_contraction
from webjax.compiler.wasm.function import ARGUMENTS, MAX_OPERANDS, Address, Engine, Function, Term
from webjax.compiler.wasm.schedules import COSTLY, emit_map, emit_prefix, emit_rows
from webjax.compiler.wasm.sorting import emit_stable_order
from webjax.core.caches import Cache

TARGET = Target(
    name="wasm",
    max_buffers=MAX_OPERANDS,
    max_buffer_bytes=(1 << 32) - (1 << 16),
    max_binding_bytes=1 << 32,
    has_64_bits=True,
    sequential=True,
)

_SCHEDULES = {"map": emit_map, "row": emit_rows, "prefix": emit_prefix, "contraction": emit_contraction}
_SHARED_OPERATIONS = 1 << 19
"""From this many scalar operations on, threads are worth waking."""
_MAX_SHARES = 64
_compiled = Cache(1024)


class Code(NamedTuple):
    body: bytes
    items: int
    shares: int
    """Into how many parts the work is worth dividing."""


def _code_for(kernel: Kernel | StableOrder, engine: Engine) -> Code:
    found: Code | None = _compiled.get((kernel, engine))
    if found is None:
        function = Function(engine)
        if isinstance(kernel, StableOrder):
            emit_stable_order(function, kernel)
            effort = 100 * kernel.rows * kernel.length // _SHARED_OPERATIONS
        else:
            _SCHEDULES[kernel.schedule](function, kernel)
            operations = kernel.work * sum(20 if op.name in COSTLY else 1 for op in kernel.ops)
            effort = (
                kernel.work // SHARED_WORK if kernel.schedule == "contraction" else operations // _SHARED_OPERATIONS
            )
        shares = min(2 * effort or 1, function.items, _MAX_SHARES)
        found = _compiled.store((kernel, engine), Code(function.finish(), function.items, shares))
    return found


def _with_sort_buffers(steps: Sequence[Step]) -> list[Step]:
    result = []
    for step in steps:
        if isinstance(step, Launch) and isinstance(step.kernel, StableOrder):
            step = step._replace(slots=[*step.slots, *[Slot(2 * step.slots[0].nbytes) for _ in range(2)]])
        elif isinstance(step, Control):
            step = step._replace(blocks=tuple(map(_with_sort_buffers, step.blocks)))  # type: ignore[arg-type]
        result.append(step)
    return result


class Module(BufferTable):
    def __init__(self, program: Program, engine: Engine) -> None:
        program = program._replace(steps=_with_sort_buffers(program.steps))
        super().__init__(program, TARGET)
        self.engine = engine
        self.calls: list[tuple[Any, list[int]]] = []
        """Each host call, with the entries of its arguments and results."""
        self.spreads = False
        """Whether any kernel is large enough for several threads."""
        self._listed: list[tuple[str, Step, list[int]]] = []
        self._bodies: dict[bytes, int] = {}
        self._exports: dict[str, int] = {}
        main = self._main = Function(engine)
        self._addresses = [
            main.mutable(self._in_table(entry).load(en.LOAD_WORD)) for entry in range(self.inputs + len(self.scratch))
        ]
        self._emit(program.steps, "")
        self._publish(self.new_outputs)
        self._exports["main"] = len(self._bodies)
        self.binary = en.module([*self._bodies, main.finish()], self._exports, engine.threads > 1)
        del self._main, self._addresses, self._bodies

    def to_text(self) -> str:
        """The steps, with the schedule and the operations of each kernel."""
        lines = [f";; {len(self.binary):,} bytes of WebAssembly"]
        for indent, step, entries in self._listed:
            name, remark = type(step.kernel if isinstance(step, Launch) else step).__name__.lower(), ""
            if isinstance(step, Launch) and isinstance(step.kernel, Kernel):
                name = f"{step.kernel.schedule} {'x'.join(map(str, step.kernel.sizes))}"
                remark = " ;; " + " ".join(op.name for op in step.kernel.ops if op.name != "literal")
            lines.append(f"{indent}{name}({', '.join(f'b{entry}' for entry in entries)}){remark}")
        return "\n".join([*lines, f"return {', '.join(f'b{entry}' for entry in self.outputs)}"])

    def _in_table(self, entry: int) -> Address:
        return Address(self._main.start, 4 * entry)

    def _publish(self, entries: Sequence[int]) -> None:
        """Moves exchange buffers, so the table has to be told where these are now."""
        for entry in entries:
            self._in_table(entry).store_word(self._addresses[entry])

    def _emit(self, steps: Sequence[Step], indent: str) -> None:
        main = self._main
        for step in steps:
            entries = self.entries(step.slots)
            at = [self._addresses[entry] for entry in entries]
            self._listed.append((indent, step, entries))
            if isinstance(step, Launch):
                self._launch(_code_for(step.kernel, self.engine), at)
            elif isinstance(step, Copy):
                self._copy(step, *at)
            elif isinstance(step, Move):
                main.emit(at[0].code + at[1].code + b"".join(en.LOCAL_SET + address.code[1:] for address in at))
            elif isinstance(step, HostCall):
                self._publish(entries)
                main.emit(main.constant(len(self.calls)).then(_call(en.IMPORTS["host"]), main.start).code)
                self.calls.append((step.call, entries))
            else:
                self._control(step, at, indent + "  ")

    def _launch(self, code: Code, operands: Sequence[Term]) -> None:
        main, number = self._main, self._bodies.setdefault(code.body, len(self._bodies))
        for position, address in enumerate(operands):
            Address(main.constant(0), ARGUMENTS + 4 * position).store_word(address)
        if code.shares == 1:
            main.emit(main.constant(0).then(_call(len(en.IMPORTS) + number), code.items, main.scratch).code)
        else:
            self.spreads, self._exports[str(number)] = True, number
            main.emit(main.constant(number).then(_call(en.IMPORTS["spread"]), code.items, code.shares).code)

    def _copy(self, step: Copy, source: Term, destination: Term) -> None:
        first, second = step.offsets
        if step.nbytes in en.LOAD:
            Address(destination, second).store(step.nbytes, Address(source, first).load(en.LOAD[step.nbytes], "i32x4"))
        else:
            self._main.emit((destination + second).then(en.MEMORY_COPY, source + first, step.nbytes).code)

    def _control(self, step: Control, at: Sequence[Term], indent: str) -> None:
        main = self._main
        if isinstance(step, Loop):
            with main.loop(step.length):
                self._emit(step.blocks[0], indent)
        elif isinstance(step, Branch):
            which = Address(at[0]).load(en.LOAD_WORD).named()
            for number, block in enumerate(step.blocks):
                with main.block(which.op("eq", number).code + en.IF):
                    self._emit(block, f"{indent}{number}: ")
        else:
            with main.block(en.LOOP):
                self._emit(step.blocks[0], indent)
                with main.block(Address(at[0]).load(en.LOAD_BYTE).code + en.IF):
                    self._emit(step.blocks[1], indent)
                    main.emit(en.BRANCH + b"\1")


def _call(function: int) -> bytes:
    return en.CALL + en.unsigned(function)
