"""Abstract values: all that tracing knows about an array."""

import math
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from webjax.core import dtypes
from webjax.core.dtypes import DType, DTypeLike

Shape = tuple[int, ...]

_interned: dict[tuple[Shape, DType, bool], "ShapedArray"] = {}


class AbstractValue:
    """The type of a traced value. Arrays are the only such values."""

    __slots__ = ()


class ShapedArray(AbstractValue):
    """A shape, a dtype and a weak-type flag. Equal ones are one object, so they compare and hash by identity."""

    __slots__ = ("dtype", "kind", "ndim", "shape", "size", "weak_type")
    _sweep_at = 1 << 14

    shape: Shape
    dtype: DType
    weak_type: bool
    ndim: int
    size: int
    kind: str

    def __new__(
        cls, shape: Iterable[int], dtype: DTypeLike, weak_type: bool = False, sharding: Any = None
    ) -> "ShapedArray":
        shape = tuple(shape)
        found = _interned.get((shape, dtype, weak_type))
        if found is not None:
            return found
        dtype = dtypes.as_dtype(dtype)
        if dtype not in dtypes.KIND:
            raise TypeError(f"Arrays hold numbers or booleans, not dtype {dtype}.")
        kind = dtypes.KIND[dtype]
        identity = (tuple(map(operator.index, shape)), dtype, bool(weak_type) and kind in "biufc")
        found = _interned.get(identity)
        if found is None:
            if len(_interned) > ShapedArray._sweep_at:
                _forget_unused()
            found = _interned[identity] = object.__new__(cls)
            found.shape, found.dtype, found.weak_type = identity
            found.ndim, found.size, found.kind = len(shape), math.prod(found.shape), kind
        return found

    def update(
        self, shape: Any = None, dtype: DTypeLike = None, weak_type: bool | None = None, sharding: Any = None
    ) -> "ShapedArray":
        return ShapedArray(
            self.shape if shape is None else shape,
            self.dtype if dtype is None else dtype,
            self.weak_type if weak_type is None else weak_type,
        )

    @property
    def sharding(self) -> Any:
        """No axis is ever split, so this is the same for every array of one rank."""
        from webjax.core.meshes import NO_MESH, NamedSharding, PartitionSpec

        return NamedSharding(NO_MESH, PartitionSpec(*[None] * self.ndim))

    def strip_weak_type(self) -> "ShapedArray":
        return ShapedArray(self.shape, self.dtype)

    def to_tangent_aval(self) -> "ShapedArray":
        return self if self.kind in "fc" else ShapedArray(self.shape, dtypes.float0)

    def matches(self, other: "ShapedArray") -> bool:
        """Whether shape and dtype agree; weak types may differ."""
        return self.shape == other.shape and self.dtype is other.dtype

    def str_short(self, short_dtypes: bool = True) -> str:
        name = dtypes.short_name(self.dtype) if short_dtypes else self.dtype.name
        return f"{name}[{','.join(map(str, self.shape))}]"

    def __str__(self) -> str:
        return self.str_short()

    def __repr__(self) -> str:
        return f"ShapedArray({self.str_short(False)}{', weak_type=True' if self.weak_type else ''})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ShapedArray, (self.shape, self.dtype, self.weak_type)


def _forget_unused() -> None:
    # The two references are the table's and getrefcount's own argument.
    for identity in [identity for identity in _interned if sys.getrefcount(_interned[identity]) <= 2]:
        del _interned[identity]
    ShapedArray._sweep_at = max(1 << 14, 2 * len(_interned))


class ShapeDtypeStruct:
    """Stands for an array where only its shape and dtype matter."""

    __slots__ = ("dtype", "shape", "sharding", "weak_type")

    def __init__(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        *,
        sharding: Any = None,
        weak_type: bool = False,
        manual_axis_type: Any = None,
        is_ref: bool = False,
    ):
        if manual_axis_type is not None or is_ref:
            raise NotImplementedError("ShapeDtypeStruct: webjax has no manual axes and no mutable references.")
        if dtype is None:
            raise ValueError("ShapeDtypeStruct: dtype must be given.")
        self.shape, self.dtype = tuple(shape), dtypes.as_dtype(dtype)
        self.sharding, self.weak_type = sharding, weak_type

    @property
    def aval(self) -> ShapedArray:
        return ShapedArray(self.shape, dtypes.canonicalize_dtype(self.dtype), self.weak_type)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def update(self, **changes: Any) -> "ShapeDtypeStruct":
        return ShapeDtypeStruct(**{**{name: getattr(self, name) for name in self.__slots__}, **changes})

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a ShapeDtypeStruct without axes")
        return self.shape[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ShapeDtypeStruct):
            return False
        return (self.shape, self.dtype, self.weak_type) == (other.shape, other.dtype, other.weak_type)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.weak_type))

    def __repr__(self) -> str:
        weak = ", weak_type=True" if self.weak_type else ""
        return f"ShapeDtypeStruct(shape={self.shape}, dtype={self.dtype.name}{weak})"


def canonical_shape(shape: Any, operation: str) -> Shape:
    """A `shape=` argument, an integer or a sequence of them, as a tuple of non-negative ints."""
    sizes = shape if isinstance(shape, (tuple, list, range)) or getattr(shape, "ndim", None) else (shape,)
    try:
        result = tuple(map(operator.index, sizes))
    except TypeError:
        raise TypeError(
            f"{operation}: a shape is a sequence of concrete integers, got {shape}. "
            "Under jit, take sizes from x.shape or from a static argument."
        ) from None
    if any(size < 0 for size in result):
        raise TypeError(f"{operation}: sizes cannot be negative, got {result}.")
    return result


def canonical_axis(axis: Any, ndim: int, operation: str = "axis") -> int:
    """An axis number counted from the front."""
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise ValueError(f"{operation}: axis {index} is out of bounds for an array of dimension {ndim}.")
    return index % ndim


def canonical_axes(axes: Any, ndim: int, operation: str) -> tuple[int, ...]:
    """An `axis=` argument (None for all, one axis or several) as distinct axis numbers, in the order given."""
    if axes is None:
        return tuple(range(ndim))
    listed = axes if isinstance(axes, (tuple, list, range)) or getattr(axes, "ndim", None) else (axes,)
    result = tuple(canonical_axis(axis, ndim, operation) for axis in listed)
    if len(set(result)) != len(result):
        raise ValueError(f"{operation}: an axis is repeated in {axes}.")
    return result


def broadcast_shapes(*shapes: Sequence[int]) -> Shape:
    """The shape that numpy's broadcasting gives."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = operator.index(size)
            elif size not in (1, result[axis]):
                raise ValueError(f"Incompatible shapes for broadcasting: shapes={[tuple(s) for s in shapes]}")
    return tuple(result)
