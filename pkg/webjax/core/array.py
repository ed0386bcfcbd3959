"""`Array`, the base of concrete arrays and tracers, and the way from any value to its abstract value."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from webjax.core import dtypes, host
from webjax.core.avals import Shape, ShapedArray, ShapeDtypeStruct
from webjax.core.config import config
from webjax.core.dtypes import DType
from webjax.core.errors import ConcretizationTypeError

ArrayLike = Any
"""An `Array`, a numpy array or scalar, or a Python number."""


class Array:
    """An immutable n-dimensional array. `webjax.numpy` adds the operators and numpy's methods."""

    __slots__ = ("__weakref__", "aval")
    __array_priority__ = 100

    aval: ShapedArray

    @property
    def shape(self) -> Shape:
        return self.aval.shape

    @property
    def dtype(self) -> DType:
        return self.aval.dtype

    @property
    def ndim(self) -> int:
        return self.aval.ndim

    @property
    def size(self) -> int:
        return self.aval.size

    @property
    def weak_type(self) -> bool:
        return self.aval.weak_type

    @property
    def itemsize(self) -> int:
        return int(self.aval.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return self.aval.size * self.itemsize

    def __len__(self) -> int:
        if not self.aval.ndim:
            raise TypeError("len() of unsized object")
        return self.aval.shape[0]

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError("Arrays are immutable, so x[index] = value is not allowed. Write x = x.at[index].set(value).")

    def __class_getitem__(cls, item: Any) -> type:
        return cls

    def to_concrete_value(self) -> "ConcreteArray | None":
        """The array with this one's values, if they are known now."""
        return None

    if TYPE_CHECKING:
        _Binary = Callable[[Any, Any], "Array"]
        _Unary = Callable[[Any], "Array"]
        __add__: _Binary
        __radd__: _Binary
        __sub__: _Binary
        __rsub__: _Binary
        __mul__: _Binary
        __rmul__: _Binary
        __truediv__: _Binary
        __rtruediv__: _Binary
        __floordiv__: _Binary
        __rfloordiv__: _Binary
        __mod__: _Binary
        __rmod__: _Binary
        __pow__: _Binary
        __rpow__: _Binary
        __matmul__: _Binary
        __rmatmul__: _Binary
        __and__: _Binary
        __rand__: _Binary
        __or__: _Binary
        __ror__: _Binary
        __xor__: _Binary
        __rxor__: _Binary
        __lshift__: _Binary
        __rlshift__: _Binary
        __rshift__: _Binary
        __rrshift__: _Binary
        __lt__: _Binary
        __le__: _Binary
        __gt__: _Binary
        __ge__: _Binary
        __getitem__: _Binary
        __neg__: _Unary
        __pos__: _Unary
        __abs__: _Unary
        __invert__: _Unary

        def __eq__(self, other: object) -> Any: ...
        def __ne__(self, other: object) -> Any: ...
        def __hash__(self) -> int: ...
        def __iter__(self) -> Iterator["Array"]: ...
        def __int__(self) -> int: ...
        def __float__(self) -> float: ...
        def __index__(self) -> int: ...
        def __getattr__(self, name: str) -> Any: ...


class ConcreteArray(Array):
    """An array whose values can be read. Reading waits for the device."""

    __slots__ = ()

    def held(self) -> np.ndarray:
        """The values, in the form that `core.host` describes. Do not write to them."""
        raise NotImplementedError

    def to_concrete_value(self) -> "ConcreteArray":
        return self

    def as_literal(self) -> "Literal | None":
        """This array as a constant of a jaxpr, if it is a scalar that the host already knows."""
        return None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = host.expose(self.held(), self.aval.dtype)
        if copy or (dtype is not None and values.dtype != dtype):
            return np.array(values, dtype)
        values = values.view()
        values.flags.writeable = False
        return values

    def _scalar(self, wanted: str) -> Any:
        if self.aval.ndim or self.aval.kind == "k":
            raise TypeError(f"Only a numeric scalar converts to {wanted}, not {self.aval}. Index or reduce it first.")
        return self.held().item()

    def __bool__(self) -> bool:
        if self.aval.size != 1:
            raise ValueError(f"The truth value of {self.aval} is ambiguous. Use x.any() or x.all().")
        return bool(self.__array__().item())

    def __int__(self) -> int:
        return int(self._scalar("int"))

    def __float__(self) -> float:
        return float(self._scalar("float"))

    def __complex__(self) -> complex:
        return complex(self._scalar("complex"))

    def __index__(self) -> int:
        if self.aval.kind not in "iu":
            raise TypeError(f"Only an integer scalar can be used as an index, not {self.aval}.")
        return int(self._scalar("an index"))

    def item(self, *args: int) -> Any:
        return self.__array__().item(*args)

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def tobytes(self, order: str = "C") -> bytes:
        return host.to_bytes(self.held().T if order == "F" else self.held(), self.aval.dtype).tobytes()

    def block_until_ready(self) -> "ConcreteArray":
        return self

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        return format(self.held()[()] if not self.aval.ndim else self.held(), spec)

    def __str__(self) -> str:
        return repr(self) if self.aval.kind == "k" else str(self.__array__())

    def __repr__(self) -> str:
        aval = self.aval
        if aval.kind == "k":
            return f"Array({aval.shape}, dtype={aval.dtype}) overlaying:\n{host.key_words(self.held())}"
        tail = f"dtype={aval.dtype.name}{', weak_type=True' if aval.weak_type else ''})"
        if not aval.size:
            return f"Array([], shape={aval.shape}, {tail}"
        body = np.array2string(self.__array__(), prefix="Array(", suffix=",", separator=", ")
        last_line = len(body) - body.rfind("\n") + (0 if "\n" in body else len("Array"))
        fits = last_line + len(tail) + 1 <= np.get_printoptions()["linewidth"]
        return f"Array({body},{' ' if fits else chr(10) + ' ' * 6}{tail}"


class Literal(ConcreteArray):
    """A scalar constant that lives in a jaxpr rather than on a device."""

    __slots__ = ("number",)

    def __init__(self, val: Any, aval: ShapedArray) -> None:
        if type(val) is int and aval.kind in "iu":
            check_int_fits(val, aval.dtype)
        self.number = host.hold(val, aval.dtype)[()]
        self.aval = aval

    @property
    def val(self) -> Any:
        """What an interpreter binds in its place: a numpy scalar, unless that would change the dtype."""
        return self.number if host.holder(self.aval.dtype) is self.aval.dtype else self

    def held(self) -> np.ndarray:
        return np.asarray(self.number)

    def as_literal(self) -> "Literal":
        return self


def check_int_fits(value: int, dtype: DType) -> None:
    bits = dtype.itemsize * 8
    low = -(1 << (bits - 1)) if dtype.kind == "i" else 0
    if not low <= value < low + (1 << bits):
        raise OverflowError(f"The Python int {value} does not fit {dtype}. Give it a wider dtype, or use a float.")


_SCALAR_AVALS = {
    x64: {
        python_type: ShapedArray((), dtype if x64 else dtypes.canonicalize_dtype(dtype), python_type is not bool)
        for python_type, dtype in dtypes.PYTHON_SCALARS.items()
    }
    for x64 in (False, True)
}


def get_aval(x: ArrayLike) -> ShapedArray:
    """The shape, dtype and weak type that `x` has as an array."""
    if isinstance(x, Array):
        return x.aval
    scalars = _SCALAR_AVALS[config.jax_enable_x64]
    if type(x) in scalars:
        return scalars[type(x)]
    if isinstance(x, (np.ndarray, np.generic)):
        return ShapedArray(
            x.shape, dtypes.canonicalize_dtype(x.dtype.newbyteorder("=") if not x.dtype.isnative else x.dtype)
        )
    for python_type, aval in scalars.items():
        if isinstance(x, python_type):
            return aval.strip_weak_type()
    found = getattr(x, "aval", None)
    if isinstance(found, ShapedArray):
        return found
    raise TypeError(
        f"Expected an array or a number, got {type(x).__name__}: {repr(x)[:60]}. Convert it with jnp.asarray."
    )


def to_host(x: ArrayLike) -> Any:
    """The values of a concrete array. A numpy array or a number is returned as it is."""
    if isinstance(x, ConcreteArray):
        return x.held()
    if isinstance(x, Array):
        x.raise_escaped()
    if type(x) is ShapeDtypeStruct:
        raise TypeError(f"{x} has no values to compute with. Pass an array, or use eval_shape.")
    return x


def is_array_like(x: Any) -> bool:
    return isinstance(x, (Array, np.ndarray, np.generic, int, float, complex))


def is_concrete(x: Any) -> bool:
    """Whether Python can see the value of `x` now."""
    return not isinstance(x, Array) or x.to_concrete_value() is not None


def concrete_or_error(force: Callable[[Any], Any] | None, val: Any, context: str = "") -> Any:
    """`force(val)`, or a ConcretizationTypeError that starts with `context` if `val` is only traced."""
    if isinstance(val, Array):
        known = val.to_concrete_value()
        if known is None:
            raise ConcretizationTypeError(f"{context} {val.why_abstract()}".strip())
        val = known
    return val if force is None else force(val)
