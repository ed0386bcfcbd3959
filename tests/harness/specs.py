"""Input specs: recipes for the traced arguments of a case.

The numbers come from an integer hash and exact arithmetic, not from numpy's generators or its transcendental
functions, so every version of numpy on every platform makes the same bits.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Shape = tuple[int, ...]


def is_inexact(dtype: str) -> bool:
    return dtype.startswith(("float", "bfloat", "complex")) and dtype != "float0"


def uniform(shape: Shape, seed: int) -> np.ndarray:
    """float64 values in [0, 1), from the SplitMix64 sequence that `seed` selects."""
    z = (np.arange(1, math.prod(shape) + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return ((z >> np.uint64(11)).astype(np.float64) / 2.0**53).reshape(shape)


@dataclass(frozen=True)
class Spec:
    """`draw(seed)` gives the values of one argument; each position and batch entry has its own seed."""

    dtype: str
    draw: Callable[[int], Any]
    is_python_scalar: bool = False

    def map(self, change: Callable[[np.ndarray], Any]) -> Spec:
        """The same values passed through a numpy function, as in `f32(3, 3).map(np.triu)`."""
        return replace(self, draw=lambda seed: change(self.draw(seed)))

    def sample(self, seed: int) -> np.ndarray:
        """The values in their numpy type. bfloat16 is held in float32, and a key as its two words."""
        drawn = np.asarray(self.draw(seed))
        if self.dtype == "bfloat16":
            bits = drawn.astype(np.float32).reshape(-1).view(np.uint32) & np.uint32(0xFFFF0000)
            return bits.view(np.float32).reshape(drawn.shape)
        return drawn.astype("uint32" if self.dtype == "key" else self.dtype)


@dataclass(frozen=True)
class Dtype:
    """Call it with a shape to get a spec: `f32(3, 4)`, `i32(5, lo=0, hi=3)`."""

    name: str
    lo: float = -2
    hi: float = 2

    def __call__(
        self, *shape: int, lo: float | None = None, hi: float | None = None, unique: bool = False, sort: bool = False
    ) -> Spec:
        """Uniform in [lo, hi). `unique` keeps all values well apart; `sort` orders the last axis."""
        dtype, size = self.name, math.prod(shape)
        low = self.lo if lo is None else lo
        high = self.hi if hi is None else hi
        if unique and hi is None and not is_inexact(dtype):
            high = max(high, low + size)
        if low >= high or (unique and not is_inexact(dtype) and high - low < size):
            raise ValueError(f"{dtype}{list(shape)}: the range [{low}, {high}) holds too few values")

        def part(seed: int) -> np.ndarray:
            fraction = uniform(shape, seed)
            if unique:
                rank = np.argsort(fraction.reshape(-1), kind="stable").reshape(shape)
                if not is_inexact(dtype):
                    return int(low) + rank.astype(np.int64) * (int(high - low) // max(size, 1))
                fraction = (rank + 0.25 + 0.5 * uniform(shape, seed + 2**20)) / max(size, 1)
            drawn = low + (high - low) * fraction
            return drawn if is_inexact(dtype) else np.floor(drawn)

        def draw(seed: int) -> np.ndarray:
            drawn = part(seed) + 1j * part(seed + 2**21) if dtype.startswith("complex") else part(seed)
            return np.sort(drawn, axis=-1) if sort else drawn

        return Spec(dtype, draw)


f16, bf16, f32, f64 = Dtype("float16"), Dtype("bfloat16"), Dtype("float32"), Dtype("float64")
c64, c128 = Dtype("complex64"), Dtype("complex128")
i8, i16, i32, i64 = (Dtype(f"int{bits}", -9, 10) for bits in (8, 16, 32, 64))
u8, u16, u32, u64 = (Dtype(f"uint{bits}", 0, 20) for bits in (8, 16, 32, 64))
booleans = Dtype("bool", 0, 2)

_PYTHON_DTYPES = {"b": "bool", "i": "int32", "u": "uint32", "f": "float32", "c": "complex64"}


def positive(*shape: int, dtype: Dtype = f32) -> Spec:
    return dtype(*shape, lo=0.25, hi=3) if is_inexact(dtype.name) else dtype(*shape, lo=1, hi=10)


def values(data: Any, dtype: Dtype | str | None = None, *, fixed: bool = False) -> Spec:
    """Explicit values. The other entries of a vmap batch roll the first axis, unless `fixed`."""
    array = np.asarray(data)
    name = _PYTHON_DTYPES[array.dtype.kind] if dtype is None else dtype if isinstance(dtype, str) else dtype.name
    if fixed or array.ndim == 0:
        return Spec(name, lambda seed: array)
    return Spec(name, lambda seed: np.roll(array, batch_entry(seed), axis=0))


def scalar(value: complex) -> Spec:
    """A Python scalar, which is traced with a weak type. vmap leaves it unbatched."""
    return Spec(_PYTHON_DTYPES[np.asarray(value).dtype.kind], lambda seed: value, is_python_scalar=True)


def key(*shape: int) -> Spec:
    """Typed threefry keys."""
    return Spec("key", legacy_key(*shape).draw)


def legacy_key(*shape: int) -> Spec:
    return u32(*shape, 2, hi=2**32)


def _coarse(dtype: Dtype, shape: Shape) -> Spec:
    # On a grid of 1/64, sums of products are exact in whatever order a BLAS takes them.
    return dtype(*shape, lo=-1, hi=1).map(lambda a: np.round(a * 64) / 64)


def _adjoint(a: np.ndarray) -> np.ndarray:
    return np.conj(np.swapaxes(a, -1, -2))


def symmetric(*shape: int, dtype: Dtype = f32) -> Spec:
    """Hermitian matrices of shape (*shape, shape[-1]), with eigenvalues of both signs that lie apart."""
    n = shape[-1]
    spread = np.diag(2.0 * np.arange(n) - n + 0.5)
    return _coarse(dtype, (*shape, n)).map(lambda a: (a + _adjoint(a)) / 4 + spread)


def spd(*shape: int, dtype: Dtype = f32) -> Spec:
    """Well-conditioned Hermitian positive definite matrices of shape (*shape, shape[-1])."""
    n = shape[-1]
    return _coarse(dtype, (*shape, n)).map(lambda a: a @ _adjoint(a) + np.diag(1.0 + np.arange(n)))


def invertible(*shape: int, dtype: Dtype = f32) -> Spec:
    """Well-conditioned matrices of shape (*shape, shape[-1]), whose elimination needs row exchanges."""
    n = shape[-1]
    return dtype(*shape, n, lo=-1, hi=1).map(lambda a: np.roll(a + (n + 1) * np.eye(n), 1, axis=-2))


def triangular(*shape: int, lower: bool = True, dtype: Dtype = f32) -> Spec:
    """Well-conditioned triangular matrices of shape (*shape, shape[-1])."""
    n = shape[-1]
    return dtype(*shape, n, lo=-1, hi=1).map(lambda a: (np.tril(a) if lower else np.triu(a)) + 3 * np.eye(n))


def seed_for(position: int, entry: int = 0) -> int:
    """The seed of the traced argument at `position`, in entry `entry` of a batch."""
    return position * 16 + entry


def batch_entry(seed: int) -> int:
    return seed % 16


def substitute(tree: Any, replacement: Callable[[Spec], Any]) -> Any:
    """Replaces each spec in nested tuples, lists and dicts, in order."""
    if isinstance(tree, Spec):
        return replacement(tree)
    if type(tree) in (tuple, list):
        return type(tree)(substitute(item, replacement) for item in tree)
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make(substitute(item, replacement) for item in tree)
    if type(tree) is dict:
        return {name: substitute(item, replacement) for name, item in tree.items()}
    return tree
