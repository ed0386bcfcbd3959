"""What every layer shares: abstract values, primitives, traces and jaxprs."""

from webjax.core.array import Array, Literal, concrete_or_error, get_aval, is_concrete
from webjax.core.avals import ShapedArray
from webjax.core.jaxpr import Jaxpr, JaxprEqn, Var, eval_jaxpr, jaxpr_as_fun
from webjax.core.primitive import Primitive
from webjax.core.trace import Trace, Tracer

__all__ = [
    "Array",
    "Jaxpr",
    "JaxprEqn",
    "Literal",
    "Primitive",
    "ShapedArray",
    "Trace",
    "Tracer",
    "Var",
    "concrete_or_error",
    "eval_jaxpr",
    "get_aval",
    "is_concrete",
    "jaxpr_as_fun",
]
