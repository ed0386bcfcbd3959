"""Element types and their promotion.

A dtype is a `numpy.dtype`, except for PRNG keys and, where ml_dtypes is missing, bfloat16. Ask this module about a
dtype instead of asking numpy, and the three cases look alike.
"""

import warnings
from typing import Any

import numpy as np

from webjax.core.caches import memoize
from webjax.core.config import config

DType = Any
DTypeLike = Any


class extended(np.generic):
    """The abstract scalar type of dtypes that numpy does not have."""


class prng_key(extended):
    """The abstract scalar type of random keys."""


class ExtendedDType:
    """A dtype that numpy does not have."""

    kind = "V"

    def __init__(self, name: str, itemsize: int, scalar_type: Any) -> None:
        self.name, self.itemsize, self.type = name, itemsize, scalar_type

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return self is other or self is getattr(other, "dtype", None) or (isinstance(other, str) and other == self.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


def _find_bfloat16() -> DType:
    try:
        import ml_dtypes
    except ImportError:
        return ExtendedDType("bfloat16", 2, type("bfloat16", (np.generic,), {}))
    return np.dtype(ml_dtypes.bfloat16)


bool_ = np.dtype("bool")
int8, int16, int32, int64 = (np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, float32, float64 = (np.dtype(f"float{bits}") for bits in (16, 32, 64))
complex64, complex128 = np.dtype("complex64"), np.dtype("complex128")
bfloat16: DType = _find_bfloat16()
key: DType = ExtendedDType("key<fry>", 8, prng_key)
float0 = np.dtype([("float0", np.void, 0)])
"""The tangent type of integers and booleans: it holds nothing."""

KIND: dict[DType, str] = {
    bool_: "b",
    **dict.fromkeys((int8, int16, int32, int64), "i"),
    **dict.fromkeys((uint8, uint16, uint32, uint64), "u"),
    **dict.fromkeys((bfloat16, float16, float32, float64), "f"),
    **dict.fromkeys((complex64, complex128), "c"),
    key: "k",
    float0: "0",
}
"""Every supported dtype's kind: numpy's letters, with `k` for keys and `0` for float0."""

_SHARED = {dtype: dtype for dtype in KIND}
_NAMED = {"bfloat16": bfloat16, "key<fry>": key}
_NARROW: dict[DType, DType] = {int64: int32, uint64: uint32, float64: float32, complex128: complex64}
PYTHON_SCALARS: dict[type, DType] = {bool: bool_, int: int64, float: float64, complex: complex128}


def as_dtype(dtype: DTypeLike) -> DType:
    """The dtype that `dtype` names, at its full width. Equal dtypes come back as one object."""
    if isinstance(dtype, str) and dtype in _NAMED:
        return _NAMED[dtype]
    if isinstance(dtype, type) and dtype in PYTHON_SCALARS:
        return PYTHON_SCALARS[dtype]
    if dtype is bfloat16.type:
        return bfloat16
    for candidate in (dtype, getattr(dtype, "dtype", None)):
        if isinstance(candidate, ExtendedDType):
            return candidate
    found = np.dtype(dtype)
    return _SHARED.get(found, found)


def canonicalize_dtype(dtype: DTypeLike, allow_extended_dtype: bool = False) -> DType:
    """The dtype that arrays really get: 64-bit types narrow unless `jax_enable_x64` is on."""
    found = as_dtype(dtype)
    return found if config.jax_enable_x64 else _NARROW.get(found, found)


def user_dtype(dtype: DTypeLike, operation: str) -> DType:
    """Canonicalises a `dtype=` argument. Warns when that narrows an explicit request. Refuses strings and objects."""
    asked = as_dtype(dtype)
    found = canonicalize_dtype(asked)
    if found not in KIND:
        raise TypeError(f"{operation}: arrays hold numbers or booleans, not dtype {asked}.")
    if found is not asked and not (isinstance(dtype, type) and dtype in PYTHON_SCALARS):
        warnings.warn(
            f"{operation}: dtype {asked} is narrowed to {found}. Turn on the jax_enable_x64 option to keep 64 bits.",
            stacklevel=3,
        )
    return found


def default_int() -> DType:
    return int64 if config.jax_enable_x64 else int32


def default_uint() -> DType:
    return uint64 if config.jax_enable_x64 else uint32


def default_float() -> DType:
    return float64 if config.jax_enable_x64 else float32


def default_complex() -> DType:
    return complex128 if config.jax_enable_x64 else complex64


def is_inexact(dtype: DType) -> bool:
    return KIND[dtype] in "fc"


def is_integer(dtype: DType) -> bool:
    return KIND[dtype] in "iu"


def to_inexact(dtype: DType) -> DType:
    """The float that holds an integer or boolean dtype's values; other dtypes stay."""
    return dtype if KIND[dtype] in "fck" else float64 if dtype.itemsize == 8 else float32


def to_complex(dtype: DType) -> DType:
    return complex128 if to_inexact(dtype) in (float64, complex128) else complex64


def to_real(dtype: DType) -> DType:
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def unsigned_of(dtype: DType) -> DType:
    """The unsigned integer of the same width."""
    return {1: uint8, 2: uint16, 4: uint32, 8: uint64}[dtype.itemsize]


def signed_of(dtype: DType) -> DType:
    """The signed integer of the same width."""
    return {1: int8, 2: int16, 4: int32, 8: int64}[dtype.itemsize]


def short_name(dtype: DType) -> str:
    """`f32`, `u8` and so on, as jaxprs print them."""
    if dtype is bfloat16:
        return "bf16"
    kind = KIND[dtype]
    return "float0" if kind == "0" else dtype.name if kind in "bk" else f"{kind}{dtype.itemsize * 8}"


def issubdtype(a: DTypeLike, b: DTypeLike) -> bool:
    """Whether `a` is `b` or lies under it in the hierarchy of scalar types."""
    a, b = (x if isinstance(x, type) and issubclass(x, np.generic) else as_dtype(x).type for x in (a, b))
    if a is bfloat16.type:
        return b in (a, np.floating, np.inexact, np.number, np.generic)
    return issubclass(a, b) or (a in _CONCRETE and b in _CONCRETE and np.dtype(a) == np.dtype(b))


_CONCRETE = {np.dtype(code).type for code in np.typecodes["AllInteger"]}


class _BFloat16Info:
    dtype = bfloat16
    bits, nmant, nexp, iexp, precision = 16, 7, 8, 8, 2
    maxexp, minexp, machep, negep = 128, -126, -7, -8
    eps, epsneg, resolution = np.float32(2.0**-7), np.float32(2.0**-8), np.float32(0.010009765625)
    max = np.float32(2.0**128 - 2.0**120)
    min = -max
    tiny = smallest_normal = np.float32(2.0**-126)
    smallest_subnormal = np.float32(2.0**-133)


def finfo(dtype: DTypeLike) -> Any:
    """The limits of a floating-point dtype, or of an array's."""
    found = as_dtype(dtype if isinstance(dtype, type) else getattr(dtype, "dtype", dtype))
    if isinstance(found, ExtendedDType):
        return _BFloat16Info
    if found is bfloat16:
        import ml_dtypes

        return ml_dtypes.finfo(found)
    return np.finfo(found)


def iinfo(int_type: DTypeLike) -> Any:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(as_dtype(int_type if isinstance(int_type, type) else getattr(int_type, "dtype", int_type)))


def extreme(dtype: DType, *, highest: bool) -> Any:
    """The value above, or below, all others of `dtype`."""
    if KIND[dtype] == "b":
        return highest
    if is_integer(dtype):
        return np.iinfo(dtype).max if highest else np.iinfo(dtype).min
    return np.inf if highest else -np.inf


# Promotion is the least upper bound in this lattice. The Python types stand for weakly typed values.
_ABOVE: dict[Any, tuple[Any, ...]] = {
    "bool": (int,),
    int: ("uint8", "int8"),
    "uint8": ("uint16", "int16"),
    "uint16": ("uint32", "int32"),
    "uint32": ("uint64", "int64"),
    "uint64": (float,),
    "int8": ("int16",),
    "int16": ("int32",),
    "int32": ("int64",),
    "int64": (float,),
    float: ("bfloat16", "float16", complex),
    "bfloat16": ("float32",),
    "float16": ("float32",),
    "float32": ("float64", "complex64"),
    "float64": ("complex128",),
    complex: ("complex64",),
    "complex64": ("complex128",),
    "complex128": (),
}
_WEAK_NODE = {"i": int, "u": int, "f": float, "c": complex, "b": "bool"}


@memoize
def _upper_bounds(node: Any) -> frozenset[Any]:
    return frozenset({node}).union(*map(_upper_bounds, _ABOVE[node]))


def _least_upper_bound(nodes: list[Any]) -> Any:
    common = frozenset.intersection(*map(_upper_bounds, nodes))
    return next(node for node in common if _upper_bounds(node) == common)


@memoize
def _join(types: frozenset[tuple[DType, bool]], strict: bool) -> tuple[DType, bool]:
    dtypes = {dtype for dtype, _ in types}
    all_weak = all(weak for _, weak in types)
    if len(dtypes) == 1:
        return dtypes.pop(), all_weak
    names = ", ".join(sorted(map(str, dtypes)))
    if any(KIND[dtype] in "k0" for dtype in dtypes):
        raise TypeError(f"Dtypes {names} have no common type: keys and float0 take no part in arithmetic.")
    nodes = [_WEAK_NODE[KIND[dtype]] if weak and not all_weak else dtype.name for dtype, weak in types]
    joined = _least_upper_bound(nodes)
    if strict and not all_weak and any(not weak and dtype.name != joined for dtype, weak in types):
        raise TypePromotionError(f"Strict dtype promotion does not mix {names}. Convert with astype first.")
    return as_dtype(joined), all_weak or isinstance(joined, type)


class TypePromotionError(ValueError):
    """Two dtypes met under `jax_numpy_dtype_promotion='strict'`."""


def join(*types: tuple[DType, bool]) -> tuple[DType, bool]:
    """Promotes `(dtype, weak_type)` pairs to one canonical pair."""
    dtype, weak = _join(frozenset(types), config.jax_numpy_dtype_promotion == "strict")
    return (dtype if config.jax_enable_x64 else _NARROW.get(dtype, dtype)), weak and dtype is not bool_


def promote_types(a: DTypeLike, b: DTypeLike) -> DType:
    """The dtype of a binary operation on `a` and `b`, before any narrowing to 32 bits."""
    types = frozenset((as_dtype(x), x is int or x is float or x is complex) for x in (a, b))
    return _join(types, config.jax_numpy_dtype_promotion == "strict")[0]
