"""WebAssembly's binary format: numbers, the instructions that webjax uses, and modules."""

from collections.abc import Sequence

from webjax.core.caches import memoize

TYPES = {"i32": b"\x7f", "i64": b"\x7e", "f32": b"\x7d", "f64": b"\x7c"}
V128 = b"\x7b"

MATH = ("exp", "exp2", "expm1", "log", "log1p", "sin", "cos", "tanh", "atan2", "pow", "rem")
IMPORTS = {name: number for number, name in enumerate((*MATH, "spread", "host"))}
"""Every module imports the same functions, so that a kernel's bytes can go into any module."""
_SIGNATURES = (
    b"\x01\x7c\x01\x7c",  # f64 -> f64
    b"\x02\x7c\x7c\x01\x7c",  # f64, f64 -> f64
    b"\x02\x7f\x7f\x00",  # i32, i32 -> nothing
    b"\x03\x7f\x7f\x7f\x00",  # i32, i32, i32 -> nothing
)
_IMPORT_SIGNATURES = {"atan2": 1, "pow": 1, "rem": 1, "host": 2, "spread": 3}
_MAX_PAGES = 65536


@memoize
def unsigned(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + unsigned(value >> 7)


@memoize
def signed(value: int) -> bytes:
    return bytes([value & 127]) if -64 <= value < 64 else bytes([value & 127 | 128]) + signed(value >> 7)


def _opcodes() -> dict[str, dict[str, bytes]]:
    """Each row names instructions with consecutive numbers. A dash skips one."""
    compare = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u"
    integer = "clz - popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u"
    floating = "abs neg - sqrt add sub mul div min max pmin pmax"
    scalar = [
        ("i32", 0x45, f"eqz {compare}"),
        ("i32", 0x67, integer),
        ("i64", 0x79, integer),
        ("i64", 0xB4, "to_f32_s to_f32_u - - - to_f64_s to_f64_u"),
        ("f64", 0xB6, "demote"),
        ("f32", 0xBB, "promote"),
    ]
    saturating = [("f32", 4, "to_i64_s to_i64_u"), ("f64", 6, "to_i64_s to_i64_u")]
    vector = [
        *[(name, 17 + i, "splat") for i, name in enumerate(TYPES)],
        *[(name, 27 + 2 * i, "extract replace") for i, name in enumerate(("i32x4", "i64x2", "f32x4", "f64x2"))],
        *[(name, 77, "not and andnot or xor bitselect any_true") for name in ("i32x4", "i64x2", "f32x4", "f64x2")],
        ("i32x4", 55, compare),
        ("i32x4", 135, "widen8_s - widen8_u"),
        ("i32x4", 160, "abs neg - - - - - widen16_s - widen16_u - shl shr_s shr_u add - - sub"),
        ("i32x4", 181, "mul min_s min_u max_s max_u"),
        ("i32x4", 199, "widen32_s - widen32_u"),
        ("i32x4", 250, "to_f32_s to_f32_u - - to_f64_s to_f64_u"),
        ("i64x2", 192, "abs neg"),
        ("i64x2", 203, "shl shr_s shr_u add - - sub - - - mul eq ne lt_s gt_s le_s ge_s"),
        ("f32x4", 65, "eq ne lt gt le ge"),
        ("f32x4", 95, "promote - - - - - - - ceil floor - round_even"),
        ("f32x4", 224, floating),
        ("f32x4", 248, "to_i32_s to_i32_u"),
        ("f32x4", 261, "relaxed_madd"),
        ("f64x2", 71, "eq ne lt gt le ge"),
        ("f64x2", 94, "demote"),
        ("f64x2", 116, "ceil floor"),
        ("f64x2", 148, "round_even"),
        ("f64x2", 236, floating),
        ("f64x2", 252, "to_i32_s to_i32_u"),
        ("f64x2", 263, "relaxed_madd"),
    ]
    table: dict[str, dict[str, bytes]] = {}
    for prefix, rows in ((b"", scalar), (b"\xfc", saturating), (b"\xfd", vector)):
        for operand, first, names in rows:
            for number, name in enumerate(names.split(), first):
                table.setdefault(operand, {})[name] = prefix + unsigned(number) if prefix else bytes([number])
    return table


OPCODES = _opcodes()
"""By the type of the first operand, then by name."""
LOAD = {1: b"\xfd\x07", 2: b"\xfd\x08", 4: b"\xfd\x09", 8: b"\xfd\x0a", 16: b"\xfd\x00"}
"""By the number of bytes, which are repeated to fill a vector."""
LOAD_LANE = {1: b"\xfd\x54", 2: b"\xfd\x55", 4: b"\xfd\x56", 8: b"\xfd\x57"}
STORE_LANE = {1: b"\xfd\x58", 2: b"\xfd\x59", 4: b"\xfd\x5a", 8: b"\xfd\x5b", 16: b"\xfd\x0b"}
LOAD_WORD, LOAD_BYTE, STORE_WORD = b"\x28", b"\x2d", b"\x36"
VECTOR_CONSTANT, SHUFFLE, SELECT = b"\xfd\x0c", b"\xfd\x0d", b"\x1b"
MEMORY_COPY, MEMORY_FILL = b"\xfc\x0a\x00\x00", b"\xfc\x0b\x00"
LOOP, IF, END, BRANCH, BRANCH_IF, CALL = b"\x03\x40", b"\x04\x40", b"\x0b", b"\x0c", b"\x0d", b"\x10"
LOCAL_GET, LOCAL_SET = b"\x20", b"\x21"


def sized(content: bytes) -> bytes:
    return unsigned(len(content)) + content


def listed(items: Sequence[bytes]) -> bytes:
    return unsigned(len(items)) + b"".join(items)


def _section(number: int, items: Sequence[bytes]) -> bytes:
    return bytes([number]) + sized(listed(items))


@memoize
def _head(shared: bool) -> bytes:
    functions = [b"\x01e" + sized(name.encode()) + bytes([0, _IMPORT_SIGNATURES.get(name, 0)]) for name in IMPORTS]
    memory = b"\x01e" + sized(b"memory") + (b"\x02\x03\x01" + unsigned(_MAX_PAGES) if shared else b"\x02\x00\x01")
    return b"\0asm\1\0\0\0" + _section(1, [b"\x60" + s for s in _SIGNATURES]) + _section(2, [*functions, memory])


def module(bodies: Sequence[bytes], exports: dict[str, int], shared: bool) -> bytes:
    """A module of functions that each take three i32. `exports` gives positions in `bodies`."""
    names = [sized(name.encode()) + b"\0" + unsigned(len(IMPORTS) + number) for name, number in exports.items()]
    return _head(shared) + _section(3, [b"\x03"] * len(bodies)) + _section(7, names) + _section(10, bodies)
