"""A stable radix sort of each row, a byte at a time from the lowest."""

from webjax.compiler.steps import StableOrder
from webjax.compiler.wasm import encoding as en
from webjax.compiler.wasm.function import Address, Function, Term, changing
from webjax.compiler.wasm.scope import Scope

_BUCKETS = 256


def emit_stable_order(function: Function, routine: StableOrder) -> None:
    """The operands are the keys, the result, and two buffers of (key, position) pairs that the passes alternate."""
    rows, length = routine
    zero, operands = function.constant(0), [function.operand(number) for number in range(4)]

    def read(base: Term, offset: int = 0) -> Term:
        return Address(changing(base), offset).load(en.LOAD_WORD).named()

    def bucket(key: Term, byte: int) -> Address:
        return Address((function.scratch + ((key >> 8 * byte) & 0xFF) * 4).named(), 4 * _BUCKETS * byte)

    with function.loop(rows, shared=True) as row:
        start = Scope.bare(function).scalar(row) * length
        keys, order, *pairs = [(base + start * unit).named() for base, unit in zip(operands, (4, 4, 8, 8), strict=True)]
        function.emit(function.scratch.then(en.MEMORY_FILL, 0, 16 * _BUCKETS).code)
        with function.counting(zero, zero + length) as at:
            key = read(keys + at * 4)
            for byte in range(4):
                bucket(key, byte).store_word(read(*bucket(key, byte)) + 1)
        totals = [function.mutable(zero) for _ in range(4)]
        with function.counting(function.scratch, function.scratch + 4 * _BUCKETS, 4) as counter:
            for byte, total in enumerate(totals):
                count = read(counter, 4 * _BUCKETS * byte)
                Address(counter, 4 * _BUCKETS * byte).store_word(total)
                function.assign(total, total + count)
        for byte in range(4):
            with function.counting(zero, zero + length) as at:
                source = pairs[1 - byte % 2] + at * 8
                key, position = (read(source), read(source, 4)) if byte else (read(keys + at * 4), at)
                place = read(*bucket(key, byte))
                bucket(key, byte).store_word(place + 1)
                if byte == 3:
                    Address(order + place * 4).store_word(position)
                else:
                    Address(pairs[byte % 2] + place * 8).store_word(key)
                    Address(pairs[byte % 2] + place * 8, 4).store_word(position)
