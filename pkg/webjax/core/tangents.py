"""The two placeholders that derivative rules meet."""

from typing import Any

from webjax.core.array import get_aval
from webjax.core.avals import Shape, ShapedArray


class Placeholder:
    __slots__ = ("aval",)

    def __init__(self, aval: ShapedArray) -> None:
        self.aval = aval

    @property
    def shape(self) -> Shape:
        return self.aval.shape

    @property
    def dtype(self) -> Any:
        return self.aval.dtype

    @property
    def ndim(self) -> int:
        return self.aval.ndim

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.aval})"


class Zero(Placeholder):
    """A tangent or cotangent that is known to be zero, so that no work is spent on it."""

    __slots__ = ()

    @staticmethod
    def from_primal_value(primal: Any) -> "Zero":
        return Zero(get_aval(primal).to_tangent_aval())


class UndefinedPrimal(Placeholder):
    """In a transpose rule, an argument in which the operation is linear."""

    __slots__ = ()


def is_undefined_primal(x: Any) -> bool:
    return type(x) is UndefinedPrimal
