"""How much arithmetic a jaxpr asks for."""

import math

from webjax.core.jaxpr import Jaxpr, JaxprEqn, jaxprs_in, prune_jaxpr

_ARITHMETIC = {
    *("add", "sub", "mul", "div", "rem", "neg", "abs", "sign", "max", "min", "square", "integer_pow", "clamp"),
    *("eq", "ne", "lt", "le", "gt", "ge", "select_n", "and", "or", "xor", "not", "floor", "ceil", "round"),
}


def _flops(eqn: JaxprEqn) -> int:
    name, params = eqn.primitive.name, eqn.params
    inner = list(map(count_flops, jaxprs_in(params)))
    if inner or eqn.primitive.foreign or not eqn.outvars:
        return max(inner) if name == "cond" else sum(inner) * params.get("length", 1)
    size = eqn.outvars[0].aval.size
    if name == "dot_general":
        return 2 * size * math.prod(eqn.invars[0].aval.shape[axis] for axis in params["dimension_numbers"][0][0])
    if name == "conv_general_dilated":
        kernel = eqn.invars[1].aval
        return 2 * size * kernel.size // max(kernel.shape[params["dimension_numbers"].rhs_spec[0]], 1)
    if name.startswith("reduce_window"):
        return size * (math.prod(params["window_dimensions"]) - 1)
    if name.startswith("reduce_"):
        return max(eqn.invars[0].aval.size - size, 0)
    return size if name in _ARITHMETIC else 0


def count_flops(jaxpr: Jaxpr) -> int:
    """Counts products, reductions and plain arithmetic: the dearest branch of a `cond`, and one step of a `while`."""
    return sum(map(_flops, prune_jaxpr(jaxpr, [True] * len(jaxpr.outvars), True)[0].eqns))
