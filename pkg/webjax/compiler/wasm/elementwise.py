"""Elementwise operations. Every value is a vector, even if all its lanes are equal.

Types of up to 32 bits compute in 32-bit lanes, and a narrower value is rounded or wrapped after each operation that
could leave its range. A boolean is a 32-bit mask. A kernel with 64-bit types uses only the first two lanes.
"""

from collections.abc import Sequence
from typing import Any

from webjax.compiler.graph import literal_value
from webjax.compiler.wasm import library
from webjax.compiler.wasm.encoding import MATH
from webjax.compiler.wasm.function import Function, Term, vector_of
from webjax.core import dtypes
from webjax.core.dtypes import KIND, DType

_COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})
_STAY_IN_RANGE = frozenset({"max", "min", "and", "or", "xor", "rem", "floor", "ceil", "round_even"})
_ON_BOOLEANS = {"min": "and", "mul": "and", "max": "or", "add": "or"}


def vector_type(dtype: DType) -> str:
    return ("f" if KIND[dtype] == "f" else "i") + ("64x2" if dtype.itemsize == 8 else "32x4")


def _sign(dtype: DType) -> str:
    return "_s" if KIND[dtype] == "i" else "_u"


def literal(function: Function, attr: Any, dtype: DType) -> Term:
    return function.constant(-int(attr) if KIND[dtype] == "b" else literal_value(attr), vector_type(dtype))


def to_bits(x: Term, dtype: DType) -> Term:
    """The stored form of a value, in the low bits of each lane."""
    if dtype is dtypes.bfloat16:
        return x.viewed("i32x4") >> 16
    if dtype is dtypes.float16:
        return library.float16_bits(x.named())
    return x & 1 if KIND[dtype] == "b" else x.viewed("i" + x.type[1:])


def from_bits(bits: Term, dtype: DType) -> Term:
    """The value that the low bits of each lane store. Higher bits are ignored."""
    kind, spare = KIND[dtype], 32 - 8 * dtype.itemsize
    if spare <= 0:
        return bits.viewed(vector_type(dtype))
    if kind == "f":
        return library.float16_value(bits.named()) if dtype is dtypes.float16 else (bits << 16).viewed("f32x4")
    if kind == "i":
        return (bits << spare).shifted_signed(spare)
    return (bits & 0xFF).op("ne", 0) if kind == "b" else bits & (0xFFFFFFFF >> spare)


def _narrowed(x: Term, dtype: DType) -> Term:
    if dtype.itemsize >= 4:
        return x
    return from_bits(library.bfloat16_bits(x.named()) if dtype is dtypes.bfloat16 else to_bits(x, dtype), dtype)


def _as_boolean(mask: Term) -> Term:
    return (mask.shuffled((0, 2), 4) if mask.type[1] == "6" else mask).viewed("i32x4")


def _as_mask(boolean: Term, type: str) -> Term:
    return (boolean.shuffled((0, 0, 1, 1), 4) if type[1] == "6" else boolean).viewed(type)


def select(boolean: Term, chosen: Term, otherwise: Term) -> Term:
    mask, zero = _as_mask(boolean, chosen.type), chosen.like(0).code
    if zero in (chosen.code, otherwise.code):
        return chosen & mask if otherwise.code == zero else otherwise.op("andnot", mask)
    return mask.where(chosen, otherwise)


def _each_lane(name: str, args: Sequence[Term], lanes: int, to: str = "") -> Term:
    return vector_of([args[0].lane(i).op(name, *[x.lane(i) for x in args[1:]], to=to) for i in range(lanes)])


def _convert(x: Term, source: DType, dtype: DType, lanes: int) -> Term:
    wanted = vector_type(dtype)
    if KIND[dtype] == "b":
        return _as_boolean(x.op("ne", 0))
    if KIND[source] == "b":
        return _as_mask(x, wanted) & 1
    if x.type[0] != wanted[0]:
        name = f"to_{wanted[:3]}{_sign(dtype if wanted[0] == 'i' else source)}"
        name = name.replace("_u", "_s") if KIND[source] == "u" and source.itemsize < 4 else name
        x = _each_lane(name, [x], lanes, wanted[:3]) if "i64x2" in (x.type, wanted) else x.op(name, to=wanted)
        if wanted[0] == "i" and dtype.itemsize < 4:
            limits = dtypes.iinfo(dtype)
            return x.op("min" + _sign(dtype), int(limits.max)).op("max_s", int(limits.min))
    elif x.type != wanted:
        if wanted == "i32x4":
            x = _as_boolean(x)
        else:
            x = x.op({"f64x2": "promote", "f32x4": "demote"}.get(wanted, "widen32" + _sign(source)), to=wanted)
    return _narrowed(x, dtype)


def _compare(name: str, x: Term, y: Term, dtype: DType) -> Term:
    if KIND[dtype] == "f" or name in ("eq", "ne"):
        return x.op(name, y)
    if dtype is dtypes.uint64:
        return (x ^ 2**63).op(name + "_s", y ^ 2**63)
    return x.op(name + _sign(dtype), y)


def _on_floats(name: str, args: Sequence[Term], lanes: int) -> Term:
    x = args[0]
    if name in library.FLOAT32 and x.type == "f32x4":
        return library.FLOAT32[name](*args)
    if name in MATH:
        return library.imported(name, args, lanes)
    if name == "max" and x.like(0.0).code in (x.code, args[1].code):
        # The general instruction takes eight of the processor's, and this is relu.
        x = args[x.code == x.like(0.0).code]
        return x.op("andnot", x.op("le", 0.0))
    return x.like(1.0) / x.op("sqrt") if name == "rsqrt" else x.op(name, *args[1:])


def _divide(name: str, x: Term, y: Term, dtype: DType, lanes: int) -> Term:
    """The instructions trap on a zero divisor and on overflow."""
    zero, minus_one = y.op("eq", 0).named(), y.op("eq", -1 if KIND[dtype] == "i" else 0).named()
    result = _each_lane(name + _sign(dtype), [x, (zero | minus_one).where(y.like(1), y).named()], lanes)
    return zero.where(x, result) if name == "rem" else minus_one.where(x.op("neg"), result) | zero


def _on_integers(name: str, args: Sequence[Term], dtype: DType, lanes: int, last_is_wide: bool) -> Term:
    x, y, width = args[0], args[-1], 8 * dtype.itemsize
    if name in ("max", "min"):
        if width < 64:
            return x.op(name + _sign(dtype), y)
        return _compare("gt" if name == "max" else "lt", x, y, dtype).where(x, y)
    if name in ("div", "rem"):
        return _divide(name, x, y, dtype, lanes)
    if name == "abs" and KIND[dtype] == "u":
        return x
    if name not in ("population_count", "clz") and not name.startswith("shift"):
        return x.op(name, *args[1:])
    arithmetic = name == "shift_right_arithmetic"
    bits = from_bits(x, dtypes.signed_of(dtype) if arithmetic else dtypes.unsigned_of(dtype)).named()
    if name == "population_count":
        return _each_lane("popcnt", [bits], lanes)
    if name == "clz":
        return _each_lane("clz", [bits], lanes) - max(32 - width, 0)
    fits = (y & -width).op("eq", 0).named()
    places = fits.where(y, width - 1).named()
    shift = "shr_s" if arithmetic else "shl" if name == "shift_left" else "shr_u"
    if last_is_wide:
        result = _each_lane(shift, [bits, places], lanes)
    else:
        result = bits.op(shift, places.viewed("i32x4").lane(0).named())
    return result if arithmetic else result & fits


def apply(
    name: str, args: Sequence[Term], source: DType, dtype: DType, lanes: int, last_is_wide: bool, attr: Any = None
) -> Term:
    """`source` is the dtype of the last operand. Only the first `lanes` differ, and the operands must be named."""
    x = args[0]
    if name == "select":
        return select(x, args[2], args[1])
    if name == "convert":
        return _convert(x, source, dtype, lanes)
    if name == "bitcast":
        return from_bits(to_bits(x, source), dtype)
    if name == "threefry":
        return library.threefry(*args)[attr]
    if name == "is_finite":
        return _as_boolean(x.op("abs").op("lt", float("inf")))
    if name in _COMPARISONS:
        return _as_boolean(_compare(name, x, args[1], source))
    if KIND[source] == "b":
        return x.op(_ON_BOOLEANS.get(name, name), *args[1:])
    if KIND[source] == "f":
        result = _on_floats(name, args, lanes)
    else:
        result = _on_integers(name, args, source, lanes, last_is_wide)
    return result if name in _STAY_IN_RANGE else _narrowed(result, dtype)


def accumulate(name: str, total: Term, x: Term, dtype: DType) -> Term:
    """One step of a reduction. `x` must be named."""
    if KIND[dtype] == "f" and name in ("max", "min"):
        # The quick instructions keep a NaN only in their first operand. A mask of ones is a NaN.
        return total.op("p" + name, x) | x.op("ne", x)
    return apply(name, [total, x], dtype, dtype, 1, True)
