"""`jax.core` and `jax.extend.core`: abstract values, tracers and jaxprs, as libraries and interpreters use them."""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from webjax.compat.flat_functions import DebugInfo, WrappedFun
from webjax.compat.primitive import Primitive
from webjax.core import dtypes, primitive, staging
from webjax.core import jaxpr as own
from webjax.core.array import Literal, concrete_or_error, get_aval, is_array_like, is_concrete
from webjax.core.avals import AbstractValue, ShapedArray
from webjax.core.jaxpr import Atom, JaxprEqn, Var, jaxpr_as_fun
from webjax.core.jaxpr import OpenJaxpr as Jaxpr
from webjax.core.trace import Trace, Tracer, current, eval_trace
from webjax.transforms.tracing import ensure_compile_time_eval

Effects, no_effects, Value, ParamDict = frozenset, primitive.NO_EFFECTS, Any, dict[str, Any]
typeof = shaped_abstractify = get_aval
valid_jaxtype, max_dim, min_dim = is_array_like, max, min


class Effect:
    """What a primitive does besides computing its results."""


class DropVar(Var):
    """A result that nothing reads. Tracing makes none: every result has a `Var`."""


class _Closed(type):
    def __call__(cls, jaxpr: own.Jaxpr, consts: Sequence[Any]) -> own.Jaxpr:
        if len(consts) != len(jaxpr.constvars):
            raise ValueError(f"ClosedJaxpr: the jaxpr has {len(jaxpr.constvars)} constants, got {len(consts)} values.")
        return own.Jaxpr(jaxpr.constvars, jaxpr.invars, jaxpr.outvars, jaxpr.eqns, consts)

    def __instancecheck__(cls, instance: Any) -> bool:
        return type(instance) is own.Jaxpr


class ClosedJaxpr(metaclass=_Closed):
    """A jaxpr with the values of its constants: what `make_jaxpr` returns, and what parameters hold."""


def eval_jaxpr(jaxpr: own.Jaxpr, consts: Sequence[Any], *args: Any, propagate_source_info: bool = True) -> list[Any]:
    """Binds each equation under the current trace."""
    return own.eval_jaxpr(jaxpr, consts, *args)


def jaxprs_in_params(params: dict[str, Any]) -> Iterator[own.Jaxpr]:
    return (jaxpr.jaxpr for jaxpr in own.jaxprs_in(params))


def subjaxprs(jaxpr: own.Jaxpr) -> Iterator[own.Jaxpr]:
    """The jaxprs one level inside `jaxpr`."""
    return (inner for eqn in jaxpr.eqns for inner in jaxprs_in_params(eqn.params))


def new_jaxpr_eqn(
    invars: Any, outvars: Any, primitive: Any, params: Any, effects: Any, source_info: Any = None, ctx: Any = None
) -> JaxprEqn:
    return JaxprEqn(primitive, invars, outvars, params, source_info)


def gensym() -> Callable[[ShapedArray], Var]:
    return Var


def mapped_aval(size: int, axis: int | None, aval: ShapedArray) -> ShapedArray:
    """`aval` without the mapped axis."""
    return aval if axis is None else aval.update(shape=aval.shape[:axis] + aval.shape[axis + 1 :])


def unmapped_aval(size: int, axis: int | None, aval: ShapedArray, explicit_mesh_axis: Any = None) -> ShapedArray:
    """`aval` with the mapped axis."""
    return aval if axis is None else aval.update(shape=(*aval.shape[:axis], size, *aval.shape[axis:]))


def primal_dtype_to_tangent_dtype(primal_dtype: Any) -> dtypes.DType:
    return ShapedArray((), primal_dtype).to_tangent_aval().dtype


def find_top_trace(values: Any) -> Trace:
    return current.get()


def get_opaque_trace_state(convention: str | None = None) -> object:
    """Equal exactly when taken under one trace. It does not keep that trace's equations alive."""
    return weakref.ref(current.get())


@contextlib.contextmanager
def set_current_trace(trace: Trace) -> Iterator[None]:
    token = current.set(trace)
    try:
        yield
    finally:
        current.reset(token)


def eval_context() -> Any:
    """Steps outside every transformation for a block."""
    return set_current_trace(eval_trace)


def _with_plain_function(params: dict[str, Any]) -> dict[str, Any]:
    """Interpreters find the function behind a custom derivative among the keywords for `bind`."""
    return {**params, "subfuns": (WrappedFun(jaxpr_as_fun(params["call_jaxpr"])),)}


for _owner, _name, _member in (
    (Tracer, "_trace", property(lambda self: self.owner)),
    (Trace, "main", property(lambda self: getattr(self, "tag", self))),
    (staging.custom_jvp_call_p, "get_bind_params", _with_plain_function),
    (staging.custom_vjp_call_p, "get_bind_params", _with_plain_function),
):
    setattr(_owner, _name, _member)

__all__ = [
    "AbstractValue", "Atom", "ClosedJaxpr", "DebugInfo", "DropVar", "Effect", "Effects", "Jaxpr", "JaxprEqn", "Literal",
    "ParamDict", "Primitive", "ShapedArray", "Trace", "Tracer", "Value", "Var", "concrete_or_error",
    "ensure_compile_time_eval", "eval_context", "eval_jaxpr", "find_top_trace", "gensym", "get_aval",
    "get_opaque_trace_state", "is_concrete", "jaxpr_as_fun", "jaxprs_in_params", "mapped_aval", "max_dim", "min_dim",
    "new_jaxpr_eqn", "no_effects", "primal_dtype_to_tangent_dtype", "set_current_trace", "shaped_abstractify",
    "subjaxprs", "typeof", "unmapped_aval", "valid_jaxtype",
]  # fmt: skip
