"""Scalar types, constants, and questions about dtypes and shapes."""

import builtins
from typing import Any

import numpy as np
from numpy import (
    character,
    complexfloating,
    e,
    euler_gamma,
    flexible,
    floating,
    generic,
    inexact,
    inf,
    integer,
    iterable,
    nan,
    newaxis,
    number,
    object_,
    pi,
    signedinteger,
    unsignedinteger,
)
from numpy.exceptions import ComplexWarning

import webjax.numpy as jnp
from webjax.core import dtypes
from webjax.core.array import Array, ArrayLike, get_aval, is_array_like
from webjax.core.avals import Shape, canonical_axes
from webjax.core.dtypes import DType, DTypeLike, finfo, iinfo
from webjax.core.errors import unavailable

ndarray = Array


class _AnyDType(type):
    """The class of `jnp.dtype` where numpy has no bfloat16, so that it can still be named and recognised."""

    def __call__(cls, dtype: DTypeLike, *args: Any, **kwargs: Any) -> DType:
        found = dtypes.as_dtype(dtype)
        return found if isinstance(found, dtypes.ExtendedDType) else np.dtype(found, *args, **kwargs)

    def __instancecheck__(cls, instance: Any) -> builtins.bool:
        return isinstance(instance, np.dtype) or instance is dtypes.bfloat16


dtype: Any = np.dtype if isinstance(dtypes.bfloat16, np.dtype) else _AnyDType("dtype", (), {})


class ScalarType(type):
    """The class of `jnp.float32` and its kin. Each names a dtype, and makes an array when it is called."""

    dtype: DType

    def __call__(cls, x: Any) -> Array:
        return jnp.asarray(x, cls.dtype)

    def __eq__(cls, other: object) -> builtins.bool:
        return cls is other or cls.dtype.type == other

    def __ne__(cls, other: object) -> builtins.bool:
        return not cls == other

    def __hash__(cls) -> int:
        return hash(cls.dtype.type)

    def __instancecheck__(cls, instance: Any) -> builtins.bool:
        return isinstance(instance, cls.dtype.type)


def _scalar_type(of: DType) -> Any:
    return ScalarType(of.name, (), {"dtype": of, "__module__": "webjax.numpy", "__doc__": f"The dtype {of.name}."})


bool = bool_ = _scalar_type(dtypes.bool_)
int8, int16, int32, int64 = map(_scalar_type, (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64))
uint8, uint16, uint32, uint64 = map(_scalar_type, (dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64))
bfloat16, float16 = map(_scalar_type, (dtypes.bfloat16, dtypes.float16))
single = float32 = _scalar_type(dtypes.float32)
double = float_ = float64 = _scalar_type(dtypes.float64)
csingle = complex64 = _scalar_type(dtypes.complex64)
cdouble = complex_ = complex128 = _scalar_type(dtypes.complex128)
int_, uint = int64, uint64
float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz = (
    unavailable(f"jnp.float8_{layout}", "webjax has no 8-bit floats. Use bfloat16 or float16.")
    for layout in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")
)


def type_of(x: Any) -> tuple[DType, builtins.bool]:
    """The dtype and weak type of an array, a number or something that names a dtype."""
    if x is None:
        raise ValueError("Expected an array or a dtype, got None.")
    if isinstance(x, (Array, int, float, complex)) and not isinstance(x, np.generic):
        aval = get_aval(x)
        return aval.dtype, aval.weak_type
    if hasattr(x, "__jax_array__") and not isinstance(x, type):
        return type_of(x.__jax_array__())
    found = dtypes.as_dtype(x if isinstance(x, type) else getattr(x, "dtype", x))
    if found not in dtypes.KIND:
        raise TypeError(f"Arrays hold numbers or booleans, not dtype {found}.")
    weak = x is int or x is float or x is complex or getattr(x, "weak_type", None) is True
    return dtypes.canonicalize_dtype(found), weak


def promote_types(a: DTypeLike, b: DTypeLike) -> DType:
    """The dtype of a binary operation on `a` and `b`. It has 64 bits only if one of them has, or under x64."""
    found = dtypes.promote_types(a, b)
    widens = found is dtypes.int64 and all(dtypes.as_dtype(x).itemsize < 8 for x in (a, b))
    return dtypes.default_int() if widens else found


def result_type(*args: Any) -> DType:
    """The dtype that an operation on these arrays, numbers or dtypes gives."""
    if not args:
        raise ValueError("result_type needs at least one array or dtype.")
    found, weak = dtypes.join(*[type_of(float if x is None else x) for x in args])
    defaults = {"b": dtypes.bool_, "i": int, "u": uint64, "f": float, "c": complex}
    return dtypes.canonicalize_dtype(defaults[dtypes.KIND[found]]) if weak else found


def issubdtype(arg1: DTypeLike, arg2: DTypeLike) -> builtins.bool:
    """Whether `arg1` is `arg2` or lies under it in the hierarchy of scalar types."""
    return dtypes.issubdtype(arg1, arg2)


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> builtins.bool:
    """Whether numpy's rule `casting` allows a conversion."""
    if isinstance(from_, (int, float, complex)) and not isinstance(from_, np.generic):
        raise TypeError("can_cast takes dtypes and arrays, not Python numbers. Pass type(x) instead.")
    source, target = dtypes.as_dtype(from_.dtype if is_array_like(from_) else from_), dtypes.as_dtype(to)
    if source is not target and any(isinstance(t, dtypes.ExtendedDType) for t in (source, target)):
        # numpy does not know bfloat16 here. It holds what float16 holds among the integers, and float32 holds it.
        if casting in ("safe", "same_kind") and target is dtypes.bfloat16:
            return source.itemsize == 1 or (casting == "same_kind" and dtypes.KIND[source] != "c")
        source, target = (dtypes.float32 if t is dtypes.bfloat16 else t for t in (source, target))
        return casting not in ("no", "equiv") and np.can_cast(source, target, casting)
    return source is target or np.can_cast(source, target, casting)


_KIND_NAMES = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether `dtype` is of `kind`: a dtype, one of the array API's names for a group, or a tuple of those."""
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])  # noqa: C419 - each kind is checked
    found = dtypes.as_dtype(dtype)
    if not isinstance(kind, str):
        return found is dtypes.as_dtype(kind)
    if kind not in _KIND_NAMES:
        raise ValueError(f"isdtype: unknown kind {kind!r}. Use a dtype or one of {list(_KIND_NAMES)}.")
    return dtypes.KIND.get(found, "?") in _KIND_NAMES[kind]


def shape(a: ArrayLike) -> Shape:
    """The sizes of the axes."""
    if hasattr(a, "shape"):
        return tuple(a.shape)
    return np.shape(a.__jax_array__() if hasattr(a, "__jax_array__") else a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Any = None) -> int:
    """The number of elements, in all or along some axes."""
    sizes, count = shape(a), 1
    for counted in canonical_axes(axis, len(sizes), "size"):
        count *= sizes[counted]
    return count


def isscalar(element: Any) -> builtins.bool:
    """Whether `element` is a scalar. Unlike in numpy, an array without axes is one."""
    if hasattr(element, "__jax_array__"):
        element = element.__jax_array__()
    return element.ndim == 0 if isinstance(element, (Array, np.ndarray)) else np.isscalar(element)


def iscomplexobj(x: Any) -> builtins.bool:
    """Whether the dtype is complex, whatever the values."""
    return x is not None and dtypes.issubdtype((x if hasattr(x, "dtype") else jnp.asarray(x)).dtype, complexfloating)


def isrealobj(x: Any) -> builtins.bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


__all__ = [
    "ComplexWarning",
    "bfloat16",
    "bool",
    "bool_",
    "can_cast",
    "cdouble",
    "character",
    "complex64",
    "complex128",
    "complex_",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "e",
    "euler_gamma",
    "finfo",
    "flexible",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float16",
    "float32",
    "float64",
    "float_",
    "floating",
    "generic",
    "iinfo",
    "inexact",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "integer",
    "iscomplexobj",
    "isdtype",
    "isrealobj",
    "isscalar",
    "issubdtype",
    "iterable",
    "nan",
    "ndarray",
    "ndim",
    "newaxis",
    "number",
    "object_",
    "pi",
    "promote_types",
    "result_type",
    "shape",
    "signedinteger",
    "single",
    "size",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unsignedinteger",
]  # fmt: skip
