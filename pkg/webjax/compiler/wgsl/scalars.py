"""Elementwise operations as WGSL expressions.

Every dtype computes in 32 bits. A narrower value is rounded or wrapped after each operation that could leave its range.
"""

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from webjax.compiler.graph import literal_value
from webjax.compiler.wgsl.writer import Writer
from webjax.core import dtypes
from webjax.core.dtypes import KIND, DType


class Value(NamedTuple):
    """An expression that needs no parentheses around it."""

    code: str
    wide: bool = False
    """Whether it is a vec4 that holds four neighbouring iterations."""
    literal: bool = False

    def widened(self, wide: bool = True) -> str:
        return f"vec4({self.code})" if wide and not self.wide else self.code

    def lane(self, lane: int) -> str:
        return f"{self.code}.{'xyzw'[lane]}" if self.wide else self.code


_TYPES = {"f": "f32", "i": "i32", "u": "u32", "b": "bool"}
_INFIX = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILTINS = {"abs": "abs", "floor": "floor", "ceil": "ceil", "round_even": "round"}
_FLOAT_FUNCTIONS = {
    "neg": "negate",
    "div": "divide",
    "rem": "remainder",
    "max": "maximum",
    "min": "minimum",
    "exp": "exponential",
    "exp2": "exponential2",
    "expm1": "exponential_minus_1",
    "log": "logarithm",
    "log1p": "logarithm_1_plus",
    "sqrt": "square_root",
    "rsqrt": "reciprocal_root",
    "sin": "sine",
    "cos": "cosine",
    "tanh": "hyperbolic_tangent",
    "atan2": "angle",
    "pow": "power",
    "is_finite": "is_finite",
}
_STAY_IN_RANGE = frozenset(
    {"max", "min", "and", "or", "xor", "rem", "floor", "ceil", "round_even", *_COMPARISONS, "is_finite"}
)


def type_name(dtype: DType, wide: bool = False) -> str:
    name = _TYPES[KIND[dtype]]
    return f"vec4<{name}>" if wide else name


def literal(writer: Writer, attr: Any, dtype: DType) -> Value:
    kind, value = KIND[dtype], literal_value(attr)
    if kind == "b":
        return Value("true" if value else "false", literal=True)
    if kind != "f":
        return Value(
            f"{int(value)}u" if kind == "u" else f"{int(value)}i" if value >= 0 else f"i32({value})", literal=True
        )
    if not math.isfinite(value) or (not value and math.copysign(1, value) < 0):
        (bits,) = struct.unpack("I", struct.pack("f", value))
        return Value(writer.call("from_bits", False, f"{bits:#x}u"))
    text = str(dtypes.float32.type(value)) if abs(value) < 1e38 else repr(float(value))
    return Value(f"{text}f" if value >= 0 else f"({text}f)", literal=True)


class Expressions:
    """Writes operations on operands that are all scalars, or all vectors."""

    def __init__(self, writer: Writer, wide: bool) -> None:
        self.writer, self.wide = writer, wide

    def splat(self, code: str) -> str:
        return f"vec4({code})" if self.wide else code

    def as_type(self, name: str, code: str) -> str:
        return f"vec4<{name}>({code})" if self.wide else f"{name}({code})"

    def reinterpret(self, name: str, code: str) -> str:
        return f"bitcast<vec4<{name}>>({code})" if self.wide else f"bitcast<{name}>({code})"

    def call(self, name: str, *args: str) -> str:
        return self.writer.call(name, self.wide, *args)

    def to_bits(self, code: str, dtype: DType) -> str:
        """The stored form of a value, in the low bits of a u32."""
        if KIND[dtype] == "f":
            return self.reinterpret("u32", code) if dtype.itemsize == 4 else self.call(f"{dtype.name}_bits", code)
        if KIND[dtype] == "u":
            return code
        bits = self.as_type("u32", code)
        return (
            f"({bits} & {self.splat(f'{(1 << 8 * dtype.itemsize) - 1:#x}u')})"
            if KIND[dtype] == "i" and dtype.itemsize < 4
            else bits
        )

    def from_bits(self, code: str, dtype: DType) -> str:
        """The value that the low bits of a u32 store. Higher bits are ignored."""
        kind, spare = KIND[dtype], 32 - 8 * dtype.itemsize
        if kind == "f":
            return self.call(f"{dtype.name}_value", code) if spare else self.reinterpret("f32", code)
        if kind == "i":
            places = self.splat(f"{spare}u")
            return f"({self.as_type('i32', f'{code} << {places}')} >> {places})" if spare else self.as_type("i32", code)
        masked = f"({code} & {self.splat(f'{0xFFFFFFFF >> spare:#x}u')})" if spare else code
        return f"({masked} != {self.splat('0u')})" if kind == "b" else masked

    def narrowed(self, code: str, dtype: DType) -> str:
        if dtype.itemsize == 4 or KIND[dtype] == "b":
            return code
        return self.from_bits(self.to_bits(code, dtype) if KIND[dtype] == "f" else self.as_type("u32", code), dtype)

    def convert(self, x: str, source: DType, dtype: DType) -> str:
        if KIND[dtype] == "b":
            return f"!{self.call('equal', x, self.splat('0f'))}" if KIND[source] == "f" else self.as_type("bool", x)
        if KIND[source] != "f" or KIND[dtype] == "f":
            return self.narrowed(x if KIND[source] == KIND[dtype] else self.as_type(type_name(dtype), x), dtype)
        whole, limits = self.call(f"saturate_{type_name(dtype)}", x), dtypes.iinfo(dtype)
        return (
            whole
            if dtype.itemsize == 4
            else f"clamp({whole}, {self.splat(str(limits.min))}, {self.splat(str(limits.max))})"
        )

    def apply(self, name: str, args: Sequence[str], source: DType, dtype: DType, attr: Any = None) -> str:
        """`source` is the dtype of the last operand, and `dtype` the result's."""
        if name == "select":
            return f"select({args[1]}, {args[2]}, {args[0]})"
        if name == "convert":
            return self.convert(args[0], source, dtype)
        if name == "bitcast":
            return self.from_bits(self.to_bits(args[0], source), dtype)
        if name == "threefry":
            lanes = [[f"{arg}.{lane}" for arg in args] for lane in "xyzw"] if self.wide else [args]
            words = [
                f"{self.writer.let('words', self.writer.call('threefry', False, *lane))}.{'xy'[attr]}" for lane in lanes
            ]
            return self.splat(", ".join(words))
        kind = KIND[source]
        code = (
            self.on_floats(name, args)
            if kind == "f"
            else self.on_booleans(name, args)
            if kind == "b"
            else self.on_integers(name, args, source)
        )
        return code if name in _STAY_IN_RANGE else self.narrowed(code, dtype)

    def on_floats(self, name: str, args: Sequence[str]) -> str:
        if name in _INFIX:
            return f" {_INFIX[name]} ".join(args)
        if name in _BUILTINS:
            return f"{_BUILTINS[name]}({args[0]})"
        if name in ("eq", "ne"):
            same = f"!{self.call('is_nan', args[0])}" if args[0] == args[1] else self.call("equal", *args)
            return same if name == "eq" else f"!{same}".removeprefix("!!")
        if name in _COMPARISONS:
            return self.call(
                "less" if name in ("lt", "gt") else "less_equal", *(args if name[0] == "l" else args[::-1])
            )
        exact_already = self.writer.target.software and name in ("div", "sqrt")
        return self.call("plain_" * exact_already + _FLOAT_FUNCTIONS[name], *args)

    def on_booleans(self, name: str, args: Sequence[str]) -> str:
        if name == "not":
            return f"!{args[0]}"
        if name in ("lt", "le", "gt", "ge"):
            return self.on_integers(name, [self.as_type("u32", arg) for arg in args], dtypes.uint32)
        symbol = {
            "and": "&",
            "min": "&",
            "mul": "&",
            "or": "|",
            "max": "|",
            "add": "|",
            "xor": "!=",
            "ne": "!=",
            "eq": "==",
        }
        return f" {symbol[name]} ".join(args)

    def on_integers(self, name: str, args: Sequence[str], dtype: DType) -> str:
        own, x = type_name(dtype), args[0]
        if name in _INFIX:
            return f" {_INFIX[name]} ".join(args)
        if name in _COMPARISONS:
            return f"({x} {_COMPARISONS[name]} {args[1]})"
        if name in ("max", "min", "abs"):
            return f"{name}({', '.join(args)})"
        if name in ("neg", "not"):
            return f"0 - {x}" if name == "neg" else f"~{x}"
        if name in ("div", "rem"):
            return self.call(f"{_FLOAT_FUNCTIONS[name]}_{own}", *args)
        bits = self.to_bits(x, dtype)
        if name == "population_count":
            return self.as_type(own, f"countOneBits({bits})")
        if name == "clz":
            return self.as_type(own, f"countLeadingZeros({bits}) - {32 - 8 * dtype.itemsize}u")
        places = self.as_type("u32", self.writer.let("places", args[1]))
        if name == "shift_right_arithmetic":
            signed = self.from_bits(self.writer.let("bits", bits), dtypes.signed_of(dtype))
            return self.as_type(own, f"{signed} >> min({places}, {self.splat('31u')})")
        return self.as_type(own, self.call(name.removesuffix("_logical"), bits, places))
