"""`jax.experimental.hijax`, as far as flax declares its types with it on import. Binding their primitives raises."""

from typing import Any, NamedTuple, NoReturn

from webjax.compat.ad import Zero, instantiate_zeros, is_undefined_primal
from webjax.core.avals import AbstractValue
from webjax.core.errors import unavailable

_REASON = "webjax has no user-defined abstract types. Use pytrees of arrays; in flax, leave `hijax` off."


class HiPrimitive:
    def __init__(self, name: str) -> None:
        self.name = name

    def bind(self, *args: Any, **params: Any) -> NoReturn:
        raise NotImplementedError(f"{self.name} is a hijax primitive, which is not available. {_REASON}")


class MutableHiType(AbstractValue):
    pass


class aval_method(NamedTuple):
    fun: Any


class aval_property(NamedTuple):
    fget: Any


class _EffectTypes(set[type]):
    add_type = set.add


def register_hitype(cls: type, typeof: Any) -> None:
    """Accepts the declaration. Transformations still refuse an instance, as they do all that is not an array."""


control_flow_allowed_effects = _EffectTypes()
AvalQDD, AvalMutableQDD = (unavailable(f"hijax.{name}", _REASON) for name in ("AvalQDD", "AvalMutableQDD"))

__all__ = [
    "AbstractValue", "AvalMutableQDD", "AvalQDD", "HiPrimitive", "MutableHiType", "Zero", "aval_method",
    "aval_property", "control_flow_allowed_effects", "instantiate_zeros", "is_undefined_primal", "register_hitype",
]  # fmt: skip
