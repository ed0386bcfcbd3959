"""Keeps the values of a program under construction, and finds or makes the operands that a step asks for."""

import contextlib
import itertools
import math
from typing import NamedTuple

from hypothesis import strategies as st

DTYPES = {
    "f": ["float32"] * 7 + ["float16", "bfloat16"],
    "i": ["int32"] * 3 + ["int8", "int16"],
    "u": ["uint32", "uint32", "uint8", "uint16"],
    "b": ["bool"],
    "c": ["complex64"],
}
WIDE_DTYPES = {"f": ["float64"] * 9, "i": ["int64"] * 5, "u": ["uint64"] * 4, "b": [], "c": ["complex128"]}
ANY, REAL, NUMBER = "fffffiiubc", "fffffiiub", "fffffiiuc"
"""Kinds of dtype. A repeated one is chosen more often."""

_SMALL = [2, 3, 4, 5, 1, 1, 2, 3, 4, 6, 7, 8, 8, 12, 13, 16, 17]
_EDGES = [31, 32, 33, 48, 63, 64, 65, 96, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1021, 1024, 1025]
_LONG = [2048, 2053, 4099, 8192, 16384, 16411, 32771, 40000, 65536, 70001]
# Hypothesis mixes constants of 100 and more from any loaded source file into its draws. Smaller ranges stay seeded.
_BELOW = [None, *[st.integers(0, count - 1) for count in range(1, 100)]]


class Value(NamedTuple):
    name: str
    dtype: str
    shape: tuple

    def __str__(self):
        return self.name

    @property
    def kind(self):
        return "f" if self.dtype == "bfloat16" else self.dtype[0]

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def span(self):
        """The size without the empty axes, which a reduction would leave."""
        return math.prod(filter(None, self.shape))

    @property
    def ndim(self):
        return len(self.shape)


class Unsuitable(Exception):
    """The step does not fit its operands, and another is tried."""


class Builder:
    def __init__(self, draw):
        self._draw, self._numbers = draw, itertools.count()
        self.inputs, self.steps, self.values = [], [], []
        self.x64, self.limit, self.fills = False, 0, []
        self.derivatives = []
        """The kinds of derivative that will be taken. JAX lacks some rules, and compiles others slowly."""
        self.depth = 0
        """How many functions enclose the current step."""

    def below(self, count):
        if count >= len(_BELOW):
            return (self.below(-(-count // 64)) * 64 + self.below(64)) % count
        return self._draw(_BELOW[count]) if count > 1 else 0

    def between(self, low, high):
        return low + self.below(high - low + 1)

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def chance(self, percent):
        return self.below(50) >= 50 - percent / 2

    def shuffled(self, items):
        items = list(items)
        return [items.pop(self.below(len(items))) for _ in range(len(items))]

    def dtype(self, kinds=ANY):
        kind = self.pick(kinds)
        return self.pick(DTYPES[kind] + (WIDE_DTYPES[kind] if self.x64 else []))

    def size(self, most):
        """A size up to `most`: small, prime, at the edge of a tile, or long enough to be split."""
        if self.chance(2):
            return 0
        group = self.pick([_SMALL, _EDGES, _SMALL, _EDGES, _LONG] if most > 1000 else [_SMALL, _SMALL, _EDGES])
        return self.pick([n for n in group if n <= most] or [n for n in _SMALL if n <= most] or [1])

    def shape(self, rank, most=None):
        sizes, most = [], self.limit if most is None else most
        for left in reversed(range(rank)):
            sizes.append(self.size(most // 2**left))
            most //= sizes[-1] or 1
        return tuple(self.shuffled(sizes))

    def name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def input(self, dtype, shape, fill=None):
        value = Value(self.name("x"), dtype, tuple(shape))
        if value.span > 2 * self.limit:
            raise Unsuitable
        fill = self.pick(self.fills) if fill is None else fill
        seed = len(self.inputs) * 64 + self.below(64)
        self.inputs.append({"name": value.name, "dtype": dtype, "shape": list(shape), "fill": fill, "seed": seed})
        return value

    def emit_all(self, code, types, functions=()):
        values = [Value(self.name("v"), dtype, tuple(shape)) for dtype, shape in types]
        if any(value.span > 2 * self.limit or value.ndim > 5 for value in values):
            raise Unsuitable
        defines = [[value.name, value.dtype, list(value.shape)] for value in values]
        self.steps.append({"defines": defines, "code": code, "functions": list(functions)})
        return values

    def emit(self, code, like, dtype=None, shape=None):
        """A step with one result, which has the type of `like` unless told otherwise."""
        return self.emit_all(code, [(dtype or like.dtype, like.shape if shape is None else shape)])[0]

    def cast(self, x, dtype):
        if x.kind == "c" and "complex" not in dtype:
            x = self.emit(f"{x}.real", x, real_dtype(x.dtype))
        return x if x.dtype == dtype else self.emit(f"{x}.astype({dtype!r})", x, dtype)

    def operand(self, kinds=ANY, rank=0, empty=True):
        """A value of one of these kinds and at least this rank, most often the latest."""
        fitting = [x for x in self.values if x.ndim >= rank and (empty or x.size)]
        if not fitting:
            shape = self.shape(max(rank, self.between(1, 2)))
            return self.input(self.dtype(kinds), [n or 1 for n in shape])
        x = self.pick(fitting) if self.chance(36) else fitting[-1]
        return x if x.kind in kinds else self.cast(x, self.dtype(kinds))

    def coerce(self, x, dtype, shape):
        """`x` cut, repeated or summed into a value of this type."""
        x, shape, size = self.cast(x, dtype), tuple(shape), math.prod(shape)
        if x.shape == shape:
            return x
        if x.size >= size:
            start = self.pick([0, x.size - size])
            flat = x if x.size == size else f"{x}.ravel()[{start}:{start + size}]"
            return self.emit(f"{flat}.reshape({shape})", x, shape=shape)
        if not x.size:
            return self.emit(f"jnp.full({shape}, {x}.sum(), {dtype!r})", x, shape=shape)
        return self.emit(f"jnp.tile({x}.ravel(), {-(-size // x.size)})[:{size}].reshape({shape})", x, shape=shape)

    def like(self, dtype, shape):
        """A value of this type: an earlier one where that is natural, and otherwise mostly a new input."""
        same = [x for x in self.values if x.size == math.prod(shape)]
        if same and self.chance(66):
            return self.coerce(self.pick(same), dtype, shape)
        if self.values and self.chance(20):
            return self.coerce(self.pick(self.values), dtype, shape)
        return self.input(dtype, shape)

    def partner(self, x, dtype=None):
        """A value that broadcasts to the shape of `x`."""
        shape = x.shape
        if self.chance(30):
            shape = [self.pick([n, 1]) for n in shape[self.below(x.ndim + 1) :]]
        return self.like(dtype or x.dtype, shape)

    def indices(self, shape, count):
        """Indices into `count` elements, of which some are negative or out of range."""
        if self.values and self.chance(24):
            return self.coerce(self.pick(self.values), "int32", shape)
        narrow = ["uint8", "int8", "int16", "uint32"] if count < 100 else ["uint32"]
        return self.input(self.pick(narrow) if self.chance(14) else "int32", shape, count)

    def literal(self, dtype):
        choices = {
            "b": [True, False],
            "u": [1, 0, 2, 3, 7, 100],
            "i": [1, 0, 2, -1, 3, -7, 100],
            "c": [1.0, 2.0, -0.5j, 1 + 2j],
            "f": [1.0, 0.0, 2.0, -1.0, 0.5, 0.1, 3.0, -2.5, 1000.0, -0.0],
        }[Value("", dtype, ()).kind]
        if "float" in dtype and "special" in self.fills and self.chance(14):
            return self.pick(["jnp.inf", "(-jnp.inf)", "jnp.nan"])
        return f"({self.pick(choices)})" if "complex" in dtype else str(self.pick(choices))

    @contextlib.contextmanager
    def function(self, types):
        """Steps go into a nested function, which sees the outer values. The caller sets its "result"."""
        parameters = [Value(self.name("v"), dtype, tuple(shape)) for dtype, shape in types]
        inner = {"name": self.name("f"), "parameters": [x.name for x in parameters], "steps": []}
        outer = self.steps, self.values
        self.steps, self.values, self.depth = inner["steps"], [*self.values[-2:], *parameters], self.depth + 1
        try:
            yield inner, parameters
        finally:
            (self.steps, self.values), self.depth = outer, self.depth - 1

    def grow(self, steps, count):
        """Adds `count` steps, drawn from functions that take a builder and return their new values."""
        for _ in range(count):
            with contextlib.suppress(Unsuitable):
                made = self.pick(steps)(self)
                self.values += [made] if isinstance(made, Value) else made


def real_dtype(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
